"""Glowing shapes light a white ground by the share of its sky that they fill.

Whitted shading only samples the emitters, while path tracing also weighs in scattered rays, so
the two check a sampler and its density separately.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from optics import (
    WHITE_GROUND,
    ball_share,
    cosine_directions,
    globe,
    light_at,
    polygon_share,
    pose,
    radiance,
)

import crt

pytestmark = pytest.mark.kernel
lit_shadings = pytest.mark.parametrize("shading", ["whitted", "path"])

COLOR = np.array([3, 2, 0.5])
GLOW = crt.Emissive(crt.linear(COLOR / 4), 4)
CORNERS = np.array([(-0.5, 1, -0.4), (1, 1.4, 0), (0, 0.7, 1)])
BALL = crt.Sphere((0, 0, 0), 0.3, GLOW)
POSES = [pose((-0.7, 1, 0), (1, 2, 0.5), 30), pose((0.8, 1.2, 0.3), 1.5), pose((0, 3, 1), -1, 70)]

CLOSED_FORMS = {
    "sphere": (crt.Sphere((0.5, 1.5, 0), 0.7, GLOW), ball_share((0.5, 1.5, 0), 0.7)),
    "tiny sphere": (crt.Sphere((3, 9, 0), 1e-3, GLOW), ball_share((3, 9, 0), 1e-3)),
    "dome": (crt.Sphere((0.5, 0.2, 0), 3, GLOW), 1),
    "triangle": (crt.Triangle(*CORNERS, GLOW), polygon_share(CORNERS)),
    "triangle's back": (crt.Triangle(*CORNERS[::-1], GLOW), polygon_share(CORNERS)),
    "disc": (crt.Cylinders([(0, 1, 0)], [(0, 1.2, 0)], 0.5, GLOW, caps="flat"), 0.25 / 1.25),
    "capsule with equal ends": (crt.Cylinders([(0, 2, 0)], [(0, 2, 0)], 1, GLOW), 0.25),
    "plane": (crt.Plane((0, 1, 0), (0, 1, 0), GLOW), 1),
    "wall": (crt.Plane((1, 0, 0), (1, 0, 0), GLOW), 0.5),
    "clear ball": (crt.Sphere((0, 2, 0), 1, crt.Emissive(crt.linear((*COLOR, 0.4)))), 0.64 / 4),
    "clear instance": (
        crt.Instances(BALL, [pose((0, 0.6, 0))], color=crt.linear((*COLOR / 4, 0.4))), 0.64 / 4,
    ),
    "half clear": (crt.Triangle(*CORNERS, crt.Emissive(crt.linear((*COLOR, 0.4)))),
                   0.4 * polygon_share(CORNERS)),
}  # fmt: skip
SHAPES = {
    "round cylinder": crt.Cylinders([(-1, 1, 0)], [(0.5, 0.8, 0.4)], 0.3, GLOW),
    "flat cylinder": crt.Cylinders([(0.4, 0.8, 0)], [(1, 1.5, 0.4)], 0.4, GLOW, caps="flat"),
    "arrows": crt.Arrows([(-1, 1, 0), (1, 2, 1)], [(2, 0, 0), (-1, -1, 0)], 0.12, GLOW),
    "wireframe": crt.Wireframe([(-1, 0.5, -1), (1, 2, 1)], 0.08, GLOW),
    "ellipsoid": BALL.transformed(pose((0.3, 1, 0), (3, 0.5, 1.5), 25)),
    "box": crt.Box((-0.2, 0.6, 0.1), (1, 1, 1), GLOW),
    "mesh": crt.Mesh(*globe(24), GLOW, smooth=True).transformed(pose((0.5, 1.6, 0))),
    "instanced spheres": crt.Instances(BALL, POSES),
    "instanced cylinders": crt.Instances(
        crt.Cylinders([(0, 0, 0)], [(0.3, 0.1, 0)], 0.2, GLOW, caps="flat"), POSES
    ),
    "instanced group": crt.Instances(
        crt.Group([BALL, crt.Triangle((0, 0, 0), (1, 0, 0), (0, 0, 1), GLOW)]), POSES
    ),
    "instances made to glow": crt.Instances(crt.Box((0, 0, 0), (0.4, 0.2, 0.5)), POSES, GLOW),
    "nested instances": crt.Instances(crt.Instances(BALL, POSES), [pose(), pose((0, 0, -1))]),
    "hundreds of spheres": crt.Spheres(
        np.random.default_rng(0).uniform((-3, 0.5, -3), (3, 3, 3), (500, 3)), 0.06, GLOW
    ),
}
RED, BLUE = (1, 0, 0), (0, 0, 1)
TWO_HALVES = np.repeat([[RED, BLUE]], 128, axis=1).astype(float)
SQUARE = (-0.5, 1, -1), (2, 0, 0), (0, 0, 2)
# Each shape is blue where its rule holds for the point, and red elsewhere.
PATTERNED = {
    "textured quad": (
        crt.Quad(*SQUARE, crt.Emissive(crt.ImageTexture(TWO_HALVES))), lambda x, y, z: x > 0.5,
    ),
    "textured sphere": (
        crt.Sphere((0.4, 1.5, 0), 1, crt.Emissive(crt.ImageTexture(TWO_HALVES.swapaxes(0, 1)))),
        lambda x, y, z: y < 1.5,
    ),
    "checkered quad": (
        crt.Quad((-0.5, 0.5, 0), (1.5, 0, 0), (0, 0, 1), crt.Emissive(crt.Checker(RED, BLUE))),
        lambda x, y, z: x < 0,
    ),
    "vertex colours": (
        crt.Quad(*SQUARE, crt.Emissive(), color=[RED, BLUE, BLUE, RED]),
        lambda x, y, z: (x + 0.5) / 2,
    ),
    "half colours": (
        crt.Cylinders([(-0.5, 1, 0)], [(1.5, 1, 0)], 0.3, crt.Emissive(), color=[[RED, BLUE]]),
        lambda x, y, z: x > 0.5,
    ),
    "colour by element": (
        crt.Spheres([(-1, 1, 0), (0.6, 1, 0)], 0.4, crt.Emissive(), color=[RED, BLUE]),
        lambda x, y, z: x > 0,
    ),
    "colour by instance": (
        crt.Instances(BALL, POSES[:2], crt.Emissive(), color=[RED, BLUE]), lambda x, y, z: x > 0.1,
    ),
    "instanced texture": (
        crt.Instances(crt.Quad(*SQUARE, crt.Emissive(crt.ImageTexture(TWO_HALVES))),
                      [pose((-0.5, 0.5, 0), (1, 1, 0.5))]),
        lambda x, y, z: x > 0,
    ),
}  # fmt: skip


def direct_light(shapes, shading, samples=1024):
    return light_at(crt.Scene([WHITE_GROUND, *shapes]), shading=shading, samples=samples)


@lit_shadings
@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_emitter_matches_its_closed_form(name, shading):
    shape, share = CLOSED_FORMS[name]
    assert_allclose(direct_light([shape], shading), COLOR * share, 0.01)


@lit_shadings
@pytest.mark.parametrize("name", SHAPES)
def test_emitter_matches_the_integral_over_directions(name, shading):
    share = crt.Scene(SHAPES[name]).occluded((0, 0, 0), cosine_directions()).mean()
    assert share > 0.01
    assert_allclose(direct_light([SHAPES[name]], shading), COLOR * share, 0.02)


@lit_shadings
@pytest.mark.parametrize("name", PATTERNED)
def test_emitter_shines_in_its_local_colour(name, shading):
    shape, rule = PATTERNED[name]
    hits = crt.Scene(shape).cast((0, 0, 0), cosine_directions())
    blue = np.sum(rule(*hits.point[hits.hit].T)) / hits.hit.size
    expected = hits.hit.mean() - blue, 0, blue
    assert_allclose(direct_light([shape], shading), expected, 0.02, 5e-4)


@lit_shadings
def test_dark_elements_beside_glowing_ones_only_block(shading):
    balls = crt.Spheres([(0, 1, 0), (0, 3, 0)], [0.2, 1.5], [crt.Diffuse(0), GLOW])
    assert_allclose(direct_light([balls], shading), COLOR * (0.25 - 0.04), 0.01)


@lit_shadings
@pytest.mark.parametrize("eye", [(0, 0, 3), (0, 0, -3)])
def test_emitter_shows_its_radiance_from_both_sides_and_reflects_nothing(shading, eye):
    panel = crt.Quad((-1, -1, 0), (2, 0, 0), (0, 2, 0), GLOW)
    scene = crt.Scene(panel, crt.PointLight(eye, strength=50), sky=1)
    assert_allclose(radiance(scene, eye, shading=shading, samples=1), COLOR, 1e-6)


@pytest.mark.parametrize("bounces", [1, 2, 5, 200])
def test_closed_sphere_sums_the_series_of_its_albedo(bounces):
    """A wall point sees the lamp fill `share` of its sky, and equally bright wall in the rest."""
    albedo, share = np.array([0.2, 0.5, 0.9]), 0.25**2
    wall = crt.Sphere((0, 0, 0), 1, crt.Diffuse(crt.linear(albedo)))
    scene = crt.Scene([wall, crt.Sphere((0, 0, 0), 0.25, crt.Emissive())])
    kept = albedo * (1 - share)
    expected = albedo * share * (1 - kept**bounces) / (1 - kept)
    assert_allclose(
        radiance(scene, (0.5, 0, 0), (1, 0.3, 0), 1024, bounces=bounces), expected, 0.01
    )


def test_radiance_inside_a_closed_emitting_sphere_is_emission_over_one_minus_albedo():
    """No material both emits and reflects, so the wall is a half-clear emitter on a diffuse one."""
    wall = crt.Sphere((0, 0, 0), 1, crt.Diffuse(crt.linear(0.8)))
    lining = crt.Sphere((0, 0, 0), 0.9999, crt.Emissive((1, 1, 1, 0.5)))
    emission, albedo = 0.5 + 0.5 * 0.8 * 0.5, 0.5 * 0.8 * 0.5
    found = radiance(crt.Scene([wall, lining]), (0.2, 0, 0), (1, 0.3, 0), 1024, bounces=64)
    assert_allclose(found, emission / (1 - albedo), 0.01)


def test_white_and_glass_shapes_vanish_inside_a_glowing_box():
    materials = [crt.Diffuse(1), crt.Glass(), crt.Metal(1)]
    balls = crt.Spheres([(-1, 0, 0), (0, 0, 0), (1, 0, 0)], 0.5, materials)
    scene = crt.Scene([balls, crt.Box((-2, -1, -1), (2, 1, 4), crt.Emissive())])
    light = crt.render(scene, crt.Camera((0, 0, 3), fov=30), width=32, height=16, bounces=64).linear
    assert abs(light.mean() - 1) < 0.005 and np.abs(light - 1).max() < 0.25


def test_no_bounces_show_only_what_glows():
    scene = crt.Scene([WHITE_GROUND, crt.Sphere((0, 2, 0), 1, GLOW)])
    assert not light_at(scene, bounces=0, samples=4).any()
    assert_allclose(radiance(scene, (0, 2, 5), (0, 2, 0), 4, bounces=0), COLOR, 1e-6)


@pytest.mark.parametrize("shading", ["whitted", "path"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_one_sided_emitter_lights_only_what_its_front_faces(shading, mirrored):
    def light(two_sided, *edges):
        lamp = crt.Quad((-0.5, 1, -0.5), *edges, crt.Emissive(two_sided=two_sided))
        lamp = crt.Instances(lamp, np.diag([-1, 1, 1, 1])) if mirrored else lamp
        scene = crt.Scene([WHITE_GROUND, lamp])
        return light_at(scene, shading=shading), radiance(scene, (0, 3, 0), shading=shading)

    x, z = (1, 0, 0), (0, 0, 1)
    assert_allclose(light(False, x, z), (light(True, x, z)[0], (0, 0, 0)), 1e-5)
    assert_allclose(light(False, z, x), ((0, 0, 0), (1, 1, 1)), 1e-5)


def test_a_one_sided_ball_is_dark_inside():
    def light(center):
        ball = crt.Sphere(center, 1, crt.Emissive(two_sided=False))
        return light_at(crt.Scene([WHITE_GROUND, ball]))

    assert_allclose(light((0, 2, 0)), 0.25, 0.01)
    assert not light((0, 0.5, 0)).any()
