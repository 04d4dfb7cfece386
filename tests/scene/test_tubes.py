"""Tubes against float64 swept spheres, and the ways to give their radii and colours."""

import pickle

import numpy as np
import pytest
from implicit import assert_surface_is, crossings, rays_through, round_cones

import crt

pytestmark = pytest.mark.kernel
LINES = np.array([[(x, y, 0) for x in (0, 1, 2)] for y in (0, 1)], float)


def helix(count, turns=1):
    angles = np.linspace(0, 2 * np.pi * turns, count)
    return np.column_stack([np.cos(angles), np.sin(angles), angles / 5])


def solid(line, radii):
    return round_cones(line[:-1], line[1:], radii[:-1], radii[1:])


def from_above(shape, x, y):
    return crt.Scene(shape).cast(np.stack(np.broadcast_arrays(x, y, 5), -1), (0, 0, -1))


def albedo(shape, x, y):
    camera = crt.Camera.orthographic((x, y, 5), (x, y, 0), (0, 1, 0), 1e-3)
    return crt.render(shape, camera, width=1, height=1, channels=("albedo",)).albedo[0, 0]


@pytest.mark.parametrize(
    ("line", "radii"),
    (
        (helix(6), np.full(6, 0.3)),
        (helix(6), np.array([0, 0.4, 0.1, 0.3, 0.5, 0])),
        (helix(12, 0.25), np.linspace(0.3, 0.4, 12)),  # The segments are shorter than the radius.
        (np.array([(-1, 0, 0), (1, 0, 0), (0.7, 0.2, 0)]), np.full(3, 0.3)),  # a short hairpin
        (np.array([(-1, 0, 0), (1, 0, 0), (1.01, 0.01, 0)]), np.full(3, 0.3)),
        (np.array([(0, 0, 0), (0.2, 0, 0), (1, 1, 0)]), np.array([0.1, 0.6, 0.2])),  # swallowed
        (np.array([(1, 0, 0), (0, 1, 0), (-1, -1, 0), (1, 0, 0)]), np.full(4, 0.2)),  # a loop
    ),
)
def test_a_line_is_one_surface_around_its_swept_spheres(line, radii):
    rays = rays_through(np.random.default_rng(0), line, 400, 0.25)
    assert_surface_is(solid(line, radii), crt.Scene(crt.Tubes(line, radii)), *rays)


def test_tangled_lines_have_no_holes():
    rng = np.random.default_rng(1)
    line, radii = rng.normal(0, 0.15, (12, 3)).cumsum(axis=0), rng.uniform(0.05, 0.4, 12)
    origins, directions = rays_through(rng, line, 2000, 0.03)
    hits = crt.Scene(crt.Tubes(line, radii)).cast(origins, directions)
    assert hits.front_face.all()
    assert np.abs(solid(line, radii)(hits.point)).max() < 1e-4


def test_rays_from_the_surface_do_not_hit_it_again():
    scene = crt.Scene(crt.Tubes(helix(40, 0.5), np.linspace(0.1, 0.2, 40)))
    hits = scene.cast(*rays_through(np.random.default_rng(0), helix(40, 0.5), 3000, 0.02))
    assert scene.cast(hits.point, hits.normal).t.min() > 0.5
    assert 0.18 < np.median(scene.cast(hits.point, -hits.normal).t) < 0.4


def test_a_see_through_joint_has_no_bead():
    tube = crt.Tubes(LINES[0], 0.3, color=(0, 0, 0, 0.5))
    x = np.linspace(0.5, 1.5, 40)
    rays, *_ = crossings(crt.Scene(tube), np.c_[x, 0 * x, 0 * x + 5], np.tile((0, 0, -1), (40, 1)))
    assert (np.bincount(rays) == 2).all()


@pytest.mark.parametrize(
    ("radius", "expected"),
    (
        (0.2, (0.2, 0.2)),
        ((0.1, 0.3), (0.1, 0.3)),
        (np.array([(0.1, 0.2, 0.1), (0.1, 0.4, 0.1)]), (0.2, 0.4)),
        ([(0.1, 0.2, 0.1), (0.1, 0.4, 0.1)], (0.2, 0.4)),
        ((0.1, 0.2, 0.1, 0.1, 0.4, 0.1), (0.2, 0.4)),
    ),
)
def test_a_radius_is_for_all_by_line_or_by_point(radius, expected):
    hits = from_above(crt.Tubes(LINES, radius), 1, (0, 1))
    assert 5 - hits.t == pytest.approx(expected, abs=1e-5)
    assert hits.primitive_id.tolist() == [0, 1]


def test_colours_of_lines_and_points_take_every_spelling():
    by_line = crt.Tubes(LINES, 0.1, color=[((1, 0, 0), 1), ("blue", 1)])
    assert albedo(by_line, 1.5, 1) == pytest.approx((0, 0, 1))
    by_point = crt.Tubes(LINES, 0.1, color=[["red", (0, 1, 0), "red"], ["blue"] * 3])
    assert albedo(by_point, 1, 0) == pytest.approx((0, 1, 0), abs=1e-3)


@pytest.mark.parametrize("smooth", (False, True))
def test_colours_are_by_line_or_blended_between_points(smooth):
    by_line = crt.Tubes(LINES, 0.1, color=["red", "blue"], smooth=smooth)
    assert albedo(by_line, 1.5, 1) == pytest.approx((0, 0, 1))
    nested = np.array([np.ones((3, 3)), np.eye(3)])
    for color in (nested, list(nested), nested.reshape(6, 3), crt.linear(nested)):
        tubes = crt.Tubes(list(LINES), 0.1, color=color, smooth=smooth)
        assert albedo(tubes, 1.25, 1) == pytest.approx((0, 0.75, 0.25), abs=1e-3)
        assert albedo(tubes, 2.05, 1) == pytest.approx((0, 0, 1), abs=1e-3)


@pytest.mark.parametrize("smooth", (False, True))
def test_empty_lines_lone_points_and_repeats_keep_their_ids(smooth):
    lines = [[], [(0, 0, 0)], [(2, 0, 0)] * 3, [(4, 0, 0), (5, 0, 0), (5, 0, 0), (6, 0, 0)]]
    tubes = crt.Tubes(lines, 0.5, [crt.Diffuse(i / 4) for i in range(4)], smooth=smooth)
    hits = from_above(pickle.loads(pickle.dumps(tubes)), (0, 2, 4.5, 5.5), 0)
    assert len(tubes) == 4 and hits.primitive_id.tolist() == [1, 2, 3, 3]
    assert hits.t == pytest.approx(4.5)
    assert np.isinf(from_above(crt.Tubes([], smooth=smooth), 0, 0).t)


def test_a_smooth_loop_through_points_of_a_circle_is_a_torus():
    angles = np.radians([0, 30, 75, 100, 150, 200, 250, 310, 0])
    ring = crt.Tubes(np.c_[np.cos(angles), np.sin(angles), 0 * angles], 0.1, smooth=True)
    around = np.linspace(0, 2 * np.pi, 200)
    assert from_above(ring, np.cos(around), np.sin(around)).t == pytest.approx(4.9, abs=2e-3)


def test_tubes_move_and_mirror_as_their_points_do():
    matrix = np.array([(-2, 0, 0, 1e6), (0, 2, 0, 0), (0, 0, 2, 0), (0, 0, 0, 1)])
    tubes = crt.Tubes(LINES, (0.1, 0.2)).transformed(matrix)
    assert tubes.bounds == pytest.approx(np.array([(1e6 - 4.4, -0.2, -0.4), (1e6 + 0.4, 2.4, 0.4)]))
    assert from_above(tubes, 1e6 - 3, (0, 2)).t == pytest.approx((4.8, 4.6))


def test_the_automatic_radius_scales_with_the_lines():
    assert crt.Tubes(LINES * 1e-9).radius == pytest.approx(crt.Tubes(LINES).radius * 1e-9, abs=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    (
        ({"lines": np.zeros((2, 3, 2))}, r"lines must have shape"),
        ({"lines": [np.zeros((2, 3)), np.zeros((2, 2))]}, r"lines\[1\] must have shape"),
        ({"lines": LINES * np.nan}, "lines.*must be finite"),
        ({"radius": (1, 2, 3, 4)}, "2 lines or one for each of the 6 points"),
        ({"radius": [(1, 2, 3), (1, 2)]}, r"radius\[1\].*3 points"),
        ({"radius": -1}, "radius must be finite, from 0"),
        ({"color": np.zeros((5, 3))}, "2 lines or one for each of the 6 points"),
        ({"color": np.zeros((3, 2, 3))}, "color has values for 3 lines"),
    ),
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        crt.Tubes(**{"lines": LINES, **arguments})
