"""One face for a Dask client and a `concurrent.futures.Executor`. They do all the scheduling."""

import os
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Result = TypeVar("Result")


class Pool:
    def __init__(self, executor: Any) -> None:
        if not callable(getattr(executor, "submit", None)):
            raise TypeError(
                "executor must be a dask.distributed.Client or a concurrent.futures.Executor, "
                f"not {executor!r:.80}"
            )
        self.executor = executor
        self.is_dask = hasattr(executor, "scheduler_info")
        slots = sum(executor.nthreads().values()) if self.is_dask else os.cpu_count()
        self.in_flight = 2 * max(slots or 1, 2)  # enough tasks to keep every worker busy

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

    def map(
        self, function: Callable[..., Result], arguments: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """Results in order, reading only a few arguments ahead."""
        pending: deque[Any] = deque()
        try:
            for each in arguments:
                pending.append(self._submit(function, *each))
                if len(pending) >= self.in_flight:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
