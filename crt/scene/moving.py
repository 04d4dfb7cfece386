"""A scene's objects in a form that can be moved without building their BVHs again.

Each large object is one instance of its own BVH, so a move builds only the small BVH over them.
"""

import bisect
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import PrimitiveKind
from crt.scene.bulk import find_bulk
from crt.scene.checks import arrays
from crt.scene.checks.arguments import whole
from crt.scene.gathering import Gathered, gather_primitives
from crt.scene.packing.appearance import Appearance
from crt.scene.packing.primitives import (
    MAX_STRETCH,
    PrimitiveArray,
    keeps_kind,
    moved,
    scale_and_stretch,
)
from crt.scene.packing.volumes import PlacedVolume
from crt.scene.shapes.planes import Floor
from crt.scene.shapes.shape import ShapeLike

type Placements = dict[int, NDArray[np.float64]]  # a (4, 4) matrix for each object id

_MAX_REBUILT = 64  # a still object of so few primitives costs less to build than to instance
_IDENTITY = np.eye(4)
_AS_PROTOTYPE = Appearance()


def checked_placements(given: Any, object_count: int) -> Placements:
    if not isinstance(given, Mapping):
        raise TypeError(f"placements must be a dict of {{object_id: matrix}}, not {given!r:.80}")
    if given and not object_count:
        raise ValueError("placements names an object_id, but the scene has no objects")
    ids = [whole("an object_id in placements", key, 0, object_count - 1) for key in given]
    try:
        matrices = arrays.affine("placements", list(given.values()), many=True)
        return dict(zip(ids, matrices, strict=True))
    except TypeError, ValueError:  # One at a time is slower, but names the matrix at fault.
        pairs = zip(ids, given.values(), strict=True)
        return {key: arrays.affine(f"placements[{key}]", matrix)[0] for key, matrix in pairs}


class Movable:
    """The objects where they were first given. All scenes moved from one scene share this.

    `huge` lists the gathered arrays that hold a huge sphere, such as a ground. An instance would
    lose the precision that the scene's own BVH gives it.
    """

    def __init__(self, objects: tuple[ShapeLike, ...], huge: frozenset[int]) -> None:
        self.objects, self.huge = objects, huge
        self.gathered = gather_primitives(objects)
        self.run_starts: list[int] = []  # the first object id of each run of separate `Sphere`s
        self.runs: dict[int, PrimitiveArray] = {}
        self.loose: dict[int, list[PrimitiveArray]] = {}  # arrays that are moved themselves
        prototypes: dict[int, list[PrimitiveArray]] = {}
        for index, (array, key) in enumerate(zip(*self.gathered[:2], strict=True)):
            if array.object_step:
                self.run_starts.append(key)
                self.runs[key] = array
            elif array.kind in (PrimitiveKind.INSTANCE, PrimitiveKind.QUADRIC) or index in huge:
                self.loose.setdefault(key, []).append(array)
            else:
                prototypes.setdefault(key, []).append(array)
        self.prototypes = {key: tuple(members) for key, members in prototypes.items()}
        self.still = {key: self._still_arrays(key) for key in self.gathered.object_ids}

    def __reduce__(self) -> tuple[Any, ...]:
        return Movable, (self.objects, self.huge)

    @functools.cached_property
    def has_strays(self) -> bool:
        """Whether any object has strays, which could not be found inside its instance."""
        return find_bulk(self.gathered.primitive_arrays).stray_count > 0

    def _still_arrays(self, key: int) -> list[PrimitiveArray]:
        if key in self.runs:
            return [self.runs[key]]
        prototype = self.prototypes.get(key, ())
        if sum(array.count for array in prototype) > _MAX_REBUILT:
            prototype = (_instance(prototype, _IDENTITY),)
        return [*prototype, *self.loose.get(key, ())]

    def gather(self, placements: Placements) -> Gathered:
        """What `gather_primitives` would give for the objects in their new places."""
        placed = self.still.copy()
        moved_spheres: dict[int, Placements] = {}
        for key, matrix in placements.items():
            if self.gathered.floors:
                for height in getattr(self.objects[key], "_floors", ()):
                    Floor(height).transformed(matrix)  # refuses a floor that has a height
            if key in self.prototypes or key in self.loose:
                own = [_instance(self.prototypes[key], matrix)] if key in self.prototypes else []
                placed[key] = own + [_moved(array, matrix) for array in self.loose.get(key, ())]
            elif run := bisect.bisect(self.run_starts, key):
                start = self.run_starts[run - 1]
                if key < start + self.runs[start].count:
                    moved_spheres.setdefault(start, {})[key - start] = matrix
        for start, rows in moved_spheres.items():
            if (spheres := _moved_spheres(self.runs[start], rows)) is not None:
                placed[start] = [spheres]
                continue
            members = self.objects[start : start + self.runs[start].count]
            del placed[start]
            for array, key in zip(*gather_primitives(transformed(members, rows))[:2], strict=True):
                placed.setdefault(start + key, []).append(array)
        keys = sorted(placed)
        return Gathered(
            [array for key in keys for array in placed[key]],
            [key for key in keys for _ in placed[key]],
            self.gathered.floors,
            self._volumes(placements) if self.gathered.volumes else (),
        )

    def _volumes(self, placements: Placements) -> tuple[PlacedVolume, ...]:
        return tuple(
            volume.moved(placements[key]) if key in placements else volume
            for key, shape in enumerate(self.objects)
            for volume in getattr(shape, "_volumes", ())
        )


def transformed(objects: tuple[ShapeLike, ...], placements: Placements) -> tuple[ShapeLike, ...]:
    """The objects, with a moved copy in place of each one that has a matrix."""
    return tuple(
        shape.transformed(placements[key]) if key in placements else shape
        for key, shape in enumerate(objects)
    )


def _instance(prototype: tuple[PrimitiveArray, ...], matrix: NDArray[np.float64]) -> PrimitiveArray:
    return PrimitiveArray(
        PrimitiveKind.INSTANCE, 1, _AS_PROTOTYPE, matrix[None], prototype=prototype
    )


def _moved(array: PrimitiveArray, matrix: NDArray[np.float64]) -> PrimitiveArray:
    return moved(array, matrix) if keeps_kind(array, matrix) else _instance((array,), matrix)


def _moved_spheres(run: PrimitiveArray, placements: Placements) -> PrimitiveArray | None:
    """A run of spheres with some rows moved, or None if one of them would no longer be round."""
    assert run.radii is not None
    rows, matrices = list(placements), np.array(list(placements.values()))
    turns, shifts = matrices[:, :3, :3], matrices[:, :3, 3]
    scales, stretch = scale_and_stretch(matrices)
    if stretch >= MAX_STRETCH:
        return None
    centers, radii = run.points.copy(), run.radii.copy()
    centers[rows] = np.einsum("nij,nj->ni", turns, centers[rows]) + shifts
    radii[rows] *= scales
    return run._replace(
        points=arrays.checked_copy("the spheres moved by placements", centers),
        radii=arrays.checked_copy("the radii scaled by placements", radii),
    )
