"""Smoothing by angle, a mesh's edges, and colormaps across a face."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optics import globe, pose
from oracle import unit

import crt

SIDES = 24


def can(welded=True):
    """A closed prism about y, whose walls bend by 15 degrees, as triangles."""
    turns = np.arange(SIDES) * 2 * np.pi / SIDES
    ring = np.column_stack([np.sin(turns), 0 * turns, np.cos(turns)])
    vertices = np.vstack([ring - (0, 1, 0), np.add(ring, (0, 1, 0)), [(0, -1, 0), (0, 1, 0)]])
    a, b = np.arange(SIDES), (np.arange(SIDES) + 1) % SIDES
    low, high = 0 * a + 2 * SIDES, 0 * a + 2 * SIDES + 1
    parts = (a, b, b + SIDES), (a, b + SIDES, a + SIDES), (low, b, a), (high, a + SIDES, b + SIDES)
    faces = np.vstack([np.column_stack(part) for part in parts])
    return (
        (vertices, faces)
        if welded
        else (vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3))
    )


def picture(shape, shading, eye, height=1.3):
    camera = crt.Camera.orthographic(eye, (0, 0, 0), height=height)
    image = crt.render(shape, camera, width=48, height=48, shading=shading, samples=1)
    return image.linear, camera.rays(48, 48)[0]


@pytest.mark.parametrize("welded", [True, False])
def test_a_can_has_round_walls_and_flat_ends(welded):
    mesh = crt.Mesh(*can(welded), smooth=30)
    shown, origins = picture(mesh, "normal", (0, 0, 5), 1.9)
    x = origins[..., 0]
    assert_allclose(2 * shown - 1, np.stack([x, 0 * x, np.sqrt(1 - x * x)], -1), atol=0.025)
    assert_allclose(picture(mesh, "normal", (0, 5, 0))[0] - (0.5, 1, 0.5), 0, atol=1e-5)


def test_edges_over_the_angle_stay_sharp():
    flat, smooth = (crt.Mesh(*can(), smooth=smooth) for smooth in (False, 14))
    assert_allclose(*(picture(mesh, "normal", (1, 2, 5))[0] for mesh in (flat, smooth)), atol=1e-5)


def test_creases_keep_the_meshs_numbers_and_colours():
    vertices, faces = can()
    color = crt.colormap(vertices @ (1, 2, 3))
    plain, creased = (crt.Mesh(vertices, faces, color=color, smooth=s) for s in (False, 30))
    assert_array_equal(creased.vertices, vertices)
    assert_array_equal(creased.faces, faces)
    assert_array_equal(creased.transformed(pose((1, 0, 0))).vertices, np.add(vertices, (1, 0, 0)))
    assert_array_equal(*(picture(mesh, "flat", (1, 2, 5))[0] for mesh in (plain, creased)))


@pytest.mark.parametrize("welded", [True, False])
@pytest.mark.parametrize(("angle", "count"), [(None, 6), (10, 3), (15, 2), (89, 2), (91, 0)])
def test_edges_of_a_can(welded, angle, count):
    assert len(crt.Mesh(*can(welded)).edges(angle)) == count * SIDES


def test_quads_have_no_diagonals_and_borders_always_count():
    edges = crt.Box((0, 0, 0), (1, 1, 1)).edges(radius=0.1, color="red")
    assert_allclose(np.linalg.norm(edges.ends - edges.starts, axis=1), np.ones(12))
    assert edges.radius == 0.1
    assert len(crt.Quad((0, 0, 0), (1, 0, 0), (0, 1, 0)).edges(170)) == 4
    assert len(crt.Mesh(np.zeros((0, 3)), [], smooth=30).edges()) == 0


def test_a_globe_with_collapsed_quads_is_smooth_all_over():
    shown, origins = picture(crt.Mesh(*globe(24), smooth=30), "normal", (0, 5, 0))
    origins[..., 1] = np.sqrt(1 - origins[..., 0] ** 2 - origins[..., 2] ** 2)
    assert_allclose(2 * shown - 1, unit(origins), atol=0.03)


def test_a_face_blends_values_and_then_looks_up_the_colour():
    corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
    color = crt.colormap(corners[:, 0], vmin=-0.5, vmax=0.5)
    shown, origins = picture(crt.Mesh(corners, [(0, 1, 2, 3)], color=color), "flat", (0, 0, 5))
    expected = crt.Diffuse(crt.colormap(origins[..., 0], vmin=-0.5, vmax=0.5)).color.rgba
    assert_allclose(shown, expected[..., :3], atol=0.02)


def test_vtks_padded_triangles_are_refused():
    vertices, faces = can()
    with pytest.raises(ValueError, match=r"faces\[:, 1:\]"):
        crt.Mesh(vertices, np.insert(faces, 0, 3, axis=1))


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_the_automatic_radius_of_edges_scales_with_a_float32_mesh(unit):
    corners, faces = np.eye(3, dtype=np.float32), [(0, 1, 2)]
    radius = crt.Mesh(corners * unit, faces).edges().radius
    assert radius / unit == pytest.approx(crt.Mesh(corners, faces).edges().radius)
