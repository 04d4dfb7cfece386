"""What a style is given to draw."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.bonds import Cutoffs, bonds_by_cutoff, bonds_of
from crt.chemistry.coloring import colors_at
from crt.chemistry.graphs import Indices, Mask, renumbered

if TYPE_CHECKING:
    from crt.chemistry.particles import Particles


@dataclass(frozen=True)
class Subject:
    """The particles that will be seen, and the caller's choices, already checked.

    Attributes
    ----------
    particles
        With one conformation of each residue, and with a crystal's copies on the cell's faces.
    color
        None, one colour, a texture or a colour for each row. Index it with `coloring.colors_at`.
    radius
        None, one radius or one for each row.
    bonds
        None, pairs of rows, or cut-offs.
    rows
        Where each row is in the caller's particles, or None if they are the same.
    is_center
        The rows that get a polyhedron, if that is already known.
    """

    particles: Particles
    color: Any
    radius: NDArray[Any] | None
    material: Any
    bonds: Indices | Cutoffs | None
    rows: Indices | None = None
    is_center: Mask | None = None

    def pairs(self) -> Indices:
        """The bonded rows. Finding them takes time, so only a style that draws them asks."""
        if isinstance(self.bonds, Mapping):
            return bonds_by_cutoff(self.particles, self.bonds)
        return bonds_of(self.particles) if self.bonds is None else self.bonds

    def selected(self, rows: Indices, positions: NDArray[Any] | None = None) -> Subject:
        """The subject with only these rows, which may repeat and be given new positions."""
        radius, bonds = self.radius, self.bonds
        if isinstance(bonds, np.ndarray):
            bonds = renumbered(bonds, rows, len(self.particles))
        return replace(
            self,
            particles=self.particles.copied(rows, positions),
            color=colors_at(self.color, rows),
            radius=radius[rows] if radius is not None and radius.ndim else radius,
            bonds=bonds,
            rows=rows if self.rows is None else self.rows[rows],
        )
