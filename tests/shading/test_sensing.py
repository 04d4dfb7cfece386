"""`sky_view` and `irradiance`, against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import placing

import crt

UP = (0, 1, 0)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 5.4e6)])
def test_a_ball_hides_its_form_factor_of_the_sky(scale, shift):
    shapes = [crt.Sphere((0, 2, 0), 1), crt.Quad((-9, 0, -9), (0, 0, 18), (18, 0, 0))]
    scene = crt.Scene([shape.transformed(placing(scale, shift)) for shape in shapes], sky="white")
    x = np.linspace(0, 4, 9)
    points, exact = x[:, None] * (scale, 0, 0) + shift, 1 - 2 / (x**2 + 4) ** 1.5
    assert_allclose(scene.sky_view(points, UP, samples=5000), exact, atol=0.004)
    assert_allclose(scene.irradiance(points, UP, samples=5000).T, [exact] * 3, atol=0.004)


def test_a_tilted_sensor_over_the_ground():
    tilt = np.linspace(0, np.pi, 12).reshape(3, 4)
    normals = 7 * np.dstack([np.sin(tilt), np.cos(tilt), 0 * tilt])
    scene = crt.Scene(crt.Plane((0, 0, 0), UP, crt.Diffuse(crt.linear(0.5))), sky="white")
    sky = (1 + np.cos(tilt)) / 2
    assert_allclose(scene.sky_view(UP, normals, samples=1024), sky, atol=0.01)
    light = scene.irradiance(UP, normals, samples=1024, bounces=2)
    assert_allclose(light[..., 0], sky + (1 - sky) / 2, atol=0.01)


def test_points_on_a_convex_surface_see_the_whole_sky():
    normals = np.random.default_rng(0).normal(size=(500, 3))
    for shape in (crt.Sphere((50, 0, 0), 1), crt.Box((49, -1, -1), (51, 1, 1))):
        scene = crt.Scene(shape)
        found = scene.nearest(normals / 4 + (50, 0, 0))
        for points in (found.point, found.point.astype("f")):
            assert scene.sky_view(points, found.normal, samples=7).min() == 1


def test_a_sun_and_a_glowing_ball():
    sun = crt.DirectionalLight((0, -0.6, 0.8), strength=2)
    scene = crt.Scene(crt.Sphere((9, 3, -4), 1), [sun])
    assert_allclose(scene.irradiance([(0, 0, 0), (9, 0, 0)], UP)[:, 0], [1.2, 0], atol=0.01)
    lamp = crt.Scene(crt.Sphere((0, 2, 0), 1, crt.Emissive("white", 3)))
    assert_allclose(lamp.irradiance((0, 0, 0), UP), 3 / 4, rtol=0.01)


@pytest.mark.parametrize("lights", [[], [crt.PointLight((1, 3, 0), strength=4)]])
def test_irradiance_is_what_a_white_surface_shows(lights):
    white = crt.Quad((-2, 0, -2), (0, 0, 4), (4, 0, 0), crt.Diffuse("white"))
    scene = crt.Scene([white, crt.Sphere((0, 0.7, 0), 0.5, crt.Diffuse("red"))], lights)
    channels = "color", "position", "object_id"
    image = crt.render(scene, width=40, samples=256, bounces=3, channels=channels)
    floor = (image.object_id == 0) & (image.alpha == 1) & (np.ptp(image.linear, axis=2) < 0.05)
    light = scene.irradiance(image.position[floor], UP, bounces=3)
    assert floor.sum() > 100
    assert np.median(np.abs(light - image.linear[floor])) < 0.01 * light.mean()


def test_seeds_and_threads():
    rng = np.random.default_rng(0)
    scene, points = crt.Scene(crt.Spheres(rng.normal(size=(50, 3)), 0.3)), rng.normal(size=(99, 3))
    for query in (scene.sky_view, scene.irradiance):
        assert_array_equal(query(points, UP, threads=1), query(points, UP, threads=2))
        assert (query(points, UP, seed=2**40) != query(points, UP)).any()
        assert len(query([], UP)) == 0
        with pytest.raises(ValueError, match="normals must not be zero"):
            query(points, (0, 0, 0))
        with pytest.raises(ValueError, match="points must be finite"):
            query((np.nan, 0, 0), UP)
        with pytest.raises(ValueError, match="samples"):
            query(points, UP, samples=0)
