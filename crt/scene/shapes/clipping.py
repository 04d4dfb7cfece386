"""Cuts arrays of primitives, for `Shape.clipped`.

A primitive that a cut does not pass through is kept as it is, or dropped, so it costs nothing more.
"""

import functools
import itertools
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import PrimitiveKind
from crt.scene.packing.cuts import Cut, CutPlanes
from crt.scene.packing.primitives import PrimitiveArray, bounds_from, support
from crt.scene.packing.subsets import take_rows
from crt.scene.packing.volumes import PlacedVolume
from crt.scene.shapes.slicing import clip_mesh


def clip(primitive_arrays: Iterable[PrimitiveArray], cut: Cut) -> tuple[PrimitiveArray, ...]:
    """What the cut leaves of the arrays. Primitives keep their public ids."""
    parts = (_clip_array(primitives, cut) for primitives in primitive_arrays if primitives.count)
    return tuple(part for part in itertools.chain.from_iterable(parts) if part.count)


def clip_volume(volume: PlacedVolume, cut: Cut) -> PlacedVolume:
    return volume._replace(cuts=(*volume.cuts, cut), hull=clip(volume.hull, cut._replace(cap=True)))


def _clip_array(primitives: PrimitiveArray, cut: Cut) -> list[PrimitiveArray]:
    if primitives.kind == PrimitiveKind.TRIANGLE:
        return [clip_mesh(primitives, cut)]
    if primitives.kind == PrimitiveKind.INSTANCE:
        return _clip_instances(primitives, cut)
    planes = primitives.cut_planes or CutPlanes(primitives.kind)
    if primitives.kind == PrimitiveKind.QUADRIC:
        return [primitives._replace(cut_planes=planes.adding(cut._replace(cap=False)))]
    whole, crossed = _sort_rows(*_height_range(primitives, cut))
    if len(whole) == primitives.count:
        return [primitives]
    crossing = take_rows(primitives, crossed)
    crossing = crossing._replace(kind=PrimitiveKind.CLIPPED, cut_planes=planes.adding(cut))
    return [take_rows(primitives, whole), crossing]


def _sort_rows(
    low: NDArray[np.float64], high: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows that stay whole and those that may be crossed, from their ``(K, N)`` heights."""
    whole = (high <= 0).any(axis=0)
    return np.flatnonzero(whole), np.flatnonzero(~whole & (low < 0).any(axis=0))


def _height_range(
    primitives: PrimitiveArray, cut: Cut
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The least and the greatest height, beyond each plane, of the spheres at a row's two ends."""
    assert primitives.radii is not None
    first = last = cut.heights(primitives.points)
    radii = end_radii = primitives.radii
    if primitives.faces is not None:
        starts, ends = primitives.faces[:, 0], primitives.faces[:, 1]
        first, last = first[:, starts], last[:, ends]
        radii, end_radii = (radii[starts], radii[ends]) if radii.ndim else (radii, radii)
    elif primitives.ends is not None:
        last = cut.heights(primitives.ends)
        end_radii = radii if primitives.end_radii is None else primitives.end_radii
    return np.minimum(first - radii, last - end_radii), np.maximum(first + radii, last + end_radii)


def _clip_instances(instances: PrimitiveArray, cut: Cut) -> list[PrimitiveArray]:
    """Each copy that the cut passes through gets a prototype of its own."""
    matrices = instances.points.astype(np.float64, copy=False)
    low, high = bounds_from(functools.partial(support, instances.prototype))
    if (low > high).any():
        return []
    middles = cut.heights(matrices[:, :3, :3] @ ((low + high) / 2) + matrices[:, :3, 3])
    reaches = (np.abs(cut.normals @ matrices[:, :3, :3]) @ ((high - low) / 2)).T
    whole, crossed = _sort_rows(middles - reaches, middles + reaches)
    own_copies, untouched = [], []
    for row, inverse in zip(crossed, np.linalg.inv(matrices[crossed]), strict=True):
        prototype = clip(instances.prototype, cut.moved(inverse))
        if list(map(id, prototype)) == list(map(id, instances.prototype)):
            untouched.append(row)
        elif prototype:
            own_copies.append(take_rows(instances, row[None])._replace(prototype=prototype))
    return [take_rows(instances, np.union1d(whole, untouched).astype(np.intp)), *own_copies]
