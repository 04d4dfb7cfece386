#!/usr/bin/env bash
# Runs the tests on the lowest versions of Python and the libraries that pyproject.toml allows.
# Arguments go to pytest. It needs x86-64 Linux, uv (`pip install uv`) and a `python3.14`.
set -euo pipefail
cd "$(dirname "$0")/.."

environment=$PWD/build/lowest
uv venv --quiet --clear --python python3.14 "$environment"
uv pip install --python "$environment" --resolution lowest-direct \
    --requirements pyproject.toml --extra test --extra all
uv pip install --python "$environment" --no-deps .

export PYTHONSAFEPATH=1  # so that no child process imports the checkout's crt
exec "$environment/bin/pytest" "$@"
