"""Everything besides the standard workloads: other scenes, and every way to render one."""

from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks import agreement, workloads
from benchmarks.description import Lamp
from benchmarks.harness import Bench
from benchmarks.tables import Case, Row, Table, columns, each, rates, ratio, seconds

SHADINGS = ("mask", "flat", "normal", "whitted", "ao", "path")
IDS = ("object_id", "instance_id", "primitive_id")
CHANNELS = ("depth", "distance", "position", "normal", "albedo", *IDS)
CAMERAS = ("pinhole", "thin_lens", "orthographic", "fit", "opencv", "opengl")
EFFECTS: dict[str, dict[str, Any]] = {
    "outline": {"outline": 2},
    "transparent": {"background": "transparent"},
    "filmic": {"tonemap": "filmic"},
}


def beside_mitsuba(name: str, bench: Bench) -> Row:
    work = bench.workload(name)
    workers = bench.workers(work, "crt", "Mitsuba")
    builds = {name: worker.call("build").seconds for name, worker in workers.items()}
    laps = bench.race_renders(workers)
    verdict = None
    if "Mitsuba" in laps:
        verdict = agreement.same_renders(laps["crt"].values, laps["Mitsuba"].values, work.tolerance)
    return {
        **columns("build s", builds),
        **columns("MB", {name: lap.peak_megabytes for name, lap in laps.items()}),
        **rates("M/s", work.million_samples, laps),
        "ratio": ratio(seconds(laps), verdict),
        "images": verdict,
    }


def poster(bench: Bench) -> Row:
    workers, folder = bench.built(bench.workload("poster"), "crt", "Mitsuba"), bench.folder()
    paths = {name: folder / f"{name}.png" for name in workers}
    laps = bench.race({n: partial(workers[n].call, "save", str(paths[n])) for n in workers})
    verdict = agreement.same_pngs(*paths.values()) if "Mitsuba" in paths else None
    return {
        **columns("s", seconds(laps)),
        "ratio": ratio(seconds(laps), verdict),
        **columns("file MB", {name: path.stat().st_size / 1e6 for name, path in paths.items()}),
        "images": verdict,
    }


def alone(attribute: str, bench: Bench, camera: str = "pinhole", **options: Any) -> Row:
    work = bench.workload("protein")
    x, y, z = work.view.eye
    brightness = (x**2 + y**2 + z**2) / 2
    work = replace(work, lamps=(Lamp((-x, 2 * y, z), (brightness,) * 3),))
    workers = bench.built(work, "crt")
    workers["crt"].call("choose_camera", camera)
    time = bench.race_calls(workers, "read", attribute, **options)["crt"].seconds
    samples = work.samples if attribute == "pixels" else 1
    return {"ms": 1e3 * time, "M/s": work.width * work.height * samples / time / 1e6}


def _ways_to_render() -> dict[str, Case]:
    picture = partial(alone, "pixels")
    return {
        **{f"{name}_shading": partial(picture, shading=name) for name in SHADINGS},
        **{f"{name}_channel": partial(alone, name, channels=(name,)) for name in CHANNELS},
        **{f"{name}_camera": partial(picture, camera=name, shading="flat") for name in CAMERAS},
        **{name: partial(picture, **options) for name, options in EFFECTS.items()},
    }


TABLES = [
    Table(
        "Other workloads",
        "M/s is millions of samples a second. The build is timed once, and MB is the peak growth "
        "of memory over it and one render. Mitsuba takes its fastest route, which for `instances` "
        "is one mesh of all the copies, and for `separate_spheres` one array. Its build of "
        "`protein` includes a text file, the only way to give it curves.",
        each(workloads.WIDE, beside_mitsuba),
    ),
    Table(
        "A 4K picture",
        "3840x2160 at four samples, rendered, tone mapped and saved as a PNG.",
        {"poster": poster},
    ),
    Table(
        "Every shading, channel and camera",
        "crt alone, on the protein workload with a point light added. Pictures take 16 samples and "
        'channels one. Cameras use "flat" shading, which shows their cost best; the last rows use '
        '"path".',
        _ways_to_render(),
    ),
]
