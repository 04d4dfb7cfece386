"""A point cloud on a floor: the radius, camera, lights and material are all automatic."""

import numpy as np

import crt

# Points spread evenly over a tube about a trefoil knot.
count = 5000
t = np.linspace(0, 2 * np.pi, count, endpoint=False)
around = np.arange(count)[:, None] * np.pi * (3 - 5**0.5)
curve = np.transpose([np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), np.sin(3 * t)])
tangent = np.gradient(curve, axis=0)
tangent /= np.linalg.norm(tangent, axis=1, keepdims=True)
side = np.cross(tangent, (0, 0, 1))
outward = np.cos(around) * side + np.sin(around) * np.cross(side, tangent)
xyz = curve + 0.52 * outward / np.linalg.norm(outward, axis=1, keepdims=True)

cloud = crt.Spheres(xyz, color=crt.colormap(np.abs(t - np.pi), "Spectral"))
crt.render([cloud, crt.Floor()]).save("point_cloud.png")
