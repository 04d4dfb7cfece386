"""Sweeps a rounded rectangle along a spline, in one piece for each residue."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.cell import unit
from crt.chemistry.graphs import Indices, Mask

type Reals = NDArray[np.floating[Any]]

# Each pass halves the error of the spline's tangents.
_SPLINE_PASSES = 6
# How far a chain's end runs on beyond its last point, as a share of a step.
_OVERHANG = 0.6


class Chain(NamedTuple):
    """The index of each point's neighbours. At an end or a break, it is the point's own."""

    before: Indices
    after: Indices

    def smoothed(self, values: Reals) -> Reals:
        return (values[self.before] + 2 * values + values[self.after]) / 4

    def spline(self, values: Reals, places: Reals) -> tuple[Reals, Reals]:
        """A cubic spline's values and slopes at `places`, from -0.5 to 0.5, around each point."""
        before, after = self
        is_end = (after - before < 2)[:, None]
        chords = values[after] - values[before]
        slopes = chords = np.where(is_end, _OVERHANG * chords, chords / 2)
        for _ in range(_SPLINE_PASSES):
            slopes = np.where(is_end, chords, 1.5 * chords - (slopes[before] + slopes[after]) / 4)
        own = np.arange(len(values))[:, None]
        behind = np.where(before[:, None] == own, values - slopes, values[before])
        ahead = np.where(after[:, None] == own, values + slopes, values[after])
        knots = np.stack([behind, slopes[before], values, slopes, ahead, slopes[after]], axis=1)
        # The cubic Hermite basis, as coefficients of 1, t, t² and t³.
        basis = np.array([(1, 0, 0, 0), (0, 1, 0, 0), (-3, -2, 3, -1), (2, 1, -2, 1)])
        t, powers = (places % 1)[:, None], np.arange(4)
        weights = np.array([t**powers, powers * t ** np.maximum(powers - 1, 0)]) @ basis
        weights = np.pad(weights, ((0, 0), (0, 0), (0, 2)))
        weights = np.where(places[:, None] < 0, weights, np.roll(weights, 2, axis=2))
        return weights[0] @ knots, weights[1] @ knots


class Sections(NamedTuple):
    """At each ring of each piece: half the rectangle's width and height, and its corner radius."""

    width: Reals
    height: Reals
    rounding: Reals


class Swept(NamedTuple):
    """A mesh of triangles, with the ring of each vertex, counted through all the pieces."""

    vertices: Reals
    normals: Reals
    faces: NDArray[np.int32]
    rings: Indices


def sweep(
    centers: Reals, tangents: Reals, sides: Reals, sections: Sections, caps: Mask, corner_size: int
) -> Swept:
    """Mesh ``(pieces, rings, 3)`` frames. `sides` point roughly along the width.

    `caps` says whether to close each piece's start and its end. Each corner of the rectangle has
    `corner_size` vertices.
    """
    pieces, rings = centers.shape[:2]
    size = 4 * corner_size
    tangents = unit(tangents)
    ups = unit(np.cross(tangents, sides))
    frames = np.stack([np.cross(ups, tangents), ups], axis=2).astype(np.float32)

    # A round section spreads its vertices evenly. A boxy one puts some on the flat sides' edges.
    width, height, rounding = (part[..., None].astype(np.float32) for part in sections)
    spread = np.where(rounding < height, corner_size / (corner_size - 1), 1).astype(np.float32)
    middles = np.repeat(np.arange(4, dtype=np.float32) + 0.5, corner_size)
    within = np.tile((np.arange(corner_size, dtype=np.float32) + 0.5) / corner_size - 0.5, 4)
    angles, middles = np.pi / 2 * (middles + spread * within), np.pi / 2 * middles
    cosines, sines = np.cos(angles), np.sin(angles)
    x = np.sign(np.cos(middles)) * (width - rounding) + rounding * cosines
    y = np.sign(np.sin(middles)) * (height - rounding) + rounding * sines
    vertices = centers[:, :, None] + np.stack([x, y], axis=-1) @ frames
    along = np.gradient(vertices, axis=1, edge_order=2).astype(np.float32)
    normals = unit(np.cross(np.stack([-sines, cosines], axis=-1) @ frames, along))

    here = np.arange((rings - 1) * size).reshape(-1, size)
    beside = np.roll(here, -1, axis=1)
    walls = np.stack([here, beside, beside + size, here, beside + size, here + size], axis=-1)
    piece, end = np.nonzero(caps)
    ring = end * (rings - 1)
    fan = np.column_stack([np.zeros(size - 2, int), np.arange(1, size - 1), np.arange(2, size)])
    lids = np.where(end[:, None, None] == 1, fan, fan[:, ::-1])
    lid_normals = np.repeat(tangents[piece, ring] * (2 * end[:, None] - 1), size, axis=0)
    firsts = size * np.arange(pieces * rings + len(piece), dtype=np.int32)[:, None, None]
    faces = [
        walls.reshape(-1, 3).astype(np.int32) + firsts[: pieces * rings : rings],
        lids.astype(np.int32) + firsts[pieces * rings :],
    ]
    return Swept(
        np.concatenate([vertices.reshape(-1, 3), vertices[piece, ring].reshape(-1, 3)]),
        np.concatenate([normals.reshape(-1, 3), lid_normals], dtype=np.float32),
        np.concatenate([part.reshape(-1, 3) for part in faces]),
        np.repeat(np.concatenate([np.arange(pieces * rings), piece * rings + ring]), size),
    )
