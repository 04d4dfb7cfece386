"""A picture to render, as plain arrays that any renderer can be given.

Colours are linear, +y is up and angles are degrees. This module needs only NumPy, because a peer
in another interpreter unpickles these classes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np

Triple = tuple[float, float, float]
Surface = Literal["diffuse", "metal", "glass"]
GLASS_IOR = 1.5


@dataclass(frozen=True)
class Balls:
    surface: Surface
    centers: np.ndarray  # (N, 3)
    radii: np.ndarray  # (N,)
    colors: np.ndarray  # (N, 3)
    roughness: np.ndarray  # (N,), for metals: GGX alpha is its square
    separate: bool = False  # crt is given one object per ball; peers keep their fastest route


@dataclass(frozen=True)
class Rods:
    """Diffuse cylinders with round caps."""

    starts: np.ndarray
    ends: np.ndarray
    radius: float
    color: Triple


@dataclass(frozen=True)
class Curves:
    """Diffuse tubes around polylines."""

    lines: np.ndarray  # (N, M, 3)
    radius: float
    color: Triple


@dataclass(frozen=True)
class Triangles:
    """Flat diffuse triangles. No back may be visible, unless they are `two_sided`."""

    vertices: np.ndarray
    faces: np.ndarray
    color: Triple  # the albedo, or the radiance where `emits`
    emits: bool = False
    texture: np.ndarray | None = None  # replaces `color`; row 0 is at v = 1
    uv: np.ndarray | None = None
    transforms: np.ndarray | None = None  # (N, 4, 4): one instance for each
    two_sided: bool = False  # It slows Mitsuba a little.

    def flattened(self) -> Triangles:
        """The same surface with every instance written out."""
        if self.transforms is None:
            return self
        linear, offsets = self.transforms[:, :3, :3], self.transforms[:, None, :3, 3]
        vertices = (self.vertices @ linear.transpose(0, 2, 1) + offsets).astype(np.float32)
        firsts = len(self.vertices) * np.arange(len(offsets), dtype=np.uint32)
        faces = (self.faces + firsts[:, None, None]).reshape(-1, 3)
        uv = None if self.uv is None else np.tile(self.uv, (len(offsets), 1))
        return replace(self, vertices=vertices.reshape(-1, 3), faces=faces, uv=uv, transforms=None)


@dataclass(frozen=True)
class Lamp:
    """A point light. A white surface that faces it from distance 1 comes out as `color`."""

    position: Triple
    color: Triple


@dataclass(frozen=True)
class View:
    """A camera that looks at the origin, and is focused on it."""

    eye: Triple
    fov: float = 40  # vertical
    aperture: float = 0  # the lens's diameter
    orthographic_height: float | None = None

    def axes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Unit vectors to the picture's right, to its top, and back towards the eye."""
        back = np.divide(self.eye, np.linalg.norm(self.eye))
        right = np.cross((0, 1, 0), back) / np.hypot(back[0], back[2])
        return right, np.cross(back, right), back


Shape = Balls | Rods | Curves | Triangles
Kind = TypeVar("Kind", Balls, Rods, Curves, Triangles)


@dataclass(frozen=True)
class Workload:
    shapes: tuple[Shape, ...]
    view: View
    width: int
    height: int
    samples: int = 16  # a square, or Mitsuba's multijitter sampler would take more
    bounces: int = 3
    # A grey, or an equirectangular map whose middle is towards +z, with -x to the right of that.
    sky: float | np.ndarray = 1.0
    lamps: tuple[Lamp, ...] = ()
    tolerance: float = 0.01  # how far two renderers' image means may differ, relatively

    @property
    def million_samples(self) -> float:
        return self.width * self.height * self.samples / 1e6

    def only(self, kind: type[Kind]) -> Kind:
        """The single shape of a workload that has no other."""
        (shape,) = self.shapes
        assert isinstance(shape, kind)
        return shape


@dataclass(frozen=True)
class Field:
    """A volume whose nodes span the box from -1 to 1, under a white sky.

    `colors` and `opacities` are spread evenly over the values from 0 to 1.
    """

    values: np.ndarray
    colors: np.ndarray
    opacities: np.ndarray
    density: float
    mode: Literal["glow", "lit"]
    samples: int
    view: View = View((2.6, 1.9, 3.0), 38)
    width: int = 512
    height: int = 512
    bounces: int = 7

    @property
    def spacing(self) -> np.ndarray:
        return 2 / (np.array(self.values.shape) - 1)
