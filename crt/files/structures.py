"""PDB and CIF structures, parsed by gemmi."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from crt.chemistry.molecule import molecule
from crt.extras import require
from crt.files.particles import Frames
from crt.files.source import Source
from crt.scene.shapes.group import Group

_NO_ALTERNATIVE = "\0"


def pdb_frames(source: Source) -> Frames:
    """Split a PDB file into models. gemmi would hold them all at once, and stop at ``END``."""
    gemmi = require("gemmi", "molecule")

    def parse(first_line: int, records: list[str]) -> Group:
        try:
            structure = gemmi.read_pdb_string("".join(records))
        except (RuntimeError, ValueError) as error:
            where = f" (counting from line {first_line})" if first_line > 1 else ""
            raise ValueError(f"a record is damaged or cut short{where}: {error}") from error
        return _draw_model(structure[0], source.style)

    found = False
    for first_line, records in _pdb_models(source):
        found = True
        yield partial(parse, first_line, records)
    if not found:
        raise ValueError("the file has no ATOM or HETATM records")


def _pdb_models(source: Source) -> Iterator[tuple[int, list[str]]]:
    """Yield each model's first line number and its lines, with all but atoms blanked."""
    first_line, has_atoms, is_open = 1, False, False
    records: list[str] = []
    with source.open_text() as text:
        for number, line in enumerate(text, 1):
            is_atom = line.startswith(("ATOM", "HETATM"))
            if is_atom:
                _check_coordinates(number, line)
            records.append(line if is_atom else "\n")
            if has_atoms and line.startswith(("END", "MODEL")):
                yield first_line, records
                first_line, has_atoms, is_open, records = number + 1, False, False, []
            has_atoms |= is_atom
            is_open |= line.startswith("MODEL")
    if has_atoms and is_open and first_line > 1:
        raise ValueError("the file is cut short: its last MODEL has no ENDMDL")
    if has_atoms:
        yield first_line, records


def _check_coordinates(number: int, line: str) -> None:
    """gemmi reads whatever is in these columns, and takes what is not a number for zero."""
    try:
        float(line[30:38]), float(line[38:46]), float(line[46:54]), line.rstrip()[53]
    except (ValueError, IndexError):
        raise ValueError(
            f"line {number} is cut short or misaligned: x, y and z belong in columns 31 to 54"
        ) from None


def cif_frames(source: Source) -> Frames:
    """Give the models of an mmCIF file, or the unit cell of a small-molecule CIF."""
    gemmi = require("gemmi", "molecule")
    with source.open_text() as text:
        try:
            document = gemmi.cif.read_string(text.read())
        except (RuntimeError, ValueError) as error:
            raise ValueError(f"the file is cut short or not CIF ({error})") from error
    for block in document:
        if len(block.find_values("_atom_site_fract_x")) > 0:
            yield partial(_draw_cell, gemmi.make_small_structure_from_block(block), source.style)
            return
        structure = gemmi.make_structure_from_block(block)
        if len(structure) > 0:
            yield from (partial(_draw_model, model, source.style) for model in structure)
            return
    raise ValueError("the file has no complete _atom_site table")


def _draw_model(model: Any, style: str) -> Group:
    """Draw a model's atoms, keeping the first of a residue's alternative conformations."""
    positions, numbers = [], []
    for chain in model:
        kept: dict[str, str] = {}
        for residue in chain:
            place = str(residue.seqid)
            for atom in residue:
                alternative = atom.altloc
                if alternative in (_NO_ALTERNATIVE, kept.get(place, alternative)):
                    if alternative != _NO_ALTERNATIVE:
                        kept[place] = alternative
                    positions.append(atom.pos.tolist())
                    numbers.append(atom.element.atomic_number)
    return molecule(positions, numbers, style=style)


def _draw_cell(crystal: Any, style: str) -> Group:
    if not crystal.cell.is_crystal():
        raise ValueError("the file has fractional coordinates but no unit cell")
    sites = crystal.get_all_unit_cell_sites()
    positions = [crystal.cell.orthogonalize(s.fract.wrap_to_unit()).tolist() for s in sites]
    return molecule(positions, [site.element.atomic_number for site in sites], style=style)
