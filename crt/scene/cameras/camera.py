"""Cameras."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.scene.cameras.framing import FITTED_FOV, Framing, box_support, camera_axes, frame
from crt.scene.cameras.view import MAX_PIXELS, MAX_SIDE, View
from crt.scene.checks import arrays
from crt.scene.checks.arguments import VectorLike, direction, flag, number, positive, whole
from crt.scene.checks.frozen import Frozen
from crt.scene.compass import Y_UP
from crt.scene.packing.primitives import support
from crt.scene.scene import Scene, gather_primitives
from crt.scene.shapes.group import listed
from crt.scene.shapes.shape import Shape
from crt.values.classes import Sphere, Vec3, as_vec3

DEFAULT_SIZE = 800, 600
_ZERO = Vec3(0, 0, 0)


class Pose(NamedTuple):
    position: Vec3
    look_at: Vec3
    right: Vec3
    above: Vec3
    forward: Vec3
    height: float | None  # of an orthographic view


class Camera(Frozen):
    """A perspective camera. `fov` is vertical, in degrees; no `up` means the scene's.

    `aperture` is the diameter of the lens, which is sharp at `focus_distance` along the view
    axis: by default, at `look_at`.
    """

    up: Vec3 | None
    fov: float | None
    aperture: float = 0
    focus_distance: float | None = None
    size: tuple[int, int] | None = None  # (width, height), for a camera that has its own
    _placing: tuple[Vec3, Vec3, Vec3, float | None] | Pose | Framing
    _intrinsics: tuple[float, ...] | None = None  # fx, fy, skew, cx, cy
    _turn = 0.0  # degrees of orbit, applied once up is known
    _follows_scene = False  # fitted to shapes rather than to given bounds

    def __init__(
        self,
        position: VectorLike = (0, 0, 0),
        look_at: VectorLike = (0, 0, -1),
        up: VectorLike | None = None,
        fov: float = 40,
        aperture: float = 0,
        focus_distance: float | None = None,
    ) -> None:
        position, look_at = as_vec3("position", position), as_vec3("look_at", look_at)
        if position == look_at:
            raise ValueError(f"look_at must differ from position, but both are {position}")
        self._set(
            _placing=(position, look_at, (look_at - position).normalized(), None),
            up=None if up is None else direction("up", up),
            fov=number("fov", fov, 1e-12, 179.9),
            aperture=number("aperture", aperture, 0),
        )
        if focus_distance is not None:
            self._set(focus_distance=positive("focus_distance", focus_distance))

    @classmethod
    def orthographic(
        cls,
        position: VectorLike,
        look_at: VectorLike,
        up: VectorLike | None = None,
        height: float = 2,
    ) -> Self:
        """Parallel rays from the plane through `position`; `height` is in scene units."""
        camera = cls(position, look_at, up)
        return camera._replace(
            _placing=(*camera._placing[:3], positive("height", height)), fov=None
        )

    @classmethod
    def fit(
        cls,
        scene_or_bounds: Any,
        view_from: VectorLike | None = None,
        *,
        margin: float = 0.05,
        orthographic: bool = False,
        any_angle: bool = False,
    ) -> Self:
        """A camera that frames a scene, shapes or (2, 3) bounds at whatever aspect it renders.

        `view_from` is a direction that points at the camera. `margin` is the space on each side,
        as a share of the subject. `any_angle` leaves room to `orbit`.
        """
        subject, up, follows = scene_or_bounds, None, True
        if isinstance(subject, Scene):
            farthest, up = subject._support, subject.up
        elif isinstance(subject, (Shape, Sphere, Iterator)) or (
            isinstance(subject, (list, tuple))
            and all(isinstance(item, (Shape, Sphere)) for item in subject[:1])
        ):
            primitive_arrays, _, _ = gather_primitives(listed("scene_or_bounds", subject))
            farthest = functools.partial(support, primitive_arrays)
        else:
            corners = arrays.points("scene_or_bounds", subject).astype(np.float64)
            if len(corners) != 2:
                raise ValueError(f"scene_or_bounds must be (2, 3) bounds, not {corners.shape}")
            farthest, follows = functools.partial(box_support, corners), False
        framing = Framing(
            _Remembered(farthest),
            None if view_from is None else direction("view_from", view_from),
            number("margin", margin, -0.49, 100),
            flag("orthographic", orthographic),
            flag("any_angle", any_angle),
        )
        fov = None if orthographic else FITTED_FOV
        return cls()._replace(_placing=framing, up=up, fov=fov, _follows_scene=follows)

    @classmethod
    def from_opencv(cls, K: ArrayLike, world_to_camera: ArrayLike, size: tuple[int, int]) -> Self:
        """A camera with OpenCV's axes (x right, y down, z forward) and pixel centres on integers.

        It renders at `size`, which is (width, height), or at any other size of the same aspect.
        """
        k = arrays.rows_of("K", K, 3, 3).astype(np.float64)
        if not (k[0, 0] > 0 and k[1, 1] > 0 and k[1, 0] == 0 and k[2].tolist() == [0, 0, 1]):
            raise ValueError(
                "K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]] with fx and fy above 0, "
                f"not {k.tolist()}"
            )
        try:
            width, height = size
            size = image_size(width, height)
        except (TypeError, ValueError) as error:
            raise ValueError(f"size must be (width, height), not {size!r:.80}: {error}") from None
        matrix = np.linalg.inv(arrays.affine("world_to_camera", world_to_camera)[0])
        return cls._posed("world_to_camera", matrix * (1, -1, -1, 1))._replace(
            fov=math.degrees(2 * math.atan(size[1] / 2 / k[1, 1])),
            size=size,
            _intrinsics=tuple(k[[0, 1, 0, 0, 1], [0, 1, 1, 2, 2]].tolist()),
        )

    @classmethod
    def from_opengl(cls, camera_to_world: ArrayLike, fov: float = 40) -> Self:
        """A camera with OpenGL's axes (x right, y up, looking along -z), as in Blender and NeRF."""
        matrix = arrays.affine("camera_to_world", camera_to_world)[0]
        return cls._posed("camera_to_world", matrix)._replace(fov=cls(fov=fov).fov)

    @classmethod
    def _posed(cls, name: str, matrix: NDArray[np.float64]) -> Self:
        turn = matrix[:3, :3] / np.cbrt(np.linalg.det(matrix[:3, :3]))
        if np.linalg.det(matrix) < 0 or np.abs(turn.T @ turn - np.eye(3)).max() > 0.02:
            raise ValueError(f"{name} must only turn and move, but it mirrors or stretches")
        right, above, back, position = (as_vec3(name, v) for v in (*turn.T, matrix[:3, 3]))
        pose = Pose(position, position - back, right, above, -back, None)
        return cls()._replace(_placing=pose, up=above.normalized())

    @property
    def position(self) -> Vec3:
        """Where the camera is; for a fitted one, at an aspect of 4:3."""
        return self._pose(4 / 3, Y_UP).position

    @property
    def look_at(self) -> Vec3:
        return self._pose(4 / 3, Y_UP).look_at

    @property
    def height(self) -> float | None:
        """Of an orthographic view, in scene units."""
        return self._pose(4 / 3, Y_UP).height

    def __repr__(self) -> str:
        names = "position", "look_at", "up", "fov", "height", "aperture", "focus_distance", "size"
        parts = (f"{name}={value!r}" for name in names if (value := getattr(self, name)))
        return f"Camera({', '.join(parts)})"

    def orbit(self, degrees: float) -> Self:
        """This camera turned about `up` through `look_at`, counter-clockwise seen from above."""
        return self._replace(_turn=(self._turn + number("degrees", degrees)) % 360)

    def rays(
        self, width: int | None = None, height: int | None = None, *, up: VectorLike = Y_UP
    ) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """``(height, width, 3)`` origins and unit directions through the pixel centres.

        `up` stands for the scene's, where the camera has none of its own.
        """
        return self._view(width, height, direction("up", up)).rays()

    def project(
        self,
        points: ArrayLike,
        width: int | None = None,
        height: int | None = None,
        *,
        up: VectorLike = Y_UP,
    ) -> NDArray[np.float64]:
        """The (column, row) of ``(..., 3)`` points, with pixel centres on whole numbers.

        Points behind the camera, and NaN ones, give NaN.
        """
        array = arrays.doubles("points", points)
        if array.shape[-1:] != (3,):
            raise ValueError(f"points must have shape (..., 3), not {array.shape}")
        with np.errstate(all="ignore"):
            return self._view(width, height, direction("up", up)).project(array)

    def _pose(self, aspect: float, scene_up: Vec3) -> Pose:
        up, placing = self.up or scene_up, self._placing
        if isinstance(placing, Pose):
            pose = placing
        else:
            position, target, forward, height = (
                frame(placing, aspect, up) if isinstance(placing, Framing) else placing
            )
            pose = Pose(position, target, *camera_axes(forward, up), forward, height)
        if not self._turn:
            return pose
        cosine, sine = math.cos(math.radians(self._turn)), math.sin(math.radians(self._turn))

        def turned(v: Vec3) -> Vec3:
            return v * cosine + up.cross(v) * sine + up * (up.dot(v) * (1 - cosine))

        position = pose.look_at + turned(pose.position - pose.look_at)
        right, above, forward = map(turned, pose[2:5])
        return Pose(position, pose.look_at, right, above, forward, pose.height)

    def _size(self, width: Any, height: Any) -> tuple[int, int]:
        """A missing side follows from the camera's own aspect, or from 4:3."""
        own_width, own_height = self.size or DEFAULT_SIZE
        if width is None and height is None:
            return own_width, own_height
        if height is None:
            height = max(round(whole("width", width, 1, MAX_SIDE) * own_height / own_width), 1)
        elif width is None:
            width = max(round(whole("height", height, 1, MAX_SIDE) * own_width / own_height), 1)
        width, height = image_size(width, height)
        if self.size and abs(width * own_height - height * own_width) > max(self.size) / 2:
            raise ValueError(
                f"width and height must keep the aspect of the camera's {own_width}x{own_height}, "
                f"not {width}x{height}; leave them out, or crop with region="
            )
        return width, height

    def _view(self, width: Any, height: Any, scene_up: Vec3) -> View:
        width, height = self._size(width, height)
        position, target, right, above, forward, tall = self._pose(width / height, scene_up)
        if tall is not None:
            step = tall / height
            origins = position, right * step, above * -step, _ZERO, _ZERO
            return View(origins, (forward, *[_ZERO] * 4), right, forward, width, height)
        if self._intrinsics and self.size:
            fx, fy, skew, cx, cy = self._intrinsics
            across, down = right / fx, (above + right * (skew / fx)) / -fy
            middle = (
                forward
                + across * ((self.size[0] - 1) / 2 - cx)
                + down * ((self.size[1] - 1) / 2 - cy)
            )
            steps = middle, across * (self.size[0] / width), down * (self.size[1] / height)
        else:
            assert self.fov is not None
            step = 2 * math.tan(math.radians(self.fov) / 2) / height
            steps = forward, right * step, above * -step
        if not self.aperture:
            origins = position, _ZERO, _ZERO, _ZERO, _ZERO
            return View(origins, (*steps, _ZERO, _ZERO), right, forward, width, height)
        lens = right * (self.aperture / 2), above * (self.aperture / 2)
        focus = self.focus_distance or (target - position).length() or 1
        directions = *steps, lens[0] / -focus, lens[1] / -focus
        return View((position, _ZERO, _ZERO, *lens), directions, right, forward, width, height)


class _Remembered:
    """A support function that answers repeated questions, as an animation asks, at no cost."""

    def __init__(self, farthest: Any) -> None:
        self.farthest = farthest
        self.answers: dict[bytes, NDArray[np.float64]] = {}

    def __call__(self, directions: NDArray[np.float64]) -> NDArray[np.float64]:
        key = directions.tobytes()
        if key not in self.answers:
            self.answers[key] = self.farthest(directions)
        return self.answers[key]


def image_size(width: Any, height: Any) -> tuple[int, int]:
    size = whole("width", width, 1, MAX_SIDE), whole("height", height, 1, MAX_SIDE)
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError(f"width times height must be at most {MAX_PIXELS:,}, not {size}")
    return size
