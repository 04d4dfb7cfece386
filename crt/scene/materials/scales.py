"""Colour scales, and arrays of colours that remember the scale and the values they came from."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.scene.checks.frozen import Frozen, freeze

TABLE_SIZE = 256
NAN_COLOR = (0.5, 0.5, 0.5)


class Scale(Frozen):
    """The map from numbers to colours that `crt.colormap` used.

    Attributes
    ----------
    vmin, vmax : float
        The values at the two ends of the table.
    label : str or None
        The title for a colour bar.
    log : bool
        Whether the table is spread evenly over the logarithm of the values.
    table : (256, 3) float32
        sRGB colours, each for an equal part of the range.
    """

    _shown = ("vmin", "vmax", "label", "log")
    vmin: float
    vmax: float
    label: str | None
    log: bool
    table: NDArray[np.float32]

    def __init__(
        self, vmin: float, vmax: float, label: str | None, log: bool, table: NDArray[np.float32]
    ) -> None:
        self._set(vmin=vmin, vmax=vmax, label=label, log=log, table=freeze(table))

    def __reduce__(self) -> tuple[Any, ...]:
        return Scale, (self.vmin, self.vmax, self.label, self.log, self.table)

    def _key(self) -> tuple[object, ...]:
        return self.vmin, self.vmax, self.label, self.log, self.table.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scale) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def normalize(self, values: ArrayLike) -> NDArray[np.float64]:
        """Where values lie on the scale: 0 at `vmin` and 1 at `vmax`, not clipped. NaN stays."""
        reals, low, high = np.asarray(values, np.float64), self.vmin, self.vmax
        with np.errstate(all="ignore"):
            if self.log:
                reals, low, high = np.log(np.maximum(reals, 0)), np.log(low), np.log(high)
            # The terms are halved so that no difference overflows.
            return np.asarray((reals / 2 - low / 2) / max(high / 2 - low / 2, 5e-324))

    def colors(self, values: ArrayLike) -> NDArray[np.float32]:
        """The sRGB colours of values, of shape ``(..., 3)``. NaN is grey."""
        rows = np.minimum(np.clip(self.normalize(values), 0, 1) * TABLE_SIZE, TABLE_SIZE - 1)
        table = np.vstack([self.table, NAN_COLOR]).astype(np.float32)
        return np.take(table, np.fmin(rows, TABLE_SIZE).astype(np.intp), axis=0)


type ValuesAndScale = tuple[NDArray[np.floating[Any]], Scale]  # The values are read-only.


class MappedColors(np.ndarray[Any, np.dtype[np.float32]]):
    """The ``(..., 3)`` sRGB array that `crt.colormap` returns.

    `values` and `scale` follow it through indexing, reshaping, copying and pickling. Both are None
    once the colours have been changed.
    """

    # NumPy has too many ways to write to an array to intercept them all. So the mapping is carried
    # along unchecked, and is compared with the colours whenever it is read.
    _mapping: ValuesAndScale | None = None

    @property
    def values(self) -> NDArray[np.floating[Any]] | None:
        """The number behind each colour."""
        return self._mapping[0] if self._mapping and self.scale else None

    @property
    def scale(self) -> Scale | None:
        """The scale that gave the colours."""
        if self._mapping is None:
            return None
        values, scale = self._mapping
        return scale if np.array_equal(scale.colors(values), self) else None

    def __array_finalize__(self, source: Any) -> None:
        mapping = getattr(source, "_mapping", None)
        if mapping and self.shape[-1:] == (3,) and self.size == 3 * mapping[0].size:
            self._mapping = freeze(mapping[0].reshape(self.shape[:-1])), mapping[1]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Reductions give plain numbers, as they do for any array."""
        return array[()] if array.ndim == 0 else array.view(MappedColors)

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        if isinstance(part, MappedColors) and part.shape[-1:] == (3,) and self._mapping:
            values, scale = self._mapping
            if values.shape == self.shape[:-1]:
                chosen = np.broadcast_to(values[..., None], self.shape)[key][..., 0]
                part._mapping = freeze(chosen.copy()), scale
        return part

    def __reduce__(self) -> tuple[Any, ...]:
        return mapped_colors, (np.asarray(self), self._mapping)


def mapped_colors(colors: NDArray[np.float32], mapping: ValuesAndScale | None) -> MappedColors:
    result = colors.view(MappedColors)
    result._mapping = freeze(mapping)
    return result
