"""A camera at one image size: the map between pixels and rays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.checks.arguments import whole
from crt.values.classes import Vec3

MAX_SIDE = 1 << 16
MAX_PIXELS = 1 << 29
DEFAULT_SIZE = 800, 600

Size = tuple[int, int]  # width and height
Region = tuple[int, int, int, int]  # left, top, right and bottom, the last two just outside


class View(NamedTuple):
    """A ray's origin and its direction are each five rows, weighted by 1, x, y, u and v.

    x and y are pixels right and down from the image's middle, and (u, v) is in the unit disc of
    the lens. Every direction advances 1 along `forward`.
    """

    origins: tuple[Vec3, ...]
    directions: tuple[Vec3, ...]
    right: Vec3
    forward: Vec3
    width: int
    height: int

    def magnified(self, factor: float) -> "View":
        """The same picture with `factor` times the pixels on each side."""

        def finer(rows: tuple[Vec3, ...]) -> tuple[Vec3, ...]:
            return rows[0], rows[1] / factor, rows[2] / factor, *rows[3:]

        return self._replace(
            origins=finer(self.origins),
            directions=finer(self.directions),
            width=max(round(self.width * factor), 1),
            height=max(round(self.height * factor), 1),
        )

    def rays(self) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        x = (np.arange(self.width) - (self.width - 1) / 2)[:, None]
        y = (np.arange(self.height) - (self.height - 1) / 2)[:, None, None]
        origins, directions = (
            (rows[0] + y * rows[2]) + x * rows[1] for rows in map(np.array, self[:2])
        )
        lengths = np.sqrt(np.einsum("ijk,ijk->ij", directions, directions))
        return origins, (directions / lengths[..., None]).astype(np.float32)

    def project(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        origins, directions = np.array(self.origins), np.array(self.directions)
        pinhole = not origins[1].any()
        steps = directions[1:3] if pinhole else origins[1:3]
        places = (points - origins[0]) @ np.linalg.inv([*steps, directions[0]])
        depth = np.where(places[..., 2:] > 0, places[..., 2:] if pinhole else 1, np.nan)
        return np.asarray(places[..., :2] / depth + ((self.width - 1) / 2, (self.height - 1) / 2))


def image_size(size: Any) -> Size:
    """Check a `size` argument."""
    try:
        width, height = size
        return _checked_size(width, height)
    except (TypeError, ValueError) as error:
        raise ValueError(f"size must be (width, height), not {size!r:.80}: {error}") from None


def chosen_size(own: Size | None, width: Any, height: Any) -> Size:
    """The size to render at. A missing side follows from the camera's `own` aspect, or from 4:3."""
    own_width, own_height = own or DEFAULT_SIZE
    if width is None and height is None:
        return own_width, own_height
    if height is None:
        height = max(round(whole("width", width, 1, MAX_SIDE) * own_height / own_width), 1)
    elif width is None:
        width = max(round(whole("height", height, 1, MAX_SIDE) * own_width / own_height), 1)
    width, height = _checked_size(width, height)
    if own and abs(width * own_height - height * own_width) > max(own) / 2:
        raise ValueError(
            f"width and height must keep the aspect of the camera's {own_width}x{own_height}, "
            f"not {width}x{height}; leave them out, or crop with region="
        )
    return width, height


def _checked_size(width: Any, height: Any) -> Size:
    size = whole("width", width, 1, MAX_SIDE), whole("height", height, 1, MAX_SIDE)
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError(f"width times height must be at most {MAX_PIXELS:,}, not {size}")
    return size
