"""Turns `Particles` into shapes: chooses the rows, colours and style, and adds the cell."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from crt.chemistry.bonds import Indices
from crt.chemistry.cell import face_copies
from crt.chemistry.coloring import (
    Legend,
    colors_at,
    column_colors,
    default_column,
    indexable,
    own_colors,
)
from crt.chemistry.elements import categories
from crt.chemistry.styles import STYLES
from crt.chemistry.styles.subject import Subject
from crt.scene.checks import arrays
from crt.scene.checks.arguments import choice, flag
from crt.scene.materials.models import Material
from crt.scene.shapes.glyphs import Wireframe
from crt.scene.shapes.group import Group
from crt.scene.shapes.shape import ShapeLike

if TYPE_CHECKING:
    from crt.chemistry.particles import Particles


class Drawing(Group):
    """The `Group` that `Particles.draw` returns.

    Attributes
    ----------
    legend : dict
        Each label's sRGB colour, from 0 to 1. It is empty unless labels chose the colours.
    rows : ndarray or None
        The row of the particles that each sphere shows, or None if sphere i shows row i.
    """

    legend: Legend
    rows: Indices | None

    def __init__(
        self,
        shapes: Iterable[ShapeLike],
        material: Material | None = None,
        *,
        legend: Legend | None = None,
        rows: Indices | None = None,
    ) -> None:
        super().__init__(shapes, material)
        vars(self).update(legend=legend or {}, rows=rows)


def draw(
    particles: Particles,
    style: str | None,
    coloring: tuple[Any, Legend],
    radius: Any,
    material: Any,
    cell: bool,
    bonds: Any,
) -> Drawing:
    """Do the work of `Particles.draw`, given the result of `choose_colors`."""
    # Without elements or bonds, this style draws plain points.
    build = STYLES["ball-and-stick" if style is None else choice("style", style, STYLES)]
    outline = [_outline(particles)] if flag("cell", cell) else []
    color, legend = coloring
    if isinstance(radius, str):
        radius = particles[_column_name("radius", radius, particles)]
    if radius is not None:
        radius = arrays.sizes("radius", radius, len(particles))
    if bonds is not None and not isinstance(bonds, Mapping):
        bonds = arrays.indices("bonds", bonds, len(particles), (2,))

    shown, rows = _shown(particles)
    if rows is not None:
        color = colors_at(color, rows)
        radius = radius[rows] if radius is not None and radius.ndim else radius
        if isinstance(bonds, np.ndarray):
            bonds = renumbered(bonds, rows, len(particles))
    shapes = build(Subject(shown, color, radius, material, bonds))
    return Drawing([*shapes, *outline], legend=legend, rows=rows)


def choose_colors(
    particles: Particles, color: Any, color_by: str | None, *scale: Any
) -> tuple[Any, Legend]:
    """The particles' colours and legend. `scale` is the colormap, vmin and vmax."""
    if color is not None and color_by is not None:
        raise ValueError("give either color or color_by, not both")
    if color_by is not None:
        return column_colors(particles, _column_name("color_by", color_by, particles), *scale)
    color = own_colors(particles) if color is None else color
    column = default_column(particles) if color is None else None
    has_scale = any(part is not None for part in scale)
    if has_scale and (column is None or column != particles.defaults.color_by):
        raise ValueError("colormap, vmin and vmax need color_by, the name of a column to colour by")
    if column is None:
        return indexable(color, len(particles)), {}
    return column_colors(particles, column, *scale)


def renumbered(pairs: Indices, rows: Indices, count: int) -> Indices:
    """The pairs whose ends are both among `rows`, as indices of their first places in `rows`."""
    place = np.full(count, -1, np.intp)
    place[rows[::-1]] = np.arange(len(rows))[::-1]
    moved = place[pairs]
    return moved[(moved >= 0).all(axis=1)]


def _column_name(argument: str, name: Any, particles: Particles) -> str:
    return choice(argument, name, dict.fromkeys([*particles.columns, "x", "y", "z"]))


def _outline(particles: Particles) -> ShapeLike:
    if particles.cell is None:
        raise ValueError("these particles have no cell to draw")
    shift = np.eye(4)
    shift[:3, 3] = particles.origin
    return Wireframe(particles.cell).transformed(shift)


def _shown(particles: Particles) -> tuple[Particles, Indices | None]:
    """The particles to draw, and the row that each comes from, or None if they are the same."""
    rows = _first_conformation(particles)
    if not particles.crystal or particles.cell is None:
        return particles if rows is None else particles[rows], rows
    rows = np.arange(len(particles)) if rows is None else rows
    positions = particles.positions[rows]
    copied, places = face_copies(positions, particles.cell, particles.origin)
    rows = np.concatenate([rows, rows[copied]])
    return particles[rows].replaced(positions=np.concatenate([positions, places])), rows


def _first_conformation(particles: Particles) -> Indices | None:
    """The rows that leave each residue with the first of its alternative conformations."""
    altloc = particles.columns.get("altloc")
    if altloc is None or altloc.dtype.kind != "U" or not (altloc != "").any():
        return None
    varied = np.flatnonzero(altloc != "")
    names = [n for n in ("chain", "residue_id", "insertion_code") if n in particles.columns]
    keys = [np.zeros_like(varied), *(categories(particles[name][varied])[1] for name in names)]
    _, first, residue = np.unique(keys, axis=1, return_index=True, return_inverse=True)
    others = varied[altloc[varied] != altloc[varied[first[residue.ravel()]]]]
    return np.delete(np.arange(len(particles)), others)
