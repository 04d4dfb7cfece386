"""Finds bonds from distances, in time proportional to the number of atoms."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.elements import COVALENT_RADII, SYMBOLS, atomic_numbers
from crt.scene.checks.arguments import positive

if TYPE_CHECKING:
    from crt.chemistry.particles import Particles

# Lengths are in ångströms.
_BOND_SLACK = 0.45
_SHORTEST_BOND = 0.4
# Just above phosphorus: a few metal ions must not widen the search around every atom of a protein.
_LARGEST_SMALL_RADIUS = 1.12
# Diamond puts 32 atoms in the widest cell. The limit is what keeps the search linear.
_MAX_ATOMS_IN_A_CELL = 128
_ATOMS_PER_BATCH = 16384

Indices = NDArray[np.intp]
NO_BONDS: Indices = np.empty((0, 2), np.intp)


def bonds_of(particles: Particles) -> Indices:
    """The bonds to draw by default: those that are listed, or else those that distances imply.

    A PDB file lists only some bonds, chiefly its ligands', so distances supply the rest.
    """
    listed, numbers = particles.bonds, particles.atomic_numbers
    if numbers is None or (listed is not None and not particles.defaults.bonds_are_partial):
        return NO_BONDS if listed is None else listed
    found = find_bonds(particles.positions, numbers)
    if listed is None:
        return found
    is_listed = np.zeros(len(particles), bool)
    is_listed[listed] = True
    is_hetero = particles.columns.get("hetero", is_listed)
    is_settled = is_listed[found].all(axis=1) & is_hetero[found].any(axis=1)
    return distinct_pairs(np.concatenate([listed, found[~is_settled]]))


def distinct_pairs(pairs: NDArray[Any]) -> Indices:
    """Sort ``(M, 2)`` pairs, lower row first, and drop repeats and rows paired with themselves."""
    low, high = np.sort(pairs, axis=1).astype(np.int64).T
    keys = np.unique((low << 32 | high)[low != high])
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def bonds_by_cutoff(particles: Particles, cutoffs: Mapping[Any, float]) -> Indices:
    """Bond the atoms of each pair of elements or types that are no farther apart than its value."""
    found = [NO_BONDS]
    for labels, cutoff in cutoffs.items():
        if not isinstance(labels, tuple) or len(labels) != 2:
            raise TypeError(f"bonds must map pairs such as ('Ti', 'O') to lengths, not {labels!r}")
        first, second = (_rows_labelled(particles, label) for label in labels)
        found.append(pairs_within(particles.positions, first, second, positive("bonds", cutoff)))
    return distinct_pairs(np.concatenate(found))


def _rows_labelled(particles: Particles, label: Any) -> Indices:
    numbers = particles.atomic_numbers
    if numbers is not None and isinstance(label, str) and label.title() in SYMBOLS:
        return np.flatnonzero(numbers == atomic_numbers([label]))
    if "type" in particles.columns:
        return np.flatnonzero(particles["type"].astype(str) == str(label))
    raise ValueError(f"bonds names {label!r}, which is not an element or a type of these particles")


def pairs_within(positions: NDArray[Any], first: Indices, second: Indices, reach: float) -> Indices:
    """Pair each of the rows `first` with each of the rows `second` that is within `reach` of it."""
    found = [NO_BONDS]
    if len(first) and len(second):
        for a, b in _candidate_pairs(positions, first, second, reach):
            is_near = np.linalg.norm(positions[a] - positions[b], axis=1) <= reach
            found.append(np.column_stack([a[is_near], b[is_near]]))
    return distinct_pairs(np.concatenate(found))


def find_bonds(positions: NDArray[Any], numbers: Indices) -> Indices:
    """Return the bonded rows as sorted ``(M, 2)`` pairs, lower row first. Dummies never bond."""
    radii = COVALENT_RADII[numbers]
    real = np.flatnonzero(numbers > 0)
    is_large = radii > _LARGEST_SMALL_RADIUS
    small, large = real[~is_large[real]], real[is_large[real]]

    found = [NO_BONDS]
    for seekers, targets in ((small, small), (large, real)):
        if len(seekers) == 0:
            continue
        reach = 2 * radii[seekers].max() + _BOND_SLACK
        for first, second in _candidate_pairs(positions, seekers, targets, reach):
            # Two atoms of one class meet twice, and two of different classes once.
            once = (first < second) | (is_large[first] != is_large[second])
            first, second = first[once], second[once]
            length = np.linalg.norm(positions[first] - positions[second], axis=1)
            longest = radii[first] + radii[second] + _BOND_SLACK
            bonded = (length >= _SHORTEST_BOND) & (length <= longest)
            found.append(np.column_stack([first[bonded], second[bonded]]))
    return distinct_pairs(np.concatenate(found))


def _candidate_pairs(
    positions: NDArray[Any], seekers: Indices, targets: Indices, reach: float
) -> Iterator[tuple[Indices, Indices]]:
    """Yield, in batches, every seeker with every target in the 27 grid cells around it."""
    x, y, z = (_cell_numbers(column, reach) for column in positions.T)
    y_stride = int(z.max()) + 2
    x_stride = (int(y.max()) + 2) * y_stride
    keys = x * x_stride + y * y_stride + z
    targets, seekers = (rows[np.argsort(keys[rows])] for rows in (targets, seekers))
    target_keys = keys[targets]
    _check_spacing(targets, target_keys, reach)

    for start in range(0, len(seekers), _ATOMS_PER_BATCH):
        batch = seekers[start : start + _ATOMS_PER_BATCH]
        for dx, dy in itertools.product((-1, 0, 1), repeat=2):
            # Three cells along z have consecutive keys, so their atoms are one run of `targets`.
            middle = keys[batch] + dx * x_stride + dy * y_stride
            run_start = np.searchsorted(target_keys, middle - 1, "left")
            run_length = np.searchsorted(target_keys, middle + 1, "right") - run_start
            shift = np.repeat(run_start - (np.cumsum(run_length) - run_length), run_length)
            yield np.repeat(batch, run_length), targets[np.arange(len(shift)) + shift]


def _cell_numbers(coordinates: NDArray[np.float64], size: float) -> NDArray[np.int64]:
    """Number the cells along an axis from 1, closing up gaps so that a stray atom costs nothing."""
    occupied, inverse = np.unique(np.floor(coordinates / size), return_inverse=True)
    steps = np.minimum(np.diff(occupied, prepend=occupied[0]), 2).astype(np.int64)
    return 1 + np.cumsum(steps)[inverse]


def _check_spacing(rows: Indices, sorted_keys: NDArray[np.int64], size: float) -> None:
    crowded = sorted_keys[_MAX_ATOMS_IN_A_CELL:] == sorted_keys[:-_MAX_ATOMS_IN_A_CELL]
    if crowded.any():
        raise ValueError(
            f"positions has over {_MAX_ATOMS_IN_A_CELL} atoms in a {size:.1f} Å cube around row "
            f"{rows[crowded.argmax()]}, too dense to find bonds; give positions in ångströms, "
            "list the bonds, or use the 'spacefill' style"
        )
