"""Time and weigh loading: ``python -m benchmarks.files [memory] [ply] [text] [frames] [bonds]``."""

import importlib
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import crt

_REPEATS = 3
_PEAK_MEMORY = """
import resource, sys
from crt.cli import main
assert main(sys.argv[1:]) == 0
for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN):
    print(resource.getrusage(who).ru_maxrss)
"""


def best_seconds(work: Callable[[], object]) -> float:
    """The shortest of several runs."""
    times = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def ply_loading(folder: Path) -> None:
    """Compare `crt.load` with trimesh alone, with and without its merging of vertices."""
    # This is not imported earlier, as a child process's peak memory starts at its parent's.
    trimesh = importlib.import_module("trimesh")

    rng = np.random.default_rng(0)
    points = rng.random((1_000_000, 3))
    models = {
        "1,000,000 points": trimesh.PointCloud(points),
        "1,000,000 coloured points": trimesh.PointCloud(
            points, rng.integers(0, 256, points.shape, np.uint8)
        ),
        "1,000,000 triangles": trimesh.creation.torus(2, 1, 1000, 500),
    }
    for name, model in models.items():
        path = folder / "model.ply"
        model.export(path)
        ours = best_seconds(partial(crt.load, path))
        print(f"binary PLY, {name}: crt.load {1000 * ours:.0f} ms")
        for process in (False, True):
            theirs = best_seconds(partial(trimesh.load, path, process=process))
            print(
                f"  trimesh.load(process={process}) {1e3 * theirs:.0f} ms: {ours / theirs - 1:+.0%}"
            )


def bond_finding() -> None:
    """Time `crt.molecule` on atoms as dense as a protein's, with a few metal ions among them."""
    rng = np.random.default_rng(0)
    shares = {"H": 0.5, "C": 0.31, "N": 0.085, "O": 0.099, "S": 0.005, "K": 0.001}
    elements = rng.choice(list(shares), 100_000, p=list(shares.values()))
    positions = 100 * rng.random((len(elements), 3))
    seconds = best_seconds(partial(crt.molecule, positions, elements))
    print(f"crt.molecule, 100,000 atoms, finding bonds: {seconds:.2f} s")


def trajectory_memory(folder: Path) -> None:
    """Compare the peak memory of ``crt render --all-frames`` on a short and a long trajectory."""
    rng = np.random.default_rng(0)
    lattice = 1.5 * np.indices((10, 10, 10)).reshape(3, -1).T
    path = folder / "run.xyz"
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    for count in (100, 1000):
        with path.open("w") as file:
            for _ in range(count):
                positions = rng.normal(lattice, 0.05)
                np.savetxt(file, positions, "C %.3f %.3f %.3f", header="1000\n", comments="")
        for suffix in (".mp4", ".gif", ".webp"):
            options = ["--all-frames", "--size=320x240", "--shading=flat", "--samples=1", "-q"]
            arguments = ["render", str(path), "-o", str(folder / f"run{suffix}"), *options]
            output = subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, *arguments])
            own, encoder = (int(peak) * bytes_per_unit / 1e6 for peak in output.split())
            print(f"{count} frames to {suffix}: peak {own:.0f} MB, and {encoder:.0f} MB in ffmpeg")


def peak_bytes(work: Callable[[], object]) -> int:
    """The most memory that Python and NumPy hold at once during `work`."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def dump_text(count: int) -> str:
    """One frame of a LAMMPS dump, with its atoms out of order as a parallel run writes them."""
    rng = np.random.default_rng(0)
    columns = [rng.permutation(count) + 1, rng.integers(1, 4, count), *99 * rng.random((4, count))]
    rows = map(
        "{} {} {:g} {:g} {:g} {:g}\n".format, *(column.tolist() for column in columns), strict=False
    )
    box = "ITEM: BOX BOUNDS pp pp pp\n" + "0 99\n" * 3
    head = f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{count}\n{box}"
    return f"{head}ITEM: ATOMS id type x y z c_pe\n{''.join(rows)}"


def text_loading(folder: Path) -> None:
    """Compare reading a table and a dump of six columns with `numpy.loadtxt` on the same rows."""
    for count in (100_000, 1_000_000):
        rng = np.random.default_rng(0)
        columns = [*1000 * rng.random((3, count)), *rng.integers(0, 256, (3, count))]
        rows = map(
            "{:.3f},{:.3f},{:.3f},{},{},{}\n".format, *(c.tolist() for c in columns), strict=False
        )
        (folder / "a.csv").write_text("x,y,z,r,g,b\n" + "".join(rows))
        (folder / "a.dump").write_text(dump_text(count))
        for name, delimiter, skipped in (("a.csv", ",", 1), ("a.dump", None, 9)):
            path = folder / name
            theirs = best_seconds(partial(np.loadtxt, path, delimiter=delimiter, skiprows=skipped))
            print(f"{name}, {count:,} rows: numpy.loadtxt {1000 * theirs:.0f} ms")
            for function in (crt.read, crt.load):
                ours = best_seconds(partial(function, path))
                peak = peak_bytes(partial(function, path)) / (6 * 8 * count)
                print(
                    f"  crt.{function.__name__} {1000 * ours:.0f} ms, {ours / theirs:.2f} times as "
                    f"long, with a peak of {peak:.1f} times the numbers' size"
                )


def last_frame(folder: Path) -> None:
    """Compare reading the last of 1,000 frames with reading them all, and weigh the stream."""
    rows = np.random.default_rng(0).random((1000, 3)) * 30
    xyz = "1000\n\n" + "".join(f"C {x:.5f} {y:.5f} {z:.5f}\n" for x, y, z in rows)
    for name, frame in (("run.dump", dump_text(1000)), ("run.xyz", xyz)):
        path = folder / name

        def stream(path: Path = path) -> None:
            for _ in crt.read_frames(path):
                pass

        peaks = []
        for count in (100, 1000):
            path.write_text(frame * count)
            peaks.append(peak_bytes(stream) / 1e6)
        last, every = best_seconds(partial(crt.read, path, -1)), best_seconds(stream)
        print(
            f"{name}, 1,000 frames of 1,000 atoms: the last in {1000 * last:.0f} ms and all in "
            f"{1000 * every:.0f} ms ({last / every:.2f}); peak {peaks[0]:.1f} MB for 100 frames "
            f"and {peaks[1]:.1f} MB for 1,000"
        )


def main() -> None:
    """Run the measurements that the command line names, or all of them."""
    measurements: dict[str, Callable[[Path], None]] = {
        "memory": trajectory_memory,
        "ply": ply_loading,
        "text": text_loading,
        "frames": last_frame,
        "bonds": lambda _: bond_finding(),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or measurements:
            measurements[name](Path(folder))


if __name__ == "__main__":
    main()
