"""No ray escapes a closed mesh, however exactly it is aimed at a vertex or an edge."""

import numpy as np
import oracle
import pytest
from specimens import ball_mesh, placing, poses

import crt

RAYS = 10_000_000
SIDE = 256


def seams(rng, vertices, faces, count):
    """Points on edges; a quarter are vertices."""
    rows, corner = rng.integers(len(faces), size=count), rng.integers(3, size=count)
    share = rng.random((count, 1))
    share[::4] = 0
    return vertices[faces[rows, corner]] * (1 - share) + vertices[faces[rows, corner - 1]] * share


def escapes_through_cast(rng, count, rings, matrix, as_instance):
    vertices, faces = ball_mesh(rng, rings)
    mesh = crt.Mesh(vertices, faces)
    scene = crt.Scene(crt.Instances(mesh, [matrix]) if as_instance else mesh.transformed(matrix))
    targets = seams(rng, vertices, faces, count // 10) @ matrix[:3, :3].T + matrix[:3, 3]
    # The sorted half streams in bundles, and the rest walks.
    targets[: len(targets) // 2] = targets[np.argsort(targets[:, 0])[::2]]
    eyes = rng.uniform(-0.02, 0.02, (10, 1, 3)) @ matrix[:3, :3].T + matrix[:3, 3]
    directions = targets - eyes
    missed = ~scene.cast(eyes, directions).hit | ~scene.occluded(eyes, directions)
    return np.count_nonzero(missed)


SETTINGS = {
    "plain": (12, np.eye(4), False),
    "fine": (60, np.eye(4), False),
    "tiny": (12, placing(1e-9), False),
    "map coordinates": (12, placing(1, 1e7), False),
    "instance": (12, poses(np.random.default_rng(0), 1, 1)[0], True),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_no_ray_of_ten_million_escapes_through_cast(name):
    count = RAYS // len(SETTINGS)
    assert escapes_through_cast(np.random.default_rng(1), count, *SETTINGS[name]) == 0


@pytest.mark.kernel
@pytest.mark.parametrize("name", SETTINGS)
def test_no_ray_escapes_through_cast(name):
    assert escapes_through_cast(np.random.default_rng(2), 100_000, *SETTINGS[name]) == 0


def camera_at(kind, eye, target, width):
    """A camera whose whole view is about `width` across at `target`."""
    back = oracle.unit(eye - target)
    right = oracle.unit(np.cross((0.1, 1, 0.2), back))
    pose = placing(1, eye)
    pose[:3, :3] = np.stack([right, np.cross(back, right), back], axis=1)
    fov = np.degrees(width)
    if kind == "perspective":
        return crt.Camera(eye, target, fov=fov)
    if kind == "lens":
        return crt.Camera(eye, target, fov=fov, aperture=0.05)
    if kind == "orthographic":
        return crt.Camera.orthographic(eye, target, height=width)
    if kind == "opengl":
        return crt.Camera.from_opengl(pose, fov)
    k = [(SIDE / width, 0, SIDE / 2), (0, SIDE / width, SIDE / 2), (0, 0, 1)]
    return crt.Camera.from_opencv(k, np.linalg.inv(pose * (1, -1, -1, 1)), (SIDE, SIDE))


@pytest.mark.parametrize("views", (pytest.param(4, marks=pytest.mark.kernel), RAYS // SIDE**2 + 1))
@pytest.mark.parametrize("kind", ("perspective", "lens", "orthographic", "opengl", "opencv"))
def test_no_ray_escapes_through_a_camera(kind, views):
    """Each view is a few float32 roundings wide, so that all its rays meet the seam."""
    rng = np.random.default_rng(3)
    vertices, faces = ball_mesh(rng)
    scene = crt.Scene(crt.Mesh(vertices, faces))
    options = {"width": SIDE, "height": SIDE, "shading": "mask", "samples": 1}
    for target in seams(rng, vertices, faces, views):
        camera = camera_at(kind, rng.uniform(-0.02, 0.02, 3), target, 10 ** rng.uniform(-7, -5))
        image = crt.render(scene, camera, channels=("color", "depth"), **options)
        assert image.linear.min() == 1 and image.depth.max() < 2
