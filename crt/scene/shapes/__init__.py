"""Shapes, as users make them."""
