"""Reads pictures from files, Pillow images and arrays, and keeps them as the kernel reads them."""

import functools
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
from crt.scene.checks.arguments import file_path
from crt.scene.checks.frozen import FrozenArrays, freeze
from crt.scene.materials.color import Linear, encode_srgb, linear, to_linear

MAX_TEXELS = 1 << 28
MAX_SIDE = 1 << 24  # The kernel counts a picture's rows and columns in float32.
_STRIP_TEXELS = 1 << 16
_PILLOW_LIMIT_LOCK = threading.RLock()


class Picture(FrozenArrays):
    """RGBA texels, which any number of textures may share: bytes as given, or linear floats."""

    texels: NDArray[Any]
    see_through: bool
    _was_encoded: bool

    def __init__(self, source: Any) -> None:
        read = _read_source(source)
        if isinstance(read, np.ndarray) and read.dtype == np.uint8 and read.shape[2] in (1, 3, 4):
            # Only a Pillow image's bytes are crt's own already.
            is_own = isinstance(source, (str, os.PathLike)) or hasattr(source, "getbands")
            texels = read if is_own and read.shape[2] == 4 else _as_rgba(read)
            see_through = bool(texels.view("<u4").min() < 0xFF000000)
        else:
            color = to_linear("array_or_path", read)
            texels, see_through = color.rgba, color.see_through
        if max(texels.shape) > MAX_SIDE:
            raise ValueError(f"array_or_path is more than {MAX_SIDE:,} texels wide or high")
        self._set(
            texels=freeze(texels),
            see_through=see_through,
            _was_encoded=not isinstance(read, Linear),
        )

    @functools.cached_property
    def numbers(self) -> NDArray[Any]:
        """The texels as they were given, for an input that is not a colour."""
        if self.texels.dtype == np.uint8 or not self._was_encoded:
            return self.texels
        numbers = self.texels.copy()
        numbers[..., :3] = encode_srgb(numbers[..., :3].astype(np.float64))
        return numbers


def _as_rgba(levels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if levels.shape[2] == 4:
        return levels.copy(order="C")
    texels = np.full((*levels.shape[:2], 4), 255, np.uint8)
    for channel in range(3):  # NumPy copies a long axis much faster than a short one.
        texels[..., channel] = levels[..., channel % levels.shape[2]]
    return texels


def read_picture(source: Any, arrays_are_linear: bool) -> Linear:
    """Linear float texels from a path, a Pillow image or an array."""
    return to_linear("array_or_path", _read_source(source, arrays_are_linear), bright=True)


def _read_source(source: Any, arrays_are_linear: bool = False) -> Any:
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
    return source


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
        return np.atleast_3d(np.asarray(picture, np.float32) / 65535)
    # Converting in strips avoids two more copies of the whole picture.
    width, height = picture.size
    texels, rows = np.empty((height, width, 4), np.uint8), _STRIP_TEXELS // max(width, 1) + 1
    for top in range(0, height, rows):
        strip = picture.crop((0, top, width, min(top + rows, height)))
        texels[top : top + rows] = np.asarray(strip.convert("RGBA"))
    return texels


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError, ImportError:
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
            if name == "RGBA":  # OpenEXR's colours are premultiplied by alpha.
                light = light.astype(np.float32)
                rgb, alpha = light[..., :3], light[..., 3:]
                np.divide(rgb, alpha, out=rgb, where=alpha > 0)
        else:
            from PIL import ImageOps

            picture = open_picture(file)
            with large_pictures():
                picture.load()
            return _pillow_texels(ImageOps.exif_transpose(picture))
        # Lossy compression leaves small negative values, and half floats overflow in the sun.
        return linear(np.nan_to_num(np.maximum(light, 0)))
