"""Point clouds from text tables, as programs, people and spreadsheets write them."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TextIO

import numpy as np

from crt.chemistry.particles import Particles
from crt.files import headers
from crt.files.atoms import Named
from crt.files.clouds import check_not_transposed, cloud, in_metres, unnamed_color
from crt.files.dialect import find_delimiter, first_row, looks_numeric
from crt.files.rows import (
    BREAK_IN_CELL,
    CHARACTERS_PER_BLOCK,
    Block,
    Layout,
    cells,
    is_comment,
    is_missing,
    numbered_lines,
)
from crt.files.source import Source

_LINES_SAMPLED = 200
_MAX_LINES_IN_A_CELL = 100
_QUOTED_CELL = re.compile(r'(?<![^,;\t|\n ])"(?:[^"]|"")*"(?![^,;\t|\n ])')
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_TRUE, _FALSE = ("True", "TRUE", "true"), ("False", "FALSE", "false")
# The columns that an extension implies, by their number.
_IMPLIED_NAMES = {
    (".pts", 4): "x y z intensity",
    (".pts", 7): "x y z intensity r g b",
    (".xyzn", 6): "x y z nx ny nz",
    (".xyzrgb", 6): "x y z r g b",
}


def read_table(source: Source) -> Particles:
    """Read rows of points. A header, if there is one, says which column is which."""
    with source.open_text() as text:
        blocks = _blocks(text)
        head = next((block for block in blocks if block[1].strip()), (1, ""))
        lines = head[1].split("\n")
        sample = _sample(head[0], lines)
        delimiter = find_delimiter([line for _, line in sample])
        start = first_row([line for _, line in sample], delimiter)
        above = [line for _, line in sample[:start]]
        rows = [cells(line, delimiter) for _, line in sample[start:] if not is_comment(line)]
        names, is_named, is_ragged = _names(source, above, rows, delimiter)

        if not is_named:
            check_not_transposed(len(rows), len(names))
        numeric = [name for place, name in enumerate(names) if _is_numeric(rows, place)]
        axes = _axes(source, names, numeric) if is_named else _unnamed_axes(numeric, rows)
        kinds = [float if name in numeric or name in axes else object for name in names]
        layout = Layout(kinds, [names.index(name) for name in axes], delimiter, is_ragged)
        skipped = next(i for i, line in enumerate(lines) if line.rstrip(" ") == sample[start][1])
        body = itertools.chain([(sample[start][0], "\n".join(lines[skipped:]))], blocks)
        columns = dict(zip(names, layout.parse(_with_decimal_points(body, layout)), strict=True))

    _check_announced_count(above, len(columns[axes[0]]))
    _drop_totals(source, columns)
    _tidy(columns, axes, rows)
    numeric = [name for name in numeric if columns[name].dtype.kind != "U"]
    rgb = headers.color_names(numeric) if is_named else unnamed_color(columns, numeric)
    points = cloud(columns, axes, rgb)
    return in_metres(points) if headers.is_longitude(axes[0]) else points


def _blocks(text: TextIO) -> Iterator[Block]:
    """Whole rows, a block at a time, with each on one line even if a quoted cell has several."""
    number = 1
    while block := text.read(CHARACTERS_PER_BLOCK) + text.readline():
        has_quotes = '"' in block
        for _ in range(_MAX_LINES_IN_A_CELL):
            if not has_quotes or block.count('"') % 2 == 0:
                break
            block += text.readline()
        first, number = number, number + block.count("\n")
        if has_quotes and any(line.count('"') % 2 for line in block.split("\n")):
            block = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", BREAK_IN_CELL), block)
        yield first, block


def _sample(first: int, lines: list[str]) -> list[tuple[int, str]]:
    """The first lines that are not blank, however many comments come before the rows."""
    comments = sum(1 for _ in itertools.takewhile(lambda s: not s or is_comment(s), lines))
    return numbered_lines(first, lines[: comments + 10 * _LINES_SAMPLED])[
        : comments + _LINES_SAMPLED
    ]


def _is_numeric(rows: list[list[str]], place: int) -> bool:
    filled = [row[place] for row in rows if place < len(row) and not is_missing(row[place])]
    return 2 * sum(map(looks_numeric, filled)) >= max(len(filled), 1)


def _names(
    source: Source, above: list[str], rows: list[list[str]], delimiter: str | None
) -> tuple[list[str], bool, bool]:
    """The columns' names, whether anyone gave them, and whether rows end in a ragged list."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if source.columns:
        return headers.unique_names(source.columns, width), True, False
    filled = max((place + 1 for place in range(width) if _is_numeric(rows, place)), default=0)
    for line in reversed(above):
        # COLMAP describes its rows in a comment with commas, and ends them with a list.
        text, is_list, _ = line.lstrip("#/% ").partition("[]")
        for separator in (delimiter, ",", None):
            names = cells(text if separator else headers.without_units(text), separator)
            names = names[:-1] if is_list else names
            if not headers.position_names(names):
                continue
            if (is_list and len(names) <= width) or len(names) >= filled:
                count = len(names) if is_list else max(width, len(names))
                return headers.unique_names(names, count), True, bool(is_list)
            if len(names) == width - 1 and delimiter != "," and _starts_with_index(rows):
                source.warn("the first column is taken for the rows' numbers, as it has no name")
                return headers.unique_names(["index", *names], width), True, False
            if not is_comment(line):
                raise ValueError(
                    f"the header names {len(names)} columns but the rows have {filled}; name "
                    "every column, and do not use commas both between and within numbers"
                )
    names = cells(above[-1].lstrip("#/% "), delimiter) if above else []
    # Between blanks, the words of a title could pass for names, but seldom start with 'id'.
    is_header = len(names) == width and all(names[1:])
    if is_header and (delimiter or headers.is_row_number(names[0])):
        return headers.unique_names([names[0] or "index", *names[1:]], width), True, False
    if implied := _IMPLIED_NAMES.get((source.suffix, width)):
        return implied.split(), True, False
    return headers.unique_names((), width), False, False


def _starts_with_index(rows: list[list[str]]) -> bool:
    """R's ``write.table`` and pandas' ``to_string`` number the rows, with no name in the header."""
    firsts = [row[0] for row in rows]
    is_whole = len(firsts) > 2 and all(map(str.isdecimal, firsts))
    return is_whole and all(a < b for a, b in itertools.pairwise(map(int, firsts)))


def _axes(source: Source, names: list[str], numeric: list[str]) -> list[str]:
    """The columns of the position, in a table whose columns have names."""
    if axes := headers.position_names(names):
        return axes
    plane = headers.plane_names(numeric)
    if source.columns:
        if plane:
            return plane
        raise ValueError(f"columns must name x, y and z, but has only {' '.join(source.columns)!r}")
    rgb = headers.color_names(numeric)
    others = [name for name in numeric if not headers.is_row_number(name) and name not in rgb]
    if plane:
        heights = [name for name in others if name not in plane]
        if len(heights) > 1:
            source.warn(
                "no column is named z, so the points lie in a plane; to give them a height, name "
                "all columns with an argument such as columns='id x y z'"
            )
        return plane + heights if len(heights) == 1 else plane
    if len(others) < 3:
        raise ValueError(
            f"the header {', '.join(names)!r} has fewer than three columns of coordinates; if it "
            "has three, say which with an argument such as columns='x y z'"
        )
    if len(others) > 3:
        source.warn(
            f"no columns are named x, y and z, so {', '.join(others[:3])} are taken for them; to "
            "choose others, name them all with an argument such as columns='id x y z'"
        )
    return others[:3]


def _unnamed_axes(numeric: list[str], rows: list[list[str]]) -> list[str]:
    """The first three numeric columns, unless the first might be a point's number."""
    if len(numeric) < 3:
        raise ValueError("the table has fewer than three columns of coordinates")
    places = [int(name.removeprefix("column_")) - 1 for name in numeric[:4]]
    first, *others = ([row[place] for row in rows if place < len(row)] for place in places)
    if len(others) == 3 and len(first) > 1 and all(map(str.isdecimal, first)):
        steps = {int(b) - int(a) for a, b in itertools.pairwise(first)}
        are_fractional = all(any("." in c or "," in c for c in column) for column in others)
        counts_up = steps == {1} and len(first) >= 20 and len(numeric) in (4, 7)
        if counts_up or (min(steps) > 0 and are_fractional):
            raise ValueError(
                f"column {places[0] + 1} counts up in whole numbers, so it could be a point's "
                "number or its x; pass columns='id x y z' or columns='x y z', or add such a header"
            )
    return numeric[:3]


def _with_decimal_points(blocks: Iterable[Block], layout: Layout) -> Iterator[Block]:
    """Read commas in numbers as decimal marks, unless points are in use too."""
    first_with: dict[str, str] = {}
    for first, text in blocks:
        if layout.delimiter != ",":
            is_mixed = "," in text and "." in text
            lines = text.split("\n") if is_mixed else text.split("\n", 20)[:20]
            _find_decimal_marks(numbered_lines(first, lines), layout, first_with)
            if "," in text and ("," in first_with or not is_mixed):
                has_labels = object in layout.kinds
                text = re.sub(r",(?=\d)", ".", text) if has_labels else text.replace(",", ".")
        yield first, text


def _find_decimal_marks(
    numbered: list[tuple[int, str]], layout: Layout, first_with: dict[str, str]
) -> None:
    for number, line in numbered:
        if is_comment(line) or all(mark in first_with or mark not in line for mark in ",."):
            continue
        row = cells(line, layout.delimiter)
        for cell in (row[column] for column in layout.required if column < len(row)):
            for mark in set(cell) & set(",."):
                first_with.setdefault(mark, f"{cell!r} on line {number}")
        if len(first_with) == 2:
            raise ValueError(
                f"numbers use both commas ({first_with[',']}) and points ({first_with['.']}); "
                "keep one decimal mark and no thousands separator"
            )


def _check_announced_count(above: list[str], count: int) -> None:
    """Scanners put the number of points alone on the first line."""
    if len(above) == 1 and above[0].strip().isdecimal() and int(above[0]) > count:
        raise ValueError(
            f"the file is cut short: its first line announces {int(above[0])} points "
            f"and it has {count}"
        )


def _drop_totals(source: Source, columns: Named) -> None:
    """Leave out a spreadsheet's last row of sums or means, which is no point."""
    labels = [
        values[-1] for values in columns.values() if values.dtype.kind == "U" and values[1:].size
    ]
    if label := next(filter(_TOTAL.fullmatch, labels), None):
        source.warn(f"the last row is left out, as it is labelled {str(label)!r}")
        columns.update({name: values[:-1] for name, values in columns.items()})


def _tidy(columns: Named, axes: list[str], rows: list[list[str]]) -> None:
    """Drop the empty columns that trailing separators make, and find flags and whole numbers."""
    for place, (name, values) in enumerate(list(columns.items())):
        written = [row[place] for row in rows if place < len(row)]
        if values.dtype.kind == "U":
            if name.startswith("column_") and not (values != "").any():
                del columns[name]
            elif set(written) <= {*_TRUE, *_FALSE} and np.isin(values, _TRUE + _FALSE).all():
                columns[name] = np.isin(values, _TRUE)
        elif name not in axes and all(cell.lstrip("-").isdecimal() for cell in written):
            with np.errstate(invalid="ignore"):
                whole = values.astype(np.int64)
            columns[name] = whole if np.array_equal(whole, values) else values
