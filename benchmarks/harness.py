"""What every benchmark is given: workloads, workers and interleaved timing."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import workloads
from benchmarks.description import Workload
from benchmarks.worker import ROOT, Reply, Worker, WorkerError

RENDERERS = ("crt", "Mitsuba", "Open3D", "fresnel", "OSPRay", "Cycles")
Contender = Callable[..., Reply]  # takes the keyword `seed`


@dataclass
class Laps:
    """One contender's replies. The first is a warm-up, whose result counts but not its time."""

    replies: list[Reply]

    @property
    def seconds(self) -> float:
        return min(reply.seconds for reply in self.replies[1:])

    @property
    def value(self) -> Any:
        return self.replies[-1].value

    @property
    def values(self) -> np.ndarray:
        return np.stack([reply.value for reply in self.replies])

    @property
    def peak_megabytes(self) -> float | None:
        """After the first call: later ones would add what the allocator kept of earlier ones."""
        return self.replies[0].peak_megabytes


@dataclass
class Bench:
    threads: int
    rounds: int
    quick: bool
    pythons: dict[str, str] = field(default_factory=dict)  # for peers that need their own
    versions: dict[str, str] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)  # the reason for each
    resources: ExitStack = field(default_factory=ExitStack)  # closed after each case

    def find_renderers(self) -> None:
        for name in RENDERERS:
            try:
                with closing(self._spawn(name, {})) as worker:
                    self.versions[name] = worker.call("version").value
            except (WorkerError, OSError) as error:
                self.missing[name] = str(error).strip().splitlines()[-1]

    def workload(self, name: str) -> Workload:
        return workloads.make(name, self.quick)

    def start(self, name: str, work: Workload, threads: int | None, **environment: str) -> Worker:
        """A worker that holds `work`, not yet built."""
        worker = self.resources.enter_context(closing(self._spawn(name, environment)))
        worker.call("load", work, threads)
        return worker

    def workers(self, work: Workload, *names: str) -> dict[str, Worker]:
        """A worker for each of these renderers that is installed."""
        present = [name for name in names if name not in self.missing]
        return {name: self.start(name, work, self.threads) for name in present}

    def built(self, work: Workload, *names: str) -> dict[str, Worker]:
        workers = self.workers(work, *names)
        call_each(workers.values(), "build")
        return workers

    def race(self, contenders: Mapping[str, Contender]) -> dict[str, Laps]:
        """Take turns, so that a slow spell of the machine falls on all. Each round has its seed."""
        laps = {name: Laps([]) for name in contenders}
        for seed in range(self.rounds + 1):
            for name, contender in contenders.items():
                laps[name].replies.append(contender(seed=seed))
        return laps

    def race_calls(
        self, workers: Mapping[str, Worker], method: str, *args: Any, **options: Any
    ) -> dict[str, Laps]:
        """The same unseeded call on each worker."""
        calls = {name: partial(w.call, method, *args, **options) for name, w in workers.items()}
        return self.race({name: unseeded(call) for name, call in calls.items()})

    def race_builds(self, workers: Mapping[str, Worker]) -> dict[str, Laps]:
        return self.race({name: unseeded(worker.rebuild) for name, worker in workers.items()})

    def race_renders(self, workers: Mapping[str, Worker]) -> dict[str, Laps]:
        return self.race(renders(workers))

    def folder(self) -> Path:
        return Path(self.resources.enter_context(tempfile.TemporaryDirectory()))

    def _spawn(self, name: str, environment: Mapping[str, str]) -> Worker:
        if name == "OSPRay":  # It needs the C++ library that it was built with.
            environment = {"LD_LIBRARY_PATH": os.environ.get("OSPRAY_PREFIX", "") + "/lib"}
        return Worker(name.lower(), self.pythons.get(name, sys.executable), environment)


def renders(workers: Mapping[str, Worker]) -> dict[str, Contender]:
    return {name: partial(worker.call, "render") for name, worker in workers.items()}


def unseeded(call: Callable[[], Reply]) -> Contender:
    return lambda seed: call()


def call_each(workers: Iterable[Worker], method: str, *args: Any) -> list[Reply]:
    return [worker.call(method, *args) for worker in workers]


def run_module(module: str, *arguments: object) -> Reply:
    """Time a new `python -m module` process, from start to exit."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    start = time.perf_counter()
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode:
        raise WorkerError(f"{result.stderr}{module} exited with {result.returncode}")
    return Reply(result.stdout, time.perf_counter() - start)
