"""The four workloads behind the headline figures."""

from dataclasses import replace

import numpy as np
import trimesh

from benchmarks.description import Triangles, View, Workload
from benchmarks.workloads.parts import balls, bumpy_ball, lattice, pastels, quad, triangles

WALL = (0.73, 0.73, 0.73)


def weekend() -> Workload:
    """About 490 spheres of three materials on a ground sphere of radius 1000."""
    rng = np.random.default_rng(0)
    x, z = np.indices((22, 22)).reshape(2, -1) - 11 + 0.6 * rng.random((2, 484))
    centers = np.column_stack([x, np.full(484, 0.2), z])
    clear = [np.hypot(x - big, z) > 0.95 for big in (-4, 0, 4)]
    matte, metal, glass = np.split(rng.permutation(centers[np.all(clear, axis=0)]), [380, 452])
    shapes = (
        balls("diffuse", (0, -1000, 0), 1000, 0.5),
        balls("diffuse", (-4, 1, 0), 1, (0.4, 0.2, 0.1)),
        balls("metal", (4, 1, 0), 1, (0.7, 0.6, 0.5)),
        balls("glass", (0, 1, 0), 1, 1),
        balls("diffuse", matte, 0.2, rng.random(matte.shape) * rng.random(matte.shape)),
        balls("metal", metal, 0.2, rng.uniform(0.5, 1, metal.shape), rng.uniform(0.1, 0.5, 72)),
        balls("glass", glass, 0.2, 1),
    )
    # crt's metals whiten at grazing angles and Mitsuba's do not, hence the wider tolerance.
    return Workload(shapes, View((13, 2, 3), fov=20), 600, 338, bounces=7, tolerance=0.02)


def empty_room() -> Workload:
    """A box with an open front, lit only by a lamp set flush into its ceiling."""
    lamp = quad((-0.25, 1, -0.25), (0.5, 0, 0), (0, 0, 0.5), (17, 15, 12))
    shapes = (
        quad((-1, -1, -1), (0, 0, 2), (2, 0, 0), WALL),
        quad((-1, -1, -1), (2, 0, 0), (0, 2, 0), WALL),
        quad((-1, -1, -1), (0, 2, 0), (0, 0, 2), (0.65, 0.05, 0.05)),
        quad((1, -1, -1), (0, 0, 2), (0, 2, 0), (0.12, 0.45, 0.15)),
        quad((-1, 1, -1), (2, 0, 0), (0, 0, 0.75), WALL),
        quad((-1, 1, 0.25), (2, 0, 0), (0, 0, 0.75), WALL),
        quad((-1, 1, -0.25), (0.75, 0, 0), (0, 0, 0.5), WALL),
        quad((0.25, 1, -0.25), (0.75, 0, 0), (0, 0, 0.5), WALL),
        replace(lamp, emits=True),
    )
    return Workload(shapes, View((0, 0, 3.9), fov=39.3), 256, 256, samples=64, bounces=7, sky=0.0)


def cornell() -> Workload:
    """The room with two blocks."""

    def block(height: float, x: float, z: float, radians: float) -> Triangles:
        pose = trimesh.transformations.rotation_matrix(radians, (0, 1, 0))
        pose[:3, 3] = x, height / 2 - 0.999, z
        box = trimesh.creation.box((0.6, height, 0.6), pose)
        return triangles(box.vertices, box.faces, WALL)

    room = empty_room()
    blocks = block(1.2, -0.33, -0.3, 0.32), block(0.6, 0.33, 0.37, -0.3)
    return replace(room, shapes=room.shapes + blocks)


def particles(side: int = 100) -> Workload:
    """A million spheres on a jittered lattice, each with its own colour."""
    rng = np.random.default_rng(0)
    centers = lattice(side)
    centers += 0.2 * rng.random(centers.shape, np.float32) - 0.1
    spheres = balls("diffuse", centers, 0.4, pastels(rng, len(centers)))
    return Workload((spheres,), View((1.7 * side, 1.3 * side, 1.5 * side)), 800, 800)


def mesh(subdivisions: int = 8) -> Workload:
    """A bumpy ball of 1.3 million flat triangles."""
    return Workload((bumpy_ball(subdivisions),), View((0, 0, 3.5)), 512, 512)
