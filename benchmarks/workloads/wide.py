"""Workloads unlike the standard four, to show where tuning to those has left gaps."""

from dataclasses import replace

import numpy as np
import trimesh

from benchmarks.description import Lamp, Rods, View, Workload
from benchmarks.workloads.parts import (
    balls,
    bumpy_ball,
    copies,
    floats,
    floor,
    lattice,
    pastels,
    random_poses,
    unit,
)
from benchmarks.workloads.standard import empty_room, particles, weekend


def clusters(count: int = 300_000) -> Workload:
    """Spheres in clumps of every size, with radii spread over three decades."""
    rng = np.random.default_rng(0)
    clump = rng.integers(60, size=count)
    # In large units, because Mitsuba's `ellipsoids` swell radii below about 0.05.
    middles, spreads = rng.uniform(-600, 600, (60, 3)), 10 ** rng.uniform(0.7, 2.2, 60)
    centers = middles[clump] + spreads[clump, None] * rng.normal(size=(count, 3))
    radii = np.minimum(0.02 * spreads[clump] * (1 + rng.pareto(2, count)), 150)
    spheres = balls("diffuse", centers, radii, pastels(rng, count))
    return Workload((spheres,), View((1200, 800, 1400)), 400, 300)


def protein(atoms: int = 50_000) -> Workload:
    """A ball-and-stick chain, folded into a globule at about a protein's density."""
    rng = np.random.default_rng(0)
    reach = 1.65 * atoms ** (1 / 3)
    centers, heading = np.zeros((atoms, 3)), np.zeros(3)
    for atom, kink in enumerate(unit(rng.normal(size=(atoms - 1, 3))), start=1):
        last = centers[atom - 1]
        heading = unit(heading + 1.2 * kink - last / reach * (last @ last > reach**2))
        centers[atom] = last + 1.5 * heading
    palette = np.array([(0.3, 0.3, 0.3), (0.1, 0.2, 0.9), (0.9, 0.1, 0.1), (0.9, 0.8, 0.1)])
    colors = rng.choice(palette, atoms, p=(0.63, 0.17, 0.19, 0.01))
    bonds = Rods(floats(centers[:-1]), floats(centers[1:]), 0.15, (0.6, 0.6, 0.6))
    shapes = balls("diffuse", centers, 0.4, colors), bonds
    return Workload(shapes, View((reach, reach, 3 * reach)), 480, 360)


def interior() -> Workload:
    """The room crossed by slanting wires, whose triangles are 300 times as long as wide."""
    rng = np.random.default_rng(0)
    wire = trimesh.creation.cylinder(radius=0.004, height=1.2, sections=6)
    wires = copies(wire, random_poses(rng, rng.uniform(-0.39, 0.39, (200, 3))))
    room = empty_room()
    return replace(room, shapes=(*room.shapes, wires), samples=4)


def instances(count: int = 1000) -> Workload:
    """Tumbled copies of a mesh of 5,120 triangles."""
    side = int(np.ceil(round(count ** (1 / 3), 6)))
    poses = random_poses(np.random.default_rng(0), 2.6 * lattice(side)[:count])
    rocks = replace(bumpy_ball(4), transforms=poses)
    return Workload((rocks,), View((4.4 * side, 3.4 * side, 3.9 * side)), 400, 400)


def _dark_field() -> Workload:
    rng = np.random.default_rng(0)
    centers = rng.uniform((-10, 0.3, -10), (10, 0.3, 10), (500, 3))
    shapes = floor(0, 12), balls("diffuse", centers, 0.3, pastels(rng, 500))
    return Workload(shapes, View((0, 9, 14)), 480, 270, sky=0.0)


def _overhead(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.uniform((-10, 1, -10), (10, 3, 10), (count, 3))


def point_lights(count: int = 256) -> Workload:
    """A field of spheres under coloured point lights."""
    rng = np.random.default_rng(1)
    rows = zip(
        _overhead(rng, count).tolist(), (pastels(rng, count) * 80 / count).tolist(), strict=True
    )
    return replace(_dark_field(), lamps=tuple(Lamp(tuple(at), tuple(rgb)) for at, rgb in rows))


def emissive_mesh() -> Workload:
    """The same field under 500 glowing icosahedra: 10,000 emitting triangles."""
    rng = np.random.default_rng(1)
    bulb = trimesh.creation.icosphere(0, radius=0.07)
    bulbs = copies(bulb, random_poses(rng, _overhead(rng, 500)), (25, 20, 14))
    field = _dark_field()
    return replace(field, shapes=(*field.shapes, replace(bulbs, emits=True)))


def textures() -> Workload:
    """A ball and a floor that each carry an image of 2048 by 2048 texels."""
    rng = np.random.default_rng(0)
    row, column = np.indices((2048, 2048), np.float32) / 2048
    image = np.stack([row, column, 0.5 + 0.5 * np.sin(40 * row) * np.sin(60 * column)], axis=-1)
    image = floats(0.1 + 0.6 * image + 0.2 * rng.random(image.shape, np.float32))
    ball, ground = bumpy_ball(6), floor(-1.15, 3)
    shapes = (
        replace(ball, texture=image, uv=floats(0.5 + 0.4 * ball.vertices[:, :2])),
        replace(ground, texture=image, uv=floats(0.5 + 0.16 * ground.vertices[:, ::2])),
    )
    return Workload(shapes, View((1, 1.5, 3.5)), 800, 600)


def depth_of_field() -> Workload:
    work = weekend()
    return replace(work, view=replace(work.view, aperture=0.4), width=800, height=450)


def orthographic() -> Workload:
    work = particles(50)
    return replace(work, view=replace(work.view, orthographic_height=85), width=640, height=640)


def separate_spheres() -> Workload:
    """10,000 spheres, each its own Python object in crt."""
    rng = np.random.default_rng(0)
    spheres = balls("diffuse", rng.uniform(-10, 10, (10_000, 3)), 0.3, pastels(rng, 10_000))
    return Workload((replace(spheres, separate=True),), View((28, 20, 25)), 560, 420)


def ten_million(side: int = 216) -> Workload:
    return replace(particles(side), width=512, height=512)


def poster() -> Workload:
    """A 4K picture, to be saved as a PNG."""
    shapes = floor(-1.15, 3), replace(bumpy_ball(5), color=(0.8, 0.4, 0.2))
    return Workload(shapes, View((1, 1.5, 3.5)), 3840, 2160, samples=4, bounces=2)
