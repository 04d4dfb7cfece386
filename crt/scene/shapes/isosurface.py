"""The surface on which a grid's field has one value."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel import engine
from crt.kernel.records import PrimitiveKind
from crt.scene.checks import arrays
from crt.scene.checks.arguments import flag, number, thread_count
from crt.scene.checks.frozen import freeze
from crt.scene.checks.warn import warn
from crt.scene.materials.color import to_linear
from crt.scene.materials.models import Material, TextureLike
from crt.scene.materials.scales import MappedColors, mapped_colors
from crt.scene.packing.appearance import appearance_of, check_uv
from crt.scene.packing.primitives import PrimitiveArray
from crt.scene.shapes.lattice import check_grid
from crt.scene.shapes.marching_cubes import case_table
from crt.scene.shapes.mesh import Mesh

_SAMPLE_SIZE = 50_000
_TRIMMED_SHARE = 0.002  # of the sample at each end, so that a few extreme values count for little
_LOGARITHMIC_RATIO = 100  # of high values to the median, above which a field spans decades


class Isosurface(Mesh):
    """The surface around the nodes of a grid whose `values` are at least `level`.

    It is a welded `Mesh` that faces the lower values, with normals from the field's gradient.

    Parameters
    ----------
    values
        A 3-D array. ``values[i, j, k]`` lies at ``origin + (i, j, k) * spacing``. NaN is empty, so
        the surface passes halfway between it and a node that is inside.
    level
        By default, the value that best parts the low values from the high ones (Otsu's method).
        It is kept as ``.level``. A level that no edge crosses gives an empty mesh and a warning.
    spacing
        One number, three, or a ``(3, 3)`` matrix whose rows are the steps.
    color
        One colour, or a colour for each node, such as `crt.colormap` of a second grid.
    closed
        Cap the surface where it meets the faces of the grid.
    """

    _shown = ("level", *Mesh._shown)
    level: float

    def __init__(
        self,
        values: ArrayLike,
        level: float | None = None,
        spacing: ArrayLike = 1,
        origin: ArrayLike = 0,
        material: Material | None = None,
        *,
        color: TextureLike | None = None,
        closed: bool = False,
    ) -> None:
        grid, steps, start = check_grid(values, spacing, origin)
        largest = sys.float_info.max
        level = default_level(grid) if level is None else number("level", level, -largest, largest)
        by_node = isinstance(color, np.ndarray) and color.ndim > 2
        if isinstance(color, np.ndarray) and by_node and color.shape[:-1] != grid.shape:
            raise ValueError(
                f"color must be one colour, or crt.colormap of a grid of shape {grid.shape}, not "
                f"an array of shape {color.shape}"
            )
        order = slice(None, None, -1 if grid.flags.fnc else 1)
        vertices, faces, normals, coordinates = engine.extract_isosurface(
            grid.transpose((0, 1, 2)[order]),
            level,
            steps[order],
            start,
            case_table(bool(np.linalg.det(steps[order]) < 0)),
            closed=flag("closed", closed),
            with_coordinates=by_node,
            limit=arrays.MAX_PRIMITIVES,
            threads=thread_count(None, grid.size),
        )
        if not len(faces):
            low, high = np.fmin.reduce(grid, None), np.fmax.reduce(grid, None)
            warn(f"the isosurface at level {level:g} is empty: values run from {low:g} to {high:g}")
        if coordinates is not None:
            color = _colors_at(color, coordinates[:, order])
        # These arrays are new and right, and `Mesh` would spend long on checking and copying them.
        appearance = appearance_of(material, color, len(faces), vertex_count=len(vertices))
        primitives = PrimitiveArray(
            PrimitiveKind.TRIANGLE, len(faces), appearance, vertices, faces=faces, normals=normals
        )
        check_uv(appearance, primitives.uv)
        freeze((vertices, faces, normals))
        self._set(level=level, _primitive_arrays=(primitives,), _rows=len(faces))


def _colors_at(colors: Any, coordinates: NDArray[np.float64]) -> Any:
    """The colours of a grid at points on its edges. A colormap's values are blended instead."""
    coordinates = coordinates.clip(0, np.array(colors.shape[:3]) - 1)
    nodes = np.stack([np.floor(coordinates), np.ceil(coordinates)]).astype(np.intp)
    t = (coordinates - nodes[0]).sum(axis=1)
    ends = colors[nodes[..., 0], nodes[..., 1], nodes[..., 2]]
    if isinstance(ends, MappedColors) and (scale := ends.scale) is not None:
        known = np.asarray(ends.values)
        first, second = np.where(np.isfinite(known), known, known[::-1])
        values = (1 - t) * first + t * second
        return mapped_colors(scale.colors(values), (values, scale))
    to_linear("color", ends)  # refuses what is not a colour
    blended = (1 - t[:, None]) * ends[0] + t[:, None] * ends[1]
    return blended if ends.dtype.kind == "f" else blended.round().astype(ends.dtype)


def default_level(grid: NDArray[Any]) -> float:
    """The level that best parts a grid's low values from its high ones."""
    flat = grid.ravel("K")
    sample = flat
    if len(flat) > _SAMPLE_SIZE:
        sample = flat[np.sort(np.random.default_rng(0).integers(len(flat), size=_SAMPLE_SIZE))]
    sample = np.sort(sample[np.isfinite(sample)]).astype(np.float64)
    trimmed = int(_TRIMMED_SHARE * len(sample))
    if len(sample) and sample[trimmed] < sample[-1 - trimmed]:
        sample = sample.clip(sample[trimmed], sample[-1 - trimmed])
    else:  # nearly every node has one value, so the few others matter
        finite = flat[np.isfinite(flat)]
        if not len(finite) or finite.min() == finite.max():
            held = f"only the value {finite[0]:g}" if len(finite) else "no finite value"
            raise ValueError(f"values holds {held}, so no level can be chosen for an isosurface")
        return float(finite.min()) / 2 + float(finite.max()) / 2
    median = float(sample[len(sample) // 2])
    if sample[0] > 0 and sample[-1] / _LOGARITHMIC_RATIO > median:
        return math.exp(_otsu_threshold(np.log(sample[len(sample) // 2 :])))
    level = _otsu_threshold(sample)
    # Where lobes of both signs stand on a background of zero, as in an orbital, take the positive.
    return -level if abs(median) < -level < sample[-1] else level


def _otsu_threshold(ordered: NDArray[np.float64]) -> float:
    """The cut through sorted values that gives the most variance between the two sides."""
    centered = ordered / np.abs(ordered).max()
    centered -= centered.mean()
    below = np.arange(1, len(ordered))
    variance = np.cumsum(centered)[:-1] ** 2 / (below * (len(ordered) - below))
    cut = np.where(ordered[:-1] < ordered[1:], variance, -1).argmax()
    return float(ordered[cut] / 2 + ordered[cut + 1] / 2)
