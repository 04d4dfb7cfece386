"""Triangle meshes, and the small shapes made of them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel.records import PrimitiveKind
from crt.scene.checks import arrays
from crt.scene.checks.arguments import VectorLike, flag
from crt.scene.checks.arrays import Reals
from crt.scene.materials.models import Material, TextureLike
from crt.scene.packing.appearance import appearance_of
from crt.scene.packing.primitives import PrimitiveArray, padded_normals, unit_rows
from crt.scene.shapes.exact import SimpleShape
from crt.scene.shapes.round import Materials
from crt.scene.shapes.shape import Shape, check_texture
from crt.values.classes import as_vec3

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
    ``(V, 2)`` are by vertex. `smooth=True` makes normals where none are given.
    """

    _shown = ("vertices", "faces", "material")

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
        smooth: bool = False,
    ) -> None:
        points = arrays.points("vertices", vertices)
        corners = arrays.indices("faces", faces, len(points), (3, 4))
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
        if normals is not None:
            given = arrays.rows_of("normals", normals, 3, len(points))
            primitives = primitives._replace(normals=padded_normals(given))
        elif flag("smooth", smooth):
            primitives = primitives._replace(
                normals=padded_normals(_vertex_normals(points, triangles))
            )
        if uv is not None:
            primitives = primitives._replace(
                uv=arrays.rows_of("uv", uv, 2, len(points)).astype(np.float32)
            )
        check_texture(appearance, primitives)
        self._set(_primitive_arrays=(primitives,), _rows=len(corners))

    @property
    def vertices(self) -> Reals:
        return self._primitive_arrays[0].points

    @property
    def faces(self) -> NDArray[np.int32]:
        """As triangles: a quad is two rows."""
        assert self._primitive_arrays[0].faces is not None
        return self._primitive_arrays[0].faces.copy()

    def __len__(self) -> int:
        return self._rows


def _area_vectors(points: Reals, triangles: NDArray[np.int32]) -> NDArray[np.float64]:
    a, b, c = (points[corner].astype(np.float64) for corner in triangles.T)
    return np.cross(b - a, c - a)


def _split_quads(points: Reals, quads: NDArray[np.int32]) -> NDArray[np.int32]:
    """Along the diagonal from corner 0, unless that runs outside a concave quad."""
    first, second = _area_vectors(points, quads[:, :3]), _area_vectors(points, quads[:, [0, 2, 3]])
    folded = np.einsum("ij,ij->i", first, second) < 0
    pairs = np.where(folded[:, None], quads[:, [1, 2, 3, 1, 3, 0]], quads[:, [0, 1, 2, 0, 2, 3]])
    return np.ascontiguousarray(pairs).reshape(-1, 3)


def _vertex_normals(points: Reals, triangles: NDArray[np.int32]) -> NDArray[np.float64]:
    """Sums of face normals, weighted by angle so that the triangulation does not affect them."""
    a, b, c = (points[corner].astype(np.float64) for corner in triangles.T)
    edges = unit_rows(b - a), unit_rows(c - b), unit_rows(a - c)
    facing = unit_rows(np.cross(edges[0], edges[1]))
    sums = np.zeros((len(points), 3))
    for corner in range(3):
        angle = np.arccos(np.clip(-np.einsum("ij,ij->i", edges[corner], edges[corner - 1]), -1, 1))
        for axis in range(3):
            sums[:, axis] += np.bincount(triangles[:, corner], angle * facing[:, axis], len(points))
    return sums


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
