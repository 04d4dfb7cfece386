"""Proteins beside PyMOL and MDTraj: ``python -m benchmarks.molecules JOB 4hhb.pdb``.

``cartoon`` and ``surface`` need ``--pymol``, a Python that has conda-forge's pymol-open-source.
``dssp`` needs MDTraj, and ``scaling`` needs no peer.
"""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import crt
from crt.chemistry.secondary import secondary_structure

SIZE = (1200, 900)
FOV = 20
# PyMOL traces direct light with hard shadows, as "whitted" does.
LOOKS = {
    "direct light, as PyMOL": {"shading": "whitted"},
    "soft shadows": {"bounces": 1, "samples": 24},
    "global illumination, the default": {},
}


def in_pymol(arguments: argparse.Namespace, name: str, **job: Any) -> dict[str, float]:
    """Run a job. Its time leaves out starting Python and importing, as crt's does."""
    job |= {"name": name, "path": str(arguments.file), "threads": arguments.threads}
    command = [arguments.pymol, Path(__file__).with_name("with_pymol.py"), json.dumps(job)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return json.loads(next(line for line in printed.splitlines() if line.startswith("{")))


def draw_cartoon(path: Path, picture: Path, **options: Any) -> tuple[crt.Scene, crt.Camera]:
    model = crt.load(path, style="auto")
    scene = crt.Scene(model, up=model.view[1])
    camera = crt.Camera.fit(scene, model.view[0], fov=FOV)
    image = crt.render(scene, camera, width=SIZE[0], height=SIZE[1], progress=False, **options)
    image.save(picture)
    return scene, image.camera


def pymol_view(scene: crt.Scene, camera: crt.Camera) -> list[float]:
    """The camera as PyMOL's `set_view` takes it."""
    pose = camera.to_opengl()
    distance = (camera.position - camera.look_at).length()
    radius = np.linalg.norm(np.diff(scene.bounds, axis=0)) / 2
    slab = (distance - radius, distance + radius)
    return [*pose[:3, :3].ravel(), 0, 0, -distance, *camera.look_at, *slab, -FOV]


def cartoon(arguments: argparse.Namespace) -> None:
    """From the file to a PNG, from one camera. All the pictures go side by side."""
    pictures = [arguments.output / f"cartoon_{n}.png" for n in range(len(LOOKS) + 1)]
    view = pymol_view(*draw_cartoon(arguments.file, pictures[0], samples=1))
    theirs = in_pymol(arguments, "cartoon", picture=str(pictures[0]), size=SIZE, view=view)
    print(f"PyMOL: {theirs['seconds']:.2f} s")
    for picture, (name, options) in zip(pictures[1:], LOOKS.items(), strict=True):
        start = time.perf_counter()
        draw_cartoon(arguments.file, picture, **options)
        seconds = time.perf_counter() - start
        print(f"crt, {name}: {seconds:.2f} s, {theirs['seconds'] / seconds:.1f} times as fast")
    tiles = [np.asarray(Image.open(picture).convert("RGB")) for picture in pictures]
    sheet = np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])
    Image.fromarray(sheet).save(arguments.output / "cartoons.png")


def surface(arguments: argparse.Namespace) -> None:
    """Beside PyMOL's default mesh, and its finer one."""
    atoms = crt.read(arguments.file)
    start = time.perf_counter()
    (mesh,) = atoms.draw("surface")
    seconds = time.perf_counter() - start
    a, b, c = mesh.vertices[mesh.faces].astype(float).swapaxes(0, 1)
    area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
    print(f"crt: {seconds:.2f} s, {len(mesh):,} triangles, {area:,.0f} Å²")
    for quality in (0, 1):
        theirs = in_pymol(arguments, "surface", quality=quality)
        print(
            f"PyMOL, surface_quality {quality}: {theirs['seconds']:.2f} s, "
            f"{theirs['triangles']:,} triangles, {theirs['area']:,.0f} Å²; crt is "
            f"{theirs['seconds'] / seconds:.1f} times as fast, and its area differs by "
            f"{area / theirs['area'] - 1:+.1%}"
        )


def without_records(path: Path, **parts: Any) -> crt.Particles:
    atoms = crt.read(path)
    columns = {name: atoms[name] for name in atoms.columns if name != "secondary_structure"}
    return crt.Particles(atoms.positions, **parts, **columns)


def dssp(arguments: argparse.Namespace) -> None:
    """The share of residues that are helix, sheet or loop for both crt and MDTraj."""
    import mdtraj

    theirs = mdtraj.compute_dssp(mdtraj.load(arguments.file))[0]
    atoms = without_records(arguments.file)
    for name, chosen in (("all atoms", atoms), ("alpha carbons", atoms[atoms["name"] == "CA"])):
        residues = chosen.residues
        ours = np.array(list("CHE"))[secondary_structure(residues)[residues.is_amino_acid]]
        print(f"{name}: {np.mean(ours == theirs[theirs != 'NA']):.1%} of {len(ours)} residues")


def scaling(arguments: argparse.Namespace) -> None:
    """The time to draw copies of the protein, and a perovskite, at two sizes."""
    protein = without_records(arguments.file)
    protein = without_records(arguments.file, cell=np.ptp(protein.positions, axis=0) + 3)
    sites = 1.95 * np.vstack([(1, 1, 1), (0, 0, 0), np.eye(3)])
    elements = ["Sr", "Ti", "O", "O", "O"]
    perovskite = crt.Particles(sites, cell=[3.9] * 3, crystal=True, element=elements)
    for style in arguments.styles:
        unit = perovskite if style == "polyhedra" else protein
        for count in (100_000, 1_000_000):
            atoms = unit.repeat(round((count / len(unit)) ** (1 / 3)))
            start = time.perf_counter()
            atoms.draw(style)
            seconds = time.perf_counter() - start
            each = 1e6 * seconds / len(atoms)
            print(f"{style}, {len(atoms):,} atoms: {seconds:.2f} s, {each:.1f} µs for each")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (cartoon, surface, dssp, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("file", type=Path)
    parser.add_argument("--pymol", default="python")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for pictures")
    parser.add_argument("--styles", nargs="+", default=["auto", "sticks", "polyhedra", "surface"])
    given = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(given.threads)
    jobs[given.job](given)
