"""A material's textures, as the kernel's shading/maps.pxd reads them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import TEXTURE_DTYPE, Channel, TexelFormat, TextureRole, Wrap, make_record
from crt.scene.materials.textures import Checker, ImageTexture, Pattern

_COLORS = (TextureRole.COLOR_MAP, TextureRole.EMISSION_MAP)
_NO_RECORD = make_record(TEXTURE_DTYPE)


class Maps(NamedTuple):
    """The first three have an entry for each `TextureRole`."""

    textures: tuple[Pattern | None, ...]
    texels: tuple[NDArray[Any] | None, ...]
    records: NDArray[np.void]
    is_packed: bool  # whether one lookup gives both roughness and metallic, or neither is needed

    @property
    def uv_sets(self) -> int:
        """How many sets of texture coordinates its pictures need."""
        return max((t.uv_set + 1 for t in self.textures if isinstance(t, ImageTexture)), default=0)


def pack_maps(given: dict[TextureRole, Pattern], ignores_opacity: bool) -> Maps:
    textures = tuple(map(given.get, TextureRole))
    texels = tuple(
        None if texture is None else texture._texels(role in _COLORS)
        for role, texture in zip(TextureRole, textures, strict=True)
    )
    records = [_NO_RECORD] * len(textures)
    for role, texture in given.items():
        records[role] = _record(role, texture, texels[role], ignores_opacity)
    rough, metal = textures[TextureRole.ROUGHNESS_MAP], textures[TextureRole.METALLIC_MAP]
    return Maps(
        textures, texels, np.array(records, TEXTURE_DTYPE), _lookup(rough) == _lookup(metal)
    )


def _lookup(texture: Pattern | None) -> object:
    """Equal for textures that read the same texels at every hit."""
    if not isinstance(texture, ImageTexture):
        return texture
    return (
        texture._picture,
        texture.wrap,
        texture.uv_set,
        texture.filter,
        texture.transform.tolist(),
    )


def _record(role: TextureRole, texture: Pattern, texels: Any, ignores_opacity: bool) -> Any:
    height, width, _ = texels.shape
    format = TexelFormat.FLOAT_TEXELS
    if texels.dtype == np.uint8:
        format = TexelFormat.SRGB_TEXELS if role in _COLORS else TexelFormat.BYTE_TEXELS
    shared = {"width": width, "height": height, "format": format, "channel": Channel.RGBA}
    if isinstance(texture, Checker):
        return make_record(TEXTURE_DTYPE, **shared, wrap_across=Wrap.CLAMP, is_checker=1)
    if texture.channel is not None:
        shared["channel"] = texture.channel
    elif role == TextureRole.COLOR_MAP and texture._see_through and not ignores_opacity:
        shared["channel"] = Channel.WEIGHTED_RGBA
    across, (x, y, shift) = texture.transform.tolist()
    return make_record(
        TEXTURE_DTYPE,
        **shared,
        wrap_across=Wrap[texture.wrap[0].upper()],
        wrap_down=Wrap[texture.wrap[1].upper()],
        across=across,
        down=(-x, -y, 1 - shift),
        uv_set=texture.uv_set,
        is_nearest=texture.filter == "nearest",
        normal_scale=texture.factor.rgba[0] if role == TextureRole.NORMAL_MAP else 0,
    )
