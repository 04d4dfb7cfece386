"""Float64 hits of one ray, for the simple shapes and for small scenes made of them."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from crt.kernel import engine
from crt.kernel.records import PrimitiveKind
from crt.scene.materials.custom import as_given
from crt.scene.packing.primitives import PrimitiveArray
from crt.scene.shapes.shape import Shape
from crt.values.classes import Hit, PrimitiveList, Ray

# Testing this many primitives in a loop costs about half of one call into the kernel.
MAX_LISTED = 1024


class SimpleShape(Shape):
    """A shape of a few triangles, or a plane, which can answer one ray without a scene."""

    def hit(self, ray: Ray, t_min: float = 0.001, t_max: float = math.inf) -> Hit | None:
        """The nearest `Hit` with ``t_min < t < t_max``, or None. It is worked out in float64."""
        return self._listed.hit(ray, t_min, t_max)

    @functools.cached_property
    def _listed(self) -> PrimitiveList:
        return _list_primitives(self._primitive_arrays, [0])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_listed"}

    def _replace(self, **attributes: object) -> Self:
        twin = super()._replace(**attributes)
        twin.__dict__.pop("_listed", None)
        return twin


def list_if_small(
    primitive_arrays: Sequence[PrimitiveArray], object_ids: Sequence[int]
) -> PrimitiveList | None:
    """A scene's primitives as a list, or None if only the kernel can answer its rays well.

    That is so for a large scene, for other kinds of primitive, and for see-through surfaces.
    """
    if sum(primitives.count for primitives in primitive_arrays) > MAX_LISTED or any(
        primitives.kind not in (PrimitiveKind.SPHERE, PrimitiveKind.TRIANGLE, PrimitiveKind.QUADRIC)
        or primitives.cut_planes
        or primitives.appearance.see_through
        or primitives.appearance.has_ghost
        for primitives in primitive_arrays
    ):
        return None
    return _list_primitives(primitive_arrays, object_ids)


def _list_primitives(
    primitive_arrays: Sequence[PrimitiveArray], object_ids: Sequence[int]
) -> PrimitiveList:
    listed = PrimitiveList()
    for primitives, object_id in zip(primitive_arrays, object_ids, strict=True):
        labels = [_label(primitives, object_id, row) for row in range(primitives.count)]
        if primitives.faces is not None:
            triangles = primitives.points[primitives.faces].tolist()
            uv = engine.corner_uv(primitives).tolist()
            for triangle in zip(triangles, uv, labels, strict=True):
                listed.add_triangle(*triangle)
        elif primitives.radii is not None:
            radii = np.broadcast_to(primitives.radii, primitives.count).tolist()
            for sphere in zip(primitives.points.tolist(), radii, labels, strict=True):
                listed.add_sphere(*sphere)
        else:
            assert primitives.ends is not None
            listed.add_plane(primitives.points[0], primitives.ends[0], labels[0])
    listed.finish()
    return listed


def _label(primitives: PrimitiveArray, object_id: int, row: int) -> tuple[Any, int, int]:
    """The material, object id and primitive id of one row."""
    material = as_given(primitives.appearance.material_at(row))
    if primitives.object_step:
        return material, object_id + row, primitives.first_primitive
    own = row // primitives.repeat if primitives.ids is None else int(primitives.ids[row])
    return material, object_id, primitives.first_primitive + own
