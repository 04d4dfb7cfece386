"""The floor shows the share of light that shapes take from it, and nothing else."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from optics import ORIGIN, ball_share, ground_map, light_at, pose, radiance

import crt

pytestmark = pytest.mark.kernel

BALL = crt.Sphere((0, 1.5, 0), 1, crt.Diffuse(0))


@pytest.mark.parametrize("shading", ["ao", "path"])
def test_shadow_under_an_even_sky(shading):
    light, points = ground_map(crt.Scene([BALL, crt.Floor(0)], sky=1), samples=256, shading=shading)
    errors = light[..., 0] - (1 - ball_share((0, 1.5, 0), 1, points))
    assert abs(errors.mean()) < 0.001 and errors.std() < 0.012


@pytest.mark.parametrize(("shading", "samples"), [("whitted", 1), ("path", 256)])
def test_shadow_keeps_the_share_of_the_other_lights(shading, samples):
    lights = [crt.DirectionalLight((0, -1, 0), strength=3), crt.PointLight((0, 0.4, 0), 1, 0.16)]
    scene = crt.Scene([BALL, crt.Floor(0)], lights)
    found = light_at(scene, shading=shading, samples=samples, background="white")
    assert_allclose(found, 0.25, atol=0.005)


@pytest.mark.parametrize("samples", [64, 100, 1024])
def test_studio_shadow_does_not_depend_on_the_sample_count(samples):
    """The unshadowed light is that on a white ground, and the black ball sends none back."""
    sky, ground = crt.Studio((0, -1, 0)), crt.Plane(ORIGIN, (0, 1, 0), crt.Diffuse(1))
    shadowed, clear = (
        light_at(crt.Scene(s, sky=sky), samples=2048) for s in ([ground, BALL], ground)
    )
    found = light_at(crt.Scene([BALL, crt.Floor(0)], sky=sky), samples=samples)
    assert_allclose(found, shadowed / clear, atol=0.01)


@pytest.mark.parametrize("shading", ["whitted", "ao", "path"])
def test_shadow_is_black_with_partial_alpha_on_a_transparent_background(shading):
    shapes, options = [BALL, crt.Floor()], {"width": 64, "shading": shading}
    camera = crt.Camera((3, 4, 8), (0, 1, 0))
    clear = crt.render(shapes, camera, background="transparent", **options)
    white = crt.render(shapes, camera, **options)
    floor = crt.render(BALL, camera, width=64, shading="mask", samples=256).linear[..., 0] == 0
    assert 0.3 < clear.alpha[floor].max() <= 1 and clear.alpha[0, 0] < 0.01
    assert not clear.pixels[floor, :3].any()
    assert_allclose(clear.linear + 1 - clear.alpha[..., None], white.linear, atol=1e-5)


@pytest.mark.parametrize("shading", ["mask", "flat", "normal", "whitted", "ao", "path"])
def test_floor_changes_nothing_on_the_shapes(shading):
    ball, camera = crt.Sphere(ORIGIN, 1), crt.Camera((0, 0, 9), ORIGIN, fov=6)
    alone, standing = (
        crt.render(shapes, camera, width=24, shading=shading, samples=32).linear
        for shapes in (ball, [ball, crt.Floor()])
    )
    assert_allclose(standing, alone, 1e-5)


def test_floor_is_absent_from_casts_channels_and_bounds():
    scene = crt.Scene([crt.Floor(), BALL])
    assert_allclose(scene.bounds, [(-1, 0.5, -1), (1, 2.5, 1)])
    assert not scene.occluded((5, 5, 0), (0, -1, 0))
    assert set(crt.render(scene, width=32, channels="object_id").object_id.flat) == {-1, 1}


def test_floor_lies_under_the_lowest_shape_along_up():
    ball = BALL.transformed(pose((1e6, 0, 7)))
    scene = crt.Scene([ball, crt.Floor()], sky=1, up=(0, 0, 1))
    found = radiance(scene, (1e6 + 1.5, 1.5, 9), (1e6 + 1.5, 1.5, 0))
    assert_allclose(found, 1 - ball_share((1.5, 1, 0), 1), atol=0.005)


def test_floor_alone_or_from_below_shows_nothing():
    assert (crt.render(crt.Floor(0), crt.Camera((0, 1, 1), ORIGIN), width=16).pixels == 255).all()
    assert_allclose(radiance(crt.Scene([BALL, crt.Floor(0)]), (-1.2, -1, 0), (-1.2, 0, 0)), 1)


def test_a_flat_underside_leaves_no_bright_seam():
    scene = crt.Scene([crt.Box((0, 0, -50), (50, 50, 50), crt.Diffuse(0)), crt.Floor()], sky=1)
    for x in (-1e-3, -0.1):
        assert np.abs(light_at(scene, (x, 0, 0)) - 0.5).max() < 0.01
