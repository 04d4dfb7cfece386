"""The text grids of electronic structure programs: Gaussian cube files and VASP's CHGCAR.

NumPy reads the numbers. ASE's readers refuse cubes in ångströms or with several orbitals, and hold
each value as a Python object.
"""

import itertools
import math
import re
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.particles import Particles
from crt.files.ase_formats import parse_poscar
from crt.files.grid import Grid, check_shape
from crt.files.lines import Lines
from crt.files.rows import Layout, is_number
from crt.files.source import CutShortError, Frames, Source

_BOHR = 0.529177210544  # in ångströms (CODATA 2022)
_NUMBERS_PER_BLOCK = 50_000
# Fortran may write D for E, leave it out of a three-digit exponent, or let numbers touch.
_ODD_EXPONENT = re.compile(r"(?<=\d)(?:[dD]|(?=[-+]\d{3}(?![\d.])))")
_TOUCHING_SIGN = re.compile(r"(?<=\d)(?=-)")
_LAST_EXPONENT = re.compile(r"\S[-+]\d\d+\s*$")
# A POSCAR has a title, a scale, three edges, the counts and a mode before its positions.
_LEAST_POSCAR_LINES = 7
# VASP multiplies densities by the cell's volume, but not the fields in these files.
_UNSCALED_LABELS = {"locpot": "potential (eV)", "elfcar": "electron localisation"}


def cube_frames(source: Source) -> Frames:
    """Give each field of a cube file as a frame. Lengths become ångströms, and values stay."""
    with source.open_text() as text:
        lines = Lines(text)
        lines.take(), lines.take()  # two lines of comments
        head, *axes = (_header_row(lines) for _ in range(4))
        shape = [abs(int(axis[0])) for axis in axes]
        check_shape(shape)
        # A negative count of nodes means ångströms, and one of atoms a list of orbitals.
        scale = 1 if axes[0][0] < 0 else _BOHR
        rows = lines.take_rows(abs(int(head[0])), 5)
        numbers, _, *xyz = Layout([float] * 5, range(5)).parse(rows)
        atoms = Particles(scale * np.column_stack(xyz), element=numbers.astype(int))
        count = int(head[4]) if head[4:] else 1
        if head[0] < 0:
            count, *orbitals = map(int, lines.take_filled().split())
            _take_numbers(lines, count - len(orbitals))
        values = _take_numbers(lines, math.prod(shape) * max(count, 1)).reshape(*shape, -1)
        if lines.take_filled().strip("\x1a \n"):
            raise ValueError(f"line {lines.number} comes after the last value of the grid")
    spacing, origin = scale * np.array([axis[1:4] for axis in axes]), scale * np.array(head[1:4])
    for field in np.moveaxis(values, 3, 0):
        yield partial(Grid, field, spacing, origin, atoms=atoms or None, unit="Å")


def _header_row(lines: Lines) -> list[float]:
    words = lines.take_filled().split()
    if len(words) < 4 or not all(map(is_number, words)):
        raise ValueError(
            f"the file is cut short or not a cube: line {lines.number} is not a count and x y z"
        )
    return list(map(float, words))


def chgcar_frames(source: Source) -> Frames:
    """Give each block of a CHGCAR or its kin as a frame: the total, and then any spin density."""
    name = source.name.name.lower()
    label = next((label for key, label in _UNSCALED_LABELS.items() if key in name), None)
    with source.open_text() as text:
        lines = Lines(text)
        header, sizes = _vasp_header(lines)
        if not sizes:
            raise ValueError("the file is cut short or not a CHGCAR: no grid follows the atoms")
        shape = list(map(int, sizes))
        check_shape(shape)
        while True:
            values = _take_numbers(lines, math.prod(shape)).reshape(shape[::-1]).T
            yield partial(_vasp_grid, "".join(header), values, label)
            # What lies before the next block is augmentation charges, or the atoms' next step.
            between: deque[str] = deque(maxlen=len(header) + 1)
            while (line := lines.take()).split() != sizes:
                if not line:
                    return
                between.append(line)
            if list(between)[:2] == header[:2]:
                header = list(between)[:-1]


def has_grid(source: Source) -> bool:
    """Whether one of VASP's files goes on from its atoms to a grid."""
    with source.open_text() as text:
        return bool(_vasp_header(Lines(text))[1])


def _vasp_header(lines: Lines) -> tuple[list[str], list[str]]:
    """The lines of the POSCAR, and the three sizes of the grid after it, if there is one."""
    header = [lines.take() for _ in range(_LEAST_POSCAR_LINES)]
    header += itertools.takewhile(str.strip, iter(lines.take, ""))
    sizes = lines.take_filled().split()
    is_grid = len(sizes) == 3 and all(size.isdecimal() and int(size) for size in sizes)
    return header, sizes if is_grid else []


def _vasp_grid(header: str, values: NDArray[Any], label: str | None) -> Grid:
    atoms = parse_poscar(header)
    assert atoms.cell is not None
    if label is None:
        values /= abs(np.linalg.det(atoms.cell))
    spacing = atoms.cell / np.array(values.shape)[:, None]
    label = label or "density (e/Å³)"
    return Grid(values, spacing, atoms=atoms, periodic=True, unit="Å", label=label)


def _take_numbers(lines: Lines, count: int) -> NDArray[np.float32]:
    """Read `count` numbers that end with a line. Memory follows the file, not `count`."""
    pieces, missing, width, first = [np.empty(0, np.float32)], count, 0, ""
    while missing > 0:
        # The first line is a full one, so it says how many lines can be taken with no overshoot.
        wanted = max(min(missing, _NUMBERS_PER_BLOCK) // width, 1) if width else 1
        block = list(itertools.islice(lines.text, wanted))
        if not block or _is_cut(block[-1], first):
            raise CutShortError(f"the file is cut short: it announces {count:,} values")
        pieces.append(_parse_numbers(block, lines.number + 1))
        lines.number += len(block)
        missing -= len(pieces[-1])
        if not width:
            width, first = len(pieces[-1]), block[0]
    if missing < 0 < count:
        raise ValueError(f"by line {lines.number} there are more than the {count:,} values due")
    return np.concatenate(pieces)


def _is_cut(line: str, first: str) -> bool:
    """Whether a line with no line end lacks the closing exponent that the `first` line has."""
    if line.endswith("\n") or not _LAST_EXPONENT.search(first):
        return False
    return not _LAST_EXPONENT.search(line)


def _parse_numbers(block: list[str], first: int) -> NDArray[np.float32]:
    text = "".join(block).replace("\n", " ")
    if text.strip():
        with suppress(ValueError):
            return np.loadtxt([text], np.float32, comments=None, ndmin=1)
    numbers = []
    for number, line in enumerate(block, first):
        for word in _TOUCHING_SIGN.sub(" ", _ODD_EXPONENT.sub("e", line)).split():
            if not is_number(word):
                raise ValueError(f"line {number}: expected a number, found {word[:40]!r}")
            numbers.append(float(word))
    return np.array(numbers, np.float32)
