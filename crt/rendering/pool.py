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
        if self.is_dask:
            slots = sum(executor.nthreads().values())
        else:  # the standard pools have no public way to tell their size
            slots = getattr(executor, "_max_workers", None) or os.cpu_count()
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

    def _submitted(
        self, function: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]
    ) -> Iterator[Any]:
        from concurrent.futures import Future  # here, as it would slow `import crt`

        try:
            for each in arguments:
                yield self._submit(function, *each)
        except Exception as error:  # noqa: BLE001 (`map` raises it again)
            failure: Future[Any] = Future()
            failure.set_exception(error)
            yield failure

    def map(
        self, function: Callable[..., Result], arguments: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """Results in order, reading only a few arguments ahead.

        An error in reading them is raised in its turn, after the results before it.
        """
        pending: deque[Any] = deque()
        try:
            for future in self._submitted(function, arguments):
                pending.append(future)
                if len(pending) >= self.in_flight:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
