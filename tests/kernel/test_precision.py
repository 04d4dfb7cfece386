"""Answers that hold at any scale, place and distance."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import KINDS, ball_mesh, models, placing, poses, scattered_rays, scene_of

import crt

pytestmark = pytest.mark.kernel

MAP_PLACE = np.array([665187.5, 5648350.0, 0])
SCALES = 10.0 ** np.arange(-9, 10, 3)


@pytest.mark.parametrize("as_array", (True, False))
def test_map_coordinates_keep_their_centimetres(as_array):
    centers = MAP_PLACE + np.array([(0, -0.1, 0), (0, 0.1, 0)])
    shapes = crt.Spheres(centers, 0.05) if as_array else [crt.Sphere(c, 0.05) for c in centers]
    origins = np.vstack([centers, MAP_PLACE]) + np.array([0, 0, 1])
    hits = crt.Scene(shapes).cast(origins, (0, 0, -1))
    assert (hits.primitive_id if as_array else hits.object_id).tolist() == [0, 1, -1]
    assert_allclose(hits.t, [0.95, 0.95, np.inf], 1e-6)
    assert_allclose(hits.point[:2] - centers, [(0, 0, 0.05)] * 2, atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_every_shape_is_exact_at_map_coordinates(kind):
    objects = [oracle.transformed(model, placing(1, MAP_PLACE)) for model in models(kind, 50)]
    origins, directions = scattered_rays(np.random.default_rng(0), 500)
    oracle.assert_casts_match(scene_of(objects), objects, origins + MAP_PLACE, directions)


@pytest.mark.parametrize("distance", (400, 1e4, 1e7))
@pytest.mark.parametrize(
    "shape",
    (
        crt.Sphere((0, 0, 0), 0.1),
        crt.Cylinders([(0, 0, -1)], [(0, 0, 1)], 0.1),
        crt.Cylinders([(0, 0, -1)], [(0, 0, 1)], 0.1, caps="flat"),
        crt.Instances(crt.Sphere((0, 0, 0), 1), [placing((0.1, 0.1, 1))]),
    ),
    ids=("sphere", "capsule", "cylinder", "ellipsoid"),
)
def test_a_small_shape_from_far_away(shape, distance):
    hits = crt.Scene(shape).cast([(-distance, 0.095, 0), (-distance, 0.105, 0)], (1, 0, 0))
    inset = (0.1**2 - 0.095**2) ** 0.5
    assert_allclose(hits.t, [distance - inset, np.inf], 2e-7)
    assert_allclose(hits.point[0], (-inset, 0.095, 0), atol=1e-5)


@pytest.mark.parametrize("distance", (10, 1e3, 1e4))
@pytest.mark.parametrize("orthographic", (True, False))
def test_a_far_camera_shows_no_rings(distance, orthographic):
    scene = crt.Scene(crt.Sphere((0, 0, 0), 1, crt.Diffuse(crt.linear(0.5))), sky=1)
    eye = oracle.unit(np.array([1, 2, 3])) * distance
    camera = crt.Camera(eye, (0, 0, 0), fov=np.degrees(1.3 / distance))
    if orthographic:
        camera = crt.Camera.orthographic(eye, (0, 0, 0), height=1.3)
    assert_allclose(crt.render(scene, camera, width=32, height=32, samples=16).linear, 0.5, 1e-3)


@pytest.mark.parametrize("s", SCALES)
def test_a_triangle_at_any_scale(s):
    scene = crt.Scene(crt.Triangle((0, 0, 0), (s, 0, 0), (0, s, 0)))
    hits = scene.cast((s / 4, s / 4, s), (0, 0, -1))
    assert_allclose(hits.t, s, 1e-6)
    assert_allclose(hits.uv, 0.25, 1e-6)
    assert scene.hit(crt.Ray((s / 4, s / 4, s), (0, 0, -s))).t == pytest.approx(1)


@pytest.mark.parametrize("length", (1e-30, 1e-9, 1e9, 1e30))
def test_a_direction_of_any_length(length):
    hits = crt.Scene(crt.Sphere((0, 0, 0), 1)).cast((0, 0, 5), (0, 0, -length))
    assert_allclose(hits.t, 4 / length, 1e-6)


def test_a_ray_with_every_number_at_the_limit():
    hits = crt.Scene(crt.Sphere((0, 0, 0), 1e30)).cast((1e30,) * 3, (-1e30,) * 3)
    assert_allclose(hits.t, 1 - 3**-0.5, 1e-6)


@pytest.mark.parametrize("way", (1, -1))
def test_a_hit_beyond_the_range_of_float32_is_still_a_hit(way):
    scene = crt.Scene([crt.Plane((0, -1e20, 0), (0, 1, 0)), crt.Sphere((0, 1e21, 0), 1e20)])
    ray, t_min = ((0, 0, 0), (way, -way * 1e-20, 0)), -np.inf
    hits = scene.cast(*ray, t_min)
    assert hits.hit and hits.object_id == 0 and scene.occluded(*ray, t_min)
    assert hits.t == scene.hit(crt.Ray(*ray), t_min).t == way * np.finfo(np.float32).max
    assert_allclose(hits.point, (1e40, -1e20, 0), 1e-5)
    assert not scene.cast(*ray, -1e39, 1e39).hit


def test_depth_is_finite_wherever_a_pixel_has_an_id():
    shapes = [crt.Plane((0, -1e29, 0), (0, 1, 0)), crt.Sphere((0, 1e29, 0), 1e28)]
    camera, channels = crt.Camera(fov=1e-9), ("depth", "distance", "object_id")
    data = crt.render(shapes, camera, width=1, height=2, channels=channels)
    assert data.object_id.ravel().tolist() == [-1, 0]
    assert np.isfinite([data.depth, data.distance]).reshape(2, 2).tolist() == [[False, True]] * 2


@pytest.mark.parametrize("scale", SCALES)
def test_no_ray_escapes_a_cube(scale):
    directions = np.delete(np.indices((3, 3, 3)).reshape(3, -1).T - 1, 13, axis=0)
    scene = crt.Scene(crt.Box((-scale,) * 3, (scale,) * 3))
    for rays in directions, np.repeat(directions, 64, axis=0):
        hits = scene.cast((0, 0, 0), rays)
        assert_allclose(hits.t, scale, 1e-6)
        assert not hits.front_face.any()


def lone_convex_shapes():
    rng = np.random.default_rng(0)
    rod = [(-0.5, -0.2, 0.1)], [(0.6, 0.3, 0)], 0.4
    return {
        "sphere": crt.Sphere((0.1, 0.2, 0.3), 1),
        "box": crt.Box((-1, -1, -1), (1, 1, 1)).transformed(poses(rng, 1, 0.8)[0]),
        "capsule": crt.Cylinders(*rod),
        "cylinder": crt.Cylinders(*rod, caps="flat"),
        "ellipsoid": crt.Instances(crt.Sphere((0, 0, 0), 1), poses(rng, 1, 0.8)),
        "plane": crt.Plane((0, 0.1, 0), (1, 2, 3)),
    }


@pytest.mark.parametrize(("scale", "shift"), ((1, 0), (1e-9, 0), (1e9, 0), (1, 1e7)))
@pytest.mark.parametrize("name", lone_convex_shapes())
def test_a_ray_from_a_returned_point_does_not_hit_it_again(name, scale, shift):
    rng = np.random.default_rng(1)
    scene = crt.Scene(lone_convex_shapes()[name].transformed(placing(scale, shift)))
    origins = oracle.unit(rng.normal(size=(20_000, 3))) * 5
    hits = scene.cast(origins * scale + shift, rng.normal(0, 0.3, origins.shape) - origins)
    points, normals = hits.point[hits.hit], hits.normal[hits.hit]
    assert len(points) > 1000
    outward = normals + 0.999 * oracle.unit(rng.normal(size=normals.shape))
    for directions in normals, outward:
        assert not scene.occluded(points, directions).any()
    if name != "plane":
        assert scene.occluded(points, -normals).mean() > 0.999


def test_a_returned_distance_as_t_min_finds_the_next_surface():
    scene = crt.Scene(crt.Sphere((0, 0, 0), 1))
    origins, directions = (0, 0, 5), np.random.default_rng(0).normal((0, 0, -1), 0.03, (999, 3))
    first = scene.cast(origins, directions)
    second = scene.cast(origins, directions, t_min=first.t)
    assert first.front_face.all() and second.hit.all() and not second.front_face.any()
    assert not scene.occluded(origins, directions, t_min=second.t).any()


def test_rays_from_inside_a_sphere():
    hits = crt.Scene(crt.Sphere((0, 0, 0), 1)).cast((0, 0, 0.5), [(0, 0, 1), (0, 0, -1)])
    assert_allclose(hits.t, (0.5, 1.5), 1e-6)
    assert_allclose(hits.normal, [(0, 0, -1), (0, 0, 1)], atol=1e-6)
    assert not hits.front_face.any()


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("zero", (0.0, -0.0))
@pytest.mark.parametrize("side", (4, 40))
def test_rays_along_an_axis_through_grid_points(side, zero, axis):
    def turned(rows):
        return np.roll(np.array(rows, float), axis, axis=-1)

    cells = [(x, y) for x in range(side) for y in range(side)]
    squares = [crt.Quad(*turned([(x, y, 1), (1, 0, 0), (0, 1, 0)])) for x, y in cells]
    origins = turned([(x, y, 0) for x, y in cells if x and y])
    assert_array_equal(crt.Scene(squares).cast(origins, turned((zero, zero, 1))).t, 1)


def test_glass_and_white_vanish_under_an_even_sky():
    spheres = [crt.Sphere((-1, 0, 0), 1, crt.Glass()), crt.Sphere((1, 0, 0), 1, crt.Diffuse(1))]
    light = crt.render(crt.Scene(spheres, sky=1), width=48, bounces=64).linear
    assert np.isfinite(light).all()
    assert light.mean() == pytest.approx(1, rel=0.01)


def test_hollow_glass():
    shell = [
        crt.Sphere((0, 0, 0), 0.5, crt.Glass(1.5)),
        crt.Sphere((0, 0, 0), 0.4, crt.Glass(1 / 1.5)),
    ]
    light = crt.render(crt.Scene(shell, sky=1), width=48, bounces=64).linear
    assert light.mean() == pytest.approx(1, rel=0.01)
    for make in crt.Sphere, crt.Spheres:
        with pytest.raises(ValueError, match=r"radius.*Glass\(ior=1/1.5\)"):
            make((0, 0, 0), -0.4)


def test_a_triangle_among_those_with_no_area():
    vertices = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0.25, 0.25, 1), (0, 0, 1), (1, 1, 1)]
    faces = [(3, 3, 3), (4, 3, 5), (4, 5, 5)] * 100 + [(0, 1, 2)]
    for smooth in False, True:
        scene = crt.Scene(crt.Mesh(vertices, faces, smooth=smooth))
        hits = scene.cast(np.tile((0.25, 0.25, 2), (64, 1)), (0, 0, -1))
        assert (hits.primitive_id == 300).all() and (hits.t == 2).all()
        assert np.isfinite(crt.render(scene, width=16).linear).all()


def test_a_cylinder_with_equal_ends_is_a_ball_or_nothing():
    for caps, t in ("round", 4), ("flat", np.inf):
        scene = crt.Scene(crt.Cylinders([(0, 0, 0)], [(0, 0, 0)], 1, caps=caps))
        assert_allclose(scene.cast(-5 * np.eye(3), np.eye(3)).t, t, 1e-6)
        assert np.isfinite(crt.render(scene, width=16).linear).all()


def test_shapes_of_no_size_are_never_hit():
    axis, origin = [(0, 0, 1)], [(0, 0, 0)]
    shapes = [
        crt.Sphere((0, 0, 0), 0),
        crt.Cylinders(origin, axis, 0),
        crt.Cylinders(origin, axis, 0, caps="flat"),
        crt.Arrows(origin, origin, 1),
    ]
    for shape in shapes:
        assert not crt.Scene(shape).occluded(-5 * np.eye(3), np.eye(3)).any(), shape


def test_the_normal_at_an_arrows_tip_is_unit_length():
    tips = oracle.unit(np.random.default_rng(0).normal(size=(200, 3)))
    hits = crt.Scene(crt.Arrows(0.9 * tips, 0.1 * tips, 0.005)).cast(2 * tips, -tips)
    assert hits.hit.any()
    assert_allclose(np.linalg.norm(hits.normal, axis=1), hits.hit, atol=1e-5)


def test_the_normal_of_a_speck_is_unit_length():
    """The squares of these radii have only a few bits left in float32."""
    directions = np.random.default_rng(0).normal(size=(100, 3))
    for radius in np.geomspace(1e-23, 1e-19, 20):
        scene = crt.Scene(crt.Spheres(np.zeros((3, 3)), (radius, 1, 1)))
        hits = scene.cast((0, 0, 0), directions, t_min=0)
        assert_allclose(np.linalg.norm(hits.normal, axis=1), 1, 1e-5)


def _sunlit(shapes, camera, shading):
    """Positions, normals and light under a sun that white `Diffuse` shows as a cosine."""
    toward_sun = oracle.unit(np.array([0.6, 0.5, 0.3]))
    scene = crt.Scene(shapes, crt.DirectionalLight(-toward_sun))
    options = {"width": 160, "height": 120, "samples": 1, "bounces": 1, "shading": shading}
    image = crt.render(scene, camera, channels=("color", "position", "normal"), **options)
    return image.position, image.normal @ toward_sun, image.linear[..., 0], toward_sun


def _assert_only_the_ball_casts_shade(shapes, camera, shading):
    """The ball has radius 1 and stands on the origin. A float32 ray blurs the shadow's edge."""
    edge = max(0.01, 2e-6 * camera.position.length())
    points, cosine, light, toward_sun = _sunlit(shapes, camera, shading)
    offset = points - (0, 1, 0)
    near = np.linalg.norm(offset, axis=2) < 10
    on_ball = np.linalg.norm(offset, axis=2) < 1.001
    off_axis = np.linalg.norm(np.cross(offset, toward_sun), axis=2)
    behind = offset @ toward_sun < 0
    shaded = near & behind & (off_axis < 1 - edge)
    sunny = near & np.where(on_ball, cosine > 0.05, ~behind | (off_axis > 1 + edge))
    assert shaded.sum() > 300 and sunny.sum() > 3000
    assert_allclose(light[sunny], cosine[sunny], atol=2e-3)
    assert_array_equal(light[shaded], 0)


@pytest.mark.parametrize("shading", ("whitted", "path"))
@pytest.mark.parametrize("distance", (8, 1e4))
@pytest.mark.parametrize("ground", (1e3, 1e4, 1e5, "plane", "quad"))
def test_no_self_shadow_and_no_leak_on_a_wide_ground(ground, distance, shading):
    white = crt.Diffuse(1)
    if ground == "plane":
        below = crt.Plane((0, 0, 0), (0, 1, 0), white)
    elif ground == "quad":
        below = crt.Quad((-1e5, 0, -1e5), (2e5, 0, 0), (0, 0, 2e5), white)
    else:
        below = crt.Sphere((0, -ground, 0), ground, white)
    eye = oracle.unit(np.array([-0.3, 0.5, 1])) * distance
    camera = crt.Camera(eye, (0, 0.5, 0), fov=np.degrees(4 / distance))
    _assert_only_the_ball_casts_shade([below, crt.Sphere((0, 1, 0), 1, white)], camera, shading)


@pytest.mark.parametrize("walls", (1, 2, 5))
def test_no_self_shadow_and_no_leak_where_most_spheres_are_huge(walls):
    """As in smallpt, whose room is made of them."""
    places = np.array([(0, -1, 0), (-1, 0, 0), (0, 0, -1), (-1, 0, -1), (-1, -1, 0)])[:walls]
    gaps = np.array([0, 30, 30, 30, 30])[:walls, None]
    white = crt.Diffuse(1)
    room = crt.Spheres(oracle.unit(places) * (1e5 + gaps), 1e5, white)
    camera = crt.Camera((-2, 4, 7), (0, 0.5, 0), fov=30)
    _assert_only_the_ball_casts_shade([room, crt.Sphere((0, 1, 0), 1, white)], camera, "whitted")


def test_no_light_leaks_into_a_closed_mesh():
    shell = crt.Mesh(*ball_mesh(np.random.default_rng(0)), crt.Diffuse(1))
    scene = crt.Scene(shell, crt.DirectionalLight((1, -2, 0.5), strength=1e6), sky=crt.linear(1e6))
    assert_array_equal(crt.render(scene, crt.Camera(fov=120), width=100, samples=32).linear, 0)


@pytest.mark.parametrize("as_instance", (False, True))
def test_no_light_leaks_into_a_box(as_instance):
    box, pose = crt.Box((-1, -1, -1), (1, 1, 1), crt.Diffuse(1)), placing((1, 2, 3), 0.1)
    scene = crt.Scene(crt.Instances(box, [pose]) if as_instance else box.transformed(pose), sky=1)
    for corner in (1.1, 2.1, 3.1), (-0.9, -1.9, 0):
        camera = crt.Camera(look_at=corner, fov=0.01)
        assert_array_equal(crt.render(scene, camera, width=64, samples=16).linear, 0)
