"""Ray queries on the mesh workload, from NumPy arrays to NumPy arrays."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks import agreement
from benchmarks.description import Triangles
from benchmarks.harness import Bench, Laps, call_each, unseeded
from benchmarks.tables import Row, Table, rates, ratio, seconds
from benchmarks.workloads.rays import pinhole_rays, random_rays

CLOSEST = ("t", "primitive_id")


def query(pinhole: bool, method: str, bench: Bench, **options: Any) -> Row:
    work, side = bench.workload("mesh"), _side(bench)
    mesh = work.only(Triangles)
    rays = pinhole_rays(work.view, side) if pinhole else random_rays(mesh.vertices, side**2)
    workers = bench.built(work, "crt", "Mitsuba", "Open3D")
    call_each(workers.values(), "aim", *rays, pinhole)
    laps = bench.race_calls(workers, method, **options)
    return _row(side, laps, laps["crt"].value)


def depth_image(bench: Bench) -> Row:
    side = _side(bench)
    work = replace(bench.workload("mesh"), width=side, height=side)
    workers = bench.built(work, "crt", "Open3D")
    contenders = {"crt": partial(workers["crt"].call, "read", "depth", channels=("depth",))}
    if "Open3D" in workers:
        origins, directions = pinhole_rays(work.view, side)
        # As in Open3D's own pinhole rays, a direction advances by 1 in depth, so `t` is the depth.
        directions /= (directions @ -work.view.axes()[2])[:, None]
        workers["Open3D"].call("aim", origins, directions, True)
        contenders["Open3D"] = partial(workers["Open3D"].call, "cast", ("t",))
    laps = bench.race({name: unseeded(call) for name, call in contenders.items()})
    return _row(side, laps, {"t": laps["crt"].value.ravel()})


def _side(bench: Bench) -> int:
    return 256 if bench.quick else 1024


def _row(side: int, laps: Mapping[str, Laps], ours: Mapping[str, np.ndarray]) -> Row:
    checks = {name: agreement.same_hits(ours, laps[name].value) for name in laps if name != "crt"}
    verdict = agreement.combined(checks)
    speeds = rates("M/s", side**2 / 1e6, laps)
    return {**speeds, "ratio": ratio(seconds(laps), verdict), "hits": verdict}


TABLES = [
    Table(
        "Ray queries",
        "Millions of rays a second into the mesh workload, 1024x1024 at a time. Casts read `t` and "
        "`primitive_id`, and `uv` where named. Each peer gets its rays in the array layout it "
        "prefers, made off the clock; for the depth image only crt makes its own.",
        {
            "cast_random": partial(query, False, "cast", fields=CLOSEST),
            "cast_random_uv": partial(query, False, "cast", fields=(*CLOSEST, "uv")),
            "occluded_random": partial(query, False, "occluded"),
            "cast_pinhole": partial(query, True, "cast", fields=CLOSEST),
            "cast_pinhole_uv": partial(query, True, "cast", fields=(*CLOSEST, "uv")),
            "depth_image": depth_image,
        },
    )
]
