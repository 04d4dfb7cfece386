"""From the bytes of a PLY file to arrays. The header describes the rows, and NumPy reads them."""

import io
import itertools
import re
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.files.source import as_text

_LONGEST_HEADER = 1 << 20
_HEADER = re.compile(rb"(?is)(?:\xef\xbb\xbf)?\s*ply(\s.*?[\r\n]|[\r\n])[ \t]*end_header[ \t]*")
_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "bool": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
    "float16": "f2",
    "float32": "f4",
    **{f"{sign}int{8 * n}": f"{sign or 'i'}{n}" for sign in ("", "u") for n in (1, 2, 4, 8)},
    "float64": "f8",
}
_TYPE = f"({'|'.join(_TYPES)})"
_PROPERTY = re.compile(rf"property (?:list {_TYPE} )?{_TYPE} (.+)")
_CUT_SHORT = "the file is cut short, or its length does not match its header"


class Lists(NamedTuple):
    """A list property: the values of all the rows, and how many each row has."""

    values: NDArray[Any]
    sizes: NDArray[Any]


class Property(NamedTuple):
    """A property's name and type. A list also has the type of its size."""

    name: str
    dtype: str
    size_dtype: str | None


# An element's properties by name. Each is an array or `Lists`.
type Element = dict[str, Any]


def parse_ply(data: bytes) -> tuple[dict[str, Element], list[str]]:
    """Give each element that has rows, and the header's lines."""
    found = _HEADER.match(data[:_LONGEST_HEADER])
    if not found:
        raise ValueError("the file is cut short or not PLY: no header from 'ply' to 'end_header'")
    lines = [" ".join(line.split()) for line in as_text(io.BytesIO(found[1]))]
    encoding, layout = _parse_header(lines)
    if encoding == "ascii":
        rows = itertools.filterfalse(str.isspace, as_text(io.BytesIO(data[found.end() :])))
        return {name: _text_element(rows, name, *rest) for name, *rest in layout}, lines

    # The first byte of data may look like the second half of a line end.
    is_crlf = data.startswith(b"\r\n", found.end()) and b"\n" in found[1]
    position, elements = found.end() + 1 + is_crlf, {}
    order = ">" if "big" in encoding else "<"
    for name, count, properties in layout:
        elements[name], position = _binary_element(data, position, count, properties, order)
    if data[position:].strip(b"\0\r\n\t "):
        raise ValueError(_CUT_SHORT)
    return elements, lines


def _parse_header(lines: list[str]) -> tuple[str, list[tuple[str, Any, Any]]]:
    """The encoding, and each element's name, count and properties. Free text is a comment."""
    encoding = ""
    layout: list[tuple[str, int, list[Property]]] = []
    for line in lines:
        if found := re.fullmatch(r"format (ascii|binary_\w+) \S+", line):
            encoding = found[1]
        elif found := re.fullmatch(r"element (\S+) (\d+)", line):
            layout.append((found[1], int(found[2]), []))
        elif layout and (found := _PROPERTY.fullmatch(line)):
            layout[-1][2].append(Property(found[3], _TYPES[found[2]], _TYPES.get(found[1])))
        elif line.startswith(("format ", "element ", "property ")):
            raise ValueError(f"the header line {line[:60]!r} is not PLY")
    if not encoding:
        raise ValueError("the header has no 'format' line")
    if bare := [name for name, count, properties in layout if count and not properties]:
        raise ValueError(f"the header gives no property for the rows of {bare[0]!r}")
    return encoding, [element for element in layout if element[1]]


def _binary_element(
    data: bytes, start: int, count: int, properties: list[Property], order: str
) -> tuple[Element, int]:
    """Read an element, and give where it ends. Rows like the first are read all at once."""
    first, _ = _uneven_rows(data, start, 1, properties, order)
    fields: list[tuple[Any, ...]] = []
    for name, dtype, size_dtype in properties:
        if size_dtype:
            fields.append((f"size of {name}", order + size_dtype))
        fields.append((name, order + dtype, (len(first[name].values),) if size_dtype else ()))
    row = np.dtype(fields)
    end = start + count * row.itemsize
    if end <= len(data):
        table = np.frombuffer(data, row, count, start)
        sizes = {p.name: table[f"size of {p.name}"] for p in properties if p.size_dtype}
        if all((column == column[0]).all() for column in sizes.values()):
            element: Element = {p.name: np.asarray(table[p.name], p.dtype) for p in properties}
            lists = {name: _even_lists(element[name]) for name in sizes}
            return element | lists, end
    least = sum(np.dtype(p.size_dtype or p.dtype).itemsize for p in properties)
    if start + count * least > len(data):
        raise ValueError(_CUT_SHORT)
    return _uneven_rows(data, start, count, properties, order)


def _even_lists(rows: NDArray[Any]) -> Lists:
    # NumPy gathers whole rows several times faster than their unaligned numbers.
    whole_rows = rows.view(f"V{rows[0].nbytes}") if rows.size else rows
    return Lists(whole_rows.ravel().view(rows.dtype), np.broadcast_to(rows.shape[1], len(rows)))


def _uneven_rows(
    data: bytes, position: int, count: int, properties: list[Property], order: str
) -> tuple[Element, int]:
    """Read rows one by one, as each list's size says where the next property starts."""
    plan = [
        (
            np.dtype(dtype).itemsize,
            size_dtype and struct.Struct(order + np.dtype(size_dtype).char.replace("l", "q")),
            bytearray(),
            list[int](),
        )
        for _, dtype, size_dtype in properties
    ]
    for _ in range(count):
        for width, size_field, values, sizes in plan:
            size = 1
            if size_field and position + size_field.size <= len(data):
                (size,) = size_field.unpack_from(data, position)
                position += size_field.size
                sizes.append(size)
            values += data[position : position + size * width]
            position += size * width
            if position > len(data) or size < 0:
                raise ValueError(_CUT_SHORT)
    element: Element = {}
    for (name, dtype, size_dtype), (_, _, values, sizes) in zip(properties, plan, strict=True):
        array = np.frombuffer(values, order + dtype).astype(dtype)
        element[name] = Lists(array, np.array(sizes, np.intp)) if size_dtype else array
    return element, position


def _text_element(
    rows: Iterator[str], name: str, count: int, properties: list[Property]
) -> Element:
    """Read an element from text. Floats stay doubles, so that map coordinates keep their digits."""
    lines = list(itertools.islice(rows, min(count, 2**62)))
    if len(lines) < count:
        raise ValueError(f"the file is cut short: it announces {count} rows of {name!r}")
    try:
        table = np.loadtxt(lines, ndmin=2, comments=None)
        numbers, widths = table.ravel(), np.full(count, table.shape[1])
    except ValueError:  # The rows differ in length, or a cell is no number.
        numbers = np.array(" ".join(lines).split(), np.float64)
        widths = np.array([len(line.split()) for line in lines])
    ends = np.cumsum(widths)
    cursors = ends - widths

    def take(sizes: Any) -> Any:
        """Move each row's cursor on, and give where it was."""
        nonlocal cursors
        starts, cursors = cursors, cursors + sizes
        if (cursors > ends).any() or (cursors < starts).any():
            raise ValueError(f"row {(cursors > ends).argmax() + 1} of {name!r} is cut short")
        return starts

    element: Element = {}
    for key, dtype, size_dtype in properties:
        values = numbers[take(1)]
        if size_dtype:
            sizes = values.astype(np.intp)
            shifts = np.repeat(take(sizes) - (np.cumsum(sizes) - sizes), sizes)
            element[key] = Lists(_typed(numbers[np.arange(len(shifts)) + shifts], dtype), sizes)
        else:
            element[key] = _typed(values, dtype)
    return element


def _typed(values: NDArray[Any], dtype: str) -> NDArray[Any]:
    """Whole numbers in their declared type, if they fit it."""
    if dtype[0] == "f":
        return values
    with np.errstate(invalid="ignore"):
        whole = values.astype(dtype)
    return whole if np.array_equal(whole, values) else values
