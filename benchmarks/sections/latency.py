"""Small jobs, where the fixed costs are all there is."""

from functools import partial

import numpy as np

from benchmarks import agreement
from benchmarks.description import Balls
from benchmarks.harness import Bench, run_module, unseeded
from benchmarks.tables import Row, Table, columns, each, rates, ratio, seconds

COMMANDS = {
    "crt_help": "--help",
    "crt_info": "info",
    "crt_demo": "demo mask -o {picture}",
    "crt_render": "render {points} -o {picture}",
}


def new_scene(bench: Bench) -> Row:
    count = 100 if bench.quick else 1000
    work = bench.workload("two_spheres")
    workers = bench.workers(work, "crt", "fresnel")
    laps = bench.race_calls(workers, "new_pictures", count)
    verdict = None
    if "fresnel" in laps:
        verdict = agreement.same_pixels(laps["crt"].value, laps["fresnel"].value, tolerance=1)
    return {
        **rates("calls/s", count, laps),
        "ratio": ratio(seconds(laps), verdict),
        "images": verdict,
    }


def first_png(bench: Bench) -> Row:
    folder = bench.folder()
    paths = {name: folder / f"{name}.png" for name in ("crt", "Mitsuba") if name in bench.versions}
    scripts = {
        name: partial(run_module, f"benchmarks.first_png.with_{name.lower()}", path, bench.threads)
        for name, path in paths.items()
    }
    laps = bench.race({name: unseeded(script) for name, script in scripts.items()})
    verdict = agreement.same_pngs(*paths.values()) if "Mitsuba" in paths else None
    return {
        **columns("ms", {name: 1e3 * lap.seconds for name, lap in laps.items()}),
        "ratio": ratio(seconds(laps), verdict),
        "images": verdict,
    }


def command(name: str, bench: Bench) -> Row:
    folder = bench.folder()
    files = {"points": folder / "points.npy", "picture": folder / "out.png"}
    np.save(files["points"], bench.workload("surface").only(Balls).centers)
    arguments = [word.format_map(files) for word in COMMANDS[name].split()]
    laps = bench.race({"crt": unseeded(partial(run_module, "crt", *arguments))})
    shown = COMMANDS[name].format_map({key: path.name for key, path in files.items()})
    return {"command": f"`crt {shown}`", "ms": 1e3 * laps["crt"].seconds}


TABLES = [
    Table(
        "A new scene",
        "Two spheres, their scene and its 64x64 8-bit picture at one sample. Both sides show unlit "
        "colours: crt with flat shading, and fresnel with its Preview tracer on solid materials "
        "without antialiasing. Cameras, and fresnel's device and tracer, are made once.",
        {"new_scene": new_scene},
    ),
    Table(
        "A new process",
        "From start to exit, to path-trace two spheres to a 64x64 PNG at 16 samples. Mitsuba runs "
        "its scalar variant, which starts fastest.",
        {"first_png": first_png},
    ),
    Table(
        "Command line",
        "Whole processes, on their default threads. The file holds 100,000 points.",
        each(COMMANDS, command),
    ),
]
