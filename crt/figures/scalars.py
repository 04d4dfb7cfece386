"""The arrays that colour PyVista's data sets, and the scales that blocks share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.checks import arrays
from crt.scene.materials.colormaps import make_scale
from crt.scene.materials.scales import Scale, mapped_colors


class Scalars(NamedTuple):
    """Names the array that colours a data set."""

    name: str
    by_cell: bool

    def _array(self, block: Any) -> NDArray[Any]:
        data = block.cell_data if self.by_cell else block.point_data
        return arrays.numeric(f"the array {self.name!r:.80}", np.asarray(data[self.name]))

    def are_colors(self, block: Any) -> bool:
        array = self._array(block)
        return array.dtype == np.uint8 and array.shape[1:] in ((3,), (4,))

    def of(self, block: Any) -> NDArray[Any]:
        """Its numbers, its vectors' lengths, or its 8-bit colours."""
        array = self._array(block)
        if array.ndim == 1 or self.are_colors(block):
            return array
        return np.asarray(np.linalg.norm(array.reshape(len(array), -1), axis=1))


def chosen_scalars(blocks: list[Any], name: Any) -> list[Scalars | None]:
    if name is None:
        active = (block.active_scalars_info for block in blocks)
        return [
            None if it.name is None else Scalars(it.name, it.association.name == "CELL")
            for it in active
        ]
    if not isinstance(name, str):
        raise TypeError(
            f"scalars must be an array's name, not {name!r:.80}; store it first, as in "
            'obj["speed"] = values'
        )
    names = [[*block.point_data, *block.cell_data] for block in blocks]
    if blocks and not any(name in own for own in names):
        known = ", ".join(dict.fromkeys(repr(other) for own in names for other in own))
        raise ValueError(
            f"scalars {name!r:.80} is not an array of obj, which has {known or 'none'}"
        )
    return [
        Scalars(name, name not in block.point_data) if name in own else None
        for block, own in zip(blocks, names, strict=True)
    ]


class Scales:
    """One scale for each array's name, over all the blocks that it colours.

    `given` holds the user's vmin, vmax, log and label.
    """

    def __init__(
        self,
        blocks: list[Any],
        chosen: list[Scalars | None],
        table: NDArray[np.float32],
        given: dict[str, Any],
    ) -> None:
        self._table, self._given = table, given
        self._numbers: dict[str, list[NDArray[Any]]] = {}
        self._made: dict[str, Scale] = {}
        for block, which in zip(blocks, chosen, strict=True):
            if which and not which.are_colors(block):
                self._numbers.setdefault(which.name, []).append(which.of(block))

    def _arguments(self, name: str) -> dict[str, Any]:
        return self._given | ({"label": name} if self._given["label"] is None else {})

    def scale(self, name: str) -> Scale:
        if name not in self._made:
            values = arrays.as_reals(np.concatenate(self._numbers[name]))
            arguments = self._arguments(name) | {"log": self._given["log"] or False}
            self._made[name] = make_scale(values, self._table, **arguments)
        return self._made[name]

    def volume_arguments(self, name: str) -> dict[str, Any]:
        """A volume that shares its scale with no other block chooses the range that suits it."""
        if len(self._numbers[name]) == 1:
            return self._arguments(name)
        return {argument: getattr(self.scale(name), argument) for argument in self._given}


class Painter(NamedTuple):
    """Gives the colours of some of a surface's points or cells."""

    color: Any
    values: NDArray[Any] | None = None
    by_cell: bool = False
    scale: Scale | None = None

    def colors(self, points: Any, cells: Any) -> Any:
        if self.values is None:
            return self.color
        values = self.values[cells if self.by_cell else points]
        if self.scale is None:
            return values
        reals = np.array(arrays.as_reals(values))
        return mapped_colors(self.scale.colors(reals), (reals, self.scale))
