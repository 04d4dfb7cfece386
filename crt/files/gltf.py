"""glTF and GLB: places each node's mesh, and keeps the node's name."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.files.gltf_document import Document, Json, extension
from crt.files.gltf_materials import read_materials
from crt.files.gltf_meshes import Primitive, read_primitive, shape_of, skinned, transformed
from crt.files.meshes import as_one, not_empty
from crt.files.source import Source
from crt.scene.checks.arrays import MAX_PRIMITIVES
from crt.scene.shapes.group import Group
from crt.scene.shapes.shape import Instances, Shape

type Matrices = NDArray[np.float64]
type Pose = tuple[int, tuple[float, ...]]  # a mesh, and the weights of its morph targets

_INSTANCING = "EXT_mesh_gpu_instancing"
_IDENTITY = np.eye(4).tolist()
_AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
_MAX_NAMED_LOSSES = 10


def read_gltf(source: Source) -> Group:
    """Read the default scene of a glTF 2 file, in its default pose, with a member for each node."""
    document = Document(source)
    group = not_empty(_Model(document).group())
    if dropped := list(dict.fromkeys(document.dropped)):
        rest = len(dropped) - _MAX_NAMED_LOSSES
        named = dropped[:_MAX_NAMED_LOSSES] + [f"{rest} more"] * (rest > 0)
        source.warn(f"drawn without {'; '.join(named)}")
    return group


class _Model:
    """Builds the shapes. A mesh that is placed several times is stored once."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.nodes: list[Json] = document.root.get("nodes", [])
        roots, self.matrices = _world_matrices(self.nodes)
        self.is_invertible = _are_invertible(self.matrices)
        self.poses = {index: self._pose(index) for index in self._shown(roots)}
        self.uses = Counter(self.poses.values())
        given = {mesh: document.item("meshes", mesh)["primitives"] for mesh, _ in self.uses}
        materials = {p["material"] for mesh in given.values() for p in mesh if "material" in p}
        pbr_materials = read_materials(document, sorted(materials))
        self.primitives: dict[Pose, list[Primitive]] = {}
        for mesh, weights in self.uses:
            read = (read_primitive(document, each, weights, pbr_materials) for each in given[mesh])
            self.primitives[mesh, weights] = [primitive for primitive in read if primitive]
        self.prototypes: dict[Pose, Shape] = {}
        self.skins: dict[int, Matrices] = {}

    def _shown(self, roots: list[int]) -> list[int]:
        """The nodes of the default scene that show a mesh, in the file's order."""
        if self.document.root.get("scenes"):
            roots = self.document.item("scenes", self.document.root.get("scene", 0)).get(
                "nodes", []
            )
        reached, waiting = set(), list(roots)
        while waiting:
            node = self.document.item("nodes", index := waiting.pop())
            if index not in reached and extension(node, "KHR_node_visibility").get("visible", True):
                reached.add(index)
                waiting += node.get("children", [])
        return sorted(index for index in reached if "mesh" in self.nodes[index])

    def _pose(self, index: int) -> Pose:
        node = self.nodes[index]
        mesh = self.document.item("meshes", node["mesh"])
        return node["mesh"], tuple(node.get("weights") or mesh.get("weights", ()))

    def group(self) -> Group:
        sizes = {pose: sum(len(p.corners) for p in self.primitives[pose]) for pose in self.uses}
        parts = [[index] for index, pose in self.poses.items() if sizes[pose]]
        if sum(sizes[pose] * count for pose, count in self.uses.items()) > MAX_PRIMITIVES:
            self.document.dropped.append(
                "a member for each node, as that needs too many primitive ids: the nodes that "
                "share a mesh are one member, and instance_id tells them apart"
            )
            sharing: dict[Any, list[int]] = {}
            for (index,) in parts:
                key = index if "skin" in self.nodes[index] else self.poses[index]
                sharing.setdefault(key, []).append(index)
            parts = list(sharing.values())
        members = [(self._name(part[0]), self._shapes(part)) for part in parts]
        return Group(
            [as_one(shapes) for _, shapes in members if shapes],
            names=[name for name, shapes in members if shapes],
        )

    def _name(self, index: int) -> str:
        node = self.nodes[index]
        mesh = self.document.item("meshes", node["mesh"])
        return str(node.get("name") or mesh.get("name") or f"node {index}")

    def _shapes(self, indices: list[int]) -> list[Shape]:
        """The shapes for nodes that share a pose."""
        node, pose = self.nodes[indices[0]], self.poses[indices[0]]
        if "skin" in node:
            joints, own = self._joints(node["skin"]), self.matrices[indices[0]]
            return self._made([skinned(p, joints, own) for p in self.primitives[pose]])
        if len(indices) > 1 or extension(node, _INSTANCING):
            matrices = np.concatenate([self._placements(index) for index in indices])
            shared = _are_invertible(matrices)
            instances, others = matrices[shared], matrices[~shared]
        else:  # Most nodes come here, and a model may have a great many.
            instances, others = self.matrices[indices[0], None], self.matrices[:0]
            if self.uses[pose] == 1 or not self.is_invertible[indices[0]]:
                instances, others = others, instances
        shapes: list[Shape] = []
        if len(instances):
            if pose not in self.prototypes:
                self.prototypes[pose] = as_one(self._made(self.primitives[pose]))
            shapes.append(Instances(self.prototypes[pose], instances))
        for matrix in others:
            if matrix.tolist() == _IDENTITY:
                shapes += self._made(self.primitives[pose])
            elif np.count_nonzero(matrix[:3, :3]):  # Animators hide a part by scaling it to 0.
                shapes += self._made([transformed(p, matrix) for p in self.primitives[pose]])
        return shapes

    def _made(self, primitives: list[Primitive]) -> list[Shape]:
        return [shape_of(self.document, primitive) for primitive in primitives]

    def _placements(self, index: int) -> Matrices:
        """The node's matrix, or one for each of its GPU instances."""
        given = extension(self.nodes[index], _INSTANCING).get("attributes", {})
        columns = {name.lower(): self.document.accessor(i) for name, i in given.items()}
        if "_color_0" in columns:
            self.document.dropped.append(f"the colours of {_INSTANCING}")
        if not columns:
            return self.matrices[index : index + 1]
        count = len(next(iter(columns.values())))
        rows = (columns.get(name, np.tile(rest, (count, 1))) for name, rest in _AT_REST.items())
        return np.asarray(self.matrices[index] @ _composed(*rows))

    def _joints(self, index: int) -> Matrices:
        """For each joint of a skin, the matrix from the mesh's space into the world."""
        if index not in self.skins:
            skin = self.document.item("skins", index)
            for joint in skin["joints"]:
                self.document.item("nodes", joint)
            matrices = self.matrices[skin["joints"]]
            if "inverseBindMatrices" in skin:
                binds = self.document.accessor(skin["inverseBindMatrices"])[: len(matrices)]
                matrices = matrices @ binds.reshape(-1, 4, 4).transpose(0, 2, 1)
            self.skins[index] = matrices
        return self.skins[index]


def _world_matrices(nodes: list[Json]) -> tuple[list[int], Matrices]:
    """The nodes that have no parent, and each node's matrix. The graph must be a forest."""
    children = [child for node in nodes for child in node.get("children", [])]
    if len(set(children)) < len(children):
        raise ValueError("a node has two parents")
    if not all(0 <= child < len(nodes) for child in children):
        raise ValueError("a node has a child that the file lacks")
    if not nodes:
        return [], np.zeros((0, 4, 4))
    matrices = _composed(
        *([node.get(name, rest) for node in nodes] for name, rest in _AT_REST.items())
    )
    for matrix, node in zip(matrices, nodes, strict=True):
        if "matrix" in node:
            matrix.T.flat = np.reshape(node["matrix"], 16)
    roots = sorted(set(range(len(nodes))) - set(children))
    reached = list(roots)
    for index in reached:
        if below := nodes[index].get("children"):
            matrices[below] = matrices[index] @ matrices[below]
            reached += below
    if len(reached) < len(nodes):
        raise ValueError("a node is its own ancestor")
    return roots, matrices


def _are_invertible(matrices: Matrices) -> NDArray[np.bool_]:
    """An instance needs an inverse, which a matrix that flattens its mesh lacks."""
    turns = matrices[:, :3, :3]
    sizes = np.abs(turns).max(axis=(1, 2), keepdims=True)
    return np.asarray(np.abs(np.linalg.det(turns / np.where(sizes == 0, 1, sizes))) > 1e-9)


def _composed(translations: Any, rotations: Any, scales: Sequence[Any] | NDArray[Any]) -> Matrices:
    """Matrices that scale, then turn by the quaternions (x, y, z, w), and then translate."""
    quaternions = np.array(rotations, np.float64)
    x, y, z, w = quaternions.T
    squares = (quaternions**2).sum(axis=1)
    crossing = np.array([(0 * x, -z, y), (z, 0 * x, -x), (-y, x, 0 * x)]).transpose(2, 0, 1)
    rates = 2 / np.where(squares > 0, squares, 1)[:, None, None]
    turns = np.eye(3) + rates * (w[:, None, None] * crossing + crossing @ crossing)
    matrices = np.tile(_IDENTITY, (len(turns), 1, 1))
    matrices[:, :3, :3] = turns * np.array(scales, np.float64)[:, None]
    matrices[:, :3, 3] = translations
    return matrices
