"""A scene: shapes, lights and a sky, built into a BVH that answers rays."""

import functools
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel import engine
from crt.scene.bulk import Bulk
from crt.scene.checks.arguments import VectorLike, direction, one_or_many, thread_count
from crt.scene.compass import Y_UP, Compass, compass_about
from crt.scene.footprint import Footprint, find_footprint, floor_height
from crt.scene.gathering import Gathered, gather_primitives
from crt.scene.lights.skies import EnvironmentMap, Gradient, Sky, SkyLike, Studio
from crt.scene.lights.sources import Light, PointLight
from crt.scene.materials.color import linear, one_color
from crt.scene.materials.custom import find_custom
from crt.scene.moving import Movable, Placements, checked_placements, transformed
from crt.scene.packing.local_lights import PackedLights, pack_lights
from crt.scene.packing.primitives import PrimitiveArray, bounds_from, support
from crt.scene.packing.volumes import PackedVolume, pack_volume
from crt.scene.queries import Queries
from crt.scene.shapes.exact import MAX_LISTED, list_if_small
from crt.scene.shapes.group import listed
from crt.scene.shapes.shape import ShapeLike
from crt.values.classes import PrimitiveList, Vec3

BLACK = linear(0)
_STUDIO = Studio()
# While `render_frames` asks for its next frame, a new scene waits for its first use to build its
# BVH, as the frame may yet be given the first frame's radii, or be sent to another process.
build_lazily = ContextVar("build_lazily", default=False)


class Scene(Queries):
    """Shapes, lights and a sky. Its BVH is built at once, on `threads` threads.

    `objects` is a shape or a list of shapes, and an `object_id` is a position in that list. No
    `sky` means `Studio`, or black where the scene has lights or `Emissive` shapes.
    """

    _shown = ("objects", "lights", "sky", "up")
    lights: tuple[Light, ...]
    sky: Sky
    up: Vec3
    _compass: Compass
    _gathered: Gathered
    _threads: int | None
    _prototype_bvhs: dict[Any, engine.Geometry]  # which moved scenes share
    _placements: Placements | None = None  # None unless it was made by `moved`
    _floor_is_held = False  # whether `_with_floor_at` set the floor's height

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
        self._set(objects=objects, lights=lights, up=up, _compass=compass_about(up))
        has_emitters = self._build(gather_primitives(objects), threads, {}).has_lamps
        self._set(sky=sky or (BLACK if lights or has_emitters else _STUDIO))

    def _build(self, gathered: Gathered, threads: int | None, bvhs: Any) -> engine.Geometry:
        """Take these primitives as its own. Their BVH is built unless `build_lazily` is set."""
        now = not build_lazily.get()
        geometry = _geometry_of(gathered, threads, now, bvhs)
        self._set(_gathered=gathered, _threads=threads, _prototype_bvhs=bvhs)
        if now:
            self._set(_geometry=geometry.oriented(self._compass))
        return geometry

    @functools.cached_property
    def _geometry(self) -> engine.Geometry:  # type: ignore[override]
        geometry = _geometry_of(self._gathered, self._threads, True, self._prototype_bvhs)
        return geometry.oriented(self._compass)

    def moved(self, placements: Mapping[int, ArrayLike]) -> Scene:
        """A new scene with some objects placed by ``{object_id: matrix}``.

        Each (4, 4) affine matrix takes its object from where it was first given, so it replaces
        that of an earlier call. Other objects stay where they are in this scene, and all keep their
        ids. The first call builds a BVH for each object; later calls share them, and so cost by the
        object or instance, not by the triangle.
        """
        movable = self._movable
        placed = (self._placements or {}) | checked_placements(placements, len(movable.objects))
        return _moved_scene(movable, placed, self._setting(), self._threads, self._prototype_bvhs)

    def _setting(self) -> dict[str, Any]:
        """What it has besides its objects."""
        return {"lights": self.lights, "sky": self.sky, "up": self.up, "_compass": self._compass}

    def __reduce__(self) -> tuple[Any, ...]:
        floor: dict[str, Any] = {}
        if self._floor_is_held:
            floor = {"_floor_height": self._floor_height, "_floor_is_held": True}
        if self._placements is not None:
            return _moved_scene, (self._movable, self._placements, self._setting(), None, {}), floor
        # `up` goes as it is: normalising it again could change its last bit.
        return Scene, (self.objects, self.lights, self.sky, self.up), self._setting() | floor

    @functools.cached_property
    def objects(self) -> tuple[ShapeLike, ...]:
        """The objects in their places. A moved scene makes its moved copies on first use."""
        return transformed(self._movable.objects, self._placements or {})

    @property
    def _objects_as_given(self) -> tuple[ShapeLike, ...]:
        return self.objects if self._placements is None else self._movable.objects

    @functools.cached_property
    def _movable(self) -> Movable:
        return Movable(self.objects, self._geometry.huge_arrays)

    @property
    def _floors(self) -> tuple[float | None, ...]:
        return self._gathered.floors

    def _with_floor_at(self, height: float | None) -> Scene:
        """This scene, on the same BVH, with its automatic floor held at a height."""
        twin = self._replace(_floor_height=height, _floor_is_held=True)
        twin.__dict__.pop("_footprint", None)  # An earlier render cached it for the old height.
        return twin

    @functools.cached_property
    def bounds(self) -> NDArray[np.float64]:
        """The (2, 3) box around all finite shapes. With none, it runs from inf to -inf."""
        return bounds_from(self._support)

    def _support(self, directions: NDArray[np.float64]) -> NDArray[np.float64]:
        return _support_of(self._geometry, self._gathered.hulls, directions)

    @functools.cached_property
    def _bulk(self) -> Bulk:
        if self._placements is not None and self._movable.has_strays:
            return gather_primitives(self.objects).bulk()
        # A bound method of the scene would make a cycle, which keeps the BVH in memory.
        whole = functools.partial(_support_of, self._geometry, self._gathered.hulls)
        return self._gathered.bulk(whole)

    @property
    def _packed_volumes(self) -> list[PackedVolume]:
        geometry = self._geometry
        return [
            pack_volume(volume, np.array(geometry.center), geometry.scale)
            for volume in self._gathered.volumes
        ]

    @functools.cached_property
    def _local_lights(self) -> PackedLights | None:
        return pack_lights(self._geometry, [x for x in self.lights if isinstance(x, PointLight)])

    @functools.cached_property
    def _floor_height(self) -> float | None:
        return floor_height(self._bulk, self.up) if self._floors else None

    @functools.cached_property
    def _footprint(self) -> Footprint | None:
        """Only the studio's own shadows fade out. Those of a user's lights stay as they fall."""
        if self.lights or not isinstance(self.sky, Studio) or self.sky.direction is not None:
            return None
        return find_footprint(self._bulk, self.up, self._floor_height)

    @functools.cached_property
    def _listed(self) -> PrimitiveList | None:
        if self._placements is None:
            return list_if_small(*self._gathered[:2])
        if sum(array.count for array in self._movable.gathered.primitive_arrays) > MAX_LISTED:
            return None
        return list_if_small(*gather_primitives(self.objects)[:2])

    @functools.cached_property
    def _custom_material(self) -> Any:
        return find_custom(self._geometry.primitive_arrays)


def _support_of(
    geometry: engine.Geometry, hulls: list[PrimitiveArray], directions: NDArray[np.float64]
) -> NDArray[np.float64]:
    surfaces = geometry.support(directions, thread_count(None))
    return np.maximum(surfaces, support(hulls, directions)) if hulls else surfaces


def _geometry_of(
    gathered: Gathered, threads: int | None, build: bool, bvhs: Any
) -> engine.Geometry:
    hulls = gathered.hulls if gathered.volumes else None
    bounds = bounds_from(functools.partial(support, hulls)) if hulls else None
    return engine.Geometry(*gathered[:2], thread_count(threads), build, bvhs, False, bounds)


def _moved_scene(
    movable: Movable,
    placements: Placements,
    setting: dict[str, Any],
    threads: int | None,
    bvhs: dict[Any, engine.Geometry],
) -> Scene:
    scene = object.__new__(Scene)
    scene._set(_movable=movable, _placements=placements, **setting)
    scene._build(movable.gather(placements), threads, bvhs)
    return scene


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
