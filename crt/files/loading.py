"""`load`: from a file's extension to its reader."""

from __future__ import annotations

import os
import stat
import sys
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from crt.chemistry.molecule import STYLES
from crt.files.clouds import read_npy
from crt.files.gltf import read_gltf
from crt.files.lammps import dump_frames
from crt.files.las import read_las
from crt.files.obj import read_obj
from crt.files.particles import Frames
from crt.files.ply import read_ply
from crt.files.source import Source
from crt.files.stl import read_stl
from crt.files.structures import cif_frames, pdb_frames
from crt.files.tables import read_table
from crt.files.xyz import xyz_frames
from crt.scene.checks.arguments import choice, file_path, whole
from crt.scene.shapes.group import Group


@dataclass(frozen=True)
class Format:
    """How to read one kind of file. `up` is the upright axis, if the format has one."""

    frames: Callable[[Source], Frames]
    up: str | None
    is_text: bool = False


def _still(read: Callable[[Source], Group]) -> Callable[[Source], Frames]:
    return lambda source: iter([partial(read, source)])


FORMATS = {
    ".obj": Format(_still(read_obj), None, is_text=True),
    ".ply": Format(_still(read_ply), None),
    ".stl": Format(_still(read_stl), "z"),
    **dict.fromkeys([".gltf", ".glb"], Format(_still(read_gltf), "y")),
    ".npy": Format(_still(read_npy), "z"),
    **dict.fromkeys([".las", ".laz"], Format(_still(read_las), "z")),
    **dict.fromkeys([".csv", ".tsv", ".txt", ".pts"], Format(_still(read_table), "z", True)),
    **dict.fromkeys([".xyz", ".extxyz"], Format(xyz_frames, "z", is_text=True)),
    **dict.fromkeys([".pdb", ".ent"], Format(pdb_frames, "y", is_text=True)),
    **dict.fromkeys([".cif", ".mmcif"], Format(cif_frames, "y", is_text=True)),
    **dict.fromkeys([".lammpstrj", ".dump"], Format(dump_frames, "z", is_text=True)),
}


def load(path: str | os.PathLike[str], frame: int = 0, *, style: str = "ball-and-stick") -> Group:
    """Read a mesh, point cloud, molecule or particle dump, going by the file's extension.

    Loading uses no network, unpickles nothing, runs nothing and reads no file outside the model's
    folder.

    Parameters
    ----------
    path : str or path-like
        OBJ, PLY, STL, glTF or GLB; ``.npy``, LAS, LAZ or a text table of ``x y z [r g b]``;
        PDB, mmCIF, XYZ, extended XYZ or a LAMMPS dump.
    frame : int
        Which frame of a trajectory, from 0. Negative numbers count from the end.
    style : {"ball-and-stick", "spacefill"}
        How to draw a molecule.

    Returns
    -------
    Group
        The file's shapes, in its own coordinates.

    Raises
    ------
    ValueError
        If the file is empty, damaged, of an unknown kind or has no such frame.
    ImportError
        If the format needs an extra that is not installed.
    """
    return read_frame(Source(file_path("path", path), style), frame)


def load_frames(path: str | os.PathLike[str], *, style: str = "ball-and-stick") -> Iterator[Group]:
    """Read every frame of a trajectory in one pass, holding one at a time.

    Parameters
    ----------
    path, style
        As for `load`. A file that is not a trajectory has one frame.

    Returns
    -------
    iterator of Group
    """
    return read_frames(Source(file_path("path", path), style))


def read_frame(source: Source, frame: int) -> Group:
    """Read one frame, parsing no other."""
    frame = whole("frame", frame, -sys.maxsize, sys.maxsize)
    file_format = format_of(source)
    with source.blamed():
        latest: deque[Callable[[], Group]] = deque(maxlen=max(-frame, 0))
        count = 0
        for count, parse in enumerate(file_format.frames(source), 1):
            if count - 1 == frame:
                return parse()
            latest.append(parse)
        if not -count <= frame < 0:
            raise ValueError(f"there is no frame {frame}: the file has {count}, numbered from 0")
        return latest[0]()


def read_frames(source: Source) -> Iterator[Group]:
    """Check the file now, and read its frames on demand."""
    file_format = format_of(source)

    def groups() -> Iterator[Group]:
        with source.blamed():
            for parse in file_format.frames(source):
                yield parse()

    return groups()


def format_of(source: Source) -> Format:
    """Find the file's format, refusing what no reader could use."""
    choice("style", source.style, STYLES)
    status = source.path.stat()
    with source.blamed():
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("this is a folder or a device, not a file")
        if source.suffix not in FORMATS:
            raise ValueError(f"unknown extension {source.suffix!r}; crt reads {' '.join(FORMATS)}")
        file_format = FORMATS[source.suffix]
        if status.st_size == 0:
            raise ValueError("the file is empty")
        if file_format.is_text:
            _check_is_text(source)
        elif source.is_gzipped:
            raise ValueError(f"a {source.suffix} file cannot be read compressed; gunzip it first")
    return file_format


def _check_is_text(source: Source) -> None:
    length = 4096
    with source.open_text() as text:
        start = text.read(length)
    if "\0" in start:
        raise ValueError("the file is binary or UTF-16; save it as UTF-8 text")
    if len(start) < length and not start.strip():
        raise ValueError("the file is empty")
