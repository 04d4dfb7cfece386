"""Animations come lazily and in order, and their automatic choices hold still."""

import gc
import itertools
import pickle
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import crt

POINTS = np.random.default_rng(0).normal(size=(50, 3))
QUICK = {"width": 48, "samples": 2}


def drifting(step):
    return POINTS * (1 + 0.2 * step) + (0, 0.1 * step, 0)


def assert_same(images, expected):
    for image, other in zip(images, expected, strict=True):
        assert_array_equal(image.linear, other.linear)


def test_frames_equal_single_renders():
    options = {**QUICK, "up": (0, 0, 1), "outline": 1, "seed": 4, "region": (3, 4, 40, 30)}
    pairs = [(crt.Spheres(drifting(i), 0.3), crt.Camera((9, i, 2), (0, 0, 0))) for i in range(3)]
    assert_same(crt.render_frames(pairs, **options), [crt.render(*p, **options) for p in pairs])


def test_frames_are_read_only_as_images_are_asked_for():
    steps = itertools.count()
    images = crt.render_frames(((crt.Spheres(drifting(i)), None) for i in steps), **QUICK)
    assert next(steps) == 0
    next(images)
    assert next(steps) == 2


def test_an_executor_reads_only_a_few_frames_ahead():
    steps = itertools.count()
    with ThreadPoolExecutor(2) as pool:
        frames = ((crt.Spheres(POINTS), None) for _ in steps)
        next(crt.render_frames(frames, executor=pool, **QUICK))
    assert next(steps) <= 8


@pytest.mark.parametrize("camera", [lambda shapes: None, crt.Camera.fit], ids=["none", "fitted"])
@pytest.mark.parametrize("wrap", [list, crt.Scene, crt.Group])
def test_camera_radius_and_floor_are_those_of_the_first_frame(wrap, camera):
    def staged(step, radius=None, height=None):
        return wrap([crt.Spheres(drifting(step), radius), crt.Floor(height)])

    first = crt.Spheres(POINTS)
    fitted = crt.Camera.fit([first, crt.Floor()])
    expected = [
        crt.render(staged(i, first.radius, first.bounds[0, 1]), fitted, **QUICK) for i in range(3)
    ]
    assert_same(
        crt.render_frames(((s, camera(s)) for s in map(staged, range(3))), **QUICK), expected
    )


@pytest.mark.parametrize("camera", [lambda shapes: None, crt.Camera.fit], ids=["none", "fitted"])
@pytest.mark.parametrize("wrap", [list, crt.Scene, crt.Group])
def test_the_camera_and_floor_of_a_list_hold_all_its_frames(wrap, camera):
    def staged(step, radius=None, height=None):
        return wrap([crt.Spheres(drifting(step), radius), crt.Floor(height)])

    radius = crt.Spheres(POINTS).radius
    everything = crt.Group([crt.Spheres(drifting(step), radius) for step in range(3)])
    fitted = crt.Camera.fit([everything, crt.Floor()])
    expected = [
        crt.render(staged(i, radius, everything.bounds[0, 1]), fitted, **QUICK) for i in range(3)
    ]
    assert_same(
        crt.render_frames([(s, camera(s)) for s in map(staged, range(3))], **QUICK), expected
    )


def test_one_camera_for_a_whole_list_keeps_its_subject():
    clouds = [crt.Spheres(drifting(step), 0.2) for step in range(3)]
    pairs = [(cloud, crt.Camera.fit(clouds[0])) for cloud in clouds]
    assert_same(crt.render_frames(pairs, **QUICK), [crt.render(*p, **QUICK) for p in pairs])


def test_arrows_keep_their_first_radius():
    fields = [crt.Arrows(POINTS, POINTS * length) for length in (0.5, 1)]
    *_, last = crt.render_frames(((field, None) for field in fields), **QUICK)
    steady = crt.Arrows(POINTS, POINTS, fields[0].radius)
    assert (
        np.abs(last.linear - crt.render(steady, crt.Camera.fit(fields[0]), **QUICK).linear).max()
        < 1e-3
    )


def test_empty_frames_settle_nothing():
    clouds = [crt.Spheres(points) for points in (POINTS[:0], POINTS, drifting(2))]
    blank, *images = crt.render_frames([(cloud, None) for cloud in clouds], **QUICK)
    assert (blank.pixels == 255).all()
    assert_same(images, crt.render_frames([(cloud, None) for cloud in clouds[1:]], **QUICK))


def test_a_shape_that_starts_empty_takes_its_radius_when_it_appears():
    box = crt.Wireframe([(-3, -3, -3), (3, 3, 3)])
    frames = [([box, crt.Spheres(points)], None) for points in (POINTS[:0], POINTS, drifting(1))]
    radius = crt.Spheres(POINTS).radius
    expected = [
        crt.render([box, crt.Spheres(points, radius)], crt.Camera.fit(box), **QUICK)
        for points in (POINTS, drifting(1))
    ]
    assert_same(list(crt.render_frames(iter(frames), **QUICK))[1:], expected)


@pytest.mark.parametrize("start", ["another kind", "clipped and empty"])
def test_a_radius_comes_from_the_first_shape_of_its_kind_that_shows(start):
    def staged(points, radius=None):
        spheres = crt.Spheres(points, radius)
        return spheres if start == "another kind" else spheres.clipped((0, 0, 0), (1, 0, 0))

    first = crt.Wireframe([(0, 0, 0), (1, 1, 1)]) if start == "another kind" else staged(POINTS[:0])
    camera, radius = crt.Camera((9, 1, 2), (0, 0, 0)), crt.Spheres(POINTS).radius
    frames = [(shape, camera) for shape in (first, staged(POINTS), staged(drifting(4)))]
    expected = [crt.render(staged(p, radius), camera, **QUICK) for p in (POINTS, drifting(4))]
    assert_same(list(crt.render_frames(frames, **QUICK))[1:], expected)


@pytest.mark.parametrize("starts_empty", [False, True])
def test_instances_keep_the_first_radius_of_their_shape(starts_empty):
    def staged(points, radius=None):
        matrices = [np.eye(4), np.diag([1, -2, 1, 1])]
        copies = crt.Instances(crt.Spheres(points, radius), matrices, color=["red", "blue"])
        return copies.transformed(np.diag([1, 1, 0.5, 1]))

    camera, radius = crt.Camera((9, 1, 2), (0, 0, 0)), crt.Spheres(POINTS).radius
    clouds = [POINTS[:0]] * starts_empty + [POINTS, drifting(4)]
    *_, last = crt.render_frames([(staged(points), camera) for points in clouds], **QUICK)
    assert_same([last], [crt.render(staged(drifting(4), radius), camera, **QUICK)])


def test_an_earlier_render_of_a_scene_does_not_change_its_frame():
    def frames():
        scenes = (crt.Scene([crt.Sphere((0, y, 0), 1), crt.Floor()]) for y in (1, 0))
        return [(scene, crt.Camera((0, 5, 7), (0, 0, 0))) for scene in scenes]

    used = frames()
    crt.render(*used[0], **QUICK)
    assert_same(crt.render_frames(used, **QUICK), crt.render_frames(frames(), **QUICK))


def test_the_floor_of_an_animation_survives_passing_between_workers():
    class Relay(ThreadPoolExecutor):
        def submit(self, function, *arguments):
            for _ in range(2):
                arguments = pickle.loads(pickle.dumps(arguments))
            return super().submit(function, *arguments)

    frames = [(crt.Scene([crt.Sphere((0, y, 0), 1), crt.Floor()]), None) for y in (1, 0)]
    with Relay(1) as pool:
        relayed = crt.render_frames(frames, executor=pool, **QUICK)
        assert_same(relayed, crt.render_frames(frames, **QUICK))


def test_cameras_fitted_to_different_things_on_purpose_keep_their_subjects():
    left, right = crt.Sphere((-3, 0, 0), 1, color="red"), crt.Sphere((3, 0, 0), 1, color="blue")
    pairs = [([left, right], crt.Camera.fit(ball.bounds)) for ball in map(crt.Group, (left, right))]
    assert_same(crt.render_frames(pairs, **QUICK), [crt.render(*p, **QUICK) for p in pairs])


def test_a_turntable_builds_its_scene_once(monkeypatch):
    builds, build = [], crt.Scene.__init__
    monkeypatch.setattr(crt.Scene, "__init__", lambda *a, **k: builds.append(build(*a, **k)))
    shapes = [crt.Spheres(POINTS), crt.Floor()]
    cameras = [crt.Camera.fit(shapes, any_angle=True).orbit(turn) for turn in (0, 90, 180)]
    images = list(crt.render_frames([(shapes, camera) for camera in cameras], **QUICK))
    assert len(builds) == 1
    assert_same(images, [crt.render(shapes, camera, **QUICK) for camera in cameras])


@pytest.mark.parametrize("threads", [0, 2])
def test_memory_stays_level_over_a_long_trajectory(threads):
    alive = weakref.WeakSet()

    def frames():
        for step in range(300):
            cloud = crt.Spheres(np.tile(POINTS, (10, 1)) + step / 1000, 0.1)
            alive.add(cloud)
            yield [cloud, crt.Floor()], None

    used = []
    tracemalloc.start()
    try:
        with ThreadPoolExecutor(2) as pool:
            images = crt.render_frames(
                frames(), executor=pool if threads else None, width=8, samples=1
            )
            for step, _ in enumerate(images):
                assert len(alive) <= 12
                if step in (50, 280):
                    gc.collect()
                    used.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert used[1] - used[0] < 500_000  # the frames in between hold 2.8 MB of centres


@pytest.mark.parametrize(
    ("options", "error", "name"),
    [
        ({"shading": "toon"}, ValueError, "shading"),
        ({"sample": 3}, TypeError, "sample"),
        ({"camera": crt.Camera()}, TypeError, "camera"),
        ({"width": 0}, ValueError, "width"),
        ({"progress": "yes"}, TypeError, "progress"),
        ({"executor": 4}, TypeError, "executor"),
    ],
)
def test_bad_options_fail_before_any_frame(options, error, name):
    with pytest.raises(error, match=name):
        crt.render_frames([], **options)


def test_a_bad_frame_is_named():
    cloud = crt.Spheres(POINTS)
    with pytest.raises(TypeError, match=r"frames\[1\].*pair"):
        list(crt.render_frames([(cloud, None), cloud], **QUICK))
