"""Turns rows of text into columns with NumPy, a block at a time, with errors that name the line."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The number of a block's first line in its file, and the text of its lines.
type Block = tuple[int, str]
type Columns = list[NDArray[Any]]

CHARACTERS_PER_BLOCK = 1 << 18
# This stands for a line break within a quoted cell, so that a row is always one line.
BREAK_IN_CELL = "\u2028"
# A spreadsheet's #N/A or #DIV/0! is a bad cell, not a comment.
_COMMENT = re.compile(r"\s*(//|%|#(?!N/A|[A-Z/0]+[!?]))")
_MISSING = ("", "na", "n/a", "#n/a", "null", "none", "-")
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])(?:[dD]|\*\^)(?=[-+]?\d+$)")


@dataclass(frozen=True)
class Layout:
    """How to read rows.

    Attributes
    ----------
    kinds
        For each column, `float`, `int`, or `object` for text. Other values widen the column.
    required
        The columns in which anything but a number is an error.
    delimiter
        What separates cells. None means blanks.
    is_ragged
        Whether rows may have further cells, which are ignored.
    """

    kinds: Sequence[type]
    required: Collection[int]
    delimiter: str | None = None
    is_ragged: bool = False

    def parse(self, blocks: Iterable[Block]) -> Columns:
        """Parse the blocks into one array for each column. Blank lines and comments are skipped."""
        pieces: list[Columns] = [[] for _ in self.kinds]
        for first, text in blocks:
            for piece, values in zip(pieces, self._parse_block(first, text), strict=True):
                piece.append(values)
        # Popping frees each column's pieces as soon as they are joined.
        return [_joined(pieces.pop(0), kind) for kind in self.kinds]

    def _parse_block(self, first: int, text: str) -> Columns:
        lines = text.split("\n")
        # A comment can pass for a row only if rows start with text.
        if self.kinds[0] is not object or not any(mark in text for mark in "#%/"):
            columns = self._parse_clean(lines)
            if columns is not None:
                return columns
        numbered = [pair for pair in numbered_lines(first, lines) if not is_comment(pair[1])]
        return self._parse_clean([line for _, line in numbered]) or self._parse_cells(numbered)

    def _parse_clean(self, lines: list[str]) -> Columns | None:
        """Parse at NumPy's speed, or give None if any row needs a closer look."""
        dtype = np.dtype([("", kind) for kind in self.kinds])
        if not any(map(str.strip, lines)):
            return [np.empty(0, str if kind is object else kind) for kind in self.kinds]
        try:
            table = np.loadtxt(
                lines,
                dtype,
                comments=None,
                delimiter=self.delimiter,
                quotechar='"',
                usecols=range(len(self.kinds)) if self.is_ragged else None,
                ndmin=1,
            )
        except ValueError, OverflowError:
            return None
        if len(table) < len(lines) - 1 and len(table) != len(lines) - lines.count(""):
            return None  # An unclosed quote may have swallowed rows.
        columns = (table[name] for name in dtype.names or ())
        return [_text(column) if column.dtype == object else column.copy() for column in columns]

    def _parse_cells(self, numbered: list[tuple[int, str]]) -> Columns:
        rows = [self._row(number, line) for number, line in numbered]
        columns = []
        for kind, texts in zip(self.kinds, zip(*rows, strict=True), strict=True):
            values = [np.nan if text.lower() in _MISSING else _number(text) for text in texts]
            is_text = kind is object or None in values
            columns.append(_text(np.array(texts, object)) if is_text else np.array(values))
        return columns

    def _row(self, number: int, line: str) -> list[str]:
        """One line's cells, checked, and padded or trimmed to the number of columns."""
        row, width = cells(line, self.delimiter), len(self.kinds)
        wanted = sum(kind is not object for kind in self.kinds)
        found = sum(map(is_number, row))
        # A label of several words or a trailing comma explains a spare cell, but a spare number
        # means that the columns have shifted.
        has_spare = len(row) > width and not self.is_ragged and found != wanted
        if has_spare or any(kind is not object for kind in self.kinds[len(row) :]):
            fault = "has a stray separator" if has_spare else "is cut short"
            raise ValueError(f"line {number} has {found} numbers, not {wanted}: it {fault}")
        for column in self.required:
            if _number(row[column]) is None:
                raise ValueError(
                    f"line {number}, column {column + 1}: expected a number such as -1234.5, with "
                    f"no thousands separator, but found {row[column][:40]!r}"
                )
        if len(row) > width and self.kinds[-1] is object and not self.is_ragged:
            row[width - 1] = " ".join(row[width - 1 :]).strip()
        return row[:width] + [""] * (width - len(row))


def _text(column: NDArray[Any]) -> NDArray[np.str_]:
    """Strip a column of Python strings, doing the work once for each distinct one."""
    texts = column.tolist()
    places = {text: place for place, text in enumerate(set(texts))}
    distinct = np.array([text.strip().replace(BREAK_IN_CELL, "\n") for text in places], str)
    return distinct[np.fromiter(map(places.__getitem__, texts), np.intp, len(texts))]


def _joined(pieces: Columns, kind: type) -> NDArray[Any]:
    if not pieces:
        return np.empty(0, str if kind is object else kind)
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def _number(text: str) -> float | None:
    text = _FORTRAN_EXPONENT.sub("e", text) if not is_number(text) else text
    return float(text) if is_number(text) else None


def numbered_lines(first: int, lines: Iterable[str]) -> list[tuple[int, str]]:
    """Number lines from `first`, leaving out those that hold only blanks and separators."""
    numbered = []
    for line in lines:
        if line.strip(' \t\n,;|"\x1a'):
            numbered.append((first, line.rstrip("\n ")))
        first += 1 + line.count(BREAK_IN_CELL)
    return numbered


def cells(line: str, delimiter: str | None) -> list[str]:
    """Split one line as `Layout` would."""
    if delimiter is None:
        line, delimiter = " ".join(line.split()), " "
    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def is_comment(line: str) -> bool:
    """Whether a line starts with ``#``, ``%`` or ``//``."""
    return _COMMENT.match(line) is not None


def is_number(text: str) -> bool:
    """Whether NumPy would read `text` as a number."""
    try:
        float(text)
    except ValueError:
        return False
    return text.isascii() and "_" not in text


def is_missing(text: str) -> bool:
    """Whether a cell is empty, or says that it has no value."""
    return text.lower() in _MISSING
