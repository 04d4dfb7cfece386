"""Renders the viewer's latest camera on a thread: a quick preview, and then better pictures."""

import functools
import math
import threading
import time
from collections.abc import Callable
from typing import Any

from crt.rendering.image import Image
from crt.rendering.render import render
from crt.scene.cameras.camera import Camera
from crt.scene.scene import Scene

_PREVIEW_SECONDS = 0.04  # a slower preview makes the next one smaller
_PREVIEW_SCALES = 1 / 8, 1 / 2  # of the picture's height
_PREVIEW_SAMPLES, _DRAFT_SAMPLES = 1, 4
_PAUSE_SECONDS = 0.12  # the camera must rest this long before a preview is refined
_QUICK: dict[str, Any] = {"noise": None, "time_limit": None, "denoise": False, "executor": None}

# Takes a picture and its stage, which is "preview", "draft" or "final"; or None and an error.
type Show = Callable[[Image | None, str], None]


class _Stale(Exception):
    """Stops a render that is no longer wanted."""


class Refiner:
    """Its thread lives only while there is something to render.

    A preview is always finished and shown, or a steady drag would show nothing. Any later stage is
    abandoned as soon as the camera moves. Cameras that come during a preview replace each other.
    """

    def __init__(self, scene: Scene, options: dict[str, Any], show: Show) -> None:
        self._scene, self._options, self._show = scene, options, show
        self._changed = threading.Condition()
        self._camera: Camera | None = None
        self._is_running = False
        self._result: Image | Exception | None = None
        self._scale = _PREVIEW_SCALES[1]

    def request(self, camera: Camera | None) -> None:
        """Render this settled camera instead of any earlier one. None stops all work."""
        with self._changed:
            self._camera, self._result = camera, None
            self._changed.notify_all()
            if not self._is_running and camera is not None:
                threading.Thread(target=self._run, name="crt.view").start()
                self._is_running = True

    def result(self) -> Image:
        """Wait for the final picture of the latest camera."""
        with self._changed:
            while self._is_running:
                self._changed.wait(0.1)  # On Windows, Ctrl-C cannot end a wait with no limit.
            if isinstance(self._result, Image):
                return self._result
            raise self._result or ValueError("the viewer is closed")

    def preview(self, camera: Camera) -> Image:
        assert camera.size is not None
        start, height = time.perf_counter(), math.ceil(camera.size[1] * self._scale)
        quick = {"height": height, "samples": _PREVIEW_SAMPLES, "outline": 0, "progress": False}
        image = self._render(camera, _QUICK | quick)
        scale = self._scale * math.sqrt(_PREVIEW_SECONDS / (time.perf_counter() - start))
        self._scale = min(max(scale, _PREVIEW_SCALES[0]), _PREVIEW_SCALES[1])
        return image

    def _run(self) -> None:
        camera = self._camera
        while True:
            result: Image | Exception | None = None
            try:
                result = None if camera is None else self._refine(camera)
            except _Stale:
                pass
            except Exception as error:  # noqa: BLE001, as `result` raises it again
                result = error
                self._show(None, f"{type(error).__name__}: {error}")
            with self._changed:
                if self._camera is camera:
                    self._result, self._is_running = result, False
                    self._changed.notify_all()
                    return
                camera = self._camera

    def _refine(self, camera: Camera) -> Image:
        self._show(self.preview(camera), "preview")
        with self._changed:
            self._changed.wait_for(lambda: self._camera is not camera, _PAUSE_SECONDS)
        check = functools.partial(self._check, camera)
        stages = {"draft": _QUICK | {"samples": _DRAFT_SAMPLES}, "final": {}}
        if (self._options.get("samples") or math.inf) <= 2 * _DRAFT_SAMPLES:
            del stages["draft"]
        for stage, overrides in stages.items():
            check()
            image = self._render(camera, overrides | {"progress": check})
            check()
            self._show(image, stage)
        return image

    def _render(self, camera: Camera, overrides: dict[str, Any]) -> Image:
        return render(self._scene, camera, **self._options | overrides)

    def _check(self, camera: Camera, _fraction: float = 0) -> None:
        # Python waits for this thread when it exits, and by then the main thread has stopped.
        if self._camera is not camera or not threading.main_thread().is_alive():
            raise _Stale
