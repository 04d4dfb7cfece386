"""Finds the closed loops among the edges that a plane cuts from a mesh."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.shapes.creases import connected_components

type Indices = NDArray[np.intp]
_GRID = 4194301  # steps across an outline, within which ends are welded; about float32's precision
_MAX_GAP_SHARE = 0.15  # of a loop's length; a scan's holes are less, and a bowl's mouth is more
_MAX_LOOSE_ENDS = 2048  # an outline with more is too ragged to mend
_PAIRING_ROUNDS = 16


class Outline(NamedTuple):
    """Edges that form closed loops. Each array has a row for each edge."""

    x: NDArray[np.float64]  # (E, 2): the start's and the end's place in the plane, from 0 to 1
    y: NDArray[np.float64]
    rows: NDArray[np.float64]  # (E, 2, C): as they were given
    sources: Indices  # the given edge that each is, or that it continues across a gap
    directed: NDArray[np.bool_]  # whether all edges of its loop run the same way


def closed_outline(edges: NDArray[np.float64], axes: NDArray[np.float64]) -> Outline:
    """The loops among ``(E, 2, C)`` edges, in a plane with ``(3, 2)`` axes.

    Small gaps are bridged. Edges that remain open belong to a sheet, not a solid, and are left out.
    """
    places, ends = _weld(edges[..., :3].reshape(-1, 3), axes)
    sources = np.flatnonzero(ends[:, 0] != ends[:, 1])
    ends, rows = ends[sources], edges[sources]
    bridges = _bridges(places, ends)
    bridge_rows = rows.reshape(-1, rows.shape[2])[bridges]
    bridge_rows[:, 1, 3:] = bridge_rows[:, 0, 3:]  # A bridge looks like the edge that it continues.
    is_bridge = np.arange(len(ends) + len(bridges)) >= len(ends)
    ends, rows = np.vstack([ends, ends.ravel()[bridges]]), np.vstack([rows, bridge_rows])
    sources = np.append(sources, sources[bridges[:, 0] // 2])

    loops = connected_components(len(places), ends[:, 0], ends[:, 1])[ends[:, 0]]
    surplus = _surplus(ends, len(places))[ends]
    lengths = np.linalg.norm(places[ends[:, 1]] - places[ends[:, 0]], axis=1)
    is_open, undirected, too_ragged = (
        np.bincount(loops, faults, len(places))[loops] > 0
        for faults in (
            (surplus % 2).any(axis=1),
            surplus.any(axis=1),
            lengths * (is_bridge - _MAX_GAP_SHARE),
        )
    )
    kept = ~is_open & ~too_ragged
    x, y = places[ends[kept]].transpose(2, 0, 1)
    return Outline(x, y, rows[kept], sources[kept], ~undirected[kept])


def _weld(
    points: NDArray[np.float64], axes: NDArray[np.float64]
) -> tuple[NDArray[np.float64], Indices]:
    """The distinct places in the plane, and for each pair of points their two rows in those."""
    if not len(points):
        return np.zeros((0, 2)), np.zeros((0, 2), np.intp)
    flat = ((points - points[0])[:, :, None] * axes).sum(axis=1)
    flat -= flat.min(axis=0)
    # Far from the origin, the points themselves may be coarser than the grid.
    step = max(flat.max() / _GRID, np.abs(points).max() * 1e-13, 1e-300)
    cells = (flat / step + 0.37).astype(np.int64)  # Symmetric shapes fall on halves, not on 0.63.
    keys, rows = np.unique(cells[:, 0] * (_GRID + 1) + cells[:, 1], return_inverse=True)
    return np.stack(np.divmod(keys, _GRID + 1), axis=1) / _GRID, rows.reshape(-1, 2)


def _surplus(ends: Indices, count: int) -> Indices:
    """How many more edges arrive at each vertex than leave it."""
    return np.bincount(ends[:, 1], minlength=count) - np.bincount(ends[:, 0], minlength=count)


def _bridges(places: NDArray[np.float64], ends: Indices) -> Indices:
    """Pairs of loose ends that are nearest to each other, as indices into the flattened `ends`."""
    flat = ends.ravel()
    loose = np.flatnonzero(_surplus(ends, len(places))[flat] % 2)
    loose = loose[np.unique(flat[loose], return_index=True)[1]]
    pairs = np.zeros((0, 2), np.intp)
    for _ in range(_PAIRING_ROUNDS):
        if not 0 < len(loose) <= _MAX_LOOSE_ENDS:
            break
        x, y = places[flat[loose]].T
        distances = np.hypot(x[:, None] - x, y[:, None] - y)
        np.fill_diagonal(distances, np.inf)
        nearest, own = distances.argmin(axis=1), np.arange(len(loose))
        mutual = nearest[nearest] == own
        pairs = np.vstack([pairs, np.stack([loose, loose[nearest]], 1)[mutual & (own < nearest)]])
        loose = loose[~mutual]
    return np.where(pairs[:, :1] % 2, pairs, pairs[:, ::-1])  # A bridge leaves from an edge's end.
