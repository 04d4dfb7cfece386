"""What the trajectory formats share: lazy frames, and particles that are not elements."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.elements import COLORS, UNKNOWN, atomic_numbers
from crt.chemistry.molecule import molecule
from crt.scene.shapes.group import Group
from crt.scene.shapes.round import Spheres

# Each item parses its frame when called, so that skipping one costs only finding its end.
Frames = Iterator[Callable[[], Group]]

# Blue, orange, green, red, violet, yellow, teal, pink, brown and grey.
_TYPE_COLORS = np.frombuffer(
    bytes.fromhex("3f7fd0 f0923a 4fae5a d9484a 9670c8 e8cc45 3fbcc4 e888bc 96664c 909090"), np.uint8
).reshape(-1, 3)


def atoms(positions: NDArray[np.float64], labels: NDArray[np.str_], style: str) -> Group:
    """Draw a molecule if every label names an element, and otherwise typed particles."""
    numbers = atomic_numbers(labels)
    if (numbers == UNKNOWN).any():
        return particles(positions, labels)
    return molecule(positions, numbers, style=style)


def particles(
    positions: NDArray[np.float64],
    types: NDArray[np.str_] | None,
    radius: NDArray[np.float64] | None = None,
) -> Group:
    """Draw unbonded spheres, coloured by type."""
    return Group([Spheres(positions, radius, color=None if types is None else _colors(types))])


def _colors(types: NDArray[np.str_]) -> NDArray[np.uint8]:
    """Numbered types and elements keep their colour whichever others a frame holds."""
    names, inverse = np.unique(types, return_inverse=True)
    numbers = atomic_numbers(names)
    if all(name.isdecimal() for name in names):
        places = [int(name) - 1 for name in names]
    elif (numbers != UNKNOWN).all():
        return COLORS[numbers[inverse]]
    else:
        places = list(range(len(names)))
    return _TYPE_COLORS[np.array([place % len(_TYPE_COLORS) for place in places], np.intp)[inverse]]


def from_ase(atoms: Any, *, style: str = "ball-and-stick") -> Group:
    """Draw an ``ase.Atoms``.

    Parameters
    ----------
    atoms : ase.Atoms
        Drawn where they are: nothing is wrapped into the cell or bonded across its faces.
    style : {"ball-and-stick", "spacefill"}

    Returns
    -------
    Group
        As from `molecule`.
    """
    if not (hasattr(atoms, "positions") and hasattr(atoms, "numbers")):
        raise TypeError(f"atoms must be one ase.Atoms, not {type(atoms).__name__}")
    return molecule(atoms.positions, atoms.numbers, style=style)
