#!/usr/bin/env bash
# Checks style, types and the manual. It needs `pip install -e ".[dev]"`, and reports every failing tool.
cd "$(dirname "$0")/.." || exit

status=0
check() {
    echo "== $1"
    "${@:2}" || status=1
}

# Importing a kernel that this processor cannot run would end the process.
read -ra kernels < <(python -c '
from crt.kernel import usable_kernels
print(*(f"crt.kernel._{name}" for name in usable_kernels()))')

check ruff ruff check .
check format ruff format --check .
check cython-lint find crt \( -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi' \) -exec cython-lint {} +
check mypy mypy
check stubtest python -m mypy.stubtest --mypy-config-file scripts/stubtest.ini \
    crt.values.classes crt.kernel.records crt.kernel._cpu "${kernels[@]}"
check manual sphinx-build --quiet --fresh-env --fail-on-warning docs build/manual
exit $status
