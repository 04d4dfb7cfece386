"""The style "auto": what each field expects to see, and from where."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.cell import Reals, unit
from crt.chemistry.coordination import IS_METAL
from crt.chemistry.elements import VAN_DER_WAALS_RADII, is_one_of
from crt.chemistry.graphs import Mask
from crt.chemistry.neighbors import pairs_within
from crt.chemistry.polymers import ABSENT, CAP, WATER, Residues
from crt.chemistry.styles.subject import Subject

# The direction from the subject to the camera, and the direction that is up.
type View = tuple[tuple[float, ...], tuple[float, ...]]

# A shorter peptide is a small molecule, unless its side chains are missing.
_SHORTEST_CARTOON = 6
# In ångströms, and for an ion or a metal as a share of its van der Waals radius.
_LIGAND_RADIUS, _ION_SCALE, _LONGEST_ION_CONTACT = 0.3, 0.35, 3.5
_IS_COUNTERION = is_one_of("Li Na K Cs Cl")


def is_macromolecule(residues: Residues) -> bool:
    """Whether there is a protein or nucleic acid that is best drawn as a cartoon."""
    pieces = residues.pieces()[residues.in_polymer]
    is_trace = len(pieces) == np.count_nonzero(residues.in_polymer[residues.of_row])
    return len(pieces) > 0 and bool(is_trace or np.bincount(pieces).max() >= _SHORTEST_CARTOON)


def without_water(subject: Subject) -> Subject:
    """Leave out the water, unless there is nothing else."""
    residues = subject.particles.residues
    is_water = residues.named(WATER)[residues.of_row]
    if is_water.all() or not is_water.any():
        return subject
    return subject.selected(np.flatnonzero(~is_water))


def without_ligands(subject: Subject) -> Subject:
    """Keep the amino acids and nucleotides, if there are any, and otherwise all but the water."""
    residues = subject.particles.residues
    is_kept = residues.is_amino_acid | residues.is_nucleotide
    if not is_kept.any():
        return without_water(subject)
    return subject.selected(np.flatnonzero((is_kept | residues.named(CAP))[residues.of_row]))


def ligands(subject: Subject) -> Subject:
    """What a cartoon leaves out, but for water and the salt that is dissolved in it."""
    particles = subject.particles
    residues, numbers = particles.residues, particles.atomic_numbers
    is_solute = ~residues.named(WATER)[residues.of_row]
    is_fragment = residues.is_amino_acid & (residues.trace == ABSENT)
    is_protein = residues.in_polymer | residues.named(CAP) | is_fragment
    is_shown = is_solute & ~is_protein[residues.of_row]
    is_ion = (np.bincount(residues.of_row) == 1)[residues.of_row]
    if numbers is not None:
        is_salt = is_shown & is_ion & _IS_COUNTERION[numbers]
        is_shown &= ~is_salt | _are_near(particles.positions, is_salt, is_solute & ~is_salt)
        if subject.radius is None:
            is_ball = is_ion | IS_METAL[numbers]
            radii = np.where(is_ball, _ION_SCALE * VAN_DER_WAALS_RADII[numbers], _LIGAND_RADIUS)
            subject = replace(subject, radius=radii)
    shown = subject.selected(np.flatnonzero(is_shown))
    # Without the water between them, two ions could be taken for a molecule.
    pairs = shown.pairs()
    if subject.bonds is None and (are_ions := is_ion[is_shown][pairs].all(axis=1)).any():
        return replace(shown, bonds=pairs[~are_ions])
    return shown


def _are_near(positions: NDArray[Any], first: Mask, second: Mask) -> Mask:
    rows = np.flatnonzero(first), np.flatnonzero(second)
    is_near = np.zeros(len(positions), bool)
    is_near[pairs_within(positions, *rows, _LONGEST_ION_CONTACT)] = True
    return is_near


def broad_side(points: NDArray[Any]) -> View | None:
    """Look along the axis of least spread, with the axis of greatest spread level."""
    if len(points) < 2:
        return None
    axes = np.linalg.eigh(np.cov(points.T))[1].T
    # The sign of an eigenvector is arbitrary, and differs between machines.
    toward, up, right = axes * np.sign(axes @ (0.3, 0.5, 0.8) + 1e-9)[:, None]
    # A slight turn keeps the atoms of a symmetric molecule from hiding each other.
    return _view(toward + 0.2 * up + 0.15 * right, up)


def cell_view(cell: Reals) -> View | None:
    """The crystallographer's usual view: c upward, and a toward the viewer's left."""
    up = unit(cell[2])
    toward = unit(np.cross(cell[1], up))
    return _view(toward + 0.38 * np.cross(up, toward) + 0.3 * up, up) if toward.any() else None


def _view(toward: NDArray[Any], up: NDArray[Any]) -> View:
    return tuple(unit(toward).tolist()), tuple(up.tolist())
