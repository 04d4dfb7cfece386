"""How the viewer's gestures move a settled camera.

Steps are to the right and down, as shares of the picture's height.
"""

import math

import numpy as np

from crt.scene.cameras.camera import Camera
from crt.scene.cameras.pose import Aim
from crt.scene.cameras.projections import Orthographic
from crt.scene.scene import Scene
from crt.values.classes import Vec3

_DEGREES_IN_A_HEIGHT = 180
_STEEPEST = 89.9  # degrees; at a pole, the position would no longer tell which way is right
_NEAREST = 1e-9  # of the distance from the origin; any nearer, rounding would turn the camera
_SIZES = 1e-25, 1e25


def _aimed(camera: Camera, position: Vec3, look_at: Vec3) -> Camera:
    """It keeps only what its `repr` shows, so the two render the same bits."""
    return camera._replace(_placing=Aim(position, look_at), _orbit=(0, 0))


def with_pivot(camera: Camera, scene: Scene) -> Camera:
    """The same view, with an up that fixes its roll and a `look_at` that is worth orbiting."""
    pose = camera._resolve()[0]
    look_at, bounds = pose.look_at, scene._bulk.bounds
    # A camera made from a matrix looks at a point one unit ahead, wherever the scene may be.
    is_arbitrary = abs((look_at - pose.position).length() - 1) < 1e-6 and not camera.aperture
    if is_arbitrary and np.isfinite(bounds).all():
        depth = (Vec3(bounds.mean(axis=0)) - pose.position).dot(pose.forward)
        look_at = pose.position + pose.forward * depth if depth > 0 else look_at
    aimed = _aimed(camera, pose.position, look_at)
    is_rolled = (aimed._resolve()[0].above - pose.above).length() > 1e-6
    return aimed._replace(up=pose.above) if is_rolled else aimed


def orbited(camera: Camera, right: float, down: float) -> Camera:
    """The scene turns with the pointer, and the camera stops short of the poles."""
    assert camera.up is not None
    sine = camera.up.dot((camera.position - camera.look_at).normalized())
    elevation = math.degrees(math.asin(min(max(sine, -1), 1)))
    wanted = min(max(elevation + _DEGREES_IN_A_HEIGHT * down, -_STEEPEST), _STEEPEST)
    moved = camera.orbit(-_DEGREES_IN_A_HEIGHT * right, wanted - elevation)
    return _aimed(camera, moved.position, camera.look_at)


def panned(camera: Camera, right: float, down: float) -> Camera:
    """What lies at the depth of `look_at` stays under the pointer."""
    pose = camera._resolve()[0]
    slope = math.tan(math.radians(camera.fov or 90) / 2)
    height = camera.height or 2 * slope * (pose.look_at - pose.position).length()
    shift = (pose.above * down - pose.right * right) * height
    return _aimed(camera, pose.position + shift, pose.look_at + shift)


def zoomed(camera: Camera, factor: float) -> Camera:
    """What lies at the depth of `look_at` is shown `factor` times as large."""
    offset = camera.position - camera.look_at
    size = (camera.height or offset.length()) / factor
    if not max(_SIZES[0], _NEAREST * camera.look_at.length()) < size < _SIZES[1]:
        return camera
    if camera.height:
        return camera._replace(_projection=Orthographic(size))
    return _aimed(camera, camera.look_at + offset / factor, camera.look_at)
