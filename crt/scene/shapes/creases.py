"""A mesh's edges, the angles across them, and normals that stay sharp at creases."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.checks.arrays import Reals
from crt.scene.packing.primitives import unit_rows

type Indices = NDArray[np.integer[Any]]

# Rounding must not decide the edges that lie at exactly the limit, as a prism's may.
_SLACK_DEGREES = 0.01
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class Edges(NamedTuple):
    """A mesh's distinct edges. Corner c of face f has the number ``f * corners + c``."""

    first: Indices  # the corner at which one face's side along the edge starts
    second: Indices  # the same for another face; equal to `first` unless exactly two meet there
    alike: NDArray[np.bool_]  # whether two faces meet there, and agree on which side is out
    angle: NDArray[np.float64]  # between the two faces' planes, in degrees; else infinite

    def over(self, angle: float) -> NDArray[np.bool_]:
        return self.angle > angle + _SLACK_DEGREES


def area_vectors(points: Reals, faces: Indices) -> NDArray[np.float64]:
    """For triangles or quads, the normals at twice the length of the areas."""
    a, b, c, d = (points[faces[:, corner]].astype(np.float64) for corner in (0, 1, 2, -1))
    return np.cross(c - a, d - b) if faces.shape[1] == 4 else np.cross(b - a, c - a)


def following(corners: Indices, width: int) -> Indices:
    """The next corner around each one's face."""
    return np.where(corners % width == width - 1, corners - (width - 1), corners + 1)


def find_edges(points: Reals, faces: Indices) -> Edges:
    """Vertices in the same place count as one, since STL files and texture seams repeat them."""
    width, welded = faces.shape[1], _welded(points)[faces]
    normals = unit_rows(area_vectors(points, faces))
    starts, ends = welded.ravel(), np.roll(welded, -1, axis=1).ravel()
    sides = np.flatnonzero((starts != ends) & normals.any(axis=1).repeat(width))
    keys = (np.minimum(starts, ends) * len(points) + np.maximum(starts, ends))[sides]
    order = np.argsort(keys, kind="stable")
    heads = np.flatnonzero(np.diff(keys[order], prepend=-1))
    paired = np.diff(heads, append=len(keys)) == 2
    first, second = sides[order[heads]], sides[order[heads + paired]]
    alike = starts[first] != starts[second]
    cosines = np.einsum("ij,ij->i", normals[first // width], normals[second // width])
    angles = np.degrees(np.arccos(np.where(alike, cosines, -cosines).clip(-1, 1)))
    return Edges(first, second, alike, np.where(paired, angles, math.inf))


def _welded(points: Reals) -> NDArray[np.int64]:
    """A number for each point, which those in the same place share."""
    places = points.astype(np.float64) + 0.0  # -0.0 becomes 0.0
    hashes = np.zeros(len(points), np.uint64)  # One key sorts several times faster than three.
    for column in places.view(np.uint64).T:
        hashes = (hashes ^ column) * _HASH_FACTOR
        hashes ^= hashes >> np.uint64(32)
    order = np.argsort(hashes)
    places = places[order]
    numbers = np.empty(len(points), np.int64)
    numbers[order] = np.cumsum((places != np.roll(places, 1, axis=0)).any(axis=1))
    return numbers


def vertex_normals(
    points: Reals, triangles: Indices, groups: Indices, count: int, by_area: bool = False
) -> NDArray[np.float64]:
    """Sum the face normals at the corners of each of `count` groups.

    They are weighted by angle, so that the triangulation does not affect them. With `by_area`, a
    large flat face also outweighs the narrow ones of a fillet beside it, and so stays flat.
    """
    a, b, c = (points[corner].astype(np.float64) for corner in triangles.T)
    edges = unit_rows(b - a), unit_rows(c - b), unit_rows(a - c)
    facing = np.cross(b - a, c - a) if by_area else unit_rows(np.cross(edges[0], edges[1]))
    sums = np.zeros((count, 3))
    for corner in range(3):
        angle = np.arccos(np.clip(-np.einsum("ij,ij->i", edges[corner], edges[corner - 1]), -1, 1))
        for axis in range(3):
            sums[:, axis] += np.bincount(groups[:, corner], angle * facing[:, axis], count)
    return sums


def split_at_creases(
    points: Reals, triangles: Indices, angle: float, pairs: bool
) -> tuple[Indices, Indices, NDArray[np.float64]]:
    """Give a vertex a copy for each smooth patch around it.

    With `pairs`, each two triangles are a quad, whose diagonal is never a crease. Returns the
    vertex that each new one copies, the triangles over the new vertices, and their normals.
    """
    edges = find_edges(points, triangles)
    smooth = edges.angle < angle - _SLACK_DEGREES
    if pairs:
        smooth |= edges.first // 6 == edges.second // 6
    first, second = edges.first[smooth & edges.alike], edges.second[smooth & edges.alike]
    # Neighbouring faces run along their edge in opposite directions.
    patches = connected_components(
        triangles.size,
        np.concatenate([first, following(first, 3)]),
        np.concatenate([following(second, 3), second]),
    )
    normals = vertex_normals(points, triangles, patches.reshape(-1, 3), triangles.size, True)
    keys = triangles.ravel().astype(np.int64) * triangles.size + patches
    distinct, corners = np.unique(keys, return_inverse=True)
    sources, patches = np.divmod(distinct, max(triangles.size, 1))
    return sources, corners.reshape(-1, 3), normals[patches]


def connected_components(count: int, a: Indices, b: Indices) -> Indices:
    """For each of `count` items, the lowest that it is linked to through the pairs `a`, `b`."""
    roots = np.arange(count)
    while len(a):
        np.minimum.at(roots, np.maximum(a, b), np.minimum(a, b))
        while not np.array_equal(above := roots[roots], roots):
            roots = above
        a, b = roots[a], roots[b]
        a, b = a[a != b], b[a != b]
    return roots
