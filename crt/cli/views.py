"""Which way is up, and where to cut a model open."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.shapes.shape import Shape, ShapeLike, as_shape

AXES = {
    "x": (1.0, 0.0, 0.0),
    "y": (0.0, 1.0, 0.0),
    "z": (0.0, 0.0, 1.0),
    "-x": (-1.0, 0.0, 0.0),
    "-y": (0.0, -1.0, 0.0),
    "-z": (0.0, 0.0, -1.0),
}


class Cut(NamedTuple):
    """One plane of ``--cut``.

    Attributes
    ----------
    sign
        The side to remove: ``"+"``, ``"-"``, or empty for the one that faces the camera.
    place
        Where it crosses its axis, or None for the model's middle.
    """

    sign: str
    axis: str
    place: float | None


def guess_up(bounds: NDArray[np.float64]) -> str:
    """Choose an up axis for a format that has none: y, unless the model's place says z."""
    low, high = bounds
    size = high - low
    stands_on = np.abs(low) <= 0.05 * size
    is_centered = np.abs(low + high) <= 0.5 * size
    is_on_a_map = min(np.abs(low[:2])) > 10 * max(size.max(), abs(low[2]))
    return "z" if (stands_on[2] and is_centered[1]) or is_on_a_map else "y"


def cut_open(
    model: ShapeLike, cuts: Sequence[Cut], bounds: NDArray[np.float64], eye: NDArray[np.float64]
) -> Shape:
    """Remove what lies beyond all of the cuts. `eye` is the direction toward the camera."""
    point, normals = bounds.mean(axis=0), []
    for sign, name, place in cuts:
        axis = "xyz".index(name)
        low, high = bounds[:, axis]
        if place is not None and not low <= place <= high:
            raise ValueError(
                f"--cut {name}={place:g} misses the model, whose {name} is {low:g} to {high:g}"
            )
        point[axis] = point[axis] if place is None else place
        is_negative = sign == "-" if sign else eye[axis] < 0
        normals.append(AXES[f"-{name}" if is_negative else name])
    return as_shape("model", model).clipped(np.tile(point, (len(normals), 1)), normals)
