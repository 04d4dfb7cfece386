"""How a camera turns pixels into rays: one class for each kind of projection.

Each gives the `View` for a pose and an image size, and the pose and projection of a crop.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crt.scene.cameras.pose import Pose
from crt.scene.cameras.view import Region, Size, View, image_size
from crt.scene.checks import arrays
from crt.values.classes import Vec3

_ZERO = Vec3(0, 0, 0)


class Orthographic(NamedTuple):
    height: float  # in scene units

    def view(self, pose: Pose, size: Size) -> View:
        step = self.height / size[1]
        origins = pose.position, pose.right * step, pose.above * -step, _ZERO, _ZERO
        return View(origins, (pose.forward, *[_ZERO] * 4), pose.right, pose.forward, *size)

    def cropped(self, pose: Pose, size: Size, region: Region) -> tuple[Pose, "Projection"]:
        left, top, right, bottom = region
        step = self.height / size[1]
        shift = pose.right * (left + right - size[0]) - pose.above * (top + bottom - size[1])
        position, look_at = (point + shift * (step / 2) for point in pose[:2])
        return Pose(position, look_at, *pose[2:]), Orthographic(step * (bottom - top))


class Perspective(NamedTuple):
    fov: float  # vertical, in degrees

    def view(self, pose: Pose, size: Size) -> View:
        step = 2 * math.tan(math.radians(self.fov) / 2) / size[1]
        return _pinhole(pose, size, pose.forward, pose.right * step, pose.above * -step)

    def intrinsics(self, size: Size) -> "Intrinsics":
        focal = size[1] / 2 / math.tan(math.radians(self.fov) / 2)
        return Intrinsics(focal, focal, 0, (size[0] - 1) / 2, (size[1] - 1) / 2, size)

    def cropped(self, pose: Pose, size: Size, region: Region) -> tuple[Pose, "Projection"]:
        return self.intrinsics(size).cropped(pose, size, region)


class Intrinsics(NamedTuple):
    """The entries of OpenCV's K for an image of `size`, with pixel centres on whole numbers."""

    fx: float
    fy: float
    skew: float
    cx: float
    cy: float
    size: Size

    @classmethod
    def from_matrix(cls, matrix: Any, size: Any) -> "Intrinsics":
        k = arrays.rows_of("K", matrix, 3, 3).astype(np.float64)
        if not (k[0, 0] > 0 and k[1, 1] > 0 and k[1, 0] == 0 and k[2].tolist() == [0, 0, 1]):
            raise ValueError(
                "K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]] with fx and fy above 0, "
                f"not {k.tolist()}"
            )
        (fx, skew, cx), (_, fy, cy), _ = k.tolist()
        return cls(fx, fy, skew, cx, cy, image_size(size))

    def matrix(self) -> NDArray[np.float64]:
        return np.array([(self.fx, self.skew, self.cx), (0, self.fy, self.cy), (0, 0, 1.0)])

    @property
    def fov(self) -> float:
        return math.degrees(2 * math.atan(self.size[1] / 2 / self.fy))

    def view(self, pose: Pose, size: Size) -> View:
        fx, fy, skew, cx, cy, _ = self.intrinsics(size)
        across, down = pose.right / fx, (pose.above + pose.right * (skew / fx)) / -fy
        middle = pose.forward + across * ((size[0] - 1) / 2 - cx) + down * ((size[1] - 1) / 2 - cy)
        return _pinhole(pose, size, middle, across, down)

    def intrinsics(self, size: Size) -> "Intrinsics":
        """The same view at another image size."""
        if size == self.size:
            return self
        x, y = size[0] / self.size[0], size[1] / self.size[1]
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return Intrinsics(self.fx * x, self.fy * y, self.skew * x, cx, cy, size)

    def cropped(self, pose: Pose, size: Size, region: Region) -> tuple[Pose, "Projection"]:
        left, top, right, bottom = region
        full = self.intrinsics(size)
        return pose, full._replace(
            cx=full.cx - left, cy=full.cy - top, size=(right - left, bottom - top)
        )


Projection: TypeAlias = Orthographic | Perspective | Intrinsics


def _pinhole(pose: Pose, size: Size, middle: Vec3, across: Vec3, down: Vec3) -> View:
    origins, directions = (pose.position, *[_ZERO] * 4), (middle, across, down, _ZERO, _ZERO)
    return View(origins, directions, pose.right, pose.forward, *size)


def with_thin_lens(view: View, pose: Pose, aperture: float, focus_distance: float) -> View:
    """A pinhole's view through a lens of that diameter."""
    lens = pose.right * (aperture / 2), pose.above * (aperture / 2)
    return view._replace(
        origins=(*view.origins[:3], *lens),
        directions=(*view.directions[:3], *(radius / -focus_distance for radius in lens)),
    )
