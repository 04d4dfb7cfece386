"""Point, spot and directional lights against Lambert's law and the geometry of shadows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from optics import WHITE_GROUND, ball_share, ground_map, light_at, pose, tilted
from oracle import dot, unit

import crt

pytestmark = pytest.mark.kernel
lit_shadings = pytest.mark.parametrize("shading", ["whitted", "path"])


def lambert(position, points):
    offset = np.subtract(position, points)
    return offset[..., 1] / dot(offset, offset) ** 1.5


@lit_shadings
def test_point_light_falls_off_with_cosine_and_squared_distance(shading):
    albedo, color = np.array([0.9, 0.5, 0.2]), np.array([0.3, 1, 2])
    ground = crt.Plane((0, 0, 0), (0, 1, 0), crt.Diffuse(crt.linear(albedo)))
    scene = crt.Scene(ground, crt.PointLight((0.3, 1.5, -0.2), crt.linear(color), 3))
    light, points = ground_map(scene, shading=shading)
    assert_allclose(light, lambert((0.3, 1.5, -0.2), points)[..., None] * 3 * albedo * color, 1e-4)


@lit_shadings
@pytest.mark.parametrize("unit_length", [1e-9, 1e-3, 1e6])
def test_point_light_keeps_its_law_at_any_scale(shading, unit_length):
    ground = crt.Quad((-2, 0, -2), (0, 0, 4), (4, 0, 0), crt.Diffuse(1))
    lamp = crt.PointLight((0, 2 * unit_length, 0), strength=unit_length**2)
    scene = crt.Scene(ground.transformed(pose(scale=unit_length)), lamp)
    camera = crt.Camera((0, unit_length, 0), (0, 0, 0))
    image = crt.render(scene, camera, width=1, height=1, samples=1, shading=shading)
    assert_allclose(image.linear, 0.25, 1e-4)


@lit_shadings
@pytest.mark.parametrize(
    ("slant", "width"), [(0, 0), (60, 0), (89, 0), (0, 180), (30, 90), (70, 5)]
)
def test_sun_follows_the_cosine_whatever_its_width(shading, slant, width):
    scene = crt.Scene(WHITE_GROUND, crt.DirectionalLight(-tilted(slant), strength=2, angle=width))
    assert_allclose(light_at(scene, shading=shading), 2 * tilted(slant)[1], 2e-3)


@lit_shadings
@pytest.mark.parametrize("radius", [1e-4, 0.1, 1.2])
def test_a_radius_does_not_change_a_point_lights_power(shading, radius):
    scene = crt.Scene(WHITE_GROUND, crt.PointLight((1, 1.5, 0), radius=radius))
    assert_allclose(light_at(scene, shading=shading), lambert((1, 1.5, 0), (0, 0, 0)), 2e-3)


@lit_shadings
def test_spot_light_is_a_point_light_within_its_cone(shading):
    position, target = np.array([0.5, 2, 0]), np.array([0, 0, 0.3])
    scene = crt.Scene(WHITE_GROUND, crt.SpotLight(position, target, 60, softness=0.3))
    light, points = ground_map(scene, shading=shading, size=64)
    share = light[..., 0] / lambert(position, points)
    angle = np.degrees(np.arccos(dot(unit(points - position), unit(target - position))))
    assert_allclose(share[angle < 21], 1, 1e-4)
    assert not share[angle > 30].any()
    fading = share.ravel()[np.argsort(angle, axis=None)]
    assert np.diff(fading).max() < 1e-4 and np.diff(fading).min() > -0.05


@lit_shadings
@pytest.mark.parametrize(
    "light", [crt.PointLight((0, -1, 0)), crt.DirectionalLight((0, 1, 0), angle=20)], ids=repr
)
def test_light_behind_a_surface_does_not_reach_its_front(shading, light):
    assert not light_at(crt.Scene(WHITE_GROUND, light), shading=shading).any()


@lit_shadings
def test_hard_shadow_is_the_cone_behind_a_ball(shading):
    lamp, center = np.array([1, 4, 0]), np.array([0.5, 2, 0.2])
    beyond = crt.Sphere((1, 6, 0), 1, crt.Diffuse(0))
    shapes = [WHITE_GROUND, crt.Sphere(center, 0.5, crt.Diffuse(0)), beyond]
    light, points = ground_map(crt.Scene(shapes, crt.PointLight(lamp)), size=96, shading=shading)
    gap = np.linalg.norm(np.cross(unit(points - lamp), center - lamp), axis=-1) - 0.5
    clear = np.abs(gap) > 1e-4
    assert_allclose(light[clear, 0], (lambert(lamp, points) * (gap > 0))[clear], 1e-4)


@lit_shadings
@pytest.mark.parametrize(
    "light",
    [crt.DirectionalLight((0, -1, 0), angle=60), crt.PointLight((0, 4, 0), strength=16, radius=2)],
    ids=repr,
)
def test_soft_shadow_loses_the_share_of_the_light_that_is_hidden(shading, light):
    ball = crt.Sphere((0.1, 1, 0), 0.3, crt.Diffuse(0))
    eclipsed = light_at(crt.Scene([WHITE_GROUND, ball], light), shading=shading)
    assert_allclose(eclipsed, 1 - ball_share((0.1, 1, 0), 0.3) / 0.25, 0.01)
    edge = crt.Quad((0, 1, -9), (9, 0, 0), (0, 0, 18), crt.Diffuse(0))
    assert_allclose(light_at(crt.Scene([WHITE_GROUND, edge], light), shading=shading), 0.5, 0.01)


@lit_shadings
@pytest.mark.parametrize("count", [3, 64, 65, 700])
def test_many_lights_add_up(shading, count):
    rng = np.random.default_rng(count)
    positions = rng.uniform((-5, 0.3, -5), (5, 3, 5), (count, 3))
    colors = rng.random((count, 3)) * 10 ** rng.uniform(-2, 1, (count, 1))
    lights = [crt.PointLight(p, crt.linear(c)) for p, c in zip(positions, colors, strict=True)]
    expected = lambert(positions, (0, 0, 0)) @ colors
    assert_allclose(
        light_at(crt.Scene(WHITE_GROUND, lights), shading=shading, samples=1024), expected, 0.02
    )


@lit_shadings
def test_all_kinds_of_light_add_up(shading):
    lights = [
        crt.DirectionalLight(-tilted(60), strength=0.4),
        crt.DirectionalLight((0, -1, 0), strength=0),
        crt.PointLight((0, 2, 0)),
        crt.SpotLight((0, 1, 0), (0, 0, 0), 20, strength=0.1),
        crt.SpotLight((0, 1, 0), (9, 1, 0), 20),
    ]
    ball = crt.Sphere((-2, 2, 1), 0.6, crt.Emissive(1, 5))
    sky = crt.EnvironmentMap(np.full((4, 8, 3), 0.01))
    expected = 0.2 + 0.25 + 0.1 + 5 * ball_share((-2, 2, 1), 0.6) + 0.01
    scene = crt.Scene([WHITE_GROUND, ball], lights, sky)
    assert_allclose(light_at(scene, shading=shading, samples=1024), expected, 0.01)


@lit_shadings
def test_lights_with_no_strength_leave_the_scene_black(shading):
    lights = [crt.PointLight((0, 1, 0), strength=0), crt.DirectionalLight((0, -1, 0), 0)] * 70
    assert not light_at(crt.Scene(WHITE_GROUND, lights), shading=shading, samples=1).any()


def test_whitted_has_no_noise_under_hard_lights():
    materials = [crt.Phong(), crt.Plastic(), crt.Metal(0.8, 0.3), crt.Glass(), crt.Diffuse()]
    balls = crt.Spheres([(x, 0.5, 0) for x in range(-2, 3)], 0.5, materials)
    veil = crt.Quad((-1, 1.5, -1), (2, 0, 0), (0, 0, 2), color=(1, 0, 0, 0.5))
    lights = [crt.PointLight((x, 4, 2)) for x in range(8)] + [crt.DirectionalLight((1, -1, 0))]
    scene = crt.Scene([WHITE_GROUND, balls, veil], lights, crt.Studio())
    first, second = (
        crt.render(scene, width=96, shading="whitted", samples=1, seed=seed) for seed in (1, 2)
    )
    assert first.linear.std() > 0.1
    assert np.array_equal(first.linear, second.linear)
