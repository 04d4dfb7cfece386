#!/usr/bin/env bash
# Builds and tests every platform that an x86-64 Linux machine can without Docker.
#
#   scripts/platforms.sh [TARGET...] [-- PYTEST_ARGUMENT...]
#
# The targets are the check_ functions below, and all run by default. docs/platforms.md lists
# what each needs. With CRT_BUILD_KERNELS=baseline and CRT_KERNEL=baseline, a run is quicker but
# cannot include `processors`. The work stays in build/platforms, and the wheel is copied to
# wheelhouse.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(realpath -m "$root/build/platforms")
tools=$work/tools/bin
smoke=$root/scripts/smoke.py
# Found here, as a version manager may give `python3` another meaning outside the clone.
python=$(cd "$root" && python3 -c 'import sys; print(sys.executable)')
oldest_python=3.14  # the wheel's ABI, and the Python of every other platform
newest_python=3.15
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
unset OPENBLAS_CORETYPE  # it would make NumPy run the host's instructions on emulated processors

# conda_environment NAME ARGUMENT...: a compiler or a Python from conda-forge, kept between runs.
conda_environment() {
    [ ! -d "$work/$1" ] || return 0
    CONDA_OVERRIDE_OSX=11.0 micromamba create --quiet --yes --prefix "$work/$1" -c conda-forge \
        "${@:2}" || { rm -rf "${work:?}/$1" && return 1; }
}

# install PYTHON REQUIREMENT...: into a new virtual environment, ./venv.
install() {
    "$1" -m venv --clear --without-pip venv
    "$tools/pip" --python venv/bin/python install "${@:2}"
}

# build_wheel: from the sdist into ./dist, with the compiler that the environment names.
build_wheel() {
    "$tools/pip" wheel --no-deps --no-cache-dir --wheel-dir dist "$work"/sdist/*.tar.gz
}

# install_foreign FOLDER PLATFORM...: the wheel and pytest, for a Python that cannot run here.
install_foreign() {
    local platforms=("${@:2}")
    "$tools/pip" install --target "$1" --python-version "$oldest_python" --only-binary :all: \
        "${platforms[@]/#/--platform=}" dist/*.whl pytest colorama
}

# test_kernel PYTHON...: the command may start with an emulator.
test_kernel() {
    "$@" "$smoke"
    "$@" "$root/scripts/kernel_tests.py" "${pytest_arguments[@]}"
}

# zig_compiler TARGET: makes ./cc and ./c++, as build tools expect a compiler to be one word.
# They do nothing when asked to link, since the target's OpenMP runtime is not here.
zig_compiler() {
    local language
    for language in cc c++; do
        cat >$language <<SCRIPT
#!/bin/sh
case " \$* " in *" -c "*) exec "$tools/python" -m ziglang $language -target $1 "\$@" ;; esac
SCRIPT
        chmod +x $language
    done
    export CC=$PWD/cc CXX=$PWD/c++ ZIG_GLOBAL_CACHE_DIR=$work/zig ZIG_LOCAL_CACHE_DIR=$work/zig
}

# compile_only ZIG_TARGET PYTHON_PLATFORM CONDA_PLATFORM: to object files, with setup.py's flags.
compile_only() {
    conda_environment "$3" --platform "$3" python=$oldest_python
    conda_environment openmp llvm-openmp  # for omp.h, which is the same everywhere
    mkdir "$1" && cd "$1"
    tar -xf "$work"/sdist/*.tar.gz --strip-components 1
    zig_compiler "$1"
    _PYTHON_HOST_PLATFORM=$2 \
        CPPFLAGS="-I$work/openmp/include -I$work/$3/include/python$oldest_python" \
        "$tools/python" setup.py --quiet build_ext
    find build -name '*.o' -exec wc -c {} + | grep _baseline.o
}

demo_from() {
    install "$python" --no-cache-dir "$1"
    venv/bin/crt demo
    test -s ./*.png
}

check_manylinux() {
    conda_environment gcc gxx_linux-64=14 sysroot_linux-64=2.28
    local compiler=$work/gcc/bin/x86_64-conda-linux-gnu version
    CC=$compiler-gcc CXX=$compiler-g++ build_wheel
    PATH=$tools:$PATH auditwheel repair --strip --plat manylinux_2_28_x86_64 dist/*.whl
    "$tools/abi3audit" --strict --summary wheelhouse/*.whl
    wc -c wheelhouse/*.whl
    test "$(cat wheelhouse/*.whl | wc -c)" -lt 3000000
    for version in $oldest_python $newest_python; do
        conda_environment "python$version" python="$version"
        install "$work/python$version/bin/python" wheelhouse/*.whl
        venv/bin/python "$smoke"
    done
    install "$python" wheelhouse/*.whl pytest
    test_kernel venv/bin/python
    cp -r wheelhouse "$root"
}

# Uses the wheel that check_manylinux made.
check_processors() {
    install "$python" "$work"/run/manylinux/wheelhouse/*.whl
    QEMU_CPU=Nehalem qemu-x86_64 venv/bin/python "$smoke" baseline
    # Only the choice is checked on these, as qemu 7.2 has been seen to run AVX2 code wrongly.
    local choice='import sys; from crt.kernel import NAME; print(NAME); assert NAME == sys.argv[1]'
    qemu-x86_64 -cpu Haswell,check=off venv/bin/python -c "$choice" avx2
    qemu-x86_64 -cpu Haswell,check=off,-xsave venv/bin/python -c "$choice" baseline
    qemu-x86_64 -cpu Haswell,check=off,-fma venv/bin/python -c "$choice" baseline
}

check_sdist() {
    demo_from "$work"/sdist/*.tar.gz
}

# The last commit, not the files as they stand.
check_git() {
    demo_from "git+file://$root"
}

check_clang() {
    CC=clang CXX=clang++ build_wheel
    install "$python" dist/*.whl pytest
    test_kernel venv/bin/python
}

check_free_threaded() {
    conda_environment free-threaded python-freethreading=$oldest_python
    install "$work/free-threaded/bin/python" --no-cache-dir "$work"/sdist/*.tar.gz pytest
    test_kernel venv/bin/python
}

check_aarch64() {
    conda_environment linux-aarch64 --platform linux-aarch64 python=$oldest_python
    _PYTHON_HOST_PLATFORM=linux-aarch64 CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ \
        CPPFLAGS=-I$work/linux-aarch64/include/python$oldest_python build_wheel
    install_foreign site linux_aarch64 manylinux_2_28_aarch64
    QEMU_CPU=neoverse-n1 PYTHONPATH=$PWD/site \
        test_kernel qemu-aarch64 -L /usr/aarch64-linux-gnu "$work/linux-aarch64/bin/python"
}

check_windows() {
    conda_environment windows --platform win-64 python=$oldest_python
    local compiler=x86_64-w64-mingw32-g++-posix module
    printf '[build_ext]\nlibraries = python3\nlibrary_dirs = %s\n' "$work/windows/libs" >link.cfg
    _PYTHON_HOST_PLATFORM=win-amd64 CC=$compiler CXX=$compiler LDFLAGS=-static \
        CPPFLAGS="-DMS_WIN64 -I$work/windows/include" DIST_EXTRA_CONFIG=$PWD/link.cfg build_wheel
    install_foreign site win_amd64
    for module in site/crt/*/*.abi3.so; do  # named by the Python that built them
        mv "$module" "${module%.abi3.so}.pyd"
    done
    # Outside the checkout, where its link to / would trap tools that walk the tree.
    WINEPREFIX=$(mktemp -d)
    trap 'wineserver -k || true; rm -rf "$WINEPREFIX"' EXIT
    export WINEPREFIX WINEDEBUG=-all PYTHONPATH=$PWD/site
    # Wine 8's own C library is incomplete, and its WMI crashes on platform.machine().
    export WINEDLLOVERRIDES="ucrtbase=n,b;wbemprox=d"
    # Through a pipe, as Python under Wine cannot start with some other kinds of stream.
    test_kernel wine "$work/windows/python.exe" </dev/null 2>&1 | cat
}

check_macos() {
    (compile_only aarch64-macos.11.0 macosx-11.0-arm64 osx-arm64)
    (compile_only x86_64-macos.11.0 macosx-11.0-x86_64 osx-64)
}

check_musl() {
    (compile_only aarch64-linux-musl linux-aarch64 linux-aarch64)
    (compile_only x86_64-linux-musl linux-x86_64 linux-64)
}

# Every library of the test extra has a wheel or a source release for each platform with a wheel.
check_extras() {
    local platform version
    for platform in {x86_64,aarch64}-{manylinux_2_28,unknown-linux-musl,apple-darwin} windows; do
        for version in $oldest_python $newest_python; do
            "$tools/uv" pip compile --quiet "$root/pyproject.toml" --extra test \
                --python-version "$version" --python-platform "$platform" >"$platform-$version.txt"
        done
    done
}

targets=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do
    declare -F "check_$1" >/dev/null || { echo "there is no target '$1'" >&2 && exit 2; }
    targets+=("$1")
    shift
done
pytest_arguments=("${@:2}")
[ ${#targets[@]} -gt 0 ] ||
    targets=(extras manylinux processors sdist git clang free_threaded aarch64 windows musl macos)

[ -d "$tools" ] || "$python" -m venv "$work/tools"
"$tools/pip" install abi3audit auditwheel build patchelf uv ziglang
"$python" -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["build-system"]["requires"], sep="\n")' \
    <"$root/pyproject.toml" | "$tools/pip" install --requirement /dev/stdin
rm -rf "$work/sdist"
"$tools/python" -m build --quiet --sdist --outdir "$work/sdist" "$root"

for target in "${targets[@]}"; do
    echo "== $target"
    start=$SECONDS
    rm -rf "$work/run/$target"
    mkdir -p "$work/run/$target"
    (cd "$work/run/$target" && "check_$target")
    echo "== $target took $((SECONDS - start)) s"
done
echo "passed: ${targets[*]}"
