"""The rays of a camera that lists one for each pixel."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.cameras.sizes import image_size
from crt.scene.checks import arrays
from crt.scene.checks.arguments import direction
from crt.scene.checks.frozen import freeze
from crt.values.classes import LARGEST, Vec3


class RayTable(NamedTuple):
    origins: arrays.Reals  # (height * width, 3), or one row for all
    directions: arrays.Reals  # (height * width, 3), with NaN where a pixel has no ray
    width: int
    height: int

    @property
    def kind(self) -> str:
        return "table"

    def place(self, x: Any, y: Any, z: Any) -> tuple[Any, Any]:
        raise ValueError("a camera made by from_rays cannot project points, as it has no model")

    def grids(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The origins and directions, as (height, width, 3) views."""
        shape = self.height, self.width, 3
        origins = np.broadcast_to(self.origins, self.directions.shape)
        return origins.reshape(shape), self.directions.reshape(shape)

    def middle_ray(self) -> tuple[Vec3, Vec3]:
        """The origin and unit direction of the middle pixel's ray, or else of the median ray."""
        index = self.height // 2 * self.width + self.width // 2
        if np.isnan(self.directions[index]).any():
            present = np.flatnonzero(~np.isnan(self.directions).any(axis=1))
            if not len(present):
                return Vec3(0, 0, 0), Vec3(0, 0, -1)
            index = int(present[len(present) // 2])
        origin = self.origins[index % len(self.origins)]
        return Vec3(*origin.tolist()), direction("directions", self.directions[index])


def checked_table(origins: Any, directions: Any) -> RayTable:
    """A copy of arrays that broadcast to (height, width, 3)."""
    origins, directions = (
        arrays.numeric("origins", origins),
        arrays.numeric("directions", directions),
    )
    try:
        if origins.shape[-1:] != (3,) or directions.shape[-1:] != (3,):
            raise ValueError
        height, width, _ = shape = np.broadcast_shapes(origins.shape, directions.shape)
    except ValueError:
        raise ValueError(
            "origins and directions must broadcast to shape (height, width, 3), not be "
            f"{origins.shape} and {directions.shape}; for a list of rays, use scene.cast"
        ) from None
    image_size((width, height))
    directions = np.array(np.broadcast_to(arrays.as_reals(directions), shape), order="C")
    with np.errstate(all="ignore"):
        squares = np.einsum("ijk,ijk->ij", directions, directions, dtype=np.float64)
    if (unusable := (squares < LARGEST**-2) | (squares > LARGEST**2)).any():
        row, column = np.argwhere(unusable)[0]
        raise ValueError(
            f"directions must be from {1 / LARGEST:g} to {LARGEST:g} long, but the one in row "
            f"{row}, column {column} is {directions[row, column].tolist()}; use NaN for no ray"
        )
    if origins.size > 3:
        origins = np.where(np.isnan(squares)[..., None], 0, origins)
    origins = arrays.checked_copy("origins", origins.reshape(-1, 3))
    return RayTable(origins, freeze(directions.reshape(-1, 3)), width, height)
