"""Works out elements from atom names, in which CA may be calcium or an alpha carbon."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.bonds import find_bonds
from crt.chemistry.elements import COVALENT_RADII, SYMBOLS, UNKNOWN, atomic_numbers, categories

Numbers = NDArray[np.intp]

_AMINO_ACID = re.compile(
    "[NC]?(ALA|ARG|AS[NPH]|CY[SXM]|GL[NUYH]|HI[SDEP]|HS[DEP]|ILE|LEU|LY[SN]|MET|PHE|PRO|SER|THR"
    "|TRP|TYR|VAL)"
)
# Massless sites of water models, lone pairs, and the ghost atoms of quantum chemistry.
_VIRTUAL_SITE = re.compile(r"(M|MW|MCH|MNH|EP|EPW|LP|DU|DUM|VS|XX|Q|BQ|GH)\d*")
_CHARMM_IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "CES": "Cs", "LIT": "Li"}
_ORGANIC = ("H", "C", "N", "O", "P", "S")
# These begin like an organic element, but force fields do not use them to name one.
_NEVER_ORGANIC = ("CL", "SI", "CU", "SE")
# Atoms closer than this share of their covalent radii cannot be the elements they were taken for.
_CLOSEST_CONTACT = 0.75
_DUMMY = 0


def elements_in_residues(
    names: NDArray[np.str_], residues: NDArray[np.str_], given: Numbers | None = None
) -> Numbers | None:
    """Atomic numbers for atoms named as in a force field, or None for coarse-grained beads.

    Those of the `given` numbers that are not `UNKNOWN` are kept.
    """
    if given is not None and (given != UNKNOWN).all():
        return given
    name_list, name_of = categories(names)
    residue_list, residue_of = categories(residues)
    keys, inverse = np.unique(name_of * len(residue_list) + residue_of, return_inverse=True)
    pairs = [
        (name_list[key // len(residue_list)], residue_list[key % len(residue_list)].upper())
        for key in keys.tolist()
    ]
    if any(name == "BB" and _AMINO_ACID.fullmatch(residue) for name, residue in pairs):
        return None
    numbers = np.array([_number_in_residue(*pair) for pair in pairs], np.intp)[inverse]
    numbers = numbers if given is None else np.where(given == UNKNOWN, numbers, given)
    return numbers if numbers.any() else None


def _number_in_residue(name: str, residue: str) -> int:
    letters = _letters(name)
    upper = letters.upper()
    if _VIRTUAL_SITE.fullmatch(upper):
        return _DUMMY
    if upper == "WAT":  # Mineralogists list a water molecule as one site.
        return SYMBOLS.index("O")
    is_ion = upper == _letters(residue) or residue in ("ION", "IONS")
    if is_ion and upper in _CHARMM_IONS:
        return SYMBOLS.index(_CHARMM_IONS[upper])
    may_be_two_letters = not _AMINO_ACID.fullmatch(residue) and (
        is_ion or not _is_ambiguous(letters[:2])
    )
    candidates = [upper[:2].title()] * may_be_two_letters + [upper[:1].replace("D", "H")]
    return next((SYMBOLS.index(symbol) for symbol in candidates if symbol in SYMBOLS), _DUMMY)


def _letters(name: str) -> str:
    """The first run of letters, which is HG in both HG21 and 1HG2."""
    found = re.search("[A-Za-z]+", name)
    return found[0] if found else ""


def _is_ambiguous(letters: str) -> bool:
    """Whether capitals such as CA or HG could name an atom of an organic element."""
    is_organic = letters[:1] in _ORGANIC and letters not in _NEVER_ORGANIC
    return is_organic and len(letters) > 1 and letters.isupper()


def elements_of_labels(labels: NDArray[Any], positions: NDArray[Any]) -> Numbers | None:
    """Atomic numbers for labels that have no residues, or None if they are types of particle.

    Virtual sites are dummies, and any other label that names no element gives `UNKNOWN`.
    """
    names, inverse = categories(labels.astype(str, copy=False))
    if "A" in names and all(len(name) == 1 for name in names):
        return None
    numbers = atomic_numbers(names)
    is_virtual = np.array([bool(_VIRTUAL_SITE.fullmatch(name.upper())) for name in names], bool)
    numbers[is_virtual] = _DUMMY
    is_ambiguous = np.array([_is_ambiguous(_letters(name)) for name in names], bool)
    if is_ambiguous.any():
        first_letters = atomic_numbers([_letters(name)[:1] for name in names])
        organic = np.where(is_ambiguous, first_letters, numbers)
        numbers = _settled_by_distance(numbers, organic, inverse, positions)
    result = numbers[inverse]
    is_mostly_known = 2 * np.count_nonzero(result == UNKNOWN) < max(len(result), 1)
    return result if is_mostly_known and not (len(names) and is_virtual.all()) else None


def _settled_by_distance(
    symbolic: Numbers, organic: Numbers, label_of: Numbers, positions: NDArray[Any]
) -> Numbers:
    """Choose between reading each label as a symbol and as the name of an organic atom.

    The labels are names if a bonded one is no symbol, or if the symbols would make atoms overlap.
    Even then, a label whose atoms have no bonds is an ion's symbol.
    """
    pairs = find_bonds(positions, organic[label_of])
    lengths = np.linalg.norm(positions[pairs[:, 0]] - positions[pairs[:, 1]], axis=1)
    labels = label_of[pairs]
    overlaps = lengths < _CLOSEST_CONTACT * COVALENT_RADII[symbolic[labels]].sum(axis=1)
    is_impossible = overlaps[:, None] | (symbolic[labels] == UNKNOWN)
    if not (is_impossible & (symbolic != organic)[labels]).any():
        return symbolic
    is_bonded = np.bincount(labels.ravel(), minlength=len(symbolic)) > 0
    return np.where(is_bonded | (symbolic == UNKNOWN), organic, symbolic)
