"""Time loading and bond finding, and weigh a long trajectory: ``python -m benchmarks.files``."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import crt

_REPEATS = 5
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
    import trimesh  # Not earlier: a child process's peak memory starts at its parent's.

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


def main() -> None:
    """Run every measurement."""
    with tempfile.TemporaryDirectory() as name:
        trajectory_memory(Path(name))
        ply_loading(Path(name))
    bond_finding()


if __name__ == "__main__":
    main()
