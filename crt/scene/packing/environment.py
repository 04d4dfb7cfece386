"""Packs the light from infinitely far away for the kernel's lights/environment.pxd."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import SUN_DTYPE, make_record
from crt.scene.cameras.view import View
from crt.scene.compass import Compass
from crt.scene.lights.skies import EnvironmentMap, Sky, Studio
from crt.scene.lights.sources import DirectionalLight, Light
from crt.scene.materials.color import Linear, rgb_of
from crt.values.classes import Vec3

# Studio is a key light and a dome. The dome is brightest behind the camera, so it lights what faces
# the viewer, and leaves rims dark enough to stand out on white. Being smooth, it adds little noise.
_DOME = (0, 0, 0), (0.6, 0.6, 0.6)
_KEY_STRENGTH, _KEY_ANGLE = 0.55, 24  # in degrees
# Whitted shading has no dome. It gets this ambient light, and a fill from the dome's bright side.
_WHITTED_AMBIENT, _FILL_STRENGTH = (0.25, 0.25, 0.25), 0.25
_DARK = 0, 0, 0


class PackedEnvironment(NamedTuple):
    bottom: Sequence[float]
    top: Sequence[float]
    ambient: Sequence[float]  # the sky's mean colour
    compass: Compass
    suns: NDArray[np.void]  # those that rays can see come first
    visible_count: int
    choice_cdf: NDArray[np.float32]  # for choosing among each sun, the map and the local lights
    behind_glass: float = 0  # the radiance of the white backdrop in clear glass, if it shows
    texels: NDArray[np.float32] | None = None
    strength: float = 1
    row_cdf: NDArray[np.float32] | None = None
    texel_cdfs: NDArray[np.float32] | None = None

    @property
    def sun_count(self) -> int:
        return len(self.suns)


class _Sun(NamedTuple):
    record: tuple[Any, ...]
    brightness: float


def _sun(toward: Vec3, angle: float, rgb: Sequence[float], visible: bool) -> _Sun:
    versine = 2 * math.sin(math.radians(angle) / 4) ** 2
    gain = 2 * math.pi / (2 - versine)  # This makes up for the slant of a wide sun's rim.
    irradiance = [gain * x for x in rgb]
    record = make_record(
        SUN_DTYPE, toward=tuple(toward), versine=versine, irradiance=irradiance, visible=visible
    )
    return _Sun(record, sum(irradiance))


def _studio_directions(studio: Studio, view: View, up: Vec3) -> tuple[Vec3, Vec3]:
    """Toward the key, above the camera's left shoulder, and toward the dome's brightest part."""
    if studio.direction is not None:
        key = -studio.direction
        return key, (up * (1.5 + 0.5 * key.dot(up)) - 0.5 * key).normalized()
    right, forward = view.right, view.forward
    overhead = right.cross(forward)
    key = -0.28 * right - 0.68 * forward + 0.8 * overhead + 0.12 * up
    return key.normalized(), (0.1 * right - forward + 0.1 * overhead).normalized()


def _choice_cdf(weights: list[float], has_local_lights: bool) -> NDArray[np.float32]:
    """The CDF of the weights and then of the local lights, which get half of the samples.

    It is all 0 if there is nothing to sample.
    """
    sums = [0.0, *itertools.accumulate(weights)]
    sums.append((2 * sums[-1] or 1) if has_local_lights else sums[-1])
    return np.array([x / (sums[-1] or 1) for x in sums], np.float32)


@functools.lru_cache(16)
def _even_environment(
    rgb: tuple[float, float, float], has_local_lights: bool, compass: Compass
) -> PackedEnvironment:
    """A sky of one colour with no suns, which many small pictures can share."""
    choices = _choice_cdf([0], has_local_lights)
    return PackedEnvironment(rgb, rgb, rgb, compass, np.empty(0, SUN_DTYPE), 0, choices)


def pack_environment(
    sky: Sky,
    lights: Sequence[Light],
    has_local_lights: bool,
    compass: Compass,
    view: View,
    whitted: bool,
    exposure: float = 0,
) -> PackedEnvironment:
    """Of `lights`, only directional ones count here. `Studio` follows the `view`."""
    if isinstance(sky, Linear) and not lights:
        return _even_environment(rgb_of(sky), has_local_lights, compass)
    records: list[tuple[Any, ...]] = []
    weights: list[float] = []
    visible_count = 0
    if studio := isinstance(sky, Studio):
        key, bright = _studio_directions(sky, view, compass.up)
        own = [_sun(key, 0 if whitted else _KEY_ANGLE, (_KEY_STRENGTH,) * 3, not whitted)]
        if whitted:
            own.append(_sun(bright, 0, (_FILL_STRENGTH,) * 3, False))
        records, weights = [sun.record for sun in own], [sun.brightness for sun in own]
        visible_count, compass = int(not whitted), compass._replace(up=bright)
    for light in lights:
        if isinstance(light, DirectionalLight):
            rgb = [light.strength * x for x in rgb_of(light.color)]
            sun = _sun(-light.direction, light.angle, rgb, False)
            records.append(sun.record)
            weights.append(sun.brightness)

    suns = np.array(records, SUN_DTYPE)
    bottom: Sequence[float]
    if isinstance(sky, EnvironmentMap):
        ambient = (sky._mean * sky.strength).tolist()
        turn = math.radians(sky.rotation)
        right = compass.right * math.cos(turn) + compass.ahead * math.sin(turn)
        choices = _choice_cdf(
            [*weights, 0 if whitted else math.pi * sum(ambient)], has_local_lights
        )
        return PackedEnvironment(
            _DARK, _DARK, ambient, Compass(right, compass.up, compass.up.cross(right)), suns, 0,
            choices, 0, sky.texels.rgba, sky.strength, *sky._cdfs,
        )  # fmt: skip
    if isinstance(sky, Linear):
        bottom = top = ambient = rgb_of(sky)
    else:
        bottom, top = _DOME if isinstance(sky, Studio) else (rgb_of(sky.bottom), rgb_of(sky.top))
        ambient = [(low + high) / 2 for low, high in zip(bottom, top, strict=True)]
        ambient = _WHITTED_AMBIENT if studio else ambient
    choices = _choice_cdf([*weights, 0], has_local_lights)
    white = studio * 2.0**-exposure  # The backdrop stays white at any exposure.
    return PackedEnvironment(bottom, top, ambient, compass, suns, visible_count, choices, white)
