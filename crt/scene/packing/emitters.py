"""Describes point lights, spot lights and emitting primitives as the kernel's light records."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import LIGHT_DTYPE, LightType, PrimitiveKind
from crt.scene.checks.arrays import Reals
from crt.scene.lights.sources import PointLight, SpotLight
from crt.scene.materials.color import rgb_of
from crt.scene.packing.emission import emission_varies, mean_color, sampled_emission
from crt.scene.packing.primitives import PrimitiveArray, unit_rows

# Light records in float64, which world coordinates need. They also say what kind of primitive each
# light is, and whether it is opaque.
type Lights = NDArray[np.void]
AXES = ("x_axis", "y_axis", "z_axis")
_FIELDS = list(LIGHT_DTYPE.names or ())
_WIDE_DTYPE = np.dtype(
    [
        *((name, np.float64, LIGHT_DTYPE[name].shape) for name in _FIELDS),
        ("kind", np.int32),
        ("opaque", np.int32),
    ]
)
# These primitives have only a part of the surface that their lights describe.
TRIMMED_KINDS = PrimitiveKind.TUBE, PrimitiveKind.CLIPPED


def blank_lights(count: int, light_type: LightType) -> Lights:
    lights = np.zeros(count, _WIDE_DTYPE)
    lights["type"] = light_type
    lights["start_share"] = lights["end_share"] = 1
    return lights


def kernel_records(lights: Lights) -> NDArray[np.void]:
    with np.errstate(over="ignore"):
        records = lights[_FIELDS].astype(LIGHT_DTYPE)
    records["subtree"] = lights["subtree"].astype(np.uint32).view(np.float32)
    return records


def point_lights(sources: Sequence[PointLight]) -> Lights:
    lights = blank_lights(len(sources), LightType.POINT_LIGHT)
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


def primitive_lights(primitives: PrimitiveArray) -> Lights:
    """A light for each primitive. A plane gets no radiance, since scattered rays find it well."""
    lights = blank_lights(primitives.count, LightType.TRIANGLE_LIGHT)
    lights["kind"], lights["opaque"] = primitives.kind, not primitives.appearance.see_through
    if describe := _DESCRIBERS.get(primitives.kind):
        lights["strength"], lights["radiance"] = sampled_emission(primitives.appearance)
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


def _cylinders(
    lights: Lights, starts: Reals, ends: Reals, radii: Reals, end_radii: Reals, round_caps: bool
) -> None:
    """A sphere counts as a capsule of length 0, so that an instance can stretch it."""
    widths = np.broadcast_to(np.maximum(radii, end_radii, dtype=float), len(lights))
    steps = np.subtract(ends, starts, dtype=float)
    lengths = np.linalg.norm(steps, axis=1)
    z = np.where(lengths[:, None] > 0, unit_rows(steps), (0, 0, 1))
    x = unit_rows(np.cross(z, np.eye(3)[np.abs(z).argmin(axis=1)]))
    for name, axis in zip(AXES, (x, np.cross(z, x), z), strict=True):
        lights[name] = axis * widths[:, None]
    widths = np.where(widths > 0, widths, np.inf)
    length, start, end = lengths / widths, radii / widths, end_radii / widths
    if round_caps:  # The side is the cone that touches both spheres.
        sine = np.clip((end - start) / np.maximum(length, 1e-30), -1, 1)
        caps = 2 * (start**2 * (1 - sine) + end**2 * (1 + sine))
        slant = length * (1 - sine**2)
    else:
        caps, slant = start**2 + end**2, np.hypot(length, end - start)
        lights["strength"][length == 0] = lights["radiance"][length == 0] = 0  # No ray hits it.
    lights["type"], lights["position"] = LightType.CYLINDER_LIGHT, starts
    lights["length"], lights["taper"], lights["round_caps"] = length, end - start, round_caps
    lights["local_area"] = np.pi * (caps + (start + end) * slant)


def _segments(lights: Lights, primitives: PrimitiveArray) -> None:
    """Spheres, capsules and cones."""
    starts, radii = primitives.points, primitives.radii
    assert radii is not None
    ends = starts if primitives.ends is None else primitives.ends
    end_radii = radii if primitives.end_radii is None else primitives.end_radii
    _cylinders(lights, starts, ends, radii, end_radii, primitives.kind != PrimitiveKind.CONE)


def _tubes(lights: Lights, primitives: PrimitiveArray) -> None:
    assert primitives.radii is not None and primitives.faces is not None
    points, radii = primitives.points, np.broadcast_to(primitives.radii, len(primitives.points))
    start, end = primitives.faces[:, 0], primitives.faces[:, 1]
    _cylinders(lights, points[start], points[end], radii[start], radii[end], round_caps=True)


def _clipped(lights: Lights, primitives: PrimitiveArray) -> None:
    """A sphere with no area of its own, which bounds the uncut primitive.

    The kernel samples the directions to that sphere, and traces each one to the primitive.
    """
    assert primitives.cut_planes is not None
    uncut = primitives._replace(kind=primitives.cut_planes.uncut_kind)
    _DESCRIBERS[uncut.kind](lights, uncut)
    _, lights["position"], lights["radius"] = measure_lights(lights)
    for name, axis in zip(AXES, np.eye(3), strict=True):
        lights[name] = axis * lights["radius"][:, None]
    # The radiance only guides the choice among lights, so it is spread over the sphere.
    coverage = lights["local_area"] / (4 * np.pi * (1 + lights["length"] / 2) ** 2)
    lights["radiance"] *= coverage[:, None]
    lights["strength"] *= coverage
    lights["type"], lights["length"], lights["local_area"] = LightType.SPHERE_LIGHT, 0, 0


_DESCRIBERS: dict[PrimitiveKind, Callable[[Lights, PrimitiveArray], None]] = {
    PrimitiveKind.SPHERE: _segments,
    PrimitiveKind.TRIANGLE: _triangles,
    PrimitiveKind.CAPSULE: _segments,
    PrimitiveKind.CONE: _segments,
    PrimitiveKind.TUBE: _tubes,
    PrimitiveKind.CLIPPED: _clipped,
}


def instanced_lights(lights: Lights, instances: PrimitiveArray) -> Lights:
    """A prototype's lights, copied for each instance."""
    copies = np.repeat(lights[None], instances.count, axis=0)
    for name in ("position", *AXES):
        copies[name] = np.einsum("nij,mj->nmi", instances.points[:, :3, :3], lights[name])
    copies["position"] += instances.points[:, None, :3, 3]
    if instances.appearance.colors is not None:
        tinted = lights["strength"] > 0  # The others glow in a colour of their own.
        copies["radiance"][:, tinted] = (
            mean_color(instances.appearance)[:, None] * lights["strength"][tinted, None]
        )
    copies["opaque"] &= not instances.appearance.see_through
    return copies.reshape(-1)


def to_bvh_space(lights: Lights, center: NDArray[np.float64], scale: float) -> None:
    lights["position"] = (lights["position"] - center) * scale
    lights["radius"] *= scale
    lights["unit_distance"] *= scale
    for name in AXES:  # A spot light's axis stays a unit vector.
        lights[name][lights["type"] != LightType.POINT_LIGHT] *= scale


def mark_spheres(lights: Lights) -> None:
    """Mark the capsules that are true spheres, which can be sampled with far less noise.

    Only the near side of such a sphere is sampled, so it must be opaque and whole. One that is also
    a capsule's cap must be sampled as that is, so that their MIS weights agree. An instance gets a
    radius too, if it keeps spheres round.
    """
    balls = (lights["type"] == LightType.CYLINDER_LIGHT) & (lights["length"] == 0)
    balls &= (lights["opaque"] > 0) & (lights["kind"] != PrimitiveKind.TUBE)
    balls &= lights["start_share"] == 1
    rows = np.flatnonzero(balls | (lights["type"] == LightType.INSTANCE_LIGHT))
    axes = _axes(lights, rows)
    products = axes @ axes.transpose(0, 2, 1)
    squares = products[:, :1, :1]
    is_round = (np.abs(products - squares * np.eye(3)) <= 1e-6 * squares).all(axis=(1, 2))
    lights["type"][rows[is_round & balls[rows]]] = LightType.SPHERE_LIGHT
    lights["radius"][rows[is_round]] = np.sqrt(squares[is_round, 0, 0])


def settle_clipped(lights: Lights) -> None:
    """Fit the spheres around clipped primitives to their axes, which an instance may have changed.

    Sampling finds only the nearest surface, so see-through ones are left to scattered rays.
    """
    rows = np.flatnonzero(lights["kind"] == PrimitiveKind.CLIPPED)
    if len(rows):
        lights["radius"][rows] = np.linalg.norm(_axes(lights, rows), 2, axis=(1, 2))
        lights["radiance"][rows] *= lights["opaque"][rows, None]


def _axes(lights: Lights, rows: NDArray[np.intp]) -> NDArray[np.float64]:
    return np.stack([lights[name][rows] for name in AXES], axis=1)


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
        LightType.INSTANCE_LIGHT: (girth * lights["local_area"], 0, widest),
    }
    areas, offsets, radii = zip(*(measures[type] for type in sorted(measures)), strict=True)
    power = types.choose(areas) * lights["radiance"].sum(axis=1)
    return power, lights["position"] + types[:, None].choose(offsets), types.choose(radii)


def needs_lookup(primitives: PrimitiveArray) -> bool:
    """Whether a light's record is too little to give the radiance at a sampled point."""
    appearance = primitives.appearance
    if emission_varies(appearance) or primitives.kind in TRIMMED_KINDS:
        return True
    is_round = primitives.kind != PrimitiveKind.TRIANGLE
    records = appearance.records
    return is_round and records is not None and bool(records["one_sided"].any())
