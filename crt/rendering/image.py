"""The result of a render."""

import io
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.rendering import saving
from crt.rendering.settings import CHANNELS
from crt.scene.checks.frozen import Frozen

_COLOR = ("pixels", "linear", "alpha")


class Image(Frozen):
    """A rendered picture and its data channels, all ``(height, width, ...)`` with row 0 on top.

    ``np.asarray(image)`` is `pixels`, and a notebook shows it.

    Attributes
    ----------
    pixels : uint8
        RGB; on a transparent background, RGBA with straight alpha.
    linear : float32
        RGB light before the tone map; on a transparent background, premultiplied by `alpha`.
    alpha : float32
        How much of each pixel shapes and the floor's shadows cover.
    depth, distance : float32
        Along the view axis, and along the ray; ``inf`` on a miss.
    position : float64
        NaN on a miss.
    normal, albedo : float32
        The geometric normal facing the ray, and the linear colour; 0 on a miss.
    object_id, instance_id, primitive_id : int32
        -1 on a miss.
    """

    pixels: NDArray[np.uint8]
    linear: NDArray[np.float32]
    alpha: NDArray[np.float32]
    depth: NDArray[np.float32]
    distance: NDArray[np.float32]
    position: NDArray[np.float64]
    normal: NDArray[np.float32]
    albedo: NDArray[np.float32]
    object_id: NDArray[np.int32]
    instance_id: NDArray[np.int32]
    primitive_id: NDArray[np.int32]

    def __init__(self, layers: dict[str, NDArray[Any]]) -> None:
        self.__dict__.update(layers)

    def __getattr__(self, name: str) -> Any:
        channel = "color" if name in _COLOR else name
        if channel in CHANNELS[1:] or name in _COLOR:
            raise AttributeError(
                f"this image has no {name}; render it with {channel!r} in channels="
            )
        raise AttributeError(f"Image has no attribute {name!r}")

    @property
    def height(self) -> int:
        return len(next(iter(vars(self).values())))

    @property
    def width(self) -> int:
        return int(next(iter(vars(self).values())).shape[1])

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of the channels that it holds."""
        return tuple(n for n in CHANNELS if ("pixels" if n == "color" else n) in vars(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if "color" not in self.channels:
            raise ValueError(f"this image has no colour; use image.{self.channels[0]}")
        return np.array(self.pixels, dtype) if copy else np.asarray(self.pixels, dtype)

    def save(self, path: str | os.PathLike[str], *, plain: bool = False) -> None:
        """Write a file in the format of its extension. A failure leaves an existing file whole.

        ``.npz`` and ``.exr`` (the ``exr`` extra) hold all channels. Any format that Pillow writes
        holds `pixels`. `plain` makes a ``.ppm`` text.
        """
        saving.save(vars(self), path, plain)

    def _repr_png_(self) -> bytes | None:
        if "color" not in self.channels:
            return None
        file = io.BytesIO()
        saving.write_picture(self.pixels, file, "PNG")
        return file.getvalue()

    def __repr__(self) -> str:
        return f"Image({self.width}x{self.height}, channels={self.channels})"
