"""Groups atoms into residues, and residues into the strands of proteins and nucleic acids."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.elements import categories
from crt.chemistry.graphs import Indices, Mask
from crt.chemistry.naming import AMINO_ACID

if TYPE_CHECKING:
    from crt.chemistry.particles import Particles

NUCLEOTIDE = re.compile("[DR]?[ACGTUI][35N]?|ADE|CYT|GUA|THY|URA")
WATER = re.compile(r"HOH|DOD|H2O|WAT|SOL|TIP\w?|T[345]P|SPCE?|OPC|SWM4|P?W|WF")
# The groups that close a protein's ends in a simulation.
CAP = re.compile("ACE|NME|NMA|NH2|NHE")
_RESIDUE_COLUMNS = ("chain", "segment", "residue_id", "insertion_code", "residue")
# In ångströms: the longest bond from one residue to the next, and where its atoms are missing,
# the longest step between alpha carbons and between nucleotides.
_LONGEST_LINK, _LONGEST_PEPTIDE_STEP, _LONGEST_NUCLEOTIDE_STEP = 2.5, 4.5, 8.5
ABSENT = -1


class Residues:
    """The runs of rows that share a chain and a residue's name, number and insertion code.

    Attributes
    ----------
    of_row, first_rows
        Each row's residue, and each residue's first row.
    is_amino_acid, is_nucleotide
        By its name, or by its atoms if it is linked into a backbone, as a modified residue is.
    trace
        The row of the atom that a cartoon passes through, or `ABSENT`.
    is_linked
        Whether the backbone goes on to the next residue.
    in_polymer
        Whether it is linked to either neighbour.
    """

    def __init__(self, particles: Particles) -> None:
        self.particles, columns = particles, particles.columns
        is_first = np.arange(len(particles)) == 0
        for name in _RESIDUE_COLUMNS:
            if name in columns and columns[name].ndim == 1:
                is_first[1:] |= columns[name][1:] != columns[name][:-1]
        self.first_rows, self.of_row = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        names, self._name_of = categories(self._labels("name", slice(None)))
        self._names = [name.strip().replace("*", "'") for name in names]
        self._kinds, self._kind_of = categories(self._labels("residue", self.first_rows))

        is_amino_acid, is_nucleotide = self.named(AMINO_ACID), self.named(NUCLEOTIDE)
        alpha, nitrogen, carbon = self.atom("CA", "BB"), self.atom("N"), self.atom("C")
        sugar, phosphorus = self.atom("C3'", "C4'"), self.atom("P", "BB1")
        has_backbone = (np.minimum(nitrogen, carbon) >= 0) | self.named(re.compile("UNK|MSE"))
        # Where the alpha carbon is missing, one of its neighbours keeps the chain whole.
        alpha = np.where((alpha < 0) & is_amino_acid, np.maximum(nitrogen, carbon), alpha)
        is_peptide = (alpha >= 0) & (is_amino_acid | has_backbone)
        is_nucleic = ~is_peptide & ((sugar >= 0) | (is_nucleotide & (phosphorus >= 0)))
        nucleic_trace = np.where(sugar >= 0, sugar, phosphorus)
        self.trace = np.select([is_peptide, is_nucleic], [alpha, nucleic_trace], ABSENT)

        link = np.where(
            is_peptide[1:], self._gaps(carbon, nitrogen), self._gaps(self.atom("O3'"), phosphorus)
        )
        longest = np.where(is_peptide[1:], _LONGEST_PEPTIDE_STEP, _LONGEST_NUCLEOTIDE_STEP)
        step = self._gaps(self.trace, self.trace)
        chains = self._labels("chain", self.first_rows)
        self.is_linked = np.zeros(len(self), bool)
        self.is_linked[:-1] = (
            (is_peptide[1:] == is_peptide[:-1])
            & (chains[1:] == chains[:-1])
            & (step > 0)
            & np.where(np.isnan(link), step <= longest, link <= _LONGEST_LINK)
        )
        self.in_polymer = self.is_linked | np.roll(self.is_linked, 1)
        self.is_amino_acid = is_amino_acid | (is_peptide & self.in_polymer)
        self.is_nucleotide = is_nucleotide | (is_nucleic & self.in_polymer)

    def __len__(self) -> int:
        return len(self.first_rows)

    def named(self, pattern: re.Pattern[str]) -> Mask:
        """Whether each residue's name matches."""
        found = [bool(pattern.fullmatch(kind.strip().upper())) for kind in self._kinds]
        return np.asarray(np.array(found, bool)[self._kind_of])

    def atom(self, *names: str) -> Indices:
        """The row of each residue's first atom with the first of these names that it has."""
        found = np.full(len(self), ABSENT)
        for name in reversed(names):
            is_named = np.array([name == known for known in self._names], bool)
            rows = np.flatnonzero(is_named[self._name_of])[::-1]
            found[self.of_row[rows]] = rows
        return found

    def positions(self, rows: Indices) -> NDArray[np.float64]:
        """The positions of rows, with NaN for an absent atom."""
        found: NDArray[np.float64] = self.particles.positions[rows].astype(np.float64)
        found[rows == ABSENT] = np.nan
        return found

    def pieces(self) -> Indices:
        """A number for each residue, which goes up at each break in the backbone."""
        return np.asarray(np.cumsum(~np.roll(self.is_linked, 1)))

    def along_chains(self) -> NDArray[np.float64]:
        """From 0 at the start of each chain to 1 at its end, and NaN outside the polymers."""
        members = np.flatnonzero(self.in_polymer)
        chains = self._labels("chain", self.first_rows[members])
        starts = np.flatnonzero(np.append(True, chains[1:] != chains[:-1]))
        sizes = np.diff(starts, append=len(members))
        places = np.arange(len(members)) - np.repeat(starts, sizes)
        shares = np.full(len(self), np.nan)
        shares[members] = places / np.repeat(np.maximum(sizes - 1, 1), sizes)
        return shares

    def _labels(self, column: str, rows: Any) -> NDArray[np.str_]:
        values = self.particles.columns.get(column)
        if values is None or values.ndim != 1:
            values = np.full(len(self.particles), "")
        return np.asarray(values[rows], str)

    def _gaps(self, first: Indices, second: Indices) -> NDArray[np.float64]:
        """The distance from an atom of each residue to an atom of the next."""
        steps = self.positions(second[1:]) - self.positions(first[:-1])
        return np.asarray(np.linalg.norm(steps, axis=1))
