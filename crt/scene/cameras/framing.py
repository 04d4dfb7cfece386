"""Where a camera must stand to see all of a subject."""

import bisect
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.bulk import Bulk, Support
from crt.scene.cameras.pose import Pose, camera_axes
from crt.scene.checks import arrays
from crt.scene.checks.arguments import choice, direction
from crt.scene.checks.warn import warn
from crt.scene.compass import compass_about
from crt.scene.footprint import find_footprint, floor_height
from crt.scene.gathering import gather_primitives
from crt.scene.outliers import Box
from crt.scene.scene import Scene
from crt.scene.shapes.group import listed
from crt.scene.shapes.shape import Shape
from crt.values.classes import Sphere, Vec3

FITTED_FOV = 30.0  # narrow enough that spheres stay round in the corners
MARGIN = 0.05
# The direction from the subject to the camera, in terms of the scene's right, up and ahead.
NAMED_VIEWS = {
    "front": (0, 0, -1),
    "back": (0, 0, 1),
    "left": (-1, 0, 0),
    "right": (1, 0, 0),
    "top": (0, 1, 0),
    "bottom": (0, -1, 0),
}
# A fit is exact at these aspects. Between them it interpolates, which can only add room, since a
# support function is convex.
ASPECTS = (2.0**-16, 0.1, 1 / 3, 9 / 16, 3 / 4, 1, 4 / 3, 3 / 2, 16 / 9, 3, 10, 2.0**16)
_THREE_QUARTERS = np.array((0.55, 0.45, 1))  # right, up and toward the viewer
_RIM_DIRECTIONS = 16
_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])
_DIAGONALS = np.vstack([np.eye(3) + sign * np.eye(3)[_NEXT] for sign in (1, -1)])


class FitOptions(NamedTuple):
    """The checked arguments of `Camera.fit` that decide where the camera stands."""

    view_from: Vec3 | str | None = None
    margin: float = MARGIN
    orthographic: bool = False
    any_angle: bool = False
    fov: float = FITTED_FOV

    def slope(self) -> float:
        """The tangent of half the vertical angle that the subject may fill."""
        return math.tan(math.radians(self.fov / 2)) / (1 + 2 * self.margin)


class Extent(NamedTuple):
    """How far a subject reaches from its centre toward each side plane of a view."""

    center: NDArray[np.float64]
    diagonal: float
    axes: tuple[Vec3, Vec3, Vec3]  # the camera's right, above and forward
    aspects: Sequence[float]
    sideways: NDArray[np.float64]  # (2, len(aspects)): to the right, and to the left
    top: float
    bottom: float
    nearest: float  # toward the camera


class Framing(NamedTuple):
    """What a fitted camera keeps of its subject: a few measurements for each likely up."""

    options: FitOptions
    bounds: Box
    extents: dict[Vec3, Extent]

    @classmethod
    def of(
        cls,
        bulk: Bulk,
        options: FitOptions,
        ups: Sequence[Vec3],
        aspects: Sequence[float] = ASPECTS,
    ) -> Framing:
        return cls(options, bulk.bounds, {up: _measure(bulk, options, up, aspects) for up in ups})

    def place(self, aspect: float, up: Vec3) -> tuple[Pose, float]:
        """The camera's pose, and the height that an orthographic view needs."""
        options = self.options
        extent = self.extents.get(up) or _measure(
            box_bulk(self.bounds), options, up, aspects_around(aspect)
        )
        right, left = (float(np.interp(aspect, extent.aspects, side)) for side in extent.sideways)
        top, bottom = extent.top, extent.bottom
        across, rise = (0.0, 0.0) if options.any_angle else ((right - left) / 2, (top - bottom) / 2)
        half = max(max(right - across, left + across) / aspect, top - rise, bottom + rise)
        if options.orthographic:
            distance = extent.nearest + extent.diagonal
        else:
            distance = max(half / options.slope(), extent.nearest + 0.01 * extent.diagonal)
        target = Vec3(*extent.center) + extent.axes[0] * across + extent.axes[1] * rise
        height = max(2 * (1 + 2 * options.margin) * half, 1e-3 * extent.diagonal)
        return Pose(target - extent.axes[2] * distance, target, *extent.axes), height


def aspects_around(aspect: float) -> Sequence[float]:
    """The part of `ASPECTS` that a fit at one aspect uses."""
    index = bisect.bisect_left(ASPECTS, aspect)
    return ASPECTS[index - (ASPECTS[index] != aspect) : index + 1]


def checked_view(view_from: Any) -> Vec3 | str | None:
    if isinstance(view_from, str):
        return choice("view_from", view_from.strip().lower(), NAMED_VIEWS)
    return None if view_from is None else direction("view_from", view_from)


def subject_of(given: Any) -> tuple[Bulk, bool]:
    """The bulk of `Camera.fit`'s first argument, and whether that is shapes rather than bounds."""
    if isinstance(given, Scene):
        return given._bulk, True
    if isinstance(given, (Shape, Sphere, Iterator)) or (
        isinstance(given, (list, tuple))
        and all(isinstance(item, (Shape, Sphere)) for item in given[:1])
    ):
        return gather_primitives(listed("scene_or_bounds", given)).bulk(), True
    corners = arrays.points("scene_or_bounds", given).astype(np.float64)
    if len(corners) != 2:
        raise ValueError(f"scene_or_bounds must be (2, 3) bounds, not {corners.shape}")
    return box_bulk(np.sort(corners, axis=0)), False


def warn_of_strays(bulk: Bulk) -> None:
    if count := bulk.stray_count:
        warn(
            f"the camera frames the bulk of the scene, and leaves out {count:,} stray "
            f"{'primitives' if count > 1 else 'primitive'} far from the rest. To include "
            "everything, pass the camera crt.Camera.fit(scene.bounds)"
        )


def box_bulk(bounds: Box) -> Bulk:
    return Bulk(functools.partial(_box_support, bounds), bounds)


def _box_support(bounds: Box, directions: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.maximum(directions * bounds[0], directions * bounds[1]).sum(axis=1))


def _with_points(
    support: Support, points: NDArray[np.float64], directions: NDArray[np.float64]
) -> NDArray[np.float64]:
    return np.asarray(np.maximum(support(directions), (directions @ points.T).max(axis=1)))


def _measure(bulk: Bulk, options: FitOptions, up: Vec3, aspects: Sequence[float]) -> Extent:
    support, bounds, *_ = bulk
    if not (bounds[0] < bounds[1]).any():  # nothing, or a single point
        middle = bounds[0] if np.isfinite(bounds).all() else np.zeros(3)
        half = max(1, 1e-6 * np.abs(middle).max())
        support, bounds, *_ = box_bulk(np.array([middle - half, middle + half]))
    center, size = (bounds[0] + bounds[1]) / 2, bounds[1] - bounds[0]
    view_from = options.view_from
    if isinstance(view_from, str):
        view_from = Vec3(*(NAMED_VIEWS[view_from] @ np.array(compass_about(up))))
    forward = -(view_from or _default_view(support, size, up))
    right, above = camera_axes(forward, up)
    if forward.dot(up) < 0 and (patch := find_footprint(bulk, up, floor_height(bulk, up))):
        support = functools.partial(_with_points, support, patch.corners())
    if options.any_angle:
        support = _swept(support, center, up)

    # Each side of the view is a plane, which is pushed in until it touches the subject.
    lean = forward * (0 if options.orthographic else options.slope())
    normals = [side - lean * aspect for side in (right, -right) for aspect in aspects]
    sides = np.array([(*normal,) for normal in (*normals, above - lean, -above - lean, -forward)])
    reach = support(sides) - (sides * center).sum(axis=1)
    top, bottom, nearest = reach[-3:].tolist()
    axes, sideways = (right, above, forward), reach[:-3].reshape(2, -1)
    return Extent(center, math.hypot(*size), axes, aspects, sideways, top, bottom, nearest)


def _default_view(support: Support, size: NDArray[np.float64], up: Vec3) -> Vec3:
    """A three-quarter view, turned toward the broad side of flat or long things."""
    # Model the subject as the ellipsoid that has its widths along the axes and their diagonals.
    reach = support(np.vstack([_DIAGONALS, -_DIAGONALS]))
    rising, falling = ((reach[:6] + reach[6:]).reshape(2, 3) / size.max()) ** 2
    form = np.diag((size / size.max()) ** 2)
    form[[0, 1, 2], [1, 2, 0]] = form[[1, 2, 0], [0, 1, 2]] = np.nan_to_num(rising - falling) / 4
    # The adjugate of that quadratic form gives the squared area seen from any direction.
    form += 0.01 * np.eye(3)
    a, b = form[_NEXT], form[_PREVIOUS]
    areas = a[:, _NEXT] * b[:, _PREVIOUS] - a[:, _PREVIOUS] * b[:, _NEXT]
    largest = np.sqrt((areas**2).sum())

    right, _, ahead = compass_about(up)
    usual = Vec3(*(_THREE_QUARTERS @ np.array([right, up, -ahead])))
    view: Vec3 = usual * 0.4 + Vec3(*(areas @ usual)) * (0.6 / largest)
    if np.trace(areas) < 1.2 * largest:  # the subject is flat, and must not be seen edge on
        normal = Vec3(*areas[np.diag(areas).argmax()]).normalized()
        facing = view.dot(normal)
        lack = 0.7 * view.cross(normal).length() - abs(facing)
        view += normal * math.copysign(max(lack, 0), facing)
    return view.normalized()


def _swept(support: Support, center: NDArray[np.float64], up: Vec3) -> Support:
    """The support of a cylinder that holds everything as it turns about `up` through `center`."""
    right, _, ahead = compass_about(up)
    angles = np.arange(_RIM_DIRECTIONS)[:, None] * (2 * np.pi / _RIM_DIRECTIONS)
    probes = np.vstack([np.cos(angles) * right + np.sin(angles) * ahead, up, -up])
    *rim, top, bottom = support(probes) - probes @ center
    radius = max(rim) / math.cos(math.pi / _RIM_DIRECTIONS)

    def cylinder(directions: NDArray[np.float64]) -> NDArray[np.float64]:
        rise = directions @ np.array(up)
        across = np.linalg.norm(np.cross(directions, up), axis=1)
        return np.asarray(
            directions @ center + radius * across + np.maximum(rise * top, -rise * bottom)
        )

    return cylinder
