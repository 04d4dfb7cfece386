"""Arrays of spheres and of cylinders."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from crt.kernel.records import PrimitiveKind
from crt.scene.checks import arrays
from crt.scene.checks.arguments import choice
from crt.scene.checks.arrays import Reals
from crt.scene.materials.models import Material, TextureLike
from crt.scene.packing.appearance import appearance_of
from crt.scene.packing.primitives import PrimitiveArray
from crt.scene.shapes.shape import Shape
from crt.scene.shapes.spacing import automatic_radius
from crt.values.classes import NEGATIVE_RADIUS

type Materials = Material | Sequence[Material] | None


class Round(Shape):
    """A shape with a radius, which it may have chosen itself."""

    _automatic = False

    @property
    def radius(self) -> float | Reals:
        """One number, or an array with one for each primitive."""
        radii = self._primitive_arrays[0].radii
        assert radii is not None
        return radii if radii.ndim else float(radii)

    def __len__(self) -> int:
        return self._rows

    def _settled(self, first: Shape) -> Self:
        if self._automatic and isinstance(first, type(self)) and first._automatic:
            return self._with_radius(float(first.radius))
        return self

    def _with_radius(self, radius: float) -> Self:
        return self._replace(
            _primitive_arrays=(self._primitive_arrays[0]._replace(radii=np.array(radius)),)
        )


class Spheres(Round):
    """Spheres at ``(N, 3)`` `centers`.

    `radius`, `material` and `color` each take one value or one for each sphere. Without a
    radius, one is chosen from the points' spacing, and `.radius` tells which.
    """

    _shown = ("centers", "radius", "material")

    def __init__(
        self,
        centers: ArrayLike,
        radius: ArrayLike | None = None,
        material: Materials = None,
        *,
        color: TextureLike | None = None,
    ) -> None:
        points = arrays.points("centers", centers)
        count = len(points)
        appearance = appearance_of(material, color, count)
        given = automatic_radius(points) if radius is None else radius
        radii = arrays.sizes("radius", given, count, NEGATIVE_RADIUS)
        primitives = PrimitiveArray(PrimitiveKind.SPHERE, count, appearance, points, radii)
        self._set(_primitive_arrays=(primitives,), _rows=count, _automatic=radius is None)

    @property
    def centers(self) -> Reals:
        return self._primitive_arrays[0].points


class Cylinders(Round):
    """Cylinders from ``(N, 3)`` `starts` to `ends`, with ``"round"`` or ``"flat"`` `caps`.

    `radius`, `material` and `color` each take one value or one for each cylinder. Colours of
    shape ``(N, 2, 3)`` change at the middle, as bonds do.
    """

    _shown = ("starts", "ends", "radius", "material", "caps")
    caps: str

    def __init__(
        self,
        starts: ArrayLike,
        ends: ArrayLike,
        radius: ArrayLike,
        material: Materials = None,
        *,
        color: TextureLike | None = None,
        caps: str = "round",
    ) -> None:
        points = arrays.points("starts", starts)
        count = len(points)
        primitives = PrimitiveArray(
            PrimitiveKind.CAPSULE
            if choice("caps", caps, ("round", "flat")) == "round"
            else PrimitiveKind.CONE,
            count,
            appearance_of(material, color, count, halves=True),
            points,
            arrays.sizes("radius", radius, count),
            arrays.rows_of("ends", ends, 3, count),
        )
        self._set(_primitive_arrays=(primitives,), _rows=count, caps=caps)

    @property
    def starts(self) -> Reals:
        return self._primitive_arrays[0].points

    @property
    def ends(self) -> Reals:
        assert self._primitive_arrays[0].ends is not None
        return self._primitive_arrays[0].ends
