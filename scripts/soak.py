"""Seeded random calls of crt's API, with extreme but legal values.

    python scripts/soak.py --minutes 30
    python scripts/soak.py --seed 1234 --cases 1

A crash, a hang, an exception, a warning or a pixel that is not finite ends it with the seed to
repeat. Cases run in a child process, so that the seed outlives a crash.
"""

import argparse
import contextlib
import faulthandler
import multiprocessing
import pickle
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import crt
from crt.rendering.settings import CHANNELS

HANG_SECONDS = 120
PATIENT_SECONDS = 5  # a render that still reports progress after this is costly, not hung
HIT_MARKS: dict[str, Callable[[Any], Any]] = {
    "depth": np.isfinite,
    "distance": np.isfinite,
    "position": lambda points: np.isfinite(points).all(axis=-1),
    "normal": lambda normals: normals.any(axis=-1),
    **dict.fromkeys(("object_id", "instance_id", "primitive_id"), lambda ids: ids >= 0),
}


class Dice:
    """Draws the parts of one scene, all about one place and of about one size."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.scale = self.pick(1, 1, 1e-9, 1e9, 10 ** self.rng.uniform(-18, 18))
        self.middle = self.rng.normal(size=3) * self.scale * self.pick(0, 0, 1, 1e7)
        self.on_lattice = self.chance(0.25)  # so that things touch, coincide and align exactly

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def make(self, *makers: Callable[[], Any]) -> Any:
        return self.pick(*makers)()

    def chance(self, share: float) -> bool:
        return bool(self.rng.random() < share)

    def mostly(self, usual: Any, *extremes: Any) -> Any:
        return self.pick(*extremes) if self.chance(0.2) else usual

    def share(self) -> float:
        return float(self.mostly(self.rng.random(), 0, 1, 1e-3, 1e-20))

    def size(self) -> float:
        return float(self.scale * self.mostly(self.rng.uniform(0.05, 1), 1, 0.5, 1e-7, 1e3, 1e6))

    def strength(self) -> float:
        return float(self.mostly(self.rng.uniform(0, 5), 0, 1e-30, 1e6, 1e15))

    def vectors(self, *shape: int) -> Any:
        numbers = self.rng.normal(size=(*shape, 3)) * self.mostly(1, 0, 1e-6, 1e4, (1, 0, 1))
        return (numbers.round() if self.on_lattice else numbers) * self.scale

    def points(self, *shape: int) -> Any:
        return (self.middle + self.vectors(*shape)).astype(self.mostly(np.float64, np.float32))

    def direction(self) -> Any:
        axis = np.eye(3)[self.rng.integers(3)] * self.pick(1, -1)
        return axis if self.on_lattice else self.mostly(self.rng.normal(size=3), axis, axis + 1e-9)

    def matrices(self, count: int) -> Any:
        """Turns, mirrors and stretches about the middle."""
        turns = np.linalg.qr(self.rng.normal(size=(count, 3, 3)))[0]
        turns = self.mostly(turns, np.eye(3)) * self.mostly(1, 1e-3, 1e3, (1, 1, 1e-2), (1, 9, 2))
        matrices = np.tile(np.eye(4), (count, 1, 1))
        matrices[:, :3, :3] = turns
        matrices[:, :3, 3] = self.points(count) - turns @ self.middle
        return matrices

    def color(self, *shape: int) -> Any:
        values = self.rng.random((*shape, self.mostly(3, 4)))
        return self.mostly(values, values.round(), crt.linear(values), 0, 1, "tomato")

    def glow(self) -> Any:
        return self.mostly(self.color(), crt.linear(self.rng.random(3) * self.strength()))

    def picture(self) -> Any:
        shape = *self.rng.integers(1, 9, 2), self.mostly(3, 4, 1)
        return self.rng.random(shape) * (self.rng.random(shape) < self.share())

    def pigment(self) -> Any:
        checker = crt.Checker(self.color(), self.color(), self.size())
        return self.mostly(self.color(), checker, crt.ImageTexture(self.picture()))

    def material(self, pigment: Any) -> Any:
        weights = (self.mostly(self.share(), 1000) for _ in range(3))
        return self.make(
            lambda: crt.Diffuse(pigment),
            lambda: crt.Plastic(pigment, self.share()),
            lambda: crt.Metal(pigment, self.share()),
            lambda: crt.Glass(self.mostly(1.5, 1, 0.01, 100, 1.0002), pigment, self.share()),
            lambda: crt.Emissive(pigment, self.strength()),
            lambda: crt.Phong(pigment, *weights, self.pick(0, 32, 1e6), self.share()),
        )

    def finite_shape(self, depth: int = 0) -> Any:
        count = self.mostly(self.pick(1, 2, 7, 9, 40), 0, 300, 3000 >> 4 * depth, 9000 >> 5 * depth)
        material = self.material(self.pigment())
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
            lambda: crt.Triangle(*self.points(3), material),
            lambda: crt.Quad(self.points(), *self.vectors(2), material),
            lambda: crt.Box(*self.points(2), material),
            lambda: crt.Wireframe(self.pick(self.points(2), self.vectors(3)), None, material),
        )
        compound = (
            lambda: crt.Group([self.finite_shape(depth + 1) for _ in range(count % 4)]),
            lambda: self.finite_shape(depth + 1).transformed(self.matrices(1)[0]),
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
        return crt.Mesh(
            self.points(corners),
            self.rng.integers(corners, size=(count, self.pick(3, 4))),
            material,
            color=self.mostly(None, self.color(corners)),
            normals=self.mostly(None, self.vectors(corners)),
            uv=self.rng.random((corners, 2)) * self.mostly(1, 0, -9, 1e30),
            smooth=self.chance(0.3),
        )

    def ground(self) -> Any:
        material, way, radius = self.material(self.pigment()), self.direction(), self.scale * 1e4
        return self.make(
            lambda: crt.Plane(self.points(), way, material),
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
        camera = self.make(
            lambda: crt.Camera(eye, target, up, fov),
            lambda: crt.Camera(eye, target, up, fov, self.size(), self.pick(None, self.size())),
            lambda: crt.Camera.orthographic(eye, target, up, 4 * self.size()),
            lambda: crt.Camera.fit(scene, up, margin=self.mostly(0.05, -0.49, 100), **flags),
            lambda: crt.Camera.from_opengl(pose, fov),
            lambda: crt.Camera.from_opencv(k, np.linalg.inv(pose), size),
        )
        return self.mostly(camera, None, camera.orbit(self.pick(90, 33.3, 1e30)))

    def options(self, width: int, height: int) -> dict[str, Any]:
        left, top = self.rng.integers((width, height))
        return {
            "width": width,
            "height": height,
            "shading": self.pick("mask", "flat", "normal", "ao", *["whitted", "path"] * 3),
            "samples": self.pick(1, 2, 3, 8, 21) if width * height > 9 else 700,
            "bounces": self.mostly(8, 0, 1, 2, 64, 1024),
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


def check_render(scene: crt.Scene, camera: crt.Camera | None, options: dict[str, Any]) -> None:
    deadline = time.monotonic() + PATIENT_SECONDS

    def give_up_late(_: float) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    with contextlib.suppress(TimeoutError):
        image = crt.render(scene, camera, progress=give_up_late, **options)
        story = f"{scene}\n{camera}\n{options}"
        for name, layer in vars(image).items():
            assert name == "position" or not np.isnan(layer).any(), f"{name} holds NaN:\n{story}"
        assert np.isfinite(image.linear).all(), f"a pixel is infinite:\n{story}"
        assert image.linear.min() >= 0, f"a pixel is negative:\n{story}"
        hits = [
            says_hit(getattr(image, name))
            for name, says_hit in HIT_MARKS.items()
            if name in options["channels"]
        ]
        assert all(np.array_equal(hit, hits[0]) for hit in hits), f"channels differ:\n{story}"


def run_case(seed: int) -> None:
    dice = Dice(seed)
    try:
        scene = dice.scene()
    except ValueError as error:  # legal shapes can together exceed this one stated limit
        if "float32 cannot span" not in str(error):
            raise
        return
    repr(scene)
    if dice.chance(0.1):
        scene = pickle.loads(pickle.dumps(scene))
    for _ in range(2):
        size = dice.pick(1, 3, 16, 33), dice.pick(1, 2, 9, 35)
        check_render(scene, dice.camera(scene, size), dice.options(*size))

    origins = dice.points(dice.pick(0, 1, 100, 3000))
    directions = dice.direction() + dice.rng.normal(size=origins.shape) * dice.share()
    directions *= dice.mostly(1, dice.scale, 1e-3, 1e9)
    limits = dice.mostly(None, 0, -np.inf, dice.size()), dice.mostly(np.inf, -1, dice.size())
    hits = scene.cast(origins, directions, *limits)
    assert np.array_equal(hits.hit, scene.occluded(origins, directions, *limits)), (
        "occluded differs"
    )
    assert np.array_equal(hits.hit, hits.object_id >= 0), "ids differ from hit"
    assert np.isfinite(hits.point[hits.hit]).all() and np.isfinite(hits.uv).all(), "a hit is NaN"
    assert np.allclose(np.linalg.norm(hits.normal, axis=1), hits.hit, atol=0.01), "not unit normals"
    repr(scene.hit(crt.Ray(dice.points(), dice.direction()), *limits))


def run_cases(seed: Any, last: int, seconds: float) -> None:
    """Count the shared `seed` up as cases pass."""
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", "the picture is almost black|the camera frames the bulk")
    faulthandler.enable()
    deadline = time.monotonic() + seconds
    while seed.value < last and time.monotonic() < deadline:
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        run_case(seed.value)
        seed.value += 1


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=1, help="the time to run for")
    parser.add_argument("--seed", type=int, default=0, help="the first case")
    parser.add_argument("--cases", type=int, default=10**12, help="the most cases to run")
    given = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    seed = context.RawValue("q", given.seed)
    child = context.Process(
        target=run_cases, args=(seed, given.seed + given.cases, given.minutes * 60), daemon=True
    )
    child.start()
    child.join()
    if child.exitcode:
        sys.exit(
            f"Failed with exit code {child.exitcode}. To repeat: "
            f"python scripts/soak.py --seed {seed.value} --cases 1"
        )
    print(f"{seed.value - given.seed:,} cases passed, from seed {given.seed}.")


if __name__ == "__main__":
    main()
