"""The compiled kernel, in the fastest form that this processor runs."""

import importlib
import os
import sys
from typing import TYPE_CHECKING

from crt.kernel._cpu import default_kernel, usable_kernels
from crt.kernel.threads import born_of_fork, default_threads, undo_binding

__all__ = ["NAME", "default_kernel", "default_threads", "engine", "usable_kernels"]


def _choose_kernel() -> str:
    usable = usable_kernels()
    if not usable:
        raise ImportError("crt needs a processor with SSE4.2 (x86-64-v2, from about 2009)")
    name = os.environ.get("CRT_KERNEL") or default_kernel()
    if name not in usable:
        raise ImportError(f"CRT_KERNEL is {name!r}, but this processor runs only {usable}")
    return name


def _load_kernel(name: str) -> object:
    """Load it with a short OpenMP spin-wait, so that processes sharing cores do not starve."""
    if "GOMP_SPINCOUNT" in os.environ or "OMP_WAIT_POLICY" in os.environ:
        return importlib.import_module(f"crt.kernel._{name}")
    os.environ["GOMP_SPINCOUNT"] = "300"
    try:
        return importlib.import_module(f"crt.kernel._{name}")
    finally:
        del os.environ["GOMP_SPINCOUNT"]


if sys.platform == "darwin" and "KMP_DUPLICATE_LIB_OK" not in os.environ:
    # Wheels each bring their own libomp, and whichever starts second would end the process.
    # It reads this when it starts, which may be long after now.
    os.putenv("KMP_DUPLICATE_LIB_OK", "True")

NAME = _choose_kernel()
if TYPE_CHECKING:
    from crt.kernel import _baseline as engine
else:
    engine = _load_kernel(NAME)
    undo_binding(engine.__file__)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=engine.note_fork)
    if born_of_fork():
        engine.note_fork()
