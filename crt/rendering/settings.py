"""The checked options of a render."""

from typing import Any, NamedTuple

from crt.kernel.records import Shading, ToneMap
from crt.kernel.threads import MAX_THREADS
from crt.scene.cameras.ray_table import RayTable
from crt.scene.cameras.sizes import Region
from crt.scene.cameras.view import View
from crt.scene.checks.arguments import choice, flag, number, one_or_many, positive, whole
from crt.scene.materials.color import one_color, rgb_of

MAX_SAMPLES = 1 << 20
MAX_BOUNCES = 1024
MAX_OUTLINE = 100
MAX_EXPOSURE = 50
CHANNELS = (
    "color", "depth", "distance", "position", "normal", "shading_normal", "albedo",
    "uv", "texcoord", "object_id", "instance_id", "primitive_id",
)  # fmt: skip
COLOR_ONLY = ("color",)
SHADINGS = {shading.name.lower(): shading for shading in Shading}
_TONE_MAPS = {tone_map.name.lower(): tone_map for tone_map in ToneMap}
NOT_LIGHT = Shading.MASK, Shading.NORMAL
BY_TRIAL = 0  # this value of `samples` means that a trial render chooses the count
FEWEST_NOISY_SAMPLES = 32
_PLAIN_SAMPLES = 16
_MAX_ADAPTIVE_SAMPLES = 4096


class Options(NamedTuple):
    """The options of `render` as the user gave them, with their defaults."""

    region: Any = None
    shading: Any = "path"
    samples: Any = None
    bounces: Any = None
    exposure: Any = 0
    channels: Any = COLOR_ONLY
    background: Any = None
    outline: Any = 0
    tonemap: Any = None
    denoise: Any = False
    noise: Any = None
    time_limit: Any = None
    seed: Any = 0
    threads: Any = None


DEFAULTS = Options()


class Settings(NamedTuple):
    """The options of one render, checked."""

    view: View
    region: Region
    shading: Shading
    samples: int
    bounces: int | None
    exposure: float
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


def check_settings(view: View, **options: Any) -> Settings:
    given = Options(**options)
    shading = SHADINGS[choice("shading", given.shading, SHADINGS)]
    usual_tonemap = "linear" if shading in NOT_LIGHT else "srgb"
    background, transparent = _background(given.background)
    outline = number("outline", given.outline, 0, MAX_OUTLINE)
    if outline and isinstance(view.model, RayTable):
        raise ValueError("outline needs rays between the pixels, which Camera.from_rays lacks")
    return Settings(
        view,
        (0, 0, view.width, view.height) if given.region is None else _region(given.region, view),
        shading,
        _samples(given, shading),
        None if given.bounces is None else whole("bounces", given.bounces, 0, MAX_BOUNCES),
        number("exposure", given.exposure, -MAX_EXPOSURE, MAX_EXPOSURE),
        _channels(given.channels),
        background,
        transparent,
        outline,
        check_tonemap(usual_tonemap if given.tonemap is None else given.tonemap),
        flag("denoise", given.denoise),
        None if given.noise is None else positive("noise", given.noise, 1),
        None if given.time_limit is None else positive("time_limit", given.time_limit),
        whole("seed", given.seed, -(2**63), 2**64 - 1),
        None if given.threads is None else whole("threads", given.threads, 1, MAX_THREADS),
    )


def check_tonemap(name: Any) -> ToneMap:
    return _TONE_MAPS[choice("tonemap", name, _TONE_MAPS)]


def _samples(given: Options, shading: Shading) -> int:
    if given.samples is not None:
        return whole("samples", given.samples, 1, MAX_SAMPLES)
    if given.time_limit is not None:
        return MAX_SAMPLES
    if given.noise is not None:
        return _MAX_ADAPTIVE_SAMPLES
    if shading in (Shading.AO, Shading.PATH):
        return FEWEST_NOISY_SAMPLES if flag("denoise", given.denoise) else BY_TRIAL
    return _PLAIN_SAMPLES


def _background(given: Any) -> tuple[tuple[float, float, float] | None, bool]:
    if given is None:
        return None, False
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
    except TypeError, ValueError:
        raise ValueError(f"region must be (left, top, right, bottom), not {given!r:.80}") from None
    left = whole("region's left", left, 0, view.width - 1)
    top = whole("region's top", top, 0, view.height - 1)
    right = whole("region's right", right, left + 1, view.width)
    return left, top, right, whole("region's bottom", bottom, top + 1, view.height)
