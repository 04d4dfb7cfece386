"""Writes docs/api.md from the docstrings."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import crt

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "api.md"
SECTIONS = {
    "Rendering": "render render_frames Image save_video",
    "Scenes and cameras": "Scene Hits Camera",
    "Shapes": (
        "Shape Spheres Cylinders Mesh Triangle Quad Box Plane Arrows Wireframe Floor Group "
        "Instances molecule"
    ),
    "Colours and materials": (
        "linear colormap Checker ImageTexture Material Diffuse Plastic Metal Glass Emissive Phong"
    ),
    "Lights and skies": "PointLight SpotLight DirectionalLight Studio Gradient EnvironmentMap",
    "Files": "load load_frames from_trimesh from_ase",
    "Values": "Vec3 Ray Sphere Hit",
}
NOT_CONSTRUCTED = ("Image", "Hits", "Hit", "Shape", "Material")


def call(name: str, function: Any) -> str:
    """The name and its parameters, without annotations."""
    if isinstance(function, type) and function.__module__ == "crt.values.classes":
        # A compiled class has no signature to inspect.
        source = "".join(path.read_text("utf-8") for path in ROOT.glob("crt/values/*.pxi"))
        found = re.search(rf"(?s)cdef class {function.__name__}:.*?init__\(self, (.*?)\):", source)
        assert found is not None
        return f"{name}({found[1]})"
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def prose(docstring: str) -> str:
    """Markdown from numpydoc: each section becomes a list."""
    text = re.sub(r"``(.+?)``", r"`\1`", inspect.cleandoc(docstring), flags=re.DOTALL)
    text = re.sub(r"\A\w+\(self.*\n\n", "", text)  # the signature that Cython puts first
    summary, *sections = re.split(r"^(\w+)\n-{3,}\n", text, flags=re.MULTILINE)
    parts = [summary.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        entries = []
        for head, detail in re.findall(r"^(\S.*)\n?((?: .*\n?)*)", body, re.MULTILINE):
            names, _, kind = head.partition(" : ")
            note = f": {' '.join(detail.split())}" if detail else ""
            entries.append(f"- `{names}`{f' ({kind})' if kind else ''}{note}")
        parts += [f"{title}:", "\n".join(entries)]
    return "\n\n".join(parts)


def members(owner: type) -> Iterator[str]:
    """Its documented methods and properties, but for those of a base with an entry of its own."""
    for base in owner.__mro__:
        if base is not owner and base.__name__ in crt.__all__:
            return
        for name, member in sorted(vars(base).items()):
            if name.startswith("_") or not hasattr(member, "__get__"):
                continue
            member = getattr(owner, name)
            if member.__doc__:
                title = f"{owner.__name__}.{name}"
                yield f"#### `{call(title, member) if callable(member) else title}`"
                yield prose(member.__doc__)


def entry(name: str) -> Iterator[str]:
    subject = getattr(crt, name)
    yield f"### {name}"
    if name not in NOT_CONSTRUCTED:
        yield f"`{call(f'crt.{name}', subject)}`"
    yield prose(subject.__doc__)
    if isinstance(subject, type):
        yield from members(subject)


def page() -> str:
    parts = [
        "# API reference",
        "[Conventions](conventions.md) holds the rules that all of this shares.",
        "`python scripts/api_reference.py` writes this page from the docstrings.",
        "\n".join(
            f"- {title}: " + ", ".join(f"[{name}](#{name.lower()})" for name in names.split())
            for title, names in SECTIONS.items()
        ),
    ]
    for title, names in SECTIONS.items():
        parts += [f"## {title}", *(part for name in names.split() for part in entry(name))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
