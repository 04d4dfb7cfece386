"""Derives the marching cubes table: the triangles in a cell, for each set of inside corners.

Corner ``4 i + 2 j + k`` is at (i, j, k), and a case has a bit for each corner that is inside. The
edges along axis `a` are numbered from ``4 a``, in the order of their lower corners.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

_CORNERS = [(corner >> 2, corner >> 1 & 1, corner & 1) for corner in range(8)]
_EDGES = [{low, low + step} for step in (4, 2, 1) for low in range(8) if not low & step]
_MIDPOINTS = [np.mean([_CORNERS[corner] for corner in edge], axis=0).tolist() for edge in _EDGES]
# Each face's corners, counter-clockwise from outside.
_FACES = (0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)
_FACE_EDGES = [[_EDGES.index({face[n - 1], face[n]}) for n in range(4)] for face in _FACES]


@functools.cache
def case_table(mirrored: bool) -> NDArray[np.uint8]:
    """For each of the 256 cases, 16 bytes: the number of triangles, then their corners' edges.

    The triangles face the outside corners; `mirrored` is for a left-handed grid.
    """
    table = np.zeros((256, 16), np.uint8)
    for case, row in enumerate(table):
        edges = [edge for loop in _loops(case) for edge in _fan(loop)]
        row[: 1 + len(edges)] = len(edges) // 3, *(edges[::-1] if mirrored else edges)
    return table


def _loops(case: int) -> list[list[int]]:
    """The closed loops of edges in which the surface meets the cell's faces.

    On each face, every run of inside corners is cut off by a segment of its own. That depends on
    the face alone, so the two cells that share it agree, and the surface has no holes.
    """
    following = {}
    for face, edges in zip(_FACES, _FACE_EDGES, strict=True):
        inside = [case >> corner & 1 for corner in face]
        crossed = [n for n in range(4) if inside[n - 1] != inside[n]]
        for place, leaving in enumerate(crossed):
            if not inside[leaving]:
                following[edges[crossed[place - 1]]] = edges[leaving]
    loops = []
    while following:
        loop = [min(following)]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        loops.append(loop)
    return loops


def _fan(loop: list[int]) -> list[int]:
    """The corners of the triangles that fill a loop, as the fan with the shortest diagonals."""
    turns = [loop[start:] + loop[:start] for start in range(len(loop))]
    best = min(turns, key=lambda turn: sum(_diagonal_cost(turn[0], end) for end in turn[2:-1]))
    return [edge for n in range(2, len(best)) for edge in (best[0], best[n - 1], best[n])]


@functools.cache
def _diagonal_cost(a: int, b: int) -> float:
    """A diagonal must not lie in a face, where the next cell might have the same one."""
    if any(a in edges and b in edges for edges in _FACE_EDGES):
        return math.inf
    return math.dist(_MIDPOINTS[a], _MIDPOINTS[b])
