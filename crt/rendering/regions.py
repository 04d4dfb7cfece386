"""Rectangles of pixels: (left, top, right, bottom), with the last two just outside."""

import itertools
from typing import Any

from numpy.typing import NDArray

from crt.kernel import engine
from crt.scene.cameras.sizes import Region
from crt.scene.cameras.view import View


def whole_tiles(region: Region, view: View, padding: int = 0) -> Region:
    """The region grown to whole tiles, whose pixels do not depend on what else is rendered."""
    if region == (0, 0, view.width, view.height):
        return region
    left, top, right, bottom = region
    tile = engine.TILE_SIZE
    return (
        max(left - padding, 0) // tile * tile,
        max(top - padding, 0) // tile * tile,
        min(-(-(right + padding) // tile) * tile, view.width),
        min(-(-(bottom + padding) // tile) * tile, view.height),
    )


def crop(array: NDArray[Any], held: Region, wanted: Region) -> NDArray[Any]:
    """The `wanted` part of an array that covers `held`, contiguous."""
    if held == wanted:
        return array
    left, top, right, bottom = wanted
    return array[top - held[1] : bottom - held[1], left - held[0] : right - held[0]].copy()


def bands(region: Region, count: int) -> list[Region]:
    """At most `count` strips that cover the region, cut between tiles."""
    left, top, right, bottom = region
    tile = engine.TILE_SIZE
    step = -(-(bottom - top) // (tile * count)) * tile
    cuts = [top, *range(top // tile * tile + step, bottom, step), bottom]
    return [(left, start, right, end) for start, end in itertools.pairwise(cuts)]
