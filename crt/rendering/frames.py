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
from crt.scene.cameras.camera import Camera
from crt.scene.cameras.framing import Framing
from crt.scene.compass import Y_UP
from crt.scene.packing.primitives import support
from crt.scene.scene import Scene, gather_primitives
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
        for index, pair in enumerate(frames):
            if not (isinstance(pair, (tuple, list)) and len(pair) == 2):
                raise TypeError(f"frames[{index}] must be a (scene, camera) pair, not {pair!r:.80}")
            stage, camera = steady.settle(*pair)
            view = camera._view(width, height, up_of(pair[0], up))
            if stage is not last:
                last, shared = stage, stage if pool is None else pool.share(stage)
            yield shared, check_settings(view, **options), progress if pool is None else False

    if pool is None:
        return (_render_frame(*job) for job in jobs())
    return pool.map(_render_frame, jobs())


class _Stage:
    """A scene that is built where it is rendered, once."""

    def __init__(self, *arguments: Any, threads: int | None) -> None:
        self.arguments, self.threads = arguments, threads

    @functools.cached_property
    def scene(self) -> Scene:
        return Scene(*self.arguments, threads=self.threads)


def _render_frame(stage: Scene | _Stage, settings: Settings, progress: Any) -> Image:
    return make_image(stage if isinstance(stage, Scene) else stage.scene, settings, progress)


class _First(NamedTuple):
    camera: Camera
    floor: Floor


def _earliest(
    models: tuple[ShapeLike, ...], shapes: tuple[ShapeLike, ...]
) -> tuple[ShapeLike, ...]:
    """`models`, with `shapes` in the places that have so far been empty."""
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
        self.fitted: Framing | None = None
        self.last: tuple[tuple[Any, ...], Scene | _Stage] | None = None

    def settle(self, subject: Subject, camera: Any) -> tuple[Scene | _Stage, Camera]:
        scene = subject if isinstance(subject, Scene) else None
        objects = listed("scene", subject) if scene is None else scene.objects
        given = (scene, *objects)
        same = (
            self.last
            and len(given) == len(self.last[0])
            and all(map(operator.is_, given, self.last[0]))
        )
        if not (self.last and same):
            self.last = given, self._stage(scene, objects, up_of(subject, self.up))
        if camera is None:
            return self.last[1], self.first.camera if self.first else Camera.fit(objects)
        placing = check_camera(camera)._placing
        if self.first and camera._follows_scene and isinstance(placing, Framing):
            self.fitted = self.fitted or placing
            camera = camera._replace(_placing=placing._replace(support=self.fitted.support))
        return self.last[1], camera

    def _stage(
        self, scene: Scene | None, objects: tuple[ShapeLike, ...], up: Vec3
    ) -> Scene | _Stage:
        self.models = _earliest(self.models, objects)
        steadied = settled(objects, self.models)
        primitive_arrays, _, floors = gather_primitives(objects)
        if self.first is not None:
            if floors and all(height is None for height in floors):
                steadied = (*steadied, self.first.floor)  # a given height overrides automatic ones
        elif np.isfinite(lowest := -support(primitive_arrays, -np.array([up]))[0]):
            self.first = _First(Camera.fit(objects), Floor(lowest))
        if scene is None:
            return _Stage(
                steadied, (), None, Y_UP if self.up is None else self.up, threads=self.threads
            )
        if steadied is objects:
            return scene
        return _Stage(steadied, scene.lights, scene.sky, scene.up, threads=self.threads)
