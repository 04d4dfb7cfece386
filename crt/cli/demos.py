"""The classic scenes. Each gives a scene, a camera and the options for `render`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crt.scene.camera import Camera
from crt.scene.color import linear
from crt.scene.ground import Plane
from crt.scene.lights import PointLight
from crt.scene.materials import Diffuse, Emissive, Glass, Material, Metal, Phong
from crt.scene.mesh import Box, Quad, Triangle
from crt.scene.scene import Scene
from crt.scene.shape import Shape
from crt.scene.skies import Gradient
from crt.scene.textures import Checker
from crt.values.classes import Sphere

Demo = tuple[Scene, Camera, dict[str, Any]]


def mask() -> Demo:
    """A white disc on black."""
    options = {"shading": "mask", "width": 512, "height": 512, "samples": 1}
    return Scene(Sphere((0, 0, 0), 200)), Camera((0, 0, 800), (0, 0, 0), fov=40), options


def flat() -> Demo:
    """Three unlit spheres under a gradient."""
    spheres = [
        Sphere((0, 0, -2), 0.5, color=linear((0.8, 0.3, 0.3))),
        Sphere((1, 0, -3), 0.8, color=linear((0.3, 0.8, 0.3))),
        Sphere((-1, 0, -2.5), 0.4, color=linear((0.3, 0.3, 0.8))),
    ]
    options = {"shading": "flat", "width": 800, "height": 600, "samples": 1, "tonemap": "linear"}
    return Scene(spheres, sky=Gradient()), Camera(fov=90), options


def normals() -> Demo:
    """A sphere on the ground, coloured by its normals."""
    spheres = [Sphere((0, 0, -1), 0.5), Sphere((0, -100.5, -1), 100)]
    options = {"shading": "normal", "width": 400, "height": 225, "samples": 1}
    return Scene(spheres, sky=Gradient()), Camera(fov=90), options


def lit() -> Demo:
    """Two matte spheres under a point light."""
    spheres = [
        Sphere((0, 0, 0), 0.5, Diffuse(linear((1, 0, 1)))),
        Sphere((-5, 0, -5), 1.5, Diffuse(linear((0.2, 0.3, 1)))),
    ]
    scene = Scene(spheres, PointLight((-2, 6, 3), strength=40))
    options = {"shading": "whitted", "width": 640, "height": 360, "samples": 1}
    return scene, Camera((0, 0, 6), (0, 0, 0), fov=45), options


def whitted() -> Demo:
    """A mirror, glass and Phong over a checkered plane."""
    squares = Checker(linear((0.8, 0.1, 0.05)), linear((0.9, 0.75, 0.1)))
    shapes: list[Shape | Sphere] = [
        Plane((0, 0, 0), (0, 1, 0), Phong(squares, ambient=0.2, diffuse=0.8, specular=0)),
        Sphere((-1.7, 1, -1.2), 1, Metal(linear(0.9))),
        Sphere((0.1, 0.8, 0.6), 0.8, Glass()),
        Sphere((2, 0.7, -0.4), 0.7, Phong(linear((0.05, 0.2, 0.8)), reflectivity=0.1)),
        Triangle((0, 0, -3.2), (2.8, 0, -2.8), (1.3, 2.7, -3), Phong(linear((0.1, 0.6, 0.25)))),
    ]
    scene = Scene(
        shapes, PointLight((-4, 9, 6), strength=130), Gradient(top=linear((0.1, 0.3, 0.9)))
    )
    camera = Camera((0, 2.2, 6.5), (0, 0.95, 0), fov=36)
    return scene, camera, {"shading": "whitted", "width": 800, "height": 450}


def weekend() -> Demo:
    """The field of spheres from Ray Tracing in One Weekend."""
    rng = np.random.default_rng(1)
    spheres = [
        Sphere((0, -1000, 0), 1000, Diffuse(linear(0.5))),
        Sphere((-4, 1, 0), 1, Diffuse(linear((0.4, 0.2, 0.1)))),
        Sphere((0, 1, 0), 1, Glass()),
        Sphere((4, 1, 0), 1, Metal(linear((0.7, 0.6, 0.5)))),
    ]
    for x, z in np.indices((22, 22)).reshape(2, -1).T - 11 + 0.6 * rng.random((484, 2)):
        kind = rng.random()
        material: Material = Glass()
        if kind < 0.8:
            material = Diffuse(linear(rng.random(3) * rng.random(3)))
        elif kind < 0.95:
            material = Metal(linear(rng.uniform(0.5, 1, 3)), rng.uniform(0, 0.5))
        if min(np.hypot(x - big, z) for big in (-4, 0, 4)) > 0.95:
            spheres.append(Sphere((x, 0.2, z), 0.2, material))
    camera = Camera((13, 2, 3), (0, 0, 0), fov=20, aperture=0.1, focus_distance=10)
    return Scene(spheres, sky=Gradient()), camera, {"width": 960, "height": 540}


def cornell() -> Demo:
    """The Cornell box."""
    white = Diffuse(linear(0.73))
    shapes: list[Shape] = [
        Quad((-1, -1, -1), (0, 0, 2), (2, 0, 0), white),
        Quad((-1, 1, -1), (2, 0, 0), (0, 0, 2), white),
        Quad((-1, -1, -1), (2, 0, 0), (0, 2, 0), white),
        Quad((-1, -1, -1), (0, 2, 0), (0, 0, 2), Diffuse(linear((0.65, 0.05, 0.05)))),
        Quad((1, -1, -1), (0, 0, 2), (0, 2, 0), Diffuse(linear((0.12, 0.45, 0.15)))),
        Quad((-0.25, 0.999, -0.25), (0.5, 0, 0), (0, 0, 0.5), Emissive(linear((17, 15, 12)))),
    ]
    for height, x, z, turn in ((1.2, -0.33, -0.3, 0.32), (0.6, 0.33, 0.37, -0.3)):
        cosine, sine = np.cos(turn), np.sin(turn)
        pose = [(cosine, 0, sine, x), (0, 1, 0, -1), (-sine, 0, cosine, z)]
        shapes.append(Box((-0.3, 0, -0.3), (0.3, height, 0.3), white).transformed(pose))
    camera = Camera((0, 0, 3.9), (0, 0, 0), fov=38)
    return Scene(shapes), camera, {"width": 512, "height": 512, "samples": 256}


DEMOS: dict[str, Callable[[], Demo]] = {
    demo.__name__: demo for demo in (mask, flat, normals, lit, whitted, weekend, cornell)
}
