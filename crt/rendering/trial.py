"""Chooses the default number of samples from a small trial render.

The trial has seeds of its own and sets one count for the whole image. So, unlike stopping each
block when it looks smooth, it brings no bias, and it is the same for every region.
"""

import math

import numpy as np

from crt.kernel import engine
from crt.kernel.records import ToneMap
from crt.rendering.film import backdrop, render_film
from crt.rendering.settings import FEWEST_NOISY_SAMPLES, Settings
from crt.scene.checks.arguments import thread_count
from crt.scene.lights.skies import Studio
from crt.scene.scene import Scene

# Renders with two seeds should differ by under 3 levels of 255 (RMS). This leaves a margin for the
# trial's own error.
_GOAL = 2.8
_TRIAL_PIXELS = 4000
_TRIAL_SAMPLES = 32
_TRIAL_SEEDS = (0x7A1A1, 0x7A1A2)
_FEWEST_BLENDED = 8
_SUBJECT_ALLOWANCE = 1.7  # The subject alone may have this many times the picture's variance.
_CONVERGENCE = 1.15  # variance falls as about this power of the samples, on point clouds
_MAX_IN_STUDIO, _MAX_ELSEWHERE = 1024, 256  # a dark room could ask for any number


def enough_samples(scene: Scene, settings: Settings) -> int:
    """The samples per pixel that should bring the picture's noise down to the goal."""
    # A sample of see-through surfaces or of volumes is costly and has little noise, so such a scene
    # gets a smaller trial and may take fewer samples.
    blends = scene._geometry.sees_through or bool(scene._gathered.volumes)
    samples = _TRIAL_SAMPLES // (4 if blends else 1)
    squares, cover = _trial(scene, settings, samples)

    def needed(mean_square: float) -> float:
        return float(samples * (mean_square / _GOAL**2) ** (1 / _CONVERGENCE))

    # Grain in a shadow on white catches the eye, however little of the picture it covers.
    fewest: float = FEWEST_NOISY_SAMPLES * (2 if scene._floors else 1)
    if blends and not scene._floors:
        fewest = min(
            max(needed(squares / max(cover * _SUBJECT_ALLOWANCE, 1e-3)), _FEWEST_BLENDED), fewest
        )
    wanted = max(needed(squares), fewest)
    step = 4 if wanted < FEWEST_NOISY_SAMPLES else 8
    most = _MAX_IN_STUDIO if isinstance(scene.sky, Studio) else _MAX_ELSEWHERE
    return min(step * math.ceil(wanted / step), most)


def _trial(scene: Scene, settings: Settings, samples: int) -> tuple[float, float]:
    """The mean squared difference of two seeds, and the share of the pixels that show anything."""
    stride = math.sqrt(max(settings.view.width * settings.view.height / _TRIAL_PIXELS, 1))
    view = settings.view.magnified(1 / stride)
    trial = settings._replace(
        view=view,
        region=(0, 0, view.width, view.height),
        samples=samples,
        background=None,
        transparent=False,
    )
    threads, pictures = thread_count(settings.threads), []
    for seed in _TRIAL_SEEDS:
        means = render_film(scene, trial._replace(seed=seed), None, spread=1 / stride)
        pixels, _, alpha = engine.resolve(
            means, backdrop(scene, trial), False, ToneMap.SRGB, threads
        )
        pictures.append(pixels.astype(np.float32))
    return float(np.mean((pictures[0] - pictures[1]) ** 2)), float(np.mean(alpha > 0.01))
