"""Point clouds from arrays, ``.npy`` and LAS."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.files.source import Source
from crt.scene.color import colormap
from crt.scene.compound import Group
from crt.scene.shapes import Spheres

# Where colours may start among so many unnamed columns, beside intensities and normals.
_COLOR_STARTS = {6: (3,), 7: (3, 4), 9: (3, 6), 10: (3, 4, 6, 7)}
_LAS_POINTS_PER_CHUNK = 1_000_000
_LAS_RECORD_HEADER_BYTES = 54
_LAS_SMALLEST_POINT_BYTES = 20


def cloud(positions: NDArray[Any], colors: NDArray[Any] | None = None) -> Group:
    """Make spheres of a radius that suits the spacing, with colours on any usual scale."""
    if len(positions) == 0:
        raise ValueError("the file has no points")
    return Group([Spheres(positions, color=None if colors is None else scaled_colors(colors))])


def scaled_colors(colors: NDArray[Any]) -> NDArray[Any]:
    """Bring colours that run to 1, 255 or 65535 to `uint8` or to floats up to 1.

    The largest value decides, since files keep 8-bit colours in wider types.
    """
    if colors.dtype == np.uint8:
        return colors
    low, high = colors.min(initial=0), colors.max(initial=0)
    if not 0 <= low <= high <= 65535:
        raise ValueError(f"colours must run from 0 to 1, 255 or 65535, not from {low} to {high}")
    scale = 1 if high <= 1 else 255 if high <= 255 else 65535
    return colors if scale == 1 and colors.dtype.kind == "f" else colors / float(scale)


def cloud_from_columns(table: NDArray[Any]) -> Group:
    """Make a cloud from unnamed columns: x, y, z, and three that look like a colour, if any do."""
    candidates = _COLOR_STARTS.get(table.shape[1], (3,) if table.shape[1] > 6 else ())
    starts = [start for start in candidates if _is_color(table[:, start : start + 3])]
    if starts == [3, 4]:
        starts = [_color_start_beside_a_scalar(table[:, 3], table[:, 6])]
    return cloud(table[:, :3], table[:, starts[0] : starts[0] + 3] if starts else None)


def _is_color(triples: NDArray[Any]) -> bool:
    if len(triples) == 0 or not triples.min() >= 0:
        return False
    is_whole = bool((triples == np.round(triples)).all())
    if triples.max() > 1:
        return is_whole and bool(triples.max() <= 65535)
    # Normals have unit length. So have pure red, green and blue, but those are whole and differ.
    is_unit = np.allclose(np.linalg.norm(triples, axis=1), 1, atol=1e-3)
    return not is_unit or (is_whole and bool((triples != triples[0]).any()))


def _color_start_beside_a_scalar(fourth: NDArray[Any], seventh: NDArray[Any]) -> int:
    """Tell ``r g b alpha`` from ``intensity r g b``."""
    if np.isin(seventh, (1, 255)).all():
        return 3
    if (fourth.max() > 255) != (seventh.max() > 255):
        return 4 if fourth.max() > 255 else 3
    raise ValueError(
        "the colour could be columns 4 to 6 or columns 5 to 7; name the columns in a header such "
        "as 'x y z intensity r g b', or keep only x y z r g b"
    )


def read_npy(source: Source) -> Group:
    """Read a NumPy array of ``x y z [r g b]`` rows."""
    # Mapping checks the header against the file's length and cannot unpickle.
    try:
        table = np.lib.format.open_memmap(source.path, mode="r")
    except ValueError as error:
        raise ValueError(f"the file is cut short or not an array of numbers ({error})") from error
    if table.ndim != 2 or table.shape[1] < 3 or table.dtype.kind not in "iuf":
        raise ValueError(
            f"expected (N, 3) or (N, 6) numbers, found {table.dtype} of shape {table.shape}"
        )
    return cloud_from_columns(np.asarray(table))


def read_las(source: Source) -> Group:
    """Read a lidar scan in its own colours or, where it has none, coloured by height."""
    laspy = require("laspy", "las")
    _check_las_header(source)
    positions, colors = [np.empty((0, 3))], [np.empty((0, 3), np.uint16)]
    with laspy.open(source.path, read_evlrs=False) as reader:
        header = reader.header
        if header.are_points_compressed:
            require("lazrs", "las")
            _check_laz_chunk_table(source, header.offset_to_point_data)
            reader.laz_backend = laspy.LazBackend.Lazrs
        else:
            size = header.offset_to_point_data + header.point_count * header.point_format.size
            if size > source.path.stat().st_size:
                raise ValueError(f"the file is cut short: it announces {header.point_count} points")
        for chunk in reader.chunk_iterator(_LAS_POINTS_PER_CHUNK):
            positions.append(np.column_stack([chunk.x, chunk.y, chunk.z]))
            if "red" in header.point_format.dimension_names:
                colors.append(np.column_stack([chunk.red, chunk.green, chunk.blue]))
    xyz, rgb = np.concatenate(positions), np.concatenate(colors)
    if rgb.any() or len(xyz) == 0:
        return cloud(xyz, rgb)
    return Group([Spheres(xyz, color=colormap(xyz[:, 2]))])


def _check_las_header(source: Source) -> None:
    """laspy believes these two fields, and would allocate or loop by the billion."""
    with source.path.open("rb") as file:
        data_offset, record_count = struct.unpack_from("<II", file.read(104), 96)
    if not record_count * _LAS_RECORD_HEADER_BYTES <= data_offset <= source.path.stat().st_size:
        raise ValueError("the file is cut short or not LAS: its header does not fit in it")


def _check_laz_chunk_table(source: Source, data_offset: int) -> None:
    """lazrs allocates for every chunk that the table claims, and aborts if it cannot."""
    size = source.path.stat().st_size
    with source.path.open("rb") as file:
        file.seek(data_offset)
        (table_offset,) = struct.unpack("<q", file.read(8))
        if table_offset <= data_offset:  # A writer that could not seek puts it last.
            file.seek(size - 8)
            (table_offset,) = struct.unpack("<q", file.read(8))
        if data_offset < table_offset <= size - 8:
            file.seek(table_offset)
            _, chunk_count = struct.unpack("<II", file.read(8))
            if chunk_count <= size // _LAS_SMALLEST_POINT_BYTES:
                return
    raise ValueError("the file is damaged or cut short: its table of chunks does not fit in it")
