"""Fills the outline that a plane cuts from a mesh, by trapezoidal decomposition.

Level lines through the outline's vertices divide the plane into slabs. Within a slab the edges have
an order from left to right, and the winding number between neighbours tells what is solid. Holes,
islands and overlapping parts need no special treatment.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.shapes.outlines import Outline, closed_outline

type Indices = NDArray[np.intp]
_SPANS_AT_ONCE = 1 << 20  # bounds the memory
_MAX_REFINEMENTS = 8  # Each adds levels where neighbouring edges cross.
_TINY = 1e-9  # of the outline's size, which is 1


class Trapezoids(NamedTuple):
    sides: Indices  # (N, 2): the left edge and the right one
    levels: NDArray[np.float64]  # (N, 2): the bottom and the top
    windings: Indices


def fill_section(
    edges: NDArray[np.float64], normal: NDArray[np.float64]
) -> tuple[Indices, NDArray[np.float64], NDArray[np.bool_]]:
    """Triangles that fill the closed loops among ``(E, 2, C)`` edges in a plane.

    The first three of the C columns are a position, and all are blended along the edges. Returns
    the ``(N, 2)`` edges at each triangle's left and right, its ``(N, 3, C)`` corners, and which of
    those lie on the right. The triangles turn the same way as the loops around them.
    """
    up = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
    up /= np.linalg.norm(up)
    outline = closed_outline(edges, np.stack([np.cross(up, normal), up], axis=1))
    none = Trapezoids(np.zeros((0, 2), np.intp), np.zeros((0, 2)), np.zeros(0, np.intp))
    sides, levels, windings = map(np.concatenate, zip(none, *_trapezoids(outline), strict=True))
    # The corners run from the bottom left, counter-clockwise.
    edge, level = sides[:, [0, 1, 1, 0]], levels[:, [0, 0, 1, 1]]
    shares = _shares(outline, edge, level)[..., None]
    corners = outline.rows[edge, 0] * (1 - shares) + outline.rows[edge, 1] * shares
    x = _x_at(outline, edge, level)
    # Where solids overlap, each gets its own layer, so that the whole stays a closed surface.
    has_width = np.stack([x[:, 1] - x[:, 0], x[:, 2] - x[:, 3]], axis=1) > _TINY
    layers = (has_width * np.abs(windings)[:, None]).ravel()
    trapezoid, half = np.divmod(np.repeat(np.arange(len(layers)), layers), 2)
    order = np.array([(0, 1, 2), (0, 2, 3)])[half]
    order = np.where(windings[trapezoid, None] > 0, order, order[:, ::-1])
    on_right = (order == 1) | (order == 2)
    return outline.sources[sides[trapezoid]], corners[trapezoid[:, None], order], on_right


def _shares(outline: Outline, edges: Indices, levels: NDArray[np.float64]) -> NDArray[np.float64]:
    start, end = outline.y[edges, 0], outline.y[edges, 1]
    return np.asarray((levels - start) / (end - start))


def _x_at(outline: Outline, edges: Indices, levels: NDArray[np.float64]) -> NDArray[np.float64]:
    shares = _shares(outline, edges, levels)
    return np.asarray(outline.x[edges, 0] * (1 - shares) + outline.x[edges, 1] * shares)


def _spans(outline: Outline, levels: NDArray[np.float64]) -> tuple[Indices, Indices]:
    """For each edge, the first slab that it spans and how many."""
    ends = np.sort(outline.y, axis=1).clip(levels[0], levels[-1])
    first, stop = np.searchsorted(levels, ends).T
    return first, stop - first


def _trapezoids(outline: Outline) -> Iterator[Trapezoids]:
    """The solid trapezoids of the whole outline, a band of slabs at a time."""
    bands = [np.unique(outline.y)] if len(outline.y) else []
    while bands:
        levels = bands.pop()
        if len(levels) > 2 and _spans(outline, levels)[1].sum() > _SPANS_AT_ONCE:
            bands += [levels[: len(levels) // 2 + 1], levels[len(levels) // 2 :]]
        else:
            yield _fill_band(outline, levels)


def _sort_spans(outline: Outline, levels: NDArray[np.float64]) -> tuple[Indices, Indices]:
    """The edge and the slab of every span, by slab and then from left to right."""
    first, counts = _spans(outline, levels)
    edges = np.repeat(np.arange(len(counts)), counts)
    slabs = np.arange(len(edges)) + (first + counts - np.cumsum(counts))[edges]
    order = np.lexsort((_x_at(outline, edges, (levels[slabs] + levels[slabs + 1]) / 2), slabs))
    return edges[order], slabs[order]


def _crossing_levels(
    outline: Outline, levels: NDArray[np.float64], edges: Indices, slabs: Indices
) -> NDArray[np.float64]:
    """The levels at which neighbouring edges cross within a slab."""
    bottom, top = levels[slabs], levels[slabs + 1]
    below, above = (np.diff(_x_at(outline, edges, level)) for level in (bottom, top))
    at = np.flatnonzero((np.diff(slabs) == 0) & (np.minimum(below, above) < -_TINY))
    shares = (below[at] / (below[at] - above[at])).clip(0, 1)
    return np.asarray(bottom[at] + (top[at] - bottom[at]) * shares).clip(bottom[at], top[at])


def _fill_band(outline: Outline, levels: NDArray[np.float64]) -> Trapezoids:
    edges, slabs = _sort_spans(outline, levels)
    for _ in range(_MAX_REFINEMENTS):
        finer = np.union1d(levels, _crossing_levels(outline, levels, edges, slabs))
        if len(finer) == len(levels) or _spans(outline, finer)[1].sum() > 8 * _SPANS_AT_ONCE:
            break
        levels = finer
        edges, slabs = _sort_spans(outline, levels)
    # Closed loops bring the winding number back to 0 at the end of every slab. Loops whose edges
    # disagree on their direction are filled by the even-odd rule.
    directed = outline.directed[edges]
    steps = np.where(outline.y[edges, 1] < outline.y[edges, 0], 1, -1)
    windings = np.cumsum(steps * directed) + np.cumsum(~directed) % 2
    solid = np.flatnonzero(windings)
    solid = solid[np.argsort(edges[solid], kind="stable")]
    # Trapezoids between the same two edges in consecutive slabs are joined.
    keys = np.stack(
        [edges[solid], edges[solid + 1], windings[solid], slabs[solid] - np.arange(len(solid))]
    )
    firsts = solid[np.diff(keys, prepend=-1).any(axis=0)]
    lasts = solid[np.diff(keys, append=-1).any(axis=0)]
    return Trapezoids(
        np.stack([edges[firsts], edges[firsts + 1]], axis=1),
        np.stack([levels[slabs[firsts]], levels[slabs[lasts] + 1]], axis=1),
        windings[firsts],
    )
