"""Rows of text to arrays, by NumPy, with errors that name the line."""

from __future__ import annotations

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

NumberedLines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Rows:
    """Lines of a file, their line numbers, and what separates their cells (None: blanks)."""

    line_numbers: Sequence[int]
    lines: Sequence[str]
    delimiter: str | None = None

    @classmethod
    def of(cls, numbered: Iterable[tuple[int, str]], delimiter: str | None = None) -> Rows:
        """Collect ``(line number, line)`` pairs."""
        pairs = list(numbered)
        return cls([number for number, _ in pairs], [line for _, line in pairs], delimiter)

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """Parse these columns as finite numbers, giving ``(rows, columns)``."""
        try:
            values = self._parse(columns, np.float64)
        except ValueError:
            self._raise_for_first_bad_cell(columns)
            raise
        if not np.isfinite(values).all():
            self._raise_for_first_bad_cell(columns)
        return values

    def words(self, column: int) -> NDArray[np.str_]:
        """Return one column as text."""
        try:
            return self._parse([column], object)[:, 0].astype(str)
        except ValueError:
            for number, line in zip(self.line_numbers, self.lines, strict=True):
                self._cell(number, line, column)
            raise

    def _parse(self, columns: Sequence[int], dtype: type) -> NDArray[Any]:
        if not self.lines:
            return np.empty((0, len(columns)), dtype)
        return np.loadtxt(
            self.lines,
            dtype,
            comments=None,
            delimiter=self.delimiter,
            quotechar='"',
            usecols=columns,
            ndmin=2,
        )

    def _cell(self, number: int, line: str, column: int) -> str:
        row = cells(line, self.delimiter)
        if column >= len(row):
            raise ValueError(f"line {number} is cut short: it has no column {column + 1}")
        return row[column]

    def _raise_for_first_bad_cell(self, columns: Sequence[int]) -> None:
        for number, line in zip(self.line_numbers, self.lines, strict=True):
            for column in columns:
                cell = self._cell(number, line, column)
                if not is_number(cell) or not np.isfinite(float(cell)):
                    raise ValueError(
                        f"line {number}, column {column + 1}: expected a finite number such as "
                        f"-1234.5, found {cell[:40]!r}"
                    )


def cells(line: str, delimiter: str | None) -> list[str]:
    """Split one line as `Rows` would."""
    if delimiter is None:
        line, delimiter = " ".join(line.split()), " "
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]


def is_number(text: str) -> bool:
    """Whether NumPy would read `text` as a number."""
    try:
        float(text)
    except ValueError:
        return False
    return text.isascii() and "_" not in text


def filled(lines: NumberedLines) -> NumberedLines:
    """Skip blank lines, taking no more from `lines` than is asked for."""
    return (numbered for numbered in lines if numbered[1].strip())


def atom_count(number: int, line: str) -> int:
    """Parse a line that gives the number of atoms."""
    if not line.strip().isdecimal():
        raise ValueError(f"line {number}: expected a number of atoms, found {line.strip()[:40]!r}")
    return int(line)


def atom_rows(lines: NumberedLines, count: int) -> tuple[Rows, tuple[int, str] | None]:
    """Take a frame's `count` rows, and the line that starts the next frame if there is one.

    Memory follows the file, whatever `count` claims.
    """
    rows = Rows.of(itertools.islice(filled(lines), min(count, 2**62)))
    if len(rows.lines) < count:
        raise ValueError(
            f"the file is cut short: a frame announces {count} atoms and has {len(rows.lines)}"
        )
    following = next(filled(lines), None)
    if following and len(following[1].split()) > 1 and "ITEM:" not in following[1]:
        raise ValueError(
            f"line {following[0]} follows a frame that announces only {count} atoms; "
            "correct the count or remove the line"
        )
    return rows, following
