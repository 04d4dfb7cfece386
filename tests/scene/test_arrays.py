"""Arrays in every form, their errors, and the shapes made of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import DATA_CHANNELS, SHADINGS, ball_mesh, placing, poses, scattered_rays

import crt

pytestmark = pytest.mark.filterwarnings("error")

VERTICES, FACES = ball_mesh(np.random.default_rng(0), 4)
VERTICES = np.round(VERTICES * 64)  # exact in every dtype
COLORS = np.random.default_rng(0).integers(0, 5, VERTICES.shape) / 4


def _read_only(array):
    return np.broadcast_to(array, array.shape)


def _misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


class Tensor:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


FORMS = {
    "float16": lambda a: a.astype(np.float16),
    "float32": lambda a: a.astype(np.float32),
    "longdouble": lambda a: a.astype(np.longdouble),
    "big-endian": lambda a: a.astype(">f4"),
    "object": lambda a: a.astype(object),
    "lists": lambda a: a.tolist(),
    "tuples": lambda a: tuple(map(tuple, a)),
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(np.repeat(a, 2, 0), 2, 1)[::2, ::2],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": _read_only,
    "misaligned": _misaligned,
    "masked": np.ma.array,
    "tensor": Tensor,
    "DataFrame": lambda a: pytest.importorskip("pandas").DataFrame(a),
}


def picture(shapes, **options):
    return crt.render(shapes, width=32, samples=2, **options).pixels


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_array_gives_the_same_picture(form):
    def shapes(convert):
        points, colors = convert(VERTICES), convert(COLORS)
        return [
            crt.Mesh(points, convert(FACES), color=colors, normals=points),
            crt.Spheres(points, convert(COLORS[:, :1] * 8), color=colors),
            crt.Cylinders(points, convert(VERTICES * 2), 2, color=colors),
            crt.Arrows(points, convert(VERTICES[::-1])).transformed(convert(placing(2, 1))),
        ]

    assert_array_equal(picture(shapes(FORMS[form])), picture(shapes(np.array)))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_ray_gives_the_same_hits(form):
    scene = crt.Scene(crt.Mesh(VERTICES, FACES))
    rays = VERTICES * 2, COLORS * 4 - VERTICES
    assert_array_equal(scene.cast(*map(FORMS[form], rays)).t, scene.cast(*rays).t)


@pytest.mark.parametrize("dtype", ("u1", "i2", "i4", "u4", "i8", "u8", ">i4"))
def test_every_type_of_index_gives_the_same_picture(dtype):
    found = picture(crt.Mesh(VERTICES.astype(int), FACES.astype(dtype)))
    assert_array_equal(found, picture(crt.Mesh(VERTICES, FACES)))


@pytest.mark.parametrize("index", (-1, len(VERTICES), 2**32 + 1, 2**63, 2**70, 0.5, np.nan))
def test_a_bad_index_names_its_row(index):
    with pytest.raises(ValueError, match=r"faces.*row 1 "):
        crt.Mesh(VERTICES, [(0, 1, 2), (0, 1, index), (0, 1, index)])


GOOD = np.ones((3, 3))
TAKERS = {
    "centers": lambda bad: crt.Spheres(bad),
    "radius": lambda bad: crt.Spheres(GOOD, bad[:, 1]),
    "color": lambda bad: crt.Spheres(GOOD, color=bad),
    "vertices": lambda bad: crt.Mesh(bad, [(0, 1, 2)]),
    "normals": lambda bad: crt.Mesh(GOOD, [(0, 1, 2)], normals=bad),
    "uv": lambda bad: crt.Mesh(GOOD, [(0, 1, 2)], uv=bad[:, :2]),
    "face_color": lambda bad: crt.Mesh(GOOD, [(0, 1, 2)] * 3, face_color=bad),
    "starts": lambda bad: crt.Cylinders(bad, GOOD, 1),
    "ends": lambda bad: crt.Cylinders(GOOD, bad, 1),
    "vectors": lambda bad: crt.Arrows(GOOD, bad),
    "transforms": lambda bad: crt.Instances(crt.Spheres(GOOD), [placing(1, row) for row in bad]),
    "origins": lambda bad: crt.Scene([]).cast(bad, GOOD),
    "directions": lambda bad: crt.Scene(crt.Spheres(GOOD)).occluded(GOOD, bad),
}


@pytest.mark.parametrize("dtype", (np.float32, np.float64))
@pytest.mark.parametrize("value", (np.nan, np.inf, -np.inf))
@pytest.mark.parametrize("name", TAKERS)
def test_a_number_that_is_not_finite_names_its_row(name, value, dtype):
    bad = GOOD.astype(dtype)
    bad[1:, 1] = value
    with pytest.raises(ValueError, match=rf"{name}.*row 1 "):
        TAKERS[name](bad)


def test_a_bad_row_is_found_anywhere_in_a_large_array():
    for row in 0, 21_845, 199_999:
        points = np.ones((200_000, 3))
        points[row, 2] = np.nan
        for take in crt.Spheres, crt.linear, lambda bad: crt.Scene([]).cast(bad, (1, 0, 0)):
            with pytest.raises(ValueError, match=f"row {row} "):
                take(points)


def test_a_zero_direction_names_its_row():
    with pytest.raises(ValueError, match=r"directions must not be zero.*, but row 1 "):
        crt.Scene([]).cast((0, 0, 0), [(1, 0, 0), (0, 0, 0)])


@pytest.mark.parametrize("query", ("cast", "occluded"))
@pytest.mark.parametrize(
    ("radius", "origin", "direction", "message"),
    (
        (1, 5, -1e-40, "directions must not be zero or under 1e-37 of the scene's size"),
        (1e20, 5e20, -1e-20, "directions must not be zero or under 1e-37 of the scene's size"),
        (1, 5, -1e50, r"directions must be finite, from -1e\+30 to 1e\+30"),
        (1, 1e50, -1, r"origins must be finite, from -1e\+30 to 1e\+30"),
    ),
)
def test_a_ray_whose_distances_float32_cannot_hold_names_its_row(
    query, radius, origin, direction, message
):
    ask = getattr(crt.Scene(crt.Sphere((0, 0, 0), radius)), query)
    with pytest.raises(ValueError, match=f"{message}, but row 1 "):
        ask([(0, 0, 0), (origin, 0, 0)], [(1, 0, 0), (direction, 0, 0)])


NONE = np.empty((0, 3))
EMPTY = {
    "objects": list,
    "spheres": lambda: crt.Spheres(NONE, color=NONE),
    "list": lambda: crt.Spheres([], [], [], color=[]),
    "faces": lambda: crt.Mesh(VERTICES, [], smooth=True),
    "quads": lambda: crt.Mesh(NONE, np.empty((0, 4), int), crt.Emissive()),
    "cylinders": lambda: crt.Cylinders(NONE, NONE, 1),
    "arrows": lambda: crt.Arrows(NONE, NONE),
    "group": lambda: crt.Group([]).transformed(placing(2)),
    "instances": lambda: crt.Instances(crt.Sphere((0, 0, 0), 1), []),
    "prototype": lambda: crt.Instances(crt.Spheres(NONE), [np.eye(4)]).transformed(placing(2)),
    "nested": lambda: crt.Instances(crt.Instances(crt.Spheres(GOOD), []), [np.eye(4)]),
    "stretched": lambda: crt.Spheres(NONE).transformed(placing((1, 2, 3))),
    "floor": crt.Floor,
}


@pytest.mark.parametrize("name", EMPTY)
def test_nothing_shows_the_background(name):
    scene = crt.Scene(EMPTY[name](), sky="red")
    for shading in SHADINGS:
        image = crt.render(scene, width=8, shading=shading, channels=("color", *DATA_CHANNELS))
        assert (image.pixels == (255 * (shading != "mask"), 0, 0)).all()
        assert (image.object_id == -1).all()
    assert scene.hit(crt.Ray((0, 0, 5), (0, 0, -1))) is None
    assert not scene.occluded((0, 0, 5), (0, 0, -1))


@pytest.mark.parametrize("shape", ((), (0,), (1,), (2, 0), (4, 1, 5)))
def test_results_have_the_shape_of_the_rays(shape):
    scene, origins = crt.Scene(crt.Sphere((0, 0, 0), 1)), np.full((*shape, 3), 2.0)
    hits = scene.cast(origins, (-1, -1, -1))
    assert scene.occluded(origins, (-1, -1, -1)).shape == shape
    for name, dtype, tail in (
        ("t", "f4", ()), ("hit", "?", ()), ("front_face", "?", ()), ("object_id", "i4", ()),
        ("point", "f8", (3,)), ("normal", "f4", (3,)), ("uv", "f4", (2,)),
    ):  # fmt: skip
        assert (getattr(hits, name).dtype, getattr(hits, name).shape) == (dtype, shape + tail)


def test_rays_and_limits_broadcast():
    scene = crt.Scene(crt.Sphere((0, 0, 0), 1))
    origins, directions = np.array([[(0, 0, 3)], [(0, 0, 5)]]), [(0, 0, -1), (0, 0, -2)]
    hits = scene.cast(origins, directions, t_max=[[[9]], [[1.5]]])
    assert_allclose(hits.t, [[(2, 1), (4, 2)], [(np.inf, 1), (np.inf, np.inf)]])
    assert scene.cast([], []).t.shape == (0,)


def test_shapes_and_hits_do_not_follow_their_arrays():
    vertices, faces, colors, matrices = VERTICES.copy(), FACES.copy(), COLORS.copy(), placing(2)
    mesh = crt.Mesh(vertices, faces, color=colors, normals=vertices, uv=colors[:, :2])
    texture = crt.ImageTexture(colors[None])
    shapes = [crt.Instances(mesh, matrices), crt.Spheres(vertices * 3, colors[:, 0], color=texture)]
    before, hits = picture(shapes), crt.Scene(shapes).cast((0, 0, 0), vertices)
    for array in vertices, faces, colors, matrices:
        array[...] = -1
    assert_array_equal(picture(shapes), before)
    assert_allclose(hits.point, 2 * VERTICES, atol=1e-3)


def test_a_list_of_spheres_equals_one_array_of_them():
    singles = [crt.Sphere(p, 9, color=c) for p, c in zip(VERTICES, COLORS, strict=True)]
    assert_allclose(picture(singles), picture(crt.Spheres(VERTICES, 9, color=COLORS)), atol=1)


def test_a_hit_knows_its_material():
    materials = [crt.Metal(), crt.Diffuse("red")]
    row = crt.Spheres([(0, 0, 0), (1, 0, 0)], 0.4, materials)
    singles = [crt.Sphere((x, 0, 0), 0.4, materials[x % 2]) for x in (2, 3)]
    copies = crt.Instances(crt.Group([crt.Spheres([(99, 0, 0)]), row]), [placing(1, (4, 0, 0))])
    scene = crt.Scene([row, *singles, copies, crt.Box((6, -1, -1), (7, 1, 1), materials * 3)])
    found = [scene.hit(crt.Ray((x, 5, 0), (0, -1, 0))).material for x in (*range(6), 6.5)]
    assert found == [*materials * 3, materials[1]]


def test_a_concave_quad_keeps_its_notch():
    for start in range(4):
        dart = crt.Mesh([(0, 0, 0), (2, 1, 0), (0, 2, 0), (1, 1, 0)], [np.roll(range(4), start)])
        assert crt.Scene(dart).occluded([(0.7, 1, 1), (1.5, 1, 1)], (0, 0, -1)).tolist() == [0, 1]


def test_the_faces_of_a_box_are_in_order_and_face_out():
    sides = np.kron(np.eye(3), [[-1], [1]])
    hits = crt.Scene(crt.Box((1, 1, 1), (-1, -1, -1))).cast(3 * sides, -sides)
    assert hits.primitive_id.tolist() == list(range(6)) and hits.front_face.all()


def test_uv_weighs_the_corners_of_a_mirrored_mesh():
    mesh = crt.Mesh(VERTICES / 64, FACES).transformed(placing((-1, 1, 1)))
    hits = crt.Scene(mesh).cast((0, 0, 0), scattered_rays(np.random.default_rng(0), 99)[1])
    weights = np.column_stack([1 - hits.uv.sum(axis=1), hits.uv])
    corners = mesh.vertices[mesh.faces[hits.primitive_id]]
    assert_allclose(np.einsum("ij,ijk->ik", weights, corners), hits.point, atol=1e-5)
    assert not hits.front_face.any()


def test_transformed_gives_a_copy_of_the_same_kind():
    matrix = placing(2, (1, 0, 0))
    sphere, arrows = crt.Sphere((1, 1, 1), 1, crt.Metal()), crt.Arrows(GOOD, GOOD, 0.1)
    moved = sphere.transformed(matrix)
    assert (moved.center, moved.radius, moved.material) == ((3, 2, 2), 2, crt.Metal())
    assert (arrows.transformed(matrix).radius, arrows.radius) == (0.2, 0.1)
    copies = crt.Instances(sphere, [matrix]).transformed(matrix)
    assert_array_equal(copies.transforms, [matrix @ matrix])
    with pytest.raises(ValueError, match="transpose"):
        sphere.transformed(matrix.T)


def test_bounds_are_tight_and_leave_out_planes_and_floors():
    matrix = poses(np.random.default_rng(0), 1, 1)[0]
    reach = np.linalg.norm(matrix[:3, :3], axis=1)
    for shape, bounds in (
        (crt.Sphere((0, 0, 0), 1).transformed(matrix), matrix[:3, 3] + [-reach, reach]),
        (crt.Cylinders([(0, 0, 0)], [(0, 0, 2)], 1), [(-1, -1, -1), (1, 1, 3)]),
        (crt.Cylinders([(0, 0, 0)], [(0, 0, 2)], 1, caps="flat"), [(-1, -1, 0), (1, 1, 2)]),
        (crt.Mesh([*np.eye(3), (9, 9, 9)], [(0, 1, 2)]), [(0, 0, 0), (1, 1, 1)]),
        (crt.Wireframe([(1, 0, 0), (1, 2, 0), (0, 0, 3)], 0.5), [(-0.5,) * 3, (2.5, 2.5, 3.5)]),
    ):
        assert_allclose(shape.bounds, bounds)
        assert_allclose(
            crt.Scene([shape, crt.Plane((9, 9, 9), (0, 1, 0)), crt.Floor(-9)]).bounds, bounds
        )


def test_a_lattices_automatic_spheres_almost_touch():
    lattice = np.indices((20, 20, 20)).reshape(3, -1).T
    for scale, shift in (1, 0), (1e-9, 0), (1e9, 0), (1, 1e7):
        assert 0.4 < crt.Spheres(lattice * scale + shift).radius / scale < 0.5


CLOUDS = {
    "one point": lambda rng: np.ones((1, 3)),
    "one place": lambda rng: np.ones((50, 3)),
    "two points": lambda rng: rng.normal(size=(2, 3)),
    "ten points": lambda rng: rng.normal(size=(10, 3)),
    "ball": lambda rng: rng.normal(size=(100_000, 3)),
    "sheet": lambda rng: rng.random((5000, 3)) * (1, 0, 1),
    "line": lambda rng: rng.random((5000, 3)) * (1, 0, 0),
    "duplicates": lambda rng: np.repeat(rng.normal(size=(100, 3)), 100, axis=0),
    "mostly zeros": lambda rng: np.vstack([np.zeros((50_000, 3)), rng.normal(size=(200, 3))]),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_an_automatic_radius_shows_any_cloud(name):
    points = CLOUDS[name](np.random.default_rng(0))
    for scale, shift in (1, 0), (1e-9, 0), (1, 1e7):
        cloud = crt.Spheres(points * scale + shift)
        assert 0.002 < crt.render(cloud, width=100, shading="mask").alpha.mean() < 0.8
