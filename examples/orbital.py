"""The highest occupied orbital of benzene, from Hückel theory, over its molecule."""

import numpy as np

import crt

angles = np.radians(np.arange(6) * 60)
ring = np.column_stack([np.cos(angles), np.zeros(6), np.sin(angles)])
carbons, hydrogens = 1.39 * ring, 2.48 * ring
molecule = crt.molecule(np.vstack([carbons, hydrogens]), ["C"] * 6 + ["H"] * 6)

spacing, origin = 0.07, -3.5
nodes = origin + spacing * np.stack(np.indices((101, 101, 101)), axis=-1)
orbital = sum(
    np.cos(angle) * nodes[..., 1] * np.exp(-2.9 * np.linalg.norm(nodes - carbon, axis=-1))
    for angle, carbon in zip(angles, carbons, strict=True)
)
lobes = [
    crt.Isosurface(sign * orbital, 0.03, spacing, origin, crt.Ghost(color, 0.62))
    for sign, color in ((1, "#e8452c"), (-1, "#2f6fe0"))
]
scene = crt.Scene([molecule, *lobes])
crt.render(scene, crt.Camera.fit(scene, (0.35, 0.5, 1))).save("orbital.png")
