"""The geometry of a periodic cell, whose three rows are its edge vectors."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.bonds import Indices

Reals = NDArray[np.float64]

# In fractions of an edge. Files round 1/3 to four or five places.
ON_A_FACE = 1e-4


def cell_from_parameters(lengths: Any, degrees: Any) -> Reals:
    """The edges for lengths a, b, c and angles alpha, beta, gamma, with a on x and b in xy."""
    cos_alpha, cos_beta, cos_gamma = np.cos(np.radians(degrees, dtype=float)).round(15)
    sin_gamma = np.sqrt(1 - cos_gamma**2)
    y = (cos_alpha - cos_beta * cos_gamma) / sin_gamma
    z = np.sqrt(1 - cos_beta**2 - y**2)
    directions = np.array([(1, 0, 0), (cos_gamma, sin_gamma, 0), (cos_beta, y, z)])
    return np.asarray(directions * np.array(lengths, float)[:, None])


def fractions(vectors: NDArray[Any], cell: Reals) -> Reals:
    """Vectors as multiples of the edges. An edge of length 0, as in a 2-D run, gives 0."""
    return np.asarray(vectors @ np.linalg.pinv(cell))


def crossings(positions: NDArray[Any], pairs: Indices, cell: Reals) -> Indices:
    """By how many cells each bond's second atom lies beyond its image nearest to the first."""
    return np.rint(fractions(positions[pairs[:, 1]] - positions[pairs[:, 0]], cell)).astype(np.intp)


def face_copies(positions: NDArray[Any], cell: Reals, origin: Reals) -> tuple[Indices, Reals]:
    """The rows of the atoms on a face, edge or corner, and their places on the opposite ones."""
    places = fractions(positions - origin, cell)
    steps = (np.abs(places) < ON_A_FACE).astype(int) - (np.abs(places - 1) < ON_A_FACE)
    steps *= cell.any(axis=1)
    rows, copies = [], []
    for axes in list(itertools.product((False, True), repeat=3))[1:]:
        rows.append(np.flatnonzero(steps[:, axes].all(axis=1)))
        copies.append(positions[rows[-1]] + (steps[rows[-1]] * axes) @ cell)
    return np.concatenate(rows), np.concatenate(copies)
