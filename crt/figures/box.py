"""The box around a scene, with ticks in data units.

Only the edges of its far faces are drawn. Those on the box's outline are never behind the scene,
and the others are behind all of it, so the scene's mask tells exactly where they are hidden.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import MaxNLocator, ScalarFormatter
from numpy.typing import NDArray

from crt.figures.marks import FLIP_ROWS, aligned_toward
from crt.figures.picture import Picture
from crt.rendering.render import render

_POINTS_ON_AN_EDGE = 400
_TICK_LENGTH, _TICK_GAP = 3.5, 2.0  # in points
_CHARACTER_WIDTH = 0.62  # of a digit, as a share of the font's size
_MAX_OVERHANG = 0.5  # of the picture's size; past this, the camera is taken to be zoomed in


class Edge(NamedTuple):
    axis: int
    start: NDArray[np.float64]
    places: NDArray[np.float64]  # the (column, row) of points along it; NaN behind the camera
    near_faces: int  # how many of its two faces the camera sees from outside


def draw_box(picture: Picture, bounds: NDArray[np.float64], titles: Sequence[str]) -> None:
    edges = [edge for edge in _edges(picture, bounds) if edge.near_faces < 2]
    if not edges:
        return
    ax, places = picture.axes, np.vstack([edge.places for edge in edges])
    size = np.array(picture.size)
    if (np.abs(places / size - 0.5) < 0.5 + _MAX_OVERHANG).all():
        low, high = np.minimum(places.min(0) - 1, -0.5), np.maximum(places.max(0) + 1, size - 0.5)
        ax.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]))
    mask = render(picture.scene, picture.camera, shading="mask", samples=1, progress=False).alpha
    for edge in edges:
        line = edge.places.copy()
        if edge.near_faces == 0:
            inside = np.flatnonzero(picture.contains_places(line))
            line[inside[picture.values_at(mask, line[inside]) > 0.3]] = np.nan
        ax.plot(*line.T, color="0.6", linewidth=0.6, linestyle="-", marker="")
    middle = np.nanmean(places, axis=0)
    for axis, title in enumerate(titles):
        candidates = [edge for edge in edges if edge.axis == axis]
        if candidates and bounds[0, axis] < bounds[1, axis]:
            _draw_ticks(picture, min(candidates, key=_rank), bounds[:, axis], middle, title)


def _edges(picture: Picture, bounds: NDArray[np.float64]) -> list[Edge]:
    """The edges of which some part is in front of the camera."""
    camera = picture.camera
    _, _, back, eye = camera.to_opengl()[:3].T
    if camera.height is None:
        is_near = np.array([eye < bounds[0], eye > bounds[1]])
    else:
        is_near = np.array([back < -1e-9, back > 1e-9])
    edges = []
    for axis, sides in itertools.product(range(3), itertools.product((0, 1), repeat=2)):
        others = np.delete(np.arange(3), axis)
        ends = bounds.copy()
        ends[:, others] = bounds[sides, others]
        places = camera.project(np.linspace(ends[0], ends[1], _POINTS_ON_AN_EDGE))
        if np.isfinite(places).all(axis=1).sum() > 1:
            edges.append(Edge(axis, ends[0], places, int(is_near[sides, others].sum())))
    return edges


def _span(edge: Edge) -> NDArray[np.float64]:
    """The places of the two ends of the part in front of the camera."""
    return np.asarray(edge.places[np.isfinite(edge.places).all(axis=1)][[0, -1]])


def _rank(edge: Edge) -> tuple[int, float]:
    """Ticks go on the outline: on the leftmost of steep edges, and on the lowest of others."""
    span = _span(edge)
    (column, row), (across, down) = span.mean(axis=0), np.abs(span[1] - span[0])
    return -edge.near_faces, column if down > 3 * across else -row


def _draw_ticks(
    picture: Picture,
    edge: Edge,
    limits: NDArray[np.float64],
    middle: NDArray[np.float64],
    title: str,
) -> None:
    ax, span = picture.axes, _span(edge)
    font = FontProperties(size="small").get_size_in_points()
    step = (span[1] - span[0]) * FLIP_ROWS
    points_per_pixel = 72 / ax.figure.dpi * picture.size[1] / abs(np.diff(ax.get_ylim())[0])
    length = float(np.hypot(*step)) * points_per_pixel
    if length < font:  # The edge is seen end on.
        return
    along = step / np.hypot(*step)
    outward = np.array([along[1], -along[0]])
    outward *= -1 if outward @ ((span.mean(axis=0) - middle) * FLIP_ROWS) < -1e-6 else 1

    for count in range(6, 0, -1):  # as many ticks as leave room between their texts
        values, texts, factor = _ticks(limits, count)
        text_size = font * np.array([_CHARACTER_WIDTH * max(map(len, texts), default=1), 1])
        apart = length * np.diff(values).min(initial=np.ptp(limits)) / np.ptp(limits)
        if (apart * np.abs(along) > text_size + 0.7 * font).any():
            break
    points = np.tile(edge.start, (len(values), 1))
    points[:, edge.axis] = values
    places = picture.camera.project(points)
    window = np.array([ax.get_xlim(), ax.get_ylim()[::-1]]).T
    shown = np.flatnonzero(((places >= window[0]) & (places <= window[1])).all(axis=1))
    if not len(shown):
        return
    ink = picture.ink_at(places[shown])
    ax.plot(*edge.places.T, color=ink, linewidth=0.8, linestyle="-", marker="")
    # Matplotlib scales a marker's largest coordinate to half of the marker's size.
    ax.plot(
        *places[shown].T, linestyle="", color=ink, marker=[(0, 0), tuple(outward)], snap=False,
        markersize=2 * _TICK_LENGTH * np.abs(outward).max(), markeredgewidth=0.8, clip_on=False,
        gid=f"{'xyz'[edge.axis]}_ticks",
    )  # fmt: skip
    style: dict[str, Any] = {"textcoords": "offset points"}
    for row in shown:
        offset = tuple((_TICK_LENGTH + _TICK_GAP) * outward)
        ax.annotate(
            texts[row],
            places[row],
            offset,
            size=font,
            color=ink,
            **aligned_toward(outward),
            **style,
        )
    clearance = _TICK_LENGTH + 2 * _TICK_GAP + text_size @ np.abs(outward)
    shift = (clearance + 0.7 * rcParams["font.size"]) * outward
    anchor = span.mean(axis=0) if len(shown) == len(values) else places[shown].mean(axis=0)
    angle = np.degrees(np.arctan2(along[1], along[0]))
    ax.annotate(
        f"{title} ({factor})" if factor else title, tuple(anchor), tuple(shift),
        color=picture.ink_at((anchor + shift * FLIP_ROWS / points_per_pixel)[None]),
        rotation=(angle + 70) % 180 - 70 if len(title) > 2 or factor else 0,
        rotation_mode="anchor", ha="center", va="center", **style,
    )  # fmt: skip


def _ticks(limits: NDArray[np.float64], count: int) -> tuple[NDArray[np.float64], list[str], str]:
    """Round values within the limits, their texts, and any power of ten that those leave out."""
    low, high = limits
    values = np.asarray(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high))
    slack = 1e-6 * (high - low)
    values = values[(values >= low - slack) & (values <= high + slack)]
    formatter = ScalarFormatter(useOffset=False)
    formatter.set_powerlimits((-4, 8))
    formatter.create_dummy_axis()
    formatter.axis.set_view_interval(low, high)  # type: ignore[union-attr]
    return values, formatter.format_ticks(values.tolist()), formatter.get_offset()
