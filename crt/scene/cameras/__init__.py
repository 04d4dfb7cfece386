"""Cameras, and the framing of a scene."""
