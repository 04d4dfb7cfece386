"""`crt.render`."""

from collections.abc import Iterable, Sequence
from typing import Any

from crt.rendering.film import Progress
from crt.rendering.image import Image
from crt.rendering.pipeline import make_image
from crt.rendering.pool import Pool
from crt.rendering.settings import DEFAULTS, check_settings
from crt.scene.cameras.camera import Camera
from crt.scene.cameras.framing import FitOptions, Framing, aspects_around, warn_of_strays
from crt.scene.cameras.sizes import chosen_size
from crt.scene.checks.arguments import VectorLike, direction
from crt.scene.compass import Y_UP
from crt.scene.materials.color import ColorLike
from crt.scene.scene import Scene
from crt.scene.shapes.group import listed
from crt.scene.shapes.shape import ShapeLike
from crt.values.classes import Vec3

type Subject = Scene | ShapeLike | Iterable[ShapeLike]


def render(
    scene: Subject,
    camera: Camera | None = None,
    *,
    width: int | None = None,
    height: int | None = None,
    shading: str = DEFAULTS.shading,
    samples: int | None = None,
    bounces: int | None = None,
    exposure: float = DEFAULTS.exposure,
    up: VectorLike | None = None,
    channels: str | Sequence[str] = DEFAULTS.channels,
    background: ColorLike | None = None,
    outline: float = DEFAULTS.outline,
    tonemap: str | None = None,
    denoise: bool = DEFAULTS.denoise,
    noise: float | None = None,
    time_limit: float | None = None,
    seed: int = DEFAULTS.seed,
    threads: int | None = None,
    region: tuple[int, int, int, int] | None = None,
    executor: Any = None,
    progress: bool | Progress | None = None,
) -> Image:
    """Render a scene, a shape or a list of shapes.

    Parameters
    ----------
    scene
        A `Scene`, or the shapes to make one from.
    camera
        By default, `Camera.fit` of the scene. `Image.camera` is the camera that was used.
    width, height
        The size in pixels: by default the camera's own, or 800 by 600. If only one is given, the
        other follows from that aspect.
    shading
        ``"path"`` is global illumination, ``"whitted"`` is direct light with mirrors and glass, and
        ``"ao"`` is ambient occlusion. ``"flat"``, ``"normal"`` and ``"mask"`` show unlit colours,
        normals and coverage.
    samples
        Samples per pixel. A single sample goes through the pixel's centre. By default, ``"path"``
        and ``"ao"`` take enough for low noise, and the other shadings take 16. With `noise` or
        `time_limit`, this is an upper limit.
    bounces
        How many times a path may scatter. 1 gives direct light only. The default allows 8 among
        opaque surfaces, and enough more in glass and in lit volumes that they do not darken.
    exposure
        Brighten the light by this many stops: 1 doubles it. A background colour and the white
        backdrop of `Studio` stay as they are.
    up
        The up direction, +y by default. A `Scene` already has its own.
    channels
        What to compute: any of ``"color"``, ``"depth"``, ``"distance"``, ``"position"``,
        ``"normal"``, ``"shading_normal"``, ``"albedo"``, ``"uv"``, ``"texcoord"``, ``"object_id"``,
        ``"instance_id"`` and ``"primitive_id"``.
    background
        A colour or ``"transparent"``. It changes what the camera sees, not the lighting.
    outline
        The width in pixels of black lines drawn where one surface hides another.
    tonemap
        How light becomes pixels: ``"srgb"``, ``"filmic"`` or ``"linear"``. The default is
        ``"linear"`` for mask and normal shading, and otherwise ``"srgb"``.
    denoise
        Filter the colour with Open Image Denoise. Needs the ``denoise`` extra.
    noise
        Stop sampling each 8x8 block of pixels once its estimated RMS error is below this, on a
        scale where white is 1.
    time_limit
        Stop after about this many seconds. Every pixel gets at least one sample.
    seed
        The random seed. A seed gives the same bits for any `threads`, `region` and `executor`.
    threads
        By default, all usable processors, within a container's quota and ``OMP_NUM_THREADS``.
    region
        ``(left, top, right, bottom)`` in pixels. Only this crop is rendered.
    executor
        A Dask client or a `concurrent.futures.Executor` that renders the image in strips.
    progress
        True or False shows or hides a progress bar. By default, one appears in a terminal or
        notebook after a second. A function is called with the fraction done.
    """
    scene = as_scene(scene, up, threads)
    camera = _default_camera(scene, width, height) if camera is None else check_camera(camera)
    camera, view = camera._settled_view(width, height, scene.up)
    settings = check_settings(
        view,
        region=region,
        shading=shading,
        samples=samples,
        bounces=bounces,
        exposure=exposure,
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
    return make_image(
        scene, camera, settings, progress, None if executor is None else Pool(executor)
    )


def as_scene(subject: Subject, up: Any, threads: Any) -> Scene:
    """The scene that `render`'s first argument stands for."""
    up_of(subject, up)  # refuses an `up` that is not the scene's own
    if isinstance(subject, Scene):
        return subject
    return Scene(listed("scene", subject), up=Y_UP if up is None else up, threads=threads)


def _default_camera(scene: Scene, width: Any, height: Any) -> Camera:
    """The same as ``Camera.fit(scene)`` at this size, without measuring for other aspects."""
    width, height = chosen_size(None, width, height)
    warn_of_strays(scene._bulk)
    placing = Framing.of(scene._bulk, FitOptions(), [scene.up], aspects_around(width / height))
    return Camera._framed(placing, scene.up)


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
