"""Workloads of long, thin and slanted shapes, whose bounding boxes are mostly empty."""

import numpy as np

from benchmarks.description import Curves, Rods, Triangles, View, Workload
from benchmarks.workloads.parts import floats, unit


def streamlines(count: int = 10_000) -> Workload:
    """Lines of 100 points that follow the Arnold-Beltrami-Childress flow."""
    path = [np.random.default_rng(0).uniform(-np.pi, np.pi, (count, 3))]
    for _ in range(99):
        velocity = np.sin(path[-1][:, [2, 0, 1]]) + 0.7 * np.cos(path[-1][:, [1, 2, 0]])
        path.append(path[-1] + 0.04 * velocity)
    lines = Curves(floats(np.stack(path, axis=1)), 0.01, (0.7, 0.5, 0.3))
    return Workload((lines,), View((14, 10, 12)), 320, 240)


def network(count: int = 10_000) -> Workload:
    """Cylinders between random points in a cube, about 300 times as long as wide."""
    starts, ends = floats(np.random.default_rng(0).uniform(-1, 1, (2, count, 3)))
    return Workload((Rods(starts, ends, 0.002, (0.3, 0.5, 0.7)),), View((3, 2, 2.6)), 320, 240)


def foliage(count: int = 200_000) -> Workload:
    """A ball of tangled needles: triangles 50 times as long as wide, in every direction."""
    rng = np.random.default_rng(0)
    roots, along, aside = unit(rng.normal(size=(3 * count, 3))).reshape(3, count, 3)
    roots *= rng.random((count, 1)) ** (1 / 3)
    across = 0.002 * unit(np.cross(along, aside))
    corners = np.stack([roots - across, roots + across, roots + 0.2 * along], axis=1)
    faces = np.arange(3 * count, dtype=np.uint32).reshape(-1, 3)
    needles = Triangles(floats(corners.reshape(-1, 3)), faces, (0.3, 0.6, 0.2), two_sided=True)
    return Workload((needles,), View((2.2, 1.4, 1.9)), 320, 240)
