"""Writes a camera as the Python call that makes it."""

from typing import Any

import numpy as np

from crt.values.classes import Vec3


def call_source(function: str, **arguments: Any) -> str:
    """``crt.function(...)`` with every digit of its arguments, leaving out those that are None."""
    parts = (f"{name}={_plain(value)!r}" for name, value in arguments.items() if value is not None)
    return f"crt.{function}({', '.join(parts)})"


def _plain(value: Any) -> Any:
    if isinstance(value, Vec3):
        return tuple(x + 0.0 for x in value)
    return value.tolist() if isinstance(value, np.ndarray) else value
