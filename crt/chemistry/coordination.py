"""Tells bonds from mere contacts, which matters wherever there are metals.

A metal's covalent radius is so large that distance alone would bond Mg to Mg through an oxide.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.elements import COVALENT_RADII, SYMBOLS, is_one_of
from crt.chemistry.graphs import Indices, Mask, both_ways, matches

# How far a bond may exceed the sum of the covalent radii, in ångströms. A metal's nearest shell
# of neighbours may lie farther out, as in lead and galena.
BOND_SLACK, SHELL_SLACK = 0.45, 0.8
# A shell ends at this multiple of its shortest bond: beyond the two lengths of hexagonal cadmium
# (1.11), and short of the second shell of a body-centred cubic metal (1.15).
_SHELL_WIDTH = 1.13
# Two cations this close, as a share of their radii, have a multiple bond, as in [Re2Cl8]2-.
_MULTIPLE_BOND = 0.78

# In order of rising electronegativity. Those from tellurium on are the usual anions.
_NONMETALS = "X He Ne Ar Kr Xe Rn Si Ge Sb B As P H C At Te Se S I Br N Cl O F".split()  # noqa: SIM905
# Each element's place in that order, from 1. It is 0 for every metal.
POLARITY = np.array([_NONMETALS.index(s) + 1 if s in _NONMETALS else 0 for s in SYMBOLS])
IS_METAL = POLARITY == 0
_IS_ANION = POLARITY[SYMBOLS.index("Te")] <= POLARITY
_IS_METALLIC = IS_METAL | is_one_of("Si Ge Sb As")
_IS_TRANSITION_METAL = is_one_of("V Cr Nb Mo Tc Ru Rh Ta W Re Os Ir Pt")
_IS_LARGE_CATION = IS_METAL & ((COVALENT_RADII > 1.755) | is_one_of("Na"))
_IS_SALT_CATION = _IS_LARGE_CATION | is_one_of("Li Mg")
_FEWEST_CORNERS = 4


def are_bonds(numbers: Indices, pairs: Indices, vectors: NDArray[Any], is_solid: bool) -> Mask:
    """Which contacts a chemist would draw. `vectors` lead from each first atom to the second.

    In a solid, two metals bond only if they are nearest neighbours.
    """
    lengths = np.linalg.norm(vectors, axis=1)
    radii = COVALENT_RADII[numbers][pairs].sum(axis=1)
    is_bond: Mask = lengths <= radii + BOND_SLACK
    if not _IS_METALLIC[numbers].any():
        return is_bond
    stretch, count = lengths / radii, len(numbers)
    metals = IS_METAL[numbers][pairs].sum(axis=1)
    is_anion = _anions(numbers, pairs[is_bond])

    is_ionic = (metals == 1) & is_anion[pairs].any(axis=1)
    first, second = pairs.T
    metal = np.where(IS_METAL[numbers[first]], first, second)
    shortest = _least(count, metal[metals == 1], stretch[metals == 1])
    is_bond |= is_ionic & (stretch <= _SHELL_WIDTH * shortest[metal])
    is_bond[is_bond] = ~_are_bridged(numbers, pairs[is_bond], vectors[is_bond])

    is_metallic = metals == 2
    ends, stretch = pairs[is_metallic], stretch[is_metallic]
    is_kept = is_bond[is_metallic]
    if is_solid:
        nearest = _least(count, ends.ravel(), np.repeat(stretch, 2))
        is_kept |= np.isinf(shortest[ends]).all(axis=1)
        is_kept &= stretch <= _SHELL_WIDTH * nearest[ends].max(axis=1)
    # One anion on a metal, such as an adsorbed oxygen atom, does not make it a cation.
    is_cation = np.bincount(metal[is_ionic & is_bond], minlength=count) > 1
    is_multiple = (stretch < _MULTIPLE_BOND) & _IS_TRANSITION_METAL[numbers[ends]].all(axis=1)
    is_bond[is_metallic] = is_kept & (is_multiple | ~is_cation[ends].all(axis=1))
    return is_bond


def polyhedron_centers(numbers: Indices, pairs: Indices) -> Mask:
    """The cations with four or more anions. Large ones, such as Sr, count only if all are large."""
    first, second = np.concatenate([pairs, pairs[:, ::-1]]).T
    polarity = POLARITY[numbers]
    is_ligand = _anions(numbers, pairs)[second] & (polarity[second] > polarity[first])
    is_center = np.bincount(first[is_ligand], minlength=len(numbers)) >= _FEWEST_CORNERS
    is_small: Mask = is_center & ~_IS_LARGE_CATION[numbers]
    return is_small if is_small.any() else is_center


def has_framework_cations(numbers: Indices, pairs: Indices) -> bool:
    """Whether a solid is best seen as polyhedra: it is neither a plain salt nor organic."""
    if is_one_of("C H")[numbers[pairs[(numbers[pairs] == 6).any(axis=1)]]].all(axis=1).any():
        return False
    return bool((polyhedron_centers(numbers, pairs) & ~_IS_SALT_CATION[numbers]).any())


def _anions(numbers: Indices, pairs: Indices) -> Mask:
    """The usual anions, and any non-metal that touches only metals, as in a carbide."""
    is_metal = IS_METAL[numbers]
    is_covalent = np.zeros(len(numbers), bool)
    is_covalent[pairs[~is_metal[pairs].any(axis=1)]] = True
    return np.asarray(_IS_ANION[numbers] | ~(is_metal | is_covalent))


def _are_bridged(numbers: Indices, pairs: Indices, vectors: NDArray[Any]) -> Mask:
    """Which contacts of a metal with a non-metal pass an anion that is nearer to both.

    Such are those with the carbon of a carbonate. Silicon and its like count as either.
    """
    pairs, vectors = both_ways(pairs, vectors)
    first, second = numbers[pairs].T
    tested = np.flatnonzero(_IS_METALLIC[first] & ~IS_METAL[second])
    onward = np.flatnonzero(
        _IS_ANION[second] & ~IS_METAL[first] & (POLARITY[second] > POLARITY[first])
    )
    contact, bond = matches(pairs[tested, 1], pairs[onward, 0])
    direct, step = vectors[tested[contact]], vectors[onward[bond]]
    length, *sides = np.linalg.norm([direct, step, direct + step], axis=2)
    is_bridged = np.zeros(len(pairs), bool)
    is_bridged[tested[contact[np.maximum(*sides) < length]]] = True
    return np.asarray(is_bridged.reshape(2, -1).any(axis=0))


def _least(count: int, rows: Indices, values: NDArray[Any]) -> NDArray[np.float64]:
    least = np.full(count, np.inf)
    np.minimum.at(least, rows, values.astype(np.float64))
    return least
