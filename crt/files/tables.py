"""Point clouds from text tables, as programs, people and spreadsheets write them."""

from __future__ import annotations

import re
from collections import Counter

from crt.files.clouds import cloud, cloud_from_columns
from crt.files.columns import Rows, cells, is_number
from crt.files.source import Source
from crt.scene.shapes.group import Group

_DELIMITERS = (";", "\t", "|", ",", None)
_LINES_SAMPLED = 200
_POSITION_NAMES = (
    ("x", "y", "z"),
    ("easting", "northing", "elevation"),
    ("easting", "northing", "height"),
    ("0", "1", "2"),  # pandas, after an index column.
)
_COLOR_NAMES = (("r", "g", "b"), ("red", "green", "blue"), ("rf", "gf", "bf"))
_ROW_NUMBERS = ("", "id", "index")
_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]")
_AROUND_A_NAME = re.compile(
    r"^(pos|position|points?|coords?|colou?r)[ _.:]*|[ _.-]*(pos|position|coord|coordinate|m|mm)$"
)
# A spreadsheet's #N/A or #DIV/0! is a bad cell, not a comment.
_COMMENT = re.compile(r"\s*(//|%|#(?!N/A|[A-Z/0]+[!?]))")
_NUMBER_IN_ANY_STYLE = re.compile(r"[-+\u2212(]?\d[\d.,\uff0e'\s]*[-)]?")


def read_table(source: Source) -> Group:
    """Read ``x y z [r g b]`` rows. A header, if there is one, says which column is which."""
    with source.open_text() as text:
        lines = [
            (number, line.rstrip())
            for number, line in enumerate(text, 1)
            if line.strip(' \t\n,;|"')
        ]
    delimiter = _delimiter([line for _, line in lines[:_LINES_SAMPLED]])
    start = _first_data_line(lines, delimiter)
    body = Rows.of((pair for pair in lines[start:] if not _is_comment(pair[1])), delimiter)
    above = [line for _, line in lines[:start]]
    _check_announced_count(above, len(body.lines))
    _check_widths(body)

    position_columns, color_columns = _columns(above, body)
    body = _with_decimal_points(body, position_columns + (color_columns or []))
    if color_columns is None:
        return cloud_from_columns(body.numbers(position_columns))
    values = body.numbers(position_columns + color_columns)
    return cloud(values[:, :3], values[:, 3:] if color_columns else None)


def _is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def _values(line: str, delimiter: str | None) -> list[str]:
    """The cells of a line, with any decimal commas as points."""
    return cells(line if delimiter == "," else line.replace(",", "."), delimiter)


def _count_numbers(line: str, delimiter: str | None) -> int:
    return 0 if _is_comment(line) else sum(map(is_number, _values(line, delimiter)))


def _delimiter(sample: list[str]) -> str | None:
    """The delimiter that gives most lines three numbers."""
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


def _splits_into_a_point(line: str, delimiter: str | None) -> bool:
    return _count_numbers(line, delimiter) >= 3


def _first_data_line(lines: list[tuple[int, str]], delimiter: str | None) -> int:
    """Skip titles and headers, but never a line that could be a damaged row."""
    sample = [line for _, line in lines[:_LINES_SAMPLED]]
    rows = [line for line in sample if _splits_into_a_point(line, delimiter)]
    typical = _values(rows[len(rows) // 2], delimiter)
    numeric = [column for column, cell in enumerate(typical) if is_number(cell)]

    def is_data(line: str) -> bool:
        row = _values(line, delimiter)
        if _is_comment(line) or (row[:4] == ["", "0", "1", "2"] and typical[0]):
            return False
        found = sum(is_number(row[column]) for column in numeric if column < len(row))
        has_one_bad_cell = len(row) == len(typical) and found == len(numeric) - 1
        return found >= 2 and (is_number(row[numeric[0]]) or has_one_bad_cell)

    return next(index for index, line in enumerate(sample) if is_data(line))


def _check_announced_count(above: list[str], count: int) -> None:
    """Scanners put the number of points alone on the first line."""
    if len(above) == 1 and above[0].strip().isdecimal() and int(above[0]) > count:
        raise ValueError(
            f"the file is cut short: its first line announces {int(above[0])} points "
            f"and it has {count}"
        )


def _check_widths(body: Rows) -> None:
    """Refuse a row with cells to spare, since a stray separator shifts its columns."""

    def width(line: str) -> int:
        return len(cells(line, body.delimiter) if '"' in line else line.split(body.delimiter))

    first = width(body.lines[0])
    for number, line in zip(body.line_numbers, body.lines, strict=True):
        if width(line) != first:  # Which labels of several words, or trailing commas, may explain.
            found, expected = (_count_numbers(row, body.delimiter) for row in (line, body.lines[0]))
            if found != expected:
                raise ValueError(
                    f"line {number} has {found} numbers but line {body.line_numbers[0]} has "
                    f"{expected}; a row is cut short or has a stray separator"
                )


def _columns(above: list[str], body: Rows) -> tuple[list[int], list[int] | None]:
    """Find the columns of position and colour.

    With no header to go by, this gives every numeric column, and None for the colour.
    """
    rows = [cells(line, body.delimiter) for line in body.lines[:_LINES_SAMPLED]]
    # A column of badly written numbers must be reported, not passed over as one of labels.
    numeric = sorted(
        {
            column
            for row in rows
            for column, cell in enumerate(row)
            if is_number(cell) or _NUMBER_IN_ANY_STYLE.fullmatch(cell)
        }
    )
    for line in reversed(above):
        names = _names(line, body.delimiter)
        position = _find(names, _POSITION_NAMES)
        if position and len(names) > numeric[-1]:
            return position, _find(names, _COLOR_NAMES)
        if position and not _is_comment(line):
            raise ValueError(
                f"the header names {len(names)} columns but the rows have {numeric[-1] + 1}; "
                "name every column, and do not use commas both between and within numbers"
            )

    names = _names(above[-1], body.delimiter) if above and body.delimiter else []
    has_header = len(names) == len(rows[0]) and all(names[1:])
    named = [column for column in numeric if not has_header or names[column] not in _ROW_NUMBERS]
    if len(named) < 3:
        raise ValueError("the table has fewer than three columns of coordinates")
    return (named[:3], _find(names, _COLOR_NAMES)) if has_header else (numeric, None)


def _names(line: str, delimiter: str | None) -> list[str]:
    line = _UNIT.sub("", line.lower()).lstrip("#/% ")
    return [_AROUND_A_NAME.sub("", name) or name for name in cells(line, delimiter)]


def _find(names: list[str], spellings: tuple[tuple[str, str, str], ...]) -> list[int]:
    for spelling in spellings:
        if all(name in names for name in spelling):
            return [names.index(name) for name in spelling]
    return []


def _with_decimal_points(body: Rows, columns: list[int]) -> Rows:
    """Read commas in numbers as decimal marks, unless points are in use too."""
    if body.delimiter == "," or not any("," in line for line in body.lines):
        return body
    if any("." in line for line in body.lines):
        first_with: dict[str, str] = {}
        for number, line in zip(body.line_numbers, body.lines, strict=True):
            row = cells(line, body.delimiter)
            for cell in (row[column] for column in columns if column < len(row)):
                for mark in set(cell) & set(",."):
                    first_with.setdefault(mark, f"{cell!r} on line {number}")
            if len(first_with) == 2:
                raise ValueError(
                    f"numbers use both commas ({first_with[',']}) and points "
                    f"({first_with['.']}); keep one decimal mark and no thousands separator"
                )
    return Rows(body.line_numbers, [line.replace(",", ".") for line in body.lines], body.delimiter)
