"""crt, through its public API. To profile any workload in one process:

stage = Stage(benchmarks.workloads.make("weekend"), threads=1)
stage.build(); stage.render()
"""

import time
from typing import Any

import numpy as np

import crt
from benchmarks.description import Balls, Field
from benchmarks.renderers import BaseStage, crt_scene
from crt.kernel import NAME, engine

VERSION = f"{crt.__version__} ({NAME} kernel)"


class Stage(BaseStage):
    def build(self) -> None:
        make = crt_scene.volume if isinstance(self.work, Field) else crt_scene.scene
        self.scene = make(self.work, self.threads)
        self.camera = crt_scene.camera(self.work.view)

    def image(self, **options: Any) -> crt.Image:
        """`options` are those of `crt.render`, and override the workload's."""
        work = self.work
        settings = {"width": work.width, "height": work.height, "camera": self.camera}
        settings |= {"samples": work.samples, "bounces": work.bounces, **options}
        return crt.render(self.scene, threads=self.threads, progress=False, **settings)

    def render(self, seed: int = 0) -> np.ndarray:
        return self.image(seed=seed).linear

    def save(self, path: str, seed: int = 0) -> None:
        self.image(seed=seed).save(path)

    def flat_colors(self) -> np.ndarray:
        return self.image(shading="flat", samples=1).linear

    def read(self, attribute: str, **options: Any) -> np.ndarray:
        return getattr(self.image(**options), attribute)

    def aim(self, origins: np.ndarray, directions: np.ndarray, coherent: bool) -> None:
        self.rays = origins, directions

    def cast(self, fields: tuple[str, ...]) -> dict[str, np.ndarray]:
        hits = self.scene.cast(*self.rays, threads=self.threads)
        return {field: getattr(hits, field) for field in fields}

    def occluded(self) -> dict[str, np.ndarray]:
        return {"occluded": self.scene.occluded(*self.rays, threads=self.threads)}

    def new_pictures(self, count: int) -> np.ndarray:
        """Make the scene and its 8-bit picture `count` times, with one camera."""
        work, threads, balls = self.work, self.threads, self.work.only(Balls)
        view, material, sky = crt_scene.camera(work.view), crt.Diffuse(1), crt.linear(work.sky)
        options = {"width": work.width, "height": work.height, "samples": 1, "shading": "flat"}
        for _ in range(count):
            colors = crt.linear(balls.colors)
            spheres = crt.Spheres(balls.centers, balls.radii, material, color=colors)
            scene = crt.Scene(spheres, sky=sky, threads=threads)
            pixels = crt.render(scene, view, threads=threads, **options).pixels
        return pixels

    # The rest has no counterpart in the peers.

    def choose_camera(self, kind: str) -> None:
        self.camera = crt_scene.cameras(self.work, self.scene)[kind]

    def render_often(self, count: int) -> np.ndarray:
        for seed in range(count):
            image = self.render(seed)
        return image

    def build_with_defaults(self) -> None:
        self.scene = crt.Scene(crt.Spheres(self.work.only(Balls).centers), threads=self.threads)

    def default_picture(self, **options: Any) -> np.ndarray:
        """Of the centres alone, from scratch unless `build_with_defaults` came first."""
        subject = crt.Spheres(self.work.only(Balls).centers) if self.scene is None else self.scene
        size = {"width": self.work.width, "height": self.work.height}
        return crt.render(subject, threads=self.threads, progress=False, **size, **options).pixels

    def time_phases(self) -> dict[str, tuple[float, float]]:
        """For each phase, its seconds and how many of them were inside parallel loops."""

        def clocks() -> np.ndarray:
            return np.array([time.perf_counter(), engine.parallel_seconds()])

        self.discard()
        marks = [clocks()]
        self.build()
        marks.append(clocks())
        self.image()
        marks.append(clocks())
        return dict(zip(("build", "render"), np.diff(marks, axis=0).tolist(), strict=True))
