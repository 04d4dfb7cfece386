"""The arguments of `Particles` for the atoms of ASE and MDAnalysis. Neither is imported."""

from typing import Any

import numpy as np

from crt.chemistry.cell import cell_from_parameters
from crt.chemistry.elements import atomic_numbers
from crt.chemistry.graphs import renumbered
from crt.chemistry.naming import elements_in_residues

_ASE_NAMES = {
    "atomtypes": "name",
    "residuenames": "residue",
    "residuenumbers": "residue_id",
    "bfactor": "b_factor",
}
# ASE keeps topology in these arrays, as text.
_ASE_SKIPPED = ("positions", "numbers", "bonds", "angles", "dihedrals")
_ASE_RESULTS = ("forces", "energies", "stresses", "charges", "magmoms")
_MDANALYSIS_NAMES = {
    "ids": "id",
    "names": "name",
    "types": "type",
    "resnames": "residue",
    "resids": "residue_id",
    "chainIDs": "chain",
    "segids": "segment",
    "icodes": "insertion_code",
    "altLocs": "altloc",
    "tempfactors": "b_factor",
    "occupancies": "occupancy",
    "masses": "mass",
    "charges": "charge",
    "velocities": "velocity",
    "forces": "force",
}


def ase_arguments(atoms: Any) -> dict[str, Any]:
    """Take the arrays of an ``ase.Atoms`` and its calculator's results, calculating nothing."""
    if not (hasattr(atoms, "positions") and hasattr(atoms, "numbers")):
        raise TypeError(f"atoms must be one ase.Atoms, not {type(atoms).__name__}")
    columns = {"element": atoms.numbers}
    results = getattr(atoms.calc, "results", {})
    for name, values in [*atoms.arrays.items(), *((n, results.get(n, 0)) for n in _ASE_RESULTS)]:
        if name not in _ASE_SKIPPED and np.shape(values)[:1] == (len(atoms),):
            columns[_ASE_NAMES.get(name, name)] = values
    cell = np.array(atoms.cell)
    return columns | {
        "positions": atoms.positions,
        "cell": cell if cell.any() else None,
        "origin": np.ravel(atoms.get_celldisp()),
    }


def mdanalysis_arguments(group: Any) -> dict[str, Any]:
    """Take the current frame of an ``AtomGroup`` or a ``Universe``."""
    if not (hasattr(group, "atoms") and hasattr(group, "universe")):
        raise TypeError(f"group must be an MDAnalysis AtomGroup, not {type(group).__name__}")
    atoms = group if hasattr(group, "positions") else group.atoms
    found = {
        ours: getattr(atoms, theirs)
        for theirs, ours in _MDANALYSIS_NAMES.items()
        if hasattr(atoms, theirs)
    }
    numbers = atomic_numbers(atoms.elements) if hasattr(atoms, "elements") else None
    if {"name", "residue"} <= set(found):
        numbers = elements_in_residues(found["name"], found["residue"], numbers, atoms.positions)
    if numbers is not None and (numbers > 0).any():
        found["element"] = np.maximum(numbers, 0)
    if hasattr(atoms, "bonds") and len(atoms.bonds):
        found["bonds"] = renumbered(atoms.bonds.indices, atoms.indices, len(atoms.universe.atoms))
    box = atoms.dimensions
    if box is not None and np.all(box > 0):
        found["cell"] = cell_from_parameters(box[:3], box[3:])
    return found | {"positions": atoms.positions}
