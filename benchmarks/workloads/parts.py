"""Small shapes and array helpers that workloads are assembled from."""

from dataclasses import replace

import numpy as np
import trimesh
from numpy.typing import ArrayLike

from benchmarks.description import Balls, Surface, Triangles, Triple

GREY = (0.7, 0.7, 0.7)


def floats(values: ArrayLike) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def pastels(rng: np.random.Generator, count: int) -> np.ndarray:
    return 0.2 + 0.7 * rng.random((count, 3), np.float32)


def balls(
    surface: Surface,
    centers: ArrayLike,
    radii: ArrayLike,
    colors: ArrayLike,
    roughness: ArrayLike = 0,
) -> Balls:
    """Takes one value or one per ball."""
    rows = floats(centers).reshape(-1, 3)

    def spread(values: ArrayLike, *shape: int) -> np.ndarray:
        return np.broadcast_to(floats(values), (len(rows), *shape)).copy()

    return Balls(surface, rows, spread(radii), spread(colors, 3), spread(roughness))


def triangles(vertices: ArrayLike, faces: ArrayLike, color: Triple = GREY) -> Triangles:
    return Triangles(floats(vertices), np.ascontiguousarray(faces, np.uint32), color)


def quad(corner: Triple, u: Triple, v: Triple, color: Triple = GREY) -> Triangles:
    """A parallelogram whose front faces along u x v."""
    steps = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    return triangles(corner + steps @ [u, v], [[0, 1, 2], [0, 2, 3]], color)


def floor(height: float, reach: float) -> Triangles:
    return quad((-reach, height, -reach), (0, 0, 2 * reach), (2 * reach, 0, 0))


def bumpy_ball(subdivisions: int) -> Triangles:
    """20 * 4**subdivisions triangles, at about 1 from the origin."""
    ball = trimesh.creation.icosphere(subdivisions)
    x, y, z = ball.vertices.T
    bumps = 0.08 * np.sin(7 * x) * np.sin(7 * y) * np.sin(7 * z)
    bumps += 0.03 * np.sin(19 * x + 3 * y) + 0.01 * np.sin(47 * z + 11 * y)
    return triangles(ball.vertices * (1 + bumps)[:, None], ball.faces)


def copies(part: trimesh.Trimesh, transforms: np.ndarray, color: Triple = GREY) -> Triangles:
    """One mesh that holds `part` under each of the (N, 4, 4) transforms."""
    return replace(triangles(part.vertices, part.faces, color), transforms=transforms).flattened()


def random_poses(rng: np.random.Generator, positions: np.ndarray) -> np.ndarray:
    """(N, 4, 4) uniformly random rotations, moved to `positions`."""
    turns = unit(rng.normal(size=(len(positions), 4)))
    poses = trimesh.transformations.quaternion_matrix(turns)
    poses[:, :3, 3] = positions
    return poses


def lattice(side: int) -> np.ndarray:
    """side**3 points a unit apart, about the origin."""
    return np.indices((side,) * 3, np.float32).reshape(3, -1).T - np.float32(side - 1) / 2
