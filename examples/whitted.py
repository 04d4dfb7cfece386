"""Recursive ray tracing: a mirror, glass and Phong highlights over a checkered plane."""
# Generated from crt/cli/demos.py by scripts/classic_examples.py.

import crt

squares = crt.Checker(crt.linear((0.7, 0.06, 0.03)), crt.linear((0.9, 0.7, 0.12)))
blue = crt.Phong(crt.linear((0.03, 0.15, 0.8)), shininess=60, reflectivity=0.08)
green = crt.Phong(crt.linear((0.05, 0.5, 0.2)))
shapes: list[crt.Shape | crt.Sphere] = [
    crt.Plane((0, 0, 0), (0, 1, 0), crt.Phong(squares, ambient=0.2, diffuse=0.8, specular=0)),
    crt.Sphere((-1.9, 1, -1), 1, crt.Metal(crt.linear(0.9))),
    crt.Sphere((0.1, 0.8, 0.8), 0.8, crt.Glass(ior=1.5)),
    crt.Sphere((2.1, 0.7, 0), 0.7, blue),
    crt.Triangle((0, 0, -3.2), (2.8, 0, -2.8), (1.3, 2.7, -3), green),
]
sun = crt.DirectionalLight((4, -7, -5))
scene = crt.Scene(shapes, sun, sky=crt.Gradient(top=crt.linear((0.02, 0.2, 0.9))))
camera = crt.Camera((0, 2.2, 6.5), (0, 0.95, 0), fov=34)

image = crt.render(scene, camera, shading="whitted", width=800, height=450, samples=64)
image.save("whitted.png")
