"""`read` and `read_frames`: a file's data, frame by frame."""

import os
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from crt.chemistry.coloring import KIND_COLUMNS
from crt.chemistry.particles import Particles
from crt.files.atoms import with_topology
from crt.files.formats import FORMATS, Format, format_of
from crt.files.source import CutShortError, Frames, Source
from crt.scene.checks.arguments import file_path, whole

type PathLike = str | os.PathLike[str]


def read(
    path: PathLike,
    frame: int = 0,
    *,
    format: str | None = None,
    topology: PathLike | Particles | None = None,
    columns: str | Sequence[str] | None = None,
) -> Any:
    """Read a file's data: atoms, particles or points with all their columns, a grid or a mesh.

    Reading uses no network, unpickles nothing, runs nothing, and writes nothing beside the file.

    Parameters
    ----------
    path : str or path-like
        A file in one of the formats of :doc:`files`. It may be compressed with gzip, bzip2, xz
        or Zstandard.
    frame : int
        Which frame of a trajectory, from 0. Negative numbers count from the last whole frame.
    format : str, optional
        A format's name or extension, such as ``"xyz"``, for a file whose name does not tell.
    topology : str, path-like or Particles, optional
        The same atoms in the same order, to give their elements, names and bonds to a trajectory
        that has only positions.
    columns : str or sequence of str, optional
        Names for the columns of a table, ``.npy`` file or dump, from the first, as in
        ``"id x y z"``. They replace those of any header.

    Returns
    -------
    Particles, Grid or Group
        A `Group` for a mesh. All are in the file's own coordinates, with atoms in ångströms.

    Raises
    ------
    ValueError
        If the file is empty, damaged, ambiguous, of an unknown kind or has no such frame.
    ImportError
        If the format needs an extra that is not installed.
    """
    return read_one(source_of(path, format, topology, columns), frame)


def read_frames(
    path: PathLike,
    *,
    format: str | None = None,
    topology: PathLike | Particles | None = None,
    columns: str | Sequence[str] | None = None,
) -> Iterator[Any]:
    """Read every frame of a trajectory in one pass, holding one at a time.

    When drawn, the frames give each label the same colour, and points the same radius. A last
    frame that is only partly written is left out, with a warning.

    Parameters
    ----------
    path, format, topology, columns
        As for `read`. A file that is not a trajectory has one frame.

    Returns
    -------
    iterator of Particles, Grid or Group
    """
    return read_all(source_of(path, format, topology, columns))


def source_of(path: Any, format: Any, topology: Any, columns: Any) -> Source:
    """Check the arguments of `read`, and read the topology."""
    source = Source(file_path("path", path), format, topology, _column_names(columns))
    if topology is not None and not isinstance(topology, Particles):
        described = Source(file_path("topology", topology))
        source.topology = read_one(described, 0, is_topology=True)
        source.companions.add(described.path)
        if not isinstance(source.topology, Particles):
            raise ValueError(f"{described.path}: a topology must hold atoms, and this has none")
    return source


def _column_names(given: Any) -> list[str] | None:
    if given is None:
        return None
    if isinstance(given, str):
        return given.replace(",", " ").split()
    if not isinstance(given, Collection):
        raise TypeError(f"columns must be names such as 'id x y z', not {given!r:.80}")
    return list(map(str, given))


def read_one(source: Source, frame: int, is_topology: bool = False) -> Any:
    """Read one frame, skipping over the others."""
    frame = whole("frame", frame, -sys.maxsize, sys.maxsize)
    found = format_of(source) if is_topology else _format_with_positions(source)
    with source.blamed(), source.resources:
        first, wanted = _find(source, found.frames(source), frame)
        data = _finished(source, wanted())
        # Named types take their colours in order of appearance, so start from the first frame's.
        if wanted is not first and _has_named_types(data):
            data = data.settled(_finished(source, first()).settled().defaults)
        return data


def read_all(source: Source) -> Iterator[Any]:
    """Check the file now, and read its frames on demand."""
    found = _format_with_positions(source)

    def frames() -> Iterator[Any]:
        defaults = None
        with source.blamed(), source.resources:
            for parse in _whole_frames(source, found.frames(source)):
                data = _finished(source, parse())
                if isinstance(data, Particles):
                    data = data.settled(defaults)
                    defaults = data.defaults
                yield data

    return frames()


def _format_with_positions(source: Source) -> Format:
    found = format_of(source)
    if found is FORMATS["psf"]:
        raise ValueError(f"{source.path}: a PSF has no positions; give it as a DCD's topology")
    return found


def _find(
    source: Source, frames: Frames, frame: int
) -> tuple[Callable[[], Any], Callable[[], Any]]:
    """The parsers of the first frame and of the wanted one."""
    latest: deque[Callable[[], Any]] = deque(maxlen=max(-frame, 1))
    count = 0
    for count, parse in enumerate(_whole_frames(source, frames, frame >= 0), 1):
        if count == 1:
            first = parse
        latest.append(parse)
        if count - 1 == frame:
            return first, parse
    if not -count <= frame < 0:
        raise ValueError(f"there is no frame {frame}: the file has {count}, numbered from 0")
    return first, latest[0]


def _whole_frames(source: Source, frames: Frames, is_strict: bool = False) -> Frames:
    """Stop with a warning at a frame that is cut short, unless it is the first or `is_strict`."""
    count = 0
    try:
        for parse in frames:
            yield parse
            count += 1
    except CutShortError as error:
        if count == 0:
            raise
        if is_strict:
            raise ValueError(f"{error}; it has {count} whole frames, numbered from 0") from error
        source.warn(f"frame {count} is left out, as {error}")
    if count == 0:
        raise ValueError("the file has no frames: it is cut short or of another kind")


def _finished(source: Source, data: Any) -> Any:
    if not isinstance(data, Particles):
        if source.topology is not None:
            raise ValueError("a topology describes atoms, but this file has none")
        return data
    data = data if source.topology is None else with_topology(data, source.topology)
    is_finite = np.isfinite(data.positions)
    if is_finite.all():
        return data
    # A depth camera writes a row of NaN for a pixel with no return. Anything else is a fault.
    is_kept = is_finite.all(axis=1)
    is_faulty = ~is_kept & ~np.isnan(data.positions).all(axis=1)
    if not is_kept.any():
        raise ValueError("no row has a finite x, y and z")
    if is_faulty.any() or data.cell is not None or "element" in data.columns:
        source.warn(
            f"{np.count_nonzero(~is_kept)} rows have no finite position and are left out, "
            f"starting with row {is_kept.argmin()}"
        )
    kept = data.replaced(cell=None)[is_kept]
    return kept.replaced(cell=data.cell)


def _has_named_types(data: Any) -> bool:
    if not isinstance(data, Particles):
        return False
    kind = next((data[name] for name in KIND_COLUMNS if name in data.columns), None)
    return kind is not None and kind.dtype.kind == "U" and data.atomic_numbers is None
