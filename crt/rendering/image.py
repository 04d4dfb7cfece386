"""The result of a render."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel import engine
from crt.rendering import saving
from crt.rendering.settings import CHANNELS, check_tonemap
from crt.scene.cameras.camera import Camera
from crt.scene.checks import arrays
from crt.scene.checks.arguments import thread_count
from crt.scene.checks.frozen import Frozen
from crt.scene.materials.color import decode_srgb
from crt.values.classes import LARGEST

_COLOR = ("pixels", "linear", "alpha")


class Image(Frozen):
    """A rendered picture and its data channels, all ``(height, width, ...)`` with row 0 on top.

    ``np.asarray(image)`` is `pixels`, and a notebook shows it.

    Parameters
    ----------
    array
        A picture of your own: ``(height, width)`` greys, or ``(height, width, 3 or 4)`` colours
        with straight alpha. Floats are linear light, and ``uint8`` values are pixels.
    tonemap
        How floats become pixels, as in `render`.

    Attributes
    ----------
    camera : Camera or None
        The camera as it was rendered, with its fit, up, size and region settled, so that its
        `project` and `rays` agree with the picture. None for an image made from an array.
    pixels : uint8
        RGB; on a transparent background, RGBA with straight alpha.
    linear : float32
        RGB light before the tone map; on a transparent background, premultiplied by `alpha`.
    alpha : float32
        How much of each pixel shapes and the floor's shadows cover.
    depth, distance : float32
        Along the view axis, and along the ray; ``inf`` on a miss. A panorama and a camera from
        rays have no axis, so both are along the ray.
    position : float64
        NaN on a miss.
    normal, albedo : float32
        The geometric normal facing the ray, and the linear colour; 0 on a miss.
    shading_normal, uv, texcoord : float32
        As in `Hits`: the smooth normal, the place on the face and the place on its texture.
    object_id, instance_id, primitive_id : int32
        -1 on a miss.
    """

    __slots__ = ("camera",)  # which leaves only the arrays in vars(image)
    camera: Camera | None
    pixels: NDArray[np.uint8]
    linear: NDArray[np.float32]
    alpha: NDArray[np.float32]
    depth: NDArray[np.float32]
    distance: NDArray[np.float32]
    position: NDArray[np.float64]
    normal: NDArray[np.float32]
    shading_normal: NDArray[np.float32]
    albedo: NDArray[np.float32]
    uv: NDArray[np.float32]
    texcoord: NDArray[np.float32]
    object_id: NDArray[np.int32]
    instance_id: NDArray[np.int32]
    primitive_id: NDArray[np.int32]

    def __init__(self, array: ArrayLike, tonemap: str = "srgb") -> None:
        self._set(**_color_layers(array, tonemap))
        object.__setattr__(self, "camera", None)

    @classmethod
    def _of(cls, layers: dict[str, NDArray[Any]], camera: Camera | None) -> Self:
        image = object.__new__(cls)
        image._set(**layers)
        object.__setattr__(image, "camera", camera)
        return image

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, (vars(self), self.camera)

    def __getattr__(self, name: str) -> Any:
        channel = "color" if name in _COLOR else name
        if channel in CHANNELS[1:] or name in _COLOR:
            raise AttributeError(
                f"this image has no {name}; render it with {channel!r} in channels="
            )
        raise AttributeError(f"Image has no attribute {name!r}")

    @property
    def height(self) -> int:
        return len(next(iter(vars(self).values())))

    @property
    def width(self) -> int:
        return int(next(iter(vars(self).values())).shape[1])

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of the channels that it holds."""
        return tuple(n for n in CHANNELS if ("pixels" if n == "color" else n) in vars(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if "color" not in self.channels:
            raise ValueError(f"this image has no colour; use image.{self.channels[0]}")
        return np.array(self.pixels, dtype) if copy else np.asarray(self.pixels, dtype)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        plain: bool = False,
        channel: str | None = None,
        scale: float = 1,
        dpi: float | None = None,
    ) -> None:
        """Write a file in the format of its extension. A failure leaves an existing file whole.

        Parameters
        ----------
        path
            ``.npz`` and ``.exr`` (the ``exr`` extra) hold all channels; in an EXR, depth is ``Z``
            and colour is premultiplied. Any format that Pillow writes holds `pixels`.
        plain
            Write a ``.ppm`` as text.
        channel
            Write ``"depth"``, ``"distance"`` or an id channel as a 16-bit PNG, with 0 on a miss.
            Ids are written plus 1. A value that does not fit is an error.
        scale
            Multiplies `channel` before it is rounded: 1000 turns metres into millimetres.
        dpi
            The resolution to record in a PNG, JPEG, TIFF, BMP or PDF.
        """
        saving.save(vars(self), path, plain, channel, scale, dpi)

    def _repr_png_(self) -> bytes | None:
        return saving.encode_png(self.pixels) if "color" in self.channels else None

    def __repr__(self) -> str:
        return f"Image({self.width}x{self.height}, channels={self.channels})"


def _color_layers(given: Any, tonemap: Any) -> dict[str, NDArray[Any]]:
    """The pixels, linear light and alpha of a user's array."""
    tone_map, array = check_tonemap(tonemap), arrays.numeric("array", given)
    if array.shape[2:] not in ((), (1,), (3,), (4,)) or array.ndim < 2 or not array.size:
        raise ValueError(
            f"array must have shape (height, width) or (height, width, 3 or 4), not {array.shape}"
        )
    if array.dtype.kind in "iu" and array.dtype != np.uint8:
        raise TypeError(
            f"array holds {array.dtype}; pass floats for linear light, or uint8 for pixels"
        )
    array = np.atleast_3d(array)
    array = np.repeat(array, 3, axis=2) if array.shape[2] == 1 else array
    is_pixels, transparent = array.dtype == np.uint8, array.shape[2] == 4
    values = array / np.float32(255) if is_pixels else arrays.as_reals(array)
    if not (usable := np.abs(values) <= LARGEST).all():
        row, column, _ = np.argwhere(~usable)[0]
        raise ValueError(
            f"array must be finite and at most {LARGEST:g}, but the pixel in row {row}, column "
            f"{column} is {values[row, column].tolist()}"
        )
    alpha = values[..., 3:].clip(0, 1) if transparent else np.ones_like(values[..., :1])
    light = decode_srgb(values[..., :3]) if is_pixels else np.maximum(values[..., :3], 0)
    film = np.ascontiguousarray(np.dstack([light * alpha, 1 - alpha]), np.float32)
    pixels, linear, alpha = engine.resolve(
        film, None, transparent, tone_map, thread_count(None, film.size)
    )
    return {"pixels": array.copy() if is_pixels else pixels, "linear": linear, "alpha": alpha}
