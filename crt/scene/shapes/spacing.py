"""Chooses a radius for points from how far apart they are."""

import math

import numpy as np

from crt.kernel import engine
from crt.scene.checks.arguments import thread_count
from crt.scene.checks.arrays import Reals
from crt.scene.outliers import find_outliers

_PROBES = 64  # as engine.neighbor_distances expects
_MIDDLE_PROBES = [_PROBES // 2 - 1, _PROBES // 2]
# np.quantile and np.median are avoided here, as they would slow a small picture noticeably.
_QUANTILES = np.array((0.02, 0.5, 0.98))


def automatic_radius(points: Reals) -> float:
    """A share of the median distance from a point to its third nearest neighbour.

    The share is about half on a lattice, whose spheres then almost touch. It grows as the spacing
    gets uneven, so that a randomly sampled surface looks closed. The size of the cloud bounds the
    result: a few points stay small, and a curve or tight clumps stay visible.
    """
    if len(points) < 2:
        return 1.0
    rows = np.random.default_rng(0).integers(len(points), size=16 * _PROBES)
    sample = (points if len(points) < len(rows) else points[rows]).astype(np.float64)
    sample = np.sort(sample[~find_outliers(sample)].T)
    ranks = np.arange(sample.shape[1])
    quantiles = [np.interp(_QUANTILES * ranks[-1], ranks, column) for column in sample]
    low, middle, high = np.array(quantiles).T.copy()
    size = float(np.linalg.norm(high - low) or np.linalg.norm(np.ptp(points, axis=0).astype(float)))
    if size == 0:
        return 1.0
    threads = thread_count(None, len(points) * 8)
    distances = engine.neighbor_distances(points, rows[:_PROBES].tolist(), middle, size, threads)
    nearest, _, third = np.sort(distances)[:, _MIDDLE_PROBES].mean(axis=1).tolist()
    unevenness = min(third / nearest - 1, 1) if third < math.inf else 0
    radius = third * (0.48 + 0.3 * unevenness)
    on_a_sheet = size / len(points) ** 0.5  # about the spacing, if the points cover a surface
    # Spheres smaller than a pixel may as well overlap: their gaps would only bleach the picture.
    least = max(0.2 * on_a_sheet, min(on_a_sheet, 0.001 * size))
    return min(max(radius, least), 0.04 * size)
