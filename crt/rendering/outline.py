"""Ink lines where one surface hides another."""

import math

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.rendering.regions import bands, crop, whole_tiles
from crt.rendering.settings import Settings
from crt.scene.cameras.sizes import Region
from crt.scene.cameras.view import View
from crt.scene.checks.arguments import thread_count
from crt.scene.scene import Scene

_FINER = 3  # depth samples along a pixel's side, which antialias the lines
_LEAST_JUMP = 8  # in depth samples' widths; smaller steps are just steep surface
_PIXELS_AT_ONCE = 1 << 20


def draw_outline(means: NDArray[np.float32], scene: Scene, settings: Settings) -> None:
    """Blacken the film under the lines. They depend on depth alone, so not on the region."""
    top = settings.region[1]
    for band in bands(settings.region, math.ceil(means.size / 4 / _PIXELS_AT_ONCE)):
        means[band[1] - top : band[3] - top] *= 1 - _ink(scene, settings, band)[..., None]


def _ink(scene: Scene, settings: Settings, band: Region) -> NDArray[np.float32]:
    view, width = settings.view.magnified(_FINER), settings.outline * _FINER
    left, top, right, bottom = (side * _FINER for side in band)
    tiles = whole_tiles((left, top, right, bottom), view, math.ceil(width / 2) + 3)
    threads = thread_count(settings.threads)
    affine = view.model is None  # A fisheye's depth falls to 0 at its sides, so it takes distance.
    depth, distance, _ = engine.cast_view(
        scene._geometry, view, tiles, affine, not affine, False, threads
    )
    depth = depth if affine else distance
    edges = _jumps(depth, view) | _jumps(depth.T, view).T

    def coverage(radius: int) -> NDArray[np.float32]:
        fine = crop(_thickened(edges, radius), tiles, (left, top, right, bottom)).view(np.uint8)
        count = sum(fine[i::_FINER, j::_FINER] for i in range(_FINER) for j in range(_FINER))
        return np.asarray(count / np.float32(_FINER**2))

    if width <= 1:
        return coverage(0) * np.float32(width)
    # Lines come in odd numbers of samples, so other widths blend the two nearest.
    radius, share = int((width - 1) / 2), np.float32((width - 1) / 2 % 1)
    narrow = coverage(radius)
    return narrow + share * (coverage(radius + 1) - narrow) if share else narrow


def _jumps(depth: NDArray[np.float32], view: View) -> NDArray[np.bool_]:
    """The nearer sample of each pair, down the columns, whose step is out of line with the next."""
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(depth, axis=0)
        sizes = np.abs(steps)
        beside = np.pad(sizes, ((1, 1), (0, 0)), constant_values=np.nan)
        nearer = np.minimum(depth[:-1], depth[1:])
        footprint = view.footprint(nearer)
        usual = 3 * np.fmin(beside[:-2], beside[2:]) + _LEAST_JUMP * footprint + 1e-6 * nearer
        jumps = (sizes > usual) | (sizes == np.inf)
    edges = np.zeros_like(depth, bool)
    edges[:-1] = jumps & (steps > 0)
    edges[1:] |= jumps & (steps < 0)
    return edges


def _thickened(edges: NDArray[np.bool_], radius: int) -> NDArray[np.bool_]:
    """Each point grown to a disc, a row of the disc at a time from its narrowest."""
    result, row, reach = np.zeros_like(edges), edges.copy(), 0
    for offset in range(radius, -1, -1):
        while (reach + 1) ** 2 + offset**2 < (radius + 0.5) ** 2:
            reach += 1
            row[:, reach:] |= edges[:, :-reach]
            row[:, :-reach] |= edges[:, reach:]
        result[offset:] |= row[: max(len(row) - offset, 0)]
        result[: max(len(row) - offset, 0)] |= row[offset:]
    return result
