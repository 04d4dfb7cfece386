"""The solvent-excluded surface, which a ball traces as it rolls over the atoms.

The ball's centre stays outside the atoms grown by its radius, whose surface is the
solvent-accessible one. The excluded surface lies one ball's radius inside that.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.checks.warn import warn
from crt.scene.scene import Scene
from crt.scene.shapes.isosurface import Isosurface

type Reals = NDArray[np.floating[Any]]
type Field = NDArray[np.float32]

# The grid's spacing, in probe radii. It grows from each of these values to the next only as it
# must to keep to that number of nodes.
_SPACINGS, _NODE_COUNTS = (0.1, 0.2, 0.4, 0.8, np.inf), (3e5, 3e6, 2e7, 1.5e8)
# Distances are measured again where the estimate from every other node is within so many
# spacings of the surface.
_BAND = 1.2
_NODES_PER_BATCH = 1 << 21


class Surface(NamedTuple):
    """A closed mesh, and the spacing of the grid that it was found on."""

    vertices: Reals
    faces: NDArray[np.int32]
    normals: Reals
    spacing: float


def excluded_surface(centers: Reals, radii: Reals, probe: float) -> Surface:
    """The surface of spheres, with that of each cavity in which the probe fits."""
    grown = radii / probe + 1
    margin = float(grown.max()) + 1
    middle = centers.mean(axis=0)
    places = (centers - middle) / probe
    axes = _grid_axes(places, margin)
    packed, slabs = zip(*(_closed_up(axis, 2 * margin) for axis in axes @ places.T), strict=True)
    places = np.column_stack(packed)
    spacing = _spacing(float(np.prod(places.max(axis=0) + 2 * margin)), probe)
    # On the grid, lengths are in spacings, and a node's position is its index.
    border = np.ceil(margin / spacing) + 2
    accessible = _accessible_field(places / spacing + border, grown / spacing, int(border))
    depths = _depths(Scene(Isosurface(accessible, 0)), accessible > 0, 1 / spacing)
    mesh = Isosurface(depths, 1 / spacing)
    vertices = (mesh.vertices.astype(np.float64) - border) * spacing
    for axis, (starts, shifts) in zip(vertices.T, slabs, strict=True):
        axis += shifts[np.searchsorted(starts[1:] - margin, axis)]
    assert mesh.normals is not None
    vertices, normals = vertices @ (probe * axes) + middle, mesh.normals @ axes.astype(np.float32)
    return Surface(vertices, mesh.faces, normals, spacing * probe)


def _grid_axes(places: Reals, margin: float) -> Reals:
    """The rows of a rotation: the principal axes if they halve the grid, as for a slanted fibre."""
    axes = np.linalg.eigh(places.T @ places)[1].T
    axes = axes * np.sign(np.linalg.det(axes))
    plain, turned = (np.prod(np.ptp(p, axis=0) + 2 * margin) for p in (places, places @ axes.T))
    return axes if 2 * turned < plain else np.eye(3)


def _closed_up(values: Reals, widest: float) -> tuple[Reals, tuple[Reals, Reals]]:
    """Coordinates from 0, with wide gaps narrowed so that empty space costs nothing.

    Also gives where each slab between the gaps now starts, and the shift that puts it back.
    """
    ordered = np.sort(values)
    is_gap = np.diff(ordered) > widest
    lows, highs = ordered[np.append(True, is_gap)], ordered[np.append(is_gap, True)]
    starts = np.append(0, np.cumsum(highs - lows + widest)[:-1])
    slab = np.searchsorted(lows[1:], values, "right")
    return values - lows[slab] + starts[slab], (starts, lows - starts)


def _spacing(volume: float, probe: float) -> float:
    spacing = _SPACINGS[0]
    for widest, count in zip(_SPACINGS[1:], _NODE_COUNTS, strict=True):
        spacing = max(spacing, min((volume / count) ** (1 / 3), widest))
    if spacing > _SPACINGS[-2]:
        warn(
            f"the atoms span so much space that their surface misses detail below "
            f"{spacing * probe:.2g}; draw a part at a time for more"
        )
    return float(spacing)


def _accessible_field(centers: Reals, radii: Reals, border: int) -> Field:
    """The greatest r² - d² over the spheres at each node, which is positive inside any of them."""
    shape = (centers.max(axis=0).astype(int) + border + 2) | 1
    field = np.full(shape, -(radii.max() ** 2), np.float32)
    reaches = np.ceil(radii).astype(int) + 1
    for reach in np.unique(reaches).tolist():
        size, alike = 2 * reach, np.flatnonzero(reaches == reach)
        for rows in np.array_split(alike, len(alike) * size**3 // _NODES_PER_BATCH + 1):
            corners = centers[rows].astype(int) - reach + 1
            offsets = (corners - centers[rows])[:, :, None] + np.arange(size)
            x, y, z = np.square(offsets, dtype=np.float32).swapaxes(0, 1)
            heights = np.square(radii[rows, None], dtype=np.float32) - x
            blocks = heights[:, :, None, None] - (y[:, :, None] + z[:, None])[:, None]
            for (i, j, k), block in zip(corners.tolist(), blocks, strict=True):
                part = field[i : i + size, j : j + size, k : k + size]
                np.maximum(part, block, out=part)
    return field


def _depths(boundary: Scene, is_inside: NDArray[np.bool_], level: float) -> Field:
    """Each inside node's distance to the boundary: exact near `level`, and rough elsewhere."""
    deepest = level + 2 * _BAND

    def measure(field: Field, is_wanted: NDArray[np.bool_], stride: int) -> None:
        wanted = np.flatnonzero(is_wanted)
        for nodes in np.array_split(wanted, len(wanted) // _NODES_PER_BATCH + 1):
            points = stride * np.array(np.unravel_index(nodes, field.shape), np.float32).T
            field.ravel()[nodes] = np.minimum(boundary.distance(points, deepest), deepest)

    depths = np.zeros(is_inside[::2, ::2, ::2].shape, np.float32)
    measure(depths, is_inside[::2, ::2, ::2], 2)
    for axis in (2, 1, 0):
        depths = _doubled(depths, axis)
    is_near = is_inside & (depths > level - _BAND) & (depths < level + _BAND)
    is_near[::2, ::2, ::2] = False
    measure(depths, is_near, 1)
    return depths


def _doubled(field: Field, axis: int) -> Field:
    """The field with a node between each two along an axis."""
    doubled = np.empty([2 * n - 1 if a == axis else n for a, n in enumerate(field.shape)], "f4")
    old, new = np.moveaxis(field, axis, 0), np.moveaxis(doubled, axis, 0)
    new[::2], new[1::2] = old, (old[1:] + old[:-1]) / 2
    return doubled
