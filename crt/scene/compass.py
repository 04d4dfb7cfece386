"""What counts as right and as ahead, given which way is up."""

import functools
from typing import NamedTuple

from crt.values.classes import Vec3

Y_UP = Vec3(0, 1, 0)


class Compass(NamedTuple):
    right: Vec3
    up: Vec3
    ahead: Vec3


@functools.lru_cache(64)
def compass_about(up: Vec3) -> Compass:
    """Right is +x where it can be, so ahead is -z for y up and +y for z up. `up` is unit."""
    right = Vec3(1, 0, 0) if abs(up.x) < 0.9 else Vec3(0, 1, 0)
    ahead = up.cross(right).normalized()
    return Compass(ahead.cross(up), up, ahead)
