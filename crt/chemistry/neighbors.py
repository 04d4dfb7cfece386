"""Finds the atoms that are near each other, in time proportional to their number."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.graphs import NO_BONDS, Indices, distinct_pairs, runs

# Diamond puts 32 atoms in the widest cell. The limit is what keeps the search linear.
_MAX_ATOMS_IN_A_CELL = 128
_ATOMS_PER_BATCH = 16384


def distances(positions: NDArray[Any], first: Indices, second: Indices) -> NDArray[Any]:
    """The distance from each of the rows `first` to its partner in `second`."""
    # `take` is several times faster than indexing, but would first copy a strided array whole.
    if positions.flags.c_contiguous:
        steps = positions.take(first, axis=0) - positions.take(second, axis=0)
    else:
        steps = positions[first] - positions[second]
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", steps, steps)))


def pairs_within(positions: NDArray[Any], first: Indices, second: Indices, reach: float) -> Indices:
    """Pair each of the rows `first` with each of the rows `second` that is within `reach` of it."""
    found = [NO_BONDS]
    if len(first) and len(second):
        for a, b in candidate_pairs(positions, first, second, reach):
            is_near = distances(positions, a, b) <= reach
            found.append(np.column_stack([a[is_near], b[is_near]]))
    return distinct_pairs(np.concatenate(found))


def candidate_pairs(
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
            yield np.repeat(batch, run_length), targets[runs(run_start, run_length)]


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
