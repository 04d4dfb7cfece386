"""Pictures with a colour bar, a legend, axes or a scale bar, which `crt.plot` adds."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.figures.plot import plot
from crt.rendering.atomic import naming, replacing
from crt.rendering.image import Image
from crt.scene.cameras.camera import Camera
from crt.scene.materials.color import encode_srgb, one_color
from crt.scene.scene import Scene

VECTOR_SUFFIXES = (".pdf", ".svg")
_DEFAULT_SIZE = (800, 600)
# The longer side is this many inches, so that the text scales with all but the smallest pictures.
_INCHES, _LOWEST_DPI = 6.4, 40
_INK_SETTINGS = (
    "text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color",
)  # fmt: skip


def figure_parts(arguments: Namespace) -> dict[str, Any] | None:
    """The arguments for `crt.plot`, or None if a plain picture is wanted."""
    is_vector = arguments.output is not None and arguments.output.suffix.lower() in VECTOR_SUFFIXES
    parts = {
        "colorbar": is_vector if arguments.colorbar is None else arguments.colorbar,
        "axes": arguments.axes,
        "tripod": arguments.tripod,
        "scale_bar": arguments.scale_bar,
    }
    if not (is_vector or any(parts.values())):
        return None
    if arguments.channels:
        raise ValueError("a figure cannot hold --channels; render them in a run of their own")
    require("matplotlib", "plot")
    return parts


@dataclass(frozen=True)
class Plot:
    """One figure, which is rendered when it is saved or read as an array of pixels.

    `options` holds the arguments of `crt.plot`, but `width` and `height` are the whole figure's.
    """

    scene: Scene
    camera: Camera
    options: dict[str, Any]

    def save(self, path: Path) -> None:
        """Write the figure, with its text and lines as vectors in a PDF or SVG."""
        if path.suffix.lower() not in VECTOR_SUFFIXES:
            Image(np.asarray(self)).save(path)
            return
        with self._style(), replacing(path) as temporary, naming(path):
            self._figure().savefig(temporary, dpi="figure")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        with self._style():
            figure = self._figure()
            canvas = require("matplotlib.backends.backend_agg", "plot").FigureCanvasAgg(figure)
            canvas.draw()
        pixels = np.array(canvas.buffer_rgba(), dtype)
        return pixels[..., :3] if figure.get_facecolor()[3] else pixels

    def _style(self) -> Any:
        """Matplotlib's settings: paper of the background's colour, and ink that shows on it."""
        background = self.options.get("background")
        rgba = one_color("background", "white" if background is None else background).rgba
        paper = (*np.clip(encode_srgb(rgba[:3]), 0, 1).tolist(), float(rgba[3]))
        ink = "white" if rgba[3] and rgba[:3].mean() < 0.2 else "black"
        settings = dict.fromkeys(("figure.facecolor", "legend.facecolor"), paper)
        # Journals ask for TrueType fonts, which are type 42.
        return require("matplotlib", "plot").rc_context(
            {**settings, **dict.fromkeys(_INK_SETTINGS, ink), "pdf.fonttype": 42}
        )

    def _figure(self) -> Any:
        options = dict(self.options)
        size = options.pop("width", _DEFAULT_SIZE[0]), options.pop("height", _DEFAULT_SIZE[1])
        dpi = max(max(size) / _INCHES, _LOWEST_DPI)
        # Matplotlib rounds the size in pixels down.
        inches = [(pixels + 1e-3) / dpi for pixels in size]
        figure = require("matplotlib.figure", "plot").Figure(inches, dpi, layout="constrained")
        plot(self.scene, self.camera, ax=figure.add_subplot(), **options)
        return figure
