"""How many threads to use, and whether this process is a fork."""

import functools
import math
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

MAX_THREADS = 4096
_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC
_BINDING_VARIABLES = "OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"
_DASK_LIMITS = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"

# Within a task that crt sent to Dask: how many tasks may run at once on this machine.
tasks_on_host: ContextVar[int] = ContextVar("tasks_on_host", default=1)
_bound_cpus: set[int] = set()  # the processors that OpenMP binds its threads to, if it does


def undo_binding(library: str) -> None:
    """Give the calling thread its processors back after OpenMP has been loaded with `library`.

    Under ``OMP_PROC_BIND``, loading OpenMP pins the thread to one core, and every thread and
    process that it starts later would inherit that. OpenMP's own threads stay bound.
    """
    if sys.platform != "linux" or not any(name in os.environ for name in _BINDING_VARIABLES):
        return
    import ctypes

    openmp = ctypes.CDLL(library)
    for place in range(openmp.omp_get_num_places()):
        ids = (ctypes.c_int * openmp.omp_get_place_num_procs(place))()
        openmp.omp_get_place_proc_ids(place, ids)
        _bound_cpus.update(ids)
    if _bound_cpus:
        os.sched_setaffinity(0, _bound_cpus)


def usable_cpus() -> int:
    """The processors that this process may run on now."""
    if _bound_cpus:  # OpenMP pins each thread that calls it, so the affinity says nothing
        return len(_bound_cpus)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def default_threads() -> int:
    """The usable processors, within a container's quota and the user's ``OMP_NUM_THREADS``.

    A Dask task gets its share of them.
    """
    limit = _LIMIT_AT_IMPORT if _set_by_dask(os.environ) else _thread_limit(os.environ)
    cpus = min(usable_cpus(), cpu_quota())
    if "distributed" in sys.modules:
        cpus //= _tasks_in_dask_worker()
    if (tasks := tasks_on_host.get()) > 1:
        cpus = min(cpus, (os.cpu_count() or 1) // tasks)
    return max(min(cpus, limit), 1)


def _thread_limit(environment: Mapping[str, str]) -> int:
    asked = environment.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(asked) if asked.isdecimal() and int(asked) > 0 else MAX_THREADS


def _set_by_dask(environment: Mapping[str, str]) -> bool:
    """Whether the thread limits are Dask's defaults rather than the user's.

    Dask sets these variables together, in its workers and in the process that starts them.
    """
    return "MALLOC_TRIM_THRESHOLD_" in environment and all(
        environment.get(name) == "1" for name in _DASK_LIMITS
    )


_LIMIT_AT_IMPORT = MAX_THREADS if _set_by_dask(os.environ) else _thread_limit(os.environ)


def _tasks_in_dask_worker() -> int:
    """How many tasks the Dask worker that runs this thread takes at once; 1 outside a worker."""
    try:
        return int(sys.modules["distributed"].get_worker().state.nthreads)
    except ValueError, AttributeError:  # not in a task, or Dask is still being imported
        return 1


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
