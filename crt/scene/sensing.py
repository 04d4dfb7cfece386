"""Checks and packs what `sky_view` and `irradiance` give the kernel."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.scene.cameras.view import View
from crt.scene.checks import arrays
from crt.scene.checks.arguments import thread_count, whole
from crt.scene.compass import Compass
from crt.scene.lights.skies import Studio
from crt.scene.materials.custom import refuse_custom
from crt.scene.packing.environment import PackedEnvironment, pack_environment
from crt.scene.packing.local_lights import PackedLights
from crt.scene.query_rows import flat_rows

MAX_SAMPLES = 1 << 24  # float32 counts the open rays
MAX_BOUNCES = 1024


class Lighting(NamedTuple):
    environment: PackedEnvironment
    lights: PackedLights | None
    compass: Compass
    bounces: int


def lighting_of(scene: Any, bounces: Any) -> Lighting:
    """A `Scene`'s light, with `Studio` placed as for the default camera."""
    from crt.scene.cameras import framing  # It imports Scene, which imports this module.

    bounces = whole("bounces", bounces, 1, MAX_BOUNCES)
    refuse_custom(scene._custom_material)
    right, _, forward = compass = scene._compass
    if isinstance(scene.sky, Studio):
        right, _, forward = framing._measure(scene._bulk, framing.FitOptions(), scene.up, [1]).axes
    lights, view = scene._local_lights, View((), (), right, forward, 1, 1)
    sky = pack_environment(scene.sky, scene.lights, lights is not None, compass, view, False)
    return Lighting(sky, lights, compass, bounces)


def measure(
    geometry: engine.Geometry,
    points: Any,
    normals: Any,
    samples: Any,
    seed: Any,
    threads: Any,
    lighting: Lighting | None = None,
) -> NDArray[np.float32]:
    """The sky view at each point or, with `lighting`, the light."""
    samples, seed = whole("samples", samples, 1, MAX_SAMPLES), whole("seed", seed, 0, 2**64 - 1)
    shape, rows = flat_rows({"points": points, "normals": normals}, {})
    points, normals = map(arrays.checked_copy, ("points", "normals"), rows, strict=True)
    if (flat := np.abs(normals).max(axis=1) < np.float64(1e-100)).any():
        raise ValueError(f"normals must not be zero, but row {arrays.first_row(flat)} is")
    seed = int(np.random.SeedSequence(seed).generate_state(1)[0]) if seed >> 32 else seed
    return engine.measure_at_points(
        geometry, shape, points, normals, samples, seed, lighting, thread_count(threads)
    )
