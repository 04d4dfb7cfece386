"""STL, text or binary, parsed by trimesh."""

from __future__ import annotations

import re

from crt.files.meshes import from_trimesh, not_empty, parse_scene
from crt.files.source import Source
from crt.scene.shapes.group import Group

_NAME = re.compile(r"(?im)^[ \t]*((?:end)?solid)\b(?!.*\bouter loop\b).*")


def read_stl(source: Source) -> Group:
    """Read an STL file. Its length, not its first word, says whether it is binary."""
    data = source.read_bytes()
    count = int.from_bytes(data[80:84], "little")
    if len(data) != 84 + 50 * count:
        if b"\0" in data[:4096]:
            data = _without_padding(data, count)
        else:
            with source.open_text() as text:
                # trimesh would take a word such as 'vertex' in a solid's name for a statement.
                data = _NAME.sub(r"\1", text.read()).encode()
            if b"endsolid" not in data[data.lower().rfind(b"vertex") + 1 :].lower():
                raise ValueError("the file is cut short or not STL: it lacks a closing 'endsolid'")
    return not_empty(from_trimesh(parse_scene(data, "stl")))


def _without_padding(data: bytes, count: int) -> bytes:
    size = 84 + 50 * count
    if len(data) < size or len(data) - size >= 50:
        raise ValueError(
            f"the file is cut short or not STL: it has {len(data)} bytes for {count} triangles"
        )
    return data[:size]
