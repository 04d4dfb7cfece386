"""The formats that ASE parses: POSCAR, XDATCAR, LAMMPS data and ASE's own trajectories."""

import io
import re
from functools import partial

import numpy as np

from crt.chemistry.graphs import distinct_pairs
from crt.chemistry.particles import Particles
from crt.extras import require
from crt.files.lines import Lines, Rows
from crt.files.source import CutShortError, Frames, Source

# A mass names an element if it is this close to the element's, in daltons plus a share of itself.
# CH2 as a united atom is then just too heavy for nitrogen.
_MASS_TOLERANCE, _MASS_SHARE = 0.011, 0.0005
# A title, a scale, three edges, the elements and their counts.
_XDATCAR_HEADER_LINES = 7


def read_poscar(source: Source) -> Particles:
    """Read VASP's POSCAR or CONTCAR."""
    with source.open_text() as file:
        return parse_poscar(file.read())


def xdatcar_frames(source: Source) -> Frames:
    """Split VASP's XDATCAR, in which a frame repeats the header only if the cell may change."""

    def parse(header: str, rows: Rows) -> Particles:
        text = "".join(text for _, text in rows)
        return parse_poscar(f"{header}Direct\n{text}").replaced(crystal=False)

    with source.open_text() as file:
        lines = Lines(file)
        header: list[str] = []
        while line := lines.take():
            if not (header and line.lstrip().lower().startswith("direct")):
                header = [line, *(lines.take() for _ in range(_XDATCAR_HEADER_LINES - 1))]
                if not lines.take():
                    if "".join(header).isspace():
                        return
                    raise CutShortError("the file is cut short: a frame has no positions")
            counts = header[-1].split()
            if not (counts and all(map(str.isdecimal, counts))):
                raise ValueError(f"expected the counts of atoms, found {header[-1].strip()[:40]!r}")
            yield partial(parse, "".join(header), lines.take_rows(sum(map(int, counts)), 3))


def parse_poscar(text: str) -> Particles:
    """Parse the text of a POSCAR, with which VASP's grids also start."""
    # Without symbols, ASE would guess from the title or look for other files.
    sixth = "".join(text.split("\n", 6)[5:6]).split()
    if sixth and sixth[0].isdecimal():
        lines = text.split("\n")
        title = lines[0].split()[: len(sixth)]
        if len(title) < len(sixth) or not set(title) <= set(
            require("ase.data", "ase").atomic_numbers
        ):
            raise ValueError("the file names no elements; add a line of symbols above the counts")
        text = "\n".join([*lines[:5], " ".join(title), *lines[5:]])
    try:
        atoms = require("ase.io.vasp", "ase").read_vasp(io.StringIO(text))
    except ValueError as error:
        raise ValueError(f"the file is damaged, cut short or not a POSCAR ({error})") from error
    return Particles.from_ase(atoms).replaced(crystal=True)


def read_lammps_data(source: Source) -> Particles:
    """Read a LAMMPS data file, sorted by id. It has elements if each mass is an element's."""
    with source.open_text() as file:
        text = file.read()
    if not re.search(r"(?m)^\s*Atoms\b", text):
        raise ValueError("the file is cut short or not LAMMPS data: it has no 'Atoms' section")
    # ASE allocates for as many atoms as the header announces.
    if (count := re.search(r"(?m)^\s*(\d+)\s+atoms\b", text)) and int(count[1]) > text.count("\n"):
        raise ValueError(f"the file is cut short: it announces {count[1]} atoms")
    read = require("ase.io.lammpsdata", "ase").read_lammps_data
    atoms = read(io.StringIO(text), read_image_flags=False)
    found = Particles.from_ase(atoms)
    renamed = {"masses": "mass", "mol-id": "mol", "initial_charges": "q"}
    columns = {renamed.get(n, n): v for n, v in found.columns.items() if n != "mmcharges"}
    if not _masses_name_elements(columns.get("mass"), atoms.numbers):
        del columns["element"]

    # ASE lists each atom's partners as "3(1),7(2)", and leaves out a rectangular box's corner.
    partners = enumerate(atoms.arrays.get("bonds", ()))
    pairs = [(row, int(other)) for row, text in partners for other in re.findall(r"(\d+)\(", text)]
    announced = re.search(r"(?m)^\s*(\d+)\s+bonds\b", text)
    if announced and len(pairs) < int(announced[1]):
        raise ValueError(
            f"the file is cut short: it announces {announced[1]} bonds and has {len(pairs)}"
        )
    lows = [re.search(rf"(?m)^\s*(\S+)\s+\S+\s+{axis}lo\s+{axis}hi", text) for axis in "xyz"]
    origin = [
        float(low[1]) if low else given for low, given in zip(lows, found.origin, strict=True)
    ]
    bonds = distinct_pairs(np.array(pairs)) if pairs else None
    return found.replaced(columns=columns, bonds=bonds, origin=np.array(origin))


def _masses_name_elements(masses: np.ndarray | None, numbers: np.ndarray) -> bool:
    """Reduced units make every mass 1, which is not hydrogen."""
    if masses is None or np.allclose(masses, 1, atol=1e-4):
        return False
    standard = require("ase.data", "ase").atomic_masses[numbers]
    return bool(np.allclose(masses, standard, _MASS_SHARE, _MASS_TOLERANCE))


def traj_frames(source: Source) -> Frames:
    """Give the frames of an ASE trajectory. The old, pickled kind is refused."""
    path = source.plain_path()
    with path.open("rb") as file:
        if file.read(8) not in (b"- of Ulm", b"AFFormat"):
            raise ValueError("the file is not an ASE trajectory, or is of the old, pickled kind")
    reader = require("ase.io.trajectory", "ase").TrajectoryReader(str(path))
    source.resources.callback(reader.close)

    def parse(index: int) -> Particles:
        return Particles.from_ase(reader[index])

    yield from (partial(parse, index) for index in range(len(reader)))
