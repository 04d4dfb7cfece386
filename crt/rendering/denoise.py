"""Removes sampling noise with Open Image Denoise."""

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.kernel.records import Shading
from crt.rendering.film import render_film
from crt.rendering.settings import Settings
from crt.scene.checks.arguments import thread_count
from crt.scene.scene import Scene

_GUIDE_SAMPLES = 16
_FEW_SAMPLES = 4


def denoise_film(means: NDArray[np.float32], scene: Scene, settings: Settings) -> None:
    """Filter the film in place, guided by albedo and normals as antialiased as it is."""
    if settings.shading in (Shading.MASK, Shading.FLAT, Shading.NORMAL):
        return  # these gather no light, and the filter would only smear their exact values
    guide = settings._replace(
        samples=min(settings.samples, _GUIDE_SAMPLES), transparent=True, noise=None, time_limit=None
    )
    flat, facing = (
        render_film(scene, guide._replace(shading=s), None) for s in (Shading.FLAT, Shading.NORMAL)
    )
    clear = flat[..., 3:]
    guides = {
        "albedo": np.clip(flat[..., :3] + clear, 0, 1),
        "normal": 2 * facing[..., :3] - (1 - clear),
    }
    threads = thread_count(settings.threads)
    light = _filtered(means[..., :3], guides, True, threads)
    # Empty backdrop has no noise, and must not pick up a haze.
    np.copyto(means[..., :3], np.maximum(light, 0), where=(clear < 1) | (means[..., :3] > 0))
    # The floor's shadows are stored as a loss in the backdrop's share of the pixel. Filtering them
    # as light on black leaves the open floor clean. The LDR filter does that better than the HDR
    # one, except on the stark noise of very few samples.
    shadow = np.clip(clear - means[..., 3:], 0, 1)
    if scene._floors and shadow.any():
        stark = settings.samples < _FEW_SAMPLES
        shadow = _filtered(np.repeat(shadow, 3, axis=2), guides, stark, threads)
        np.copyto(means[..., 3], 1 - shadow.mean(axis=2).clip(0, 1), where=clear[..., 0] == 1)


def _filtered(
    color: NDArray[np.float32], guides: dict[str, NDArray[np.float32]], hdr: bool, threads: int
) -> NDArray[np.float32]:
    """Run the filter on a new device.

    `pyoidn.denoise` keeps its device alive, and a forked process would hang on that one's threads.
    """
    oidn = require("pyoidn", "denoise")
    output = np.empty(color.shape, np.float32)
    images = {"color": np.ascontiguousarray(color), **guides, "output": output}
    with oidn.Device() as device:
        device.set_int("numThreads", threads)
        device.set_bool("setAffinity", False)  # or all processes would take the same cores
        device.commit()
        with oidn.Filter(device) as network:
            for name, image in images.items():
                network.set_image(name, image, oidn.OIDN_FORMAT_FLOAT3)
            network.set_bool("hdr", hdr)
            network.commit()
            network.execute()
        failure = device.get_error()
    if failure:
        kind = MemoryError if "out of memory" in failure else RuntimeError
        raise kind(f"Open Image Denoise failed: {failure}")
    return output
