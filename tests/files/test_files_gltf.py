import base64
import io
import json
import struct

import numpy as np
import PIL.Image
import pytest
from test_files import assert_refused, color_at, hits_from_above, write
from test_files_meshes import BLUE, RED, red_over_blue

import crt

# A triangle that faces +z; its texture coordinates, packed; and its linear colours.
BUFFER = (
    np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)], "<f4").tobytes()
    + np.array([(0, 65535), (65535, 65535), (0, 0)], "<u2").tobytes()
    + np.array([(0.21586, 0.002, 1)] * 3, "<f4").tobytes()
)


def data_uri(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


def document(material=None, attributes=None, **changes):
    def accessor(offset, component, kind):
        layout = {"byteOffset": offset, "componentType": component, "type": kind}
        return {"bufferView": 0, "count": 3, **layout}

    primitive = {"attributes": {"POSITION": 0, **(attributes or {})}}
    return {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": data_uri(BUFFER), "byteLength": len(BUFFER)}],
        "bufferViews": [{"buffer": 0, "byteLength": len(BUFFER)}],
        "accessors": [
            accessor(0, 5126, "VEC3"),
            accessor(36, 5123, "VEC2"),
            accessor(48, 5126, "VEC3"),
        ],
        "meshes": [{"primitives": [{**primitive, "material": 0} if material else primitive]}],
        "materials": [material] if material else [],
        "nodes": [{"mesh": 0}],
        "scenes": [{"nodes": [0]}],
        **changes,
    }


def gltf(folder, *arguments, **changes):
    return write(folder, "a.gltf", json.dumps(document(*arguments, **changes)))


def with_extensions(**settings):
    return {"extensions": {f"KHR_materials_{name}": value for name, value in settings.items()}}


def textured(folder, uri, **texture):
    material = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, **texture}}}
    attributes = {f"TEXCOORD_{texture.get('texCoord', 0)}": 1}
    return gltf(folder, material, attributes, textures=[{"source": 0}], images=[{"uri": uri}])


def test_a_mirrored_child_is_placed_and_keeps_its_outside(tmp_path):
    camera = {"type": "perspective", "perspective": {"yfov": 1, "aspectRatio": 1, "znear": 1}}
    parent = {"translation": [2, 0, 0], "children": [1], "camera": 0}
    path = gltf(tmp_path, nodes=[parent, {"scale": [-1, 1, 1], "mesh": 0}], cameras=[camera])
    loaded = crt.load(path)
    np.testing.assert_allclose(loaded.bounds, [(1, 0, 0), (2, 1, 0)], atol=1e-6)
    assert hits_from_above(loaded, (1.8, 0.2)).front_face.tolist() == [True]


def test_a_mesh_used_twice_is_instanced_and_a_hidden_one_is_skipped(tmp_path):
    nodes = [{"mesh": 0}, {"mesh": 0, "scale": [-1, 1, 1]}, {"mesh": 0, "scale": [0, 0, 0]}]
    loaded = crt.load(gltf(tmp_path, nodes=nodes, scenes=[{"nodes": [0, 1, 2]}]))
    hits = hits_from_above(loaded, (0.2, 0.2), (-0.2, 0.2))
    assert loaded.member_of(hits.primitive_id).tolist() == [0, 1]
    assert loaded[0].shape is loaded[1].shape
    assert hits.front_face.all()


def test_colours_are_linear(tmp_path):
    material = {"pbrMetallicRoughness": {"baseColorFactor": [0.21586, 0.002, 1, 0]}}
    assert color_at(crt.load(gltf(tmp_path, material)), 0.2, 0.2) == (128, 7, 255)
    assert color_at(crt.load(gltf(tmp_path, None, {"COLOR_0": 2})), 0.2, 0.2) == (128, 7, 255)


@pytest.mark.parametrize(
    ("material", "inputs"),
    [
        ({"name": "plain"}, {"metallic": 1, "roughness": 1, "alpha_cutoff": 0, "emission": None}),
        ({"alphaMode": "MASK"}, {"alpha_cutoff": 0.5}),
        ({"alphaMode": "BLEND"}, {"alpha_cutoff": None}),
        (
            with_extensions(transmission={"transmissionFactor": 1}),
            {"transmission": 1, "thin": True, "metallic": 1},
        ),
        (with_extensions(volume={"thicknessFactor": 1}, ior={"ior": 2}), {"thin": False, "ior": 2}),
        (
            with_extensions(
                pbrSpecularGlossiness={"specularFactor": [0, 0, 0], "glossinessFactor": 0.25}
            ),
            {"metallic": 0, "roughness": 0.75},
        ),
        (with_extensions(unlit={}), {"__class__": crt.Unlit}),
        (
            {
                "emissiveFactor": [1, 0.5, 0],
                **with_extensions(emissive_strength={"emissiveStrength": 3}),
            },
            {"emission": crt.linear((1, 0.5, 0)), "strength": 3},
        ),
    ],
)
def test_materials(tmp_path, material, inputs):
    (mesh,) = crt.load(gltf(tmp_path, material))
    assert {name: getattr(mesh.material, name) for name in inputs} == inputs


@pytest.mark.parametrize(
    ("uri", "texture", "colors"),
    [
        ("my%20map.png", {}, (RED, BLUE)),
        (data_uri(red_over_blue()), {"texCoord": 1}, (RED, BLUE)),
        (
            "my map.png",
            {"extensions": {"KHR_texture_transform": {"offset": [0, 0.5]}}},
            (BLUE, RED),
        ),
    ],
    ids=["file", "embedded", "moved"],
)
def test_textures_are_upright(tmp_path, uri, texture, colors):
    write(tmp_path, "my map.png", red_over_blue())
    loaded = crt.load(textured(tmp_path, uri, **texture))
    assert (color_at(loaded, 0.1, 0.75), color_at(loaded, 0.1, 0.25)) == colors


def test_an_embedded_postscript_texture_is_not_interpreted(tmp_path, monkeypatch):
    stream = io.BytesIO()
    PIL.Image.new("RGB", (2, 2)).save(stream, "EPS")
    monkeypatch.setattr("PIL.EpsImagePlugin.Ghostscript", lambda *_: pytest.fail("ran a program"))
    assert_refused(textured(tmp_path, data_uri(stream.getvalue())), "EPS format")


def test_glb_loads_whole_or_not_at_all(tmp_path):
    text = json.dumps(document(buffers=[{"byteLength": len(BUFFER)}])).encode()
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(BUFFER), b"BIN") + BUFFER
    content = struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
    assert hits_from_above(crt.load(write(tmp_path, "a.glb", content)), (0.2, 0.2)).hit.all()
    assert_refused(write(tmp_path, "a.glb", content[:-4]), "cut short")


def test_buffers_are_read_only_from_the_models_folder(tmp_path):
    outside = write(tmp_path, "data.bin", BUFFER)
    buffers = [{"uri": "data.bin", "byteLength": len(BUFFER)}]
    assert hits_from_above(crt.load(gltf(tmp_path, buffers=buffers)), (0.2, 0.2)).hit.all()
    (tmp_path / "model").mkdir()
    for uri in ("../data.bin", "%2E%2E/data.bin", str(outside), outside.as_uri()):
        buffers[0]["uri"] = uri
        assert_refused(gltf(tmp_path / "model", buffers=buffers), "not in the model's folder")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"nodes": [{"children": [1]}, {"children": [0], "mesh": 0}]}, "its own ancestor"),
        ({"extensionsRequired": ["KHR_materials_sheen"]}, "requires KHR_materials_sheen"),
        ({"nodes": [{"mesh": -1}]}, "meshes"),
        ({"bufferViews": [{"buffer": 0, "byteLength": 30}]}, "accessor 0 runs past"),
        ({"accessors": [{"count": 10**12, "componentType": 5126, "type": "VEC3"}]}, "accessor 0"),
        ({"asset": {"version": "1.0"}}, "glTF 1.0"),
        ({"nodes": [{}]}, "no faces or points"),
    ],
)
def test_what_cannot_be_drawn_rightly_is_refused(tmp_path, changes, cause):
    assert_refused(gltf(tmp_path, **changes), cause)
