"""Wavefront OBJ. trimesh parses it, once the text is in the one form that trimesh reads rightly."""

from __future__ import annotations

import io
import itertools
import re

import numpy as np

from crt.files.meshes import from_trimesh, not_empty, parse_scene
from crt.files.polygons import triangulate
from crt.files.source import Source, as_text
from crt.scene.shapes.group import Group

_MATERIALS = "materials"
_RELATIVE_FACE = re.compile(r"\nf [^\n-]*-")
_POLYGON = re.compile(r"\nf (\S+ \S+ \S+ .*)")
_BAD_LINE = re.compile(r"\n(?:[vf](?: \S+){0,2}|f (?:.* )?0(?:[ /].*)?)(?=\n)")
_TEXTURE = re.compile(r"^[ \t]*map_kd[ \t]+(.*\S)", re.MULTILINE | re.IGNORECASE)
_TEXTURE_OPTIONS = re.compile(r"(?:-(?:imfchan\s+\w|\w+(?:\s+(?:[-+.\d][-+.\de]*|on|off))+)\s+)*")


def read_obj(source: Source) -> Group:
    """Read an OBJ file with its materials and colour textures."""
    with source.open_text() as file:
        raw = file.read()
    companions = _companions(source, re.findall(r"(?m)^[ \t]*mtllib[ \t]+(.*\S)", raw))
    text = _tidied(raw)
    if bad := _BAD_LINE.search(text):
        raise ValueError(
            f"the line {bad[0].strip()[:60]!r} is cut short or wrong: a vertex has three "
            "coordinates, and a face three or more vertices, numbered from 1"
        )
    if _RELATIVE_FACE.search(text):
        text = _with_absolute_indices(text)
    try:
        text = _with_triangles(text)
        # trimesh follows only the first mtllib.
        scene = parse_scene(f"mtllib {_MATERIALS}{text}".encode(), "obj", companions)
    except IndexError as error:
        raise ValueError(f"a face uses a vertex that the file lacks ({error})") from error
    return not_empty(from_trimesh(scene))


def _tidied(text: str) -> str:
    """Give one statement per line, with single spaces, no comments and a newline at each end."""
    text = re.sub(r"(?<!\S)#.*", "", text).replace("\\\n", " ")
    return "\n" + "\n".join(" ".join(line.split()) for line in text.split("\n")) + "\n"


def _with_absolute_indices(text: str) -> str:
    """Negative indices count back from their own line; trimesh counts from the end of the file."""
    counts = {"v": 0, "vt": 0, "vn": 0}

    def absolute(index: str, count: int) -> str:
        if not index.startswith("-"):
            return index
        if count + int(index) < 0:
            raise ValueError(f"a face uses index {index} when only {count} entries precede it")
        return str(count + 1 + int(index))

    lines = text.split("\n")
    for row, line in enumerate(lines):
        keyword, _, rest = line.partition(" ")
        if keyword in counts:
            counts[keyword] += 1
        elif keyword == "f":
            corners = (map(absolute, corner.split("/"), counts.values()) for corner in rest.split())
            lines[row] = "f " + " ".join(map("/".join, corners))
    return "\n".join(lines)


def _with_triangles(text: str) -> str:
    """Split polygons, whose indices must be absolute."""
    polygons = [line.split() for line in _POLYGON.findall(text)]
    if not polygons:
        return text
    vertices = np.loadtxt(re.findall(r"\nv (.*)", text) or ["0 0 0"], usecols=(0, 1, 2), ndmin=2)
    corners = np.array([corner for polygon in polygons for corner in polygon], object)
    indices = [int(corner.partition("/")[0]) - 1 for corner in corners]
    triangles, _ = triangulate(vertices[indices], np.array([len(p) for p in polygons]))
    lines = map("\nf {} {} {}".format, *corners[triangles].T)
    return _POLYGON.sub(lambda old: "".join(itertools.islice(lines, old[1].count(" ") - 1)), text)


def _companions(source: Source, libraries: list[str]) -> dict[str, bytes]:
    """Join the material libraries into one, and fetch its textures under plain names."""
    companions: dict[str, bytes] = {}
    texts = []
    for statement in dict.fromkeys(libraries):
        # One statement may list several libraries, and a library's name may hold spaces.
        for name in re.split(r"(?i)(?<=\.mtl)\s+", statement.split(" #")[0].strip()):
            try:
                texts.append(as_text(io.BytesIO(source.companion(name.strip('"')))).read())
            except FileNotFoundError as error:
                source.warn(f"drawn without its materials, as {error}")

    def fetch(statement: re.Match[str]) -> str:
        name = _TEXTURE_OPTIONS.sub("", statement[1], count=1).strip('"')
        data = companions.get(f"image {name}") or source.texture(name)
        if data is None:
            return ""
        companions[f"image {name}"] = data
        return f"map_Kd image {name}"

    library = re.sub(r"(?<!\S)#.*", "", "\n".join(texts))
    # One number is a grey, but would make trimesh drop every material.
    library = re.sub(r"(?im)^[ \t]*(K[ads])[ \t]+(\S+)[ \t]*$", r"\1 \2 \2 \2", library)
    companions[_MATERIALS] = _TEXTURE.sub(fetch, library).encode()
    return companions
