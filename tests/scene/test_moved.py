"""`scene.moved` agrees with a scene that is built from transformed shapes."""

import pickle

import numpy as np
import pytest

import crt
from crt.kernel import engine

IDS = "object_id", "instance_id", "primitive_id"


def matrix(rng, reach=1.0, stretch=False):
    result = np.eye(4)
    result[:3, :3] = np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.uniform(0.7, 1.3)
    if stretch:
        result[:3, 0] *= 1.5
    result[:3, 3] = rng.normal(size=3) * reach
    return result


def shift(*step):
    result = np.eye(4)
    result[:3, 3] = step
    return result


def soup(rng, count=300, **style):
    corners = rng.normal(size=(count, 1, 3)) * 0.6 + rng.normal(size=(count, 3, 3)) * 0.2
    return crt.Mesh(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3), **style)


def zoo(rng):
    balls = crt.Spheres(rng.normal(size=(100, 3)), 0.15, color=rng.random((100, 3)))
    return [
        soup(rng, color=crt.Checker("red", "white", 0.3)),
        crt.Sphere((2, 0, 0), 0.5, color="blue"),
        crt.Sphere((-2, 0, 0), 0.5, color="green"),
        crt.Plane((0, -4, 0), (0, 1, 0)),
        balls,
        crt.Group([crt.Box((0, 2, 0), (1, 3, 1)), soup(rng), crt.Instances(balls, shift(3, 0, 0))]),
        crt.Instances(soup(rng), [matrix(rng, 2) for _ in range(3)], color=rng.random((3, 3))),
        crt.Cylinders(rng.normal(size=(5, 3)), rng.normal(size=(5, 3)), 0.1),
        crt.Spheres(np.empty((0, 3)), 1),
        crt.Floor(),
    ]


def rebuilt(objects, placements, **options):
    shapes = [x.transformed(placements[i]) if i in placements else x for i, x in enumerate(objects)]
    return crt.Scene(shapes, **options)


@pytest.mark.parametrize("seed", range(6))
def test_channels_and_bounds_are_those_of_a_rebuilt_scene(seed):
    rng = np.random.default_rng(seed)
    objects = zoo(rng)
    chosen = range(len(objects)) if seed < 2 else rng.choice(len(objects), 4, replace=False)
    placements = {i: matrix(rng, stretch=seed % 2) for i in chosen}
    moved, expected = crt.Scene(objects).moved(placements), rebuilt(objects, placements)
    options = {"width": 96, "channels": ("depth", "normal", "albedo", *IDS)}
    a, b = (crt.render(s, crt.Camera((1, 2, 9), (0, 0, 0)), **options) for s in (moved, expected))
    for name in options["channels"]:
        assert np.isclose(getattr(a, name), getattr(b, name), 1e-3, 1e-3).mean() > 0.995, name
    np.testing.assert_allclose(moved.bounds, expected.bounds, atol=1e-5)
    np.testing.assert_allclose(crt.Scene(moved.objects).bounds, expected.bounds, atol=1e-5)
    twin = crt.render(pickle.loads(pickle.dumps(moved)), a.camera, **options)
    assert all(np.array_equal(getattr(a, n), getattr(twin, n)) for n in options["channels"])


def test_a_matrix_replaces_the_last_and_other_objects_stay():
    scene = crt.Scene([crt.Box((0, 0, 0), (1, 1, 1)), crt.Sphere((0, 0, 0), 1)])
    moved = scene.moved({0: shift(5, 0, 0), 1: shift(0, 7, 0)}).moved({0: shift(-3, 0, 0)})
    np.testing.assert_allclose(moved.bounds, [(-3, 0, -1), (1, 8, 1)])
    np.testing.assert_allclose(scene.bounds, [(-1, -1, -1), (1, 1, 1)])
    assert moved.hit(crt.Ray((0, 7, 5), (0, 0, -1))).t == 4


def test_a_moved_emitter_lights_from_its_new_place():
    emitter = crt.Spheres(
        np.random.default_rng(0).normal(size=(80, 3)) / 9, 0.05, crt.Emissive(1, 30)
    )
    objects, placements = [crt.Plane((0, -1, 0), (0, 1, 0)), emitter], {1: shift(2, 0, 0)}
    camera = crt.Camera((0, 6, 3), (0, -1, 0))
    a, b = (
        crt.render(s, camera, width=32, samples=256).linear.mean(axis=(0, 2))
        for s in (crt.Scene(objects).moved(placements), rebuilt(objects, placements))
    )
    np.testing.assert_allclose(a, b, rtol=0.1)


def test_scenes_that_share_a_tree_keep_their_own_checkers():
    scene = crt.Scene(soup(np.random.default_rng(0), color=crt.Checker("red", "white", 0.3)))
    first = scene.moved({})
    before = crt.render(first, width=48, channels="albedo")
    scene.moved({0: shift(10.1, 0, 0) * (9, 9, 9, 1)})
    assert np.array_equal(crt.render(first, width=48, channels="albedo").albedo, before.albedo)


def test_a_ground_among_other_spheres_keeps_its_precision():
    centers = np.vstack([np.random.default_rng(0).random((100, 3)), (0, -1e6, 0)])
    scene = crt.Scene([crt.Spheres(centers, [0.1] * 100 + [1e6]), crt.Box((0, 0, 0), (1, 1, 1))])
    assert scene.moved({1: shift(0, 3, 0)}).cast((-1, 1, 0), (0, -1, 0)).t == pytest.approx(1, 1e-4)


def test_later_moves_share_the_bvhs():
    rng = np.random.default_rng(0)
    scene = crt.Scene([soup(rng), soup(rng)])
    first, second = scene.moved({0: matrix(rng)}), scene.moved({1: matrix(rng)})
    assert first._geometry.prototypes == second._geometry.prototypes


def test_instances_of_one_shape_share_a_tree_and_keep_their_materials():
    mesh = soup(np.random.default_rng(0), material=crt.Emissive("white"))
    copies = [
        crt.Instances(mesh, shift(x, 0, 0), crt.Emissive(color))
        for x, color in ((-3, "red"), (3, "blue"))
    ]
    scene = crt.Scene(copies)
    left, right = scene._geometry.prototypes
    assert left.slots is right.slots is not None  # only a build makes the slots
    image = crt.render(scene, width=48, channels=("albedo", "object_id"))
    assert (image.albedo[image.object_id == 0] == (1, 0, 0)).all()
    assert (image.albedo[image.object_id == 1] == (0, 0, 1)).all()


@pytest.mark.parametrize("material", [crt.Diffuse((1, 0, 0, 0)), crt.Glass(), crt.Metal("gold")])
@pytest.mark.parametrize("order", [1, -1])
def test_a_shared_bvh_looks_as_two_bvhs_do(material, order):
    def picture(first, second):
        copies = [
            crt.Instances(first, shift(-3, 0, 0)),
            crt.Instances(second, shift(3, 0, 0), material),
        ]
        options = {"width": 48, "samples": 4, "channels": ("color", "depth")}
        return crt.render([*copies[::order], crt.Plane((0, -3, 0), (0, 1, 0))], **options)

    centers = np.random.default_rng(0).normal(size=(40, 3))
    one, other = (crt.Spheres(centers, 0.7).clipped((0, 0, 0), (0, 0, 1)) for _ in range(2))
    shared, separate = picture(one, one), picture(one, other)
    assert np.array_equal(shared.linear, separate.linear)
    assert np.array_equal(shared.depth, separate.depth)


@pytest.mark.parametrize(
    ("placements", "message"),
    [
        ([np.eye(4)], "dict"),
        ({2: np.eye(4)}, "from 0 to 1"),
        ({"a": np.eye(4)}, "whole number"),
        ({0: np.eye(3)}, r"placements\[0\] must have shape"),
        ({0: np.eye(4) * np.nan}, r"placements\[0\] must be finite"),
        ({0: np.diag([1, 0, 1, 1])}, "flattens"),
        ({1: np.eye(4)}, "Floor with a height"),
    ],
)
def test_bad_placements(placements, message):
    with pytest.raises((TypeError, ValueError), match=message):
        crt.Scene([crt.Sphere((0, 0, 0), 1), crt.Floor(0)]).moved(placements)


def test_frames_build_each_scene_once(monkeypatch):
    rng, builds, real = np.random.default_rng(0), [], engine.Geometry

    def counted(arrays, ids, threads, build=True, *rest):
        builds.append(build)
        return real(arrays, ids, threads, build, *rest)

    monkeypatch.setattr(engine, "Geometry", counted)
    frames = ((crt.Scene([crt.Spheres(rng.random((200, 3))), crt.Floor()]), None) for _ in range(4))
    assert len(list(crt.render_frames(frames, width=16, samples=1))) == sum(builds) == 4
