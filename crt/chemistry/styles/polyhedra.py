"""Coordination polyhedra: the convex hull of the anions around each cation."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.bonds import Cutoffs, rows_labelled
from crt.chemistry.cell import unit
from crt.chemistry.coloring import colors_at
from crt.chemistry.coordination import IS_METAL, polyhedron_centers
from crt.chemistry.graphs import Indices, Mask
from crt.chemistry.neighbors import distances
from crt.chemistry.styles.balls import ball_and_stick
from crt.chemistry.styles.subject import Subject
from crt.scene.checks.warn import warn
from crt.scene.shapes.mesh import Mesh
from crt.scene.shapes.shape import Shape

if TYPE_CHECKING:
    from crt.chemistry.particles import Particles

_MAX_CORNERS = 24
_TESTS_PER_BATCH = 1 << 20
# Corners are moved by this share of the bond length while faces are chosen, so that no four lie
# in a plane and a square face is covered once. Qhull calls this joggling.
_JOGGLE = 1e-5
# The radius is a share of the bond length. Faces that bend by fewer degrees have no line between.
_EDGE_RADIUS, _FLATTEST_EDGE, _EDGE_COLOR = 0.012, 2, 0.25
# A centre's ball keeps to this share of the way to its nearest face, so that neither it nor its
# sticks poke through. The height is a share of the bond length; a tetrahedron's is a third.
_BALL_SHARE, _LEAST_HEIGHT = 0.45, 0.2


def centers_of(particles: Particles, pairs: Indices, bonds: Indices | Cutoffs | None) -> Mask:
    """The rows that get a polyhedron. Cut-offs name them first, as Ti is in ``("Ti", "O")``."""
    if particles.atomic_numbers is not None and not isinstance(bonds, Mapping):
        return polyhedron_centers(particles.atomic_numbers, pairs)
    is_center = np.full(len(particles), not isinstance(bonds, Mapping))
    for label, _ in bonds if isinstance(bonds, Mapping) else ():
        is_center[rows_labelled(particles, label)] = True
    return np.asarray(is_center & (np.bincount(pairs.ravel(), minlength=len(particles)) > 3))


def polyhedra(subject: Subject) -> list[Shape]:
    """Balls and sticks, the polyhedra, which alone take the material, and then their edges."""
    particles, pairs = subject.particles, subject.pairs()
    is_center = subject.is_center
    if is_center is None:
        is_center = centers_of(particles, pairs, subject.bonds)
    if not is_center.any():
        warn(
            "no cation has four or more anions, so there are no polyhedra; name the centre and "
            "then its neighbours, as in bonds={('Ti', 'O'): 2.3}"
        )
        return ball_and_stick(replace(subject, bonds=pairs))
    arms: Indices = np.concatenate([pairs, pairs[:, ::-1]])
    arms = arms[is_center[arms[:, 0]]]
    centers, corners = _faces(particles.positions, arms[np.argsort(arms[:, 0], kind="stable")])
    hulls = Mesh(
        particles.positions[corners.ravel()],
        np.arange(corners.size).reshape(-1, 3),
        subject.material,
        face_color=colors_at(subject.color, centers),
    )
    if particles.atomic_numbers is not None:  # Cations between the polyhedra are bare balls.
        is_bare = IS_METAL[particles.atomic_numbers] & ~is_center
        pairs = pairs[is_center[pairs].any(axis=1) | ~is_bare[pairs].any(axis=1)]
    radius = _EDGE_RADIUS * float(np.median(distances(particles.positions, *arms.T)))
    edges = hulls.edges(_FLATTEST_EDGE, radius, color=_EDGE_COLOR)
    largest = _BALL_SHARE * _inradii(particles.positions, centers, corners)
    return [*ball_and_stick(replace(subject, bonds=pairs, material=None), largest), hulls, edges]


def _inradii(positions: NDArray[Any], centers: Indices, corners: Indices) -> NDArray[np.float64]:
    """Each centre's distance to its nearest face. It is infinite if there is no room for a ball.

    The cation of a pyramid lies on its base or outside, and there its ball is meant to show.
    """
    a, b, c = (positions[corner] - positions[centers] for corner in corners.T)
    heights = np.einsum("ij,ij->i", a, unit(np.cross(b - a, c - a)))
    found = np.full(len(positions), np.inf)
    is_roomy = heights > _LEAST_HEIGHT * np.linalg.norm(a, axis=1)
    np.minimum.at(found, centers, np.where(is_roomy, heights, 0))
    return np.where(found > 0, found, np.inf)


def _faces(positions: NDArray[Any], arms: Indices) -> tuple[Indices, Indices]:
    """Each triangle's centre and three corners, given (centre, corner) pairs sorted by centre."""
    sizes = np.bincount(arms[:, 0])
    if sizes.max() > _MAX_CORNERS:
        raise ValueError(
            f"an atom has {sizes.max()} bonds, and a polyhedron may have at most {_MAX_CORNERS} "
            "corners; give shorter cut-offs in bonds"
        )
    centers, corners = [arms[:0, 0]], [np.empty((0, 3), np.intp)]
    for size in np.unique(sizes[sizes > 3]).tolist():
        alike = arms[sizes[arms[:, 0]] == size].reshape(-1, size, 2)
        for batch in np.array_split(alike, len(alike) * size**4 // (6 * _TESTS_PER_BATCH) + 1):
            hull, triangles = convex_hulls(positions[batch[..., 1]] - positions[batch[..., 0]])
            centers.append(batch[hull, 0, 0])
            corners.append(batch[hull[:, None], triangles, 1])
    return np.concatenate(centers), np.concatenate(corners)


def convex_hulls(points: NDArray[Any]) -> tuple[Indices, Indices]:
    """The outward triangles of many small ``(N, K, 3)`` sets: each one's set and its corners.

    A triangle is a face if all the other points lie on one side of it.
    """
    size = points.shape[1]
    joggle = np.random.default_rng(0).uniform(-_JOGGLE, _JOGGLE, (size, 3))
    points = points + joggle * np.abs(points).max(axis=(1, 2), keepdims=True)
    triples = np.array(list(itertools.combinations(range(size), 3)))
    a, b, c = (points[:, corner] for corner in triples.T)
    normals = np.cross(b - a, c - a)
    heights = normals @ points.swapaxes(1, 2) - np.einsum("ijk,ijk->ij", normals, a)[..., None]
    is_other = (triples[:, :, None] != np.arange(size)).all(axis=1)
    above = ((heights > 0) & is_other).sum(axis=2)
    hull, triple = np.nonzero((above == 0) | (above == size - 3))
    return hull, np.where(above[hull, triple, None] == 0, triples[triple], triples[triple, ::-1])
