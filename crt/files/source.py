"""The file being loaded, and the only way from it to any other file."""

import codecs
import importlib
import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO, TextIO

import PIL.Image

from crt.scene.checks.warn import warn
from crt.scene.materials.pictures import open_picture

# Each item parses its frame when called, so that skipping one costs only finding its end.
type Frames = Iterator[Callable[[], Any]]

# Pillow also knows formats that it decodes by starting a program, such as EPS.
TEXTURE_FORMATS = ("PNG", "JPEG", "MPO", "WEBP", "BMP", "GIF", "TIFF", "TGA", "PPM", "DDS")
# The module of the standard library that opens each kind of compressed file.
_DECOMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
# How many times measurements expand at most, and how many times any compressed file may.
_USUAL_EXPANSION, _MAX_EXPANSION = 20, 200
# It may always expand to these sizes. A binary mask shrinks far more, and is cheap to read.
_ALLOWED_TEXT_BYTES, _ALLOWED_BINARY_BYTES = 128 << 20, 2 << 30
_BYTES_SAMPLED = 4 << 20


class CutShortError(ValueError):
    """The file ends within a frame, as it does while a simulation is still writing it."""


@dataclass
class Source:
    """A file to load, with the caller's options.

    Attributes
    ----------
    format, topology, columns
        As for `crt.read`, with `columns` as a list of names.
    companions
        The materials, textures, buffers and topology read so far on this file's behalf.
    warned
        The warnings given so far.
    resources
        What must stay open for as long as the file's frames may be parsed.
    """

    path: Path
    format: str | None = None
    topology: Any = None
    columns: list[str] | None = None
    companions: set[Path] = field(default_factory=set)
    warned: set[str] = field(default_factory=set)
    resources: ExitStack = field(default_factory=ExitStack)

    @property
    def is_compressed(self) -> bool:
        """Whether the name ends in ``.gz``, ``.bz2``, ``.xz`` or ``.zst``."""
        return self.path.suffix.lower() in _DECOMPRESSORS

    @property
    def name(self) -> Path:
        """The file's name, without the extension of its compression."""
        return Path(self.path.stem if self.is_compressed else self.path.name)

    @property
    def suffix(self) -> str:
        """The format's extension in lower case."""
        return self.name.suffix.lower()

    def open(self, is_binary: bool = False) -> BinaryIO:
        """Open for reading from start to end, decompressing if need be."""
        if not self.is_compressed:
            return self.path.open("rb")
        allowed = _ALLOWED_BINARY_BYTES if is_binary else _ALLOWED_TEXT_BYTES
        limit = max(allowed, _MAX_EXPANSION * self.path.stat().st_size)
        return io.BufferedReader(_Limited(self.path, limit, looks_ahead=not is_binary))

    def open_text(self) -> TextIO:
        """Open as UTF-16 if a byte-order mark says so, as Excel's and PowerShell's do, else UTF-8.

        Bytes that are not UTF-8 are read as Windows-1252, in which Excel saves a plain CSV.
        """
        with self.open() as file:
            is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        return as_text(self.open(), "utf-16" if is_utf16 else "utf-8-sig")

    def read_bytes(self) -> bytes:
        """The whole of the file, decompressed."""
        with self.open() as file:
            return file.read()

    def plain_path(self) -> Path:
        """A path for a reader that must seek: the file's own, or a decompressed temporary's."""
        if not self.is_compressed:
            return self.path
        path = Path(self.resources.enter_context(tempfile.TemporaryDirectory())) / self.name
        with self.open(is_binary=True) as packed, path.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        return path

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
            if open_picture(io.BytesIO(data)).format in TEXTURE_FORMATS:
                return data
        except FileNotFoundError as error:
            self.warn(f"drawn without a texture, as {error}")
            return None
        except PIL.UnidentifiedImageError:
            pass
        self.warn(f"drawn without a texture, as {name!r} is not a raster image such as PNG or JPEG")
        return None

    def warn(self, message: str) -> None:
        """Warn about this file, once for each message however many frames or passes repeat it."""
        if message not in self.warned:
            self.warned.add(message)
            warn(f"{self.path}: {message}")

    @contextmanager
    def blamed(self, *passed: type[Exception]) -> Iterator[None]:
        """Turn whatever a parser raises into a `ValueError` that names this file.

        Errors of the `passed` kinds are the caller's doing, and go through unchanged.
        """
        unchanged: tuple[type[Exception], ...] = (ImportError, PermissionError, Warning, *passed)
        try:
            yield
        except unchanged:
            raise
        except MemoryError as error:
            raise MemoryError(
                f"{self.path}: there is not enough memory for the data that it holds or announces"
            ) from error
        except (ValueError, FileNotFoundError) as error:
            raise ValueError(f"{self.path}: {error}") from error
        except BaseException as error:
            # A parser written in Rust panics with a BaseException whose class is not importable.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            raise ValueError(
                f"{self.path}: the file is damaged, cut short or not {self.format or self.suffix} "
                f"({type(error).__name__}: {error})"
            ) from error


class _Limited(io.RawIOBase):
    """A decompressing stream that refuses to give more than `limit` bytes.

    Parsing up to the limit would take minutes and gigabytes. So with `looks_ahead`, a file that
    starts to expand unusually fast is first decompressed to its end, keeping nothing.
    """

    def __init__(self, path: Path, limit: int, looks_ahead: bool = False) -> None:
        module = importlib.import_module(_DECOMPRESSORS[path.suffix.lower()])
        self.path, self.limit, self.looks_ahead, self.given = path, limit, looks_ahead, 0
        self.packed = path.open("rb")
        self.stream = module.open(self.packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self.stream.readinto1(buffer)
        except EOFError as error:
            raise CutShortError("the compressed file is cut short") from error
        self.given += count
        if self.given > self.limit:
            raise ValueError(
                f"the file expands to over {_MAX_EXPANSION} times its size, which is the limit; "
                "if that is right, decompress it first"
            )
        if self.looks_ahead and self.given > _BYTES_SAMPLED + _USUAL_EXPANSION * self.packed.tell():
            self.looks_ahead = False
            with _Limited(self.path, self.limit) as ahead, suppress(CutShortError):
                while ahead.read(1 << 16):
                    pass
        return count

    def close(self) -> None:
        with self.packed, self.stream:
            super().close()


def as_text(stream: BinaryIO, encoding: str = "utf-8-sig") -> TextIO:
    """Decode a stream, dropping a byte-order mark and unifying line ends."""
    return io.TextIOWrapper(stream, encoding=encoding, errors="crt-windows-1252")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("crt-windows-1252", _as_windows_1252)
