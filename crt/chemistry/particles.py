"""`Particles`: atoms, particles or points, with their columns of data."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.chemistry.adapters import ase_arguments, mdanalysis_arguments
from crt.chemistry.cell import Reals, crossings, supercell_counts
from crt.chemistry.coloring import Coloring, Palette, extended
from crt.chemistry.drawing import Drawing, draw
from crt.chemistry.elements import UNKNOWN, atomic_numbers, symbols
from crt.chemistry.graphs import Indices, renumbered
from crt.chemistry.polymers import Residues
from crt.chemistry.styles.balls import own_radii
from crt.scene.checks import arrays
from crt.scene.checks.arguments import flag
from crt.scene.checks.frozen import Frozen, freeze
from crt.scene.shapes.round import Spheres

_AXES = ("x", "y", "z")
_CACHED = ("atomic_numbers", "residues")
# A column with more distinct labels than this names single rows, and its palette is not kept.
_MAX_REMEMBERED_LABELS = 1000


class Defaults(NamedTuple):
    """What `Particles.draw` falls back on. Selections and later frames inherit it.

    Attributes
    ----------
    palettes
        The colours already given to each column's labels.
    radius
        The radius already chosen for points.
    color_by
        The column that colours particles with no colours, elements or types.
    bonds_are_partial
        Whether distances should add to the listed bonds.
    """

    palettes: dict[str, Palette]
    radius: float | None = None
    color_by: str | None = None
    bonds_are_partial: bool = False


class Particles(Frozen):
    """Atoms, particles or points, with any columns of data. `crt.read` gives them for a file.

    ``p["c_pe"]`` is a column, and ``p["x"]``, ``p["y"]`` and ``p["z"]`` are the coordinates.
    ``p[mask]``, ``p[indices]`` and ``p[::10]`` select rows, and keep the bonds among them.

    Parameters
    ----------
    positions : (N, 3) array_like
        In ångströms, for atoms.
    cell : (3, 3) or (3,) array_like, optional
        The periodic cell's edge vectors as rows, or the sides of a rectangular one.
    origin : (3,) array_like or float
        The corner from which the edges run.
    bonds : (M, 2) array_like of int, optional
        Pairs of rows. Without them, `draw` finds the bonds of atoms from their distances.
    crystal : bool
        Whether `draw` fills the cell: it moves whole molecules into it, repeats the atoms on its
        faces, and finds the bonds across them.
    **columns : array_like
        Numbers, vectors or labels, with one row for each particle or one value for all. `draw`
        uses ``element``, ``type``, ``color``, ``radius`` and ``diameter`` if they are there.

    Attributes
    ----------
    positions, cell, origin, bonds, crystal
        As given, with arrays as read-only copies. `cell` and `bonds` may be None.
    """

    positions: NDArray[np.floating[Any]]
    cell: Reals | None
    origin: Reals
    bonds: Indices | None
    crystal: bool
    defaults: Defaults
    _columns: dict[str, NDArray[Any]]

    def __init__(
        self,
        /,
        positions: ArrayLike,
        *,
        cell: ArrayLike | None = None,
        origin: ArrayLike = 0,
        bonds: ArrayLike | None = None,
        crystal: bool = False,
        **columns: ArrayLike,
    ) -> None:
        points = arrays.points("positions", positions)
        self._store(
            positions=points,
            cell=None if cell is None else _checked_cell(cell),
            origin=_checked_vector("origin", origin),
            bonds=None if bonds is None else arrays.indices("bonds", bonds, len(points), (2,)),
            crystal=flag("crystal", crystal),
            defaults=Defaults({}),
            _columns={name: _checked_column(name, v, len(points)) for name, v in columns.items()},
        )

    @classmethod
    def from_ase(cls, atoms: Any) -> Particles:
        """Convert an ``ase.Atoms``, with its cell, arrays and any forces already calculated."""
        return cls(**ase_arguments(atoms))

    @classmethod
    def from_mdanalysis(cls, group: Any) -> Particles:
        """Convert the current frame of an MDAnalysis ``AtomGroup`` or ``Universe``."""
        return cls(**mdanalysis_arguments(group))

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        """Each column by its name."""
        return dict(self._columns)

    @cached_property
    def atomic_numbers(self) -> Indices | None:
        """The atomic number of each row, or None unless an ``element`` column names them all."""
        if "element" not in self._columns or self["element"].ndim != 1:
            return None
        numbers = atomic_numbers(self["element"])
        return None if (numbers == UNKNOWN).any() else freeze(numbers)

    @cached_property
    def residues(self) -> Residues:
        """The rows grouped into residues.

        :meta private:
        """
        return Residues(self.replaced())

    def __len__(self) -> int:
        return len(self.positions)

    def __contains__(self, name: object) -> bool:
        return name in self._columns or name in _AXES

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self._selected(key)
        if key in self._columns:
            return self._columns[key]
        if key in _AXES:
            return self.positions[:, _AXES.index(key)]
        raise KeyError(f"there is no column {key!r}, only {', '.join([*_AXES, *self._columns])}")

    def __repr__(self) -> str:
        return f"Particles({len(self):,} rows of {', '.join([*_AXES, *self._columns]):.300})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._store(**state)

    def repeat(self, counts: ArrayLike) -> Particles:
        """Make a supercell of `counts` cells along each edge, such as ``(2, 2, 1)``.

        The rows run cell by cell. A bond that crosses a face joins the neighbouring cell.
        """
        if self.cell is None:
            raise ValueError("these particles have no cell to repeat")
        shape = supercell_counts(counts, arrays.MAX_PRIMITIVES)
        if any(n > 1 and not edge.any() for n, edge in zip(shape, self.cell, strict=True)):
            raise ValueError("counts must be 1 along an edge of the cell that has no length")
        copies = shape[0] * shape[1] * shape[2]
        arrays.check_count("the supercell", copies * max(len(self), 1))
        cells = np.indices(shape).reshape(3, -1).T[:, None]
        bonds = self.bonds
        if bonds is not None:
            far_cells = cells - crossings(self.positions, bonds, self.cell)
            far = np.ravel_multi_index(tuple(np.moveaxis(far_cells, 2, 0)), shape, mode="wrap")
            near = np.broadcast_to(np.arange(copies)[:, None], far.shape)
            bonds = (np.stack([near, far], axis=2) * len(self) + bonds).reshape(-1, 2)
        rows = np.tile(np.arange(len(self)), copies)
        return self.replaced(
            positions=(self.positions + cells @ self.cell).reshape(-1, 3),
            cell=self.cell * np.array(shape)[:, None],
            bonds=bonds,
            columns={name: values[rows] for name, values in self._columns.items()},
        )

    def draw(
        self,
        style: str | None = None,
        *,
        color: Any = None,
        color_by: str | None = None,
        colormap: Any = None,
        vmin: float | None = None,
        vmax: float | None = None,
        log: bool = False,
        radius: ArrayLike | None = None,
        material: Any = None,
        cell: bool = False,
        bonds: ArrayLike | Mapping[Any, float] | None = None,
    ) -> Drawing:
        """Make shapes of the particles.

        Parameters
        ----------
        style : str, optional
            ``"points"``, ``"spacefill"``, ``"ball-and-stick"``, ``"sticks"``, ``"polyhedra"``,
            ``"cartoon"`` or ``"surface"``. ``"auto"`` draws a protein as a cartoon with its ligands
            and a crystal in its cell. By default, atoms and bonded particles are balls and sticks,
            and the rest are points.
        color : colour, texture or (N, 3) array_like, optional
            By default, the particles' own colours, or else those of their elements or types.
        color_by : str, optional
            A column's name. Numbers get a colormap, vectors by their length, and labels and types
            get a palette. A polymer also takes ``"sequence"`` and ``"secondary_structure"``.
        colormap, vmin, vmax, log : optional
            As for `crt.colormap`.
        radius : float, (N,) array_like or str, optional
            Of the spheres, or of a cartoon's loops. A string is a column's name.
        material : Material, optional
            The colours above replace its own.
        cell : bool
            Whether to draw the edges of the cell.
        bonds : (M, 2) array_like of int or dict, optional
            Pairs of rows, or the longest bond for pairs of elements or types, such as
            ``{("Ti", "O"): 2.3}``. Pass ``[]`` for none.

        Returns
        -------
        Group
            One `Spheres`, one `Cylinders` if there are bonds, a `Mesh` of any polyhedra and their
            edges, and then the cell. A cartoon or a surface starts with its `Mesh`. The group's
            `legend` maps each label to its sRGB colour, where labels chose the colours. Sphere i
            shows row i, unless rows were left out or a crystal's were copied; then its `rows` gives
            each sphere's row. For ``"auto"``, its `view` is a good ``(view_from, up)``, or None.
        """
        coloring = Coloring(color, color_by, colormap, vmin, vmax, log)
        return draw(self, style, coloring, radius, material, cell, bonds)

    def replaced(
        self, *, columns: dict[str, NDArray[Any]] | None = None, **parts: Any
    ) -> Particles:
        """A copy with other attributes, which it takes over without checking or copying them.

        :meta private:
        """
        state = {name: value for name, value in vars(self).items() if name not in _CACHED}
        twin = object.__new__(Particles)
        twin._store(**state | parts | {"_columns": self._columns if columns is None else columns})
        return twin

    def copied(self, rows: Indices, positions: NDArray[Any] | None = None) -> Particles:
        """These rows, with the bonds among them, and with new positions if any are given.

        :meta private:
        """
        return self.replaced(
            positions=self.positions[rows] if positions is None else positions,
            bonds=None if self.bonds is None else renumbered(self.bonds, rows, len(self)),
            columns={name: values[rows] for name, values in self._columns.items()},
        )

    def settled(self, earlier: Defaults | None = None) -> Particles:
        """A copy whose palettes and radius are fixed, carrying on from those of an earlier frame.

        :meta private:
        """
        earlier = earlier or self.defaults
        radius = earlier.radius
        if radius is None and len(self) > 1 and own_radii(self) is None:
            radius = float(Spheres(self.positions).radius)
        defaults = self.defaults._replace(palettes=self._palettes(earlier), radius=radius)
        return self.replaced(defaults=defaults)

    def _palettes(self, earlier: Defaults) -> dict[str, Palette]:
        palettes = dict(earlier.palettes)
        for name, values in self._columns.items():
            if values.dtype.kind == "U" and values.ndim == 1 and name != "element":
                labels = set(values.tolist())
                if len(labels) + len(palettes.get(name, ())) <= _MAX_REMEMBERED_LABELS:
                    palettes[name] = extended(palettes.get(name, {}), name, sorted(labels))
        return palettes

    def _selected(self, key: Any) -> Particles:
        if not isinstance(key, slice):
            key = np.atleast_1d(key)
            key = key if key.size else key.astype(np.intp)
            if key.ndim != 1 or key.dtype.kind not in "biu":
                raise TypeError("select with a column's name, a 1-D mask, indices or a slice")
        rows = np.arange(len(self))[key]
        # Atoms picked from a simulation keep their size, but a thinned scan needs larger points.
        if self.cell is None:
            defaults = self.defaults._replace(palettes=self._palettes(self.defaults))
        else:
            defaults = self.settled().defaults
        return self.copied(rows).replaced(defaults=defaults)

    def _store(self, **state: Any) -> None:
        freeze((*state.values(), *state["_columns"].values()))
        self._set(**state)


def adopt(positions: NDArray[Any], columns: dict[str, NDArray[Any]], **parts: Any) -> Particles:
    """Make `Particles` that take over a reader's arrays, whose columns may have any names."""
    return _EMPTY.replaced(positions=positions, columns=columns, **parts)


def _checked_vector(name: str, value: Any) -> Reals:
    vector = arrays.doubles(name, value)
    if vector.shape not in ((), (3,)) or not np.isfinite(vector).all():
        raise ValueError(f"{name} must be one finite number or three, not {value!r:.80}")
    return np.full(3, vector)


def _checked_cell(value: Any) -> Reals:
    cell = arrays.doubles("cell", value)
    if cell.shape not in ((3,), (3, 3)) or not np.isfinite(cell).all():
        raise ValueError(f"cell must be three finite lengths or edge vectors, not {value!r:.80}")
    return np.diag(cell) if cell.ndim == 1 else cell.copy()


def _checked_column(name: str, value: Any, count: int) -> NDArray[Any]:
    values = np.array(value)
    if values.dtype.kind == "O":
        values = np.array(values.tolist())
    if values.dtype.kind not in "biufU":
        values = values.astype(str)
    if values.ndim == 0:
        values = np.full(count, values)
    if len(values) != count:
        raise ValueError(f"column {name!r} must have one value or {count}, not {len(values)}")
    if name == "element" and values.ndim == 1 and (numbers := atomic_numbers(values)).size:
        values = values if (numbers == UNKNOWN).any() else symbols(numbers)
    return values.reshape(count, -1) if values.ndim > 2 else values


_EMPTY = Particles(np.empty((0, 3)))
