"""Colours for numbers."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.extras import require
from crt.scene.checks import arrays
from crt.scene.checks.arguments import number


def colormap(
    values: ArrayLike, name: str = "viridis", vmin: float | None = None, vmax: float | None = None
) -> NDArray[np.float32]:
    """Colours for numbers, as sRGB of shape ``(..., 3)``. Needs the ``colormap`` extra.

    `name` is any of the cmap library's, which include Matplotlib's. `vmin` and `vmax` default to
    the least and the greatest finite value. NaN comes out grey.
    """
    reals = arrays.doubles("values", values)
    if not isinstance(name, str):
        raise TypeError(f"name must be a colour map's name, not {name!r:.80}")
    library = require("cmap", "colormap")
    try:
        table = library.Colormap(name)(np.linspace(0, 1, 256))[:, :3]
    except (ValueError, TypeError):
        raise ValueError(f"name {name!r:.80} is not a colour map; try 'viridis'") from None
    finite = reals[np.isfinite(reals)]
    low = finite.min(initial=np.inf) if vmin is None else number("vmin", vmin)
    high = finite.max(initial=-np.inf) if vmax is None else number("vmax", vmax)
    if vmin is not None and vmax is not None and low > high:
        raise ValueError(f"vmin must not exceed vmax; to reverse the colours, use '{name}_r'")
    with np.errstate(all="ignore"):  # halved, so that no difference overflows
        share = (reals / 2 - low / 2) / max(high / 2 - low / 2, 0)
    entries = np.minimum(np.clip(np.nan_to_num(share), 0, 1) * 256, 255).astype(np.intp)
    table = np.vstack([table, (0.5, 0.5, 0.5)]).astype(np.float32)
    return np.take(table, np.where(np.isnan(reals), 256, entries), axis=0)
