"""A sheet of channels from one render: colour, albedo, normal, depth, object and primitive ids."""

import numpy as np
from PIL import Image

import crt

turn = np.linspace(0, 4 * np.pi, 40)
helix = np.column_stack([1.5 + 0.6 * np.cos(turn), 0.2 + turn / 7, 0.6 * np.sin(turn)])
shapes = [
    crt.Box((-2.4, -0.2, -1.4), (2.6, 0, 1.8), color=0.85),
    crt.Box((-2, 0, -0.9), (-0.7, 1.6, 0.4), color="tab:orange"),
    crt.Sphere((-0.1, 0.7, 0.8), 0.7, color="tab:blue"),
    crt.Spheres(helix, 0.2, color="tab:green"),
]
names = ("color", "albedo", "normal", "depth", "object_id", "primitive_id")
image = crt.render(shapes, width=400, channels=names)

hit = image.object_id[..., None] >= 0
views = [
    image.albedo ** (1 / 2.2),
    (image.normal + 1) / 2,
    crt.colormap(image.depth, "magma_r"),
    crt.colormap(image.object_id, "Set2", vmin=0, vmax=7),
    crt.colormap(image.primitive_id % 10, "tab10", vmin=0, vmax=9),
]
panels = [image.pixels] + [np.uint8(255 * np.where(hit, view, 1).clip(0, 1)) for view in views]
Image.fromarray(np.vstack([np.hstack(panels[:3]), np.hstack(panels[3:])])).save("channels.png")
