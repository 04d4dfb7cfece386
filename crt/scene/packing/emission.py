"""How much light a shape's materials give, as far as the choice among lights needs to know."""

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import ColorSource, MaterialType, TextureRole
from crt.scene.materials.color import to_linear
from crt.scene.packing.appearance import Appearance

_TEXELS_IN_A_MEAN = 1 << 16


def mean_color(appearance: Appearance) -> NDArray[np.float64]:
    """Premultiplied colours, by primitive or for all. A pattern's mean only guides sampling."""
    assert appearance.colors is not None
    rgb = (appearance.colors[..., :3] * appearance.colors[..., 3:]).astype(np.float64)
    if appearance.color_source == ColorSource.BY_PRIMITIVE:
        return rgb
    return np.asarray(
        rgb.reshape(-1, 3).mean(axis=0) * _mean_texel(appearance, TextureRole.COLOR_MAP)
    )


def _mean_texel(appearance: Appearance, role: TextureRole) -> float:
    """About how much a texture dims what it multiplies. It is never 0, since texels are skipped."""
    texels = None if appearance.maps is None else appearance.maps.texels[role]
    if texels is None:
        return 1
    rows = texels.reshape(-1, 4)
    step = len(rows) // _TEXELS_IN_A_MEAN | 1
    rgba = to_linear("texels", rows[::step], encoded=rows.dtype == np.uint8).rgba
    weights = rgba[:, 3:] if role == TextureRole.COLOR_MAP else 1
    return max(float((rgba[:, :3] * weights).mean()), 1e-4)


def _sampled_glows(appearance: Appearance) -> NDArray[np.float64]:
    """The radiance of each `Principled` whose emission is to be sampled, and 0 for the others.

    A texture that is no brighter than white is left to scattered rays. It is often black on most of
    a model, so sampling it would only take samples from the lights that matter.
    """
    assert appearance.records is not None
    records, maps = appearance.records, appearance.maps
    glows = np.column_stack([records[f"glow_{name}"] for name in ("red", "green", "blue")])
    radiance: NDArray[np.float64] = glows * records["emission"][:, None].astype(np.float64)
    if maps is None or maps.texels[TextureRole.EMISSION_MAP] is None:
        return radiance
    share = _mean_texel(appearance, TextureRole.EMISSION_MAP) if radiance.max() > 1 else 0
    return radiance * share


def is_sampled(appearance: Appearance) -> bool:
    """Whether any of its primitives is to be sampled as a light."""
    return appearance.emits and (appearance.is_lamp or bool(_sampled_glows(appearance).any()))


def sampled_emission(appearance: Appearance) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """By primitive or for all: the strength that multiplies its colour, and its mean radiance."""
    assert appearance.records is not None
    strength = appearance.records["emission"] * (
        appearance.records["type"] == MaterialType.EMISSIVE
    )
    return strength, mean_color(appearance) * strength[:, None] + _sampled_glows(appearance)


def emission_varies(appearance: Appearance) -> bool:
    """Whether the radiance at a point may differ from what `sampled_emission` gives."""
    if appearance.color_source != ColorSource.BY_PRIMITIVE or appearance.maps is not None:
        return True
    return appearance.see_through and bool(not appearance.emits or _sampled_glows(appearance).any())
