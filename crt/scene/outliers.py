"""Finds the few values or points that lie far from all the others, such as a -9999 for no data."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Box = NDArray[np.float64]  # (2, D): the lowest and the highest corner

MIN_GAP = 3  # the empty space before an outlier, in widths of all the rest
MAX_SHARE = 0.02  # more far-off points than this are data, not outliers
_MIN_COUNT = 5
_SAMPLE_SIZE = 1024
_TRIMMED_SHARE = 0.05
_SMALL_SAMPLE_GAP = 300  # divided by the count and added to the gap: few points scatter more


def core_box(points: NDArray[Any]) -> tuple[Box, int]:
    """A box in the middle of (N, D) points, and the number of distinct values in a sample of them.

    Equal values count once, so that a fill value stays outside however often it occurs.
    """
    step = (len(points) // _SAMPLE_SIZE) | 1
    corners, most_distinct = [], 1
    for column in np.sort(points[::step].T):
        distinct = np.concatenate([column[:1], column[1:][column[1:] != column[:-1]]])
        trimmed = math.ceil(_TRIMMED_SHARE * len(distinct))
        middle = distinct[trimmed:-trimmed] if len(distinct) > 2 else column[[len(column) // 2]]
        corners.append((middle[0], middle[-1]))
        most_distinct = max(most_distinct, len(distinct))
    return np.array(corners, np.float64).T, most_distinct


def width(box: Box) -> float:
    """The longest side."""
    return float((box[1] - box[0]).max())


def distances(box: Box, points: NDArray[Any]) -> NDArray[np.float64]:
    """How far each point is outside the box, along the axis on which it is farthest."""
    result = np.zeros(len(points))
    for low, high, column in zip(*box, points.T, strict=True):
        column = column.astype(np.float64, copy=False)
        np.maximum(result, np.maximum(low - column, column - high), out=result)
    return result


def bounds_of(points: NDArray[Any]) -> Box:
    return np.array([(column.min(), column.max()) for column in points.T], np.float64).T


def find_outliers(points: NDArray[Any]) -> NDArray[np.bool_]:
    """Which of finite (N, D) points are outliers."""
    bounds = bounds_of(points)
    box = _grown_core(points, bounds)
    return np.zeros(len(points), bool) if box is bounds else distances(box, points) > 0


def bulk_box(points: NDArray[Any]) -> Box:
    """The box around finite (N, D) points without their outliers."""
    return _grown_core(points, bounds_of(points))


def _grown_core(points: NDArray[Any], bounds: Box) -> Box:
    """The box without the outliers, or `bounds` itself if there are none.

    A box grows from the middle of the data for as long as there are points near it, so a long
    tail is kept and only what lies beyond a wide gap is left out.
    """
    if len(points) < _MIN_COUNT:
        return bounds
    box, distinct = core_box(points)
    gap = MIN_GAP + _SMALL_SAMPLE_GAP / distinct
    rest = points
    with np.errstate(over="ignore"):
        while np.abs(bounds - box).max() > gap * width(box):
            away = distances(box, rest)
            # A box that is still a single point takes in its nearest neighbour.
            near = away <= (gap * width(box) or away.min(initial=np.inf, where=away > 0))
            if not near.any():
                return box if _are_few(rest, len(points)) else bounds
            box, rest = bounds_of(np.vstack([box, bounds_of(rest[near])])), rest[~near]
    return bounds


def _are_few(far: NDArray[Any], total: int) -> bool:
    """Whether the far points are a small share, if the commonest of them counts as one."""
    if not 0 < len(far) < total / 2:
        return False
    repeats = int(np.count_nonzero((far == np.median(far, axis=0)).all(axis=1)))
    return bool(len(far) - max(repeats - 1, 0) <= max(MAX_SHARE * total, 2))
