"""Clipped shapes against float64 solids from which the same parts are taken away."""

import pickle

import numpy as np
import pytest
from implicit import assert_surface_is, crossings, rays_through, round_cones

import crt

pytestmark = pytest.mark.kernel
DOWN = (0, 0, -1)
START, END = np.array([(-0.7, -0.2, -0.1)]), np.array([(0.6, 0.3, 0.2)])
LINE, RADII = np.array([(-0.8, 0, 0), (0, 0.2, 0.1), (0.6, -0.5, 0)]), np.array([0.2, 0.5, 0.3])
TURN = np.array([(0, -2, 0, 0.2), (-1.2, 0, 1.6, 0), (1.6, 0, 1.2, -0.1), (0, 0, 0, 1)])
TURN[:3, :3] /= 2


def box(half, center=0):
    return lambda points: (np.abs(points - center) - half).max(axis=-1)


def ball(radius, center=0):
    return lambda points: np.linalg.norm(points - center, axis=-1) - radius


def rod(points):
    across = np.hypot(points[..., 1], points[..., 2]) - 0.4
    return np.maximum(across, np.abs(points[..., 0]) - 0.7)


def boxes(*corners, flipped=()):
    """One mesh of boxes, with the triangles in `flipped` turned over."""
    parts = [crt.Box(low, high) for low, high in corners]
    faces = np.vstack([part.faces + 24 * i for i, part in enumerate(parts)])
    faces[list(flipped)] = faces[list(flipped), ::-1]
    return crt.Mesh(np.vstack([part.vertices for part in parts]), faces)


def cube(half):
    return (-half,) * 3, (half,) * 3


def placed(solid):
    return lambda points: solid((points - TURN[:3, 3]) @ TURN[:3, :3])


SOLIDS = {
    "sphere": (crt.Sphere((0, 0, 0), 0.8), ball(0.8)),
    "capsule": (crt.Cylinders(START, END, 0.4), round_cones(START, END, 0.4, 0.4)),
    "cylinder": (crt.Cylinders((-0.7, 0, 0), (0.7, 0, 0), 0.4, caps="flat"), rod),
    "tube": (crt.Tubes(LINE, RADII), round_cones(LINE[:-1], LINE[1:], RADII[:-1], RADII[1:])),
    "box": (crt.Box(*cube(0.6)), box(0.6)),
    "hollow": (
        boxes(cube(0.7), cube(0.4), flipped=range(12, 24)),
        lambda points: np.maximum(box(0.7)(points), -box(0.4)(points)),
    ),
    "instance": (crt.Instances(crt.Box(*cube(0.6)), TURN), placed(box(0.6))),
    "round instance": (crt.Instances(crt.Sphere((0, 0, 0), 0.7), TURN), placed(ball(0.7))),
    "group": (
        crt.Group([crt.Sphere((-0.5, 0, 0), 0.4), crt.Box((0, -0.4, -0.4), (0.8, 0.4, 0.4))]),
        lambda points: np.minimum(ball(0.4, (-0.5, 0, 0))(points), box(0.4, (0.4, 0, 0))(points)),
    ),
}
CUTS = {
    "plane": [((0.1, 0, 0.05), (1, 2, 3))],
    "corner": [((-0.1, -0.05, 0), np.eye(3))],
    "slot": [([(0.2, 0, 0), (-0.2, 0, 0)], [(-1, 0.1, 0), (1, 0, 0.2)])],
    "chain": [
        ((0, 0, 0.1), (0, 1, 4)),
        ((0.1, 0, 0), [(1, 0, 0), (0, 1, 0)]),
        ((-0.3, 0, 0), (-3, 1, 1)),
    ],
}


def cut_away(shape, solid, cuts):
    for point, normal in cuts:
        shape = shape.clipped(point, normal)

    def height(points):
        result = solid(points)
        for point, normal in cuts:
            units = np.atleast_2d(normal / np.linalg.norm(normal, axis=-1, keepdims=True))
            result = np.maximum(result, ((points[..., None, :] - point) * units).sum(-1).min(-1))
        return result

    return shape, height


def from_above(shape, x, y):
    return crt.Scene(shape).cast(np.stack(np.broadcast_arrays(x, y, 5), -1), DOWN)


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("name", SOLIDS)
def test_rays_meet_what_remains_and_its_caps(name, cuts):
    shape, height = cut_away(*SOLIDS[name], CUTS[cuts])
    scene = crt.Scene(pickle.loads(pickle.dumps(shape)))
    origins, directions = rays_through(np.random.default_rng(0), np.zeros((1, 3)), 300, 0.3)
    assert_surface_is(height, scene, origins, directions)
    hits = scene.cast(origins, directions)
    hit = np.isfinite(hits.t)
    assert (scene.occluded(origins, directions) == hit).all()
    assert np.mean(scene.cast(hits.point[hit], hits.normal[hit]).t > 1e-3) > 0.99
    low, high = scene.bounds
    assert (hits.point[hit] > low - 1e-4).all() and (hits.point[hit] < high + 1e-4).all()


@pytest.mark.parametrize("name", ("sphere", "tube", "box", "group"))
def test_a_cut_moves_with_its_shape(name):
    shape, height = cut_away(*SOLIDS[name], CUTS["corner"])
    rays = rays_through(np.random.default_rng(0), np.zeros((1, 3)), 200, 0.3)
    assert_surface_is(placed(height), crt.Scene(shape.transformed(TURN)), *rays)
    assert_surface_is(placed(height), crt.Scene(crt.Instances(shape, TURN)), *rays)
    assert_surface_is(placed(height), crt.Scene(shape).moved({0: TURN}), *rays)


@pytest.mark.parametrize("name", ("sphere", "box"))
def test_without_a_cap_the_inside_shows(name):
    hits = from_above(SOLIDS[name][0].clipped((0, 0, 0), (0, 0, 1), cap=False), 0, 0.01)
    assert hits.t > 5.5 and not hits.front_face


def test_a_cut_within_a_solid_makes_a_cavity():
    inward = np.vstack([np.eye(3), -np.eye(3)])
    shape, height = cut_away(*SOLIDS["box"], [(-0.3 * inward, inward)])
    rays = rays_through(np.random.default_rng(0), np.zeros((1, 3)), 200, 0.2)
    assert_surface_is(height, crt.Scene(shape), *rays)


@pytest.mark.parametrize("flipped", ((), range(24), (0, 3, 4, 13)))
def test_caps_cover_overlapping_and_flipped_parts(flipped):
    parts = boxes(cube(0.5), ((0, 0, -1), (1, 1, 1)), flipped=flipped)
    if len(flipped) == 4:  # Without directions, an overlap cannot be told from a cavity.
        parts = boxes(cube(0.5), ((0.6, 0.6, -1), (1, 1, 1)), flipped=flipped)
    parts = parts.transformed([(0.8, -0.6, 0, 0), (0.6, 0.8, 0, 0), (0, 0, 1, 0)])
    x, y = np.random.default_rng(0).uniform(-1.5, 1.5, (2, 3000))
    t = from_above(parts.clipped((0, 0, 0), (0, 0, 1)), x, y).t
    assert t == pytest.approx(np.where(np.isfinite(from_above(parts, x, y).t), 5, np.inf), abs=1e-4)


def test_a_small_hole_does_not_stop_a_cap_but_a_sheet_gets_none():
    angles = np.linspace(0, 2 * np.pi, 41)
    rings = [np.c_[np.cos(angles), np.sin(angles), 0 * angles + z] for z in (-1, 1)]
    for walls, expected in ((40, 5), (38, 5), (20, np.inf)):
        pipe = crt.Mesh(np.vstack(rings), np.arange(walls)[:, None] + (0, 1, 42, 41))
        t = from_above(pipe.clipped((0, 0, 0), (0, 0, 1)), 0, 0.5).t
        assert t == pytest.approx(expected, abs=1e-4)


def test_a_plane_loses_a_part_and_a_floor_nothing():
    ground = crt.Group([crt.Plane((0, 0, 0), (0, 0, 1)), crt.Floor()])
    ground = ground.clipped((1, 1, 0), [(1, 0, 0), (0, 1, 0)])
    assert from_above(ground, (0, 2, 2), (2, 0, 2)).t.tolist() == [5, 5, np.inf]
    assert crt.Scene(ground).hit(crt.Ray((2, 2, 5), DOWN)) is None


def test_ids_and_colours_stay():
    centers, colors = np.c_[0:4, np.zeros((4, 2))], np.random.default_rng(0).random((4, 3))
    shifts = np.tile(np.eye(4), (4, 1, 1))
    shifts[:, :3, 3] = centers
    quads = np.vstack(
        [c + 0.4 * np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) for c in centers]
    )
    color = crt.linear(colors)
    for shape, name in (
        (crt.Spheres(centers, 0.4, color=color), "primitive_id"),
        (crt.Spheres(centers, 0.4, [crt.Diffuse(crt.linear(c)) for c in colors]), "primitive_id"),
        (crt.Tubes(centers[:, None] + [(0, -1, 0), (0, 1, 0)], 0.4, color=color), "primitive_id"),
        (crt.Mesh(quads, np.arange(16).reshape(4, 4), face_color=color), "primitive_id"),
        (crt.Instances(crt.Box(*cube(0.4)), shifts, color=color), "instance_id"),
    ):
        camera = crt.Camera.orthographic((1.5, 0, 5), (1.5, 0, 0), (0, 1, 0), 1)
        shape = shape.clipped((0.9, 0, 0), (-1, 0, 0.1))
        image = crt.render(shape, camera, width=4, height=1, channels=(name, "albedo"))
        assert getattr(image, name)[0].tolist() == [-1, 1, 2, 3]
        assert image.albedo[0, 1:] == pytest.approx(colors[1:], abs=1e-3)


def test_a_cap_carries_on_the_colours_of_its_solid():
    block = crt.Box((0, 0, 0), (1, 1, 1))
    mesh = crt.Mesh(block.vertices, block.faces, color=crt.linear(block.vertices), smooth=True)
    bond = crt.Cylinders((0, 0.5, 0.5), (1, 0.5, 0.5), 0.4, color=[[(1, 0, 0), (0, 0, 1)]])
    camera = crt.Camera.orthographic((0.5, 0.5, 5), (0.5, 0.5, 0), (0, 1, 0), 0.5)
    for shape, expected in (
        (mesh, [(0.25, 0.5, 0.6), (0.75, 0.5, 0.6)]),
        (bond, [(1, 0, 0), (0, 0, 1)]),
    ):
        shape = shape.clipped((0, 0, 0.6), (0, 0, 1))
        image = crt.render(shape, camera, width=2, height=1, channels=("albedo", "shading_normal"))
        assert image.albedo[0] == pytest.approx(np.array(expected), abs=1e-3)
        assert image.shading_normal[0, :, 2] == pytest.approx(1)


@pytest.mark.parametrize("make", (lambda r: crt.Sphere((0, 0, 0), r), lambda r: crt.Box(*cube(r))))
def test_the_cap_of_a_solid_within_another_shows(make):
    layers = [make(radius).clipped((0, 0, 0), (1, 2, 5)) for radius in (1, 0.7, 0.4)]
    x, y = np.random.default_rng(0).uniform(-0.2, 0.2, (2, 500))
    assert (from_above(layers, x, y).object_id == 2).all()


@pytest.mark.parametrize(("scale", "shift"), ((1, 0), (1e-9, 0), (1e9, 0), (1, 1e7)))
@pytest.mark.parametrize(
    "make", (lambda c, r: crt.Sphere(c, r), lambda c, r: crt.Box(c - r, c + r))
)
def test_bounds_and_caps_hold_at_any_scale_or_offset(make, scale, shift):
    center = np.full(3, float(shift))
    shape = make(center, scale).clipped(center - (0, 0, 0.6 * scale), (0, 0, 1))
    reach = 0.8 if isinstance(make(center, scale), crt.Sphere) else 1
    expected = np.array([(-reach, -reach, -1), (reach, reach, -0.6)])
    assert (shape.bounds - center) / scale == pytest.approx(expected, abs=2e-5)
    t = crt.Scene(shape).cast(center + np.multiply((0.1, 0.2, 3), scale), DOWN).t
    assert t / scale == pytest.approx(3.6, abs=2e-5)


def test_what_is_cut_away_neither_shades_nor_shines():
    def picture(*shapes):
        scene = crt.Scene([crt.Plane((0, 0, 0), (0, 1, 0)), *shapes], sky=0.5)
        camera = crt.Camera((0, 0.5, 0), (0, 0, 0), (0, 0, 1))
        return crt.render(scene, camera, width=8, height=8, samples=256).pixels.mean()

    emitter = crt.Emissive(1, 20)
    half = crt.Sphere((0, 2, 0), 1, emitter).clipped((0, 2, 0), (0, -1, 0))
    disc = crt.Cylinders((0, 2, 0), (0, 2.001, 0), 1, emitter, caps="flat")
    assert picture(half) == pytest.approx(picture(disc), rel=0.04)
    assert picture(half.clipped((0, 0, 0), (0, 1, 0))) == pytest.approx(picture())


def test_a_ragged_solid_is_closed_by_its_cap():
    rng = np.random.default_rng(0)
    sponge = crt.Isosurface(rng.random((12, 12, 12)), 0.5, 0.1, -0.55, closed=True)
    scene = crt.Scene(sponge.clipped((0, 0, 0), (1, 2, 3)).clipped((0.1, 0, 0), (1, 0, 0)))
    origins, directions = rays_through(rng, np.zeros((1, 3)), 2000, 0.2)
    rays, _, outward = crossings(scene, origins, directions)
    assert (
        np.mean(np.bincount(rays, np.sign((outward * directions[rays]).sum(axis=1))) != 0) < 0.005
    )


@pytest.mark.parametrize(
    ("point", "normal", "message"),
    (
        ((0, 0, 0), (0, 0, 0), "normal must not be zero"),
        ((0, 0, np.nan), (0, 0, 1), "point must be finite"),
        ((0, 0), (0, 0, 1), "point must have shape"),
        (np.zeros((2, 3)), np.eye(3), "point and normal must each have shape"),
        ((0, 0, 0), np.ones((65, 3)), "the limit is 64"),
    ),
)
def test_bad_planes_are_named(point, normal, message):
    with pytest.raises(ValueError, match=message):
        crt.Sphere((0, 0, 0), 1).clipped(point, normal)
