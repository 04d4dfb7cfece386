"""Every traversal and build route against brute force, ray by ray."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_array_equal
from specimens import KINDS, bundled_rays, models, placing, poses, scattered_rays, scene_of

import crt

pytestmark = pytest.mark.kernel

# The builder changes its route above 2,048 and above 8,192 primitives.
COUNTS = (1, 9, 300, 2500, 9000)


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("kind", KINDS)
def test_casts_match_brute_force(kind, count):
    """Scattered rays walk alone, a narrow bundle streams to the leaves, a wide one does both."""
    objects = models(kind, count)
    scene = scene_of(objects)
    rng, hits = np.random.default_rng(count), 0
    for rays in scattered_rays(rng, 401), bundled_rays(20, 3), bundled_rays(16, 4 / count**0.5):
        hits += oracle.assert_casts_match(scene, objects, *rays)["hit"].sum()
    assert hits > min(count, 100)


@pytest.mark.parametrize("kind", KINDS)
def test_limits_match_brute_force(kind):
    objects, rng = models(kind, 60), np.random.default_rng(1)
    scene = scene_of(objects)
    for origins, directions in scattered_rays(rng, 900), bundled_rays(30, 2):
        t_min = rng.uniform(-1, 1.2, 900)
        t_max = t_min + rng.uniform(-0.1, 1, 900)
        for limits in (t_min, t_max), (0.9, np.inf), (None, 0.9):
            expected = oracle.assert_casts_match(scene, objects, origins, directions, *limits)
            assert expected["hit"].any()


@pytest.mark.parametrize("kind", KINDS)
def test_occluded_ends_at_t_max_as_cast_does(kind):
    """Limits within a few roundings of each hit, where a margin in either would show."""
    scene = scene_of(models(kind, 60))
    rays = scattered_rays(np.random.default_rng(6), 500)
    t = scene.cast(*rays).t.astype(float)
    assert np.isfinite(t).any()
    for roundings in range(-12, 13, 3):
        t_max = t * (1 + roundings * 2.0**-24)
        assert_array_equal(scene.occluded(*rays, t_max=t_max), scene.cast(*rays, t_max=t_max).hit)


@pytest.mark.parametrize("count", (4097, 32_768, 70_003))
def test_a_long_cast_keeps_each_answer_with_its_ray(count):
    """Rays are traced in sorted runs of 32,768, and in batches of 4,096."""
    objects, rng = models("spheres", 9), np.random.default_rng(7)
    rays = scattered_rays(rng, count)
    limits = rng.uniform(0, 0.3, count), rng.uniform(0.5, 2, count)
    assert oracle.assert_casts_match(scene_of(objects), objects, *rays, *limits)["hit"].any()


@pytest.mark.parametrize("kind", KINDS)
def test_single_rays_match_brute_force(kind):
    objects = models(kind, 60)
    scene = scene_of(objects)
    origins, directions = scattered_rays(np.random.default_rng(2), 100)
    hits = [scene.hit(crt.Ray(*ray), 0.1, 2) for ray in zip(origins, directions, strict=True)]
    misses = dict.fromkeys(oracle.IDS, -1)
    misses |= {"t": np.inf, "point": (np.nan,) * 3, "normal": (0, 0, 0), "front_face": False}
    found = {name: [getattr(hit, name, miss) for hit in hits] for name, miss in misses.items()}
    assert oracle.assert_matches(found, objects, origins, directions, 0.1, 2)["hit"].any()


@pytest.mark.parametrize("count", (9, 2500))
@pytest.mark.parametrize("kind", KINDS)
def test_camera_channels_match_brute_force(kind, count):
    objects = models(kind, count)
    scene, eye = scene_of(objects), (1, 1.5, 3)
    fields = {"t": "distance", "point": "position", "normal": "normal"}
    fields |= {name: name for name in oracle.IDS}
    for camera in crt.Camera(eye, (0, 0, 0)), crt.Camera.orthographic(eye, (0, 0, 0), height=2):
        image = crt.render(scene, camera, width=37, height=21, channels=list(fields.values()))
        found = {name: getattr(image, channel) for name, channel in fields.items()}
        assert oracle.assert_matches(found, objects, *camera.rays(37, 21))["hit"].any()


@pytest.mark.parametrize("stretched", (False, True))
@pytest.mark.parametrize("kind", KINDS)
def test_transformed_shapes_match_brute_force(kind, stretched):
    rng = np.random.default_rng(3)
    objects = models(kind, 40)
    fields = set(oracle.FIELDS) - {"uv"}  # a mirror reorders the corners
    if stretched:  # a stretched ground is an instance, and only as exact as its radius allows
        objects = list(filter(_small, objects))
    for matrix in poses(rng, 1, 0.9, stretched)[0], placing((-1, 1, 1), 0.1):
        objects = [oracle.transformed(model, matrix) for model in objects]
        rays = scattered_rays(rng, 500)
        expected = oracle.assert_casts_match(scene_of(objects), objects, *rays, fields=fields)
        assert expected["hit"].any()


def _small(model):
    return not isinstance(model.shape, crt.Sphere) or model.shape.radius < 100


def coincident(kind, count):
    """So many copies of one primitive, all of which the z axis meets."""
    zeros = np.zeros((count, 3))
    if kind == "triangles":
        return crt.Mesh([(-1, -1, 0), (2, -1, 0), (-1, 2, 0)], np.tile([0, 1, 2], (count, 1)))
    if kind == "instances":
        return crt.Instances(coincident("spheres", 3), np.tile(placing(0.7, 0.1), (count, 1, 1)))
    if kind == "spheres":
        return crt.Spheres(zeros, 1)
    if kind == "ground":
        return crt.Spheres(zeros[:2] - (0, 0, 1000), 1000)
    if kind == "plane":
        return crt.Plane((0, 0, 0), (0, 0.1, 1))
    return crt.Cylinders(zeros - np.eye(3)[0], zeros + np.eye(3)[0], 1, caps=kind)


@pytest.mark.parametrize("count", (2, 70, 9000))
@pytest.mark.parametrize(
    "kind", ("spheres", "triangles", "round", "flat", "instances", "ground", "plane")
)
def test_ties_go_to_the_lowest_id(kind, count):
    shape = coincident(kind, count)
    scene = crt.Scene([crt.Spheres([(3, 3, 3)] * 9, 0.1), shape, shape])
    rng = np.random.default_rng(4)
    bundle = (0, 0, 3), rng.uniform(0, 0.1, (64, 3)) - (0, 0, 1)
    for hits in scene.cast(*bundle), scene.cast((0.1, 0.1, 3), (0, 0, -1)):
        assert (hits.object_id == 1).all()
        assert (hits.instance_id == 0).all()
        assert (hits.primitive_id == 0).all()


def _awkward_layout(name, count):
    steps, zeros = np.arange(count), np.zeros((count, 3))
    if name == "coincident":
        return zeros, np.ones(count)
    if name == "collinear":
        return np.linspace(-1, 1, count)[:, None] * (1, 1, 1), np.full(count, 0.2)
    if name == "nested":
        return zeros, np.linspace(2, 0.01, count)
    growth = 1e20 ** (steps / count) * 1e-2
    if name == "exponentially nested":
        return zeros, growth
    assert name == "exponentially spaced"
    return growth[:, None] * np.eye(3)[steps % 3], growth / 10


@pytest.mark.parametrize("count", (200, 10_000))
@pytest.mark.parametrize(
    "layout", ("coincident", "collinear", "nested", "exponentially nested", "exponentially spaced")
)
def test_awkward_layouts_build_and_answer(layout, count):
    """Rays are sized to the median sphere, about which float32 is at its best."""
    centers, radii = _awkward_layout(layout, count)
    size = max(np.median(radii), np.median(np.abs(centers).max(axis=1)))
    objects = [oracle.spheres(centers, radii)]
    scene = scene_of(objects)
    for origins, directions in scattered_rays(np.random.default_rng(5), 64), bundled_rays(8, 1):
        found = {"t": scene.cast(origins * size, directions).t}
        expected = oracle.assert_matches(found, objects, origins * size, directions, size=size)
        assert expected["hit"].any()
    assert np.isfinite(crt.render(scene, width=8, samples=2).linear).all()


def test_the_oracle_notices_a_wrong_answer():
    objects = models("spheres", 50)
    shifted = crt.Scene(objects[0].shape.transformed(placing(1, 1e-3)))
    with pytest.raises(AssertionError, match="rays differ"):
        oracle.assert_casts_match(shifted, objects, *bundled_rays(20, 2))
