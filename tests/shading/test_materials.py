"""Each material against its formula, and in a white furnace."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from optics import fresnel, radiance, reflect, refract, schlick, tilted
from oracle import dot, unit

import crt

pytestmark = pytest.mark.kernel
lit_shadings = pytest.mark.parametrize("shading", ["whitted", "path"])

UP = np.array([0.0, 1, 0])
ROUGHNESSES = [0, 0.05, 0.2, 0.4, 0.6, 0.8, 1]
SLANTS = [0, 30, 50, 60, 70, 80, 85, 89]


def sheet(material):
    return crt.Plane((0, 0, 0), UP, material)


def furnace(material, side=1):
    """The share of the light around it that a flat sheet returns, at each of the slants.

    In equilibrium, radiance inside glass is higher by the square of its index.
    """
    inside = material.ior**2 if isinstance(material, crt.Glass) else 1
    floor = crt.Plane((0, -2, 0), UP, crt.Emissive(1, inside))
    scene = crt.Scene([sheet(material), floor], sky=1)
    found = [radiance(scene, side * tilted(slant), samples=512)[0] for slant in SLANTS]
    return np.array(found) / (inside if side < 0 else 1)


def ggx(view, light, facet, alpha):
    """The density of facets, times the shares of them that the view and the light can see."""

    def unmasked(cosine):
        return 2 / (1 + np.sqrt(1 + alpha**2 * (1 / cosine**2 - 1)))

    height = facet[1]
    facets = 1 / (np.pi * alpha**2 * height**4 * (1 + (1 / height**2 - 1) / alpha**2) ** 2)
    return facets * unmasked(view[1]) * unmasked(light[1])


@pytest.mark.parametrize("material", [crt.Diffuse(1), crt.Metal(1), crt.Glass()], ids=repr)
@pytest.mark.parametrize("side", [1, -1])
def test_lossless_materials_vanish_in_a_furnace(material, side):
    assert_allclose(furnace(material, side), 1, 2e-3 if isinstance(material, crt.Glass) else 1e-4)


@pytest.mark.parametrize("roughness", ROUGHNESSES)
@pytest.mark.parametrize(
    ("make", "side", "least"),
    [
        (lambda roughness: crt.Plastic(1, roughness), 1, 0.95),
        (lambda roughness: crt.Metal(1, roughness), 1, 0.3),
        (lambda roughness: crt.Glass(1.5, 1, roughness), 1, 0.85),
        (lambda roughness: crt.Glass(1.5, 1, roughness), -1, 0.35),
        (lambda roughness: crt.Glass(2.4, 1, roughness), 1, 0.75),
    ],
    ids=["plastic", "metal", "glass", "glass from inside", "diamond"],
)
def test_no_rough_material_gains_energy(make, side, least, roughness):
    """`least` bounds the loss head on, as light that meets a second facet is dropped."""
    returned = furnace(make(roughness), side)
    assert returned.max() < 1.002
    assert returned[0] > (least if roughness > 0.2 else 0.98)


@pytest.mark.parametrize("roughness", [0.4, 0.7, 1])
def test_white_plastic_has_no_dark_rim(roughness):
    assert furnace(crt.Plastic(1, roughness)).min() > 0.95


@pytest.mark.parametrize(
    "terms",
    [{}, {"diffuse": 5, "specular": 9}, {"reflectivity": 0.7}, {"reflectivity": 1}],
    ids=str,
)
def test_phong_gains_no_energy_when_path_traced(terms):
    returned = furnace(crt.Phong(1, **terms))
    assert returned.max() < 1.003 and returned[0] > 0.85


def test_path_traced_phong_without_gloss_is_lambert_beside_a_mirror():
    material = crt.Phong(crt.linear(0.5), diffuse=0.6, specular=0, reflectivity=0.25)
    assert_allclose(furnace(material), 0.5 * 0.6 + 0.25, 0.005)


def test_glass_and_white_balls_vanish_in_a_furnace():
    balls = [
        crt.Sphere((-0.5, 0, 0), 0.5, crt.Diffuse(1)),
        crt.Sphere((0.5, 0, 0), 0.5, crt.Glass()),
        crt.Sphere((0.5, 0, 0), 0.4, crt.Glass(1 / 1.5)),
    ]
    light = crt.render(crt.Scene(balls, sky=1), width=64, bounces=64).linear
    assert abs(light.mean() - 1) < 0.002 and np.abs(light - 1).max() < 0.1


@pytest.mark.parametrize("roughness", [0.2, 0.5, 1])
def test_rough_metal_is_ggx_with_schlicks_fresnel(roughness):
    color, view = np.array([0.9, 0.6, 0.2]), tilted(50)
    for toward in unit([(-1.2, 1, 0), (-1, 1, 0.3), (0.5, 1, 0), (-4, 1, 1)]):
        material = crt.Metal(crt.linear(color), roughness)
        scene = crt.Scene(sheet(material), crt.DirectionalLight(-toward))
        facet = unit(view + toward)
        value = schlick(color, view @ facet) * ggx(view, toward, facet, roughness**2) / 4 / view[1]
        assert_allclose(radiance(scene, view, samples=1), np.pi * value, 1e-3)


@pytest.mark.parametrize("roughness", [0.3, 0.8])
def test_rough_glass_transmits_as_in_walters_model(roughness):
    view, ior = tilted(50), 1.5
    for toward in unit([(-0.6, -1, 0), (-0.5, -1, 0.2), (-0.9, -1, 0)]):
        scene = crt.Scene(sheet(crt.Glass(ior, 1, roughness)), crt.DirectionalLight(-toward))
        facet = -unit(view + ior * toward)
        near, far = view @ facet, toward @ facet
        spread = near * -far * ior**2 / (near + ior * far) ** 2 / view[1]
        value = (1 - fresnel(near, ior)) * ggx(view, toward, facet, roughness**2) * spread
        assert_allclose(radiance(scene, view, samples=1), np.pi * value / ior**2, 1e-3)


@pytest.mark.parametrize(
    "material",
    [
        crt.Plastic(0.5, 0.3),
        crt.Metal(0.8, 0.4),
        crt.Glass(1.5, 1, 0.5),
        crt.Phong(reflectivity=0.3),
        crt.Principled(0.7, 0.3, 0.4, transmission=0.5),
        crt.Principled(0.7, 0.3, 0, transmission=0.5, thin=False),
    ],
    ids=repr,
)
def test_sampling_the_sky_changes_no_materials_mean(material):
    """A plain sky is found only by scattered rays, and a map by light samples too."""
    for eye in (tilted(20), tilted(75), -tilted(35)):
        plain, mapped = (
            radiance(crt.Scene(sheet(material), sky=sky), eye, samples=1024)
            for sky in (1, crt.EnvironmentMap(np.ones((8, 16, 3))))
        )
        assert_allclose(mapped, plain, 0.01)


def test_phong_formula():
    color, sky = np.array([0.8, 0.3, 0.1]), np.array([0.1, 0.2, 0.4])
    material = crt.Phong(crt.linear(color), 0.15, 0.7, 0.6, shininess=12, reflectivity=0.2)
    lamp, sun, tint = np.array([2, 3, 4]), unit((-1, 0.2, 0.3)), np.array([0.2, 0.5, 1])
    lights = [crt.PointLight(lamp, strength=20), crt.DirectionalLight(-sun, crt.linear(tint))]
    scene = crt.Scene(crt.Sphere((0, 0, 0), 1, material), lights, crt.linear(sky))
    camera = crt.Camera.orthographic((0, 0, 5), (0, 0, 0), height=1.4)
    normal = camera.rays(40, 40)[0]
    normal[..., 2] = np.sqrt(1 - normal[..., 0] ** 2 - normal[..., 1] ** 2)
    expected = 0.15 * color + 0.2 * sky
    falloff = 20 / dot(lamp - normal, lamp - normal)[..., None]
    for toward, light in ((unit(lamp - normal), falloff), (sun, tint)):
        cosine = dot(normal, toward)[..., None]
        gleam = np.maximum(reflect(-toward, normal)[..., 2:], 0) ** 12
        expected = expected + light * (cosine > 0) * (0.7 * color * cosine + 0.6 * gleam)
    image = crt.render(scene, camera, width=40, height=40, shading="whitted", samples=1)
    assert_allclose(image.linear, expected, 1e-3, 1e-4)


def test_whitted_takes_the_skys_mean_as_ambient_light():
    sky = crt.Gradient(crt.linear((0.2, 0, 0.4)), crt.linear((0.6, 1, 0.4)))
    scene = crt.Scene(sheet(crt.Diffuse(crt.linear(0.5))), sky=sky)
    assert_allclose(radiance(scene, UP, shading="whitted", samples=1), (0.2, 0.25, 0.2), 1e-5)


@lit_shadings
def test_mirror_shows_the_scene_from_behind_it(shading):
    balls = crt.Spheres([(-0.6, 1, 0), (0.5, 0.6, 0.3)], 0.4, crt.Emissive(), color=["red", "lime"])
    options = {"width": 64, "shading": shading, "samples": 1}
    mirrored = crt.render(
        crt.Scene([balls, sheet(crt.Metal(1))]),
        crt.Camera((0, 2, 4), (0, -1, 0), fov=20),
        **options,
    )
    direct = crt.render(balls, crt.Camera((0, -2, 4), (0, 1, 0), fov=20), **options)
    assert direct.linear.mean() > 0.05
    assert_allclose(mirrored.linear, direct.linear[::-1], atol=1e-5)


@lit_shadings
@pytest.mark.parametrize("slant", SLANTS)
def test_smooth_metal_follows_schlick(shading, slant):
    color = np.array([0.9, 0.5, 0.1])
    scene = crt.Scene(sheet(crt.Metal(crt.linear(color))), sky=1)
    found = radiance(scene, tilted(slant), shading=shading, samples=1)
    assert_allclose(found, schlick(color, tilted(slant)[1]), 1e-4)


@lit_shadings
@pytest.mark.parametrize(("ior", "side"), [(1.5, 1), (1.5, -1), (2.4, 1), (0.75, 1), (1, 1)])
@pytest.mark.parametrize("slant", [0, 25, 40, 45, 56.3, 85])
def test_glass_obeys_snell_and_fresnel(shading, ior, side, slant):
    """Tiny lamps stand where the reflected and the refracted ray must go."""
    arriving, normal, eta = -side * tilted(slant), side * UP, ior**side
    shapes = [sheet(crt.Glass(ior, crt.linear(0.8)))]
    for way, color in (
        (reflect(arriving, normal), "red"),
        (refract(arriving, normal, eta), "blue"),
    ):
        if np.isfinite(way).all():
            shapes.append(crt.Sphere(5 * way, 0.002, crt.Emissive(color)))
    reflected = fresnel(tilted(slant)[1], eta)
    found = radiance(crt.Scene(shapes), -arriving, shading=shading)
    assert_allclose(found, (reflected, 0, 0.8 * (1 - reflected) / eta**2), atol=2e-3)


@lit_shadings
@pytest.mark.parametrize("slant", [0, 60])
def test_a_pane_passes_the_sum_of_its_inner_reflections(shading, slant):
    pane = crt.Box((-9, -0.1, -9), (9, 0, 9), crt.Glass())
    scene = crt.Scene([pane, crt.Plane((0, -1, 0), UP, crt.Emissive())])
    reflected = fresnel(tilted(slant)[1], 1.5)
    found = radiance(scene, tilted(slant), shading=shading, samples=1024)
    assert_allclose(found, (1 - reflected) / (1 + reflected), 0.003)


@lit_shadings
def test_bounces_count_reflections(shading):
    mirrors = [sheet(crt.Metal(1)), crt.Quad((-9, 2, -1), (9, 0, 0), (0, 0, 2), crt.Metal(1))]
    scene = crt.Scene(mirrors, sky=1)  # at 45 degrees, a ray escapes after five reflections
    seen = [radiance(scene, tilted(45), shading=shading, bounces=n, samples=1)[0] for n in (4, 5)]
    assert_allclose(seen, (0, 1), atol=1e-5)
