import io
import struct

import numpy as np
import PIL.Image
import pytest
import trimesh
from test_files import assert_refused, assert_same_picture, color_at, hits_from_above, link, write

import crt

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n"
CORNERS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (2, 0, 0)]


def red_over_blue():
    """A PNG whose top half is red and whose bottom half is blue."""
    stream = io.BytesIO()
    PIL.Image.fromarray(np.array([[RED]] * 4 + [[BLUE]] * 4, np.uint8)).save(stream, "PNG")
    return stream.getvalue()


def textured_obj(folder, texture_name):
    write(folder, "a.mtl", f"newmtl paint\nKd 0 1 0\nTr 1\nmap_Kd {texture_name}\n")
    return write(folder, "a.obj", "mtllib a.mtl\nusemtl paint\n" + SQUARE)


def test_obj_negative_indices_count_from_their_line(tmp_path):
    text = TRIANGLE + "f -3 -2 -1\nv 2 0 1\nv 3 0 1\nv 2 1 1\nf -3 -2 -1\n"
    hits = hits_from_above(crt.load(write(tmp_path, "a.obj", text)), (0.2, 0.2), (2.2, 0.2))
    np.testing.assert_allclose(hits.t, [100, 99])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TRIANGLE + "f 1 2 3",
        (TRIANGLE + "f 1 2 3\n").replace(" ", "\t").replace("\n", "\r\n  "),
        "# no mtllib here\n" + TRIANGLE.replace("\n", " # corner\n") + "f 1 2 \\\n3\n",
        TRIANGLE + "vt 0 0\nvn 0 0 1\nf 1/1/1 2/1/1 3/1/1\n",
        TRIANGLE + "vn 0 0 0\nf 1//1 2//1 3//1\n",
        TRIANGLE + "v 0.5 0 0\nv 0 0.5 0\nf 1 4 2 3 5\n",
    ],
)
def test_obj_spellings_load_alike(tmp_path, text):
    expected = crt.Triangle((0, 0, 0), (1, 0, 0), (0, 1, 0))
    assert_same_picture(crt.load(write(tmp_path, "a.obj", text)), expected)


def test_obj_materials_come_from_every_library(tmp_path):
    write(tmp_path, "one two.mtl", "\ufeffnewmtl a\r\nKd 1 0 0\r\n")
    write(tmp_path, "b.mtl", "newmtl b\nKs 0.5\nKd 0 0.2 1 # sky\n")
    text = f"mtllib one two.mtl b.mtl\n{TRIANGLE}v 1 1 0\nusemtl a\nf 1 2 3\nusemtl b\nf 2 4 3\n"
    loaded = crt.load(write(tmp_path, "a.obj", text))
    assert (color_at(loaded, 0.2, 0.2), color_at(loaded, 0.8, 0.8)) == (RED, (0, 51, 255))


@pytest.mark.parametrize(
    ("lines", "inputs"),
    [
        ("Kd 1 0 0", {"metallic": 0, "transmission": 0, "emission": None}),
        ("Kd 1 0 0\nPm 0.7\nPr 0.2", {"metallic": 0.7, "roughness": 0.2}),
        ("Kd 0 0 0\nKs 0.9 0.9 0.9\nillum 3", {"metallic": 1}),
        ("Kd 1 1 1\nd 0.1\nNi 1.4\nillum 7", {"transmission": 1, "ior": 1.4, "thin": False}),
        ("Kd 0.7 0.7 0.7\nKe 16 8 4", {"strength": 16, "emission": crt.linear((1, 0.5, 0.25))}),
    ],
)
def test_obj_materials(tmp_path, lines, inputs):
    write(tmp_path, "a.mtl", f"newmtl a\n{lines}\n")
    (mesh,) = crt.load(write(tmp_path, "a.obj", f"mtllib a.mtl\nusemtl a\n{TRIANGLE}f 1 2 3\n"))
    assert {name: getattr(mesh.material, name) for name in inputs} == inputs


def test_obj_maps_are_read_or_named_in_one_warning(tmp_path):
    PIL.Image.new("RGB", (2, 2), (128, 128, 255)).save(tmp_path / "blue.png")
    PIL.Image.new("L", (2, 2), 90).save(tmp_path / "grey.png")
    maps = "map_Pr -imfchan g blue.png\nmap_Pm grey.png\nmap_Ke -clamp on grey.png\n"
    maps += "map_Bump -bm 2 blue.png"
    write(tmp_path, "a.mtl", f"newmtl a\n{maps}\nbump grey.png\nmap_Ks grey.png\n")
    with pytest.warns(UserWarning, match="height map.*map_Ks") as caught:
        (mesh,) = crt.load(write(tmp_path, "a.obj", "mtllib a.mtl\nusemtl a\n" + SQUARE))
    material = mesh.material
    assert (
        len(caught) == 1 and material.roughness.channel == 1 and material.metallic.shape == (2, 2)
    )
    assert material.emission.wrap[0] == "clamp" and material.normal_map.factor == crt.linear(2)


def test_obj_objects_are_named_members(tmp_path):
    write(tmp_path, "a.mtl", "newmtl a\nKd 1 0 0\nnewmtl b\nKd 0 0 1\n")
    faces = "o lid\nusemtl a\nf 1 2 3\nusemtl b\nf 1 2 3\no the pot\nf 1 2 3\n"
    loaded = crt.load(write(tmp_path, "a.obj", f"mtllib a.mtl\n{TRIANGLE}{faces}"))
    assert loaded.names == ("lid", "the pot")
    assert loaded.member_of([0, 1, 2, -1]).tolist() == [0, 0, 1, -1]


def test_obj_vertex_colours(tmp_path):
    text = SQUARE.replace(" 0\nv", " 0 0 1 0\nv", 4)
    assert color_at(crt.load(write(tmp_path, "a.obj", text)), 0.5, 0.3) == GREEN


@pytest.mark.parametrize(
    "name", ["my map.png", "-bm 0.5 -clamp on my map.png", r"C:\art\my map.png", r"maps\inner.png"]
)
def test_obj_texture_is_found_and_upright(tmp_path, name):
    (tmp_path / "maps").mkdir()
    write(tmp_path, "my map.png", red_over_blue())
    write(tmp_path, "maps/inner.png", red_over_blue())
    loaded = crt.load(textured_obj(tmp_path, name))
    assert (color_at(loaded, 0.5, 0.75), color_at(loaded, 0.5, 0.25)) == (RED, BLUE)


@pytest.mark.parametrize("name", ["../private.png", "{}", "file://{}", "link.png", "absent.png"])
def test_a_texture_outside_the_folder_is_not_read(tmp_path, name):
    private = write(tmp_path, "private.png", red_over_blue())
    folder = tmp_path / "model"
    folder.mkdir()
    if name == "link.png":
        link(folder / name, private)
    with pytest.warns(UserWarning, match="a.obj: drawn without a texture"):
        loaded = crt.load(textured_obj(folder, name.format(private)))
    assert color_at(loaded, 0.5, 0.75) == GREEN


def test_a_postscript_texture_is_not_interpreted(tmp_path):
    PIL.Image.new("RGB", (2, 2)).save(tmp_path / "map.png", "EPS")
    with pytest.warns(UserWarning, match="not a raster image"):
        assert color_at(crt.load(textured_obj(tmp_path, "map.png")), 0.5, 0.75) == GREEN


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TRIANGLE + "f 1 2 3\nf 1 2", "'f 1 2' is cut short"),
        (TRIANGLE + "v 1 2", "'v 1 2' is cut short"),
        (TRIANGLE + "f 0 1 2\n", "numbered from 1"),
        (TRIANGLE + "f 1 2 4\n", "a vertex that the file lacks"),
        (TRIANGLE + "f -1 -2 -4\n", "index -4"),
    ],
)
def test_a_bad_obj_names_the_cause(tmp_path, text, cause):
    assert_refused(write(tmp_path, "a.obj", text), cause)


def binary_stl():
    return b"solid box".ljust(80) + trimesh.creation.box().export(file_type="stl")[80:]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("box.STL", binary_stl()),
        ("padded.stl", binary_stl() + b"\r\n"),
        (
            "text.stl",
            "\ufeff"
            + trimesh.creation.box().export(file_type="stl_ascii").upper().replace("\n", "\r\n"),
        ),
    ],
    ids=["binary", "padded", "text"],
)
def test_a_box_loads_whole_or_not_at_all(tmp_path, name, content):
    assert_same_picture(crt.load(write(tmp_path, name, content)), crt.Box([-0.5] * 3, [0.5] * 3))
    assert_refused(write(tmp_path, name, content[:-50]), "cut short")


def ply(encoding, faces, colors, corners=CORNERS):
    header = (
        f"ply\nformat {encoding} 1.0\ncomment at end_header: é\nelement vertex {len(corners)}\n"
    )
    header += "".join(f"property float {axis}\n" for axis in "xyz")
    header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\n"
    header += "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
    rows = [("3f", corner) for corner in corners]
    rows += [(f"B{len(f)}i3B", (len(f), *f, *c)) for f, c in zip(faces, colors, strict=True)]
    if encoding == "ascii":
        body = "".join(" ".join(map(str, row)) + "\r\n\r\n" for _, row in rows).encode()
    else:
        order = ">" if "big" in encoding else "<"
        body = b"".join(struct.pack(order + layout, *row) for layout, row in rows)
    return (header + "end_header\n").encode("cp1252") + body


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize(
    "faces", [[(0, 1, 3), (1, 4, 2)], [(0, 1, 2, 3), (1, 4, 2)], [(0, 1, 2, 3), (1, 4, 2, 2)]]
)
def test_ply_faces_of_any_size_keep_their_colours(tmp_path, encoding, faces):
    content = ply(encoding, faces, [RED, BLUE])
    loaded = crt.load(write(tmp_path, "a.ply", content))
    spots = [(0.1, 0.8), (0.8, 0.1), (1.2, 0.2)]
    assert [color_at(loaded, *spot) for spot in spots] == [RED, RED, BLUE]
    for cut in (8, 20, 60):
        assert_refused(write(tmp_path, "cut.ply", content[:-cut]), "cut short")
    assert_refused(write(tmp_path, "odd.ply", content.replace(b"float y", b"real y")), "real y")
    for element in (b"vertex 5", b"face 2"):
        huge = content.replace(element, element + b"000000000000")
        assert_refused(write(tmp_path, "huge.ply", huge), "cut short")


@pytest.mark.parametrize("encoding", ["ascii", "binary"])
def test_ply_points_and_vertex_colours(tmp_path, encoding):
    points = trimesh.PointCloud(CORNERS, [RED, GREEN, BLUE, RED, GREEN])
    path = write(tmp_path, "a.ply", points.export(file_type="ply", encoding=encoding))
    assert_same_picture(crt.load(path), crt.Spheres(CORNERS, color=np.asarray(points.colors)))
    assert_same_picture(crt.load(path), crt.from_trimesh(points))

    mesh = trimesh.Trimesh(CORNERS[:3], [(0, 1, 2)], vertex_colors=[GREEN] * 3)
    path = write(tmp_path, "b.ply", mesh.export(file_type="ply", encoding=encoding))
    assert color_at(crt.load(path), 0.8, 0.2) == GREEN


@pytest.mark.parametrize("form", ["obj", "ascii", "binary_little_endian"])
@pytest.mark.parametrize("winding", [1, -1])
def test_concave_polygons_keep_their_outline(tmp_path, form, winding):
    letter_u = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
    dart = [(4, 0), (5, 1), (6, 0), (5, 3)]
    corners = [(x, y, 0) for x, y in letter_u + dart]
    faces = [range(8)[::winding], range(8, 12)[::winding]]
    if form == "obj":
        text = "".join(f"v {x} {y} 0\n" for x, y, _ in corners)
        path = write(
            tmp_path,
            "a.obj",
            text + "".join(f"f {' '.join(str(i + 1) for i in f)}\n" for f in faces),
        )
    else:
        path = write(tmp_path, "a.ply", ply(form, faces, [RED, BLUE], corners))
    inside, outside = [(0.5, 2.6), (2.5, 2.6), (1.5, 0.4), (5.1, 2)], [(1.5, 1.6), (5, 0.5)]
    hits = hits_from_above(crt.load(path), *inside, *outside)
    assert hits.hit.tolist() == [True] * 4 + [False] * 2
    assert hits.front_face[:4].tolist() == [winding == 1] * 4


def test_binary_ply_whose_face_sizes_average_to_the_first(tmp_path):
    faces = [(0, 1, 2, 3), (1, 4, 2), (0, 0, 0, 0, 0)]
    path = write(tmp_path, "a.ply", ply("binary_little_endian", faces, [RED, BLUE, GREEN]))
    assert color_at(crt.load(path), 1.2, 0.2) == BLUE


def test_ply_texture(tmp_path):
    write(tmp_path, "map.png", red_over_blue())
    text = "ply\nformat ascii 1.0\ncomment TextureFile map.png\nelement vertex 4\n"
    text += "".join(f"property float {name}\n" for name in "xyzst")
    text += "element face 2\nproperty list uchar int vertex_indices\nend_header\n"
    text += "".join(f"{x} {y} 0 {x} {y}\n" for x, y, _ in CORNERS[:4]) + "3 0 1 2\n3 0 2 3\n"
    loaded = crt.load(write(tmp_path, "a.ply", text))
    assert (color_at(loaded, 0.5, 0.75), color_at(loaded, 0.5, 0.25)) == (RED, BLUE)


def test_from_trimesh_keeps_flat_faces_colours_and_instances():
    box = trimesh.creation.box()
    box.visual.face_colors = GREEN
    scene = trimesh.Scene()
    scene.add_geometry(box, geom_name="box")
    moved = trimesh.transformations.translation_matrix((3, 0, 1))
    scene.graph.update("copy", geometry="box", matrix=moved)
    converted = crt.from_trimesh(scene)
    assert [type(shape) for shape in converted] == [crt.Instances]
    np.testing.assert_allclose(hits_from_above(converted, (0, 0), (3, 0)).t, [99.5, 98.5])
    assert color_at(converted, 3.1, 0.2) == GREEN

    camera = crt.Camera.orthographic((0, 0, 5), (0, 0, 0), (0, 1, 0), 0.9)
    image = crt.render(converted, camera, width=4, height=4, channels=("normal",))
    np.testing.assert_allclose(image.normal[..., 2], 1, atol=1e-6)


def test_from_trimesh_draws_paths_and_refuses_other_things():
    path = trimesh.load_path(np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0)]))
    hits = hits_from_above(crt.from_trimesh(path), (0.5, 0), (1, 0.5), (0.5, 0.5))
    assert hits.hit.tolist() == [True, True, False]
    with pytest.raises(TypeError, match="not str"):
        crt.from_trimesh("bunny.ply")


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
def test_ply_points_keep_their_properties_whatever_the_header(tmp_path, end):
    lines = ["ply", "format binary_little_endian 1.0", "Made by a scanner", "element vertex 1"]
    lines += [f"property float {name}" for name in ("x", "y", "z", "Red", "Green", "Blue")]
    lines += ["property uchar alpha", "property bool kept", "element face 0", "end_header", ""]
    x = struct.unpack("<f", b"\n\0\0\x40")[0]  # Its first byte looks like a line end.
    body = struct.pack("<6f2B", x, 0, 0, 1, 0.5, 0, 255, 1)
    p = crt.read(write(tmp_path, "a.ply", end.join(lines).encode() + body))
    assert (p["x"][0], p["kept"][0], p["color"].tolist()) == (x, 1, [[1, 0.5, 0, 1]])


def test_a_text_ply_of_splats_keeps_its_digits_and_colours(tmp_path):
    text = "ply\nformat ascii 1.0\nelement vertex 1\n"
    text += "".join(f"property float {n}\n" for n in ("x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2"))
    p = crt.read(write(tmp_path, "a.ply", text + "end_header\n5400000.123 0 0 1.7725 0 -9\n"))
    assert p["x"][0] == 5400000.123
    np.testing.assert_allclose(p["color"], [(1, 0.5, 0)], atol=1e-4)


def test_each_ply_face_has_its_own_texture(tmp_path):
    for name, color in (("a.png", RED), ("b.png", BLUE)):
        PIL.Image.new("RGB", (2, 2), color).save(tmp_path / name)
    text = "ply\nformat ascii 1.0\ncomment TextureFile a.png\ncomment TextureFile b.png\n"
    text += "element vertex 4\n" + "".join(f"property float {axis}\n" for axis in "xyz")
    text += "element face 2\nproperty list uchar int vertex_indices\n"
    text += "property list uchar float texcoord\nproperty int texnumber\nend_header\n"
    text += "".join(f"{x} {y} 0\n" for x, y, _ in CORNERS[:4])
    text += "3 0 1 2 6 0 0 1 0 1 1 1\n3 0 2 3 6 0 0 1 1 0 1 0\n"
    loaded = crt.load(write(tmp_path, "a.ply", text))
    assert (color_at(loaded, 0.8, 0.2), color_at(loaded, 0.2, 0.8)) == (BLUE, RED)


@pytest.mark.parametrize("count", [4, 1200])
def test_obj_faces_keep_their_order_across_materials(tmp_path, count):
    write(tmp_path, "a.mtl", "newmtl 0\nKd 1 0 0\nnewmtl 1\nKd 0 0 1\n")
    face = "v {0} 0 0\nv {0}.9 0 0\nv {0} 1 0\nusemtl {1}\nf -3 -2 -1\n"
    text = "mtllib a.mtl\n" + "".join(face.format(n, n % 2) for n in range(count))
    loaded = crt.load(write(tmp_path, "a.obj", text))
    hits = hits_from_above(loaded, *((n + 0.1, 0.1) for n in range(count)))
    assert hits.primitive_id.tolist() == list(range(count)) and len(loaded) <= 4
    assert (color_at(loaded, 2.1, 0.1), color_at(loaded, 3.1, 0.1)) == (RED, BLUE)


def test_obj_parts_keep_their_own_textures_colours_and_lines(tmp_path):
    write(tmp_path, "map.png", red_over_blue())
    text = textured_obj(tmp_path, "-s 1 0.5 1 -o 0 0.5 0 map.png").read_text() + "usemtl none\n"
    text += "v 2 0 0 255 128 0\nv 3 0 0 255 128 0\nv 2 1 0 255 128 0\nf 5 6 7\nl 2 5\n"
    loaded = crt.load(write(tmp_path, "a.obj", text))
    assert (color_at(loaded, 0.5, 0.25), color_at(loaded, 2.2, 0.2)) == (RED, (255, 128, 0))
    assert hits_from_above(loaded, (1.5, 0), (1.5, 0.1)).hit.tolist() == [True, False]


def test_obj_opacity_map(tmp_path):
    PIL.Image.fromarray(np.array([[255]] * 4 + [[0]] * 4, np.uint8)).save(tmp_path / "mask.png")
    write(tmp_path, "a.mtl", "newmtl leaf\nKd 0 1 0\nmap_d mask.png\n")
    loaded = crt.load(write(tmp_path, "a.obj", "mtllib a.mtl\nusemtl leaf\n" + SQUARE))
    assert (color_at(loaded, 0.5, 0.75), color_at(loaded, 0.5, 0.25)) == (GREEN, (0, 0, 0))


def test_the_name_of_a_text_stl_is_no_statement(tmp_path):
    facets = trimesh.creation.box().export(file_type="stl_ascii").strip().split("\n")[1:-1]
    text = "\n".join(["solid vertex_bracket", *facets, "endsolid vertex_bracket"])
    assert len(crt.load(write(tmp_path, "a.stl", text))[0]) == 12


def test_a_float_tiff_is_linear_light_and_pillows_size_limit_does_not_apply(tmp_path, monkeypatch):
    PIL.Image.fromarray(np.full((8, 8), 0.2158605, np.float32)).save(tmp_path / "map.tif")
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 10)
    ball = crt.Sphere((0, 0, 0), 1, color=crt.ImageTexture(tmp_path / "map.tif"))
    assert color_at(ball, 0, 0) == (128, 128, 128)
    assert color_at(crt.load(textured_obj(tmp_path, "map.tif")), 0.5, 0.5) == (128, 128, 128)
    assert PIL.Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_an_obj_reads_alike_wherever_its_blocks_end(tmp_path, monkeypatch, size):
    monkeypatch.setattr("crt.files.obj.CHARACTERS_PER_BLOCK", size)
    path = tmp_path / "a.obj"
    path.write_text(
        "v 0 0 0\n  v\t1 0 \\\n\\\n0 # right\nv 0 1 0\nvn 0 0 1\nf -3//1 -2//1 \\\n-1//1\n\n"
        "v 5 5 5\nvt 0 0\nf 1/1 2/1/ -1/1\nf 1 3 4\nf 2 3 4/1"
    )
    corners = np.concatenate([mesh.vertices[mesh.faces] for mesh in crt.read(path)])
    points = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (5, 5, 5)])
    assert corners.tolist() == points[[(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)],].tolist()
