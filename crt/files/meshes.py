"""From trimesh's objects to shapes."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.files.pbr import PbrMaterial, decoded, from_trimesh_material
from crt.scene.materials.textures import ImageTexture
from crt.scene.shapes.group import Group
from crt.scene.shapes.mesh import Mesh
from crt.scene.shapes.round import Cylinders, Spheres
from crt.scene.shapes.shape import Instances, Shape

_LINE_RADIUS_PER_DIAGONAL = 0.002


def from_trimesh(obj: Any) -> Group:
    """Convert a trimesh object, with its colours, materials, textures and node transforms.

    Parameters
    ----------
    obj : trimesh.Trimesh, trimesh.PointCloud, trimesh.path.Path3D or trimesh.Scene
        A mesh is shaded smoothly if it already has vertex normals.

    Returns
    -------
    Group
        A shape per geometry, under its name. One that several nodes use becomes `Instances`.
    """
    trimesh = require("trimesh", "mesh")
    pbr_materials: dict[int, PbrMaterial | None] = {}
    pictures: dict[int, ImageTexture] = {}

    def decode(image: Any) -> ImageTexture:
        if id(image) not in pictures:
            pictures[id(image)] = decoded(image)
        return pictures[id(image)]

    def shape_of(geometry: Any) -> Shape:
        material = getattr(getattr(geometry, "visual", None), "material", None)
        if id(material) not in pbr_materials:
            pbr_materials[id(material)] = from_trimesh_material(material, decode)
        return convert(geometry, pbr_materials[id(material)], _own_colors(geometry))

    return arranged(obj, shape_of) if isinstance(obj, trimesh.Scene) else Group([shape_of(obj)])


def arranged(scene: Any, shape_of: Callable[[Any], Shape]) -> Group:
    """Convert each geometry of a trimesh scene once, and put it where its nodes say."""
    placements = defaultdict(list)
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        # Animators hide a part by scaling it to nothing.
        if matrix[:3, :3].any():
            placements[name].append(matrix)

    shapes: dict[str, Shape] = {}
    for name, geometry in scene.geometry.items():
        matrices = placements[name]
        if not matrices or geometry.is_empty:
            continue
        shape = shape_of(geometry)
        if len(matrices) > 1:
            shape = Instances(shape, np.array(matrices))
        elif not np.array_equal(matrices[0], np.eye(4)):
            shape = shape.transformed(matrices[0])
        shapes[name] = shape
    return Group(shapes.values(), names=map(str, shapes))


def convert(geometry: Any, pbr: PbrMaterial | None, colors: Mapping[str, Any]) -> Shape:
    """Make a shape of one trimesh geometry. `colors` holds `Mesh`'s colour arguments."""
    trimesh = require("trimesh", "mesh")
    if isinstance(geometry, trimesh.PointCloud):
        return Spheres(geometry.vertices, color=colors.get("color"))
    if isinstance(geometry, trimesh.path.path.Path):
        return _lines(geometry)
    if not isinstance(geometry, trimesh.Trimesh):
        raise TypeError(
            f"obj must be a trimesh mesh, PointCloud, Path or Scene, not {type(geometry).__name__}"
        )
    uv = getattr(geometry.visual, "uv", None)
    is_textured = pbr is not None and bool(pbr.textures) and uv is not None
    # Asking for vertex_normals would compute them, and round off every box.
    normals = geometry.vertex_normals if "vertex_normals" in geometry._cache else None
    return Mesh(
        geometry.vertices,
        geometry.faces,
        pbr.material(is_textured) if pbr else None,
        normals=usable_normals(normals),
        **({"uv": uv} if is_textured else colors),
    )


def usable_normals(normals: NDArray[Any] | None) -> NDArray[Any] | None:
    """Drop normals that are only a placeholder, or broken: the faces are still worth seeing."""
    return normals if normals is not None and normals.any() and np.isfinite(normals).all() else None


def _own_colors(geometry: Any) -> dict[str, Any]:
    visual = getattr(geometry, "visual", None)
    kind = getattr(visual, "kind", None)
    if kind == "face":
        return {"face_color": np.asarray(geometry.visual.face_colors)}
    if kind == "vertex":
        colors = np.asarray(geometry.visual.vertex_colors)
        return {"color": colors} if len(colors) else {}
    # Colours that share a mesh with texture coordinates.
    for holder in (visual, geometry):
        if "color" in getattr(holder, "vertex_attributes", ()):
            to_rgba = require("trimesh", "mesh").visual.to_rgba
            return {"color": to_rgba(holder.vertex_attributes["color"])}  # type: ignore[union-attr]
    return {}


def _lines(path: Any) -> Cylinders:
    curves = [entity.discrete(path.vertices) for entity in path.entities]
    curves = [np.pad(curve, [(0, 0), (0, 3 - curve.shape[1])]) for curve in curves]
    starts = np.concatenate([curve[:-1] for curve in curves])
    ends = np.concatenate([curve[1:] for curve in curves])
    return line_segments(starts, ends)


def line_segments(
    starts: NDArray[Any], ends: NDArray[Any], color: Any = None, material: Any = None
) -> Cylinders:
    """Thin cylinders for lines, which have no width of their own."""
    diagonal = float(np.linalg.norm(np.ptp(np.concatenate([starts, ends]), axis=0)))
    return Cylinders(
        starts, ends, _LINE_RADIUS_PER_DIAGONAL * (diagonal or 1), material, color=color
    )


def runs(keys: NDArray[Any]) -> list[NDArray[np.intp]]:
    """The rows of each run of equal keys."""
    return np.split(np.arange(len(keys)), np.flatnonzero(keys[1:] != keys[:-1]) + 1)


def as_one(shapes: list[Shape]) -> Shape:
    """The only shape, or a group of several."""
    return shapes[0] if len(shapes) == 1 else Group(shapes)


def not_empty(group: Group) -> Group:
    """Refuse a file in which a lenient parser found nothing."""
    if len(group) == 0:
        raise ValueError("the file has no faces or points: it is empty, cut short or misnamed")
    return group
