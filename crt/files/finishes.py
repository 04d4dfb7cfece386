"""From the materials of OBJ and glTF files to the nearest of crt's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageStat
from numpy.typing import NDArray

from crt.files.source import TEXTURE_FORMATS
from crt.scene.materials.color import decode_srgb, encode_srgb, linear
from crt.scene.materials.models import Emissive, Glass, Material, Metal, Plastic
from crt.scene.materials.pictures import large_pictures
from crt.scene.materials.textures import ImageTexture

# glTF's default is a fully rough metal, which viewers show as plain matte paint.
_ROUGHEST_METAL = 0.9
_MTL_MIRROR_MODELS = (3, 5)
_MTL_GLASS_MODELS = (4, 6, 7, 9)
# trimesh's stand-in for the texture of a mesh that has texture coordinates and no material.
_PLACEHOLDER_TEXELS = bytes([100, 100, 100, 255] * 4)


@dataclass(frozen=True)
class Finish:
    """A surface in glTF's terms, with linear colours. `image` is multiplied by `color`."""

    color: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    image: PIL.Image.Image | None = None
    alpha_mode: str = "BLEND"
    alpha_cutoff: float = 0.5
    metallic: float = 0.0
    roughness: float = 0.4
    transmission: float = 0.0
    ior: float = 1.5
    emission: tuple[float, ...] = (0.0, 0.0, 0.0)

    def tinted(self, rgba: NDArray[Any]) -> NDArray[np.float64]:
        """Multiply linear RGBA values by `color`, and apply `alpha_mode`."""
        result: NDArray[np.float64] = np.clip(rgba * np.array(self.color), 0, 1)
        if self.alpha_mode == "MASK":
            result[..., 3] = result[..., 3] >= self.alpha_cutoff
        elif self.alpha_mode == "OPAQUE":
            result[..., 3] = 1
        return result

    @cached_property
    def plain(self) -> Material:
        """The material without its texture."""
        # An emitter reflects nothing, so a faint glow is better dropped than the colour under it.
        strength = max(self.emission)
        if strength > 0 and strength >= max(self.color[:3]) and self.image is None:
            return Emissive(linear(np.clip(self.emission, 0, None) / strength), strength)
        return self._material(linear(self.tinted(np.ones(4))))

    @cached_property
    def textured(self) -> Material:
        """The material for a mesh with texture coordinates. Meshes share one decoded image."""
        if self.image is None:
            return self.plain
        levels = np.arange(256) / 255
        table = self.tinted(np.column_stack([decode_srgb(levels)] * 3 + [levels]))
        table[:, :3] = encode_srgb(table[:, :3])
        lookup = np.rint(255 * table.T).astype(int).ravel().tolist()
        texels = np.asarray(as_rgba(self.image).point(lookup))
        return self._material(
            ImageTexture(texels[..., :3] if texels[..., 3].min() == 255 else texels)
        )

    def _material(self, color: Any) -> Material:
        roughness = min(max(self.roughness, 0.0), 1.0)
        if self.transmission >= 0.5:
            return Glass(self.ior, color, roughness)
        if self.metallic >= 0.5 and roughness < _ROUGHEST_METAL:
            return Metal(color, roughness)
        return Plastic(color, roughness)


def finish_of(material: Any) -> Finish | None:
    """Translate a trimesh material. None means that it says nothing."""
    if hasattr(material, "baseColorFactor"):
        return _from_pbr(material)
    if not hasattr(material, "diffuse"):
        return None
    image = material.image
    is_made_up = image is not None and image.size == (2, 2) and image.format is None
    return None if is_made_up and image.tobytes() == _PLACEHOLDER_TEXELS else _from_mtl(material)


def _from_pbr(material: Any) -> Finish:
    metallic, roughness = (
        1.0 if factor is None else factor
        for factor in (material.metallicFactor, material.roughnessFactor)
    )
    if material.metallicRoughnessTexture is not None:
        _, green, blue, _ = PIL.ImageStat.Stat(as_rgba(material.metallicRoughnessTexture)).mean
        metallic, roughness = metallic * blue / 255, roughness * green / 255
    finish = Finish(
        image=material.baseColorTexture,
        alpha_mode=material.alphaMode or "OPAQUE",
        alpha_cutoff=0.5 if material.alphaCutoff is None else material.alphaCutoff,
        metallic=metallic,
        roughness=roughness,
    )
    if material.baseColorFactor is not None:
        finish = replace(finish, color=tuple(material.baseColorFactor / 255))
    if material.emissiveFactor is not None and material.emissiveTexture is None:
        finish = replace(finish, emission=tuple(material.emissiveFactor))
    return finish


def _from_mtl(material: Any) -> Finish:
    def values(key: str, default: float, count: int = 1) -> NDArray[np.float64]:
        try:
            given = np.array(material.kwargs.get(key, default), np.float64)
        except ValueError:
            raise ValueError(f"material {material.name!r} has a bad {key!r} line") from None
        return np.resize(given, count)

    # Exporters disagree on which way Tr runs, and none means an invisible model by it.
    transparency = values("tr", 0)[0]
    opacity = values("d", 1 - transparency if transparency < 1 else 1)[0]
    # They also write any Kd, black included, beside the texture that replaces it.
    rgb = np.ones(3) if material.image is not None else decode_srgb(material.diffuse[:3] / 255)
    shininess = max(values("ns", 76)[0], 0)
    finish = Finish(
        color=(*rgb, opacity),
        image=material.image,
        metallic=values("pm", 0)[0],
        # Walter et al. 2007 match a Phong exponent to a microfacet alpha, which is roughness².
        roughness=values("pr", (2 / (shininess + 2)) ** 0.25)[0],
        emission=tuple(values("ke", 0, 3) * ("map_ke" not in material.kwargs)),
    )
    model, ior = values("illum", 2)[0], values("ni", 1)[0]
    if model in _MTL_GLASS_MODELS and ior > 1 and opacity < 0.5 and material.image is None:
        return replace(finish, color=(1, 1, 1, 1), transmission=1, ior=ior, roughness=0)
    if model in _MTL_MIRROR_MODELS and rgb.max() < 0.05 and "ks" in material.kwargs:
        return replace(finish, color=(*decode_srgb(values("ks", 1, 3)), opacity), metallic=1)
    return finish


def as_rgba(image: PIL.Image.Image) -> PIL.Image.Image:
    """Decode a texture to 8-bit RGBA."""
    if image.format is not None and image.format not in TEXTURE_FORMATS:
        raise ValueError(f"a texture is in {image.format} format; convert it to PNG or JPEG")
    try:
        with large_pictures():
            image.load()
        if image.mode.startswith("I;16"):  # Pillow would clip these to 255, not scale them.
            image = PIL.Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        elif image.mode == "F":  # Floats are linear light from 0 to 1.
            shown = encode_srgb(np.clip(np.nan_to_num(np.asarray(image)), 0, 1))
            image = PIL.Image.fromarray(np.rint(255 * shown).astype(np.uint8))
        return image.convert("RGBA")
    except OSError as error:
        raise ValueError(f"a texture is damaged: {error}") from error
