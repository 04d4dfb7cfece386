"""Animations: many frames with one steady camera."""

import inspect
from collections.abc import Iterable, Iterator
from typing import Any

from crt.rendering.image import Image
from crt.rendering.pipeline import make_image
from crt.rendering.pool import Pool
from crt.rendering.progress import reporter
from crt.rendering.render import Subject, render, up_of
from crt.rendering.settings import Settings, check_settings
from crt.rendering.steady import DeferredScene, Steady
from crt.scene.cameras.camera import Camera
from crt.scene.scene import Scene, build_lazily


def render_frames(
    frames: Iterable[tuple[Subject, Camera | None]], *, executor: Any = None, **options: Any
) -> Iterator[Image]:
    """Render ``(scene, camera)`` pairs, lazily and in order, with the options of `render`.

    A fitted or missing camera, an automatic radius and an automatic floor are settled once, so
    nothing flickers. Given a list or tuple, the camera and the floor hold all of its frames. Given
    a generator, they hold the first that shows anything; where later ones reach farther, fit the
    camera to bounds that hold them all. An `executor` renders a few frames ahead, one to a task.
    `progress` follows each frame in turn, and only without an executor.
    """
    if "camera" in options:
        raise TypeError("render_frames takes no camera=; give one in each (scene, camera) pair")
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
        known = list(_pairs(frames)) if isinstance(frames, (list, tuple)) else []
        steady = Steady(up, options.get("threads"), known)
        last = shared = None
        for pair in known or _pairs(_with_lazy_builds(frames)):
            scene, camera = steady.settle(*pair)
            camera, view = camera._settled_view(width, height, up_of(pair[0], up))
            if scene is not last:
                last, shared = scene, scene if pool is None else pool.share(scene)
            settings = check_settings(view, **options)
            yield shared, camera, settings, progress if pool is None else False

    if pool is None:
        return (_render_frame(*job) for job in jobs())
    return pool.map(_render_frame, jobs())


def _pairs(frames: Iterable[Any]) -> Iterator[tuple[Subject, Any]]:
    for index, pair in enumerate(frames):
        if not (isinstance(pair, (tuple, list)) and len(pair) == 2):
            raise TypeError(f"frames[{index}] must be a (scene, camera) pair, not {pair!r:.80}")
        subject, camera = pair
        # An iterator of shapes could be read only once.
        yield tuple(subject) if isinstance(subject, Iterator) else subject, camera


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


def _render_frame(
    given: Scene | DeferredScene, camera: Camera, settings: Settings, progress: Any
) -> Image:
    scene = given if isinstance(given, Scene) else given.scene
    return make_image(scene, camera, settings, progress)
