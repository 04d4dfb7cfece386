"""A capsule with a corner cut away: a hollow mesh around a packing of spheres."""

import numpy as np

import crt

x, y, z = np.mgrid[-1.2:1.2:97j, -1.2:1.2:97j, -1.2:1.2:97j]
ripples = 0.025 * np.cos(9 * x) * np.cos(9 * y) * np.cos(9 * z)
thickness = 0.07 - np.abs(np.sqrt(x**2 + y**2 + z**2) - 1 - ripples)
shell = crt.Isosurface(thickness, 0, spacing=0.025, origin=-1.2, color="#e8dcc0")

cells = np.mgrid[-9:10, -9:10, -9:10].reshape(3, -1).T
centers = 0.1 * cells[cells.sum(axis=1) % 2 == 0]
distance = np.linalg.norm(centers, axis=1)
inside = distance < 0.84
grains = crt.Spheres(centers[inside], 0.069, color=crt.colormap(-distance[inside], "viridis"))

capsule = crt.Group([shell, grains]).clipped((0, 0, 0), np.eye(3))
camera = crt.Camera.fit(capsule, (1, 0.7, 1.3))
crt.render([capsule, crt.Floor()], camera).save("cutaway.png")
