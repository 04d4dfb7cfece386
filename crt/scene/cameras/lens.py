"""OpenCV's two lens models, as one.

A lens moves a place (x, y) to a distorted one, which K then turns into a pixel. For the usual
model the place is on the plane z = 1. For a fisheye its radius is the angle from the axis.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.scene.checks import arrays

_WIDEST = math.radians(89.5)  # of the usual model, from its axis
_SAMPLES = 4096  # radii at which a lens is examined
_LEAST_SLOPE = 0.01  # where a lens is flatter, float32 could not undo it


class Lens(NamedTuple):
    coefficients: tuple[float, ...]  # as they were given
    fisheye: bool
    numerator: tuple[float, ...]  # of the radial factor, for powers 1 to 4 of the squared radius
    denominator: tuple[float, ...]
    tangential: tuple[float, ...]
    prism: tuple[float, ...]
    tilt: NDArray[np.float64]  # the homography of a tilted sensor
    limit: float  # the radius past which the polynomial folds the picture back over itself
    guesses: list[float]  # these two are described in kernel/camera/lens.pxd
    guess_rate: float

    @property
    def kind(self) -> str:
        return "fisheye" if self.fisheye else "distorted"

    def place(self, x: Any, y: Any, z: Any) -> tuple[Any, Any]:
        """The distorted place of points in OpenCV's camera axes; NaN past the limit."""
        if self.fisheye:
            aside = np.hypot(x, y)
            factor = np.where(aside > 0, np.arctan2(aside, z) / aside, np.where(z > 0, 0, np.nan))
        else:
            factor = np.where(z > 0, 1 / z, np.nan)
        x, y = x * factor, y * factor
        s = x * x + y * y
        s = np.where(s <= self.limit**2, s, np.nan)
        (p1, p2), (s1, s2, s3, s4) = self.tangential, self.prism
        factor = _radial(self.numerator, self.denominator, s) + 2 * (p1 * y + p2 * x)
        return factor * x + s * (p2 + s1 + s2 * s), factor * y + s * (p1 + s3 + s4 * s)


def checked_lens(distortion: Any, fisheye: bool) -> Lens | None:
    """The lens with OpenCV's coefficients, or None if it bends no ray."""
    given = arrays.doubles("distortion", (0, 0, 0, 0) if distortion is None else distortion)
    if given.squeeze().shape not in ([(4,)] if fisheye else [(4,), (5,), (8,), (12,), (14,)]):
        wanted = (
            "k1, k2, k3 and k4 for a fisheye"
            if fisheye
            else "4, 5, 8, 12 or 14 numbers in OpenCV's order (k1, k2, p1, p2, k3, ...)"
        )
        raise ValueError(f"distortion must be {wanted}, not of shape {given.shape}")
    coefficients = tuple(arrays.checked_copy("distortion", given.ravel()).tolist())
    return _lens(coefficients, fisheye) if fisheye or any(coefficients) else None


@functools.lru_cache(16)
def _lens(coefficients: tuple[float, ...], fisheye: bool) -> Lens:
    c = (*coefficients, *[0.0] * (14 - len(coefficients)))
    numerator = c[:4] if fisheye else (c[0], c[1], c[4], 0.0)
    denominator, tangential, prism = (*c[5:8], 0.0), (0.0, 0.0) if fisheye else c[2:4], c[8:12]
    if max(map(abs, c[12:])) > 1:
        raise ValueError(f"distortion's last two are tilts of at most 1 radian, not {c[12:]}")

    radii = np.linspace(0, math.pi if fisheye else _WIDEST, _SAMPLES)
    radii = radii if fisheye else np.tan(radii)
    with np.errstate(all="ignore"):
        factors = _radial(numerator, denominator, radii**2)
        distorted = radii * factors
        stretch = np.minimum(np.diff(distorted) / np.diff(radii), factors[1:])
        # The other terms cannot fold the picture where the radial stretch outweighs their slopes.
        linear = 6 * math.hypot(*tangential) + 2 * math.hypot(*prism[::2])
        others = linear * radii[1:] + 4 * math.hypot(*prism[1::2]) * radii[1:] ** 3
        count = int(np.append(stretch > others + _LEAST_SLOPE, False).argmin()) + 1
    if count < 3:
        raise ValueError(
            f"distortion {coefficients} folds the picture at its very middle; the coefficients "
            "must be for coordinates that are divided by the focal length, as OpenCV's are"
        )
    steps = distorted[:count] / (1 + distorted[:count])
    guesses = np.interp(
        np.linspace(0, steps[-1], engine.LENS_GUESS_COUNT), steps, 1 / factors[:count]
    )
    return Lens(
        coefficients, fisheye, numerator, denominator, tangential, prism, _tilt(*c[12:]),
        float(radii[count - 1]), guesses.tolist(), float((len(guesses) - 1) / steps[-1]),
    )  # fmt: skip


def _radial(numerator: tuple[float, ...], denominator: tuple[float, ...], squared: Any) -> Any:
    factor = np.polyval((*numerator[::-1], 1), squared)
    return factor / np.polyval((*denominator[::-1], 1), squared) if any(denominator) else factor


def _tilt(about_x: float, about_y: float) -> NDArray[np.float64]:
    """OpenCV's turn of the sensor and projection onto it, multiplied out."""
    cos_x, sin_x, cos_y, sin_y = (f(a) for a in (about_x, about_y) for f in (math.cos, math.sin))
    return np.array(
        [(cos_x, 0, 0), (-sin_x * sin_y, cos_y, 0), (sin_y, -cos_y * sin_x, cos_y * cos_x)]
    )
