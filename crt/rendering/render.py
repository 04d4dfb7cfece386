"""`crt.render`."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.kernel import engine
from crt.rendering.channels import measure
from crt.rendering.denoise import denoise_film
from crt.rendering.film import Progress, backdrop, expose
from crt.rendering.image import Image
from crt.rendering.outline import draw_outline
from crt.rendering.pool import Pool
from crt.rendering.progress import Bar, reporter
from crt.rendering.regions import bands, crop
from crt.rendering.settings import BY_TRIAL, COLOR_ONLY, Settings, check_settings
from crt.rendering.trial import enough_samples
from crt.scene.arguments import VectorLike, direction, thread_count
from crt.scene.camera import Camera
from crt.scene.color import ColorLike
from crt.scene.compass import Y_UP
from crt.scene.compound import listed
from crt.scene.scene import Scene
from crt.scene.shape import ShapeLike
from crt.values.classes import Vec3

Subject: TypeAlias = Scene | ShapeLike | Iterable[ShapeLike]
Layers: TypeAlias = dict[str, NDArray[Any]]


def render(
    scene: Subject,
    camera: Camera | None = None,
    *,
    width: int | None = None,
    height: int | None = None,
    shading: str = "path",
    samples: int | None = None,
    bounces: int = 8,
    up: VectorLike | None = None,
    channels: str | Sequence[str] = COLOR_ONLY,
    background: ColorLike | None = None,
    outline: float = 0,
    tonemap: str | None = None,
    denoise: bool = False,
    noise: float | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    region: tuple[int, int, int, int] | None = None,
    executor: Any = None,
    progress: bool | Progress | None = None,
) -> Image:
    """Render a scene, a shape or a list of shapes.

    Parameters
    ----------
    camera
        By default, `Camera.fit` of the scene.
    width, height
        By default the camera's own, or 800 by 600. One of them alone keeps that aspect.
    shading
        ``"mask"``, ``"flat"``, ``"normal"``, ``"whitted"``, ``"ao"`` or ``"path"``.
    samples
        For each pixel; 1 shoots through its centre. By default 16; ``"path"`` and ``"ao"`` take
        32, or more where a small trial shows that two seeds would differ by 3 of 255, RMS. Beside
        `noise` or `time_limit`, it is the most to take.
    bounces
        The most scatterings on a path; 1 gives direct light only.
    up
        The up direction, where `scene` is not yet a `Scene`.
    channels
        Any of ``"color"``, ``"depth"``, ``"distance"``, ``"position"``, ``"normal"``,
        ``"albedo"``, ``"object_id"``, ``"instance_id"`` and ``"primitive_id"``.
    background
        A colour or ``"transparent"``. It changes what the camera sees, not the lighting.
    outline
        The width in pixels of black lines where one surface hides another.
    tonemap
        ``"srgb"``, ``"linear"`` (the default for mask and normal shading) or ``"filmic"``.
    denoise
        Filter the colour with Open Image Denoise. Needs the ``denoise`` extra.
    noise
        Stop each 8x8 block at this estimated RMS error of displayed values from 0 to 1.
    time_limit
        Stop within about so many seconds, after at least one sample.
    seed
        One seed gives the same bits for any `threads`, `region` and `executor`.
    threads
        By default the usable processors, within a container's quota and ``OMP_NUM_THREADS``.
    region
        ``(left, top, right, bottom)``: render only this crop.
    executor
        A Dask client or a `concurrent.futures.Executor` to split the image over.
    progress
        None shows a bar in a terminal or notebook after a second. Also True, False or a function
        of the fraction done.
    """
    scene_up = up_of(scene, up)
    if not isinstance(scene, Scene):
        scene = Scene(listed("scene", scene), up=Y_UP if up is None else up, threads=threads)
    camera = Camera.fit(scene) if camera is None else check_camera(camera)
    settings = check_settings(
        camera._view(width, height, scene_up),
        region=region,
        shading=shading,
        samples=samples,
        bounces=bounces,
        channels=channels,
        background=background,
        outline=outline,
        tonemap=tonemap,
        denoise=denoise,
        noise=noise,
        time_limit=time_limit,
        seed=seed,
        threads=threads,
    )
    return make_image(scene, settings, progress, None if executor is None else Pool(executor))


def up_of(scene: Subject, up: Any) -> Vec3:
    """The up direction that a scene and an `up` argument agree on."""
    if not isinstance(scene, Scene):
        return Y_UP if up is None else direction("up", up)
    if up is not None and (direction("up", up) - scene.up).length() > 1e-9:
        raise ValueError(f"up differs from the scene's {scene.up}; pass it to crt.Scene instead")
    return scene.up


def check_camera(camera: Any) -> Camera:
    if not isinstance(camera, Camera):
        raise TypeError(f"camera must be a crt.Camera or None, not {camera!r:.80}")
    return camera


def make_image(scene: Scene, settings: Settings, progress: Any, pool: Pool | None = None) -> Image:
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
            else _spread(scene, settings, report, pool)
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
        layers["pixels"], layers["linear"], layers["alpha"] = engine.develop(
            means, backdrop(scene, settings), settings.transparent, settings.tone_map,
            thread_count(settings.threads, means.size),
        )  # fmt: skip
    return Image(layers)


def _layers(scene: Scene, settings: Settings, report: Progress | None = None) -> Layers:
    layers = measure(scene, settings)
    if "color" in settings.channels:
        layers["color"] = expose(scene, settings, report)
    return layers


def _spread(scene: Scene, settings: Settings, report: Progress | None, pool: Pool) -> Layers:
    strips = bands(settings.region, pool.in_flight)
    if settings.time_limit is not None:  # each worker takes two strips in turn
        settings = settings._replace(time_limit=settings.time_limit / 2)
    shared, parts = pool.share(scene), []
    for part in pool.map(_layers, ((shared, settings._replace(region=r)) for r in strips)):
        parts.append(part)
        if report is not None:
            report(len(parts) / len(strips))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
