"""Colour in every spelling, backgrounds and colour maps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import SHADINGS

import crt

pytestmark = pytest.mark.filterwarnings("error")

ORTHOGRAPHIC = crt.Camera.orthographic((0, 0, 5), (0, 0, 0), height=1)


def flat(color, **options):
    wall = crt.Plane((0, 0, 0), (0, 0, 1), color=color)
    return crt.render(wall, ORTHOGRAPHIC, width=1, height=1, shading="flat", **options)


def flat_row(colors, count):
    """The pixels that show so many spheres, one each."""
    row = crt.Spheres(np.outer(np.arange(count) - (count - 1) / 2, (1, 0, 0)), 0.4, color=colors)
    return crt.render(row, ORTHOGRAPHIC, width=count, height=1, shading="flat", samples=1).pixels[0]


@pytest.mark.parametrize(
    "red",
    (
        np.array((255, 0, 0), np.uint8), np.array((255, 0, 0, 255), np.uint8), "#ff0000", "#F00",
        "red", "Red", "r", (1, 0, 0), [1.0, 0.0, 0.0, 1.0], crt.Vec3(1, 0, 0), np.eye(3)[0],
        crt.linear((1, 0, 0)), [(1, 0, 0)], ["red"], np.str_("red"),
    ),
    ids=repr,
)  # fmt: skip
def test_every_spelling_of_red(red):
    image = flat(red)
    assert image.pixels.tolist() == [[[255, 0, 0]]]
    assert_allclose(image.linear[0, 0], (1, 0, 0), atol=1e-6)


@pytest.mark.parametrize(
    "color",
    ((255, 0, 0), [255.0, 0, 0], np.array([255, 0, 0]), 128, crt.linear(2), (1.001, 0, 0)),
    ids=repr,
)
def test_a_surface_colour_above_one_names_uint8(color):
    for make in crt.Diffuse, crt.Metal, flat, lambda a: crt.Checker(a, 0):
        with pytest.raises(ValueError, match="uint8"):
            make(color)


@pytest.mark.parametrize("count", (2, 5, 100))
def test_a_quantity_as_colour_names_colormap(count):
    with pytest.raises(ValueError, match=r"color.*crt\.colormap"):
        crt.Spheres(np.ones((count, 3)), color=np.linspace(0, 1, count))


def test_a_flat_array_is_one_colour_even_for_three_shapes():
    assert flat_row(np.array([1.0, 0, 0]), 3).tolist() == [[255, 0, 0]] * 3


@pytest.mark.parametrize("grey", (np.uint8(128), 128 / 255, np.float32(128 / 255), "#808080"))
def test_middle_grey(grey):
    image = flat(grey)
    assert_allclose(image.linear, 0.21586, atol=1e-5)
    assert_array_equal(image.pixels, 128)


@pytest.mark.kernel
def test_flat_shading_returns_every_level_given():
    levels = np.random.default_rng(0).permuted(np.tile(np.arange(256)[:, None], 3), axis=0)
    names = [f"#{bytes(row.tolist()).hex()}" for row in levels]
    for colors in levels.astype(np.uint8), levels / 255, (levels / 255).astype(np.float32), names:
        assert_array_equal(flat_row(colors, 256), levels)


def test_names_mean_what_they_mean_in_matplotlib():
    colors = pytest.importorskip("matplotlib.colors")
    names = [*colors.CSS4_COLORS, *colors.TABLEAU_COLORS, *colors.BASE_COLORS, "C0", "C9", "0.25"]
    assert_allclose(
        flat_row(names, len(names)), colors.to_rgba_array(names)[:, :3] * 255, atol=0.51
    )


def test_a_list_may_mix_spellings():
    mixed = ["red", (0, 1, 0), crt.linear((0, 0, 1)), 1, np.array([9, 8, 7], np.uint8)]
    expected = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255], [9, 8, 7]]
    for start in range(5):
        assert flat_row(mixed[start:] + mixed[:start], 5).tolist() == (expected * 2)[start:][:5]


def test_a_list_may_mix_colours_with_and_without_opacity():
    assert crt.Diffuse([(1, 0, 0), (0, 1, 0, 0.5)]) == crt.Diffuse([(1, 0, 0, 1), (0, 1, 0, 0.5)])


def test_a_name_and_a_number_are_a_colour_and_its_opacity():
    assert crt.Diffuse(("red", 0.5)) == crt.Diffuse((1, 0, 0, 0.5))


def test_linear_values_are_not_decoded():
    assert_allclose(flat(crt.linear(0.5)).linear, 0.5)
    assert_array_equal(flat(crt.linear(0.5)).pixels, 188)
    assert_array_equal(flat(crt.linear(0.2), tonemap="linear").pixels, 51)


@pytest.mark.kernel
def test_half_a_pixel_of_white_has_no_dark_fringe():
    half = crt.Quad((0, -1, 0), (2, 0, 0), (0, 2, 0), color=1)
    options = {"width": 1, "height": 1, "shading": "flat", "samples": 64}
    image = crt.render(crt.Scene(half, sky=0), ORTHOGRAPHIC, background="transparent", **options)
    assert_allclose(image.pixels[0, 0], (255, 255, 255, 128), atol=2)
    assert image.pixels[0, 0, :3].min() == 255


def test_a_fourth_channel_is_opacity():
    image = flat((1, 0, 0, 0.25), background="transparent", samples=1024)
    assert_allclose(image.pixels[0, 0], (255, 0, 0, 64), atol=3)


@pytest.mark.parametrize("shading", SHADINGS)
def test_both_windings_have_the_same_colour(shading):
    corners = (-9, -9, 0), (9, -9, 0), (0, 9, 0)
    front, back = (
        crt.render(crt.Triangle(*order), ORTHOGRAPHIC, width=16, shading=shading).linear
        for order in (corners, corners[::-1])
    )
    assert_allclose(front, back, atol=1e-5)


@pytest.mark.parametrize("shading", SHADINGS[1:])
def test_a_background_changes_what_is_seen_and_not_the_lighting(shading):
    scene = crt.Scene(crt.Sphere((0, 0, 0), 1), sky=crt.Gradient())
    plain, green, clear = (
        crt.render(scene, width=24, samples=8, shading=shading, background=background)
        for background in (None, "lime", "transparent")
    )
    covered = clear.alpha == 1
    assert covered.sum() > 100
    for image in green, clear:
        assert_array_equal(image.linear[covered], plain.linear[covered])
    assert green.pixels[0, 0].tolist() == [0, 255, 0] and clear.pixels[0, 0, 3] == 0


def test_colours_by_vertex_by_face_and_by_half():
    def albedo(shape):
        return crt.render(shape, ORTHOGRAPHIC, width=2, height=1, channels="albedo").albedo[0]

    corners, ends = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], np.eye(3)[:2]
    by_vertex = crt.Mesh(corners, [(0, 1, 2, 3)], color=ends[[0, 1, 1, 0]])
    assert_allclose(albedo(by_vertex), [(0.75, 0.25, 0), (0.25, 0.75, 0)], atol=1e-6)
    copies = np.tile(np.eye(4), (2, 1, 1))
    copies[:, 0, 3] = -0.5, 0.5
    for shape in (
        crt.Mesh(corners, [(0, 2, 3), (0, 1, 2)], face_color=ends),
        crt.Cylinders([(-1, 0, 0)], [(1, 0, 0)], 0.2, color=[ends]),
        crt.Instances(crt.Sphere((0, 0, 0), 0.3), copies, color=ends),
        crt.Instances(crt.Instances(crt.Sphere((0, 0, 0), 0.3), copies, color=ends), [np.eye(4)]),
    ):
        assert_allclose(albedo(shape), ends, atol=1e-6)


@pytest.mark.parametrize(
    ("spelling", "rgba"),
    (
        ("rgba(255,0,0,1)", (1, 0, 0, 1)), ("RGBA(255, 0, 51, .5)", (1, 0, 0.2, 0.5)),
        ("rgb(100% 0% 20% / 25%)", (1, 0, 0.2, 0.25)), ("rgb(127.5 0 0)", (0.5, 0, 0, 1)),
        ("hsla(120deg, 100%, 25%, 0.5)", (0, 0.5, 0, 0.5)), ("#ff000033", (1, 0, 0, 0.2)),
        ("none", (0, 0, 0, 0)), ("transparent", (0, 0, 0, 0)), (".5", (0.5, 0.5, 0.5, 1)),
        (("red", 1), (1, 0, 0, 1)), (("red", np.float32(0.5)), (1, 0, 0, 0.5)),
        (((0, 1, 0), 0.5), (0, 1, 0, 0.5)),
        ([("red", 0.5), ("blue", 1)], [(1, 0, 0, 0.5), (0, 0, 1, 1)]),
    ),
    ids=str,
)  # fmt: skip
def test_opacity_is_spelled_as_in_css_and_matplotlib(spelling, rgba):
    assert_allclose(crt.Diffuse(spelling).color.rgba, crt.Diffuse(rgba).color.rgba, atol=1e-6)


def test_materials_of_different_colours_hash_apart():
    """Equal hashes would make `Shape.material` and `repr` quadratic."""
    colors = np.random.default_rng(0).random((200, 3))
    assert len({hash(crt.Plastic(color)) for color in colors}) == 200
    assert hash(crt.Plastic("red")) == hash(crt.Plastic((1, -0.0, 0)))
