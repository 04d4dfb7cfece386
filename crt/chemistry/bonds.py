"""Finds the bonds to draw: those that are listed, and those that distances imply."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.coordination import BOND_SLACK, are_bonds
from crt.chemistry.elements import COVALENT_RADII, SYMBOLS, atomic_numbers
from crt.chemistry.graphs import NO_BONDS, Indices, distinct_pairs
from crt.chemistry.neighbors import candidate_pairs, distances, pairs_within
from crt.scene.checks.arguments import positive
from crt.scene.checks.warn import warn

if TYPE_CHECKING:
    from crt.chemistry.particles import Particles

# Lengths are in ångströms.
SHORTEST_BOND = 0.4
# Just above phosphorus: a few metal ions must not widen the search around every atom of a protein.
_LARGEST_SMALL_RADIUS = 1.12
# Below any bond in ångströms, and above any in nanometres.
_SUSPICIOUS_SPACING = 0.55
_SPACING_PROBES, _SPACING_ROWS = 15, 20_000

# The longest bond for each pair of elements or types.
type Cutoffs = Mapping[Any, float]


def bonds_of(particles: Particles) -> Indices:
    """The bonds to draw by default: those that are listed, or else those that distances imply.

    A PDB file lists only some bonds, chiefly its ligands', so distances supply the rest.
    """
    listed, numbers, positions = particles.bonds, particles.atomic_numbers, particles.positions
    if numbers is None or (listed is not None and not particles.defaults.bonds_are_partial):
        return NO_BONDS if listed is None else listed
    found = find_bonds(positions, numbers)
    vectors = positions[found[:, 1]] - positions[found[:, 0]]
    found = found[are_bonds(numbers, found, vectors, particles.cell is not None)]
    if listed is None:
        return found
    is_listed = np.zeros(len(particles), bool)
    is_listed[listed] = True
    is_hetero = particles.columns.get("hetero", is_listed)
    is_settled = is_listed[found].all(axis=1) & is_hetero[found].any(axis=1)
    return distinct_pairs(np.concatenate([listed, found[~is_settled]]))


def checked_cutoffs(cutoffs: Cutoffs) -> Cutoffs:
    """Check the `bonds` argument where it is a mapping."""
    for labels in cutoffs:
        if not isinstance(labels, tuple) or len(labels) != 2:
            raise TypeError(f"bonds must map pairs such as ('Ti', 'O') to lengths, not {labels!r}")
    return {labels: positive("bonds", cutoff) for labels, cutoff in cutoffs.items()}


def bonds_by_cutoff(particles: Particles, cutoffs: Cutoffs) -> Indices:
    """Bond the atoms of each pair of elements or types that are no farther apart than its value."""
    found = [NO_BONDS]
    for labels, cutoff in cutoffs.items():
        first, second = (rows_labelled(particles, label) for label in labels)
        found.append(pairs_within(particles.positions, first, second, cutoff))
    return distinct_pairs(np.concatenate(found))


def rows_labelled(particles: Particles, label: Any) -> Indices:
    """The rows of one element or type."""
    numbers = particles.atomic_numbers
    if numbers is not None and isinstance(label, str) and label.title() in SYMBOLS:
        return np.flatnonzero(numbers == atomic_numbers([label]))
    if "type" in particles.columns:
        return np.flatnonzero(particles["type"].astype(str) == str(label))
    raise ValueError(f"bonds names {label!r}, which is not an element or a type of these particles")


def find_bonds(positions: NDArray[Any], numbers: Indices, slack: float = BOND_SLACK) -> Indices:
    """The sorted pairs of rows within their covalent radii plus `slack`. Dummies never bond."""
    radii = COVALENT_RADII[numbers]
    real = np.flatnonzero(numbers > 0)
    is_large = radii > _LARGEST_SMALL_RADIUS
    small, large = real[~is_large[real]], real[is_large[real]]

    found = [NO_BONDS]
    for seekers, targets in ((small, small), (large, real)):
        if len(seekers) == 0:
            continue
        reach = 2 * radii[seekers].max() + slack
        for first, second in candidate_pairs(positions, seekers, targets, reach):
            # Two atoms of one class meet twice, and two of different classes once.
            once = (first < second) | (is_large[first] != is_large[second])
            first, second = first[once], second[once]
            length = distances(positions, first, second)
            longest = radii[first] + radii[second] + slack
            bonded = (length >= SHORTEST_BOND) & (length <= longest)
            found.append(np.column_stack([first[bonded], second[bonded]]))
    return distinct_pairs(np.concatenate(found))


def check_units(positions: NDArray[Any]) -> None:
    """Warn if the atoms are too close together to be in ångströms."""
    sample = positions[:_SPACING_ROWS].astype(np.float64)
    nearest = []
    for probe in sample[:: len(sample) // _SPACING_PROBES + 1]:
        squares = np.einsum("ij,ij->i", sample - probe, sample - probe)
        nearest.append(np.min(squares, where=squares > 0, initial=np.inf) ** 0.5)
    if nearest and (spacing := sorted(nearest)[len(nearest) // 2]) < _SUSPICIOUS_SPACING:
        warn(
            f"neighbouring atoms are about {spacing:.2g} apart, but positions must be in "
            "ångströms; if these are nanometres, multiply them by 10"
        )
