"""The picture that one line gives: `crt.render(crt.Spheres(xyz))`."""

from functools import partial

import numpy as np

from benchmarks import workloads
from benchmarks.agreement import Verdict, block_means, variance
from benchmarks.harness import Bench, Laps, renders
from benchmarks.tables import Row, Table, each, gain

NOISE = 0.014
FIXED_SAMPLES = (32, 64, 128)  # which bracket its error
BLOCK = 8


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
    counts = {str(count): partial(picture, samples=count) for count in FIXED_SAMPLES}
    stopping, *fixed = bench.race({"noise": partial(picture, noise=NOISE), **counts}).values()
    row: Row = {"`noise=` s": stopping.seconds}
    for part, summary in ("picture", np.mean), ("worst blocks", partial(np.quantile, q=0.99)):
        reached, *errors = (summary(_block_variances(lap)) ** 0.5 for lap in (stopping, *fixed))
        # Between two neighbouring sample counts, time is close to a power of the error.
        times = np.log([lap.seconds for lap in fixed])
        seconds = float(np.exp(np.interp(-np.log(reached), -np.log(errors), times)))
        verdict = Verdict(bool(errors[-1] <= reached <= errors[0]), "bracketed")
        row[f"error of {part}"] = float(reached)
        row[f"ratio by {part}"] = gain(seconds, stopping.seconds, verdict)
    return row


def _block_variances(laps: Laps) -> np.ndarray:
    return block_means(variance(laps.values / 255), BLOCK).mean(axis=-1)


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
        f"Fixed sampling's time at the same error, over that of `noise={NOISE}`. The error is the "
        "standard deviation between seeds of displayed values from 0 to 1: over the picture, and "
        "in the 8x8 block at the 99th percentile.",
        {f"{name}_noise": partial(adaptive, name) for name in workloads.CLOUDS},
    ),
]
