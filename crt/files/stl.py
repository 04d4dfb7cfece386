"""STL, text or binary."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.files.source import Source
from crt.scene.shapes.group import Group
from crt.scene.shapes.mesh import Mesh

_CREASE_ANGLE = 30
_MAX_SMOOTHED = 100_000  # triangles; more are too small to show as facets
_HEADER_BYTES = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_FIRST_LOOP = re.compile(rb"outer\s*loop\s+vertex")
_VERTEX = re.compile(rb"vertex\s([^\r\nv]*)")


def read_stl(source: Source) -> Group:
    """Read an STL file. Its length, not its first word, says whether it is binary."""
    data = source.read_bytes()
    count = int.from_bytes(data[80:_HEADER_BYTES], "little")
    spare = len(data) - _HEADER_BYTES - count * _FACET.itemsize
    if spare and b"\0" not in data[:4096]:
        solids = _text_solids(data.lower())
    elif 0 <= spare < _FACET.itemsize:
        solids = [np.frombuffer(data, _FACET, count, _HEADER_BYTES)["corners"].reshape(-1, 3)]
    else:
        raise ValueError(
            f"the file is cut short or not STL: it has {len(data)} bytes for {count} triangles"
        )
    if not any(map(len, solids)):
        raise ValueError("the file has no faces")
    # STL has no vertex normals, but its parts have fillets and holes that should look round.
    smooth = _CREASE_ANGLE if sum(map(len, solids)) <= 3 * _MAX_SMOOTHED else False
    return Group(
        Mesh(corners, np.arange(len(corners), dtype=np.int32).reshape(-1, 3), smooth=smooth)
        for corners in solids
    )


def _text_solids(text: bytes) -> list[NDArray[Any]]:
    """The corners of each solid that has any. A solid's name may hold any word."""
    *solids, rest = text.split(b"endsolid")
    if not solids or _FIRST_LOOP.search(rest):
        raise ValueError("the file is cut short or not STL: it lacks a closing 'endsolid'")
    corners = []
    for solid in solids:
        if first := _FIRST_LOOP.search(solid):
            rows = _VERTEX.findall(solid, first.start())
            corners.append(np.loadtxt(rows, usecols=(0, 1, 2), ndmin=2, comments=None))
            if len(corners[-1]) != 3 * solid.count(b"endloop", first.start()):
                raise ValueError("the file is damaged: a facet does not have three vertices")
    return corners
