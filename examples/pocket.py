"""HIV-1 protease, with the drug amprenavir in its see-through pocket. It is PDB entry 1HPV."""

from pathlib import Path

import numpy as np

import crt

atoms = crt.read(Path(__file__).parent / "data" / "1hpv.pdb.gz")
protein, drug = atoms[~atoms["hetero"]], atoms[atoms["residue"] == "478"]

palette = {"C": "#ffe81f", "N": "#3050f8", "O": "#ff2a2a", "S": "#ff9a20"}
sticks = drug.draw("sticks", radius=0.4, color=[palette[e] for e in drug["element"]])
cartoon = protein.draw("auto", color=np.where(protein["chain"] == "A", "#2a86f5", "#9468f0"))
(skin,) = protein.draw("surface", color="#a9c0e4", material=crt.Ghost(opacity=0.24))

view_from, up = cartoon.view
camera = crt.Camera.fit(skin, view_from, up=np.negative(up), zoom=1.04).orbit(12)

# A Ghost shows only its nearest layer, so the pocket's walls are a mesh of their own.
is_near = crt.Scene(drug.draw("spacefill")).distance(skin.vertices) < 1.9
walls = skin.faces[is_near[skin.faces].all(axis=1)]
pocket = crt.Mesh(skin.vertices, walls, crt.Ghost("#30f060", 0.38), normals=skin.normals)

crt.render([cartoon, sticks, skin, pocket], camera, outline=1).save("pocket.png")
