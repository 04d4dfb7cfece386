"""The `hit` of each simple shape and of scenes, against `scene.cast` and float64 brute force."""

import copy
import pickle

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from specimens import placing, scattered_rays

import crt
from crt import Ray, Vec3

MISS = dict.fromkeys(oracle.IDS, -1) | {"t": np.inf, "hit": False, "front_face": False}
MISS |= {"point": (np.nan,) * 3, "normal": (0, 0, 0), "uv": (0, 0)}
CORNERS = np.array([(-0.9, -0.7, 0.2), (0.8, -0.5, -0.3), (0.1, 0.9, 0.4)])
MIRROR = np.array([(-0.8, 0.3, 0, 0.1), (0, 0.9, 0.2, 0), (0.1, 0, 1.1, -0.2), (0, 0, 0, 1)])


def fields_of(hits):
    fields = {
        name: np.array([getattr(hit, name, miss) for hit in hits]) for name, miss in MISS.items()
    }
    return fields | {"hit": np.array([hit is not None for hit in hits])}


def models(size=1, offset=0):
    a, b, c = CORNERS * size + offset
    quad = np.array([a, b, b + c - a, c])
    box = crt.Box(offset + size * np.array((-0.5, -0.4, -0.6)), offset + size * np.full(3, 0.45))
    return {
        "Sphere": oracle.sphere(c, 0.7 * size),
        "Plane": oracle.plane(a, (0.2, 1, -0.3)),
        "Triangle": oracle.mesh([c, b, a - size], [(0, 1, 2)])._replace(
            shape=crt.Triangle(c, b, a - size)
        ),
        "Quad": oracle.mesh(quad, [(0, 1, 2, 3)])._replace(shape=crt.Quad(a, b - a, c - a)),
        "Box": oracle.mesh(box.vertices, np.arange(24).reshape(6, 4))._replace(shape=box),
    }


@pytest.mark.parametrize("moved", (False, True))
@pytest.mark.parametrize("name", models())
def test_a_shape_agrees_with_brute_force_and_with_cast(name, moved):
    model = models()[name]
    origins, directions = scattered_rays(np.random.default_rng(0), 400)
    if moved:
        model.shape.hit(Ray(origins[0], directions[0]))  # a copy must not keep what this prepares
        model = oracle.transformed(model, placing(0.7, (0.1, 0, 0)) if name == "Sphere" else MIRROR)
    rays = [*map(Ray, origins, directions, strict=False)]
    found = fields_of([model.shape.hit(ray, 0.2, 1.5) for ray in rays])
    exact = oracle.cast([model], origins, directions, 0.2, 1.5)
    assert 10 < exact["hit"].sum() < 390
    for field in set(MISS) - {"uv"}:
        assert_allclose(found[field], exact[field], atol=1e-11, err_msg=field)
    hits = crt.Scene(model.shape).cast(origins, directions, 0.2, 1.5)
    for field in MISS:
        assert_allclose(found[field], getattr(hits, field), atol=1e-4, err_msg=field)
    twin = pickle.loads(pickle.dumps(model.shape))
    assert_allclose(fields_of([twin.hit(ray, 0.2, 1.5) for ray in rays])["t"], found["t"])


@pytest.mark.parametrize("limits", [(None, np.inf), (0.3, 1.2), (-0.5, 1)])
@pytest.mark.parametrize("extra", (3, 2000))  # the second is too many for a plain loop
@pytest.mark.parametrize("size, offset", [(1, 0), (1e-9, 0), (1e12, 0), (1, 4e6)])
def test_a_scene_agrees_with_cast(size, offset, extra, limits):
    rng, shapes = np.random.default_rng(1), [model.shape for model in models(size, offset).values()]
    materials = [crt.Diffuse(grey) for grey in rng.random(extra)]
    cloud = crt.Spheres(
        rng.uniform(-1, 1, (extra, 3)) * size + offset, size / extra**0.5 / 2, materials
    )
    balls = [crt.Sphere(center * size + offset, 0.3 * size) for center in -CORNERS]
    scene = crt.Scene(
        [*balls[:2], crt.Group([shapes[0], shapes[4], balls[2]]), *shapes[1:4], cloud]
    )
    origins, directions = scattered_rays(rng, 150)
    rays = origins * size + offset, directions * size
    hits = [scene.hit(ray, *limits) for ray in map(Ray, *rays, strict=False)]
    found, expected = fields_of(hits), scene.cast(*rays, *limits)
    assert len(set(found["object_id"])) > 5
    for field in MISS:
        slack = 1e-3 * (size if field == "point" else 1)
        assert_allclose(found[field], getattr(expected, field), 0, slack, err_msg=field)
    for hit in hits:
        assert not hit or hit.object_id != 6 or hit.material is materials[hit.primitive_id]


@pytest.mark.parametrize("size, offset", [(1, 0), (1e-9, 0), (1e12, 0), (1, 4e6)])
@pytest.mark.parametrize("name", models())
def test_a_ray_that_leaves_a_surface_does_not_hit_it_again(name, size, offset):
    scene, rng = crt.Scene(models(size, offset)[name].shape), np.random.default_rng(2)
    origins = oracle.unit(rng.normal(size=(200, 3))) * 30 * size + offset
    directions = rng.uniform(-0.5, 0.5, (200, 3)) * size + offset - origins
    hits = scene.cast(origins, directions)
    assert hits.hit.sum() > 10
    for row in np.flatnonzero(hits.hit):
        hit = scene.hit(Ray(origins[row], directions[row]))
        grazing = hit.normal.cross(rng.normal(size=3)).normalized() + 0.01 * hit.normal
        for start in hit.point, hits.point[row]:
            assert scene.hit(Ray(start, grazing)) is None
            through = scene.hit(Ray(start, -hit.normal))
            assert (through is not None) == (name in ("Sphere", "Box"))
            assert through is None or (through.t > 0.8 * size and not through.front_face)


@pytest.mark.parametrize("size, offset", [(1, 0), (1e-9, 0), (1, 4e6)])
@pytest.mark.parametrize("name", models())
def test_a_segment_ignores_only_the_surface_that_it_ends_on(name, size, offset):
    scene, rng = crt.Scene(models(size, offset)[name].shape), np.random.default_rng(5)
    origins = oracle.unit(rng.normal(size=(200, 3))) * 3 * size + offset
    directions = rng.uniform(-0.5, 0.5, (200, 3)) * size + offset - origins
    hits = scene.cast(origins, directions)
    assert hits.hit.sum() > 10
    for origin, point in zip(origins[hits.hit], hits.point[hits.hit], strict=True):
        ray = Ray(origin, point - origin)
        assert scene.hit(ray, t_max=1) is None
        assert scene.hit(ray, t_max=1.01).t == pytest.approx(1, abs=1e-3)
        if far := scene.hit(ray, 1.01):
            assert scene.hit(ray, t_max=far.t).t == pytest.approx(1, abs=1e-3)


def test_a_huge_ground_is_seen_from_just_above_it():
    scene = crt.Scene([crt.Sphere((0, -1e5, 0), 1e5), crt.Sphere((0, 1, 0), 1)])
    assert scene.hit(Ray((0, 1e-4, 0.5), (0, -1, 0))).t == pytest.approx(1e-4, rel=0.02)


def test_no_ray_slips_through_the_edges_of_a_box():
    box, rng = crt.Box((-1, -1, -1), (1, 1, 1)).transformed(MIRROR), np.random.default_rng(3)
    for a, b, _ in box.vertices[box.faces]:
        for share in 0, *rng.random(40):
            origin = rng.uniform(-0.2, 0.2, 3)
            assert box.hit(Ray(origin, a + share * (b - a) - origin)).t == pytest.approx(1)


def test_the_lowest_id_wins_where_surfaces_coincide():
    a, b, c = CORNERS
    shapes = [crt.Triangle(a, b, c), crt.Plane(b, np.cross(b - a, c - a))]
    for scene in crt.Scene(shapes), crt.Scene(shapes[::-1]):
        for origin in np.random.default_rng(4).normal(size=(50, 3)) * 3:
            assert scene.hit(Ray(origin, CORNERS.mean(axis=0) - origin)).object_id == 0


def test_shapes_with_no_area_and_parallel_rays_miss():
    x, ray = Vec3(1, 0, 0), Ray((0.5, 0, 1), (0, 0, -1))
    shapes = [crt.Triangle(0 * x, x, 2 * x), crt.Quad(0 * x, x, x), crt.Sphere(x / 2, 0)]
    shapes += [crt.Plane((0, 0, 0), (0, 1, 0)), crt.Plane((0, 1, 0), (0, 1, 0))]
    assert [shape.hit(ray, -np.inf) for shape in shapes] == [None] * 5
    assert crt.Scene(shapes).hit(ray) is None


@pytest.mark.parametrize("name", [*models(), "Scene"])
def test_bad_arguments_are_named(name):
    target = crt.Scene([]) if name == "Scene" else models()[name].shape
    ray = Ray((0, 0, 0), (1, 0, 0))
    with pytest.raises(TypeError, match=r"ray must be a crt\.Ray"):
        target.hit(((0, 0, 0), (1, 0, 0)))
    for limit in "t_min", "t_max":
        for value in np.nan, "1", 1j, np.ones(2):
            with pytest.raises((TypeError, ValueError), match=limit):
                target.hit(ray, **{limit: value})


def test_a_scene_answers_the_same_after_its_first_ray_and_in_copies():
    scene, ray = crt.Scene(crt.Sphere((0, 0, -3), 1)), Ray((0, 0, 0), (0, 0, -1))
    assert scene.hit(ray).t == 2
    for same in scene, copy.copy(scene), pickle.loads(pickle.dumps(scene)):
        assert same.hit(t_max=5, ray=ray, t_min=3).t == same.hit(ray, 3).t == 4
        assert same.hit(ray, t_max=2) is None
        for arguments, keywords in ((), {}), ((ray, 0, 1, 2), {}), ((ray, 0), {"t_min": 0}):
            with pytest.raises(TypeError, match="argument"):
                same.hit(*arguments, **keywords)
