"""Random numbers, points, colours and materials, which are extreme but legal."""

from collections.abc import Callable
from typing import Any

import numpy as np

import crt


class Dice:
    """Draws the values for one scene, all about one place and of about one size."""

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

    def texture(self, **options: Any) -> Any:
        wrap = self.pick("repeat", "clamp", "mirror", ("clamp", "mirror"))
        picture = self.picture()
        picture = self.pick(picture, (picture * 255).astype(np.uint8))
        return crt.ImageTexture(picture, wrap, factor=self.mostly(1, 0, 0.5), **options)

    def pigment(self) -> Any:
        checker = crt.Checker(self.color(), self.color(), self.size())
        return self.mostly(self.color(), checker, self.texture())

    def principled(self, pigment: Any, textured: bool) -> Any:
        def amount() -> Any:
            return self.texture(channel=0) if textured and self.chance(0.2) else self.share()

        return crt.Principled(
            pigment,
            amount(),
            amount(),
            emission=self.mostly(None, self.color(), *[self.texture()] * textured),
            strength=self.strength(),
            normal_map=self.mostly(None, self.texture()) if textured else None,
            transmission=self.pick(0, amount()),
            ior=self.mostly(1.5, 1, 100, 1.0002),
            thin=self.chance(0.5),
            alpha_cutoff=self.mostly(None, self.share()),
        )

    def field(self) -> Any:
        values = self.rng.random(self.mostly(self.rng.integers(2, 7, 3), (2, 2, 2), (19, 9, 33)))
        return self.mostly(
            values,
            values.round(),
            values * 0,
            values**40,
            values * 1e30,
            values + 1e9,
            np.where(values < 0.3, np.nan, values),
            np.asfortranarray(values, np.float32),
            (values * 255).astype(np.uint8),
            (values * 65535).astype(np.uint16),
        )

    def spacing(self) -> Any:
        steps = self.pick(1, self.rng.uniform(0.1, 1, 3), self.matrices(1)[0, :3, :3])
        return steps * self.scale * self.mostly(0.3, 1e-4, 1e3)

    def material(self, pigment: Any, textured: bool = False) -> Any:
        weights = (self.mostly(self.share(), 1000) for _ in range(3))
        return self.make(
            lambda: crt.Diffuse(pigment),
            lambda: crt.Plastic(pigment, self.share()),
            lambda: crt.Metal(pigment, self.share()),
            lambda: crt.Glass(self.mostly(1.5, 1, 0.01, 100, 1.0002), pigment, self.share()),
            lambda: crt.Emissive(pigment, self.strength(), self.chance(0.7)),
            lambda: self.principled(pigment, textured),
            lambda: crt.Unlit(pigment),
            lambda: crt.Ghost(self.color(), self.share()),
            lambda: crt.Phong(pigment, *weights, self.pick(0, 32, 1e6), self.share()),
        )
