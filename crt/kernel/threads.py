"""How many threads to use, and whether this process is a fork."""

import functools
import math
import os
from contextlib import suppress
from pathlib import Path

MAX_THREADS = 4096
_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC


def usable_cpus() -> int:
    """The processors that this process may run on now."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def default_threads() -> int:
    """The usable processors, within a container's quota and ``OMP_NUM_THREADS``."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    limit = int(asked) if asked.isdecimal() and int(asked) > 0 else MAX_THREADS
    return min(usable_cpus(), cpu_quota(), limit)


@functools.cache
def cpu_quota(root: Path = Path("/")) -> int:
    """The tightest quota on this process's control groups, in whole processors."""
    groups = {Path()}
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            group = Path(line.split(":", 2)[-1].lstrip("/"))
            groups.update((group, *group.parents))
    quotas = [MAX_THREADS]
    for group in groups:
        for folder, names in (
            ("", ["cpu.max"]),
            ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]),
        ):
            place = root / "sys/fs/cgroup" / folder / group
            with suppress(OSError, ValueError):  # no such file, or "max" for no quota
                quota, period = " ".join((place / name).read_text() for name in names).split()
                if int(quota) > 0:
                    quotas.append(math.ceil(int(quota) / int(period)))
    return min(quotas)


def born_of_fork() -> bool:
    """Whether the process is a fork, which may have inherited another library's OpenMP state."""
    with suppress(OSError):
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
        return bool(int(flags) & _FORKED_WITHOUT_EXEC)
    return False
