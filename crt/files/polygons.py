"""Polygons to triangles. trimesh makes every polygon a fan, which spills out of a concave one."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Indices = NDArray[np.intp]


def triangulate(corners: NDArray[Any], sizes: Indices) -> tuple[Indices, Indices]:
    """Split polygons whose ``(C, 3)`` `corners` follow one another, `sizes` to a polygon.

    Gives ``(T, 3)`` rows of `corners`, in the polygons' order and winding, and each one's polygon.
    """
    counts = np.maximum(sizes - 2, 0)
    first_corner, first_triangle = np.cumsum(sizes) - sizes, np.cumsum(counts) - counts
    owners = np.repeat(np.arange(len(sizes)), counts)
    hubs = first_corner[owners]
    seconds = hubs + 1 + np.arange(len(owners)) - first_triangle[owners]
    triangles = np.column_stack([hubs, seconds, seconds + 1])

    a, b, c = (corners[column].astype(np.float64) for column in triangles.T)
    areas = np.cross(b - a, c - a)
    normals = np.column_stack([np.bincount(owners, axis, len(sizes)) for axis in areas.T])
    is_folded = np.einsum("ij,ij->i", areas, normals[owners]) < 0
    for polygon in np.unique(owners[is_folded]):
        start, row = first_corner[polygon], first_triangle[polygon]
        outline = _flattened(corners[start : start + sizes[polygon]], normals[polygon])
        triangles[row : row + counts[polygon]] = start + np.array(_clip_ears(outline))
    return triangles, owners


def _flattened(outline: NDArray[Any], normal: NDArray[Any]) -> NDArray[np.complex128]:
    """The outline in its nearest coordinate plane, counter-clockwise, as complex numbers."""
    axis = int(np.abs(normal).argmax())
    x, y = (outline[:, (axis + step) % 3].astype(np.float64) for step in (1, 2))
    return np.asarray(x + 1j * np.sign(normal[axis]) * y)


def _clip_ears(outline: NDArray[np.complex128]) -> list[tuple[int, int, int]]:
    """Cut off, one by one, convex corners whose triangles hold no other corner."""
    left, triangles = list(range(len(outline))), []
    place = misses = 0
    while len(left) > 3 and misses < len(left):
        place %= len(left)
        ear = left[place - 1], left[place], left[(place + 1) % len(left)]
        if _is_ear(outline, *outline[list(ear)]):
            triangles.append(ear)
            del left[place]
            place, misses = place - 1, 0
        else:
            place, misses = place + 1, misses + 1
    # More than three corners are left only if the outline crosses itself.
    return triangles + [(left[0], b, c) for b, c in itertools.pairwise(left[1:])]


def _is_ear(outline: NDArray[np.complex128], a: complex, b: complex, c: complex) -> bool:
    def turn(start: complex, end: complex, points: Any) -> Any:
        return ((end - start).conjugate() * (points - start)).imag

    if turn(a, b, c) <= 0:
        return False
    # An outline with a hole passes through some points twice.
    others = outline[(outline != a) & (outline != b) & (outline != c)]
    inside = (turn(a, b, others) >= 0) & (turn(b, c, others) >= 0) & (turn(c, a, others) >= 0)
    return not inside.any()
