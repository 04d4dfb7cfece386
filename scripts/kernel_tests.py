"""Runs the tests marked `kernel` on an installed crt. Arguments go to pytest.

Only their files are collected, as others import libraries that not every platform has.
"""

import sys
from pathlib import Path

import pytest

if __name__ == "__main__":
    tests = sorted(Path(__file__).parents[1].glob("tests/**/test_*.py"))
    marked = [str(path) for path in tests if b"mark.kernel" in path.read_bytes()]
    sys.exit(pytest.main([*marked, "-q", "-m", "kernel", "-p", "no:cacheprovider", *sys.argv[1:]]))
