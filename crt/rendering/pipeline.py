"""Takes a scene and checked settings through the stages of a render, to an `Image`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.kernel import engine
from crt.rendering.channels import render_channels
from crt.rendering.darkness import warn_if_black
from crt.rendering.denoise import denoise_film
from crt.rendering.film import Progress, backdrop, render_film
from crt.rendering.image import Image
from crt.rendering.outline import draw_outline
from crt.rendering.pool import Pool
from crt.rendering.progress import Bar, reporter
from crt.rendering.regions import bands, crop
from crt.rendering.settings import BY_TRIAL, Settings
from crt.rendering.trial import enough_samples
from crt.scene.cameras.camera import Camera
from crt.scene.checks.arguments import thread_count
from crt.scene.materials.custom import refuse_custom
from crt.scene.scene import Scene

type Layers = dict[str, NDArray[Any]]

_MIN_DASK_STRIPS = 32  # leaves work for workers that join after the start


def make_image(
    scene: Scene, camera: Camera, settings: Settings, progress: Any, pool: Pool | None = None
) -> Image:
    """Render with checked settings. `camera` is the settled camera that gave their view."""
    refuse_custom(scene._custom_material)
    report = reporter(progress)
    wanted, view = settings.region, settings.view
    denoising = settings.denoise and "color" in settings.channels
    if denoising:  # the filter looks far around each pixel, so a crop needs the whole image
        require("pyoidn", "denoise")
        settings = settings._replace(region=(0, 0, view.width, view.height))
    if settings.samples == BY_TRIAL and "color" in settings.channels:
        settings = settings._replace(samples=enough_samples(scene, settings))
    try:
        layers = (
            _layers(scene, settings, report)
            if pool is None
            else _layers_in_strips(scene, settings, report, pool)
        )
        if report is not None:
            report(1.0)
    finally:
        if isinstance(report, Bar):
            report.close()
    if denoising:
        denoise_film(layers["color"], scene, settings)
        layers = {name: crop(layer, settings.region, wanted) for name, layer in layers.items()}
        settings = settings._replace(region=wanted)
    if "color" in layers:
        means = layers.pop("color")
        if settings.outline:
            draw_outline(means, scene, settings)
        layers["pixels"], layers["linear"], layers["alpha"] = engine.resolve(
            means, backdrop(scene, settings), settings.transparent, settings.tone_map,
            thread_count(settings.threads, means.size),
        )  # fmt: skip
    image = Image._of(layers, camera._cropped(wanted))
    if "pixels" in layers:
        warn_if_black(image, scene, settings)
    return image


def _layers(scene: Scene, settings: Settings, report: Progress | None = None) -> Layers:
    layers = render_channels(scene, settings)
    if "color" in settings.channels:
        layers["color"] = render_film(scene, settings, report)
    return layers


def _layers_in_strips(
    scene: Scene, settings: Settings, report: Progress | None, pool: Pool
) -> Layers:
    """The same as `_layers`, with a task on the pool for each horizontal strip."""
    count = pool.in_flight()
    if settings.time_limit is not None:  # each worker takes two strips in turn
        settings = settings._replace(time_limit=settings.time_limit / 2)
    elif pool.is_dask:
        count = max(count, _MIN_DASK_STRIPS)
    strips = bands(settings.region, count)
    shared, parts = pool.share(scene), []
    for part in pool.map(_layers, ((shared, settings._replace(region=r)) for r in strips)):
        parts.append(part)
        if report is not None:
            report(len(parts) / len(strips))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
