"""Principled and Unlit in whole scenes. test_samplers.py holds the BSDF to its formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from optics import WHITE_GROUND, ball_share, light_at, radiance, schlick, tilted

import crt
from crt.kernel import engine
from crt.kernel.records import MATERIAL_DTYPE

pytestmark = pytest.mark.kernel
lit_shadings = pytest.mark.parametrize("shading", ["whitted", "path"])


def sheet(material):
    return crt.Plane((0, 0, 0), (0, 1, 0), material)


def albedo(material, slant, front=True):
    """The mean weight of samples on a Fibonacci lattice, which covers both hemispheres."""
    steps = np.arange(17711) + 0.5
    randoms = np.column_stack([steps / len(steps), steps * 0.6180339887 % 1])
    record, view = np.array([material._record], MATERIAL_DTYPE), tilted(slant)[[0, 2, 1]]
    return engine.probe_bsdf(record, (1, 1, 1), view, front, randoms=randoms)[:, 3].mean(
        dtype=float
    )


@pytest.mark.parametrize("ior", [1, 1.5, 3, 100])
@pytest.mark.parametrize(
    ("metallic", "transmission", "thin"),
    [(0, 0, True), (0.5, 0, True), (0, 1, True), (0.2, 0.5, False)],
)
def test_white_gains_no_energy_at_any_angle(metallic, transmission, thin, ior):
    for roughness in (0, 0.04, 0.1, 0.2, 0.35, 0.5, 0.75, 1):
        material = crt.Principled(
            1, metallic, roughness, transmission=transmission, ior=ior, thin=thin
        )
        returned = [albedo(material, slant) for slant in (0, 30, 55, 70, 80, 85, 88, 89.8)]
        assert max(returned) < 1.003
        if roughness == 0:
            assert min(returned) > 0.999
        elif metallic == transmission == 0 and ior <= 1.5:
            assert min(returned) > 0.9 and returned[0] > 0.99


@lit_shadings
@pytest.mark.parametrize("roughness", [0, 0.4])
def test_it_is_plastic_metal_or_glass_at_the_ends_of_its_range(shading, roughness):
    def picture(material):
        scene = crt.Scene(crt.Sphere((0, 0, 0), 1, material), sky=crt.Gradient("red", "white"))
        return crt.render(scene, width=16, samples=256, shading=shading).linear.mean(axis=0)

    pairs = [
        (crt.Principled("teal", 0, roughness), crt.Plastic("teal", roughness)),
        (crt.Principled("gold", 1, roughness), crt.Metal("gold", roughness)),
        (
            crt.Principled("pink", 0, roughness, transmission=1, thin=False),
            crt.Glass(1.5, "pink", roughness),
        ),
    ]
    for principled, plain in pairs:
        assert_allclose(picture(principled), picture(plain), atol=0.004)


@lit_shadings
@pytest.mark.parametrize("slant", [0, 60])
def test_thin_glass_does_not_bend_light(shading, slant):
    pane = sheet(crt.Principled(crt.linear(0.8), 0, 0, transmission=1))
    lamp = crt.Sphere(-5 * tilted(slant), 0.002, crt.Emissive())
    found = radiance(crt.Scene([pane, lamp]), tilted(slant), shading=shading)
    assert_allclose(found, 0.8 * (1 - schlick(0.04, tilted(slant)[1])), atol=1e-3)


@lit_shadings
def test_a_sun_shines_through_the_share_that_is_smooth_glass(shading):
    glass = crt.Principled(crt.linear(0.1), 0.25, 0, transmission=0.5)
    pane = crt.Quad((-0.1, 50, -0.1), (0.2, 0, 0), (0, 0, 0.2), glass)
    scene = crt.Scene([WHITE_GROUND, pane], crt.DirectionalLight((0, -1, 0)))
    assert_allclose(light_at(scene, shading=shading), 0.1 * 0.75 * 0.5 * 0.96, 0.01)


@lit_shadings
@pytest.mark.parametrize("strength", [0.5, 20])
@pytest.mark.parametrize("textured", [False, True])
def test_its_emission_lights_other_things(shading, strength, textured):
    color = np.array([1, 0.5, 0.25])
    emission = crt.ImageTexture(np.ones((2, 2)), factor=color) if textured else crt.linear(color)
    glowing = crt.Principled(0, emission=emission, strength=strength, ior=1, roughness=1)
    scene = crt.Scene([WHITE_GROUND, crt.Sphere((0, 2, 0), 1, glowing)], sky=0)
    expected = color * strength * ball_share((0, 2, 0), 1)
    assert_allclose(light_at(scene, shading=shading), expected, 0.02)
    assert_allclose(radiance(scene, (0, 5, 0), shading=shading, bounces=0), color * strength, 1e-5)


@lit_shadings
def test_unlit_shows_its_colour_in_mirrors_too_and_lights_nothing(shading):
    color = (0.8, 0.4, 0.1)
    ball = crt.Sphere((0, 2, 0), 1, crt.Unlit(crt.linear(color)))
    for bounces in (0, 3):
        assert_allclose(
            radiance(crt.Scene(ball, sky=1), (0, 5, 0), shading=shading, bounces=bounces),
            color,
            1e-5,
        )
    assert_allclose(
        light_at(crt.Scene([sheet(crt.Metal(1)), ball], sky=0), shading=shading), color, 1e-5
    )
    assert not light_at(crt.Scene([WHITE_GROUND, ball], sky=0), shading=shading).any()


@pytest.mark.parametrize("make", [crt.Principled, crt.Unlit])
@pytest.mark.parametrize(("cutoff", "cover"), [(None, 0.4), (0, 1), (0.3, 1), (0.5, 0)])
@pytest.mark.parametrize("textured", [False, True])
def test_alpha_cutoff(make, cutoff, cover, textured):
    color = (1, 1, 1, 0.4)
    material = make(crt.ImageTexture([[color]]) if textured else color, alpha_cutoff=cutoff)
    scene = crt.Scene([sheet(material), crt.Plane((0, -1, 0), (0, 1, 0), crt.Diffuse(0))], sky=0)
    assert_allclose(radiance(scene, (0, 1, 0), shading="flat", samples=1), cover, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"metallic": 2}, "metallic"),
        ({"roughness": crt.ImageTexture([[1]], factor=3)}, "factor of roughness"),
        ({"color": crt.ImageTexture([[1]], factor=3)}, "factor of color"),
        ({"normal_map": crt.Checker(0, 1)}, "normal_map"),
        ({"emission": np.ones((2, 3))}, "emission"),
        ({"alpha_cutoff": -1}, "alpha_cutoff"),
    ],
)
def test_bad_inputs_are_named(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        crt.Principled(**arguments)
