"""The table of formats, and how a file's format is found.

To add a format, add a row. Its reader gives frames, each of which is a `Group` or any object with
a ``draw`` method that returns one.
"""

import importlib
import re
import stat
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from crt.files.source import CutShortError, Frames, Source

_CHARACTERS_SAMPLED = 4096


@dataclass(frozen=True)
class Format:
    """How to know and read one kind of file.

    Attributes
    ----------
    suffixes
        Its extensions, separated by spaces.
    up
        The upright axis, if the format has one.
    names
        A pattern for the usual names of such files, tried if the extension is unknown.
    view
        The direction from which such files are best seen, if it is not the usual one.
    """

    frames: Callable[[Source], Frames]
    suffixes: str
    up: str | None = "z"
    is_text: bool = True
    names: str | None = None
    view: tuple[float, float, float] | None = None
    has_meshes: bool = False
    has_grids: bool = False


def _reader(name: str) -> Any:
    """Import a ``module.function`` of this package, so that unused formats cost no time."""
    module, _, function = name.partition(".")
    return getattr(importlib.import_module(f"crt.files.{module}"), function)


def _frames(name: str, *arguments: str) -> Callable[[Source], Frames]:
    return lambda source: _reader(name)(*arguments, source)


def _still(name: str) -> Callable[[Source], Frames]:
    return lambda source: iter([partial(_reader(name), source)])


FORMATS = {
    "obj": Format(_still("obj.read_obj"), ".obj", None, has_meshes=True),
    "ply": Format(_still("ply.read_ply"), ".ply", None, is_text=False, has_meshes=True),
    "stl": Format(_still("stl.read_stl"), ".stl", is_text=False, has_meshes=True),
    "gltf": Format(_still("gltf.read_gltf"), ".gltf .glb", "y", is_text=False, has_meshes=True),
    "npy": Format(_frames("npy.npy_frames"), ".npy", is_text=False, has_grids=True),
    "las": Format(_still("las.read_las"), ".las .laz", is_text=False),
    "table": Format(_still("tables.read_table"), ".csv .tsv .txt .pts .asc .dat .xyzn .xyzrgb"),
    "xyz": Format(_frames("xyz.xyz_frames"), ".xyz .extxyz"),
    "pdb": Format(_frames("pdb.pdb_frames"), ".pdb .ent", "y", names=r".*\.pdb\d+"),
    "cif": Format(_frames("cif.cif_frames"), ".cif .mmcif", "y"),
    "lammps-dump": Format(
        _frames("lammps.dump_frames"), ".lammpstrj .dump .lammpsdump .lmpdump", names=r"dump\b.*"
    ),
    "lammps-data": Format(_still("ase_formats.read_lammps_data"), ".data .lmp", names=r"data\..*"),
    "poscar": Format(
        _still("ase_formats.read_poscar"), ".poscar .vasp", names=r".*(poscar|contcar).*"
    ),
    "xdatcar": Format(_frames("ase_formats.xdatcar_frames"), ".xdatcar", names=r".*xdatcar.*"),
    "traj": Format(_frames("ase_formats.traj_frames"), ".traj", is_text=False),
    "gsd": Format(_frames("hoomd.gsd_frames"), ".gsd", is_text=False),
    "gro": Format(_frames("md.gro_frames"), ".gro"),
    "sdf": Format(_frames("md.sdf_frames"), ".sdf .mol", "y"),
    "mol2": Format(_frames("md.mol2_frames"), ".mol2", "y"),
    "tinker": Format(_frames("md.file_frames", "Tinker"), ".arc .txyz"),
    "dcd": Format(_frames("md.file_frames", "DCD"), ".dcd", is_text=False),
    "xtc": Format(_frames("md.file_frames", "XTC"), ".xtc", is_text=False),
    "trr": Format(_frames("md.file_frames", "TRR"), ".trr", is_text=False),
    "psf": Format(_frames("md.file_frames", "PSF"), ".psf"),
    "cube": Format(_frames("densities.cube_frames"), ".cube .cub", has_grids=True),
    "chgcar": Format(
        _frames("densities.chgcar_frames"),
        ".chgcar",
        names=r"chg\b.*|.*(chgcar|parchg|aeccar|locpot|elfcar).*",
        has_grids=True,
    ),
    "mrc": Format(
        _frames("scans.mrc_frames"), ".mrc .map .ccp4 .rec", is_text=False, has_grids=True
    ),
    "nifti": Format(
        _frames("scans.nifti_frames"), ".nii", is_text=False, view=(-0.55, 1, 0.45), has_grids=True
    ),
    "tiff": Format(_frames("scans.tiff_frames"), ".tif .tiff", is_text=False, has_grids=True),
}
SUFFIXES = {suffix: name for name, found in FORMATS.items() for suffix in found.suffixes.split()}
# What to do with common files that crt has no reader for.
_OTHER_FORMATS = {
    ".vtk .vtp .vtu .vti .vtr .vts .vtm .pvd": "use crt.from_pyvista(pyvista.read(path))",
    ".off .3mf .dae": "use crt.from_trimesh(trimesh.load(path))",
    ".npz .h5 .hdf5 .nc .mat": "load its arrays, and give them to crt.Particles or crt.Grid",
    ".xlsx .xls .ods .parquet": "save it as CSV, or give its columns to crt.Particles",
    ".zip .tar .tgz .7z": "unpack it first",
}


def format_named(name: Any) -> str:
    """The key in `FORMATS` for a format's name, or for one of its extensions."""
    key = str(name).lower().lstrip(".").replace("_", "-")
    key = SUFFIXES.get(f".{key}", key)
    if key not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {name!r:.80}")
    return key


def format_of(source: Source) -> Format:
    """Find the file's format, refusing what no reader could use."""
    given = None if source.format is None else format_named(source.format)
    status = source.path.stat()
    with source.blamed():
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("this is a folder or a device, not a file")
        start = _start_of(source)
        if len(start) < _CHARACTERS_SAMPLED and not start.strip():
            raise ValueError("the file is empty")
        found = FORMATS[given or _recognized(source, start)]
        if found.is_text and "\0" in start:
            raise ValueError("the file is binary, or UTF-16 with no byte-order mark; use UTF-8")
    return found


def _start_of(source: Source) -> str:
    """The first characters. A compressed file that is cut among them may have whole frames."""
    start = ""
    with source.open_text() as text:
        try:
            while line := text.readline(_CHARACTERS_SAMPLED - len(start)):
                start += line
        except CutShortError:
            if not start:
                raise
    return start


def _recognized(source: Source, start: str) -> str:
    # Dumps have no fixed extension, but nothing else starts as they do.
    if start.lstrip().startswith("ITEM:"):
        return "lammps-dump"
    if re.search(r"(?m)^\s*\d+\s+atoms\b(?s:.*)\bxlo\s+xhi\b", start):
        return "lammps-data"
    if source.suffix in SUFFIXES and source.suffix != ".vasp":
        return SUFFIXES[source.suffix]
    if source.suffix == ".vasp":  # People name both structures and grids so, for VESTA.
        return "chgcar" if _reader("densities.has_grid")(source) else "poscar"
    for name, candidate in FORMATS.items():
        if candidate.names and re.fullmatch(candidate.names, source.name.name.lower()):
            return name
    for suffixes, advice in _OTHER_FORMATS.items():
        if source.suffix in suffixes.split():
            raise ValueError(f"crt does not read {source.suffix} files; {advice}")
    raise ValueError(
        f"unknown extension {source.suffix!r}; name the format with format=, or use one of "
        f"{' '.join(SUFFIXES)}"
    )
