"""Streamlines of a swirling vortex ring, coloured by speed."""

import numpy as np

import crt


def velocity(points):
    """Hill's spherical vortex, with a swirl about its axis."""
    x, y, z = points.T
    upward = 1 - 2 * (x**2 + y**2) - z**2
    swirl = 1.5 * (1 - x**2 - y**2 - z**2)
    return np.column_stack([x * z - swirl * y, y * z + swirl * x, upward])


angle, reach = np.meshgrid(np.radians(np.arange(0, 360, 12)), (0.8, 0.88, 0.95))
path = [np.stack([reach * np.cos(angle), reach * np.sin(angle), 0 * angle], -1).reshape(-1, 3)]
for _ in range(299):
    midpoint = path[-1] + 0.015 * velocity(path[-1])
    path.append(path[-1] + 0.03 * velocity(midpoint))

lines = np.stack(path, axis=1)  # 90 lines of 300 points
speed = np.linalg.norm(np.gradient(lines, 0.03, axis=1), axis=2)
radius = np.tile(0.012 * np.sin(np.linspace(0, np.pi, 300)) ** 0.5, (90, 1))
tubes = crt.Tubes(lines, radius, color=crt.colormap(speed, "turbo", label="Speed"))
camera = crt.Camera.fit(tubes, (1, 0, 1), up=(0, 0, 1))
crt.render([tubes, crt.Floor()], camera, up=(0, 0, 1)).save("streamlines.png")
