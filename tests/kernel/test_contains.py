"""`contains`, against exact winding numbers and closed forms."""

import itertools

import numpy as np
import oracle
import point_oracle
import pytest
from numpy.testing import assert_array_equal
from specimens import SHAPES, models, placing, poses, scene_of

import crt


def globe(center=(0, 0, 0), radius=1, rows=12):
    """A closed, bumpy ball as (F, 3, 3) corners, so nothing is welded."""
    up, around = np.meshgrid(np.linspace(0, np.pi, rows + 1), np.arange(2 * rows + 1) % (2 * rows))
    out, around = np.round(np.sin(up), 12), around * np.pi / rows
    grid = np.dstack([out * np.cos(around), out * np.sin(around), np.cos(up)])
    grid = grid * (1 + 0.2 * np.sin(5 * grid[..., :1])) * radius + center
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([np.stack(each, axis=2) for each in ((a, b, c), (a, c, d))]).reshape(-1, 3, 3)


def mesh_of(corners):
    return crt.Mesh(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3))


def assert_follows_winding(scene, corners, points):
    exact = np.abs(point_oracle.winding(points, *corners.transpose(1, 0, 2)).sum(axis=1))
    boxed = ((points >= corners.min(axis=(0, 1))) & (points <= corners.max(axis=(0, 1)))).all(1)
    clear = np.abs(exact - 0.5) > 1e-3
    assert 0.02 < np.mean(exact > 0.5) < 0.98 and clear.mean() > 0.8
    assert_array_equal(scene.contains(points)[clear], (boxed & (exact > 0.5))[clear])


def _flipped(rng, corners, share):
    return np.where(rng.random((len(corners), 1, 1)) < share, corners[:, ::-1], corners)


# Each gives the corners as they should face, and as they are given.
MESHES = {
    "closed": lambda rng, ball: (ball, ball),
    "inside out": lambda rng, ball: (ball, ball[:, ::-1]),
    "partly flipped": lambda rng, ball: (ball, _flipped(rng, ball, 0.3)),
    "mostly flipped, with a hole": lambda rng, ball: (
        cut := ball[ball[:, :, 2].max(axis=1) < 0.6],
        _flipped(rng, cut, 0.8),
    ),
    "ragged": lambda rng, ball: (ball[rng.random(len(ball)) < 0.65],) * 2,
    "cracked": lambda rng, ball: (ball + rng.normal(0, 0.03, ball.shape),) * 2,
    "cavity": lambda rng, ball: (np.vstack([ball, globe(radius=0.6)[:, ::-1]]),) * 2,
    "overlapping": lambda rng, ball: (np.vstack([ball, globe((0.5, 0, 0))]),) * 2,
    "doubled": lambda rng, ball: (ball, np.vstack([ball, ball])),
}


@pytest.mark.parametrize(
    ("name", "place"),
    list(zip(MESHES, itertools.cycle([(1, 0), (1e-9, 0), (1e9, 0), (1, (5e5, 5.4e6, 100))]))),
)
def test_meshes_follow_their_winding_number(name, place):
    (scale, shift), rng = place, np.random.default_rng(0)
    meant, given = (corners * scale + shift for corners in MESHES[name](rng, globe()))
    points = rng.uniform(-1.3, 1.3, (700, 3)) * scale + shift
    assert_follows_winding(crt.Scene(mesh_of(given)), meant, points)


@pytest.mark.parametrize("kept", [1, 0.8])
def test_lattice_rays_that_pass_through_edges_and_corners(kept):
    """An octahedron with integer vertices, and points on the same lattice and between."""
    faces = []
    for signs in itertools.product((1, -1), repeat=3):
        for i, j in itertools.product(range(4), repeat=2):
            for steps in ([(0, 0), (1, 0), (0, 1)], [(1, 0), (1, 1), (0, 1)]):
                flat = np.add(steps, (i, j))
                if flat.sum(axis=1).max() <= 4:
                    faces.append((np.c_[flat, 4 - flat.sum(axis=1)] * signs)[:: np.prod(signs)])
    corners = np.array(faces, float)[np.random.default_rng(0).random(len(faces)) < kept]
    points = np.indices((17, 17, 17)).reshape(3, -1).T / 2 - 4
    points = points[np.abs(points).sum(axis=1) != 4]
    assert_follows_winding(crt.Scene(mesh_of(corners)), corners, points)


def test_each_object_and_instance_is_a_mesh_of_its_own():
    rng, ball = np.random.default_rng(0), globe()
    bowl = ball[ball[:, :, 2].max(axis=1) < 0.6]
    matrices, points = poses(rng, 5, 0.5), rng.uniform(-1.3, 1.3, (1500, 3))
    halves = crt.Group([mesh_of(ball[::2] * 0.5), mesh_of(ball[1::2] * 0.5)])
    objects = [crt.Instances(mesh_of(bowl), matrices), halves, mesh_of(ball[:, ::-1] * 0.5 + 0.2)]
    expected = crt.Scene(mesh_of(ball * 0.5)).contains(points)
    expected |= crt.Scene(mesh_of(ball * 0.5 + 0.2)).contains(points)
    for inverse in np.linalg.inv(matrices):
        expected |= crt.Scene(mesh_of(bowl)).contains(points @ inverse[:3, :3].T + inverse[:3, 3])
    assert_array_equal(crt.Scene(objects).contains(points), expected)
    moved = crt.Scene(objects).moved({key: placing(2, 1) for key in range(3)})
    assert_array_equal(moved.contains(points * 2 + 1), expected)


def test_a_flat_sheet_contains_nothing():
    points = np.indices((9, 9, 3)).reshape(3, -1).T / 8 - (0, 0, 1 / 8)
    assert not crt.Scene(crt.Quad((0, 0, 0), (1, 0, 0), (0, 1, 0))).contains(points).any()


SOLIDS = ["spheres", "round cylinders", "flat cylinders", "arrows", "ellipsoids"]


@pytest.mark.parametrize("kind", [*SOLIDS, "nested instances", "grounds", "stretched"])
def test_solids_match_brute_force(kind):
    rng = np.random.default_rng(0)
    group = oracle.group(*(SHAPES[name](rng, 3) for name in SOLIDS))
    stretched = oracle.instances(group, poses(rng, 4, 0.5))
    objects = [stretched] if kind == "stretched" else models(kind, 60)
    objects = [oracle.transformed(model, placing(1e-3, 40)) for model in objects]
    points = rng.uniform(-1.5, 1.5, (3000, 3)) * 1e-3 + 40
    found, exact = scene_of(objects).contains(points), point_oracle.inside_solids(objects, points)
    assert exact.any()
    assert_array_equal(found, exact)


@pytest.mark.parametrize("planes", [1, 3])
def test_a_clipped_shape_contains_what_the_cut_leaves(planes):
    rng = np.random.default_rng(0)
    shapes = [SHAPES[kind](rng, 10).shape for kind in SOLIDS]
    shapes += [mesh_of(globe()), crt.Plane((0, 0, 0), (0, 1, 0)), crt.Tubes([np.eye(3)], 0.4)]
    points, normals = rng.uniform(-1.3, 1.3, (2000, 3)), rng.normal(1, 1, (planes, 3))
    removed = ((points - 0.1) @ normals.T > 0).all(axis=1)
    for shape in shapes:
        found = crt.Scene(shape.clipped((0.1, 0.1, 0.1), normals)).contains(points)
        assert_array_equal(found, crt.Scene(shape).contains(points) & ~removed)
