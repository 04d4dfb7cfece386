"""Seeded damage to a file of each format gives a result or an error that names the file."""

import gzip
import io
import json
import random
import re
import struct
import sys
import warnings
from compression import zstd
from pathlib import Path

import ase.build
import gsd.hoomd
import numpy as np
import PIL.Image
import pytest
from test_files_atoms import dump, mmcif
from test_files_clouds import write_las
from test_gltf_features import TRIANGLE, Model
from test_grids import STEPS, chgcar, cube, field, mrc, nifti, tiff
from test_simulations import DATA, write_with_chemfiles
from test_structures import crystal, record

import crt
from crt.files.formats import FORMATS, format_of
from crt.files.reading import source_of

MEMORY_CAP = 1 << 30  # on top of what the interpreter has mapped
SECONDS_CAP = 5  # of processor time, for each file
WORDS = [b"", b"0", b"-1", b"nan", b"1e999", b"99999999", b"9" * 19, b"x", b'"', b"\n", b"\0"]
PLY = (
    "ply\nformat {} 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
    "element face 2\nproperty list uchar int vertex_indices\nend_header\n"
)


VALUES = [None, True, -1, 0, 1, 2, 0.5, 10**9, 10**30, 1e308, float("nan"), "x", [], [0], {}]


def gltf():
    """A model with a skin, morph targets, a sparse accessor, instances and texture maps."""
    model = Model(asset={"version": "2.0"}, scene=0, scenes=[{"nodes": [0, 1]}])
    moved = {"KHR_texture_transform": {"rotation": 1, "scale": [2, 2], "texCoord": 0}}
    slot = {"index": model.texture([[(9, 9, 255)]], wrapS=33071), "extensions": moved}
    surface = {"baseColorTexture": slot, "baseColorFactor": [1, 1, 0, 1], "metallicFactor": 0.5}
    model.add("materials", pbrMetallicRoughness=surface, normalTexture=slot, alphaMode="MASK")
    rows = {"bufferView": model.view(bytes([1])), "componentType": 5121}
    sparse = {"count": 1, "indices": rows, "values": {"bufferView": model.view(bytes(12))}}
    attributes = {
        "NORMAL": model.accessor(TRIANGLE + 1),
        "TEXCOORD_0": model.accessor(TRIANGLE[:, :2]),
        "JOINTS_0": model.accessor([(0, 0, 0, 0)] * 3, "u1"),
        "WEIGHTS_0": model.accessor([(1, 0, 0, 0)] * 3),
    }
    targets = [{"POSITION": model.accessor(TRIANGLE, sparse=sparse)}]
    model.mesh(attributes, indices=model.accessor([0, 1, 2], "u2"), material=0, targets=targets)
    model.add("skins", joints=[1], inverseBindMatrices=model.accessor([np.eye(4)]))
    copies = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": model.accessor(TRIANGLE)}}}
    model["nodes"] = [
        {"mesh": 0, "skin": 0, "weights": [0.5], "name": "a"},
        {"rotation": [0, 0, 0, 1], "scale": [1, 2, 1], "children": [2]},
        {"mesh": 0, "matrix": np.eye(4).ravel().tolist(), "extensions": copies},
    ]
    return json.dumps(model).encode()


def glb():
    layout = {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}
    model = Model(asset={"version": "2.0"}, buffers=[{"byteLength": 36}], accessors=[layout])
    model.add("bufferViews", buffer=0, byteLength=36)
    model.add("nodes", mesh=model.add("meshes", primitives=[{"attributes": {"POSITION": 0}}]))
    text = json.dumps(model).encode().ljust(400)
    chunks = struct.pack("<I4s400sI4s36s", 400, b"JSON", text, 36, b"BIN", TRIANGLE.tobytes())
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def specimens(folder):
    """The bytes of a small, sound file of each format, by its name."""
    corners, array = np.eye(3, dtype="<f4").tobytes(), io.BytesIO()
    np.save(array, field())
    lattice = 'Lattice="5 0 0 0 5 0 0 0 5" Properties=species:S:1:pos:R:3:q:R:1'
    files = {
        "a.csv": 'id,x,y,z,r,g,b,name\n1,0.5,1,2,255,0,0,a\n2,3,4.5,5,0,9,0,"b, c"\n',
        "a.pts": "2\n0.5 1 2 40 255 0 0\n3 4.5 5 300 0 9 0\n",
        "a.xyz": f"2\n{lattice}\nO 0 0 0 -1\nH 1 0 0 1\n" * 2,
        "a.dump": dump("id type xs ys zs c_pe", ["2 1 0.1 0.2 0.3 4", "1 2 0.5 0.6 0.7 8"]) * 2,
        "a.obj": "mtllib a.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nvt 0 0\nvn 0 0 1\n"
        "f 1/1/1 2/1/1 4/1/1 3/1/1\n",
        "a.mtl": "newmtl a\nKd 1 0.5 0\nNs 90\nd 0.9\nNi 1.5\nKe 0 0 1\nillum 2\n"
        "map_Kd -s 2 2 -o 0.5 0 -clamp on a.png\nnorm -bm 2 a.png\n",
        "a.gltf": gltf(),
        "a.glb": glb(),
        "a.pdb": "CRYST1    9.000    9.000    9.000  90.00  90.00  90.00 P 1\n"
        + f"MODEL 1\n{record(1, ' N')}{record(2, ' CA', x=1.5)}ENDMDL\n" * 2
        + "CONECT    1    2\n",
        "a.mmcif": mmcif(0, 1),
        "a.cif": crystal("_space_group_IT_number 225", "Na 0 0 0 1", "Cl 0.5 0.5 0.5 1"),
        "a.arc": "2 water\n1 O 0 0 0 1 2\n2 H 1 0 0 2 1\n",
        "a.las": write_las(folder / "a.las").read_bytes(),
        "text.ply": PLY.format("ascii") + "0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n3 2 1 0\n",
        "binary.ply": PLY.format("binary_little_endian").encode()
        + corners
        + struct.pack("<B3i", 3, 0, 1, 2) * 2,
        "text.stl": "solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\n"
        "vertex 0 1 0\nendloop\nendfacet\nendsolid a\n",
        "binary.stl": bytes(80) + struct.pack("<I3f", 1, 0, 0, 1) + corners + bytes(2),
        "a.npy": array.getvalue(),
        "a.data": DATA.format(15.999, 1.008),
        "a.cube": cube([field(), field()], orbitals=True),
        "CHGCAR": chgcar(folder, "CHGCAR").read_bytes(),
        "a.mrc": mrc(field()),
        "a.nii": nifti(field().astype("<f4"), STEPS),
        "a.tif": tiff(folder / "a.tif", field().astype(np.float32)).read_bytes(),
    }
    files["a.xyz.gz"] = gzip.compress(files["a.xyz"].encode(), mtime=0)
    files["a.dump.zst"] = zstd.compress(files["a.dump"].encode())
    for suffix in ("gro", "sdf", "mol2", "dcd", "xtc", "trr"):
        files[f"a.{suffix}"] = write_with_chemfiles(folder / f"a.{suffix}").read_bytes()
    PIL.Image.new("RGB", (2, 2), "blue").save(folder / "a.png")
    for name in ("POSCAR", "XDATCAR", "a.traj"):
        ase.build.bulk("NaCl", "rocksalt", 5.6).write(folder / name)
    frame = gsd.hoomd.Frame()
    frame.particles.N, frame.particles.position = 3, TRIANGLE
    with gsd.hoomd.open(folder / "a.gsd", "w") as file:
        file.append(frame)
    for name in ("POSCAR", "XDATCAR", "a.traj", "a.gsd"):
        files[name] = (folder / name).read_bytes()
    return {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}


def damaged(data, rng):
    """Cut the data, or change, drop or repeat a part of it. Headers get most of the damage."""
    start = rng.randrange(min(len(data), rng.choice((300, len(data)))))
    stop = start + rng.randrange(1, 30)
    number = re.compile(rb"[\d.]+|$").search(data, start)
    return rng.choice(
        [
            data[:start],
            data[:start] + data[stop:],
            data[:stop] + data[start:],
            data[:start] + rng.randbytes(1) + data[start + 1 :],
            data[:start]
            + rng.choice((b"\xff\xff\xff\x7f", b"\x7f\xff\xff\xff"))
            + data[start + 4 :],
            data[: number.start()] + rng.choice(WORDS) + data[number.end() :],
            data[: number.start()] + rng.choice(WORDS) + data[number.end() :],
        ]
    )


def damaged_json(data, rng):
    """Replace or drop one value anywhere in a JSON document, which stays well formed."""
    places = [([json.loads(data)], 0)]
    for parent, key in places:
        if isinstance(value := parent[key], (dict, list)):
            places += [
                (value, k) for k in (value if isinstance(value, dict) else range(len(value)))
            ]
    parent, key = rng.choice(places[1:])
    if rng.random() < 0.2:
        del parent[key]
    else:
        parent[key] = rng.choice(VALUES)
    return json.dumps(places[0][0][0]).encode()


def read_damaged(name, data, seeds):
    """Read damaged copies under the caps, in a process of its own. Gives how many were refused."""
    import resource
    import signal

    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    hard_limit = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (mapped + MEMORY_CAP, hard_limit))
    warnings.simplefilter("ignore")
    damage = damaged_json if name == "a.gltf" else damaged
    opened = "a.obj" if name == "a.mtl" else name
    refused = 0
    for seed in seeds:
        print(name, seed, file=sys.stderr, flush=True)  # The last such line names a failure.
        Path(name).write_bytes(damage(data, random.Random(seed)))
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_CAP)
        try:
            list(crt.read_frames(opened))
        except (ValueError, MemoryError) as error:
            assert str(error).startswith(f"{opened}: "), error
            refused += 1
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    Path(name).write_bytes(data)
    return refused


def test_every_format_has_a_sound_specimen(tmp_path):
    files = specimens(tmp_path)
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    paths = [tmp_path / name for name in files if name != "a.mtl"]
    assert all(list(crt.read_frames(path)) for path in paths)
    found = [format_of(source_of(path, None, None, None)) for path in paths]
    assert [name for name in FORMATS if FORMATS[name] not in found] == ["psf"]  # only a topology


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_damage_gives_a_result_or_a_clear_error(run_python):
    refused = run_python(f"""
        import sys
        from pathlib import Path
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        from test_damage import read_damaged, specimens
        for name, data in specimens(Path()).items():
            print(read_damaged(name, data, range(60)))
    """)
    assert min(map(int, refused.split())) > 0
