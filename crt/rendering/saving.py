"""Writes images to files."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.scene.checks.arguments import file_path, flag

Layers = Mapping[str, NDArray[Any]]

_OPTIONS: dict[str, dict[str, Any]] = {
    "PNG": {"compress_level": 1},  # a fifth of the default's time, for a tenth more bytes
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"quality": 95},
}
_OPAQUE_FORMATS = ("JPEG", "PPM", "BMP", "EPS", "PCX")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it there only if all goes well."""
    target = Path(os.path.realpath(path))  # so that a link keeps pointing at the file
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise IsADirectoryError(f"cannot write {path}: it is not a regular file")
    temporary = target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def save(layers: Layers, path: Any, plain: bool) -> None:
    path, plain = file_path("path", path), flag("plain", plain)
    suffix = path.suffix.lower()
    if plain and suffix != ".ppm":
        raise ValueError(f"plain=True is for .ppm files, not {path.name}")
    if suffix not in (".npz", ".exr") and "pixels" not in layers:
        raise ValueError(
            f"path must end in .npz or .exr for an image without colour, not {path.name}"
        )
    with replacing(path) as temporary, temporary.open("wb") as file:
        if suffix == ".npz":
            np.savez(file, **layers)  # type: ignore[arg-type]
        elif suffix == ".exr":
            _write_exr(layers, file)
        elif plain:
            rows = on_white(layers["pixels"])
            header = f"P3\n{rows.shape[1]} {rows.shape[0]}\n255"
            np.savetxt(file, rows.reshape(-1, 3), "%d", header=header, comments="")
        else:
            _write_with_pillow(layers["pixels"], file, path)


def _write_with_pillow(pixels: NDArray[np.uint8], file: IO[bytes], path: Path) -> None:
    name = picture_format(path)
    try:
        write_picture(pixels, file, name)
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None):  # the system's, not the format's
            raise
        raise ValueError(f"path {path.name!r} cannot hold this image: {error}; use .png") from error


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


def write_picture(pixels: NDArray[np.uint8], file: IO[bytes], name: str) -> None:
    from PIL import Image

    pixels = on_white(pixels) if name in _OPAQUE_FORMATS else pixels
    Image.fromarray(pixels).save(file, name, **_OPTIONS.get(name, {}))


def on_white(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """For formats with no alpha."""
    if pixels.shape[2] == 3:
        return pixels
    darkness = (255 - pixels[..., :3]) * (pixels[..., 3:] / np.float32(255))
    return np.asarray(np.rint(255 - darkness), np.uint8)


def _write_exr(layers: Layers, file: IO[bytes]) -> None:
    """Colour is R, G, B and, if transparent, A. An id of -1 wraps, as EXR's are unsigned."""
    exr = require("OpenEXR", "exr")
    planes = {}
    for name, layer in layers.items():
        if name == "pixels" or (name == "alpha" and layers["pixels"].shape[2] == 3):
            continue
        dtype = np.uint32 if layer.dtype.kind == "i" else np.float32
        if layer.ndim == 2:
            planes["A" if name == "alpha" else name] = layer.astype(dtype)
            continue
        for axis, letter in enumerate("RGB" if name in ("linear", "albedo") else "XYZ"):
            key = letter if name == "linear" else f"{name}.{letter}"
            planes[key] = layer[..., axis].astype(dtype)
    exr.File({"compression": exr.ZIP_COMPRESSION, "type": exr.scanlineimage}, planes).write(file)
