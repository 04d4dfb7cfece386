"""Smooth curves through the points of polylines."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.checks import arrays
from crt.scene.checks.arrays import Reals
from crt.scene.packing.primitives import unit_rows

_MAX_BEND = np.radians(4)  # between the chords of a curve; their joints then do not show


class Samples(NamedTuple):
    """Points along curves. Each lies a `share` of the way along one of the original segments."""

    points: NDArray[np.float64]
    segments: NDArray[np.intp]
    shares: NDArray[np.float64]


def sample_curves(points: Reals, ends: NDArray[np.int32], neighbors: NDArray[np.int32]) -> Samples:
    """Sample a cubic over each segment, from its start to its end, more finely where it bends.

    `ends` and `neighbors` are ``(N, 2)``, as in a tube's `PrimitiveArray`. The curves have no
    corners. Their tangents are as long as the segments, so uneven spacing makes no loops.
    """
    corners = points[ends].astype(np.float64)
    chords = corners[:, 1] - corners[:, 0]
    lengths, headings = np.linalg.norm(chords, axis=1)[:, None], unit_rows(chords)
    beside = (corners[:, 0] - points[neighbors[:, 0]], points[neighbors[:, 1]] - corners[:, 1])
    tangents = [
        # This is the tangent of the circle through the three points.
        unit_rows(headings * np.linalg.norm(step, axis=1)[:, None] + unit_rows(step) * lengths)
        for step in beside
    ]
    joined = neighbors >= 0
    tangents = [np.where(joined[:, [end]], tangents[end], headings) for end in (0, 1)]
    for end in (0, 1):  # A line's end mirrors the tangent at the other end of its segment.
        other = tangents[1 - end]
        mirrored = 2 * _dots(other, headings)[:, None] * headings - other
        tangents[end] = np.where(joined[:, [end]], tangents[end], mirrored)
    bends = sum(np.arccos(np.clip(_dots(tangent, headings), -1, 1)) for tangent in tangents)
    counts = np.where(lengths[:, 0] > 0, 1 + bends // _MAX_BEND, 1).astype(np.intp)
    arrays.check_count("lines, once smoothed,", int(counts.sum()))
    segments = np.repeat(np.arange(len(ends)), counts + 1)
    firsts = np.cumsum(counts + 1) - (counts + 1)
    shares = (np.arange(len(segments)) - firsts[segments]) / counts[segments]
    # The cubic Hermite curve, as its chord plus a bulge that is exactly 0 at both ends.
    t = shares[:, None]
    leaving, arriving = (((tangent - headings) * lengths)[segments] for tangent in tangents)
    straight = corners[segments, 0] * (1 - t) + corners[segments, 1] * t
    return Samples(straight + t * (1 - t) * (leaving * (1 - t) - arriving * t), segments, shares)


def _dots(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.einsum("ij,ij->i", a, b))
