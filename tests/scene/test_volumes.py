"""Volumes, against closed forms and float64 marching."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optics import ORIGIN, WHITE_GROUND, light_at, radiance
from specimens import placing

import crt

pytestmark = pytest.mark.filterwarnings("error")

RED, GREEN, BLUE = np.eye(3)
ABOVE = (0, 9, 0)
SHADINGS = ["flat", "normal", "whitted", "ao", "path"]
COLORS = np.array([(0.1, 0.2, 0.9), (0.9, 0.8, 0.1), (0.8, 0.1, 0.1)])
OPACITIES = np.array([0, 0, 0.6, 0.1, 1])
STEPS = np.array([(0.05, 0.01, 0), (0, -0.06, 0.02), (0.01, 0, 0.04)])  # skewed and mirrored
CAMERA = crt.Camera((3, 2, 5), (1, -0.7, 1), fov=35)


def fog(color=RED, density=0.5, **options):
    """An even cube from -1 to 1."""
    return crt.Volume(
        np.ones((2, 2, 2)), 2, -1, colormap=crt.linear(color), opacity=1, density=density, **options
    )


def lumps(shape=(37, 30, 44)):
    """A smooth field from 0 to 1, with empty space around it."""
    x, y, z = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
    waves = np.sin(5 * x + 1) * np.sin(4 * y) * np.sin(6 * z + 2)
    return np.clip(1 - 1.1 * np.sqrt(x * x + y * y + z * z) + 0.3 * waves, 0, 1)


def styled(values, spacing=STEPS, origin=0, **options):
    look = {"colormap": crt.linear(COLORS), "opacity": OPACITIES, "vmin": 0, "vmax": 1}
    return crt.Volume(values, spacing, origin, **look | {"density": 6} | options)


def picture(shapes, camera=CAMERA, **options):
    options = {"width": 24, "height": 24, "shading": "flat", "samples": 1} | options
    return crt.render(shapes, camera, **options).linear


def sampled(values, keep=None):
    """The trilinear field along each of the camera's rays, NaN outside, and the step's length."""
    origins, directions = (array.astype(float)[..., None, :] for array in CAMERA.rays(24, 24))
    t, step = np.linspace(3, 8, 1200, retstep=True)
    points = origins + t[:, None] * directions / np.linalg.norm(directions, axis=-1, keepdims=True)
    nodes = points @ np.linalg.inv(STEPS)
    inside = ((nodes >= 0) & (nodes < np.subtract(values.shape, 1))).all(axis=-1)
    inside &= True if keep is None else keep(points)
    cells, shares = np.divmod(nodes[inside], 1)
    found = np.full(inside.shape, np.nan)
    found[inside] = sum(
        values[tuple((cells + corner).astype(int).T)] * np.where(corner, shares, 1 - shares).prod(1)
        for corner in np.ndindex(2, 2, 2)
    )
    return found, step


def looked_up(table, found):
    return np.nan_to_num(np.interp(found, np.linspace(0, 1, len(table)), table))


def marched(found, step):
    depth = 6 * looked_up(OPACITIES, found) * step
    shown = np.exp(depth - depth.cumsum(-1)) * -np.expm1(-depth)
    light = np.stack([(shown * looked_up(channel, found)).sum(-1) for channel in COLORS.T], -1)
    return light + np.exp(-depth.sum(-1))[..., None]


@pytest.mark.parametrize(("dtype", "top"), [("u1", 255), ("u2", 65535), ("f4", 1), ("f8", 1)])
@pytest.mark.parametrize("order", "CF")
def test_glow_agrees_with_float64_marching(dtype, top, order):
    values = (lumps() * top).astype(dtype, order=order)
    volume = styled(values, vmax=top)
    expected = marched(*sampled(values / top))
    assert expected.min() < 0.4
    assert_allclose(picture(volume), expected, atol=0.006)
    assert_allclose(volume.values, values, 1e-6)
    assert_allclose(volume.spacing, STEPS)


def test_max_shows_the_greatest_value():
    found, _ = sampled(lumps())
    greatest = np.nan_to_num(found).max(axis=-1)
    opacity = looked_up(OPACITIES, greatest)[..., None]
    color = np.stack([looked_up(channel, greatest) for channel in COLORS.T], -1)
    assert_allclose(picture(styled(lumps(), mode="max")), color * opacity + 1 - opacity, atol=0.02)


def test_a_log_scale_is_applied_after_interpolation():
    values = 10 ** (4 * lumps() - 4)
    found, step = sampled(values)
    expected = marched(np.log10(found) / 4 + 1, step)
    assert_allclose(picture(styled(values, vmin=1e-4, log=True)), expected, atol=0.006)


def test_nan_is_empty():
    values = lumps()
    values[:18] = np.nan
    assert_allclose(picture(styled(values)), marched(*sampled(values)), atol=0.03)


def test_cuts_remove_a_corner_and_a_side():
    middle, slant = np.array([1.1, -0.7, 1.2]), np.array([-1, 0.2, 0.1])
    volume = styled(lumps()).clipped(middle, np.eye(3)).clipped(middle + 0.3 * slant, slant)

    def keep(points):
        return ~(points > middle).all(axis=-1) & ((points - middle - 0.3 * slant) @ slant < 0)

    assert_allclose(picture(volume), marched(*sampled(lumps(), keep)), atol=0.015)
    assert_allclose(fog().clipped((0, 0.5, 0), (0, 1, 0)).bounds, [(-1, -1, -1), (1, 0.5, 1)], 1e-4)


@pytest.mark.parametrize("shading", ["flat", "whitted", "path"])
def test_beer_lambert_with_a_wall_inside(shading):
    wall = crt.Plane((0, -0.4, 0), (0, 1, 0), crt.Emissive(BLUE))
    passed = np.exp(-0.5 * 1.4)
    found = radiance(crt.Scene([fog(), wall]), ABOVE, samples=4, shading=shading)
    assert_allclose(found, (1 - passed, 0, passed), atol=1e-5)


def test_two_volumes_in_one_place_add_their_extinctions():
    """The green one starts halfway through the red one, and reaches as far beyond it."""
    green = fog(GREEN, 1.5).transformed(placing(1, (0, -1, 0)))
    first, both, last = np.exp([-0.5, -2, -1.5])
    expected = (1 - first) * RED + first * (1 - both) * (RED + 3 * GREEN) / 4
    expected += first * both * ((1 - last) * GREEN + last * BLUE)
    for shapes in ([fog(), green], [green, fog()], crt.Group([green, fog()])):
        found = radiance(crt.Scene(shapes, sky=BLUE), ABOVE, samples=4)
        assert_allclose(found, expected, atol=1e-5)


def test_a_see_through_surface_and_a_peak_take_their_places_in_a_glow():
    veil = crt.Plane((0, 0.5, 0), (0, 1, 0), crt.Emissive((0, 1, 0, 0.5)))
    ridge = np.zeros((2, 41, 2))
    ridge[:, 10] = 1
    peak = crt.Volume(ridge, (2, 0.05, 2), -1, colormap=["blue"], opacity=(0, 0.25), mode="max")
    found = radiance(crt.Scene([fog(), veil, peak], sky=0), ABOVE, samples=16, shading="flat")
    upper, middle = np.exp([-0.25, -0.5])
    assert_allclose(found[1:], (upper * 0.5, upper * 0.5 * middle * 0.25), 0.04)


@pytest.mark.parametrize("shading", SHADINGS)
def test_glow_counts_in_alpha_and_not_in_channels(shading):
    camera = crt.Camera.orthographic(ABOVE, ORIGIN, height=1)
    image = crt.render(
        fog(), camera, width=4, shading=shading, background="transparent",
        channels=("color", "object_id"),
    )  # fmt: skip
    assert_allclose(image.alpha, 1 - np.exp(-1), 1e-4)
    assert_array_equal(image.object_id, -1)


@pytest.mark.parametrize("shading", ["whitted", "path"])
def test_glow_shows_in_a_mirror_and_neither_lights_nor_shades(shading):
    lifted = fog().transformed(placing(1, (0, 2, 0)))
    sun = crt.DirectionalLight((0, -1, 0))
    assert_allclose(light_at(crt.Scene([lifted, WHITE_GROUND], sun), shading=shading), 1, 1e-5)
    mirror = crt.Scene([lifted, crt.Plane(ORIGIN, (0, 1, 0), crt.Metal(1))], sky=0)
    assert_allclose(light_at(mirror, shading=shading), RED * (1 - np.exp(-1)), atol=1e-5)


def test_a_lit_volume_casts_the_shadow_of_its_optical_depth():
    ramp = np.linspace(0, 1, 40)[None, :, None] * np.ones((2, 1, 2))
    soot = crt.Volume(
        ramp, (2, 2 / 39, 2), (-1, 1, -1), colormap=["black"], opacity=(0, 1), density=2, mode="lit"
    )
    scene = crt.Scene([soot, WHITE_GROUND], crt.DirectionalLight((0, -1, 0)))
    assert_allclose(light_at(scene, samples=1024), np.exp(-2), 0.02)


def test_single_scattering_of_a_sun():
    """Seen along the sunlight, a slab returns albedo * (1 - exp(-2 depth)) / 8."""
    scene = crt.Scene(fog((0.8, 0.4, 0.2), mode="lit"), crt.DirectionalLight((0, -1, 0)))
    expected = np.array([0.8, 0.4, 0.2]) * (1 - np.exp(-2)) / 8
    assert_allclose(radiance(scene, ABOVE, samples=1024, bounces=1), expected, 0.02)


@pytest.mark.parametrize("sky", [1, crt.EnvironmentMap(np.ones((4, 8, 3)))], ids=["even", "map"])
def test_a_white_cloud_vanishes_in_a_furnace(sky):
    cloud = styled(lumps(), colormap=["white"], density=60, mode="lit")
    inside = crt.Sphere((1, -0.7, 1), 0.3, crt.Diffuse(1))
    light = picture(crt.Scene([cloud, fog(1, mode="lit")], sky=sky), shading="path", samples=16)
    assert_allclose(light.mean(), 1, 0.005)
    light = picture(crt.Scene([cloud, inside], sky=sky), shading="path", samples=16)
    assert_allclose(light.mean(), 1, 0.005)


def test_lit_absorption_agrees_with_marching():
    soot = {"colormap": ["black"]}
    glow = picture(crt.Scene(styled(lumps(), **soot), sky=1), samples=16)
    lit = picture(
        crt.Scene(styled(lumps(), **soot, mode="lit"), sky=1), shading="path", samples=256
    )
    assert_allclose(lit.mean(), glow.mean(), 0.003)
    assert np.abs(lit - glow).max() < 0.1


@pytest.mark.parametrize("mode", ["glow", "lit", "max"])
def test_the_same_picture_at_any_scale_of_lengths_and_values(mode):
    def shown(length=1, shift=0, unit=1, offset=0):
        volume = crt.Volume(lumps() * unit + offset, STEPS * length, shift, mode=mode)
        return picture(volume, None, shading="path", samples=16)

    plain = shown()
    assert plain.min() < 0.5
    for changed in (shown(1e-9), shown(1e9), shown(1, 5e6), shown(unit=1e-200), shown(offset=1e9)):
        assert np.abs(changed - plain).mean() < (0.01 if mode == "lit" else 1e-3)


@pytest.mark.parametrize("mode", ["glow", "lit", "max"])
def test_the_same_bits_on_any_threads_and_after_pickling(mode):
    volume = styled(lumps(), mode=mode)
    options = {"shading": "path", "samples": 4, "width": 80, "height": 70}
    one = picture(volume, threads=1, **options)
    assert_array_equal(picture(pickle.loads(pickle.dumps(volume)), threads=3, **options), one)
    assert_array_equal(picture(volume, region=(40, 5, 70, 60), **options), one[5:60, 40:70])


@pytest.mark.parametrize("mode", ["glow", "max"])
def test_a_thin_filament_is_not_missed(mode):
    values = np.zeros((200, 200, 200), np.uint8)
    values[:, 77, 131] = 255
    camera = crt.Camera.orthographic((100, 77, 900), (100, 77, 0), height=0.1)
    assert picture(crt.Volume(values, mode=mode), camera, samples=8)[..., 2].max() < 0.6


def test_moved_and_instanced_volumes_go_where_they_are_put():
    volume, matrix = styled(lumps()), placing(0.8, (0.3, 0, 0))
    expected = picture(styled(lumps(), STEPS * 0.8, (0.3, 0, 0), density=6 / 0.8))
    for scene in (
        volume.transformed(matrix),
        crt.Instances(volume, [matrix]),
        crt.Group([volume]).transformed(matrix),
        crt.Scene(volume).moved({0: matrix}),
    ):
        assert_allclose(picture(scene), expected, atol=1e-3)


def test_bounds_hold_the_grid():
    assert_allclose(crt.Scene([fog(), crt.Sphere((0, 3, 0), 1)]).bounds, [(-1, -1, -1), (1, 4, 1)])


def test_infinite_values_are_the_extremes():
    values = lumps()
    values[values == 0], values[20, 15, 20] = -np.inf, np.inf
    finite = np.clip(values, values[values > 0].min(), values[values < np.inf].max())
    assert_allclose(picture(styled(values)), picture(styled(finite)), atol=1e-4)


@pytest.mark.parametrize("value", [0, 7.5, -1e30])
def test_a_constant_field_fills_its_box(value):
    assert picture(crt.Volume(np.full((5, 5, 5), value)), None)[12, 12].min() < 0.5


def test_low_labels_show_as_well_as_high_ones():
    labels = np.zeros((40, 40, 40), np.uint8)
    labels[5:15, 15:25, 15:25], labels[25:35, 15:25, 15:25] = 1, 20
    camera = crt.Camera.orthographic((19.5, 19.5, 99), (19.5, 19.5, 0), height=20)
    image = crt.render(crt.Volume(labels), camera, width=2, height=1, samples=1, shading="flat")
    assert image.alpha.min() > 0.9


def test_decades_get_a_log_scale_unless_told_otherwise():
    x, y, z = np.meshgrid(*[np.linspace(-1, 1, 49)] * 3)
    halo = (1e-3 + x * x + y * y + z * z) ** -1.7
    assert crt.Volume(halo).scale.log
    assert not crt.Volume(halo, log=False).scale.log and not crt.Volume(lumps()).scale.log


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (np.full((3, 3, 3), np.nan), {}, "all are NaN"),
        (np.zeros((3, 3)), {}, "three axes"),
        (np.broadcast_to(np.uint8(0), (4096,) * 3), {}, "limit"),
        (np.broadcast_to(np.uint8(0), (1600,) * 3), {}, "limit"),
        (lumps(), {"opacity": [0, 2]}, "entry 1 is 2"),
        (lumps(), {"density": -1}, "density"),
        (lumps(), {"mode": "mip"}, "mode"),
        (lumps(), {"vmin": 2, "vmax": 1}, "vmin"),
        (lumps(), {"vmin": 0, "log": True}, "vmin"),
        (lumps(), {"colormap": "nope"}, "colormap"),
    ],
)
def test_bad_input_is_named(values, options, message):
    with pytest.raises(ValueError, match=message):
        crt.Volume(values, **options)
