"""The notebook widget that `crt.view` returns. viewer.js is its half in the browser."""

import io
import math
from importlib import resources
from typing import Any

import PIL.Image
from anywidget import AnyWidget
from traitlets import Bytes, Tuple, Unicode

from crt.figures import navigation
from crt.figures.refiner import Refiner
from crt.rendering.image import Image
from crt.rendering.render import check_camera
from crt.scene.cameras.camera import Camera
from crt.scene.cameras.projections import Orthographic, Perspective
from crt.scene.cameras.sizes import Size
from crt.scene.checks.arguments import number
from crt.scene.scene import Scene

_MAX_STEP = 100  # in one message: heights of the picture, or the logarithm of a zoom


class Viewer(AnyWidget):
    """A picture of a scene that follows the mouse.

    Attributes
    ----------
    scene : Scene
    status : str
        The stage on show, which is ``"preview"``, ``"draft"`` or ``"final"``, or else an error.
    """

    _esm = resources.files(__package__).joinpath("viewer.js").read_text(encoding="utf-8")
    _frame = Bytes().tag(sync=True)  # a JPEG or a PNG, of any size
    _size = Tuple().tag(sync=True)
    status = Unicode().tag(sync=True)
    _refiner: Refiner | None = None

    def __init__(self, scene: Scene, camera: Camera, size: Size, options: dict[str, Any]) -> None:
        self.scene = scene
        self._home = self._camera = self._settled(camera, size)
        refiner = Refiner(scene, options, self._show)
        # The first frame goes with the widget's state, so the output is never blank.
        frame = _encoded(refiner.preview(self._camera), "preview")
        super().__init__(_size=size, _frame=frame, status="preview")
        self.on_msg(self._receive)
        self._refiner = refiner
        self._move(self._home)

    @property
    def camera(self) -> Camera:
        """The current view. Its ``repr`` can be pasted into a script. Set it to move the view."""
        width, height = self._size
        is_plain = isinstance(self._camera._projection, (Perspective, Orthographic))
        # With `render`'s own aspect it needs no size, and so it suits a picture of any shape.
        if is_plain and 3 * width == 4 * height:
            return self._camera._replace(size=None)
        return self._camera

    @camera.setter
    def camera(self, camera: Camera) -> None:
        self._move(self._settled(check_camera(camera), self._size))

    @property
    def image(self) -> Image:
        """The final picture of the current view. Reading it waits until that is finished."""
        assert self._refiner is not None
        return self._refiner.result()

    def close(self) -> None:
        """Stop rendering, and remove the widget."""
        if self._refiner is not None:
            self._refiner.request(None)
        super().close()

    def _settled(self, camera: Camera, size: Any) -> Camera:
        camera._refuse_listed_rays("cannot move")
        width, height = size
        return navigation.with_pivot(camera._settled(width, height, self.scene.up), self.scene)

    def _move(self, camera: Camera) -> None:
        assert self._refiner is not None
        self._camera = camera
        self._refiner.request(camera)

    def _receive(self, _widget: Any, message: dict[str, Any], _buffers: Any) -> None:
        """A message sums the gestures since the last one."""

        def steps(name: str) -> list[float]:
            return [number(name, step, -_MAX_STEP, _MAX_STEP) for step in message[name]]

        camera = self._home if message.get("reset") else self._camera
        if "orbit" in message:
            camera = navigation.orbited(camera, *steps("orbit"))
        if "pan" in message:
            camera = navigation.panned(camera, *steps("pan"))
        if "zoom" in message:
            camera = navigation.zoomed(camera, math.exp(*steps("zoom")))
        if camera is not self._camera:
            self._move(camera)

    def _show(self, image: Image | None, status: str) -> None:
        frame = self._frame if image is None else _encoded(image, status)
        with self.hold_sync():
            self.status, self._frame = status, frame


def _encoded(image: Image, stage: str) -> bytes:
    """JPEG is quicker and smaller, but it loses detail and has no alpha."""
    file, picture = io.BytesIO(), PIL.Image.fromarray(image.pixels)
    if stage == "final" or picture.mode == "RGBA":
        picture.save(file, "PNG", compress_level=1)
    else:
        picture.save(file, "JPEG", quality=85)
    return file.getvalue()
