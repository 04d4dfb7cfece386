"""OpenEXR's colours are premultiplied by alpha."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from optics import radiance

import crt


def test_a_half_clear_texture_adds_the_light_that_its_file_holds(tmp_path):
    path = str(tmp_path / "veil.exr")
    texels = np.full((2, 2, 4), (0.4, 0.2, 0.1, 0.5), np.float32)
    pytest.importorskip("OpenEXR").File({}, {"RGBA": texels}).write(path)
    veil = crt.Quad((-1, -1, 0), (2, 0, 0), (0, 2, 0), crt.Emissive(crt.ImageTexture(path)))
    assert_allclose(radiance(crt.Scene(veil), (0, 0, 3)), (0.4, 0.2, 0.1), 0.01)
