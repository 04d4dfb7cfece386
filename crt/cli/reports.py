"""``crt info`` and ``crt bench``."""

import importlib.util
import platform
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial

import numpy as np

from crt import __version__, kernel
from crt.cli.contents import describe
from crt.cli.demos import DEMOS
from crt.files.reading import read_all, source_of
from crt.rendering.render import render
from crt.scene.cameras.camera import Camera
from crt.scene.scene import Scene
from crt.scene.shapes.round import Spheres

_EXTRAS = {
    "mesh": "trimesh",
    "molecule": "gemmi",
    "trajectory": "chemfiles",
    "ase": "ase",
    "grid": "mrcfile",
    "plot": "matplotlib",
    "pyvista": "pyvista",
    "view": "anywidget",
    "draco": "DracoPy",
    "las": "laspy",
    "video": "imageio_ffmpeg",
    "colormap": "cmap",
    "denoise": "pyoidn",
    "hdr": "imagecodecs",
    "exr": "OpenEXR",
    "dask": "distributed",
}
_REPEATS = 3
_SAMPLES = 16


def run_info(arguments: Namespace) -> None:
    """Print what a file holds or, without one, what a bug report needs."""
    if getattr(arguments, "file", None):
        source = source_of(arguments.file, arguments.format, arguments.topology, arguments.columns)
        print(describe(read_all(source)))
        return
    present = [extra for extra, module in _EXTRAS.items() if importlib.util.find_spec(module)]
    facts = {
        "version": __version__,
        "kernel": kernel.NAME,
        "threads": getattr(arguments, "threads", None) or kernel.default_threads(),
        "python": f"{platform.python_version()}, NumPy {np.__version__}",
        "system": f"{platform.system()} {platform.machine()}",
        "extras": ", ".join(present) or "none",
    }
    for name, value in facts.items():
        print(f"{name:<9}{value}")


def run_bench(arguments: Namespace) -> None:
    """Time a build, a cast and two path-traced pictures."""
    run_info(arguments)
    print(f"\nBest of {_REPEATS}:")
    shrink = 10 if arguments.quick else 1
    count, width, height = 1_000_000 // shrink**2, 800 // shrink, 600 // shrink
    threads = arguments.threads

    centers = np.random.default_rng(0).random((count, 3))
    spheres = Spheres(centers, 0.2 / count ** (1 / 3))
    _report(f"build {count:,} spheres", partial(Scene, spheres, threads=threads), count, "spheres")
    scene = Scene(spheres)
    rays = Camera((0.5, 0.5, 2.4), (0.5, 0.5, 0.5)).rays(width, height)
    cast = partial(scene.cast, *rays, threads=threads)
    _report(f"cast {width}x{height} rays at them", cast, width * height, "rays")

    for name in ("weekend", "cornell"):
        scene, camera, options = DEMOS[name]()
        options = {**options, "width": width, "height": height, "samples": _SAMPLES}
        picture = partial(render, scene, camera, **options, threads=threads, progress=False)
        label = f"{name}, {width}x{height}, {_SAMPLES} samples"
        _report(label, picture, width * height * _SAMPLES, "paths")


def _report(label: str, work: Callable[[], object], amount: int, unit: str) -> None:
    times = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    best = min(times)
    print(f"{label:<34}{1000 * best:9.1f} ms{amount / best / 1e6:9.2f} M {unit}/s", flush=True)
