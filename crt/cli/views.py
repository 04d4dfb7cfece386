"""Which way is up, and where to look from."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from crt.scene.compass import compass_about
from crt.values.classes import Vec3

AXES = {
    "x": (1.0, 0.0, 0.0),
    "y": (0.0, 1.0, 0.0),
    "z": (0.0, 0.0, 1.0),
    "-x": (-1.0, 0.0, 0.0),
    "-y": (0.0, -1.0, 0.0),
    "-z": (0.0, 0.0, -1.0),
}
# As so much of right, up and ahead.
NAMED_VIEWS = {
    "front": (0, 0, -1),
    "back": (0, 0, 1),
    "left": (-1, 0, 0),
    "right": (1, 0, 0),
    "top": (0, 1, 0),
    "bottom": (0, -1, 0),
}


def guess_up(bounds: NDArray[np.float64]) -> str:
    """Choose an up axis for a format that has none: y, unless the model's place says z."""
    low, high = bounds
    size = high - low
    stands_on = np.abs(low) <= 0.05 * size
    is_centered = np.abs(low + high) <= 0.5 * size
    is_on_a_map = min(np.abs(low[:2])) > 10 * max(size.max(), abs(low[2]))
    return "z" if (stands_on[2] and is_centered[1]) or is_on_a_map else "y"


def view_direction(view: str | tuple[float, ...] | None, up: str) -> tuple[float, ...] | None:
    """The direction from the model to the camera. None leaves the choice to `Camera.fit`."""
    if not isinstance(view, str):
        return view
    return tuple(NAMED_VIEWS[view] @ np.array(compass_about(Vec3(*AXES[up]))))
