"""The checked options of a render."""

from typing import Any, NamedTuple

from crt.kernel.codes import Shading, ToneMap
from crt.kernel.threads import MAX_THREADS
from crt.scene.cameras.view import View
from crt.scene.checks.arguments import choice, flag, number, one_or_many, positive, whole
from crt.scene.materials.color import one_color, rgb_of

MAX_SAMPLES = 1 << 20
MAX_BOUNCES = 1024
MAX_OUTLINE = 100
CHANNELS = (
    "color", "depth", "distance", "position", "normal", "albedo",
    "object_id", "instance_id", "primitive_id",
)  # fmt: skip
COLOR_ONLY = ("color",)
SHADINGS = {shading.name.lower(): shading for shading in Shading}
_TONE_MAPS = {tone_map.name.lower(): tone_map for tone_map in ToneMap}
_NOT_LIGHT = Shading.MASK, Shading.NORMAL
BY_TRIAL = 0  # as `samples`: trial.py is to choose, as no one count suits both clouds and meshes
FEWEST_NOISY_SAMPLES = 32
_PLAIN_SAMPLES = 16
_MAX_ADAPTIVE_SAMPLES = 4096

Region = tuple[int, int, int, int]


class Settings(NamedTuple):
    view: View
    region: Region
    shading: Shading
    samples: int
    bounces: int
    channels: tuple[str, ...]
    background: tuple[float, float, float] | None
    transparent: bool
    outline: float
    tone_map: ToneMap
    denoise: bool
    noise: float | None
    time_limit: float | None
    seed: int
    threads: int | None  # as given, since a worker's default is not this machine's


def check_settings(
    view: View,
    *,
    region: Any = None,
    shading: Any = "path",
    samples: Any = None,
    bounces: Any = 8,
    channels: Any = COLOR_ONLY,
    background: Any = None,
    outline: Any = 0,
    tonemap: Any = None,
    denoise: Any = False,
    noise: Any = None,
    time_limit: Any = None,
    seed: Any = 0,
    threads: Any = None,
) -> Settings:
    shading = SHADINGS[choice("shading", shading, SHADINGS)]
    if tonemap is None:
        tonemap = "linear" if shading in _NOT_LIGHT else "srgb"
    if samples is not None:
        samples = whole("samples", samples, 1, MAX_SAMPLES)
    elif noise is not None or time_limit is not None:
        samples = _MAX_ADAPTIVE_SAMPLES if time_limit is None else MAX_SAMPLES
    elif shading in (Shading.AO, Shading.PATH):
        samples = FEWEST_NOISY_SAMPLES if flag("denoise", denoise) else BY_TRIAL
    else:
        samples = _PLAIN_SAMPLES
    background, transparent = _background(background)
    return Settings(
        view,
        (0, 0, view.width, view.height) if region is None else _region(region, view),
        shading,
        samples,
        whole("bounces", bounces, 0, MAX_BOUNCES),
        _channels(channels),
        background,
        transparent,
        number("outline", outline, 0, MAX_OUTLINE),
        _TONE_MAPS[choice("tonemap", tonemap, _TONE_MAPS)],
        flag("denoise", denoise),
        None if noise is None else positive("noise", noise, 1),
        None if time_limit is None else positive("time_limit", time_limit),
        whole("seed", seed, -(2**63), 2**64 - 1),
        None if threads is None else whole("threads", threads, 1, MAX_THREADS),
    )


def _background(given: Any) -> tuple[tuple[float, float, float] | None, bool]:
    if given is None:
        return None, False
    if isinstance(given, str) and given.strip().lower() in ("transparent", "none"):
        return None, True
    color = one_color("background", given)
    if color.see_through and color.rgba[3] > 0:
        raise ValueError('background must be an opaque colour or "transparent"')
    return (None, True) if color.see_through else (rgb_of(color), False)


def _channels(given: object) -> tuple[str, ...]:
    if given is COLOR_ONLY:  # the default, which needs no check
        return COLOR_ONLY
    names = [choice("channels", name, CHANNELS) for name in one_or_many(given)]
    channels = tuple(dict.fromkeys(names))
    if not channels:
        raise ValueError(f"channels must name at least one of {', '.join(CHANNELS)}")
    return channels


def _region(given: Any, view: View) -> Region:
    try:
        left, top, right, bottom = given
    except (TypeError, ValueError):
        raise ValueError(f"region must be (left, top, right, bottom), not {given!r:.80}") from None
    left = whole("region's left", left, 0, view.width - 1)
    top = whole("region's top", top, 0, view.height - 1)
    right = whole("region's right", right, left + 1, view.width)
    return left, top, right, whole("region's bottom", bottom, top + 1, view.height)
