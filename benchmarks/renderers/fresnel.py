"""fresnel, which traces with Embree. It comes from conda-forge; PyPI's `fresnel` is unrelated.

Only its fastest tracer is used: `Preview` without antialiasing, on unlit materials.
"""

from typing import Any

import fresnel
import numpy as np

from benchmarks.description import Balls, Triangles, Workload
from benchmarks.renderers import BaseStage

VERSION = fresnel.version.version


class Stage(BaseStage):
    def __init__(self, work: Workload, threads: int) -> None:
        super().__init__(work, threads)
        self.device = fresnel.Device("cpu", threads)
        self.tracer = fresnel.tracer.Preview(self.device, work.width, work.height, anti_alias=False)
        self.one_ray = fresnel.tracer.Preview(self.device, 1, 1, anti_alias=False)
        self.camera = fresnel.camera.Perspective(work.view.eye, (0, 0, 0), (0, 1, 0))
        self.camera.vertical_field_of_view = np.radians(work.view.fov)
        self.unlit = fresnel.material.Material(solid=1, primitive_color_mix=1)

    def build(self) -> None:
        self.scene = self._new_scene()
        self.one_ray.render(self.scene)  # the tree is built by the first render

    def discard(self) -> None:
        if self.scene is not None:
            self.scene.geometry.clear()  # they refer to each other
        super().discard()

    def flat_colors(self) -> np.ndarray:
        self.tracer.render(self.scene)
        return self.tracer.linear_output[:, :, :3]

    def new_pictures(self, count: int) -> np.ndarray:
        """Make the scene and its 8-bit picture `count` times, with one camera and tracer."""
        for _ in range(count):
            pixels = self.tracer.render(self._new_scene())[:]
        return pixels[..., :3]

    def _new_scene(self) -> Any:
        (part,) = self.work.shapes
        scene = fresnel.Scene(self.device, self.camera, lights=[])
        scene.background_color, scene.background_alpha = (self.work.sky,) * 3, 1
        looks = {"material": self.unlit, "outline_material": self.unlit}
        if isinstance(part, Balls):
            fresnel.geometry.Sphere(scene, part.centers, part.radii, part.colors, **looks)
        else:
            assert isinstance(part, Triangles)
            corners = part.vertices.take(part.faces.ravel(), axis=0)
            fresnel.geometry.Mesh(scene, corners, color=part.color, N=1, **looks)
        return scene
