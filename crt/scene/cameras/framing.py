"""Where a camera must stand to see all of something."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.compass import compass_about
from crt.scene.packing.primitives import bounds_from
from crt.values.classes import Vec3

Support = Callable[[NDArray[np.float64]], NDArray[np.float64]]

FITTED_FOV = 30.0  # narrow enough that spheres stay round in the corners
_THREE_QUARTERS = np.array((0.55, 0.45, 1))  # right, up and toward the viewer
_RIM_DIRECTIONS = 16
_DIAGONALS = np.vstack([np.eye(3) + sign * np.roll(np.eye(3), 1, axis=1) for sign in (1, -1)])


class Framing(NamedTuple):
    """The arguments of `Camera.fit`. `support` gives the most of ``direction . p`` over it all."""

    support: Support
    view_from: Vec3 | None
    margin: float
    orthographic: bool
    any_angle: bool


def box_support(
    bounds: NDArray[np.float64], directions: NDArray[np.float64]
) -> NDArray[np.float64]:
    return np.asarray(np.maximum(directions * bounds[0], directions * bounds[1]).sum(axis=1))


def camera_axes(forward: Vec3, up: Vec3) -> tuple[Vec3, Vec3]:
    """The image's right and up for unit vectors. Looking along `up`, right is the scene's."""
    right = forward.cross(up)
    if right.length() < 1e-9:
        right = compass_about(up).right
    above = right.cross(forward).normalized()
    return forward.cross(above), above


def _default_view(support: Support, size: NDArray[np.float64], up: Vec3) -> Vec3:
    """A three-quarter view, turned toward the broad side of flat or long things."""
    # The ellipsoid that has the same widths along the axes and the diagonals between them.
    reach = support(np.vstack([_DIAGONALS, -_DIAGONALS]))
    rising, falling = ((reach[:6] + reach[6:]).reshape(2, 3) / size.max()) ** 2
    form = np.diag((size / size.max()) ** 2)
    form[[0, 1, 2], [1, 2, 0]] = form[[1, 2, 0], [0, 1, 2]] = np.nan_to_num(rising - falling) / 4
    # Its adjugate gives the squared area that it shows in any direction.
    form += 0.01 * np.eye(3)
    areas = np.cross(np.roll(form, -1, axis=0), np.roll(form, -2, axis=0))
    largest = np.sqrt((areas**2).sum())

    right, _, ahead = compass_about(up)
    usual = Vec3(*(_THREE_QUARTERS @ np.array([right, up, -ahead])))
    view: Vec3 = usual * 0.4 + Vec3(*(areas @ usual)) * (0.6 / largest)
    if np.trace(areas) < 1.2 * largest:  # flat, so never edge on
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


def frame(framing: Framing, aspect: float, up: Vec3) -> tuple[Vec3, Vec3, Vec3, float | None]:
    """The camera's position, target and forward direction, and its height if orthographic."""
    support = framing.support
    bounds = bounds_from(support)
    if not (bounds[0] < bounds[1]).any():  # nothing, or a single point
        middle = bounds[0] if np.isfinite(bounds).all() else np.zeros(3)
        half = max(1, 1e-6 * np.abs(middle).max())
        bounds = np.array([middle - half, middle + half])
        support = lambda directions: box_support(bounds, directions)  # noqa: E731
    center, size = bounds.mean(axis=0), bounds[1] - bounds[0]
    forward = -(framing.view_from or _default_view(support, size, up))
    axes = np.array([*camera_axes(forward, up), forward])
    if framing.any_angle:
        support = _swept(support, center, up)

    # Each side of the view is a plane, pushed in until it touches.
    room = 1 + 2 * framing.margin
    slopes = np.array([aspect, 1]) * math.tan(math.radians(FITTED_FOV / 2)) / room
    lean = 0 if framing.orthographic else slopes[:, None] * axes[2]
    sides = np.vstack([axes[:2] - lean, -axes[:2] - lean, -axes[2]])
    reach = support(sides) - sides @ center
    ahead, behind, nearest = reach[:2], reach[2:4], reach[4]
    shift = np.zeros(2) if framing.any_angle else (ahead - behind) / 2
    halves = np.maximum(ahead - shift, behind + shift)
    diagonal = float(np.linalg.norm(size))
    height = None
    if framing.orthographic:
        height = max(2 * room * float((halves / (aspect, 1)).max()), 1e-3 * diagonal)
        distance = nearest + diagonal
    else:
        distance = max(float((halves / slopes).max()), nearest + 0.01 * diagonal)
    target = Vec3(*(center + shift @ axes[:2]))
    return target - forward * distance, target, forward, height
