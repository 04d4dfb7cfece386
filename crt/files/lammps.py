"""LAMMPS text dumps."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.cell import Reals
from crt.chemistry.particles import Particles, adopt
from crt.files.atoms import Named, label_columns
from crt.files.lines import Lines, Rows
from crt.files.rows import Layout, is_number
from crt.files.source import CutShortError, Frames, Source

# What may follow x, y or z in a column's name: wrapped, scaled, unwrapped, or scaled and unwrapped.
_POSITION_SUFFIXES = ("", "s", "u", "su")
_WHOLE_COLUMNS = ("id", "type", "mol", "proc", "procp1", "ix", "iy", "iz")

# The words after "ITEM: BOX BOUNDS", and the three rows below them.
type Box = tuple[list[str], Rows]


def dump_frames(source: Source) -> Frames:
    """Split a dump into frames."""
    with source.open_text() as text:
        lines = Lines(text)
        line = lines.take_filled()
        if not line.lstrip().startswith("ITEM:"):
            raise ValueError(f"line {lines.number}: expected 'ITEM:', found {line.strip()[:40]!r}")
        while line:
            count, box, names = _read_header(line, lines)
            rows = lines.take_rows(count, len(names))
            parse = partial(_parse_frame, source, box, names, rows)
            line = yield from lines.take_after_frame(parse)
            if not "ITEM:".startswith(line.strip()[:5]):
                raise lines.surplus_row(count)
            yield parse


def _read_header(line: str, lines: Lines) -> tuple[int, Box | None, list[str]]:
    """Read from `line` through ``ITEM: ATOMS``, giving the count, the box and the column names."""
    count, box = None, None
    while (words := line.split())[:2] != ["ITEM:", "ATOMS"]:
        if not line:
            raise CutShortError("the file is cut short: its last frame has no 'ITEM: ATOMS'")
        if words[1:] == ["NUMBER", "OF", "ATOMS"]:
            count = lines.count_in(lines.take_filled())
        elif words[1:3] == ["BOX", "BOUNDS"]:
            box = words[3:], lines.take_rows(3)
        line = lines.take_filled()
    if count is None:
        raise ValueError("a frame has no 'ITEM: NUMBER OF ATOMS'")
    return count, box, words[2:]


def _parse_frame(source: Source, box: Box | None, names: list[str], rows: Rows) -> Particles:
    names = source.columns or names
    axes = _position_names(names)
    first = dict(zip(names, rows.first_cells(), strict=False))
    kinds = [_kind(name, first.get(name, "0"), name in axes) for name in names]
    required = [names.index(name) for name in axes]
    columns = dict(zip(names, Layout(kinds, required, is_ragged=True).parse(rows), strict=True))
    if "id" in columns:
        _sort_by_id(columns)

    origin, cell = (np.zeros(3), None) if box is None else _cell(*box)
    positions = _positions(columns, axes, origin, cell)
    if "element" in columns:
        labels = label_columns(source, columns.pop("element"), positions)
        # Labels that are no elements stay under the file's own name, and still choose the colours.
        columns |= {"element": labels["type"]} if "type" in labels else labels
    return adopt(positions, columns, cell=cell, origin=origin)


def _kind(name: str, first_cell: str, is_position: bool) -> type:
    if not is_position and (name in ("element", "typelabel") or not is_number(first_cell)):
        return object
    return int if name in _WHOLE_COLUMNS or name.startswith("i_") else float


def _sort_by_id(columns: Named) -> None:
    """Parallel runs write atoms in any order. Sorting keeps a row the same atom in every frame."""
    ids = columns["id"]
    if not (ids[1:] >= ids[:-1]).all():
        order = _sorting_order(ids)
        for name, values in columns.items():
            columns[name] = values.take(order)


def _sorting_order(ids: NDArray[Any]) -> NDArray[np.integer[Any]]:
    """Ids nearly always run from 1 to their count, and then each says where its row goes."""
    if ids.dtype.kind == "i" and ids.min() == 1 and ids.max() == len(ids):
        order = np.full(len(ids) + 1, -1, np.int32)
        order[ids] = np.arange(len(ids), dtype=np.int32)
        if order[1:].min() == 0:
            return order[1:].astype(np.intp)
    return np.argsort(ids)


def _position_names(names: list[str]) -> list[str]:
    """The column of each axis. Those of one kind are preferred, and a 2-D run has no z."""
    suffixes = sorted(_POSITION_SUFFIXES, key=lambda s: -sum(a + s in names for a in "xyz"))
    found = [next((axis + s for s in suffixes if axis + s in names), "") for axis in "xyz"]
    if not all(found[:2]):
        raise ValueError(f"the atoms have no x y z, xs ys zs or xu yu zu, only {' '.join(names)!r}")
    return [name for name in found if name]


def _positions(columns: Named, axes: list[str], origin: Reals, cell: Reals | None) -> NDArray[Any]:
    """Cartesian positions. The columns x, y and z are removed, as the positions stand for them."""
    positions = np.zeros((len(columns[axes[0]]), 3))
    for axis, name in enumerate(axes):
        positions[:, axis] = columns.pop(name) if len(name) == 1 else columns[name]
    is_scaled = np.array([name[1:2] == "s" for name in [*axes, ""][:3]])
    if not is_scaled.any():
        return positions
    if cell is None:
        raise ValueError("a frame has scaled coordinates but no 'ITEM: BOX BOUNDS'")
    # In a tilted box, a scaled axis depends on the fractions along the other axes too.
    to_given = np.where(is_scaled, np.eye(3), cell)
    fractions = (positions - origin * ~is_scaled) @ np.linalg.pinv(to_given)
    return np.where(is_scaled, origin + fractions @ cell, positions)


def _cell(words: list[str], rows: Rows) -> tuple[Reals, Reals]:
    """The origin and, as rows, the edge vectors of the simulation box."""
    width = 4 if "abc" in words else 3 if "xy" in words else 2
    table = np.column_stack(Layout([float] * width, range(width), is_ragged=True).parse(rows))
    if "abc" in words:
        return table[:, 3], table[:, :3]
    low, high = table[:, :2].T
    xy, xz, yz = table[:, 2] if "xy" in words else (0.0, 0.0, 0.0)
    # For a tilted box, the file gives the bounds of the upright box around it.
    overhangs = np.array([[0, xy, xz, xy + xz], [0, yz, 0, 0], [0, 0, 0, 0]])
    low, high = low - overhangs.min(axis=1), high - overhangs.max(axis=1)
    return low, np.diag(high - low) + np.array([[0, 0, 0], [xy, 0, 0], [xz, yz, 0]])
