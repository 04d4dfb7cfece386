"""Time this tree beside another version of crt: ``python -m benchmarks.release FOLDER [JOB ...]``.

FOLDER holds that version's built `crt` package. The two take turns, on two threads. A job is one of
the default pictures below, a workload, or a workload's name followed by ``_build``.
"""

import argparse
import os
from contextlib import ExitStack, closing
from functools import partial
from sys import executable

import numpy as np

from benchmarks.harness import Bench
from benchmarks.worker import ROOT, Worker

THREADS = 2
JOBS = (
    "skin", "clear_cloud", "thin_edges", "opaque_cloud",
    "weekend", "cornell", "particles", "mesh", "particles_build", "mesh_build", "two_spheres",
)  # fmt: skip


def noise(pictures: np.ndarray) -> str:
    """The RMS difference between two seeds, of 255."""
    if pictures.ndim != 4:
        return ""
    shown = pictures if pictures.dtype == np.uint8 else 255 * pictures.clip(0, 1) ** (1 / 2.2)
    return f"{np.sqrt(2 * shown.var(axis=0, ddof=1).mean()):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("jobs", nargs="*", default=JOBS)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    print("| job | other s | this s | other's noise | this noise | speed-up |")
    print("| --- |" + " ---: |" * 5)
    for job in args.jobs:
        with ExitStack() as stack:
            contenders = {}
            for name, folder in ("other", os.path.abspath(args.folder)), ("this", ROOT):
                environment = {
                    "PYTHONSAFEPATH": "1",
                    "PYTHONPATH": f"{folder}{os.pathsep}{ROOT}",
                    "OMP_NUM_THREADS": str(THREADS),
                }
                worker = stack.enter_context(closing(Worker("released", executable, environment)))
                worker.call("load", job, THREADS)
                contenders[name] = partial(worker.call, "run")
            other, this = Bench(THREADS, args.rounds, False).race(contenders).values()
        print(
            f"| {job} | {other.seconds:.3f} | {this.seconds:.3f} | {noise(other.values)} "
            f"| {noise(this.values)} | **{other.seconds / this.seconds:.2f}x** |",
            flush=True,
        )


if __name__ == "__main__":
    main()
