"""Where colours land on each shape, opacity, smooth normals and ambient occlusion."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from optics import ORIGIN, WHITE_GROUND, ball_share, globe, light_at, pose, radiance
from oracle import dot, unit

import crt

pytestmark = pytest.mark.kernel

RED, BLUE = (1, 0, 0), (0, 0, 1)
CHECKER = crt.Checker(RED, BLUE, 0.4)
STEPS = (np.arange(256) + 0.5) / 256
# Red is the place across the picture, and green the place up it.
RAMP = crt.ImageTexture(
    crt.linear(np.stack(np.broadcast_arrays(STEPS, STEPS[::-1, None], 0), axis=-1))
)
OBLIQUE = crt.Camera((1.5, 2, 4), ORIGIN)


def painted(shape, camera=OBLIQUE, **options):
    """The flat colour and the x, y and z of every pixel that shows the shape."""
    image = crt.render(
        shape, camera, width=80, shading="flat", samples=1,
        channels=("color", "position", "albedo"), **options,
    )  # fmt: skip
    hit = np.isfinite(image.position[..., 0])
    assert hit.sum() > 100
    assert_allclose(image.albedo[hit], image.linear[hit], atol=1e-3)
    return image.linear[hit], image.position[hit].T


def assert_ramp(colors, u, v):
    inside = (np.abs(u - 0.5) < 0.49) & (np.abs(v - 0.5) < 0.49)
    assert inside.mean() > 0.5
    assert_allclose(colors[inside, :2], np.column_stack([u, v])[inside], atol=2e-3)


@pytest.mark.parametrize(
    "shape",
    [
        crt.Sphere((0.1, 0, 0), 1, color=CHECKER),
        crt.Spheres([(0, 0, 0), (1, 0, 0)], 0.7, color=CHECKER),
        crt.Cylinders([(-1, 0, 0)], [(1, 0.5, 0)], 0.5, color=CHECKER),
        crt.Cylinders([(-1, 0, 0)], [(1, 0.5, 0)], 0.5, color=CHECKER, caps="flat"),
        crt.Arrows([(-1, 0, 0)], [(2.5, 0, 0)], 0.2, color=CHECKER),
        crt.Box((-1, -1, -1), (0.7, 0.7, 0.7), color=CHECKER),
        crt.Instances(crt.Sphere(ORIGIN, 1, color=CHECKER), [pose((0.3, 0, 0), (1, 0.5, 1), 20)]),
    ],
    ids=lambda shape: type(shape).__name__,
)
def test_checker_fills_world_space(shape):
    colors, point = painted(shape)
    clear = (np.abs(point / 0.4 - np.round(point / 0.4)) > 1e-3).all(axis=0)
    odd = np.floor(point / 0.4).sum(axis=0) % 2
    assert_allclose(colors[clear], np.where(odd[clear, None], BLUE, RED))


@pytest.mark.parametrize("shift", [0, 4e6])
@pytest.mark.parametrize(
    "ground",
    [
        crt.Plane(ORIGIN, (0, 1, 0), color=CHECKER),
        crt.Quad((-2, 0, -2), (0, 0, 4), (4, 0, 0), color=CHECKER),
    ],
    ids=["plane", "quad"],
)
def test_checker_shows_clean_squares_on_the_border_between_cells(ground, shift):
    camera = crt.Camera((shift + 0.5, 4, 1), (shift, 0, 0))
    colors, point = painted(ground.transformed(pose((shift, 0, 0))), camera)
    cells = point[[0, 2]] / 0.4
    clear = (np.abs(cells - np.round(cells)) > 1e-3).all(axis=0)
    assert np.ptp((np.floor(cells).sum(axis=0) + colors[:, 0])[clear] % 2) == 0


@pytest.mark.parametrize("instanced", [False, True])
def test_picture_stands_upright_on_a_quad(instanced):
    quad = crt.Quad((-1, -1, 0), (2, 0, 0), (0, 2, 0), color=RAMP)
    colors, (x, y, _) = painted(crt.Instances(quad, [pose()]) if instanced else quad)
    assert_ramp(colors, (x + 1) / 2, (y + 1) / 2)


def test_picture_repeats_over_a_mesh_by_uv():
    corners = np.array([(-1.5, -1, 0), (1.5, -1, 0), (0, 1.5, 0)])
    colors, (x, y, _) = painted(crt.Mesh(corners, [(0, 1, 2)], color=RAMP, uv=corners[:, :2]))
    assert_ramp(colors, x % 1, y % 1)


def test_picture_stands_upright_on_the_sides_of_a_box():
    colors, (x, y, z) = painted(crt.Box((-1, -1, -1), (1, 1, 1), color=RAMP))
    front, right = z > 1 - 1e-5, x > 1 - 1e-5
    assert_ramp(colors[front], (x[front] + 1) / 2, (y[front] + 1) / 2)
    assert_ramp(colors[right], (1 - z[right]) / 2, (y[right] + 1) / 2)


def test_picture_tiles_a_plane_from_its_point():
    colors, (x, _, z) = painted(crt.Plane((0.25, 0, 0), (0, 1, 0), color=RAMP))
    near = z > -5
    assert_ramp(colors[near], (x[near] - 0.25) % 1, -z[near] % 1)


def test_picture_wraps_a_sphere_with_east_to_the_right():
    colors, (x, y, z) = painted(crt.Sphere(ORIGIN, 1, color=RAMP))
    assert_ramp(colors, np.arctan2(x, z) / (2 * np.pi) % 1, 0.5 + np.arcsin(y) / np.pi)


def test_picture_turns_with_its_sphere():
    ball = crt.Sphere(ORIGIN, 1, color=RAMP)
    for turned in (crt.Instances(ball, [pose(turn=90)]), ball.transformed(pose(turn=90))):
        colors, (x, y, z) = painted(turned)
        assert_ramp(colors, np.arctan2(y, z) / (2 * np.pi) % 1, 0.5 - np.arcsin(x) / np.pi)


@pytest.mark.parametrize("caps", ["round", "flat"])
def test_picture_wraps_a_cylinder_like_a_label(caps):
    colors, (x, y, z) = painted(
        crt.Cylinders([(0, -1, 0)], [(0, 1, 0)], 0.5, color=RAMP, caps=caps)
    )
    around = np.arctan2(x, z) / (2 * np.pi)
    seam = np.median((colors[:, 0] - around + 0.1) % 1) - 0.1
    assert_ramp(colors, (around + seam) % 1, (y + 1) / 2)


def test_vertex_colours_blend_in_linear_light():
    corners = np.array([(-1, -1, 0), (1, -1, 0.5), (0, 1, -0.5)])
    colors, point = painted(crt.Triangle(*corners, color=["red", "lime", "blue"]))
    assert_allclose(colors @ corners, point.T, atol=1e-4)


def test_face_colours_cover_both_halves_of_a_quad():
    faces = np.random.default_rng(0).random((6, 3))
    colors, point = painted(crt.Box((-1, -1, -1), (1, 1, 1), color=crt.linear(faces)))
    assert_allclose(colors, faces[2 * point.argmax(axis=0) + 1], 1e-6)


@pytest.mark.parametrize("caps", ["round", "flat"])
def test_half_colours_change_at_the_middle(caps):
    bond = crt.Cylinders([(-0.5, 0, 0)], [(1.1, 0, 0)], 0.4, color=[[RED, BLUE]], caps=caps)
    colors, (x, _, _) = painted(bond)
    assert_allclose(colors, np.where(x[:, None] > 0.3, BLUE, RED))


def veil(height, color):
    return crt.Quad((-50, height, -50), (0, 0, 100), (100, 0, 0), crt.Emissive(), color=color)


@pytest.mark.parametrize("shading", ["flat", "whitted", "path"])
def test_see_through_layers_composite_front_to_back(shading):
    scene = crt.Scene([veil(0, (*RED, 0.25)), veil(-1, (0, 1, 0, 0.6))], sky=BLUE)
    found = radiance(scene, (0, 1, 0), shading=shading, bounces=0)
    assert_allclose(found, (0.25, 0.75 * 0.6, 0.75 * 0.4), atol=0.005)


@pytest.mark.parametrize("shading", ["flat", "normal", "whitted", "ao", "path"])
def test_opacity_blends_a_surface_with_what_is_behind(shading):
    def seen(opacity):
        sheet = crt.Plane(ORIGIN, (0, 1, 0), crt.Diffuse((0.9, 0.5, 0.2, opacity)))
        scene = crt.Scene(sheet, crt.PointLight((0, 1, 1)), sky=(0.2, 0.4, 0.6))
        return radiance(scene, (0, 1, 0), shading=shading)

    assert np.abs(seen(1) - seen(0)).max() > 0.1
    assert_allclose(seen(0.3), 0.3 * seen(1) + 0.7 * seen(0), atol=0.005)


@pytest.mark.parametrize("shading", ["flat", "whitted", "ao", "path"])
def test_opacity_of_both_sides_of_a_ball_reaches_alpha(shading):
    ball = crt.Sphere(ORIGIN, 1, color=(1, 0, 0, 0.5))
    camera = crt.Camera((0, 0, 9), ORIGIN, fov=1)
    image = crt.render(ball, camera, width=16, shading=shading, background="transparent")
    assert abs(image.alpha.mean() - 0.75) < 0.01


@pytest.mark.parametrize("shading", ["whitted", "ao", "path"])
def test_each_see_through_surface_dims_a_shadow(shading):
    balls = crt.Spheres([ORIGIN] * 3, [1, 2, 3], crt.Diffuse(), color=(0, 0, 0, 0.2))
    scene = crt.Scene([WHITE_GROUND, balls], crt.DirectionalLight((0, -1, 0)))
    assert_allclose(light_at(scene, shading=shading), 0.8**3, 0.005)


@pytest.mark.parametrize("shading", ["whitted", "path"])
def test_a_textures_holes_let_light_through(shading):
    texels = np.zeros((1, 64, 4))
    texels[:, 32:, 3] = 1
    stencil = crt.Quad((-1, 1, -1), (2, 0, 0), (0, 0, 2), crt.Diffuse(crt.ImageTexture(texels)))
    scene = crt.Scene([WHITE_GROUND, stencil], crt.DirectionalLight((0, -1, 0)))
    lit = [light_at(scene, (x, 0, 0), shading=shading, samples=1)[0] for x in (-0.5, 0.5)]
    assert_allclose(lit, (1, 0), atol=1e-5)


def test_clear_texels_lend_no_colour_to_their_neighbours():
    """Cut-outs are often black where they are clear, which must not darken their edges."""
    cutout = crt.ImageTexture(np.array([[(1.0, 1, 1, 1), (0, 0, 0, 0)]]))
    scene = crt.Scene(crt.Quad((-1, -1, 0), (2, 0, 0), (0, 2, 0), color=cutout), sky=1)
    assert_allclose(radiance(scene, (0, 0, 1), shading="flat", samples=1), 1, 1e-4)


def coarse_ball(material):
    vertices, faces = globe(8)
    return crt.Mesh(vertices, faces, material, normals=vertices)


def test_smooth_normals_follow_the_curved_surface():
    vertices, faces = globe(16)
    ball = crt.Mesh(vertices, faces, normals=vertices)
    stretch = np.array([1.5, 0.6, 1])
    # A moved mesh blends normals that were made unit after the stretch, which is a little off.
    moved, copy = ball.transformed(pose(scale=stretch)), crt.Instances(ball, [pose(scale=stretch)])
    for shape, error in ((moved, 0.02), (copy, 1e-3)):
        image = crt.render(
            shape, width=64, shading="normal", samples=1, channels=("color", "position")
        )
        hit = np.isfinite(image.position[..., 0])
        assert_allclose(
            2 * image.linear[hit] - 1, unit(image.position[hit] / stretch**2), atol=error
        )


@pytest.mark.parametrize(
    ("material", "shading"),
    [(crt.Diffuse(1), "path"), (crt.Metal(1), "path"), (crt.Metal(1), "whitted"),
     (crt.Plastic(1, 0), "path"), (crt.Diffuse(1), "ao")],
    ids=repr,
)  # fmt: skip
def test_smooth_normals_leave_no_black_rim(material, shading):
    light = crt.render(crt.Scene(coarse_ball(material), sky=1), width=96, shading=shading).linear
    assert light.min() > 0.85 and abs(light.mean() - 1) < 0.01


@pytest.mark.parametrize("shading", ["whitted", "path"])
def test_smooth_normals_leave_no_jagged_shadow_edge(shading):
    toward = unit((1, 0.4, 0.2))
    scene = crt.Scene(coarse_ball(crt.Diffuse(1)), crt.DirectionalLight(-toward))
    camera = crt.Camera.orthographic((0, 0, 3), ORIGIN, height=1.2)
    image = crt.render(
        scene, camera, width=96, height=96, shading=shading, samples=1, bounces=1,
        channels=("color", "position"),
    )  # fmt: skip
    assert_allclose(image.linear[..., 0], dot(unit(image.position), toward).clip(0), atol=0.03)


def test_ambient_occlusion_is_the_colour_times_the_open_share_of_the_sky():
    color = np.array([0.8, 0.4, 0.1])
    ground = crt.Plane(ORIGIN, (0, 1, 0), crt.Metal(crt.linear(color)))
    scene = crt.Scene([ground, crt.Sphere((0.5, 1.2, 0), 1)], crt.PointLight((3, 1, 0)))
    expected = color * (1 - ball_share((0.5, 1.2, 0), 1))
    assert_allclose(light_at(scene, shading="ao"), expected, 0.01)
    corner = crt.Scene([ground, crt.Plane((1, 0, 0), (1, 0, 0))])
    assert_allclose(light_at(corner, shading="ao"), color / 2, 0.01)
