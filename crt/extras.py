"""Imports of the optional libraries."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"this needs {module}, which is not installed: run "
            f'`pip install ".[{extra}]"` in a clone of crt, to add its "{extra}" extra'
        ) from error
