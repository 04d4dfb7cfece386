"""Which way is up, what to frame, and where to cut a model open."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.shapes.round import Spheres
from crt.scene.shapes.shape import Shape, ShapeLike, as_shape
from crt.scene.shapes.volume import Volume

_NODES_SAMPLED = 250_000
# The frame holds the nodes whose opacity is at least this share of the greatest.
_FAINTEST_FRAMED = 0.02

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


def visible_part(shape: ShapeLike) -> ShapeLike:
    """A shape to frame in place of this one. A volume's box is often mostly clear."""
    if not isinstance(shape, Volume):
        return shape
    values = shape.values
    step = math.ceil((values.size / _NODES_SAMPLED) ** (1 / 3))
    places = shape.scale.normalize(values[::step, ::step, ::step])
    opacities = np.nan_to_num(
        np.interp(places, np.linspace(0, 1, len(shape.opacity)), shape.opacity)
    )
    # The sample may have missed a small, bright part, and then shows only a faint one.
    if step > 1 and opacities.max() < shape.opacity.max() / 2:
        return shape
    nodes = step * np.argwhere(opacities >= _FAINTEST_FRAMED * opacities.max())
    reach = step * np.linalg.norm(shape.spacing, axis=1).mean()
    return Spheres(shape.origin + nodes @ shape.spacing, reach)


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
