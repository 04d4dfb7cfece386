"""Under default settings a picture is not blank, and a black one comes with its cause."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import crt
from crt.kernel import threads

pytestmark = pytest.mark.filterwarnings("error")

CLOUD = np.random.default_rng(0).normal(size=(1500, 3))
FAR = np.array((5e3, -9e4, 100))
ROOM = crt.Box((-3, -1, -3), (3, 2, 3))
INSIDE = crt.Camera((0, 0, 2.5), (0, 0, 0))


def instances(points):
    matrices = np.tile(np.eye(4), (len(points), 1, 1))
    matrices[:, :3, 3] = points
    return crt.Instances(crt.Box((0, 0, 0), (0.2, 0.2, 0.2)), matrices)


SHAPES = {
    "spheres": lambda points: crt.Spheres(points, 0.1),
    "cylinders": lambda points: crt.Cylinders(points, points + 0.2, 0.05),
    "instances": instances,
}


def picture(shapes, camera=None):
    return crt.render(shapes, camera, width=24, samples=2).pixels


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("strays", ([FAR], [FAR, -FAR, 9 * FAR], [FAR] * 200), ids=len)
def test_strays_move_neither_the_camera_nor_the_floor(kind, strays):
    clean, dirty = ([SHAPES[kind](p), crt.Floor()] for p in (CLOUD, np.vstack([CLOUD, strays])))
    with pytest.warns(UserWarning, match=rf" {len(strays)} stray.*scene\.bounds") as said:
        pixels = picture(dirty)
    assert len(said) == 1 and said[0].filename == __file__
    assert np.abs(pixels.astype(int) - picture(clean)).mean() < 2


@pytest.mark.parametrize("corners", (1, 3))
def test_a_stray_vertex_or_face_does_not_set_the_camera(corners):
    faces, moved = np.arange(1500).reshape(-1, 3), CLOUD.copy()
    moved[:corners] = FAR + CLOUD[:corners] / 100
    with pytest.warns(UserWarning, match="1 stray"):
        camera = crt.Camera.fit(crt.Mesh(moved, faces))
    assert camera.position == crt.Camera.fit(crt.Mesh(CLOUD, faces[1:])).position


def test_an_animation_warns_of_strays_once():
    frames = [(crt.Spheres(np.vstack([CLOUD, FAR])), None) for _ in range(3)]
    with pytest.warns(UserWarning, match="1 stray") as said:
        images = list(crt.render_frames(frames, width=24, channels="depth"))
    assert len(said) == 1 and np.isfinite(images[2].depth).mean() > 0.02


@pytest.mark.parametrize("count", (20, 200, 1500))
def test_strays_do_not_set_the_radius(count):
    dirty = crt.Spheres(np.vstack([CLOUD[:count], FAR]))
    assert dirty.radius == pytest.approx(crt.Spheres(CLOUD[:count]).radius, rel=0.3)


@pytest.mark.parametrize(
    "shapes",
    (
        crt.Spheres(np.vstack([CLOUD, CLOUD + FAR])),
        crt.Spheres(np.vstack([CLOUD, CLOUD[:25] + FAR])),
        crt.Spheres(np.vstack([CLOUD, FAR]), [0.1] * 1500 + [5]),
        [crt.Spheres(CLOUD), crt.Sphere(FAR, 0.1)],
        crt.Mesh(np.vstack([CLOUD, FAR + 9 * np.eye(3)]), np.arange(1503).reshape(-1, 3)),
    ),
    ids=("twins", "a small cluster", "one large sphere", "a shape of its own", "one large face"),
)
def test_two_far_apart_bodies_are_both_framed(shapes):
    pixels = crt.Camera.fit(shapes).project([(0, 0, 0), FAR])
    assert ((pixels > 0) & (pixels < (800, 600))).all()


@pytest.mark.parametrize("size", ((24, 18), (31, 13), (7, 30)))
def test_the_default_camera_is_the_fitted_one(size):
    scene, options = crt.Scene(crt.Spheres(CLOUD)), {"width": size[0], "height": size[1]}
    default, fitted = (
        crt.render(scene, camera, channels="depth", **options).depth
        for camera in (None, crt.Camera.fit(scene))
    )
    assert_array_equal(default, fitted)


@pytest.mark.parametrize(
    ("scene", "camera", "cause"),
    (
        (ROOM, INSIDE, "inside a closed shape"),
        (crt.Scene(crt.Spheres(CLOUD), crt.PointLight((10, 10, 10))), None, "strength=300"),
        ([crt.Spheres(CLOUD), crt.Sphere((0, 4, 0), 0.1, crt.Emissive())], None, "Studio"),
        (crt.Scene(ROOM, crt.DirectionalLight((0, -1, 0))), INSIDE, "reaches"),
    ),
)
def test_a_black_picture_names_its_cause(scene, camera, cause):
    with pytest.warns(UserWarning, match=f"almost black.*{cause}"):
        crt.render(scene, camera, width=64, samples=16)


def test_pictures_that_are_dark_on_purpose_do_not_warn():
    sun, afar = crt.DirectionalLight((0, 0, -1)), crt.Camera((0, 0, 30), (0, 0, 0))
    for scene in (
        crt.Scene(crt.Sphere((0, 0, 0), 1), sun),
        crt.Scene(crt.Sphere((0, 0, 0), 9), crt.DirectionalLight((1, 0, 1))),
        crt.Scene(crt.Sphere((0, 0, 0), 9, crt.Diffuse("black")), sun),
        crt.Scene(crt.Sphere((0, 0, 0), 9), sky=0),
        crt.Scene(crt.Sphere((0, 0, 0), 9), sky=0.02),
        crt.Spheres(CLOUD, 0.1, crt.Emissive()),
    ):
        assert crt.render(scene, afar, width=64, samples=4).pixels.mean() < 20


@pytest.mark.skipif(sys.platform != "linux", reason="only libgomp pins the thread that loads it")
@pytest.mark.parametrize("setting", ({"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "cores"}), ids=str)
def test_binding_openmp_leaves_every_core_usable(run_python, setting):
    code = """
        import os, crt
        crt.render(crt.Sphere((0, 0, 0), 1), width=200, samples=1)
        print(crt.kernel.default_threads(), len(os.sched_getaffinity(0)))
    """
    cores = threads.usable_cpus()
    expected = f"{min(cores, threads.cpu_quota())} {cores}"
    assert run_python(code, OMP_NUM_THREADS="", **setting) == expected


def test_the_three_faces_of_a_block_differ():
    image = crt.render(crt.Box((0, 0, 0), (1, 1, 1)), width=60)
    columns, rows = np.rint(image.camera.project((np.eye(3) + 1) / 2)).astype(int).T
    right, top, front = image.pixels[rows, columns, 1].astype(int)
    assert top - front > 12 and front - right > 20


def test_a_white_ball_stands_out_from_the_backdrop():
    image = crt.render(crt.Sphere((0, 0, 0), 1, color="white"), width=160)
    inside = image.alpha == 1
    rim = inside & ~np.all([np.roll(inside, 1 - 2 * (i % 2), i // 2) for i in range(4)], axis=0)
    assert image.pixels[rim].max() < 242 and np.median(image.pixels[inside]) > 200


@pytest.mark.parametrize("shading", ["whitted", "ao", "path"])
@pytest.mark.parametrize("size", [(1, 1, 1), (0.2, 3, 0.2), (5, 0.3, 1)])
def test_the_shadow_on_a_floor_ends_inside_the_frame(size, shading):
    block = crt.Box((0, 0, 0), size)
    image = crt.render([block, crt.Floor()], width=120, shading=shading, samples=32)
    bare = crt.render(block, image.camera, shading=shading, samples=32)
    assert (image.pixels.astype(int) - bare.pixels).min() < -25
    assert min(image.pixels[[0, -1]].min(), image.pixels[:, [0, -1]].min()) >= 253
