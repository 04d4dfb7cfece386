"""A supercell of calcium titanate, whose TiO6 octahedra tilt to fit around the calcium."""

import numpy as np

import crt

# Each site of the orthorhombic cell, and the operations of its space group, Pbnm.
sites = [
    ("Ca", (0.993, 0.036, 0.25)),
    ("Ti", (0, 0.5, 0)),
    ("O", (0.071, 0.484, 0.25)),
    ("O", (0.711, 0.289, 0.037)),
]
atoms = []
for element, (x, y, z) in sites:
    images = [(x, y, z), (-x, -y, z + 0.5), (x + 0.5, 0.5 - y, -z), (0.5 - x, y + 0.5, 0.5 - z)]
    atoms += [(element, sign * np.array(image) % 1) for image in images for sign in (1, -1)]
elements, places = zip(*atoms, strict=True)

# A crystal draws an atom once, however many operations lead to it.
cell = np.array([5.380, 5.442, 7.640])
unit_cell = crt.Particles(np.array(places) * cell, cell=cell, crystal=True, element=elements)
supercell = unit_cell.repeat((3, 2, 1))
palette = {"Ca": "#f7c548", "Ti": "#5aa2f5", "O": "#e8473f"}
crystal = supercell.draw("polyhedra", color=[palette[e] for e in supercell["element"]], cell=True)

scene = crt.Scene([crystal, crt.Floor()], up=(0, 0, 1))
camera = crt.Camera.fit(scene, view_from=(0.75, -1, 0.42))
crt.render(scene, camera).save("perovskite.png")
