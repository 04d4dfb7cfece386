"""Arrows and wireframes: ready-made figures of cylinders and cones."""

import itertools
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel.records import PrimitiveKind
from crt.scene.checks import arrays
from crt.scene.checks.arrays import Reals
from crt.scene.checks.frozen import freeze
from crt.scene.materials.models import Material, TextureLike
from crt.scene.packing.appearance import Appearance, appearance_of
from crt.scene.packing.primitives import PrimitiveArray, uniform_scale
from crt.scene.shapes.round import Materials, Round
from crt.scene.shapes.shape import Shape

_HEAD_WIDTH, _HEAD_LENGTH = 2.2, 5.5  # in radii of the shaft
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit])


class Arrows(Round):
    """Arrows from ``(N, 3)`` `origins` to ``origins + vectors``.

    `radius` is the shaft's, by default a twentieth of the longer arrows' length. An arrow too
    short for its head shrinks as a whole, and one of length 0 is not drawn.
    """

    _shown = ("origins", "radius", "material")
    _radii: Reals

    def __init__(
        self,
        origins: ArrayLike,
        vectors: ArrayLike,
        radius: ArrayLike | None = None,
        material: Materials = None,
        *,
        color: TextureLike | None = None,
    ) -> None:
        starts = arrays.points("origins", origins)
        count = len(starts)
        steps = arrays.rows_of("vectors", vectors, 3, count).astype(np.float64)
        lengths = np.linalg.norm(steps, axis=1)
        self._set(_rows=count, _automatic=radius is None)
        if radius is None:
            radius = np.quantile(lengths[lengths > 0], 0.75) / 20 if lengths.any() else 0
        radii = arrays.sizes("radius", radius, count)
        self._shape(starts, steps, radii, appearance_of(material, color, count))

    def _shape(self, starts: Reals, steps: Reals, radii: Reals, appearance: Appearance) -> None:
        lengths = np.linalg.norm(steps, axis=1)
        shafts = np.minimum(radii, lengths / (2 * _HEAD_LENGTH), dtype=np.float64)
        head_share = _HEAD_LENGTH * shafts / np.where(lengths > 0, lengths, 1)
        necks = starts + steps * (1 - head_share)[:, None]
        shaft = PrimitiveArray(PrimitiveKind.CONE, len(starts), appearance, starts, shafts, necks)
        head = PrimitiveArray(
            PrimitiveKind.CONE,
            len(starts),
            appearance,
            necks,
            shafts * _HEAD_WIDTH,
            starts + steps,
            np.zeros(()),
        )
        self._set(_primitive_arrays=(shaft, head), _radii=radii)

    @property
    def origins(self) -> Reals:
        return self._primitive_arrays[0].points

    @property
    def radius(self) -> float | Reals:
        return self._radii if self._radii.ndim else float(self._radii)

    def _moved(self, matrix: NDArray[np.float64]) -> Shape:
        radii = freeze(self._radii * (uniform_scale(matrix) or 1))
        return super()._moved(matrix)._replace(_radii=radii)

    def _with_radius(self, radius: float) -> Self:
        shaft, head = self._primitive_arrays
        assert head.ends is not None
        twin = self._replace()
        twin._shape(shaft.points, head.ends - shaft.points, np.array(radius), shaft.appearance)
        return twin


class Wireframe(Round):
    """The twelve edges of a box, dark grey by default.

    `box` is ``(2, 3)`` bounds, or a ``(3, 3)`` cell whose rows are its edges from the origin.
    """

    _shown = ("radius", "material")

    def __init__(
        self,
        box: ArrayLike,
        radius: float | None = None,
        material: Material | None = None,
        *,
        color: TextureLike | None = None,
    ) -> None:
        rows = arrays.points("box", box).astype(np.float64)
        if len(rows) not in (2, 3):
            raise ValueError(f"box must be (2, 3) bounds or a (3, 3) cell, not {rows.shape}")
        origin, cell = (rows[0], np.diag(rows[1] - rows[0])) if len(rows) == 2 else (0, rows)
        starts, ends = (origin + _CORNERS[end] @ cell for end in _EDGES.T)
        given = np.linalg.norm(cell) / 600 if radius is None else radius
        appearance = appearance_of(
            material, 0.25 if material is None and color is None else color, 12
        )
        primitives = PrimitiveArray(
            PrimitiveKind.CAPSULE, 12, appearance, starts, arrays.sizes("radius", given, 12), ends
        )
        self._set(_primitive_arrays=(primitives,), _rows=12, _automatic=radius is None)
