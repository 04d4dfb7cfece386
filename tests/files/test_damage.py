"""Seeded damage to a file of each format gives a result or an error that names the file."""

import gzip
import io
import random
import re
import struct
import sys
import warnings
from compression import zstd
from pathlib import Path

import numpy as np
import pytest
from test_files_atoms import dump
from test_grids import STEPS, chgcar, cube, field, mrc, nifti, tiff
from test_simulations import DATA, write_with_chemfiles

import crt

MEMORY_CAP = 1 << 30  # on top of what the interpreter has mapped
SECONDS_CAP = 5  # of processor time, for each file
WORDS = [b"", b"0", b"-1", b"nan", b"1e999", b"99999999", b"9" * 19, b"x", b'"', b"\n", b"\0"]
PLY = (
    "ply\nformat {} 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
    "element face 2\nproperty list uchar int vertex_indices\nend_header\n"
)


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
        "a.obj": "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nvt 0 0\nvn 0 0 1\n"
        "f 1/1/1 2/1/1 4/1/1 3/1/1\n",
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


def read_damaged(name, data, seeds):
    """Read damaged copies under the caps, in a process of its own. Gives how many were refused."""
    import resource
    import signal

    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    hard_limit = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (mapped + MEMORY_CAP, hard_limit))
    warnings.simplefilter("ignore")
    refused = 0
    for seed in seeds:
        print(name, seed, file=sys.stderr, flush=True)  # The last such line names a failure.
        Path(name).write_bytes(damaged(data, random.Random(seed)))
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_CAP)
        try:
            list(crt.read_frames(name))
        except (ValueError, MemoryError) as error:
            assert str(error).startswith(f"{name}: "), error
            refused += 1
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return refused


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
