"""`crt.Volume`."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel.records import VolumeMode
from crt.scene.checks import arrays
from crt.scene.checks.arguments import choice, flag, number
from crt.scene.checks.frozen import freeze
from crt.scene.materials.color import decode_srgb, encode_srgb, to_linear
from crt.scene.materials.colormaps import color_table, filled_range, make_scale
from crt.scene.materials.scales import TABLE_SIZE, Scale
from crt.scene.packing.cuts import Cut
from crt.scene.packing.primitives import moved
from crt.scene.packing.volumes import PlacedVolume, copy_field, make_medium, resample
from crt.scene.shapes import transfer
from crt.scene.shapes.clipping import clip_volume
from crt.scene.shapes.lattice import check_grid
from crt.scene.shapes.mesh import Box
from crt.scene.shapes.shape import Shape

MAX_NODES = 3_600_000_000  # 1532 cubed. With its gaps, the kernel counts a field in 32 bits.
MAX_TABLE = 65_536
_MODES = {mode.name.lower(): mode for mode in VolumeMode}


class Volume(Shape):
    """A field on a grid, drawn as a cloud. Queries and data channels pass through it.

    Parameters
    ----------
    values
        ``values[i, j, k]`` is the field at ``origin + (i, j, k) * spacing``. It is trilinear
        between nodes, and NaN is empty. `uint8`, `uint16` and `float32` keep their size.
    spacing
        One number, three, or a (3, 3) matrix whose rows are the steps.
    colormap
        A colormap's name, a Matplotlib colormap, or colours to blend from `vmin` to `vmax`.
    vmin, vmax
        The values at the two ends of `colormap` and `opacity`. By default they come from the data.
    log
        Spread colours and opacities over the logarithm. By default, that is done for values that
        span several decades, unless `vmin`, `vmax` or `opacity` is given.
    opacity
        Numbers from 0 to 1, spread evenly from `vmin` to `vmax`. By default, the usual value on
        the grid's faces is clear, and opacity rises away from it.
    density
        The extinction for each unit of length, where the opacity is 1.
    mode
        ``"glow"`` shows its colour and hides what is behind it. ``"lit"`` scatters light and casts
        shadows under path shading, with its colour as albedo. ``"max"`` shows the colour and
        opacity of the greatest value on each ray.
    label
        The title for a colour bar.
    """

    _shown = ("values", "spacing", "origin", "scale", "density", "mode")
    opacity: NDArray[np.float64]
    _axes: tuple[int, ...]  # the order in which the field stores the user's axes

    def __init__(
        self,
        values: ArrayLike,
        spacing: ArrayLike = 1,
        origin: ArrayLike = 0,
        *,
        colormap: Any = "viridis",
        vmin: float | None = None,
        vmax: float | None = None,
        log: bool | None = None,
        opacity: ArrayLike | None = None,
        density: float | None = None,
        mode: str = "glow",
        label: str | None = None,
    ) -> None:
        grid, steps, start = check_grid(values, spacing, origin, MAX_NODES)
        kind, colors = _MODES[choice("mode", mode, _MODES)], _linear_colors(colormap)
        opacities = None if opacity is None else _opacities(opacity)
        density = None if density is None else number("density", density, 0)
        axes = (2, 1, 0) if grid.flags.fnc else (0, 1, 2)
        field, ranges = copy_field(grid.transpose(axes))

        if any(given is None for given in (vmin, vmax, opacity, density)):
            data = transfer.survey(field, ranges)
            if log is None and vmin is None and vmax is None and opacity is None:
                log = transfer.spans_decades(data)
            limits = transfer.default_range(data, bool(log), trimmed=opacity is None)
            vmin, vmax = filled_range(vmin, vmax, limits)
        table = encode_srgb(resample(colors, TABLE_SIZE)).clip(0, 1).astype(np.float32)
        scale = make_scale(np.zeros(0), table, vmin, vmax, flag("log", log or False), label)
        if opacities is None:
            opacities = transfer.default_opacities(data, scale, kind)
        if density is None:
            cell_side = math.exp(np.linalg.slogdet(steps)[1] / 3)
            density = transfer.default_density(field, data, scale, opacities, kind) / cell_side

        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = steps[list(axes)].T, start
        box = Box((0, 0, 0), np.subtract(field.shape, 1))._primitive_arrays[0]
        hull = (moved(box._replace(points=box.points.astype(np.float64)), matrix),)
        medium = make_medium(field, ranges, scale, colors, opacities, kind)
        volume = PlacedVolume(medium, matrix, density, hull)
        self._set(_volumes=freeze((volume,)), _axes=axes, opacity=freeze(opacities))

    @property
    def values(self) -> NDArray[Any]:
        """Its own copy of the values. Those given as float64 have float32's precision."""
        field = self._volumes[0].medium.field
        stored = field.values.transpose(self._axes)
        is_scaled = field.offset != 0 or field.unit != 1
        return field.true_values(stored) if is_scaled else stored

    @property
    def spacing(self) -> NDArray[np.float64]:
        """The (3, 3) matrix whose rows are the steps."""
        return self._volumes[0].matrix[:3, :3].T[list(self._axes)]

    @property
    def origin(self) -> NDArray[np.float64]:
        return self._volumes[0].matrix[:3, 3].copy()

    @property
    def scale(self) -> Scale:
        """Its range, colours and label, as those of `colormap`."""
        return self._volumes[0].medium.scale

    @property
    def density(self) -> float:
        return self._volumes[0].density

    @property
    def mode(self) -> str:
        return self._volumes[0].medium.mode.name.lower()

    def _clipped(self, cut: Cut) -> Shape:
        return self._replace(_volumes=(clip_volume(self._volumes[0], cut),))


def _linear_colors(colormap: Any) -> NDArray[np.float64]:
    if isinstance(colormap, str) or callable(colormap):
        return np.asarray(decode_srgb(color_table("colormap", colormap).astype(np.float64)))
    colors = np.atleast_2d(to_linear("colormap", colormap).rgba)
    if colors.ndim != 2 or not 0 < len(colors) <= MAX_TABLE:
        raise ValueError(
            f"colormap must be a name or from 1 to {MAX_TABLE:,} colours, not an array of "
            f"{colors.shape[:-1]}"
        )
    return colors[:, :3].astype(np.float64)


def _opacities(given: Any) -> NDArray[np.float64]:
    opacities = np.array(arrays.doubles("opacity", given), ndmin=1)
    if opacities.ndim != 1 or not 0 < len(opacities) <= MAX_TABLE:
        raise ValueError(
            f"opacity must be a list of 1 to {MAX_TABLE:,} numbers, not of shape {opacities.shape}"
        )
    if not (good := (opacities >= 0) & (opacities <= 1)).all():
        row = np.argmin(good)
        raise ValueError(f"opacity must be from 0 to 1, but entry {row} is {opacities[row]:g}")
    return opacities
