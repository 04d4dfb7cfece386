"""CIF files, parsed by gemmi: macromolecules in mmCIF, and the unit cells of crystals."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.cell import ON_A_FACE
from crt.chemistry.elements import UNKNOWN, atomic_numbers, symbols
from crt.chemistry.graphs import Indices, distinct_pairs
from crt.chemistry.naming import elements_in_residues
from crt.chemistry.neighbors import pairs_within
from crt.chemistry.particles import Particles, adopt
from crt.extras import require
from crt.files.atoms import Named
from crt.files.residues import Range, cell_of, secondary_structure
from crt.files.source import Frames, Source

# Each column's kind, and the items of _atom_site that may hold it, in order of preference.
_COLUMNS: dict[str, tuple[Any, ...]] = {
    "name": (str, "auth_atom_id", "label_atom_id"),
    "residue": (str, "auth_comp_id", "label_comp_id"),
    "residue_id": (int, "auth_seq_id", "label_seq_id"),
    "insertion_code": (str, "pdbx_PDB_ins_code"),
    "chain": (str, "auth_asym_id", "label_asym_id"),
    "altloc": (str, "label_alt_id"),
    "occupancy": (float, "occupancy"),
    "b_factor": (float, "B_iso_or_equiv"),
    "charge": (int, "pdbx_formal_charge"),
}
_CELL_ITEMS = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")
# In ångströms. Atoms closer than this share one site.
_SAME_SITE = 0.05
# The columns that identify an atom, and their values for the two ends of a bond.
_ADDRESS = ("chain", "residue_id", "name", "insertion_code", "altloc")
type Link = tuple[tuple[str, ...], tuple[str, ...]]


def cif_frames(source: Source) -> Frames:
    """Give the models of an mmCIF file, or the unit cell of each crystal in a CIF."""
    gemmi = require("gemmi", "molecule")
    with source.open_text() as text:
        try:
            document = gemmi.cif.read_string(text.read())
        except (RuntimeError, ValueError) as error:
            raise ValueError(f"the file is cut short or not CIF ({error})") from error
    crystals = [block for block in document if len(block.find_values("_atom_site_fract_x"))]
    molecules = [block for block in document if len(block.find_values("_atom_site.Cartn_x"))]
    if not crystals and not molecules:
        raise ValueError("the file has no complete _atom_site table")
    for block in crystals:
        yield partial(_unit_cell, source, gemmi.make_small_structure_from_block(block))
    for block in molecules[:1]:
        atoms, links = _atoms(gemmi, block), _links(block)
        models = _item(block, int, "pdbx_PDB_model_num")
        for model in () if models is None else dict.fromkeys(models.tolist()):
            yield partial(_model, atoms, links, models, model)
        if models is None:
            yield partial(_linked, atoms, links)


def _model(atoms: Particles, links: list[Link], models: Any, model: int) -> Particles:
    return _linked(atoms[models == model], links)


def _links(block: Any) -> list[Link]:
    """The covalent and metal bonds of _struct_conn, but for those to copies made by symmetry."""
    items = ["conn_type_id"]
    for end in ("ptnr1", "ptnr2"):
        items += [f"{end}_{item}" for item in ("auth_asym_id", "auth_seq_id", "label_atom_id")]
        items += [f"?pdbx_{end}_PDB_ins_code", f"?pdbx_{end}_label_alt_id", f"?{end}_symmetry"]
    table = block.find("_struct_conn.", items)
    rows = [[row.str(n) if row.has(n) else "" for n in range(len(items))] for row in table]
    return [
        (tuple(row[1:6]), tuple(row[7:12]))
        for row in rows
        if row[0].startswith(("covale", "disulf", "metalc")) and row[6] == row[12]
    ]


def _linked(atoms: Particles, links: list[Link]) -> Particles:
    """Give the atoms the bonds that the file lists. Distances supply the rest."""
    if not links or not set(_ADDRESS[:3]) <= set(atoms.columns):
        return atoms
    rows = np.flatnonzero(np.isin(atoms["name"], list({end[2] for link in links for end in link})))
    blank = np.full(len(atoms), "")
    parts = [atoms.columns.get(name, blank)[rows].astype(str).tolist() for name in _ADDRESS]
    row_of = dict(zip(zip(*parts, strict=True), rows.tolist(), strict=True))
    pairs: Indices = np.array([[row_of.get(end, -1) for end in link] for link in links])
    bonds = distinct_pairs(pairs[(pairs >= 0).all(axis=1)])
    return atoms.replaced(bonds=bonds, defaults=atoms.defaults._replace(bonds_are_partial=True))


def _item(block: Any, kind: type, *names: str) -> NDArray[Any] | None:
    """The first of these items that _atom_site has. A missing value is "", 0 or NaN."""
    for name in names:
        if len(column := block.find_values(f"_atom_site.{name}")):
            texts = [column.str(row) for row in range(len(column))]
            if kind is str:
                return np.array(texts)
            return np.array([text or ("0" if kind is int else "nan") for text in texts], kind)
    return None


def _atoms(gemmi: Any, block: Any) -> Particles:
    """The rows of _atom_site in order. gemmi's structures regroup them, and need more items."""
    axes = [_item(block, float, f"Cartn_{axis}") for axis in "xyz"]
    found = {name: _item(block, *items) for name, items in _COLUMNS.items()}
    columns: Named = {name: values for name, values in found.items() if values is not None}
    if any(values is None for values in axes):
        raise ValueError("_atom_site lacks Cartn_y or Cartn_z")
    if (records := _item(block, str, "group_PDB")) is not None:
        columns["hetero"] = records == "HETATM"

    numbers = None
    if (written := _item(block, str, "type_symbol")) is not None:
        numbers = atomic_numbers(written)
    if {"name", "residue"} <= set(columns):
        numbers = elements_in_residues(columns["name"], columns["residue"], numbers)
    if numbers is not None:
        columns = {"element": symbols(np.maximum(numbers, 0))} | columns
    if {"chain", "residue_id"} <= set(columns) and (ranges := _ranges(block)):
        columns["secondary_structure"] = secondary_structure(columns, ranges)

    parameters = [gemmi.cif.as_number(block.find_value(f"_cell.{n}") or "?") for n in _CELL_ITEMS]
    cell = cell_of(gemmi.UnitCell(*parameters)) if np.min(parameters) > 0 else None
    return adopt(np.column_stack(axes), columns, cell=cell)


def _ranges(block: Any) -> list[Range]:
    naming = "auth" if len(block.find_values("_atom_site.auth_seq_id")) else "label"
    items = [f"beg_{naming}_asym_id", f"beg_{naming}_seq_id", f"end_{naming}_seq_id"]
    kinds = {"HELX": "helix", "STRN": "sheet"}
    rows = [(kinds.get(r[3][:4]), r) for r in block.find("_struct_conf.", [*items, "conf_type_id"])]
    rows += [("sheet", row) for row in block.find("_struct_sheet_range.", items)]
    return [
        (kind, row.str(0), int(row[1]), int(row[2]))
        for kind, row in rows
        if kind and row.str(1) and row.str(2)
    ]


def _unit_cell(source: Source, crystal: Any) -> Particles:
    """Fill the cell by symmetry. A site that elements share appears once, as its main element."""
    cell = cell_of(crystal.cell)
    if cell is None:
        raise ValueError("the file has fractional coordinates but no unit cell")
    if not crystal.symops and crystal.spacegroup is None:
        _set_space_group(source, crystal)
    sites = crystal.get_all_unit_cell_sites()
    places = np.array([site.fract.tolist() for site in sites])
    positions = (places - np.floor(places + ON_A_FACE)) @ cell
    names = np.array([site.label for site in sites])
    given = np.array([site.element.atomic_number or UNKNOWN for site in sites])
    numbers = elements_in_residues(names, np.full(len(names), ""), given)
    columns = {
        "element": symbols(np.zeros_like(given) if numbers is None else numbers),
        "name": names,
        "occupancy": np.array([site.occ for site in sites]),
        "b_factor": np.array([8 * np.pi**2 * site.u_iso for site in sites]),
    }
    # Disorder groups are alternative conformations. A negative one overlaps its own images.
    if (groups := np.array([site.disorder_group for site in sites])).max() > 0:
        columns["altloc"] = np.where(groups > 0, groups.astype(str), "")
    if not np.isfinite(positions).all():
        raise ValueError("a site's fractional coordinates are not numbers")
    rows = np.arange(len(positions))
    first, second = pairs_within(positions, rows, rows, _SAME_SITE).T
    occupancy = columns["occupancy"]
    lesser = np.where(occupancy[second] > occupancy[first], first, second)
    columns = {name: np.delete(values, lesser) for name, values in columns.items()}
    return adopt(np.delete(positions, lesser, axis=0), columns, cell=cell, crystal=True)


def _set_space_group(source: Source, crystal: Any) -> None:
    """Fall back on the space group's number, which leaves its setting open."""
    crystal.determine_and_set_spacegroup("N")
    if crystal.spacegroup is None and (name := crystal.spacegroup_hm or crystal.spacegroup_hall):
        source.warn(f"the space group {name!r} is unknown, so only the listed sites are read")
    elif crystal.spacegroup is not None and crystal.spacegroup.ext in ("1", "2"):
        source.warn(
            f"space group {crystal.spacegroup_number} has two origins and the file names neither, "
            f"so {crystal.spacegroup.xhm()!r} is used; add _space_group_name_H-M_alt to choose"
        )
