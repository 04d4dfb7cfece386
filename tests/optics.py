"""Light meters for rendered scenes, and textbook optics in float64 to hold them to."""

import numpy as np
from oracle import dot, unit

import crt

WHITE_GROUND = crt.Plane((0, 0, 0), (0, 1, 0), crt.Diffuse(1))
ORIGIN = (0, 0, 0)


def tilted(degrees):
    """The unit vector that leans so far from +y toward +x."""
    return np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees)), 0])


def reflect(direction, normal):
    return direction - 2 * dot(direction, normal)[..., None] * normal


def refract(direction, normal, eta):
    """Into a medium whose index is `eta` times the near side's; NaN where none gets in."""
    along = (direction - dot(direction, normal)[..., None] * normal) / np.expand_dims(eta, -1)
    with np.errstate(invalid="ignore"):
        return along - normal * np.sqrt(1 - dot(along, along))[..., None]


def fresnel(cosine, eta):
    """Unpolarised reflectance, from the sine and tangent laws."""
    near = np.arccos(np.clip(cosine, 0, 1 - 1e-12))
    far = np.arcsin(np.minimum(np.sin(near) / eta, 1))
    across, within = (
        np.sin(near - far) / np.sin(near + far),
        np.tan(near - far) / np.tan(near + far),
    )
    return (across**2 + within**2) / 2


def srgb(light):
    light = np.clip(light, 0, 1)
    return np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)


def radiance(scene, eye, target=ORIGIN, samples=256, **options):
    """The RGB light that comes back along one ray, from 64 times `samples` paths."""
    camera = crt.Camera.orthographic(eye, target, height=1e-5)
    image = crt.render(scene, camera, width=8, height=8, samples=samples, **options)
    return image.linear.mean(axis=(0, 1), dtype=float)


def light_at(scene, point=ORIGIN, **options):
    """The light that the ground at y = 0 sends straight up from `point`."""
    return radiance(scene, np.add(point, (0, 0.01, 0)), point, **options)


def ground_map(scene, span=4, size=32, samples=1, **options):
    """The ground seen from just above, under any shapes: its light, and each pixel's point."""
    camera = crt.Camera.orthographic((0, 0.01, 0), ORIGIN, height=span)
    image = crt.render(scene, camera, width=size, height=size, samples=samples, **options)
    return image.linear, camera.rays(size, size)[0] * (1, 0, 1)


def cosine_directions(count=200_000):
    """A Fibonacci spiral about +y, over which a plain mean is the cosine-weighted one."""
    steps = np.arange(count) + 0.5
    sine, turn = np.sqrt(steps / count), steps * np.pi * (3 - 5**0.5)
    return np.stack([sine * np.cos(turn), np.sqrt(1 - sine**2), sine * np.sin(turn)], axis=1)


def polygon_share(corners, point=ORIGIN, normal=(0, 1, 0)):
    """Lambert's formula: the cosine-weighted share of the sky that a polygon fills."""
    rays = unit(np.asarray(corners, float) - np.asarray(point, float)[..., None, :])
    following = np.roll(rays, -1, axis=-2)
    facing = dot(unit(np.cross(rays, following)), np.asarray(normal, float)[..., None, :])
    return np.abs(dot(np.arccos(dot(rays, following)), facing)) / (2 * np.pi)


def ball_share(center, radius, point=ORIGIN):
    """The same for a ball wholly above the ground."""
    offset = np.subtract(center, point)
    return radius**2 * offset[..., 1] / dot(offset, offset) ** 1.5


def rms(a, b):
    return float(np.sqrt(np.mean((np.asarray(a, float) - np.asarray(b, float)) ** 2)))


def pose(shift=ORIGIN, scale=1, turn=0):
    """Scales, then turns about z by degrees, then shifts."""
    matrix = np.eye(4)
    sine, cosine, _ = tilted(turn)
    matrix[:2, :2] = (cosine, -sine), (sine, cosine)
    matrix[:3, :3] *= scale
    matrix[:3, 3] = shift
    return matrix


def globe(rings):
    """A unit sphere's vertices and counter-clockwise quads."""
    down, around = np.meshgrid(
        np.linspace(0, np.pi, rings + 1), np.arange(2 * rings) * np.pi / rings, indexing="ij"
    )
    vertices = np.stack(
        [np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)], axis=-1
    )
    index = np.arange(down.size).reshape(down.shape)
    beside = np.roll(index, -1, axis=1)
    quads = np.stack([index[:-1], beside[:-1], beside[1:], index[1:]], axis=-1)
    return vertices.reshape(-1, 3), quads.reshape(-1, 4)


def schlick(head_on, cosine):
    return head_on + (1 - head_on) * (1 - cosine) ** 5


def microfacet_lobe(view, lights, alpha):
    """glTF's specular BRDF about +z without Fresnel's term, and each facet's cosine to the view."""
    facets = unit(view + lights)

    def visibility(cosine):
        return 1 / (cosine + np.sqrt(alpha**2 + (1 - alpha**2) * cosine**2))

    density = alpha**2 / (np.pi * (facets[..., 2] ** 2 * (alpha**2 - 1) + 1) ** 2)
    return density * visibility(view[2]) * visibility(lights[..., 2]), dot(facets, view)
