"""Compiles the extensions. The project's metadata is in pyproject.toml.

CRT_CHECKED=1 builds with bounds checks, AddressSanitizer and UndefinedBehaviorSanitizer.
"""

import importlib.util
import os
import platform
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CHECKED = os.environ.get("CRT_CHECKED") == "1"
LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")
X86 = any(name in sysconfig.get_platform() for name in ("x86_64", "amd64")) or (
    "universal" in sysconfig.get_platform() and platform.machine() == "x86_64"
)
KERNELS = ["baseline", "avx2"] if X86 else ["baseline"]

GNU_ARCH = {"baseline": ["-msse4.2", "-mpopcnt"] if X86 else [], "avx2": ["-mavx2", "-mfma"]}
MSVC_ARCH = {"baseline": ["/D__SSE4_2__"], "avx2": ["/arch:AVX2", "/D__FMA__"]}
# Watertight triangles need every product rounded unless the source fuses it.
GNU_FLAGS = ["-std=c++17", "-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
GNU_FLAGS += ["-fno-strict-aliasing", "-fvisibility=hidden", "-g0", "-w"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O1", "-g1"]


def openmp_flags() -> tuple[list[str], list[str]]:
    """For GCC or Clang: to compile, and to link."""
    if sys.platform != "darwin":
        return ["-fopenmp"], ["-fopenmp"]
    places = [os.environ.get("CRT_OPENMP"), "/opt/homebrew/opt/libomp", "/usr/local/opt/libomp"]
    for place in filter(None, [*places, os.environ.get("CONDA_PREFIX")]):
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
        compile_flags, link_flags = extension.extra_compile_args, extension.extra_link_args
        if self.compiler.compiler_type == "msvc":
            compile_flags += ["/std:c++17", "/O2", "/Ob3", "/fp:precise", "/bigobj"]
            if kernel in KERNELS:
                compile_flags += ["/openmp", *MSVC_ARCH[kernel]]
        else:
            compile_flags += GNU_FLAGS + SANITIZERS * CHECKED
            link_flags += SANITIZERS * CHECKED
            if kernel in KERNELS:
                openmp = openmp_flags()
                compile_flags += openmp[0] + GNU_ARCH[kernel]
                link_flags += openmp[1]
        super().build_extension(extension)


def extension(name: str) -> Extension:
    # xsimd has no package of its own on PyPI, but pythran ships its headers.
    pythran = importlib.util.find_spec("pythran")
    assert pythran and pythran.submodule_search_locations, "the build needs pythran"
    return Extension(
        name,
        [name.replace(".", "/") + ".pyx"],
        language="c++",
        include_dirs=["crt/values", *pythran.submodule_search_locations],
        depends=["crt/values/lanes.h"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] * LIMITED_API,
        py_limited_api=LIMITED_API,
    )


MODULES = ["crt.values.classes", "crt.kernel._cpu", *(f"crt.kernel._{name}" for name in KERNELS)]
setup(
    ext_modules=cythonize(
        [extension(name) for name in reversed(MODULES)],
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "wraparound": True,
            "cdivision": True,
            "auto_pickle": False,
            "embedsignature": True,
            "embedsignature.format": "python",
            "freethreading_compatible": True,
        },
    ),
    cmdclass={"build_ext": BuildExtensions},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if LIMITED_API else {},
)
