"""Streamlines of a swirling vortex ring, coloured by speed."""

import numpy as np

import crt


def velocity(points):
    """Hill's spherical vortex, with a swirl about its axis."""
    x, y, z = points.T
    upward = 1 - 2 * (x**2 + y**2) - z**2
    swirl = 1.5 * (1 - x**2 - y**2 - z**2)
    return np.column_stack([x * z - swirl * y, y * z + swirl * x, upward])


rng = np.random.default_rng(0)
angle, reach = rng.uniform(0, 2 * np.pi, 160), rng.uniform(0.72, 0.97, 160)
path = [np.column_stack([reach * np.cos(angle), reach * np.sin(angle), 0 * angle])]
for _ in range(199):
    midpoint = path[-1] + 0.015 * velocity(path[-1])
    path.append(path[-1] + 0.03 * velocity(midpoint))

lines = np.stack(path, axis=1)  # 160 lines of 200 points
speed = np.linalg.norm(np.gradient(lines, 0.03, axis=1), axis=2)
radius = 0.011 * np.sin(np.linspace(0, np.pi, 200)) ** 0.5 * np.ones((160, 1))
tubes = crt.Tubes(lines, radius, color=crt.colormap(speed, "viridis", label="Speed"))
crt.render([tubes, crt.Floor()], up=(0, 0, 1)).save("streamlines.png")
