"""What surfaces are made of."""

import functools
import math
from typing import Any, Self

from crt.kernel.records import MATERIAL_DTYPE, MaterialType, TextureRole, make_record
from crt.scene.checks.arguments import flag, number
from crt.scene.checks.frozen import Frozen
from crt.scene.materials.color import BRIGHTEST, ColorLike, Linear, to_linear
from crt.scene.materials.custom import NoColor, is_custom
from crt.scene.materials.textures import Checker, ImageTexture, Pattern

type Texture = Linear | Checker | ImageTexture
type TextureLike = ColorLike | Checker | ImageTexture

DEFAULT_COLOR = (0.36, 0.61, 0.84)


@functools.lru_cache(256)
def _record_of(type: MaterialType, ior: float, **parameters: float) -> tuple[float, ...]:
    """Like materials share one record, which lets a list of them be packed quickly."""
    return make_record(MATERIAL_DTYPE, type=type, ior=ior, **parameters)


class Material(Frozen):
    """The base of all materials. A colour's fourth channel is its opacity.

    For a tracer of your own, subclass it and give it any attributes. A shape carries such a
    material and `Hit.material` returns it, but `render` refuses it.
    """

    color: Texture = NoColor()  # type: ignore[assignment]
    _record: tuple[float, ...]  # the kernel's MaterialRecord
    _emits = False
    _maps: tuple[tuple[TextureRole, Pattern], ...] = ()  # the textures of its other inputs

    def _define(self, color: Any, type: MaterialType, ior: float = 1, **parameters: float) -> None:
        """`parameters` are further fields of the record."""
        attributes = self.__dict__
        attributes["_record"] = _record_of(type, ior, **parameters)
        attributes["color"] = self._texture("color", color)

    def _texture(self, name: str, color: Any) -> Texture:
        if type(color) is Linear and not color.above_one:
            return color
        if isinstance(color, ImageTexture):
            to_linear(f"the factor of {name}", color.factor, bright=isinstance(self, Emissive))
        if isinstance(color, (Checker, ImageTexture)):
            return color
        return to_linear(name, color, bright=isinstance(self, Emissive))

    def _cutoff(self, value: float | None) -> float:
        """Set `alpha_cutoff`, and return it as the record holds it."""
        cutoff = None if value is None else number("alpha_cutoff", value, 0, 1)
        self._set(alpha_cutoff=cutoff)
        return -1 if cutoff is None else cutoff

    def _recolored(self, color: Any, name: str = "color") -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, color=self._texture(name, color))
        return twin

    def __setattr__(self, name: str, value: object) -> None:
        """Only the attributes that a user's subclass adds can be set."""
        builtin = type(self).__module__.startswith(f"{__package__}.")
        if builtin or (not is_custom(self) and name in self._shown):
            super().__setattr__(name, value)
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        super().__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        if is_custom(self):
            return self is other
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((self._record, self.color if isinstance(self.color, Linear) else None))


class Diffuse(Material):
    """A matte, Lambertian surface."""

    _shown = ("color",)

    def __init__(self, color: TextureLike = DEFAULT_COLOR) -> None:
        self._define(color, MaterialType.DIFFUSE)


class _Glossy(Material):
    _shown: tuple[str, ...] = ("color", "roughness")
    roughness: float

    def _alpha(self, roughness: float) -> float:
        self._set(roughness=number("roughness", roughness, 0, 1))
        return self.roughness**2


class Plastic(_Glossy):
    """A diffuse colour under a clear coat, whose `roughness` runs from 0 to 1."""

    def __init__(self, color: TextureLike = DEFAULT_COLOR, roughness: float = 0.4) -> None:
        self._define(color, MaterialType.PLASTIC, alpha=self._alpha(roughness))


class Metal(_Glossy):
    """A conductor: GGX with alpha = roughness², and Schlick's Fresnel term from `color`."""

    def __init__(self, color: TextureLike = 0.9, roughness: float = 0) -> None:
        self._define(color, MaterialType.METAL, alpha=self._alpha(roughness))


class Glass(_Glossy):
    """A dielectric with the exact Fresnel term. `color` tints light at each refraction.

    `ior` is the index inside over the index outside, and may be below 1: a bubble in glass is
    ``Glass(ior=1/1.5)``.
    """

    _shown = ("ior", "color", "roughness")
    ior: float

    def __init__(self, ior: float = 1.5, color: TextureLike = 1, roughness: float = 0) -> None:
        self._set(ior=number("ior", ior, 0.01, 100))
        bends_light = abs(self.ior - 1) > 1e-4
        self._define(
            color, MaterialType.GLASS, self.ior, alpha=self._alpha(roughness) * bends_light
        )


class Emissive(Material):
    """Gives radiance ``color * strength``, and reflects nothing.

    With ``two_sided=False`` only its front, which is a solid's outside, gives light.
    """

    _shown = ("color", "strength", "two_sided")
    strength: float
    two_sided: bool

    def __init__(self, color: TextureLike = 1, strength: float = 1, two_sided: bool = True) -> None:
        self._set(strength=number("strength", strength, 0, BRIGHTEST))
        self._set(_emits=self.strength > 0, two_sided=flag("two_sided", two_sided))
        self._define(
            color, MaterialType.EMISSIVE, emission=self.strength, one_sided=not self.two_sided
        )


class Unlit(Material):
    """Shows its colour whatever the light, and lights nothing. It suits scans with baked light.

    `alpha_cutoff` is as for `Principled`.
    """

    _shown = ("color", "alpha_cutoff")
    _emits = True
    alpha_cutoff: float | None

    def __init__(
        self, color: TextureLike = DEFAULT_COLOR, *, alpha_cutoff: float | None = None
    ) -> None:
        self._define(color, MaterialType.UNLIT, emission=1, alpha_cutoff=self._cutoff(alpha_cutoff))


class Phong(Material):
    """The classic model.

    Under ``"whitted"`` shading it shows ``ambient*color + reflectivity*mirror`` and, for each
    light, ``L*(diffuse*color*N·L + specular*(R·V)^shininess)``. Under ``"path"`` it is the
    nearest mix of plastic and mirror that gains no energy.
    """

    _shown = ("color", "ambient", "diffuse", "specular", "shininess", "reflectivity")
    ambient: float
    diffuse: float
    specular: float
    shininess: float
    reflectivity: float

    def __init__(
        self,
        color: TextureLike = DEFAULT_COLOR,
        ambient: float = 0.1,
        diffuse: float = 0.9,
        specular: float = 0.5,
        shininess: float = 32,
        reflectivity: float = 0,
    ) -> None:
        self._set(
            ambient=number("ambient", ambient, 0, 1000),
            diffuse=number("diffuse", diffuse, 0, 1000),
            specular=number("specular", specular, 0, 1000),
            shininess=number("shininess", shininess, 0, 1e6),
            reflectivity=number("reflectivity", reflectivity, 0, 1),
        )
        # A lobe about the mirror direction is as wide as one about the half vector with four
        # times the exponent, and Walter et al. (2007) match that exponent to an alpha.
        alpha = math.sqrt(2 / (4 * self.shininess + 2))
        terms = {name: getattr(self, name) for name in self._shown[1:]}
        self._define(color, MaterialType.PHONG, alpha=alpha, **terms)


class Ghost(Material):
    """A see-through skin for figures, of which only each shape's nearest layer shows.

    It casts and takes no shadow, and outlines, channels and queries pass through it.
    """

    _shown = ("color", "opacity")
    opacity: float

    def __init__(self, color: TextureLike = DEFAULT_COLOR, opacity: float = 0.3) -> None:
        self._set(opacity=number("opacity", opacity, 0, 1))
        self._define(color, MaterialType.GHOST, alpha=self.opacity)


_DEFAULT = Plastic(roughness=0.5)
Material._record = _DEFAULT._record  # lets a scene pack custom materials, which it never renders


def styled(material: Any, color: Any, name: str = "color") -> Material:
    """What a shape's `material` and `color` arguments come to."""
    if material is None:
        material = _DEFAULT
    elif not isinstance(material, Material):
        raise TypeError(
            f"material must be one such as crt.Diffuse(color), not {material!r:.80}; pass a bare "
            "colour as color="
        )
    elif is_custom(material):
        if color is not None:
            raise TypeError(f"{name} cannot recolour {type(material).__name__}, your own material")
        return _DEFAULT._replace(_stands_for=material)
    result: Material = material if color is None else material._recolored(color, name)
    return result
