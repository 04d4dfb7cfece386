"""PyMOL's side of `benchmarks.molecules`. It runs in PyMOL's own Python, which has no crt.

It takes one job as JSON, and prints its results as JSON.
"""

import json
import sys
import time

import numpy as np
from pymol import cmd


def cartoon(path: str, picture: str, size: list[int], view: list[float]) -> dict[str, float]:
    """PyMOL's default cartoon, with ligands as sticks and no water, ray traced with shadows."""
    start = time.perf_counter()
    cmd.load(path)
    cmd.remove("solvent")
    cmd.util.cbc("polymer")
    cmd.bg_color("white")
    cmd.set("ray_opaque_background", 1)
    cmd.set_view(view)
    cmd.png(picture, *size, ray=1)
    return {"seconds": time.perf_counter() - start}


def surface(path: str, quality: int) -> dict[str, float]:
    """The time to build the polymer's surface, and the area of the mesh that PyMOL exports."""
    cmd.load(path)
    cmd.remove("not polymer")
    cmd.hide()
    cmd.set("surface_quality", quality)
    start = time.perf_counter()
    cmd.show("surface")
    cmd.refresh()
    seconds = time.perf_counter() - start
    # Each triangle of the export has three vertices of its own.
    rows = [line.split()[1:] for line in cmd.get_mtl_obj()[1].splitlines() if line[:2] == "v "]
    a, b, c = np.array(rows, float).reshape(-1, 3, 3).swapaxes(0, 1)
    area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
    return {"seconds": seconds, "area": area, "triangles": len(a)}


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    cmd.set("max_threads", job.pop("threads"))
    # PyMOL would move the atoms of a file whose SCALE records disagree with its cell.
    cmd.set("pdb_insure_orthogonal", 0)
    print(json.dumps({"cartoon": cartoon, "surface": surface}[job.pop("name")](**job)))
