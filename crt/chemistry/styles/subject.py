"""What a style is given to draw."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from crt.chemistry.bonds import Indices, bonds_by_cutoff, bonds_of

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
    """

    particles: Particles
    color: Any
    radius: NDArray[Any] | None
    material: Any
    bonds: Indices | Mapping[Any, float] | None

    def pairs(self) -> Indices:
        """The bonded rows. Finding them takes time, so only a style that draws them asks."""
        if isinstance(self.bonds, Mapping):
            return bonds_by_cutoff(self.particles, self.bonds)
        return bonds_of(self.particles) if self.bonds is None else self.bonds
