"""The `kernel` marker, and fresh interpreters for what must not happen in this one."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import crt

HANG_SECONDS = 300


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "kernel: runs on every instruction set, and needs only NumPy and Pillow"
    )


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
