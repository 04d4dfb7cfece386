"""The geometric questions that a scene answers."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel import engine
from crt.scene.checks.arguments import number, thread_count
from crt.scene.checks.frozen import Frozen
from crt.scene.compass import Compass
from crt.scene.hits import Hits, flat_rays, unusable_ray
from crt.scene.materials.custom import as_given
from crt.values.classes import Hit, PrimitiveList, Ray, Vec3

_IDS = "object_id", "instance_id", "primitive_id"
_OF_A_HIT = "point", "normal", "front_face", "source", *_IDS, "uv"


class Queries(Frozen):
    """The methods of `Scene` that ask about its geometry."""

    _geometry: engine.Geometry
    _compass: Compass

    @property
    def _listed(self) -> PrimitiveList | None:
        """The primitives as `hit` tests them one by one, if they are few and simple enough."""
        raise NotImplementedError

    def hit(self, ray: Ray, t_min: float | None = None, t_max: float = math.inf) -> Hit | None:
        """The closest hit of one ray, or None. The limits are those of `cast`.

        It is quickest, and exact to float64, in a scene of up to 1,024 opaque spheres, planes and
        triangles. For many rays at once, `cast` is far faster.
        """
        if (listed := self._listed) is not None:
            if type(self).hit is Queries.hit:  # Later calls skip this method, for speed.
                self._set(hit=listed.hit)
            return listed.hit(ray, t_min, t_max)
        if not isinstance(ray, Ray):
            raise TypeError(f"ray must be a crt.Ray, not {ray!r:.80}; arrays go to scene.cast")
        least = 0.0 if t_min is None else number("t_min", t_min, -math.inf, math.inf)
        most = number("t_max", t_max, -math.inf, math.inf)
        row = np.array([(*ray.origin, *ray.direction, least, most)])
        t, records = self._query(
            (), [row[:, :3], row[:, 3:6], row[:, 6:], row[:, 7:]], t_min, False, 1
        )
        if (distance := float(t)) == math.inf:
            return None
        details = engine.hit_attributes(self._geometry, self._compass, records, _OF_A_HIT, 1)
        point, normal, front_face, source, *rest = (values.tolist() for values in details.values())
        outer, inner, primitive = source
        primitives = self._geometry.primitive_arrays[outer]
        material = (
            primitives.prototype[inner] if primitives.prototype else primitives
        ).appearance.material_at(primitive)
        normal = Vec3(normal).normalized()
        return Hit(distance, point, normal, front_face, as_given(material), *rest)

    def cast(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        t_min: ArrayLike | None = None,
        t_max: ArrayLike = math.inf,
        threads: int | None = None,
    ) -> Hits:
        """The closest hit of each ray with ``t_min < t < t_max``.

        `origins` and `directions` are ``(..., 3)`` arrays that broadcast, as do the limits. With no
        `t_min`, a ray ignores a surface that it starts or ends on, so one from a returned point
        does not hit that point again, and two surface points see each other from either side.
        """
        threads = thread_count(threads)
        shape, rows = flat_rays(origins, directions, 0 if t_min is None else t_min, t_max)
        t, records = self._query(shape, rows, t_min, False, threads)
        return Hits(self._geometry, self._compass, records, threads, t=t)

    def occluded(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        t_min: ArrayLike | None = None,
        t_max: ArrayLike = math.inf,
        threads: int | None = None,
    ) -> NDArray[np.bool_]:
        """Whether each ray hits anything. It takes the arguments of `cast`, and is faster."""
        threads = thread_count(threads)
        shape, rows = flat_rays(origins, directions, 0 if t_min is None else t_min, t_max)
        blocked: NDArray[np.bool_] = self._query(shape, rows, t_min, True, threads)
        return blocked

    def _query(
        self, shape: tuple[int, ...], rows: list[Any], t_min: Any, any_hit: bool, threads: int
    ) -> Any:
        origins, directions, least, most = rows
        result = engine.cast_rays(
            self._geometry, shape, origins, directions, least, most, t_min is None, any_hit, threads
        )
        if result is None:
            raise unusable_ray(origins, directions)
        return result
