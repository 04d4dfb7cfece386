"""The lists of crossings that the see-through traversal makes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import crt

pytestmark = pytest.mark.kernel


def test_a_plane_is_listed_however_far_away():
    hits = crt.Scene(crt.Plane((0, -1e13, 0), (0, 1, 0))).cast_all((0, 0, 0), (0, -1, 0))
    assert_allclose(hits.t, [1e13], 1e-6)


def test_a_huge_sphere_is_listed_by_segments_that_stop_short_of_the_bvh():
    scene = crt.Scene([crt.Sphere((0, 0, 10001), 1e4), crt.Box((5, 5, 0), (6, 6, 1))])
    origins, directions = np.random.default_rng(0).normal(size=(2, 2000, 3))
    nearest = scene.cast(origins, directions, 0, 0.3).t
    assert np.isfinite(nearest).sum() > 30
    listed = scene.cast_all(origins, directions, 0, 0.3).t
    assert_allclose(listed, nearest[np.isfinite(nearest)], atol=1e-4)


@pytest.mark.parametrize("count", [2, 3, 40, 128, 129, 50_000])  # Each sort has its own lengths.
def test_coincident_crossings_are_listed_by_id(count):
    balls = crt.Spheres(np.zeros((count, 3)), 1)
    hits = crt.Scene(balls).cast_all((0, 0, 3), (0, 0, -1))
    assert_allclose(hits.t, np.repeat([2, 4], count), 1e-6)
    assert_array_equal(hits.primitive_id, np.tile(np.arange(count), 2))
