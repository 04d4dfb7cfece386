"""What all shapes have in common, and instances of any of them."""

import functools
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel.records import ColorSource, PrimitiveKind
from crt.scene.checks import arrays
from crt.scene.checks.frozen import FrozenArrays, freeze
from crt.scene.materials.custom import as_given
from crt.scene.materials.models import Material, TextureLike, styled
from crt.scene.packing.appearance import Appearance, appearance_of, check_uv, has_one_color
from crt.scene.packing.cuts import Cut, checked_cut
from crt.scene.packing.primitives import PrimitiveArray, bounds_from, keeps_kind, moved, support
from crt.scene.packing.volumes import PlacedVolume, check_volume_count
from crt.scene.shapes.clipping import clip, clip_volume
from crt.values.classes import Sphere, connect_spheres, sphere_rows


class Shape(FrozenArrays):
    """The base of all shapes but `Sphere`. A shape checks and copies its arrays when it is made."""

    _primitive_arrays: tuple[PrimitiveArray, ...] = ()
    _floors: tuple[float | None, ...] = ()  # the heights of the floors that it holds
    _volumes: tuple[PlacedVolume, ...] = ()
    _rows = 0  # how many primitive ids it uses

    @property
    def bounds(self) -> NDArray[np.float64]:
        """The lowest and the highest corner of the box around it, as a (2, 3) array."""
        hulls = [surface for volume in self._volumes for surface in volume.hull]
        return bounds_from(functools.partial(support, (*self._primitive_arrays, *hulls)))

    @property
    def material(self) -> Material | tuple[Material, ...] | None:
        """Its material, with any `color` applied; a tuple if it has several."""
        found = tuple(
            dict.fromkeys(
                m for primitives in self._primitive_arrays for m in primitives.appearance.materials
            )
        )
        found = tuple(map(as_given, found))
        return found[0] if len(found) == 1 else found or None

    def transformed(self, matrix: ArrayLike) -> Shape:
        """A copy moved by a (4, 4) affine matrix. A stretched sphere is an ellipsoid."""
        return self._moved(arrays.affine("matrix", matrix)[0])

    def _moved(self, matrix: NDArray[np.float64]) -> Shape:
        if all(keeps_kind(primitives, matrix) for primitives in self._primitive_arrays):
            return self._replace(
                _primitive_arrays=tuple(
                    moved(primitives, matrix) for primitives in self._primitive_arrays
                ),
                _volumes=tuple(volume.moved(matrix) for volume in self._volumes),
            )
        return Instances(self, matrix)

    def clipped(self, point: ArrayLike, normal: ArrayLike, *, cap: bool = True) -> Shape:
        """A copy without what lies beyond the plane through `point`, on the side of `normal`.

        With ``(K, 3)`` arrays it loses only what lies beyond all K planes, such as a corner. Calls
        may be chained. `cap` fills the cut of a solid with its colour. Ids stay as they were.
        """
        return self._clipped(checked_cut(point, normal, cap))

    def _clipped(self, cut: Cut) -> Shape:
        """A shape that is more than its primitives overrides this."""
        return Clipped(self, cut)

    def _settled(self, first: Shape) -> Self:
        """With its automatic sizes taken from its counterpart in an animation's first frame."""
        return self


type ShapeLike = Shape | Sphere


class Clipped(Shape):
    """What `Shape.clipped` leaves of `shape`."""

    _shown = ("shape",)
    shape: Shape
    _cut: Cut

    def __init__(self, shape: Shape, cut: Cut) -> None:
        remains = freeze(clip(shape._primitive_arrays, cut))
        self._set(shape=shape, _cut=cut, _primitive_arrays=remains, _rows=shape._rows)
        self._set(_volumes=tuple(clip_volume(volume, cut) for volume in shape._volumes))

    def _moved(self, matrix: NDArray[np.float64]) -> Shape:
        return self.shape._moved(matrix)._clipped(self._cut.moved(matrix))

    def _settled(self, first: Shape) -> Self:
        shape = self.shape._settled(first.shape) if isinstance(first, Clipped) else self.shape
        return self if shape is self.shape else type(self)(shape, self._cut)


class Instances(Shape):
    """Copies of a shape under ``(N, 4, 4)`` affine `transforms`, with its geometry stored once.

    A hit's `instance_id` is its row. `material` replaces the shape's own, and `color`, which may
    have a row for each copy, replaces its colours.
    """

    _shown = ("shape", "transforms")
    shape: ShapeLike
    _matrices: NDArray[np.float64]
    _style: tuple[Material | None, Appearance]  # what replaces the shape's material and colours

    def __init__(
        self,
        shape: ShapeLike,
        transforms: ArrayLike,
        material: Material | None = None,
        *,
        color: TextureLike | None = None,
    ) -> None:
        prototype = as_shape("shape", shape)
        matrices = arrays.affine("transforms", transforms, many=True)
        if prototype._floors or any(
            primitives.kind == PrimitiveKind.QUADRIC for primitives in prototype._primitive_arrays
        ):
            raise ValueError("shape must be finite, so neither a Plane nor a Floor")
        if prototype._volumes:
            check_volume_count("Instances", len(matrices) * len(prototype._volumes))
            self._set(_volumes=tuple(v.moved(m) for m in matrices for v in prototype._volumes))
        appearance = Appearance()
        if color is not None:
            appearance = appearance_of(material, color, len(matrices))
            if appearance.color_source != ColorSource.BY_PRIMITIVE:
                # A texture belongs on the shape itself.
                material, appearance = appearance.materials[0], Appearance()
            appearance = Appearance(
                colors=appearance.colors, see_through=appearance.see_through, given=appearance.given
            )
        self._set(_matrices=matrices, _style=(material, appearance))
        self._place(shape, prototype)

    def _place(self, shape: ShapeLike, prototype: Shape) -> None:
        """Make the primitives of the copies. `prototype` is `shape` as a `Shape`."""
        matrices, (material, appearance) = self._matrices, self._style
        primitive_arrays = (
            prototype._primitive_arrays
            if material is None
            else restyled(prototype._primitive_arrays, material)
        )
        plain = tuple(
            primitives
            for primitives in primitive_arrays
            if primitives.kind != PrimitiveKind.INSTANCE and primitives.count
        )
        made = [
            PrimitiveArray(
                PrimitiveKind.INSTANCE, len(matrices), appearance, matrices, prototype=plain
            )
        ] * bool(plain)
        made += [
            _nested(primitives, matrices, appearance)
            for primitives in primitive_arrays
            if primitives.kind == PrimitiveKind.INSTANCE
        ]
        self._set(shape=shape, _primitive_arrays=tuple(made), _rows=prototype._rows)

    @property
    def transforms(self) -> NDArray[np.float64]:
        return self._matrices

    def _moved(self, matrix: NDArray[np.float64]) -> Shape:
        return super()._moved(matrix)._replace(_matrices=freeze(matrix @ self._matrices))

    def _settled(self, first: Shape) -> Self:
        model = first.shape if isinstance(first, Instances) else first
        if not (isinstance(self.shape, Shape) and isinstance(model, Shape)) or model is self.shape:
            return self
        if (shape := self.shape._settled(model)) is self.shape:
            return self
        twin = self._replace()
        twin._place(shape, shape)
        return twin


def _nested(
    inner: PrimitiveArray, matrices: NDArray[np.float64], appearance: Appearance
) -> PrimitiveArray:
    """Instances of instances, as one level of them."""
    count = len(matrices) * inner.count
    arrays.check_count("transforms, times the instances within shape,", count)
    if appearance.colors is not None:
        appearance = appearance.repeated(inner.count)
    elif inner.appearance.colors is not None and len(inner.appearance.colors) > 1:
        appearance = inner.appearance._replace(
            colors=np.tile(inner.appearance.colors, (len(matrices), 1))
        )
    else:
        appearance = inner.appearance
    products = (matrices[:, None] @ inner.points).reshape(count, 4, 4)
    products = arrays.affine("transforms", products, many=True)
    return inner._replace(
        count=count, appearance=appearance, points=products, repeat=max(inner.count, 1), ids=None
    )


def restyled(
    primitive_arrays: Iterable[PrimitiveArray], material: Material
) -> tuple[PrimitiveArray, ...]:
    appearance = appearance_of(styled(material, None), None, 1)

    def restyle(primitives: PrimitiveArray) -> PrimitiveArray:
        if primitives.kind == PrimitiveKind.INSTANCE:
            return primitives._replace(
                appearance=Appearance(), prototype=tuple(map(restyle, primitives.prototype))
            )
        own = appearance.replacing(primitives.appearance)
        if primitives.kind == PrimitiveKind.TRIANGLE:
            check_uv(own, primitives.uv)
        return primitives._replace(appearance=own)

    return tuple(map(restyle, primitive_arrays))


def as_shape(name: str, given: Any) -> Shape:
    """`given` as a `Shape`, which a `Sphere` is not by inheritance."""
    if isinstance(given, Shape):
        return given
    if type(given) is not Sphere:
        raise TypeError(f"{name} must be a shape such as crt.Spheres(xyz), not {given!r:.80}")
    centers, radii = sphere_rows([given])
    primitives = PrimitiveArray(
        PrimitiveKind.SPHERE, 1, appearance_of(given.material, None, 1), centers, radii
    )
    return Shape()._replace(_primitive_arrays=(primitives,), _rows=1)


def _style_sphere(material: Any, color: Any) -> Material:
    result = styled(material, color)
    if not has_one_color(result):
        appearance_of(result, None, 1)  # refuses an array of colours
    given: Material = as_given(result)
    return given


def _move_sphere(sphere: Sphere, matrix: ArrayLike) -> ShapeLike:
    primitives = as_shape("sphere", sphere).transformed(matrix)._primitive_arrays[0]
    if primitives.radii is None:
        return Instances(sphere, matrix)
    return Sphere(primitives.points[0], primitives.radii[0], sphere.material)


def _clip_sphere(sphere: Sphere, point: ArrayLike, normal: ArrayLike, cap: bool) -> Shape:
    return as_shape("sphere", sphere).clipped(point, normal, cap=cap)


connect_spheres(_style_sphere, _move_sphere, _clip_sphere)
