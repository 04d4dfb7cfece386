"""What `Hits` says about where on a surface a ray landed, and segments between surface points."""

import pickle

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import SHAPES, models, placing, poses, scattered_rays, scene_of

import crt


def test_shading_normals_and_texcoords_blend_the_vertices():
    rng = np.random.default_rng(0)
    corners = np.array([(0, 0, 0), (2, 0, 0), (0, 2, 0)])
    normals, uv = oracle.unit(rng.normal((0, 0, 1), 0.2, (3, 3))), rng.random((3, 2))
    weights = rng.dirichlet((1, 1, 1), 50)
    scene = crt.Scene(crt.Mesh(corners, [(0, 1, 2)], normals=normals, uv=uv))
    for side in (1, -1):
        hits = scene.cast(weights @ corners + (0, 0, side), (0, 0, -side))
        assert_allclose(hits.shading_normal, side * oracle.unit(weights @ normals), atol=1e-5)
        assert_allclose(hits.texcoord, weights @ uv, atol=1e-5)
    miss = scene.cast((0, 0, 1), (0, 0, 1))
    assert not miss.shading_normal.any() and not miss.texcoord.any()


def test_texcoords_name_the_texel_that_shows():
    rng = np.random.default_rng(0)
    across, up = np.meshgrid((np.arange(256) + 0.5) / 256, 1 - (np.arange(256) + 0.5) / 256)
    ramp = crt.ImageTexture(np.dstack([across, up, up * 0]).astype("f"))
    shapes = [
        crt.Spheres([(0, 0, 0)], 0.5, color=ramp),
        crt.Cylinders([(-1, -1, 0)], [(-1, 1, 0.3)], 0.3, color=ramp),
        crt.Plane((0, 0, -1), (0.2, 0.1, 1), color=ramp),
    ]
    image = crt.render(shapes, camera := crt.Camera(rng.random(3) + 3, (0, 0, 0)), **_SMALL)
    hits = crt.Scene(shapes).cast(*camera.rays(64, 64))
    place = hits.texcoord % 1
    inside = hits.hit & ((place > 0.02) & (place < 0.98)).all(axis=-1)
    assert set(hits.object_id[inside]) == {0, 1, 2}
    assert_allclose(
        ((place[inside] + 0.055) / 1.055) ** 2.4, image.albedo[inside][:, :2], atol=0.01
    )


_SMALL = {"width": 64, "height": 64, "samples": 1, "channels": "albedo"}


@pytest.mark.parametrize("kind", ["triangles", "quads"])
@pytest.mark.parametrize("copies", [0, 3])
def test_interpolating_the_vertices_gives_the_point(kind, copies):
    rng = np.random.default_rng(0)
    mesh = SHAPES[kind](rng, 40).shape.transformed(placing((-1, 1, 1)))
    matrices = poses(rng, copies, 1) if copies else np.eye(4)[None]
    scene = crt.Scene(crt.Instances(mesh, matrices) if copies else mesh)
    hits = scene.cast(*(rays.reshape(20, 20, 3) for rays in scattered_rays(rng, 400)))
    assert 50 < hits.hit.sum() < 400
    for each in (hits, pickle.loads(pickle.dumps(hits))):
        local = each.interpolate(np.pad(mesh.vertices, ((0, 0), (0, 1)), constant_values=1))
        placed = np.einsum("...ij,...j->...i", matrices[hits.instance_id], local)
        assert_allclose(placed[..., :3], hits.point, atol=1e-4)
    assert_array_equal(np.isnan(hits.interpolate(np.arange(len(mesh.vertices)))), ~hits.hit)


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("dent", [None, 0, 1, 2, 3])
def test_uv_runs_across_a_quad_from_its_first_corner(dent, mirror):
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    corners = np.pad(square * (2.0, 3.0), ((0, 0), (0, 1)))
    if dent is not None:
        corners[dent] += 0.7 * (corners[dent - 2] - corners[dent])
    mesh = crt.Mesh(corners, [(0, 1, 2, 3)], uv=square).transformed(placing((1, 1, mirror)))
    hits = crt.Scene(mesh).cast(np.random.default_rng(0).random((200, 3)) * (2, 3, 1), (0, 0, -1))
    assert hits.hit.sum() > 20 and not hits.primitive_id[hits.hit].any()
    assert_allclose(hits.uv, hits.texcoord, atol=1e-5)
    if dent is None:
        assert_allclose(hits.uv * (2, 3), hits.point[:, :2], atol=1e-5)


def test_interpolate_takes_the_users_vertices_on_a_mesh_with_creases():
    corners = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)])
    mesh = crt.Mesh(corners, [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)], smooth=30)
    hits = crt.Scene(mesh).cast((0.2, 0.2, 0.2), np.random.default_rng(0).normal(size=(50, 3)))
    assert_allclose(hits.interpolate(corners), hits.point, atol=1e-6)


def test_interpolate_says_what_it_needs():
    box = crt.Box((0, 0, 0), (1, 1, 1))
    with pytest.raises(ValueError, match="24 vertices"):
        crt.Scene(box).cast((0, 0, 2), (0, 0, -1)).interpolate(np.zeros(8))
    for shapes in ([], [box, box], crt.Sphere((0, 0, 0), 1)):
        with pytest.raises(ValueError, match="one mesh"):
            crt.Scene(shapes).cast((0, 0, 2), (0, 0, -1)).interpolate(np.zeros(24))


@pytest.mark.parametrize("kind", [*SHAPES, "grounds"])
def test_two_surface_points_see_each_other_from_either_side(kind):
    objects = models(kind, 30)
    scene = scene_of(objects)
    hits = scene.cast(*scattered_rays(np.random.default_rng(1), 3000))
    points, normals = hits.point[hits.t < 5], hits.normal[hits.t < 5]
    apart = np.abs(oracle.dot(normals[:-1], normals[1:])) < 0.9999  # not within one flat face
    first, second = points[:-1][apart], points[1:][apart]
    exact = oracle.cast(objects, first, second - first, 1e-3, 1 - 1e-3)["hit"]
    assert 0.005 < exact.mean() < 0.995
    for start, end in ((first, second), (second, first)):
        blocked = scene.occluded(start, end - start, t_max=1)
        assert_array_equal(blocked, scene.cast(start, end - start, t_max=1).hit)
        assert np.mean(blocked != exact) < 0.01


def test_a_grazing_segment_reaches_its_end_but_not_through_a_wall():
    rng = np.random.default_rng(0)
    pose = poses(rng, 1, 1, stretched=False)[0]
    ground = crt.Quad((-2, -2, 0), (4, 0, 0), (0, 4, 0))
    wall = crt.Quad((0, 0, -1), (0, 2, 0), (0, 0, 2))
    scene = crt.Scene([shape.transformed(pose) for shape in (ground, wall)])
    ends = rng.uniform((0.001, -1, 0), (1, 1, 0), (2000, 3))
    starts = ends * (0, 1, 0) + (-1, 0, 1e-3)
    rays = starts @ pose[:3, :3].T + pose[:3, 3], (ends - starts) @ pose[:3, :3].T
    assert_array_equal(scene.occluded(*rays, t_max=1), ends[:, 1] > 0)
    assert_array_equal(scene.cast(*rays, t_max=1).object_id, np.where(ends[:, 1] > 0, 1, -1))
