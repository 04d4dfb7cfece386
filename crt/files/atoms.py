"""What the readers of atoms share: telling elements from types, and joining a topology."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.elements import UNKNOWN, symbols
from crt.chemistry.naming import elements_of_labels
from crt.chemistry.particles import Particles
from crt.files.source import Source

type Named = dict[str, NDArray[Any]]

# A topology's values of these belong to its own moment, and not to a trajectory's frames.
_CHANGING_COLUMNS = ("velocity", "force", "forces", "momenta", "image", "vx", "vy", "vz")


def label_columns(source: Source, labels: NDArray[Any], positions: NDArray[Any]) -> Named:
    """An ``element`` column for labels that name elements, and otherwise a ``type`` column.

    Labels that say more than the element's symbol are kept as ``name``.
    """
    numbers = elements_of_labels(labels, positions) if np.isfinite(positions).all() else None
    if numbers is None:
        return {"type": labels}
    if (numbers == UNKNOWN).any():
        unknown = ", ".join(map(str, np.unique(labels[numbers == UNKNOWN])[:5]))
        source.warn(f"atoms labelled {unknown} name no element, and are drawn as unbonded dummies")
    elements = symbols(np.maximum(numbers, 0))
    is_plain = labels.dtype.kind != "U" or np.array_equal(elements, labels)
    return {"element": elements} if is_plain else {"element": elements, "name": labels}


def with_topology(frame: Particles, topology: Particles) -> Particles:
    """Give a frame the bonds of a topology, and those of its columns that the frame lacks."""
    if len(frame) != len(topology):
        raise ValueError(f"a frame has {len(frame)} atoms, but the topology has {len(topology)}")
    fixed = {n: values for n, values in topology.columns.items() if n not in _CHANGING_COLUMNS}
    joined = frame.replaced(columns=fixed | dict(frame.columns))
    if topology.bonds is None:
        return joined
    return joined.replaced(bonds=topology.bonds, defaults=topology.defaults)
