"""Fills a crystal's cell with the atoms and bonds that a crystallographer expects to see."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crt.chemistry.bonds import SHORTEST_BOND, Cutoffs, bonds_by_cutoff, bonds_of, find_bonds
from crt.chemistry.cell import Reals, crossings, face_copies, fractions, home_cells, images_within
from crt.chemistry.coordination import IS_METAL, POLARITY, SHELL_SLACK, are_bonds
from crt.chemistry.elements import COVALENT_RADII
from crt.chemistry.graphs import NO_BONDS, Indices, Mask, both_ways, components, matches
from crt.chemistry.neighbors import pairs_within

if TYPE_CHECKING:
    from crt.chemistry.particles import Particles

# Partly occupied sites this close, as a share of their covalent radii, are alternatives.
_OVERLAP = 0.7


class Network(NamedTuple):
    """Periodic bonds. Each joins a row to the image of another that is `steps` cells away."""

    pairs: Indices
    steps: Indices


class Images(NamedTuple):
    """Copies of rows, each moved by whole cells."""

    rows: Indices
    cells: Indices

    def joined(self, other: Images) -> Images:
        return Images(*map(np.concatenate, zip(self, other, strict=True)))


class Lattice:
    """Particles that repeat with their cell."""

    def __init__(self, particles: Particles) -> None:
        assert particles.cell is not None
        self.particles, self.cell = particles, particles.cell
        self.places = fractions(particles.positions - particles.origin, self.cell)

    def positions(self, images: Images) -> Reals:
        shifts = images.cells.astype(np.float64) @ self.cell
        return np.asarray(self.particles.positions.take(images.rows, axis=0) + shifts)

    def distinct_sites(self) -> Indices:
        """The rows without duplicates, and with only the fullest of sites that overlap."""
        count, numbers = len(self.particles), self.particles.atomic_numbers
        if numbers is None:
            return np.arange(count)
        occupancy = self.particles.columns.get("occupancy")
        if occupancy is None or occupancy.dtype.kind != "f" or occupancy.ndim != 1:
            occupancy = np.ones(count)
        radii = np.where(occupancy < 1, _OVERLAP * COVALENT_RADII[numbers], -np.inf)
        reach = max(SHORTEST_BOND, 2 * radii.max(initial=0))

        def overlaps(rows: Indices, at: Reals) -> Indices:
            return pairs_within(at, np.arange(len(rows)), np.arange(len(rows)), reach)

        near = self._search(reach, overlaps)
        limits = np.maximum(SHORTEST_BOND, radii[near.pairs].sum(axis=1))
        pairs = near.pairs[np.linalg.norm(self._vectors(near), axis=1) < limits]
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        is_swapped = occupancy[pairs[:, 1]] > occupancy[pairs[:, 0]]
        fuller, lesser = np.where(is_swapped[:, None], pairs[:, ::-1], pairs).T
        is_kept = np.ones(count, bool)
        is_kept[lesser] = False
        # A site that lost only to sites which are themselves left out comes back.
        is_kept[np.setdiff1d(lesser, lesser[is_kept[fuller]])] = True
        is_kept[lesser[is_kept[fuller]]] = False
        return np.flatnonzero(is_kept)

    def network(self, bonds: Indices | Cutoffs | None) -> Network:
        """The bonds within the cell and across its faces, for the `bonds` that `draw` was given."""
        particles, numbers = self.particles, self.particles.atomic_numbers
        if isinstance(bonds, Mapping):
            return self._search(
                max(bonds.values(), default=0),
                lambda rows, at: bonds_by_cutoff(particles.copied(rows, at), bonds),
            )
        if bonds is not None or numbers is None or particles.bonds is not None:
            pairs = bonds_of(particles) if bonds is None else bonds
            return Network(pairs, -crossings(particles.positions, pairs, self.cell))
        contacts = self._search(
            2 * COVALENT_RADII[numbers].max(initial=0) + SHELL_SLACK,
            lambda rows, at: find_bonds(at, numbers[rows], SHELL_SLACK),
        )
        is_bond = are_bonds(numbers, contacts.pairs, self._vectors(contacts), is_solid=True)
        return Network(contacts.pairs[is_bond], contacts.steps[is_bond])

    def filled(self, network: Network) -> Images:
        """Every row in the cell, followed by the copies on its faces. Molecules move as a whole."""
        molecule, cells = self._molecules(network)
        sizes = np.bincount(molecule)[molecule]
        sums = [np.bincount(molecule, axis)[molecule] for axis in (self.places + cells).T]
        centers = np.column_stack(sums) / sizes[:, None]
        home = home_cells(centers)
        rows, steps = face_copies(centers - home, self.cell)
        inside = Images(np.arange(len(cells)), cells - home)
        return inside.joined(Images(rows, inside.cells[rows] + steps))

    def completed(self, shown: Images, network: Network, is_center: Mask | None) -> Images:
        """Add the atoms beyond the faces that bonds lead to.

        A polyhedron's centre gets all its neighbours. Without polyhedra, a bond that is nowhere
        in the picture is completed from its less electronegative end, unless it joins two metals.
        """
        start, bond, ends, found = _follow(shown, network)
        numbers = self.particles.atomic_numbers
        if is_center is not None:
            is_added = is_center[shown.rows[start]]
        else:
            is_added = np.bincount(bond[found >= 0], minlength=len(network.pairs))[bond] == 0
            if numbers is not None:
                first, second = numbers[shown.rows[start]], numbers[ends.rows]
                is_added &= (POLARITY[first] <= POLARITY[second]) & ~IS_METAL[second]
        missing = np.flatnonzero(is_added & (found < 0))
        missing = missing[np.unique(_keys(ends)[missing], return_index=True)[1]]
        return shown.joined(Images(ends.rows[missing], ends.cells[missing]))

    def _vectors(self, network: Network) -> Reals:
        ends = self.positions(Images(network.pairs[:, 1], network.steps))
        ends -= self.particles.positions[network.pairs[:, 0]]
        return ends

    def _search(self, reach: float, find: Callable[[Indices, Reals], Indices]) -> Network:
        """Run a search for sorted pairs over the images near the cell, and keep each pair once."""
        images = Images(*images_within(self.places, self.cell, reach))
        found = find(images.rows, self.positions(images))
        found = found[found[:, 0] < len(self.places)]
        pairs, steps = images.rows[found], np.diff(images.cells[found], axis=1)[:, 0]
        is_forward = np.sign(steps) @ (4, 2, 1) > 0
        once = (pairs[:, 0] < pairs[:, 1]) | ((pairs[:, 0] == pairs[:, 1]) & is_forward)
        return Network(pairs[once], steps[once])

    def _molecules(self, network: Network) -> tuple[Indices, Indices]:
        """Each row's molecule, and the cell that puts the row beside the rest of it.

        Where bonds go on for ever, those to metals are cut, which frees ions such as carbonate.
        Each atom of what is still endless counts as a molecule.
        """
        pairs, steps = network
        numbers = self.particles.atomic_numbers
        is_metal = np.zeros(len(self.places), bool) if numbers is None else IS_METAL[numbers]
        molecule, cells = components(len(is_metal), pairs, steps)
        for is_weak in (is_metal, np.ones_like(is_metal)):
            is_open = (cells[pairs[:, 0]] + steps != cells[pairs[:, 1]]).any(axis=1)
            if is_open.any():
                is_endless = np.isin(molecule, molecule[pairs[is_open, 0]])
                is_kept = ~(is_endless & is_weak)[pairs].any(axis=1)
                pairs, steps = pairs[is_kept], steps[is_kept]
                molecule, cells = components(len(is_metal), pairs, steps)
        return molecule, cells


def bonds_among(shown: Images, network: Network) -> Indices:
    """The pairs of images that are bonded."""
    start, _, _, found = _follow(shown, network)
    return np.column_stack([start, found])[start < found] if len(start) else NO_BONDS


def _follow(shown: Images, network: Network) -> tuple[Indices, Indices, Images, Indices]:
    """For each bond of each image: the image, the bond, its far end, and the end's index or -1."""
    pairs, steps = both_ways(*network)
    start, bond = matches(shown.rows, pairs[:, 0])
    ends = Images(pairs[bond, 1], shown.cells[start] + steps[bond])
    known, wanted = np.split(_keys(shown.joined(ends)), [len(shown.rows)])
    found = np.full(len(start), -1)
    which, index = matches(wanted, known)
    found[which] = index
    return start, bond % max(len(network.pairs), 1), ends, found


def _keys(images: Images) -> Indices:
    """A number that is the same for equal images, and different for all others."""
    cells = images.cells - images.cells.min(axis=0, initial=0)
    shape = images.rows.max(initial=0) + 1, *(cells.max(axis=0, initial=0) + 1)
    return np.asarray(np.ravel_multi_index((images.rows, *cells.T), shape))
