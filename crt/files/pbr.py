"""From the materials of OBJ and glTF files, and of trimesh, to `Principled` and `Unlit`."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from crt.files.source import TEXTURE_FORMATS
from crt.scene.materials.color import decode_srgb, linear
from crt.scene.materials.models import Material, Unlit
from crt.scene.materials.pictures import large_pictures
from crt.scene.materials.principled import Principled
from crt.scene.materials.textures import ImageTexture

_MTL_MIRROR_MODELS = (3, 5)
_MTL_GLASS_MODELS = (4, 6, 7, 9)
# trimesh's stand-in for the texture of a mesh that has texture coordinates and no material.
_PLACEHOLDER_TEXELS = bytes([100, 100, 100, 255] * 4)
_WITHIN_PILLOWS_LIMIT = 1 << 26  # texels


@dataclass(frozen=True)
class PbrMaterial:
    """A file's material in glTF's metallic-roughness terms, before it meets a mesh.

    Its colours are linear, and each texture multiplies its input.
    """

    color: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    image: ImageTexture | PIL.Image.Image | None = None
    alpha_cutoff: float | None = None
    metallic: float = 0.0
    roughness: float = 0.4
    transmission: float = 0.0
    ior: float = 1.5
    thin: bool = True
    emission: tuple[float, ...] = (0.0, 0.0, 0.0)
    unlit: bool = False
    metallic_map: ImageTexture | None = None
    roughness_map: ImageTexture | None = None
    transmission_map: ImageTexture | None = None
    emission_map: ImageTexture | None = None
    normal_map: ImageTexture | None = None

    @cached_property
    def _color_map(self) -> ImageTexture | None:
        return decoded(self.image) if isinstance(self.image, PIL.Image.Image) else self.image

    @cached_property
    def textures(self) -> list[ImageTexture]:
        maps = self.metallic_map, self.roughness_map, self.transmission_map, self.emission_map
        return [texture for texture in (self._color_map, self.normal_map, *maps) if texture]

    @cached_property
    def plain(self) -> Material:
        """The material without its textures."""
        return self._build(False)

    @cached_property
    def textured(self) -> Material:
        """The material for a mesh with texture coordinates."""
        return self._build(True)

    def material(self, has_uv: bool, colors: NDArray[Any] | None = None) -> Material:
        """For a mesh whose vertices may have linear `colors`, which multiply the colour."""
        if colors is None:
            return self.textured if has_uv else self.plain
        return self._build(has_uv, colors)

    def tinted(self, colors: NDArray[Any]) -> NDArray[np.float64]:
        """Linear RGB or RGBA values times `color`, as RGBA."""
        rgba = np.full((*colors.shape[:-1], 4), self.color, np.float64)
        rgba[..., : colors.shape[-1]] *= colors
        rgba[..., 3] *= (self.alpha_cutoff or 0) <= 1  # No opacity reaches a higher cutoff.
        return rgba.clip(0, 1)

    def _build(self, has_uv: bool, colors: NDArray[Any] | None = None) -> Material:
        def times(texture: ImageTexture | None, factor: Any) -> Any:
            return texture._changed(factor=factor) if texture and has_uv else factor

        rgba: Any
        if colors is None and self.color[3] == 1 and (self.alpha_cutoff or 0) <= 1:
            rgba = tuple(map(_fraction, self.color[:3]))  # This is far quicker than an array.
        else:
            rgba = self.tinted(np.ones(4) if colors is None else colors)
        color = times(self._color_map, linear(rgba))
        cutoff = None if self.alpha_cutoff is None else _fraction(self.alpha_cutoff)
        if self.unlit:
            return Unlit(color, alpha_cutoff=cutoff)
        strength, emission = max(self.emission), None
        if strength > 0 and (has_uv or not self.emission_map):
            glow = tuple(max(x, 0) / strength for x in self.emission)
            emission = times(self.emission_map, linear(glow))
        return Principled(
            color,
            times(self.metallic_map, _fraction(self.metallic)),
            times(self.roughness_map, _fraction(self.roughness)),
            emission=emission,
            strength=1 if emission is None else strength,
            normal_map=self.normal_map if has_uv else None,
            transmission=times(self.transmission_map, _fraction(self.transmission)),
            ior=min(max(self.ior, 0.01), 100),
            thin=self.thin,
            alpha_cutoff=cutoff,
        )


def _fraction(value: float) -> float:
    return min(max(float(value), 0.0), 1.0)


def decoded(image: PIL.Image.Image) -> ImageTexture:
    """A texture of an opened picture. Several threads may decode at once."""
    if image.format is not None and image.format not in TEXTURE_FORMATS:
        raise ValueError(f"a texture is in {image.format} format; convert it to PNG or JPEG")
    try:
        is_large = image.width * image.height > _WITHIN_PILLOWS_LIMIT
        with large_pictures() if is_large else nullcontext():
            image.load()
    except OSError as error:
        raise ValueError(f"a texture is damaged: {error}") from error
    if image.mode == "F":  # Floats are linear light, of which a surface reflects at most 1.
        return ImageTexture(linear(np.nan_to_num(np.asarray(image)).clip(0, 1)[..., None]))
    return ImageTexture(image)


def from_trimesh_material(
    material: Any, decode: Callable[[Any], ImageTexture]
) -> PbrMaterial | None:
    """Translate a trimesh material. None means that it says nothing."""
    if hasattr(material, "baseColorFactor"):
        return _from_pbr(material, decode)
    if not hasattr(material, "diffuse"):
        return None
    image = material.image
    is_made_up = image is not None and image.size == (2, 2) and image.format is None
    if is_made_up and image.tobytes() == _PLACEHOLDER_TEXELS:
        return None
    statements = {**material.kwargs, "kd": material.diffuse[:3] / 255}
    if "map_ke" in statements:  # trimesh does not read it.
        statements["ke"] = 0
    return from_mtl(material.name, statements, {"map_kd": decode(image)} if image else {})


def _from_pbr(material: Any, decode: Callable[[Any], ImageTexture]) -> PbrMaterial:
    def given(name: str, default: Any) -> Any:
        value = getattr(material, name)
        return default if value is None else value

    def texture(name: str, channel: str | None = None) -> ImageTexture | None:
        image = getattr(material, name)
        return None if image is None else ImageTexture(decode(image), channel=channel)

    cutoffs = {"OPAQUE": 0, "MASK": given("alphaCutoff", 0.5), "BLEND": None}
    return PbrMaterial(
        color=tuple(given("baseColorFactor", np.full(4, 255)) / 255),
        image=texture("baseColorTexture"),
        alpha_cutoff=cutoffs[given("alphaMode", "OPAQUE")],
        metallic=given("metallicFactor", 1),
        roughness=given("roughnessFactor", 1),
        emission=tuple(given("emissiveFactor", (0, 0, 0))),
        metallic_map=texture("metallicRoughnessTexture", "b"),
        roughness_map=texture("metallicRoughnessTexture", "g"),
        emission_map=texture("emissiveTexture"),
        normal_map=texture("normalTexture"),
    )


def from_mtl(
    name: str, statements: Mapping[str, Any], maps: Mapping[str, ImageTexture]
) -> PbrMaterial:
    """From the numbers and the textures of an MTL material, each under its lower-case keyword."""

    def values(key: str, default: float, count: int = 1) -> NDArray[np.float64]:
        try:
            given = np.array(statements.get(key, default), np.float64)
        except ValueError:
            raise ValueError(f"material {name!r} has a bad {key!r} line") from None
        return np.resize(given, count)

    # Exporters disagree on which way Tr runs, and none means an invisible model by it.
    transparency = values("tr", 0)[0]
    opacity = values("d", 1 - transparency if transparency < 1 else 1)[0]
    # They also write any number, 0 included, beside the texture that replaces it.
    rgb = np.ones(3) if "map_kd" in maps else decode_srgb(values("kd", 0.4, 3).clip(0, 1))
    emission, shininess = values("ke", 0, 3), max(values("ns", 76)[0], 0)
    pbr = PbrMaterial(
        color=(*rgb, opacity),
        image=maps.get("map_kd"),
        metallic=1 if "map_pm" in maps else values("pm", 0)[0],
        # Walter et al. 2007 match a Phong exponent to a microfacet alpha, which is roughness².
        roughness=1 if "map_pr" in maps else values("pr", (2 / (shininess + 2)) ** 0.25)[0],
        emission=(1, 1, 1) if "map_ke" in maps and not emission.any() else tuple(emission),
        metallic_map=maps.get("map_pm"),
        roughness_map=maps.get("map_pr"),
        emission_map=maps.get("map_ke"),
        normal_map=maps.get("norm"),
    )
    model, ior = values("illum", 2)[0], values("ni", 1)[0]
    if model in _MTL_GLASS_MODELS and ior > 1 and opacity < 0.5 and "map_kd" not in maps:
        return replace(pbr, color=(1, 1, 1, 1), transmission=1, ior=ior, thin=False, roughness=0)
    if model in _MTL_MIRROR_MODELS and rgb.max() < 0.05 and "ks" in statements:
        return replace(pbr, color=(*decode_srgb(values("ks", 1, 3)), opacity), metallic=1)
    return pbr
