"""Gathers a scene's local lights, and builds the light tree of the kernel's lights/tree.pxd."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.kernel.records import LIGHT_DTYPE, LIGHT_NODE_DTYPE
from crt.scene.lights.sources import PointLight
from crt.scene.packing import emitters
from crt.scene.packing.emitters import Lights
from crt.scene.packing.primitives import PrimitiveArray

_MORTON_BITS = 16  # for each axis


class PackedLights(NamedTuple):
    """The fields of the kernel's LightTree."""

    records: NDArray[np.void]
    nodes: NDArray[np.void]
    count: int  # type: ignore[assignment]
    levels: int
    of_primitive: NDArray[np.int32]
    slots: NDArray[np.uint32] | None


def pack_lights(geometry: engine.Geometry, sources: Sequence[PointLight]) -> PackedLights | None:
    """The point lights and the emitting primitives, or None if nothing gives light."""
    if geometry.slots is None and not sources:
        return None
    points = emitters.point_lights(sources), np.zeros((len(sources), 2), np.uint32)
    lights, slots = map(np.concatenate, zip(*_emitting(geometry), points, strict=True))
    emitters.to_bvh_space(lights, np.array(geometry.center), geometry.scale)
    emitting = [inner for array in geometry.primitive_arrays for inner in _emitting_arrays(array)]
    if not any(array.appearance.see_through for array in emitting):
        emitters.mark_spheres(lights)
    power, center, radius = emitters.measure_lights(lights)
    lit = np.flatnonzero(power > 0)
    if not len(lit):
        return None
    order = lit[_morton_order(center[lit])]
    of_primitive = np.full(len(lights), -1, np.int32)
    of_primitive[order] = np.arange(len(order))
    levels = (len(order) - 1).bit_length()
    padded = np.pad(order, (0, 2**levels - len(order)), "edge")
    shares = np.where(np.arange(len(padded)) < len(order), power[padded], 0)
    with np.errstate(over="ignore"):
        records = lights[padded].astype(LIGHT_DTYPE)
        nodes = _tree_nodes(shares, center[padded], radius[padded])
    textured = any(map(emitters.needs_lookup, emitting))
    return PackedLights(
        records, nodes, len(order), levels, of_primitive, slots[padded] if textured else None
    )


def _emitting_arrays(primitives: PrimitiveArray) -> list[PrimitiveArray]:
    """An instance's own appearance counts too, since its colours replace the prototype's."""
    inner = [array for array in primitives.prototype if array.appearance.emits]
    return [primitives, *inner] if primitives.appearance.emits or inner else []


def _emitting(geometry: engine.Geometry) -> Iterator[tuple[Lights, NDArray[np.uint32]]]:
    """The light, slot and inner slot of each emitter, in the order that the kernel numbers them."""
    first = 0
    for primitives, prototype, first_light in zip(
        geometry.primitive_arrays, geometry.prototypes, geometry.first_lights, strict=True
    ):
        if first_light >= 0:
            own = geometry.slots[first : first + primitives.count]
            if prototype is None:
                yield emitters.primitive_lights(primitives), np.column_stack([own, own])
            else:
                lights, inner = map(np.concatenate, zip(*_emitting(prototype), strict=True))
                pairs = np.repeat(own, len(lights)), np.tile(inner[:, 0], len(own))
                yield emitters.instanced_lights(lights, primitives), np.column_stack(pairs)
        first += primitives.count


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
