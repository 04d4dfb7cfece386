"""PDB files. gemmi parses the records, one model at a time."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.elements import UNKNOWN, atomic_numbers, symbols
from crt.chemistry.graphs import Indices, distinct_pairs
from crt.chemistry.naming import elements_in_residues
from crt.chemistry.particles import Defaults, Particles, adopt
from crt.extras import require
from crt.files.atoms import Named
from crt.files.residues import Range, cell_of, secondary_structure
from crt.files.source import CutShortError, Frames, Source

_CHARGE = re.compile(r"\d[-+]")
# Hybrid-36 serial numbers go on from 99999 with A0000.
_DECIMAL_SERIALS, _FIRST_LETTERED_SERIAL = 100_000, 10 * 36**4


@dataclass
class _Model:
    """The lines that describe one frame. `header` holds its CRYST1, HELIX and SHEET records."""

    header: list[str]
    atoms: list[str] = field(default_factory=list)
    line_numbers: list[int] = field(default_factory=list)
    connections: list[str] = field(default_factory=list)


def pdb_frames(source: Source) -> Frames:
    """Split a PDB file into models. gemmi would hold them all at once, and stop at ``END``."""
    require("gemmi", "molecule")

    @cache
    def all_connections() -> list[str]:
        """CONECT records come after the last model, and hold for them all."""
        with source.open_text() as text:
            return list(dict.fromkeys(line for line in text if line.startswith("CONECT")))

    yield from (partial(_parse_model, model, all_connections) for model in _models(source))


def _models(source: Source) -> Iterator[_Model]:
    model, is_first, is_open = _Model([]), True, False
    with source.open_text() as text:
        for number, line in enumerate(text, 1):
            if line.startswith(("ATOM", "HETATM")):
                if len(line) < 54 and not line.endswith("\n"):
                    raise CutShortError(f"line {number} is cut short")
                model.atoms.append(line)
                model.line_numbers.append(number)
            elif line.startswith("CONECT"):
                model.connections.append(line)
            elif line.startswith(("HELIX", "SHEET")):
                model.header = [*model.header, line]
            elif line.startswith("CRYST1"):
                model.header = [*(old for old in model.header if old[0] != "C"), line]
            elif line.startswith(("END", "MODEL")):
                if model.atoms:
                    yield model
                    model, is_first = _Model(model.header), False
                is_open = line.startswith("MODEL")
    if model.atoms and is_open and not is_first:
        raise CutShortError("the file is cut short: its last MODEL has no ENDMDL")
    if model.atoms:
        yield model
    elif is_first:
        raise ValueError("the file has no ATOM or HETATM records")


def _parse_model(model: _Model, all_connections: Callable[[], list[str]]) -> Particles:
    gemmi = require("gemmi", "molecule")
    records = map(_record, range(len(model.atoms)), model.line_numbers, model.atoms, strict=False)
    header = "".join(line[:72].rstrip() + "\n" for line in model.header)
    try:
        structure = gemmi.read_pdb_string(header + "".join(records))
    except RuntimeError as error:
        raise ValueError(f"a record is damaged: {error}") from error
    atoms = gemmi.FlatStructure(structure)
    order = np.argsort(atoms.serials)
    columns: Named = {
        "name": _texts(atoms.atom_names[order]),
        # Force fields run a residue's name on into column 21, which gemmi gives to the chain.
        "residue": np.array([line[17:21].strip() for line in model.atoms]),
        "residue_id": atoms.resnums[order],
        "insertion_code": _texts(atoms.icodes[order]),
        "chain": _texts(atoms.chain_ids[order]),
        "altloc": _texts(atoms.altlocs[order]),
        "occupancy": atoms.occ[order],
        "b_factor": atoms.b_iso[order],
        "charge": atoms.charge[order],
        "hetero": atoms.het_flags[order] == ord("H"),
    }
    numbers = _elements(model.atoms, columns, atoms.pos[order])
    kinds = {"type": columns["name"]} if numbers is None else {"element": symbols(numbers)}
    columns = kinds | columns
    if ranges := _ranges(structure):
        columns["secondary_structure"] = secondary_structure(columns, ranges)
    return adopt(
        atoms.pos[order],
        columns,
        cell=cell_of(structure.cell),
        bonds=_bonds(model.atoms, model.connections or all_connections()),
        defaults=Defaults({}, bonds_are_partial=True),
    )


def _record(row: int, number: int, line: str) -> str:
    """An atom's record, numbered by its row, and without what old files keep after column 66.

    gemmi groups the atoms by residue, and the serial number leads back to the file's order.
    """
    try:  # gemmi would take whatever is not a number for zero.
        float(line[30:38]), float(line[38:46]), float(line[46:54]), line.rstrip()[53]
    except ValueError, IndexError:
        raise ValueError(
            f"line {number} is cut short or misaligned: x, y and z belong in columns 31 to 54"
        ) from None
    serial = (
        row
        if row < _DECIMAL_SERIALS
        else np.base_repr(row - _DECIMAL_SERIALS + _FIRST_LETTERED_SERIAL, 36)
    )
    kind = "HETATM" if line[0] == "H" else "ATOM  "
    charge = line[78:80] if _CHARGE.match(line, 78) else ""
    return f"{kind}{serial:>5}{line[11:20]} {line[21:66].rstrip():<57}{charge}\n"


def _texts(codes: NDArray[Any]) -> NDArray[np.str_]:
    """Strings from gemmi's rows of character codes."""
    rows = np.where(codes > ord(" "), codes, 0).astype(np.uint32).reshape(len(codes), -1)
    width = max(np.flatnonzero(rows.any(axis=0)), default=0) + 1
    return np.ascontiguousarray(rows[:, :width]).view(f"U{width}")[:, 0]


def _elements(lines: list[str], columns: Named, positions: NDArray[Any]) -> Indices | None:
    """Take each element from columns 77 and 78, or else from the atom's name."""
    written = [line[76:78].strip() for line in lines]
    numbers = atomic_numbers([symbol if symbol.isalpha() else "" for symbol in written])
    if (numbers != UNKNOWN).all():
        return elements_in_residues(columns["name"], columns["residue"], numbers)
    fields = [line[12:16] for line in lines]
    # By the standard, only a two-letter element or a four-letter name starts in column 13.
    if any(name[0] == " " for name in fields):
        fields = [name.title() if name[0].isalpha() and name[3] == " " else name for name in fields]
    return elements_in_residues(
        np.strings.strip(np.array(fields)), columns["residue"], numbers, positions
    )


def _ranges(structure: Any) -> list[Range]:
    spans = [("helix", helix) for helix in structure.helices]
    spans += [("sheet", strand) for sheet in structure.sheets for strand in sheet.strands]
    ranges = [
        (kind, span.start.chain_name, span.start.res_id.seqid.num, span.end.res_id.seqid.num)
        for kind, span in spans
    ]
    return [found for found in ranges if None not in found]


def _bonds(atoms: list[str], connections: list[str]) -> Indices | None:
    """The rows that CONECT records join. A serial number that several atoms share joins none."""
    if not connections:
        return None
    row_of: dict[str, int] = {}
    for row, line in enumerate(atoms):
        serial = line[6:11].strip()
        row_of[serial] = -1 if serial in row_of else row
    pairs = []
    for line in connections:
        first, *others = (
            row_of.get(line[at : at + 5].strip() or "-", -1) for at in range(6, 31, 5)
        )
        pairs += [(first, other) for other in others if min(first, other) >= 0]
    return distinct_pairs(np.array(pairs)) if pairs else None
