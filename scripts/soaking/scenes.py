"""Random shapes, scenes, cameras and render options."""

from typing import Any

import numpy as np

import crt
from crt.chemistry.styles import STYLES
from crt.rendering.settings import CHANNELS
from soaking.dice import Dice


class SceneDice(Dice):
    def finite_shape(self, depth: int = 0) -> Any:
        count = self.mostly(self.pick(1, 2, 7, 9, 40), 0, 300, 3000 >> 4 * depth, 9000 >> 5 * depth)
        material = self.material(self.pigment(), textured=True)
        materials = material
        if count < 50 and self.chance(0.2):
            materials = [self.material(self.color()) for _ in range(count)]
        color = self.mostly(None, self.color(count))
        radius = self.size() * self.mostly(1, 0, self.rng.random(count) ** 8) / (1 + count) ** 0.3
        starts, caps = self.points(count), self.pick("round", "flat")
        simple = (
            lambda: crt.Sphere(self.points(), self.size(), material),
            lambda: crt.Spheres(starts, self.mostly(radius, None), materials, color=color),
            lambda: crt.Cylinders(starts, self.points(count), radius, materials, caps=caps),
            lambda: crt.Arrows(starts, self.vectors(count), self.pick(None, radius), materials),
            lambda: self.mesh(count, materials),
            lambda: self.mesh(count, None).edges(self.pick(None, 30), self.pick(None, self.size())),
            lambda: self.tubes(count, material),
            self.isosurface,
            lambda: self.atoms(count % 60),
            lambda: crt.Triangle(*self.points(3), material),
            lambda: crt.Quad(self.points(), *self.vectors(2), material),
            lambda: crt.Box(*self.points(2), material),
            lambda: crt.Wireframe(self.pick(self.points(2), self.vectors(3)), None, material),
        )
        compound = (
            lambda: crt.Group([self.finite_shape(depth + 1) for _ in range(count % 4)]),
            lambda: self.finite_shape(depth + 1).transformed(self.matrices(1)[0]),
            lambda: self.clipped(self.finite_shape(depth + 1)),
            lambda: crt.Instances(
                self.finite_shape(depth + 1),
                self.matrices(count % 50),
                self.mostly(None, material),
                color=self.mostly(None, self.color(count % 50)),
            ),
        )
        return self.make(*simple, *compound * (depth < 2))

    def mesh(self, count: int, material: Any) -> Any:
        corners = count + 3
        faces = self.rng.integers(corners, size=(count, self.pick(3, 4)))
        faces[:1, 0] = 0  # Quads that all start with 3 would be refused as VTK's triangles.
        return crt.Mesh(
            self.points(corners),
            faces,
            material,
            color=self.mostly(None, self.color(corners)),
            normals=self.mostly(None, self.vectors(corners)),
            uv=self.rng.random((corners, 2)) * self.mostly(1, 0, -9, 1e30),
            smooth=self.pick(False, False, True, 30),
        )

    def tubes(self, count: int, material: Any) -> Any:
        lines = self.points(1 + count // 8, self.pick(2, 3, 8))
        radii = self.size() * self.mostly(0.1, 0, self.rng.random(lines.shape[:2]) ** 4)
        plain = crt.colormap(self.rng.random(lines.shape[:2]))
        looks = {"color": plain} if self.chance(0.2) else {"material": material}
        return crt.Tubes(lines, self.mostly(radii, None), smooth=self.chance(0.3), **looks)

    def isosurface(self) -> Any:
        level, material = self.mostly(None, 0, 0.5, 1), self.material(self.color())
        values, closed = self.field(), self.chance(0.5)
        if level is None and len(np.unique(values[~np.isnan(values)])) < 2:
            level = 0  # None can be chosen.
        return crt.Isosurface(values, level, self.spacing(), self.points(), material, closed=closed)

    def atoms(self, count: int) -> Any:
        """A molecule or a crystal, drawn in ångströms and then brought to the scene's size."""
        cell = self.pick(None, np.diag(self.rng.uniform(3, 9, 3)) + self.rng.random((3, 3)))
        atoms = crt.Particles(
            self.rng.random((count, 3)) * self.mostly(6, 0, (6, 0, 0), 100),
            cell=cell,
            crystal=cell is not None and self.chance(0.5),
            element=self.rng.choice(["H", "C", "O", "Ti"], count),
            charge=self.rng.normal(size=count),
        )
        style = self.pick(None, *(style for style in STYLES if style != "cartoon"))
        shapes = atoms.draw(style, color_by=self.pick(None, "charge"), cell=cell is not None)
        placing = np.diag([*[self.scale / 3] * 3, 1])
        placing[:3, 3] = self.points()
        return shapes.transformed(placing)

    def volume(self) -> Any:
        volume = crt.Volume(
            self.field(),
            self.spacing(),
            self.points(),
            colormap=self.mostly("viridis", self.rng.random((self.pick(1, 5), 3))),
            opacity=self.mostly(None, [1], [0], self.rng.random(9).round()),
            density=self.mostly(None, 0, 1 / self.size()),
            mode=self.pick("glow", "lit", "max"),
        )
        return self.make(
            lambda: volume,
            lambda: self.clipped(volume),
            lambda: volume.transformed(self.matrices(1)[0]),
        )

    def clipped(self, shape: Any) -> Any:
        normals = [self.direction() for _ in range(self.pick(1, 1, 2, 3))]
        return shape.clipped(self.points(len(normals)), normals, cap=self.chance(0.7))

    def ground(self) -> Any:
        material, way, radius = self.material(self.pigment()), self.direction(), self.scale * 1e4
        return self.make(
            lambda: crt.Plane(self.points(), way, material),
            lambda: self.clipped(crt.Plane(self.points(), way, material)),
            lambda: crt.Floor(self.pick(None, float(self.points()[1]))),
            lambda: crt.Sphere(
                self.points() + way / np.linalg.norm(way) * radius, radius, material
            ),
        )

    def light(self) -> Any:
        place, shine = self.points().astype(float), (self.glow(), self.strength())
        radius, cone = self.pick(0, self.size()), self.pick(0.1, 40, 180, 360)
        return self.make(
            lambda: crt.PointLight(place, *shine, radius),
            lambda: crt.SpotLight(place, self.beside(place), cone, *shine, radius, self.share()),
            lambda: crt.DirectionalLight(self.direction(), *shine, 180 * self.share()),
        )

    def beside(self, place: Any) -> Any:
        return place + self.direction() * self.scale * 3

    def sky(self) -> Any:
        return self.make(
            lambda: None,
            self.glow,
            lambda: crt.Gradient(self.glow(), self.glow()),
            lambda: crt.Studio(self.pick(None, self.direction())),
            lambda: crt.EnvironmentMap(self.picture(), self.strength(), self.mostly(30, -1e30)),
        )

    def scene(self) -> crt.Scene:
        shapes = [self.finite_shape() for _ in range(self.rng.integers(5))]
        shapes += [self.ground() for _ in range(self.pick(0, 0, 1, 1, 3))]
        shapes += [self.volume() for _ in range(self.pick(0, 0, 0, 1, 3))]
        lights = [self.light() for _ in range(self.pick(0, 0, 1, 1, 3, 3, 80))]
        return crt.Scene(shapes, lights, self.sky(), self.direction(), threads=self.pick(None, 1))

    def camera(self, scene: crt.Scene, size: tuple[int, int]) -> Any:
        target = self.points().astype(float)
        eye = target + (self.beside(target) - target) * self.mostly(1, 1e-3, 1e4, 1e8)
        up, fov = self.pick(None, self.direction()), self.mostly(40, 1e-12, 0.01, 179.9)
        pose = np.eye(4)
        pose[:3, 3] = eye
        focal = self.mostly(size[0], 1e-3, 1e9)
        k = (focal, self.mostly(0, 5), size[0] / 2), (0, focal, self.mostly(1, -1e6)), (0, 0, 1)
        flags = {"orthographic": self.chance(0.3), "any_angle": self.chance(0.3)}
        flags["zoom"] = self.mostly(1, 1e-3, 1e3)
        lens = self.rng.normal(size=4) * self.mostly(0.05, 0, 10)
        camera = self.make(
            lambda: crt.Camera(eye, target, up, fov),
            lambda: crt.Camera(eye, target, up, fov, self.size(), self.pick(None, self.size())),
            lambda: crt.Camera.orthographic(eye, target, up, 4 * self.size()),
            lambda: crt.Camera.fit(scene, up, margin=self.mostly(0.05, -0.49, 100), **flags),
            lambda: crt.Camera.from_opengl(pose, fov),
            lambda: crt.Camera.from_opencv(k, np.linalg.inv(pose), size),
            lambda: crt.Camera.from_opencv(k, np.linalg.inv(pose), size, lens, self.chance(0.5)),
            lambda: crt.Camera.panorama(eye, target, up),
        )
        turned = camera.orbit(self.pick(90, 33.3, 1e30), self.pick(0, 90))
        return self.mostly(camera, None, turned, self.sensor(size))

    def sensor(self, size: tuple[int, int]) -> Any:
        directions = self.direction() + self.rng.normal(size=(size[1], size[0], 3)) * self.share()
        directions[self.rng.random(directions.shape[:2]) < self.pick(0, 0.3)] = np.nan
        return crt.Camera.from_rays(self.points(size[1], size[0]), directions)

    def options(self, width: int, height: int) -> dict[str, Any]:
        left, top = self.rng.integers((width, height))
        return {
            "width": width,
            "height": height,
            "shading": self.pick("mask", "flat", "normal", "ao", *["whitted", "path"] * 3),
            "samples": self.pick(1, 2, 3, 8, 21) if width * height > 9 else 700,
            "bounces": self.mostly(None, 0, 1, 2, 64, 1024),
            "exposure": self.mostly(0, -10, 10),
            "channels": ["color", *(name for name in CHANNELS if self.chance(0.3))],
            "background": self.mostly(None, "transparent", "navy"),
            "outline": self.mostly(0, 0.01, 1, 2.5, 100),
            "tonemap": self.pick(None, "srgb", "linear", "filmic"),
            "noise": self.mostly(None, 1e-9, 0.02, 1),
            "time_limit": self.mostly(None, 1e-9, 0.01),
            "seed": int(self.rng.integers(-(2**63), 2**63)),
            "threads": self.pick(None, 1, 4096),
            "region": self.mostly(None, (left, top, width, height), (0, 0, left + 1, top + 1)),
        }
