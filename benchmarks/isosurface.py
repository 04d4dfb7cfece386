"""Time `crt.Isosurface` beside VTK's flying edges: ``python -m benchmarks.isosurface [SIDE]``.

Both make a welded mesh with normals, on two threads, and take turns. It needs VTK.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import crt
from benchmarks.workloads.fields import coordinates, turbulence

THREADS = 2
ROUNDS = 5


def fields(side: int) -> Iterator[tuple[str, np.ndarray, float]]:
    """Each field's name, values and level."""
    x, y, z = coordinates(side)
    r, noise = np.sqrt(x * x + y * y + z * z), turbulence(side, 1)
    puff = np.clip(1.3 * (0.75 - r) + 0.22 * noise, 0, 1)
    yield "ragged ball", puff, 0.2
    yield "ragged ball, uint8", (255 * puff).astype(np.uint8), 50.5
    yield "orbital, float64", (x * y * np.exp(-8 * r)).astype(np.float64), 1e-3
    yield "turbulence", noise, 0
    a, b, c = 20 * x, 20 * y, 20 * z
    yield "gyroid", np.sin(a) * np.cos(b) + np.sin(b) * np.cos(c) + np.sin(c) * np.cos(a), 0.1


def vtk_extractor(values: np.ndarray, level: float) -> Callable[[], int]:
    """A function that runs flying edges and counts the triangles. VTK shares the array."""
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonCore import vtkSMPTools
    from vtkmodules.vtkCommonDataModel import vtkImageData
    from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

    vtkSMPTools.SetBackend("STDThread")
    vtkSMPTools.Initialize(THREADS)
    image = vtkImageData()
    image.SetDimensions(values.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(values.ravel()))

    def extract() -> int:
        edges: Any = vtkFlyingEdges3D()
        edges.SetInputData(image)
        edges.SetValue(0, level)
        edges.ComputeNormalsOn()
        edges.ComputeScalarsOff()
        edges.Update()
        return edges.GetOutput().GetNumberOfCells()

    return extract


def crt_triangles(values: np.ndarray, level: float) -> int:
    return len(crt.Isosurface(values, level))


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = str(THREADS)
    side = int(sys.argv[1]) if sys.argv[1:] else 256
    print(f"| {side}³ field | crt triangles | VTK triangles | crt ms | VTK ms | ratio |")
    print("| --- |" + " ---: |" * 5)
    for name, values, level in fields(side):
        contenders = partial(crt_triangles, values, level), vtk_extractor(values, level)
        seconds, counts = np.zeros((ROUNDS, 2)), [0, 0]
        for turn, which in np.ndindex(seconds.shape):
            start = time.perf_counter()
            counts[which] = contenders[which]()
            seconds[turn, which] = time.perf_counter() - start
        ours, theirs = 1000 * seconds.min(axis=0)
        print(
            f"| {name} | {counts[0]:,} | {counts[1]:,} | {ours:.1f} | {theirs:.1f} "
            f"| **{theirs / ours:.2f}x** |"
        )


if __name__ == "__main__":
    main()
