"""Points and grids in NumPy's ``.npy`` files."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.particles import Particles
from crt.files.clouds import check_not_transposed, cloud, unnamed_color
from crt.files.grid import Grid
from crt.files.headers import color_names, position_names, unique_names
from crt.files.source import Frames, Source


def npy_frames(source: Source) -> Frames:
    """Give a table or an array of records as one frame, and ``(frames, N, 3)`` as several.

    Any other 3-D array is a grid, and a 4-D one holds a grid for each frame.
    """
    path = source.plain_path()
    # Mapping checks the header against the file's length and cannot unpickle.
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(f"the file is cut short or not an array of numbers ({error})") from error
    if source.is_compressed:  # Windows cannot delete the temporary file while it is mapped.
        array = np.array(array)
    is_numeric = array.dtype.kind in "iuf"
    if array.dtype.names or (is_numeric and array.ndim == 2 and array.shape[1] >= 3):
        yield partial(_points, source, array)
    elif is_numeric and array.ndim == 3 and array.shape[2] == 3:
        yield from (partial(_points, source, frame) for frame in array)
    elif array.dtype.kind in "biuf" and array.ndim == 3:
        yield partial(Grid, array)
    elif array.dtype.kind in "biuf" and array.ndim == 4:
        if array.shape[3] < min(array.shape[:3]) or array.shape[3] == 3:
            raise ValueError(
                f"the shape {array.shape} could be frames of a grid, or a grid of vectors; save "
                "one component or their length, or move the frames to the first axis"
            )
        yield from (partial(Grid, frame) for frame in array)
    else:
        raise ValueError(
            "expected rows of x y z and other columns, frames of shape (frames, N, 3), fields x, "
            f"y and z, or a real 3-D grid, but found {array.dtype} of shape {array.shape}"
        )


def _points(source: Source, array: NDArray[Any]) -> Particles:
    fields = array.dtype.names
    if not (source.columns or fields):
        check_not_transposed(*array.shape)
    values = [array.ravel()[name] for name in fields] if fields else list(array.T)
    names = unique_names(source.columns or fields or (), len(values))
    columns = {
        name: np.array(column, str if column.dtype.kind == "S" else column.dtype.newbyteorder("="))
        for name, column in zip(names, values, strict=True)
    }
    if not (source.columns or fields):
        return cloud(columns, names[:3], unnamed_color(columns, names))
    axes = position_names(names)
    if not axes:
        raise ValueError(f"none of {', '.join(names)} are x, y and z; name them with columns=")
    return cloud(columns, axes, color_names(names))
