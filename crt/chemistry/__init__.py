"""Atoms, bonds and crystals, drawn with the public shapes."""
