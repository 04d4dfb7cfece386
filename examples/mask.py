"""The first ray-traced picture: white where a ray hits the sphere, black where it misses."""
# Generated from crt/cli/demos.py by scripts/classic_examples.py.

import crt

scene = crt.Scene(crt.Sphere((0, 0, 0), radius=200))
camera = crt.Camera(position=(0, 0, 800), look_at=(0, 0, 0), fov=40)

image = crt.render(scene, camera, shading="mask", width=512, height=512, samples=1)
image.save("mask.png")
