"""Volumes beside OSPRay and Mitsuba."""

import numpy as np

from benchmarks import agreement
from benchmarks.agreement import Verdict
from benchmarks.harness import Bench
from benchmarks.tables import Row, Table, columns, each, ratio, seconds
from benchmarks.workloads import fields

CHECKED_PIXELS = 600
ERROR_ALLOWED = 1.5  # times OSPRay's


def glow(name: str, bench: Bench) -> Row:
    field = fields.GLOWING[name](96 if bench.quick else 256)
    laps = bench.race_renders(bench.built(field, "crt", "OSPRay"))
    shown = np.argwhere(laps["crt"].value.min(axis=2) < 0.999)
    rows, cols = np.random.default_rng(0).choice(shown, CHECKED_PIXELS).T
    exact = fields.exact_glow(field, cols, rows)
    errors = {
        n: float(np.sqrt(np.mean((lap.value[rows, cols] - exact) ** 2))) for n, lap in laps.items()
    }
    verdict = Verdict(errors["crt"] <= ERROR_ALLOWED * min(errors.values()), "")
    return {
        **columns("s", seconds(laps)),
        **columns("error", errors),
        "speed": ratio(seconds(laps), verdict),
    }


def lit(bench: Bench) -> Row:
    field = fields.cloud(96 if bench.quick else 256)
    laps = bench.race_renders(bench.built(field, "crt", "OSPRay", "Mitsuba"))
    # OSPRay takes no seed, so a peer's noise is found from crt's pictures.
    ours = laps["crt"].values
    noise = {name: agreement.error_from(ours, lap.value) for name, lap in laps.items()}
    noise["crt"] = float(agreement.variance(ours).mean())
    differences = {n: agreement.mean_difference(laps["crt"].values, laps[n].values) for n in laps}
    del differences["crt"]
    verdict = agreement.combined(
        {name: Verdict(abs(gap) < 0.01, f"{gap:+.2%}") for name, gap in differences.items()}
    )
    return {
        **columns("s", seconds(laps)),
        **columns("noise", {name: 1e3 * value for name, value in noise.items()}),
        "time to equal noise": ratio({n: noise[n] * laps[n].seconds for n in laps}, verdict),
        "means": verdict,
    }


TABLES = [
    Table(
        "Glowing volumes",
        "256³ fields to 512x512 pixels with 4 samples; OSPRay takes one step a cell. The error is "
        f"the RMS difference from float64 marching, over {CHECKED_PIXELS} pixels that show the "
        f"volume. A ratio is given only if crt's error is at most {ERROR_ALLOWED} times OSPRay's.",
        each(fields.GLOWING, glow),
    ),
    Table(
        "A lit volume",
        "A 256³ cloud under a white sky, with 7 bounces. Noise is the variance of linear pixels, "
        "in thousandths.",
        {"cloud": lit},
    ),
]
