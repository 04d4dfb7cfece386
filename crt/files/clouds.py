"""What the readers of point clouds share: finding positions and colours among columns."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.particles import Particles, adopt
from crt.files.atoms import Named

COLOR_NAMES = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("rf", "gf", "bf"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
)
# Where colours may start among so many unnamed columns, beside intensities and normals.
_COLOR_STARTS = {6: (3,), 7: (3, 4), 9: (3, 6), 10: (3, 4, 6, 7)}
_MAX_USUAL_COLUMNS = 16
_FULL_SCALES = (1, 255, 4095, 65535)
# A scale still fits if no value is more than this far over it, or if so few values are.
_OVERSHOOT, _STRAY_SHARE = 1.02, 0.001
# A pulse of lidar has at most this many returns.
_MAX_RETURNS = 15
# The WGS 84 ellipsoid.
_EQUATORIAL_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014


def cloud(columns: Named, axes: Sequence[str], rgb: Sequence[str] = ()) -> Particles:
    """Make points of `columns`, which it takes over. `axes` and `rgb` name some of them.

    With two axes, z is 0.
    """
    if len(columns[axes[0]]) == 0:
        raise ValueError("the file has no points")
    is_single = all(columns[name].dtype.char == "f" for name in axes)
    positions = np.zeros((len(columns[axes[0]]), 3), np.float32 if is_single else np.float64)
    for axis, name in enumerate(axes):
        positions[:, axis] = columns[name]
        columns[name] = positions[:, axis]
        if name == "xyz"[axis] or name.startswith("column_"):
            del columns[name]
    if rgb:
        columns["color"] = stacked_colors([columns[name] for name in rgb])
    return adopt(positions, columns)


def check_not_transposed(rows: int, columns: int) -> None:
    """Refuse unnamed numbers that may be ``[xs, ys, zs]``, with a column for each point."""
    if columns > max(_MAX_USUAL_COLUMNS, 4 * rows) and rows <= _MAX_USUAL_COLUMNS:
        raise ValueError(
            f"each row has {columns:,} numbers, so a point could be a row or a column; save the "
            "array transposed, or pass columns='x y z' if each row is a point"
        )


def find_names(
    names: Iterable[str], spellings: Iterable[Sequence[str]], key: Callable[[str], str] = str.lower
) -> list[str]:
    """The `names` that match the first of the `spellings` that is wholly among them, or none.

    A name matches the word that `key` turns it into.
    """
    spelled = {key(name): name for name in reversed(list(names))}
    found = (spelling for spelling in spellings if set(spelling) <= set(spelled))
    return [spelled[name] for name in next(found, ())]


def stacked_colors(channels: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Join red, green, blue and perhaps alpha, which has a scale of its own."""
    if any(channel.dtype.kind not in "fiu" for channel in channels):
        raise ValueError("a column of colours holds something other than numbers")
    # Some scanners write an alpha of all zeros, and mean nothing by it.
    channels = channels if len(channels) == 4 and channels[3].any() else channels[:3]
    if len(channels) == 3 or all(channel.dtype == np.uint8 for channel in channels):
        return scaled_colors(np.column_stack(channels))
    parts = [scaled_colors(np.column_stack(channels[:3])), scaled_colors(channels[3])]
    if parts[0].dtype != parts[1].dtype:
        parts = [part / np.float32(255 if part.dtype == np.uint8 else 1) for part in parts]
    return np.column_stack(parts)


def scaled_colors(colors: NDArray[Any]) -> NDArray[Any]:
    """Bring colours that run to 1, 255, 4095 or 65535 to `uint8` or to floats up to 1.

    The values decide, since files keep 8-bit colours in wider types. A few strays are clipped.
    """
    if colors.dtype == np.uint8:
        return colors
    if colors.dtype.kind == "f" and not np.isfinite(colors).all():
        colors = np.nan_to_num(colors, posinf=0, neginf=0)
    strays = int(_STRAY_SHARE * colors.size)
    for scale in _FULL_SCALES:
        # Floats that run a little past 1 are over-bright, and not the darkest of 255 levels.
        limit = 4 if scale == 1 and not _are_whole(colors) else scale * _OVERSHOOT
        too_low = colors < (1 - _OVERSHOOT) * scale
        if np.count_nonzero((colors > limit) | too_low) <= strays:
            if scale == 255 and _are_whole(colors):
                return np.asarray(np.clip(colors, 0, 255), np.uint8)
            return np.clip(colors.astype(np.float32) / scale, 0, 1)
    raise ValueError(
        f"colours must run from 0 to 1, 255, 4095 or 65535, not from {colors.min()} to "
        f"{colors.max()}"
    )


def _are_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or bool((values == np.rint(values)).all())


def unnamed_color(columns: Named, numeric: Sequence[str]) -> Sequence[str]:
    """The three of the `numeric` columns, after x, y and z, that look like a colour, if any do."""
    step = len(columns[numeric[0]]) // 100_000 + 1
    table = np.column_stack([columns[name][::step] for name in numeric])
    table = table[np.isfinite(table).all(axis=1)]
    candidates = _COLOR_STARTS.get(len(numeric), (3,) if len(numeric) > 6 else ())
    starts = [start for start in candidates if _is_color(table[:, start : start + 3])]
    if starts == [3, 4]:
        starts = [_color_start_beside_a_scalar(table[:, 3], table[:, 6])]
    return numeric[starts[0] : starts[0] + 3] if starts else ()


def _is_color(triples: NDArray[Any]) -> bool:
    if len(triples) == 0 or triples.min() < 0:
        return False
    lows, highs = triples.min(axis=0), triples.max(axis=0)
    if highs.max() > _OVERSHOOT:
        # An intensity followed by a return's number and the count of returns is no colour.
        are_returns = bool((lows[1:] >= 1).all() and (highs[1:] <= _MAX_RETURNS).all())
        return _are_whole(triples) and bool(highs.max() <= 65535) and not are_returns
    # Normals have unit length. So have pure red, green and blue, but those are whole and differ.
    is_unit = np.allclose(np.linalg.norm(triples, axis=1), 1, atol=1e-3)
    return not is_unit or (_are_whole(triples) and bool((lows != highs).any()))


def _color_start_beside_a_scalar(fourth: NDArray[Any], seventh: NDArray[Any]) -> int:
    """Tell ``r g b alpha`` from ``intensity r g b``."""
    if np.isin(seventh, (1, 255)).all():
        return 3
    if (fourth.max() > 255) != (seventh.max() > 255):
        return 4 if fourth.max() > 255 else 3
    raise ValueError(
        "the colour could be columns 4 to 6 or columns 5 to 7; pass columns='x y z r g b alpha' "
        "or columns='x y z intensity r g b', or add such a header"
    )


def in_metres(points: Particles) -> Particles:
    """Turn longitude and latitude into metres east and north of the points' middle.

    The degrees stay as columns. The scale is true at the middle, which suits a scan or a survey.
    """
    longitude, latitude, height = points.positions.T.astype(np.float64)
    if np.nanmax(np.abs(latitude)) > 90 or np.nanmax(np.abs(longitude)) > 360:
        return points
    middle = np.radians(np.nanmedian(latitude))
    # The ellipsoid's two radii of curvature at that latitude, from what geodesy calls W.
    w_squared = 1 - _ECCENTRICITY_SQUARED * np.sin(middle) ** 2
    normal_radius = _EQUATORIAL_RADIUS / np.sqrt(w_squared)
    meridian_radius = normal_radius * (1 - _ECCENTRICITY_SQUARED) / w_squared
    degrees_east = (longitude - np.nanquantile(longitude, 0.5, method="lower") + 180) % 360 - 180
    east = np.radians(degrees_east) * normal_radius * np.cos(middle)
    north = (np.radians(latitude) - middle) * meridian_radius
    return points.replaced(
        positions=np.column_stack([east, north, height]),
        columns={"longitude": longitude, "latitude": latitude, **points.columns},
    )
