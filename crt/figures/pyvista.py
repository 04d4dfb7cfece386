"""Shapes from PyVista's data sets, and so from every format that VTK reads."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.extras import require
from crt.figures.scalars import Painter, Scalars, Scales, chosen_scalars
from crt.scene.materials.colormaps import color_table
from crt.scene.materials.models import Material, TextureLike
from crt.scene.shapes.group import Group
from crt.scene.shapes.mesh import Mesh
from crt.scene.shapes.round import Spheres
from crt.scene.shapes.shape import Shape
from crt.scene.shapes.tubes import Tubes
from crt.scene.shapes.volume import Volume

_CREASE_ANGLE = 30


def from_pyvista(
    obj: Any,
    scalars: str | None = None,
    *,
    colormap: Any = "viridis",
    vmin: float | None = None,
    vmax: float | None = None,
    log: bool | None = None,
    label: str | None = None,
    color: TextureLike | None = None,
    material: Material | None = None,
    radius: float | None = None,
    smooth: bool | float | None = None,
    **volume: Any,
) -> Group:
    """Convert a PyVista or VTK data set, or a multiblock of them. Needs the ``pyvista`` extra.

    Polygons become a `Mesh`, lines `Tubes`, and points `Spheres`. 3-D image data becomes a
    `Volume`, and any other grid shows its outer surface.

    Parameters
    ----------
    scalars
        The name of the point array, or else the cell array, to colour by. By default, the active
        scalars. Vectors count by their length, and three or four ``uint8`` components are colours.
    colormap, vmin, vmax, log, label
        As in `crt.colormap`. All blocks share one scale, and its label is the array's name. A
        lone volume chooses what is not given, as `Volume` does.
    color
        One colour or a texture, in place of the scalars.
    material
        For surfaces, lines and points.
    radius
        Of the points and the lines. By default it is chosen from their spacing.
    smooth
        As in `Mesh`. By default a surface keeps its point normals, or else is smooth across edges
        that bend by under 30 degrees.
    **volume
        Further arguments of `Volume`, such as `mode` and `opacity`.
    """
    pyvista = require("pyvista", "pyvista")
    if scalars is not None and color is not None:
        raise ValueError("give either scalars or color, not both")
    blocks = list(_blocks(pyvista, obj))
    chosen: list[Scalars | None] = [None] * len(blocks)
    if color is None:
        chosen = chosen_scalars(blocks, scalars)
    given = {"vmin": vmin, "vmax": vmax, "log": log, "label": label}
    scales = Scales(blocks, chosen, color_table("colormap", colormap), given)

    shapes: list[Shape] = []
    has_volume = False
    for block, which in zip(blocks, chosen, strict=True):
        has_numbers = which is not None and not which.are_colors(block)
        if which and has_numbers and _is_volume(pyvista, block, which):
            look = {"colormap": colormap} | scales.volume_arguments(which.name) | volume
            shapes.append(_volume(block, which, look))
            has_volume = True
            continue
        surface = _surface(pyvista, block)
        painter = Painter(color)
        if which:
            scale = scales.scale(which.name) if has_numbers else None
            painter = Painter(None, which.of(surface), which.by_cell, scale)
        shapes += _mesh(pyvista, surface, painter, material, smooth)
        shapes += _lines_and_points(pyvista, surface, painter, material, radius)
    if volume and not has_volume:
        raise TypeError(
            f"from_pyvista does not take {', '.join(volume)} here; further arguments are those of "
            "crt.Volume, and obj has no 3-D image data with scalars"
        )
    return Group(shapes)


def _blocks(pyvista: Any, obj: Any) -> Iterator[Any]:
    """The data sets that have points, at any depth."""
    obj = pyvista.wrap(obj) if hasattr(obj, "GetDataObjectType") else obj
    if isinstance(obj, (pyvista.MultiBlock, pyvista.PartitionedDataSet)):
        for block in obj:
            yield from () if block is None else _blocks(pyvista, block)
    elif not isinstance(obj, pyvista.DataSet):
        raise TypeError(
            f"obj must be a PyVista data set or multiblock, such as pyvista.read(path), not "
            f"{obj!r:.80}"
        )
    elif obj.n_points:
        yield obj


def _is_volume(pyvista: Any, block: Any, scalars: Scalars) -> bool:
    return isinstance(block, pyvista.ImageData) and min(block.dimensions) - scalars.by_cell > 1


def _volume(image: Any, scalars: Scalars, options: dict[str, Any]) -> Shape:
    """The values of cells lie at their centres."""
    values, by_cell = scalars.of(image), scalars.by_cell
    matrix = np.asarray(image.index_to_physical_matrix)
    steps, first = matrix[:3, :3].T, np.add(image.extent[::2], 0.5 * by_cell)
    grid = values.reshape(np.subtract(image.dimensions, by_cell), order="F")
    return Volume(grid, steps, matrix[:3, 3] + first @ steps, **options)


def _surface(pyvista: Any, block: Any) -> Any:
    """The block as PolyData."""
    if isinstance(block, pyvista.PolyData):
        return block
    if not block.n_cells:
        return block.cast_to_poly_points()
    return block.extract_surface(pass_pointid=False, pass_cellid=False, algorithm="dataset_surface")


def _cells(pyvista: Any, cell_array: Any) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The points of all cells in a row, and how many each cell has."""
    points = pyvista.convert_array(cell_array.GetConnectivityArray())
    return points, np.diff(pyvista.convert_array(cell_array.GetOffsetsArray()))


def _mesh(pyvista: Any, surface: Any, painter: Painter, material: Any, smooth: Any) -> list[Shape]:
    first_cell = surface.n_verts + surface.n_lines  # VTK numbers those before the polygons.
    cells = np.arange(first_cell, surface.n_cells)
    if not len(cells):
        return []
    corners, sizes = _cells(pyvista, surface.GetPolys())
    if not surface.n_strips and sizes[0] in (3, 4) and (sizes == sizes[0]).all():
        faces = corners.reshape(len(sizes), -1)
    else:
        polygons = surface.copy(deep=False)
        polygons.cell_data["crt_cell"] = np.arange(surface.n_cells)
        triangles = polygons.triangulate()
        faces = _cells(pyvista, triangles.GetPolys())[0].reshape(-1, 3)
        cells = np.asarray(triangles.cell_data["crt_cell"])[triangles.n_cells - len(faces) :]
    colors = painter.colors(slice(None), cells)
    mesh = Mesh(
        surface.points,
        faces,
        material,
        color=None if painter.by_cell else colors,
        face_color=colors if painter.by_cell else None,
        normals=surface.point_data.active_normals if smooth is None else None,
        uv=_uv(surface),
        smooth=_CREASE_ANGLE if smooth is None else smooth,
    )
    return [mesh]


def _uv(surface: Any) -> NDArray[Any] | None:
    uv = surface.active_texture_coordinates
    return None if uv is None or uv.ndim != 2 else np.asarray(uv[:, :2])


def _lines_and_points(
    pyvista: Any, surface: Any, painter: Painter, material: Any, radius: Any
) -> Iterator[Shape]:
    positions = np.asarray(surface.points)
    if surface.n_lines:
        points, sizes = _cells(pyvista, surface.GetLines())
        colors = painter.colors(points, surface.n_verts + np.repeat(np.arange(len(sizes)), sizes))
        lines: Any = positions[points]
        if (sizes == sizes[0]).all():
            lines = lines.reshape(len(sizes), sizes[0], 3)
        else:
            lines = np.split(lines, np.cumsum(sizes)[:-1])
        yield Tubes(lines, radius, material, color=colors)
    if surface.n_verts or not surface.n_cells:
        points, sizes = _cells(pyvista, surface.GetVerts())
        points = points if surface.n_verts else np.arange(len(positions))
        colors = painter.colors(points, np.repeat(np.arange(len(sizes)), sizes))
        yield Spheres(positions[points], radius, material, color=colors)
