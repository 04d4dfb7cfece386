"""PLY meshes and point clouds as shapes."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from crt.files.clouds import cloud, scaled_colors
from crt.files.finishes import Finish
from crt.files.meshes import usable_normals
from crt.files.ply_parsing import Element, Lists, parse_ply, read_header
from crt.files.polygons import triangulate
from crt.files.source import Source
from crt.scene.shapes.group import Group
from crt.scene.shapes.mesh import Mesh

_COLOR_NAMES = (("red", "green", "blue", "alpha"), ("red", "green", "blue"))
_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))


def read_ply(source: Source) -> Group:
    """Read a PLY file, with colours by vertex or face, normals, or a ``TextureFile``."""
    with source.path.open("rb") as file:
        header = read_header(file)
        parsed, polygons = parse_ply(header, file)
    if "vertices" not in parsed:
        raise ValueError("the file has no vertices")
    elements = parsed["metadata"]["_ply_raw"]
    vertex, face = elements["vertex"], elements.get("face", {"length": 0})
    vertices, colors = parsed["vertices"], _seen(parsed["vertex_colors"])
    if face["length"] == 0:
        return cloud(vertices, colors)

    indices, sizes = polygons or _lists(face, "vertex_indices", "vertex_index")
    if len(indices) == 3 * len(sizes) and sizes.max() == 3:
        triangles: Any = slice(None)
        owners: Any = slice(None)
    else:
        if not 0 <= indices.min(initial=0) <= indices.max(initial=0) < len(vertices):
            raise ValueError(f"a face uses a vertex that the file lacks; it has {len(vertices)}")
        triangles, owners = triangulate(vertices[indices], sizes)
    faces, normals = indices[triangles].reshape(-1, 3), usable_normals(parsed.get("vertex_normals"))

    named = re.search(r"(?im)^comment TextureFile (.*)", header)
    looks: dict[str, Any] = {}
    if named and (image := source.texture(named[1])):
        uv = _corner_uv(vertex, face, indices)
        if uv is not None:
            material = Finish(image=PIL.Image.open(io.BytesIO(image))).textured
            looks = {"material": material, "uv": uv[triangles].reshape(-1, 2)}
            # Each corner has its own texture coordinates, so it needs its own vertex.
            used = faces.ravel()
            vertices, normals = vertices[used], None if normals is None else normals[used]
            faces = np.arange(len(used)).reshape(-1, 3)
    if not looks and colors is not None:
        looks = {"color": scaled_colors(colors)}
    elif not looks and (face_colors := _seen(_columns(face, _COLOR_NAMES))) is not None:
        looks = {"face_color": scaled_colors(face_colors)[owners]}
    return Group([Mesh(vertices, faces, normals=normals, **looks)])


def _seen(colors: NDArray[Any] | None) -> NDArray[Any] | None:
    """Drop an alpha of all zeros, which some scanners write."""
    return colors if colors is None or colors[:, 3:].any() else colors[:, :3]


def _columns(element: Element, spellings: Iterable[tuple[str, ...]]) -> NDArray[Any] | None:
    """Stack the first set of properties that the element has."""
    for names in spellings:
        if all(name in element["properties"] for name in names):
            return np.column_stack([element["data"][name] for name in names])
    return None


def _lists(element: Element, *names: str) -> Lists:
    """Read a list property, which may go by several names."""
    name = next((name for name in names if name in element["properties"]), None)
    if name is None:
        raise ValueError(f"the faces have no {names[0]}")
    rows = element["data"][name]
    if rows.dtype == object:
        return np.concatenate(rows), np.array([len(row) for row in rows])
    rows = (rows["f1"] if rows.dtype.names else rows).reshape(element["length"], -1)
    # NumPy gathers whole rows several times faster than their unaligned numbers.
    whole_rows = (
        rows.view(f"V{rows[0].nbytes}") if rows[0].flags.c_contiguous and rows.size else rows
    )
    return whole_rows.ravel().view(rows.dtype), np.broadcast_to(rows.shape[1], len(rows))


def _corner_uv(vertex: Element, face: Element, indices: NDArray[Any]) -> NDArray[Any] | None:
    if "texcoord" in face["properties"]:
        return _lists(face, "texcoord")[0].reshape(len(indices), 2)
    uv = _columns(vertex, _UV_NAMES)
    return None if uv is None else uv[indices]
