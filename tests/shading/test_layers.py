"""See-through surfaces, cut-outs, ghosts, and light that passes glass."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optics import ORIGIN, WHITE_GROUND, fresnel, ground_map, light_at, radiance, tilted
from specimens import placing

import crt

ABOVE = (0.01, 9, 0.02)
SHADINGS = ["flat", "whitted", "ao", "path"]
lit_shadings = pytest.mark.parametrize("shading", ["whitted", "path"])


def pane(height, material=None, color=None):
    return crt.Quad((-5, height, -5), (0, 0, 10), (10, 0, 0), material, color=color)


def composited(centers, radii, colors, origins, directions):
    """Front-to-back blending of both faces of every ball over white, in float64."""
    offsets = centers - origins[:, None]
    middle = np.einsum("nmi,ni->nm", offsets, directions)
    with np.errstate(invalid="ignore"):
        half = np.sqrt(radii**2 - (offsets**2).sum(axis=2) + middle**2)
    t = np.hstack([middle - half, middle + half])
    order = np.argsort(t, axis=1)
    rgba = np.vstack([colors, colors])[order] * np.isfinite(np.sort(t, axis=1))[..., None]
    passed = np.cumprod(np.hstack([np.ones((len(t), 1)), 1 - rgba[..., 3]]), axis=1)
    return (rgba[..., :3] * (rgba[..., 3] * passed[:, :-1])[..., None]).sum(1) + passed[:, -1:]


@pytest.mark.parametrize("instanced", [False, True])
@pytest.mark.parametrize("most_opacity", [0.01, 0.2, 1.5])
def test_a_cloud_blends_as_brute_force_does(most_opacity, instanced):
    rng = np.random.default_rng(5)
    centers, colors = rng.normal(size=(300, 3)), rng.random((300, 4))
    colors[:, 3] = np.minimum(colors[:, 3] * most_opacity, 1)
    cloud = crt.Spheres(centers, 0.6, color=crt.linear(colors))
    if instanced:
        places = [placing(1, center) for center in centers]
        cloud = crt.Instances(crt.Sphere(ORIGIN, 0.6), places, color=crt.linear(colors))
    camera = crt.Camera((0, 0, 12), ORIGIN, fov=30)
    image = crt.render(cloud, camera, width=48, height=48, shading="flat", samples=1)
    origins, directions = (a.reshape(-1, 3).astype(float) for a in camera.rays(48, 48))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    expected = composited(centers, 0.6, colors, origins, directions)
    assert np.quantile(np.abs(image.linear.reshape(-1, 3) - expected), 0.995) < 2e-3


@pytest.mark.parametrize("shading", ["flat", "whitted", "path"])
def test_many_layers_are_drawn_without_bias(shading):
    colors = np.random.default_rng(1).random((400, 4)) * (1, 1, 1, 0.02)
    sheets = [pane(-i, crt.Emissive(crt.linear(color))) for i, color in enumerate(colors)]
    passed = np.cumprod([1, *(1 - colors[:, 3])])
    expected = (colors[:, 3] * passed[:-1]) @ colors[:, :3] + passed[-1]
    found = radiance(crt.Scene(sheets, sky=1), (0, 9, 0), samples=256, shading=shading, bounces=0)
    assert_allclose(found, expected, 0.015)


@pytest.mark.parametrize("shading", SHADINGS)
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "make",
    [
        lambda color: crt.Sphere((0, -1, 0), 1, crt.Emissive(), color=color),
        lambda color: crt.Plane(ORIGIN, (0, 1, 0), crt.Emissive(), color=color),
        lambda color: pane(0, crt.Emissive(), color),
        lambda color: crt.Instances(pane(0, crt.Emissive(), color), [placing(3)]),
    ],
    ids=["balls", "planes", "quads", "instances"],
)
def test_a_see_through_surface_tints_an_opaque_one_in_the_same_place(make, order, shading):
    scene = crt.Scene([make((0, 0, 1, 0.25)), make((1, 0, 0))][::order], sky=0)
    assert_allclose(radiance(scene, ABOVE, samples=16, shading=shading), (0.75, 0, 0.25), atol=2e-3)


def test_an_edge_between_two_triangles_is_one_layer():
    camera = crt.Camera.orthographic((0, 1, 0), ORIGIN, up=(0, 0, 1), height=8)
    image = crt.render(
        pane(0, color=(0, 0, 0, 0.5)), camera, width=16, height=16, samples=1, shading="flat"
    )
    assert_allclose(image.linear, 0.5)


def stencil():
    texels = np.ones((1, 64, 4))
    texels[:, :32, 3] = 0
    return crt.Quad((-1, 1, -1), (2, 0, 0), (0, 0, 2), crt.Diffuse(crt.ImageTexture(texels)))


@pytest.mark.parametrize(
    "front",
    [
        stencil(),
        crt.Instances(stencil(), [placing(1, (0, 0.5, 0))]),
        crt.Spheres([(-0.5, 1, 0), (0.5, 1, 0)], 0.4, color=[(1, 1, 1, 0), (1, 1, 1, 0.1)]),
        crt.Spheres([(-0.5, 1, 0), (0.5, 1, 0)], 0.4, [crt.Ghost(), crt.Diffuse()]),
    ],
    ids=["texture", "instance", "opacity", "ghost"],
)
def test_a_cut_out_is_absent_from_queries_channels_and_masks(front):
    scene, starts = crt.Scene([front, WHITE_GROUND]), [(-0.5, 5, 0), (0.5, 5, 0)]
    assert scene.cast(starts, (0, -1, 0)).object_id.tolist() == [1, 0]
    assert scene.occluded(starts, (0, -1, 0), t_max=4.9).tolist() == [False, True]
    camera = crt.Camera.orthographic((0, 5, 0), ORIGIN, up=(0, 0, -1), height=1)
    size = {"width": 2, "height": 1, "samples": 1}
    assert crt.render(scene, camera, channels="object_id", **size).object_id.tolist() == [[1, 0]]
    assert crt.render(front, camera, shading="mask", **size).linear[0, :, 0].tolist() == [0, 1]


def test_only_the_nearest_layer_of_each_ghost_shows():
    red = crt.Spheres([(0, -i, 0) for i in range(5)], 0.8, crt.Ghost("red", 0.3))
    blue = crt.Sphere((0, -2, 0), 0.3, crt.Ghost("blue", 0.5))
    found = radiance(crt.Scene([blue, red], sky=(0, 1, 0)), (0, 9, 0), samples=1, shading="flat")
    assert_allclose(found, (0.3, 0.35, 0.35), 1e-5)


@pytest.mark.parametrize("shading", ["whitted", "ao", "path"])
def test_a_ghost_neither_shades_nor_lights_anything(shading):
    ghost, sun = crt.Sphere((0, 2, 0), 1.5, crt.Ghost("red", 1)), crt.DirectionalLight((0, -1, 0))
    bare, covered = (
        light_at(crt.Scene(shapes, sun, sky=0.5), shading=shading, samples=4)
        for shapes in ([WHITE_GROUND], [WHITE_GROUND, ghost])
    )
    assert_allclose(covered, bare, 1e-5)


def test_one_ray_passes_through_a_ghost_as_an_array_of_rays_does():
    scene = crt.Scene([crt.Sphere((0, 0, 0), 1, crt.Ghost()), crt.Sphere((0, 0, -5), 1)])
    hit = scene.hit(crt.Ray((0, 0, 5), (0, 0, -1)))
    assert (hit.object_id, hit.t) == (1, pytest.approx(9))


def test_a_mirror_shows_a_ghost():
    scene = crt.Scene([pane(0, crt.Metal(1)), crt.Sphere((-3, 3, 0), 1, crt.Ghost(0, 0.4))], sky=1)
    assert 0.59 < radiance(scene, (1, 1, 0), samples=64)[0] < 0.95


@lit_shadings
@pytest.mark.parametrize("slant", [0, 60])
@pytest.mark.parametrize("kind", ["sun", "point", "spot"])
def test_hard_lights_shine_through_clear_glass(kind, slant, shading):
    toward, tint = tilted(slant), np.array([1, 0.5, 0.2])
    light = {
        "sun": crt.DirectionalLight(-toward),
        "point": crt.PointLight(10 * toward, strength=100),
        "spot": crt.SpotLight(10 * toward, ORIGIN, 30, strength=100),
    }[kind]
    window = crt.Box((-9, 1, -9), (9, 1.1, 9), crt.Glass(1.5, crt.linear(tint)))
    found = light_at(crt.Scene([WHITE_GROUND, window], light), shading=shading, bounces=1)
    assert_allclose(found, toward[1] * (tint * (1 - fresnel(toward[1], 1.5))) ** 2, 1e-3)


@lit_shadings
def test_rough_glass_blocks_a_hard_light(shading):
    window = crt.Box((-9, 1, -9), (9, 1.1, 9), crt.Glass(roughness=0.5))
    scene = crt.Scene([WHITE_GROUND, window], crt.DirectionalLight((0, -1, 0)))
    assert_array_equal(light_at(scene, shading=shading, bounces=1), 0)


def test_an_emitter_behind_glass_is_counted_once_beside_a_hard_light():
    """Glass of index 1 is not there at all. The sun is out of the ground's sight."""
    shapes = [WHITE_GROUND, crt.Sphere((0, 3, 0), 1, crt.Emissive())]
    sun = crt.DirectionalLight((0, 1, 0))
    cased = crt.Scene([*shapes, crt.Sphere((0, 3, 0), 2, crt.Glass(1))], sun)
    assert_allclose(light_at(cased, samples=1024), 1 / 9, 0.02)


@lit_shadings
def test_a_lamp_inside_glass_is_dimmed_by_the_square_of_the_index(shading):
    lamp, shell = crt.Sphere(ORIGIN, 0.4, crt.Emissive()), crt.Sphere(ORIGIN, 0.9, crt.Glass())
    assert_allclose(
        radiance(crt.Scene([lamp, shell]), (0, 5, 0), shading=shading), 0.96 / 2.25, 3e-3
    )


def test_a_camera_inside_glass_sees_a_brighter_sky():
    scene = crt.Scene(crt.Sphere(ORIGIN, 1, crt.Glass()), sky=1)
    assert_allclose(radiance(scene, (0, 0.3, 0), (1, 0, 0)), 2.25, 3e-3)


@lit_shadings
def test_stacked_glass_passes_its_closed_form_by_default(shading):
    """Stokes's pile of plates: n faces that each reflect r pass (1 - r) / (1 + (n - 1) r)."""
    plates = [crt.Box((-9, -i - 0.5, -9), (9, -i, 9), crt.Glass()) for i in range(6)]
    scene = crt.Scene([*plates, crt.Plane((0, -7, 0), (0, 1, 0), crt.Emissive())])
    found = radiance(scene, (0, 1, 0), shading=shading, samples=16 if shading == "whitted" else 512)
    assert_allclose(found, 0.96 / (1 + 11 * 0.04), 0.03 if shading == "whitted" else 0.01)


def test_a_shadow_through_few_layers_has_no_noise():
    scene = crt.Scene(
        [WHITE_GROUND, *(pane(h, crt.Diffuse((0, 0, 0, 0.3))) for h in (1, 2, 3))],
        crt.DirectionalLight((0, -1, 0)),
    )
    assert_allclose(ground_map(scene)[0], 0.7**3, 1e-5)


def test_exposure_scales_the_light_and_spares_the_backdrop():
    balls = [crt.Sphere((-1, 0, 0), 0.9), crt.Sphere((1, 0, 0), 0.9, crt.Glass(1))]
    camera = crt.Camera.orthographic((0, 0, 5), ORIGIN, height=4)
    plain, dim = (
        crt.render(balls, camera, width=16, height=16, samples=4, exposure=stops).linear
        for stops in (0, -2)
    )
    assert_allclose(dim[8, 3].sum(), plain[8, 3].sum() / 4, 1e-5)
    assert_allclose([dim[0, 0], dim[8, 12]], 1, 1e-5)


@lit_shadings
def test_coincident_spheres_each_count_in_sight_and_in_shadow(shading):
    def seen(offset):
        centers = np.outer(np.arange(3) * offset, (0, 1, 0)) + np.array([0, 2, 0])
        balls = crt.Spheres(centers, 1, crt.Diffuse(0), color=(0, 0, 0, 0.1))
        scene = crt.Scene([balls, pane(0, crt.Diffuse(1))], crt.DirectionalLight((0, -1, 0)), sky=0)
        camera = crt.Camera.orthographic(ABOVE, ORIGIN, (0, 0, 1), 0.1)
        options = {"width": 4, "height": 4, "samples": 256, "bounces": 1, "shading": shading}
        return crt.render(scene, camera, **options).linear.mean()

    assert 0.05 < seen(0) == pytest.approx(seen(0.01), rel=0.02)
