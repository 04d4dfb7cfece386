"""The geometry of a periodic cell, whose three rows are its edge vectors."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.graphs import Indices
from crt.scene.checks.arguments import whole

type Reals = NDArray[np.float64]

# In fractions of an edge. Files round 1/3 to four or five places.
ON_A_FACE = 1e-4
# A cell far thinner than a bond would need more periodic images than this.
_MAX_IMAGES_ALONG_AN_EDGE = 20


def unit(vectors: NDArray[Any]) -> NDArray[Any]:
    """Vectors of length 1 along the last axis. Zero stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-30))


def cell_from_parameters(lengths: Any, degrees: Any) -> Reals:
    """The edges for lengths a, b, c and angles alpha, beta, gamma, with a on x and b in xy."""
    cos_alpha, cos_beta, cos_gamma = np.cos(np.radians(degrees, dtype=float)).round(15)
    sin_gamma = np.sqrt(1 - cos_gamma**2)
    y = (cos_alpha - cos_beta * cos_gamma) / sin_gamma
    z = np.sqrt(1 - cos_beta**2 - y**2)
    directions = np.array([(1, 0, 0), (cos_gamma, sin_gamma, 0), (cos_beta, y, z)])
    return np.asarray(directions * np.array(lengths, float)[:, None])


def supercell_counts(counts: Any, limit: int) -> list[int]:
    """Check the `counts` argument of a `repeat` method, and give one count for each edge."""
    if np.shape(counts) not in ((), (3,)):
        raise ValueError(f"counts must be one whole number or three, not {counts!r:.80}")
    return [whole("counts", count, 1, limit) for count in np.broadcast_to(counts, 3)]


def fractions(vectors: NDArray[Any], cell: Reals) -> Reals:
    """Vectors as multiples of the edges. An edge of length 0, as in a 2-D run, gives 0."""
    return np.asarray(vectors @ np.linalg.pinv(cell))


def crossings(positions: NDArray[Any], pairs: Indices, cell: Reals) -> Indices:
    """By how many cells each bond's second atom lies beyond its image nearest to the first."""
    return np.rint(fractions(positions[pairs[:, 1]] - positions[pairs[:, 0]], cell)).astype(np.intp)


def home_cells(places: Reals) -> Indices:
    """The cell that holds each of these fractional places. A far face belongs to the next cell."""
    return np.floor(places + ON_A_FACE).astype(np.intp)


def face_copies(places: Reals, cell: Reals) -> tuple[Indices, Indices]:
    """The rows of the fractional places on a near face, and the steps to the opposite faces."""
    is_on_face = (places < ON_A_FACE) & cell.any(axis=1)
    steps = np.array(list(itertools.product((0, 1), repeat=3))[1:])
    candidates = np.flatnonzero(is_on_face.any(axis=1))
    step, row = np.nonzero((is_on_face[candidates] >= steps[:, None]).all(axis=2))
    return candidates[row], steps[step]


def images_within(places: Reals, cell: Reals, reach: float) -> tuple[Indices, Indices]:
    """The row and the cell of each periodic image within `reach` of the home cell.

    `places` are fractional. Each row's image in the home cell comes first, in order.
    """
    rows, cells = np.arange(len(places)), -home_cells(places)
    margins = reach * np.linalg.norm(np.linalg.pinv(cell), axis=0)
    if margins.max() > _MAX_IMAGES_ALONG_AN_EDGE:
        raise ValueError(
            f"the cell is {reach / margins.max():.2g} thick, too thin to find bonds of up to "
            f"{reach:.2g} across it; give it in ångströms, or pass bonds=[]"
        )
    for axis in np.flatnonzero(cell.any(axis=1)):
        limit = int(margins[axis]) + 1
        steps = np.array([0, *range(1, limit + 1), *range(-limit, 0)])
        moved = places[rows, axis] + cells[:, axis] + steps[:, None]
        step, image = np.nonzero(np.abs(moved - 0.5) <= 0.5 + margins[axis] + ON_A_FACE)
        rows, cells = rows[image], cells[image]
        cells[:, axis] += steps[step]
    return rows, cells
