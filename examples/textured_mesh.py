"""A sea shell: a grid of quads with smooth normals, and a picture placed by uv."""

import numpy as np

import crt

# A circle that grows as it winds about the x axis.
u, v = np.meshgrid(np.linspace(0, 1, 600), np.linspace(0, 1, 80), indexing="ij")
wind, around = 2 * np.pi * 6 * u, 2 * np.pi * v
size = np.exp(3.6 * (u - 1))
tube = size * (0.95 + 0.02 * np.sin(22 * wind))
reach = 0.85 * size + tube * np.cos(around)
vertices = np.stack(
    [
        3.3 * size + 1.2 * tube * np.sin(around),
        reach * np.cos(wind + 3.3),
        -reach * np.sin(wind + 3.3),
    ],
    axis=-1,
)
index = np.arange(u.size).reshape(u.shape)
quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1)

# Zigzag bands. A file name works in place of the array.
down, across = np.mgrid[0:1:2048j, 0:1:256j]
bands = np.sin(2 * np.pi * across + 2.2 * np.sin(18 * np.pi * down) + 3 * np.sin(4 * np.pi * down))
picture = crt.ImageTexture(np.where(bands[..., None] > 0.2, (0.72, 0.3, 0.12), (0.98, 0.9, 0.76)))

shell = crt.Mesh(
    vertices.reshape(-1, 3),
    quads.reshape(-1, 4),
    crt.Plastic(picture, roughness=0.2),
    uv=np.column_stack([70 * u.ravel(), v.ravel()]),
    smooth=True,
)
crt.render([shell, crt.Floor()]).save("textured_mesh.png")
