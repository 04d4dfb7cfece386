"""A scene: shapes, lights and a sky, built into a tree that answers rays."""

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel import engine
from crt.kernel.records import PrimitiveKind
from crt.scene.bulk import Bulk, find_bulk
from crt.scene.checks import arrays
from crt.scene.checks.arguments import VectorLike, direction, number, one_or_many, thread_count
from crt.scene.checks.frozen import Frozen
from crt.scene.compass import Y_UP, Compass, compass_about
from crt.scene.hits import Hits, flat_rays, unusable_ray
from crt.scene.lights.skies import EnvironmentMap, Gradient, Sky, SkyLike, Studio
from crt.scene.lights.sources import Light, PointLight
from crt.scene.materials.color import linear, one_color
from crt.scene.materials.custom import as_given, find_custom
from crt.scene.packing.local_lights import PackedLights, pack_lights
from crt.scene.packing.primitives import PrimitiveArray, bounds_from
from crt.scene.shapes.exact import list_if_small
from crt.scene.shapes.group import listed, runs_of
from crt.scene.shapes.shape import ShapeLike
from crt.values.classes import Hit, PrimitiveList, Ray, Vec3

MAX_PLANES = 1024  # every ray tests every plane
BLACK = linear(0)
_STUDIO = Studio()
_IDS = "object_id", "instance_id", "primitive_id"
_OF_A_HIT = "point", "normal", "front_face", "source", *_IDS, "uv"


class Scene(Frozen):
    """Shapes, lights and a sky. Its tree is built at once, on `threads` threads.

    `objects` is a shape or a list of shapes, and an `object_id` is a position in that list. No
    `sky` means `Studio`, or black where the scene has lights or emitters.
    """

    _shown = ("objects", "lights", "sky", "up")
    objects: tuple[ShapeLike, ...]
    lights: tuple[Light, ...]
    sky: Sky
    up: Vec3
    _geometry: engine.Geometry
    _compass: Compass
    _floors: tuple[float | None, ...]

    def __init__(
        self,
        objects: ShapeLike | Iterable[ShapeLike],
        lights: Light | Iterable[Light] = (),
        sky: SkyLike | None = None,
        up: VectorLike = Y_UP,
        *,
        threads: int | None = None,
    ) -> None:
        objects, lights = listed("objects", objects), _lights(lights)
        up = Y_UP if up is Y_UP else direction("up", up)
        if not (sky is None or isinstance(sky, (Gradient, Studio, EnvironmentMap))):
            sky = one_color("sky", sky, bright=True)
        primitive_arrays, object_ids, floors = gather_primitives(objects)
        geometry = engine.Geometry(primitive_arrays, object_ids, thread_count(threads))
        self._set(
            objects=objects,
            lights=lights,
            sky=sky or (BLACK if lights or geometry.emits else _STUDIO),
            up=up,
            _compass=compass_about(up),
            _floors=floors,
            _geometry=geometry,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # `up` goes as it is: normalising it again could change its last bit.
        return (
            Scene,
            (self.objects, self.lights, self.sky, self.up),
            {"up": self.up, "_compass": self._compass},
        )

    @functools.cached_property
    def bounds(self) -> NDArray[np.float64]:
        """The (2, 3) box around all finite shapes. With none, it runs from inf to -inf."""
        return bounds_from(self._support)

    def _support(self, directions: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._geometry.support(directions, thread_count(None))

    @functools.cached_property
    def _bulk(self) -> Bulk:
        # A bound method of the scene would make a cycle, which keeps the tree in memory.
        whole = functools.partial(self._geometry.support, threads=thread_count(None))
        return find_bulk(self._geometry.primitive_arrays, whole)

    @functools.cached_property
    def _local_lights(self) -> PackedLights | None:
        return pack_lights(self._geometry, [x for x in self.lights if isinstance(x, PointLight)])

    @functools.cached_property
    def _floor_height(self) -> float | None:
        if not self._floors:
            return None
        given = [height for height in self._floors if height is not None]
        height = max(given) if given else -float(self._bulk.support(-np.array([self.up]))[0])
        return height if math.isfinite(height) else None

    @functools.cached_property
    def _listed(self) -> PrimitiveList | None:
        return list_if_small(*gather_primitives(self.objects)[:2])

    @functools.cached_property
    def _custom_material(self) -> Any:
        return find_custom(self._geometry.primitive_arrays)

    def hit(self, ray: Ray, t_min: float | None = None, t_max: float = math.inf) -> Hit | None:
        """The closest hit of one ray, or None. The limits are those of `cast`.

        It is quickest, and exact to float64, in a scene of up to 1,024 opaque spheres, planes and
        triangles. For many rays at once, `cast` is far faster.
        """
        if (listed := self._listed) is not None:
            if type(self).hit is Scene.hit:  # later calls skip this method, and take half the time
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
        `t_min`, a ray ignores a surface that it starts on, so one from a returned point does not
        hit that point again.
        """
        threads = thread_count(threads)
        shape, rows = flat_rays(origins, directions, 0 if t_min is None else t_min, t_max)
        t, records = self._query(shape, rows, t_min, False, threads)
        return Hits(self._geometry, self._compass, t, records, threads)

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


def gather_primitives(
    objects: tuple[ShapeLike, ...],
) -> tuple[list[PrimitiveArray], list[int], tuple[float | None, ...]]:
    """All arrays that hold a primitive, their object ids, and the heights of any floors."""
    primitive_arrays, object_ids = [], []
    floors: tuple[float | None, ...] = ()
    for index, run in runs_of(objects):
        if isinstance(run, PrimitiveArray):
            own = [run._replace(object_step=1)]
        else:
            own = [primitives for primitives in run._primitive_arrays if primitives.count]
            floors += run._floors
        primitive_arrays += own
        object_ids += [index] * len(own)
    arrays.check_count("objects", sum(primitives.count for primitives in primitive_arrays))
    if (
        len(primitive_arrays) > MAX_PLANES
        and sum(p.kind == PrimitiveKind.QUADRIC for p in primitive_arrays) > MAX_PLANES
    ):
        raise ValueError(f"objects has more than {MAX_PLANES:,} planes; use Quad for finite ones")
    return primitive_arrays, object_ids, floors


def _lights(given: Any) -> tuple[Light, ...]:
    lights = []
    for index, light in enumerate(one_or_many(given)):
        if not isinstance(light, Light):
            raise TypeError(
                f"lights[{index}] must be a light such as crt.PointLight, not {light!r:.80}; "
                "emissive shapes go among the objects, and skies in sky="
            )
        lights.append(light)
    return tuple(lights)
