"""The classic scenes. Each gives a scene, a camera and the options for `render`.

They are written as a user would write them, because scripts/classic_examples.py turns each
function's body into the script of the same name in examples/.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import crt

type Demo = tuple[crt.Scene, crt.Camera, dict[str, Any]]


def mask() -> Demo:
    """The first ray-traced picture: white where a ray hits the sphere, black where it misses."""
    scene = crt.Scene(crt.Sphere((0, 0, 0), radius=200))
    camera = crt.Camera(position=(0, 0, 800), look_at=(0, 0, 0), fov=40)
    return scene, camera, {"shading": "mask", "width": 512, "height": 512, "samples": 1}


def flat() -> Demo:
    """Three unlit spheres under a gradient: each pixel takes the colour of the closest hit."""
    spheres = [
        crt.Sphere((0, 0, -2), 0.5, color=crt.linear((0.8, 0.3, 0.3))),
        crt.Sphere((1, 0, -3), 0.8, color=crt.linear((0.3, 0.8, 0.3))),
        crt.Sphere((-1, 0, -2.5), 0.4, color=crt.linear((0.3, 0.3, 0.8))),
    ]
    scene = crt.Scene(spheres, sky=crt.Gradient())
    camera = crt.Camera(fov=90)  # at the origin, looking along -z
    return (
        scene,
        camera,
        {"shading": "flat", "width": 800, "height": 600, "samples": 1, "tonemap": "linear"},
    )


def normals() -> Demo:
    """A sphere on the ground, with the x, y and z of its normals as red, green and blue."""
    ball, ground = crt.Sphere((0, 0, -1), 0.5), crt.Sphere((0, -100.5, -1), 100)
    scene = crt.Scene([ball, ground], sky=crt.Gradient())
    camera = crt.Camera(fov=90)
    return scene, camera, {"shading": "normal", "width": 400, "height": 225, "samples": 1}


def lit() -> Demo:
    """Two matte spheres under a point light. A scene with a light has a black sky."""
    spheres = [
        crt.Sphere((0, 0, 0), 0.5, crt.Diffuse(crt.linear((1, 0, 1)))),
        crt.Sphere((-5, 0, -5), 1.5, crt.Diffuse(crt.linear((0.2, 0.3, 1)))),
    ]
    # The light is 7 away and falls off with the square of that, hence its strength.
    scene = crt.Scene(spheres, crt.PointLight((-2, 6, 3), strength=40))
    camera = crt.Camera((0, 0, 6), (0, 0, 0), fov=45)
    return scene, camera, {"shading": "whitted", "width": 640, "height": 360, "samples": 1}


def whitted() -> Demo:
    """Recursive ray tracing: a mirror, glass and Phong highlights over a checkered plane."""
    squares = crt.Checker(crt.linear((0.7, 0.06, 0.03)), crt.linear((0.9, 0.7, 0.12)))
    blue = crt.Phong(crt.linear((0.03, 0.15, 0.8)), shininess=60, reflectivity=0.08)
    green = crt.Phong(crt.linear((0.05, 0.5, 0.2)))
    shapes: list[crt.Shape | crt.Sphere] = [
        crt.Plane((0, 0, 0), (0, 1, 0), crt.Phong(squares, ambient=0.2, diffuse=0.8, specular=0)),
        crt.Sphere((-1.9, 1, -1), 1, crt.Metal(crt.linear(0.9))),
        crt.Sphere((0.1, 0.8, 0.8), 0.8, crt.Glass(ior=1.5)),
        crt.Sphere((2.1, 0.7, 0), 0.7, blue),
        crt.Triangle((0, 0, -3.2), (2.8, 0, -2.8), (1.3, 2.7, -3), green),
    ]
    sun = crt.DirectionalLight((4, -7, -5))
    scene = crt.Scene(shapes, sun, sky=crt.Gradient(top=crt.linear((0.02, 0.2, 0.9))))
    camera = crt.Camera((0, 2.2, 6.5), (0, 0.95, 0), fov=34)
    return scene, camera, {"shading": "whitted", "width": 800, "height": 450, "samples": 64}


def weekend() -> Demo:
    """The field of spheres from Ray Tracing in One Weekend, with depth of field."""
    rng = np.random.default_rng(1)
    spheres = [
        crt.Sphere((0, -1000, 0), 1000, crt.Diffuse(crt.linear(0.5))),
        crt.Sphere((-4, 1, 0), 1, crt.Diffuse(crt.linear((0.4, 0.2, 0.1)))),
        crt.Sphere((0, 1, 0), 1, crt.Glass()),
        crt.Sphere((4, 1, 0), 1, crt.Metal(crt.linear((0.7, 0.6, 0.5)))),
    ]
    for x, z in np.indices((22, 22)).reshape(2, -1).T - 11 + 0.6 * rng.random((484, 2)):
        kind = rng.random()
        material: crt.Material = crt.Glass()
        if kind < 0.8:
            material = crt.Diffuse(crt.linear(rng.random(3) * rng.random(3)))
        elif kind < 0.95:
            material = crt.Metal(crt.linear(rng.uniform(0.5, 1, 3)), rng.uniform(0, 0.5))
        if min(np.hypot(x - big, z) for big in (-4, 0, 4)) > 0.95:  # clear of the big three
            spheres.append(crt.Sphere((x, 0.2, z), 0.2, material))
    scene = crt.Scene(spheres, sky=crt.Gradient())
    camera = crt.Camera((13, 2, 3), (0, 0, 0), fov=20, aperture=0.1, focus_distance=10)
    return scene, camera, {"width": 960, "height": 540, "samples": 64}


def cornell() -> Demo:
    """The Cornell box: soft shadows and colour bleeding from one glowing panel."""
    white = crt.Diffuse(crt.linear(0.73))
    red = crt.Diffuse(crt.linear((0.65, 0.05, 0.05)))
    green = crt.Diffuse(crt.linear((0.12, 0.45, 0.15)))
    emitter = crt.Emissive(crt.linear((24, 20, 15)))
    shapes: list[crt.Shape] = [
        crt.Quad((-1, -1, -1), (0, 0, 2), (2, 0, 0), white),
        crt.Quad((-1, 1, -1), (2, 0, 0), (0, 0, 2), white),
        crt.Quad((-1, -1, -1), (2, 0, 0), (0, 2, 0), white),
        crt.Quad((-1, -1, -1), (0, 2, 0), (0, 0, 2), red),
        crt.Quad((1, -1, -1), (0, 0, 2), (0, 2, 0), green),
        crt.Quad((-0.25, 0.99999, -0.25), (0.5, 0, 0), (0, 0, 0.5), emitter),
    ]
    for height, x, z, turn in ((1.2, -0.33, -0.3, 0.32), (0.6, 0.33, 0.37, -0.3)):
        cosine, sine = np.cos(turn), np.sin(turn)
        pose = [(cosine, 0, sine, x), (0, 1, 0, -1), (-sine, 0, cosine, z), (0, 0, 0, 1)]
        shapes.append(crt.Box((-0.3, 0, -0.3), (0.3, height, 0.3), white).transformed(pose))
    scene = crt.Scene(shapes)
    camera = crt.Camera((0, 0, 3.9), (0, 0, 0), fov=38)
    return scene, camera, {"width": 512, "height": 512, "samples": 256}


DEMOS: dict[str, Callable[[], Demo]] = {
    demo.__name__: demo for demo in (mask, flat, normals, lit, whitted, weekend, cornell)
}
