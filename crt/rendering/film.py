"""Adds passes of samples to the film, until it reaches the sample count, noise or time limit."""

import functools
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.kernel.records import Shading
from crt.rendering.effort import threads_for
from crt.rendering.regions import crop, whole_tiles
from crt.rendering.settings import NOT_LIGHT, Settings
from crt.scene.lights.skies import Studio
from crt.scene.packing.environment import pack_environment
from crt.scene.scene import BLACK, Scene
from crt.values.classes import Vec3

type Progress = Callable[[float], object]

_LIT = Shading.WHITTED, Shading.PATH
_SHADOWED = *_LIT, Shading.AO
_MAX_VISITED_LIGHTS = 64  # Whitted shading samples among more, so that cost stays level
_DRAWS_PER_PIXEL = 256  # light samples in that case, shared among the pixel's samples
_USUAL_BOUNCES = 8
# Under the default depth, a scattering in glass or in a volume counts for only this much.
_GLASS_DEPTH, _VOLUME_DEPTH = 1 / 8, 1 / 512
# How many see-through layers are shaded for a pixel, and the most for one of its samples.
_LAYERS_PER_PIXEL = {Shading.FLAT: 1024, Shading.NORMAL: 1024, Shading.WHITTED: 64}
_MAX_LAYER_DRAWS = 256
_SHORTEST_NOISE_PASS = 16
_FIRST_NOISE_SAMPLES = 8  # fewer could all miss a small light or a thin shape


class Integrator(NamedTuple):
    """How the kernel follows light. Its RenderSetup describes the fields."""

    shading: Shading
    bounces: int
    glass_depth: float
    volume_depth: float
    light_draws: int
    layer_draws: int
    has_hard_lights: bool  # whether any light is one that scattered rays cannot hit
    backdrop: bool


def backdrop(scene: Scene, settings: Settings) -> tuple[float, float, float] | None:
    """The colour that the camera sees in place of the sky, if any."""
    if settings.background or settings.transparent or not isinstance(scene.sky, Studio):
        return settings.background
    return None if settings.shading == Shading.MASK else (1, 1, 1)


def _shadow_catcher(scene: Scene) -> tuple[Vec3, float, NDArray[np.float32]] | None:
    """The floor's normal and height, and the sides of its footprint as the kernel reads them."""
    if scene._floor_height is None:
        return None
    sides = np.zeros((0, 4))
    if patch := scene._footprint:
        geometry = scene._geometry
        offsets = patch.offsets - patch.normals @ geometry.center
        sides = np.column_stack([patch.normals / geometry.scale, offsets]) / patch.reach
    return scene.up, scene._floor_height, sides.astype(np.float32)


def _renderer(scene: Scene, settings: Settings) -> engine.Renderer:
    shading, view = settings.shading, settings.view
    lights = scene._local_lights if shading in _LIT else None
    sky = pack_environment(
        BLACK if shading == Shading.MASK else scene.sky,
        scene.lights,
        lights is not None,
        scene._compass,
        view,
        shading == Shading.WHITTED,
        settings.exposure,
    )
    draws = 0
    if sky.choice_cdf[-1] and sky.sun_count + (lights.count if lights else 0) > _MAX_VISITED_LIGHTS:
        draws = min(max(_DRAWS_PER_PIXEL // settings.samples, 4), _MAX_VISITED_LIGHTS)
    layer_draws = 1
    if shading in _LAYERS_PER_PIXEL:
        layer_draws = min(max(_LAYERS_PER_PIXEL[shading] // settings.samples, 4), _MAX_LAYER_DRAWS)
    integrator = Integrator(
        shading,
        _USUAL_BOUNCES if settings.bounces is None else settings.bounces,
        _GLASS_DEPTH if settings.bounces is None else 1,
        _VOLUME_DEPTH if settings.bounces is None else 1,
        draws,
        layer_draws,
        shading in _LIT and (bool(scene.lights) or sky.sun_count > sky.visible_count),
        settings.transparent or backdrop(scene, settings) is not None,
    )
    return engine.Renderer(
        scene._geometry,
        view,
        sky,
        lights,
        scene._packed_volumes,
        scene._compass,
        integrator,
        _shadow_catcher(scene) if shading in _SHADOWED and scene._floors else None,
    )


def _next_pass(settings: Settings, taken: int, affordable: float) -> int:
    """How many samples to add to the `taken` ones, or 0 to stop. There is time for `affordable`.

    It is a power of two that divides `taken`, as the samples' stratification needs.
    """
    most = min(settings.samples - taken, engine.MAX_SAMPLES_PER_PASS, affordable)
    if taken:
        most = min(most, taken & -taken)
        if settings.noise is not None:  # so that no block goes far past its goal
            most = min(most, max(taken // 4, _SHORTEST_NOISE_PASS))
    elif settings.time_limit is not None:
        most = 1
    elif settings.noise is not None:
        most = min(most, _FIRST_NOISE_SAMPLES)
    return 1 << int(most).bit_length() - 1 if most >= 1 else 0


def _block_means(values: NDArray[np.float32]) -> NDArray[np.float32]:
    for axis in (0, 1):
        size = values.shape[axis]
        starts = np.arange(0, size, engine.NOISE_BLOCK_SIZE)
        counts = np.diff(starts, append=size)
        values = np.add.reduceat(values, starts, axis) / np.expand_dims(counts, 1 - axis)
    return values


def _report_part(progress: Progress, start: float, span: float, fraction: float) -> None:
    progress(start + span * fraction)


def render_film(
    scene: Scene, settings: Settings, progress: Progress | None, spread: float = 1
) -> NDArray[np.float32]:
    """The region's premultiplied light and the backdrop's share of each pixel, as (h, w, 4).

    Samples cover the share `spread` of a pixel's width.
    """
    start = time.perf_counter()
    renderer = _renderer(scene, settings)
    left, top, right, bottom = tiles = whole_tiles(settings.region, settings.view)
    means = np.empty((bottom - top, right - left, 4), np.float32)
    rays = means.size // 4 * settings.samples * (4 if settings.shading in _SHADOWED else 1)
    threads = threads_for(scene, settings.threads, rays)
    errors = None if settings.noise is None else np.zeros(means.shape[:2], np.float32)
    seed = (settings.seed ^ (settings.seed >> 32) * 0x9E3779B1) & 0xFFFFFFFF
    spread *= settings.samples > 1
    active = None
    taken, affordable, done = 0, float(settings.samples), 0.0
    while taken < settings.samples and (count := _next_pass(settings, taken, affordable)):
        began, report = time.perf_counter(), None
        goal = (taken + count) / settings.samples
        if settings.time_limit is not None and taken:
            goal = max(goal, done + (1 - done) * count / affordable)
        if progress is not None:
            report = functools.partial(_report_part, progress, done, goal - done)
        renderer.add_samples(
            means, errors, active, tiles, taken, count, seed, spread, threads, report
        )
        taken, done = taken + count, goal
        if errors is not None and settings.noise is not None and taken >= 2 * _FIRST_NOISE_SAMPLES:
            noisy = _block_means(errors) > settings.noise**2
            active = noisy if active is None else active & noisy
            if not active.any():
                break
        if settings.time_limit is not None:
            now = time.perf_counter()
            affordable = (start + settings.time_limit - now) * count / max(now - began, 1e-9)
    if settings.exposure and settings.shading not in NOT_LIGHT:
        with np.errstate(over="ignore"):
            means[..., :3] = np.minimum(means[..., :3] * 2.0**settings.exposure, 1e37)
    return crop(means, tiles, settings.region)
