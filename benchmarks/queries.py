"""Times distances, inside tests and all hits against Open3D, fcpw and libigl, in one run.

Run `python -m benchmarks.queries [MESH ...]` after `pip install open3d fcpw libigl trimesh`. A mesh
is a file, or one of the generated "large" and "part". Every library uses all processors.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import fcpw
import igl
import numpy as np
import open3d
import trimesh

import crt
from benchmarks.workloads.rays import random_rays
from crt.kernel import engine

Calls = dict[str, Callable[[], Any]]
tensor = open3d.core.Tensor.from_numpy


def large_mesh() -> trimesh.Trimesh:
    """A bumpy ball of 1.3 million triangles."""
    ball = trimesh.creation.icosphere(8)
    bumps = 1 + 0.1 * np.sin(9 * ball.vertices).prod(axis=1, keepdims=True)
    return trimesh.Trimesh(ball.vertices * bumps, ball.faces, process=False)


def machined_part() -> trimesh.Trimesh:
    """A plate of 12 triangles under tubes of long, thin ones."""
    pieces = [trimesh.creation.box((10, 6, 0.5))]
    for x, y in np.ndindex(6, 3):
        tube = trimesh.creation.annulus(0.3, 0.5, 1 + (x + y) % 3, sections=24 << (x % 4))
        pieces.append(tube.apply_translation((1.6 * x - 4, 2 * y - 2, 0.3 - tube.bounds[0, 2])))
    return trimesh.util.concatenate(pieces)


def point_sets(mesh: trimesh.Trimesh, side: int) -> dict[str, np.ndarray]:
    rng, count = np.random.default_rng(0), side**3
    corners = mesh.vertices[mesh.faces[rng.integers(len(mesh.faces), size=count)]]
    near = np.einsum("nc,nci->ni", rng.dirichlet((1, 1, 1), count), corners)
    near += rng.normal(0, 0.01 * mesh.extents.max(), near.shape)
    cells = np.indices((side,) * 3).reshape(3, -1).T / (side - 1)
    grid = mesh.bounds[0] + (1.2 * cells - 0.1) * mesh.extents
    return {name: np.ascontiguousarray(x, "f") for name, x in (("near", near), ("grid", grid))}


def contests(mesh: trimesh.Trimesh, side: int) -> Iterator[tuple[str, int, Calls]]:
    """Each piece of work, its number of points or rays, and each library's call for it."""
    vertices, faces = np.asarray(mesh.vertices, "f"), np.asarray(mesh.faces)
    ours = crt.Scene(crt.Mesh(vertices, faces))
    embree = open3d.t.geometry.RaycastingScene()
    embree.add_triangles(tensor(vertices), tensor(faces.astype(np.uint32)))
    tree = fcpw.scene_3D()
    tree.set_object_count(1)
    tree.set_object_vertices(np.asfortranarray(vertices), 0)
    tree.set_object_triangles(np.asfortranarray(faces, np.int32), 0)
    tree.build(fcpw.aggregate_type.bvh_surface_area, True)

    def closest(columns: np.ndarray, limits: np.ndarray) -> None:
        tree.find_closest_points(columns, limits, fcpw.interaction_3D_list())

    def pair(own: Any, theirs: Any, rows: np.ndarray) -> Calls:
        return {"crt": partial(own, rows), "Open3D": lambda: theirs(tensor(rows)).numpy()}

    for name, points in point_sets(mesh, side).items():
        count = len(points)
        calls = pair(ours.distance, embree.compute_distance, points)
        calls["fcpw"] = partial(closest, np.asfortranarray(points), np.full(count, np.inf, "f"))
        yield f"distance, {name}", count, calls
        signed = partial(ours.distance, signed=True)
        yield f"signed, {name}", count, pair(signed, embree.compute_signed_distance, points)
        calls = pair(ours.contains, embree.compute_occupancy, points)
        if not mesh.is_watertight:  # Open3D counts crossings, which is wrong on an open mesh.
            winding = igl.FastWindingNumberBVH()
            winding.init(vertices.astype(float), faces.astype(np.int64))
            wide = points.astype(float)
            calls["libigl"] = lambda w=winding, p=wide: w.winding_number(p) > 0.5
        yield f"contains, {name}", count, calls
    for count in (1, 1000):
        some = points[:: len(points) // count][:count].copy()
        yield f"distance, {count}", count, pair(ours.distance, embree.compute_distance, some)
        yield f"contains, {count}", count, pair(ours.contains, embree.compute_occupancy, some)
    for method, counts in (("cast_all", (1, 1000, side**3)), ("cast", (1, 100, 10_000))):
        theirs = embree.cast_rays if method == "cast" else embree.list_intersections
        for count in counts:
            origins, directions = (np.asarray(x, "f") for x in random_rays(vertices, count))
            rays = tensor(np.hstack([origins, directions]))
            own = partial(getattr(ours, method), origins, directions)
            calls = {
                "crt": lambda own=own: own().t,
                "Open3D": lambda cast=theirs, rays=rays: cast(rays)["t_hit"].numpy(),
            }
            yield f"{method}, {count}", count, calls


def race(calls: Calls, rounds: int, repeats: int) -> tuple[dict[str, float], dict[str, Any]]:
    """The best seconds and the result of each. They take turns, after one call on no clock.

    A pause lets the threads of the last library stop spinning.
    """
    results = {name: call() for name, call in calls.items()}
    best = dict.fromkeys(calls, np.inf)
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(0.005)
            start = time.perf_counter()
            for _ in range(repeats):
                call()
            best[name] = min(best[name], (time.perf_counter() - start) / repeats)
    return best, results


def agreement(ours: np.ndarray, theirs: np.ndarray, size: float) -> str:
    if ours.shape != theirs.shape:
        return f"{len(ours)} and {len(theirs)} hits"
    if not len(ours):
        return "no hits"
    return f"{np.isclose(ours, theirs, 1e-4, 1e-5 * size).mean():.2%} agree"


def serial_shares(mesh: trimesh.Trimesh, side: int) -> Iterator[str]:
    """How much of each query's time on one thread lies outside the parallel loops."""
    scene = crt.Scene(crt.Mesh(mesh.vertices, mesh.faces))
    points = point_sets(mesh, side)["near"]
    rays = random_rays(mesh.vertices, len(points))
    calls: Calls = {
        "cast": lambda: scene.cast(*rays, threads=1).uv,
        "occluded": partial(scene.occluded, *rays, threads=1),
        "cast_all": partial(scene.cast_all, *rays, threads=1),
        "nearest": lambda: scene.nearest(points, threads=1).point,
        "signed": partial(scene.distance, points, threads=1, signed=True),
        "contains": partial(scene.contains, points, threads=1),
        "sky_view": partial(scene.sky_view, points[::256], rays[1][::256], threads=1),
        "irradiance": partial(scene.irradiance, points[::256], rays[1][::256], threads=1),
    }
    for name, call in calls.items():
        shares = []
        for _ in range(2):
            parallel, start = engine.parallel_seconds(), time.perf_counter()
            call()
            seconds = time.perf_counter() - start
            shares.append(1 - (engine.parallel_seconds() - parallel) / seconds)
        yield f"{name} {shares[1]:.1%} (first call {shares[0]:.1%})"


def main() -> None:
    generated = {"large": large_mesh, "part": machined_part}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", nargs="*", default=list(generated))
    parser.add_argument("--side", type=int, default=64, help="of the grid; its cube is the count")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="the start of the names of the rows to time")
    parser.add_argument("--serial", action="store_true", help="measure serial shares instead")
    options = parser.parse_args()
    for name in options.meshes:
        mesh = generated[name]() if name in generated else trimesh.load_mesh(name)
        if options.serial:
            print(name, *serial_shares(mesh, options.side), sep="\n  ")
            continue
        print(f"{name}: {len(mesh.faces):,} triangles; millions a second, and crt's lead")
        for work, count, calls in contests(mesh, options.side):
            if not work.startswith(options.only):
                continue
            seconds, results = race(calls, options.rounds, max(30_000 // (count + 50), 1))
            own = seconds.pop("crt")
            peers = (f"{n} {count / s / 1e6:.3g} ({s / own:.1f}x)" for n, s in seconds.items())
            if work.startswith("cast_all"):  # Open3D does not order a ray's hits.
                results = {library: np.sort(t) for library, t in results.items()}
            check = agreement(
                results["crt"], results.get("libigl", results["Open3D"]), mesh.extents.max()
            )
            print(f"  {work:17} crt {count / own / 1e6:.3g}", *peers, check, sep=", ", flush=True)


if __name__ == "__main__":
    main()
