"""Colours for numbers."""

import functools
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.extras import require
from crt.scene.checks import arrays
from crt.scene.checks.arguments import flag, is_masked, number
from crt.scene.materials.color import encode_srgb, to_linear
from crt.scene.materials.scales import TABLE_SIZE, MappedColors, Scale, mapped_colors
from crt.scene.outliers import bulk_box

# Viridis as 8-bit sRGB. It is by Nathaniel Smith, Stefan van der Walt and Eric Firing (CC0).
_VIRIDIS = (
    "44015444025645045745055946075a46085c460a5d460b5e470d60470e61471063471164471365481467481668"
    "48176948186a481a6c481b6d481c6e481d6f481f70482071482173482374482475482576482677482878482979"
    "472a7a472c7a472d7b472e7c472f7d46307e46327e46337f463480453581453781453882443983443a83443b84"
    "433d84433e85423f854240864241864142874144874045884046883f47883f48893e49893e4a893e4c8a3d4d8a"
    "3d4e8a3c4f8a3c508b3b518b3b528b3a538b3a548c39558c39568c38588c38598c375a8c375b8d365c8d365d8d"
    "355e8d355f8d34608d34618d33628d33638d32648e32658e31668e31678e31688e30698e306a8e2f6b8e2f6c8e"
    "2e6d8e2e6e8e2e6f8e2d708e2d718e2c718e2c728e2c738e2b748e2b758e2a768e2a778e2a788e29798e297a8e"
    "297b8e287c8e287d8e277e8e277f8e27808e26818e26828e26828e25838e25848e25858e24868e24878e23888e"
    "23898e238a8d228b8d228c8d228d8d218e8d218f8d21908d21918c20928c20928c20938c1f948c1f958b1f968b"
    "1f978b1f988b1f998a1f9a8a1e9b8a1e9c891e9d891f9e891f9f881fa0881fa1881fa1871fa28720a38620a486"
    "21a58521a68522a78522a88423a98324aa8325ab8225ac8226ad8127ad8128ae8029af7f2ab07f2cb17e2db27d"
    "2eb37c2fb47c31b57b32b67a34b67935b77937b87838b9773aba763bbb753dbc743fbc7340bd7242be7144bf70"
    "46c06f48c16e4ac16d4cc26c4ec36b50c46a52c56954c56856c66758c7655ac8645cc8635ec96260ca6063cb5f"
    "65cb5e67cc5c69cd5b6ccd5a6ece5870cf5773d05675d05477d1537ad1517cd2507fd34e81d34d84d44b86d549"
    "89d5488bd6468ed64590d74393d74195d84098d83e9bd93c9dd93ba0da39a2da37a5db36a8db34aadc32addc30"
    "b0dd2fb2dd2db5de2bb8de29bade28bddf26c0df25c2df23c5e021c8e020cae11fcde11dd0e11cd2e21bd5e21a"
    "d8e219dae319dde318dfe318e2e418e5e419e7e419eae51aece51befe51cf1e51df4e61ef6e620f8e621fbe723"
    "fde725"
)


def colormap(
    values: ArrayLike,
    name: Any = "viridis",
    vmin: float | None = None,
    vmax: float | None = None,
    *,
    log: bool = False,
    label: str | None = None,
) -> MappedColors:
    """Colours for numbers, as an sRGB array of shape ``(..., 3)``.

    The array remembers its ``.values`` and its ``.scale``, which has ``vmin``, ``vmax``, ``label``,
    ``log`` and ``table``. Both are None once its colours have been changed.

    Parameters
    ----------
    values
        Numbers of any shape. NaN and masked values come out grey.
    name
        A colormap's name, a Matplotlib colormap, or a list of colours to blend between. Names
        other than ``"viridis"`` need the ``colormap`` extra, which has all of Matplotlib's.
    vmin, vmax
        The values at the two ends of the colormap. By default, the least and the greatest finite
        value, leaving out a few that lie far from all the rest, such as -9999 for no data.
    log
        Spread the colours over the logarithm. Zero and negative values get the lowest colour.
    label
        The title for a colour bar.
    """
    if is_masked(values):
        hidden = np.ma.getmaskarray(np.ma.asarray(values))
        values = np.where(hidden, np.nan, arrays.numeric("values", np.ma.getdata(values)))
    reals = arrays.numeric("values", values)
    reals = arrays.as_reals(reals).copy()
    scale = make_scale(reals, color_table("name", name), vmin, vmax, log, label)
    return mapped_colors(scale.colors(reals), (reals, scale))


def make_scale(
    values: NDArray[Any], table: NDArray[np.float32], vmin: Any, vmax: Any, log: Any, label: Any
) -> Scale:
    """Check a user's arguments for a scale, and take any missing limit from the values."""
    log = flag("log", log)
    if not (label is None or isinstance(label, str)):
        raise TypeError(f"label must be text, not {label!r:.80}")
    low, high = (
        None if limit is None else number(name, limit)
        for name, limit in (("vmin", vmin), ("vmax", vmax))
    )
    for name, limit in ("vmin", low), ("vmax", high):
        if log and limit is not None and limit <= 0:
            raise ValueError(f"{name} must be above 0 when log=True, not {limit:g}")
    if low is None or high is None:
        low, high = filled_range(low, high, automatic_range(values, log))
    if low > high:
        raise ValueError(
            "vmin must not exceed vmax; to reverse the colours, add '_r' to the colormap's name"
        )
    return Scale(low, high, label, log, table)


def filled_range(vmin: Any, vmax: Any, limits: tuple[float, float]) -> tuple[float, float]:
    """The range, with any missing limit taken from the data but kept on its side of the other."""
    low = None if vmin is None else number("vmin", vmin)
    high = None if vmax is None else number("vmax", vmax)
    if low is None:
        low = limits[0] if high is None else min(limits[0], high)
    return low, max(limits[1], low) if high is None else high


def automatic_range(values: NDArray[Any], log: bool = False) -> tuple[float, float]:
    """The least and the greatest finite value, without outliers. With `log`, of the positive."""
    flat = values.ravel("K")
    usable = np.isfinite(flat) & (flat > 0) if log else np.isfinite(flat)
    flat = flat if usable.all() else flat[usable]
    if not flat.size:
        return (1.0, 10.0) if log else (0.0, 1.0)
    spread = np.log(flat, dtype=np.float64) if log else flat
    low, high = bulk_box(spread[:, None])[:, 0]
    if log:  # the values themselves, which exp would round
        flat = flat[(spread >= low) & (spread <= high)]
        low, high = flat.min(), flat.max()
    return float(low), float(high)


def color_table(name: str, value: Any) -> NDArray[np.float32]:
    """The (256, 3) sRGB table for a colormap's name, a Matplotlib colormap or K colours.

    K colours are spread evenly and blended. `name` is the argument's name, for errors.
    """
    if isinstance(value, str):
        try:
            return _named_table(value).copy()
        except ValueError, TypeError:
            raise ValueError(f"{name} {value!r:.80} is not a colormap; try 'viridis'") from None
    places = np.linspace(0, 1, TABLE_SIZE)
    if callable(value) and hasattr(value, "reversed"):  # Matplotlib's colormaps, and cmap's
        return np.array(value(places)[:, :3], np.float32)
    rgba = to_linear(name, value).rgba
    if rgba.ndim != 2 or len(rgba) < 2:
        raise ValueError(
            f"{name} must be a colormap's name, a Matplotlib colormap or a list of two or more "
            f"colours, not {value!r:.80}"
        )
    stops = np.linspace(0, 1, len(rgba))
    channels = [np.interp(places, stops, channel) for channel in encode_srgb(rgba[:, :3].T)]
    return np.stack(channels, axis=1).clip(0, 1).astype(np.float32)


@functools.lru_cache(64)
def _named_table(name: str) -> NDArray[np.float32]:
    if name in ("viridis", "viridis_r"):
        levels = np.frombuffer(bytes.fromhex(_VIRIDIS), np.uint8).reshape(TABLE_SIZE, 3)
        return (levels[:: -1 if name == "viridis_r" else 1] / 255).astype(np.float32)
    import logging  # Importing it at the top would slow every first picture.

    library = require("cmap", "colormap")
    # cmap logs a warning about names that several of its collections share, and gives Matplotlib's.
    logger = logging.getLogger("cmap")
    logger.addFilter(silence := lambda _: False)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return color_table("name", library.Colormap(name))
    finally:
        logger.removeFilter(silence)
