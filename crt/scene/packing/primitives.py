"""The one form in which every shape reaches the kernel."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.kernel.records import PrimitiveKind
from crt.scene.checks import arrays
from crt.scene.checks.arguments import thread_count
from crt.scene.checks.arrays import Reals
from crt.scene.packing.appearance import Appearance
from crt.scene.packing.cuts import CutPlanes

MAX_STRETCH = 1e-6  # A matrix that stretches less than this keeps a sphere a sphere.
_AXES = np.vstack([-np.eye(3), np.eye(3)])


class PrimitiveArray(NamedTuple):
    """An array of like primitives. All arrays are checked, contiguous and never written again."""

    kind: PrimitiveKind
    count: int  # type: ignore[assignment]
    appearance: Appearance
    points: Reals  # centres, vertices, starts, a plane's point, or instances' (N, 4, 4) matrices
    radii: Reals | None = None  # of shape () or (N,); a tube's are by vertex
    ends: Reals | None = None  # or a plane's unit normal
    end_radii: Reals | None = None  # a cone's; None for the same as `radii`
    faces: NDArray[np.int32] | None = None  # a tube's segment is (start, end, end)
    normals: NDArray[np.float32] | None = None  # (V, 4): unit, then padding
    uv: NDArray[np.float32] | None = None  # (V, 2), or a plane's two axes
    prototype: tuple[Any, ...] = ()  # the arrays that instances repeat; none is an instance
    # A primitive's id is first_primitive + row // repeat. For instances, row // repeat
    # is the instance id. With an object_step of 1, each row is an object of its own.
    first_primitive: int = 0
    repeat: int = 1
    object_step: int = 0
    ids: NDArray[np.int32] | None = None  # if given, each row's entry replaces row // repeat
    # For each segment of a tube, the vertex before its start and the one after its end, or -1.
    neighbors: NDArray[np.int32] | None = None
    cut_planes: CutPlanes | None = None  # of the kind CLIPPED, or of a clipped plane


def support(
    primitive_arrays: Iterable[PrimitiveArray], directions: NDArray[np.float64]
) -> NDArray[np.float64]:
    """For each direction, the most of ``direction . p`` over the primitives; planes aside."""
    primitive_arrays = tuple(primitive_arrays)
    threads = thread_count(
        None, sum(primitives.count for primitives in primitive_arrays) * len(directions)
    )
    geometry = engine.Geometry(primitive_arrays, [0] * len(primitive_arrays), threads, False)
    return geometry.support(directions, threads)


def bounds_from(farthest: Any) -> NDArray[np.float64]:
    """The (2, 3) box of a support function. With nothing inside, it runs from inf to -inf."""
    bounds: NDArray[np.float64] = farthest(_AXES).reshape(2, 3) * [[-1], [1]] + 0.0
    bounds.flags.writeable = False
    return bounds


def scale_and_stretch(matrices: Reals) -> tuple[Any, float]:
    """How much each of (..., 4, 4) matrices scales, and the most that any is from doing so evenly.

    That second number is 0 if they all keep spheres round.
    """
    turns = matrices[..., :3, :3]
    squares = turns.mT @ turns
    means = np.trace(squares, axis1=-2, axis2=-1) / 3
    return np.sqrt(means), float(np.abs(squares / means[..., None, None] - np.eye(3)).max())


def uniform_scale(matrix: NDArray[np.float64]) -> float | None:
    """How much a matrix scales, or None if it stretches some directions more than others."""
    scale, stretch = scale_and_stretch(matrix)
    return float(scale) if stretch < MAX_STRETCH else None


def keeps_kind(primitives: PrimitiveArray, matrix: NDArray[np.float64]) -> bool:
    """Whether `moved` can apply the matrix, rather than an instance being needed."""
    if primitives.radii is None:
        return True
    if primitives.appearance.uv_sets:  # A round shape has no axes to turn its picture by.
        return matrix[0, 0] > 0 and np.array_equal(matrix[:3, :3], matrix[0, 0] * np.eye(3))
    return uniform_scale(matrix) is not None


def moved(primitives: PrimitiveArray, matrix: NDArray[np.float64]) -> PrimitiveArray:
    """The primitives under an affine matrix that `keeps_kind`."""
    turn, shift = matrix[:3, :3], matrix[:3, 3]
    if primitives.kind == PrimitiveKind.INSTANCE:
        return primitives._replace(
            points=arrays.affine("matrix", matrix @ primitives.points, many=True)
        )

    def placed(points: Reals) -> Reals:
        return arrays.checked_copy("the shape moved by matrix", points @ turn.T + shift)

    def scaled(radii: Reals | None) -> Reals | None:
        if radii is None:
            return None
        size = radii.astype(np.float64) * (uniform_scale(matrix) or 1)
        return arrays.checked_copy("the radius scaled by matrix", np.asarray(size))

    primitives = primitives._replace(
        points=placed(primitives.points),
        radii=scaled(primitives.radii),
        end_radii=scaled(primitives.end_radii),
        cut_planes=primitives.cut_planes and primitives.cut_planes.moved(matrix),
    )
    if primitives.kind == PrimitiveKind.QUADRIC:
        assert primitives.ends is not None and primitives.uv is not None
        inverse = np.linalg.inv(turn)
        uv = (primitives.uv @ inverse).astype(np.float32)
        return primitives._replace(ends=unit_rows(primitives.ends @ inverse), uv=uv)
    if primitives.ends is not None:
        primitives = primitives._replace(ends=placed(primitives.ends))
    if primitives.normals is not None:
        primitives = primitives._replace(
            normals=padded_normals(primitives.normals[:, :3] @ np.linalg.inv(turn))
        )
    if primitives.kind == PrimitiveKind.TRIANGLE and np.linalg.det(turn) < 0:
        # A mirror must not turn a mesh inside out.
        assert primitives.faces is not None
        primitives = primitives._replace(faces=np.ascontiguousarray(primitives.faces[:, [0, 2, 1]]))
    return primitives


def unit_rows(vectors: Reals) -> NDArray[np.float64]:
    """Rows of length 1; rows of zeros stay so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))[:, None]
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def padded_normals(normals: Reals) -> NDArray[np.float32]:
    padded = np.zeros((len(normals), 4), np.float32)
    padded[:, :3] = unit_rows(normals)
    return padded
