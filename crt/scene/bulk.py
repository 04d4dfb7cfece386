"""The bulk of a scene: its primitives without the few strays that lie far from all the rest.

The automatic camera and floor go by the bulk. Strays are still rendered and hit by rays.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import PrimitiveKind
from crt.scene import outliers
from crt.scene.outliers import Box
from crt.scene.packing.primitives import PrimitiveArray, bounds_from, support

# For each of (N, 3) directions, the greatest ``direction . p`` over all points p of a subject.
type Support = Callable[[NDArray[np.float64]], NDArray[np.float64]]

_MIN_PRIMITIVES = 10  # in a smaller shape, every primitive is taken to be there on purpose
_MIN_BODY = 20  # so many far primitives close together are a second body, not strays
_LARGE_FACE = 0.1  # as a share of the bulk's width
_QUICK_SHAPES = 8  # how many arrays the quick test samples


class Bulk(NamedTuple):
    support: Support
    bounds: Box
    stray_count: int = 0
    floors: tuple[float | None, ...] = ()  # the heights of those that lie under it


def find_bulk(primitive_arrays: Sequence[PrimitiveArray], whole: Support | None = None) -> Bulk:
    """The bulk of some primitives. `whole` is the support of them all, if the caller has it.

    Strays are looked for within each array, so a shape of its own is never one.
    """
    whole = whole or functools.partial(support, primitive_arrays)
    everything = Bulk(whole, bounds := bounds_from(whole))
    candidates = [array for array in primitive_arrays if array.count >= _MIN_PRIMITIVES]
    if not candidates or _fills(candidates[:_QUICK_SHAPES], bounds):
        return everything
    kept = [_without_strays(array) for array in primitive_arrays]
    count = sum(array.count for array in primitive_arrays) - sum(array.count for array in kept)
    if not count:
        return everything
    bulk = Bulk(rest := functools.partial(support, kept), bounds_from(rest), count)
    # What is far from its own shape may still be well within a larger scene.
    return bulk if _dwarfs(bounds, bulk.bounds) else everything


def joined(bulks: Sequence[Bulk]) -> Bulk:
    """The bulk that holds all of these, with the stray count of the one that has most."""

    def farthest(directions: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.max([bulk.support(directions) for bulk in bulks], axis=0))

    lows, highs = np.array([bulk.bounds for bulk in bulks]).transpose(1, 0, 2)
    bounds = np.array([lows.min(axis=0), highs.max(axis=0)])
    return Bulk(farthest, bounds, max(bulk.stray_count for bulk in bulks), bulks[0].floors)


def _dwarfs(outer: Box, inner: Box) -> bool:
    return outliers.width(outer) > (1 + outliers.MIN_GAP) * outliers.width(inner)


def _fills(primitive_arrays: list[PrimitiveArray], bounds: Box) -> bool:
    """A quick test on samples: whether their middles span so much that nothing can be a stray."""
    corners = np.vstack([outliers.core_box(_places(array))[0] for array in primitive_arrays])
    return not _dwarfs(bounds, np.array([corners.min(axis=0), corners.max(axis=0)]))


def _places(array: PrimitiveArray) -> NDArray[Any]:
    """A point for each primitive, or a mesh's vertices."""
    return array.points[:, :3, 3] if array.kind == PrimitiveKind.INSTANCE else array.points


def _without_strays(array: PrimitiveArray) -> PrimitiveArray:
    """The array's geometry without its strays. The result is only fit for `support`."""
    if array.count < _MIN_PRIMITIVES:
        return array
    far = outliers.find_outliers(_places(array))
    if array.faces is not None:
        corners = far[array.faces]
        strays = corners.any(axis=1)
        # Too many faces share the tip of a cone for it to be a stray.
        if not 0 < strays.sum() <= max(outliers.MAX_SHARE * array.count, 1):
            return array
        if _is_surface(array.points[array.faces[corners.all(axis=1)]], array.points[~far]):
            return array
        return array._replace(count=int((~strays).sum()), faces=array.faces[~strays])
    body = _holds_body(array, far)
    if array.ends is not None:
        far |= outliers.find_outliers(array.ends)
    if body or not far.any():
        return array
    rows: dict[str, Any] = {
        name: column[~far]
        for name in ("points", "radii", "ends", "end_radii")
        if np.ndim(column := getattr(array, name))
    }
    return array._replace(count=int((~far).sum()), **rows)


def _is_surface(triangles: NDArray[Any], bulk_vertices: NDArray[Any]) -> bool:
    """Whether far (N, 3, 3) triangles are many or large, like a ground, rather than debris."""
    large = _LARGE_FACE * outliers.width(outliers.bounds_of(bulk_vertices))
    return len(triangles) >= _MIN_BODY or bool((np.ptp(triangles, axis=1) > large).any())


def _holds_body(array: PrimitiveArray, far: NDArray[np.bool_]) -> bool:
    """Whether the far primitives include a large one, or a cluster."""
    if not far.any():
        return False
    places, sizes = _places(array), array.radii
    if array.kind == PrimitiveKind.INSTANCE:
        sizes = np.abs(array.points[:, :3, :3]).max(axis=(1, 2))
    if sizes is not None and sizes.ndim and sizes[far].max() > 2 * sizes[~far].max():
        return True
    cell = outliers.width(outliers.bounds_of(places[~far]))
    cells = np.floor(np.unique(places[far], axis=0).astype(np.float64) / cell)
    return bool(np.unique(cells, axis=0, return_counts=True)[1].max() >= _MIN_BODY)
