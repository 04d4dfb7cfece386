"""A training set of signed distances near a mesh, and a slice through the field."""

import numpy as np

import crt

# A ring with a swelling tube, as quads. Any mesh will do, such as crt.load("scan.ply").
around, across = np.indices((96, 48)) * 2 * np.pi / np.reshape((96, 48), (2, 1, 1))
tube = 0.3 + 0.1 * np.cos(5 * around)
out = 1 + tube * np.cos(across)
vertices = np.dstack([out * np.cos(around), tube * np.sin(across), out * np.sin(around)])
grid = np.arange(96 * 48).reshape(96, 48)
quads = np.dstack([np.roll(grid, step, (0, 1)) for step in ((0, 0), (0, -1), (-1, -1), (-1, 0))])
ring = crt.Mesh(vertices.reshape(-1, 3), quads.reshape(-1, 4), smooth=True, color="white")
scene = crt.Scene(ring)

# Most samples lie near the surface, at two spreads, and some fill the space around it.
rng = np.random.default_rng(0)
anywhere = rng.uniform(-1.8, 1.8, (50_000, 3))
surface = scene.nearest(anywhere).point
points = np.vstack([anywhere, *(rng.normal(surface, spread) for spread in (0.01, 0.05))])
np.savez("signed_distance.npz", points=points, distances=scene.distance(points, signed=True))

x, z = np.meshgrid(*[np.linspace(-1.9, 1.9, 500)] * 2)
field = scene.distance(np.dstack([x, 0 * x, z]), signed=True)[..., None]
colors = np.where(field < 0, (0.25, 0.5, 0.9), (0.95, 0.6, 0.25))
colors = colors * (0.85 + 0.15 * np.cos(70 * field)) * (1 - 0.7 * np.exp(-40 * np.abs(field)))
section = crt.Quad((-1.9, 0, 1.9), (3.8, 0, 0), (0, 0, -3.8), color=crt.ImageTexture(colors))
far_half = ring.clipped((0, 0, 0), (0, 0, 1))
camera = crt.Camera((1.2, 3.6, 4.2), (0, -0.3, 0), fov=38)
crt.render([section, far_half], camera).save("signed_distance.png")
