"""Atoms drawn in one call, from arrays or from ASE."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crt.chemistry.elements import UNKNOWN, atomic_numbers
from crt.chemistry.particles import Particles
from crt.scene.checks.arrays import points
from crt.scene.shapes.group import Group


def molecule(
    positions: ArrayLike,
    elements: ArrayLike,
    bonds: ArrayLike | None = None,
    style: str = "ball-and-stick",
) -> Group:
    """Draw atoms in their elements' colours and sizes.

    Parameters
    ----------
    positions : (N, 3) array_like
        In ångströms.
    elements : (N,) array_like
        Symbols in any case, or atomic numbers. One value stands for every atom.
    bonds : (M, 2) array_like of int, optional
        Pairs of rows. By default, atoms bond when they are no farther apart than their covalent
        radii plus 0.45 Å, but cations do not bond to each other. Pass ``[]`` for no bonds.
    style : str
        Any style of `Particles.draw`. ``"spacefill"`` draws van der Waals spheres and no bonds.

    Returns
    -------
    Group
        One `Spheres` with a row per atom, then one `Cylinders` if there are bonds to draw.
    """
    centers = points("positions", positions).astype(np.float64)
    labels = np.asarray(elements)
    if labels.shape not in ((), (len(centers),)):
        raise ValueError(
            f"elements must be one value or {len(centers)}, one per position, but has shape "
            f"{labels.shape}"
        )
    labels = np.broadcast_to(labels, len(centers))
    numbers = atomic_numbers(labels)
    if (numbers == UNKNOWN).any():
        row = int((numbers == UNKNOWN).argmax())
        raise ValueError(
            f"elements row {row} is {str(labels[row])!r}; give each atom a symbol such as 'Fe' "
            "or an atomic number"
        )
    return Particles(centers, bonds=bonds, element=numbers).draw(style)


def from_ase(atoms: Any, *, style: str = "ball-and-stick", **how: Any) -> Group:
    """Draw an ``ase.Atoms``. This is short for ``Particles.from_ase(atoms).draw(...)``.

    Parameters
    ----------
    atoms : ase.Atoms
        Drawn where they are: nothing is wrapped into the cell or bonded across its faces.
    style, **how
        As for `Particles.draw`.

    Returns
    -------
    Group
        As from `molecule`.
    """
    return Particles.from_ase(atoms).draw(style, **how)
