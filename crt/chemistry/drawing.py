"""Turns `Particles` into shapes: chooses the rows, colours and style, and adds the cell."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from crt.chemistry import automatic
from crt.chemistry.bonds import check_units, checked_cutoffs
from crt.chemistry.coloring import Coloring, Legend, column_name, polyhedron_colors
from crt.chemistry.coordination import has_framework_cations
from crt.chemistry.crystal import Images, Lattice, bonds_among
from crt.chemistry.elements import categories
from crt.chemistry.graphs import Indices
from crt.chemistry.styles import BUILDERS, STYLES
from crt.chemistry.styles.balls import own_radii
from crt.chemistry.styles.polyhedra import centers_of
from crt.chemistry.styles.subject import Subject
from crt.scene.checks import arrays
from crt.scene.checks.arguments import choice, flag
from crt.scene.shapes.glyphs import Wireframe
from crt.scene.shapes.group import Group
from crt.scene.shapes.shape import Shape, ShapeLike

if TYPE_CHECKING:
    from crt.chemistry.particles import Particles

_FACTS = ("legend", "legend_title", "color_by", "rows")
_WITH_BONDS = ("ball-and-stick", "sticks", "polyhedra")


class Drawing(Group):
    """The `Group` that `Particles.draw` returns.

    Attributes
    ----------
    legend : dict
        Each label's sRGB colour, from 0 to 1. It is empty unless labels chose the colours.
    legend_title : str or None
        The column that holds those labels.
    color_by : str or None
        As it was given to `draw`.
    rows : ndarray or None
        The row of the particles that each sphere shows, or None if sphere i shows row i.
    view : tuple or None
        For atoms in the style "auto", a good ``(view_from, up)`` for `Camera.fit`.
    """

    legend: Legend
    legend_title: str | None
    color_by: str | None
    rows: Indices | None
    view: automatic.View | None

    def __init__(self, shapes: Iterable[ShapeLike], material: Any = None, **facts: Any) -> None:
        super().__init__(shapes, material)
        vars(self).update(dict.fromkeys((*_FACTS, "view")) | {"legend": {}} | facts)

    def _with_facts(self, group: Any, *names: str) -> Self:
        return type(self)(group.shapes, **{name: getattr(self, name) for name in names})

    def _moved(self, matrix: NDArray[np.float64]) -> Shape:
        return self._with_facts(super()._moved(matrix), *_FACTS)

    def _settled(self, first: Shape) -> Self:
        group = super()._settled(first)
        return self if group is self else self._with_facts(group, *_FACTS, "view")


def draw(
    particles: Particles,
    style: str | None,
    coloring: Coloring,
    radius: Any,
    material: Any,
    cell: bool,
    bonds: Any,
) -> Drawing:
    """Do the work of `Particles.draw`."""
    # Without elements or bonds, this style draws plain points.
    style = "ball-and-stick" if style is None else choice("style", style, STYLES)
    is_auto, is_crystal = style == "auto", particles.crystal and particles.cell is not None
    outline = [_outline(particles)] if flag("cell", cell) or (is_auto and is_crystal) else []
    subject = _subject(particles, coloring, radius, material, bonds)
    if is_auto and not is_crystal:
        is_large = "name" in particles and automatic.is_macromolecule(subject.particles.residues)
        style = "cartoon" if is_large else "ball-and-stick"
    if "residue" in particles and not is_crystal:
        if style == "surface":
            subject = automatic.without_ligands(subject)
        elif is_auto and style != "cartoon":
            subject = automatic.without_water(subject)
    color, legend, title = coloring.chosen(subject.particles, style, subject.color)
    shown = replace(subject, color=color)
    if is_crystal or (style == "polyhedra" and particles.cell is not None):
        style, shown = _in_lattice(style, shown)
    if style == "polyhedra" and title == "element" and legend:
        color, legend = polyhedron_colors(shown.particles)
        shown = replace(shown, color=color)
    shapes, rows = BUILDERS[style](shown), shown.rows

    if is_auto and style == "cartoon":
        if not coloring.suits_ligands:
            color = Coloring().chosen(subject.particles, "sticks", None)[0]
        ligands = automatic.ligands(replace(subject, color=color))
        shapes += BUILDERS["sticks"](ligands) if len(ligands.particles) else []
        rows = ligands.rows
    return Drawing(
        [*shapes, *outline],
        legend=legend,
        legend_title=title if legend else None,
        color_by=coloring.color_by,
        rows=rows,
        view=_view(shown.particles, style) if is_auto else None,
    )


def _subject(
    particles: Particles, coloring: Coloring, radius: Any, material: Any, bonds: Any
) -> Subject:
    """Check the arguments, and keep one conformation of each residue."""
    if isinstance(radius, str):
        radius = particles[column_name("radius", radius, particles)]
    if radius is not None:
        radius = arrays.sizes("radius", radius, len(particles))
    if isinstance(bonds, Mapping):
        bonds = checked_cutoffs(bonds)
    elif bonds is not None:
        bonds = arrays.indices("bonds", bonds, len(particles), (2,))
    if radius is None and own_radii(particles) is None and particles.atomic_numbers is not None:
        check_units(particles.positions)
    subject = Subject(particles, coloring.given(particles), radius, material, bonds)
    rows = _first_conformation(particles)
    return subject if rows is None else subject.selected(rows)


def _in_lattice(style: str, subject: Subject) -> tuple[str, Subject]:
    """Add the periodic images that the picture needs, and settle the style "auto"."""
    lattice = Lattice(subject.particles)
    if subject.particles.crystal and len(sites := lattice.distinct_sites()) < len(lattice.places):
        subject = subject.selected(sites)
        lattice = Lattice(subject.particles)
    particles, network = subject.particles, lattice.network(subject.bonds)
    if style == "auto":
        numbers = particles.atomic_numbers
        is_framework = numbers is not None and has_framework_cations(numbers, network.pairs)
        style = "polyhedra" if is_framework else "ball-and-stick"
    is_center = None
    if style == "polyhedra":
        is_center = centers_of(particles, network.pairs, subject.bonds)
    shown = Images(np.arange(len(particles)), np.zeros((len(particles), 3), np.intp))
    if particles.crystal:
        shown = lattice.filled(network)
    bonds = None
    if subject.bonds is not None or (style in _WITH_BONDS and len(network.pairs)):
        shown = lattice.completed(shown, network, is_center)
        bonds = bonds_among(shown, network)
    subject = subject.selected(shown.rows, lattice.positions(shown))
    if is_center is not None:
        is_center = is_center[shown.rows] & _are_complete(shown, network.pairs, bonds)
    return style, replace(subject, bonds=bonds, is_center=is_center)


def _are_complete(shown: Images, periodic: Indices, drawn: Indices | None) -> Any:
    """Whether each image has all its bonds, as one that was added as a neighbour may not."""
    count = len(shown.rows)
    expected = np.bincount(periodic.ravel(), minlength=count)[shown.rows]
    return drawn is not None and np.bincount(drawn.ravel(), minlength=count) == expected


def _view(particles: Particles, style: str) -> automatic.View | None:
    if particles.crystal and particles.cell is not None:
        return automatic.cell_view(particles.cell)
    if style == "cartoon":
        residues = particles.residues
        return automatic.broad_side(particles.positions[residues.trace[residues.in_polymer]])
    # The axes of a simulation's box mean something, and so do those of a scan.
    is_molecule = particles.cell is None or "residue" in particles
    has_atoms = particles.atomic_numbers is not None
    return automatic.broad_side(particles.positions) if is_molecule and has_atoms else None


def _outline(particles: Particles) -> ShapeLike:
    if particles.cell is None:
        raise ValueError("these particles have no cell to draw")
    shift = np.eye(4)
    shift[:3, 3] = particles.origin
    return Wireframe(particles.cell).transformed(shift)


def _first_conformation(particles: Particles) -> Indices | None:
    """The rows that leave each residue with the first of its alternative conformations."""
    altloc = particles.columns.get("altloc")
    if altloc is None or altloc.dtype.kind != "U" or not (altloc != "").any():
        return None
    varied = np.flatnonzero(altloc != "")
    names = [n for n in ("chain", "residue_id", "insertion_code") if n in particles.columns]
    keys = [np.zeros_like(varied), *(categories(particles[name][varied])[1] for name in names)]
    _, first, residue = np.unique(keys, axis=1, return_index=True, return_inverse=True)
    labels, leaders = altloc[varied], first[residue.ravel()]
    is_other = labels != labels[leaders]
    return np.delete(np.arange(len(particles)), varied[is_other])
