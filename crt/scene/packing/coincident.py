"""Finds lights that describe the same surface, which is seen once and so must shine once.

A shadow ray stops just short of its light, so nothing else would keep a second one from adding.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import LightType, PrimitiveKind
from crt.scene.packing.emitters import AXES, TRIMMED_KINDS, Lights
from crt.scene.packing.primitives import unit_rows

_TOLERANCE = 1e-5  # as a share of a light's size
# Lights are compared by their extents along these columns, with which no model is aligned.
_DIRECTIONS = np.array([(0.831, -0.313, 0.467), (0.409, 0.887, -0.191), (-0.373, 0.293, 0.859)])


def first_copies(
    lights: Lights, lit: NDArray[np.intp], center: NDArray[np.float64], radius: NDArray[np.float64]
) -> NDArray[np.intp]:
    """For each light, the first one that is the same surface: usually itself.

    Only the rows `lit` are compared. Where see-through lights coincide, one dims the other. They
    get -1, as only scattered rays can add them up rightly.
    """
    first = np.arange(len(lights))
    concentric = _first_equal(center[lit], radius[lit] * _TOLERANCE)
    suspects = lit[np.bincount(concentric)[concentric] > 1]
    if not len(suspects):
        return first
    for light_type, describe in (
        (LightType.TRIANGLE_LIGHT, _triangle_extents),
        (LightType.CYLINDER_LIGHT, _cylinder_extents),
        (LightType.INSTANCE_LIGHT, _instance_extents),
    ):
        rows = suspects[lights["type"][suspects] == light_type]
        if len(rows) > 1:
            first[rows] = rows[_first_equal(describe(lights[rows]), radius[rows] * _TOLERANCE)]
    layered = (np.bincount(first) > 1) & (np.bincount(first, 1 - lights["opaque"]) > 0)
    return np.where(layered[first], -1, first)


def crowded_cuts(lights: Lights) -> NDArray[np.bool_]:
    """Whether a light is a clipped primitive so near another that their cut faces may overlap."""
    crowded = np.zeros(len(lights), bool)
    rows = np.flatnonzero((lights["kind"] == PrimitiveKind.CLIPPED) & (lights["radius"] > 0))
    if len(rows) > 1:
        # Two that touch share a cell in at least one of eight grids, which are half a cell apart.
        places = lights["position"][rows] / (4 * lights["radius"][rows].max())
        for shift in itertools.product((0, 0.5), repeat=3):
            first = _first_equal(np.floor(places + shift), np.zeros(len(rows)))
            crowded[rows] |= np.bincount(first)[first] > 1
    return crowded


def share_caps(lights: Lights, radius: NDArray[np.float64]) -> None:
    """Divide a round cap's light among the capsules, and the sphere, that meet in it."""
    whole = (lights["opaque"] > 0) & ~np.isin(lights["kind"], TRIMMED_KINDS)
    rows = np.flatnonzero(whole & (lights["round_caps"] > 0))
    is_long = lights["length"][rows] > 0
    if not is_long.any():
        return
    start, end = _cap_extents(lights[rows])
    tolerance = radius[rows] / (1 + lights["length"][rows] / 2) * _TOLERANCE
    first = _first_equal(np.vstack([start, end[is_long]]), np.append(tolerance, tolerance[is_long]))
    shares = 1 / np.bincount(first)[first]
    lights["start_share"][rows] = lights["end_share"][rows] = shares[: len(rows)]
    lights["end_share"][rows[is_long]] = shares[len(rows) :]


def _first_equal(rows: NDArray[np.float64], tolerance: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each row, the first one that equals it within its tolerance."""
    weights = 1 / np.sqrt(np.arange(rows.shape[1]) + np.pi)
    # Equal rows are neighbours in the order of these keys.
    keys = np.einsum("ij,j->i", rows, weights / weights.sum())
    order = np.argsort(keys)
    near = np.flatnonzero(np.diff(keys[order]) <= tolerance[order[1:]])
    before, after = order[near], order[near + 1]
    repeats = np.zeros(len(rows), bool)
    repeats[near + 1] = np.abs(rows[before] - rows[after]).max(axis=1) <= tolerance[after]
    first = np.empty_like(order)
    first[order] = np.minimum.reduceat(order, np.flatnonzero(~repeats))[np.cumsum(~repeats) - 1]
    return first


def _extents(lights: Lights) -> list[NDArray[np.float64]]:
    """The position and the three axes, along each of the directions."""
    return [lights[name] @ _DIRECTIONS for name in ("position", *AXES)]


def _triangle_extents(lights: Lights) -> NDArray[np.float64]:
    """These are the same for any order of the corners, but tell one-sided twins apart."""
    a, x, y, _ = _extents(lights)
    low, high = np.minimum(np.minimum(x, y), 0), np.maximum(np.maximum(x, y), 0)
    facing = unit_rows(lights["z_axis"]) * (high - low)
    return np.hstack([a + low, a + (x + y - low - high), a + high, facing])


def _cap_extents(lights: Lights) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """How far the ball or disc at a cylinder's start reaches each way, and the one at its end."""
    start, x, y, z = _extents(lights)
    width = np.sqrt(x**2 + y**2 + z**2 * lights["round_caps"][:, None])
    taper, end = lights["taper"][:, None], start + z * lights["length"][:, None]
    at_start, at_end = width * np.minimum(1 - taper, 1), width * np.minimum(1 + taper, 1)
    return np.hstack([start - at_start, start + at_start]), np.hstack([end - at_end, end + at_end])


def _cylinder_extents(lights: Lights) -> NDArray[np.float64]:
    """These are the same whichever end is the start."""
    start, end = _cap_extents(lights)
    return np.hstack([np.minimum(start, end), np.maximum(start, end)])


def _instance_extents(lights: Lights) -> NDArray[np.float64]:
    position, x, y, z = _extents(lights)
    return np.hstack([position, x, y, z, lights["subtree"][:, None] * np.abs(x)])
