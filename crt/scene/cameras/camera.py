"""`Camera`: a placement and a projection."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.scene.cameras import framing
from crt.scene.cameras.framing import FITTED_FOV, MARGIN, FitOptions, Framing
from crt.scene.cameras.lens import checked_lens
from crt.scene.cameras.pose import OPENCV_AXES, Aim, Pose, camera_axes
from crt.scene.cameras.projections import (
    Intrinsics,
    ListedRays,
    Orthographic,
    Panorama,
    Perspective,
    Projection,
    with_thin_lens,
)
from crt.scene.cameras.ray_table import checked_table
from crt.scene.cameras.sizes import DEFAULT_SIZE, Region, Size, chosen_size, image_size
from crt.scene.cameras.source import call_source
from crt.scene.cameras.view import View
from crt.scene.checks import arrays
from crt.scene.checks.arguments import VectorLike, direction, flag, number, positive
from crt.scene.checks.frozen import Frozen
from crt.scene.compass import Y_UP
from crt.scene.scene import Scene
from crt.values.classes import Vec3, as_vec3

_MAX_FOV = 179.9
_USUAL_UPS = Y_UP, Vec3(0, 0, 1)


class Camera(Frozen):
    """A perspective camera. Its ``repr`` is Python that makes the same view.

    Parameters
    ----------
    up
        By default, the scene's.
    fov
        The vertical field of view, in degrees.
    aperture, focus_distance
        The diameter of the lens, and the depth at which it is sharp: by default, `look_at`'s.
    size
        The (width, height) to render at by default. Any other size must keep this aspect.
    """

    __slots__ = ("_last",)  # what `_settled_view` last gave. Copies and pickles leave a slot out.
    _last: tuple[tuple[Size, Vec3], Self, View]
    up: Vec3 | None
    aperture: float = 0
    focus_distance: float | None = None
    size: Size | None = None
    _placing: Aim | Pose | Framing
    _projection: Projection
    _orbit = 0.0, 0.0  # degrees about up and of elevation, applied once up is known
    _zoom = 1.0  # of a fitted orthographic camera, whose height depends on the aspect
    _follows_scene = False  # fitted to shapes rather than to given bounds

    def __init__(
        self,
        position: VectorLike = (0, 0, 0),
        look_at: VectorLike = (0, 0, -1),
        up: VectorLike | None = None,
        fov: float = 40,
        aperture: float = 0,
        focus_distance: float | None = None,
        *,
        size: tuple[int, int] | None = None,
    ) -> None:
        position, look_at = as_vec3("position", position), as_vec3("look_at", look_at)
        if position == look_at:
            raise ValueError(f"look_at must differ from position, but both are {position}")
        self._set(
            _placing=Aim(position, look_at),
            _projection=Perspective(number("fov", fov, 1e-12, _MAX_FOV)),
            up=None if up is None else direction("up", up),
            aperture=number("aperture", aperture, 0),
            size=None if size is None else image_size(size),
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
        *,
        size: tuple[int, int] | None = None,
    ) -> Self:
        """Parallel rays from the plane through `position`; `height` is in scene units."""
        projection = Orthographic(positive("height", height))
        return cls(position, look_at, up, size=size)._replace(_projection=projection)

    @classmethod
    def panorama(
        cls,
        position: VectorLike,
        look_at: VectorLike,
        up: VectorLike | None = None,
        *,
        longitude: tuple[float, float] = (-180, 180),
        latitude: tuple[float, float] = (-90, 90),
        size: tuple[int, int] | None = None,
    ) -> Self:
        """Columns of longitude and rows of latitude, as `EnvironmentMap` reads them.

        `longitude` and `latitude` are the picture's edges, in degrees to the right of `look_at`
        and above it. The ``"depth"`` channel is the distance along the ray.
        """
        projection = Panorama.checked(longitude, latitude)
        return cls(position, look_at, up, size=size)._replace(_projection=projection)

    @classmethod
    def from_rays(cls, origins: ArrayLike, directions: ArrayLike) -> Self:
        """Any sensor, from arrays that broadcast to ``(height, width, 3)``.

        All samples of a pixel follow its one ray. A NaN direction is a pixel with no ray. The
        ``"depth"`` channel is the distance along the ray, whatever the direction's length.
        """
        table = checked_table(origins, directions)
        position, forward = table.middle_ray()  # `Studio` places its lights by this ray
        aim = Aim(position, position + forward * max(position.length(), 1))
        camera = cls(size=(table.width, table.height))
        return camera._replace(_placing=aim, _projection=ListedRays(table))

    @classmethod
    def fit(
        cls,
        scene_or_bounds: Any,
        view_from: VectorLike | str | None = None,
        *,
        margin: float = MARGIN,
        orthographic: bool = False,
        any_angle: bool = False,
        up: VectorLike | None = None,
        fov: float = FITTED_FOV,
        zoom: float = 1,
    ) -> Self:
        """A camera that frames a scene, shapes or (2, 3) bounds at whatever aspect it renders.

        A few strays far from the rest are left out, with a warning. Bounds are framed as given.

        Parameters
        ----------
        view_from
            A direction that points at the camera, or one of ``"front"``, ``"back"``, ``"left"``,
            ``"right"``, ``"top"`` and ``"bottom"``.
        margin
            The space on each side, as a share of the subject.
        any_angle
            Leave room to `orbit` about up.
        up
            By default, the scene's. For bare shapes, give any up other than +y or +z here, or the
            camera frames their bounding box.
        zoom
            Magnifies the picture about its middle, without moving the camera.
        """
        options = FitOptions(
            framing.checked_view(view_from),
            number("margin", margin, -0.49, 100),
            flag("orthographic", orthographic),
            flag("any_angle", any_angle),
            number("fov", fov, 1e-3, _MAX_FOV),
        )
        zoom = number("zoom", zoom, 1e-3, 1e6)
        own_up = None if up is None else direction("up", up)
        if own_up is None and isinstance(scene_or_bounds, Scene):
            own_up = scene_or_bounds.up
        bulk, follows = framing.subject_of(scene_or_bounds)
        framing.warn_of_strays(bulk)
        ups = () if not follows else _USUAL_UPS if own_up is None else (own_up,)
        camera = cls._framed(Framing.of(bulk, options, ups), own_up, zoom)
        return camera._replace(_follows_scene=follows)

    @classmethod
    def _framed(cls, placing: Framing, up: Vec3 | None, zoom: float = 1) -> Self:
        fov = placing.options.fov
        if zoom != 1:
            fov = min(math.degrees(2 * math.atan(math.tan(math.radians(fov / 2)) / zoom)), _MAX_FOV)
        projection = Orthographic(1) if placing.options.orthographic else Perspective(fov)
        return cls()._replace(_placing=placing, _projection=projection, up=up, _zoom=zoom)

    @classmethod
    def from_opencv(
        cls,
        K: ArrayLike,
        world_to_camera: ArrayLike,
        size: tuple[int, int],
        distortion: ArrayLike | None = None,
        fisheye: bool = False,
    ) -> Self:
        """A camera with OpenCV's axes (x right, y down, z forward) and pixel centres on integers.

        It renders at `size`, which is (width, height), or at any other size of the same aspect.
        COLMAP puts pixel centres at 0.5, so subtract 0.5 from its ``cx`` and ``cy``.

        `distortion` is OpenCV's 4, 5, 8, 12 or 14 coefficients or, with `fisheye`, the four of
        ``cv2.fisheye``. Past the radius at which they fold the picture back, pixels have no ray.
        """
        lens = checked_lens(distortion, flag("fisheye", fisheye))
        intrinsics = Intrinsics.from_matrix(K, size, lens)
        matrix = np.linalg.inv(arrays.affine("world_to_camera", world_to_camera)[0])
        pose = Pose.from_matrix("world_to_camera", matrix * OPENCV_AXES)
        camera = cls(up=pose.above, size=size)
        return camera._replace(_placing=pose, _projection=intrinsics)

    @classmethod
    def from_opengl(cls, camera_to_world: ArrayLike, fov: float = 40) -> Self:
        """A camera with OpenGL's axes (x right, y up, looking along -z), as in Blender and NeRF."""
        matrix = arrays.affine("camera_to_world", camera_to_world)[0]
        pose = Pose.from_matrix("camera_to_world", matrix)
        return cls(up=pose.above, fov=fov)._replace(_placing=pose)

    def to_opencv(
        self, width: int | None = None, height: int | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """``(K, world_to_camera)`` at an image size, as `from_opencv` takes them.

        The camera's `distortion` and `fisheye` are the rest of its model.
        """
        self._refuse_listed_rays("has no matrices")
        size = self._size(width, height)
        pose, projection = self._resolve(size)
        if isinstance(projection, (Perspective, Intrinsics)):
            world_to_camera = np.linalg.inv(pose.matrix() * OPENCV_AXES).astype(np.float64)
            return projection.intrinsics(size).matrix(), world_to_camera
        raise ValueError(
            "a panorama has no K; use to_opengl() for its pose"
            if isinstance(projection, Panorama)
            else "an orthographic camera has no K; use to_opengl() and its height"
        )

    def to_opengl(self) -> NDArray[np.float64]:
        """The (4, 4) ``camera_to_world`` matrix, as `from_opengl` takes it."""
        self._refuse_listed_rays("has no matrices")
        return self._resolve()[0].matrix()

    def _refuse_listed_rays(self, lack: str) -> None:
        """Raise for a camera from `from_rays`. `lack` ends the message, as in "cannot orbit"."""
        if type(self._projection) is ListedRays:
            raise ValueError(f"a camera made by from_rays {lack}; work with its rays() instead")

    @property
    def distortion(self) -> tuple[float, ...] | None:
        """The coefficients given to `from_opencv`, or None if no lens bends its rays."""
        lens = getattr(self._projection, "lens", None)
        return lens.coefficients if lens else None

    @property
    def fisheye(self) -> bool:
        lens = getattr(self._projection, "lens", None)
        return bool(lens and lens.fisheye)

    @property
    def position(self) -> Vec3:
        """Where the camera is.

        A fitted camera answers for a picture of 4 by 3, and `Image.camera` for its own picture.
        """
        return self._resolve()[0].position

    @property
    def look_at(self) -> Vec3:
        return self._resolve()[0].look_at

    @property
    def fov(self) -> float | None:
        """The vertical field of view in degrees, or None unless the view is a perspective one."""
        return getattr(self._projection, "fov", None)

    @property
    def height(self) -> float | None:
        """The height of an orthographic view in scene units. For a fitted one, see `position`."""
        return getattr(self._resolve()[1], "height", None)

    def __repr__(self) -> str:
        if isinstance(self._projection, ListedRays):
            table = self._projection.table
            return f"<crt.Camera.from_rays of {table.width}x{table.height} rays>"
        if any(self._orbit) and self.up is None and isinstance(self._placing, Aim):
            return f"{self._replace(_orbit=(0, 0))!r}.orbit{self._orbit}"
        pose, projection = self._resolve()
        if isinstance(projection, Intrinsics):
            k, matrix = self.to_opencv()
            return call_source(
                "Camera.from_opencv", K=k, world_to_camera=matrix, size=self.size,
                distortion=self.distortion, fisheye=self.fisheye or None,
            )  # fmt: skip
        up = self.up if isinstance(self._placing, Aim) else self.up or Y_UP
        if up and (camera_axes(pose.forward, up)[1] - pose.above).length() > 1e-9:
            up = pose.above  # it has orbited onto or over a pole
        place = {"position": pose.position, "look_at": pose.look_at, "up": up}
        if isinstance(projection, Orthographic):
            return call_source("Camera.orthographic", **place, height=self.height, size=self.size)
        if isinstance(projection, Panorama):
            return call_source("Camera.panorama", **place, **projection._asdict(), size=self.size)
        lens = {"aperture": self.aperture or None, "focus_distance": self.focus_distance}
        return call_source("Camera", **place, fov=self.fov, **lens, size=self.size)

    def orbit(self, degrees: float, elevation: float = 0) -> Self:
        """This camera moved around `look_at`.

        It turns by `degrees` about up, counter-clockwise as seen from above, and rises by
        `elevation` degrees.
        """
        self._refuse_listed_rays("cannot orbit")
        turn = (self._orbit[0] + number("degrees", degrees)) % 360
        return self._replace(_orbit=(turn, (self._orbit[1] + number("elevation", elevation)) % 360))

    def rays(
        self, width: int | None = None, height: int | None = None, *, up: VectorLike = Y_UP
    ) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """``(height, width, 3)`` origins and unit directions through the pixel centres.

        `up` stands for the scene's, where the camera has none of its own. `Image.camera` knows
        both the size and the up of its picture. A pixel with no ray has a NaN direction.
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

        Points behind the camera or past its lens's limit, and NaN ones, give NaN. The other
        arguments are those of `rays`.
        """
        array = arrays.doubles("points", points)
        if array.shape[-1:] != (3,):
            raise ValueError(f"points must have shape (..., 3), not {array.shape}")
        with np.errstate(all="ignore"):
            return self._view(width, height, direction("up", up)).project(array)

    def _size(self, width: Any, height: Any) -> Size:
        usual = getattr(self._projection, "usual_size", DEFAULT_SIZE)
        return chosen_size(self.size, width, height, usual)

    def _resolve(self, size: Size | None = None, scene_up: Vec3 = Y_UP) -> tuple[Pose, Projection]:
        """The pose and projection at an image size, with any fit and orbit applied."""
        width, height = size or self._size(None, None)
        up, placing, projection = self.up or scene_up, self._placing, self._projection
        if isinstance(placing, Framing):
            pose, tall = placing.place(width / height, up)
            if isinstance(projection, Orthographic):
                projection = Orthographic(tall / self._zoom)
        else:
            pose = placing.pose(up) if isinstance(placing, Aim) else placing
        turn, elevation = self._orbit
        if turn or elevation:
            pose = pose.turned(-pose.right.normalized(), elevation).turned(up, turn)
        return pose, projection

    def _settled(self, width: Any, height: Any, scene_up: Vec3) -> Self:
        """This camera with its fit, up and size decided."""
        return self._settled_view(width, height, scene_up)[0]

    def _settled_view(self, width: Any, height: Any, scene_up: Vec3) -> tuple[Self, View]:
        """`_settled`, and its view. The last answer is kept, for loops of small renders."""
        size, up = key = self._size(width, height), self.up or scene_up
        last = getattr(self, "_last", None)
        if last is None or last[0] != key:
            pose, projection = self._resolve(size, up)
            settled = self._replace(
                _placing=pose, _projection=projection, _orbit=(0, 0), up=up, size=size
            )
            object.__setattr__(self, "_last", last := (key, settled, settled._view()))
        return last[1:]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__

    def _cropped(self, region: Region) -> Self:
        """The camera whose whole picture is a region of this settled camera's."""
        left, top, right, bottom = region
        size = right - left, bottom - top
        if self.size is None or size == self.size:
            return self
        pose, projection = self._projection.cropped(self._resolve()[0], self.size, region)
        return self._replace(_placing=pose, _projection=projection, size=size)

    def _view(self, width: Any = None, height: Any = None, scene_up: Vec3 = Y_UP) -> View:
        size = self._size(width, height)
        pose, projection = self._resolve(size, scene_up)
        view = projection.view(pose, size)
        if not self.aperture:
            return view
        focus = self.focus_distance or (pose.look_at - pose.position).length() or 1
        return with_thin_lens(view, pose, self.aperture, focus)
