"""Point, spot and directional lights. They have no surface, so the camera does not see them."""

from crt.scene.checks.arguments import VectorLike, number
from crt.scene.checks.arguments import direction as unit_vector
from crt.scene.checks.frozen import Frozen
from crt.scene.materials.color import BRIGHTEST, ColorLike, Linear, one_color
from crt.values.classes import Vec3, as_vec3


class Light(Frozen):
    """The base of all lights."""

    color: Linear
    strength: float

    def _shine(self, color: ColorLike, strength: float) -> None:
        self._set(
            color=one_color("color", color, bright=True),
            strength=number("strength", strength, 0, BRIGHTEST),
        )


class PointLight(Light):
    """Shines every way from `position`; a `radius` softens its shadows.

    At strength 1, white `Diffuse` that faces it from distance 1 comes out as 1. Light falls off
    with the square of distance.
    """

    _shown: tuple[str, ...] = ("position", "color", "strength", "radius")
    position: Vec3
    radius: float

    def __init__(
        self, position: VectorLike, color: ColorLike = 1, strength: float = 1, radius: float = 0
    ) -> None:
        self._shine(color, strength)
        self._set(position=as_vec3("position", position), radius=number("radius", radius, 0))


class SpotLight(PointLight):
    """A `PointLight` kept to a cone about `look_at`.

    `angle` is the cone's full width in degrees. Light fades over the outer share `softness` of it.
    """

    _shown = ("position", "look_at", "angle", "color", "strength", "radius", "softness")
    look_at: Vec3
    angle: float
    softness: float

    def __init__(
        self,
        position: VectorLike,
        look_at: VectorLike,
        angle: float,
        color: ColorLike = 1,
        strength: float = 1,
        radius: float = 0,
        softness: float = 0.15,
    ) -> None:
        super().__init__(position, color, strength, radius)
        self._set(
            look_at=as_vec3("look_at", look_at),
            angle=number("angle", angle, 0.1, 360),
            softness=number("softness", softness, 0, 1),
        )
        if self.look_at == self.position:
            raise ValueError("look_at must differ from position")


class DirectionalLight(Light):
    """A sun. `direction` is the way its light travels; `angle`, its width, softens shadows.

    At strength 1, white `Diffuse` that faces it comes out as 1.
    """

    _shown = ("direction", "color", "strength", "angle")
    direction: Vec3
    angle: float

    def __init__(
        self, direction: VectorLike, color: ColorLike = 1, strength: float = 1, angle: float = 0
    ) -> None:
        self._shine(color, strength)
        self._set(
            direction=unit_vector("direction", direction), angle=number("angle", angle, 0, 180)
        )
