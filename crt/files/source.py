"""The file being loaded, and the only way from it to any other file."""

from __future__ import annotations

import gzip
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import BinaryIO, TextIO

import PIL.Image

# Pillow also knows formats that it decodes by starting a program, such as EPS.
TEXTURE_FORMATS = ("PNG", "JPEG", "MPO", "WEBP", "BMP", "GIF", "TIFF", "TGA", "PPM", "DDS")


@dataclass
class Source:
    """A file to load, with the caller's options.

    Attributes
    ----------
    style
        How to draw molecules.
    companions
        The materials, textures and buffers read so far on this file's behalf.
    """

    path: Path
    style: str = "ball-and-stick"
    companions: set[Path] = field(default_factory=set)

    @property
    def is_gzipped(self) -> bool:
        """Whether the name ends in ``.gz``."""
        return self.path.suffix.lower() == ".gz"

    @property
    def suffix(self) -> str:
        """The format's extension in lower case, looking past ``.gz``."""
        return Path(self.path.stem if self.is_gzipped else self.path.name).suffix.lower()

    def open_text(self) -> TextIO:
        """Open as UTF-8. Other bytes can only matter in titles and names, so they are let by."""
        return as_text(gzip.open(self.path) if self.is_gzipped else self.path.open("rb"))

    def companion(self, name: str) -> bytes:
        """Read a file that this one names, provided that it lies in this one's folder or below.

        Exporters often record the path on their own machine, so the bare name is tried too.
        """
        folder = self.path.parent.resolve()
        written = PureWindowsPath(name)  # Splits at both kinds of slash.
        # Resolving //host/share would make Windows contact the host.
        candidates = [written.name] if written.anchor else [written.as_posix(), written.name]
        if Path(name).is_relative_to(folder):
            candidates.insert(0, name)
        for candidate in candidates:
            path = (folder / candidate).resolve()
            if path.is_relative_to(folder) and path.is_file():
                self.companions.add(path)
                return path.read_bytes()
        raise FileNotFoundError(f"{name!r} is not in the model's folder or below it")

    def texture(self, name: str) -> bytes | None:
        """Read an image that this file names, or warn that the model will go without it."""
        try:
            data = self.companion(name)
            if PIL.Image.open(io.BytesIO(data)).format in TEXTURE_FORMATS:
                return data
        except FileNotFoundError as error:
            self.warn(f"drawn without a texture, as {error}")
            return None
        except PIL.UnidentifiedImageError:
            pass
        self.warn(f"drawn without a texture, as {name!r} is not a raster image such as PNG or JPEG")
        return None

    def warn(self, message: str) -> None:
        """Warn about this file."""
        warnings.warn(f"{self.path}: {message}", stacklevel=2)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn whatever a parser raises into a `ValueError` that names this file."""
        try:
            yield
        except (ImportError, PermissionError, Warning):
            raise
        except (ValueError, FileNotFoundError) as error:
            raise ValueError(f"{self.path}: {error}") from error
        except BaseException as error:
            # A parser written in Rust panics with a BaseException whose class is not importable.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            raise ValueError(
                f"{self.path}: the file is damaged, cut short or not {self.suffix} "
                f"({type(error).__name__}: {error})"
            ) from error


def as_text(stream: BinaryIO | gzip.GzipFile) -> TextIO:
    """Decode a stream as UTF-8, dropping a byte-order mark and unifying line ends."""
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
