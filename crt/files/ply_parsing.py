"""From the bytes of a PLY file to arrays. trimesh parses them, once checked and evened out."""

from __future__ import annotations

import io
import re
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.files.source import as_text

# trimesh's record of an element; and a list property, as all its values and each list's length.
Element = dict[str, Any]
Lists = tuple[NDArray[Any], NDArray[np.intp]]

_LONGEST_HEADER = 1 << 20
_HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*ply\s.*?^[ \t]*end_header[ \t]*\r?\n",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
_TYPE_BYTES = {
    **dict.fromkeys(["char", "uchar", "int8", "uint8"], 1),
    **dict.fromkeys(["short", "ushort", "int16", "uint16", "float16"], 2),
    **dict.fromkeys(["int", "uint", "int32", "uint32", "float", "float32"], 4),
    **dict.fromkeys(["double", "float64", "int64", "uint64"], 8),
}
_TYPE = f"(?:{'|'.join(_TYPE_BYTES)})"
_HEADER_LINE = re.compile(
    r"(?i:ply|comment\b.*|obj_info\b.*)|format (ascii|binary_\w+) \S+|element \S+ \d+|end_header"
    rf"|property (list {_TYPE} )?{_TYPE} \S+"
)
_CUT_SHORT = "the file is cut short, or its length does not match its header"


def parse_ply(header: str, file: BinaryIO) -> tuple[dict[str, Any], Lists | None]:
    """Give trimesh's result and, where it could not read them, the polygons."""
    load_ply = partial(
        require("trimesh.exchange.ply", "mesh").load_ply, skip_materials=True, fix_texture=False
    )
    # Comments may hold words that trimesh takes for statements.
    header = re.sub(r"(?im)^(obj_info|comment)\b.*\n", "", header)
    if re.search(r"(?m)^format ascii", header):
        with as_text(file) as text:
            rows = [line for line in text if line.strip()]
        _check_rows(header, rows)
        return load_ply(io.BytesIO("".join([header, *rows]).encode())), None

    start = file.tell()
    try:
        parsed = load_ply(_Rejoined(header, file))
        if _has_even_faces(parsed["metadata"]["_ply_raw"].get("face", {}).get("data")):
            return parsed, None
    except (ValueError, TypeError):
        pass
    file.seek(start)
    body, polygons = _evened(header, file.read())
    return load_ply(io.BytesIO(header.encode() + body)), polygons


def _has_even_faces(rows: Any) -> bool:
    """trimesh goes by the first face and the file's length, which sizes 4, 3 and 5 would fool."""
    names = () if rows is None else rows.dtype.names
    sizes = (rows[name]["f0"] for name in names if rows[name].dtype.names)
    return all((column == column[:1]).all() for column in sizes)


def read_header(file: BinaryIO) -> str:
    """Return the header with single spaces and no blank lines, and leave `file` just after it."""
    found = _HEADER.match(file.read(_LONGEST_HEADER))
    if not found:
        raise ValueError("the file is cut short or not PLY: no header from 'ply' to 'end_header'")
    file.seek(found.end())
    lines = [" ".join(line.split()) for line in as_text(io.BytesIO(found[0])) if line.strip()]
    for line in lines:
        if not _HEADER_LINE.fullmatch(line):
            raise ValueError(f"the header line {line[:60]!r} is not PLY")
    return "\n".join(lines) + "\n"


class _Rejoined:
    """A file whose header lines are replaced, without a copy of the data after them."""

    def __init__(self, header: str, file: BinaryIO) -> None:
        self.readline = io.BytesIO(header.encode()).readline
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


def _elements(header: str) -> list[tuple[str, int, list[list[str]]]]:
    """Each element's name, its count, and the words after each of its 'property'."""
    blocks = re.findall(r"(?m)^element (\S+) (\d+)\n((?:(?!element ).*\n)*)", header)
    return [
        (name, int(count), [words.split() for words in re.findall(r"(?m)^property (.*)", block)])
        for name, count, block in blocks
    ]


def _check_rows(header: str, rows: list[str]) -> None:
    """trimesh would read as many rows and cells as there are, whatever the header says."""
    end = 0
    for name, count, properties in _elements(header):
        end += count
        if end > len(rows):
            raise ValueError(f"the file is cut short: it announces {count} rows of {name!r}")
        if count == 0:
            continue
        cells, needed = rows[end - 1].split(), 0
        for words in properties:
            needed += 1 + (int(cells[needed]) if words[0] == "list" and needed < len(cells) else 0)
        if len(cells) < needed:
            raise ValueError(f"the last row of {name!r} is cut short")


def _evened(header: str, body: bytes) -> tuple[bytes, Lists | None]:
    """Take the polygons out of a binary file, leaving triangles: trimesh needs rows of one size."""
    order: Any = "big" if "big_endian" in header else "little"
    output, position, polygons = bytearray(), 0, None
    for name, count, properties in _elements(header):
        widths = [_TYPE_BYTES[words[-2]] for words in properties]
        lists = [index for index, words in enumerate(properties) if words[0] == "list"]
        if not lists:
            output += body[position : position + count * sum(widths)]
            position += count * sum(widths)
            continue
        if name != "face" or len(lists) > 1:
            raise ValueError(f"{_CUT_SHORT}, or its lists vary in length; export it as triangles")
        before, width, after = (
            sum(widths[: lists[0]]),
            widths[lists[0]],
            sum(widths[lists[0] + 1 :]),
        )
        size_width = _TYPE_BYTES[properties[lists[0]][1]]
        stand_in = (3).to_bytes(size_width, order) + bytes(3 * width)
        indices, sizes = bytearray(), []
        for _ in range(count):
            first = position + before + size_width
            sizes.append(int.from_bytes(body[position + before : first], order))
            end = first + width * sizes[-1]
            if end + after > len(body):
                raise ValueError(_CUT_SHORT)
            indices += body[first:end]
            output += body[position : position + before] + stand_in + body[end : end + after]
            position = end + after
        polygons = (
            np.frombuffer(indices, np.dtype(f"u{width}").newbyteorder(order)),
            np.array(sizes),
        )
    if position > len(body) or body[position:].strip():
        raise ValueError(_CUT_SHORT)
    return bytes(output), polygons
