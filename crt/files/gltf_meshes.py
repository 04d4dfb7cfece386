"""The primitives of glTF meshes: decoded, put in their pose, and made into shapes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.files.gltf_document import Document, Json, dequantized, extension, fractions
from crt.files.meshes import line_segments, usable_normals
from crt.files.pbr import PbrMaterial
from crt.scene.materials.color import linear
from crt.scene.shapes.mesh import Mesh
from crt.scene.shapes.round import Spheres
from crt.scene.shapes.shape import Shape

_POINTS, _LINES, _LINE_LOOP, _LINE_STRIP, _TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN = range(7)
_DRACO = "KHR_draco_mesh_compression"
_NO_MATERIAL = PbrMaterial(alpha_cutoff=0)
# For each entry of a 3 by 3 matrix, the four that lie in the next two rows and columns.
_MINOR_ROWS = (np.array([1, 1, 2, 2])[:, None, None] + np.arange(3)) % 3
_MINOR_COLUMNS = (np.array([1, 2, 1, 2])[:, None, None] + np.arange(3)[:, None]) % 3


@dataclass(frozen=True)
class Primitive:
    """Points, lines or triangles. `corners` has a row of one, two or three vertices for each."""

    attributes: dict[str, NDArray[Any]]
    corners: NDArray[Any]
    pbr: PbrMaterial | None


def read_primitive(
    document: Document, given: Json, weights: Sequence[float], pbr_materials: dict[int, PbrMaterial]
) -> Primitive | None:
    """With its morph targets applied by `weights`. None if there is nothing to draw."""
    if "POSITION" not in given["attributes"]:
        return None
    attributes, indices = _decode(document, given)
    count = len(attributes["POSITION"])
    for name, rows in attributes.items():
        if len(rows) != count:
            raise ValueError(f"a mesh has {count} positions, but {len(rows)} rows of {name}")
    corners = _corners(np.arange(count) if indices is None else indices, given.get("mode", 4))
    if not corners.size:
        return None
    if indices is not None and not 0 <= corners.min() <= corners.max() < count:
        raise ValueError(f"a mesh uses a vertex that it lacks; it has {count}")
    kept: Any = slice(None)
    if 2 * corners.size < count:  # Many primitives may each use a little of one large array.
        kept, inverse = np.unique(corners, return_inverse=True)
        corners = inverse.reshape(corners.shape)
    packed = ("COLOR", "WEIGHTS") + ("TEXCOORD",) * ("KHR_mesh_quantization" not in document.used)
    attributes = {
        name: fractions(rows[kept]) if name.startswith(packed) else rows[kept]
        for name, rows in attributes.items()
    }
    for weight, target in zip(weights, given.get("targets", []), strict=False):
        for name in target.keys() & attributes.keys() if weight else ():
            shift = document.accessor(target[name])[kept].astype(np.float64)
            attributes[name] = attributes[name].astype(np.float64)
            attributes[name][:, : shift.shape[1]] += weight * shift
    return Primitive(attributes, corners, pbr_materials.get(given.get("material", -1)))


def _decode(document: Document, given: Json) -> tuple[dict[str, NDArray[Any]], NDArray[Any] | None]:
    """The attributes that crt draws, and the indices if there are any."""
    wanted = ("POSITION", "NORMAL", "COLOR_0", "TEXCOORD_", "JOINTS_", "WEIGHTS_")
    accessors = {name: i for name, i in given["attributes"].items() if name.startswith(wanted)}
    attributes, indices, draco = {}, None, extension(given, _DRACO)
    # A file may hold the same data uncompressed too.
    if draco and "bufferView" not in document.item("accessors", accessors["POSITION"]):
        mesh = require("DracoPy", "draco").decode(bytes(document.view(draco["bufferView"])))
        indices = np.ravel(mesh.faces) if hasattr(mesh, "faces") else None
        for name in accessors.keys() & draco["attributes"].keys():
            rows = mesh.get_attribute_by_unique_id(draco["attributes"][name])["data"]
            attributes[name] = dequantized(rows, document.item("accessors", accessors[name]))
        if given.get("mode") == _TRIANGLE_STRIP and indices is not None:
            given["mode"] = _TRIANGLES  # Draco gives a strip back as separate triangles.
    elif "indices" in given:
        indices = document.accessor(given["indices"])[:, 0]
    for name in accessors.keys() - attributes.keys():
        attributes[name] = document.accessor(accessors[name])
    return attributes, indices


def _corners(indices: NDArray[Any], mode: int) -> NDArray[Any]:
    if mode in (_POINTS, _LINES, _TRIANGLES):
        width = {_POINTS: 1, _LINES: 2, _TRIANGLES: 3}[mode]
        return indices[: len(indices) // width * width].reshape(-1, width)
    if mode == _LINE_LOOP:
        return np.column_stack([indices, np.roll(indices, -1)])
    if mode == _LINE_STRIP:
        return np.column_stack([indices[:-1], indices[1:]])
    steps = np.arange(len(indices) - 2)
    if mode == _TRIANGLE_STRIP:
        return indices[np.column_stack([steps, steps + 1 + steps % 2, steps + 2 - steps % 2])]
    if mode == _TRIANGLE_FAN:
        return indices[np.column_stack([steps + 1, steps + 2, 0 * steps])]
    raise ValueError(f"a primitive has the mode {mode!r:.20}, which glTF does not define")


def transformed(primitive: Primitive, matrices: NDArray[np.float64]) -> Primitive:
    """Under one affine matrix, or one for each vertex. They need not be invertible."""
    attributes, turns = dict(primitive.attributes), matrices[..., :3, :3]

    def applied(turns: NDArray[np.float64], rows: NDArray[Any]) -> Any:
        return rows @ turns.T if turns.ndim == 2 else np.einsum("nij,nj->ni", turns, rows)

    attributes["POSITION"] = applied(turns, attributes["POSITION"]) + matrices[..., :3, 3]
    # The cofactors turn normals as the inverse transpose would, and exist for any matrix.
    a, b, c, d = turns.T[_MINOR_COLUMNS, _MINOR_ROWS]
    cofactors = (a * d - b * c).T
    is_mirrored = np.vdot(cofactors, turns) < 0
    if "NORMAL" in attributes:
        cofactors /= (np.abs(cofactors).max() or 1) * (-1 if is_mirrored else 1)
        attributes["NORMAL"] = applied(cofactors, attributes["NORMAL"])
    corners = primitive.corners
    if is_mirrored and corners.shape[1] == 3:
        corners = corners[:, [0, 2, 1]]
    return Primitive(attributes, corners, primitive.pbr)


def skinned(
    primitive: Primitive, joints: NDArray[np.float64], own: NDArray[np.float64]
) -> Primitive:
    """Placed by its joints' matrices. Vertices that no joint holds take `own`, their node's."""
    attributes = primitive.attributes
    matrices = np.zeros((len(attributes["POSITION"]), 3, 4))
    totals = np.zeros(len(matrices))
    for number in itertools.takewhile(lambda n: f"JOINTS_{n}" in attributes, itertools.count()):
        rows, shares = attributes[f"JOINTS_{number}"], attributes[f"WEIGHTS_{number}"]
        for row, share in zip(rows.T.astype(np.intp), shares.T, strict=True):
            row[share == 0] = 0
            if not 0 <= row.min() <= row.max() < len(joints):
                raise ValueError(f"a mesh uses a joint that its skin lacks; it has {len(joints)}")
            matrices += share[:, None, None] * joints[row, :3]
            totals += share
    matrices[totals == 0], totals[totals == 0] = own[:3], 1
    return transformed(primitive, matrices / totals[:, None, None])


def shape_of(document: Document, primitive: Primitive) -> Shape:
    attributes, corners, pbr = primitive.attributes, primitive.corners, primitive.pbr
    points, colors = attributes["POSITION"], attributes.get("COLOR_0")
    if pbr is None and colors is not None:
        pbr = _NO_MATERIAL
    if corners.shape[1] < 3:
        return _points_or_lines(document, points, corners, pbr, colors)
    needed = {texture.uv_set for texture in pbr.textures} if pbr else set()
    has_uv = all(f"TEXCOORD_{number}" in attributes for number in needed)
    if not has_uv:
        document.dropped.append("the textures of a mesh that lacks their texture coordinates")
    uv = None
    if "TEXCOORD_0" in attributes or (needed and has_uv):
        uv = np.zeros((max(needed, default=0) + 1, len(points), 2), np.float32)
        for number, rows in enumerate(uv):
            rows[:] = attributes.get(f"TEXCOORD_{number}", 0)
        uv[..., 1] = 1 - uv[..., 1]
        uv[~np.isfinite(uv)] = 0
    material = pbr.material(has_uv, colors) if pbr else None
    return Mesh(points, corners, material, normals=usable_normals(attributes.get("NORMAL")), uv=uv)


def _points_or_lines(
    document: Document, points: Any, corners: Any, pbr: PbrMaterial | None, colors: Any
) -> Shape:
    """They have no surface in glTF, so they get plain paint even if their material is metal."""
    material = color = None
    if pbr is not None:
        if pbr.textures:
            document.dropped.append("the textures of points and lines")
        material = replace(pbr, metallic=0, transmission=0).plain
        if colors is not None:
            color = linear(pbr.tinted(colors)[corners if corners.shape[1] == 2 else corners[:, 0]])
    if corners.shape[1] == 1:
        return Spheres(points[corners[:, 0]], material=material, color=color)
    return line_segments(points[corners[:, 0]], points[corners[:, 1]], color, material)
