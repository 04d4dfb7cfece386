"""Shapes made of other shapes."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel.codes import Kind
from crt.scene import arrays
from crt.scene.arrays import Reals
from crt.scene.frozen import freeze
from crt.scene.look import Look, has_one_color, look_of, look_of_many
from crt.scene.materials import Material, PigmentLike
from crt.scene.piece import Piece, uniform_scale
from crt.scene.shape import Instances, Shape, ShapeLike, as_shape, restyled
from crt.scene.shapes import Materials, Round
from crt.values.classes import Sphere, sphere_rows

__all__ = ["Arrows", "Group", "Instances", "Wireframe", "listed", "runs_of"]

_HEAD_WIDTH, _HEAD_LENGTH = 2.2, 5.5  # in radii of the shaft
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit])


def listed(name: str, shapes: Any) -> tuple[ShapeLike, ...]:
    """A shape, or any iterable of shapes, as a checked tuple."""
    if isinstance(shapes, (Shape, Sphere)):
        return (shapes,)
    if not isinstance(shapes, Iterable) or isinstance(shapes, (str, bytes, np.ndarray)):
        hint = "crt.load(path)" if isinstance(shapes, str) else "crt.Spheres(xyz)"
        raise TypeError(f"{name} must be a shape such as {hint}, or a list, not {shapes!r:.80}")
    members = []
    for index, shape in enumerate(shapes):
        if not isinstance(shape, (Sphere, Shape)):
            raise TypeError(
                f"{name}[{index}] must be a shape, not {shape!r:.80}; lights go in "
                "Scene(lights=...), and a list within the list in crt.Group"
            )
        members.append(shape)
    return tuple(members)


def runs_of(shapes: tuple[ShapeLike, ...]) -> Iterator[tuple[int, Shape | Piece]]:
    """Each shape and its index, but neighbouring plain `Sphere`s as one piece, for speed."""
    index = 0
    for plain, run in itertools.groupby(shapes, _is_plain_sphere):
        members: list[Any] = list(run)
        if plain:
            look = look_of_many([sphere.material for sphere in members])
            yield index, Piece(Kind.SPHERE, len(members), look, *sphere_rows(members))
        else:
            yield from enumerate((as_shape("shape", shape) for shape in members), index)
        index += len(members)


def _is_plain_sphere(shape: Any) -> bool:
    return type(shape) is Sphere and has_one_color(shape.material)


class Group(Shape):
    """Several shapes as one object. It iterates over them.

    Primitive ids run on from one member to the next. `material` replaces the members' own, and
    `color` gives them all one colour, on `material` or else on the default plastic.
    """

    _shown = ("shapes",)
    shapes: tuple[ShapeLike, ...]

    def __init__(
        self,
        shapes: Iterable[ShapeLike],
        material: Material | None = None,
        *,
        color: PigmentLike | None = None,
    ) -> None:
        members = listed("shapes", shapes)
        pieces: list[Piece] = []
        floors: list[float | None] = []
        rows = 0
        for _, run in runs_of(members):
            if isinstance(run, Piece):
                run = Shape()._replace(_pieces=(run,), _rows=run.count)
            pieces += [p._replace(first_primitive=p.first_primitive + rows) for p in run._pieces]
            floors += run._floors
            rows += run._rows
        arrays.check_count("shapes", max(rows, len(pieces)))
        if material is not None or color is not None:
            material = look_of(material, color, 1).materials[0]
        self._set(shapes=members, _floors=tuple(floors), _rows=rows, _material=material)
        self._set(_pieces=tuple(pieces) if material is None else restyled(pieces, material))

    _material: Material | None

    def __iter__(self) -> Iterator[ShapeLike]:
        return iter(self.shapes)

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, index: int) -> ShapeLike:
        return self.shapes[index]

    def _moved(self, matrix: NDArray[np.float64]) -> Shape:
        return Group([shape.transformed(matrix) for shape in self.shapes], self._material)

    def _settled(self, first: Shape) -> Self:
        shapes = settled(self.shapes, first.shapes) if isinstance(first, Group) else self.shapes
        return self if shapes is self.shapes else type(self)(shapes, self._material)


def settled(shapes: tuple[ShapeLike, ...], first: tuple[ShapeLike, ...]) -> tuple[ShapeLike, ...]:
    """The shapes with the automatic sizes of those at the same places in `first`.

    Gives `shapes` itself where nothing changes.
    """
    result = tuple(
        shape._settled(model)
        if isinstance(shape, Shape) and isinstance(model, Shape) and shape is not model
        else shape
        for shape, model in zip(
            shapes, itertools.chain(first, itertools.repeat(None)), strict=False
        )
    )
    return shapes if all(a is b for a, b in zip(result, shapes, strict=True)) else result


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
        color: PigmentLike | None = None,
    ) -> None:
        starts = arrays.points("origins", origins)
        count = len(starts)
        steps = arrays.rows_of("vectors", vectors, 3, count).astype(np.float64)
        lengths = np.linalg.norm(steps, axis=1)
        self._set(_rows=count, _automatic=radius is None)
        if radius is None:
            radius = np.quantile(lengths[lengths > 0], 0.75) / 20 if lengths.any() else 0
        radii = arrays.sizes("radius", radius, count)
        self._shape(starts, steps, radii, look_of(material, color, count))

    def _shape(self, starts: Reals, steps: Reals, radii: Reals, look: Look) -> None:
        lengths = np.linalg.norm(steps, axis=1)
        shafts = np.minimum(radii, lengths / (2 * _HEAD_LENGTH), dtype=np.float64)
        head_share = _HEAD_LENGTH * shafts / np.where(lengths > 0, lengths, 1)
        necks = starts + steps * (1 - head_share)[:, None]
        shaft = Piece(Kind.CONE, len(starts), look, starts, shafts, necks)
        head = Piece(
            Kind.CONE, len(starts), look, necks, shafts * _HEAD_WIDTH, starts + steps, np.zeros(())
        )
        self._set(_pieces=(shaft, head), _radii=radii)

    @property
    def origins(self) -> Reals:
        return self._pieces[0].points

    @property
    def radius(self) -> float | Reals:
        return self._radii if self._radii.ndim else float(self._radii)

    def _moved(self, matrix: NDArray[np.float64]) -> Shape:
        radii = freeze(self._radii * (uniform_scale(matrix) or 1))
        return super()._moved(matrix)._replace(_radii=radii)

    def _with_radius(self, radius: float) -> Self:
        shaft, head = self._pieces
        assert head.ends is not None
        twin = self._replace()
        twin._shape(shaft.points, head.ends - shaft.points, np.array(radius), shaft.look)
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
        color: PigmentLike | None = None,
    ) -> None:
        rows = arrays.points("box", box).astype(np.float64)
        if len(rows) not in (2, 3):
            raise ValueError(f"box must be (2, 3) bounds or a (3, 3) cell, not {rows.shape}")
        origin, cell = (rows[0], np.diag(rows[1] - rows[0])) if len(rows) == 2 else (0, rows)
        starts, ends = (origin + _CORNERS[end] @ cell for end in _EDGES.T)
        given = np.linalg.norm(cell) / 600 if radius is None else radius
        look = look_of(material, 0.25 if material is None and color is None else color, 12)
        piece = Piece(Kind.CAPSULE, 12, look, starts, arrays.sizes("radius", given, 12), ends)
        self._set(_pieces=(piece,), _rows=12, _automatic=radius is None)
