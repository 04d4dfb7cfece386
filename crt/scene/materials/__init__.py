"""Colours, textures and materials."""
