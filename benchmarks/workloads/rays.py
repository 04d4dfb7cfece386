"""Rays as float32 origins and unit directions, both of shape (N, 3)."""

import numpy as np

from benchmarks.description import View
from benchmarks.workloads.parts import floats, unit

Rays = tuple[np.ndarray, np.ndarray]


def random_rays(vertices: np.ndarray, count: int) -> Rays:
    """From one random point of the bounding box towards another."""
    ends = np.random.default_rng(0).uniform(vertices.min(0), vertices.max(0), (2, count, 3))
    return floats(ends[0]), floats(unit(ends[1] - ends[0]))


def pinhole_rays(view: View, side: int) -> Rays:
    """Through the pixel centres of a square image, row by row from the top."""
    right, up, back = view.axes()
    steps = ((np.arange(side) + 0.5) * 2 / side - 1) * np.tan(np.radians(view.fov / 2))
    directions = steps[:, None] * right - steps[:, None, None] * up - back
    return floats(np.tile(view.eye, (side * side, 1))), floats(unit(directions.reshape(-1, 3)))
