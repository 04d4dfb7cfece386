"""Cameras, and the data channels that they give."""

import itertools
import pickle

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import DATA_CHANNELS, models, placing, poses, scene_of

import crt

pytestmark = pytest.mark.filterwarnings("error")

POSE = poses(np.random.default_rng(0), 1, 1, stretched=False)[0]
POSE[:3, 3] = 4 * POSE[:3, 2]  # so that an OpenGL camera looks at the origin
WORLD_TO_CAMERA = np.linalg.inv(POSE * (1, -1, -1, 1))
K = np.array([(70, 3, 30.2), (0, 60, 20.7), (0, 0, 1)])
CAMERAS = {
    "perspective": crt.Camera((1, 2, 4), (0, 0.1, 0), up=(0.3, 1, 0)),
    "lens": crt.Camera((1, 2, 4), (0, 0, 0), aperture=0.5, focus_distance=2),
    "inside": crt.Camera((0.1, 0, 0), (1, 0, 1), fov=150),
    "far": crt.Camera((100, 200, 400), (0, 0, 0), fov=0.3),
    "orthographic": crt.Camera.orthographic((1, 2, 4), (0, 0, 0), (0, 0, 1), 3),
    "far orthographic": crt.Camera.orthographic((100, 200, 400), (0, 0, 0), height=3),
    "opencv": crt.Camera.from_opencv(K, WORLD_TO_CAMERA, (64, 48)),
    "opengl": crt.Camera.from_opengl(POSE, 50),
    "fitted": crt.Camera.fit([(-1, -1, -1), (1, 1, 1)]),
    "orbited": crt.Camera((1, 2, 4), (0, 0, 0)).orbit(70),
    "over the pole": crt.Camera.fit([(-1, -1, -1), (1, 1, 1)], "top").orbit(20, 30),
}


def pixel_grid(width, height):
    return np.moveaxis(np.indices((height, width))[::-1], 0, -1)


@pytest.mark.parametrize("name", CAMERAS)
def test_channels_agree_with_a_cast_of_the_cameras_rays(name):
    camera, scene = CAMERAS[name], scene_of(models("group", 60) + models("ellipsoids", 20))
    image = crt.render(scene, camera, width=64, height=48, channels=DATA_CHANNELS)
    origins, directions = camera.rays(64, 48)
    hits = scene.cast(origins, directions)
    same = np.all([getattr(image, name) == getattr(hits, name) for name in oracle.IDS], axis=0)
    assert same.mean() > 0.998 and hits.hit.mean() > 0.1
    assert_allclose(np.linalg.norm(directions, axis=2), 1, 1e-6)
    assert_allclose(image.distance[same], hits.t[same], atol=1e-3)
    assert_allclose(image.position[same], hits.point[same], atol=1e-3)
    assert_allclose(image.normal[same], hits.normal[same], atol=0.02)

    seen = image.object_id >= 0
    forward = np.asarray((camera.look_at - camera.position).normalized())
    assert_allclose(image.depth[seen], ((image.position - origins) @ forward)[seen], 1e-4, 1e-5)
    pixels = camera.project(image.position, 64, 48)
    assert_allclose(pixels[seen], pixel_grid(64, 48)[seen], atol=0.01)
    assert np.isnan(pixels[~seen]).all()
    assert np.isnan(camera.project(camera.position - forward, 64, 48)).all()


@pytest.mark.parametrize("name", sorted(set(CAMERAS) - {"lens"}))
def test_one_sample_of_colour_goes_through_the_pixel_centre(name):
    options = {"shading": "mask", "samples": 1, "channels": ("color", "depth")}
    image = crt.render(scene_of(models("group", 60)), CAMERAS[name], width=64, **options)
    assert_array_equal(image.linear[..., 0], image.depth < np.inf)


def test_each_channel_alone_equals_it_among_the_rest():
    scene = scene_of(models("group", 60))
    together = crt.render(scene, width=40, samples=2, channels=("color", *DATA_CHANNELS))
    for name in DATA_CHANNELS:
        alone = crt.render(scene, width=40, channels=name)
        assert alone.channels == (name,)
        assert_array_equal(getattr(alone, name), getattr(together, name))
        with pytest.raises(AttributeError, match="'color' in channels"):
            _ = alone.pixels


def test_the_types_of_channels_and_their_values_on_a_miss():
    ball = crt.Sphere((0, 0, -9), 1, color=crt.linear((0.1, 0.2, 0.3)))
    image = crt.render(ball, crt.Camera(), width=9, height=9, channels=DATA_CHANNELS)
    expected = {
        "depth": (np.float32, 8, np.inf),
        "distance": (np.float32, 8, np.inf),
        "position": (np.float64, (0, 0, -8), np.nan),
        "normal": (np.float32, (0, 0, 1), 0),
        "albedo": (np.float32, (0.1, 0.2, 0.3), 0),
        **dict.fromkeys(oracle.IDS, (np.int32, 0, -1)),
    }
    for name, (dtype, middle, miss) in expected.items():
        channel = getattr(image, name)
        assert channel.dtype == dtype
        assert_allclose(channel[4, 4], middle, atol=1e-6)
        assert_array_equal(channel[0, 0], miss)


@pytest.mark.parametrize("up", (*np.eye(3), *-np.eye(3)), ids=str)
def test_looking_along_up(up):
    cube = crt.Box((0, 0, 0), (1, 1, 1))
    for make, side in itertools.product((crt.Camera, crt.Camera.orthographic), (1.5, -1.5)):
        camera = make(0.5 + side * up, (0.5, 0.5, 0.5), up)
        image = crt.render(cube, camera, width=9, height=9, channels="depth")
        assert image.depth[4, 4] == pytest.approx(1)


def test_an_eye_at_its_target_is_an_error():
    for make in crt.Camera, crt.Camera.orthographic:
        with pytest.raises(ValueError, match="look_at must differ from position"):
            make((1, 2, 3), (1, 2, 3))


@pytest.mark.parametrize("up", ((0, 1, 0), (0, 0, 1)))
def test_the_scenes_up_is_on_top_and_space_is_right_handed(up):
    back = np.cross((1, 0, 0), up)
    balls = crt.Spheres([up, (1, 0, 0)], 0.3)
    options = {"width": 5, "height": 5, "channels": "primitive_id", "up": up}
    ids = crt.render(balls, crt.Camera.orthographic(5 * back, (0, 0, 0), height=5), **options)
    assert (ids.primitive_id[1, 2], ids.primitive_id[2, 3]) == (0, 1)


def test_an_opencv_camera_puts_pixel_centres_on_whole_numbers():
    camera = crt.Camera.from_opencv([(100, 0, 32), (0, 100, 24), (0, 0, 1)], np.eye(4), (64, 48))
    cover = crt.render(crt.Sphere((0.2, 0.1, 2), 0.02), camera, shading="mask", samples=256).alpha
    assert cover.shape == (48, 64)
    centroid = np.tensordot(cover, pixel_grid(64, 48)) / cover.sum()
    assert_allclose(centroid, (42, 29), atol=0.02)


def test_depth_is_along_the_axis_and_distance_along_the_ray():
    camera = crt.Camera.from_opencv([(2, 0, 1), (0, 2, 1), (0, 0, 1)], np.eye(4), (3, 3))
    image = crt.render(crt.Plane((0, 0, 2), (0, 0, 1)), camera, channels=("depth", "distance"))
    assert_allclose(image.depth, 2, 1e-6)
    assert_allclose(image.distance[::2, ::2], 2.449490, 1e-6)


def test_an_opencv_camera_projects_by_its_matrices():
    points = np.random.default_rng(0).uniform(-1, 1, (50, 3))
    projected = (points @ WORLD_TO_CAMERA[:3, :3].T + WORLD_TO_CAMERA[:3, 3]) @ K.T
    expected = projected[:, :2] / projected[:, 2:]
    assert_allclose(CAMERAS["opencv"].project(points), expected)
    assert_allclose(CAMERAS["opencv"].project(points, 128, 96), 2 * expected + 0.5)
    with pytest.raises(ValueError, match="aspect"):
        crt.render([], CAMERAS["opencv"], width=64, height=64)


def test_an_opengl_camera_looks_down_its_minus_z():
    expected = crt.Camera(POSE[:3, 3], (0, 0, 0), POSE[:3, 1], fov=50).rays(8, 6)
    assert_allclose(CAMERAS["opengl"].rays(8, 6), expected, atol=1e-6)


def test_channels_are_never_blended():
    shapes = [
        crt.Triangle((-1, -1, -1), (1, -1, -1), (-1, 0.9, -1)),
        crt.Sphere((0, 0, 9), 1),
        crt.Plane((0, 0, -3), (0, 0, 1)),
    ]
    channels = "color", "depth", "object_id", "normal"
    image = crt.render(shapes, crt.Camera(), width=32, samples=64, channels=channels)
    assert set(image.object_id.flat) == {0, 2}
    assert_allclose(image.depth, image.object_id + 1, 1e-6)
    assert_allclose(np.linalg.norm(image.normal, axis=2), 1, 1e-6)


def test_a_lens_blurs_by_its_diameter():
    """A point at half the focus distance spreads over a disc as wide as the lens."""
    camera = crt.Camera(fov=np.degrees(0.02), aperture=2, focus_distance=400)
    options = {"shading": "mask", "width": 64, "height": 64, "samples": 1024}
    offsets = np.sum((pixel_grid(64, 64) - 31.5) ** 2, axis=2) / 8**2
    for depth, blur in (400, 0), (200, 1):
        cover = crt.render(crt.Sphere((0, 0, -depth), depth / 1600), camera, **options).alpha
        spread = np.sum(cover * offsets) / cover.sum()
        assert spread == pytest.approx((blur**2 + 0.25**2) / 2, abs=0.01)


def test_orbit_turns_counter_clockwise_about_up():
    assert_allclose(crt.Camera((1, 1, 5), (1, 0, 0)).orbit(90).position, (6, 1, 0), atol=1e-12)
    camera = crt.Camera((0, -5, 1), (0, 0, 0))
    turned = camera.orbit(40).orbit(50).rays(4, 3, up=(0, 0, 1))
    assert_allclose(turned, crt.Camera((5, 0, 1), (0, 0, 0), (0, 0, 1)).rays(4, 3), atol=1e-6)


def test_a_missing_side_keeps_the_aspect():
    for size, shape in ({}, (600, 800)), ({"width": 40}, (30, 40)), ({"height": 6}, (6, 8)):
        assert crt.render([], channels="depth", **size).depth.shape == shape


def test_the_last_pixels_of_the_largest_image():
    width, height = 1 << 16, 1 << 13
    camera = crt.Camera.orthographic(
        (width / 2, height / 2, 5), (width / 2, height / 2, 0), height=height
    )
    corner = crt.Quad((width - 2, -1, 0), (9, 0, 0), (0, 2, 0))
    options = {"shading": "mask", "samples": 1, "channels": ("color", "object_id")}
    region = width - 3, height - 2, width, height
    image = crt.render(corner, camera, width=width, height=height, region=region, **options)
    assert image.alpha.tolist() == (image.object_id + 1).tolist() == [[0, 0, 0], [0, 1, 1]]


def _reach(camera, points, width, height):
    """How far toward each edge the points come, as a share of the way: (2, 2)."""
    pixels = camera.project(points, width, height)
    shares = (pixels + 0.5) / (width, height) * 2 - 1
    return np.array([-shares.min(axis=0), shares.max(axis=0)])


@pytest.mark.parametrize("orthographic", (False, True))
@pytest.mark.parametrize("up", ((0, 1, 0), (0, 0, 1), (-1, 0, 0), (1, 1, 1)), ids=str)
@pytest.mark.parametrize("proportions", ((1, 1, 1), (1, 0, 1), (1, 1, 0), (0.01, 1, 0.01)), ids=str)
def test_fit_is_tight_at_any_aspect_and_scale(proportions, up, orthographic):
    cloud = np.random.default_rng(0).normal(size=(300, 3)) * proportions
    for scale, shift in (1, 0), (1e-9, 0), (1e9, 0), (1, 1e7):
        points = cloud * scale + shift
        scene = crt.Scene(crt.Mesh(points, np.arange(300).reshape(-1, 3)), up=up)
        camera = crt.Camera.fit(scene, margin=0.1, orthographic=orthographic)
        for size in (400, 300), (1000, 100), (100, 1000):
            reach = _reach(camera, points, *size)
            assert_allclose(reach.max(axis=1), 1 / 1.2, 1e-4)


def test_the_default_camera_leaves_its_margin_around_spheres():
    cloud = crt.Spheres(np.random.default_rng(0).normal(size=(30, 3)), 0.3)
    for size in (330, 110), (110, 330):
        rows, columns = np.nonzero(
            crt.render(cloud, width=size[0], height=size[1], channels="depth").depth < np.inf
        )
        tight = rows if size[1] == 110 else columns
        assert_allclose((tight.min(), tight.max()), (5, 104), atol=1)


def test_view_from_points_at_the_camera():
    camera = crt.Camera.fit(iter([crt.Sphere((5, 5, 5), 1)]), (0, 3, 4))
    assert_allclose((camera.position - camera.look_at).normalized(), (0, 0.6, 0.8), atol=1e-12)


@pytest.mark.parametrize("orthographic", (False, True))
def test_any_angle_leaves_room_to_orbit(orthographic):
    box = crt.Box((0, 0, 0), (5, 1, 0.2)).transformed(placing(1, 100))
    camera = crt.Camera.fit(box, margin=0, orthographic=orthographic, any_angle=True)
    reaches = [_reach(camera.orbit(angle), box.vertices, 400, 300) for angle in range(0, 360, 5)]
    assert 0.9 < np.max(reaches) <= 1


@pytest.mark.parametrize("seed", range(20))
def test_the_default_view_never_sees_a_tilted_sheet_edge_on(seed):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    camera = crt.Camera.fit(crt.Spheres(rng.random((500, 2)) @ axes[:2], 0.003))
    assert abs((camera.position - camera.look_at).normalized().dot(axes[2])) > 0.3


@pytest.mark.parametrize("region", (None, (3, 10, 40, 31)))
@pytest.mark.parametrize("name", [None, *CAMERAS])
def test_an_images_camera_agrees_with_its_pixels(name, region):
    scene = scene_of(models("group", 60), up=(0, 0, 1))
    image = crt.render(scene, CAMERAS.get(name), width=48, region=region, channels="position")
    camera, seen = pickle.loads(pickle.dumps(image)).camera, ~np.isnan(image.position[..., 0])
    assert camera.size == (image.width, image.height) and seen.any()
    assert_allclose(camera.project(image.position)[seen], pixel_grid(*camera.size)[seen], atol=0.01)
    assert (scene.cast(*camera.rays()).hit == seen).mean() > 0.995
    assert_allclose(eval(repr(camera)).rays(), camera.rays(), atol=1e-6)


@pytest.mark.parametrize("name", CAMERAS)
def test_a_repr_is_python_for_the_same_view(name):
    camera = CAMERAS[name]
    assert_allclose(eval(repr(camera)).rays(8, 6), camera.rays(8, 6), atol=1e-6)
    assert eval(repr(camera)).aperture == camera.aperture


@pytest.mark.parametrize("name", [name for name in CAMERAS if "orthographic" not in name])
def test_matrices_go_out_as_they_come_in(name):
    camera, points = CAMERAS[name], np.random.default_rng(0).uniform(0.5, 1, (9, 3))
    k, matrix = camera.to_opencv(128, 96)
    projected = (points @ matrix[:3, :3].T + matrix[:3, 3]) @ k.T
    assert_allclose(projected[:, :2] / projected[:, 2:], camera.project(points, 128, 96))
    if name != "opencv":
        again = crt.Camera.from_opengl(camera.to_opengl(), camera.fov)
        assert_allclose(again.rays(8, 6), camera.rays(8, 6), atol=1e-6)


def test_a_fitted_orthographic_height_is_the_pictures():
    ball = crt.Sphere((0, 0, 0), 1)
    camera = crt.Camera.fit(ball, margin=0, orthographic=True)
    for width, height, expected in (40, 20, 2), (10, 30, 6):
        image = crt.render(ball, camera, width=width, height=height, channels="depth")
        assert image.camera.height == pytest.approx(expected)


def test_elevation_raises_the_camera():
    camera = crt.Camera((0, 0, 2), (0, 0, 0)).orbit(90, elevation=30)
    assert_allclose(camera.position, (3**0.5, 1, 0), atol=1e-12)


def test_named_views_follow_up():
    for name, toward in ("top", (0, 0, 1)), ("front", (0, -1, 0)), ("left", (-1, 0, 0)):
        camera = crt.Camera.fit(crt.Sphere((0, 0, 0), 1), name, up=(0, 0, 1))
        assert_allclose(camera.position.normalized(), toward, atol=1e-12)


@pytest.mark.parametrize("orthographic", (False, True))
def test_fov_keeps_the_fit_and_zoom_magnifies_it(orthographic):
    box = crt.Box((0, 0, 0), (1, 2, 3))
    for fov, zoom in (10, 1), (70, 1), (30, 2.5):
        camera = crt.Camera.fit(box, margin=0, orthographic=orthographic, fov=fov, zoom=zoom)
        assert _reach(camera, box.vertices, 400, 300).max() == pytest.approx(zoom)


@pytest.mark.parametrize("up", ((0, 1, 0), (0, 0, 1), (1, 0, 0)), ids=str)
def test_a_fit_holds_everything_at_any_aspect_without_holding_the_scene(up):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(3000, 3))
    camera = crt.Camera.fit(crt.Spheres(points, 0), margin=0)
    assert len(pickle.dumps(camera)) < 5000
    for width, height in rng.integers(50, 500, (20, 2)).tolist():
        settled = crt.render([], camera, width=width, height=height, up=up, channels="depth").camera
        assert (0.5 if up[0] else 0.97) < _reach(settled, points, width, height).max() <= 1 + 1e-9
