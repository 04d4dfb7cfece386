"""The infinite shapes: planes, and the floor that shows only shadows."""

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import PrimitiveKind
from crt.scene.checks.arguments import VectorLike, direction, number
from crt.scene.compass import compass_about
from crt.scene.materials.models import Material, TextureLike
from crt.scene.packing.appearance import appearance_of
from crt.scene.packing.cuts import Cut
from crt.scene.packing.primitives import PrimitiveArray
from crt.scene.shapes.exact import SimpleShape
from crt.scene.shapes.shape import Shape
from crt.values.classes import Vec3, as_vec3


class Plane(SimpleShape):
    """The infinite plane through `point` whose outside faces along `normal`. It has no bounds."""

    _shown = ("point", "normal", "material")

    def __init__(
        self,
        point: VectorLike,
        normal: VectorLike,
        material: Material | None = None,
        *,
        color: TextureLike | None = None,
    ) -> None:
        anchor, facing = as_vec3("point", point), direction("normal", normal)
        right, _, ahead = compass_about(facing)
        primitives = PrimitiveArray(
            PrimitiveKind.QUADRIC,
            1,
            appearance_of(material, color, 1),
            np.array([anchor]),
            ends=np.array([facing]),
            uv=np.array([right, ahead], np.float32),
        )
        self._set(_primitive_arrays=(primitives,), _rows=1)

    @property
    def point(self) -> Vec3:
        return as_vec3("point", self._primitive_arrays[0].points[0])

    @property
    def normal(self) -> Vec3:
        assert self._primitive_arrays[0].ends is not None
        return as_vec3("normal", self._primitive_arrays[0].ends[0])


class Floor(Shape):
    """An unseen floor that shows only the scene's shadows, also on a transparent background.

    It lies at `height` along the scene's up, or else under the lowest shape. It is absent from
    casts, channels and bounds, and neither reflects nor blocks light.
    """

    _shown = ("height",)
    height: float | None

    def __init__(self, height: float | None = None) -> None:
        height = None if height is None else number("height", height)
        self._set(height=height, _floors=(height,))

    def _moved(self, matrix: NDArray[np.float64]) -> Shape:
        if self.height is not None:
            raise ValueError(
                "a Floor with a height cannot be transformed; make one at the new height"
            )
        return self

    def _clipped(self, cut: Cut) -> Shape:
        """A floor has no surface to cut."""
        return self
