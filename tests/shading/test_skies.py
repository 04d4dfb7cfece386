"""Gradients, environment maps and the studio: what rays see of them, and the light they give."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from optics import ORIGIN, WHITE_GROUND, cosine_directions, light_at, radiance, rms
from oracle import unit

import crt

AXES = np.vstack([np.eye(3), -np.eye(3)])


def direction_map(rows=64):
    """Each texel holds (its direction + 1) / 2, for y up."""
    down = (np.arange(rows)[:, None] + 0.5) * np.pi / rows
    around = (np.arange(2 * rows) + 0.5) * np.pi / rows - np.pi
    parts = np.sin(down) * np.sin(around), np.cos(down), -np.sin(down) * np.cos(around)
    return (np.stack(np.broadcast_arrays(*parts), axis=-1) + 1) / 2


def seen(sky, direction, up=(0, 1, 0), shading="path"):
    return radiance(crt.Scene([], sky=sky, up=up), ORIGIN, direction, 1, shading=shading)


@pytest.mark.kernel
@pytest.mark.parametrize("shading", ["flat", "normal", "whitted", "ao", "path"])
def test_gradient_blends_along_up(shading):
    bottom, top, up = np.array([1, 0.5, 0]), np.array([0, 2, 0.4]), unit((1, 2, 2))
    sky = crt.Gradient(crt.linear(bottom), crt.linear(top))
    for direction in AXES:
        expected = bottom + (top - bottom) * (up @ direction + 1) / 2
        assert_allclose(seen(sky, direction, up, shading), expected, atol=1e-5)


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("up", "rotation", "to_map"),
    [
        ((0, 1, 0), 0, lambda x, y, z: (x, y, z)),
        ((0, 1, 0), 90, lambda x, y, z: (-z, y, x)),
        ((0, 0, 1), 0, lambda x, y, z: (x, z, -y)),
        ((0, 0, 1), -90, lambda x, y, z: (-y, z, -x)),
    ],
)
def test_environment_map_orientation(up, rotation, to_map):
    sky = crt.EnvironmentMap(direction_map(), 3, rotation)
    for direction in [*AXES, *unit(np.random.default_rng(0).normal(size=(10, 3)))]:
        assert_allclose(seen(sky, direction, up) / 1.5 - 1, to_map(*direction), atol=0.025)


@pytest.mark.kernel
@pytest.mark.parametrize("rotation", [0, 130])
def test_a_small_sun_in_a_map_is_found_and_gives_its_light(rotation):
    texels = np.full((64, 128, 3), 0.1)
    texels[20, 40] += (5000, 3000, 1000)
    down = 20.5 * np.pi / 64
    share = (np.pi / 64) ** 2 * np.sin(down) * np.cos(down) / np.pi
    scene = crt.Scene(WHITE_GROUND, sky=crt.EnvironmentMap(texels, 2, rotation))
    expected = 2 * (0.1 + share * np.array([5000, 3000, 1000]))
    assert_allclose(light_at(scene), expected, 0.01)
    image = crt.render(scene, crt.Camera((0, 1, 0), ORIGIN), width=16)
    assert rms(image.linear / expected, 1) < 0.1


@pytest.mark.kernel
def test_a_turned_map_casts_its_shadow_the_way_that_it_looks():
    texels = np.zeros((32, 64, 3))
    texels[7:9, 31:33] = 100  # 45 degrees above -z, which a quarter turn takes to -x
    sky = crt.EnvironmentMap(texels, rotation=90)
    scene = crt.Scene([WHITE_GROUND, crt.Sphere((0, 2, 0), 0.8, crt.Diffuse(0))], sky=sky)
    assert not light_at(scene, (2, 0, 0)).any()
    assert light_at(scene, (-2, 0, 0)).min() > 0.5


@pytest.mark.kernel
@pytest.mark.parametrize("size", [(1, 1), (1, 5), (2, 1), (3, 7)])
def test_a_tiny_map_lights_as_it_looks(size):
    sky = crt.EnvironmentMap(np.random.default_rng(1).random((*size, 3)) ** 3)
    shown = np.mean([seen(sky, direction) for direction in cosine_directions(300)], axis=0)
    assert_allclose(light_at(crt.Scene(WHITE_GROUND, sky=sky)), shown, 0.01)


@pytest.mark.kernel
def test_a_black_map_gives_no_light():
    assert not light_at(crt.Scene(WHITE_GROUND, sky=crt.EnvironmentMap(np.zeros((4, 8, 3))))).any()


def test_eight_bit_maps_are_srgb():
    sky = crt.EnvironmentMap(np.full((2, 4, 3), 128, np.uint8))
    assert_allclose(seen(sky, (1, 0, 0)), 0.21586, 1e-4)


def test_hdr_file(tmp_path):
    pytest.importorskip("imagecodecs")
    rows = bytes([128, 64, 32, 131] * 4 + [0, 128, 0, 127] * 4)  # mantissas, then 128 + exponent
    path = tmp_path / "sky.HDR"
    path.write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + rows)
    assert_allclose(seen(crt.EnvironmentMap(path), (0, 1, 0)), (4, 2, 1), 0.02)
    assert_allclose(seen(crt.EnvironmentMap(path), (0, -1, 0)), (0, 0.25, 0), atol=0.002)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_exr_file(tmp_path, dtype):
    library = pytest.importorskip("OpenEXR")
    path = str(tmp_path / "sky.exr")
    library.File({}, {"RGB": (100 * direction_map()).astype(dtype)}).write(path)
    direction = unit((1, 2, -3))
    assert_allclose(seen(crt.EnvironmentMap(path), direction), 50 * (direction + 1), 0.003)


@pytest.mark.parametrize("shading", ["whitted", "path"])
@pytest.mark.parametrize("eye", [(1, 1, 2), (-2, 0, -1), (0, 3, 0)])
def test_studio_shows_a_facing_surface_in_about_its_colour_against_white(shading, eye):
    scene = crt.Scene(crt.Sphere(ORIGIN, 0.5, crt.Diffuse(crt.linear(0.5))))
    assert_allclose(radiance(scene, eye, shading=shading), 0.5, 0.2)
    assert_allclose(radiance(scene, eye, np.multiply(eye, 2), 1, shading=shading), 1)


def test_studio_follows_the_camera_unless_it_has_a_direction():
    def change(sky):
        scene, camera = crt.Scene(crt.Sphere(ORIGIN, 1), sky=sky), crt.Camera((0, 1, 4), ORIGIN)
        return rms(*(crt.render(scene, camera.orbit(turn), width=32) for turn in (0, 120)))

    assert change(crt.Studio()) < 3
    assert change(crt.Studio((1, -1, -1))) > 10


@pytest.mark.parametrize("shading", ["ao", "path"])
@pytest.mark.parametrize("floor", [[], [crt.Floor()]], ids=["alone", "on a floor"])
def test_two_seeds_of_a_default_picture_differ_by_under_three_levels(shading, floor):
    cloud = crt.Spheres(np.random.default_rng(0).random((1000, 3)))
    pair = (crt.render([cloud, *floor], width=200, shading=shading, seed=seed) for seed in (1, 2))
    assert 0 < rms(*pair) < 3


@pytest.mark.parametrize("shading", ["whitted", "path"])
def test_clear_glass_shows_the_studio_backdrop(shading):
    ball = crt.Sphere((0, 0, 0), 1, crt.Glass())
    middle = crt.render(ball, width=9, height=9, shading=shading, samples=256).linear[4, 4]
    assert 0.95 < middle.min() <= middle.max() < 1.05  # all but the 4% that its front reflects
