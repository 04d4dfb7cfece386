"""The Cornell box: soft shadows and colour bleeding from one glowing panel."""
# Generated from crt/cli/demos.py by scripts/classic_examples.py.

import numpy as np

import crt

white = crt.Diffuse(crt.linear(0.73))
red = crt.Diffuse(crt.linear((0.65, 0.05, 0.05)))
green = crt.Diffuse(crt.linear((0.12, 0.45, 0.15)))
emitter = crt.Emissive(crt.linear((24, 20, 15)))
shapes: list[crt.Shape] = [
    crt.Quad((-1, -1, -1), (0, 0, 2), (2, 0, 0), white),
    crt.Quad((-1, 1, -1), (2, 0, 0), (0, 0, 2), white),
    crt.Quad((-1, -1, -1), (2, 0, 0), (0, 2, 0), white),
    crt.Quad((-1, -1, -1), (0, 2, 0), (0, 0, 2), red),
    crt.Quad((1, -1, -1), (0, 0, 2), (0, 2, 0), green),
    crt.Quad((-0.25, 0.99999, -0.25), (0.5, 0, 0), (0, 0, 0.5), emitter),
]
for height, x, z, turn in ((1.2, -0.33, -0.3, 0.32), (0.6, 0.33, 0.37, -0.3)):
    cosine, sine = np.cos(turn), np.sin(turn)
    pose = [(cosine, 0, sine, x), (0, 1, 0, -1), (-sine, 0, cosine, z), (0, 0, 0, 1)]
    shapes.append(crt.Box((-0.3, 0, -0.3), (0.3, height, 0.3), white).transformed(pose))
scene = crt.Scene(shapes)
camera = crt.Camera((0, 0, 3.9), (0, 0, 0), fov=38)

image = crt.render(scene, camera, width=512, height=512, samples=256)
image.save("cornell.png")
