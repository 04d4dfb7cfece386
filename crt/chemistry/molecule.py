"""Atoms and bonds as spheres and cylinders."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.chemistry.elements import (
    COLORS,
    COVALENT_RADII,
    UNKNOWN,
    VAN_DER_WAALS_RADII,
    atomic_numbers,
)
from crt.scene.checks.arguments import choice
from crt.scene.checks.arrays import indices, points
from crt.scene.shapes.group import Group
from crt.scene.shapes.round import Cylinders, Spheres

STYLES = ("ball-and-stick", "spacefill")

# Lengths are in ångströms.
_BALL_SCALE = 0.25
_STICK_RADIUS = 0.14
_BOND_SLACK = 0.45
_SHORTEST_BOND = 0.4
# Just above phosphorus: a few metal ions must not widen the search around every atom of a protein.
_LARGEST_SMALL_RADIUS = 1.12
# Diamond puts 32 atoms in the widest cell. The limit is what keeps the search linear.
_MAX_ATOMS_IN_A_CELL = 128
_ATOMS_PER_BATCH = 16384

Indices = NDArray[np.intp]


def molecule(
    positions: ArrayLike,
    elements: ArrayLike,
    bonds: ArrayLike | None = None,
    style: str = "ball-and-stick",
) -> Group:
    """Draw atoms in their elements' colours and sizes.

    Parameters
    ----------
    positions : (N, 3) array_like
        In ångströms.
    elements : (N,) array_like
        Symbols in any case, or atomic numbers. One value stands for every atom.
    bonds : (M, 2) array_like of int, optional
        Pairs of rows. By default, atoms bond when they are no farther apart than their covalent
        radii plus 0.45 Å. Pass ``[]`` for no bonds.
    style : {"ball-and-stick", "spacefill"}
        ``"spacefill"`` draws van der Waals spheres and no bonds.

    Returns
    -------
    Group
        One `Spheres` with a row per atom, then one `Cylinders` if there are bonds to draw.
    """
    choice("style", style, STYLES)
    centers = np.asarray(points("positions", positions), np.float64)
    numbers = _checked_elements(elements, len(centers))
    given = None if bonds is None else indices("bonds", bonds, len(centers), (2,))
    colors, radii = COLORS[numbers], VAN_DER_WAALS_RADII[numbers]
    if style == "spacefill":
        return Group([Spheres(centers, radii, color=colors)])

    balls = Spheres(centers, _BALL_SCALE * radii, color=colors)
    pairs = find_bonds(centers, numbers) if given is None else given
    if len(pairs) == 0:
        return Group([balls])
    starts, ends = centers[pairs[:, 0]], centers[pairs[:, 1]]
    return Group([balls, Cylinders(starts, ends, _STICK_RADIUS, color=colors[pairs])])


def find_bonds(positions: NDArray[np.float64], numbers: Indices) -> Indices:
    """Return the bonded rows as sorted ``(M, 2)`` pairs, lower row first. Dummies never bond."""
    radii = COVALENT_RADII[numbers]
    real = np.flatnonzero(numbers > 0)
    is_large = radii > _LARGEST_SMALL_RADIUS
    small, large = real[~is_large[real]], real[is_large[real]]

    found = [np.empty((0, 2), np.intp)]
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
    pairs = np.sort(np.concatenate(found), axis=1)
    return pairs[np.lexsort(pairs.T[::-1])]


def _candidate_pairs(
    positions: NDArray[np.float64], seekers: Indices, targets: Indices, reach: float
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


def _checked_elements(elements: ArrayLike, count: int) -> Indices:
    labels = np.asarray(elements)
    if labels.shape not in ((), (count,)):
        raise ValueError(
            f"elements must be one value or {count}, one per position, but has shape {labels.shape}"
        )
    labels = np.broadcast_to(labels, count)
    numbers = atomic_numbers(labels)
    if (numbers == UNKNOWN).any():
        row = int((numbers == UNKNOWN).argmax())
        raise ValueError(
            f"elements row {row} is {str(labels[row])!r}; give each atom a symbol such as 'Fe' "
            "or an atomic number"
        )
    return numbers
