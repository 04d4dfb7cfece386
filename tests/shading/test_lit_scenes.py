"""The lit classic scenes against ray tracers written in float64 NumPy."""

import numpy as np
import oracle
import pytest
from optics import fresnel, reflect, refract
from oracle import dot, unit

import crt
from crt.cli import demos

pytestmark = pytest.mark.kernel

GUARD = 1e-7


def rgb(color):
    return color.rgba[:3].astype(float)


def center_rays(camera, width, height):
    origins, directions = camera.rays(width, height)
    return origins.reshape(-1, 3), unit(directions.reshape(-1, 3).astype(float))


def models_of(scene):
    makers = {
        crt.Sphere: lambda shape: oracle.sphere(np.array(shape.center), shape.radius),
        crt.Plane: lambda shape: oracle.plane(np.array(shape.point), np.array(shape.normal)),
        crt.Triangle: lambda shape: oracle.mesh(shape.vertices, shape.faces),
    }
    return [makers[type(shape)](shape) for shape in scene.objects]


def test_lit():
    scene, camera, options = demos.lit()
    image = crt.render(scene, camera, **options)
    models = [oracle.sphere((0, 0, 0), 0.5), oracle.sphere((-5, 0, -5), 1.5)]
    hits = oracle.cast(models, *center_rays(crt.Camera((0, 0, 6), (0, 0, 0), fov=45), 640, 360))
    to_lamp = (-2, 6, 3) - hits["point"]
    light = 40 * dot(hits["normal"], unit(to_lamp)).clip(0) / dot(to_lamp, to_lamp)
    colors = np.array([(1, 0, 1), (0.2, 0.3, 1)])[hits["object_id"]]
    expected = np.where(hits["hit"][:, None], colors * light[:, None], 0)
    assert np.abs(image.linear.reshape(-1, 3) - expected).max() < 1e-3


def whitted_light(scene, origins, directions, bounces):
    if not len(origins):
        return origins
    models, sky = models_of(scene), scene.sky
    hits = oracle.cast(models, origins, directions, GUARD)
    light = rgb(sky.bottom) + (rgb(sky.top) - rgb(sky.bottom)) * (directions[:, 1:2] + 1) / 2
    light[hits["hit"]] = 0
    for index, shape in enumerate(scene.objects):
        rows, material = hits["object_id"] == index, shape.material
        if not (bounces and rows.any()):
            continue
        point, normal, arriving = hits["point"][rows], hits["normal"][rows], directions[rows]
        cosine, mirrored = -dot(arriving, normal)[:, None], reflect(arriving, normal)
        if isinstance(material, crt.Metal):
            own, mirror = 0, rgb(material.color) + (1 - rgb(material.color)) * (1 - cosine) ** 5
        elif isinstance(material, crt.Glass):
            eta = np.where(hits["front_face"][rows], material.ior, 1 / material.ior)
            mirror = fresnel(cosine, eta[:, None])
            bent = refract(arriving, normal, eta)
            own = (1 - mirror) / eta[:, None] ** 2 * whitted_light(scene, point, bent, bounces - 1)
        else:
            own, mirror = (
                phong_light(scene, material, point, normal, mirrored),
                material.reflectivity,
            )
        if np.any(mirror):
            own = own + mirror * whitted_light(scene, point, mirrored, bounces - 1)
        light[rows] = own
    return light


def transmittance(scene, origins, directions):
    """Along straight shadow rays, which only glass lets through."""
    hits = oracle.cast(models_of(scene), origins, directions, GUARD)
    passed = 1.0 - hits["hit"][:, None]
    for index, shape in enumerate(scene.objects):
        rows = hits["object_id"] == index
        if isinstance(shape.material, crt.Glass) and rows.any():
            cosine = -dot(directions[rows], hits["normal"][rows])[:, None]
            beyond = transmittance(scene, hits["point"][rows], directions[rows])
            passed[rows] = (1 - fresnel(cosine, shape.material.ior)) * beyond
    return passed


def phong_light(scene, material, point, normal, mirrored):
    if isinstance(material.color, crt.Checker):
        odd = np.floor(point[:, ::2]).sum(axis=1, keepdims=True) % 2
        color = np.where(odd, rgb(material.color.b), rgb(material.color.a))
    else:
        color = rgb(material.color)
    toward = np.broadcast_to(-np.array(scene.lights[0].direction), point.shape)
    cosine, gleam = dot(normal, toward)[:, None], dot(mirrored, toward)[:, None].clip(0)
    lit = transmittance(scene, point, toward) * (cosine > 0)
    direct = material.diffuse * color * cosine + material.specular * gleam**material.shininess
    return material.ambient * color + lit * direct


def test_whitted():
    scene, camera, options = demos.whitted()
    options |= {"width": 160, "height": 90, "samples": 1, "bounces": 5}
    image = crt.render(scene, camera, **options)
    expected = whitted_light(scene, *center_rays(camera, 160, 90), 5)
    wrong = np.abs(image.linear.reshape(-1, 3) - expected).max(axis=1) > 2e-3
    assert wrong.mean() < 0.002  # the borders of far squares


class Room:
    """A path tracer for parallelograms that finds the lamp by light samples alone."""

    def __init__(self, scene):
        quads = [(quad, s.material) for s in scene.objects for quad in s.vertices.reshape(-1, 4, 3)]
        corners = np.array([quad for quad, _ in quads])
        self.corner, self.edges = corners[:, 0], corners[:, [1, 3]] - corners[:, :1]
        self.spans = np.cross(self.edges[:, 0], self.edges[:, 1])
        self.duals = np.linalg.inv(np.concatenate([self.edges, unit(self.spans)[:, None]], axis=1))
        self.albedo = np.array([rgb(material.color) for _, material in quads])
        self.lamp = next(i for i, (_, m) in enumerate(quads) if isinstance(m, crt.Emissive))
        self.glow, self.albedo[self.lamp] = self.albedo[self.lamp].copy(), 0
        self.rng = np.random.default_rng(0)

    def cast(self, origins, directions):
        best, which = np.full(len(origins), np.inf), np.full(len(origins), -1)
        for index, (corner, dual) in enumerate(zip(self.corner, self.duals, strict=True)):
            (u, v, height), (du, dv, rise) = dual.T @ (origins - corner).T, dual.T @ directions.T
            t = -height / rise
            inside = np.maximum(np.abs(u + t * du - 0.5), np.abs(v + t * dv - 0.5)) <= 0.5
            closer = inside & (t > GUARD) & (t < best)
            best[closer], which[closer] = t[closer], index
        return best, which

    def light(self, origins, directions, bounces):
        light, rows, weight = np.zeros_like(origins), np.arange(len(origins)), np.ones_like(origins)
        for bounce in range(bounces):
            t, which = self.cast(origins, directions)
            if bounce == 0:
                light[which == self.lamp] = self.glow
            kept = (which >= 0) & (which != self.lamp)
            origins, directions, t, which, rows, weight = (
                x[kept] for x in (origins, directions, t, which, rows, weight)
            )
            origins, weight = origins + t[:, None] * directions, weight * self.albedo[which]
            normal = unit(self.spans)[which]
            normal *= -np.sign(dot(normal, directions))[:, None]
            spot = self.corner[self.lamp] + self.rng.random((len(t), 2)) @ self.edges[self.lamp]
            way = spot - origins
            form = (
                dot(way, normal).clip(0) * np.abs(way @ self.spans[self.lamp]) / dot(way, way) ** 2
            )
            form *= self.cast(origins, way)[1] == self.lamp
            light[rows] += weight * self.glow * form[:, None] / np.pi
            directions = unit(normal + unit(self.rng.normal(size=normal.shape)))
        return light


def test_cornell():
    scene, camera, _ = demos.cornell()
    side, blocks = 320, 8
    paths = Room(scene).light(*center_rays(camera, side, side), 8)
    paths = paths.reshape(blocks, side // blocks, blocks, side // blocks, 3)
    expected, error = paths.mean(axis=(1, 3)), paths.clip(max=5).std(axis=(1, 3)) * blocks / side
    found = crt.render(scene, camera, width=blocks, height=blocks, samples=16384).linear
    assert (np.abs(found - expected) < 4 * error + 0.01 * expected).all()
    assert np.abs(found[2:].mean(axis=(0, 1)) / expected[2:].mean(axis=(0, 1)) - 1).max() < 0.01
