"""Three unlit spheres under a gradient: each pixel takes the colour of the closest hit."""
# Generated from crt/cli/demos.py by scripts/classic_examples.py.

import crt

spheres = [
    crt.Sphere((0, 0, -2), 0.5, color=crt.linear((0.8, 0.3, 0.3))),
    crt.Sphere((1, 0, -3), 0.8, color=crt.linear((0.3, 0.8, 0.3))),
    crt.Sphere((-1, 0, -2.5), 0.4, color=crt.linear((0.3, 0.3, 0.8))),
]
scene = crt.Scene(spheres, sky=crt.Gradient())
camera = crt.Camera(fov=90)  # at the origin, looking along -z

image = crt.render(
    scene, camera, shading="flat", width=800, height=600, samples=1, tonemap="linear"
)
image.save("flat.png")
