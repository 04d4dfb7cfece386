"""`nearest` and `distance`, against brute force."""

import pickle

import numpy as np
import oracle
import point_oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import SHAPES, models, placing, poses, scene_of

import crt

STRETCHED_CYLINDERS = {"instanced group"}
PLACES = [(1, 0), (1e-9, 0), (1e9, 0), (1, (5e5, 5.4e6, 100))]


def objects_of(kind, rng):
    if kind == "stretched meshes":
        return [oracle.instances(SHAPES["triangles"](rng, 40), poses(rng, 6, 0.4))]
    if kind == "turned groups":
        return [oracle.instances(SHAPES["group"](rng, 12), poses(rng, 6, 0.4, stretched=False))]
    if kind == "mixed":
        return [make(rng, 8) for name, make in SHAPES.items() if name not in STRETCHED_CYLINDERS]
    return models(kind, 100)


KINDS = [*sorted(set(SHAPES) - STRETCHED_CYLINDERS), "stretched meshes", "turned groups"]
KINDS += ["grounds", "mixed"]


@pytest.mark.parametrize(("kind", "place"), [(k, PLACES[i % 4]) for i, k in enumerate(KINDS)])
def test_nearest_matches_brute_force(kind, place):
    (scale, shift), rng = place, np.random.default_rng(0)
    objects = [oracle.transformed(x, placing(scale, shift)) for x in objects_of(kind, rng)]
    scene, slack = scene_of(objects), 5e-6 * scale
    points = rng.normal(0, 0.7, (300, 3)) * scale + shift
    found = scene.nearest(points)
    exact, ids = point_oracle.distances(objects, points)
    assert_allclose(found.distance, exact.min(axis=1), 2e-6, slack)
    assert_array_equal(scene.distance(points, threads=1), found.distance)
    named = (np.stack([getattr(found, name) for name in oracle.IDS], 1)[:, None] == ids).all(axis=2)
    assert_allclose(np.where(named, exact, np.inf).min(axis=1), found.distance, 2e-6, slack)
    assert_allclose(np.linalg.norm(found.point - points, axis=1), found.distance, 2e-6, slack)
    on_surface = point_oracle.distances(objects, found.point[:50])[0]
    assert np.where(named[:50], on_surface, np.inf).min(axis=1).max() < slack
    limit = np.median(found.distance)
    near = scene.nearest(points, limit * 1.0001)
    assert_array_equal(near.distance, np.where(found.distance <= limit, found.distance, np.inf))
    assert (near.object_id[~near.hit] == -1).all() and np.isnan(near.point[~near.hit]).all()


@pytest.mark.parametrize(
    "shape",
    [
        crt.Sphere((0, 0, 0), 1),
        crt.Sphere((0, 0, 0), 1).transformed(placing((1, -0.5, 2))),
        crt.Box((-1, -1, -1), (1, 1, 1)),
        crt.Instances(crt.Box((-1, -1, -1), (1, 1, 1)), [placing((1, -0.5, 2))]),
        crt.Cylinders([(0, -1, 0)], [(0, 1, 0)], 1, caps="flat"),
        crt.Cylinders([(0, -1, 0)], [(0, 1, 0)], 1, caps="round"),
        crt.Plane((0, 0, 0), (1, 2, 3)),
    ],
)
def test_normals_point_outward_and_signs_follow_them(shape):
    points = np.vstack([np.random.default_rng(0).normal(size=(300, 3)), (0, 0.1, 0)])
    scene = crt.Scene(shape)
    found, signed = scene.nearest(points), scene.distance(points, signed=True)
    assert_allclose(np.linalg.norm(found.normal, axis=1), 1, 1e-5)
    assert_array_equal(np.abs(signed), found.distance)
    assert_array_equal(signed < 0, oracle.dot(points - found.point, found.normal) < 0)
    assert_array_equal(signed < 0, scene.contains(points))
    inside = signed < 0
    assert_allclose((found.point + found.normal * signed[:, None])[inside], points[inside], 0, 1e-4)


def test_the_centre_of_a_round_shape_has_a_nearest_point():
    ball = crt.Sphere((0, 0, 0), 2)
    rod = crt.Cylinders([(0, 0, -9)], [(0, 0, 9)], 2, caps="flat")
    for shape in (ball, ball.transformed(placing((3, 1, 2))), rod):
        found = crt.Scene(shape).nearest((0, 0, 0))
        assert found.distance == pytest.approx(2) == np.linalg.norm(found.point)


def test_slivers_and_distant_points():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 30, 3))
    c = b + rng.normal(size=(30, 3)) * 10.0 ** rng.uniform(-8, -3, (30, 1))
    for corners in np.stack([a, b, c], axis=1):
        along = corners[0] + np.linspace(-3, 3, 200)[:, None] * (corners[1:].mean(0) - corners[0])
        far = rng.normal(size=(50, 3)) * 10.0 ** rng.uniform(0, 29, (50, 1))
        points = np.vstack([along, far])
        found = crt.Scene(crt.Triangle(*corners)).distance(points)
        if np.isfinite(found).any():  # Float32 leaves the thinnest no area.
            assert_allclose(found, point_oracle.to_triangles(points, *corners), 2e-6, 1e-5)


def test_many_points_give_the_same_bits_in_any_order():
    rng = np.random.default_rng(0)
    scene = scene_of([*models("quads", 3000), *models("rigid instances", 100)])
    points = rng.normal(size=(140_000, 3)).astype("f")
    whole, some = scene.nearest(points), scene.nearest(points[::-97], threads=1)
    for name in ("distance", *oracle.IDS):
        assert_array_equal(getattr(whole, name)[::-97], getattr(some, name))


def test_the_result_is_shaped_as_the_points_and_interpolates():
    mesh = models("quads", 20)[0].shape
    points = np.random.default_rng(0).normal(size=(4, 5, 3))
    found = pickle.loads(pickle.dumps(crt.Scene(mesh).nearest(points, [0.3, 1, 2, 3, np.inf])))
    assert found.distance.shape == (4, 5) and found.uv.shape == (4, 5, 2)
    assert 0 < found.hit.sum() < 20
    assert_allclose(found.interpolate(mesh.vertices), found.point, atol=1e-5)
    assert crt.Scene(mesh).distance([]).shape == crt.Scene(mesh).contains([]).shape == (0,)
    assert crt.Scene(crt.Floor(0)).distance((0, -1, 0), signed=True) == np.inf


@pytest.mark.parametrize("radii", [0.3, [0.4, 0.2, 0.35, 0.1]])
def test_a_tube_is_as_far_as_its_nearest_ray_says_from_inside_and_out(radii):
    rng, line = np.random.default_rng(0), np.array([(-1, 0, 0), (0, 0, 0), (0, 1, 0), (1, 1, 0.5)])
    scene = crt.Scene(crt.Tubes([line], radii))
    points = line[rng.integers(4, size=40)] + rng.normal(0, 0.15, (40, 3))
    points = np.vstack([points, line, (-0.1, 0.1, 0)])
    found = scene.nearest(points)
    by_rays = scene.cast(points[:, None], oracle.unit(rng.normal(size=(20_000, 3)))).t.min(axis=1)
    assert_allclose(found.distance, by_rays, rtol=0.02)
    assert (found.distance <= by_rays + 1e-5).all()
    assert_allclose(np.linalg.norm(found.point - points, axis=1), found.distance, atol=1e-5)
    shares = np.linspace(0, 3, 3001)
    balls = [np.interp(shares, range(4), x) for x in (*line.T, np.broadcast_to(radii, 4))]
    gaps = np.linalg.norm(points[:, None] - np.transpose(balls[:3]), axis=2) - balls[3]
    assert_array_equal(scene.contains(points), gaps.min(axis=1) < 0)


CLIPPABLE = {
    "sphere": crt.Spheres([(0, 0, 0), (0.9, 0.4, 0)], [0.7, 0.4]),
    "capsule": crt.Cylinders([(-0.6, -0.2, 0)], [(0.5, 0.6, 0.2)], 0.4, caps="round"),
    "cylinder": crt.Cylinders([(0, -0.7, 0)], [(0, 0.7, 0)], 0.5, caps="flat"),
    "arrow": crt.Arrows([(-1, -0.5, -0.3)], [(1.5, 1, 0.7)], 0.2),
    "tube": crt.Tubes([[(-0.8, 0, 0), (0, 0, 0), (0, 0.8, 0.2)]], [0.4, 0.25, 0.35]),
    "plane": crt.Plane((0, 0.1, 0), (0.2, 1, 0.1)),
}


@pytest.mark.parametrize("cap", [True, False])
@pytest.mark.parametrize(("name", "place"), list(zip(CLIPPABLE, PLACES * 2, strict=False)))
def test_a_clipped_shape_is_as_far_as_its_nearest_ray_says(name, place, cap):
    (scale, shift), rng = place, np.random.default_rng(0)
    whole, points = CLIPPABLE[name], rng.normal(0, 0.5, (40, 3)) * scale + shift
    ways = oracle.unit(rng.normal(size=(4000, 3)))
    for shape in (
        whole.clipped((0.1, 0, 0), (1, 0, 0), cap=cap),
        whole.clipped((0, 0.1, 0), rng.normal(1, 1, (3, 3)), cap=cap),
        whole.clipped((0, 0, 0.1), (0.3, 0.2, 1), cap=cap).clipped((0, 0.2, 0), (0.4, 1, 0)),
    ):
        scene = crt.Scene(shape.transformed(placing(scale, shift)))
        if name == "tube" and not cap:
            with pytest.raises(ValueError, match="cap=False"):
                scene.nearest(points)
            continue
        found = scene.nearest(points)
        steps, slack = found.point - points, 2e-5 * scale
        assert_allclose(np.linalg.norm(steps, axis=1), found.distance, 0, slack)
        # No ray finds anything nearer, and those that pass close to the point confirm it.
        near = oracle.unit(steps[:, None] + ways * np.geomspace(1e-4, 0.1, 4000)[:, None] * scale)
        assert (scene.cast(points[:, None], ways, 0).t.min(axis=1) > found.distance - slack).all()
        by_rays = scene.cast(points[:, None], near, 0).t.min(axis=1)
        assert (by_rays > found.distance - slack).all()
        assert_allclose(by_rays, found.distance, 0, 3e-3 * scale)


@pytest.mark.parametrize("caps", ["round", "flat"])
def test_a_point_at_the_cut_of_a_very_thin_cylinder_is_its_own_nearest(caps):
    wire = crt.Cylinders([(0, 0, 0)], [(2, 0, 0)], 1e-8, caps=caps)
    nearest = crt.Scene(wire.clipped((2, 0, 0), (1, 0, 0))).nearest([(2, 0, 0)])
    assert_allclose(nearest.point, [(2, 0, 0)], atol=1e-6)
    assert_allclose(np.linalg.norm(nearest.normal), 1, atol=1e-3)


def test_closed_forms_on_clipped_shapes():
    half = crt.Spheres([(0, 0, 0)], 1).clipped((0, 0, 0), (0, 1, 0))
    points = np.array([(0, 2, 0), (4, 4, 0), (0, -0.25, 0), (0, -3, 0)])
    exact = np.array([2, 5, -0.25, 2])
    assert_allclose(crt.Scene(half).distance(points, signed=True), exact, atol=2e-5)
    twice = crt.Scene(crt.Instances(half, [placing(2, 5)]))
    assert_allclose(twice.distance(points * 2 + 5, signed=True), exact * 2, atol=4e-5)
    bowl = crt.Scene(crt.Spheres([(0, 0, 0)], 1).clipped((0, 0, 0), (0, 1, 0), cap=False))
    assert_allclose(bowl.distance([(0, 0, 0), (0, 1, 0)]), [1, 2**0.5], atol=2e-5)
    wire = crt.Cylinders([(0, -1, 0)], [(0, 1, 0)], 1e-4).clipped((0, 0, 0), (1, 1, 0))
    assert_allclose(crt.Scene(wire).nearest((0, 1, 0)).point, (-1e-4, 1e-4, 0), atol=1e-6)
    gone = crt.Plane((0, 0, 0), (0, 1, 0)).clipped((0, -1, 0), (0, 1, 0))
    assert crt.Scene(gone).distance((0, 1, 0)) == np.inf


def test_ghosts_volumes_floors_and_clear_shapes_are_absent():
    clear, box = (1, 1, 1, 0), ((-1, -1, -1), (1, 1, 1))
    absent = [
        crt.Box(*box, crt.Ghost("red")),
        crt.Box(*box, color=clear),
        crt.Plane((0, 1, 0), (0, 1, 0), color=clear),
        crt.Instances(crt.Box(*box), [np.eye(4)], color=clear),
        crt.Instances(crt.Sphere((0, 0, 0), 1, crt.Ghost("red")), [np.eye(4)]),
        crt.Spheres([(0, 0, 0), (5, 0, 0)], 1, color=[clear, (1, 1, 1, 0.5)]),
        crt.Volume(np.arange(27.0).reshape(3, 3, 3), origin=-1, mode="lit"),
        crt.Floor(-0.5),
    ]
    scene, points = crt.Scene(absent), [(0, 0, 0), (5.5, 0, 0)]
    assert_allclose(scene.distance(points, signed=True), [4, -0.5], 1e-6)
    assert scene.cast_all((-3, 0.1, 0.2), (1, 0, 0)).primitive_id.tolist() == [1, 1]
    scene = crt.Scene(absent[:5] + absent[6:], sky="white")
    sideways = np.array([(1, 0, 0), (0, -1, 0)])
    assert not scene.contains(points).any() and not scene.occluded(points, sideways).any()
    assert not scene.nearest(points).hit.any() and not scene.cast(points, sideways).hit.any()
    assert_allclose(scene.sky_view(points, sideways), 1)
    assert_allclose(scene.irradiance(points, sideways), 1, 1e-5)
    leaf = crt.Quad((0, 0, 0), (1, 0, 0), (0, 1, 0), color=crt.ImageTexture([[clear, (1,) * 4]]))
    with pytest.raises(ValueError, match="opacity is 0"):
        crt.Scene(leaf).nearest(points)
    through = crt.Scene(leaf).cast_all([(0.25, 0.5, 1), (0.75, 0.5, 1)], (0, 0, -1))
    assert through.count.tolist() == [0, 1]


def test_bad_input_is_named():
    scene = crt.Scene(crt.Sphere((0, 0, 0), 1))
    for query in (scene.nearest, scene.distance, scene.contains):
        with pytest.raises(ValueError, match=r"points must be finite.*row 1"):
            query([(0, 0, 0), (0, np.nan, 0)])
        with pytest.raises(ValueError, match="points must have shape"):
            query([(0, 0)])
    for limit in (-1, np.nan):
        with pytest.raises(ValueError, match="max_distance"):
            scene.nearest((0, 0, 0), limit)
    with pytest.raises(ValueError, match="stretches"):
        scene_of(models("instanced group", 10)).distance((0, 0, 0))
