"""Shapes, materials and lights as the arrays that the kernel reads."""
