"""Lists of shapes, and `Group`, which makes one shape of them."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel.records import PrimitiveKind
from crt.scene.checks import arrays
from crt.scene.checks.arguments import one_or_many
from crt.scene.materials.models import Material, TextureLike
from crt.scene.packing.appearance import appearance_of, appearance_of_many, has_one_color
from crt.scene.packing.cuts import Cut
from crt.scene.packing.primitives import PrimitiveArray
from crt.scene.packing.volumes import PlacedVolume
from crt.scene.shapes.shape import Shape, ShapeLike, as_shape, restyled
from crt.values.classes import Sphere, sphere_rows


def listed(name: str, shapes: Any) -> tuple[ShapeLike, ...]:
    """A shape, or any iterable of shapes, as a checked tuple."""
    if isinstance(shapes, (Shape, Sphere)):
        return (shapes,)
    if not isinstance(shapes, Iterable) or isinstance(shapes, (str, bytes, np.ndarray)):
        hint = "crt.load(path)" if isinstance(shapes, str) else "crt.Spheres(xyz)"
        hint = "what this object's draw() returns" if hasattr(shapes, "draw") else hint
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


def runs_of(shapes: tuple[ShapeLike, ...]) -> Iterator[tuple[int, Shape | PrimitiveArray]]:
    """Each shape and its index, but neighbouring plain `Sphere`s as one array, for speed."""
    index = 0
    for plain, run in itertools.groupby(shapes, _is_plain_sphere):
        members: list[Any] = list(run)
        if plain:
            appearance = appearance_of_many([sphere.material for sphere in members])
            yield (
                index,
                PrimitiveArray(
                    PrimitiveKind.SPHERE, len(members), appearance, *sphere_rows(members)
                ),
            )
        else:
            yield from enumerate((as_shape("shape", shape) for shape in members), index)
        index += len(members)


def _is_plain_sphere(shape: Any) -> bool:
    return type(shape) is Sphere and has_one_color(shape.material)


def _checked_names(names: Any, count: int) -> tuple[str, ...]:
    given = tuple(itertools.islice(one_or_many(names), count + 1))
    if isinstance(names, str) or not all(isinstance(name, str) for name in given):
        raise TypeError(f"names must be a list of strings, not {names!r:.80}")
    if len(given) != count:
        found = "more" if len(given) > count else len(given)
        raise ValueError(f"names must have one for each of the {count} shapes, not {found}")
    return tuple(map(str, given))


class Group(Shape):
    """Several shapes as one object. It iterates over them.

    Primitive ids run on from one member to the next. `material` replaces the members' own, and
    `color` gives them all one colour, on `material` or else on the default plastic. `names` has a
    string for each member, and they need not differ.
    """

    _shown = ("shapes",)
    shapes: tuple[ShapeLike, ...]
    names: tuple[str, ...] | None
    _material: Material | None

    def __init__(
        self,
        shapes: Iterable[ShapeLike],
        material: Material | None = None,
        *,
        color: TextureLike | None = None,
        names: Iterable[str] | None = None,
    ) -> None:
        members = listed("shapes", shapes)
        self._set(names=None if names is None else _checked_names(names, len(members)))
        primitive_arrays: list[PrimitiveArray] = []
        floors: list[float | None] = []
        volumes: list[PlacedVolume] = []
        rows = 0
        for _, run in runs_of(members):
            if isinstance(run, PrimitiveArray):
                run = Shape()._replace(_primitive_arrays=(run,), _rows=run.count)
            primitive_arrays += [
                p._replace(first_primitive=p.first_primitive + rows) for p in run._primitive_arrays
            ]
            floors += run._floors
            volumes += run._volumes
            rows += run._rows
        arrays.check_count("shapes", max(rows, len(primitive_arrays)))
        if material is not None or color is not None:
            material = appearance_of(material, color, 1).materials[0]
        self._set(_volumes=tuple(volumes))
        self._set(shapes=members, _floors=tuple(floors), _rows=rows, _material=material)
        self._set(
            _primitive_arrays=tuple(primitive_arrays)
            if material is None
            else restyled(primitive_arrays, material)
        )

    def __iter__(self) -> Iterator[ShapeLike]:
        return iter(self.shapes)

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, index: int | str) -> ShapeLike:
        """A member by its place, or the first with a name."""
        if not isinstance(index, str):
            return self.shapes[index]
        if self.names is None or index not in self.names:
            raise KeyError(f"no member is named {index!r:.80}; see the group's names")
        return self.shapes[self.names.index(index)]

    def member_of(self, primitive_id: ArrayLike) -> NDArray[np.int32]:
        """The place of the member that each of the group's primitive ids lies in; -1 stays -1."""
        ids = arrays.numeric("primitive_id", primitive_id)
        if ids.size and not (ids.dtype.kind in "iu" and ids.min() >= -1 and ids.max() < self._rows):
            raise ValueError(
                f"primitive_id must hold whole numbers from -1 to {self._rows - 1}; in a scene of "
                "several objects, pass only the ids whose object_id is this group's"
            )
        counts = [1 if isinstance(shape, Sphere) else shape._rows for shape in self.shapes]
        starts = np.cumsum([0, *counts[:-1]])
        return np.asarray(np.searchsorted(starts, ids, "right") - 1, np.int32)[()]

    def _moved(self, matrix: NDArray[np.float64]) -> Shape:
        return Group(
            [shape.transformed(matrix) for shape in self.shapes], self._material, names=self.names
        )

    def _clipped(self, cut: Cut) -> Shape:
        group = Group([as_shape("shape", s)._clipped(cut) for s in self.shapes], self._material)
        return self._replace(
            shapes=group.shapes, _primitive_arrays=group._primitive_arrays, _volumes=group._volumes
        )

    def _settled(self, first: Shape) -> Self:
        shapes = settled(self.shapes, first.shapes) if isinstance(first, Group) else self.shapes
        if shapes is self.shapes:
            return self
        return type(self)(shapes, self._material)._replace(names=self.names)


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
