"""Checks of users' values and arrays, and the base of immutable objects."""
