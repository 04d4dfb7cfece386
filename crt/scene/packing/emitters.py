"""Describes point lights, spot lights and emitting primitives as the kernel's light records."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import LIGHT_DTYPE, ColorSource, LightType, PrimitiveKind
from crt.scene.lights.sources import PointLight, SpotLight
from crt.scene.materials.color import rgb_of
from crt.scene.packing.appearance import Appearance
from crt.scene.packing.primitives import PrimitiveArray, unit_rows

# Light records in float64, which world coordinates need.
Lights: TypeAlias = NDArray[np.void]
AXES = ("x_axis", "y_axis", "z_axis")
_WIDE_DTYPE = np.dtype(
    [(name, np.float64, LIGHT_DTYPE[name].shape) for name in LIGHT_DTYPE.names or ()]
)


def point_lights(sources: Sequence[PointLight]) -> Lights:
    lights = np.zeros(len(sources), _WIDE_DTYPE)
    lights["type"] = LightType.POINT_LIGHT
    lights["cos_cutoff"], lights["fade_rate"] = -2, 1  # Every direction is then fully lit.
    for light, source in zip(lights, sources, strict=True):
        light["position"] = tuple(source.position)
        light["radius"] = source.radius
        light["unit_distance"] = math.sqrt(source.strength)
        light["radiance"] = rgb_of(source.color)
        if isinstance(source, SpotLight):
            rim = math.radians(source.angle / 2)
            fade = math.cos(rim * (1 - source.softness)) - math.cos(rim)
            light["z_axis"] = tuple((source.look_at - source.position).normalized())
            light["cos_cutoff"], light["fade_rate"] = math.cos(rim), 1 / max(fade, 1e-12)
    return lights


def mean_color(appearance: Appearance) -> NDArray[np.float64]:
    """Premultiplied colours, by primitive or for all. A texture's mean only guides sampling."""
    rgba = appearance.colors if appearance.texels is None else appearance.texels
    assert rgba is not None
    rgb = (rgba[..., :3] * rgba[..., 3:]).astype(np.float64)
    if appearance.color_source == ColorSource.BY_PRIMITIVE:
        return rgb
    return np.asarray(rgb.reshape(-1, 3).mean(axis=0))


def primitive_lights(primitives: PrimitiveArray) -> Lights:
    """A light for each primitive. Those that cannot be sampled get no radiance.

    Scattered rays still find such emitters, though with more noise.
    """
    lights = np.zeros(primitives.count, _WIDE_DTYPE)
    assert primitives.appearance.records is not None
    lights["type"] = LightType.TRIANGLE_LIGHT
    if describe := _DESCRIBERS.get(primitives.kind):
        lights["strength"] = primitives.appearance.records["emission"]
        lights["radiance"] = mean_color(primitives.appearance) * lights["strength"][:, None]
        describe(lights, primitives)
    return lights


def _triangles(lights: Lights, primitives: PrimitiveArray) -> None:
    a, b, c = primitives.points[primitives.faces].astype(np.float64).transpose(1, 0, 2)
    lights["position"], lights["x_axis"], lights["y_axis"] = a, b - a, c - a
    assert primitives.appearance.records is not None
    if (one_sided := primitives.appearance.records["one_sided"]).any():
        # At an edge's length, this axis leaves the light's measured size as it is.
        lengths = np.linalg.norm(b - a, axis=1) * one_sided
        lights["z_axis"] = unit_rows(np.cross(b - a, c - a)) * lengths[:, None]


def _capsules(lights: Lights, primitives: PrimitiveArray, round_caps: bool = True) -> None:
    """A sphere counts as a capsule of length 0, so that an instance can stretch it."""
    assert primitives.radii is not None
    radii = np.broadcast_to(primitives.radii, primitives.count).astype(np.float64)
    ends = primitives.points if primitives.ends is None else primitives.ends
    steps = np.subtract(ends, primitives.points, dtype=float)
    lengths = np.linalg.norm(steps, axis=1)
    z = np.where(lengths[:, None] > 0, unit_rows(steps), (0, 0, 1))
    x = unit_rows(np.cross(z, np.eye(3)[np.abs(z).argmin(axis=1)]))
    for name, axis in zip(AXES, (x, np.cross(z, x), z), strict=True):
        lights[name] = axis * radii[:, None]
    lights["type"], lights["position"] = LightType.CYLINDER_LIGHT, primitives.points
    lights["length"] = lengths / np.where(radii > 0, radii, np.inf)
    lights["round_caps"] = round_caps
    lights["local_area"] = 2 * np.pi * (lights["length"] + 1 + round_caps)


def _cones(lights: Lights, primitives: PrimitiveArray) -> None:
    """Only cylinders can be sampled, not cones that taper."""
    _capsules(lights, primitives, round_caps=False)
    lights["radiance"][(lights["length"] == 0) | (primitives.end_radii is not None)] = 0
    lights["strength"] *= primitives.end_radii is None


_DESCRIBERS: dict[PrimitiveKind, Callable[[Lights, PrimitiveArray], None]] = {
    PrimitiveKind.SPHERE: _capsules,
    PrimitiveKind.TRIANGLE: _triangles,
    PrimitiveKind.CAPSULE: _capsules,
    PrimitiveKind.CONE: _cones,
}


def instanced_lights(lights: Lights, instances: PrimitiveArray) -> Lights:
    """A prototype's lights, copied for each instance."""
    copies = np.repeat(lights[None], instances.count, axis=0)
    for name in ("position", *AXES):
        copies[name] = np.einsum("nij,mj->nmi", instances.points[:, :3, :3], lights[name])
    copies["position"] += instances.points[:, None, :3, 3]
    if instances.appearance.colors is not None:
        copies["radiance"] = mean_color(instances.appearance)[:, None] * lights["strength"][:, None]
    return copies.reshape(-1)


def to_bvh_space(lights: Lights, center: NDArray[np.float64], scale: float) -> None:
    lights["position"] = (lights["position"] - center) * scale
    lights["radius"] *= scale
    lights["unit_distance"] *= scale
    for name in AXES:  # A spot light's axis stays a unit vector.
        lights[name][lights["type"] != LightType.POINT_LIGHT] *= scale


def mark_spheres(lights: Lights) -> None:
    """Mark the capsules that are true spheres, which can be sampled with far less noise.

    Only the near side of such a sphere is sampled, so it must be opaque.
    """
    rows = np.flatnonzero((lights["type"] == LightType.CYLINDER_LIGHT) & (lights["length"] == 0))
    axes = np.stack([lights[name][rows] for name in AXES], axis=1)
    products = axes @ axes.transpose(0, 2, 1)
    squares = products[:, :1, :1]
    is_round = (np.abs(products - squares * np.eye(3)) <= 1e-6 * squares).all(axis=(1, 2))
    lights["type"][rows[is_round]] = LightType.SPHERE_LIGHT
    lights["radius"][rows[is_round]] = np.sqrt(squares[is_round, 0, 0])


def measure_lights(lights: Lights) -> tuple[NDArray[np.float64], ...]:
    """Each light's typical intensity, its middle and its radius."""
    types = lights["type"].astype(int)
    x, y, z = (lights[name] for name in AXES)
    length, radius = lights["length"], lights["radius"]
    widths = np.linalg.norm(np.stack([x, y, z], axis=1), axis=2)
    widest, girth = widths.max(axis=1), (widths * np.roll(widths, 1, axis=1)).mean(axis=1)
    # For each type: the area that a light shows on average, its middle's offset, and its radius.
    measures = {
        LightType.POINT_LIGHT: (np.pi * lights["unit_distance"] ** 2, 0, radius),
        LightType.SPHERE_LIGHT: (np.pi * radius**2, 0, radius),
        LightType.TRIANGLE_LIGHT: (
            np.linalg.norm(np.cross(x, y), axis=1) / 4,
            (x + y) / 3,
            widest / 2,
        ),
        LightType.CYLINDER_LIGHT: (
            girth * lights["local_area"] / 4,
            z * length[:, None] / 2,
            widest * (1 + length / 2),
        ),
    }
    areas, offsets, radii = zip(*(measures[type] for type in sorted(measures)), strict=True)
    power = types.choose(areas) * lights["radiance"].sum(axis=1)
    return power, lights["position"] + types[:, None].choose(offsets), types.choose(radii)


def needs_lookup(primitives: PrimitiveArray) -> bool:
    """Whether a light's record is too little to give the radiance at a sampled point."""
    appearance = primitives.appearance
    if appearance.color_source != ColorSource.BY_PRIMITIVE:
        return True
    is_round = primitives.kind != PrimitiveKind.TRIANGLE
    return is_round and appearance.records is not None and appearance.records["one_sided"].any()
