"""`load` and `load_frames`: a file read and drawn in one call."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from crt.chemistry.coloring import scaled_column
from crt.chemistry.particles import Particles
from crt.chemistry.styles import STYLES
from crt.files.formats import format_of
from crt.files.grid import Grid, steady_arguments
from crt.files.reading import PathLike, read_all, read_one, source_of
from crt.files.source import Source
from crt.scene.checks.arguments import choice
from crt.scene.materials.colormaps import automatic_range
from crt.scene.shapes.group import Group

_GRID_ARGUMENTS = {"level", "mode", "density", "opacity"}


def load(
    path: PathLike,
    frame: int = 0,
    *,
    format: str | None = None,
    topology: PathLike | Particles | None = None,
    columns: str | Sequence[str] | None = None,
    **how: Any,
) -> Group:
    """Read a mesh, point cloud, molecule, simulation or grid, and draw it.

    Parameters
    ----------
    path, frame, format, topology, columns
        As for `read`, whose errors this raises too.
    **how
        The arguments of `Particles.draw`, such as `style` and `color_by`, or of `Grid.draw`. A
        mesh takes only `color` and `material`.

    Returns
    -------
    Group
        The file's shapes, in its own coordinates.
    """
    source = source_of(path, format, topology, columns)
    return drawn(source, read_one(source, frame), how)


def load_frames(
    path: PathLike,
    *,
    format: str | None = None,
    topology: PathLike | Particles | None = None,
    columns: str | Sequence[str] | None = None,
    **how: Any,
) -> Iterator[Group]:
    """Draw every frame of a trajectory, holding one at a time.

    The frames share one palette, radius and colour range, and volumes one opacity. To find these,
    the file is read through once beforehand, unless particles have both `vmin` and `vmax`.

    Parameters
    ----------
    path, format, topology, columns, **how
        As for `load`. A file that is not a trajectory has one frame.

    Returns
    -------
    iterator of Group
    """
    source = source_of(path, format, topology, columns)
    frames, how = read_all(source), with_steady_range(source, how)
    return (drawn(source, data, how) for data in frames)


def drawn(source: Source, data: Any, how: dict[str, Any]) -> Group:
    """Draw what a reader gave."""
    if isinstance(data, Group):
        kind, unused = "a mesh, which takes", set(how) - {"style", "color", "material"}
    elif isinstance(data, Grid):
        kind, unused = "a grid, which takes", set(how) & {"color_by", "bonds"}
    else:
        kind, unused = "atoms or points, which take", set(how) & _GRID_ARGUMENTS
    if unused:
        raise ValueError(f"{source.path}: this is {kind} no {', '.join(sorted(unused))}")
    if not isinstance(data, Group):
        with source.blamed(TypeError):
            group: Group = data.draw(**how)
        return group
    # One call can then load any file with a style that suits the molecules among them.
    choice("style", how.get("style") or "points", STYLES)
    if how.get("color") is None and how.get("material") is None:
        return data
    return Group(data, how.get("material"), color=how.get("color"))


def with_steady_range(source: Source, how: dict[str, Any]) -> dict[str, Any]:
    """`how`, with the `vmin` and `vmax` that suit every frame if a colormap will need them."""
    if format_of(source).has_grids and isinstance(first := read_one(source, 0), Grid):
        drawn(source, first, how)  # This refuses the arguments that a grid does not take.
        return steady_arguments(read_all(source), how)
    limits = {name: how[name] for name in ("vmin", "vmax") if how.get(name) is not None}
    if how.get("color_by") is None or len(limits) == 2:
        return how
    low, high, log = np.inf, -np.inf, bool(how.get("log"))
    wants_colormap = log or bool(limits) or how.get("colormap") is not None
    for data in read_all(source):
        if not isinstance(data, Particles):
            return how
        values = scaled_column(data, str(how["color_by"]), wants_colormap)
        if values is None:
            return how
        if np.isfinite(values[values > 0] if log else values).any():
            start, stop = automatic_range(values.astype(float), log)
            low, high = min(low, start), max(high, stop)
    if low > high:
        return how
    found = {"vmin": min(low, limits.get("vmax", low)), "vmax": max(high, limits.get("vmin", high))}
    return how | found | limits
