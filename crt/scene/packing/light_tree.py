"""Builds a light tree, with which the kernel's lights/tree.pxd chooses a light to sample."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import LIGHT_NODE_DTYPE
from crt.scene.packing import emitters
from crt.scene.packing.coincident import crowded_cuts, first_copies, share_caps
from crt.scene.packing.emitters import Lights

_MORTON_BITS = 16  # for each axis


class BuiltLightTree(NamedTuple):
    """The first three arrays have the same length, which is a power of two or 0."""

    records: NDArray[np.void]
    nodes: NDArray[np.void]
    slots: NDArray[np.uint32]
    count: int  # type: ignore[assignment]  # of the records that are not padding
    index: NDArray[np.intp]  # type: ignore[assignment]  # each given light's record, or -1


def build_light_tree(lights: Lights, slots: NDArray[np.uint32]) -> BuiltLightTree:
    """The tree over the lights that give any light, less those that could give it twice.

    Scattered rays still find an emitter that is left out, though with more noise.
    """
    emitters.settle_clipped(lights)
    power, center, radius = emitters.measure_lights(lights)
    index = np.full(len(lights), -1)
    lit = np.flatnonzero((power > 0) & ~crowded_cuts(lights))
    first = first_copies(lights, lit, center, radius)[lit]
    lit, first = lit[first >= 0], first[first >= 0]
    if not len(lit):
        nodes = np.zeros(0, LIGHT_NODE_DTYPE)
        return BuiltLightTree(emitters.kernel_records(lights[:0]), nodes, slots[:0], 0, index)
    kept = lit[first == lit]
    order = kept[_morton_order(center[kept])]
    index[order] = np.arange(len(order))
    index[lit] = index[first]
    size = 1 << (len(order) - 1).bit_length()
    padded = np.pad(order, (0, size - len(order)), "edge")
    lights = lights.take(padded)
    share_caps(lights[: len(order)], radius[order])
    emitters.mark_spheres(lights)
    shares = np.where(np.arange(size) < len(order), power[padded], 0)
    with np.errstate(over="ignore"):
        nodes = _tree_nodes(shares, center[padded], radius[padded])
    return BuiltLightTree(emitters.kernel_records(lights), nodes, slots[padded], len(order), index)


def _morton_order(points: NDArray[np.float64]) -> NDArray[np.intp]:
    """The order of points along a Z-shaped curve, which keeps neighbours together."""
    low = points.min(axis=0)
    rate = (2**_MORTON_BITS - 1) / max((points - low).max(), 1e-300)
    cells = ((points - low) * rate).astype(np.int64)
    byte = np.arange(256)
    spread = sum(((byte >> bit) & 1) << (3 * bit) for bit in range(8))  # two gaps after each bit
    codes = np.take(spread, cells & 255) | (np.take(spread, cells >> 8) << 24)
    return np.argsort(codes @ (1, 2, 4), kind="stable")


def _tree_nodes(
    power: NDArray[np.float64], center: NDArray[np.float64], radius: NDArray[np.float64]
) -> NDArray[np.void]:
    """The tree over a power of two of lights, built from its leaves up."""
    nodes = np.zeros(len(power), LIGHT_NODE_DTYPE)
    spread = radius**2  # the mean squared distance of a cluster's light from its centre
    while len(power) > 1:
        level = nodes[len(power) // 2 : len(power)]
        level["left_center"], level["left_spread"] = center[::2], spread[::2]
        level["right_center"], level["right_spread"] = center[1::2], spread[1::2]
        left, right = power[::2], power[1::2]
        power = left + right
        share = np.divide(left, power, out=np.ones_like(left), where=right > 0)
        level["left_share"] = np.where(right > 0, np.clip(share, 1e-5, 1 - 1e-5), 1)
        step = center[1::2] - center[::2]
        center = center[::2] + step * (1 - share)[:, None]
        spread = share * spread[::2] + (1 - share) * spread[1::2]
        spread += share * (1 - share) * (step**2).sum(axis=1)
    return nodes
