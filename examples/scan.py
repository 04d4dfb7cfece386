"""A made-up scan of a fruit, with a corner cut away."""

import numpy as np

import crt

x, y, z = np.meshgrid(*[np.linspace(-1, 1, 192, dtype=np.float32)] * 3, indexing="ij", sparse=True)
around, from_axis = np.arctan2(z, x), np.hypot(x, z)
radius = np.hypot(from_axis, 1.1 * y) * (1 + 0.012 * np.cos(10 * around) * from_axis)
wall = from_axis * np.abs(np.sin(5 * around)) / 5  # the distance to the nearest of ten membranes
seed = np.sqrt((from_axis - 0.3) ** 2 + (y / 1.8) ** 2 + (from_axis * np.cos(5 * around) / 3) ** 2)


def within(distance):
    """1 where the distance is negative, and 0 beyond, with an edge about one cell wide."""
    return np.clip(0.5 - distance / 0.015, 0, 1)


flesh = within(radius - 0.8) * within(0.01 - wall) * within(0.08 - from_axis)
grain = 0.04 * np.sin(70 * y + 9 * np.sin(23 * around)) * np.sin(31 * radius + 40 * around)
values = 0.55 * within(radius - 0.92) - 0.22 * within(0.87 - radius) * within(radius - 0.92)
values = values + flesh * (grain + 0.2 + 0.25 * within(seed - 0.06))

volume = crt.Volume(
    values,
    2 / 191,
    -1,
    colormap=[
        "#f08000",
        "#f08000",
        "#f59a1c",
        "#fff3d6",
        "#fff3d6",
        "#e8590c",
        "#d9480f",
        "#5c3a1e",
    ],
    opacity=[0, 0, 1, 1, 1, 1, 1, 1],
    vmin=0,
    vmax=1,
    density=150,
    mode="lit",
)
cut = volume.clipped((0, 0, 0), np.eye(3))
camera = crt.Camera((2.4, 2, 2.7), (0, -0.08, 0), fov=30)
crt.render([cut, crt.Floor(-0.84)], camera, exposure=0.7, samples=48, denoise=True).save("scan.png")
