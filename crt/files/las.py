"""Lidar scans in LAS and LAZ, parsed by laspy."""

import struct
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from crt.chemistry.particles import Particles
from crt.extras import require
from crt.files.clouds import cloud, in_metres
from crt.files.source import Source

_POINTS_PER_CHUNK = 1_000_000
_RECORD_HEADER_BYTES = 54
_SMALLEST_POINT_BYTES = 20
_NOISE_CLASSES = (7, 18)  # The LAS specification's low and high noise.
_RGB = ("red", "green", "blue")
# GeoTIFF's GTModelTypeGeoKey, and its value for longitude and latitude.
_MODEL_TYPE_KEY, _GEOGRAPHIC = 1024, 2


def read_las(source: Source) -> Particles:
    """Read a lidar scan with all its dimensions, less the points that it withholds or calls noise.

    A scan without colours is drawn by height, and one in degrees is turned into metres.
    """
    laspy = require("laspy", "las")
    path = source.plain_path()
    _check_header(path)
    pieces = defaultdict(list)
    with laspy.open(path, read_evlrs=False) as reader:
        header = reader.header
        if header.are_points_compressed:
            require("lazrs", "las")
            _check_laz_chunk_table(path, header.offset_to_point_data)
            # The parallel backend's threads would hang a forked worker.
            reader.laz_backend = laspy.LazBackend.Lazrs
        else:
            size = header.offset_to_point_data + header.point_count * header.point_format.size
            if size > path.stat().st_size:
                raise ValueError(f"the file is cut short: it announces {header.point_count} points")
        # X, Y and Z are the stored integers, and x, y and z the coordinates.
        names = [
            n.lower() if n in ("X", "Y", "Z") else n for n in header.point_format.dimension_names
        ]
        for chunk in reader.chunk_iterator(_POINTS_PER_CHUNK):
            is_noise = np.isin(np.asarray(chunk.classification), _NOISE_CLASSES)
            is_kept = ~(is_noise | np.asarray(chunk.withheld, bool))
            for name in names:
                pieces[name].append(np.asarray(chunk[name])[is_kept])
    columns = {name: np.concatenate(pieces.pop(name, [[]])) for name in names}
    has_colors = "red" in columns and any(columns[name].any() for name in _RGB)
    points = cloud(columns, "xyz", _RGB if has_colors else ())
    points = points.replaced(defaults=points.defaults._replace(color_by="z"))
    return in_metres(points) if _is_in_degrees(header) else points


def _is_in_degrees(header: Any) -> bool:
    """Whether the coordinate system, in GeoTIFF's keys or as WKT, is longitude and latitude."""
    for record in header.vlrs:
        keys = {key.id: key.value_offset for key in getattr(record, "geo_keys", ())}
        text = getattr(record, "string", "").upper()
        is_geographic_text = ("GEOGCS" in text or "GEOGCRS" in text) and "PROJC" not in text
        if is_geographic_text or keys.get(_MODEL_TYPE_KEY) == _GEOGRAPHIC:
            return True
    return False


def _check_header(path: Path) -> None:
    """laspy believes these two fields, and would allocate or loop by the billion."""
    with path.open("rb") as file:
        data_offset, record_count = struct.unpack_from("<II", file.read(104), 96)
    if not record_count * _RECORD_HEADER_BYTES <= data_offset <= path.stat().st_size:
        raise ValueError("the file is cut short or not LAS: its header does not fit in it")


def _check_laz_chunk_table(path: Path, data_offset: int) -> None:
    """lazrs allocates for every chunk that the table claims, and aborts if it cannot."""
    size = path.stat().st_size
    with path.open("rb") as file:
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
