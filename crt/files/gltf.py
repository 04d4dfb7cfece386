"""glTF and GLB. trimesh decodes the buffers and nodes; what it drops is taken from the JSON."""

from __future__ import annotations

import io
import json
import struct
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from crt.files.finishes import Finish, finish_of
from crt.files.meshes import arranged, convert, not_empty, parse_scene
from crt.files.source import Source, as_text
from crt.scene.materials.color import linear
from crt.scene.shapes.group import Group
from crt.scene.shapes.shape import Shape

Json = dict[str, Any]

# Extensions that a file may require without changing where its triangles are.
_HARMLESS_EXTENSIONS = ("KHR_materials_", "KHR_texture_", "KHR_lights_", "EXT_texture_")
_POINTS, _LINES, _TRIANGLES, _STRIP = 0, 1, 4, 5
# trimesh passes attributes with such names through untouched.
_UV, _COLOR = "_CRT_UV", "_CRT_COLOR"


def read_gltf(source: Source) -> Group:
    """Read the default scene of a glTF 2 file, at rest, with its materials."""
    document, binary = _split(source.read_bytes())
    _check_supported(document)
    _check_nodes(document.get("nodes", []))
    companions = _fetch_companions(source, document, binary)
    _prepare_materials(document)
    for mesh in document.get("meshes", []):
        for primitive in mesh["primitives"]:
            _prepare_primitive(primitive, document)
    for node in document.get("nodes", []):
        node.pop("camera", None)  # trimesh would drop the node and everything under it.
    scene = parse_scene(json.dumps(document).encode(), "gltf", companions)
    finishes: dict[str, Finish] = {}

    def shape_of(geometry: Any) -> Shape:
        material = getattr(getattr(geometry, "visual", None), "material", None)
        if material is None:
            colors = getattr(geometry, "colors", None) if not hasattr(geometry, "faces") else None
            has_colors = colors is not None and len(colors) == len(geometry.vertices)
            return convert(geometry, None, {"color": linear(_unit(colors))} if has_colors else {})
        described = document["materials"][int(material.name)]
        if material.name not in finishes:
            finishes[material.name] = _finish(material, described, source)
        return _painted_mesh(geometry, finishes[material.name], described)

    return not_empty(arranged(scene, shape_of))


def _split(data: bytes) -> tuple[Json, bytes]:
    """Return the JSON document and, for a GLB file, the binary chunk."""
    binary = b""
    if data.startswith(b"glTF"):
        length, json_length = struct.unpack_from("<II", data, 8)
        if length > len(data):
            raise ValueError(f"the file is cut short: it has {len(data)} of its {length} bytes")
        data, binary = data[20 : 20 + json_length], data[28 + json_length : length]
    try:
        return json.load(as_text(io.BytesIO(data))), binary
    except json.JSONDecodeError as error:
        raise ValueError(f"the file is cut short or not glTF 2 ({error})") from error


def _check_supported(document: Json) -> None:
    version = str(document.get("asset", {}).get("version", "2.0"))
    if not version.startswith("2"):
        raise ValueError(f"this is glTF {version}; export it as glTF 2")
    required = [*document.get("extensionsRequired", [])]
    required += set(document.get("extensionsUsed", [])) & {"EXT_mesh_gpu_instancing"}
    for name in required:
        if not name.startswith(_HARMLESS_EXTENSIONS):
            raise ValueError(f"crt does not read the extension {name}; export the model without it")


def _check_nodes(nodes: list[Json]) -> None:
    """Refuse a graph that is not a forest."""
    children = [child for node in nodes for child in node.get("children", [])]
    if len(set(children)) < len(children):
        raise ValueError("a node has two parents")
    reached = list(set(range(len(nodes))) - set(children))
    if not all(0 <= child < len(nodes) for child in children):
        raise ValueError("a node has a child that the file lacks")
    for index in reached:
        reached += nodes[index].get("children", [])
    if len(reached) < len(nodes):
        raise ValueError("a node is its own ancestor")


def _fetch_companions(source: Source, document: Json, binary: bytes) -> dict[str, bytes]:
    companions = {}
    for kind in ("buffers", "images"):
        for index, item in enumerate(document.get(kind, [])):
            uri = item.get("uri", "")
            if uri.startswith("data:") or "bufferView" in item:
                continue
            if kind == "buffers":
                data: bytes | None = source.companion(unquote(uri)) if uri else binary
                if data is None or len(data) < item["byteLength"]:
                    raise ValueError(f"buffer {uri or index!r} is cut short")
            else:
                data = source.texture(unquote(uri))
            item["uri"] = f"{kind} {index}"
            if data is not None:
                companions[item["uri"]] = data
    return companions


def _prepare_materials(document: Json) -> None:
    """Name materials by their index, and add a white one for meshes that have only colours."""
    materials = document.setdefault("materials", [])
    materials.append({"pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 0.4}})
    for index, material in enumerate(materials):
        material["name"] = str(index)
        old = material.get("extensions", {}).pop("KHR_materials_pbrSpecularGlossiness", None)
        if old is not None:
            material["pbrMetallicRoughness"] = {
                "baseColorFactor": old.get("diffuseFactor", [1, 1, 1, 1]),
                "metallicFactor": 0,
                "roughnessFactor": 1 - old.get("glossinessFactor", 1),
                **({"baseColorTexture": old["diffuseTexture"]} if "diffuseTexture" in old else {}),
            }


def _prepare_primitive(primitive: Json, document: Json) -> None:
    mode, attributes = primitive.get("mode", _TRIANGLES), primitive["attributes"]
    if mode not in (_POINTS, _LINES, _TRIANGLES, _STRIP):
        raise ValueError(f"crt does not read primitives of mode {mode}; export them as triangles")
    primitive.pop("extensions", None)
    for index in [
        *attributes.values(),
        *([primitive["indices"]] if "indices" in primitive else []),
    ]:
        accessor = document["accessors"][index]
        if "sparse" in accessor or "bufferView" not in accessor:
            raise ValueError(f"accessor {index} is sparse or compressed; export it as plain data")
    if mode in (_POINTS, _LINES):
        return
    if "COLOR_0" in attributes:
        attributes[_COLOR] = attributes.pop("COLOR_0")
        primitive.setdefault("material", len(document["materials"]) - 1)
    if "material" in primitive:
        texture = _color_texture(document["materials"][primitive["material"]])
        name = f"TEXCOORD_{_texture_transform(texture).get('texCoord', texture.get('texCoord', 0))}"
        if name in attributes:
            attributes[_UV] = attributes[name]
    attributes.pop("TEXCOORD_0", None)


def _color_texture(material: Json) -> Json:
    return dict(material.get("pbrMetallicRoughness", {}).get("baseColorTexture", {}))


def _texture_transform(texture: Json) -> Json:
    return dict(texture.get("extensions", {}).get("KHR_texture_transform", {}))


def _finish(material: Any, described: Json, source: Source) -> Finish:
    def extension(name: str, key: str, default: float) -> float:
        settings = described.get("extensions", {}).get(f"KHR_materials_{name}", {})
        return float(settings.get(key, default))

    finish = finish_of(material) or Finish()
    if _color_texture(described) and finish.image is None:
        source.warn(f"material {material.name} is drawn without its texture, which is unreadable")
    strength = extension("emissive_strength", "emissiveStrength", 1)
    return replace(
        finish,
        # trimesh rounds this to 8 bits, too few for dark linear colours.
        color=tuple(described.get("pbrMetallicRoughness", {}).get("baseColorFactor", finish.color)),
        transmission=extension("transmission", "transmissionFactor", 0),
        ior=extension("ior", "ior", 1.5) or 1.5,
        emission=tuple(strength * channel for channel in finish.emission),
    )


def _painted_mesh(geometry: Any, finish: Finish, described: Json) -> Shape:
    attributes, colors = geometry.vertex_attributes, {}
    if _UV in attributes:
        geometry.visual.uv = _uv(attributes[_UV], _texture_transform(_color_texture(described)))
    if _COLOR in attributes:
        given = _unit(attributes[_COLOR])
        rgba = np.pad(given, [(0, 0), (0, 4 - given.shape[1])], constant_values=1)
        colors["color"] = linear(finish.tinted(rgba))
    return convert(geometry, finish, colors)


def _uv(stored: NDArray[Any], transform: Json) -> NDArray[np.float64]:
    """Apply KHR_texture_transform, then turn v to run upwards."""
    u, v = (_unit(stored) * transform.get("scale", 1)).T
    angle = transform.get("rotation", 0)
    shift_u, shift_v = transform.get("offset", (0, 0))
    cos, sin = np.cos(angle), np.sin(angle)
    return np.column_stack([cos * u + sin * v + shift_u, 1 - (cos * v - sin * u + shift_v)])


def _unit(values: Any) -> NDArray[np.float64]:
    """Undo glTF's packing of the range 0 to 1 into whole numbers."""
    scale = np.iinfo(values.dtype).max if values.dtype.kind in "iu" else 1
    return np.asarray(values, np.float64) / scale
