"""Where a camera stands and which way it faces."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.compass import compass_about
from crt.values.classes import Vec3, as_vec3

OPENCV_AXES = (1, -1, -1, 1)  # scales a camera-to-world matrix from OpenGL's axes, or back


class Pose(NamedTuple):
    position: Vec3
    look_at: Vec3
    right: Vec3
    above: Vec3
    forward: Vec3

    @classmethod
    def from_matrix(cls, name: str, matrix: NDArray[np.float64]) -> Pose:
        """From a camera-to-world matrix with OpenGL's axes. `name` is for the error."""
        turn = matrix[:3, :3] / np.cbrt(np.linalg.det(matrix[:3, :3]))
        if np.linalg.det(matrix) < 0 or np.abs(turn.T @ turn - np.eye(3)).max() > 0.02:
            raise ValueError(f"{name} must only turn and move, but it mirrors or stretches")
        right, above, back, position = (as_vec3(name, v) for v in (*turn.T, matrix[:3, 3]))
        return cls(position, position - back, right, above, -back)

    def matrix(self) -> NDArray[np.float64]:
        """The camera-to-world matrix with OpenGL's axes."""
        matrix = np.eye(4)
        matrix[:3] = np.array([self.right, self.above, -self.forward, self.position]).T
        return matrix + 0.0  # turns -0.0 into 0.0

    def turned(self, axis: Vec3, degrees: float) -> Pose:
        """Turned counter-clockwise about a unit `axis` through `look_at`."""
        if not degrees:
            return self
        cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))

        def turn(v: Vec3) -> Vec3:
            return v * cosine + axis.cross(v) * sine + axis * (axis.dot(v) * (1 - cosine))

        position = self.look_at + turn(self.position - self.look_at)
        return Pose(position, self.look_at, turn(self.right), turn(self.above), turn(self.forward))


class Aim(NamedTuple):
    """A pose whose roll is not known yet, as it waits for the scene's up."""

    position: Vec3
    look_at: Vec3

    def pose(self, up: Vec3) -> Pose:
        forward = (self.look_at - self.position).normalized()
        return Pose(*self, *camera_axes(forward, up), forward)


def camera_axes(forward: Vec3, up: Vec3) -> tuple[Vec3, Vec3]:
    """The image's right and up, from unit vectors. Looking along `up`, right is the scene's."""
    right = forward.cross(up)
    if right.length() < 1e-9:
        right = compass_about(up).right
    above = right.cross(forward).normalized()
    return forward.cross(above), above
