"""Settles an animation's automatic choices once, so that nothing flickers."""

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from crt.rendering.render import Subject, check_camera, up_of
from crt.scene.bulk import Bulk, joined
from crt.scene.cameras.camera import Camera
from crt.scene.cameras.framing import FitOptions, Framing, box_bulk, warn_of_strays
from crt.scene.compass import Y_UP
from crt.scene.gathering import Gathered, gather_primitives
from crt.scene.moving import transformed
from crt.scene.scene import Scene
from crt.scene.shapes.group import Group, listed, settled
from crt.scene.shapes.planes import Floor
from crt.scene.shapes.round import Round
from crt.scene.shapes.shape import Clipped, Instances, ShapeLike
from crt.values.classes import Vec3


class DeferredScene:
    """The arguments of a `Scene`, which is built on first use, in the process that renders it."""

    def __init__(self, *arguments: Any, threads: int | None) -> None:
        self.arguments, self.threads = arguments, threads

    @functools.cached_property
    def scene(self) -> Scene:
        return Scene(*self.arguments, threads=self.threads)


class _Frame(NamedTuple):
    """A frame's objects, with the automatic radii of the frames before it."""

    scene: Scene | None  # if it was given as one
    objects: tuple[ShapeLike, ...] | None  # None where that scene can be used as it is

    def gathered(self) -> Gathered:
        if self.scene is not None and self.objects is None:
            return self.scene._gathered
        return gather_primitives(self.objects or ())

    def bulk(self) -> Bulk:
        if self.scene is not None and self.objects is None:
            return self.scene._bulk
        return self.gathered().bulk()


class _Radii:
    """Gives each shape the automatic radius of the first one at its place in the list."""

    def __init__(self) -> None:
        self.models: tuple[ShapeLike, ...] = ()
        self.last: tuple[Any, ...] | None = None

    def next_frame(self, subject: Subject) -> _Frame | None:
        """None if the subject is the same as the last one."""
        scene = subject if isinstance(subject, Scene) else None
        objects = listed("scene", subject) if scene is None else scene._objects_as_given
        last, self.last = self.last, (scene, *objects)
        if (
            last
            and len(last) == len(self.last)
            and all(map(operator.is_, last, self.last, strict=False))
        ):
            return None
        self.models = _earliest(self.models, objects)
        steadied = settled(objects, self.models)
        if scene is None:
            return _Frame(None, steadied)
        if _same_radii(steadied, objects):
            return _Frame(scene, None)
        return _Frame(scene, transformed(steadied, scene._placements or {}))


class Steady:
    """Fits the camera and the floor to the `known` frames, or else to the first that is not empty.

    `known` is all of the animation's frames, or none of them.
    """

    def __init__(self, up: Any, threads: int | None, known: Sequence[Sequence[Any]]) -> None:
        self.up, self.threads, self.known = up, threads, known
        self.radii = _Radii()
        self.scene: Scene | DeferredScene
        self.first: Bulk | None = None  # of the first frame that is not empty
        self.floor: Floor | None = None
        self.default_camera: Camera | None = None
        self.fitted: Framing | None = None  # of the first camera that was fitted to shapes
        self.refitted: Framing | None = None  # the last one measured again, kept for reuse

    def settle(self, subject: Subject, camera: Any) -> tuple[Scene | DeferredScene, Camera]:
        """The next frame's scene and camera. An unchanged subject gives the same scene again."""
        up = up_of(subject, self.up)
        if (frame := self.radii.next_frame(subject)) is not None:
            if self.first is None and np.isfinite((bulk := frame.bulk()).bounds).all():
                self.first = bulk
            self.scene = self._steadied(frame, up)
        return self.scene, self._camera(camera, up)

    @functools.cached_property
    def whole(self) -> Bulk:
        """All that is known to appear. There must have been a `first` frame."""
        assert self.first is not None
        frames = map(_Radii().next_frame, (subject for subject, _ in self.known))
        return joined([frame.bulk() for frame in frames if frame is not None] or [self.first])

    @functools.cached_property
    def refits_each_frame(self) -> bool:
        """Whether the known cameras were fitted to several subjects, not all to the same one."""
        cameras = (camera for _, camera in self.known if getattr(camera, "_follows_scene", False))
        fits = (camera._placing for camera in cameras if isinstance(camera._placing, Framing))
        return len({fit.bounds.tobytes() for fit in fits}) > 1

    def _camera(self, given: Any, up: Vec3) -> Camera:
        """The frame's camera. One that is missing, or fitted to shapes, gets the steady framing."""
        if given is None:
            if self.first is None:
                return Camera.fit([])
            if self.default_camera is None:
                warn_of_strays(self.whole)
                placing = Framing.of(self.whole, FitOptions(), [up])
                self.default_camera = Camera._framed(placing, None)
            return self.default_camera
        camera = check_camera(given)
        own = camera._placing
        if not (self.first and camera._follows_scene and isinstance(own, Framing)):
            return camera
        fitted = self.fitted = self.fitted or own
        # A camera keeps only its subject's bounds, but usually the subject was the first frame.
        is_first = np.array_equal(fitted.bounds, self.first.bounds)
        if is_first and self.refits_each_frame:
            bulk = self.whole
        elif own.options != fitted.options or own.extents.keys() != fitted.extents.keys():
            bulk = self.first if is_first else box_bulk(fitted.bounds)
        else:
            return camera._replace(_placing=fitted)
        last, up = self.refitted, camera.up or up
        if last is None or last.options != own.options or up not in last.extents:
            self.refitted = Framing.of(bulk, own.options, [up])
        return camera._replace(_placing=self.refitted)

    def _steadied(self, frame: _Frame, up: Vec3) -> Scene | DeferredScene:
        """The frame's scene, with any automatic floor held at the animation's height."""
        scene, objects = frame
        floor = None  # Adding a Floor with a height overrides the automatic ones.
        if self.first and set(frame.gathered().floors) == {None}:
            floor = self.floor = self.floor or Floor(-self.whole.support(-np.array([up]))[0])
        if scene is not None and objects is None:
            return scene if floor is None else scene._with_floor_at(floor.height)
        objects = (*(objects or ()), *([] if floor is None else [floor]))
        if scene is None:
            scene_up = Y_UP if self.up is None else self.up
            return DeferredScene(objects, (), None, scene_up, threads=self.threads)
        return DeferredScene(objects, scene.lights, scene.sky, scene.up, threads=self.threads)


def _earliest(
    models: tuple[ShapeLike, ...], shapes: tuple[ShapeLike, ...]
) -> tuple[ShapeLike, ...]:
    """For each place in a frame's list, the first shape of its kind there that was not empty."""
    result = [*models, *shapes[len(models) :]]
    for index, (model, shape) in enumerate(zip(models, shapes, strict=False)):
        is_new_kind = isinstance(shape, Round) and type(shape) is not type(model)
        if is_new_kind or (isinstance(model, Round) and not len(model)):
            result[index] = shape
        elif isinstance(model, (Clipped, Instances)) and isinstance(shape, type(model)):
            result[index] = model._replace(shape=_earliest((model.shape,), (shape.shape,))[0])
        elif isinstance(model, Group) and isinstance(shape, Group):
            members = _earliest(model.shapes, shape.shapes)
            result[index] = model._replace(shapes=members)
    return tuple(result)


def _same_radii(steadied: Iterable[ShapeLike], given: Iterable[ShapeLike]) -> bool:
    """Whether `settled` gave each shape the radius that it had chosen itself."""
    return all(
        a is b
        or (isinstance(a, Group) and isinstance(b, Group) and _same_radii(a, b))
        or (isinstance(a, Round) and isinstance(b, Round) and a.radius == b.radius)
        for a, b in zip(steadied, given, strict=True)
    )
