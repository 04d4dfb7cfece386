"""From NumPy arrays to a scene that is ready to trace."""

from dataclasses import replace
from functools import partial

from benchmarks import agreement
from benchmarks.description import Balls, Workload
from benchmarks.harness import Bench, call_each
from benchmarks.tables import Row, Table, columns, ratio, seconds
from benchmarks.worker import Worker
from benchmarks.workloads.rays import pinhole_rays

SIDE = 128  # of the picture that shows the scenes to be the same
# Both peers' float32 sphere tests blur the outlines of far, small spheres, so that each is at odds
# with float64 on 1 or 2% of that picture.
SPHERE_STRAYS = 0.05


def measure(name: str, peers: tuple[str, ...], bench: Bench) -> Row:
    work = replace(bench.workload(name), width=SIDE, height=SIDE)
    workers = bench.workers(work, "crt", *peers)
    laps = bench.race_builds(workers)
    ours = workers.pop("crt")
    checks = {peer: _same_scene(ours, worker, work) for peer, worker in workers.items()}
    verdict = agreement.combined(checks)
    return {
        **columns("s", seconds(laps)),
        "ratio": ratio(seconds(laps), verdict),
        **columns("MB", {name: lap.peak_megabytes for name, lap in laps.items()}),
        "scenes": verdict,
    }


def _same_scene(ours: Worker, theirs: Worker, work: Workload) -> agreement.Verdict:
    pair = ours, theirs
    strays = SPHERE_STRAYS if isinstance(work.shapes[0], Balls) else agreement.STRAY_RAYS
    if theirs.adapter == "fresnel":  # it has no ray queries
        first, second = call_each(pair, "flat_colors")
        return agreement.same_pixels(first.value, second.value, 0.01, strays)
    call_each(pair, "aim", *pinhole_rays(work.view, SIDE), True)
    first, second = call_each(pair, "cast", ("t", "primitive_id"))
    return agreement.same_hits(first.value, second.value, strays)


TABLES = [
    Table(
        "Building a scene",
        "A million spheres, 1.3 million triangles, and 100,000 instances of 5,120 triangles. The "
        "time includes making the shapes; the ratio is to the fastest peer. MB is the peak growth "
        "of memory during a process's first build.",
        {
            "spheres": partial(measure, "particles", ("fresnel", "Mitsuba")),
            "triangles": partial(measure, "mesh", ("fresnel", "Mitsuba", "Open3D")),
            "many_instances": partial(measure, "many_instances", ()),
        },
    )
]
