"""Every emitter is sampled as a light, whatever its shape or count, and each surface only once."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from optics import WHITE_GROUND, ball_share, cosine_directions, globe, light_at, polygon_share, pose

import crt

pytestmark = pytest.mark.kernel
lit_shadings = pytest.mark.parametrize("shading", ["whitted", "path"])

GLOW = crt.Emissive(1, 1)
RED, BLUE = (1, 0, 0), (0, 0, 1)
CORNERS = np.array([(-0.5, 1, -0.4), (1, 1.4, 0), (0, 0.7, 1)])
POSES = [
    pose((-0.9, 1, 0), (1, 2, 0.5), 30),
    pose((0.9, 1.2, 0.3), 1.5),
    pose((0, 2, 1.5), -1, 70),
    pose((0, 1, -1.2), (1.5, 0.2, 1), 10),
]
CLOUD = np.random.default_rng(0).uniform(-0.35, 0.35, (1200, 3))
LAMP = crt.Mesh(*globe(26), GLOW).transformed(pose(scale=0.3))
HALF_BALL = crt.Sphere((0, 0, 0), 0.25, GLOW).clipped((0, 0, 0), (0, -1, 1))
ZIGZAG = [(-0.8, 1, 0), (-0.2, 0.6, 0.1), (0.1, 1.2, 0), (0.5, 0.6, -0.2), (0.7, 1.2, 0.3)]


def direct_light(shapes, shading, samples=1024):
    return light_at(crt.Scene([WHITE_GROUND, *shapes]), shading=shading, samples=samples, bounces=1)


def seen_light(shapes):
    """What the ground would show, from the colours that rays in all directions see."""
    directions = cosine_directions().reshape(400, -1, 3)
    camera = crt.Camera.from_rays(np.zeros_like(directions), directions)
    image = crt.render(crt.Scene(shapes), camera, samples=1, bounces=0, shading="whitted")
    return image.linear.mean(axis=(0, 1), dtype=float)


SHAPES = {
    "fat arrows": crt.Arrows([(-1, 1, 0), (1, 2, 1)], [(2, 0, 0), (-1, -1, 0)], 0.2, GLOW),
    "tapered tube": crt.Tubes([ZIGZAG], [[0.1, 0.3, 0.05, 0.2, 0.4]], GLOW),
    "swallowed tube": crt.Tubes([[(0, 1, 0), (0.1, 1, 0)]], [[0.1, 0.5]], GLOW),
    "stretched tube": crt.Tubes([ZIGZAG], 0.2, GLOW).transformed(pose((0, 0, 0), (1, 1.5, 3))),
    "coloured tube": crt.Tubes([ZIGZAG], 0.2, GLOW, color=[[RED, BLUE, RED, BLUE, BLUE]]),
    "see-through tube": crt.Tubes([ZIGZAG], 0.2, crt.Emissive((1, 1, 1, 0.4))),
    "capsules that meet": crt.Cylinders(ZIGZAG[:-1], ZIGZAG[1:], 0.25, GLOW),
    "capsules that meet in spheres": crt.Group(
        [crt.Spheres(ZIGZAG, 0.25, GLOW), crt.Cylinders(ZIGZAG[:-1], ZIGZAG[1:], 0.25, GLOW)]
    ),
    "clipped sphere": crt.Sphere((0.3, 1, 0), 0.6, GLOW).clipped((0.3, 1, 0), (0.5, -1, 0)),
    "clipped from within": crt.Sphere((0, 0.2, 0), 1, GLOW).clipped((0, 0.5, 0), (1, -1, 0)),
    "clipped and open": crt.Tubes([ZIGZAG], 0.2, GLOW).clipped((0, 1, 0), (0, -1, 1), cap=False),
    "clipped and stretched": crt.Instances(HALF_BALL, POSES[:1]),
    "clipped and see-through": crt.Sphere((0, 1, 0), 0.6, crt.Emissive((1, 1, 1, 0.4))).clipped(
        (0, 1, 0), (1, -1, 0)
    ),
    "cut faces that overlap": crt.Spheres(np.add(CLOUD[:9], (0, 1, 0)), 0.3, GLOW).clipped(
        (0, 1, 0), (0, -1, 0)
    ),
    "shared and clipped": crt.Instances(
        crt.Group([HALF_BALL, crt.Spheres(CLOUD, 0.002, GLOW)]), POSES
    ),
    "shared glow that no colour tints": crt.Instances(
        crt.Group([crt.Spheres(CLOUD, 0.015, crt.Principled(0, emission=BLUE)), LAMP]),
        POSES,
        color=RED,
    ),
    "unlit beside a lamp": crt.Group(
        [
            crt.Instances(crt.Spheres(CLOUD, 0.02, crt.Unlit(0)), POSES),
            crt.Sphere((0, 1, 0), 0.2, crt.Unlit(0)),
            crt.Sphere((0, 3, 0), 1.5, GLOW),
        ]
    ),
    "shared mesh": crt.Instances(LAMP, POSES),
    "shared spheres": crt.Instances(crt.Spheres(CLOUD, 0.015, GLOW), POSES),
    "shared arrows": crt.Instances(crt.Arrows(CLOUD, CLOUD[::-1] / 3, 0.004, GLOW), POSES),
    "shared tubes": crt.Instances(crt.Tubes(CLOUD.reshape(-1, 30, 3), 0.002, GLOW), POSES),
    "shared and recoloured": crt.Instances(
        crt.Mesh(*globe(26), crt.Emissive(0, 2)).transformed(pose(scale=0.3)),
        POSES,
        color=[RED, BLUE, (0, 0, 0), (1, 1, 1)],
    ),
    "shared vertex colours": crt.Instances(
        crt.Mesh(*globe(26), GLOW, color=(globe(26)[0] + 1) / 2).transformed(pose(scale=0.3)), POSES
    ),
    "shared and one-sided": crt.Instances(
        crt.Mesh(CLOUD, np.arange(3600).reshape(-1, 3) * 7 % 1199, crt.Emissive(two_sided=False)),
        POSES,
    ),
    "shared beside copied and plain": crt.Group(
        [
            crt.Instances(LAMP, POSES, color=RED),
            crt.Sphere((0, 1, 0), 0.2, GLOW),
            crt.Instances(crt.Sphere((0.5, 0, 0), 0.1, crt.Emissive(BLUE)), POSES),
            crt.Instances(crt.Spheres(CLOUD[:300] - (0, 0, 0.6), 0.02, GLOW), POSES),
        ]
    ),
}


@lit_shadings
@pytest.mark.parametrize("name", SHAPES)
def test_emitter_gives_the_light_that_rays_see(name, shading):
    expected = seen_light([SHAPES[name]])
    assert expected.max() > 0.01
    tolerance = 0.08 if "one-sided" in name else 0.02  # Most samples of those meet a dark side.
    assert_allclose(direct_light([SHAPES[name]], shading), expected, tolerance, 2e-4)


# Each is so small that scattered rays would not find it.
TINY = {
    "arrow": (crt.Arrows([(0, 1.01, 0)], [(0, -0.01, 0)], 1e-3, GLOW), None),
    "cut face": (crt.Sphere((0, 1, 0), 1e-3, GLOW).clipped((0, 1, 0), (0, -1, 0)), 1e-6),
    "tube": (crt.Tubes([[(0, 1, 0), (0, 1.001, 0)]], [[1e-4, 3e-4]], GLOW), (3e-4 / 1.001) ** 2),
}


@lit_shadings
@pytest.mark.parametrize("name", TINY)
def test_a_tiny_emitter_is_found(name, shading):
    shape, share = TINY[name]
    if share is None:  # From below, it is a disc as wide as its head.
        share = (crt.Scene(shape).bounds[1][0] / 1.005) ** 2
    assert_allclose(direct_light([shape], shading), share, 0.02)


@lit_shadings
@pytest.mark.parametrize("count", [1, 3, 1600, 6000])
def test_any_number_of_instanced_lamps_gives_their_light(count, shading):
    corners, faces = globe(26)
    places = np.tile(np.eye(4), (count, 1, 1))
    places[:, :3, 3] = np.random.default_rng(0).uniform((-2, 3, -2), (2, 4, 2), (count, 3))
    radius = 0.003  # Larger lamps hide each other, and smaller ones' faces near float32's limit.
    lamps = crt.Instances(crt.Mesh(corners * radius, faces, GLOW), places)
    # From afar, a convex body shows a quarter of its area on average.
    a, b, c = corners[np.vstack([faces[:, :3], faces[:, [0, 2, 3]]])].transpose(1, 0, 2)
    area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
    expected = sum(ball_share(place, radius) for place in places[:, :3, 3]) * area / (4 * np.pi)
    tracemalloc.start()
    try:
        light = direct_light([lamps], shading, 256)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_allclose(light, expected, 0.02)
    assert peak < 50e6


def test_instances_share_their_lights_across_objects():
    ball = crt.Spheres(CLOUD, 0.01, GLOW)
    lamps = [crt.Instances(ball, [pose((x, 2, 0))]) for x in range(100)]
    stored = len(crt.Scene(lamps)._local_lights.records)
    assert stored < 3 * len(CLOUD)


def test_shared_lights_give_the_same_bits_on_any_number_of_threads():
    scene = crt.Scene([WHITE_GROUND, SHAPES["shared beside copied and plain"]])
    one, two = (crt.render(scene, width=48, samples=8, threads=n).linear for n in (1, 2))
    assert np.array_equal(one, two)


BALL = (0.5, 1.5, 0), 0.7
DISC = [(0, 1, 0)], [(0, 1.2, 0)]
TWINS = {
    "spheres": (crt.Sphere(*BALL, GLOW), crt.Sphere(*BALL, GLOW), ball_share(*BALL)),
    "triangles": (
        crt.Triangle(*CORNERS, GLOW),
        crt.Triangle(*CORNERS[::-1], GLOW),
        polygon_share(CORNERS),
    ),
    "discs": (
        crt.Cylinders(*DISC, 0.5, GLOW, caps="flat"),
        crt.Cylinders(*DISC[::-1], 0.5, GLOW, caps="flat"),
        0.25 / 1.25,
    ),
    "sphere and instance": (
        crt.Sphere(*BALL, GLOW),
        crt.Instances(crt.Sphere((0, 0, 0), 1, GLOW), [pose(*BALL, 40)]),
        ball_share(*BALL),
    ),
}


@lit_shadings
@pytest.mark.parametrize("name", TWINS)
def test_two_emitters_in_one_place_give_their_light_once(name, shading):
    *shapes, share = TWINS[name]
    assert_allclose(direct_light(shapes, shading), share, 0.01)


@lit_shadings
def test_two_instances_in_one_place_give_their_light_once(shading):
    twice = direct_light([crt.Instances(LAMP, POSES * 2)], shading)
    assert_allclose(twice, seen_light([crt.Instances(LAMP, POSES)]), 0.02)


@lit_shadings
def test_of_two_emitters_in_one_place_the_one_that_is_seen_shines(shading):
    balls = [crt.Sphere(*BALL, crt.Emissive(color)) for color in (RED, BLUE)]
    assert_allclose(direct_light(balls, shading), seen_light(balls), 0.01)


@lit_shadings
def test_see_through_emitters_in_one_place_give_the_light_that_rays_see(shading):
    twins = [crt.Triangle(*CORNERS, crt.Emissive((1, 1, 1, 0.4)))] * 2
    assert_allclose(direct_light(twins, shading), seen_light(twins), 0.02)
