"""Chooses a volume's range, opacities and density from its data, so that it is readable as it is.

The background is the usual value on the grid's faces: the air around a scan, zero around an
orbital, or the mean of a turbulent field. It is left clear, and opacity rises away from it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import VolumeMode
from crt.scene.materials.scales import Scale
from crt.scene.packing.volumes import Field

_SAMPLES = 100_000
_OPACITIES = 256
_BRICKS_OF_A_NODE = 8  # the most that share one
_MAX_DECADES = 6
_LINES = 32
_MAX_LABELS = 64
# The optical depth of a typical ray through what is not background.
_DEPTHS = {VolumeMode.GLOW: 3, VolumeMode.LIT: 6, VolumeMode.MAX: 3}


class Survey(NamedTuple):
    """A field's finite values, in brief."""

    inside: NDArray[np.float64]  # a random sample of its nodes
    nodes: NDArray[np.int64]  # their (N, 3) indices
    faces: NDArray[np.float64]  # another of those on its faces
    least: float  # These two leave out a stray node.
    most: float
    peak: float  # the very greatest


def survey(field: Field, ranges: NDArray[np.float32]) -> Survey:
    rng = np.random.default_rng(0)
    nodes = rng.integers(field.shape, size=(min(_SAMPLES, 4 * math.prod(field.shape)), 3))
    inside = field.true_values(field.values[tuple(nodes.T)])
    on_faces = nodes[: len(nodes) // 8].copy()
    for axis in range(3):
        on_faces[axis::6, axis], on_faces[axis + 3 :: 6, axis] = 0, -1
    faces = field.true_values(field.values[tuple(on_faces.T)])
    extremes = [-_greatest(-ranges[0]), _greatest(ranges[1]), ranges[1].max()]
    least, most, peak = field.true_values(np.array(extremes)).tolist()
    # Where the faces are masked out, the lowest values are the background.
    faces = faces[np.isfinite(faces)] if np.isfinite(faces).mean() > 0.5 else np.array([least])
    kept = np.isfinite(inside)
    return Survey(inside[kept], nodes[kept], faces, least, most, peak)


def _greatest(highs: NDArray[np.float32]) -> float:
    """The greatest of the bricks' values, unless one stray node lies far above all the rest."""
    ranked = np.sort(highs[np.isfinite(highs)])
    if len(ranked) < 8 * _BRICKS_OF_A_NODE:
        return float(ranked[-1])
    low, rest, top = ranked[[0, -1 - _BRICKS_OF_A_NODE, -1]].tolist()
    return float(rest if rest > low and top - rest > 100 * (rest - low) else top)


def spans_decades(data: Survey) -> bool:
    """Whether the values are positive, and so uneven that a linear scale would show only specks."""
    if data.least < 0 or not len(data.inside) or not 0 < np.median(data.inside) < data.peak / 1000:
        return False
    return bool((data.inside > data.peak / 50).mean() < 0.01 and np.ptp(data.faces) > 0)


def _background(faces: NDArray[np.float64]) -> tuple[float, float]:
    """The usual value on the faces, and the standard deviation of the noise about it."""
    middle = float(np.median(faces))
    return middle, 1.4826 * float(np.median(np.abs(faces - middle)))


def default_range(data: Survey, log: bool, trimmed: bool) -> tuple[float, float]:
    """The least and the greatest value. If `trimmed`, without peaks that dwarf the rest."""
    if log:
        positive = data.inside[data.inside > 0]
        most = data.peak if data.peak > 0 else 10
        least = data.least if data.least > 0 else float(positive.min(initial=most))
        least = max(least, most / 10**_MAX_DECADES) if trimmed else least
        return (least if least < most else most / 10), most
    if data.least == data.most:
        return min(data.least, 0), max(data.most, 0) if data.most else 1
    if not trimmed:
        return data.least, data.most
    background, noise = _background(data.faces)
    below = _reach(background - data.inside, background - data.least, noise)
    above = _reach(data.inside - background, data.most - background, noise)
    if min(below, above) > max(below, above) / 4 and abs(background) < max(below, above) / 50:
        return -max(below, above), max(below, above)  # Two lobes share a scale about zero.
    return max(background - below, data.least), min(background + above, data.most)


def _reach(excess: NDArray[np.float64], most: float, noise: float) -> float:
    """How far from the background a range should go on one side."""
    ranked = np.sort(excess[excess > 5 * noise])
    if len(ranked) < 20:
        return most
    sums = np.cumsum(ranked / ranked[-1])
    bulk = float(ranked[np.searchsorted(sums, 0.9 * sums[-1])])
    return bulk if bulk < most / 2 else most


def _has_labels(data: Survey) -> bool:
    """Whether the sample holds only whole numbers, and more than one."""
    return bool(len(data.inside) and np.ptp(data.inside) and not (data.inside % 1).any())


def default_opacities(data: Survey, scale: Scale, mode: VolumeMode) -> NDArray[np.float64]:
    if data.least == data.most:
        return np.ones(1)
    background, noise = _background(np.clip(scale.normalize(data.faces), 0, 1))
    background = round(background * (_OPACITIES - 1)) / (_OPACITIES - 1)
    side = max(background, 1 - background)
    distances = (np.linspace(0, 1, _OPACITIES) - background) / side
    clear = min(5 * noise / side, 0.25) + 0.02
    if data.most - data.least <= _MAX_LABELS and _has_labels(data):
        # A few whole numbers label parts, each of which should show as well as the others.
        return np.asarray(np.clip(np.abs(distances) * side * (scale.vmax - scale.vmin), 0, 1))
    if mode == VolumeMode.MAX:
        # Nearly every ray meets the background, so only what lies above it can show.
        return np.asarray(np.clip((distances - clear) * 4, 0, 1) if background < 0.7 else [1.0])
    return np.asarray((np.maximum(np.abs(distances) - clear, 0) / (1 - clear)) ** 1.5)


def default_density(
    field: Field, data: Survey, scale: Scale, opacities: NDArray[np.float64], mode: VolumeMode
) -> float:
    """The extinction at an opacity of 1, over the distance from one node to the next.

    It is set from lines along the axes, through nodes that are chosen by their opacity.
    """

    def opacity_of(values: NDArray[np.float64]) -> NDArray[np.float64]:
        stops = np.linspace(0, 1, len(opacities))
        return np.where(np.isnan(values), 0, np.interp(scale.normalize(values), stops, opacities))

    sums = np.cumsum(opacity_of(data.inside))
    if not sums.any():  # What shows is so small that the sample has missed it.
        return _DEPTHS[mode]
    chosen = data.nodes[np.searchsorted(sums, (np.arange(_LINES) + 0.5) / _LINES * sums[-1])]
    depths = []
    for axis in range(3):
        lines = np.moveaxis(field.values, axis, -1)[tuple(np.delete(chosen, axis, 1).T)]
        seen = opacity_of(field.true_values(lines))
        depths.append((seen[:, 1:] + seen[:, :-1]).sum(axis=1) / 2)
    return float(_DEPTHS[mode] / np.median(depths))
