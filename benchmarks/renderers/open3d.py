"""Open3D's `RaycastingScene` (`pip install open3d`; Debian: libusb-1.0-0), which wraps Embree."""

import numpy as np
import open3d

from benchmarks.description import Triangles
from benchmarks.renderers import BaseStage

VERSION = open3d.__version__
_FIELDS = {"t": "t_hit", "primitive_id": "primitive_ids", "uv": "primitive_uvs"}
_view_of = open3d.core.Tensor.from_numpy


class Stage(BaseStage):
    def build(self) -> None:
        part = self.work.only(Triangles)
        self.scene = open3d.t.geometry.RaycastingScene(nthreads=self.threads)
        self.scene.add_triangles(_view_of(part.vertices), _view_of(part.faces))
        # The tree is built by the first query.
        self.scene.cast_rays(_view_of(np.ones((1, 6), np.float32)), nthreads=self.threads)

    def aim(self, origins: np.ndarray, directions: np.ndarray, coherent: bool) -> None:
        self.rays = _view_of(np.hstack([origins, directions]))

    def cast(self, fields: tuple[str, ...]) -> dict[str, np.ndarray]:
        """Open3D computes every field, whichever are read."""
        hits = self.scene.cast_rays(self.rays, nthreads=self.threads)
        return {field: hits[_FIELDS[field]].numpy() for field in fields}

    def occluded(self) -> dict[str, np.ndarray]:
        return {"occluded": self.scene.test_occlusions(self.rays, nthreads=self.threads).numpy()}
