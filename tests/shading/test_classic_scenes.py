"""The unlit classic scenes against float64 NumPy, pixel for pixel but for silhouettes."""

import numpy as np
import oracle
import pytest

import crt
from crt.cli import demos

pytestmark = pytest.mark.kernel


def look(spheres, eye, fov, width, height):
    """What the pixel centres see down -z, their sky, and which are clear of silhouettes."""
    y, x = np.indices((height, width)).reshape(2, -1) + 0.5
    step = 2 * np.tan(np.radians(fov) / 2) / height
    ways = oracle.unit(np.stack([(x - width / 2) * step, (height / 2 - y) * step, 0 * x - 1], 1))
    origins = np.broadcast_to(np.array(eye, float), ways.shape)
    clear = np.ones(len(ways), bool)
    for center, radius in spheres:
        gap = np.linalg.norm(np.cross(center - origins, ways), axis=1)
        clear &= np.abs(gap / radius - 1) > 1e-6
    blend = (ways[:, 1:2] + 1) / 2
    sky = (1 - blend) + blend * (0.5, 0.7, 1)
    return oracle.cast([oracle.sphere(*sphere) for sphere in spheres], origins, ways), sky, clear


def assert_shows(demo, size, expected, clear):
    scene, camera, options = demo()
    image = crt.render(scene, camera, **options)
    assert (image.width, image.height) == size and clear.mean() > 0.999
    expected = np.broadcast_to(expected, (len(clear), 3))[clear]
    np.testing.assert_allclose(image.linear.reshape(-1, 3)[clear], expected, atol=2e-4)
    # A value within a rounding error of half a level may go either way.
    assert np.abs(image.pixels.reshape(-1, 3)[clear] - expected * 255).max() < 0.55


def test_mask():
    hits, _, clear = look([((0, 0, 0), 200)], (0, 0, 800), 40, 512, 512)
    assert_shows(demos.mask, (512, 512), hits["hit"][:, None] * 1.0, clear)


def test_flat():
    spheres = [((0, 0, -2), 0.5), ((1, 0, -3), 0.8), ((-1, 0, -2.5), 0.4)]
    hits, sky, clear = look(spheres, (0, 0, 0), 90, 800, 600)
    colors = (0.3 + 0.5 * np.eye(3))[hits["object_id"]]
    assert_shows(demos.flat, (800, 600), np.where(hits["hit"][:, None], colors, sky), clear)


def test_normals():
    hits, sky, clear = look([((0, 0, -1), 0.5), ((0, -100.5, -1), 100)], (0, 0, 0), 90, 400, 225)
    colors = (hits["normal"] + 1) / 2
    assert_shows(demos.normals, (400, 225), np.where(hits["hit"][:, None], colors, sky), clear)
