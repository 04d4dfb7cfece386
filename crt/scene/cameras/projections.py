"""How a camera turns pixels into rays: one class for each kind of projection.

Each gives the `View` for a pose and an image size, and the pose and projection of a crop.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.cameras.lens import Lens
from crt.scene.cameras.pose import Pose
from crt.scene.cameras.ray_table import RayTable, checked_table
from crt.scene.cameras.sizes import Region, Size, image_size
from crt.scene.cameras.view import Equirectangular, View
from crt.scene.checks import arrays
from crt.scene.checks.arguments import number
from crt.values.classes import Vec3

_ZERO = Vec3(0, 0, 0)
_PANORAMA_SIDE = 1024  # the longer side of a panorama, by default


class Orthographic(NamedTuple):
    height: float  # in scene units

    def view(self, pose: Pose, size: Size) -> View:
        step = self.height / size[1]
        origins = pose.position, pose.right * step, pose.above * -step, _ZERO, _ZERO
        return View(origins, (pose.forward, *[_ZERO] * 4), pose.right, pose.forward, *size)

    def cropped(self, pose: Pose, size: Size, region: Region) -> tuple[Pose, Projection]:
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

    def intrinsics(self, size: Size) -> Intrinsics:
        focal = size[1] / 2 / math.tan(math.radians(self.fov) / 2)
        return Intrinsics(focal, focal, 0, (size[0] - 1) / 2, (size[1] - 1) / 2, size)

    def cropped(self, pose: Pose, size: Size, region: Region) -> tuple[Pose, Projection]:
        return self.intrinsics(size).cropped(pose, size, region)


class Intrinsics(NamedTuple):
    """The entries of OpenCV's K for an image of `size`, with pixel centres on whole numbers."""

    fx: float
    fy: float
    skew: float
    cx: float
    cy: float
    size: Size
    lens: Lens | None = None

    @classmethod
    def from_matrix(cls, matrix: Any, size: Any, lens: Lens | None) -> Intrinsics:
        k = arrays.rows_of("K", matrix, 3, 3).astype(np.float64)
        if not (k[0, 0] > 0 and k[1, 1] > 0 and k[1, 0] == 0 and k[2].tolist() == [0, 0, 1]):
            raise ValueError(
                "K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]] with fx and fy above 0, "
                f"not {k.tolist()}"
            )
        (fx, skew, cx), (_, fy, cy), _ = k.tolist()
        return cls(fx, fy, skew, cx, cy, image_size(size), lens)

    def matrix(self) -> NDArray[np.float64]:
        return np.array([(self.fx, self.skew, self.cx), (0, self.fy, self.cy), (0, 0, 1.0)])

    @property
    def fov(self) -> float | None:
        return None if self.lens else math.degrees(2 * math.atan(self.size[1] / 2 / self.fy))

    def view(self, pose: Pose, size: Size) -> View:
        fx, fy, skew, cx, cy, _, lens = scaled = self.intrinsics(size)
        if lens is not None:
            centered = scaled._replace(cx=cx - (size[0] - 1) / 2, cy=cy - (size[1] - 1) / 2)
            return _modelled(pose, size, lens, np.linalg.inv(centered.matrix() @ lens.tilt))
        across, down = pose.right / fx, (pose.above + pose.right * (skew / fx)) / -fy
        middle = pose.forward + across * ((size[0] - 1) / 2 - cx) + down * ((size[1] - 1) / 2 - cy)
        return _pinhole(pose, size, middle, across, down)

    def intrinsics(self, size: Size) -> Intrinsics:
        """The same view at another image size."""
        if size == self.size:
            return self
        x, y = size[0] / self.size[0], size[1] / self.size[1]
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return Intrinsics(self.fx * x, self.fy * y, self.skew * x, cx, cy, size, self.lens)

    def cropped(self, pose: Pose, size: Size, region: Region) -> tuple[Pose, Projection]:
        left, top, right, bottom = region
        full = self.intrinsics(size)
        return pose, full._replace(
            cx=full.cx - left, cy=full.cy - top, size=(right - left, bottom - top)
        )


class Panorama(NamedTuple):
    """The picture's edges, in degrees to the right of `look_at` and above it."""

    longitude: tuple[float, float]  # left and right
    latitude: tuple[float, float]  # bottom and top

    @classmethod
    def checked(cls, longitude: Any, latitude: Any) -> Panorama:
        return cls(_angles("longitude", longitude, 360), _angles("latitude", latitude, 90))

    @property
    def usual_size(self) -> Size:
        """A size with square pixels."""
        across, down = (high - low for low, high in self)
        rate = _PANORAMA_SIDE / max(across, down)
        return max(round(across * rate), 1), max(round(down * rate), 1)

    def view(self, pose: Pose, size: Size) -> View:
        (left, right), (bottom, top) = np.radians(self)
        middle = (left + right) / 2
        across = (right - left) / size[0], 0, middle
        down = 0, (top - bottom) / size[1], -(top + bottom) / 2
        return _modelled(pose, size, Equirectangular(middle), np.array([across, down, (0, 0, 1)]))

    def cropped(self, pose: Pose, size: Size, region: Region) -> tuple[Pose, Projection]:
        left, right = np.interp(region[::2], (0, size[0]), self.longitude).tolist()
        top, bottom = np.interp(region[1::2], (0, size[1]), self.latitude[::-1]).tolist()
        return pose, Panorama((left, right), (bottom, top))


class ListedRays(NamedTuple):
    table: RayTable

    def view(self, pose: Pose, size: Size) -> View:
        own = self.table.width, self.table.height
        if size != own:
            raise ValueError(
                f"width and height must be the {own[0]}x{own[1]} of the camera's rays, not "
                f"{size[0]}x{size[1]}; leave them out, or crop with region="
            )
        film = np.array([(1, 0, size[0] / 2), (0, 1, size[1] / 2), (0, 0, 1)])
        return _modelled(pose, size, self.table, film)

    def cropped(self, pose: Pose, size: Size, region: Region) -> tuple[Pose, Projection]:
        left, top, right, bottom = region
        parts = (grid[top:bottom, left:right] for grid in self.table.grids())
        return pose, ListedRays(checked_table(*parts))


type Projection = Orthographic | Perspective | Intrinsics | Panorama | ListedRays


def _angles(name: str, given: Any, limit: float) -> tuple[float, float]:
    try:
        low, high = given
    except TypeError, ValueError:
        raise TypeError(f"{name} must be (lowest, highest) in degrees, not {given!r:.80}") from None
    low, high = (number(name, angle, -limit, limit) for angle in (low, high))
    if not 1e-9 <= high - low <= 360:
        raise ValueError(f"{name} must rise, by at most 360 degrees, not run from {low} to {high}")
    return low, high


def _modelled(
    pose: Pose, size: Size, model: Lens | Equirectangular | RayTable, film: NDArray[Any]
) -> View:
    return _pinhole(pose, size, pose.forward, pose.right, -pose.above)._replace(
        model=model, film=film
    )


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
