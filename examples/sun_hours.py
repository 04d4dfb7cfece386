"""Hours of direct sun on buildings and the ground, on the equinox at 48 degrees north."""

import numpy as np

import crt

blocks = [((-6, 0, -5), (4, 7, -2)), ((-6, 0, -2), (-3, 5, 4)), ((2, 0, 2), (5, 11, 5))]
site = crt.Scene([crt.Box(*corners) for corners in [*blocks, ((-11, -0.3, -11), (11, 0, 11))]])

# The direction to the sun every five minutes, with x east, y up and z south.
hour_angle, latitude = np.radians(np.arange(-90, 90, 1.25) + 0.625), np.radians(48)
noon = np.cos(hour_angle)
suns = np.column_stack([-np.sin(hour_angle), np.cos(latitude) * noon, np.sin(latitude) * noon])

# Sensors on a grid over every face of every box.
steps = (np.arange(96) + 0.5) / 96
u, v = np.meshgrid(steps, steps[::-1])
faces = []
for box in site.objects:
    for corner, right, _, top in box.vertices.reshape(6, 4, 3):
        points = corner + u[..., None] * (right - corner) + v[..., None] * (top - corner)
        facing = suns[suns @ np.cross(right - corner, top - corner) > 0]
        hours = (~site.occluded(points, facing[:, None, None])).sum(axis=0) * 5 / 60
        colors = crt.ImageTexture(crt.colormap(hours, "viridis", 0, 12))
        faces.append(crt.Quad(corner, right - corner, top - corner, crt.Diffuse(colors)))

crt.render(faces, crt.Camera((-17, 24, 30), (0, 1, 0), fov=36)).save("sun_hours.png")
