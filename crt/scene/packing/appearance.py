"""A shape's materials and colours, as the arrays that the kernel reads."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import MATERIAL_DTYPE, ColorSource
from crt.scene.materials.color import Linear, to_linear
from crt.scene.materials.models import Material, styled
from crt.scene.materials.textures import Checker, ImageTexture


class Appearance(NamedTuple):
    """Arrays have a row for each primitive, or one row for all."""

    materials: Sequence[Material] = ()
    records: NDArray[np.void] | None = None  # the materials, as the kernel's MaterialRecord
    emits: bool = False
    color_source: ColorSource = ColorSource.BY_PRIMITIVE
    colors: NDArray[np.float32] | None = None  # (N, 4); by half, (N, 2, 4); a checker's two
    see_through: bool = False
    texels: NDArray[np.float32] | None = None
    size: float = 1  # of a checker's cell
    # For colours by vertex from a colormap: their places on its scale, and its linear colours.
    values: NDArray[np.float32] | None = None
    palette: NDArray[np.float32] | None = None

    def material_at(self, row: int) -> Material:
        return self.materials[row if len(self.materials) > 1 else 0]

    def at_vertices(self, rows: NDArray[np.integer[Any]]) -> "Appearance":
        """For a mesh whose vertices are these rows of the old ones."""
        if self.color_source != ColorSource.BY_VERTEX or self.colors is None:
            return self
        values = None if self.values is None else self.values[rows]
        return self._replace(colors=self.colors[rows], values=values)

    def repeated(self, times: int) -> "Appearance":
        """For a shape that has `times` primitives for each of its rows."""
        appearance = self
        if self.records is not None and len(self.records) > 1:
            materials = [material for material in self.materials for _ in range(times)]
            appearance = appearance._replace(
                materials=materials, records=np.repeat(self.records, times, 0)
            )
        if (
            self.color_source == ColorSource.BY_PRIMITIVE
            and self.colors is not None
            and len(self.colors) > 1
        ):
            appearance = appearance._replace(colors=np.repeat(self.colors, times, 0))
        return appearance


def has_one_color(material: Material) -> bool:
    return isinstance(material.color, Linear) and material.color.rgba.ndim == 1


def appearance_of(
    material: Any,
    color: Any,
    count: int,
    *,
    name: str = "color",
    vertex_count: int | None = None,
    halves: bool = False,
) -> Appearance:
    """Check a shape's `material` and `color`, each one value or one for each of `count`.

    With `vertex_count`, an array of colours is by vertex; with `halves`, it may be (N, 2, 3).
    """
    if isinstance(material, (list, tuple, np.ndarray)) and _lists_materials(material, count):
        many = appearance_of_many(list(material))
        if color is None:
            return many
        materials, records, emits = many.materials, many.records, many.emits
        texture = styled(None, color, name).color
    else:
        material = styled(material, color, name)
        materials, records, emits = (material,), _as_row(material._record), material._emits
        texture = material.color
    if isinstance(texture, Checker):
        a, b = texture.a, texture.b
        colors, see_through = np.array([a.rgba, b.rgba]), a.see_through or b.see_through
        return Appearance(
            materials, records, emits, ColorSource.CHECKER, colors, see_through, size=texture.size
        )
    if isinstance(texture, ImageTexture):
        texels, see_through = texture.texels.rgba, texture.texels.see_through
        return Appearance(
            materials, records, emits, ColorSource.IMAGE, texels[0, :1], see_through, texels
        )
    rows = texture.rgba.shape[:-1]
    wanted = count if vertex_count is None else vertex_count
    if rows in ((), (1,)):
        color_source, colors = ColorSource.BY_PRIMITIVE, texture.rgba.reshape(1, 4)
    elif rows == (wanted,):
        color_source = ColorSource.BY_PRIMITIVE if vertex_count is None else ColorSource.BY_VERTEX
        colors = texture.rgba
    elif halves and rows == (count, 2):
        color_source, colors = ColorSource.BY_HALF, texture.rgba
    else:
        each = "" if vertex_count is None else ", one for each vertex (faces take face_color=)"
        owner = "material's color" if color is None else name
        raise ValueError(f"{owner} must be one colour or {wanted}{each}, not {rows} of them")
    appearance = Appearance(materials, records, emits, color_source, colors, texture.see_through)
    return (
        _with_palette(appearance, texture) if color_source == ColorSource.BY_VERTEX else appearance
    )


def _with_palette(appearance: Appearance, colors: Linear) -> Appearance:
    """If the colours came from a colormap, have the kernel blend the values behind them."""
    if colors.scale is None or colors.values is None:
        return appearance
    places = colors.scale.normalize(colors.values)
    # An infinite value, such as the logarithm of 0, would swamp the others in its face.
    places = np.nan_to_num(places, nan=np.nan, posinf=1, neginf=0).clip(-1e6, 1e6)
    palette = to_linear("colormap", colors.scale.table).rgba
    return appearance._replace(values=places.astype(np.float32), palette=palette)


@functools.lru_cache(256)
def _as_row(record: tuple[float, ...]) -> NDArray[np.void]:
    return np.array([record], MATERIAL_DTYPE)


def appearance_of_many(materials: list[Material]) -> Appearance:
    """For one plain-coloured material to each primitive."""
    colors = b"".join([material.color.rgba for material in materials])  # type: ignore[union-attr,misc]
    rgba = np.frombuffer(colors, np.float32).reshape(-1, 4)
    records = np.array([material._record for material in materials], MATERIAL_DTYPE)
    return Appearance(
        materials,
        records,
        colors=rgba,
        emits=bool(np.count_nonzero(records["emission"])),
        see_through=bool(np.count_nonzero(rgba[:, 3] < 1)),
    )


def _lists_materials(given: Any, count: int) -> bool:
    if getattr(given, "ndim", 1) != 1 or (len(given) and not isinstance(given[0], Material)):
        return False
    if len(given) != count:
        raise ValueError(f"material must be one material or {count}, not {len(given)}")
    for row, material in enumerate(given):
        if not (isinstance(material, Material) and has_one_color(material)):
            raise TypeError(
                f"in a list, each material must have one plain colour, but row {row} is "
                f"{material!r:.80}; give it a shape of its own"
            )
    return True
