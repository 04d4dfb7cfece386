"""Time a glTF model: loading beside trimesh, and rendering under an environment map beside Cycles.

    python -m benchmarks.models DamagedHelmet.glb studio.hdr --cycles-python bpy-venv/bin/python

Each renderer's time for a picture of one sample is taken off, so the rates leave out fixed costs.
"""

import argparse
import os
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import trimesh

import crt
from benchmarks.harness import Bench
from benchmarks.worker import Reply, Worker

FOV, BOUNCES = 30, 8


def timed(call: Callable[..., Any], *args: Any, seed: int) -> Reply:
    start = time.perf_counter()
    value = call(*args, seed)
    return Reply(value, time.perf_counter() - start)


def load_with_trimesh(path: str, _seed: int) -> None:
    """trimesh only opens the pictures, so those that crt draws are decoded here."""
    for geometry in trimesh.load_scene(path, process=False).geometry.values():
        material = getattr(geometry.visual, "material", None)
        for name in ("baseColor", "metallicRoughness", "emissive", "normal"):
            if (image := getattr(material, f"{name}Texture", None)) is not None:
                image.load()


def compare_loading(bench: Bench, path: str) -> None:
    loaders = {"crt": lambda path, _: len(crt.load(path)), "trimesh and Pillow": load_with_trimesh}
    for name, laps in bench.race({n: partial(timed, f, path) for n, f in loaders.items()}).items():
        print(f"Loading, {name}: {laps.seconds:.3f} s")


def compare_rendering(bench: Bench, args: argparse.Namespace) -> None:
    model = crt.load(args.model)
    scene = crt.Scene(model, sky=crt.EnvironmentMap(args.sky))
    target, reach = model.bounds.mean(axis=0), np.ptp(model.bounds, axis=0).max()
    eye = target + reach * np.array([0.9, 0.4, 1.8])
    camera, size = crt.Camera(eye, target, fov=FOV), {"width": args.size, "height": args.size}

    def render(samples: int, seed: int) -> np.ndarray:
        options = {"samples": samples, "bounces": BOUNCES, "seed": seed, "threads": bench.threads}
        return crt.render(scene, camera, **size, **options, progress=False).linear

    shot = SimpleNamespace(
        model=os.path.abspath(args.model), sky=os.path.abspath(args.sky), size=args.size, fov=FOV,
        eye=tuple(eye.tolist()), target=tuple(target.tolist()), bounces=BOUNCES,
    )  # fmt: skip
    contenders = {"crt": partial(timed, render)}
    if args.cycles_python:
        worker = bench.resources.enter_context(closing(Worker("cycles", args.cycles_python, {})))
        print(f"Cycles {worker.call('version').value}")
        worker.call("load", shot, bench.threads)
        bench.resources.callback(worker.call, "discard")
        contenders["Cycles"] = partial(worker.call, "render")
    laps = bench.race({
        f"{name} {samples}": partial(contender, samples)
        for name, contender in contenders.items()
        for samples in (1, args.samples)
    })  # fmt: skip
    on_model = scene.cast(*camera.rays(args.size, args.size)).hit
    for name in contenders:
        full = laps[f"{name} {args.samples}"]
        seconds = full.seconds - laps[f"{name} 1"].seconds
        picture, noise = full.values.mean(axis=0), full.values.clip(max=1).var(axis=0, ddof=1)
        print(
            f"Rendering, {name}: {args.size**2 * (args.samples - 1) / seconds / 1e6:.2f} million "
            f"samples a second; mean {picture.mean():.4f}, and {picture[on_model].mean():.4f} on "
            f"the model; variance between seeds {noise[on_model].mean():.2e}"
        )
        if args.save:
            crt.Image(picture).save(f"{args.save}-{name}.png")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.models", description=__doc__)
    parser.add_argument("model", help="a .gltf or .glb file")
    parser.add_argument("sky", help="an .hdr or .exr panorama")
    parser.add_argument("--cycles-python", metavar="PATH", help="an interpreter that has bpy")
    parser.add_argument("--save", metavar="PREFIX", help="write each renderer's picture")
    for name, default in {"size": 512, "samples": 32, "threads": 2, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"(default: {default})")
    args = parser.parse_args()
    if args.samples < 2 or args.rounds < 1:
        parser.error("it needs at least two samples and one round")
    bench = Bench(args.threads, args.rounds, False)
    with bench.resources:
        compare_loading(bench, args.model)
        compare_rendering(bench, args)


if __name__ == "__main__":
    main()
