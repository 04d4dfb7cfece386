"""Lights and skies."""
