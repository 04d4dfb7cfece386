"""Checks the arrays that a query is given, and lays them out as rows for the kernel."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.scene.checks import arrays
from crt.scene.checks.arguments import thread_count

MAX_RAYS = 4_000_000_000  # the kernel numbers rays and points in 32 bits
_COMMON_LIMITS = {value: np.full((1, 1), value) for value in (0.0, math.inf)}
_NO_LIMIT = _COMMON_LIMITS[math.inf]
_ONE_TASK = 256  # the kernel gives this many rays or points to a single thread


def ray_rows(
    origins: Any, directions: Any, t_min: Any, t_max: Any
) -> tuple[tuple[int, ...], list[Any]]:
    """`flat_rows` of the arguments of `cast`. The usual limits may be left as None."""
    unlimited = t_min is None and t_max is math.inf
    if unlimited and (shape := engine.plain_shape(origins, directions)) is not None:
        return shape, [origins, directions, None, None]
    limits = {"t_min": 0 if t_min is None else t_min, "t_max": t_max}
    return flat_rows({"origins": origins, "directions": directions}, limits)


def point_rows(points: Any, max_distance: Any) -> tuple[tuple[int, ...], list[arrays.Reals]]:
    """`flat_rows` of the arguments of `nearest`."""
    if max_distance is math.inf and (shape := engine.plain_shape(points, points)) is not None:
        return shape, [points, _NO_LIMIT]
    return flat_rows({"points": points}, {"max_distance": max_distance})


def threads_for(shape: tuple[int, ...], threads: Any) -> int:
    """Counting the usable processors takes longer than a small query."""
    if math.prod(shape) > _ONE_TASK:
        return thread_count(threads)
    return 1 if threads is None else thread_count(threads, 0)


def flat_rows(
    vectors: dict[str, Any], limits: dict[str, Any]
) -> tuple[tuple[int, ...], list[arrays.Reals]]:
    """The shape that ``(..., 3)`` vectors and ``(...)`` limits broadcast to, and their rows.

    Each becomes one row, or a row for everything in that shape. No limit may be NaN.
    """
    given = [_vectors(name, value) for name, value in vectors.items()]
    rows: list[Any] = []
    for name, value in limits.items():
        if type(value) in (float, int) and value in _COMMON_LIMITS:
            rows.append(_COMMON_LIMITS[value])
            continue
        limit = arrays.numeric(name, value)
        if np.isnan(limit).any():
            raise ValueError(f"{name} is NaN in row {arrays.first_row(np.isnan(limit))}")
        given.append(limit[..., None])
        rows.append(None)
    shapes = [array.shape[:-1] for array in given]
    shape = max(shapes, key=len)
    if shapes.count(shape) + shapes.count(()) < len(shapes):
        try:
            shape = np.broadcast_shapes(*shapes)
        except ValueError:
            names = ", ".join([*vectors, *limits])
            raise ValueError(f"{names} must broadcast together, but hold {shapes} rows") from None
    if math.prod(shape) > MAX_RAYS:
        names = " and ".join(vectors)
        raise ValueError(f"{names} make more than {MAX_RAYS:,} rays or points; ask in parts")
    flat = [_flat(array, shape) for array in given]
    if len(flat) > len(vectors):
        rows = [flat.pop(len(vectors)) if row is None else row for row in rows]
    return shape, flat + rows


def _vectors(name: str, value: Any) -> NDArray[Any]:
    array = arrays.numeric(name, value)
    if array.shape[-1:] == (3,):
        return array
    if array.shape == (0,):
        return array.reshape(0, 3)
    raise ValueError(f"{name} must have shape (..., 3), not {array.shape}")


def _flat(array: NDArray[Any], shape: tuple[int, ...]) -> arrays.Reals:
    width = array.shape[-1]
    if array.ndim > 1 and not (array.flags.c_contiguous and array.shape[:-1] == shape):
        repeats = zip(array.shape[:-1], array.strides, strict=False)
        if array.size and all(n == 1 or not step for n, step in repeats):
            array = array[(0,) * (array.ndim - 1)]
        else:
            array = np.broadcast_to(array, (*shape, width))
    return arrays.as_reals(array).reshape(-1, width)


def unusable_ray(origins: arrays.Reals, directions: arrays.Reals) -> ValueError:
    """The error for rays that the kernel refused."""
    origins, directions = origins.reshape(-1, 3), directions.reshape(-1, 3)
    arrays.checked_copy("origins", origins)
    arrays.checked_copy("directions", directions)
    row = np.linalg.norm(directions.astype(np.float64), axis=1).argmin()
    return ValueError(
        "directions must not be zero or under 1e-37 of the scene's size, "
        f"but row {row} is {directions[row].tolist()}"
    )
