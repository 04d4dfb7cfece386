"""A glTF file's materials and textures."""

import io
import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import PIL.Image

from crt.files.gltf_document import Document, Json, extension
from crt.files.pbr import PbrMaterial, decoded
from crt.scene.checks.arguments import thread_count
from crt.scene.materials.pictures import open_picture
from crt.scene.materials.textures import ImageTexture

_WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_NEAREST = 9728
_FLIP_V = np.array([(1, 0, 0), (0, -1, 1), (0, 0, 1)])  # glTF's v runs down, and crt's runs up.
_SPECULAR_GLOSSINESS = "KHR_materials_pbrSpecularGlossiness"
_COAT = 0.04


def read_materials(document: Document, used: Iterable[int]) -> dict[int, PbrMaterial]:
    """The materials with these indices. Each picture is decoded once, and several at a time."""
    materials = {index: document.item("materials", index) for index in used}
    slots = {index: _texture_slots(material) for index, material in materials.items()}
    wanted = [_image_of(document, slot) for named in slots.values() for slot in named.values()]
    opened = {
        image: picture
        for image in dict.fromkeys(wanted)
        if (picture := _open(document, image)) is not None
    }
    readable = list(opened)
    with ThreadPoolExecutor(thread_count(None)) as pool:
        # Popping lets Pillow's copy of each picture go as soon as crt has its own.
        textures = pool.map(lambda image: decoded(opened.pop(image)), readable)
        pictures = dict(zip(readable, textures, strict=True))
    pbr_materials = {}
    for index, material in materials.items():
        maps = {
            name: _placed(document, slot, pictures[image])
            for name, slot in slots[index].items()
            if (image := _image_of(document, slot)) in pictures
        }
        pbr_materials[index] = _translated(document, material, maps)
    return pbr_materials


def _texture_slots(material: Json) -> dict[str, Json]:
    """The textures that crt draws. It traces occlusion itself, so it needs no texture for that."""
    base, older = material.get("pbrMetallicRoughness", {}), _older_model(material)
    slots = {
        "color": base.get("baseColorTexture") if older is None else older.get("diffuseTexture")
    }
    if not _is_unlit(material):
        slots |= {
            "metal": base.get("metallicRoughnessTexture") if older is None else None,
            "emission": material.get("emissiveTexture"),
            "normal": material.get("normalTexture"),
            "glass": extension(material, "KHR_materials_transmission").get("transmissionTexture"),
        }
    return {name: slot for name, slot in slots.items() if slot}


def _is_unlit(material: Json) -> bool:
    return "KHR_materials_unlit" in material.get("extensions", {})


def _older_model(material: Json) -> Json | None:
    """The settings of the specular-glossiness model, if the material has no others."""
    if material.get("pbrMetallicRoughness"):
        return None
    settings: Json | None = material.get("extensions", {}).get(_SPECULAR_GLOSSINESS)
    return settings


def _image_of(document: Document, slot: Json) -> Any:
    texture = document.item("textures", slot["index"])
    return texture.get("source", extension(texture, "EXT_texture_webp").get("source"))


def _open(document: Document, index: int | None) -> PIL.Image.Image | None:
    if index is None:
        document.dropped.append("a texture that has no image")
        return None
    image = document.item("images", index)
    try:
        data = (
            document.fetch(image["uri"]) if "uri" in image else document.view(image["bufferView"])
        )
        picture: PIL.Image.Image = open_picture(io.BytesIO(data))
        return picture
    except FileNotFoundError as error:
        document.dropped.append(f"a texture, as {error}")
    except PIL.UnidentifiedImageError:
        document.dropped.append(f"image {index}, which is not a raster image such as PNG or JPEG")
    return None


def _placed(document: Document, slot: Json, picture: ImageTexture) -> ImageTexture:
    texture = document.item("textures", slot["index"])
    sampler = document.item("samplers", texture["sampler"]) if "sampler" in texture else {}
    moved, matrix = extension(slot, "KHR_texture_transform"), None
    if moved:
        angle, (x, y) = moved.get("rotation", 0), moved.get("offset", (0, 0))
        cos, sin = math.cos(angle), math.sin(angle)
        matrix = np.array([(cos, sin, x), (-sin, cos, y), (0, 0, 1)]) * (
            *moved.get("scale", (1, 1)),
            1,
        )
        matrix = _FLIP_V @ matrix @ _FLIP_V
    return ImageTexture(
        picture,
        (_WRAPS[sampler.get("wrapS", 10497)], _WRAPS[sampler.get("wrapT", 10497)]),
        factor=max(slot.get("scale", 1), 0),
        uv_set=(slot | moved).get("texCoord", 0),
        transform=matrix,
        filter="nearest" if sampler.get("magFilter") == _NEAREST else "linear",
    )


def _translated(document: Document, material: Json, maps: dict[str, ImageTexture]) -> PbrMaterial:
    def setting(name: str, key: str, default: Any) -> Any:
        return extension(material, f"KHR_materials_{name}").get(key, default)

    base, packed = material.get("pbrMetallicRoughness", {}), maps.get("metal")
    strength = setting("emissive_strength", "emissiveStrength", 1)
    if material.get("emissiveTexture") and "emission" not in maps:
        strength = 0  # Without its texture, the whole surface would glow.
    cutoffs = {"OPAQUE": 0, "MASK": material.get("alphaCutoff", 0.5), "BLEND": None}
    pbr = PbrMaterial(
        color=tuple(base.get("baseColorFactor", (1, 1, 1, 1))),
        image=maps.get("color"),
        alpha_cutoff=cutoffs[material.get("alphaMode", "OPAQUE")],
        metallic=base.get("metallicFactor", 1),
        roughness=base.get("roughnessFactor", 1),
        transmission=setting("transmission", "transmissionFactor", 0),
        ior=setting("ior", "ior", 1.5) or math.inf,  # 0 stands for a coat that reflects all.
        thin=not setting("volume", "thicknessFactor", 0) > 0,
        emission=tuple(strength * x for x in material.get("emissiveFactor", (0, 0, 0))),
        unlit=_is_unlit(material),
        metallic_map=packed and packed._changed(channel="b"),
        roughness_map=packed and packed._changed(channel="g"),
        transmission_map=maps.get("glass"),
        emission_map=maps.get("emission"),
        normal_map=maps.get("normal"),
    )
    absorbs = min(setting("volume", "attenuationColor", (1,))) < 1
    if absorbs and not pbr.thin and setting("volume", "attenuationDistance", None):
        document.dropped.append("the attenuation of KHR_materials_volume")
    older = _older_model(material)
    return pbr if older is None else _from_specular_glossiness(document, pbr, older)


def _from_specular_glossiness(document: Document, pbr: PbrMaterial, older: Json) -> PbrMaterial:
    """Take as much metal as would reflect the specular colour."""
    *rgb, opacity = older.get("diffuseFactor", (1, 1, 1, 1))
    if "specularGlossinessTexture" in older:
        document.dropped.append(f"the specular texture of {_SPECULAR_GLOSSINESS}")
        return replace(pbr, color=(*rgb, opacity), metallic=0, roughness=0.5)
    specular = np.array(older.get("specularFactor", (1, 1, 1)), float)
    diffuse = np.multiply(rgb, 1 - specular.max())
    shine = np.maximum(specular - _COAT, 0) / (1 - _COAT)
    metallic = 0 if pbr.image else shine.max() / max((shine + diffuse).max(), 1e-9)
    color = rgb if pbr.image else (shine + diffuse / (1 - _COAT)).tolist()
    roughness = 1 - older.get("glossinessFactor", 1)
    return replace(pbr, color=(*color, opacity), metallic=metallic, roughness=roughness)
