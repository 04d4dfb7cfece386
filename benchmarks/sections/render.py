"""Path tracing of the standard workloads: speed, noise and memory beside Mitsuba."""

from functools import partial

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
        "time to equal noise": ratio(noise_costs, verdict),
        "images": verdict,
    }


TABLES = [
    Table(
        "Path tracing",
        "M/s is millions of samples a second. Noise is the variance between seeds of linear pixels "
        "clipped at white, in thousandths; time to equal noise compares noise times seconds. Each "
        "ratio is to the better of Mitsuba's independent and multijitter samplers. MB is the peak "
        "growth of memory over one build and render. The build is timed only once.",
        each(workloads.STANDARD, measure),
    )
]
