"""A renderer in a process of its own, called through pickles on its standard streams.

Separate processes give each renderer a clean memory reading, its own thread pool, environment and,
if need be, interpreter. Only the call is timed, not the passing of its arguments and result.
"""

import importlib
import os
import pickle
import re
import subprocess
import sys
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
SETTLE_SECONDS = 0.05  # for the previous caller's thread pool to stop spinning


class Reply(NamedTuple):
    value: Any
    seconds: float
    peak_megabytes: float | None = None  # growth of resident memory since `load`; Linux only


class WorkerError(Exception):
    pass


class Worker:
    """Runs the `Stage` of `benchmarks.renderers.<adapter>`."""

    def __init__(self, adapter: str, python: str, environment: Mapping[str, str]) -> None:
        self.adapter = adapter
        self.process = subprocess.Popen(
            [python, "-m", "benchmarks.worker", adapter],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=ROOT,
            env={**os.environ, **environment},
        )

    def call(self, method: str, *args: Any, **options: Any) -> Reply:
        """A method of the stage; or `version()`; or `load(work, threads)` to make the stage."""
        time.sleep(SETTLE_SECONDS)
        self.send(method, *args, **options)
        return self.receive()

    def send(self, method: str, *args: Any, **options: Any) -> None:
        with suppress(BrokenPipeError):  # `receive` reports the death
            _write(self.process.stdin, (method, args, options))

    def receive(self) -> Reply:
        assert self.process.stdout is not None
        try:
            answer = pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise WorkerError(f"{self.adapter} exited with {self.process.wait()}") from None
        if isinstance(answer, str):
            raise WorkerError(answer)
        return Reply(*answer)

    def rebuild(self) -> Reply:
        self.call("discard")
        return self.call("build")

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


def _write(stream: Any, message: Any) -> None:
    pickle.dump(message, stream, protocol=5)
    stream.flush()


class _PeakMemory:
    """The growth of the resident set's high-water mark since this object was made."""

    def __init__(self) -> None:
        self.start: float | None = None
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")  # resets the mark
            self.start = self._mark()

    def megabytes(self) -> float | None:
        return None if self.start is None else self._mark() - self.start

    @staticmethod
    def _mark() -> float:
        (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        return int(kibibytes) * 1024 / 1e6


class _Host:
    """The worker's side of the conversation."""

    def __init__(self, adapter: str) -> None:
        self.module_name = f"benchmarks.renderers.{adapter}"
        self.stage: Any = None
        self.memory = _PeakMemory()

    def version(self) -> str:
        return importlib.import_module(self.module_name).VERSION

    def load(self, work: Any, threads: int | None) -> None:
        self.stage = importlib.import_module(self.module_name).Stage(work, threads)
        self.memory = _PeakMemory()

    def answer(self, method: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """The fields of a `Reply`, or a traceback."""
        try:
            function = getattr(self if method in ("version", "load") else self.stage, method)
            start = time.perf_counter()
            value = function(*args, **options)
            return value, time.perf_counter() - start, self.memory.megabytes()
        except Exception:  # noqa: BLE001 (the caller reports it)
            return traceback.format_exc()

    def serve(self, requests: BinaryIO, replies: BinaryIO) -> None:
        with suppress(EOFError, KeyboardInterrupt):
            while True:
                _write(replies, self.answer(*pickle.load(requests)))


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as private_stdout:
        os.dup2(2, 1)  # whatever a renderer prints must not reach the pickles
        _Host(sys.argv[1]).serve(sys.stdin.buffer, private_stdout)
