"""Chi-square tests: each sampler draws directions as often as its density says."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from optics import cosine_directions, microfacet_lobe, pose, schlick, tilted
from oracle import unit

import crt
from crt.kernel import engine
from crt.kernel.records import MATERIAL_DTYPE
from crt.rendering.film import _renderer
from crt.rendering.settings import check_settings

pytestmark = pytest.mark.kernel

DRAWS = 100_000
ROWS, COLUMNS, FINER = 16, 32, 32
GLOW = crt.Emissive()


def fine_directions():
    """The middles of cells of equal angles about +z, FINER² to a bin, and their solid angles."""
    down = (np.arange(ROWS * FINER)[:, None] + 0.5) * np.pi / (ROWS * FINER)
    around = (np.arange(COLUMNS * FINER) + 0.5) * 2 * np.pi / (COLUMNS * FINER) - np.pi
    parts = np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)
    areas = np.sin(down) * 2 * np.pi**2 / (ROWS * COLUMNS * FINER**2)
    directions = np.stack(np.broadcast_arrays(*parts), axis=-1).reshape(-1, 3)
    return directions, np.repeat(areas, COLUMNS * FINER)


DIRECTIONS, AREAS = fine_directions()


def binned(values):
    return values.reshape(ROWS, FINER, COLUMNS, FINER).sum(axis=(1, 3)).ravel()


def histogram(directions, weights=None):
    x, y, z = directions.T.astype(float)
    angles = np.arccos(np.clip(z, -1, 1)), np.arctan2(y, x)
    limits = (0, np.pi), (-np.pi, np.pi)
    return np.histogram2d(*angles, (ROWS, COLUMNS), limits, weights=weights)[0].ravel()


def surprise(counts, expected, variances):
    """Pearson's statistic as a standard normal score (Wilson and Hilferty); rare bins pooled."""
    rare = expected**2 <= 10 * variances
    counts, expected, variances = (
        np.append(x[~rare], x[rare].sum()) for x in (counts, expected, variances)
    )
    statistic, spread = np.mean((counts - expected) ** 2 / (variances + 1e-9)), 2 / 9 / len(counts)
    return (np.cbrt(statistic) - 1 + spread) / np.sqrt(spread)


def chi_square(directions, density):
    expected = DRAWS * binned(density * AREAS)
    return surprise(histogram(directions), expected, expected + 1e-3)


def scatter(material, slant, front, **given):
    view = np.sin(np.radians(slant)), 0, np.cos(np.radians(slant))
    probed = engine.probe_bsdf(
        np.array([material._record], MATERIAL_DTYPE), material.color.rgba[:3], view, front, **given
    )
    return probed[:, :3], probed[:, 3:6], probed[:, 6]


def draw_lights(scene):
    view = crt.Camera()._view(1, 1, scene.up)
    randoms = np.random.default_rng(2).random((DRAWS, 2), np.float32)
    probed = engine.probe_lights(_renderer(scene, check_settings(view)), crt.Vec3(0, 0, 0), randoms)
    return probed[:, :3], probed[:, 3:6], probed[:, 6]


@pytest.mark.parametrize("slant", [0, 50, 85])
@pytest.mark.parametrize(
    ("material", "front"),
    [
        (crt.Diffuse(), True),
        (crt.Plastic(0.3, 0.4), True),
        (crt.Plastic(0.8, 0.9), True),
        (crt.Metal(0.9, 0.4), True),
        (crt.Metal(0.9, 1), True),
        (crt.Glass(1.5, 0.9, 0.5), True),
        (crt.Glass(1.5, 0.9, 0.5), False),
        (crt.Glass(2.4, 0.9, 0.9), True),
        (crt.Principled("orange", 0.4, 0.5), True),
        (crt.Principled("orange", 0, 0.5, transmission=1), True),
        (crt.Principled("teal", 0.3, 0.6, transmission=0.6, ior=2), False),
        (crt.Principled("teal", 0.3, 0.6, transmission=0.6, thin=False), True),
        (crt.Principled("teal", 0.2, 0.5, transmission=0.7, thin=False), False),
    ],
    ids=repr,
)
def test_material_samples_follow_their_density(material, front, slant):
    randoms = np.random.default_rng(1).random((DRAWS, 2), np.float32)
    drawn, weight, _ = scatter(material, slant, front, randoms=randoms)
    _, value, density = scatter(material, slant, front, directions=DIRECTIONS)
    kept = weight.any(axis=1)
    assert kept.mean() > 0.4
    assert chi_square(drawn[kept], density) < 4
    # The weights must add up, bin by bin, to the integral of the BSDF.
    weights = weight[kept].sum(axis=1, dtype=float)
    found, variances = histogram(drawn[kept], weights), histogram(drawn[kept], weights**2)
    expected = DRAWS * binned(value.sum(axis=1) * AREAS)
    assert abs(found.sum() - expected.sum()) < 4 * DRAWS**0.5 * weight.sum(axis=1).std() + 300
    often = histogram(drawn[kept]) > 100
    assert surprise(found[often], expected[often], variances[often]) < 4


@pytest.mark.parametrize("slant", [0, 50, 85])
@pytest.mark.parametrize("roughness", [0.3, 0.6, 1])
@pytest.mark.parametrize(
    ("metallic", "transmission", "ior"),
    [
        (None, 0, 1.5),
        (0, 0, 1.5),
        (1, 0, 1.5),
        (0.4, 0, 2),
        (0, 1, 1.5),
        (0.3, 0.5, 1.3),
        (1, 1, 1.5),
    ],
)
def test_plastic_and_principled_follow_gltfs_formulas(
    metallic, transmission, ior, roughness, slant
):
    """All but the diffuse lobe, which gets what the coat leaves, less the error of a fit."""
    color, view = np.array([0.9, 0.5, 0.1]), tilted(slant)[[0, 2, 1]]
    material = crt.Plastic(crt.linear(color), roughness)
    if metallic is not None:
        material = crt.Principled(
            crt.linear(color), metallic, roughness, transmission=transmission, ior=ior
        )
    metallic = metallic or 0
    above = cosine_directions(20_000)[:, [0, 2, 1]]
    lobe, cosine = (x[:, None] for x in microfacet_lobe(view, above, roughness**2))
    coat = schlick(((ior - 1) / (ior + 1)) ** 2, cosine)
    reflected, passed = (
        scatter(material, slant, True, directions=above * (1, 1, side))[1] / above[:, 2:]
        for side in (1, -1)
    )
    clear, base = (1 - metallic) * transmission, (1 - metallic) * (1 - transmission)
    assert_allclose(passed, clear * color * (1 - coat) * lobe, 2e-4, 1e-6)
    specular = lobe * (metallic * schlick(color, cosine) + (1 - metallic) * coat)
    diffuse = np.median(reflected - specular, axis=0)
    assert_allclose(reflected, specular + diffuse, 2e-4, 1e-6)
    left = 1 - np.pi * np.mean(lobe * coat)
    assert_allclose(np.pi * diffuse / color, base * (left - 0.02), atol=base * 0.023 + 1e-4)


def test_the_statistic_notices_a_slightly_wrong_density():
    randoms = np.random.default_rng(1).random((DRAWS, 2), np.float32)
    drawn, weight, _ = scatter(crt.Metal(1, 0.5), 50, True, randoms=randoms)
    other = scatter(crt.Metal(1, 0.52), 50, True, directions=DIRECTIONS)[2]
    assert chi_square(drawn[weight.any(axis=1)], other) > 4


def test_a_wide_sun_is_sampled_evenly():
    toward = unit((1, 2, 0.5))
    drawn, _, _ = draw_lights(crt.Scene([], crt.DirectionalLight(-toward, angle=120)))
    assert chi_square(drawn, (DIRECTIONS @ toward > 0.5) / np.pi) < 4


@pytest.mark.parametrize(
    "shapes",
    [
        [crt.Sphere((1, 1, 0.5), 1, GLOW)],
        [crt.Sphere((0.5, 0, 0), 1, GLOW)],
        [crt.Triangle((2, 0, 1), (-1, 2, 0.5), (-1, -1, 1), GLOW)],
        [crt.Box((-1, -2, -1), (1.5, 1, 2), GLOW)],
        [crt.Cylinders([(-1, 0.2, 0)], [(1, 0, 0.3)], 1, GLOW)],
        [crt.Cylinders([(-1, 0.2, 0)], [(1, 0, 0.3)], 1, GLOW, caps="flat")],
        [crt.Sphere((0, 0, 0), 1, GLOW).transformed(pose((0.2, 0, 0), (2, 1, 0.7), 30))],
        [crt.Sphere(2 * axis, 1.2, crt.Emissive(1, 1 + i)) for i, axis in enumerate(np.eye(3))],
    ],
    ids=["ball", "dome", "triangle", "box", "capsule", "can", "ellipsoid", "three balls"],
)
def test_emitter_samples_follow_their_density(shapes):
    """Each direction meets these once at most, so 1 / density sums to each bin's covered area."""
    scene = crt.Scene(shapes)
    drawn, _, density = draw_lights(scene)
    covered = binned(scene.occluded((0, 0, 0), DIRECTIONS) * AREAS)
    weights = 1 / density.astype(float)
    assert surprise(histogram(drawn, weights), DRAWS * covered, histogram(drawn, weights**2)) < 4


@pytest.mark.parametrize("rotation", [0, 50])
def test_environment_map_samples_follow_their_density(rotation):
    texels = np.random.default_rng(3).uniform(0.2, 1, (6, 12, 3)) ** 2
    texels[1, 4] = 10
    drawn, _, density = draw_lights(crt.Scene([], sky=crt.EnvironmentMap(texels, 1, rotation)))
    weights = 1 / density.astype(float)
    expected = DRAWS * binned(AREAS)
    assert surprise(histogram(drawn, weights), expected, histogram(drawn, weights**2)) < 4


def test_pixel_samples_are_stratified():
    """Independent samples would leave an error of 0.03 on this smooth integral."""
    ground = crt.Plane((0, 0, 0), (0, 1, 0), crt.Diffuse(1))
    scene = crt.Scene(ground, sky=crt.Gradient(0, 1))
    light = crt.render(scene, crt.Camera((0, 1, 0), (0, 0, 0)), width=32, samples=16).linear
    exact = np.mean((cosine_directions()[:, 1] + 1) / 2)
    assert abs(light.mean() - exact) < 1e-3
    assert light.std() < 0.008
