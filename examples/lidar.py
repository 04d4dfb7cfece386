"""A simulated lidar scan: `scene.cast` measures a street, and the returns are drawn as points."""

import numpy as np

import crt

rng = np.random.default_rng(3)
street = [crt.Plane((0, 0, 0), (0, 0, 1))]
for x in range(-20, 20, 8):
    street.append(crt.Box((x, 10 + rng.uniform(0, 2), 0), (x + 7, 20, rng.uniform(5, 9))))
    street.append(crt.Cylinders([(x + 3, 7, 0)], [(x + 3, 7, 3)], 0.2))
    street.append(crt.Spheres(rng.normal((x + 3, 7, 3.8), 0.55, (40, 3)), 0.5))
for x, y in ((-11, 3), (5, 3.2), (-7, -6), (7, -5)):
    street.append(crt.Box((x, y, 0.2), (x + 4.2, y + 1.8, 0.9)))
    street.append(crt.Box((x + 1, y + 0.1, 0.9), (x + 3.3, y + 1.7, 1.5)))

# 96 beams, each fired 1,200 times in a turn.
pitch, yaw = np.radians(np.mgrid[-45:22:96j, 0:360:1200j])
beams = np.stack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)], axis=-1)
hits = crt.Scene(street).cast((0, 0, 3), beams, t_max=20)

points = hits.point[hits.hit]
returns = crt.Spheres(points, radius=0.07, color=crt.colormap(hits.t[hits.hit], "turbo", vmin=1))
scene = crt.Scene(returns, up=(0, 0, 1))
camera = crt.Camera.fit(scene, view_from=(0.45, -1, 0.75), margin=-0.06)
crt.render(scene, camera, background="#10141c").save("lidar.png")
