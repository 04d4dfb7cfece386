"""Runs tasks on a Dask client or a `concurrent.futures.Executor`, which does the scheduling."""

import os
import pickle
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from crt.kernel.threads import tasks_on_host

_RECOUNT_SECONDS = 0.5  # between asking a Dask scheduler for its workers


class Pool:
    """The `executor` argument of `render` and `render_frames`, checked."""

    def __init__(self, executor: Any) -> None:
        if not callable(getattr(executor, "submit", None)):
            raise TypeError(
                "executor must be a dask.distributed.Client or a concurrent.futures.Executor, "
                f"not {executor!r:.80}"
            )
        self.executor = executor
        self.is_dask = hasattr(executor, "scheduler_info")
        self.slots_by_host: Counter[str] = Counter()
        self.counted_at = -_RECOUNT_SECONDS

    def in_flight(self) -> int:
        """How many tasks keep every worker busy. A Dask cluster may grow at any time."""
        if not self.is_dask:  # the standard pools have no public way to tell their size
            return 2 * max(getattr(self.executor, "_max_workers", None) or os.cpu_count() or 1, 2)
        if time.monotonic() - self.counted_at >= _RECOUNT_SECONDS:
            self.counted_at, self.slots_by_host = time.monotonic(), Counter()
            for address, slots in self.executor.nthreads().items():
                self.slots_by_host[_host(address)] += slots
        return 2 * max(self.slots_by_host.total(), 2)

    def share(self, value: Any) -> Any:
        """A stand-in for `value` in tasks, with which it travels to each Dask worker once.

        It is a task's result rather than scattered data, so Dask can make it again if the worker
        that holds it dies.
        """
        if not self.is_dask:
            return value
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._submit(pickle.loads, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.executor.submit(
            function, *arguments, **({"pure": False} if self.is_dask else {})
        )

    def _submitted(
        self, function: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]
    ) -> Iterator[Any]:
        """A future for each task. An error in reading `arguments` becomes a last, failed one."""
        from concurrent.futures import Future  # here, as it would slow `import crt`

        try:
            for each in arguments:
                if self.is_dask:
                    yield self._submit(_run_on_worker, dict(self.slots_by_host), function, *each)
                else:
                    yield self._submit(function, *each)
        except Exception as error:  # noqa: BLE001 (`map` raises it again)
            failure: Future[Any] = Future()
            failure.set_exception(error)
            yield failure

    def _wait(self, future: Any) -> bool:
        """Wait for a task. On Dask, give up after a moment, to see whether workers have joined."""
        if self.is_dask:
            with suppress(TimeoutError):
                future.exception(_RECOUNT_SECONDS)
            return bool(future.done())
        return True

    def map[Result](
        self, function: Callable[..., Result], arguments: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """Results in order, reading only a few arguments ahead.

        An error in reading them is raised in its turn, after the results before it.
        """
        pending: deque[Any] = deque()
        self.in_flight()  # counts the workers for the first task
        try:
            for future in self._submitted(function, arguments):
                pending.append(future)
                while len(pending) >= self.in_flight():
                    if self._wait(pending[0]):
                        yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def _host(address: str) -> str:
    from distributed.comm.addressing import get_address_host

    return get_address_host(address)


def _run_on_worker[Result](
    slots_by_host: dict[str, int], function: Callable[..., Result], *arguments: Any
) -> Result:
    """Run a Dask task with its share of the machine's cores as the default thread count."""
    from distributed import get_worker

    token = tasks_on_host.set(slots_by_host.get(_host(get_worker().address), 1))
    try:
        return function(*arguments)
    finally:
        tasks_on_host.reset(token)
