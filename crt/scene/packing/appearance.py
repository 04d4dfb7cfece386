"""A shape's materials and colours, as the arrays that the kernel reads."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import MATERIAL_DTYPE, ColorSource, MaterialType, TextureRole
from crt.scene.materials.color import Linear, to_linear
from crt.scene.materials.models import Material, styled
from crt.scene.materials.textures import Checker, ImageTexture
from crt.scene.packing.maps import Maps, pack_maps


class Appearance(NamedTuple):
    """Arrays have a row for each primitive, or one row for all."""

    materials: Sequence[Material] = ()
    records: NDArray[np.void] | None = None  # the materials, as the kernel's MaterialRecord
    emits: bool = False
    color_source: ColorSource = ColorSource.BY_PRIMITIVE
    colors: NDArray[np.float32] | None = None  # (N, 4); by half, (N, 2, 4); a checker's two
    see_through: bool = False
    maps: Maps | None = None  # textures, which multiply `colors` and the records' other inputs
    size: float = 1  # of a checker's cell
    # For colours by vertex from a colormap: their places on its scale, and its linear colours.
    values: NDArray[np.float32] | None = None
    palette: NDArray[np.float32] | None = None
    given: Linear | None = None  # what `colors` came from, which may know its colormap's scale
    # These two belong to a mesh, whatever its material is.
    extra_uv: NDArray[np.float32] | None = None  # (V, sets - 1, 2): its uv after the first set
    originals: NDArray[np.int32] | None = None  # the user's vertex that each one copies, if any do

    @property
    def is_lamp(self) -> bool:
        """Whether it emits as `Emissive` does, which turns the default `Studio` off."""
        if not self.emits or self.records is None:
            return False
        return bool(self.records["emission"][self.records["type"] == MaterialType.EMISSIVE].any())

    @property
    def has_ghost(self) -> bool:
        """Whether any of its materials is a `Ghost`, which queries pass through."""
        return self.records is not None and MaterialType.GHOST in self.records["type"].tolist()

    @property
    def uv_sets(self) -> int:
        """How many sets of texture coordinates its pictures need."""
        return 0 if self.maps is None else self.maps.uv_sets

    def material_at(self, row: int) -> Material:
        return self.materials[row if len(self.materials) > 1 else 0]

    def with_vertices(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Appearance:
        """For a mesh with new vertices. `change` makes an array by vertex from the old one."""
        names = ["values", "extra_uv"] + ["colors"] * (self.color_source == ColorSource.BY_VERTEX)
        columns = {name: getattr(self, name) for name in names}
        changed: dict[str, Any] = {k: change(v) for k, v in columns.items() if v is not None}
        return self._replace(originals=None, **changed)

    def at_vertices(self, rows: NDArray[np.integer[Any]]) -> Appearance:
        """For a mesh whose vertices are these rows of the old ones."""
        return self.with_vertices(lambda column: column[rows])

    def replacing(self, old: Appearance) -> Appearance:
        """For a shape that had the `old` appearance, and keeps what belongs to its mesh."""
        return self._replace(extra_uv=old.extra_uv, originals=old.originals)

    def repeated(self, times: int) -> Appearance:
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


def check_uv(appearance: Appearance, uv: object) -> None:
    """Refuse a mesh that lacks the texture coordinates that its pictures are placed by."""
    extra_uv, needed = appearance.extra_uv, appearance.uv_sets
    if needed and uv is None:
        raise ValueError(
            "an ImageTexture as the color, face_color or material of a mesh needs the mesh's uv, "
            "of shape (vertices, 2)"
        )
    if needed > 1 + (0 if extra_uv is None else extra_uv.shape[1]):
        raise ValueError(
            f"an ImageTexture has uv_set={needed - 1}, so the mesh's uv must have {needed} sets, "
            f"in the shape ({needed}, vertices, 2)"
        )


def has_one_color(material: Material) -> bool:
    """Whether it has no texture of any kind, and no array of colours."""
    color = material.color
    return isinstance(color, Linear) and color.rgba.ndim == 1 and not material._maps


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
        material = styled(None, color, name)
    else:
        material = styled(material, color, name)
        materials, records, emits = (material,), _as_row(material._record), material._emits
    texture, size, maps = material.color, 1.0, None
    cutoff = getattr(material, "alpha_cutoff", None)
    owner = "material's color" if color is None else name

    if isinstance(texture, ImageTexture) or material._maps:
        given = dict(material._maps)
        if isinstance(texture, ImageTexture):
            given[TextureRole.COLOR_MAP] = texture
        maps = pack_maps(given, cutoff == 0)
    given_colors = None
    if isinstance(texture, Checker):
        source, colors, size = ColorSource.CHECKER, texture._texels(True)[0], texture.size
        see_through = texture.a.see_through or texture.b.see_through
    elif isinstance(texture, ImageTexture):
        source, colors = _color_source(
            texture.factor, f"the factor of {owner}", 1, vertex_count, False
        )
        given_colors = texture.factor
        see_through = texture._see_through or texture.factor.see_through
    else:
        source, colors = _color_source(texture, owner, count, vertex_count, halves)
        given_colors, see_through = texture, texture.see_through
    if (
        maps is not None
        and maps.uv_sets
        and source == ColorSource.BY_PRIMITIVE
        and len(colors) == 1
    ):
        source = ColorSource.IMAGE
    if see_through and source == ColorSource.BY_PRIMITIVE:
        colors = _with_cutoffs(colors, materials)

    see_through &= cutoff != 0
    appearance = Appearance(
        materials, records, emits, source, colors, see_through, maps, size, given=given_colors
    )
    if source == ColorSource.BY_VERTEX and given_colors is not None:
        return _with_palette(appearance, given_colors)
    return appearance


def _color_source(
    colors: Linear, owner: str, count: int, vertex_count: int | None, halves: bool
) -> tuple[ColorSource, NDArray[np.float32]]:
    """Tell from their shape what the colours belong to."""
    rows = colors.rgba.shape[:-1]
    wanted = count if vertex_count is None else vertex_count
    if rows in ((), (1,)):
        return ColorSource.BY_PRIMITIVE, colors.rgba.reshape(1, 4)
    if rows == (wanted,):
        source = ColorSource.BY_PRIMITIVE if vertex_count is None else ColorSource.BY_VERTEX
        return source, colors.rgba
    if halves and rows == (count, 2):
        return ColorSource.BY_HALF, colors.rgba
    each = "" if vertex_count is None else ", one for each vertex (faces take face_color=)"
    raise ValueError(f"{owner} must be one colour or {wanted}{each}, not {rows} of them")


def _with_cutoffs(rgba: NDArray[np.float32], materials: Sequence[Material]) -> NDArray[np.float32]:
    """Apply alpha cutoffs to plain colours, whose opacity a traversal reads directly."""
    cutoffs = np.array([getattr(m, "alpha_cutoff", None) for m in materials], np.float32)
    if np.isnan(cutoffs).all():
        return rgba
    rgba = np.array(np.broadcast_to(rgba, (max(len(rgba), len(cutoffs)), 4)), order="C")
    rgba[:, 3] = np.where(np.isnan(cutoffs), rgba[:, 3], rgba[:, 3] >= cutoffs)
    return rgba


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
    colors = b"".join([material.color.rgba for material in materials])  # type: ignore[union-attr]
    rgba = np.frombuffer(colors, np.float32).reshape(-1, 4)
    rows: dict[tuple[float, ...], int] = {}  # NumPy is slow to read tuples, and most are alike.
    which = [rows.setdefault(material._record, len(rows)) for material in materials]
    records = np.array(list(rows), MATERIAL_DTYPE)[which]
    see_through = bool(np.count_nonzero(rgba[:, 3] < 1))
    return Appearance(
        materials,
        records,
        colors=_with_cutoffs(rgba, materials) if see_through else rgba,
        emits=bool(np.count_nonzero(records["emission"])),
        see_through=see_through,
    )


def _lists_materials(given: Any, count: int) -> bool:
    if getattr(given, "ndim", 1) != 1 or (len(given) and not isinstance(given[0], Material)):
        return False
    if len(given) != count:
        raise ValueError(f"material must be one material or {count}, not {len(given)}")
    for row, material in enumerate(given):
        if not (isinstance(material, Material) and has_one_color(material)):
            raise TypeError(
                f"in a list, each material must have one plain colour and no texture, but row "
                f"{row} is {material!r:.80}; give it a shape of its own"
            )
    return True
