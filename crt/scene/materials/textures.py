"""Patterns and pictures that stand wherever a material takes a colour."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.scene.checks import arrays
from crt.scene.checks.arguments import file_path, positive
from crt.scene.checks.frozen import Frozen
from crt.scene.materials.color import ColorLike, Linear, linear, one_color, to_linear

MAX_TEXELS = 1 << 28
_PILLOW_LIMIT_LOCK = threading.RLock()


class Checker(Frozen):
    """Cubes of two colours, `size` on a side, that fill world space from its origin."""

    _shown = ("a", "b", "size")
    a: Linear
    b: Linear
    size: float

    def __init__(self, a: ColorLike, b: ColorLike, size: float = 1) -> None:
        self._set(a=one_color("a", a), b=one_color("b", b), size=positive("size", size))


class ImageTexture(Frozen):
    """A picture from a file, a Pillow image or a ``(height, width, 3 or 4)`` array.

    A mesh places it by `uv`, with v = 0 at the picture's bottom, and repeats it. It wraps a sphere
    as a world map does and a cylinder as a label does, and tiles a plane once per unit. Values
    are sRGB unless marked `crt.linear`; a fourth channel is opacity.
    """

    _shown = ("texels",)
    texels: Linear

    def __init__(self, array_or_path: Any) -> None:
        self._set(texels=to_linear("array_or_path", read_picture(array_or_path, False)))


def read_picture(source: Any, arrays_are_linear: bool) -> Linear:
    """Texels from a path, a Pillow image or an array. `.hdr` and `.exr` files are linear."""
    if isinstance(source, (str, os.PathLike)):
        source = _read_file(file_path("array_or_path", source))
    elif hasattr(source, "getbands"):
        source = _pillow_texels(source)
    elif not isinstance(source, Linear):
        source = arrays.numeric("array_or_path", source)
        _check_size(source.size // 4)
        if source.ndim == 2:
            source = source[..., None]
        if arrays_are_linear and source.dtype != np.uint8 and source.ndim == 3:
            source = to_linear("array_or_path", source, bright=True, encoded=False)
    shape = source.rgba.shape if isinstance(source, Linear) else source.shape
    if len(shape) != 3 or 0 in shape:
        raise ValueError(f"array_or_path must have shape (height, width, 3 or 4), not {shape}")
    return to_linear("array_or_path", source, bright=True)


def _check_size(texels: int) -> None:
    if texels > MAX_TEXELS:
        raise ValueError(f"array_or_path has more than {MAX_TEXELS:,} texels")


@contextmanager
def large_pictures() -> Iterator[None]:
    """Lift Pillow's own limit on size, which is below `MAX_TEXELS`. The caller checks the size."""
    from PIL import Image

    with _PILLOW_LIMIT_LOCK:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def open_picture(file: BinaryIO) -> Any:
    """Open a Pillow image of up to `MAX_TEXELS` texels, without decoding it yet."""
    from PIL import Image

    with large_pictures():
        picture = Image.open(file)
    if picture.width * picture.height > MAX_TEXELS:
        raise ValueError(f"a picture has more than {MAX_TEXELS:,} texels, which is the limit")
    return picture


def _pillow_texels(picture: Any) -> NDArray[Any] | Linear:
    _check_size(picture.width * picture.height)
    if picture.mode == "F":  # Floats are linear light, as they are in an .exr file.
        return linear(np.nan_to_num(np.maximum(np.asarray(picture), 0))[..., None].repeat(3, 2))
    if picture.mode.startswith("I"):  # 16-bit grey, which converting would clip
        return np.asarray(picture, np.float32)[..., None] / 65535
    return np.asarray(picture.convert("RGBA"))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # each decoder has errors of its own
        raise ValueError(f"cannot read {path} as a picture: {error}") from error


def _read_file(path: Path) -> NDArray[Any] | Linear:
    with path.open("rb") as file, _reading(path):
        if path.suffix.lower() == ".hdr":
            light = require("imagecodecs", "hdr").rgbe_decode(file.read())
        elif path.suffix.lower() == ".exr":
            channels = require("OpenEXR", "exr").File(file).channels()
            name = next((name for name in ("RGBA", "RGB", "Y") if name in channels), None)
            if name is None:
                raise ValueError(f"it has no RGB channels, only {sorted(channels)}")
            light = np.atleast_3d(channels[name].pixels)
        else:
            from PIL import ImageOps

            picture = open_picture(file)
            with large_pictures():
                picture.load()
            return _pillow_texels(ImageOps.exif_transpose(picture))
        # Lossy compression leaves small negative values, and half floats overflow in the sun.
        return linear(np.nan_to_num(np.maximum(light, 0)))
