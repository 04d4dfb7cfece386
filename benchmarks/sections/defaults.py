"""The picture that one line gives: `crt.render(crt.Spheres(xyz))`."""

from functools import partial

import numpy as np

from benchmarks import workloads
from benchmarks.agreement import Verdict
from benchmarks.harness import Bench, renders
from benchmarks.tables import Row, Table, each, gain

NOISE = 0.008
MOST_SAMPLES = 1024
REFERENCE_SAMPLES = 256  # in each of two halves


def one_line(name: str, bench: Bench) -> Row:
    worker = bench.start("crt", bench.workload(name), bench.threads)
    peers = bench.built(bench.workload("particles"), "Mitsuba")
    laps = bench.race({"crt": partial(worker.call, "default_picture"), **renders(peers)})
    first, second = laps["crt"].values[:2]
    row: Row = {"crt s": laps["crt"].seconds, "two seeds, RMS of 255": _rms(first, second)}
    if peers:
        row["Mitsuba on particles s"] = laps["Mitsuba"].seconds
        row["crt's time over that"] = laps["crt"].seconds / laps["Mitsuba"].seconds
    return row


def adaptive(name: str, bench: Bench) -> Row:
    worker = bench.start("crt", bench.workload(name), bench.threads)
    worker.call("build_with_defaults")
    picture = partial(worker.call, "default_picture")
    halves = [picture(samples=REFERENCE_SAMPLES, seed=1000 + half).value for half in range(2)]
    reference, own_error = np.mean(halves, axis=0), _rms(*halves) / 2

    def error(pixels: np.ndarray) -> float:
        return max(_rms(pixels, reference) ** 2 - own_error**2, 1e-12) ** 0.5 / 255

    stopping = partial(picture, noise=NOISE, samples=MOST_SAMPLES)
    reached, enough = error(stopping().value), 4
    while enough < MOST_SAMPLES and error(picture(samples=enough).value) > reached:
        enough *= 2
    fixed = {str(count): partial(picture, samples=count) for count in (enough, enough // 2)}
    laps = bench.race({"noise": stopping, **fixed})

    # Between two neighbouring sample counts, time is close to a power of the error.
    errors = {name: error(lap.replies[0].value) for name, lap in laps.items()}
    log_errors, log_times = np.log([(errors[n], laps[n].seconds) for n in fixed]).T
    fixed_seconds = float(np.exp(np.interp(np.log(reached), log_errors, log_times)))
    bracketed = bool(log_errors[0] <= np.log(reached) <= log_errors[1])
    verdict = Verdict(bracketed, " and ".join(f"{n} ({errors[n]:.4f})" for n in reversed(fixed)))
    return {
        "measured error": reached,
        "`noise=` s": laps["noise"].seconds,
        "fixed s": fixed_seconds,
        "ratio": gain(fixed_seconds, laps["noise"].seconds, verdict),
        "fixed samples (error) either side": verdict,
    }


def _rms(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sqrt(np.mean((first.astype(float) - second) ** 2)))


TABLES = [
    Table(
        "The one-line picture",
        "100,000 points to 800x600 pixels, every choice left to crt, the build included. Mitsuba's "
        "time on the particles workload is only a yardstick for the machine.",
        each(workloads.CLOUDS, one_line),
    ),
    Table(
        "Stopping at a noise level",
        f"`noise={NOISE}` beside fixed sampling at the same measured error, interpolated between "
        "two sample counts. The error is the RMS of displayed values, from 0 to 1, against a "
        f"reference of {2 * REFERENCE_SAMPLES} samples whose own noise is subtracted.",
        {f"{name}_noise": partial(adaptive, name) for name in workloads.CLOUDS},
    ),
]
