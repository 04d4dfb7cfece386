"""Isosurfaces against closed forms, and against the topology that a closed surface must have."""

import pickle

import numpy as np
import pytest

import crt
from crt.scene.shapes.lattice import check_grid

SKEWED = np.array([(0.05, 0.01, 0), (0.012, -0.055, 0.008), (0, 0.015, 0.06)])  # and mirrored


def nodes(shape, steps, origin=0):
    return np.moveaxis(np.indices(shape), 0, -1) @ steps + origin


def ball(shape=(60, 56, 52), steps=SKEWED):
    """A field that is 0 on the unit sphere, and its grid's origin."""
    origin = -(np.array(shape) - 1) / 2 @ steps
    return 1 - np.linalg.norm(nodes(shape, steps, origin), axis=-1), origin


def enclosed(mesh):
    a, b, c = (mesh.vertices - mesh.vertices.mean(0))[mesh.faces.T]
    return np.einsum("ij,ij", a, np.cross(b, c)) / 6


def normals(mesh):
    return mesh._primitive_arrays[0].normals[:, :3]


def assert_watertight(mesh):
    """Each directed edge occurs once, and so does its reverse. No vertex is spare or repeated."""
    faces, count = mesh.faces.astype(np.int64), len(mesh.vertices)
    following = np.roll(faces, 1, axis=1)
    forward, backward = (faces * count + following).ravel(), (following * count + faces).ravel()
    assert len(np.unique(forward)) == len(forward) > 0
    assert np.array_equal(np.sort(forward), np.sort(backward))
    assert len(np.unique(faces)) == len(np.unique(mesh.vertices, axis=0)) == count
    assert np.isfinite(normals(mesh)).all()


@pytest.mark.parametrize("length", [2, 30, 62, 63, 64, 65, 127, 128, 130])
def test_noise_is_watertight_and_has_a_vertex_on_each_crossed_edge(length):
    values = np.random.default_rng(length).random((13, 11, length))
    assert_watertight(crt.Isosurface(values, 0.5, closed=True))
    expected = []
    for axis in range(3):
        with np.errstate(divide="ignore"):
            t = (0.5 - np.delete(values, -1, axis)) / np.diff(values, axis=axis)
        crossed = (t > 0) & (t < 1)
        expected.append(np.argwhere(crossed) + t[crossed][:, None] * np.eye(3)[axis])
    expected, found = np.vstack(expected), crt.Isosurface(values, 0.5).vertices
    assert np.allclose(found[np.lexsort(found.T)], expected[np.lexsort(expected.T)], atol=2e-6)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i8", "f2", "f4", ">f4", "f8"])
@pytest.mark.parametrize("order", "CF")
def test_values_equal_to_the_level_are_inside(dtype, order):
    values = np.random.default_rng(0).integers(0, 4, (20, 21, 22))
    mesh = crt.Isosurface(values.astype(dtype, order), 2, closed=True)
    assert_watertight(mesh)
    just_below = crt.Isosurface(values.astype(float, order), 2 - 1e-9, closed=True)
    assert np.array_equal(mesh.faces, just_below.faces)
    assert enclosed(mesh) > 0


def test_a_level_between_two_float32_values_is_not_rounded():
    values = np.zeros((3, 3, 3), np.float32)
    values[1, 1, 1] = 1
    assert len(crt.Isosurface(values, 1)) == 8
    with pytest.warns(UserWarning, match="empty"):
        assert len(crt.Isosurface(values, 1 + 1e-12)) == 0


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("steps", [SKEWED, -SKEWED])
def test_a_ball_on_a_skewed_grid_has_its_volume_and_normals(steps, order):
    values, origin = ball(steps=steps)
    mesh = crt.Isosurface(values.astype("f4", order), 0, steps, origin)
    assert_watertight(mesh)
    assert enclosed(mesh) == pytest.approx(4 / 3 * np.pi, rel=0.003)
    assert np.abs(normals(mesh) - mesh.vertices).max() < 0.003


@pytest.mark.parametrize(("length", "value"), [(1e-20, 1e300), (1e20, 1e-300), (1, 1e308)])
def test_any_scale_or_offset_gives_the_same_surface(length, value):
    values, origin = ball()
    plain = crt.Isosurface(values, 0, SKEWED, origin)
    scaled = crt.Isosurface(values / 2 * value, 0, SKEWED * length, (origin + 1e7) * length)
    assert np.allclose(scaled.vertices / length - 1e7, plain.vertices, atol=1e-7)
    assert np.allclose(normals(scaled), normals(plain), atol=1e-6)


def test_closed_caps_at_the_faces_of_the_grid_with_a_crisp_rim():
    values = np.indices((5, 6, 7))[0]
    assert np.allclose(crt.Isosurface(values, 1.5).vertices[:, 0], 1.5)
    block = crt.Isosurface(values, 1.5, closed=True)
    assert np.allclose(block.bounds, [(1.5, 0, 0), (4, 5, 6)], atol=1e-5)
    assert enclosed(block) == pytest.approx(2.5 * 5 * 6, rel=1e-5)
    assert np.array_equal(np.abs(normals(block)).max(1) % 1, np.zeros(len(block.vertices)))


def test_nan_is_empty_and_infinity_is_inside():
    rng = np.random.default_rng(1)
    values = rng.choice([0, 0.3, 0.8, 1, np.nan, np.inf, -np.inf], (15, 15, 15))
    mesh = crt.Isosurface(values, 0.5, closed=True)
    assert_watertight(mesh)
    assert np.array_equal(mesh.faces, crt.Isosurface(values >= 0.5, 0.5, closed=True).faces)
    masked = crt.Isosurface(np.ma.masked_where(np.isnan(values), np.nan_to_num(values, 1, 1)), 0.5)
    assert np.array_equal(masked.faces, crt.Isosurface(values, 0.5).faces)


@pytest.mark.parametrize("level", [-5, 300, 1e300])
def test_a_level_outside_the_data_gives_an_empty_mesh_and_says_so(level):
    values = np.arange(27, dtype=np.uint8).reshape(3, 3, 3)
    with pytest.warns(UserWarning, match="from 0 to 26"):
        mesh = crt.Isosurface(values, level, color=crt.colormap(values))
    assert len(mesh) == 0
    crt.render([mesh, crt.Sphere((0, 0, 0), 1)], width=8, height=8)


def test_the_thread_count_changes_no_bit(monkeypatch):
    values = np.random.default_rng(2).random((50, 50, 50), np.float32)
    several = crt.Isosurface(values, 0.5)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    one = pickle.loads(pickle.dumps(crt.Isosurface(values, 0.5)))
    assert np.array_equal(one.vertices, several.vertices)
    assert np.array_equal(one.faces, several.faces)
    assert np.array_equal(normals(one), normals(several))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("mapped", [True, False])
def test_color_comes_from_a_second_grid(order, mapped):
    values, origin = ball()
    colors = crt.colormap(nodes(values.shape, SKEWED, origin)[..., 0], vmin=-1, vmax=1)
    color = colors if mapped else np.array(colors)
    mesh = crt.Isosurface(values.astype("f4", order), 0, SKEWED, origin, color=color)
    by_vertex = crt.colormap(mesh.vertices[:, 0], vmin=-1, vmax=1)
    found, expected = (
        np.asarray(crt.render(shape, width=48, height=48, shading="flat"), float)
        for shape in (mesh, crt.Mesh(mesh.vertices, mesh.faces, color=by_vertex))
    )
    assert np.abs(found - expected).max() <= 3


def test_the_default_level_suits_common_fields():
    x, y, z = np.moveaxis(nodes((48, 48, 48), np.eye(3) / 4, -5.9), -1, 0)
    r = np.sqrt(x * x + y * y + z * z)
    noise = np.random.default_rng(3).normal(0, 30, r.shape)
    assert crt.Isosurface(r < 3).level == 0.5
    assert crt.Isosurface(r < 0.4).level == 0.5
    assert -850 < crt.Isosurface(np.where(r < 4, 40, -1000) + noise).level < -100
    for orbital in x * np.exp(-r), -x * np.exp(-r):
        assert 0.1 < crt.Isosurface(orbital).level / orbital.max() < 0.6
    density = np.exp(-3 * r)
    assert 0.02 < (density > crt.Isosurface(density).level).mean() < 0.3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"values": np.ones((4, 4))}, "three axes"),
        ({"values": np.ones((4, 4, 1))}, "at least 2"),
        ({"values": np.ones((4, 4, 4))}, "only the value 1"),
        ({"values": np.full((4, 4, 4), np.nan)}, "no finite value"),
        ({"values": np.broadcast_to(np.uint8(0), (4000,) * 3)}, "the limit is"),
        ({"level": np.nan}, "level"),
        ({"spacing": (1, 0, 1)}, "spacing"),
        ({"spacing": np.ones((3, 3))}, "one plane"),
        ({"spacing": (1, 2)}, "spacing"),
        ({"spacing": 1e30}, "beyond"),
        ({"origin": (0, np.inf, 0)}, "origin"),
        ({"color": np.ones((3, 3, 3))}, r"crt.colormap of a grid of shape \(3, 3, 3\)"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        crt.Isosurface(**{"values": np.arange(27).reshape(3, 3, 3), **arguments})


def test_too_many_triangles_are_refused(monkeypatch):
    monkeypatch.setattr("crt.scene.checks.arrays.MAX_PRIMITIVES", 10)
    with pytest.raises(ValueError, match="triangles; the limit is 10"):
        crt.Isosurface(np.indices((5, 5, 5))[0], 1.5)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "f8"])
@pytest.mark.parametrize("order", "CF")
def test_common_grids_are_not_copied(dtype, order):
    values = np.zeros((3, 4, 5), dtype, order)
    assert check_grid(values, 1, 0)[0] is values
