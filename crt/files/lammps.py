"""LAMMPS text dumps."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray

from crt.files.columns import NumberedLines, Rows, atom_count, atom_rows, filled
from crt.files.particles import Frames, atoms, particles
from crt.files.source import Source
from crt.scene.shapes.group import Group

# What follows x, y and z in a column's name: wrapped, scaled, unwrapped, or scaled and unwrapped.
_POSITION_SUFFIXES = ("", "s", "u", "su")

# The words after "ITEM: BOX BOUNDS", and the three rows below them.
Box = tuple[list[str], Rows]


def dump_frames(source: Source) -> Frames:
    """Split a dump into frames."""
    with source.open_text() as text:
        lines = filled(enumerate(text, 1))
        first_line = next(lines, None)
        while first_line:
            number, line = first_line
            if line.split()[:1] != ["ITEM:"]:
                raise ValueError(f"line {number}: expected 'ITEM:', found {line.strip()[:40]!r}")
            count, box, names = _read_header(line, lines)
            rows, first_line = atom_rows(lines, count)
            yield partial(_parse_frame, box, names, rows, source.style)


def _read_header(line: str, lines: NumberedLines) -> tuple[int, Box | None, list[str]]:
    """Read from `line` through ``ITEM: ATOMS``, giving the count, the box and the column names."""

    def take() -> tuple[int, str]:
        numbered = next(lines, None)
        if numbered is None:
            raise ValueError("the file is cut short: its last frame has no 'ITEM: ATOMS'")
        return numbered

    count, box = None, None
    while (words := line.split())[:2] != ["ITEM:", "ATOMS"]:
        if words[1:] == ["NUMBER", "OF", "ATOMS"]:
            count = atom_count(*take())
        elif words[1:3] == ["BOX", "BOUNDS"]:
            box = words[3:], Rows.of([take(), take(), take()])
        _, line = take()
    if count is None:
        raise ValueError("a frame has no 'ITEM: NUMBER OF ATOMS'")
    return count, box, words[2:]


def _parse_frame(box: Box | None, names: list[str], rows: Rows, style: str) -> Group:
    def numbers(name: str) -> NDArray[np.float64]:
        return rows.numbers([names.index(name)])[:, 0]

    if rows.lines and len(rows.lines[-1].split()) < len(names):
        raise ValueError(f"line {rows.line_numbers[-1]} is cut short")
    # Parallel runs write atoms in any order; sorting keeps a row the same atom in every frame.
    order = np.argsort(numbers("id"), kind="stable") if "id" in names else slice(None)
    positions = _positions(box, names, rows)[order]
    label = next((name for name in ("element", "typelabel", "type") if name in names), None)
    labels = rows.words(names.index(label))[order] if label else None

    if "radius" in names:
        return particles(positions, labels, numbers("radius")[order])
    if "diameter" in names:
        return particles(positions, labels, numbers("diameter")[order] / 2)
    if label == "element" and labels is not None:
        return atoms(positions, labels, style)
    return particles(positions, labels)


def _positions(box: Box | None, names: list[str], rows: Rows) -> NDArray[np.float64]:
    suffix = next((s for s in _POSITION_SUFFIXES if {f"x{s}", f"y{s}"} <= set(names)), None)
    if suffix is None:
        raise ValueError(f"the atoms have no x y z, xs ys zs or xu yu zu, only {' '.join(names)!r}")
    values = rows.numbers([names.index(a + suffix) for a in "xyz" if a + suffix in names])
    values = np.pad(values, [(0, 0), (0, 3 - values.shape[1])])  # A 2-D run has no z.
    if "s" not in suffix:
        return values
    if box is None:
        raise ValueError("a frame has scaled coordinates but no 'ITEM: BOX BOUNDS'")
    origin, edges = _cell(*box)
    return origin + values @ edges


def _cell(words: list[str], rows: Rows) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The origin and, as rows, the edge vectors of the simulation box."""
    if "abc" in words:
        general = rows.numbers([0, 1, 2, 3])
        return general[:, 3], general[:, :3]
    low, high = rows.numbers([0, 1]).T
    xy, xz, yz = rows.numbers([2])[:, 0] if "xy" in words else (0.0, 0.0, 0.0)
    # For a tilted box, the file gives the bounds of the upright box around it.
    overhangs = np.array([[0, xy, xz, xy + xz], [0, yz, 0, 0], [0, 0, 0, 0]])
    low, high = low - overhangs.min(axis=1), high - overhangs.max(axis=1)
    return low, np.diag(high - low) + np.array([[0, 0, 0], [xy, 0, 0], [xz, yz, 0]])
