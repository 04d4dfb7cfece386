"""Workloads that each serve one measurement: accuracy, memory, latency or the default picture."""

from dataclasses import replace

import numpy as np
import trimesh

from benchmarks.description import View, Workload
from benchmarks.workloads.parts import GREY, balls, floats, floor, triangles, unit
from benchmarks.workloads.wide import instances


def glass_under_lamp() -> Workload:
    """Refraction, and a caustic that only paths which chance on the lamp can find."""
    bulb = trimesh.creation.box((0.5, 0.1, 0.5)).apply_translation((-1, 2.5, 0))
    lamp = replace(triangles(bulb.vertices, bulb.faces, (120, 110, 90)), emits=True)
    shapes = floor(-0.7, 4), balls("glass", (0, 0, 0), 0.6, 1), lamp
    return Workload(shapes, View((0, 2, 3.5)), 128, 128, samples=256, bounces=8, sky=0.0)


def lamp_in_glass() -> Workload:
    """An emitter inside a ball of glass, which lights the floor only through it."""
    bulb = trimesh.creation.icosphere(1, 0.35)
    lamp = replace(triangles(bulb.vertices, bulb.faces, (8, 6, 4)), emits=True)
    shapes = floor(-0.7, 4), balls("glass", (0, 0, 0), 0.6, 1), lamp
    return Workload(shapes, View((0, 2, 3.5)), 128, 128, samples=256, bounces=8, sky=0.0)


def camera_in_glass() -> Workload:
    """The camera looks out of a ball of glass, in which radiance is higher."""
    shapes = (
        floor(-0.7, 4),
        balls("diffuse", (0, 0, 0), 0.6, GREY),
        balls("glass", (0.2, 2, 3.3), 0.6, 1),
    )
    return Workload(shapes, View((0, 2, 3.5)), 128, 128, samples=64, bounces=8)


def sunny_sky() -> Workload:
    """Matte and glass balls under an environment map in which a small sun gives most light."""
    rows = 512
    polar, azimuth = (np.indices((rows, 2 * rows)) + 0.5) * np.pi / rows
    east, up, south = np.sin(polar) * [np.sin(azimuth), 1 / np.tan(polar), -np.cos(azimuth)]
    to_sun = np.stack([east, up, south], axis=-1) @ unit(np.array([-2, 3, 1]))
    sun = np.exp((to_sun - 1) / np.radians(2) ** 2)[..., None] * (400, 360, 300)
    haze = (1.2 - np.abs(up))[..., None] * (0.2, 0.3, 0.5)
    shapes = (
        floor(-0.6, 3),
        balls("diffuse", (-0.7, 0, 0), 0.6, (0.8, 0.4, 0.2)),
        balls("glass", (0.7, 0, 0), 0.55, 1),
    )
    sky = floats(sun + haze)
    return Workload(shapes, View((0, 1.2, 4)), 128, 128, samples=256, bounces=8, sky=sky)


def many_instances(count: int = 100_000) -> Workload:
    return instances(count)


def two_spheres() -> Workload:
    colors = (0.8, 0.3, 0.3), (0.3, 0.8, 0.3)
    pair = balls("diffuse", [(-0.5, 0.2, 0), (0.6, -0.1, -0.5)], (0.5, 0.7), colors)
    return Workload((pair,), View((0, 0, 4)), 64, 64, samples=1)


def _cloud(points: np.ndarray) -> Workload:
    """The default picture takes only the centres and the size from this."""
    return Workload((balls("diffuse", points, 0.02, GREY),), View((0, 0, 12)), 800, 600)


def surface(count: int = 100_000) -> Workload:
    """Points on a tube about a trefoil knot, as a scanner would give them."""
    rng = np.random.default_rng(0)
    turn = rng.uniform(0, 2 * np.pi, count)

    def knot(t: np.ndarray) -> np.ndarray:
        x, y = np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t)
        return np.column_stack([x, y, -np.sin(3 * t)])

    outward = unit(np.cross(knot(turn + 1e-4) - knot(turn), rng.normal(size=(count, 3))))
    return _cloud(knot(turn) + 0.5 * outward)


def blob(count: int = 100_000) -> Workload:
    """Normally distributed points."""
    return _cloud(np.random.default_rng(0).normal(size=(count, 3)))
