"""Assigns helices and sheets from the backbone.

The rules are those of DSSP (Kabsch and Sander, Biopolymers 1983, 22, 2577). A chain of alpha
carbons alone has no hydrogen bonds to go by, and is judged by its distances.
"""

import itertools
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.cell import unit
from crt.chemistry.graphs import Indices, Mask, runs
from crt.chemistry.neighbors import pairs_within
from crt.chemistry.polymers import Residues

LOOP, HELIX, SHEET = range(3)
NAMES = np.array(["loop", "helix", "sheet"])

# Electrostatic energies are in kcal/mol, and lengths in ångströms.
_COUPLING, _WEAKEST_BOND, _LONGEST_BOND, _CARBONYL_LENGTH = 27.888, -0.5, 5.2, 1.23
# A chain is judged by its distances unless this share of its residues have a whole backbone.
_WHOLE_SHARE = 0.8
# For alpha carbons 2, 3 and 4 residues apart: the usual distance, and how far it may be off.
_HELIX_SPANS = ((5.5, 0.7), (5.3, 1.0), (6.4, 1.4))
_STRAND_SPANS = ((6.6, 0.7), (9.9, 1.1))
_STRAND_SPACING = 5.5


def secondary_structure(residues: Residues) -> Indices:
    """`LOOP`, `HELIX` or `SHEET` for each residue, from the column of that name if there is one."""
    given = residues.particles.columns.get("secondary_structure")
    if given is not None and given.ndim == 1:
        labels = given[residues.first_rows].astype(str)
        is_helix = np.isin(labels, ("helix", "H", "G", "I"))
        return np.select([is_helix, np.isin(labels, ("sheet", "E"))], [HELIX, SHEET], LOOP)
    is_protein = residues.in_polymer & residues.is_amino_acid
    n, c, o = _backbone(residues)
    is_whole = is_protein & np.isfinite(n + c + o).all(axis=1)
    pieces = residues.pieces()
    is_sparse = (np.bincount(pieces, is_whole) < _WHOLE_SHARE * np.bincount(pieces))[pieces]
    is_sparse &= is_protein
    bonds = _hydrogen_bonds(residues, is_whole, n, c, o)
    found = _from_hydrogen_bonds(bonds, pieces)
    if is_sparse.any():
        trace = residues.positions(np.where(is_sparse, residues.trace, -1))
        found[is_sparse] = _from_distances(trace, pieces)[is_sparse]
    return found


def _backbone(residues: Residues) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The places of each residue's N, C and O. A missing O is put in the plane of its peptide."""
    names = ("N",), ("CA",), ("C",), ("O", "O1", "OT1", "OC1")
    n, alpha, c, o = (residues.positions(residues.atom(*choices)) for choices in names)
    rows = np.flatnonzero(np.isnan(o[:, 0]) & residues.is_linked)
    outward = unit(c[rows] - alpha[rows]) + unit(c[rows] - n[rows + 1])
    o[rows] = c[rows] + _CARBONYL_LENGTH * unit(outward)
    return n, c, o


def _hydrogen_bonds(
    residues: Residues, is_whole: Mask, n: NDArray[Any], c: NDArray[Any], o: NDArray[Any]
) -> Indices:
    """Pairs of residues, in which the C=O of the first accepts the N-H of the second."""
    acceptors = np.flatnonzero(is_whole)
    has_hydrogen = np.roll(is_whole & residues.is_linked, 1) & ~residues.named(re.compile("PRO"))
    donors = np.flatnonzero(is_whole & has_hydrogen)
    ends, owners = np.concatenate([o[acceptors], n[donors]]), np.concatenate([acceptors, donors])
    oxygens, nitrogens = np.split(np.arange(len(ends)), [len(acceptors)])
    pairs = owners[pairs_within(ends, oxygens, nitrogens, _LONGEST_BOND)]
    i, j = pairs.T
    h = n[j] + unit(c[j - 1] - o[j - 1])
    with np.errstate(all="ignore"):  # Atoms in one place give NaN, which is no bond.
        spans = np.linalg.norm([o[i] - n[j], c[i] - h, o[i] - h, c[i] - n[j]], axis=2)
        energy = _COUPLING * ((1, 1, -1, -1) @ (1 / spans))
    return np.asarray(pairs[(energy < _WEAKEST_BOND) & (j != i) & (j != i + 1)])


def _from_hydrogen_bonds(bonds: Indices, pieces: Indices) -> Indices:
    found = np.full(len(pieces), LOOP)
    found[_ladders(bonds, pieces)] = SHEET
    i, j = bonds.T
    # Two turns in a row make a helix. An alpha helix outranks a sheet, and the other two do not.
    for pitch in (4, 3, 5):
        turns = i[(j - i == pitch) & (pieces[i] == pieces[j])]
        members = turns[np.isin(turns - 1, turns), None] + np.arange(pitch)
        if pitch != 4:
            blocks = found != LOOP if pitch == 3 else found == SHEET
            members = members[~blocks[members].any(axis=1)]
        found[members] = HELIX
    return found


def _ladders(bonds: Indices, pieces: Indices) -> Indices:
    """The residues in two or more bridges that follow on, directly or past a bulge."""
    stride = len(pieces) + 16
    a, b = bonds.T

    def has(pairs: tuple[Indices, Indices], i: Indices, j: Indices) -> Mask:
        return np.isin(i * stride + j, pairs[0] * stride + pairs[1])

    # Each kind of bridge is two hydrogen bonds, of which (a, b) is the first.
    parallel = np.column_stack([a + 1, b])[has((a, b), b, a + 2)]
    narrow, wide = bonds[has((a, b), b, a)], (bonds + np.array([1, -1]))[has((a, b), b - 2, a + 2)]
    members = [a[:0]]
    for bridges, direction in ((parallel, 1), (np.concatenate([narrow, wide]), -1)):
        i, j = np.sort(bridges, axis=1).T
        i, j = i[j - i > 2], j[j - i > 2]
        for di, dj in itertools.product(range(1, 6), repeat=2):
            if min(di, dj) <= 2:
                goes_on = has((i, j), i + di, j + direction * dj)
                for starts, step in ((i, di), (np.minimum(j, j + direction * dj), dj)):
                    starts = starts[goes_on]
                    starts = starts[pieces[starts] == pieces[starts + step]]
                    members.append(runs(starts, np.full(len(starts), step + 1)))
    return np.concatenate(members)


def _from_distances(trace: NDArray[Any], pieces: Indices) -> Indices:
    def windows(spans: tuple[tuple[float, float], ...]) -> Indices:
        """The runs of residues in which every distance is near its usual value."""
        size = len(spans) + 2
        members = np.arange(len(trace) - size + 1)[:, None] + np.arange(size)
        members = members[pieces[members[:, 0]] == pieces[members[:, -1]]]
        for step, (usual, tolerance) in enumerate(spans, 2):
            lengths = np.linalg.norm(trace[members[:, step:]] - trace[members[:, :-step]], axis=2)
            members = members[(np.abs(lengths - usual) < tolerance).all(axis=1)]
        return np.asarray(members)

    found = np.full(len(trace), LOOP)
    extended = np.unique(windows(_STRAND_SPANS)[:, 1:-1])
    each = np.arange(len(extended))
    near = extended[pairs_within(trace[extended], each, each, _STRAND_SPACING)]
    is_paired = np.zeros(len(trace), bool)
    is_paired[near[near[:, 1] - near[:, 0] > 2]] = True
    threes = np.flatnonzero(is_paired[:-2] & is_paired[1:-1] & is_paired[2:])
    found[threes[:, None] + np.arange(3)] = SHEET
    found[windows(_HELIX_SPANS)[:, 1:-1]] = HELIX
    return found
