"""The geometric questions that a scene answers."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel import engine
from crt.scene.checks import arrays
from crt.scene.checks.arguments import flag, number
from crt.scene.checks.frozen import Frozen
from crt.scene.compass import Compass
from crt.scene.exactness import why_no_nearest
from crt.scene.hits import Hits, Nearest
from crt.scene.materials.custom import as_given
from crt.scene.query_rows import point_rows, ray_rows, threads_for, unusable_ray
from crt.scene.sensing import lighting_of, measure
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
        shape, rows = ray_rows(origins, directions, t_min, t_max)
        threads = threads_for(shape, threads)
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
        shape, rows = ray_rows(origins, directions, t_min, t_max)
        threads = threads_for(shape, threads)
        blocked: NDArray[np.bool_] = self._query(shape, rows, t_min, True, threads)
        return blocked

    def cast_all(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        t_min: ArrayLike | None = None,
        t_max: ArrayLike = math.inf,
        threads: int | None = None,
    ) -> Hits:
        """Every crossing of every ray, as flat `Hits` in order of ray and then of `t`.

        It takes the arguments of `cast`. The result's `ray` and `count` say whose each hit is. A
        ray through an edge crosses a mesh once there, but faces that coincide are all listed.
        """
        shape, (starts, ways, least, most) = ray_rows(origins, directions, t_min, t_max)
        threads = threads_for(shape, threads)
        result = engine.cast_all(
            self._geometry, shape, starts, ways, least, most, t_min is None, threads
        )
        if result is None:
            raise unusable_ray(starts, ways)
        t, ray, records, count = result
        return Hits(self._geometry, self._compass, records, threads, t=t, ray=ray, count=count)

    def nearest(
        self, points: ArrayLike, max_distance: ArrayLike = math.inf, threads: int | None = None
    ) -> Nearest:
        """The nearest surface to each of ``(..., 3)`` points, if one is within `max_distance`.

        The answer is exact but for rounding. So these are a `ValueError`: cylinders, arrows, tubes
        and clipped spheres that a matrix stretches, tubes cut with no cap, and cut-out textures.
        """
        distance, records, threads = self._query_points(points, max_distance, threads, records=True)
        return Nearest(self._geometry, self._compass, records, threads, distance=distance)

    def distance(
        self,
        points: ArrayLike,
        max_distance: ArrayLike = math.inf,
        threads: int | None = None,
        *,
        signed: bool = False,
    ) -> NDArray[np.float32]:
        """The `distance` that `nearest` gives. If `signed`, it is negative where `contains`."""
        distance: NDArray[np.float32] = self._query_points(
            points, max_distance, threads, inside=flag("signed", signed)
        )[0]
        return distance

    def contains(self, points: ArrayLike, threads: int | None = None) -> NDArray[np.bool_]:
        """Whether each of ``(..., 3)`` points is inside any object. Behind a `Plane` is inside.

        A mesh contains the points of its bounding box where its generalised winding number is over
        0.5 in size. It is first welded, and each connected patch is turned the way that most of
        its area faces. So it may have holes, cavities, overlapping parts and flipped faces.
        """
        shape, (rows, _) = point_rows(points, math.inf)
        result = engine.query_points(
            self._geometry, shape, rows, None, False, True, threads_for(shape, threads)
        )
        inside: NDArray[np.bool_] = _usable(result, rows)[0]
        return inside

    def sky_view(
        self,
        points: ArrayLike,
        normals: ArrayLike,
        *,
        samples: int = 256,
        seed: int = 0,
        threads: int | None = None,
    ) -> NDArray[np.float32]:
        """The cosine-weighted share of the hemisphere about each normal that is open, from 0 to 1.

        `points` and `normals` are ``(..., 3)`` arrays that broadcast. A point may lie on a surface.
        Each casts `samples` rays, which any surface blocks, even glass.
        """
        return measure(self._geometry, points, normals, samples, seed, threads)

    def irradiance(
        self,
        points: ArrayLike,
        normals: ArrayLike,
        *,
        samples: int = 256,
        bounces: int = 1,
        seed: int = 0,
        threads: int | None = None,
    ) -> NDArray[np.float32]:
        """The ``(..., 3)`` linear light that a white `Diffuse` surface at each point would show.

        It is in the units of `strength`, and takes the arguments of `sky_view`. `bounces` counts as
        in `render`: 1 is the light that comes straight from the lights and the sky, and 2 adds
        light that one other surface has scattered. `Studio` stands as for the default camera.
        """
        lighting = lighting_of(self, bounces)
        return measure(self._geometry, points, normals, samples, seed, threads, lighting)

    def _query_points(
        self,
        points: ArrayLike,
        max_distance: ArrayLike,
        threads: int | None,
        records: bool = False,
        inside: bool = False,
    ) -> Any:
        shape, (rows, limits) = point_rows(points, max_distance)
        threads = threads_for(shape, threads)
        if max_distance is not math.inf and (limits < 0).any():
            raise ValueError(f"max_distance must not be negative, but has {limits.min():g}")
        if self._why_no_nearest:
            raise ValueError(f"nearest points cannot be found exactly on {self._why_no_nearest}")
        result = engine.query_points(self._geometry, shape, rows, limits, records, inside, threads)
        return *_usable(result, rows), threads

    @functools.cached_property
    def _why_no_nearest(self) -> str | None:
        return why_no_nearest(self._geometry.primitive_arrays)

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


def _usable(result: Any, points: arrays.Reals) -> Any:
    """The kernel's result, or the error for the point that it refused."""
    if result is None:
        arrays.checked_copy("points", points.reshape(-1, 3))
    return result
