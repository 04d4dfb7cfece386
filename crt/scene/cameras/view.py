"""A camera at one image size: the map between pixels and rays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.scene.cameras.lens import Lens
from crt.scene.cameras.ray_table import RayTable
from crt.scene.checks.arguments import thread_count
from crt.values.classes import Vec3


class Equirectangular(NamedTuple):
    """A panorama's model. Its places are longitudes and latitudes, in radians right and down."""

    middle: float  # the longitude of the picture's middle

    @property
    def kind(self) -> str:
        return "panorama"

    def place(self, x: Any, y: Any, z: Any) -> tuple[Any, Any]:
        aside = np.hypot(x, z)
        longitude = (np.arctan2(x, z) - self.middle + np.pi) % (2 * np.pi) + (self.middle - np.pi)
        return np.where(np.hypot(aside, y) > 0, longitude, np.nan), np.arctan2(y, aside)


class View(NamedTuple):
    """A ray's origin and its direction are each five rows, weighted by 1, x, y, u and v.

    x and y are pixels right and down from the image's middle, and (u, v) is in the unit disc of
    the lens. Every direction advances 1 along `forward`.

    A camera whose rays are not affine has a `model`. Then the homography `film` takes (x, y, 1) to
    one of the model's places, and the first rows of `directions` are forward, right and down.
    """

    origins: tuple[Vec3, ...]
    directions: tuple[Vec3, ...]
    right: Vec3
    forward: Vec3
    width: int
    height: int
    model: Lens | Equirectangular | RayTable | None = None
    film: Any = None

    def footprint(self, reach: Any) -> Any:
        """About how wide a pixel is at a depth or, with a model, at a distance."""
        if self.model is None:
            return self.origins[1].length() + self.directions[1].length() * reach
        return float(np.abs(self.film[:2, :2]).max() / self.film[2, 2]) * reach

    def magnified(self, factor: float) -> View:
        """The same picture with `factor` times the pixels on each side."""

        def finer(rows: tuple[Vec3, ...]) -> tuple[Vec3, ...]:
            return rows[0], rows[1] / factor, rows[2] / factor, *rows[3:]

        if self.model is None:
            view = self._replace(origins=finer(self.origins), directions=finer(self.directions))
        else:
            view = self._replace(film=self.film / (factor, factor, 1))
        return view._replace(
            width=max(round(self.width * factor), 1),
            height=max(round(self.height * factor), 1),
        )

    def rays(self) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        if self.model is not None and not isinstance(self.model, RayTable):
            unit = engine.camera_directions(self, thread_count(None))
            return np.tile(self.origins[0], (self.height, self.width, 1)), unit
        x = (np.arange(self.width) - (self.width - 1) / 2)[:, None]
        y = (np.arange(self.height) - (self.height - 1) / 2)[:, None, None]
        if self.model is None:
            origins, directions = (
                (rows[0] + y * rows[2]) + x * rows[1] for rows in map(np.array, self[:2])
            )
        else:
            origins, directions = (grid.astype(np.float64) for grid in self.model.grids())
        lengths = np.sqrt(np.einsum("ijk,ijk->ij", directions, directions))
        return origins, (directions / lengths[..., None]).astype(np.float32)

    def project(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        origins, directions = np.array(self.origins), np.array(self.directions)
        pinhole = not origins[1].any()
        steps = directions[1:3] if pinhole else origins[1:3]
        places = (points - origins[0]) @ np.linalg.inv([*steps, directions[0]])
        if self.model is not None:
            u, v = self.model.place(*np.moveaxis(places, -1, 0))
            places = np.stack([u, v, np.ones_like(u)], -1) @ np.linalg.inv(self.film).T
        depth = np.where(places[..., 2:] > 0, places[..., 2:] if pinhole else 1, np.nan)
        return np.asarray(places[..., :2] / depth + ((self.width - 1) / 2, (self.height - 1) / 2))
