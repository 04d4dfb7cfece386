"""Cycles' side of `benchmarks.models`: a glTF model under an environment map, on the CPU.

`bpy` pins its own Python, which may be older than crt's, so this script imports nothing of crt or
its benchmarks. It takes the shot as JSON. Then each line of input, a number of samples and a seed,
gets a pickle of the picture and the seconds that it took.

Clamping, denoising and adaptive sampling are off, so that its pictures converge to the true one.
It keeps its scene between renders.
"""

import json
import math
import os
import pickle
import sys
import tempfile
import time
from types import SimpleNamespace

import bpy
import numpy as np
from mathutils import Vector


def _z_up(point: tuple[float, float, float]) -> Vector:
    """Blender's importer turns glTF's y into z."""
    x, y, z = point
    return Vector((x, -z, y))


def set_up(size: tuple[int, int], bounces: int, threads: int, folder: str) -> bpy.types.Scene:
    """An empty scene that renders without bias, to a file in `folder`."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    settings, cycles = scene.render, scene.cycles
    settings.engine, settings.threads_mode, settings.threads = "CYCLES", "FIXED", threads
    settings.resolution_x, settings.resolution_y = size
    settings.use_persistent_data = True
    settings.image_settings.file_format, settings.image_settings.exr_codec = "OPEN_EXR", "NONE"
    settings.filepath = f"{folder}/picture.exr"
    cycles.use_denoising = cycles.use_adaptive_sampling = False
    cycles.max_bounces = cycles.diffuse_bounces = cycles.glossy_bounces = bounces - 1
    cycles.sample_clamp_indirect = cycles.blur_glossy = 0
    cycles.pixel_filter_type = "BOX"
    return scene


def render(scene: bpy.types.Scene, samples: int, seed: int) -> np.ndarray:
    scene.cycles.samples, scene.cycles.seed = samples, seed
    bpy.ops.render.render(write_still=True)
    picture = bpy.data.images.load(scene.render.filepath)
    pixels = np.empty(len(picture.pixels), np.float32)
    picture.pixels.foreach_get(pixels)
    bpy.data.images.remove(picture)
    return pixels.reshape(scene.render.resolution_y, -1, 4)[::-1, :, :3]


class Stage:
    def __init__(self, shot: SimpleNamespace, folder: str) -> None:
        self.scene = scene = set_up((shot.size, shot.size), shot.bounces, shot.threads, folder)
        bpy.ops.import_scene.gltf(filepath=shot.model)
        self._add_sky(shot.sky)
        lens = bpy.data.cameras.new("camera")
        lens.angle, lens.clip_start, lens.clip_end = math.radians(shot.fov), 1e-4, 1e6
        scene.camera = bpy.data.objects.new("camera", lens)
        scene.collection.objects.link(scene.camera)
        scene.camera.location = _z_up(shot.eye)
        forward = _z_up(shot.target) - _z_up(shot.eye)
        scene.camera.rotation_euler = forward.to_track_quat("-Z", "Y").to_euler()

    def _add_sky(self, path: str) -> None:
        self.scene.world = bpy.data.worlds.new("sky")
        nodes, links = self.scene.world.node_tree.nodes, self.scene.world.node_tree.links
        place, turn, sky = (
            nodes.new(f"ShaderNode{kind}") for kind in ("TexCoord", "Mapping", "TexEnvironment")
        )
        sky.image = bpy.data.images.load(path)
        # A panorama's middle is at +x in Blender, and straight ahead in crt.
        turn.inputs["Rotation"].default_value = 0, 0, -math.pi / 2
        links.new(place.outputs["Generated"], turn.inputs["Vector"])
        links.new(turn.outputs[0], sky.inputs["Vector"])
        links.new(sky.outputs[0], nodes["Background"].inputs["Color"])


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as replies, tempfile.TemporaryDirectory() as folder:
        os.dup2(2, 1)  # What Blender prints must not reach the pickles.
        print(f"Cycles {bpy.app.version_string}")
        stage = Stage(SimpleNamespace(**json.loads(sys.argv[1])), folder)
        for line in sys.stdin:
            start = time.perf_counter()
            picture = render(stage.scene, *map(int, line.split()))
            pickle.dump((picture, time.perf_counter() - start), replies)
            replies.flush()
