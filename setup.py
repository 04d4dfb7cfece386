"""Compiles the extensions. The project's metadata is in pyproject.toml.

CRT_CHECKED=1 builds with bounds checks, AddressSanitizer and UndefinedBehaviorSanitizer;
scripts/checked.sh runs the tests on such a build. CRT_BUILD_KERNELS=avx2 compiles only that kernel,
which saves time while you work on it.
"""

import importlib.util
import os
import platform
import subprocess
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CHECKED = os.environ.get("CRT_CHECKED") == "1"
BUILD = "build/checked" if CHECKED else "build"  # apart, or one would pass for the other's output
LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")

TARGET = sysconfig.get_platform()
if sys.platform == "darwin":
    # A universal Python would compile for two processors at once, with the flags of one.
    TARGET = os.environ.setdefault("ARCHFLAGS", f"-arch {platform.machine()}")
X86 = "x86_64" in TARGET or "amd64" in TARGET
KERNELS = ["baseline", "avx2", "avx512"] if X86 else ["baseline"]
KERNELS = os.environ.get("CRT_BUILD_KERNELS", " ".join(KERNELS)).split()

MSVC_FLAGS = ["/std:c++17", "/O2", "/Ob3", "/fp:precise", "/bigobj", "/constexpr:steps9999999"]
# xsimd looks for GCC's macros, which MSVC does not define.
MSVC_ARCH = {
    "baseline": ["/D__SSE4_2__"],
    "avx2": ["/arch:AVX2", "/D__FMA__"],
    "avx512": ["/arch:AVX512", "/D__FMA__"],
}

# Watertight triangles need every product rounded unless the source fuses it.
GNU_FLAGS = ["-std=c++17", "-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
GNU_FLAGS += ["-fno-strict-aliasing", "-fvisibility=hidden", "-g0"]
# A switch that lacks a case is an error, which keeps geometry/dispatch.pxd complete. Cython
# emits every inline function of a header, used or not.
GNU_FLAGS += ["-Wall", "-Werror=switch-enum", "-Wno-unused-function"]
GNU_ARCH = {
    "baseline": ["-msse4.2", "-mpopcnt"] if X86 else [],
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mavx512f", "-mavx512cd", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma"],
}
# GCC otherwise leaves small vector functions as calls, and long chains of results unmixed.
# These render 3% faster on AVX2, and 9% on SSE.
SPEED_IF_ACCEPTED = ["--param=inline-unit-growth=400", "--param=max-inline-insns-single=600"]
SPEED_IF_ACCEPTED += [
    "--param=large-function-growth=1000",
    "--param=large-stack-frame-growth=10000",
]
SPEED_IF_ACCEPTED += ["-fschedule-insns", "-fsched-pressure"]
# AVX-512's longer functions would otherwise leave the triangle test as a call. It slows SSE.
AVX512_IF_ACCEPTED = ["--param=large-function-growth=4000"]
VECTOR_BITS = {"avx2": 256, "avx512": 512}

SANITIZERS = ["-fsanitize=address,undefined"]
# Most Pythons compile with -fwrapv, which would hide overflows that MSVC may exploit.
CHECKED_FLAGS = [*SANITIZERS, "-O2", "-g1", "-fno-wrapv", "-D_GLIBCXX_ASSERTIONS"]
# Cython's variables last for a whole function, so this check would see only C++'s temporaries. It
# keeps every vector in memory, which is many times slower.
CHECKED_FLAGS.append("-fno-sanitize-address-use-after-scope")
# GCC otherwise takes a struct's last array to be of any length.
CHECKED_IF_ACCEPTED = ["-fsanitize=bounds-strict"]


def wide_vector_flags(bits: int) -> list[str]:
    """Each to be used if the compiler accepts it."""
    # From GCC 12, these copy structs by whole vectors, which renders 6% faster on AVX2.
    flags = [f"-mmove-max={bits}", f"-mstore-max={bits}"]
    if TARGET.startswith(("win", "mingw")):
        # There GCC spills wide vectors to a stack that it aligns to 16 bytes (its bug 54412).
        flags.append("-Wa,-muse-unaligned-vector-move")
    return flags


def openmp_flags() -> tuple[list[str], list[str]]:
    """For GCC or Clang: to compile, and to link."""
    if sys.platform != "darwin":
        return ["-fopenmp"], ["-fopenmp"]
    # A conda environment's copy comes before Homebrew's, as its other packages will load it.
    chosen = [os.environ.get("CRT_OPENMP"), os.environ.get("CONDA_PREFIX")]
    for place in filter(None, [*chosen, "/opt/homebrew/opt/libomp", "/usr/local/opt/libomp"]):
        if Path(place, "include", "omp.h").exists():
            return (
                ["-Xpreprocessor", "-fopenmp", f"-I{place}/include"],
                [f"-Wl,-rpath,{place}/lib", f"-L{place}/lib", "-lomp"],
            )
    raise SystemExit(
        "crt needs OpenMP, which Apple's compiler lacks. Run `brew install libomp`, or set "
        "CRT_OPENMP to a folder that holds include/omp.h and lib/libomp.dylib."
    )


class BuildExtensions(build_ext):
    """Adds the flags of the compiler in use."""

    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extension(self, extension: Extension) -> None:
        kernel = extension.name.rpartition("._")[2]
        if self.compiler.compiler_type == "msvc":
            compile_flags, link_flags = self.msvc_flags(kernel), []
        else:
            compile_flags, link_flags = self.gnu_flags(kernel)
        extension.extra_compile_args, extension.extra_link_args = compile_flags, link_flags
        super().build_extension(extension)

    def msvc_flags(self, kernel: str) -> list[str]:
        if CHECKED:
            raise SystemExit("CRT_CHECKED=1 needs GCC or Clang")
        return MSVC_FLAGS + (["/openmp", *MSVC_ARCH[kernel]] if kernel in KERNELS else [])

    def gnu_flags(self, kernel: str) -> tuple[list[str], list[str]]:
        """To compile, and to link."""
        compile_flags, link_flags = [*GNU_FLAGS], []
        if kernel in KERNELS:
            compile_openmp, link_flags = openmp_flags()
            compile_flags += compile_openmp + GNU_ARCH[kernel]
        if kernel in VECTOR_BITS:
            compile_flags += filter(self.accepts, wide_vector_flags(VECTOR_BITS[kernel]))
        if CHECKED:
            compile_flags += [*CHECKED_FLAGS, *filter(self.accepts, CHECKED_IF_ACCEPTED)]
            link_flags += SANITIZERS
        elif kernel in KERNELS:
            compile_flags += filter(self.accepts, SPEED_IF_ACCEPTED)
            if kernel == "avx512":
                compile_flags += filter(self.accepts, AVX512_IF_ACCEPTED)
        return compile_flags, link_flags

    def accepts(self, flag: str) -> bool:
        """Whether the compiler gets through an empty file with it."""
        probe = [*self.compiler.compiler_cxx, flag, "-Werror", "-xc++", "-c", "-", "-o", os.devnull]
        return subprocess.run(probe, input=b"", capture_output=True, check=False).returncode == 0


def extension(name: str) -> Extension:
    # xsimd has no package of its own on PyPI, but pythran ships its headers.
    pythran = importlib.util.find_spec("pythran")
    assert pythran and pythran.submodule_search_locations, "the build needs pythran"
    return Extension(
        name,
        [name.replace(".", "/") + ".pyx"],
        language="c++",
        include_dirs=["crt/simd", *pythran.submodule_search_locations],
        depends=["crt/simd/lanes.h", "setup.py"],
        define_macros=[("Py_LIMITED_API", "0x030E0000")] * LIMITED_API,
        py_limited_api=LIMITED_API,
    )


MODULES = ["crt.values.classes", "crt.kernel.records", "crt.kernel._cpu"]
MODULES += [f"crt.kernel._{name}" for name in KERNELS]
setup(
    ext_modules=cythonize(
        [extension(name) for name in reversed(MODULES)],
        build_dir=f"{BUILD}/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "wraparound": True,
            "cdivision": True,
            "auto_pickle": False,
            "autotestdict": False,
            "embedsignature": True,
            "embedsignature.format": "python",
            "freethreading_compatible": True,
        },
    ),
    cmdclass={"build_ext": BuildExtensions},
    options={
        "build": {"build_base": BUILD},
        "bdist_wheel": {"py_limited_api": "cp314"} if LIMITED_API else {},
    },
)
