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

from crt.rendering.frames import render_frames
from crt.rendering.image import Image
from crt.rendering.render import render
from crt.scene.cameras.camera import Camera
from crt.scene.hits import Hits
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
from crt.scene.shapes.mesh import Box, Mesh, Quad, Triangle
from crt.scene.shapes.planes import Floor, Plane
from crt.scene.shapes.round import Cylinders, Spheres
from crt.scene.shapes.shape import Instances, Shape

__version__ = "0.1.0"
__all__ = [
    "Arrows", "Box", "Camera", "Checker", "Cylinders", "Diffuse", "DirectionalLight", "Emissive",
    "EnvironmentMap", "Floor", "Ghost", "Glass", "Gradient", "Group", "Hit", "Hits", "Image",
    "ImageTexture", "Instances", "Material", "Mesh", "Metal", "Phong", "Plane", "Plastic",
    "PointLight", "Principled", "Quad", "Ray", "Scene", "Shape", "Sphere", "Spheres", "SpotLight",
    "Studio", "Triangle", "Unlit", "Vec3", "Wireframe", "colormap", "from_ase", "from_trimesh",
    "linear", "load", "load_frames", "molecule", "read", "read_frames", "render", "render_frames",
    "save_video",
]  # fmt: skip

# These are imported on first use, so that a program that reads no files starts sooner.
_LAZY_MODULES = {
    "Grid": "crt.files.grid",
    "Isosurface": "crt.scene.shapes.isosurface",
    "Tubes": "crt.scene.shapes.tubes",
    "Volume": "crt.scene.shapes.volume",
    "from_pyvista": "crt.figures.pyvista",
    "plot": "crt.figures.plot",
    "view": "crt.figures.viewer",
    "Particles": "crt.chemistry.particles",
    "from_ase": "crt.chemistry.molecule",
    "from_trimesh": "crt.files.meshes",
    "load": "crt.files.loading",
    "load_frames": "crt.files.loading",
    "molecule": "crt.chemistry.molecule",
    "read": "crt.files.reading",
    "read_frames": "crt.files.reading",
    "save_video": "crt.files.video",
}

if TYPE_CHECKING:
    from crt.chemistry.molecule import from_ase, molecule
    from crt.chemistry.particles import Particles as Particles
    from crt.figures.plot import plot as plot
    from crt.figures.pyvista import from_pyvista as from_pyvista
    from crt.figures.viewer import view as view
    from crt.files.loading import load, load_frames
    from crt.files.meshes import from_trimesh
    from crt.files.reading import read, read_frames
    from crt.files.video import save_video
    from crt.scene.shapes.isosurface import Isosurface as Isosurface
    from crt.scene.shapes.tubes import Tubes as Tubes
    from crt.scene.shapes.volume import Volume as Volume
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module 'crt' has no attribute {name!r}")
        return getattr(importlib.import_module(_LAZY_MODULES[name]), name)

    def __dir__() -> list[str]:
        return [*globals(), *_LAZY_MODULES]
