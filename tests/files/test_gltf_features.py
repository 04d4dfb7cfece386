"""The parts of glTF 2 beyond plain meshes, each on a file whose answer is known."""

import io
import json

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_files import color_at, hits_from_above, write
from test_files_gltf import data_uri

import crt

TRIANGLE = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)], "f4")
ZIGZAG = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)], "f4")
QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]  # about z
COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}


class Model(dict):
    """A glTF document that is being put together."""

    def add(self, kind, **item):
        self.setdefault(kind, []).append(item)
        return len(self[kind]) - 1

    def view(self, data, **more):
        buffer = self.add("buffers", uri=data_uri(data), byteLength=len(data))
        return self.add("bufferViews", buffer=buffer, byteLength=len(data), **more)

    def accessor(self, rows, dtype="f4", **more):
        rows = np.array(rows, dtype).reshape(len(rows), -1)
        kind = {1: "SCALAR", 16: "MAT4"}.get(rows.shape[1], f"VEC{rows.shape[1]}")
        layout = {"componentType": COMPONENTS[dtype], "count": len(rows), "type": kind}
        return self.add("accessors", bufferView=self.view(rows.tobytes()), **layout, **more)

    def texture(self, texels, **sampler):
        stream = io.BytesIO()
        PIL.Image.fromarray(np.array(texels, np.uint8)).save(stream, "PNG")
        image = self.add("images", bufferView=self.view(stream.getvalue()))
        return self.add("textures", source=image, sampler=self.add("samplers", **sampler))

    def mesh(self, attributes=None, **primitive):
        attributes = {"POSITION": self.accessor(TRIANGLE), **(attributes or {})}
        return self.add("meshes", primitives=[{"attributes": attributes, **primitive}])

    def load(self, folder):
        self.setdefault("nodes", [{"mesh": 0}])
        return crt.load(write(folder, "a.gltf", json.dumps({"asset": {"version": "2.0"}, **self})))


@pytest.fixture
def model():
    return Model()


def test_a_skin_places_its_mesh_and_the_nodes_own_transform_is_ignored(model, tmp_path):
    joints = model.accessor([(0, 0, 0, 0), (1, 0, 0, 0), (0, 1, 0, 0)], "u1")
    weights = model.accessor(
        [(255, 0, 0, 0), (255, 0, 0, 0), (51, 204, 0, 0)], "u1", normalized=True
    )
    model.mesh(
        {"JOINTS_0": joints, "WEIGHTS_0": weights, "NORMAL": model.accessor([(1, 0, 0)] * 3)}
    )
    binds = np.array([np.eye(4), np.eye(4)])
    binds[1, 3, 0] = -1  # Matrices are stored by column.
    model["skins"] = [{"joints": [1, 2], "inverseBindMatrices": model.accessor(binds)}]
    model["nodes"] = [
        {"mesh": 0, "skin": 0, "scale": [0.01] * 3},
        {"rotation": QUARTER_TURN, "children": [2]},
        {"translation": [3, 0, 0]},
    ]
    (mesh,) = model.load(tmp_path)
    assert_allclose(mesh.vertices, [(0, 0, 0), (0, 3, 0), (-1, 1.6, 0)], atol=1e-6)
    assert_allclose(mesh.normals, [(0, 1, 0)] * 3, atol=1e-6)


def test_morph_targets_take_the_nodes_weights_or_else_the_meshs(model, tmp_path):
    model.mesh(
        targets=[{"POSITION": model.accessor([shift] * 3)} for shift in [(1, 0, 0), (0, 0, 1)]]
    )
    model["meshes"][0]["weights"] = [0.5, 0]
    model["nodes"] = [{"mesh": 0}, {"mesh": 0, "weights": [2, -1]}]
    assert_allclose([mesh.vertices[0] for mesh in model.load(tmp_path)], [(0.5, 0, 0), (2, 0, -1)])


@pytest.mark.parametrize("stored", [True, False])
def test_a_sparse_accessor_replaces_rows(model, tmp_path, stored):
    sparse = {
        "count": 2,
        "indices": {"bufferView": model.view(bytes([1, 2])), "componentType": 5121},
        "values": {"bufferView": model.view((3 * TRIANGLE[1:]).tobytes())},
    }
    positions = model.accessor(TRIANGLE, sparse=sparse)
    if not stored:
        del model["accessors"][positions]["bufferView"]
    model.mesh({"POSITION": positions})
    assert_array_equal(model.load(tmp_path)[0].vertices, 3 * TRIANGLE)


@pytest.mark.parametrize(("normalized", "expected"), [(True, -1), (False, -128)])
def test_quantised_and_strided_positions(model, tmp_path, normalized, expected):
    view = model.view(
        np.pad(-128 * TRIANGLE, [(0, 0), (0, 1)]).astype("i1").tobytes(), byteStride=4
    )
    layout = {"componentType": 5120, "count": 3, "type": "VEC3", "normalized": normalized}
    model.mesh({"POSITION": model.add("accessors", bufferView=view, **layout)})
    model["extensionsRequired"] = ["KHR_mesh_quantization"]
    assert_array_equal(model.load(tmp_path)[0].vertices, expected * TRIANGLE)


@pytest.mark.parametrize(
    ("mode", "order"), [(4, [0, 1, 2, 1, 3, 2]), (5, [0, 1, 2, 3]), (6, [0, 1, 3, 2])]
)
def test_triangles_strips_and_fans_all_face_the_front(model, tmp_path, mode, order):
    model.mesh({"POSITION": model.accessor(ZIGZAG)}, mode=mode, indices=model.accessor(order, "u2"))
    hits = hits_from_above(model.load(tmp_path), (0.1, 0.5), (0.9, 0.5), (0.5, 0.1), (0.5, 0.9))
    assert hits.hit.all() and hits.front_face.all()


@pytest.mark.parametrize(("mode", "count"), [(0, 4), (1, 2), (2, 4), (3, 3)])
def test_points_and_lines_take_the_base_colour_times_their_own(model, tmp_path, mode, count):
    material = model.add("materials", pbrMetallicRoughness={"baseColorFactor": [1, 1, 0, 1]})
    attributes = {"POSITION": model.accessor(ZIGZAG), "COLOR_0": model.accessor([(0, 1, 1)] * 4)}
    model.mesh(attributes, mode=mode, material=material)
    (shape,) = model.load(tmp_path)
    assert len(shape) == count and color_at(shape, 0, 0) == (0, 255, 0)


def test_gpu_instances_lie_under_their_node_even_if_one_is_flattened(model, tmp_path):
    attributes = {
        "TRANSLATION": model.accessor([(0, 0, 0), (5, 0, 0), (9, 0, 0)]),
        "SCALE": model.accessor([(1, 1, 1), (2, 2, 2), (1, 1, 0)]),
    }
    extensions = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    model.add("nodes", mesh=model.mesh(), rotation=QUARTER_TURN, extensions=extensions)
    hits = hits_from_above(model.load(tmp_path), (-0.2, 0.2), (-1.5, 5.2), (-0.2, 9.2), (0.2, 0.2))
    assert hits.hit.tolist() == [True, True, True, False]


def test_draco(model, tmp_path):
    draco = pytest.importorskip("DracoPy")
    data = draco.encode(ZIGZAG, np.array([(0, 1, 2), (1, 3, 2)]), preserve_order=True)
    positions = model.add("accessors", componentType=5126, count=4, type="VEC3")
    settings = {"bufferView": model.view(data), "attributes": {"POSITION": 0}}
    model.mesh({"POSITION": positions}, extensions={"KHR_draco_mesh_compression": settings})
    model["extensionsRequired"] = ["KHR_draco_mesh_compression"]
    (mesh,) = model.load(tmp_path)
    assert_allclose(mesh.vertices[mesh.faces], ZIGZAG[[(0, 1, 2), (1, 3, 2)],], atol=1e-3)


def test_vertex_colours_multiply_a_turned_texture_on_the_second_uv_set(model, tmp_path):
    texels = [[(255, 0, 0), (0, 255, 0)], [(255, 255, 255), (0, 0, 0)]]
    # A quarter turn takes (u, v) to (v, -u), so (0.4, 0.4) lands in the bottom left texel.
    moved = {"KHR_texture_transform": {"rotation": np.pi / 2, "texCoord": 1}}
    slot = {"index": model.texture(texels, magFilter=9728), "extensions": moved}
    material = model.add("materials", pbrMetallicRoughness={"baseColorTexture": slot})
    given = {"TEXCOORD_0": (0.9, 0.9), "TEXCOORD_1": (0.4, 0.4), "COLOR_0": (1, 0, 1)}
    model.mesh({name: model.accessor([row] * 3) for name, row in given.items()}, material=material)
    assert color_at(model.load(tmp_path), 0.2, 0.2) == (255, 0, 255)


def test_every_map_reaches_its_input_and_a_glow_leaves_the_default_light_on(model, tmp_path):
    slot = {"index": model.texture([[(191, 191, 255)]], wrapS=33071, wrapT=33648)}
    material = model.add(
        "materials",
        pbrMetallicRoughness={"metallicRoughnessTexture": slot, "metallicFactor": 0.25},
        normalTexture={**slot, "scale": 2},
        emissiveTexture=slot,
        emissiveFactor=[0, 0, 1],
    )
    uv = model.accessor([(0, 1), (1, 1), (0, 0)])  # The picture's top is toward +y.
    model.mesh({"TEXCOORD_0": uv}, material=material)
    (mesh,) = model.load(tmp_path)
    metallic, roughness = mesh.material.metallic, mesh.material.roughness
    assert (metallic.channel, roughness.channel, metallic.wrap) == (2, 1, ("clamp", "mirror"))
    assert metallic.factor == crt.linear(0.25) and metallic._picture is roughness._picture
    assert_allclose(hits_from_above(mesh, (0.2, 0.2)).shading_normal, [[3**-0.5] * 3], atol=0.01)
    assert isinstance(crt.Scene(mesh).sky, crt.Studio)


def test_all_that_is_dropped_is_named_in_one_warning(model, tmp_path):
    lost = {"index": model.add("textures", source=model.add("images", uri="lost.png"))}
    model.mesh(material=model.add("materials", emissiveTexture=lost, emissiveFactor=[1, 1, 1]))
    model["extensionsUsed"] = ["KHR_materials_clearcoat", "KHR_lights_punctual", "KHR_xmp_json_ld"]
    with pytest.warns(
        UserWarning, match=r"punctual; KHR_materials_clearcoat; a texture.*lost\.png"
    ) as caught:
        (mesh,) = model.load(tmp_path)
    assert len(caught) == 1 and mesh.material.emission is None


def test_each_node_is_a_named_part_with_ids_of_its_own(model, tmp_path):
    model.mesh()
    model["meshes"][0]["primitives"] *= 2
    model["nodes"] = [
        {"mesh": 0, "name": "left"},
        {"mesh": 0, "name": "right", "translation": [2, 0, 0]},
        {"mesh": 0, "translation": [4, 0, 0]},
        {"mesh": 0, "extensions": {"KHR_node_visibility": {"visible": False}}},
    ]
    loaded = model.load(tmp_path).transformed(np.diag([1, 1, 2, 1]))
    assert loaded.names == ("left", "right", "node 2") and loaded["right"] is loaded[1]
    hits = hits_from_above(loaded, (4.2, 0.2), (2.2, 0.2), (0.2, 0.2), (9, 9))
    assert loaded.member_of(hits.primitive_id).tolist() == [2, 1, 0, -1]


def test_names_and_ids_are_checked():
    balls = [crt.Sphere((0, 0, 0), 1), crt.Spheres(np.zeros((0, 3)), 1), crt.Spheres(np.eye(3), 1)]
    group = crt.Group(balls, names=["one", "none", "three"])
    assert group.member_of([0, 1, 3]).tolist() == [0, 2, 2] and crt.Group(balls).names is None
    with pytest.raises(ValueError, match="primitive_id"):
        group.member_of(4)
    with pytest.raises(KeyError, match="two"):
        group["two"]
    with pytest.raises(ValueError, match="names"):
        crt.Group(balls, names=["one"])
