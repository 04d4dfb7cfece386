"""Checks and copies of users' arrays, so that nothing reaches the kernel unchecked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.scene.checks.arguments import is_masked, thread_count
from crt.values.classes import LARGEST

type Reals = NDArray[np.floating[Any]]

MAX_PRIMITIVES = 200_000_000  # spheres, triangles, cylinders and instances in a shape or a scene
_REAL_KINDS = "fiub"
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def check_count(name: str, count: int) -> None:
    if count > MAX_PRIMITIVES:
        raise ValueError(f"{name} has {count:,} items; the limit is {MAX_PRIMITIVES:,}")


def numeric(name: str, value: Any) -> NDArray[Any]:
    """An array of real numbers, in its own dtype and perhaps the caller's own memory."""
    if type(value) is np.ndarray and value.dtype.kind in _REAL_KINDS:
        return value
    if is_masked(value):
        row = first_row(np.ma.getmaskarray(value))
        raise ValueError(f"{name} is masked in row {row}; leave masked rows out, or fill them")
    try:
        array = np.asarray(value)
        if array.dtype == object and value is not None:
            array = array.astype(np.float64)
    except (TypeError, ValueError, RuntimeError, OverflowError) as error:
        kind = TypeError if isinstance(error, (TypeError, RuntimeError)) else ValueError
        raise kind(f"{name} must be a regular array of numbers: {error}") from None
    if array.dtype.kind not in _REAL_KINDS:
        raise TypeError(f"{name} must hold real numbers, not {value!r:.80}")
    return array


def as_reals(array: NDArray[Any]) -> Reals:
    """Contiguous, aligned and native: float32 if it is that already, and else float64."""
    dtype, flags = _FLOAT32 if array.dtype.char == "f" else _FLOAT64, array.flags
    if array.dtype == dtype and flags.c_contiguous and flags.aligned:
        return array
    with np.errstate(over="ignore"):
        return np.array(array, dtype, order="C")


def doubles(name: str, value: Any) -> NDArray[np.float64]:
    """As float64, of any shape and not checked to be finite."""
    return as_reals(numeric(name, value)).astype(np.float64, copy=False)


def first_row(flags: NDArray[np.bool_]) -> int:
    """The first index along the first axis that holds a true flag."""
    return int(np.unravel_index(flags.argmax(), flags.shape)[0]) if flags.ndim else 0


def checked_copy(name: str, array: NDArray[Any], low: float = -LARGEST, advice: str = "") -> Reals:
    """A read-only copy with every number from `low` to `LARGEST`; `advice` is for lower ones."""
    reals = as_reals(array)
    copy = engine.copy_within(reals, low, LARGEST, thread_count(None, reals.size))
    if copy is None:
        rows = np.atleast_1d(reals)
        row = first_row(~((rows >= low) & (rows <= LARGEST)))
        fix = advice if advice and rows[row] < low else "leave such rows out or replace them"
        raise ValueError(
            f"{name} must be finite, from {low:g} to {LARGEST:g}, but row {row} is "
            f"{rows[row].tolist()}; {fix}"
        )
    copy.setflags(write=False)
    return copy


def rows_of(name: str, value: Any, width: int, count: int | None = None) -> Reals:
    """A checked (N, width) copy. One bare row counts as N = 1, or stands for all `count`."""
    array = numeric(name, value)
    if array.shape == (0,):
        array = array.reshape(0, width)
    elif array.shape == (width,):
        array = np.broadcast_to(array, (1 if count is None else count, width))
    if array.ndim != 2 or array.shape[1] != width or count not in (None, len(array)):
        hint = "; transpose it" if array.ndim == 2 and len(array) == width != array.shape[1] else ""
        wanted = "N" if count is None else count
        raise ValueError(f"{name} must have shape ({wanted}, {width}), not {array.shape}{hint}")
    check_count(name, len(array))
    return checked_copy(name, array)


def points(name: str, value: Any) -> Reals:
    """A checked (N, 3) copy."""
    return rows_of(name, value, 3)


def sizes(name: str, value: Any, count: int, advice: str = "use its absolute value") -> Reals:
    """One size for all, of shape (), or one for each of `count`; none negative."""
    array = numeric(name, value)
    if array.shape in ((count,), (count, 1)):
        array = array.reshape(count)
    elif array.size == 1:
        array = array.reshape(())
    else:
        raise ValueError(f"{name} must be one number or {count}, not of shape {array.shape}")
    return checked_copy(name, array, 0, advice)


def indices(name: str, value: Any, limit: int, widths: tuple[int, ...]) -> NDArray[np.int32]:
    """A checked copy of rows of indices below `limit`."""
    array = numeric(name, value)
    if array.shape == (0,):
        array = array.reshape(0, widths[0])
    array = np.atleast_2d(array)
    if array.ndim != 2 or array.shape[1] not in widths:
        shapes = " or ".join(f"(N, {width})" for width in widths)
        raise ValueError(f"{name} must have shape {shapes}, not {array.shape}")
    check_count(name, len(array))
    array = np.array(array, order="C") if array.dtype.kind == "f" else array
    if array.size and not (
        array.min() >= 0
        and array.max() < limit
        and (array.dtype.kind != "f" or _whole(array).all())
    ):
        row = first_row(~((array >= 0) & (array < limit) & _whole(array)))
        raise ValueError(
            f"{name} must hold whole numbers from 0 to {limit - 1}, but row {row} is "
            f"{array[row].tolist()}; indices count from 0"
        )
    copy = array.astype(np.int32, order="C")
    copy.flags.writeable = False
    return copy


def _whole(array: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(np.floor(array) == array)


def affine(name: str, value: Any, many: bool = False) -> NDArray[np.float64]:
    """Invertible affine matrices as a checked (N, 4, 4) copy. (3, 4) is accepted too."""
    array = numeric(name, value)
    if many and array.shape == (0,):
        array = array.reshape(0, 4, 4)
    if array.shape[-2:] not in ((4, 4), (3, 4)) or array.ndim > 2 + many:
        raise ValueError(f"{name} must have shape ({'N, ' * many}4, 4), not {array.shape}")
    array = array.reshape(-1, *array.shape[-2:])
    check_count(name, len(array))
    matrices = np.tile(np.eye(4), (len(array), 1, 1))
    matrices[:, : array.shape[1]] = checked_copy(name, array if many else array[0])
    place = f"row {{}} of {name}" if many else name
    projective = np.abs(matrices[:, 3] - (0, 0, 0, 1)) > 1e-6
    if projective.any():
        raise ValueError(
            f"{place.format(first_row(projective))} must end in the row (0, 0, 0, 1); if the "
            "translation is there, transpose the matrix"
        )
    x, y, z = matrices[:, :3, :3].transpose(2, 0, 1)
    volume = np.abs(np.einsum("ij,ij->i", x, np.cross(y, z)))
    flat = volume <= 1e-15 * np.abs(matrices[:, :3, :3]).max(axis=(1, 2), initial=0) ** 3
    if flat.any():
        raise ValueError(
            f"{place.format(first_row(flat))} flattens space and cannot be inverted; give every "
            "axis a scale other than 0"
        )
    matrices.flags.writeable = False
    return matrices
