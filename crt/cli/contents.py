"""The text of ``crt info FILE``: a file's frames, columns and ranges."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.coloring import holds_labels, magnitudes
from crt.chemistry.particles import Particles
from crt.files.grid import Grid
from crt.scene.shapes.group import Group
from crt.scene.shapes.mesh import Mesh

_LABELS_SHOWN = 12


@dataclass
class _Summary:
    """The range of a quantity over all frames, or the first of its labels."""

    low: float = np.inf
    high: float = -np.inf
    labels: set[Any] = field(default_factory=set)
    remark: str = ""

    def add(self, name: str, values: NDArray[Any]) -> None:
        if values.dtype.kind == "U" or holds_labels(name, values):
            labels = self.labels.union(values.ravel().tolist())
            self.labels = set(sorted(labels, key=_numbers_first)[: _LABELS_SHOWN + 1])
            return
        if values.ndim > 1:
            self.remark = f" (the length of {values.shape[1]} numbers)"
        finite = magnitudes(values)
        finite = finite[np.isfinite(finite)]
        if len(finite):
            self.low, self.high = min(self.low, finite.min()), max(self.high, finite.max())

    def __str__(self) -> str:
        if self.labels:
            labels = [str(label) or '""' for label in sorted(self.labels, key=_numbers_first)]
            return ", ".join(labels[:_LABELS_SHOWN] + ["..."] * (len(labels) > _LABELS_SHOWN))
        if self.low > self.high:
            return "no values"
        return " to ".join(dict.fromkeys(map(_number, (self.low, self.high)))) + self.remark


def describe(frames: Iterable[Any]) -> str:
    """Summarise every frame, holding one at a time."""
    sizes: dict[str, _Summary] = defaultdict(_Summary)
    columns: dict[str, _Summary] = defaultdict(_Summary)
    facts: dict[str, str] = {}
    count = 0
    for data in frames:
        count += 1
        for name, size in _sizes(data):
            sizes[name].add(name, np.array([size]))
        for name, values in _columns(data):
            columns[name].add(name, values)
        facts = facts or _facts(data)
    width = max(map(len, ["frames", *facts, *sizes, *columns])) + 2
    head = {"frames": count, **facts, **sizes}
    lines = [f"{name:<{width}}{value}" for name, value in head.items()]
    lines += ["", *(f"{name:<{width}}{summary}" for name, summary in columns.items())]
    # A file's labels must not reach the terminal as control codes.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _facts(data: Any) -> dict[str, str]:
    """How a grid is laid out, which is the same in every frame."""
    if not isinstance(data, Grid):
        return {}
    steps = data.spacing if data.spacing.ndim == 1 else magnitudes(data.spacing)
    unit = f" {data.unit}" if data.unit else ""
    return {
        "grid": f"{' x '.join(map(str, data.values.shape))} of {data.values.dtype}",
        "spacing": ", ".join(map(_number, steps)) + unit,
        "origin": ", ".join(map(_number, data.origin)) + unit,
    }


def _sizes(data: Any) -> Iterator[tuple[str, float]]:
    if isinstance(data, Group):
        yield "shapes", len(data)
        yield "faces", sum(len(shape) for shape in data if isinstance(shape, Mesh))
    if isinstance(data, Grid) and data.atoms:
        yield "atoms", len(data.atoms)
    if isinstance(data, Particles):
        yield "rows", len(data)
        if data.bonds is not None:
            yield "bonds", len(data.bonds)
        if data.cell is not None:
            yield from zip(("cell a", "cell b", "cell c"), magnitudes(data.cell), strict=True)


def _columns(data: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    if isinstance(data, Particles):
        yield from ((name, data[name]) for name in dict.fromkeys(["x", "y", "z", *data.columns]))
    elif isinstance(data, Grid):
        reach = np.array([np.minimum(data.cell, 0), np.maximum(data.cell, 0)]).sum(axis=1)
        yield from zip("xyz", (data.origin + reach).T, strict=True)
        yield data.label or "values", _extremes(data.values).astype(float)
        if data.atoms and "element" in data.atoms:
            yield "element", data.atoms["element"]
    else:
        yield from zip("xyz", data.bounds.T, strict=True)


def _extremes(values: NDArray[Any]) -> NDArray[Any]:
    """The least and the greatest value that is not NaN, found without a copy."""
    return np.array([np.fmin.reduce(values, None), np.fmax.reduce(values, None)])


def _numbers_first(label: Any) -> tuple[bool, Any]:
    return isinstance(label, str), label


def _number(value: float) -> str:
    """Six digits, or as many as a count or a map coordinate needs."""
    return f"{value:.10g}" if abs(value) >= 1e5 else f"{value:.6g}"
