"""A volume's field and transfer function, as the arrays that the kernel's media/grid.pxd reads."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.kernel.records import VolumeMode
from crt.scene.checks.arguments import thread_count
from crt.scene.materials.scales import Scale
from crt.scene.packing.cuts import Cut
from crt.scene.packing.primitives import PrimitiveArray, moved

_MAX_EXACT_ROWS = 4096  # of a transfer function that has a row for every colour and opacity
_FEWEST_ROWS = 1024  # of any other
_FEWEST_STEPS = 128  # across a grid, however few nodes it has
_MAX_RINGS = 12  # of empty bricks that a ray skips at once
_SPARE_BYTES = 8  # The kernel reads this much at a time.
_SAFE_RANGE = 1e-18, 1e18  # Fields whose values reach beyond this are scaled for float32.


class Field(NamedTuple):
    """A copy of a grid's values. A node's true value is ``offset + unit * values[i, j, k]``."""

    memory: NDArray[np.uint8]
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: float = 0
    unit: float = 1

    @property
    def values(self) -> NDArray[Any]:
        return np.ndarray(self.shape, self.dtype, self.memory.data, strides=self.strides)

    def true_values(self, stored: NDArray[Any]) -> NDArray[np.float64]:
        return stored.astype(np.float64) * self.unit + self.offset


class Medium(NamedTuple):
    """What a volume is made of, wherever it stands. The kernel's Volume describes the fields."""

    field: Field
    scale: Scale
    mode: VolumeMode
    transfer: NDArray[np.float32]
    least: float
    rate: float
    bricks: NDArray[np.float32]

    @property
    def step(self) -> float:
        return min((max(self.field.shape) - 1) / _FEWEST_STEPS, 1)


class PlacedVolume(NamedTuple):
    medium: Medium
    matrix: NDArray[np.float64]  # from the field's indices to the world
    density: float
    hull: tuple[PrimitiveArray, ...]  # the surface of the space that it fills, for bounds
    cuts: tuple[Cut, ...] = ()

    def moved(self, matrix: NDArray[np.float64]) -> Self:
        """Under an affine matrix. It thins as it grows, so that it looks the same."""
        growth = math.exp(np.linalg.slogdet(matrix[:3, :3])[1] / 3)
        return self._replace(
            matrix=matrix @ self.matrix,
            density=self.density / growth,
            hull=tuple(moved(surface, matrix) for surface in self.hull),
            cuts=tuple(cut.moved(matrix) for cut in self.cuts),
        )


class PackedVolume(NamedTuple):
    """A volume in a BVH's space."""

    medium: Medium
    to_grid: NDArray[np.float64]
    density: float
    planes: NDArray[np.float32]


def check_volume_count(name: str, count: int) -> None:
    if count > engine.MAX_SCENE_VOLUMES:
        raise ValueError(f"{name} has {count:,} volumes; the limit is {engine.MAX_SCENE_VOLUMES}")


def pack_volume(volume: PlacedVolume, center: NDArray[np.float64], scale: float) -> PackedVolume:
    inverse = np.linalg.inv(volume.matrix[:3, :3])
    to_grid = np.column_stack([inverse / scale, inverse @ (center - volume.matrix[:3, 3])])
    planes = [
        (*normal, normal @ (point - center) * scale, row == len(cut.points) - 1)
        for cut in volume.cuts
        for row, (point, normal) in enumerate(zip(cut.points, cut.normals, strict=True))
    ]
    density = min(volume.density / scale, 1e30)
    return PackedVolume(volume.medium, to_grid, density, np.array(planes, np.float32))


def copy_field(values: NDArray[Any]) -> tuple[Field, NDArray[np.float32]]:
    """A grid's field, and the least and the greatest stored value in each of its bricks.

    An infinite value becomes the least or the greatest finite one.
    """
    field = _empty_field(values.shape, np.dtype("f4") if values.dtype == "f8" else values.dtype)
    with np.errstate(over="ignore"):
        np.copyto(field.values, values, "same_kind")
    threads = thread_count(None, values.size)
    ranges = engine.brick_ranges(field.values, threads)
    low, high = float(ranges[0].min()), float(ranges[1].max())
    size = max(-low, high)
    lost_digits = values.dtype == "f8" and high - low < size * 1e-2
    if values.dtype.kind == "u" or (_SAFE_RANGE[0] < size < _SAFE_RANGE[1] and not lost_digits):
        return field, ranges
    finite = np.isfinite(values)
    if not finite.any():
        raise ValueError("values must have a finite number, but all are NaN or infinite")
    low = float(values.min(initial=np.inf, where=finite))
    high = float(values.max(initial=-np.inf, where=finite))
    offset = low if high - low < abs(high) * 1e-2 else 0
    unit = max(abs(high - offset), abs(low - offset)) or 1
    for stored, given in zip(field.values, values, strict=True):  # A layer at a time saves memory.
        stored[...] = (np.clip(given, low, high, dtype=np.float64) - offset) / unit
    return field._replace(offset=offset, unit=unit), engine.brick_ranges(field.values, threads)


def _empty_field(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Field:
    """Rows and layers get gaps where their lengths would put neighbours in one set of the cache."""
    row = shape[2] * dtype.itemsize
    row += 64 * (row % 512 == 0)
    layer = shape[1] * row
    layer += 192 * (layer % 1024 == 0)
    memory = np.zeros(shape[0] * layer + _SPARE_BYTES, np.uint8)
    return Field(memory, dtype, shape, (layer, row, dtype.itemsize))


def resample(table: NDArray[Any], count: int) -> NDArray[np.float64]:
    """The evenly spread rows of a table, blended at `count` even places."""
    places, stops = np.linspace(0, 1, count), np.linspace(0, 1, len(table))
    return np.column_stack([np.interp(places, stops, column) for column in table.T])


def make_medium(
    field: Field,
    ranges: NDArray[np.float32],
    scale: Scale,
    colors: NDArray[Any],
    opacities: NDArray[np.float64],
    mode: VolumeMode,
) -> Medium:
    """`colors` are linear. They and the `opacities` are each spread evenly over the scale."""
    color_steps, opacity_steps = max(len(colors) - 1, 1), max(len(opacities) - 1, 1)
    steps = math.lcm(color_steps, opacity_steps)
    if steps > _MAX_EXACT_ROWS:
        steps = opacity_steps * math.ceil(_FEWEST_ROWS / opacity_steps)
    rows = np.hstack([resample(colors, steps + 1), resample(opacities[:, None], steps + 1)])
    transfer = np.hstack([rows, np.diff(rows, axis=0, append=rows[-1:])]).astype(np.float32)

    limits = (np.array([scale.vmin, scale.vmax]) - field.offset) / field.unit
    with np.errstate(all="ignore"):
        if scale.log:
            limits, ranges = np.log(np.maximum(limits, 1e-37)), np.log(np.maximum(ranges, 0))
        least, most = np.clip(limits, -1e30, 1e30)
        rate = min(steps / (most - least), 1e18 if most == least else 1e36)
        lows, highs = np.clip((ranges - np.float32(least)) * np.float32(rate), 0, steps)
    if mode == VolumeMode.MAX:
        # A lower value in one brick never hides the greatest, so only a clear start is skipped.
        unseen = np.argmax(rows[:, 3] > 0) - 1
        majorants = np.where(highs > unseen, np.maximum(highs, 1e-30), 0)
    else:
        majorants = _greatest_between(rows[:, 3], lows, highs)
    bricks = np.where(lows <= highs, majorants, 0).astype(np.float32)
    return Medium(field, scale, mode, transfer, least, rate, bricks - _empty_rings(bricks == 0))


def _greatest_between(
    table: NDArray[np.float64], lows: NDArray[np.float32], highs: NDArray[np.float32]
) -> NDArray[np.float64]:
    """The greatest of a piecewise linear function between pairs of places among its rows."""
    places = np.arange(len(table))
    at_ends = np.maximum(np.interp(lows, places, table), np.interp(highs, places, table))
    # Level k holds the greatest of the 2**k rows from each row on. Two of them cover any range.
    levels = [table]
    for k in range(len(table).bit_length() - 1):
        levels.append(np.maximum(levels[-1], np.roll(levels[-1], -(2**k))))
    first, last = np.ceil(lows).astype(np.int32), highs.astype(np.int32)
    level = np.frexp(np.maximum(last - first + 1, 1))[1] - 1
    greatest = np.array(levels)
    within = np.maximum(greatest[level, first], greatest[level, last + 1 - 2**level])
    return np.asarray(np.maximum(at_ends, within * (first <= last)))


def _empty_rings(empty: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """For each brick, how many cubic shells of bricks around it are empty, as it is itself."""
    rings = np.zeros(empty.shape, np.uint8)
    for _ in range(_MAX_RINGS):
        for axis in range(3):
            before, empty = np.moveaxis(empty, axis, 0), empty.copy()
            after = np.moveaxis(empty, axis, 0)
            after[1:] &= before[:-1]
            after[:-1] &= before[1:]
        if not empty.any():
            break
        rings += empty
    return rings
