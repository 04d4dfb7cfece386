"""The patch of a `Floor` that shows shadows under `Studio`.

A real shadow trails off for ever, and the picture's edge would cut it. So the shadow fades out
around the subject's outline as seen from above, and a fitted camera makes room for that.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.bulk import Bulk
from crt.scene.compass import compass_about
from crt.values.classes import Vec3

_SIDES = 24
# How far the shadow reaches beyond the outline, as shares of the subject's height and width.
_REACH_BY_HEIGHT, _REACH_BY_WIDTH = 0.16, 0.06
_FRAMED_REACH = 0.6  # The rest is faint, and lies in a fitted camera's margin.


class Footprint(NamedTuple):
    """A convex polygon on the floor. It holds the points p with ``normals @ p <= offsets``."""

    normals: NDArray[np.float64]
    offsets: NDArray[np.float64]
    floor: NDArray[np.float64]  # the floor's point that is nearest to the origin
    reach: float

    def corners(self) -> NDArray[np.float64]:
        """Those of the part that a camera should frame."""
        offsets = (self.offsets + _FRAMED_REACH * self.reach)[:, None]
        normals, turn = self.normals, 2 * math.pi / _SIDES
        along = (np.roll(normals, -1, axis=0) - normals * math.cos(turn)) / math.sin(turn)
        shift = (np.roll(offsets, -1, axis=0) - offsets * math.cos(turn)) / math.sin(turn)
        return np.asarray(self.floor + normals * offsets + along * shift)


def floor_height(bulk: Bulk, up: Vec3) -> float | None:
    """The highest given height of any floor, or else the lowest point of the bulk."""
    if not bulk.floors:
        return None
    given = [height for height in bulk.floors if height is not None]
    height = max(given) if given else -float(bulk.support(-np.array([up]))[0])
    return height if math.isfinite(height) else None


def find_footprint(bulk: Bulk, up: Vec3, height: float | None) -> Footprint | None:
    """None if there is no floor at `height`, or if the subject floats far above it."""
    if height is None or not (bulk.bounds[0] < bulk.bounds[1]).any():
        return None
    right, _, ahead = compass_about(up)
    angles = np.arange(_SIDES)[:, None] * (2 * math.pi / _SIDES)
    normals = np.cos(angles) * right + np.sin(angles) * ahead
    *sides, top, below = bulk.support(np.vstack([normals, up, -up]))
    offsets = np.array(sides)
    width = (offsets + np.roll(offsets, _SIDES // 2)).max()
    if -below - height > max(top + below, width):
        return None
    reach = _REACH_BY_HEIGHT * max(top - height, 0) + _REACH_BY_WIDTH * width
    return Footprint(normals, offsets, height * np.array(up), reach) if reach > 0 else None
