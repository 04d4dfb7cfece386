"""Packs point lights, spot lights and emitting primitives for the kernel's lamps.pxd."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.kernel.codes import Coloring, Kind, LampKind
from crt.scene.lights.sources import PointLight, SpotLight
from crt.scene.materials.color import rgb_of
from crt.scene.packing.appearance import Appearance
from crt.scene.packing.primitives import PrimitiveArray, unit_rows

Table = NDArray[np.float64]  # (N, 5, 4): each lamp's five quads
_PLACE, _AXES, _RADIANCE = 0, slice(1, 4), 4


class PackedLamps(NamedTuple):
    rows: NDArray[np.float32]
    forks: NDArray[np.float32]
    count: int  # type: ignore[assignment]
    levels: int
    of_element: NDArray[np.int32]
    slots: NDArray[np.uint32] | None


def pack_lamps(geometry: engine.Geometry, lights: Sequence[PointLight]) -> PackedLamps | None:
    """None if nothing gives light."""
    if geometry.slots is None and not lights:
        return None
    parts = [*_emitters(geometry), (_bulbs(lights), np.zeros((len(lights), 2), np.uint32))]
    table, slots = map(np.concatenate, zip(*parts, strict=True))
    _to_tree_space(table, np.array(geometry.center), geometry.scale)
    appearances = [
        appearance
        for primitives in geometry.primitive_arrays
        for appearance in _emitting_appearances(primitives)
    ]
    if not any(appearance.see_through for appearance in appearances):
        _round_off(table)
    power, center, radius = _measure(table)
    lit = np.flatnonzero(power > 0)
    if not len(lit):
        return None
    order = lit[_morton_order(center[lit])]
    of_element = np.full(len(table), -1, np.int32)
    of_element[order] = np.arange(len(order))
    levels = (len(order) - 1).bit_length()
    padded = np.pad(order, (0, 2**levels - len(order)), "edge")
    shares = np.where(np.arange(len(padded)) < len(order), power[padded], 0)
    with np.errstate(over="ignore"):
        rows = table[padded].astype(np.float32)
        forks = _forks(shares, center[padded], radius[padded])
    varies = any(appearance.coloring != Coloring.BY_ELEMENT for appearance in appearances)
    return PackedLamps(
        rows, forks, len(order), levels, of_element, slots[padded] if varies else None
    )


def _emitting_appearances(primitives: PrimitiveArray) -> list[Appearance]:
    """Those of instances count too, since their colours replace the prototype's."""
    inner = [part.appearance for part in primitives.prototype if part.appearance.emits]
    return [primitives.appearance, *inner] if primitives.appearance.emits or inner else []


def _bulbs(lights: Sequence[PointLight]) -> Table:
    table = np.zeros((len(lights), 5, 4))
    for row, light in zip(table, lights, strict=True):
        row[_PLACE] = *light.position, LampKind.BULB
        row[1, 3] = light.radius
        row[2, :3] = -2, 1, math.sqrt(light.strength)
        row[_RADIANCE, :3] = rgb_of(light.color)
        if isinstance(light, SpotLight):
            rim = math.radians(light.angle / 2)
            fade = math.cos(rim * (1 - light.softness)) - math.cos(rim)
            row[1, :3] = (light.look_at - light.position).normalized()
            row[2, :2] = math.cos(rim), 1 / max(fade, 1e-12)
    return table


def _emitters(geometry: engine.Geometry) -> Iterator[tuple[Table, NDArray[np.uint32]]]:
    """A lamp and two slots for every primitive that the geometry has numbered, in that order."""
    first = 0
    for primitives, prototype, numbered in zip(
        geometry.primitive_arrays, geometry.prototypes, geometry.first_lights, strict=True
    ):
        if numbered >= 0:
            assert geometry.slots is not None
            own = geometry.slots[first : first + primitives.count]
            if prototype is None:
                yield _elements(primitives), np.column_stack([own, own])
            else:
                table, inner = map(np.concatenate, zip(*_emitters(prototype), strict=True))
                pairs = np.repeat(own, len(table)), np.tile(inner[:, 0], len(own))
                yield _instanced(table, primitives), np.column_stack(pairs)
        first += primitives.count


def _mean_color(appearance: Appearance) -> NDArray[np.float64]:
    """Premultiplied colours, by primitive or for all. A texture's mean only guides sampling."""
    rgba = appearance.colors if appearance.texels is None else appearance.texels
    assert rgba is not None
    rgb = (rgba[..., :3] * rgba[..., 3:]).astype(np.float64)
    return rgb if appearance.coloring == Coloring.BY_ELEMENT else rgb.reshape(-1, 3).mean(axis=0)


def _elements(primitives: PrimitiveArray) -> Table:
    """Planes and cones get no radiance, which leaves them to scattered rays."""
    table = np.zeros((primitives.count, 5, 4))
    if primitives.kind == Kind.GROUND or primitives.end_radii is not None:
        table[:, _PLACE, 3] = LampKind.FACET
        return table
    assert primitives.appearance.finishes is not None
    strength = primitives.appearance.finishes[:, 3].astype(np.float64)
    table[:, _RADIANCE, :3] = _mean_color(primitives.appearance) * strength[:, None]
    table[:, _RADIANCE, 3] = strength
    if primitives.faces is not None:
        corners = primitives.points[primitives.faces].astype(np.float64)
        table[:, _PLACE] = np.column_stack(
            [corners[:, 0], np.full(primitives.count, LampKind.FACET)]
        )
        table[:, 1:3, :3] = corners[:, 1:] - corners[:, :1]
        return table
    # A sphere is a round rod of length 0.
    assert primitives.radii is not None
    radii = np.broadcast_to(primitives.radii, primitives.count).astype(np.float64)
    steps = np.subtract(
        primitives.points if primitives.ends is None else primitives.ends,
        primitives.points,
        dtype=float,
    )
    lengths = np.linalg.norm(steps, axis=1)
    z = np.where(lengths[:, None] > 0, unit_rows(steps), (0, 0, 1))
    x = unit_rows(np.cross(z, np.eye(3)[np.abs(z).argmin(axis=1)]))
    table[:, _PLACE, :3], table[:, _PLACE, 3] = primitives.points, LampKind.ROD
    table[:, _AXES, :3] = np.stack([x, np.cross(z, x), z], axis=1) * radii[:, None, None]
    table[:, 1, 3] = lengths / np.where(radii > 0, radii, np.inf)
    table[:, 2, 3] = primitives.kind != Kind.CONE
    table[:, 3, 3] = 2 * np.pi * (table[:, 1, 3] + 1 + table[:, 2, 3])
    if primitives.kind == Kind.CONE:
        table[lengths == 0, _RADIANCE] = 0
    return table


def _instanced(table: Table, primitives: PrimitiveArray) -> Table:
    copies = np.repeat(table[None], primitives.count, axis=0)
    copies[:, :, :4, :3] = np.einsum(
        "nij,mkj->nmki", primitives.points[:, :3, :3], table[:, :4, :3]
    )
    copies[:, :, _PLACE, :3] += primitives.points[:, None, :3, 3]
    if primitives.appearance.colors is not None:
        copies[:, :, _RADIANCE, :3] = (
            _mean_color(primitives.appearance)[:, None] * table[:, _RADIANCE, 3:]
        )
    return copies.reshape(-1, 5, 4)


def _to_tree_space(table: Table, center: NDArray[np.float64], scale: float) -> None:
    bulbs = table[:, _PLACE, 3] == LampKind.BULB
    table[:, _PLACE, :3] = (table[:, _PLACE, :3] - center) * scale
    table[~bulbs, _AXES, :3] *= scale
    table[bulbs, 1, 3] *= scale
    table[bulbs, 2, 2] *= scale


def _round_off(table: Table) -> None:
    """Turn the rods that are true spheres into balls, which sample far better.

    Only a ball's near side is sampled, so it must be opaque.
    """
    rods = np.flatnonzero((table[:, _PLACE, 3] == LampKind.ROD) & (table[:, 1, 3] == 0))
    axes = table[rods, _AXES, :3]
    products = axes @ axes.transpose(0, 2, 1)
    squares = products[:, :1, :1]
    balls = (np.abs(products - squares * np.eye(3)) <= 1e-6 * squares).all(axis=(1, 2))
    table[rods[balls], _AXES] = 0
    table[rods[balls], _PLACE, 3] = LampKind.BALL
    table[rods[balls], 1, 3] = np.sqrt(squares[balls, 0, 0])


def _measure(table: Table) -> tuple[NDArray[np.float64], ...]:
    """Each lamp's typical intensity, its middle and its radius."""
    kinds = table[:, _PLACE, 3].astype(int)
    a, b, c = table[:, _AXES, :3].transpose(1, 0, 2)
    size = table[:, 1, 3]
    span = np.linalg.norm(np.cross(a, b), axis=1)
    widths = np.linalg.norm(table[:, _AXES, :3], axis=2)
    girth = (widths * np.roll(widths, 1, axis=1)).mean(axis=1)
    area = kinds.choose(
        [np.pi * table[:, 2, 2] ** 2, np.pi * size**2, span / 4, girth * table[:, 3, 3] / 4]
    )
    offset = kinds[:, None].choose([0, 0, (a + b) / 3, c * size[:, None] / 2])
    radius = kinds.choose([size, size, widths.max(axis=1) / 2, widths.max(axis=1) * (1 + size / 2)])
    return area * table[:, _RADIANCE, :3].sum(axis=1), table[:, _PLACE, :3] + offset, radius


def _morton_order(points: NDArray[np.float64]) -> NDArray[np.intp]:
    low = points.min(axis=0)
    cells = ((points - low) * (0xFFFF / max((points - low).max(), 1e-300))).astype(np.uint64)
    for shift, mask in (
        (16, 0xFF0000FF),
        (8, 0xF00F00F00F),
        (4, 0xC30C30C30C3),
        (2, 0x249249249249),
    ):
        cells = (cells | cells << np.uint64(shift)) & np.uint64(mask)
    return np.argsort(cells @ np.array([1, 2, 4], np.uint64), kind="stable")


def _forks(
    power: NDArray[np.float64], center: NDArray[np.float64], radius: NDArray[np.float64]
) -> NDArray[np.float32]:
    """The tree over a power of two of lamps, built from its leaves up."""
    forks = np.zeros((len(power), 3, 4), np.float32)
    spread = radius**2  # the mean squared distance of a cluster's light from its centre
    while len(power) > 1:
        level = forks[len(power) // 2 : len(power)]
        level[:, :2] = np.column_stack([center, spread]).reshape(-1, 2, 4)
        left, right = power[::2], power[1::2]
        power = left + right
        share = np.divide(left, power, out=np.ones_like(left), where=right > 0)
        level[:, 2, 0] = np.where(right > 0, np.clip(share, 1e-5, 1 - 1e-5), 1)
        step = center[1::2] - center[::2]
        center = center[::2] + step * (1 - share)[:, None]
        spread = share * spread[::2] + (1 - share) * spread[1::2]
        spread += share * (1 - share) * (step**2).sum(axis=1)
    return forks
