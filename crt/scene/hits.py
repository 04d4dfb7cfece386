"""The results of queries: what rays hit, and what is nearest to points."""

import functools
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel import engine
from crt.kernel.records import PrimitiveKind
from crt.scene.checks import arrays
from crt.scene.checks.frozen import Frozen
from crt.scene.compass import Compass


class _SurfacePoints(Frozen):
    """Points that a query found on a scene's surfaces. Their attributes are worked out on use."""

    object_id: NDArray[np.int32]
    instance_id: NDArray[np.int32]
    primitive_id: NDArray[np.int32]
    point: NDArray[np.float64]
    normal: NDArray[np.float32]
    uv: NDArray[np.float32]
    _derived: ClassVar[tuple[str, ...]] = (
        "object_id",
        "instance_id",
        "primitive_id",
        "point",
        "normal",
        "uv",
    )
    _outward: ClassVar[bool] = False  # whether normals point outward, or else against the ray
    _source: tuple[Any, ...]

    def __init__(
        self,
        geometry: engine.Geometry,
        compass: Compass,
        records: Any,
        threads: int,
        **known: NDArray[Any],
    ) -> None:
        for values in known.values():
            values.setflags(write=False)
        state = self.__dict__
        state |= known
        state["_source"] = geometry, compass, records, threads

    def __getattr__(self, name: str) -> Any:
        if name not in self._derived:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self.__dict__.setdefault(name, self._work_out(name)[name])

    def _work_out(self, *names: str) -> dict[str, NDArray[Any]]:
        geometry, compass, records, threads = self._source
        return engine.hit_attributes(geometry, compass, records, names, threads, self._outward)

    @functools.cached_property
    def _corners(self) -> tuple[int, NDArray[np.int32], NDArray[np.float32]] | None:
        """The mesh's vertex count, and each point's three vertices and their weights.

        The weights are NaN on a miss. It is None unless the scene is one mesh.
        """
        found = self._source[0].primitive_arrays
        if len(found) == 1 and found[0].prototype:
            found = found[0].prototype
        if len(found) != 1 or found[0].kind != PrimitiveKind.TRIANGLE:
            return None
        source, weights = self._work_out("source", "weights").values()
        missed = source[..., 0] < 0
        weights[missed] = np.nan
        corners = found[0].faces[np.where(missed, 0, source[..., 2])]
        if (originals := found[0].appearance.originals) is None:
            return len(found[0].points), corners, weights
        return int(originals.max()) + 1, originals[corners], weights

    def interpolate(self, values: ArrayLike) -> NDArray[np.floating[Any]]:
        """Blend a mesh's ``(V, ...)`` vertex values at each point; NaN on a miss.

        The scene must be one mesh of triangles or quads, or `Instances` of one.
        """
        if self._corners is None:
            raise ValueError(
                "interpolate needs a scene of one mesh, as values has a row for each of its "
                "vertices; make a Scene of that mesh alone"
            )
        count, corners, weights = self._corners
        given = arrays.as_reals(arrays.numeric("values", values))
        if given.shape[:1] != (count,):
            raise ValueError(
                f"values must have a row for each of the mesh's {count:,} vertices, "
                f"not shape {given.shape}"
            )
        # Blending differences keeps the precision of values far from 0, such as map coordinates.
        first, second, third = (given.take(corners[..., i], axis=0) for i in range(3))
        u, v = (weights[(..., i) + (None,) * (given.ndim - 1)] for i in (1, 2))
        return np.asarray(first + (second - first) * u + (third - first) * v)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._derived]

    def __getstate__(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in (*self._derived, "_corners")}
        return state | {name: value for name, value in vars(self).items() if name != "_source"}


class Hits(_SurfacePoints):
    """What each of an array of rays hit. All but `t` are worked out on first use.

    Attributes
    ----------
    t : float32
        In units of the ray's direction; ``inf`` on a miss, and finite on any hit.
    hit : bool
    object_id, instance_id, primitive_id : int32
        The place in the scene's list, the row in `Instances` (else 0) and the row in the shape;
        -1 on a miss.
    point : (..., 3) float64
        NaN on a miss.
    normal : (..., 3) float32
        Geometric, unit length and facing the ray; 0 on a miss.
    shading_normal : (..., 3) float32
        The normal that shading uses, on the ray's side: smooth where a mesh has vertex normals.
    front_face : bool
        Whether the ray met the outside.
    uv : (..., 2) float32
        On a triangle, the weights of its second and third corners. On a quad, it runs from
        (0, 0) at the first corner through (1, 0) and (1, 1) to (0, 1) at the last. 0 elsewhere.
    texcoord : (..., 2) float32
        Where a texture is read: a mesh's own `uv`, blended, or the place on a picture that wraps
        a round shape or tiles a textured plane. 0 on a mesh that has none.
    ray : int64
        Only from `cast_all`: the flat index of each hit's ray.
    count : int32
        Only from `cast_all`: how many hits each ray has, in the shape of the rays.
    """

    t: NDArray[np.float32]
    front_face: NDArray[np.bool_]
    shading_normal: NDArray[np.float32]
    texcoord: NDArray[np.float32]
    ray: NDArray[np.int64]
    count: NDArray[np.int32]
    _derived = (*_SurfacePoints._derived, "front_face", "shading_normal", "texcoord")

    @property
    def hit(self) -> NDArray[np.bool_]:
        return self.t < np.inf

    def __repr__(self) -> str:
        if "count" in vars(self):
            return f"Hits({self.t.size} crossings of {self.count.size} rays)"
        return f"Hits({np.count_nonzero(self.hit)} of {self.t.size} rays, shape {self.t.shape})"


class Nearest(_SurfacePoints):
    """The nearest surface to each of an array of points. All but `distance` wait for first use.

    Attributes
    ----------
    distance : float32
        In world units; ``inf`` on a miss, where no surface is within `max_distance`.
    hit : bool
    point : (..., 3) float64
        The nearest point of the surface; NaN on a miss.
    normal : (..., 3) float32
        Geometric, unit length and outward; 0 on a miss.
    uv : (..., 2) float32
    object_id, instance_id, primitive_id : int32
        As in `Hits`.
    """

    distance: NDArray[np.float32]
    _outward = True

    @property
    def hit(self) -> NDArray[np.bool_]:
        return self.distance < np.inf

    def __repr__(self) -> str:
        found, distance = np.count_nonzero(self.hit), self.distance
        return f"Nearest({found} of {distance.size} points, shape {distance.shape})"
