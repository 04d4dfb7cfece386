"""The results of casting rays, and the checks of the rays themselves."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.kernel.records import ATTRIBUTES
from crt.scene.checks import arrays
from crt.scene.checks.frozen import Frozen
from crt.scene.compass import Compass

MAX_RAYS = 4_000_000_000  # the kernel numbers them in 32 bits


class Hits(Frozen):
    """What each of an array of rays hit. All but `t` are worked out on first use.

    Attributes
    ----------
    t : float32
        In units of the ray's direction; ``inf`` on a miss, and finite on any hit.
    hit : bool
    object_id, instance_id, primitive_id : int32
        The place in the scene's list, the row in `Instances` (else 0) and the row in the shape;
        -1 on a miss.
    point : (..., 3) float64
        NaN on a miss.
    normal : (..., 3) float32
        Geometric, unit length and facing the ray; 0 on a miss.
    front_face : bool
        Whether the ray met the outside.
    uv : (..., 2) float32
        The weights of a triangle's second and third corners; 0 elsewhere.
    """

    t: NDArray[np.float32]
    object_id: NDArray[np.int32]
    instance_id: NDArray[np.int32]
    primitive_id: NDArray[np.int32]
    point: NDArray[np.float64]
    normal: NDArray[np.float32]
    front_face: NDArray[np.bool_]
    uv: NDArray[np.float32]
    _source: tuple[Any, ...]

    def __init__(
        self,
        geometry: engine.Geometry,
        compass: Compass,
        t: NDArray[np.float32],
        records: Any,
        threads: int,
    ) -> None:
        t.flags.writeable = False
        self._set(t=t, _source=(geometry, compass, records, threads))

    @property
    def hit(self) -> NDArray[np.bool_]:
        return self.t < np.inf

    def __getattr__(self, name: str) -> Any:
        if name not in _DERIVED:
            raise AttributeError(f"Hits has no attribute {name!r}")
        geometry, compass, records, threads = self._source
        described = engine.hit_attributes(geometry, compass, records, [name], threads)
        return self.__dict__.setdefault(name, described[name])

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_DERIVED]

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("t", *_DERIVED)}

    def __repr__(self) -> str:
        return f"Hits({np.count_nonzero(self.hit)} of {self.t.size} rays, shape {self.t.shape})"


_DERIVED = tuple(name for name in Hits.__annotations__ if name in ATTRIBUTES)


def flat_rays(
    origins: Any, directions: Any, t_min: Any, t_max: Any
) -> tuple[tuple[int, ...], list[arrays.Reals]]:
    """The shape that the four broadcast to, and each as one row or as a row for every ray."""
    vectors = [arrays.numeric("origins", origins), arrays.numeric("directions", directions)]
    vectors = [array.reshape(0, 3) if array.shape == (0,) else array for array in vectors]
    limits = [arrays.numeric("t_min", t_min)[..., None], arrays.numeric("t_max", t_max)[..., None]]
    for name, array in zip(("origins", "directions"), vectors, strict=True):
        if array.shape[-1:] != (3,):
            raise ValueError(f"{name} must have shape (..., 3), not {array.shape}")
    shapes = [array.shape[:-1] for array in (*vectors, *limits)]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(
            f"origins, directions, t_min and t_max must broadcast together, but hold {shapes} rays"
        ) from None
    if math.prod(shape) > MAX_RAYS:
        raise ValueError(f"origins and directions make more than {MAX_RAYS:,} rays; cast in parts")
    rows = [_flat(array, shape) for array in (*vectors, *limits)]
    for name, limit in zip(("t_min", "t_max"), rows[2:], strict=True):
        if np.isnan(limit).any():
            raise ValueError(f"{name} is NaN in row {arrays.first_row(np.isnan(limit))}")
    return shape, rows


def _flat(array: NDArray[Any], shape: tuple[int, ...]) -> arrays.Reals:
    width = array.shape[-1]
    if array.size and all(
        n == 1 or not step for n, step in zip(array.shape[:-1], array.strides, strict=False)
    ):
        array = array[(0,) * (array.ndim - 1)]
    else:
        array = np.broadcast_to(array, (*shape, width))
    return arrays.as_reals(array).reshape(-1, width)


def unusable_ray(origins: arrays.Reals, directions: arrays.Reals) -> ValueError:
    """The error for rays that the kernel refused."""
    arrays.checked_copy("origins", origins)
    arrays.checked_copy("directions", directions)
    row = np.linalg.norm(directions.astype(np.float64), axis=1).argmin()
    return ValueError(
        "directions must not be zero or under 1e-37 of the scene's size, "
        f"but row {row} is {directions[row].tolist()}"
    )
