"""The binary grids of microscopes and scanners: MRC and CCP4, NIfTI, and TIFF stacks."""

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.cell import cell_from_parameters
from crt.extras import require
from crt.files.grid import Grid, check_shape
from crt.files.source import Frames, Source

# IMOD marks its files with this word, and sets the lowest bit of the next if bytes are signed.
_IMOD_STAMP, _IMOD_STAMP_OFFSET = 1146047817, 152
_NIFTI_UNITS = {"meter": "m", "mm": "mm", "micron": "µm"}
_METRES = {"Å": 1e-10, "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1}
_MICRONS = ("micron", "microns", "um", "\\u00B5m", "μm")
_LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)


def mrc_frames(source: Source) -> Frames:
    """Give an MRC or CCP4 map in ångströms, with its axes as x, y and z. A stack has frames."""
    mrcfile = require("mrcfile", "grid")
    # Old maps lack some marks of the 2014 standard. Their data is None if it cannot be read.
    with warnings.catch_warnings(record=True) as faults:
        warnings.simplefilter("always")
        file = mrcfile.mmap(source.plain_path(), permissive=True)
    source.resources.callback(file.close)
    header, data = file.header, file.data
    if data is None:
        cause = faults[-1].message if faults else "it has no data"
        raise ValueError(f"the file is cut short or not an MRC map ({cause})")
    stamp, flags = np.frombuffer(header.tobytes(), header.nx.dtype, 2, _IMOD_STAMP_OFFSET)
    if data.dtype == np.int8 and stamp == _IMOD_STAMP and not flags & 1:
        data = data.view(np.uint8)

    # These say which of x, y and z run along the file's columns, rows and sections.
    axes = [int(header[name]) for name in ("mapc", "mapr", "maps")]
    if any(axes) and sorted(axes) != [1, 2, 3]:
        raise ValueError(f"the file is damaged or not an MRC map: its axes are {axes}")
    order = np.argsort(axes, kind="stable")
    lengths, samples = np.array(header.cella.tolist()), [header.mx, header.my, header.mz]
    has_scale = bool(lengths.all() and all(samples))
    angles = [angle or 90 for angle in header.cellb.tolist()]
    with np.errstate(all="ignore"):  # `Grid` refuses the steps of an impossible cell.
        steps = cell_from_parameters(lengths / samples if has_scale else (1, 1, 1), angles)
    # Microscopy gives the corner in ångströms, and crystallography as a node of the cell.
    origin = np.array(header.origin.tolist())
    if not origin.any():
        origin = np.array([header.nxstart, header.nystart, header.nzstart])[order] @ steps
    for volume in data if data.ndim == 4 else [data]:
        check_shape(volume.shape)
        yield partial(
            Grid, volume.T.transpose(order), steps, origin, unit="Å" if has_scale else None
        )


def nifti_frames(source: Source) -> Frames:
    """Give each volume of a NIfTI file, placed by its affine: +x is right, +y front and +z up."""
    nibabel = require("nibabel", "grid")
    path = source.plain_path()
    file = source.resources.enter_context(path.open("rb"))
    start = file.read(nibabel.Nifti2Header.sizeof_hdr)
    kinds = (nibabel.Nifti1Image, nibabel.Nifti2Image)
    kind = next((kind for kind in kinds if kind.header_class.may_contain_header(start)), None)
    if kind is None:
        raise ValueError("the file is cut short or not NIfTI")
    with _logged("nibabel.global") as repairs:
        image = kind.from_stream(file)
    data, affine = image.dataobj, image.affine
    check_shape(data.shape[:3])
    if data.offset + math.prod(data.shape) * data.dtype.itemsize > path.stat().st_size:
        raise ValueError(f"the file is cut short: it announces values of shape {data.shape}")
    for record in repairs:
        source.warn(record.getMessage())
    unit = _NIFTI_UNITS.get(nibabel.nifti1.unit_codes.label.get(image.header["xyzt_units"] & 7))

    def parse(index: tuple[int, ...]) -> Grid:
        values = data[(..., *index)]
        if values.dtype.names:
            values = _brightness(source, np.stack([values[name] for name in "RGB"], axis=-1))
        elif values.dtype.itemsize > max(data.dtype.itemsize, 4):  # Scaling gave float64.
            values = values.astype(np.float32)
        return Grid(values, affine[:3, :3].T, affine[:3, 3], unit=unit)

    # The file runs through time before any later axis.
    yield from (partial(parse, index[::-1]) for index in np.ndindex(data.shape[:2:-1]))


def tiff_frames(source: Source) -> Frames:
    """Give a TIFF stack with x along its columns, y along its rows and z through its pages.

    Each time and channel of an ImageJ or OME hyperstack is a frame.
    """
    tifffile = require("tifffile", "grid")
    # tifffile logs a broken chain of pages, and goes on with those before the break.
    with _logged("tifffile") as faults:
        try:
            file = tifffile.TiffFile(source.plain_path(), _multifile=False)
            source.resources.callback(file.close)
            pixels, axes = _stack(file)
        except ValueError as error:
            raise ValueError(f"the file is damaged, cut short or no stack ({error})") from error
    if errors := [fault.getMessage() for fault in faults if fault.levelno >= logging.ERROR]:
        raise ValueError(f"the file is damaged or cut short ({errors[0]})")
    if "S" in axes:
        pixels = _brightness(source, np.moveaxis(pixels, axes.index("S"), -1))
        axes = axes.replace("S", "")
    if len(axes) < 3:
        raise ValueError("the file is one picture, and not a stack of slices")
    if "Z" not in axes and (len(axes) > 3 or axes[0] == "T"):
        source.warn(f"none of its axes {axes} is Z, so {axes[-3]} is taken for z")
    depth = axes.index("Z") if "Z" in axes else -3
    pixels = np.moveaxis(pixels, depth, -3)
    spacing, unit = _tiff_spacing(tifffile, file)
    for index in np.ndindex(pixels.shape[:-3]):
        yield partial(Grid, pixels[index].T, spacing, unit=unit)


def _stack(file: Any) -> tuple[NDArray[Any], str]:
    """The pixels of a TIFF file's first series, and a letter for each axis."""
    series = file.series[0]
    if any(page is None for page in series):
        raise ValueError("some slices are missing, or are in other files; save them in one file")
    sizes = dict(zip(series.axes, series.shape, strict=True))
    # Pages that were appended one by one are a series each.
    count = sum(other.shape == series.shape for other in file.series)
    is_appended = set(sizes) <= set("YXS") and count == len(file.pages) > 1
    slices = series.size // (sizes["Y"] * sizes["X"]) * (count if is_appended else 1)
    check_shape((sizes["X"], sizes["Y"], max(slices, 2)))
    if is_appended:
        return file.asarray(key=range(count)), "Z" + series.axes
    return series.asarray(), series.axes


def _tiff_spacing(tifffile: Any, file: Any) -> tuple[list[float], str | None]:
    """The voxel's size and its unit. A plain TIFF's resolution is for printing, and has no z."""
    if file.is_ome:
        images = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
        facts = (images[0] if isinstance(images, list) else images)["Pixels"]
        if "PhysicalSizeX" not in facts:
            return [1, 1, 1], None
        keys = [f"PhysicalSize{axis}" for axis in "XYZ"]
        keys = [key if key in facts else keys[0] for key in keys]
        sizes = [float(facts[key]) for key in keys]
        units = [facts.get(f"{key}Unit", "µm") for key in keys]
    elif file.is_imagej:
        facts = file.imagej_metadata
        sizes = [*(1 / value for value in file.pages[0].resolution), abs(facts.get("spacing", 1))]
        units = [facts.get(key, facts.get("unit")) for key in ("unit", "yunit", "zunit")]
    else:
        return [1, 1, 1], None
    units = ["µm" if unit in _MICRONS else unit for unit in units]
    if len(set(units)) > 1:
        if not set(units) <= set(_METRES):
            raise ValueError(f"the axes are in units that cannot be compared: {units}")
        sizes = [
            s * _METRES[unit] / _METRES[units[0]] for s, unit in zip(sizes, units, strict=True)
        ]
    return sizes, units[0]


def _brightness(source: Source, colors: NDArray[Any]) -> NDArray[Any]:
    """One value for each colour along the last axis. Grey with alpha gives its grey."""
    if colors.shape[-1] < 3 or (colors[..., 1:3] == colors[..., :1]).all():
        return colors[..., 0]
    source.warn("a grid holds one value at each node, so its colours are read as their brightness")
    return np.asarray(colors[..., :3] @ _LUMA)


@contextmanager
def _logged(name: str) -> Iterator[list[logging.LogRecord]]:
    """Collect what a library logs, in place of printing it."""
    records: list[logging.LogRecord] = []

    def collect(record: logging.LogRecord) -> bool:
        records.append(record)
        return False

    logging.getLogger(name).addFilter(collect)
    try:
        yield records
    finally:
        logging.getLogger(name).removeFilter(collect)
