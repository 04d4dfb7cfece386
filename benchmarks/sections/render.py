"""Path tracing of the standard workloads: speed, noise and memory beside Mitsuba."""

from functools import partial

import numpy as np

from benchmarks import agreement, workloads
from benchmarks.harness import Bench, renders
from benchmarks.tables import Row, Table, columns, each, rates, ratio, seconds


def measure(name: str, bench: Bench) -> Row:
    work = bench.workload(name)
    workers = bench.workers(work, "crt", "Mitsuba")
    contenders = renders(workers)
    builds = {name: worker.call("build") for name, worker in workers.items()}
    if "Mitsuba" in workers:
        contenders["Mitsuba multijitter"] = partial(contenders["Mitsuba"], sampler="multijitter")
    laps = bench.race(contenders)

    images = {name: lap.values for name, lap in laps.items()}
    ours = images["crt"]
    checks = [agreement.same_renders(ours, images[n], work.tolerance) for n in laps if n != "crt"]
    verdict = min(checks, key=lambda check: check.agree, default=None)
    # Unclipped, the few pixels on a lamp's edge would be nearly all of cornell's noise.
    noise = {n: float(agreement.variance(stack.clip(max=1)).mean()) for n, stack in images.items()}
    noise_costs = {name: noise[name] * lap.seconds for name, lap in laps.items()}
    return {
        **columns("build s", {name: reply.seconds for name, reply in builds.items()}),
        **columns("MB", {name: laps[name].peak_megabytes for name in workers}),
        **columns("render s", {name: laps[name].seconds for name in workers}),
        **rates("M/s", work.million_samples, laps),
        "samples a second": ratio(seconds(laps), verdict),
        **columns("noise", {name: 1e3 * value for name, value in noise.items()}),
        "crt error": _error(ours, images.get("Mitsuba multijitter")),
        "time to equal noise": ratio(noise_costs, verdict),
        "images": verdict,
    }


def _error(ours: np.ndarray, theirs: np.ndarray | None) -> float | None:
    """The mean squared error of crt's pictures from Mitsuba's converged one, in thousandths."""
    if theirs is None:
        return None
    return 1e3 * agreement.error_from(theirs.clip(max=1), ours.clip(max=1))


def other_peers(name: str, bench: Bench) -> Row:
    work = bench.workload(name)
    workers = bench.built(work, "crt", "Mitsuba", "OSPRay", "Cycles")
    contenders = renders(workers)
    if "Cycles" in workers:
        contenders["fixed cost"] = partial(contenders["Cycles"], samples=1)
    laps = bench.race(contenders)
    times = seconds(laps)
    if "Cycles" in workers:  # Writing and reading its picture is not rendering.
        times["Cycles"] -= times.pop("fixed cost")
        times["Cycles"] *= work.samples / (work.samples - 1)
    ours = laps["crt"].values
    means = {
        peer: f"{agreement.mean_difference(ours, laps[peer].values):+.2%}"
        for peer in times
        if peer != "crt"
    }
    speeds = {peer: work.million_samples / time for peer, time in times.items()}
    return columns("M/s", speeds) | columns("mean", means)


TABLES = [
    Table(
        "Path tracing",
        "M/s is millions of samples a second. Noise is the variance between seeds of linear pixels "
        "clipped at white, in thousandths; time to equal noise compares noise times seconds. Each "
        "ratio is to the better of Mitsuba's independent and multijitter samplers. MB is the peak "
        "growth of memory over one build and render. The build is timed only once. crt's error is "
        "from the mean of Mitsuba's pictures, less that mean's own noise, so a bias would lift it "
        "above crt's noise.",
        each(workloads.STANDARD, measure),
    ),
    Table(
        "Which peer is fastest",
        "Millions of samples a second, and how crt's image mean differs from each peer's.",
        {f"{name}_peers": partial(other_peers, name) for name in workloads.STANDARD},
    ),
]
