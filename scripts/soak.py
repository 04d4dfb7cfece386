"""Seeded random calls of crt's API, with extreme but legal values.

    python scripts/soak.py --minutes 30
    python scripts/soak.py --seed 1234 --cases 1

A crash, a hang, an exception, a warning or a pixel that is not finite ends it with the seed to
repeat. Cases run in a child process, so that the seed outlives a crash. With glibc, it also fails
if the memory in use has grown.
"""

import argparse
import ctypes
import faulthandler
import gc
import multiprocessing
import platform
import sys
import time
import warnings
from typing import Any

from soaking.checks import run_case

HANG_SECONDS = 120
WARM_UP_CASES = 200  # These import modules and fill caches.
MAX_GROWTH = 8e6  # bytes
EXPECTED_WARNINGS = (
    "the picture is almost black",
    "the camera frames the bulk",
    "the isosurface .* is empty",
    "no cation has four or more anions",
    "neighbouring atoms are about",
)


class MallocInfo(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in (
            *("arena", "ordblks", "smblks", "hblks", "hblkhd"),
            *("usmblks", "fsmblks", "uordblks", "fordblks", "keepcost"),
        )
    )


def bytes_in_use() -> int:
    """What malloc has handed out, and about what Python's small objects take."""
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    info = mallinfo()
    return info.uordblks + info.hblkhd + 64 * sys.getallocatedblocks()


def run_cases(seed: Any, last: int, seconds: float) -> None:
    """Count the shared `seed` up as cases pass."""
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", "|".join(EXPECTED_WARNINGS))
    faulthandler.enable()
    deadline, warm, before = time.monotonic() + seconds, seed.value + WARM_UP_CASES, None
    while seed.value < last and time.monotonic() < deadline:
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        if seed.value == warm and platform.libc_ver()[0] == "glibc":
            before = bytes_in_use()
        run_case(seed.value)
        seed.value += 1
    if before is not None:
        growth = bytes_in_use() - before
        print(f"The memory in use grew by {growth / 1e6:.1f} MB.")
        assert growth < MAX_GROWTH, "memory leaks in the whole run, not in the last case alone"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=1, help="the time to run for")
    parser.add_argument("--seed", type=int, default=0, help="the first case")
    parser.add_argument("--cases", type=int, default=10**12, help="the most cases to run")
    given = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    seed = context.RawValue("q", given.seed)
    child = context.Process(
        target=run_cases, args=(seed, given.seed + given.cases, given.minutes * 60), daemon=True
    )
    child.start()
    child.join()
    if child.exitcode:
        sys.exit(
            f"Failed with exit code {child.exitcode}. To repeat: "
            f"python scripts/soak.py --seed {seed.value} --cases 1"
        )
    print(f"{seed.value - given.seed:,} cases passed, from seed {given.seed}.")


if __name__ == "__main__":
    main()
