"""Colours as users spell them, turned into linear light."""

import functools
import numbers
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel import engine
from crt.scene.checks import arrays
from crt.scene.checks.arguments import number, thread_count
from crt.scene.checks.frozen import FrozenArrays
from crt.scene.materials.color_names import parse_color
from crt.scene.materials.scales import MappedColors, Scale, ValuesAndScale
from crt.values.classes import Vec3

BRIGHTEST = 1e15  # of a light's colour or strength; their product must fit in float32
_REAL = float, int
_FLOAT32 = np.dtype(np.float32)
_pack_rgba = struct.Struct("4f").pack
_set = object.__setattr__


class Linear(FrozenArrays):
    """Colours in linear light. `rgba` is float32, of shape (..., 4).

    Where they came unchanged from `crt.colormap`, `values` holds the number behind each colour and
    `scale` is their `Scale`. Otherwise both are None.
    """

    rgba: NDArray[np.float32]
    see_through = False
    above_one = False
    _mapping: ValuesAndScale | None = None

    def __init__(
        self, rgba: NDArray[np.float32], see_through: bool, above_one: bool = False
    ) -> None:
        rgba.flags.writeable = False
        self.__dict__.update(rgba=rgba, see_through=see_through, above_one=above_one)

    @functools.cached_property
    def scale(self) -> Scale | None:
        # The colours may have been edited since they were mapped. That is checked only here, so
        # that a render which never asks for the scale does not pay for it.
        if self._mapping is None:
            return None
        values, scale = self._mapping
        mapped = _uniform("colors", scale.colors(values), True)
        return scale if mapped == self else None

    @property
    def values(self) -> NDArray[np.floating[Any]] | None:
        return self._mapping[0] if self._mapping and self.scale else None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        raise TypeError("put crt.linear around the whole array of colours, not around each one")

    @functools.cached_property
    def _vec3(self) -> Vec3:
        """The linear RGB of one colour, which `Vec3` reads when it meets this object."""
        return Vec3(rgb_of(one_color("a colour used as a Vec3", self, bright=True)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Linear) and np.array_equal(self.rgba, other.rgba)

    def __hash__(self) -> int:
        # The first colours are enough to tell arrays apart. Python floats make -0.0 equal 0.0.
        return hash((self.rgba.shape, *self.rgba.flat[:16].tolist()))

    def __repr__(self) -> str:
        if self.rgba.ndim > 1:
            return f"linear(<array {self.rgba.shape}>)"
        return f"linear({tuple(round(float(x), 4) for x in self.rgba[: 3 + self.see_through])})"


type ColorLike = ArrayLike | Linear


def linear(values: ArrayLike) -> Linear:
    """Mark a colour, or an array of colours, as physical values rather than sRGB.

    Use it for a textbook's albedos, and for lights and skies brighter than 1.
    """
    return _plain(values, False) or to_linear("values", values, bright=True, encoded=False)


def to_linear(name: str, value: Any, bright: bool = False, encoded: bool = True) -> Linear:
    """Any spelling of a colour or colours, which are sRGB if `encoded` and not marked linear.

    Only with `bright` may linear ones exceed 1.
    """
    color = value if isinstance(value, Linear) else _convert(name, value, encoded)
    if color.above_one and not bright:
        raise _range_error(name, color.rgba, 1)
    return color


def one_color(name: str, value: Any, bright: bool = False) -> Linear:
    color = to_linear(name, value, bright)
    if color.rgba.ndim != 1:
        raise ValueError(f"{name} must be one colour, not an array of {color.rgba.shape[:-1]}")
    return color


def rgb_of(color: Linear) -> tuple[float, float, float]:
    red, green, blue, _ = color.rgba.tolist()
    return red, green, blue


def decode_srgb(shown: Any) -> Any:
    """Linear light from displayed values between 0 and 1: a float, or an array."""
    straight = shown <= 0.04045
    return straight * (shown / 12.92) + (1 - straight) * ((shown + 0.055) / 1.055) ** 2.4


def encode_srgb(light: Any) -> Any:
    """The inverse of `decode_srgb`."""
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def _plain(value: Any, encoded: bool) -> Linear | None:
    """One number or three, from 0 to 1. Scenes of many small objects spend their time here."""
    kind = type(value)
    if kind is np.ndarray and value.shape == (3,) and value.dtype.kind == "f":
        red, green, blue = value.tolist()
    elif kind is tuple and len(value) == 3:
        red, green, blue = value
        if not (isinstance(red, _REAL) and isinstance(green, _REAL) and isinstance(blue, _REAL)):
            return None
    else:
        return _grey(value, encoded) if kind in _REAL else None
    if not (0 <= red <= 1 and 0 <= green <= 1 and 0 <= blue <= 1):
        return None
    if encoded:
        red, green, blue = decode_srgb(red), decode_srgb(green), decode_srgb(blue)
    color = object.__new__(Linear)
    _set(color, "rgba", np.frombuffer(_pack_rgba(red, green, blue, 1), _FLOAT32))  # is read-only
    return color


@functools.lru_cache(64)
def _grey(level: float, encoded: bool) -> Linear | None:
    return _plain((level, level, level), encoded)


def _convert(name: str, value: Any, encoded: bool) -> Linear:
    if color := _plain(value, encoded):
        return color
    if isinstance(value, str):
        return _named(name, value, encoded)
    if isinstance(value, MappedColors):
        return _uniform(name, np.asarray(value), encoded)._replace(_mapping=value._mapping)
    if isinstance(value, (list, tuple)):
        kinds = [*map(type, value)]
        if is_color_and_opacity(value):
            opacity = number(f"{name}'s opacity", value[1], 0, 1)
            color = value[0] if isinstance(value[0], Linear) else _convert(name, value[0], encoded)
            return _stacked([*color.rgba[:3], opacity])
        ragged = {*kinds} <= {tuple, list} and {*map(len, value)} == {3, 4}
        pairs = tuple in kinds and any(map(is_color_and_opacity, value))
        if ragged or pairs or Linear in kinds or 0 < kinds.count(str) < len(kinds):
            return _mixed(name, value, encoded)
    return _uniform(name, value, encoded)


def is_color_and_opacity(value: Any) -> bool:
    """Whether the value is Matplotlib's pair, such as ``("red", 0.5)`` or ``((1, 0, 0), 1)``."""
    if type(value) is not tuple or len(value) != 2 or not isinstance(value[1], numbers.Real):
        return False
    color = value[0]
    if isinstance(color, (tuple, list)):
        return len(color) in (3, 4) and all(isinstance(x, numbers.Real) for x in color)
    array = color.rgba if isinstance(color, Linear) else color
    return isinstance(color, str) or getattr(array, "shape", None) in ((3,), (4,))


def _stacked(rgba: ArrayLike) -> Linear:
    array = np.asarray(rgba, np.float32)
    return Linear(array, bool(array[..., 3].min() < 1), bool(array.max() > 1))


def _mixed(name: str, colors: Sequence[Any], encoded: bool) -> Linear:
    """A list of single colours, each in its own spelling."""
    rows = []
    for row, color in enumerate(colors):
        convert = _convert if is_color_and_opacity(color) else _uniform
        rows.append(
            (color if isinstance(color, Linear) else convert(f"{name}[{row}]", color, encoded)).rgba
        )
    if any(row.ndim != 1 for row in rows):
        raise ValueError(f"{name} mixes spellings, so each of its items must be one colour")
    return _stacked(rows)


def _uniform(name: str, value: Any, encoded: bool) -> Linear:
    """Colours that are all names or all numbers."""
    if (names := _names_in(name, value)) is not None:
        distinct, which = np.unique(names, return_inverse=True)
        rgba = np.array([_named(name, str(text), encoded).rgba for text in distinct])
        return _stacked(rgba[which.reshape(names.shape)])

    array = arrays.numeric(name, value)
    arrays.check_count(name, array.size // 6)
    if array.shape == (0,):
        array = array.reshape(0, 3)
    elif array.ndim == 0 or (array.ndim > 1 and array.shape[-1] == 1):
        array = np.repeat(np.atleast_1d(array), 3, axis=-1)
    if array.shape[-1] not in (3, 4):
        raise ValueError(
            f"{name} must have 3 or 4 channels last, not shape {array.shape}; to colour by a "
            "quantity, use crt.colormap(values)"
        )
    array = np.ascontiguousarray(array) if array.dtype == np.uint8 else arrays.as_reals(array)
    high = 1 if encoded else BRIGHTEST
    rows = array.reshape(-1, array.shape[-1])
    converted = engine.linear_colors(rows, encoded, high, thread_count(None, rows.size))
    if converted is None:
        raise _range_error(name, array, high)
    rgba, see_through, above_one = converted
    return Linear(rgba.reshape(*array.shape[:-1], 4), see_through, above_one)


def _names_in(name: str, value: Any) -> NDArray[np.str_] | None:
    """The value as an array of colour names, if that is what it starts with."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "fu":
        return None
    first = value.flat[0] if isinstance(value, np.ndarray) and value.size else value
    for _ in range(2):  # as deep as the halves of cylinders
        first = first[0] if isinstance(first, (list, tuple)) and first else first
    if hasattr(first, "to_numpy"):
        return _names_in(name, first.to_numpy()) if first is value else None
    try:
        return np.asarray(value, str) if isinstance(first, str) else None
    except ValueError as error:
        raise ValueError(f"{name} must be a regular array of colours: {error}") from None


@functools.lru_cache(256)
def _named(name: str, text: str, encoded: bool) -> Linear:
    try:
        return _convert(name, parse_color(text), encoded)
    except ValueError:
        raise ValueError(
            f"{name} {text!r:.80} is not a colour; use a CSS name, '#rrggbb' or three numbers"
        ) from None


def _range_error(name: str, colors: NDArray[Any], high: float) -> ValueError:
    rows = np.atleast_2d(colors)
    limits = (high, high, high, 1)[: rows.shape[-1]]
    index = np.argwhere(~((rows >= 0) & (rows <= limits)))[0, :-1].tolist()
    row, color = index[0] if len(index) == 1 else tuple(index), rows[tuple(index)].tolist()
    return ValueError(
        f"{name} must be from 0 to {high:g}, but row {row} is {color!s:.80}; for "
        "values up to 255, pass a uint8 array or divide by 255 (only lights and skies may be "
        "brighter, through crt.linear)"
    )
