"""The package as a whole: its layers, its kernels and what importing it does."""

import ast
import importlib
import os
import platform
import re
import shutil
import sys
import tomllib
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy as np
import pytest

import crt
from crt import kernel

PACKAGE = Path(crt.__file__).parent
LAYERS = ("simd", "values", "kernel", "scene", "rendering", "chemistry", "files", "figures", "cli")


def imported_names(path):
    """Dotted names from anywhere in a Python or Cython file, also from within functions."""
    if path.suffix not in (".py", ".pyi"):
        lines = [line.split() for line in path.read_text().splitlines()]
        return [
            words[1] for words in lines if words[1:] and words[0] in ("from", "import", "cimport")
        ]
    names = []
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return names


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_only_down(layer):
    """`crt` itself imports every layer but the command line, so only that one may import it."""
    allowed = {*LAYERS[: LAYERS.index(layer) + 1], "extras"}
    paths = [path for path in (PACKAGE / layer).rglob("*.p[xy]*") if path.suffix != ".pyc"]
    assert paths
    for path in paths:
        for name in imported_names(path):
            package, module, *_ = *name.split("."), ""
            assert package != "crt" or module in allowed or layer == "cli", f"{path} imports {name}"


def test_every_public_name_is_the_one_that_type_checkers_see():
    source = ast.walk(ast.parse(Path(crt.__file__).read_text()))
    imports = [node for node in source if isinstance(node, ast.ImportFrom)]
    homes = {alias.name: node.module for node in imports for alias in node.names}
    homes = {name: module for name, module in homes.items() if module.startswith("crt.")}
    assert sorted(homes) == sorted(crt.__all__)
    for name, module in homes.items():
        assert getattr(crt, name) is getattr(importlib.import_module(module), name)


def test_any_public_name_can_be_the_first_that_a_program_uses(run_python):
    """An import cycle would fail only for some first names. Nor may one need an extra."""
    run_python("""
        import sys
        import crt
        start = set(sys.modules)
        for names in crt._LAZY_NAMES.values():
            getattr(crt, name := names.split()[0])
            loaded = set(sys.modules) - start
            packages = {module.partition(".")[0] for module in loaded if module[0] != "_"}
            assert packages - sys.stdlib_module_names <= {"crt", "numpy", "PIL"}, (name, packages)
            for module in loaded:
                if module.startswith("crt."):
                    del sys.modules[module]
    """)


def test_an_unbuilt_source_tree_says_how_to_build(tmp_path, run_python):
    built = shutil.ignore_patterns("__pycache__", *(f"*{end}" for end in EXTENSION_SUFFIXES))
    shutil.copytree(PACKAGE, tmp_path / "crt", ignore=built)
    message = run_python("""
        import sys
        sys.path.insert(0, "")
        sys.meta_path[:] = [f for f in sys.meta_path if "editable" not in repr(f).lower()]
        try:
            import crt
        except ImportError as error:
            print(error)
    """)
    assert "not built" in message and "pip install" in message


def test_a_first_picture_loads_no_optional_library_and_leaves_the_environment(run_python):
    loaded = run_python("""
        import os, sys
        before, environment = set(sys.modules), dict(os.environ)
        import crt
        crt.render(crt.Sphere((0, 0, 0), 1), width=8)
        assert os.environ == environment
        print(*{name.partition(".")[0] for name in set(sys.modules) - before})
    """)
    foreign = {name for name in loaded.split() if "cython" not in name and name[0] != "_"}
    assert foreign - sys.stdlib_module_names == {"crt", "numpy"}


@pytest.mark.parametrize("name", [name for name in kernel.usable_kernels() if name != kernel.NAME])
def test_the_kernel_tests_pass_on_the_other_instruction_sets(name, run_python):
    code = """
        import sys, pytest, crt.kernel
        assert crt.kernel.NAME == sys.argv[1]
        sys.exit(pytest.main([sys.argv[2], "-qm", "kernel", "--tb=line", "-pno:cacheprovider"]))
    """
    assert " passed" in run_python(code, name, Path(__file__).parent, CRT_KERNEL=name)


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="asks Linux about an x86"
)
def test_the_kernels_on_offer_are_those_that_linux_says_the_processor_runs():
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    facts = {name.strip(): value.strip() for name, _, value in lines}
    needs = {
        "baseline": {"sse4_2", "popcnt"},
        "avx2": {"avx2", "fma"},
        "avx512": {"avx512f", "avx512cd", "avx512dq", "avx512bw", "avx512vl"},
    }
    usable = tuple(name for name, flags in needs.items() if flags <= set(facts["flags"].split()))
    assert kernel.usable_kernels() == usable
    zen5 = facts["vendor_id"] == "AuthenticAMD" and int(facts["cpu family"]) >= 26
    assert kernel.default_kernel() == [name for name in usable if zen5 or name != "avx512"][-1]


def test_an_unknown_kernel_is_refused(run_python):
    code = """
        try:
            import crt
        except ImportError as error:
            print(error)
    """
    message = run_python(code, CRT_KERNEL="abacus")
    assert "CRT_KERNEL" in message and kernel.NAME in message


def test_the_soak_script_runs(run_python):
    script = Path(__file__).parents[1] / "scripts" / "soak.py"
    folders = os.pathsep.join(map(str, (Path(crt.__file__).parents[1], script.parent)))
    output = run_python(script.read_text(), "--cases", "50", PYTHONPATH=folders)
    assert output.startswith("50 cases passed")


def _tiny(**options):
    return crt.render(crt.Sphere((0, 0, 0), 1), width=8, samples=1, **options)


def _empty(path):
    path.touch()
    return path


@pytest.mark.parametrize(
    ("module", "extra", "call"),
    (
        ("cmap", "colormap", lambda folder: crt.colormap(np.arange(3), "cividis_r")),
        ("pyoidn", "denoise", lambda folder: _tiny(denoise=True)),
        ("OpenEXR", "exr", lambda folder: _tiny().save(folder / "image.exr")),
        ("OpenEXR", "exr", lambda folder: crt.EnvironmentMap(_empty(folder / "sky.exr"))),
        ("imagecodecs", "hdr", lambda folder: crt.EnvironmentMap(_empty(folder / "sky.hdr"))),
    ),
)
def test_a_missing_extra_says_what_to_install(module, extra, call, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"{module}.*pip install.*\[{extra}\]"):
        call(tmp_path)
    assert not list(tmp_path.glob("*image*"))


def test_every_extra_that_an_error_names_brings_its_library():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    source = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    wanted = set(re.findall(r'\brequire\("(\w+)[\w.]*", "(\w+)"\)', source))
    assert len(wanted) > 10
    for module, extra in wanted:
        requirements = " ".join(project["optional-dependencies"][extra]).replace("-", "_")
        assert re.search(rf"\b{module}\b", requirements), f"{extra} lacks {module}"
