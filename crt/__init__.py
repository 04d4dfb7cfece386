"""A fast CPU ray tracer: NumPy arrays in, pictures out.

crt.render(crt.Spheres(xyz, color=rgb)).save("cloud.png")
"""

import importlib
from typing import TYPE_CHECKING

try:
    from crt.values.classes import Hit, Ray, Sphere, Vec3
except ModuleNotFoundError as error:
    if error.name != "crt.values.classes":
        raise
    raise ImportError(
        "this is crt's source tree, and its extensions are not built. Run `pip install -e .` "
        "here, or, if crt is already installed, start Python from another folder."
    ) from None

from crt import kernel  # noqa: F401  (A processor that cannot run crt is refused here.)
from crt.scene.shapes.shape import Instances, Shape  # This also gives `Sphere` its materials.

__version__ = "0.2.0"
__all__ = [
    "Arrows", "Box", "Camera", "Checker", "Cylinders", "Diffuse", "DirectionalLight", "Emissive",
    "EnvironmentMap", "Floor", "Ghost", "Glass", "Gradient", "Grid", "Group", "Hit", "Hits",
    "Image", "ImageTexture", "Instances", "Isosurface", "Material", "Mesh", "Metal", "Nearest",
    "Particles", "Phong", "Plane", "Plastic", "PointLight", "Principled", "Quad", "Ray", "Scene",
    "Shape", "Sphere", "Spheres", "SpotLight", "Studio", "Triangle", "Tubes", "Unlit", "Vec3",
    "Volume", "Wireframe", "colormap", "from_ase", "from_pyvista", "from_trimesh", "linear", "load",
    "load_frames", "molecule", "plot", "read", "read_frames", "render", "render_frames",
    "save_video", "view",
]  # fmt: skip

# The other names are imported on first use, so that a program loads only the parts that it needs.
_LAZY_NAMES = {
    "crt.chemistry.molecule": "from_ase molecule",
    "crt.chemistry.particles": "Particles",
    "crt.figures.plot": "plot",
    "crt.figures.pyvista": "from_pyvista",
    "crt.figures.viewer": "view",
    "crt.files.grid": "Grid",
    "crt.files.loading": "load load_frames",
    "crt.files.meshes": "from_trimesh",
    "crt.files.reading": "read read_frames",
    "crt.files.video": "save_video",
    "crt.rendering.frames": "render_frames",
    "crt.rendering.image": "Image",
    "crt.rendering.render": "render",
    "crt.scene.cameras.camera": "Camera",
    "crt.scene.hits": "Hits Nearest",
    "crt.scene.lights.skies": "EnvironmentMap Gradient Studio",
    "crt.scene.lights.sources": "DirectionalLight PointLight SpotLight",
    "crt.scene.materials.color": "linear",
    "crt.scene.materials.colormaps": "colormap",
    "crt.scene.materials.models": "Diffuse Emissive Ghost Glass Material Metal Phong Plastic Unlit",
    "crt.scene.materials.principled": "Principled",
    "crt.scene.materials.textures": "Checker ImageTexture",
    "crt.scene.scene": "Scene",
    "crt.scene.shapes.glyphs": "Arrows Wireframe",
    "crt.scene.shapes.group": "Group",
    "crt.scene.shapes.isosurface": "Isosurface",
    "crt.scene.shapes.mesh": "Box Mesh Quad Triangle",
    "crt.scene.shapes.planes": "Floor Plane",
    "crt.scene.shapes.round": "Cylinders Spheres",
    "crt.scene.shapes.tubes": "Tubes",
    "crt.scene.shapes.volume": "Volume",
}

if TYPE_CHECKING:
    from crt.chemistry.molecule import from_ase, molecule
    from crt.chemistry.particles import Particles
    from crt.figures.plot import plot
    from crt.figures.pyvista import from_pyvista
    from crt.figures.viewer import view
    from crt.files.grid import Grid
    from crt.files.loading import load, load_frames
    from crt.files.meshes import from_trimesh
    from crt.files.reading import read, read_frames
    from crt.files.video import save_video
    from crt.rendering.frames import render_frames
    from crt.rendering.image import Image
    from crt.rendering.render import render
    from crt.scene.cameras.camera import Camera
    from crt.scene.hits import Hits, Nearest
    from crt.scene.lights.skies import EnvironmentMap, Gradient, Studio
    from crt.scene.lights.sources import DirectionalLight, PointLight, SpotLight
    from crt.scene.materials.color import linear
    from crt.scene.materials.colormaps import colormap
    from crt.scene.materials.models import (
        Diffuse,
        Emissive,
        Ghost,
        Glass,
        Material,
        Metal,
        Phong,
        Plastic,
        Unlit,
    )
    from crt.scene.materials.principled import Principled
    from crt.scene.materials.textures import Checker, ImageTexture
    from crt.scene.scene import Scene
    from crt.scene.shapes.glyphs import Arrows, Wireframe
    from crt.scene.shapes.group import Group
    from crt.scene.shapes.isosurface import Isosurface
    from crt.scene.shapes.mesh import Box, Mesh, Quad, Triangle
    from crt.scene.shapes.planes import Floor, Plane
    from crt.scene.shapes.round import Cylinders, Spheres
    from crt.scene.shapes.tubes import Tubes
    from crt.scene.shapes.volume import Volume
else:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY_NAMES.items():
            if name in names.split():
                return globals().setdefault(name, getattr(importlib.import_module(module), name))
        raise AttributeError(f"module 'crt' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list({*globals(), *__all__})
