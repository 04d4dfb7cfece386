"""Writes images to files."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.rendering.atomic import naming, replacing
from crt.scene.checks.arguments import choice, file_path, flag, number, positive
from crt.scene.checks.warn import warn

if TYPE_CHECKING:
    import PIL.Image

type Layers = Mapping[str, NDArray[Any]]

_OPTIONS: dict[str, dict[str, Any]] = {
    "PNG": {"compress_level": 1},  # a fifth of the default's time, for a tenth more bytes
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"quality": 95},
}
_OPAQUE_FORMATS = ("JPEG", "PPM", "BMP", "EPS", "PCX")
_FORMATS_WITH_DPI = ("PNG", "JPEG", "TIFF", "BMP", "PDF")
_SCALAR_CHANNELS = ("depth", "distance", "object_id", "instance_id", "primitive_id")
_EXR_NAMES = {"alpha": "A", "depth": "Z"}
_HARMLESS_ROUNDING = 1e-5  # as a share of the width of what is seen
# A GIF's palette is 203 colours for the picture, 52 evenly spaced greys and one clear entry.
_GIF_COLORS, _GIF_GREY_STEP, _GIF_CLEAR_INDEX = 203, 5, 255
_GIF_MIN_ALPHA = 4  # of 255; fainter pixels are left clear


def save(layers: Layers, path: Any, plain: Any, channel: Any, scale: Any, dpi: Any) -> None:
    path, plain, scale = file_path("path", path), flag("plain", plain), positive("scale", scale)
    suffix = path.suffix.lower()
    holds_data = suffix in (".npz", ".exr")
    if plain and suffix != ".ppm":
        raise ValueError(f"plain=True is for .ppm files, not {path.name}")
    if dpi is not None:
        dpi = number("dpi", dpi, 1, 65535)
        if holds_data or picture_format(path) not in _FORMATS_WITH_DPI:
            raise ValueError(f"dpi is for .png, .jpg, .tif, .bmp and .pdf files, not {path.name}")
    if channel is not None:
        levels = _sixteen_bits(layers, choice("channel", channel, _SCALAR_CHANNELS), scale)
        if suffix != ".png":
            raise ValueError(f"channel is written as a 16-bit .png, not as {path.name}")
    elif scale != 1:
        raise ValueError("scale multiplies a channel; name one, such as channel='depth'")
    elif not holds_data and "pixels" not in layers:
        raise ValueError(
            f"path must end in .npz or .exr for an image without colour, not {path.name}; or "
            "choose one channel for a .png with channel="
        )
    with replacing(path) as temporary, naming(path), temporary.open("wb") as file:
        if suffix == ".npz":
            np.savez(file, **layers)  # type: ignore[arg-type]
        elif suffix == ".exr":
            file.write(_encode_exr(layers))
        elif plain:
            rows = on_white(layers["pixels"])
            header = f"P3\n{rows.shape[1]} {rows.shape[0]}\n255"
            np.savetxt(file, rows.reshape(-1, 3), "%d", header=header, comments="")
        else:
            file.write(_encode_picture(levels if channel else layers["pixels"], path, dpi))


def _sixteen_bits(layers: Layers, name: str, scale: float) -> NDArray[np.uint16]:
    if name not in layers:
        raise ValueError(f"channel {name!r} is not in this image; render it with channels=")
    values = layers[name].astype(np.float64) + name.endswith("_id")
    hit = values > 0 if name.endswith("_id") else np.isfinite(values)
    levels = np.rint(values[hit] * scale)
    if levels.size and not 1 <= levels.min() <= levels.max() <= 65535:
        raise ValueError(
            f"channel {name!r} times scale runs from {levels.min():g} to {levels.max():g}, but a "
            "16-bit PNG holds 1 to 65535, with 0 for a miss; change scale, or save as .npz or .exr"
        )
    result = np.zeros(values.shape, np.uint16)
    result[hit] = levels
    return result


def picture_format(path: Path) -> str:
    """Pillow's name for the format of a path."""
    from PIL import Image

    if path.suffix.lower() == ".png":  # asking Pillow would load all its formats
        return "PNG"
    name = Image.registered_extensions().get(path.suffix.lower())
    if name is None or name not in Image.SAVE:
        raise ValueError(
            f"path {path.name!r} has no extension that can be written; use .png, .jpg, .ppm, "
            ".exr, .npz or another that Pillow writes"
        )
    return name


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    return _encode_picture(pixels, Path("image.png"), None)


def _encode_picture(pixels: NDArray[Any], path: Path, dpi: float | None) -> bytes:
    """Encode in memory. Given a real file, Pillow does not notice a write that is cut short."""
    from PIL import Image

    name = picture_format(path)
    options = _OPTIONS.get(name, {}) | ({} if dpi is None else {"dpi": (dpi, dpi)})
    if name == "GIF":
        picture, options = for_gif(pixels)
    else:
        picture = Image.fromarray(on_white(pixels) if name in _OPAQUE_FORMATS else pixels)
    buffer = io.BytesIO()
    buffer.name = path.name  # some formats choose a variant by the extension
    try:
        picture.save(buffer, name, **options)
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None):  # the system's error, not the format's
            raise
        raise ValueError(f"path {path.name!r} cannot hold this image: {error}; use .png") from error
    return buffer.getvalue()


def for_gif(pixels: NDArray[np.uint8]) -> tuple[PIL.Image.Image, dict[str, Any]]:
    """The picture with a palette, and Pillow's options for writing it.

    A GIF's pixel is either clear or opaque, so soft shadows and edges are mixed with white.
    """
    from PIL import Image

    rgb = on_white(pixels)
    picture = Image.fromarray(rgb).quantize(_GIF_COLORS, Image.Quantize.FASTOCTREE)
    # The quantizer is fast but coarse, and would cut a shadow on white into a few wide bands.
    colors = (picture.getpalette() or [])[: 3 * _GIF_COLORS]
    greys = [level for level in range(0, 256, _GIF_GREY_STEP) for _ in "RGB"]
    picture.putpalette(colors + [0] * (3 * _GIF_COLORS - len(colors)) + greys + [255] * 3)
    red, green, blue = rgb.transpose(2, 0, 1)
    entries = (_GIF_COLORS + np.rint(np.arange(256) / _GIF_GREY_STEP)).astype(np.uint8)
    is_grey = (red == green) & (green == blue)
    picture.frombytes(np.where(is_grey, entries[red], np.asarray(picture)).tobytes())
    if pixels.shape[2] == 3:
        return picture, {}
    picture.paste(_GIF_CLEAR_INDEX, mask=Image.fromarray(pixels[..., 3] < _GIF_MIN_ALPHA))
    return picture, {"transparency": _GIF_CLEAR_INDEX, "disposal": 2}


def on_white(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The pixels over a white background, for formats that have no alpha."""
    if pixels.shape[2] == 3:
        return pixels
    darkness = (255 - pixels[..., :3]) * (pixels[..., 3:] / np.float32(255))
    return np.asarray(np.rint(255 - darkness), np.uint8)


def _encode_exr(layers: Layers) -> bytes:
    """Colour is R, G, B and, if transparent, A. An id of -1 wraps, as EXR's are unsigned."""
    exr = require("OpenEXR", "exr")
    planes = {}
    for name, layer in layers.items():
        if name == "pixels" or (name == "alpha" and layers["pixels"].shape[2] == 3):
            continue
        dtype = np.uint32 if layer.dtype.kind == "i" else np.float32
        if layer.ndim == 2:
            planes[_EXR_NAMES.get(name, name)] = layer.astype(dtype)
            continue
        if name == "position":
            _warn_if_rounded(layer)
        letters = "UV" if layer.shape[2] == 2 else "RGB" if name in ("linear", "albedo") else "XYZ"
        for axis, letter in enumerate(letters):
            key = letter if name == "linear" else f"{name}.{letter}"
            planes[key] = layer[..., axis].astype(dtype)
    buffer = io.BytesIO()
    exr.File({"compression": exr.ZIP_COMPRESSION, "type": exr.scanlineimage}, planes).write(buffer)
    return buffer.getvalue()


def _warn_if_rounded(positions: NDArray[np.float64]) -> None:
    """Positions far from the origin, as on a map, have more digits than an EXR's float32."""
    points = positions[np.isfinite(positions[..., 0])]
    if not len(points):
        return
    error = np.abs(points - points.astype(np.float32)).max()
    if error > _HARMLESS_ROUNDING * np.ptp(points, axis=0).max() > 0:
        warn(f"an .exr holds float32, which moves position by up to {error:.2g}; .npz keeps it all")
