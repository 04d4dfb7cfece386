"""`cast_all`, against brute force and on lattices."""

import pickle

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import KINDS, models, placing, scattered_rays, scene_of

import crt

PLACES = [(1, 0), (1e-9, 0), (1e9, 0), (1, (5e5, 5.4e6, 100))]


@pytest.mark.parametrize(("kind", "place"), [(k, PLACES[i % 4]) for i, k in enumerate(KINDS)])
def test_every_crossing_matches_brute_force(kind, place):
    (scale, shift), rng = place, np.random.default_rng(0)
    objects = [oracle.transformed(model, placing(scale, shift)) for model in models(kind, 100)]
    origins, directions = scattered_rays(rng, 1500)
    origins, directions = origins * scale + shift, directions * scale
    with np.errstate(invalid="ignore", divide="ignore"):
        rows = [
            np.column_stack([ray, t, np.full(len(t), index), part.primitive_id[row]])
            for index, model in enumerate(objects)
            for part in model.parts
            for ray, row, t, _, _ in oracle._crossings(part, origins, directions)
        ]
    exact = np.vstack(rows)
    exact = exact[(exact[:, 1] > 0.1) & (exact[:, 1] < 3)]
    hits = scene_of(objects).cast_all(origins, directions, 0.1, 3)
    assert_array_equal(hits.ray, np.repeat(np.arange(1500), hits.count))
    assert (np.diff(hits.t)[np.diff(hits.ray) == 0] >= 0).all()
    agree = hits.count == np.bincount(exact[:, 0].astype(int), minlength=1500)
    assert agree.mean() > 0.997 and hits.count.max() > 1
    found = np.column_stack([hits.ray, hits.t, hits.object_id, hits.primitive_id])
    found, exact = (x[agree[x[:, 0].astype(int)]] for x in (found, exact))
    assert_allclose(*(x[np.lexsort(x.T[[1, 3, 2, 0]])] for x in (found, exact)), atol=1e-3)
    along = origins[hits.ray] + hits.t[:, None] * directions[hits.ray]
    assert_allclose(hits.point, along, 0, 1e-4 * scale)


@pytest.mark.parametrize("instanced", [False, True])
@pytest.mark.parametrize("layers", [1, 2])
def test_edges_count_once_and_coincident_faces_all_count(layers, instanced):
    x, y = np.indices((5, 5)).reshape(2, -1)
    corners = np.flatnonzero((x < 4) & (y < 4))[:, None] + (0, 5, 6, 1)
    sheet = crt.Mesh(np.column_stack([x, y, x * y % 3]), np.vstack([corners] * layers))
    scene = crt.Scene(crt.Instances(sheet, [np.eye(4)]) if instanced else sheet)
    origins = np.dstack([*np.indices((9, 9)) / 2, np.full((9, 9), 8)])
    assert_array_equal(scene.cast_all(origins, (0, 0, -1)).count, np.full((9, 9), layers))


def test_a_tube_is_crossed_once_at_a_joint():
    scene = crt.Scene(crt.Tubes([[(0, 0, 0), (1, 0, 0), (2, 0, 0)]], 0.25))
    assert scene.cast_all([(1, -2, 0), (-2, 0, 0)], [(0, 1, 0), (1, 0, 0)]).count.tolist() == [2, 2]


def test_a_ball_with_a_notch_is_crossed_four_times():
    notched = crt.Spheres([(0, 0, 0)], 1).clipped((0, 0, 0), [(1, 1, 0), (-1, 1, 0)])
    half = 0.91**0.5
    hits = crt.Scene(notched).cast_all((-2, 0.3, 0), (1, 0, 0))
    assert_allclose(hits.t - 2, [-half, -0.3, 0.3, half], atol=1e-4)


def test_a_segment_leaves_out_the_surfaces_at_its_ends():
    scene = crt.Scene(crt.Spheres([(0, 0, 0), (3, 0, 0)], 1))
    ends = oracle.unit(np.random.default_rng(0).normal((4, 0, 0), 0.5, (2, 200, 3)))
    starts = -ends[0]
    hits = pickle.loads(pickle.dumps(scene.cast_all(starts, ends[1] + (3, 0, 0) - starts, t_max=1)))
    assert_array_equal(hits.count, 2)
    assert hits.front_face.tolist() == [False, True] * 200


@pytest.mark.parametrize("limits", [(0, 0.3), (None, 0.3), (-0.9, -0.2)])
def test_short_segments_cross_a_huge_sphere_far_from_the_other_shapes(limits):
    scene = crt.Scene([crt.Sphere((0, 0, 10001), 1e4), crt.Box((50, 50, 0), (51, 51, 1))])
    origins, directions = np.random.default_rng(0).normal(size=(2, 2000, 3))
    t = (1 - origins[:, 2]) / directions[:, 2]
    crosses = ((limits[0] or 0) < t) & (t < limits[1])
    count = scene.cast_all(origins, directions, *limits).count
    assert_array_equal(count, scene.cast(origins, directions, *limits).hit)
    assert (count == crosses).mean() > 0.995 and crosses.sum() > 50


def test_no_rays_and_bad_rays():
    scene = crt.Scene(crt.Sphere((0, 0, 0), 1))
    assert scene.cast_all([], (0, 0, 1)).point.shape == (0, 3)
    assert crt.Scene([]).cast_all((0, 0, 0), (0, 0, 1)).count == 0
    with pytest.raises(ValueError, match="directions must not be zero"):
        scene.cast_all((0, 0, 0), (0, 0, 0))
