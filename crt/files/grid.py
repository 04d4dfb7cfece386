"""`Grid`: a field sampled on a regular grid, with its place in space."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.chemistry.automatic import View
from crt.chemistry.cell import Reals, supercell_counts
from crt.chemistry.drawing import Drawing
from crt.chemistry.particles import Particles
from crt.scene.checks import arrays
from crt.scene.checks.arguments import flag
from crt.scene.checks.frozen import FrozenArrays, freeze
from crt.scene.shapes.glyphs import Wireframe
from crt.scene.shapes.isosurface import Isosurface
from crt.scene.shapes.lattice import MAX_NODES, check_grid
from crt.scene.shapes.shape import Shape
from crt.scene.shapes.volume import Volume

# The colours of the surfaces at positive and at negative levels.
_LOBE_COLORS = ("#f2b632", "#2f9fd0")
# An orbital's lobes hold this share of its electron.
_ENCLOSED_SHARE = 0.8
# A field has two signs if the rarer one makes up this share of the sum of its magnitudes.
_RARER_SIGN_SHARE = 0.02
_NODES_SAMPLED = 2_000_000
# The camera rises above a molecule's best side by this slope.
_RAISE = 0.7
_DENSITY_OPACITIES = np.linspace(0, 1, 17) ** 3


class Grid(FrozenArrays):
    """A field on a regular grid, such as a scan, a density or an orbital.

    `crt.read` gives one for a file. ``values[i, j, k]`` is the field at the node
    ``origin + (i, j, k) * spacing``.

    Parameters
    ----------
    values : (I, J, K) array_like
        Real numbers. NaN is empty space. ``uint8``, ``uint16`` and floats keep their type.
    spacing : float, (3,) or (3, 3) array_like
        The steps between nodes. The rows of a matrix are the steps along i, j and k.
    origin : float or (3,) array_like
        The place of ``values[0, 0, 0]``.
    atoms : Particles, optional
        The atoms that `draw` shows with the field.
    periodic : bool
        Whether the node after the last is the first again, as in a crystal's cell.
    unit : str, optional
        The unit of length, such as ``"mm"``. It is for information, and converts nothing.
    label : str, optional
        What the values are. It titles a colour bar.

    Attributes
    ----------
    values, spacing, origin, atoms, periodic, unit, label
        As given, with arrays as read-only copies. `spacing` is three numbers if the steps run
        along +x, +y and +z, and otherwise a matrix.
    """

    _shown = ("values", "spacing", "origin", "unit", "atoms")
    values: NDArray[Any]
    spacing: Reals
    origin: Reals
    atoms: Particles | None
    periodic: bool
    unit: str | None
    label: str | None

    def __init__(
        self,
        values: ArrayLike,
        spacing: ArrayLike = 1,
        origin: ArrayLike = 0,
        *,
        atoms: Particles | None = None,
        periodic: bool = False,
        unit: str | None = None,
        label: str | None = None,
    ) -> None:
        field, steps, corner = check_grid(values, spacing, origin)
        is_upright = np.count_nonzero(steps) == 3 and (steps.diagonal() > 0).all()
        if not (atoms is None or isinstance(atoms, Particles)):
            raise TypeError(f"atoms must be crt.Particles, not {type(atoms).__name__}")
        is_borrowed = not isinstance(values, np.ndarray) or np.may_share_memory(field, values)
        self._set(
            spacing=freeze(steps.diagonal().copy()) if is_upright else steps,
            origin=corner,
            atoms=atoms,
            periodic=flag("periodic", periodic),
            unit=unit,
            label=label,
            values=freeze(field.copy("K") if is_borrowed else field),
        )

    @property
    def cell(self) -> Reals:
        """The edges of the box that the field fills, as rows. They run from `origin`."""
        counts = np.array(self.values.shape) - (not self.periodic)
        return np.asarray(counts[:, None] * self._steps())

    def __getitem__(self, slices: slice | tuple[slice, ...]) -> Grid:
        """Crop or thin the grid, as in ``grid[10:50, :, ::2]``. Each value keeps its place."""
        given = slices if isinstance(slices, tuple) else (slices,)
        if len(given) > 3 or not all(isinstance(part, slice) for part in given):
            raise TypeError("a grid takes up to three slices; for its numbers, index grid.values")
        parts = zip((*given, *[slice(None)] * 3), self.values.shape, strict=False)
        starts, _, strides = np.transpose([part.indices(size) for part, size in parts])
        return Grid(
            self.values[given],
            strides[:, None] * self._steps(),
            self.origin + starts @ self._steps(),
            atoms=self.atoms,
            unit=self.unit,
            label=self.label,
        )

    def repeat(self, counts: ArrayLike) -> Grid:
        """Make a supercell of a periodic grid, with `counts` cells along each edge."""
        if not self.periodic:
            raise ValueError("this grid is not periodic, so it has no cell to repeat")
        copies = supercell_counts(counts, MAX_NODES)
        check_shape([n * size for n, size in zip(copies, self.values.shape, strict=True)])
        atoms = self.atoms and self.atoms.replaced(cell=self.cell).repeat(copies)
        return self._replace(values=freeze(np.tile(self.values, copies)), atoms=atoms)

    def volume(self, **options: Any) -> Volume:
        """The field as a `Volume`, which takes the `options`."""
        make = partial(Volume, self._closed(), self.spacing, self.origin, label=self.label)
        volume = make(**options)
        if not self.periodic or options.get("opacity") is not None or self._has_both_signs():
            return volume
        # `Volume` clears the values on the faces, but a crystal's run through its atoms.
        limits = {name: getattr(volume.scale, name) for name in ("vmin", "vmax", "log")}
        options |= limits | {"opacity": _DENSITY_OPACITIES}
        return make(**options)

    def isosurface(
        self, level: float | None = None, material: Any = None, **options: Any
    ) -> Isosurface:
        """The surface where the field equals `level`. The arguments are those of `Isosurface`."""
        options["color"] = self._closed_colors(options.get("color"))
        return Isosurface(self._closed(), level, self.spacing, self.origin, material, **options)

    def draw(
        self,
        style: str | None = None,
        *,
        level: float | Sequence[float] | None = None,
        color: Any = None,
        material: Any = None,
        radius: Any = None,
        cell: bool = False,
        **volume: Any,
    ) -> Drawing:
        """Draw an orbital's two lobes, or else a volume, with the atoms if there are any.

        An orbital is a field that has atoms and takes both signs. By default its lobes hold 80%
        of the sum of its squares.

        Parameters
        ----------
        style, radius : optional
            For the atoms, as in `Particles.draw`.
        level : float or sequence of float, optional
            Draw isosurfaces at these values. For an orbital, one number stands for both signs.
        color, material : optional
            For the isosurfaces. By default, positive levels are gold and negative ones blue. If
            only a volume is asked for, `color` is its one colour.
        cell : bool
            Whether to draw the edges of the grid.
        **volume
            Arguments of `Volume`, such as `mode` and `colormap`. Any of them asks for a volume,
            also of an orbital or beside the isosurfaces.

        Returns
        -------
        Group
            The isosurfaces, the volume, the atoms' shapes and the edges, in that order.
        """
        if volume and level is None and color is not None and "colormap" not in volume:
            volume, color = {**volume, "colormap": [color]}, None
        is_styled = color is not None or material is not None
        shapes: list[Any] = []
        if level is not None or is_styled or (not volume and self._is_orbital()):
            shapes += [self._lobe(value, color, material) for value in self._levels(level)]
        if volume or not shapes:
            shapes.append(self.volume(**volume))
        atoms = self.atoms.draw(style, radius=radius) if self.atoms else Drawing([])
        shapes += atoms
        if flag("cell", cell):
            shift = np.eye(4)
            shift[:3, 3] = self.origin
            shapes.append(Wireframe(self.cell).transformed(shift))
        return Drawing(shapes, view=None if self.periodic else _raised(atoms.view))

    def _steps(self) -> Reals:
        return np.diag(self.spacing) if self.spacing.ndim == 1 else self.spacing

    def _closed_colors(self, color: Any) -> Any:
        """`color`, with the same nodes as `_closed` if it has one for each node."""
        if self.periodic and isinstance(color, np.ndarray) and color.shape[:3] == self.values.shape:
            return color[np.ix_(*(np.arange(size + 1) % size for size in self.values.shape))]
        return color

    def _closed(self) -> NDArray[Any]:
        """The values, with the nodes on the far faces of a periodic cell."""
        return np.pad(self.values, (0, 1), "wrap") if self.periodic else self.values

    def _sample(self) -> Reals:
        step = math.ceil((self.values.size / _NODES_SAMPLED) ** (1 / 3))
        sample = self.values[::step, ::step, ::step]
        return np.asarray(sample[np.isfinite(sample)], np.float64)

    def _is_orbital(self) -> bool:
        return bool(self.atoms) and self._has_both_signs()

    def _has_both_signs(self) -> bool:
        sample = self._sample()
        return bool(abs(sample.sum()) < (1 - 2 * _RARER_SIGN_SHARE) * np.abs(sample).sum())

    def _levels(self, level: Any) -> list[float | None]:
        """The levels to draw. None leaves the choice to `Isosurface`."""
        if level is not None:
            arrays.numeric("level", level)
        if np.ndim(level) or not self._is_orbital():
            return list(np.ravel(level))
        if level is None:
            sizes = np.sort(np.abs(self._sample()))[::-1]
            enclosed = np.cumsum((sizes / sizes[0]) ** 2)
            level = sizes[np.searchsorted(enclosed, _ENCLOSED_SHARE * enclosed[-1])]
        low, high = np.nanmin(self.values), np.nanmax(self.values)
        return [value for value in dict.fromkeys([level, -level]) if low < value < high] or [level]

    def _lobe(self, level: float | None, color: Any, material: Any) -> Shape:
        is_negative = level is not None and bool(level < 0) and self._is_orbital()
        if color is None and material is None:
            color = _LOBE_COLORS[is_negative]
        values, color = self._closed(), self._closed_colors(color)
        if is_negative:  # Negated, the lobe is the inside, and so it faces outward and is capped.
            values, level = -values, level and -level
        return Isosurface(
            values, level, self.spacing, self.origin, material, color=color, closed=True
        )


def steady_arguments(grids: Iterable[Grid], how: dict[str, Any]) -> dict[str, Any]:
    """`how`, with what it leaves to the data settled, so that a value looks alike in every frame.

    Orbitals keep their own levels, as the frames of such a file are different orbitals.
    """
    low, high, widest = math.inf, -math.inf, None
    for grid in grids:
        shape = grid.draw(**how)[0] if how.get("level") is None else None
        if isinstance(shape, Isosurface) and not grid._is_orbital():
            return how | {"level": shape.level}
        if not isinstance(shape, Volume):
            return how
        low, high = min(low, shape.scale.vmin), max(high, shape.scale.vmax)
        if widest is None or shape.scale.vmax - shape.scale.vmin > widest[0]:
            widest = shape.scale.vmax - shape.scale.vmin, shape.scale.log, grid
    assert widest is not None
    how = how | {"vmin": low, "vmax": high, "log": widest[1] and low > 0}
    model = widest[2].draw(**how)[0]
    assert isinstance(model, Volume)
    return how | {"opacity": model.opacity, "density": model.density}


def _raised(view: View | None) -> View | None:
    """A flat molecule's view from higher up, so that one lobe does not hide the one behind it."""
    if view is None:
        return None
    toward, up = view
    return tuple(np.add(toward, _RAISE * np.array(up)).tolist()), up


def check_shape(shape: Sequence[int]) -> None:
    """Refuse a shape that is no grid's. Readers call this before they trust a header's size."""
    if len(shape) != 3 or min(shape) < 2:
        raise ValueError(
            f"a grid needs three axes of at least 2 values each, but the shape is {tuple(shape)}"
        )
    if math.prod(map(int, shape)) > MAX_NODES:
        raise ValueError(f"a grid may have {MAX_NODES:,} values, but the shape is {tuple(shape)}")
