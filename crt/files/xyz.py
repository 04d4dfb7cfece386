"""``.xyz``: a chemist's atoms, plain or extended, or a surveyor's points."""

from __future__ import annotations

import itertools
import re
from functools import partial

from crt.files.columns import Rows, atom_count, atom_rows, filled, is_number
from crt.files.particles import Frames, atoms, particles
from crt.files.source import Source
from crt.files.tables import read_table
from crt.scene.shapes.group import Group

_PROPERTIES = re.compile(r"""\bProperties\s*=\s*["']?([^\s"']+)""", re.IGNORECASE)
_PROPERTY = re.compile(r"([^:]+):[SRIL]:(\d+)", re.IGNORECASE)
# LAMMPS writes this comment, and numbered types where the elements belong.
_LAMMPS_COMMENT = "Atoms. Timestep:"


def xyz_frames(source: Source) -> Frames:
    """Split a file of atoms into frames, or give a table of points as one frame."""
    if not _holds_atoms(source):
        yield partial(read_table, source)
        return
    with source.open_text() as text:
        lines = enumerate(text, 1)
        first_line = next(filled(lines), None)
        while first_line:
            count = atom_count(*first_line)
            _, comment = next(lines, (0, ""))
            rows, first_line = atom_rows(lines, count)
            yield partial(_parse_frame, comment, rows, source.style)


def _holds_atoms(source: Source) -> bool:
    """Atoms come after a count and a comment, and start with an element. Points may be counted."""
    with source.open_text() as text:
        start = itertools.dropwhile(str.isspace, text)
        count, comment = next(start, ""), next(start, "")
        row = next(itertools.dropwhile(str.isspace, start), "").split()
    if not count.strip().isdecimal():
        return False
    if _PROPERTIES.search(comment) or int(count) == 0:
        return True
    words = comment.split()
    if len(words) >= 3 and all(map(is_number, words)) and len(row) in (0, len(words)):
        return False
    return not row or row[0][0].isalpha() or (row[0].isdecimal() and len(row) >= 4)


def _parse_frame(comment: str, rows: Rows, style: str) -> Group:
    columns = _first_columns(comment)
    if "pos" not in columns:
        raise ValueError("Properties names no 'pos' column")
    positions = rows.numbers([columns["pos"] + axis for axis in range(3)])
    label_column = next((columns[n] for n in ("species", "element", "z") if n in columns), None)
    labels = None if label_column is None else rows.words(label_column)
    radius = rows.numbers([columns["radius"]])[:, 0] if "radius" in columns else None

    if labels is None:
        labels = rows.words(columns["type"]) if "type" in columns else None
    elif radius is None and not (_LAMMPS_COMMENT in comment and all(map(str.isdecimal, labels))):
        return atoms(positions, labels, style)
    return particles(positions, labels, radius)


def _first_columns(comment: str) -> dict[str, int]:
    """Where each property starts in a row."""
    declared = _PROPERTIES.search(comment)
    properties = _PROPERTY.findall(declared[1]) if declared else []
    if not properties:
        return {"species": 0, "pos": 1}
    starts = itertools.accumulate((int(width) for _, width in properties), initial=0)
    return {name.lower(): start for (name, _), start in zip(properties, starts, strict=False)}
