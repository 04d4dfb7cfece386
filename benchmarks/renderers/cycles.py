"""Blender's Cycles (`pip install bpy`, in an environment of its own), for spheres and triangles."""

import tempfile
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from benchmarks import with_cycles
from benchmarks.description import GLASS_IOR, Balls, Triangles
from benchmarks.renderers import BaseStage

VERSION = bpy.app.version_string
_SHADERS = {"diffuse": "BsdfDiffuse", "metal": "BsdfAnisotropic", "glass": "BsdfGlass"}


class Stage(BaseStage):
    def build(self) -> None:
        work, self.folder = self.work, tempfile.TemporaryDirectory()
        size = work.width, work.height
        self.scene = with_cycles.set_up(size, work.bounces, self.threads, self.folder.name)
        self.scene.world = bpy.data.worlds.new("sky")
        background = self.scene.world.node_tree.nodes["Background"]
        background.inputs["Color"].default_value = *[work.sky] * 3, 1
        lens = bpy.data.cameras.new("camera")
        lens.sensor_fit, lens.angle_y, lens.clip_end = "VERTICAL", np.radians(work.view.fov), 1e5
        self.scene.camera = self.add(lens)
        pose = np.column_stack([*work.view.axes(), work.view.eye])
        self.scene.camera.matrix_world = Matrix([*pose, (0, 0, 0, 1)])
        for part in work.shapes:
            self.add(_points(part) if isinstance(part, Balls) else _mesh(part))

    def add(self, contents: Any) -> Any:
        placed = bpy.data.objects.new("object", contents)
        self.scene.collection.objects.link(placed)
        return placed

    def render(self, seed: int = 0, samples: int | None = None) -> np.ndarray:
        return with_cycles.render(self.scene, samples or self.work.samples, seed)


def _material(kind: str) -> tuple[Any, Any]:
    """A material, and the shader node that is its surface."""
    material = bpy.data.materials.new("material")
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shader = nodes.new(f"ShaderNode{kind}")
    links.new(shader.outputs[0], nodes["Material Output"].inputs["Surface"])
    return material, shader


def _mesh(part: Triangles) -> Any:
    mesh = bpy.data.meshes.new("mesh")
    mesh.from_pydata(part.vertices.tolist(), [], part.faces.tolist())
    material, shader = _material("Emission" if part.emits else "BsdfDiffuse")
    shader.inputs["Color"].default_value = *part.color, 1
    mesh.materials.append(material)
    return mesh


def _points(part: Balls) -> Any:
    """A point cloud, which Cycles draws as true spheres."""
    cloud = bpy.data.pointclouds.new("balls")
    cloud.resize(len(part.centers))
    cloud.attributes["position"].data.foreach_set("vector", part.centers.ravel())
    cloud.attributes.new("radius", "FLOAT", "POINT").data.foreach_set("value", part.radii)
    material, shader = _material(_SHADERS[part.surface])
    if part.surface == "glass":
        shader.inputs["IOR"].default_value = GLASS_IOR
    for name, kind, field, values in (
        ("Color", "FLOAT_VECTOR", "vector", part.colors),
        ("Roughness", "FLOAT", "value", part.roughness),
    ):
        cloud.attributes.new(name, kind, "POINT").data.foreach_set(field, values.ravel())
        source = material.node_tree.nodes.new("ShaderNodeAttribute")
        source.attribute_name = name
        material.node_tree.links.new(source.outputs["Color"], shader.inputs[name])
    cloud.materials.append(material)
    return cloud
