"""A student's path tracer, written once for any vector class.

The libraries differ only in how they spell a few operations, so `load` puts each library's own
spelling into this file's text. None of them pays for a wrapper.
"""

import math
import random
from pathlib import Path
from typing import Any

# Centre, radius, albedo, and whether it is a mirror.
BALLS = [
    ((0.0, -100.5, -1.0), 100.0, (0.8, 0.8, 0.0), False),
    ((0.0, 0.0, -1.2), 0.5, (0.1, 0.2, 0.5), False),
    ((-1.0, 0.0, -1.0), 0.5, (0.8, 0.8, 0.8), True),
    ((1.0, 0.0, -1.0), 0.5, (0.8, 0.6, 0.2), True),
    ((0.3, -0.35, -0.6), 0.15, (0.7, 0.3, 0.3), False),
]
DEPTH = 8


def load(spellings: dict[str, str]) -> dict[str, Any]:
    """This module's names, after each key of `spellings` has been replaced by its value."""
    source = Path(__file__).read_text(encoding="utf-8")
    for ours, theirs in spellings.items():
        source = source.replace(ours, theirs)
    names: dict[str, Any] = {"__file__": __file__}
    exec(compile(source, __file__, "exec"), names)  # noqa: S102
    return names


def own_sphere_test(Vec: Any) -> Any:
    """A function from a ray to its closest hit's point, normal and ball, on vectors alone."""
    balls = [(Vec(*center), radius, index) for index, (center, radius, _, _) in enumerate(BALLS)]

    def closest(origin: Any, direction: Any) -> Any:
        nearest, found = math.inf, None
        for ball in balls:
            center, radius, _ = ball
            offset = center - origin
            middle = offset.dot(direction)
            discriminant = middle * middle - offset.dot(offset) + radius * radius
            if discriminant > 0:
                t = middle - math.sqrt(discriminant)
                if 0.001 < t < nearest:
                    nearest, found = t, ball
        if found is None:
            return None
        center, radius, index = found
        point = origin + direction * nearest
        return point, (point - center) / radius, index

    return closest


def scene_test(crt: Any) -> Any:
    """The same function on `scene.hit`."""
    scene, Ray = crt.Scene([crt.Sphere(center, radius) for center, radius, _, _ in BALLS]), crt.Ray

    def closest(origin: Any, direction: Any) -> Any:
        hit = scene.hit(Ray(origin, direction), 0.001)
        return None if hit is None else (hit.point, hit.normal, hit.object_id)

    return closest


def trace(Vec: Any, closest: Any, width: int, height: int, samples: int) -> list[Any]:
    """The mean colour of each pixel. Every library draws the same random numbers."""
    uniform = random.Random(0).random
    materials = [(Vec(*albedo), mirror) for _, _, albedo, mirror in BALLS]
    black, white, blue = Vec(0.0, 0.0, 0.0), Vec(1.0, 1.0, 1.0), Vec(0.5, 0.7, 1.0)

    def random_unit() -> Any:
        z, angle = 2 * uniform() - 1, math.tau * uniform()
        across = math.sqrt(1 - z * z)
        return Vec(across * math.cos(angle), across * math.sin(angle), z)

    def radiance(origin: Any, way: Any) -> Any:
        throughput = white
        for _ in range(DEPTH):
            direction = way.normalized()
            hit = closest(origin, direction)
            if hit is None:
                blend = 0.5 * (direction.y + 1)
                sky = (1 - blend) * white + blend * blue
                return throughput * sky
            origin, normal, index = hit
            albedo, mirror = materials[index]
            throughput = throughput * albedo
            if mirror:
                way = direction - normal * (2 * direction.dot(normal))
            else:
                way = normal + random_unit()
        return black

    pixels = []
    for row in range(height):
        for column in range(width):
            total = black
            for _ in range(samples):
                x = (2 * (column + uniform()) - width) / height
                y = (height - 2 * (row + uniform())) / height
                total = total + radiance(black, Vec(x, y, -1.0))
            pixels.append(tuple(total / samples))
    return pixels
