"""What all shapes have in common, and instances of any of them."""

import functools
from collections.abc import Iterable
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel.codes import Coloring, Kind
from crt.scene import arrays
from crt.scene.frozen import Frozen, freeze
from crt.scene.look import Look, has_one_color, look_of
from crt.scene.materials import Material, PigmentLike, styled
from crt.scene.piece import Piece, bounds_from, keeps_kind, moved, support
from crt.values.classes import Sphere, connect_spheres, sphere_rows


class Shape(Frozen):
    """The base of all shapes but `Sphere`. A shape checks and copies its arrays when it is made."""

    _pieces: tuple[Piece, ...] = ()
    _floors: tuple[float | None, ...] = ()  # the heights of the floors that it holds
    _rows = 0  # how many primitive ids it uses

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles and deep copies forget that an array was read-only."""
        freeze(tuple(state.values()))
        self._set(**state)

    @property
    def bounds(self) -> NDArray[np.float64]:
        """The lowest and the highest corner of the box around it, as a (2, 3) array."""
        return bounds_from(functools.partial(support, self._pieces))

    @property
    def material(self) -> Material | tuple[Material, ...] | None:
        """Its material, with any `color` applied; a tuple if it has several."""
        found = tuple(dict.fromkeys(m for piece in self._pieces for m in piece.look.materials))
        return found[0] if len(found) == 1 else found or None

    def transformed(self, matrix: ArrayLike) -> "Shape":
        """A copy moved by a (4, 4) affine matrix. A stretched sphere is an ellipsoid."""
        return self._moved(arrays.affine("matrix", matrix)[0])

    def _moved(self, matrix: NDArray[np.float64]) -> "Shape":
        if all(keeps_kind(piece, matrix) for piece in self._pieces):
            return self._replace(_pieces=tuple(moved(piece, matrix) for piece in self._pieces))
        return Instances(self, matrix)

    def _settled(self, first: "Shape") -> Self:
        """With its automatic sizes taken from its counterpart in an animation's first frame."""
        return self


ShapeLike: TypeAlias = Shape | Sphere


class Instances(Shape):
    """Copies of a shape under ``(N, 4, 4)`` affine `transforms`, with its geometry stored once.

    A hit's `instance_id` is its row. `material` replaces the shape's own, and `color`, which may
    have a row for each copy, replaces its colours.
    """

    _shown = ("shape", "transforms")
    shape: ShapeLike

    def __init__(
        self,
        shape: ShapeLike,
        transforms: ArrayLike,
        material: Material | None = None,
        *,
        color: PigmentLike | None = None,
    ) -> None:
        prototype = as_shape("shape", shape)
        matrices = arrays.affine("transforms", transforms, many=True)
        if prototype._floors or any(piece.kind == Kind.GROUND for piece in prototype._pieces):
            raise ValueError("shape must be finite, so neither a Plane nor a Floor")
        look = Look()
        if color is not None:
            look = look_of(material, color, len(matrices))
            if look.coloring != Coloring.BY_ELEMENT:  # a texture belongs on the shape itself
                material, look = look.materials[0], Look()
            look = Look(colors=look.colors, see_through=look.see_through)
        pieces = prototype._pieces if material is None else restyled(prototype._pieces, material)
        plain = tuple(piece for piece in pieces if piece.kind != Kind.INSTANCE and piece.count)
        made = [Piece(Kind.INSTANCE, len(matrices), look, matrices, prototype=plain)] * bool(plain)
        made += [_nested(piece, matrices, look) for piece in pieces if piece.kind == Kind.INSTANCE]
        self._set(shape=shape, _matrices=matrices, _pieces=tuple(made), _rows=prototype._rows)

    _matrices: NDArray[np.float64]

    @property
    def transforms(self) -> NDArray[np.float64]:
        return self._matrices

    def _moved(self, matrix: NDArray[np.float64]) -> Shape:
        return super()._moved(matrix)._replace(_matrices=freeze(matrix @ self._matrices))


def _nested(inner: Piece, matrices: NDArray[np.float64], look: Look) -> Piece:
    """Instances of instances, as one level of them."""
    count = len(matrices) * inner.count
    arrays.check_count("transforms, times the instances within shape,", count)
    if look.colors is not None:
        look = look.repeated(inner.count)
    elif inner.look.colors is not None and len(inner.look.colors) > 1:
        look = inner.look._replace(colors=np.tile(inner.look.colors, (len(matrices), 1)))
    else:
        look = inner.look
    products = (matrices[:, None] @ inner.points).reshape(count, 4, 4)
    products = arrays.affine("transforms", products, many=True)
    return inner._replace(count=count, look=look, points=products, repeat=max(inner.count, 1))


def restyled(pieces: Iterable[Piece], material: Material) -> tuple[Piece, ...]:
    look = look_of(styled(material, None), None, 1)

    def restyle(piece: Piece) -> Piece:
        if piece.kind == Kind.INSTANCE:
            return piece._replace(look=Look(), prototype=tuple(map(restyle, piece.prototype)))
        check_texture(look, piece)
        return piece._replace(look=look)

    return tuple(map(restyle, pieces))


def check_texture(look: Look, piece: Piece) -> None:
    if look.coloring == Coloring.IMAGE and piece.kind == Kind.TRIANGLE and piece.uv is None:
        raise ValueError(
            "an ImageTexture as the color, face_color or material of a mesh needs the mesh's uv, "
            "of shape (vertices, 2)"
        )


def as_shape(name: str, given: Any) -> Shape:
    """`given` as a `Shape`, which a `Sphere` is not by inheritance."""
    if isinstance(given, Shape):
        return given
    if type(given) is not Sphere:
        raise TypeError(f"{name} must be a shape such as crt.Spheres(xyz), not {given!r:.80}")
    centers, radii = sphere_rows([given])
    piece = Piece(Kind.SPHERE, 1, look_of(given.material, None, 1), centers, radii)
    return Shape()._replace(_pieces=(piece,), _rows=1)


def _style_sphere(material: Any, color: Any) -> Material:
    result = styled(material, color)
    if not has_one_color(result):
        look_of(result, None, 1)  # refuses an array of colours
    return result


def _move_sphere(sphere: Sphere, matrix: ArrayLike) -> ShapeLike:
    piece = as_shape("sphere", sphere).transformed(matrix)._pieces[0]
    if piece.radii is None:
        return Instances(sphere, matrix)
    return Sphere(piece.points[0], piece.radii[0], sphere.material)


connect_spheres(_style_sphere, _move_sphere)
