"""Mitsuba 3 (`pip install mitsuba`), vectorised by LLVM and tracing with Embree."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import drjit as dr
import mitsuba as mi
import numpy as np

import benchmarks.renderers.mitsuba_plugins  # noqa: F401
from benchmarks.description import (
    GLASS_IOR,
    Balls,
    Curves,
    Field,
    Rods,
    Shape,
    Surface,
    Triangles,
    Workload,
)
from benchmarks.renderers import BaseStage

VERSION = f"{mi.__version__} ({mi.variant()})"
Plugin = dict[str, Any]


class Stage(BaseStage):
    def __init__(self, work: Workload, threads: int) -> None:
        super().__init__(work, threads)
        dr.set_thread_count(threads)
        # `independent` gives the most samples a second, `multijitter` the least noise a sample.
        self.sensors = {name: _sensor(work, name) for name in ("independent", "multijitter")}

    def build(self) -> None:
        work = self.work
        if isinstance(work, Field):
            self.scene = mi.load_dict(_cloud(work))
            return
        plugins = [shape for part in work.shapes for shape in _shapes(part)]
        emits = any(isinstance(part, Triangles) and part.emits for part in work.shapes)
        white_sky = np.array_equal(work.sky, 1) and not emits and not work.lamps
        plugins += _lights(work)
        plugins.append(
            {"type": "white_sky" if white_sky else "path", "max_depth": work.bounces + 1}
        )
        named = {f"item{index}": plugin for index, plugin in enumerate(plugins)}
        self.scene = mi.load_dict({"type": "scene", **named})
        dr.sync_thread()

    def render(self, seed: int = 0, sampler: str = "independent") -> np.ndarray:
        sensor = self.sensors[sampler]
        return mi.render(self.scene, sensor=sensor, spp=self.work.samples, seed=seed).numpy()

    def save(self, path: str, seed: int = 0) -> None:
        bitmap = mi.Bitmap(self.render(seed))
        pixels = bitmap.convert(mi.Bitmap.PixelFormat.RGB, mi.Struct.Type.UInt8, srgb_gamma=True)
        pixels.write(path, quality=1)  # the fastest level that compresses

    def aim(self, origins: np.ndarray, directions: np.ndarray, coherent: bool) -> None:
        self.columns = np.ascontiguousarray(origins.T), np.ascontiguousarray(directions.T)
        self.coherent = coherent

    def cast(self, fields: tuple[str, ...]) -> dict[str, np.ndarray]:
        hit = self.scene.ray_intersect_preliminary(self._rays(), coherent=self.coherent)
        known = {"t": hit.t, "primitive_id": hit.prim_index, "uv": hit.prim_uv}
        wanted = {field: known[field] for field in fields}
        dr.eval(wanted)
        return {field: values.numpy().T for field, values in wanted.items()}

    def occluded(self) -> dict[str, np.ndarray]:
        return {"occluded": self.scene.ray_test(self._rays(), coherent=self.coherent).numpy()}

    def _rays(self) -> Any:
        origins, directions = self.columns
        return mi.Ray3f(mi.Point3f(origins), mi.Vector3f(directions))


def _sensor(work: Workload, sampler: str) -> Any:
    view = work.view
    pose = mi.ScalarTransform4f().look_at(view.eye, (0, 0, 0), (0, 1, 0))
    lens = {"type": "perspective", "fov": view.fov, "fov_axis": "y", "to_world": pose}
    if view.orthographic_height:
        half_width = view.orthographic_height * work.width / work.height / 2
        lens = {"type": "orthographic", "to_world": pose.scale((half_width, half_width, 1))}
    elif view.aperture:
        focus = float(np.linalg.norm(view.eye))
        lens |= {"type": "thinlens", "aperture_radius": view.aperture / 2, "focus_distance": focus}
    size = {"width": work.width, "height": work.height}
    film = {"type": "hdrfilm", "rfilter": {"type": "box"}, **size}
    return mi.load_dict({**lens, "sampler": {"type": sampler}, "film": film})


def _lights(work: Workload) -> Iterator[Plugin]:
    if np.ndim(work.sky):
        yield {"type": "envmap", "bitmap": mi.Bitmap(work.sky)}
    elif work.sky:
        yield {"type": "constant", "radiance": _rgb([work.sky] * 3)}
    for lamp in work.lamps:
        intensity = _rgb(np.multiply(lamp.color, np.pi))
        yield {"type": "point", "position": lamp.position, "intensity": intensity}


def _rgb(color: Any) -> Plugin:
    return {"type": "rgb", "value": [float(channel) for channel in color]}


def _bsdf(surface: Surface, color: Plugin, alpha: float | Plugin = 0) -> Plugin:
    if surface == "diffuse":
        return {"type": "diffuse", "reflectance": color}
    if surface == "glass":
        return {"type": "dielectric", "int_ior": GLASS_IOR, "ext_ior": 1.0}
    mirror = {"type": "conductor", "specular_reflectance": color}
    rough = {"type": "roughconductor", "distribution": "ggx", "alpha": alpha}
    return mirror | rough if alpha else mirror


def _shapes(part: Shape) -> Iterator[Any]:
    if isinstance(part, Balls):
        yield from _balls(part)
    elif isinstance(part, Rods):
        yield _curves(Curves(np.stack([part.starts, part.ends], axis=1), part.radius, part.color))
    elif isinstance(part, Curves):
        yield _curves(part)
    else:
        # A thousand `instance` shapes render many times slower than their triangles written out.
        yield _mesh(part.flattened())


def _balls(part: Balls) -> Iterator[Plugin]:
    count = len(part.centers)
    # `ellipsoids` is the fast route, but it has no inside and is imprecise when huge.
    if part.surface == "glass" or count == 1:
        bsdf = _bsdf(part.surface, _rgb(part.colors[0]), float(part.roughness[0] ** 2))
        shared = mi.load_dict(bsdf)
        for center, radius in zip(part.centers.tolist(), part.radii.tolist(), strict=True):
            yield {"type": "sphere", "center": center, "radius": radius, "bsdf": shared}
        return
    data = np.zeros((count, 10), np.float32)  # centre, three radii and a quaternion
    data[:, :3], data[:, 3:6], data[:, 9] = part.centers, part.radii[:, None], 1
    tensors = {"data": mi.TensorXf(data), "vertex_color": mi.TensorXf(part.colors)}
    if part.surface == "metal":
        tensors["vertex_alpha"] = mi.TensorXf(part.roughness[:, None] ** 2)
    color, alpha = ({"type": "per_ball", "name": name} for name in ("vertex_color", "vertex_alpha"))
    yield {
        "type": "ellipsoids",
        "extent": 1.0,
        "bsdf": _bsdf(part.surface, color, alpha),
        **tensors,
    }


def _curves(part: Curves) -> Any:
    """Embree's round linear curves, in one shape. Mitsuba makes them only from a file."""
    rows = part.lines.reshape(len(part.lines), -1).tolist()
    curve = f"{{}} {{}} {{}} {part.radius}\n" * part.lines.shape[1] + "\n"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "curves.txt")
        path.write_text("".join(curve.format(*row) for row in rows))
        bsdf = _bsdf("diffuse", _rgb(part.color))
        return mi.load_dict({"type": "linearcurve", "filename": str(path), "bsdf": bsdf})


def _mesh(part: Triangles) -> Any:
    albedo = _rgb((0, 0, 0) if part.emits else part.color)
    buffers = {"positions": mi.TensorXf(part.vertices), "faces": mi.TensorXu(part.faces)}
    if part.texture is not None and part.uv is not None:
        albedo = {"type": "bitmap", "data": mi.TensorXf(part.texture[::-1].copy()), "raw": True}
        buffers["texcoords"] = mi.TensorXf(part.uv)
    props = mi.Properties()
    bsdf = _bsdf("diffuse", albedo)
    props["bsdf"] = mi.load_dict({"type": "twosided", "bsdf": bsdf} if part.two_sided else bsdf)
    if part.emits:
        props["emitter"] = mi.load_dict({"type": "area", "radiance": _rgb(part.color)})
    props["face_normals"] = True
    mesh = mi.Mesh(props)
    mesh.from_fields(**buffers)
    return mesh


def _cloud(field: Field) -> Plugin:
    """A scattering field. It is exact only where the colours and opacities are two-entry ramps."""
    opacity, *color = (
        np.interp(field.values, np.linspace(0, 1, len(table)), table)
        for table in (field.opacities, *field.colors.T)
    )
    reach = 1 + field.spacing / 2  # Mitsuba's values stand in the middles of cells.
    place = mi.ScalarTransform4f().translate(-reach).scale(2 * reach)

    def grid(channels: list[np.ndarray]) -> Plugin:
        data = mi.TensorXf(np.ascontiguousarray(np.stack(channels).T, np.float32))
        return {"type": "gridvolume", "data": data, "to_world": place, "raw": True}

    medium = {"type": "heterogeneous", "sigma_t": grid([opacity]), "albedo": grid(color)}
    medium["scale"] = field.density
    return {
        "type": "scene",
        "integrator": {"type": "volpath", "max_depth": field.bounces + 1},
        "sky": {"type": "constant"},
        "box": {"type": "cube", "bsdf": {"type": "null"}, "interior": medium},
    }
