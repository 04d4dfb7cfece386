"""Graphs as ``(M, 2)`` arrays of row numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]
NO_BONDS: Indices = np.empty((0, 2), np.intp)


def distinct_pairs(pairs: NDArray[Any]) -> Indices:
    """Sort ``(M, 2)`` pairs, lower row first, and drop repeats and rows paired with themselves."""
    first, second = pairs.astype(np.int64).T
    keys = np.sort((np.minimum(first, second) << 32 | np.maximum(first, second))[first != second])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def renumbered(pairs: Indices, rows: Indices, count: int) -> Indices:
    """The pairs whose ends are both among `rows`, as indices of their first places in `rows`."""
    place = np.full(count, -1, np.intp)
    place[rows[::-1]] = np.arange(len(rows))[::-1]
    moved = place[pairs]
    return moved[(moved >= 0).all(axis=1)]


def both_ways(pairs: Indices, vectors: NDArray[Any]) -> tuple[Indices, NDArray[Any]]:
    """Each pair and its vector, followed by them all reversed."""
    return np.concatenate([pairs, pairs[:, ::-1]]), np.concatenate([vectors, -vectors])


def runs(starts: Indices, lengths: Indices) -> Indices:
    """The ranges ``start:start + length``, one after another."""
    shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return np.asarray(np.arange(len(shifts)) + shifts)


def matches(wanted: Indices, keys: Indices) -> tuple[Indices, Indices]:
    """Every i and j for which ``wanted[i] == keys[j]``, in order of i."""
    order = np.argsort(keys, kind="stable")
    starts, stops = (np.searchsorted(keys[order], wanted, side) for side in ("left", "right"))
    return np.repeat(np.arange(len(wanted)), stops - starts), order[runs(starts, stops - starts)]


def components(count: int, pairs: Indices, steps: Indices) -> tuple[Indices, Indices]:
    """The lowest row of each row's connected component, and the sum of the steps from it.

    ``steps[k]`` leads from ``pairs[k, 0]`` to ``pairs[k, 1]``. The sums follow one spanning tree.
    """
    root, offset = np.arange(count), np.zeros((count, steps.shape[1]), np.intp)
    while (is_open := root[pairs[:, 0]] != root[pairs[:, 1]]).any():
        pairs, steps = pairs[is_open], steps[is_open]
        first, second = root[pairs].T
        low, high = np.minimum(first, second), np.maximum(first, second)
        between = offset[pairs[:, 0]] + steps - offset[pairs[:, 1]]
        # Each root hooks onto the lowest root beside it, and then every path is halved until flat.
        np.minimum.at(root, high, low)
        is_hook = root[high] == low
        offset[high[is_hook]] = (between * np.sign(second - first)[:, None])[is_hook]
        while (root[root] != root).any():
            root, offset = root[root], offset + offset[root]
    return root, offset
