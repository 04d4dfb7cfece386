"""PLY meshes and point clouds."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.particles import Particles
from crt.files.clouds import COLOR_NAMES, cloud, find_names, stacked_colors
from crt.files.meshes import runs, usable_normals
from crt.files.pbr import PbrMaterial
from crt.files.ply_parsing import Element, Lists, parse_ply
from crt.files.polygons import triangulate
from crt.files.source import Source
from crt.scene.materials.pictures import open_picture
from crt.scene.shapes.group import Group
from crt.scene.shapes.mesh import Mesh

_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))
_SPLAT_NAMES = ("f_dc_0", "f_dc_1", "f_dc_2")
# A Gaussian splat's colour is 0.5 plus its first coefficient times this spherical harmonic.
_CONSTANT_HARMONIC = 0.5 / np.pi**0.5
_TEXTURE_COMMENT = "comment texturefile "
# Textures that alternate more often than this get one mesh each, and the faces' order is lost.
_MAX_RUNS = 1000


def read_ply(source: Source) -> Group | Particles:
    """Read a mesh with its colours, normals and textures, or points with all their properties."""
    elements, header = parse_ply(source.read_bytes())
    vertex = {n: v for n, v in elements.get("vertex", {}).items() if not isinstance(v, Lists)}
    axes = find_names(vertex, ["xyz"])
    if not axes:
        raise ValueError("the file has no vertices")
    if "face" not in elements:
        colors = _colors(vertex)
        return cloud(vertex if colors is None else vertex | {"color": colors}, axes)
    start = len(_TEXTURE_COMMENT)
    textures = [line[start:] for line in header if line.lower().startswith(_TEXTURE_COMMENT)]
    return Group(_meshes(source, vertex, elements["face"], textures))


def _meshes(source: Source, vertex: Element, face: Element, textures: list[str]) -> list[Mesh]:
    vertices: Any = _stacked(vertex, ["xyz"])
    name = next((name for name in ("vertex_indices", "vertex_index") if name in face), None)
    if name is None:
        raise ValueError("the faces have no vertex_indices")
    indices, sizes = face[name]
    if not 0 <= indices.min(initial=0) <= indices.max(initial=0) < len(vertices):
        raise ValueError(f"a face uses a vertex that the file lacks; it has {len(vertices)}")
    triangles: Any = slice(None)
    owners: Any = slice(None)
    if (sizes != 3).any():
        triangles, owners = triangulate(vertices[indices], sizes)
    faces = indices[triangles].reshape(-1, 3)
    normals = usable_normals(_stacked(vertex, [("nx", "ny", "nz")]))

    images = [source.texture(name) for name in textures]
    uv = _corner_uv(vertex, face, face[name]) if any(images) else None
    if uv is None:
        colors, face_colors = _colors(vertex), _colors(face)
        by_face = face_colors[owners] if colors is None and face_colors is not None else None
        return [Mesh(vertices, faces, normals=normals, color=colors, face_color=by_face)]

    materials = {
        number: PbrMaterial(image=open_picture(io.BytesIO(image))).textured
        for number, image in enumerate(images)
        if image
    }
    numbers = face.get("texnumber", np.zeros(len(sizes), int))[owners]
    parts = runs(numbers)
    if len(parts) > _MAX_RUNS:
        parts = [np.flatnonzero(numbers == number) for number in np.unique(numbers)]
    corner_uv = uv[triangles].reshape(-1, 3, 2)
    meshes = []
    for rows in parts:
        # Each corner has its own texture coordinates, so it needs its own vertex.
        used = faces[rows].ravel()
        meshes.append(
            Mesh(
                vertices[used],
                np.arange(len(used)).reshape(-1, 3),
                materials.get(numbers[rows[0]]),
                normals=None if normals is None else normals[used],
                uv=corner_uv[rows].reshape(-1, 2),
            )
        )
    return meshes


def _stacked(element: Element, spellings: Any) -> NDArray[Any] | None:
    """Stack the first set of properties that the element has."""
    names = find_names(element, spellings)
    return np.column_stack([element[name] for name in names]) if names else None


def _colors(element: Element) -> NDArray[Any] | None:
    if rgb := find_names(element, COLOR_NAMES):
        alpha = find_names(element, [["alpha"], ["a"], ["diffuse_alpha"]])
        return stacked_colors([element[name] for name in rgb + alpha])
    splat = _stacked(element, [_SPLAT_NAMES])
    return None if splat is None else np.clip(0.5 + _CONSTANT_HARMONIC * np.nan_to_num(splat), 0, 1)


def _corner_uv(vertex: Element, face: Element, corners: Lists) -> NDArray[Any] | None:
    if "texcoord" not in face:
        uv = _stacked(vertex, _UV_NAMES)
        return None if uv is None else uv[corners.values]
    values, sizes = face["texcoord"]
    if ((sizes != 0) & (sizes != 2 * corners.sizes)).any():
        raise ValueError("a face's texcoord list does not have two numbers for each corner")
    uv = np.zeros((len(corners.values), 2))
    uv[np.repeat(sizes > 0, corners.sizes)] = values.reshape(-1, 2)
    return uv
