"""``.xyz``: a chemist's atoms, plain or extended, or a surveyor's points."""

import itertools
import re
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.elements import SYMBOLS
from crt.chemistry.particles import Particles, adopt
from crt.files.atoms import Named, label_columns
from crt.files.clouds import scaled_colors
from crt.files.lines import Lines, Rows
from crt.files.rows import Layout, is_number
from crt.files.source import Frames, Source
from crt.files.tables import read_table

# A column's name, its kind, and how many cells it takes.
type Property = tuple[str, type, int]

_PROPERTY = re.compile(r"([^:]+):([SRIL]):(\d+)", re.IGNORECASE)
_KINDS = {"S": object, "R": float, "I": int, "L": bool}
_LABEL_COLUMNS = ("species", "element", "Z")
# Extended XYZ files spell these in either case.
_KNOWN_COLUMNS = {n.lower(): n for n in (*_LABEL_COLUMNS, "pos", "type", "radius", "color")}
# LAMMPS writes this comment, and numbered types where the elements belong.
_LAMMPS_COMMENT = "Timestep:"
_MAX_CELLS = 100_000


def xyz_frames(source: Source) -> Frames:
    """Split a file of atoms into frames, or give a table of points as one frame."""
    with source.open_text() as text:
        start = itertools.dropwhile(str.isspace, text)
        count, comment = next(start, "").split(), next(start, "")
        row = next(itertools.dropwhile(str.isspace, start), "").split()
    if _is_tinker_row(comment.split()) or _is_tinker_row(row):
        raise ValueError("this looks like Tinker's XYZ, not the usual one; pass format='tinker'")
    if not source.columns and _holds_frames(count, comment, row):
        yield from _counted_frames(source)
    else:
        yield partial(_read_uncounted, source, _is_atom_row(count))


def _is_atom_row(words: list[str]) -> bool:
    return len(words) >= 4 and words[0].title() in SYMBOLS and all(map(is_number, words[1:4]))


def _is_tinker_row(words: list[str]) -> bool:
    """Tinker writes an index, a name, x, y, z and a type."""
    if len(words) < 6 or words[0] != "1" or not words[1][0].isalpha():
        return False
    return all(map(is_number, words[2:5])) and words[5].isdecimal()


def _holds_frames(count: list[str], comment: str, row: list[str]) -> bool:
    """Atoms come after a count and a comment, and start with an element. Points may be counted."""
    if not count or not count[0].isdecimal() or (len(count) > 1 and is_number(count[1])):
        return False
    if len(count) > 1:  # This may be the title of a table, or its first row.
        return len(row) >= 4 and row[0][0].isalpha() and sum(map(is_number, count)) < 3
    if _value(comment, "Properties") or int(count[0]) == 0:
        return True
    words = comment.split()
    if len(words) >= 3 and all(map(is_number, words)) and len(row) in (0, len(words)):
        return False
    return not row or row[0][0].isalpha() or (row[0].isdecimal() and len(row) >= 4)


def _read_uncounted(source: Source, starts_with_atom: bool) -> Particles:
    """Read a table, whose rows are atoms if they start with an element."""
    points = read_table(source)
    if not starts_with_atom or "column_1" not in points.columns:
        return points
    return adopt(points.positions, label_columns(source, points["column_1"], points.positions))


def _counted_frames(source: Source) -> Frames:
    with source.open_text() as text:
        lines = Lines(text)
        line = lines.take_filled()
        while line:
            count = lines.count_in(line)
            comment = lines.take()
            rows = lines.take_rows(count, 3)
            parse = partial(_parse_frame, source, comment, rows)
            line = yield from lines.take_after_frame(parse)
            if sum(map(is_number, line.split())) >= 3:
                raise lines.surplus_row(count)
            yield parse


def _value(comment: str, key: str) -> str:
    """The value of ``key=value`` in an extended XYZ comment, or an empty string."""
    found = re.search(
        rf"""(?i)\b{key}\s*=\s*(?:"([^"]*)"|'([^']*)'|(\[.*?\](?![,\]])|\S+))""", comment
    )
    return found[found.lastindex or 0] if found else ""


def _vectors(comment: str, key: str, count: int) -> NDArray[np.float64] | None:
    words = re.sub(r"[\[\],]", " ", _value(comment, key)).split()
    if words and (len(words) != 3 * count or not all(map(is_number, words))):
        raise ValueError(f"{key} must hold {3 * count} numbers, not {' '.join(words)[:80]!r}")
    return np.array(words, float).reshape(count, 3) if words else None


def _properties(comment: str, first_row: list[str]) -> list[Property]:
    declared = _PROPERTY.findall(_value(comment, "Properties"))
    if sum(int(width) for _, _, width in declared) > _MAX_CELLS:
        raise ValueError(f"Properties names more than {_MAX_CELLS:,} cells in a row")
    if declared:
        return [
            (_KNOWN_COLUMNS.get(name.lower(), name), _KINDS[kind.upper()], int(width))
            for name, kind, width in declared
        ]
    # Spare cells are read as text, since some rows may lack them.
    spare = [(f"column_{place}", object, 1) for place in range(5, len(first_row) + 1)]
    return [("label", object, 1), ("pos", float, 3), *spare]


def _parse_frame(source: Source, comment: str, rows: Rows) -> Particles:
    columns = _parse_rows(_properties(comment, rows.first_cells()), rows)
    positions = columns.pop("pos")
    name = next((name for name in ("label", *_LABEL_COLUMNS) if name in columns), None)
    if name is not None:
        labels = columns.pop(name) if name in ("label", "element") else columns[name]
        if _LAMMPS_COMMENT in comment and np.strings.isdecimal(labels.astype(str)).all():
            columns["type"] = labels.astype(int)
        else:
            found = label_columns(source, labels, positions)
            columns = found | columns
    if "color" in columns and columns["color"].shape[1:] == (3,):
        columns["color"] = scaled_colors(columns["color"])
    cell, origin = _vectors(comment, "Lattice", 3), _vectors(comment, "Origin", 1)
    return adopt(positions, columns, cell=cell, origin=np.zeros(3) if origin is None else origin[0])


def _parse_rows(properties: list[Property], rows: Rows) -> Named:
    if ("pos", float, 3) not in properties:
        raise ValueError("Properties names no 'pos:R:3' column")
    cells = [(name, kind) for name, kind, width in properties for _ in range(width)]
    kinds = [object if kind is bool else kind for _, kind in cells]
    required = [place for place, (name, _) in enumerate(cells) if name == "pos"]
    parsed = iter(Layout(kinds, required, is_ragged=True).parse(rows))
    columns = {}
    for name, kind, width in properties:
        parts = list(itertools.islice(parsed, width))
        values = parts[0] if width == 1 else np.column_stack(parts)
        if kind is bool:
            values = np.isin(values, ("T", "True", "true", "TRUE", "1"))
        columns[name] = _as_numbers(values) if name.startswith("column_") else values
    return columns


def _as_numbers(texts: NDArray[Any]) -> NDArray[Any]:
    try:
        return np.where(texts == "", "nan", texts).astype(float)
    except ValueError:
        return texts
