"""Rays are traced in tiles, sorted or as given, and none of that may change a result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import models, scattered_rays, scene_of

import crt

FIELDS = "t", "object_id", "instance_id", "primitive_id", "uv", "front_face"


def rays_of(layout):
    rng, camera = np.random.default_rng(0), crt.Camera((1, 2, 3), (0, 0, 0), fov=60)
    if layout == "scattered":
        return scattered_rays(rng, 40_001)
    if layout == "from one point":
        return np.broadcast_arrays(np.float32((0, 0, 2)), rng.normal(size=(40_001, 3)))
    width, height = {"wide": (1501, 3), "tall": (3, 1501)}.get(layout, (203, 167))
    rays = camera.rays(width, height)
    return [x.reshape(-1, 3) for x in rays] if layout == "flat image" else rays


@pytest.mark.parametrize(
    "layout", ["image", "flat image", "wide", "tall", "scattered", "from one point"]
)
def test_the_layout_of_rays_changes_no_result(layout):
    rays = rays_of(layout)
    scene = scene_of([*models("quads", 300), *models("rigid instances", 30)])
    hits, blocked = scene.cast(*rays), scene.occluded(*rays)
    some = np.unravel_index(np.random.default_rng(0).permutation(hits.t.size)[:4000], hits.t.shape)
    shuffled = scene.cast(*(x[some] for x in rays), threads=1)
    assert shuffled.hit.any()
    assert_array_equal(blocked, hits.hit)
    for name in FIELDS:
        assert_array_equal(getattr(hits, name)[some], getattr(shuffled, name), name)
    assert_allclose(hits.point[some], shuffled.point, atol=1e-6)
    assert_allclose(hits.normal[some], shuffled.normal, atol=1e-6)


@pytest.mark.parametrize("layout", ["flat image", "scattered"])
def test_one_bad_ray_among_many_is_named(layout):
    origins, directions = (np.array(x) for x in rays_of(layout))
    origins[20_000] = np.nan
    with pytest.raises(ValueError, match=r"origins must be finite.*row 20000"):
        scene_of(models("quads", 5)).cast(origins, directions)


def test_arrays_in_any_memory_layout():
    scene, rays = scene_of(models("quads", 300)), scattered_rays(np.random.default_rng(0), 50)
    origins, directions = (x.astype("f") for x in rays)
    t = scene.cast(origins, directions).t
    unaligned = np.frombuffer(b"0" + origins.tobytes(), "f", offset=1).reshape(-1, 3)
    strided = origins.repeat(2, axis=0)[::2]
    for given in (np.asfortranarray(origins), origins.astype(">f8"), unaligned, strided):
        assert_array_equal(scene.cast(given, directions).t, t)
    assert_array_equal([scene.cast(*ray).t for ray in zip(origins, directions, strict=True)], t)
