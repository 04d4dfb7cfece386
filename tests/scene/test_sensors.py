"""Lenses, panoramas and cameras from rays, against OpenCV, closed forms and `scene.cast`."""

import pickle

import numpy as np
import pytest

import crt

SIZE = 161, 119
K = np.array([(110, 0, 83.5), (0, 105, 57.25), (0, 0, 1)])
WIDE = np.array([(40, 0, 79.5), (0, 41, 60.25), (0, 0, 1)])
RATIONAL = 0.54, -2.6, 7e-4, -2e-4, 1.5, 0.42, -2.42, 1.43
LENSES = {
    "four": (K, (0.1, 0.02, 0.004, -0.003), False),
    "barrel": (K, (-0.28, 0.07, 2e-4, 2e-5, 0), False),
    "folding": (K, (-0.35, 0.02, 0.002, 0.001, 0), False),
    "rational": (K, RATIONAL, False),
    "prism": (K, (*RATIONAL, 0.004, -0.002, 0.003, 0.001), False),
    "tilted": (K, (*RATIONAL, 0.004, -0.002, 0.003, 0.001, 0.08, -0.11), False),
    "fisheye": (K, (-0.013, 0.02, -0.011, 0.002), True),
    "circular": (WIDE, (0.02, -0.01, -0.002, 0.0002), True),
    "equidistant": (WIDE, None, True),
}
EYE, TARGET = np.array((0.3, 0.2, 0.5)), np.array((1, 0.5, -2))
POSE = crt.Camera(EYE, TARGET).to_opencv()[1]
NAMES = [*LENSES, "panorama", "strip"]


def camera_named(name):
    if name in LENSES:
        return crt.Camera.from_opencv(LENSES[name][0], POSE, SIZE, *LENSES[name][1:])
    edges = {"longitude": (100, 300), "latitude": (-50, 10)} if name == "strip" else {}
    return crt.Camera.panorama(EYE, TARGET, size=SIZE, **edges)


def scattered_rays():
    rng = np.random.default_rng(1)
    origins, directions = rng.normal(size=(2, 70, 90, 3))
    directions[rng.random((70, 90)) < 0.2] = directions[:40, :40] = np.nan
    return np.where(np.isnan(directions), np.nan, origins), directions


@pytest.fixture(scope="module")
def scene():
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(150, 3))
    centers *= rng.uniform(3, 5, (150, 1)) / np.linalg.norm(centers, axis=1, keepdims=True)
    return crt.Scene(crt.Spheres(centers, 0.4, color=rng.random((150, 3))))


@pytest.mark.parametrize("name", LENSES)
def test_project_and_rays_agree_with_opencv_at_a_real_size(name):
    cv2 = pytest.importorskip("cv2")
    _, distortion, fisheye = LENSES[name]
    camera, width, height = camera_named(name), SIZE[0] * 12, SIZE[1] * 12
    k, pose = camera.to_opencv(width, height)
    origins, directions = (array[::13, ::13] for array in camera.rays(width, height))
    ahead = directions @ pose[2, :3] > 0.01  # OpenCV's fisheye cannot see to the side or behind.
    assert ahead.mean() > 0.55
    points = (origins + 3 * directions.astype(float))[ahead]
    expected, _ = (cv2.fisheye if fisheye else cv2).projectPoints(
        points[None], cv2.Rodrigues(pose[:3, :3])[0], pose[:3, 3].copy(), k,
        np.array(distortion or [0.0] * 4),
    )  # fmt: skip
    expected = expected.reshape(-1, 2)
    np.testing.assert_allclose(camera.project(points, width, height), expected, 0, 1e-6)
    np.testing.assert_allclose(13 * np.argwhere(ahead)[:, ::-1], expected, 0, 0.003)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("region", [None, (37, 20, 150, 101)])
def test_render_rays_and_project_agree(scene, name, region):
    channels = "color", "depth", "distance", "position", "primitive_id"
    image = crt.render(scene, camera_named(name), channels=channels, samples=1, region=region)
    hit = image.primitive_id >= 0
    assert 0.1 < hit.mean() < 0.9
    assert np.array_equal(image.alpha == 1, hit)
    text = repr(image.camera)
    for camera in (image.camera, eval(text), pickle.loads(pickle.dumps(image.camera))):
        pixels = camera.project(image.position[hit])
        np.testing.assert_allclose(pixels, np.argwhere(hit)[:, ::-1], 0, 0.01)
        origins, directions = camera.rays()
        points = origins[hit] + directions[hit] * image.distance[hit][:, None]
        np.testing.assert_allclose(points, image.position[hit], 0, 2e-4)
    depth = (image.position[hit] - EYE) @ POSE[2, :3] if name in LENSES else image.distance[hit]
    np.testing.assert_allclose(image.depth[hit], depth, 0, 1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_every_direction_that_a_lens_projects_has_its_ray(seed):
    rng = np.random.default_rng(seed)
    fisheye = seed % 2
    spread = (0.05, 0.02, 0.01, 0.002) if fisheye else (0.3, 0.2, 0.01, 0.01, 0.1)
    k = WIDE if fisheye else K + np.array([(0, 3, 0), (0, 0, 0), (0, 0, 0)])
    camera = crt.Camera.from_opencv(k, np.eye(4), SIZE, rng.normal(0, spread), fisheye)
    directions = camera.rays()[1]
    present = np.isfinite(directions[..., 0])
    back = camera.project(directions[present] * 1.0)
    assert np.isnan(back).mean() < 1e-3  # Rounding can put a ray just past the limit.
    assert np.nanmax(np.abs(back - np.argwhere(present)[:, ::-1])) < 0.01
    pixels = camera.project(rng.normal(size=(20_000, 3)))
    inside = ((pixels > 0) & (pixels < np.subtract(SIZE, 1))).all(axis=1)
    x, y = pixels[inside].astype(int).T
    assert (present[y, x] | present[y + 1, x] | present[y, x + 1] | present[y + 1, x + 1]).all()


def test_past_the_fold_there_is_no_ray_and_no_projection():
    camera = crt.Camera.from_opencv(K, np.eye(4), SIZE, (-1 / 3, 0, 0, 0))  # It folds at r = 1.
    assert np.isfinite(camera.project((0.98, 0, 1))).all()
    assert np.isnan(camera.project([(1.02, 0, 1), (0, 0, -1), (0, 0, 0)])).all()
    rows, columns = np.indices(SIZE[::-1])
    radii = np.hypot((columns - K[0, 2]) / K[0, 0], (rows - K[1, 2]) / K[1, 1])
    room = [crt.Plane((0, 0, 2), (0, 0, -1)), crt.Floor(-1)]
    image = crt.render(room, camera, channels=("color", "depth"), background="red", samples=4)
    assert np.allclose(image.depth[radii < 0.666], 2)
    assert np.isinf(image.depth[radii > 0.667]).all()
    assert (image.alpha[radii < 0.65] == 1).all()
    assert (image.pixels[radii > 0.68] == (255, 0, 0)).all()


@pytest.mark.parametrize("up", [(0, 1, 0), (0, 0, 1)])
def test_a_panorama_of_an_environment_map_is_the_map(up):
    texels = np.random.default_rng(0).random((16, 32, 3)).astype(np.float32)
    scene = crt.Scene([], sky=crt.EnvironmentMap(crt.linear(texels)), up=up)
    camera = crt.Camera.panorama((0, 0, 0), np.cross(up, (1, 0, 0)))
    np.testing.assert_allclose(
        crt.render(scene, camera, width=32, samples=1).linear, texels, 0, 1e-4
    )


@pytest.mark.parametrize("name", ["barrel", "circular", "panorama"])
def test_small_far_things_are_not_culled(name):
    camera = camera_named(name)
    origins, directions = camera.rays()
    for row, column in ((59, 20), (25, 125), (110, 80)):
        center = origins[row, column] + 1e3 * directions[row, column]
        options = {"channels": ("color", "distance"), "shading": "mask", "samples": 16}
        image = crt.render(crt.Sphere(center, 35), camera, **options)
        assert image.alpha[row, column] == 1
        assert image.distance[row, column] == pytest.approx(965, 1e-6)


@pytest.mark.parametrize(("size", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 5.4e6)])
def test_from_rays_is_cast(scene, size, offset):
    matrix = np.diag([size, size, size, 1.0])
    matrix[:3, 3] = offset
    placed = crt.Scene(scene.objects[0].transformed(matrix))
    origins, directions = scattered_rays()
    origins = (origins - 1e4 * directions * (np.arange(90) % 2)[:, None]) * size + offset
    camera, present = crt.Camera.from_rays(origins, directions), np.isfinite(directions[..., 0])
    channels = "color", "depth", "position", "primitive_id", "albedo"
    image = crt.render(placed, camera, channels=channels, shading="flat", background="black")
    hits = placed.cast(origins[present], directions[present])
    assert np.array_equal(image.primitive_id[present], hits.primitive_id)
    assert (image.primitive_id[~present] == -1).all()
    lengths = np.linalg.norm(directions[present], axis=1)
    np.testing.assert_allclose(image.depth[present], hits.t * lengths, 1e-5, 1e-4 * size)
    np.testing.assert_allclose(image.position[present], hits.point, 0, 1e-4 * size)
    np.testing.assert_allclose(image.linear, image.albedo, 0, 1e-6)
    assert np.array_equal(image.alpha, image.primitive_id >= 0)


@pytest.mark.parametrize("name", ["folding", "circular", "strip", "rays"])
def test_regions_and_threads_give_the_same_bits(scene, name):
    camera = crt.Camera.from_rays(*scattered_rays()) if name == "rays" else camera_named(name)
    outline = 0 if name == "rays" else 1
    whole = crt.render(scene, camera, threads=2, outline=outline)
    copy = pickle.loads(pickle.dumps(camera))
    part = crt.render(scene, copy, threads=1, outline=outline, region=(5, 33, 81, 66))
    assert np.array_equal(part.linear, whole.linear[33:66, 5:81])
    np.testing.assert_allclose(part.camera.rays()[1], camera.rays()[1][33:66, 5:81], 0, 1e-4)


def test_a_fisheye_outlines_only_silhouettes():
    room = crt.Sphere((0, 0, 0), 9, color="white")
    image = crt.render(room, camera_named("equidistant"), shading="flat", outline=1)
    assert image.pixels.min() == 255


def test_matrices_come_back_out():
    camera = camera_named("fisheye")
    k, pose = camera.to_opencv()
    np.testing.assert_allclose(k, K)
    np.testing.assert_allclose(pose, POSE, atol=1e-12)
    assert (camera.distortion, camera.fisheye) == LENSES["fisheye"][1:]
    assert (crt.Camera().distortion, crt.Camera().fisheye) == (None, False)
    expected = crt.Camera(EYE, TARGET).to_opengl()
    np.testing.assert_allclose(camera_named("panorama").to_opengl(), expected)


LISTED = crt.Camera.from_rays((0, 0, 0), np.ones((2, 4, 3)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: crt.Camera.from_opencv(K, POSE, SIZE, [0.1] * 6), "4, 5, 8, 12 or 14"),
        (lambda: crt.Camera.from_opencv(K, POSE, SIZE, [0.1] * 5, True), "k4 for a fisheye"),
        (lambda: crt.Camera.from_opencv(K, POSE, SIZE, [np.nan] * 4), "must be finite"),
        (lambda: crt.Camera.from_opencv(K, POSE, SIZE, [-1e20] * 4), "folds"),
        (lambda: crt.Camera.panorama(EYE, TARGET, latitude=(10, -10)), "latitude must rise"),
        (lambda: crt.Camera.panorama(EYE, TARGET, longitude=90), "longitude must be"),
        (lambda: camera_named("panorama").to_opencv(), "no K"),
        (lambda: crt.Camera.from_rays((0, 0, 0), np.ones((5, 3))), "height, width, 3"),
        (lambda: crt.Camera.from_rays((0, 0, 0), np.zeros((1, 5, 3))), "NaN for no ray"),
        (lambda: crt.Camera.from_rays((0, 0, 0), np.full((1, 5, 3), np.inf)), "row 0, column 0"),
        (lambda: crt.Camera.from_rays((0, np.nan, 0), np.ones((1, 5, 3))), "origins must be fin"),
        (LISTED.to_opencv, "no matrices"),
        (LISTED.to_opengl, "no matrices"),
        (lambda: LISTED.orbit(5), "cannot orbit"),
        (lambda: LISTED.project((1, 1, 1)), "cannot project"),
        (lambda: crt.render([], LISTED, width=8), "4x2 of the camera's rays"),
        (lambda: crt.render([], LISTED, outline=1), "outline needs"),
    ],
)
def test_errors(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_surface_channels_on_a_smooth_textured_triangle(tmp_path):
    corners = np.array([(-2, -1, -3), (2, -1, -4), (0, 2, -3.5)])
    normals = np.array([(-0.6, 0, 0.8), (0.6, 0, 0.8), (0, 0.6, 0.8)])
    uv = np.array([(0.1, 0.2), (0.9, 0.3), (0.4, 2)])
    mesh = crt.Mesh(corners, [(0, 1, 2)], normals=normals, uv=uv)
    channels = "position", "shading_normal", "uv", "texcoord"
    image = crt.render(mesh, crt.Camera(fov=70), width=48, channels=channels)
    hit = np.isfinite(image.position[..., 0])
    weights = image.position[hit] @ np.linalg.inv(corners)
    smooth = weights @ normals / np.linalg.norm(weights @ normals, axis=1, keepdims=True)
    for name, expected in zip(channels[1:], (smooth, weights[:, 1:], weights @ uv), strict=True):
        np.testing.assert_allclose(getattr(image, name)[hit], expected, 0, 1e-5)
        assert not getattr(image, name)[~hit].any()
    exr = pytest.importorskip("OpenEXR")
    image.save(tmp_path / "a.exr")
    planes = exr.File(str(tmp_path / "a.exr"), separate_channels=True).channels()
    assert np.array_equal(planes["texcoord.V"].pixels, image.texcoord[..., 1])


def test_an_exr_warns_that_it_rounds_map_coordinates(tmp_path):
    pytest.importorskip("OpenEXR")
    image = crt.render(crt.Sphere((4e5, 5.4e6, 0), 20), width=16, channels="position")
    with pytest.warns(UserWarning, match="float32"):
        image.save(tmp_path / "a.exr")
