"""Two matte spheres under a point light. A scene with a light has a black sky."""
# Generated from crt/cli/demos.py by scripts/classic_examples.py.

import crt

spheres = [
    crt.Sphere((0, 0, 0), 0.5, crt.Diffuse(crt.linear((1, 0, 1)))),
    crt.Sphere((-5, 0, -5), 1.5, crt.Diffuse(crt.linear((0.2, 0.3, 1)))),
]
# The light is 7 away and falls off with the square of that, hence its strength.
scene = crt.Scene(spheres, crt.PointLight((-2, 6, 3), strength=40))
camera = crt.Camera((0, 0, 6), (0, 0, 0), fov=45)

image = crt.render(scene, camera, shading="whitted", width=640, height=360, samples=1)
image.save("lit.png")
