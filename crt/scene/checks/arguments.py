"""Checks of single values. Each error names the argument and what would be right."""

import math
import operator
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crt.kernel.threads import MAX_THREADS, default_threads, usable_cpus
from crt.values.classes import LARGEST, Vec3, as_vec3

type VectorLike = Vec3 | Sequence[float] | np.ndarray[Any, Any]

_WORTH_THREADS = 100_000  # a pass over fewer numbers ends before other threads could wake


def is_masked(value: Any) -> bool:
    """Asks `numpy.ma` only about subclasses of arrays, as it is slow to import."""
    return (
        type(value) is not np.ndarray and isinstance(value, np.ndarray) and np.ma.is_masked(value)
    )


def number(name: str, value: Any, low: float = -LARGEST, high: float = LARGEST) -> float:
    """One real number from `low` to `high`."""
    try:
        if type(value) not in (float, int) and (
            isinstance(value, (str, bytes, np.complexfloating))
            or getattr(value, "ndim", 0) != 0
            or is_masked(value)
        ):
            raise TypeError
        result = float(value)
    except OverflowError:
        result = math.inf
    except TypeError, ValueError:
        raise TypeError(f"{name} must be one number, not {value!r:.80}") from None
    if not low <= result <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {result:g}")
    return result


def positive(name: str, value: Any, high: float = LARGEST) -> float:
    """One number above 0."""
    return number(name, value, 1 / LARGEST, high)


def whole(name: str, value: Any, low: int, high: int) -> int:
    """One integer from `low` to `high`."""
    try:
        result = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r:.80}") from None
    if not low <= result <= high:
        shown = f"{result:,}" if result.bit_length() < 128 else "so large"
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {shown}")
    return result


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, (int, np.bool_, np.integer)):
        raise TypeError(f"{name} must be True or False, not {value!r:.80}")
    return bool(value)


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(
            f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r:.80}"
        )
    return value


def file_path(name: str, value: Any) -> Path:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or "\0" in text:
        raise TypeError(f"{name} must be a file name, not {value!r:.80}")
    return Path(os.path.expanduser(text))


def one_or_many(value: Any) -> Iterator[Any]:
    """The items of an iterable; a string, or anything else, is one item."""
    try:
        return iter([value] if isinstance(value, str) else value)
    except TypeError:
        return iter([value])


def direction(name: str, value: Any) -> Vec3:
    """The unit vector along three numbers."""
    vector = as_vec3(name, value)
    if vector.length() == 0:
        raise ValueError(f"{name} must not be the zero vector")
    return vector.normalized()


def thread_count(threads: Any, size: float = math.inf) -> int:
    """Check a `threads` argument, and return how many to use for a pass over `size` numbers.

    A small pass gets one. No pass gets more than there are processors, as they would only wait for
    each other.
    """
    if threads is not None and not (type(threads) is int and 1 <= threads <= MAX_THREADS):
        threads = whole("threads", threads, 1, MAX_THREADS)
    if size <= _WORTH_THREADS:
        return 1
    return default_threads() if threads is None else min(threads, usable_cpus())
