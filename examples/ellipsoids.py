"""A tensor field as ellipsoids: one sphere, stored once, under a matrix for each copy."""

import numpy as np

import crt

x, y = np.mgrid[-7:8, -5:6].reshape(2, -1)
swirl = np.arctan2(y, x + 3.5) / 2 - np.arctan2(y, x - 3.5) / 2 + 0.6  # two defects
order = np.tanh(np.hypot(x + 3.5, y) / 2.5) * np.tanh(np.hypot(x - 3.5, y) / 2.5)
axis = np.column_stack([np.cos(swirl), np.sin(swirl), 0 * x])

# Each matrix stretches along its axis and squeezes across it, then moves to its site.
along = axis[:, :, None] * axis[:, None, :]
stretch = order[:, None, None]
transforms = np.tile(np.eye(4), (len(x), 1, 1))
transforms[:, :3, :3] = (0.42 + 0.14 * stretch) * along + (0.42 - 0.18 * stretch) * (
    np.eye(3) - along
)
transforms[:, :2, 3] = np.column_stack([x, y])

ball = crt.Sphere((0, 0, 0), 1, crt.Plastic(roughness=0.25))
glyphs = crt.Instances(ball, transforms, color=crt.colormap(swirl % np.pi, "colorcet:CET_C7"))
scene = crt.Scene([glyphs, crt.Floor()], up=(0, 0, 1))
crt.render(scene, crt.Camera.fit(scene, view_from=(0.15, -1, 1.25))).save("ellipsoids.png")
