"""Removes sampling noise with Open Image Denoise."""

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.kernel.codes import Shading
from crt.rendering.film import expose
from crt.rendering.settings import Settings
from crt.scene.scene import Scene

_GUIDE_SAMPLES = 16


def denoise_film(means: NDArray[np.float32], scene: Scene, settings: Settings) -> None:
    """Filter the film in place, guided by albedo and normals as antialiased as it is."""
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
    shadow = (clear == 1) & (means[..., 3:] < 1)
    if shadow.any():  # the floor's, which lies in the backdrop's share
        share = library.denoise(np.repeat(means[..., 3:], 3, axis=2), **guides).mean(
            2, keepdims=True
        )
        np.copyto(
            means[..., 3:], np.clip(share, 0, 1), where=(clear == 1) & (shadow | (share < 0.99))
        )
