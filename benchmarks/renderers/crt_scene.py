"""A workload in crt's terms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import crt
from benchmarks.description import (
    GLASS_IOR,
    Balls,
    Curves,
    Field,
    Rods,
    Shape,
    Triangles,
    Triple,
    View,
    Workload,
)


def scene(work: Workload, threads: int | None) -> crt.Scene:
    objects = [shape for part in work.shapes for shape in _shapes(part)]
    lights = [crt.PointLight(lamp.position, *_radiance(lamp.color)) for lamp in work.lamps]
    sky = crt.EnvironmentMap(work.sky, rotation=180) if np.ndim(work.sky) else crt.linear(work.sky)
    return crt.Scene(objects, lights, sky, threads=threads)


def camera(view: View) -> crt.Camera:
    if view.orthographic_height:
        return crt.Camera.orthographic(view.eye, (0, 0, 0), (0, 1, 0), view.orthographic_height)
    return crt.Camera(view.eye, (0, 0, 0), fov=view.fov, aperture=view.aperture)


def cameras(work: Workload, built: crt.Scene) -> dict[str, crt.Camera]:
    """One camera of each kind, all with about the workload's view."""
    view, size = work.view, (work.width, work.height)
    distance, slope = float(np.linalg.norm(view.eye)), 2 * np.tan(np.radians(view.fov / 2))
    pose, focal = np.eye(4), work.height / slope
    pose[:3] = np.column_stack([*view.axes(), view.eye])
    intrinsics = [[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]]
    world_to_opencv = np.linalg.inv(pose * (1, -1, -1, 1))
    return {
        "pinhole": camera(view),
        "thin_lens": camera(replace(view, aperture=distance / 50)),
        "orthographic": camera(replace(view, orthographic_height=distance * slope)),
        "fit": crt.Camera.fit(built, view.eye),
        "opencv": crt.Camera.from_opencv(intrinsics, world_to_opencv, size),
        "opengl": crt.Camera.from_opengl(pose, view.fov),
    }


def _radiance(color: Triple) -> tuple[Any, float]:
    """A colour no brighter than 1, and the strength that restores it."""
    strength = max(color)
    return crt.linear(np.divide(color, strength)), strength


def _shapes(part: Shape) -> Iterator[Any]:
    if isinstance(part, Balls):
        yield from _spheres(part)
    elif isinstance(part, Rods):
        yield crt.Cylinders(
            part.starts, part.ends, part.radius, crt.Diffuse(crt.linear(part.color))
        )
    elif isinstance(part, Curves):
        yield crt.Tubes(part.lines, part.radius, crt.Diffuse(crt.linear(part.color)))
    else:
        mesh = crt.Mesh(part.vertices, part.faces, _mesh_material(part), uv=part.uv)
        yield mesh if part.transforms is None else crt.Instances(mesh, part.transforms)


def _spheres(part: Balls) -> Iterator[Any]:
    def material(roughness: float) -> Any:
        if part.surface == "metal":
            return crt.Metal(1, float(roughness))
        return crt.Glass(GLASS_IOR) if part.surface == "glass" else crt.Diffuse(1)

    if part.separate:
        rows = zip(part.centers, part.radii, part.colors, part.roughness, strict=True)
        for center, radius, color, roughness in rows:
            yield crt.Sphere(center, radius, material(roughness), color=crt.linear(color))
    else:
        finish = list(map(material, part.roughness)) if part.surface == "metal" else material(0)
        yield crt.Spheres(part.centers, part.radii, finish, color=crt.linear(part.colors))


def _mesh_material(part: Triangles) -> Any:
    if part.emits:
        return crt.Emissive(*_radiance(part.color))
    if part.texture is not None:
        return crt.Diffuse(crt.ImageTexture(crt.linear(part.texture)))
    return crt.Diffuse(crt.linear(part.color))


def volume(field: Field, threads: int | None) -> crt.Scene:
    look = {"colormap": crt.linear(field.colors), "opacity": field.opacities, "mode": field.mode}
    made = crt.Volume(
        field.values, field.spacing, -1, vmin=0, vmax=1, density=field.density, **look
    )
    return crt.Scene(made, sky=1, threads=threads)
