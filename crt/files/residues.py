"""What PDB and mmCIF share: ranges of secondary structure, and the cell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.cell import Reals
from crt.chemistry.elements import categories
from crt.files.atoms import Named

# "helix" or "sheet", a chain, and the numbers of the first and the last residue.
type Range = tuple[str, str, int, int]


def secondary_structure(columns: Named, ranges: Sequence[Range]) -> NDArray[np.str_]:
    """Label each atom "helix", "sheet" or "loop"."""
    chains, chain_of = categories(columns["chain"])
    offsets = {chain: place << 32 for place, chain in enumerate(chains)}
    keys = (chain_of.astype(np.int64) << 32) + columns["residue_id"]
    residues, residue_of = np.unique(keys, return_inverse=True)
    labels = np.full(len(residues), "loop", "U5")
    for kind, chain, first, last in ranges:
        if chain in offsets:
            start, stop = np.searchsorted(residues, offsets[chain] + np.array([first, last + 1]))
            labels[start:stop] = kind
    return np.asarray(labels[residue_of])


def cell_of(unit_cell: Any) -> Reals | None:
    """The edges of a gemmi cell, or None for the 1 Å cube that stands for no cell."""
    if not unit_cell.is_crystal() or not unit_cell.volume > 0:
        return None
    return np.array(unit_cell.orth.mat.tolist()).T.copy()
