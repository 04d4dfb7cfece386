"""Jobs that use only the API of release 0.1.0, so that any two versions of crt can run them."""

from collections.abc import Callable
from typing import Any

import numpy as np

import crt
from benchmarks import workloads
from benchmarks.renderers import crt as adapter

VERSION = adapter.VERSION
Job = Callable[..., Any]  # takes the keyword `seed`
CAMERA = crt.Camera((4, 3, 9), (0, 0, 0), fov=40)


def _default_picture(shapes: list[Any], width: int = 200) -> Job:
    def job(seed: int) -> np.ndarray:
        return crt.render(shapes, CAMERA, width=width, seed=seed, progress=False).pixels

    return job


def skin(rng: np.random.Generator) -> Job:
    import trimesh

    ball = trimesh.creation.icosphere(5)
    vertices = ball.vertices * (3 + 0.25 * np.sin(6 * ball.vertices).prod(axis=1, keepdims=True))
    mesh = crt.Mesh(vertices, ball.faces, color=(0.6, 0.7, 0.9, 0.3), smooth=True)
    atoms = crt.Spheres(rng.uniform(-1.4, 1.4, (500, 3)), 0.2, color=rng.random((500, 3)))
    return _default_picture([mesh, atoms])


def clear_cloud(rng: np.random.Generator) -> Job:
    colors = np.column_stack([rng.random((50_000, 3)), rng.uniform(0.05, 0.1, 50_000)])
    return _default_picture([crt.Spheres(rng.normal(size=(50_000, 3)), 0.06, color=colors)])


def thin_edges(rng: np.random.Generator) -> Job:
    return _default_picture([crt.Cylinders(*rng.uniform(-2, 2, (2, 10_000, 3)), 0.004)])


def opaque_cloud(rng: np.random.Generator) -> Job:
    return _default_picture([crt.Spheres(rng.normal(size=(100_000, 3)), 0.045)], 400)


PICTURES = {make.__name__: make for make in (skin, clear_cloud, thin_edges, opaque_cloud)}


class Stage:
    def __init__(self, name: str, threads: int) -> None:
        if name in PICTURES:
            self.run = PICTURES[name](np.random.default_rng(0))
            return
        stage = adapter.Stage(workloads.make(name.removesuffix("_build")), threads)
        stage.build()
        if name == "two_spheres":
            self.run = lambda seed: stage.new_pictures(200)
        elif name.endswith("_build"):
            self.run = lambda seed: stage.build()
        else:
            self.run = stage.render
