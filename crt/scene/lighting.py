"""Packs the light from infinitely far away for the kernel's sky.pxd."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.color import Linear, rgb_of
from crt.scene.compass import Compass
from crt.scene.lights import DirectionalLight
from crt.scene.skies import EnvironmentMap, Gradient, Sky, Studio
from crt.values.classes import Vec3

# Studio's dome, and its lights' strengths and widths in degrees. Together they show a surface
# that faces the camera in about its own colour.
_DOME_BOTTOM, _DOME_TOP = (0.24, 0.24, 0.24), (0.52, 0.52, 0.52)
_KEY_STRENGTH, _KEY_ANGLE = 0.66, 40
_FILL_STRENGTH, _FILL_ANGLE = 0.16, 150


class PackedSky(NamedTuple):
    bottom: Sequence[float]
    top: Sequence[float]
    axis: Vec3
    ambient: Sequence[float]  # the sky's mean colour
    compass: Sequence[float]
    suns: NDArray[np.float32]
    visible_count: int
    choices: NDArray[np.float32]
    white_behind_glass: bool
    texels: NDArray[np.float32] | None = None
    strength: float = 1
    row_sums: NDArray[np.float32] | None = None
    texel_sums: NDArray[np.float32] | None = None


def _sun(toward: Vec3, angle: float, rgb: Sequence[float], visible: bool) -> list[float]:
    versine = 2 * math.sin(math.radians(angle) / 4) ** 2
    gain = 2 * math.pi / (2 - versine)  # makes up for the slant of a wide sun's rim
    return [*toward, versine, *(gain * x for x in rgb), visible]


def _studio_suns(
    studio: Studio, right: Vec3, forward: Vec3, up: Vec3, hard: bool
) -> list[list[float]]:
    """The key, from above the camera's left shoulder, and the fill from low on its right."""
    if studio.direction is None:
        overhead = right.cross(forward)
        key = (-0.6 * right - 0.66 * forward + 0.62 * overhead + 0.15 * up).normalized()
        fill = (0.8 * right - 0.6 * forward).normalized()
    else:
        key = -studio.direction
        fill = (up * (key.dot(up) + 0.2) - key + 1e-6).normalized()
    return [
        _sun(key, 0 if hard else _KEY_ANGLE, (_KEY_STRENGTH,) * 3, not hard),
        _sun(fill, 0 if hard else _FILL_ANGLE, (_FILL_STRENGTH,) * 3, not hard),
    ]


def pack_sky(
    sky: Sky,
    lights: Sequence[DirectionalLight],
    has_lamps: bool,
    compass: Compass,
    camera_axes: tuple[Vec3, Vec3],
    whitted: bool,
) -> PackedSky:
    """`camera_axes` are the camera's right and forward, which `Studio` follows."""
    suns = []
    bottom: Sequence[float] = (0, 0, 0)
    top = bottom
    if isinstance(sky, Studio):
        bottom, top = _DOME_BOTTOM, _DOME_TOP
        suns = _studio_suns(sky, *camera_axes, compass.up, whitted)
    elif isinstance(sky, Gradient):
        bottom, top = rgb_of(sky.bottom), rgb_of(sky.top)
    elif isinstance(sky, Linear):
        bottom = top = rgb_of(sky)
    visible_count = 0 if whitted else len(suns)
    for light in lights:
        rgb = [light.strength * x for x in rgb_of(light.color)]
        suns.append(_sun(-light.direction, light.angle, rgb, False))
    weights = [sum(sun[4:7]) for sun in suns]
    if visible_count:
        weights[1] = 0  # the fill is so wide that scattered rays find it well enough

    ambient = [(low + high) / 2 for low, high in zip(bottom, top, strict=True)]
    picture = {}
    if isinstance(sky, EnvironmentMap):
        ambient = (sky._mean * sky.strength).tolist()
        turn = math.radians(sky.rotation)
        right = compass.right * math.cos(turn) + compass.ahead * math.sin(turn)
        compass = Compass(right, compass.up, compass.up.cross(right))
        picture = dict(zip(("row_sums", "texel_sums"), sky._sums, strict=True))
        picture["texels"] = sky.texels.rgba
    weights.append(math.pi * sum(ambient) if picture and not whitted else 0)
    weights.append((sum(weights) or 1) if has_lamps else 0)  # half the samples, beside a sky
    whole = sum(weights) or 1
    return PackedSky(
        bottom,
        top,
        compass.up,
        ambient,
        compass.flat(),
        np.array(suns, np.float32),
        visible_count,
        np.array([x / whole for x in itertools.accumulate(weights, initial=0)], np.float32),
        isinstance(sky, Studio),
        strength=sky.strength if isinstance(sky, EnvironmentMap) else 1,
        **picture,
    )
