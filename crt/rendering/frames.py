"""Animations: many frames with one steady camera."""

import functools
import inspect
import operator
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from crt.rendering.image import Image
from crt.rendering.pipeline import make_image
from crt.rendering.pool import Pool
from crt.rendering.progress import reporter
from crt.rendering.render import Subject, check_camera, render, up_of
from crt.rendering.settings import Settings, check_settings
from crt.scene.bulk import Bulk, find_bulk
from crt.scene.cameras.camera import Camera
from crt.scene.cameras.framing import FitOptions, Framing, box_bulk, warn_of_strays
from crt.scene.compass import Y_UP
from crt.scene.gathering import gather_primitives
from crt.scene.moving import transformed
from crt.scene.scene import Scene, build_lazily
from crt.scene.shapes.group import Group, listed, settled
from crt.scene.shapes.planes import Floor
from crt.scene.shapes.round import Round
from crt.scene.shapes.shape import ShapeLike
from crt.values.classes import Vec3


def render_frames(
    frames: Iterable[tuple[Subject, Camera | None]], *, executor: Any = None, **options: Any
) -> Iterator[Image]:
    """Render ``(scene, camera)`` pairs, lazily and in order, with the options of `render`.

    A fitted or missing camera, an automatic radius and an automatic floor are settled on the first
    frame that shows anything, so nothing flickers. Where later frames reach farther, fit the camera
    to bounds that hold them all. An `executor` renders a few frames ahead, one to a task.
    `progress` follows each frame in turn, and only without an executor.
    """
    inspect.signature(render).bind(None, **options)
    if not isinstance(frames, Iterable):
        raise TypeError(f"frames must yield (scene, camera) pairs, not be {frames!r:.80}")
    width, height, up, progress = (
        options.pop(k, None) for k in ("width", "height", "up", "progress")
    )
    check_settings(Camera()._view(width, height, up_of((), up)), **{**options, "region": None})
    reporter(progress)
    pool = None if executor is None else Pool(executor)

    def jobs() -> Iterator[tuple[Any, ...]]:
        steady = _Steady(up, options.get("threads"))
        last = shared = None
        for index, pair in enumerate(_with_lazy_builds(frames)):
            if not (isinstance(pair, (tuple, list)) and len(pair) == 2):
                raise TypeError(f"frames[{index}] must be a (scene, camera) pair, not {pair!r:.80}")
            stage, camera = steady.settle(*pair)
            camera, view = camera._settled_view(width, height, up_of(pair[0], up))
            if stage is not last:
                last, shared = stage, stage if pool is None else pool.share(stage)
            settings = check_settings(view, **options)
            yield shared, camera, settings, progress if pool is None else False

    if pool is None:
        return (_render_frame(*job) for job in jobs())
    return pool.map(_render_frame, jobs())


def _with_lazy_builds(frames: Iterable[Any]) -> Iterator[Any]:
    """The frames. A scene that is made on the way builds its BVH only if it is used as it is."""
    remaining = iter(frames)
    while True:
        token = build_lazily.set(True)
        try:
            frame = next(remaining)
        except StopIteration:
            return
        finally:
            build_lazily.reset(token)
        yield frame


class _Stage:
    """A scene that is built where it is rendered, once."""

    def __init__(self, *arguments: Any, threads: int | None) -> None:
        self.arguments, self.threads = arguments, threads

    @functools.cached_property
    def scene(self) -> Scene:
        return Scene(*self.arguments, threads=self.threads)


def _render_frame(
    stage: Scene | _Stage, camera: Camera, settings: Settings, progress: Any
) -> Image:
    scene = stage if isinstance(stage, Scene) else stage.scene
    return make_image(scene, camera, settings, progress)


class _First(NamedTuple):
    """The first frame that shows anything."""

    bulk: Bulk
    floor: Floor


def _earliest(
    models: tuple[ShapeLike, ...], shapes: tuple[ShapeLike, ...]
) -> tuple[ShapeLike, ...]:
    """For each place in a frame's list, the first shape there that was not empty."""
    result = [*models, *shapes[len(models) :]]
    for index, (model, shape) in enumerate(zip(models, shapes, strict=False)):
        if isinstance(model, Round) and not len(model):
            result[index] = shape
        elif isinstance(model, Group) and isinstance(shape, Group):
            members = _earliest(model.shapes, shape.shapes)
            result[index] = model._replace(shapes=members)
    return tuple(result)


class _Steady:
    """Carries the automatic choices of the first frame into the later ones."""

    def __init__(self, up: Any, threads: int | None) -> None:
        self.up, self.threads = up, threads
        self.first: _First | None = None
        self.models: tuple[ShapeLike, ...] = ()  # whose automatic sizes the later shapes take
        self.default_camera: Camera | None = None
        self.fitted: Framing | None = None  # of the first camera that was fitted to shapes
        self.last: tuple[tuple[Any, ...], Scene | _Stage] | None = None

    def settle(self, subject: Subject, camera: Any) -> tuple[Scene | _Stage, Camera]:
        scene = subject if isinstance(subject, Scene) else None
        objects = listed("scene", subject) if scene is None else scene._objects_as_given
        given = (scene, *objects)
        up = up_of(subject, self.up)
        same = (
            self.last
            and len(given) == len(self.last[0])
            and all(map(operator.is_, given, self.last[0]))
        )
        if not (self.last and same):
            self.last = given, self._stage(scene, objects, up)
        return self.last[1], self._camera(camera, up)

    def _camera(self, given: Any, up: Vec3) -> Camera:
        if given is None:
            if self.first is None:
                return Camera.fit([])
            if self.default_camera is None:
                warn_of_strays(self.first.bulk)
                placing = Framing.of(self.first.bulk, FitOptions(), [up])
                self.default_camera = Camera._framed(placing, None)
            return self.default_camera
        camera = check_camera(given)
        own = camera._placing
        if not (self.first and camera._follows_scene and isinstance(own, Framing)):
            return camera
        fitted = self.fitted = self.fitted or own
        if own.options != fitted.options or own.extents.keys() != fitted.extents.keys():
            # It takes another view of the first subject. A camera keeps only that subject's
            # bounds, but usually the subject was the first frame.
            is_first = np.array_equal(fitted.bounds, self.first.bulk.bounds)
            bulk = self.first.bulk if is_first else box_bulk(fitted.bounds)
            fitted = Framing.of(bulk, own.options, [camera.up or up])
        return camera._replace(_placing=fitted)

    def _stage(
        self, scene: Scene | None, objects: tuple[ShapeLike, ...], up: Vec3
    ) -> Scene | _Stage:
        self.models = _earliest(self.models, objects)
        steadied = settled(objects, self.models)
        primitive_arrays, _, floors = (
            gather_primitives(objects) if scene is None else scene._gathered
        )
        # A given height overrides automatic ones.
        floor = self.first.floor if self.first and floors and set(floors) == {None} else None
        if self.first is None:
            bulk = find_bulk(primitive_arrays) if scene is None else scene._bulk
            if np.isfinite(lowest := -bulk.support(-np.array([up]))[0]):
                self.first = _First(bulk, Floor(lowest))
        if scene is not None and _same_radii(steadied, objects):
            return scene if floor is None else scene._with_floor_at(floor.height)
        steadied += () if floor is None else (floor,)
        if scene is None:
            scene_up = Y_UP if self.up is None else self.up
            return _Stage(steadied, (), None, scene_up, threads=self.threads)
        steadied = transformed(steadied, scene._placements or {})
        return _Stage(steadied, scene.lights, scene.sky, scene.up, threads=self.threads)


def _same_radii(steadied: Iterable[ShapeLike], given: Iterable[ShapeLike]) -> bool:
    """Whether `settled` gave each shape the radius that it had chosen itself."""
    return all(
        a is b
        or (isinstance(a, Group) and isinstance(b, Group) and _same_radii(a, b))
        or (isinstance(a, Round) and isinstance(b, Round) and a.radius == b.radius)
        for a, b in zip(steadied, given, strict=True)
    )
