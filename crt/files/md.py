"""The formats of molecular dynamics and of small molecules that chemfiles parses."""

import itertools
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from crt.chemistry.elements import UNKNOWN, atomic_numbers, symbols
from crt.chemistry.naming import elements_in_residues
from crt.chemistry.particles import Particles, adopt
from crt.extras import require
from crt.files.atoms import Named, label_columns
from crt.files.lines import Lines, Rows
from crt.files.source import CutShortError, Frames, Source


@contextmanager
def _chemfiles() -> Iterator[Any]:
    """Give the library. It warns of each error before raising it, as a bare `BaseException`."""
    chemfiles = require("chemfiles", "trajectory")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", chemfiles.misc.ChemfilesWarning)
        try:
            yield chemfiles
        except chemfiles.ChemfilesError as error:
            raise ValueError(f"the file is damaged or cut short ({error})") from None


def file_frames(name: str, source: Source) -> Frames:
    """Give the frames of a file that chemfiles seeks in. `name` is its name for the format."""
    path = source.plain_path()
    if name == "DCD":
        _check_dcd_title(path)
    with _chemfiles() as chemfiles:
        trajectory = chemfiles.Trajectory(str(path), "r", name)
        source.resources.callback(trajectory.close)
        count = trajectory.nsteps

    def parse(step: int) -> Particles:
        with _chemfiles():
            return _particles(source, trajectory.read_step(step), name in ("Tinker", "PSF"))

    if count == 0:
        raise ValueError("the file is cut short: it has no whole frame")
    yield from (partial(parse, step) for step in range(count - 1))
    # chemfiles counts a last frame that is only partly written.
    try:
        last = parse(count - 1)
    except ValueError as error:
        raise CutShortError(str(error)) from None
    yield lambda: last


def _check_dcd_title(path: Path) -> None:
    """chemfiles believes the title's length and count of lines, and would crash."""
    with path.open("rb") as file:
        start = file.read(128)
    # Each record lies between two copies of its length. The first has 84 bytes.
    width = 4 if start[4:8] == b"CORD" else 8
    order: Literal["little", "big"] = "little" if start[0] else "big"
    title = 84 + 3 * width
    length = int.from_bytes(start[title - width : title], order)
    line_count = int.from_bytes(start[title : title + 4], order)
    if title + max(length, 80 * line_count) > path.stat().st_size:
        raise ValueError("the file is cut short or not DCD: its title does not fit in it")


def gro_frames(source: Source) -> Frames:
    """Split a GRO file into frames: a title, a count, the atoms and the box."""
    with source.open_text() as text:
        lines = Lines(text)
        first: Named = {}

        def parse(count: int, rows: Rows, box: str) -> Particles:
            body = "".join(block for _, block in rows)
            if re.match(r".{20} *-?\d+\.\d{4,} ", body):
                raise ValueError(
                    "only GRO with three decimals is read; convert it with gmx editconf"
                )
            frame = _parse_text(source, "GRO", f"\n{count}\n{body}{box.strip()}\n", False)
            if not first or len(first["name"]) != count:  # Else the atoms are the same ones.
                first.clear()
                first.update(_with_elements(_gro_labels(body), None))
            return frame.replaced(columns=first | frame.columns)

        box = ""
        while (title := lines.take()) and ((line := lines.take_filled()) or title.strip()):
            count = lines.count_in(line)
            rows, previous, box = lines.take_rows(count), box, lines.take_filled()
            # The format has fixed widths, so a box that is whole is as long as the one before.
            is_cut = not box.endswith("\n") and len(box) < len(previous.rstrip())
            if is_cut or len(box.split()) not in (3, 9):
                raise CutShortError(f"the file is cut short: line {lines.number} is not a box")
            yield partial(parse, count, rows, box)


def _gro_labels(rows: str) -> Named:
    """Take the fixed fields. chemfiles is slow to give them, and joins residues of one number."""
    fields = np.array(rows.splitlines(), "U15").view("U5").reshape(-1, 3)
    ids, residues, names = map(np.strings.strip, fields.T)
    return {"name": names, "residue": residues, "residue_id": ids.astype(np.int64)}


def sdf_frames(source: Source) -> Frames:
    """Give each molecule of an SDF or MOL file as a frame."""
    for lines in _records(source, lambda line: line.startswith("$$$$")):
        body = lines[1:] if lines[0].startswith("$$$$") else lines
        if any(map(str.strip, body)):
            if "V3000" in "".join(body[3:4]):
                raise ValueError("the V3000 form of SDF is not supported; save it as V2000")
            # What follows the connection table describes the molecule, and not its atoms.
            table = list(itertools.takewhile(lambda line: not line.startswith("M  END"), body))
            if len(table) == len(body):
                raise CutShortError("the file is cut short or not SDF: a molecule has no 'M  END'")
            yield partial(_parse_text, source, "SDF", "".join([*table, "M  END\n$$$$\n"]))


def mol2_frames(source: Source) -> Frames:
    """Give each molecule of a MOL2 file as a frame."""
    start = "@<TRIPOS>MOLECULE"
    for lines in _records(source, lambda line: line.startswith(start)):
        if lines[0].startswith(start):
            if not "".join(lines[2:3]).strip():  # chemfiles would crash.
                raise CutShortError("the file is cut short: a molecule has no number of atoms")
            yield partial(_parse_text, source, "MOL2", "".join(lines) + "\n")


def _records(source: Source, is_start: Callable[[str], bool]) -> Iterator[list[str]]:
    lines: list[str] = []
    with source.open_text() as text:
        for line in text:
            if lines and is_start(line):
                yield lines
                lines = []
            lines.append(line)
    yield lines


def _parse_text(source: Source, name: str, text: str, has_atoms: bool = True) -> Particles:
    with _chemfiles() as chemfiles:
        # chemfiles reads from these bytes but keeps no reference. Given text, it would read freed
        # memory.
        data = text.encode("ascii", "replace")
        with chemfiles.MemoryTrajectory(data, "r", name) as trajectory:
            return _particles(source, trajectory.read(), has_atoms, name)


def _particles(source: Source, frame: Any, has_atoms: bool, name: str = "") -> Particles:
    """Copy a frame's arrays, which chemfiles frees with the frame. Its lengths are in ångströms."""
    positions = np.array(frame.positions).reshape(-1, 3)
    columns = _atom_columns(source, frame, positions, name) if has_atoms else {}
    if frame.has_velocities() and np.any(frame.velocities):
        columns["velocity"] = np.array(frame.velocities)
    bonds = np.array(frame.topology.bonds, np.intp).reshape(-1, 2) if has_atoms else ()
    # chemfiles has the edges as columns.
    cell = np.array(frame.cell.matrix).T.round(10)
    return adopt(
        positions, columns, cell=cell if cell.any() else None, bonds=bonds if len(bonds) else None
    )


def _atom_columns(source: Source, frame: Any, positions: Any, format_name: str) -> Named:
    facts = [(atom.name, atom.type, atom.charge) for atom in frame.atoms]
    if not facts:
        raise ValueError("the file is cut short or has no atoms")
    names, types, charges = map(np.array, zip(*facts, strict=True))
    columns: Named = {"name": names} | ({"charge": charges} if charges.any() else {})
    if len(residues := frame.topology.residues):
        labels, ids = np.full(len(names), "", object), np.zeros(len(names), np.int64)
        for residue in residues:
            rows = list(residue.atoms)
            labels[rows], ids[rows] = residue.name, residue.id or 0
        columns |= {"residue": labels.astype(str), "residue_id": ids}

    # Only these formats give an atom's element as its type.
    numbers = atomic_numbers(types) if format_name in ("SDF", "MOL2") else None
    if numbers is None or (numbers == UNKNOWN).any():
        if "residue" not in columns:
            return columns | label_columns(source, names, positions)
        return _with_elements(columns, numbers)
    return {"element": symbols(numbers)} | columns


def _with_elements(columns: Named, stated: Any) -> Named:
    """Add the elements that the names in residues stand for. Beads get their names as types."""
    numbers = elements_in_residues(columns["name"], columns["residue"], stated)
    return (
        {"type": columns["name"]} if numbers is None else {"element": symbols(numbers)}
    ) | columns
