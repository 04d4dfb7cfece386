"""Point clouds from arrays and ``.npy`` files."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.files.source import Source
from crt.scene.shapes.group import Group
from crt.scene.shapes.round import Spheres

# Where colours may start among so many unnamed columns, beside intensities and normals.
_COLOR_STARTS = {6: (3,), 7: (3, 4), 9: (3, 6), 10: (3, 4, 6, 7)}


def cloud(positions: NDArray[Any], colors: NDArray[Any] | None = None) -> Group:
    """Make spheres of a radius that suits the spacing, with colours on any usual scale."""
    if len(positions) == 0:
        raise ValueError("the file has no points")
    return Group([Spheres(positions, color=None if colors is None else scaled_colors(colors))])


def scaled_colors(colors: NDArray[Any]) -> NDArray[Any]:
    """Bring colours that run to 1, 255 or 65535 to `uint8` or to floats up to 1.

    The largest value decides, since files keep 8-bit colours in wider types.
    """
    if colors.dtype == np.uint8:
        return colors
    low, high = colors.min(initial=0), colors.max(initial=0)
    if not 0 <= low <= high <= 65535:
        raise ValueError(f"colours must run from 0 to 1, 255 or 65535, not from {low} to {high}")
    scale = 1 if high <= 1 else 255 if high <= 255 else 65535
    return colors if scale == 1 and colors.dtype.kind == "f" else colors / float(scale)


def cloud_from_columns(table: NDArray[Any]) -> Group:
    """Make a cloud from unnamed columns: x, y, z, and three that look like a colour, if any do."""
    candidates = _COLOR_STARTS.get(table.shape[1], (3,) if table.shape[1] > 6 else ())
    starts = [start for start in candidates if _is_color(table[:, start : start + 3])]
    if starts == [3, 4]:
        starts = [_color_start_beside_a_scalar(table[:, 3], table[:, 6])]
    return cloud(table[:, :3], table[:, starts[0] : starts[0] + 3] if starts else None)


def _is_color(triples: NDArray[Any]) -> bool:
    if len(triples) == 0 or not triples.min() >= 0:
        return False
    is_whole = bool((triples == np.round(triples)).all())
    if triples.max() > 1:
        return is_whole and bool(triples.max() <= 65535)
    # Normals have unit length. So have pure red, green and blue, but those are whole and differ.
    is_unit = np.allclose(np.linalg.norm(triples, axis=1), 1, atol=1e-3)
    return not is_unit or (is_whole and bool((triples != triples[0]).any()))


def _color_start_beside_a_scalar(fourth: NDArray[Any], seventh: NDArray[Any]) -> int:
    """Tell ``r g b alpha`` from ``intensity r g b``."""
    if np.isin(seventh, (1, 255)).all():
        return 3
    if (fourth.max() > 255) != (seventh.max() > 255):
        return 4 if fourth.max() > 255 else 3
    raise ValueError(
        "the colour could be columns 4 to 6 or columns 5 to 7; name the columns in a header such "
        "as 'x y z intensity r g b', or keep only x y z r g b"
    )


def read_npy(source: Source) -> Group:
    """Read a NumPy array of ``x y z [r g b]`` rows."""
    # Mapping checks the header against the file's length and cannot unpickle.
    try:
        table = np.lib.format.open_memmap(source.path, mode="r")
    except ValueError as error:
        raise ValueError(f"the file is cut short or not an array of numbers ({error})") from error
    if table.ndim != 2 or table.shape[1] < 3 or table.dtype.kind not in "iuf":
        raise ValueError(
            f"expected (N, 3) or (N, 6) numbers, found {table.dtype} of shape {table.shape}"
        )
    return cloud_from_columns(np.asarray(table))
