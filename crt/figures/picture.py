"""A Matplotlib image that is rendered when it is drawn, with one ray-traced pixel to a pixel."""

import functools
import math
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from crt.rendering.image import Image
from crt.rendering.render import render
from crt.scene.cameras.camera import Camera
from crt.scene.scene import Scene

_THUMBNAIL_HEIGHT = 24
_LUMA = np.array([0.299, 0.587, 0.114])


class Picture(AxesImage):
    """A scene in an `Axes`, whose data coordinates are the (column, row) of `camera.project`.

    The size of an `Axes` is known only once the figure is laid out and `savefig` has its dpi. So
    the scene is rendered then, and again if a later drawing needs more pixels. A picture that is
    given a finished `image` keeps it.
    """

    def __init__(
        self, ax: Axes, scene: Scene, camera: Camera, options: dict[str, Any], image: Image | None
    ) -> None:
        assert camera.size is not None
        self.size = width, height = camera.size
        super().__init__(ax, origin="upper", interpolation="none")
        self.scene, self.camera, self._options = scene, camera, options
        self._image, self._is_fixed = image, image is not None
        if image is not None:
            self.set_data(image.pixels)
        ax.add_image(self)
        self.set_clip_path(ax.patch)
        self.set_extent((-0.5, width - 0.5, height - 0.5, -0.5))

    @property
    def image(self) -> Image:
        """The latest render, which is made now if the figure has not been drawn yet."""
        return self._image or self._update(self.size[1])

    def _update(self, height: int) -> Image:
        self._image = self._rendered(height=height)
        self.set_data(self._image.pixels)
        return self._image

    def _rendered(self, **overrides: Any) -> Image:
        return render(self.scene, self.camera, **self._options | overrides)

    def _refresh(self, magnification: float) -> None:
        shown = abs(self.get_window_extent().height) * magnification
        # Zooming in makes the picture larger than the figure, without limit.
        wanted = max(math.ceil(min(shown, self.axes.figure.bbox.height * magnification) - 1e-6), 1)
        if not self._is_fixed and (self._image is None or self._image.height < wanted - 1):
            self._update(wanted)
        # Where the pixels fit, a filter would only blur them.
        self.set_interpolation("none" if abs(self.image.height - shown) < 2 else "antialiased")

    def get_array(self) -> Any:
        _ = self.image
        return super().get_array()

    def draw(self, renderer: Any) -> None:
        if self.get_visible():
            self._refresh(renderer.get_image_magnification())
        super().draw(renderer)

    def make_image(self, renderer: Any, magnification: float = 1, unsampled: bool = False) -> Any:
        """Matplotlib calls this instead of `draw` when it merges the images of an `Axes`."""
        self._refresh(renderer.get_image_magnification())
        return super().make_image(renderer, magnification, unsampled)

    def contains_places(self, places: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which (column, row) places are in the picture."""
        return np.asarray(((places >= -0.5) & (places < np.subtract(self.size, 0.5))).all(axis=-1))

    def values_at(self, layer: NDArray[Any], places: NDArray[np.float64]) -> NDArray[Any]:
        """The values at places in the picture, from a render of it at any size."""
        columns, rows = ((places + 0.5) / self.size * layer.shape[1::-1]).astype(np.intp).T
        return np.asarray(layer[rows, columns])

    def ink_at(self, places: NDArray[np.float64]) -> Any:
        """Black or white, whichever shows at these places; beside the picture, the style's text."""
        inside = self.contains_places(places)
        if inside.mean() < 0.5:
            return rcParams["text.color"]
        return "black" if self.values_at(self._luma, places[inside]).mean() > 0.4 else "white"

    @functools.cached_property
    def _luma(self) -> NDArray[np.float64]:
        rough = {"height": _THUMBNAIL_HEIGHT, "samples": 4, "outline": 0, "denoise": False}
        image = self._image or self._rendered(**rough)
        colors = image.pixels / 255
        if colors.shape[2] == 4:
            paper = to_rgb(self.axes.figure.figure.get_facecolor())
            colors = paper + (colors[..., :3] - paper) * colors[..., 3:]
        return np.asarray(colors @ _LUMA)
