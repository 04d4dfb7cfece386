"""What surrounds a scene."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.scene.checks.arguments import VectorLike, number
from crt.scene.checks.arguments import direction as unit_vector
from crt.scene.checks.frozen import Frozen
from crt.scene.materials.color import BRIGHTEST, ColorLike, Linear, linear, one_color
from crt.scene.materials.pictures import read_picture
from crt.values.classes import Vec3

_SKY_BLUE = linear((0.5, 0.7, 1))


class Gradient(Frozen):
    """A sky that blends from `bottom` to `top` by ``(up · direction + 1) / 2``."""

    _shown = ("bottom", "top")
    bottom: Linear
    top: Linear

    def __init__(self, bottom: ColorLike = 1, top: ColorLike = _SKY_BLUE) -> None:
        self._set(bottom=one_color("bottom", bottom, True), top=one_color("top", top, True))


class Studio(Frozen):
    """A soft key light and a dome, seen as a white backdrop.

    They follow the camera, unless `direction` gives the way that the key light travels.
    """

    _shown = ("direction",)
    direction: Vec3 | None

    def __init__(self, direction: VectorLike | None = None) -> None:
        self._set(direction=None if direction is None else unit_vector("direction", direction))


class EnvironmentMap(Frozen):
    """A latitude-longitude panorama that surrounds and lights the scene.

    Float arrays, ``.hdr`` files (the ``hdr`` extra) and ``.exr`` files (the ``exr`` extra) are
    linear; 8-bit pictures are sRGB. The top row is up, and the middle column lies along -z for y
    up, or +y for z up. `rotation` turns it counter-clockwise about up, in degrees.
    """

    _shown = ("texels", "strength", "rotation")
    texels: Linear
    strength: float
    rotation: float

    def __init__(self, array_or_path: Any, strength: float = 1, rotation: float = 0) -> None:
        self._set(
            strength=number("strength", strength, 0, BRIGHTEST),
            rotation=number("rotation", rotation),
            texels=read_picture(array_or_path, arrays_are_linear=True),
        )

    @functools.cached_property
    def _row_areas(self) -> NDArray[np.float64]:
        """The share of all directions that each row covers."""
        return -np.diff(np.cos(np.linspace(0, np.pi, len(self.texels.rgba) + 1))) / 2

    @functools.cached_property
    def _mean(self) -> NDArray[np.float64]:
        rows = self.texels.rgba[..., :3].mean(axis=1, dtype=np.float64)
        return np.asarray(self._row_areas @ rows)

    @functools.cached_property
    def _cdfs(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Running sums for choosing a row, and a texel within each row, by brightness."""
        weights = self.texels.rgba[..., :3].sum(axis=2, dtype=np.float64)
        # Bilinear lookups spread an eighth of a texel's light into each neighbour.
        weights = 6 * weights + np.roll(weights, 1, axis=1) + np.roll(weights, -1, axis=1)
        padded = np.pad(weights, ((1, 1), (0, 0)), "edge")
        weights = 6 * weights + padded[:-2] + padded[2:] + 1e-300
        return cdf_of(weights.sum(axis=1) * self._row_areas), cdf_of(weights)


def cdf_of(weights: NDArray[np.float64]) -> NDArray[np.float32]:
    """Along the last axis, from exactly 0 to exactly 1."""
    sums = np.cumsum(weights, axis=-1)
    result = np.zeros((*weights.shape[:-1], weights.shape[-1] + 1), np.float32)
    result[..., 1:] = sums / sums[..., -1:]
    return result


type Sky = Gradient | Studio | EnvironmentMap | Linear
type SkyLike = Gradient | Studio | EnvironmentMap | ColorLike
