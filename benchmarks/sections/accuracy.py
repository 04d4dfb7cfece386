"""Light transport against Mitsuba's, block by block."""

from dataclasses import replace

import numpy as np

from benchmarks import agreement, workloads
from benchmarks.harness import Bench
from benchmarks.tables import Row, Table, each

BLOCK = 16
TOLERANCE = 0.02


def measure(name: str, bench: Bench) -> Row:
    if "Mitsuba" in bench.missing:
        return {"blocks": "not run: Mitsuba is missing"}
    workers = bench.built(bench.workload(name), "crt", "Mitsuba")
    # Many seeds give standard errors that can be trusted, whatever `--rounds` is.
    laps = replace(bench, rounds=max(bench.rounds, 7)).race_renders(workers)
    ours, theirs = laps["crt"].values, laps["Mitsuba"].values
    excess = agreement.block_excess(ours, theirs, BLOCK, TOLERANCE).max(axis=-1)
    within = np.count_nonzero(excess <= 1)
    row, column = np.unravel_index(excess.argmax(), excess.shape)
    return {
        "seeds": len(ours),
        "mean": f"{agreement.mean_difference(ours, theirs):+.2%}",
        "worst block": float(excess.max()),
        "its top left": f"x {column * BLOCK}, y {row * BLOCK}",
        "blocks": agreement.Verdict(
            bool(within == excess.size), f"{within} of {excess.size} agree"
        ),
    }


TABLES = [
    Table(
        "Accuracy",
        f"The mean of each colour in each {BLOCK}x{BLOCK} block must be within {TOLERANCE:.0%} or "
        "four standard errors of Mitsuba's. The worst block is given as a share of that allowance.",
        each(workloads.ACCURACY, measure),
    )
]
