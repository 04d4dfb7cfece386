"""A sphere on the ground, with the x, y and z of its normals as red, green and blue."""
# Generated from crt/cli/demos.py by scripts/classic_examples.py.

import crt

ball, ground = crt.Sphere((0, 0, -1), 0.5), crt.Sphere((0, -100.5, -1), 100)
scene = crt.Scene([ball, ground], sky=crt.Gradient())
camera = crt.Camera(fov=90)

image = crt.render(scene, camera, shading="normal", width=400, height=225, samples=1)
image.save("normals.png")
