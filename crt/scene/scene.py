"""A scene: shapes, lights and a sky, built into a tree that answers rays."""

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.kernel.records import PrimitiveKind
from crt.scene.bulk import Bulk, find_bulk
from crt.scene.checks import arrays
from crt.scene.checks.arguments import VectorLike, direction, one_or_many, thread_count
from crt.scene.compass import Y_UP, Compass, compass_about
from crt.scene.lights.skies import EnvironmentMap, Gradient, Sky, SkyLike, Studio
from crt.scene.lights.sources import Light, PointLight
from crt.scene.materials.color import linear, one_color
from crt.scene.materials.custom import find_custom
from crt.scene.packing.local_lights import PackedLights, pack_lights
from crt.scene.packing.primitives import PrimitiveArray, bounds_from
from crt.scene.queries import Queries
from crt.scene.shapes.exact import list_if_small
from crt.scene.shapes.group import listed, runs_of
from crt.scene.shapes.shape import ShapeLike
from crt.values.classes import PrimitiveList, Vec3

MAX_PLANES = 1024  # every ray tests every plane
BLACK = linear(0)
_STUDIO = Studio()


class Scene(Queries):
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
