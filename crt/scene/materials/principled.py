"""glTF's metallic-roughness material."""

from typing import Any

from crt.kernel.records import MaterialType, TextureRole
from crt.scene.checks.arguments import flag, number
from crt.scene.materials.color import BRIGHTEST, Linear, one_color, rgb_of
from crt.scene.materials.models import DEFAULT_COLOR, Material, Texture, TextureLike
from crt.scene.materials.textures import Checker, ImageTexture, Pattern


class Principled(Material):
    """A mix of metal, glass and coated diffuse colour: glTF's metallic-roughness model.

    `color`, `metallic`, `roughness`, `emission` and `transmission` may each be a texture.

    Parameters
    ----------
    color
        The diffuse colour, the metal's reflectance and the glass's tint.
    metallic, roughness
        From 0 to 1. GGX's alpha is the square of the roughness.
    emission, strength
        It also gives the radiance ``emission * strength``. That leaves the default `Studio` on.
    normal_map
        An `ImageTexture` of tangent-space normals, in which green points up the picture.
    transmission
        The share of what is not metal that is glass.
    ior
        The index of refraction, which also sets how much the coat reflects.
    thin
        Whether the glass is a sheet, which does not bend light, or the surface of a solid.
    alpha_cutoff
        If given, the surface is opaque where the colour's opacity reaches this, and absent
        elsewhere. So 0 ignores the opacity.
    """

    _shown = (
        "color", "metallic", "roughness", "emission", "strength", "normal_map", "transmission",
        "ior", "thin", "alpha_cutoff",
    )  # fmt: skip
    metallic: float | Pattern
    roughness: float | Pattern
    emission: Texture | None
    strength: float
    normal_map: ImageTexture | None
    transmission: float | Pattern
    ior: float
    thin: bool
    alpha_cutoff: float | None

    def __init__(
        self,
        color: TextureLike = DEFAULT_COLOR,
        metallic: float | Pattern = 0,
        roughness: float | Pattern = 0.5,
        *,
        emission: TextureLike | None = None,
        strength: float = 1,
        normal_map: ImageTexture | None = None,
        transmission: float | Pattern = 0,
        ior: float = 1.5,
        thin: bool = True,
        alpha_cutoff: float | None = None,
    ) -> None:
        if not (normal_map is None or isinstance(normal_map, ImageTexture)):
            raise TypeError(f"normal_map must be a crt.ImageTexture, not {normal_map!r:.80}")
        self._set(
            strength=number("strength", strength, 0, BRIGHTEST),
            normal_map=normal_map,
            ior=number("ior", ior, 0.01, 100),
            thin=flag("thin", thin),
        )
        if normal_map is not None:
            self._add_map("normal_map", TextureRole.NORMAL_MAP, normal_map)
        red, green, blue = self._glow(emission)
        self._set(_emits=self.strength * max(red, green, blue) > 0)
        self._define(
            color,
            MaterialType.PRINCIPLED,
            self.ior,
            alpha=self._share("roughness", TextureRole.ROUGHNESS_MAP, roughness) ** 2,
            metallic=self._share("metallic", TextureRole.METALLIC_MAP, metallic),
            transmission=self._share("transmission", TextureRole.TRANSMISSION_MAP, transmission),
            emission=self.strength * self._emits,
            glow_red=red,
            glow_green=green,
            glow_blue=blue,
            thin=self.thin or abs(self.ior - 1) <= 1e-4,
            alpha_cutoff=self._cutoff(alpha_cutoff),
        )

    def _add_map(self, name: str, role: TextureRole, texture: Pattern) -> Linear:
        """Returns the factor that the texture is multiplied by."""
        self._set(_maps=(*self._maps, (role, texture)))
        factor = 1 if isinstance(texture, Checker) else texture.factor
        return one_color(f"the factor of {name}", factor, bright=True)

    def _share(self, name: str, role: TextureRole, value: Any) -> float:
        """Set an input from 0 to 1, and return the number that the record holds for it."""
        if not isinstance(value, (Checker, ImageTexture)):
            self._set(**{name: (share := number(name, value, 0, 1))})
            return share
        self._set(**{name: value})
        factor = self._add_map(name, role, value).rgba
        channel = value.channel if isinstance(value, ImageTexture) else None
        return number(f"the factor of {name}", factor[(channel or 0) % 3], 0, 1)

    def _glow(self, emission: Any) -> tuple[float, float, float]:
        """Set `emission`, and return the colour that the record holds for it."""
        if isinstance(emission, (Checker, ImageTexture)):
            self._set(emission=emission)
            return rgb_of(self._add_map("emission", TextureRole.EMISSION_MAP, emission))
        color = None if emission is None else one_color("emission", emission, bright=True)
        self._set(emission=color)
        return (0, 0, 0) if color is None else rgb_of(color)
