"""Volume workloads, and the exact answer for those that glow."""

import numpy as np

from benchmarks.description import Field
from benchmarks.workloads.parts import floats


def turbulence(side: int, seed: int) -> np.ndarray:
    """Smooth noise of mean 0 and deviation 1, with detail down to a few cells."""
    frequencies = np.fft.fftfreq(side), np.fft.fftfreq(side), np.fft.rfftfreq(side)
    k = side * np.sqrt(sum(f * f for f in np.meshgrid(*frequencies, indexing="ij", sparse=True)))
    spectrum = np.fft.rfftn(np.random.default_rng(seed).standard_normal((side,) * 3, np.float32))
    spectrum *= (k + 2) ** -2.2 * np.exp(-((5 * k / side) ** 2))
    noise = np.fft.irfftn(spectrum, (side,) * 3, (0, 1, 2))
    return floats((noise - noise.mean()) / noise.std())


def coordinates(side: int) -> tuple[np.ndarray, ...]:
    return np.meshgrid(*[np.linspace(-1, 1, side, dtype="f4")] * 3, indexing="ij", sparse=True)


def puff(side: int, seed: int) -> np.ndarray:
    """A ragged ball that fills about a quarter of the box."""
    radius = np.sqrt(sum(x * x for x in coordinates(side)))
    return np.clip(1.3 * (0.75 - radius) + 0.22 * turbulence(side, seed), 0, 1)


def haze(side: int = 256) -> Field:
    """A see-through field that fills its box, so that no space can be skipped."""
    colors = floats([(0.02, 0.05, 0.4), (0.1, 0.5, 0.6), (0.9, 0.8, 0.2), (0.8, 0.1, 0.05)])
    values = np.clip(0.5 + 0.17 * turbulence(side, 0), 0, 1)
    return Field(values, colors, floats([0.3, 0.02, 0.02, 0.3, 1]), 6, "glow", 4)


def shells(side: int = 256) -> Field:
    """Two thin bands and a dense core in mostly empty space, as in a scan."""
    colors = floats([(0.1, 0.3, 0.8), (0.9, 0.5, 0.2), (0.9, 0.9, 0.8)])
    opacities = floats([0, 0, 0.25, 0, 0, 0, 0.5, 0, 0, 0, 1, 1, 1, 1, 1, 1])
    return Field(puff(side, 1), colors, opacities, 40, "glow", 4)


def filament(side: int = 256) -> Field:
    """A hot helix, two cells wide, in empty space."""
    x, y, z = coordinates(side)
    distance = np.hypot(x - 0.6 * np.sin(9 * y), z - 0.6 * np.cos(9 * y)) * side / 2
    colors = floats([(0.8, 0.1, 0), (1, 0.8, 0.1)])
    return Field(np.clip(1 - distance / 5, 0, 1), colors, floats([0, 1]), 400, "glow", 4)


def cloud(side: int = 256) -> Field:
    """A thick, scattering cloud."""
    colors = floats([(0.9, 0.9, 0.95), (0.9, 0.6, 0.3)])
    return Field(puff(side, 2), colors, floats([0, 1]), 60, "lit", 4)


GLOWING = {make.__name__: make for make in (haze, shells, filament)}


def exact_glow(
    field: Field, columns: np.ndarray, rows: np.ndarray, steps: int = 1500
) -> np.ndarray:
    """Some pixels' light in float64, by the midpoint rule along 4x4 rays through each."""
    from scipy.ndimage import map_coordinates

    right, up, back = field.view.axes()
    pitch = 2 * np.tan(np.radians(field.view.fov / 2)) / field.height
    eye, total = np.array(field.view.eye), 0
    for across, down in (np.argwhere(np.ones((4, 4))) + 0.5) / 4:
        rays = np.outer(columns + across - field.width / 2, right * pitch) - back
        rays -= np.outer(rows + down - field.height / 2, up * pitch)
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        planes = (np.array([-1, 1])[:, None, None] - eye) / rays
        near, far = planes.min(axis=0).max(axis=1), planes.max(axis=0).min(axis=1)
        step = np.maximum(far - near, 0)[:, None] / steps
        points = eye + (near[:, None] + step * (np.arange(steps) + 0.5))[..., None] * rays[:, None]
        nodes = np.moveaxis((points + 1) / field.spacing, -1, 0)
        values = map_coordinates(field.values, nodes, np.float64, order=1, mode="nearest")
        opacity, *color = (
            np.interp(values, np.linspace(0, 1, len(table)), table)
            for table in (field.opacities, *field.colors.T)
        )
        depth = field.density * opacity * step
        shown = np.exp(depth - depth.cumsum(axis=1)) * -np.expm1(-depth)
        total += (shown * color).sum(axis=2).T + np.exp(-depth.sum(axis=1))[:, None]
    return np.asarray(total) / 16
