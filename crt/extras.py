"""Imports of the optional libraries."""

import importlib
import sys
from typing import Any

_WHEELS_END_AT_3_14 = ("las", "molecule")  # the extras that need lazrs and gemmi


def require(module: str, extra: str) -> Any:
    """Import `module`, or raise an `ImportError` with the command that installs its extra."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        message = (
            f"this needs {module}, which is not installed: run "
            f'`pip install ".[{extra}]"` in a clone of crt, to add its "{extra}" extra'
        )
        if extra in _WHEELS_END_AT_3_14 and sys.version_info >= (3, 15):
            message += ". Use Python 3.14 if pip finds no wheel for it and cannot compile one"
        raise ImportError(message) from error
