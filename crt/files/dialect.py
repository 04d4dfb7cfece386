"""Finds how a text table is written from its first lines: the separator, and where rows start."""

import re
from collections import Counter

from crt.files.rows import cells, is_comment, is_number

_DELIMITERS = (";", "\t", "|", ",", None)
_NUMBER_IN_ANY_STYLE = re.compile(r"[-+\u2212(]?\d[\d.,\uff0e'\s]*[-)]?")
_GROUPED_NUMBER = re.compile(r"[-+]?\d+(,\d+)+(\.\d*)?")


def looks_numeric(cell: str) -> bool:
    """Whether a cell is meant as a number. A badly written one must not pass for a label."""
    return is_number(cell) or _NUMBER_IN_ANY_STYLE.fullmatch(cell) is not None


def find_delimiter(sample: list[str]) -> str | None:
    """The delimiter that gives most lines three numbers. None means blanks."""
    votes = Counter(
        next((d for d in _DELIMITERS if _splits_into_a_point(line, d)), "none") for line in sample
    )
    del votes["none"]
    if not votes:
        raise ValueError(
            "no line has three numbers; expected rows of x y z, separated by commas, semicolons, "
            "tabs or spaces"
        )
    delimiter = votes.most_common(1)[0][0]
    # Tabs typed by hand come in runs, to line the columns up.
    rows = [line for line in sample if _splits_into_a_point(line, delimiter)]
    if delimiter == "\t" and any("" in cells(row, "\t") for row in rows):
        counts = {_count_numbers(row, None) for row in rows}
        if len(counts) == 1 and all(len(row.split()) in counts for row in rows):
            return None
    return delimiter


def first_row(sample: list[str], delimiter: str | None) -> int:
    """Skip titles and headers, but never a line that could be a damaged row."""
    rows = [line for line in sample if _splits_into_a_point(line, delimiter)]
    typical = _are_numbers(rows[len(rows) // 2], delimiter)
    numeric = [column for column, is_one in enumerate(typical) if is_one]
    has_index = bool(cells(rows[len(rows) // 2], delimiter)[0])

    def is_data(line: str) -> bool:
        if is_comment(line) or (cells(line, delimiter)[:4] == ["", "0", "1", "2"] and has_index):
            return False
        row = _are_numbers(line, delimiter)
        found = sum(row[column] for column in numeric if column < len(row))
        has_one_bad_cell = len(row) == len(typical) and found == len(numeric) - 1
        return found >= 2 and (row[numeric[0]] or has_one_bad_cell)

    return next(index for index, line in enumerate(sample) if is_data(line))


def _are_numbers(line: str, delimiter: str | None) -> list[bool]:
    """Which cells are numbers, allowing for commas as decimal marks or between thousands."""
    return [
        is_number(cell.replace(",", ".")) or _GROUPED_NUMBER.fullmatch(cell) is not None
        for cell in cells(line, delimiter)
    ]


def _count_numbers(line: str, delimiter: str | None) -> int:
    return 0 if is_comment(line) else sum(_are_numbers(line, delimiter))


def _splits_into_a_point(line: str, delimiter: str | None) -> bool:
    return _count_numbers(line, delimiter) >= 3
