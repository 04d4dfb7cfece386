"""`crt.render`."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from crt.rendering.film import Progress
from crt.rendering.image import Image
from crt.rendering.pipeline import make_image
from crt.rendering.pool import Pool
from crt.rendering.settings import COLOR_ONLY, check_settings
from crt.scene.cameras.camera import Camera
from crt.scene.checks.arguments import VectorLike, direction
from crt.scene.compass import Y_UP
from crt.scene.materials.color import ColorLike
from crt.scene.scene import Scene
from crt.scene.shapes.group import listed
from crt.scene.shapes.shape import ShapeLike
from crt.values.classes import Vec3

Subject: TypeAlias = Scene | ShapeLike | Iterable[ShapeLike]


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
