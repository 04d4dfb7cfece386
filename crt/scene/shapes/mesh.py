"""Triangle meshes, and the small shapes made of them."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel.records import PrimitiveKind
from crt.scene.checks import arrays
from crt.scene.checks.arguments import VectorLike, number
from crt.scene.checks.arrays import Reals
from crt.scene.checks.frozen import freeze
from crt.scene.materials.models import Diffuse, Material, TextureLike
from crt.scene.materials.textures import MAX_UV_SETS
from crt.scene.packing.appearance import appearance_of, check_uv
from crt.scene.packing.primitives import PrimitiveArray, padded_normals
from crt.scene.shapes.creases import (
    area_vectors,
    find_edges,
    following,
    split_at_creases,
    vertex_normals,
)
from crt.scene.shapes.exact import SimpleShape
from crt.scene.shapes.round import Cylinders, Materials
from crt.scene.shapes.shape import Shape
from crt.values.classes import as_vec3

_LARGEST_FAN = 8
_EDGE_COLOR = "#202020"
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
# The corners of the faces at -x, +x, -y, +y, -z and +z, counter-clockwise from outside. A
# corner's three bits choose the high side in x, y and z.
_BOX_FACES = np.array(
    [(0, 4, 6, 2), (5, 1, 3, 7), (0, 1, 5, 4), (6, 7, 3, 2), (1, 0, 2, 3), (4, 5, 7, 6)]
)


class Mesh(Shape):
    """Triangles or quads: ``(F, 3)`` or ``(F, 4)`` `faces` that index ``(V, 3)`` `vertices`.

    Faces are counter-clockwise seen from outside. `color` is one colour or one for each vertex;
    `face_color` and `material` may have one for each face. `normals` ``(V, 3)`` and `uv`
    ``(V, 2)`` are by vertex; `uv` of shape ``(S, V, 2)`` holds several sets.

    Where no normals are given, `smooth=True` makes them, and an angle such as `smooth=30` smooths
    only across edges that bend by fewer degrees than that.
    """

    _shown: tuple[str, ...] = ("vertices", "faces", "material")
    # Where creases added copies of vertices: the original of each, and how many were given.
    _originals: NDArray[np.int32] | None = None
    _vertex_count: int | None = None

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike,
        material: Materials = None,
        *,
        color: TextureLike | None = None,
        face_color: TextureLike | None = None,
        normals: ArrayLike | None = None,
        uv: ArrayLike | None = None,
        smooth: bool | float = False,
    ) -> None:
        points = arrays.points("vertices", vertices)
        corners = arrays.indices("faces", faces, len(points), (3, 4))
        _refuse_vtk_rows(corners)
        if face_color is None:
            appearance = appearance_of(material, color, len(corners), vertex_count=len(points))
        elif color is None:
            appearance = appearance_of(material, face_color, len(corners), name="face_color")
        else:
            raise ValueError("give either color or face_color, not both")
        triangles = corners if corners.shape[1] == 3 else _split_quads(points, corners)
        repeat = corners.shape[1] - 2
        primitives = PrimitiveArray(
            PrimitiveKind.TRIANGLE,
            len(triangles),
            appearance if repeat == 1 else appearance.repeated(repeat),
            points,
            faces=triangles,
            repeat=repeat,
        )
        if uv is not None:
            primitives = _with_uv(primitives, uv)
        check_uv(primitives.appearance, primitives.uv)
        if normals is not None:
            given = arrays.rows_of("normals", normals, 3, len(points))
            primitives = primitives._replace(normals=padded_normals(given))
        elif not isinstance(smooth, (bool, np.bool_)):
            primitives = self._creased(primitives, number("smooth", smooth, 0, 180))
        elif smooth:
            sums = vertex_normals(points, triangles, triangles, len(points))
            primitives = primitives._replace(normals=padded_normals(sums))
        self._set(_primitive_arrays=(primitives,), _rows=len(corners))

    def _creased(self, primitives: PrimitiveArray, angle: float) -> PrimitiveArray:
        """Copies of the vertices on creases follow the given ones, which keep their numbers."""
        points, triangles = primitives.points, primitives.faces
        assert triangles is not None
        sources, corners, sums = split_at_creases(points, triangles, angle, primitives.repeat == 2)
        is_copy = np.diff(sources, prepend=-1) == 0
        places = np.where(is_copy, len(points) - 1 + np.cumsum(is_copy), sources)
        rows = np.append(np.arange(len(points)), sources[is_copy]).astype(np.int32)
        normals = np.zeros((len(rows), 4), np.float32)
        normals[places] = padded_normals(sums)
        self._set(_originals=freeze(rows), _vertex_count=len(points))
        return primitives._replace(
            appearance=primitives.appearance.at_vertices(rows)._replace(originals=rows),
            points=freeze(points[rows]),
            faces=places[corners].astype(np.int32),
            normals=normals,
            uv=None if primitives.uv is None else primitives.uv[rows],
        )

    @property
    def vertices(self) -> Reals:
        return self._primitive_arrays[0].points[: self._vertex_count]

    @property
    def faces(self) -> NDArray[np.int32]:
        """The faces as triangles, so that a quad is two rows."""
        faces = self._primitive_arrays[0].faces
        assert faces is not None
        return faces.copy() if self._originals is None else self._originals[faces]

    @property
    def normals(self) -> NDArray[np.float32] | None:
        """Unit normals by vertex, or None if it is flat shaded. On a crease, those of one side."""
        normals = self._primitive_arrays[0].normals
        return None if normals is None else normals[: self._vertex_count, :3].copy()

    def edges(
        self,
        angle: float | None = None,
        radius: float | None = None,
        *,
        color: TextureLike | None = None,
    ) -> Cylinders:
        """Cylinders on all its edges, or on its borders and the edges that bend by over `angle`.

        A quad's diagonal is not an edge. By default they are thin and nearly black.
        """
        points, triangles = self.vertices, self.faces
        edges = find_edges(points, triangles)
        kept = edges.over(-1 if angle is None else number("angle", angle, 0, 180))
        if self._primitive_arrays[0].repeat == 2:
            kept &= (edges.first // 6 != edges.second // 6) | (edges.first == edges.second)
        corners = edges.first[kept]
        starts, ends = (points[triangles.flat[at]] for at in (corners, following(corners, 3)))
        if radius is None:
            radius = 0.0015 * math.dist(points.min(axis=0), points.max(axis=0)) if kept.any() else 0
            if angle is None and kept.any():  # A fine mesh must still show between its edges.
                lengths = np.linalg.norm(np.subtract(ends, starts, dtype=float), axis=1)
                radius = min(radius, 0.04 * float(np.median(lengths)))
        return Cylinders(starts, ends, radius, Diffuse(_EDGE_COLOR), color=color)

    def __len__(self) -> int:
        return self._rows


def _with_uv(primitives: PrimitiveArray, uv: ArrayLike) -> PrimitiveArray:
    given = arrays.numeric("uv", uv)
    sets = given if given.ndim == 3 and 0 < len(given) <= MAX_UV_SETS else [given]
    first, *others = (
        arrays.rows_of("uv", rows, 2, len(primitives.points)).astype(np.float32) for rows in sets
    )
    extra_uv = np.stack(others, axis=1) if others else None
    return primitives._replace(
        uv=first, appearance=primitives.appearance._replace(extra_uv=extra_uv)
    )


def _refuse_vtk_rows(faces: NDArray[np.int32]) -> None:
    """A fan of quads about vertex 3 also starts each row with 3, but it has few rows."""
    if faces.shape[1] != 4 or len(faces) < 2 or faces[0, 0] != 3 or (faces[:, 0] != 3).any():
        return
    if len(faces) > _LARGEST_FAN or (faces[:, 1:] == 3).any():
        raise ValueError(
            "every row of faces starts with 3, as VTK's rows (3, a, b, c) do; pass faces[:, 1:], "
            "or if they are quads, start one of them at another corner"
        )


def _split_quads(points: Reals, quads: NDArray[np.int32]) -> NDArray[np.int32]:
    """Along the diagonal from corner 0, unless that runs outside a concave quad."""
    first, second = area_vectors(points, quads[:, :3]), area_vectors(points, quads[:, [0, 2, 3]])
    folded = np.einsum("ij,ij->i", first, second) < 0
    pairs = np.where(folded[:, None], quads[:, [1, 2, 3, 3, 0, 1]], quads[:, [0, 1, 2, 0, 2, 3]])
    return np.ascontiguousarray(pairs).reshape(-1, 3)


class Triangle(Mesh, SimpleShape):
    """One triangle, whose outside is where `a`, `b` and `c` run counter-clockwise."""

    def __init__(
        self,
        a: VectorLike,
        b: VectorLike,
        c: VectorLike,
        material: Material | None = None,
        *,
        color: TextureLike | None = None,
    ) -> None:
        corners = [tuple(as_vec3(name, v)) for name, v in (("a", a), ("b", b), ("c", c))]
        super().__init__(corners, [(0, 1, 2)], material, color=color, uv=_SQUARE[[0, 1, 3]])


class Quad(Mesh, SimpleShape):
    """The parallelogram with edges `u` and `v` from `corner`. Its outside faces along u x v."""

    def __init__(
        self,
        corner: VectorLike,
        u: VectorLike,
        v: VectorLike,
        material: Material | None = None,
        *,
        color: TextureLike | None = None,
    ) -> None:
        edges = np.array([as_vec3("u", u), as_vec3("v", v)])
        corners = np.asarray(as_vec3("corner", corner)) + _SQUARE @ edges
        super().__init__(corners, [(0, 1, 2, 3)], material, color=color, uv=_SQUARE)


class Box(Mesh, SimpleShape):
    """An axis-aligned box between two opposite corners.

    Its primitive ids are the faces at -x, +x, -y, +y, -z and +z, and `color` may have one for each.
    """

    def __init__(
        self,
        low: VectorLike,
        high: VectorLike,
        material: Materials = None,
        *,
        color: TextureLike | None = None,
    ) -> None:
        sides = np.sort([as_vec3("low", low), as_vec3("high", high)], axis=0)
        corners = sides[_BOX_FACES.reshape(24, 1) >> np.arange(3) & 1, np.arange(3)]
        faces, uv = np.arange(24).reshape(6, 4), np.tile(_SQUARE, (6, 1))
        appearance_of(material, color, 6)  # so that an error names `color`
        super().__init__(corners, faces, material, face_color=color, uv=uv)
