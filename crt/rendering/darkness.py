"""Tells the user why a picture came out all but black."""

import numpy as np

from crt.kernel.records import Shading
from crt.rendering.channels import render_channels
from crt.rendering.image import Image
from crt.rendering.settings import Settings
from crt.scene.checks.warn import warn
from crt.scene.lights.sources import PointLight
from crt.scene.materials.color import rgb_of
from crt.scene.scene import BLACK, Scene

_MIN_PIXELS = 1000  # a smaller render is a measurement rather than a picture
_SAMPLED_SIDE = 64
_VISIBLE_LEVEL = 32  # of 255
_VISIBLE_SHARE = 0.005  # a picture with more of its surfaces lit than this is dark on purpose
_DARK_ALBEDO = 0.1
_WEAK_LIGHT = 0.05
_ENCLOSED = (
    "the camera is inside a closed shape, which keeps the light out. Move the camera, open a "
    "wall, or put a light inside"
)


def warn_if_black(image: Image, scene: Scene, settings: Settings) -> None:
    """Warn if the surfaces in a whole picture get almost no light, for a reason that is known."""
    view = settings.view
    if (
        settings.shading not in (Shading.PATH, Shading.WHITTED)
        or settings.bounces == 0
        or (image.width, image.height) != (view.width, view.height)
        or view.width * view.height < _MIN_PIXELS
    ):
        return
    # Under a sky that gives light, only a camera that is shut in sees black.
    if image.alpha[0, 0] < 1 and scene.sky != BLACK:
        return
    step = max(min(view.width, view.height) // _SAMPLED_SIDE, 1)
    alpha = image.alpha[::step, ::step]
    # A bright backdrop would show through pixels that are only partly covered.
    on_black = scene.sky == BLACK and settings.background is None
    surfaces = image.pixels[::step, ::step, :3][alpha > (0.25 if on_black else 0.99)]
    if len(surfaces) and (surfaces > _VISIBLE_LEVEL).mean() < _VISIBLE_SHARE:
        cause = _cause(scene, settings, 1 / step, bool(alpha.min() > 0.99))
        if cause:
            warn(f"the picture is almost black: {cause}")


def _cause(scene: Scene, settings: Settings, factor: float, covered: bool) -> str | None:
    view = settings.view.magnified(factor)
    probe = settings._replace(
        view=view, region=(0, 0, view.width, view.height), channels=("albedo", "position")
    )
    seen = render_channels(scene, probe)
    hit = np.isfinite(seen["position"][..., 0])
    if not hit.any() or seen["albedo"][hit].max(axis=1).mean() < _DARK_ALBEDO:
        return None  # the surfaces themselves are black
    has_lights = bool(scene.lights or scene._geometry.emits)
    if scene.sky == BLACK and not has_lights:
        return None  # the user asked for no light at all
    directions = np.random.default_rng(0).normal(size=(256, 3))
    enclosed = covered and scene.occluded(view.origins[0], directions, threads=1).all()
    if scene.sky != BLACK:
        return _ENCLOSED if enclosed else None
    points = [light for light in scene.lights if isinstance(light, PointLight)]
    if points:
        strongest = max(points, key=lambda light: light.strength * max(rgb_of(light.color)))
        squares = ((seen["position"][hit] - strongest.position) ** 2).sum(axis=1)
        if strongest.strength < _WEAK_LIGHT * (needed := float(np.median(squares))):
            return (
                "a point or spot light falls off with the square of distance, and at this "
                f"distance needs about strength={float(f'{needed:.0e}'):g}"
            )
    return (
        "little of the scene's light reaches what the camera sees, and a scene with lights or "
        "emitters has a black sky. Move or strengthen them, or pass sky=crt.Studio() to crt.Scene"
    )
