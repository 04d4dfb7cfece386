"""Colours for particles: a colormap for numbers, and a palette for labels."""

import colorsys
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.elements import COLORS, UNKNOWN, atomic_numbers, categories
from crt.chemistry.secondary import NAMES, secondary_structure
from crt.scene.checks.arguments import choice
from crt.scene.materials.color import Linear, linear, to_linear
from crt.scene.materials.colormaps import colormap
from crt.scene.materials.scales import MappedColors, mapped_colors
from crt.scene.materials.textures import Checker, ImageTexture

if TYPE_CHECKING:
    from crt.chemistry.particles import Particles

# Each label's 8-bit sRGB colour.
type Palette = dict[Any, tuple[int, ...]]
# Each label's sRGB colour, from 0 to 1.
type Legend = dict[str, tuple[float, ...]]

# The columns that say what kind each particle is, most telling first.
KIND_COLUMNS = ("element", "typelabel", "type")
# Whole numbers in these columns name a category, and measure nothing.
_NUMBERED_CATEGORIES = (*KIND_COLUMNS, "typeid", "classification")
# Blue, orange, green, red, violet, yellow, teal, pink, brown and grey.
_FIRST_COLORS = bytes.fromhex(
    "3f7fd0 f0923a 4fae5a d9484a 9670c8 e8cc45 3fbcc4 e888bc 96664c 909090"
)
# The same hues but brighter, since the folds of a protein lie in each other's shade.
_CHAIN_COLORS = bytes.fromhex(
    "3d94f5 ff9f30 4ec960 f54f4f a878f0 f7d840 36d0d8 f98cc6 b87c54 b0b0b0"
)
# The usual colours of these common cations are greys and beiges, which make dull polyhedra.
_POLYHEDRON_COLORS = {
    "Al": (92, 200, 214), "Si": (70, 120, 235), "Sc": (190, 130, 220), "Ti": (110, 180, 250),
    "V": (240, 170, 70), "Cr": (80, 170, 130),
}  # fmt: skip
_GOLDEN_RATIO = 0.618034
_STRUCTURE_COLORS = {"helix": (217, 72, 74), "sheet": (240, 196, 60), "loop": (170, 176, 184)}
# From the N terminus to the C terminus, as is the custom.
_RAINBOW = ("#3b55c4", "#2f9be0", "#35c2a8", "#74c947", "#f0d038", "#f59232", "#dc3c3c")
# A polymer can be coloured by these, though they are not among its columns.
_DERIVED_COLUMNS = ("sequence", "secondary_structure")


class Coloring(NamedTuple):
    """The arguments of `Particles.draw` that choose the colours."""

    color: Any = None
    color_by: str | None = None
    colormap: Any = None
    vmin: float | None = None
    vmax: float | None = None
    log: bool = False

    @property
    def wants_colormap(self) -> bool:
        return self.log or any(part is not None for part in (self.colormap, self.vmin, self.vmax))

    @property
    def is_given(self) -> bool:
        return self.color is not None or self.color_by is not None

    @property
    def suits_ligands(self) -> bool:
        """Whether the caller chose colours that mean something outside a polymer."""
        return self.is_given and self.color_by not in _DERIVED_COLUMNS

    def given(self, particles: Particles) -> Any:
        """The colours that need no column of values or labels, or None."""
        if self.color is not None and self.color_by is not None:
            raise ValueError("give either color or color_by, not both")
        return indexable(self.color if self.is_given else own_colors(particles), len(particles))

    def chosen(
        self, particles: Particles, style: str, given: Any
    ) -> tuple[Any, Legend, str | None]:
        """The colours, their legend and its column, given the result of `given` for these rows."""
        seen = _seen_rows(particles, style)
        if self.color_by is not None:
            derived = _DERIVED_COLUMNS if "name" in particles else ()
            column = column_name("color_by", self.color_by, particles, *derived)
            return *column_colors(particles, column, self, seen), column
        default = default_column(particles, style) if given is None else None
        if self.wants_colormap and (default is None or default != particles.defaults.color_by):
            raise ValueError(
                "colormap, vmin, vmax and log need color_by, the name of a column to colour by"
            )
        if default is None:
            return given, {}, None
        color, legend = column_colors(particles, default, self, seen)
        if legend and seen is not None:  # Water and ligands may have chains of their own.
            legend = {
                str(label): legend[str(label)] for label in np.unique(particles[default][seen])
            }
        # The customary rainbow needs no colour bar, so it forgets its scale.
        return np.asarray(color) if default == "sequence" else color, legend, default


def _seen_rows(particles: Particles, style: str) -> NDArray[np.intp] | None:
    """The rows whose colours a cartoon shows, or None if every row's may be seen."""
    if style != "cartoon" or not particles.residues.in_polymer.any():
        return None
    return particles.residues.trace[particles.residues.in_polymer]


def column_name(argument: str, name: Any, particles: Particles, *others: str) -> str:
    """Check that an argument names a column."""
    return choice(argument, name, dict.fromkeys([*particles.columns, "x", "y", "z", *others]))


def default_column(particles: Particles, style: str | None = None) -> str | None:
    """The column that colours the particles when they have no colours of their own."""
    if style == "cartoon":
        rows = particles.residues.first_rows[particles.residues.in_polymer]
        has_chains = "chain" in particles and len(np.unique(particles["chain"][rows])) > 1
        return "chain" if has_chains else "sequence"
    kinds = (name for name in KIND_COLUMNS if name in particles.columns)
    return next(kinds, particles.defaults.color_by)


def _values(particles: Particles, column: str) -> Any:
    if column in particles:
        return particles[column]
    residues = particles.residues
    if column == "sequence":
        return residues.along_chains()[residues.of_row]
    return NAMES[secondary_structure(residues)][residues.of_row]


def own_colors(particles: Particles) -> NDArray[Any] | None:
    """The ``color`` column, if it holds a colour for each row."""
    colors = particles.columns.get("color")
    return colors if colors is not None and colors.shape[1:] in ((3,), (4,)) else None


def column_colors(
    particles: Particles, column: str, coloring: Coloring, seen: NDArray[np.intp] | None
) -> tuple[NDArray[Any], Legend]:
    """A colour for each row, and the legend if the column holds labels.

    If there are `seen` rows, they alone set the colormap's range.
    """
    values = _values(particles, column)
    if values.dtype.kind == "U" and coloring.wants_colormap:
        raise ValueError(
            f"column {column!r} holds labels, so colormap, vmin, vmax and log do not apply"
        )
    if coloring.wants_colormap or not holds_labels(column, values):
        name, vmin, vmax, log = coloring.colormap, coloring.vmin, coloring.vmax, coloring.log
        name = ("viridis" if column in particles else _RAINBOW) if name is None else name
        amounts = magnitudes(values)
        if seen is not None and (scale := colormap(amounts[seen], name, vmin, vmax, log=log).scale):
            vmin, vmax = scale.vmin, scale.vmax
        return colormap(amounts, name, vmin, vmax, log=log, label=column), {}
    labels, inverse = categories(values)
    palette = extended(particles.defaults.palettes.get(column, {}), column, labels)
    return _looked_up(palette, labels, inverse)


def polyhedron_colors(particles: Particles) -> tuple[NDArray[Any], Legend]:
    """The elements' colours and their legend, with livelier ones for the palest cations."""
    labels, inverse = categories(particles["element"])
    return _looked_up(extended({}, "element", labels) | _POLYHEDRON_COLORS, labels, inverse)


def _looked_up(palette: Palette, labels: list[Any], inverse: Any) -> tuple[NDArray[Any], Legend]:
    table = np.array([palette[label] for label in labels], np.uint8).reshape(-1, 3)
    legend = dict(zip(map(str, labels), map(tuple, (table / 255).tolist()), strict=True))
    return table[inverse], legend


def holds_labels(column: str, values: NDArray[Any]) -> bool:
    """Whether a column's values are categories rather than amounts."""
    kinds = "Ubiu" if column in _NUMBERED_CATEGORIES else "Ub"
    return values.ndim == 1 and values.dtype.kind in kinds


def scaled_column(particles: Particles, column: str, wants_colormap: bool) -> NDArray[Any] | None:
    """The values that a colormap would colour, or None if there is no such column of numbers."""
    if column not in particles or particles[column].dtype.kind == "U":
        return None
    values = particles[column]
    return magnitudes(values) if wants_colormap or not holds_labels(column, values) else None


def magnitudes(values: NDArray[Any]) -> NDArray[Any]:
    """A column of numbers as it is, or the length of each vector in a column of vectors."""
    return values if values.ndim == 1 else np.sqrt(np.square(values, dtype=float).sum(axis=1))


def extended(palette: Palette, column: str, labels: list[Any]) -> Palette:
    """The palette with a colour for each new label. The labels that it has keep theirs."""
    # A blank label, such as the chain of a ligand, comes last and leaves the best colours free.
    new = sorted((label for label in labels if label not in palette), key=lambda label: label == "")
    if not new:
        return palette
    names = [*palette, *new]
    if column == "secondary_structure" and set(names) <= set(_STRUCTURE_COLORS):
        return dict(_STRUCTURE_COLORS)
    if column == "element" or (column in KIND_COLUMNS and not _are_numbered(names)):
        numbers = atomic_numbers(names)
        if (numbers != UNKNOWN).all():
            return dict(zip(names, map(tuple, COLORS[numbers].tolist()), strict=True))
    places = [int(n) - 1 for n in new] if _are_numbered(names) else range(len(palette), len(names))
    first_colors = _CHAIN_COLORS if column == "chain" else _FIRST_COLORS
    return palette | {n: _nth_color(p, first_colors) for n, p in zip(new, places, strict=True)}


def _are_numbered(labels: list[Any]) -> bool:
    return all(not isinstance(label, str) or label.isdecimal() for label in labels)


def _nth_color(place: int, first_colors: bytes) -> tuple[int, ...]:
    """Ten chosen colours, and then hues that keep as far from the earlier ones as they can."""
    if -1 <= place < 10:  # Type 0 is grey, like type 10.
        return tuple(first_colors[3 * (place % 10) :][:3])
    rgb = colorsys.hsv_to_rgb(place * _GOLDEN_RATIO % 1, 0.45 + 0.2 * (place % 3), 0.85)
    return tuple(round(255 * channel) for channel in rgb)


def indexable(color: Any, count: int) -> Any:
    """Check that `color` is one colour, a texture, or a colour for each of `count` rows."""
    if color is None or isinstance(color, (Checker, ImageTexture)):
        return color
    if isinstance(color, np.ndarray) and color.shape in ((count, 3), (count, 4)):
        return color
    converted = to_linear("color", color, bright=True)
    rows = converted.rgba.shape[:-1]
    if rows not in ((), (1,), (count,)):
        raise ValueError(f"color must be one colour or {count}, not {rows} of them")
    return linear(converted.rgba[0]) if rows == (1,) else converted


def colors_at(color: Any, rows: NDArray[Any]) -> Any:
    """Index a result of `indexable` by row. One colour or a texture stands for every row."""
    if isinstance(color, np.ndarray):
        return color[rows]
    return linear(color.rgba[rows]) if has_rows(color) else color


def has_rows(color: Any) -> bool:
    """Whether a result of `indexable` has a colour for each row."""
    return isinstance(color, np.ndarray) or (isinstance(color, Linear) and color.rgba.ndim == 2)


def blended(values: NDArray[Any], rows: Any, others: Any, shares: NDArray[Any]) -> NDArray[Any]:
    """The values at `rows`, with a share of those at `others` wherever both are finite."""
    own, other = values[rows], values[others]
    with np.errstate(invalid="ignore"):
        mixed = own + shares * (other - own)
    return np.asarray(np.where(np.isfinite(mixed), mixed, own))


def blended_colors(color: Any, rows: Any, others: Any, shares: NDArray[Any]) -> Any:
    """As `blended`, for a colour by row. A colormap's values are blended, and then looked up."""
    if isinstance(color, MappedColors) and (scale := color.scale) is not None:
        values = blended(np.asarray(color.values), rows, others, shares)
        return mapped_colors(scale.colors(values), (values, scale))
    rgba = to_linear("color", color, bright=True).rgba
    return linear(blended(rgba, rows, others, shares[:, None].astype(np.float32)))
