"""OSPRay 3 (Embree and Open VKL), through its C interface.

It needs conda-forge's `ospray`, and OSPRAY_PREFIX names the environment that holds it. It takes
fields, and workloads of spheres and triangles.
"""

import ctypes
import os
from typing import Any

import numpy as np

from benchmarks.description import GLASS_IOR, Balls, Field, Triangles
from benchmarks.renderers import BaseStage

# From OSPEnums.h.
BOOL, INT, UINT, VEC3UI, FLOAT, VEC3F, VEC4F, BOX1F = 250, 4000, 4500, 4502, 6000, 6002, 6003, 10000
DATA, GEOMETRIC_MODEL, INSTANCE, LIGHT, MATERIAL, TRANSFER_FUNCTION, VOLUMETRIC_MODEL = (
    0x8000000 + number for number in (100, 104, 108, 109, 110, 113, 115)
)
RGBA32F, COLOR, FINISHED, BOX_FILTER = 3, 1, 100000, 1

VERSION = "3"
LIBRARY = ctypes.CDLL(os.environ["OSPRAY_PREFIX"] + "/lib/libospray.so", ctypes.RTLD_GLOBAL)


def call(name: str, *arguments: Any) -> ctypes.c_void_p:
    function = getattr(LIBRARY, "osp" + name)
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*(a.encode() if isinstance(a, str) else a for a in arguments)))


def new(name: str, *arguments: Any, **parameters: tuple[int, Any]) -> ctypes.c_void_p:
    """A committed object. Each parameter is a type and a value."""
    made = call("New" + name, *arguments)
    for key, (kind, value) in parameters.items():
        if not isinstance(value, ctypes.c_void_p):
            value = np.ctypeslib.as_ctypes(
                np.array(value, "f4" if kind >= FLOAT else "i4", ndmin=1)
            )
        call("SetParam", made, key, kind, ctypes.byref(value))
    call("Commit", made)
    return made


class Stage(BaseStage):
    def __init__(self, work: Any, threads: int | None = None) -> None:
        super().__init__(work, threads)
        self.borrowed: list[np.ndarray] = []
        words = (ctypes.c_char_p * 2)(b"peer", f"--osp:num-threads={threads}".encode())
        LIBRARY.ospInit(ctypes.byref(ctypes.c_int(2)), words)

    def data(self, kind: int, array: Any, axes: int = 1) -> tuple[int, ctypes.c_void_p]:
        if isinstance(array, list):
            array = np.uintp([item.value for item in array])
        self.borrowed.append(array := np.ascontiguousarray(array))
        sizes = (*array.shape[:axes][::-1], 1, 1)[:3]
        layout = [ctypes.c_int64(number) for size in sizes for number in (size, 0)]
        address = ctypes.c_void_p(array.ctypes.data)
        return DATA, call("NewSharedData", address, kind, *layout, None, None)

    def build(self) -> None:
        work = self.work
        if isinstance(work, Field):
            group = new("Group", volume=self.data(VOLUMETRIC_MODEL, [self.volume(work)]))
        else:
            group = new(
                "Group", geometry=self.data(GEOMETRIC_MODEL, [*map(self.model, work.shapes)])
            )
        sky = new("Light", "ambient", intensity=(FLOAT, getattr(work, "sky", 1)), visible=(BOOL, 1))
        instances = self.data(INSTANCE, [new("Instance", group)])
        self.scene = new("World", instance=instances, light=self.data(LIGHT, [sky]))

    def model(self, part: Balls | Triangles) -> ctypes.c_void_p:
        if isinstance(part, Triangles):
            corners = {"vertex.position": self.data(VEC3F, part.vertices)}
            mesh = new("Geometry", "mesh", index=self.data(VEC3UI, part.faces), **corners)
            kind, name = ("luminous", "color") if part.emits else ("obj", "kd")
            paint = new("Material", kind, **{name: (VEC3F, part.color)})
            return new("GeometricModel", mesh, material=(MATERIAL, paint))
        places = {
            "sphere.position": self.data(VEC3F, part.centers),
            "sphere.radius": self.data(FLOAT, part.radii),
        }
        spheres = new("Geometry", "sphere", **places)
        if part.surface == "glass":
            glass = new("Material", "glass", eta=(FLOAT, GLASS_IOR))
            return new("GeometricModel", spheres, material=(MATERIAL, glass))
        if part.surface == "metal":
            alloys = [
                new("Material", "alloy", color=(VEC3F, color), roughness=(FLOAT, roughness))
                for color, roughness in zip(part.colors, part.roughness, strict=True)
            ]
            return new("GeometricModel", spheres, material=self.data(MATERIAL, alloys))
        colors = self.data(VEC4F, np.pad(part.colors, ((0, 0), (0, 1)), constant_values=1))
        white = new("Material", "obj", kd=(VEC3F, [1] * 3))
        return new("GeometricModel", spheres, color=colors, material=(MATERIAL, white))

    def volume(self, field: Field) -> ctypes.c_void_p:
        grid = new(
            "Volume",
            "structuredRegular",
            data=self.data(FLOAT, field.values.T, 3),
            gridOrigin=(VEC3F, [-1] * 3),
            gridSpacing=(VEC3F, field.spacing),
        )
        ramp = new(
            "TransferFunction",
            "piecewiseLinear",
            color=self.data(VEC3F, field.colors),
            opacity=self.data(FLOAT, field.opacities),
            value=(BOX1F, (0, 1)),
        )
        return new(
            "VolumetricModel",
            grid,
            transferFunction=(TRANSFER_FUNCTION, ramp),
            densityScale=(FLOAT, field.density),
        )

    def renderer(self) -> ctypes.c_void_p:
        work = self.work
        shared = {"pixelSamples": (INT, work.samples), "pixelFilter": (UINT, BOX_FILTER)}
        if getattr(work, "mode", "lit") == "lit":
            depth = (INT, work.bounces)
            return new(
                "Renderer", "pathtracer", maxPathLength=depth, maxScatteringEvents=depth, **shared
            )
        return new(
            "Renderer",
            "ao",
            aoSamples=(INT, 0),
            volumeSamplingRate=(FLOAT, 1),
            backgroundColor=(VEC4F, [1] * 4),
            **shared,
        )

    def render(self, seed: int = 0) -> np.ndarray:
        """OSPRay takes no seed, so every call gives the same noise."""
        work, view = self.work, self.work.view
        camera = new(
            "Camera",
            "perspective",
            fovy=(FLOAT, view.fov),
            aspect=(FLOAT, work.width / work.height),
            position=(VEC3F, view.eye),
            direction=(VEC3F, np.negative(view.eye)),
            up=(VEC3F, (0, 1, 0)),
        )
        renderer, film = (
            self.renderer(),
            new("FrameBuffer", work.width, work.height, RGBA32F, COLOR),
        )
        call("Wait", frame := call("RenderFrame", film, renderer, camera, self.scene), FINISHED)
        mapped = call("MapFrameBuffer", film, COLOR)
        floats = ctypes.cast(mapped, ctypes.POINTER(ctypes.c_float))
        image = np.ctypeslib.as_array(floats, (work.height, work.width, 4))[::-1, :, :3].copy()
        call("UnmapFrameBuffer", mapped, film)
        for made in (frame, film, camera, renderer):
            call("Release", made)
        return image
