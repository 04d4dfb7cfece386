"""Works out elements from atom names, in which CA may be calcium or an alpha carbon."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.bonds import find_bonds
from crt.chemistry.elements import COVALENT_RADII, SYMBOLS, UNKNOWN, atomic_numbers, categories
from crt.chemistry.neighbors import distances

type Numbers = NDArray[np.intp]

AMINO_ACID = re.compile(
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
# A name and a residue that mark the Martini force field's lipids and water.
_BEAD = re.compile("(NC3|PO4|GL[12]|ROH|BB[123]|SC[1-5]) .*|W P?W|WF WF")
# No coarse-grained model keeps all of these atoms.
_BACKBONE = {"N", "CA", "C", "O"}
# The spacing is in ångströms.
_BEAD_SHARE, _FEWEST_BEADS, _CLOSEST_BEADS = 0.05, 4, 2.4


def elements_in_residues(
    names: NDArray[np.str_],
    residues: NDArray[np.str_],
    given: Numbers | None = None,
    positions: NDArray[Any] | None = None,
) -> Numbers | None:
    """Atomic numbers for atoms named as in a force field, or None for coarse-grained beads.

    Those of the `given` numbers that are not `UNKNOWN` are kept.
    """
    # Tools that guess elements write boron for a backbone bead.
    if any(map(AMINO_ACID.fullmatch, set(residues[names == "BB"].tolist()))):
        return None
    if given is not None and (given != UNKNOWN).all():
        return given
    name_list, name_of = categories(names)
    residue_list, residue_of = categories(residues)
    keys, inverse = np.unique(name_of * len(residue_list) + residue_of, return_inverse=True)
    pairs = [
        (name_list[key // len(residue_list)], residue_list[key % len(residue_list)].upper())
        for key in keys.tolist()
    ]
    is_bead = np.array([bool(_BEAD.fullmatch(f"{name} {kind}")) for name, kind in pairs], bool)
    if np.count_nonzero(is_bead[inverse]) > _BEAD_SHARE * len(names):
        return None
    if positions is not None and _are_spaced_as_beads(name_list, name_of, residue_of, positions):
        return None
    numbers = np.array([_number_in_residue(*pair) for pair in pairs], np.intp)[inverse]
    numbers = numbers if given is None else np.where(given == UNKNOWN, numbers, given)
    return numbers if numbers.any() else None


def _are_spaced_as_beads(
    names: list[str], name_of: Numbers, residue_of: Numbers, positions: NDArray[Any]
) -> bool:
    """Whether the successive particles of a residue are almost never close enough to be bonded."""
    is_plain = np.array([name.title() in SYMBOLS or name.upper() in _CHARMM_IONS for name in names])
    is_step = (residue_of[1:] == residue_of[:-1]) & (name_of[1:] != name_of[:-1])
    if np.count_nonzero(is_step) < _FEWEST_BEADS or is_plain.all():
        return False
    if _BACKBONE.issubset(names):
        return False
    # The labels of a solid, such as Na1 and Cl1, are symbols with numbers.
    if all(len(_letters(name)) == 2 for name in names) and (atomic_numbers(names) > 0).all():
        return False
    steps = np.linalg.norm(np.diff(positions, axis=0)[is_step], axis=1)
    return bool(np.mean(steps < _CLOSEST_BEADS) < _BEAD_SHARE)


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
    may_be_two_letters = not AMINO_ACID.fullmatch(residue) and (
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
    lengths = distances(positions, *pairs.T)
    labels = label_of[pairs]
    overlaps = lengths < _CLOSEST_CONTACT * COVALENT_RADII[symbolic[labels]].sum(axis=1)
    is_impossible = overlaps[:, None] | (symbolic[labels] == UNKNOWN)
    if not (is_impossible & (symbolic != organic)[labels]).any():
        return symbolic
    is_bonded = np.bincount(labels.ravel(), minlength=len(symbolic)) > 0
    return np.where(is_bonded | (symbolic == UNKNOWN), organic, symbolic)
