"""A ball-and-stick molecule with outlines. Bonds are found from the distances."""

import numpy as np

import crt

# A quarter of iron tetraphenylporphyrin, in ångströms: a pyrrole, a bridge and a tilted phenyl.
quarter = [("N", (2.0, 0, 0)), ("C", (2.43, 2.43, 0))]
for side in (1, -1):
    quarter += [("C", (2.84, 1.1 * side, 0)), ("C", (4.22, 0.68 * side, 0))]
    quarter += [("H", (5.08, 1.34 * side, 0))]
outward, across = np.array([0.707, 0.707, 0]), np.array([-0.354, 0.354, 0.866])
for step in range(6):
    spoke = -outward * np.cos(step * np.pi / 3) + across * np.sin(step * np.pi / 3)
    quarter += [("C", 6.32 * outward + 1.39 * spoke)]
    if step:
        quarter += [("H", 6.32 * outward + 2.48 * spoke)]

atoms = [("Fe", (0, 0, 0.3)), ("Cl", (0, 0, 2.5))]
for _ in range(4):
    quarter = [(element, (-y, x, z)) for element, (x, y, z) in quarter]
    atoms += quarter
elements, positions = zip(*atoms, strict=True)

molecule = crt.molecule(positions, elements)
scene = crt.Scene([molecule, crt.Floor()], up=(0, 0, 1))
camera = crt.Camera.fit(scene, view_from=(0.35, -1, 1))
crt.render(scene, camera, outline=1.5).save("molecule.png")
