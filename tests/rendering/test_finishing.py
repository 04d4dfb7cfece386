"""From light to pixels: tone maps, backgrounds, outlines and denoising."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optics import ORIGIN, WHITE_GROUND, pose, rms, srgb

import crt

FRONT = crt.Camera.orthographic((0, 0, 5), ORIGIN, height=4)
CLOUD = crt.Spheres(np.random.default_rng(0).normal(size=(60, 3)), 0.5)


def aces(light):
    x = 0.6 * light
    return x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14)


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("tonemap", "curve"),
    [(None, srgb), ("linear", lambda x: x.clip(0, 1)), ("filmic", lambda x: srgb(aces(x)))],
)
def test_tone_map_rounds_its_curve_and_leaves_linear_alone(tonemap, curve):
    levels = np.append(0, np.geomspace(1e-5, 1e5, 999))
    centers = np.column_stack([np.arange(1000) - 499.5, np.zeros((1000, 2))])
    lamps = crt.Spheres(centers, 0.4, crt.Emissive(), color=crt.linear(levels[:, None]))
    camera = crt.Camera.orthographic((0, 0, 5), ORIGIN, height=1)
    image = crt.render(lamps, camera, width=1000, height=1, samples=1, tonemap=tonemap)
    assert_allclose(image.linear[0, :, 0], levels, 1e-6)
    assert np.abs(image.pixels[0, :, 0] - 255 * curve(levels)).max() < 0.52


@pytest.mark.kernel
@pytest.mark.parametrize("shading", ["flat", "whitted", "ao", "path"])
@pytest.mark.parametrize("tonemap", ["srgb", "filmic"])
def test_background_keeps_its_colour_and_changes_no_light(shading, tonemap):
    scene = crt.Scene(crt.Sphere(ORIGIN, 1, crt.Metal(0.8, 0.2)), sky=crt.Gradient())
    options = {"width": 32, "height": 32, "samples": 16, "shading": shading, "tonemap": tonemap}
    plain, backed = (crt.render(scene, FRONT, background=b, **options) for b in (None, "#204080"))
    assert backed.pixels[0, 0].tolist() == [0x20, 0x40, 0x80]
    assert_array_equal(backed.pixels[12:20, 12:20], plain.pixels[12:20, 12:20])


@pytest.mark.kernel
def test_transparent_edges_have_straight_alpha():
    half = crt.Quad((0, -9, 0), (9, 0, 0), (0, 18, 0), color="#ff8040")
    image = crt.render(half, FRONT, width=3, height=1, shading="flat", background="transparent")
    assert image.pixels[0].tolist() == [[0, 0, 0, 0], [255, 128, 64, 128], [255, 128, 64, 255]]


def ink(shapes, camera=FRONT, outline=2):
    """How much of each pixel of white shapes on white the lines cover."""
    options = {"width": 96, "height": 96, "shading": "flat", "background": "white"}
    return 1 - crt.render(shapes, camera, outline=outline, **options).linear[..., 0]


@pytest.mark.parametrize("width", [0.2, 0.5, 1, 1.5, 2, 3.2, 6])
def test_outline_has_its_width_along_a_silhouette(width):
    lines = ink(crt.Sphere(ORIGIN, 1.5, color=1), outline=width)
    assert_allclose(lines.sum() / (2 * np.pi * 36), width, 0.15)
    from_rim = np.abs(np.hypot(*(np.indices((96, 96)) - 47.5)) - 36)
    assert lines[from_rim > width / 2 + 1.2].max() < 1e-5


def test_outline_marks_a_step_in_depth_within_one_shape():
    balls = crt.Spheres([(0, 0, 2), (0, 0, -4)], [1, 4], color=1)
    assert_allclose(ink(balls).sum(), 2 * 2 * np.pi * 24, 0.12)


@pytest.mark.parametrize("height", [0.02, 0.5])
def test_outline_leaves_a_steep_plane_alone(height):
    assert not ink(WHITE_GROUND, crt.Camera((0, height, 0), (0, 0, -1e3)))[51:].any()


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_outline_does_not_depend_on_units(scale):
    cloud = crt.Group([CLOUD], color=1)
    assert rms(ink(cloud.transformed(pose(scale=scale)), None), ink(cloud, None)) < 0.01


def test_outline_is_opaque_on_a_transparent_background():
    ball = crt.Sphere(ORIGIN, 1)
    image = crt.render(ball, FRONT, width=40, height=40, outline=4, background="transparent")
    assert image.pixels[20, 9].tolist() == [0, 0, 0, 255]


@pytest.mark.parametrize("finish", [{"outline": 2.5}, {"denoise": True}], ids=str)
def test_a_region_is_finished_as_in_the_whole_image(finish):
    if "denoise" in finish:
        pytest.importorskip("pyoidn")
    options = {"width": 96, "samples": 4, **finish}
    part = crt.render(CLOUD, region=(31, 33, 64, 50), **options)
    assert_array_equal(part.linear, crt.render(CLOUD, **options).linear[33:50, 31:64])


@pytest.mark.parametrize("background", [None, "transparent", "#336699"])
def test_denoising_comes_closer_to_the_converged_picture(background):
    pytest.importorskip("pyoidn")
    shapes, options = [CLOUD, crt.Floor()], {"width": 128, "background": background}
    converged = crt.render(shapes, samples=512, seed=1, **options)
    noisy, clean = (crt.render(shapes, samples=4, denoise=d, **options) for d in (False, True))
    assert rms(clean.linear, converged.linear) < 0.7 * rms(noisy.linear, converged.linear)
    assert rms(clean.alpha, converged.alpha) < 0.7 * rms(noisy.alpha, converged.alpha)
    assert abs(clean.linear.mean() - converged.linear.mean()) < 0.01
    assert_array_equal(clean.pixels[0, 0], converged.pixels[0, 0])


@pytest.mark.parametrize("shading", ["mask", "flat", "normal"])
def test_denoising_leaves_noiseless_shadings_alone(shading):
    pytest.importorskip("pyoidn")
    pair = (crt.render(CLOUD, width=48, shading=shading, denoise=d).pixels for d in (False, True))
    assert_array_equal(*pair)
