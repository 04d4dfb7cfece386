"""Tubes around polylines, such as streamlines, fibres and trajectories."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel.records import PrimitiveKind
from crt.scene.checks import arrays
from crt.scene.checks.arguments import flag
from crt.scene.checks.arrays import Reals
from crt.scene.checks.frozen import freeze
from crt.scene.materials.color import Linear, is_color_and_opacity, to_linear
from crt.scene.materials.models import Material, TextureLike
from crt.scene.packing.appearance import Appearance, appearance_of
from crt.scene.packing.primitives import PrimitiveArray
from crt.scene.packing.subsets import add_vertices, appearance_at, take_rows
from crt.scene.shapes.round import Materials, Round
from crt.scene.shapes.splines import sample_curves

type Counts = NDArray[np.intp]


class Tubes(Round):
    """Tubes with round ends around `lines`: a list of ``(M, 3)`` polylines, or ``(N, M, 3)``.

    `radius` and `color` each take one value, one for each line, or one for each point, and are
    blended along the line. Values by point are nested as `lines` is, or are in one flat array.
    `material` is one material or one for each line. Without a radius, one is chosen from the
    lines' extent and total length, and `.radius` tells which.

    `smooth=True` draws a smooth curve through the points. A line that ends where it starts is a
    closed loop. A hit's `primitive_id` is its line.
    """

    _shown = ("radius", "material")

    def __init__(
        self,
        lines: ArrayLike | Iterable[ArrayLike],
        radius: ArrayLike | Sequence[ArrayLike] | None = None,
        material: Materials = None,
        *,
        color: TextureLike | Sequence[TextureLike] | None = None,
        smooth: bool = False,
    ) -> None:
        points, counts = _read_lines(lines)
        line_of = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        faces = _segments(points, line_of, counts)
        ids = line_of[faces[:, 0]]
        given = _automatic_radius(points, faces) if radius is None else radius
        radii = _read_radii(given, counts)
        primitives = PrimitiveArray(
            PrimitiveKind.TUBE,
            len(faces),
            appearance_at(_read_appearance(material, color, counts), ids),
            points,
            radii,
            faces=faces,
            ids=ids,
            neighbors=_neighbors(points, radii, faces, ids),
        )
        if flag("smooth", smooth):
            primitives = _smoothed(primitives)
        self._set(
            _primitive_arrays=freeze((primitives,)), _rows=len(counts), _automatic=radius is None
        )


def _read_lines(lines: Any) -> tuple[Reals, Counts]:
    """All points as one checked array, and how many each line has."""
    if isinstance(lines, (str, bytes)) or not isinstance(lines, Iterable):
        raise TypeError(f"lines must be a list of (M, 3) arrays of points, not {lines!r:.80}")
    if getattr(lines, "dtype", object) != np.dtype(object):
        block = arrays.numeric("lines", lines)
        if block.size and (block.ndim not in (2, 3) or block.shape[-1] != 3):
            raise ValueError(f"lines must have shape (N, M, 3) or (M, 3), not {block.shape}")
        block = block[None] if block.ndim == 2 else block
        counts = np.full(len(block), block.shape[1] if block.size else 0, np.intp)
        return arrays.points("lines, as one array of points,", block.reshape(-1, 3)), counts
    parts = [arrays.numeric(f"lines[{index}]", line) for index, line in enumerate(lines)]
    if parts and all(part.shape == (3,) for part in parts):
        return _read_lines(np.array(parts))
    for index, part in enumerate(parts):
        if part.size and part.shape[1:] != (3,):
            raise ValueError(f"lines[{index}] must have shape (M, 3), not {part.shape}")
    joined = np.concatenate([part.reshape(-1, 3) for part in parts] or [np.zeros((0, 3))])
    counts = np.array([part.size // 3 for part in parts], np.intp)
    return arrays.points("lines, as one array of points,", joined), counts


def _check_nesting(name: str, lengths: ArrayLike, counts: Counts) -> None:
    """Check that values by point, of which each line has `lengths`, match the lines."""
    given = np.asarray(lengths)
    if len(given) != len(counts):
        raise ValueError(f"{name} has values for {len(given)} lines, but there are {len(counts)}")
    if (given != counts).any():
        line = arrays.first_row(given != counts)
        raise ValueError(
            f"{name}[{line}] must have one value for each of that line's {counts[line]} points, "
            f"not {given[line]}"
        )


def _read_radii(radius: Any, counts: Counts) -> Reals:
    """One radius, or one for each point."""
    total = int(counts.sum())
    if isinstance(radius, (list, tuple)) and any(np.ndim(part) for part in radius[:1]):
        parts = [arrays.numeric("radius", part).ravel() for part in radius]
        _check_nesting("radius", [len(part) for part in parts], counts)
        return arrays.sizes("radius", np.concatenate(parts), total)
    array = arrays.numeric("radius", radius)
    if array.ndim == 2 and array.shape[1] > 1:
        _check_nesting("radius", np.full(len(array), array.shape[1]), counts)
    elif array.size == len(counts) > 1:
        return np.repeat(arrays.sizes("radius", array, len(counts)), counts)
    elif array.size not in (1, total):
        raise ValueError(
            f"radius must be one number, one for each of the {len(counts)} lines or one for each "
            f"of the {total} points, not of shape {array.shape}"
        )
    return arrays.sizes("radius", array.ravel(), total) if total else np.zeros(())


def _read_appearance(material: Any, color: Any, counts: Counts) -> Appearance:
    """An appearance whose rows are lines, and whose colours may be by vertex."""
    if color is None and isinstance(material, Material):
        own = getattr(material, "color", None)
        color = own if isinstance(own, Linear) and own.rgba.ndim > 1 else None
    if isinstance(color, (list, tuple)) and any(_is_array_of_colors(part) for part in color[:1]):
        parts = [to_linear(f"color[{index}]", part) for index, part in enumerate(color)]
        _check_nesting("color", [part.rgba.size // 4 for part in parts], counts)
        return appearance_of(material, _joined(parts), len(counts), vertex_count=int(counts.sum()))
    if not isinstance(color, (list, tuple, np.ndarray, Linear)):
        return appearance_of(material, color, len(counts))
    colors, total = to_linear("color", color, bright=True), int(counts.sum())
    rows = colors.rgba.shape[:-1]
    if len(rows) == 2:
        _check_nesting("color", np.full(rows[0], rows[1]), counts)
    elif rows in ((), (1,), (len(counts),)):
        return appearance_of(material, colors, len(counts))
    elif rows != (total,):
        raise ValueError(
            f"color must be one colour, one for each of the {len(counts)} lines or one for each of "
            f"the {total} points, not {rows} of them"
        )
    return appearance_of(material, _joined([colors]), len(counts), vertex_count=total)


def _is_array_of_colors(given: Any) -> bool:
    if isinstance(given, Linear):
        return given.rgba.ndim > 1
    if isinstance(given, (list, tuple)):
        return not (is_color_and_opacity(given) or all(isinstance(x, numbers.Real) for x in given))
    return np.ndim(given) > 1 or (np.ndim(given) == 1 and any(isinstance(x, str) for x in given))


def _joined(parts: list[Linear]) -> Linear:
    """The colours as one flat array, which keeps their values if they all share a scale."""
    joined = Linear(
        np.concatenate([part.rgba.reshape(-1, 4) for part in parts]),
        any(part.see_through for part in parts),
        any(part.above_one for part in parts),
    )
    mappings = [part._mapping for part in parts if part._mapping]
    if len(mappings) < len(parts) or len({scale for _, scale in mappings}) > 1:
        return joined
    values = np.concatenate([values.ravel() for values, _ in mappings])
    return joined._replace(_mapping=(freeze(values), mappings[0][1]))


def _segments(points: Reals, line_of: NDArray[np.int32], counts: Counts) -> NDArray[np.int32]:
    """The faces of all segments that have a length. A line with none becomes a sphere."""
    is_start = np.zeros(len(points), bool)
    is_start[:-1] = (line_of[1:] == line_of[:-1]) & (points[1:] != points[:-1]).any(axis=1)
    steps = is_start.astype(np.int32)
    lone = (np.bincount(line_of[is_start], minlength=len(counts)) == 0) & (counts > 0)
    is_start[(np.cumsum(counts) - counts)[lone]] = True
    starts = np.flatnonzero(is_start).astype(np.int32)
    ends = starts + steps[starts]
    return np.stack([starts, ends, ends], axis=1)


def _neighbors(
    points: Reals, radii: Reals, faces: NDArray[np.int32], ids: NDArray[np.int32]
) -> NDArray[np.int32]:
    """Two segments of a line are neighbours if they share a sphere, as a loop's ends do too."""
    starts, ends = faces[:, 0], faces[:, 1]
    firsts = np.flatnonzero(np.diff(ids, prepend=-1))
    lasts = np.flatnonzero(np.diff(ids, append=-1))
    following = np.arange(1, len(faces) + 1)
    following[lasts] = firsts
    joined = np.ones(len(faces), bool)
    joined[lasts] = (points[ends[lasts]] == points[starts[firsts]]).all(axis=1) & (firsts < lasts)
    if radii.ndim:
        joined &= radii[ends] == radii[starts[following]]
    neighbors = np.empty((len(faces), 2), np.int32)
    neighbors[following, 0] = np.where(joined, starts, -1)
    neighbors[:, 1] = np.where(joined, ends[following], -1)
    return neighbors


def _automatic_radius(points: Reals, faces: NDArray[np.int32]) -> float:
    """A few lines are bold. Many are thinner, so that they cover only part of the picture."""
    size = float(np.linalg.norm(np.ptp(points, axis=0).astype(float))) if len(points) else 0
    if size == 0:
        return 1.0
    steps = np.subtract(points[faces[:, 1]], points[faces[:, 0]], dtype=float) / size
    total = float(np.linalg.norm(steps, axis=1).sum())
    return size * min(max(0.2 / max(total, 1), 1 / 1500), 1 / 150)


def _smoothed(primitives: PrimitiveArray) -> PrimitiveArray:
    """The tubes with each segment replaced by the chords of a curve."""
    assert primitives.faces is not None and primitives.neighbors is not None
    ends = primitives.faces[:, :2]
    points, segments, shares = sample_curves(primitives.points, ends, primitives.neighbors)
    weights = np.stack([1 - shares, shares], axis=1)
    primitives = add_vertices(primitives, ends[segments], weights, segments[:0])
    # Rounding may make neighbouring samples equal, and a chord of length 0 has no direction.
    starts = np.flatnonzero(shares < 1)
    lone = ends[segments[starts], 0] == ends[segments[starts], 1]
    starts = starts[lone | (points[starts] != points[starts + 1]).any(axis=1)]
    faces = (starts[:, None] + (0, 1, 1)).astype(np.int32)
    primitives = take_rows(primitives, segments[starts])
    assert primitives.radii is not None and primitives.ids is not None
    neighbors = _neighbors(points, primitives.radii, faces, primitives.ids)
    return primitives._replace(points=points, faces=faces, neighbors=neighbors)
