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

_GOAL = 2.8  # RMS difference of two seeds, of 255: 3, less the trial's own uncertainty
_TRIAL_PIXELS = 4000
_TRIAL_SAMPLES = 32
_TRIAL_SEEDS = (0x7A1A1, 0x7A1A2)
_FEWEST_IN_VOLUMES = 8  # Volumes alone have few sharp edges to smooth, and a sample costs more.
_CONVERGENCE = 1.15  # variance falls as about this power of the samples, on point clouds
_MAX_IN_STUDIO, _MAX_ELSEWHERE = 1024, 256  # a dark room could ask for any number


def enough_samples(scene: Scene, settings: Settings) -> int:
    stride = math.sqrt(max(settings.view.width * settings.view.height / _TRIAL_PIXELS, 1))
    view = settings.view.magnified(1 / stride)
    trial = settings._replace(
        view=view,
        region=(0, 0, view.width, view.height),
        samples=_TRIAL_SAMPLES,
        background=None,
        transparent=False,
    )
    threads, pictures = thread_count(settings.threads), []
    for seed in _TRIAL_SEEDS:
        means = render_film(scene, trial._replace(seed=seed), None, spread=1 / stride)
        pixels, _, _ = engine.resolve(means, backdrop(scene, trial), False, ToneMap.SRGB, threads)
        pictures.append(pixels.astype(np.float32))
    excess = float(np.mean((pictures[0] - pictures[1]) ** 2)) / _GOAL**2
    wanted = 8 * math.ceil(_TRIAL_SAMPLES * excess ** (1 / _CONVERGENCE) / 8)
    most = _MAX_IN_STUDIO if isinstance(scene.sky, Studio) else _MAX_ELSEWHERE
    # Grain in a shadow on white catches the eye, however little of the picture it covers.
    fewest = FEWEST_NOISY_SAMPLES * (2 if scene._floors else 1)
    if not (scene._gathered.primitive_arrays or scene._floors):
        fewest = _FEWEST_IN_VOLUMES
    return min(max(wanted, fewest), most)
