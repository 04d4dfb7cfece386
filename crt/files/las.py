"""Lidar scans in LAS and LAZ, parsed by laspy."""

from __future__ import annotations

import struct

import numpy as np

from crt.extras import require
from crt.files.clouds import cloud
from crt.files.source import Source
from crt.scene.materials.colormaps import colormap
from crt.scene.shapes.group import Group
from crt.scene.shapes.round import Spheres

_POINTS_PER_CHUNK = 1_000_000
_RECORD_HEADER_BYTES = 54
_SMALLEST_POINT_BYTES = 20
_NOISE_CLASSES = (7, 18)  # The LAS specification's low and high noise.


def read_las(source: Source) -> Group:
    """Read a lidar scan in its own colours or, where it has none, coloured by height."""
    laspy = require("laspy", "las")
    _check_header(source)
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
        for chunk in reader.chunk_iterator(_POINTS_PER_CHUNK):
            is_noise = np.isin(np.asarray(chunk.classification), _NOISE_CLASSES)
            chunk = chunk[~(is_noise | np.asarray(chunk.withheld, bool))]
            positions.append(np.column_stack([chunk.x, chunk.y, chunk.z]))
            if "red" in header.point_format.dimension_names:
                colors.append(np.column_stack([chunk.red, chunk.green, chunk.blue]))
    xyz, rgb = np.concatenate(positions), np.concatenate(colors)
    if rgb.any() or len(xyz) == 0:
        return cloud(xyz, rgb)
    return Group([Spheres(xyz, color=colormap(xyz[:, 2]))])


def _check_header(source: Source) -> None:
    """laspy believes these two fields, and would allocate or loop by the billion."""
    with source.path.open("rb") as file:
        data_offset, record_count = struct.unpack_from("<II", file.read(104), 96)
    if not record_count * _RECORD_HEADER_BYTES <= data_offset <= source.path.stat().st_size:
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
            if chunk_count <= size // _SMALLEST_POINT_BYTES:
                return
    raise ValueError("the file is damaged or cut short: its table of chunks does not fit in it")
