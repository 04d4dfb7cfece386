"""Time a glTF model: loading beside trimesh, and rendering under an environment map beside Cycles.

    python -m benchmarks.models DamagedHelmet.glb studio.hdr --cycles-python bpy-venv/bin/python

It also loads made-up models, to show how the cost grows with nodes, materials and texels.
Each renderer's time for a picture of one sample is taken off, so the rates leave out fixed costs.
"""

import argparse
import json
import os
import pickle
import subprocess
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image

import crt
from benchmarks.harness import Bench
from benchmarks.worker import Reply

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


def compare_loading(bench: Bench, path: str, title: str) -> None:
    loaders = {"crt": lambda path, _: len(crt.load(path)), "trimesh and Pillow": load_with_trimesh}
    for name, laps in bench.race({n: partial(timed, f, path) for n, f in loaders.items()}).items():
        print(f"Loading {title}, {name}: {laps.seconds:.3f} s")


def write_parts(path: Path, count: int) -> None:
    """A model in which each node has a mesh and a material of its own."""
    path.with_suffix(".bin").write_bytes(np.eye(3, dtype="<f4").tobytes())
    rows = np.random.default_rng(0).random((count, 3)).tolist()
    corners = {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}
    root = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": path.with_suffix(".bin").name, "byteLength": 36}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "accessors": [corners] * count,
        "materials": [{"pbrMetallicRoughness": {"baseColorFactor": [*row, 1]}} for row in rows],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": n}, "material": n}]} for n in range(count)
        ],
        "nodes": [{"mesh": n, "translation": row} for n, row in enumerate(rows)],
        "scenes": [{"nodes": list(range(count))}],
    }
    path.write_text(json.dumps(root))


def compare_growth(bench: Bench) -> None:
    for count in 300, 3000:
        write_parts(path := bench.folder() / "parts.gltf", count)
        compare_loading(bench, str(path), f"{count:,} nodes and materials")


def measure_texture(bench: Bench, side: int = 4096) -> None:
    """The memory that a scene holds for one picture, which ten materials share."""
    Image.new("RGB", (side, side), "teal").save(path := bench.folder() / "texture.jpg")
    tracemalloc.start()
    texture = crt.ImageTexture(path)
    balls = [crt.Sphere((n, 0, 0), 0.5, crt.Principled(texture, n / 10)) for n in range(10)]
    scene = crt.Scene(balls)
    crt.render(scene, width=16, samples=1, progress=False)
    held, peak = (size / 1e6 for size in tracemalloc.get_traced_memory())
    tracemalloc.stop()
    print(f"A {side}² texture: {held:.0f} MB held, {peak:.0f} MB at most, apart from the decoder's")


def start_cycles(bench: Bench, python: str, **shot: Any) -> Callable[..., Reply]:
    command = [python, Path(__file__).with_name("with_cycles.py"), json.dumps(shot)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    bench.resources.enter_context(process)

    def render(samples: int, seed: int) -> Reply:
        process.stdin.write(b"%d %d\n" % (samples, seed))
        process.stdin.flush()
        return Reply(*pickle.load(process.stdout))

    return render


def compare_rendering(bench: Bench, args: argparse.Namespace) -> None:
    model = crt.load(args.model)
    scene = crt.Scene(model, sky=crt.EnvironmentMap(args.sky))
    target, reach = model.bounds.mean(axis=0), np.ptp(model.bounds, axis=0).max()
    eye = target + reach * np.array([0.9, 0.4, 1.8])
    camera, size = crt.Camera(eye, target, fov=FOV), {"width": args.size, "height": args.size}

    def render(samples: int, seed: int) -> np.ndarray:
        options = {"samples": samples, "bounces": BOUNCES, "seed": seed, "threads": bench.threads}
        return crt.render(scene, camera, **size, **options, progress=False).linear

    contenders = {"crt": partial(timed, render)}
    if args.cycles_python:
        contenders["Cycles"] = start_cycles(
            bench, args.cycles_python, model=args.model, sky=os.path.abspath(args.sky),
            size=args.size, fov=FOV, eye=eye.tolist(), target=target.tolist(), bounces=BOUNCES,
            threads=bench.threads,
        )  # fmt: skip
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
    parts = ["loading", "rendering"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    for name, default in {"size": 512, "samples": 32, "threads": 2, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"(default: {default})")
    args = parser.parse_args()
    if args.samples < 2 or args.rounds < 1:
        parser.error("it needs at least two samples and one round")
    bench = Bench(args.threads, args.rounds, False)
    with bench.resources:
        if "loading" in args.only:
            compare_loading(bench, args.model, "the model")
            compare_growth(bench)
            measure_texture(bench)
        if "rendering" in args.only:
            compare_rendering(bench, args)


if __name__ == "__main__":
    main()
