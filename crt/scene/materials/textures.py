"""Patterns and pictures that stand wherever a material takes a colour, or a number that varies."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel.records import Wrap
from crt.scene.checks import arrays
from crt.scene.checks.arguments import choice, positive, whole
from crt.scene.checks.frozen import Frozen, FrozenArrays, freeze
from crt.scene.materials.color import ColorLike, Linear, encode_srgb, one_color, to_linear
from crt.scene.materials.pictures import Picture
from crt.scene.materials.scales import MappedColors

MAX_UV_SETS = 16
_WRAPS = [wrap.name.lower() for wrap in Wrap]
_CHANNELS = ("r", "g", "b", "a")
_IDENTITY = freeze(np.eye(3)[:2])


class Checker(Frozen):
    """Cubes of two colours, `size` on a side, that fill world space from its origin."""

    _shown = ("a", "b", "size")
    a: Linear
    b: Linear
    size: float
    _is_linear: tuple[bool, bool]

    def __init__(self, a: ColorLike, b: ColorLike, size: float = 1) -> None:
        self._set(a=one_color("a", a), b=one_color("b", b), size=positive("size", size))
        self._set(_is_linear=(isinstance(a, Linear), isinstance(b, Linear)))

    def _texels(self, as_color: bool) -> NDArray[np.float32]:
        """The two cells as a picture: linear colours, or else the numbers as they were given."""
        pair = np.array([self.a.rgba, self.b.rgba])
        if not as_color:
            pair = np.where(
                np.array(self._is_linear)[:, None], pair, encode_srgb(pair.astype(float))
            )
        return pair.astype(np.float32)[None]


class ImageTexture(FrozenArrays):
    """A picture from a file, a Pillow image or a ``(height, width, 3 or 4)`` array.

    A mesh places it by `uv`, with v = 0 at the picture's bottom. It wraps a sphere as a world map
    does and a cylinder as a label does, and tiles a plane once per unit. As a colour, its values
    are sRGB unless marked `crt.linear`, and a fourth channel is opacity. As a number or a normal
    map, they are used as they are, with 255 for 1.

    Parameters
    ----------
    array_or_path
        It may also be another `ImageTexture`, whose picture is then shared and not copied.
    wrap
        What lies beyond the picture: ``"repeat"``, ``"clamp"`` or ``"mirror"``, or a pair of
        them for u and v.
    channel
        Read only this channel: ``"r"``, ``"g"``, ``"b"``, ``"a"``, or 0 to 3. By default a colour
        reads all of them and a number reads the first.
    factor
        Multiplies the linear values. It is one number, one for each channel, or a row for each
        vertex of a mesh. Names and ``uint8`` values are sRGB colours. For a normal map, it scales
        the slopes.
    uv_set
        Which of a mesh's sets of `uv` to use.
    transform
        A (2, 3) or (3, 3) affine matrix that takes ``(u, v, 1)`` to the place in the picture.
    filter
        ``"linear"`` blends neighbouring texels, and ``"nearest"`` shows them as squares.
    """

    _shown = ("shape", "wrap", "channel", "factor", "uv_set", "transform", "filter")
    wrap: tuple[str, str]
    channel: int | None
    factor: Linear
    uv_set: int
    transform: NDArray[np.float64]
    filter: str
    _picture: Picture

    def __init__(
        self,
        array_or_path: Any,
        wrap: str | tuple[str, str] = "repeat",
        channel: str | int | None = None,
        factor: ColorLike = 1,
        uv_set: int = 0,
        transform: ArrayLike | None = None,
        filter: str = "linear",
    ) -> None:
        pair = wrap if isinstance(wrap, (tuple, list)) and len(wrap) == 2 else (wrap, wrap)
        if isinstance(channel, str):
            channel = _CHANNELS.index(choice("channel", channel.lower(), _CHANNELS))
        self._set(
            wrap=tuple(choice("wrap", mode, _WRAPS) for mode in pair),
            channel=None if channel is None else whole("channel", channel, 0, 3),
            factor=_factor(factor),
            uv_set=whole("uv_set", uv_set, 0, MAX_UV_SETS - 1),
            transform=_IDENTITY
            if transform is None or transform is _IDENTITY
            else _affine(transform),
            filter=choice("filter", filter, ("linear", "nearest")),
        )
        shares = isinstance(array_or_path, ImageTexture)
        self._set(_picture=array_or_path._picture if shares else Picture(array_or_path))

    def _changed(self, **changes: Any) -> ImageTexture:
        """A texture of the same picture, with some arguments changed."""
        arguments = {name: getattr(self, name) for name in self._shown[1:]}
        return ImageTexture(**{"array_or_path": self, **arguments, **changes})

    @property
    def shape(self) -> tuple[int, ...]:
        """The picture's height and width."""
        return self._picture.texels.shape[:2]

    @property
    def texels(self) -> Linear:
        """The picture as linear colours. For an 8-bit one, they are worked out on each use."""
        texels = self._picture.texels
        if texels.dtype == np.uint8:
            return to_linear("texels", texels)
        return Linear(texels, self._picture.see_through)

    @property
    def _see_through(self) -> bool:
        return self._picture.see_through and self.channel is None

    def _texels(self, as_color: bool) -> NDArray[Any]:
        return self._picture.texels if as_color else self._picture.numbers


type Pattern = Checker | ImageTexture


def _factor(value: Any) -> Linear:
    first = value[0] if isinstance(value, (list, tuple)) and value else value
    is_color = isinstance(first, (str, MappedColors)) or getattr(value, "dtype", None) == np.uint8
    factor = to_linear("factor", value, bright=True, encoded=is_color)
    if factor.rgba.ndim > 2:
        raise ValueError(f"factor must be one colour or rows of them, not {factor.rgba.shape[:-1]}")
    return factor


def _affine(value: Any) -> NDArray[np.float64]:
    matrix = arrays.doubles("transform", value)
    if matrix.shape not in ((2, 3), (3, 3)) or (matrix[2:] != (0, 0, 1)).any():
        raise ValueError(
            "transform must have shape (2, 3), or (3, 3) and end in the row (0, 0, 1), but it is "
            f"{value!r:.80}"
        )
    return np.asarray(arrays.checked_copy("transform", matrix[:2]), np.float64)
