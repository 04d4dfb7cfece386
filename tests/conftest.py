"""The `kernel` marker, skips for libraries that are not installed, and fresh interpreters."""

import contextlib
import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import crt

HANG_SECONDS = 300
# A test that imports one of these, itself or through crt, is skipped where it is not installed.
OPTIONAL_LIBRARIES = {
    "DracoPy", "IPython", "OpenEXR", "anywidget", "ase", "chemfiles", "cmap", "dask", "distributed",
    "gemmi", "gsd", "imagecodecs", "imageio_ffmpeg", "laspy", "matplotlib", "mrcfile", "nbclient",
    "nbformat", "nibabel", "pandas", "pyoidn", "pyvista", "scipy", "sklearn", "tifffile", "trimesh",
}  # fmt: skip


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "kernel: runs on every instruction set, and needs only NumPy and Pillow"
    )


@contextlib.contextmanager
def optional_libraries():
    """Turn a failure into a skip, if it goes back to an import of a missing optional library."""
    try:
        yield
    except (Exception, pytest.fail.Exception) as error:
        while error:
            if isinstance(error, ModuleNotFoundError):
                name = (error.name or "").partition(".")[0]
                if name in OPTIONAL_LIBRARIES and not importlib.util.find_spec(name):
                    pytest.skip(f"needs {name}", allow_module_level=True)
            error = error.__context__
        raise


class Module(pytest.Module):
    def collect(self):
        with optional_libraries():
            return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return Module.from_parent(parent, path=module_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    with optional_libraries():
        return (yield)


pytest_runtest_call = pytest_runtest_setup


@pytest.fixture
def run_python(tmp_path):
    """Runs code in a new process that finds this crt and the tests' helpers; gives its output."""

    def run(code, *arguments, **environment):
        folders = Path(crt.__file__).parents[1], Path(__file__).parent
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(code))
        result = subprocess.run(
            [sys.executable, script, *arguments],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders)), **environment},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
            timeout=HANG_SECONDS,
        )
        assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
        return result.stdout.strip()

    return run
