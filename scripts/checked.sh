#!/usr/bin/env bash
# Runs the tests on a build with bounds checks, AddressSanitizer and UndefinedBehaviorSanitizer.
# Arguments go to pytest. It needs Linux and GCC, and writes only to build/checked.
set -euo pipefail
cd "$(dirname "$0")/.."

environment=$PWD/build/checked/venv
[ -d "$environment" ] || python3 -m venv "$environment"
CRT_CHECKED=1 "$environment/bin/pip" install --quiet ".[test,denoise]"

# Python itself is not instrumented, so the runtime must be loaded first, and with it the C++
# library whose exceptions it intercepts.
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)"
export LD_PRELOAD
export PYTHONMALLOC=malloc  # so that small objects have red zones too
export PYTHONSAFEPATH=1     # so that no child process imports the checkout's crt
# Python never frees everything, and crt turns a failed allocation into a MemoryError.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
export TBB_ENABLE_SANITIZERS=1  # or the denoiser's TBB uses RTLD_DEEPBIND, which they refuse
# Capturing at the level of files would lose the report of a process that is stopped.
exec "$environment/bin/pytest" --capture=sys "$@"
