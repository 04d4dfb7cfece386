"""crt against itself: threads, instruction sets and processes."""

import time
from dataclasses import replace
from functools import partial

from benchmarks import agreement, workloads
from benchmarks.harness import Bench, call_each, unseeded
from benchmarks.tables import Row, Table, each, gain, rates
from benchmarks.worker import Reply, Worker
from benchmarks.workloads import fields

PROCESSES = 4


def threads_and_kernels(name: str, bench: Bench) -> Row:
    work = bench.workload(name)
    workers = {
        "default": bench.start("crt", work, bench.threads),
        "one thread": bench.start("crt", work, 1),
        "baseline": bench.start("crt", work, bench.threads, CRT_KERNEL="baseline"),
    }
    call_each(workers.values(), "build")
    laps = bench.race_renders(workers)
    default, single, baseline = laps.values()
    repeatable = agreement.same_bits(default.values, single.values)
    alike = agreement.same_renders(baseline.values, default.values, work.tolerance)
    return {
        **rates("M/s", work.million_samples, laps),
        "threads over one": gain(single.seconds, default.seconds, repeatable),
        "across threads": repeatable,
        "baseline over default": gain(default.seconds, baseline.seconds, alike),
        "across kernels": alike,
    }


def serial_share(name: str, bench: Bench) -> Row:
    work = fields.shells() if name == "shells" else bench.workload(name)
    worker = bench.start("crt", work, 1, OMP_NUM_THREADS="1")
    laps = bench.race_calls({"crt": worker}, "time_phases")["crt"]
    phases = min(laps.replies[1:], key=lambda reply: reply.seconds).value
    phases["all"] = tuple(map(sum, zip(*phases.values(), strict=True)))
    return {
        phase: f"{1e3 * (wall - parallel):.1f} of {1e3 * wall:.1f} ms ({1 - parallel / wall:.1%})"
        for phase, (wall, parallel) in phases.items()
    }


def crowded(bench: Bench) -> Row:
    count = 20 if bench.quick else 200
    work = replace(bench.workload("weekend"), width=64, height=64, samples=4)
    teams = {
        "default threads": [bench.start("crt", work, None) for _ in range(PROCESSES)],
        "one thread": [bench.start("crt", work, 1) for _ in range(PROCESSES)],
    }
    for team in teams.values():
        call_each(team, "build")
    laps = bench.race({name: unseeded(partial(_together, t, count)) for name, t in teams.items()})
    default, single = laps.values()
    verdict = agreement.same_bits(default.value, single.value)
    return {
        **rates("images/s", PROCESSES * count, laps),
        "default over one": gain(single.seconds, default.seconds, verdict),
        "images": verdict,
    }


def _together(team: list[Worker], count: int) -> Reply:
    start = time.perf_counter()
    for worker in team:
        worker.send("render_often", count)
    images = [worker.receive().value for worker in team]
    return Reply(images, time.perf_counter() - start)


TABLES = [
    Table(
        "Threads and kernels",
        "Millions of samples a second. The default is the kernel named above, on the threads named "
        "above; the baseline is `CRT_KERNEL=baseline` on as many.",
        each(workloads.STANDARD, threads_and_kernels),
    ),
    Table(
        "Serial share",
        "Time outside parallel loops, of the time on one thread. "
        "The render includes its tone mapping.",
        {f"{name}_serial": partial(serial_share, name) for name in ("particles", "mesh", "shells")},
    ),
    Table(
        "A crowded machine",
        f"{PROCESSES} processes at once render the weekend workload at 64x64 and four samples.",
        {"four_processes": crowded},
    ),
]
