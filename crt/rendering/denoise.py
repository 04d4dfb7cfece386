"""Removes sampling noise with Open Image Denoise."""

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.kernel.codes import Shading
from crt.rendering.film import expose
from crt.rendering.settings import Settings
from crt.scene.scene import Scene

_GUIDE_SAMPLES = 16
_FEW_SAMPLES = 4


def denoise_film(means: NDArray[np.float32], scene: Scene, settings: Settings) -> None:
    """Filter the film in place, guided by albedo and normals as antialiased as it is."""
    if settings.shading in (Shading.MASK, Shading.FLAT, Shading.NORMAL):
        return  # these gather no light, and the filter would only smear their exact values
    library = require("pyoidn", "denoise")
    guide = settings._replace(
        samples=min(settings.samples, _GUIDE_SAMPLES), transparent=True, noise=None, time_limit=None
    )
    flat, facing = (
        expose(scene, guide._replace(shading=s), None) for s in (Shading.FLAT, Shading.NORMAL)
    )
    clear = flat[..., 3:]
    guides = {
        "albedo": np.clip(flat[..., :3] + clear, 0, 1),
        "normal": 2 * facing[..., :3] - (1 - clear),
    }
    light = library.denoise(means[..., :3], hdr=True, **guides)
    # Empty backdrop has no noise, and must not pick up a haze.
    np.copyto(means[..., :3], np.maximum(light, 0), where=(clear < 1) | (means[..., :3] > 0))
    # The floor's shadows lie in the backdrop's share. Filtered as light on black, they leave the
    # open floor clean. The filter for values up to 1 is the better, but misjudges stark noise.
    shadow = np.clip(clear - means[..., 3:], 0, 1)
    if scene._floors and shadow.any():
        stark = settings.samples < _FEW_SAMPLES
        shadow = library.denoise(np.repeat(shadow, 3, axis=2), hdr=stark, **guides)
        np.copyto(means[..., 3], 1 - shadow.mean(axis=2).clip(0, 1), where=clear[..., 0] == 1)
