"""The default look stays as it was last approved.

After changing it on purpose, run this file as a script, and look at the new reference.
"""

from pathlib import Path

import numpy as np
from PIL import Image

import crt

REFERENCE = Path(__file__).with_name("default_picture.png")


def default_picture(**options):
    shapes = [
        crt.Box((-1.7, 0, -0.5), (-0.7, 1, 0.5)),
        crt.Sphere((0, 0.5, 0), 0.5, color="white"),
        crt.Sphere((1.2, 0.5, 0), 0.5, crt.Metal("gold")),
        crt.Floor(),
    ]
    return crt.render(shapes, width=96, height=60, **options)


def difference_from_reference(image):
    """The greatest difference, of 255, between means over blocks that average the noise away."""
    difference = image.pixels - np.asarray(Image.open(REFERENCE), float)
    return np.abs(difference.reshape(10, 6, 16, 6, 3).mean(axis=(1, 3))).max()


def test_the_default_picture_matches_its_reference():
    assert difference_from_reference(default_picture(samples=256, seed=1)) < 1.5


def test_a_tenth_more_light_would_be_noticed():
    brighter = crt.Image(1.1 * default_picture(samples=256, seed=1).linear)
    assert difference_from_reference(brighter) > 1.5


if __name__ == "__main__":
    default_picture(samples=8192).save(REFERENCE)
