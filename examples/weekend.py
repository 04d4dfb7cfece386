"""The field of spheres from Ray Tracing in One Weekend, with depth of field."""
# Generated from crt/cli/demos.py by scripts/classic_examples.py.

import numpy as np

import crt

rng = np.random.default_rng(1)
spheres = [
    crt.Sphere((0, -1000, 0), 1000, crt.Diffuse(crt.linear(0.5))),
    crt.Sphere((-4, 1, 0), 1, crt.Diffuse(crt.linear((0.4, 0.2, 0.1)))),
    crt.Sphere((0, 1, 0), 1, crt.Glass()),
    crt.Sphere((4, 1, 0), 1, crt.Metal(crt.linear((0.7, 0.6, 0.5)))),
]
for x, z in np.indices((22, 22)).reshape(2, -1).T - 11 + 0.6 * rng.random((484, 2)):
    kind = rng.random()
    material: crt.Material = crt.Glass()
    if kind < 0.8:
        material = crt.Diffuse(crt.linear(rng.random(3) * rng.random(3)))
    elif kind < 0.95:
        material = crt.Metal(crt.linear(rng.uniform(0.5, 1, 3)), rng.uniform(0, 0.5))
    if min(np.hypot(x - big, z) for big in (-4, 0, 4)) > 0.95:  # clear of the big three
        spheres.append(crt.Sphere((x, 0.2, z), 0.2, material))
scene = crt.Scene(spheres, sky=crt.Gradient())
camera = crt.Camera((13, 2, 3), (0, 0, 0), fov=20, aperture=0.1, focus_distance=10)

image = crt.render(scene, camera, width=960, height=540, samples=64)
image.save("weekend.png")
