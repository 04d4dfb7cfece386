"""Checks of a field on a regular grid, which volumes and isosurfaces share."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.scene.checks import arrays
from crt.scene.checks.arguments import is_masked
from crt.scene.checks.frozen import freeze
from crt.values.classes import LARGEST

MAX_NODES = 2**33  # 2048 cubed
MAX_SIDE = 65_536
_KEPT_TYPES = tuple(np.dtype(name) for name in ("uint8", "uint16", "float32", "float64"))


def check_grid(
    values: Any, spacing: Any, origin: Any, max_nodes: int = MAX_NODES
) -> tuple[NDArray[Any], NDArray[np.float64], NDArray[np.float64]]:
    """A grid's values, its (3, 3) steps and its origin.

    ``values[i, j, k]`` lies at ``origin + (i, j, k) @ steps``. The values come back in C or Fortran
    order as uint8, uint16, float32 or float64, and are the caller's own memory if they were so
    already. Any other type becomes the first of these that holds it, and masked values become NaN.
    """
    values = _grid_values(values, max_nodes)
    steps = _steps(spacing)
    start = arrays.doubles("origin", origin)
    if start.shape not in ((), (3,)):
        raise ValueError(f"origin must be one number or three, not of shape {start.shape}")
    start = np.array(arrays.checked_copy("origin", np.broadcast_to(start, 3)), np.float64)
    if (np.abs(start) + np.array(values.shape) @ np.abs(steps)).max() > LARGEST:
        raise ValueError(f"spacing and origin put a corner of the grid beyond {LARGEST:g}")
    return values, freeze(steps), freeze(start)


def _grid_values(values: Any, max_nodes: int) -> NDArray[Any]:
    array = arrays.numeric("values", np.ma.getdata(values) if is_masked(values) else values)
    if array.ndim != 3 or min(array.shape) < 2:
        raise ValueError(
            f"values must have three axes of at least 2 nodes each, not shape {array.shape}"
        )
    if array.size > max_nodes or max(array.shape) > MAX_SIDE:
        raise ValueError(
            f"values has shape {array.shape}; the limit is {max_nodes:,} nodes, and {MAX_SIDE:,} "
            "along an axis. Take every second node with values[::2, ::2, ::2]"
        )
    if is_masked(values):
        array = np.where(np.ma.getmaskarray(values), np.float32(np.nan), array)
    dtype = next((kept for kept in _KEPT_TYPES if np.can_cast(array.dtype, kept)), np.float64)
    with np.errstate(over="ignore"):
        return np.require(array, dtype, ["F" if array.flags.fnc else "C", "ALIGNED"])


def _steps(spacing: Any) -> NDArray[np.float64]:
    given = arrays.doubles("spacing", spacing)
    if given.shape not in ((), (3,), (3, 3)):
        raise ValueError(
            "spacing must be one number, three, or a (3, 3) matrix whose rows are the steps, not "
            f"of shape {given.shape}"
        )
    copy = arrays.checked_copy("spacing", given)
    steps = np.array(copy if copy.ndim == 2 else np.diag(np.broadcast_to(copy, 3)), np.float64)
    lengths = np.array([math.hypot(*step) for step in steps])
    if lengths.min() < 1 / LARGEST or abs(np.linalg.det(steps / lengths[:, None])) < 1e-9:
        raise ValueError(
            f"spacing must give three steps that are at least {1 / LARGEST:g} long and do not lie "
            f"in one plane, not {given.tolist()}"
        )
    return steps
