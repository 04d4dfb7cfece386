"""The planes of `Shape.clipped`, as users give them and as the kernel reads them."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.kernel.records import PrimitiveKind
from crt.scene.checks import arrays
from crt.scene.checks.arguments import flag
from crt.scene.checks.frozen import freeze

MAX_CUT_PLANES = 64  # through one primitive; every ray that meets it tests them all
# A solid's cut goes this much deeper, as a share of its radius. Where solids lie within each other,
# the smaller one's cap then shows, rather than whichever one rounding favours.
SETBACK = 2.0**-17


class Cut(NamedTuple):
    """Removes the points that lie beyond all of its planes. The arrays are ``(K, 3)``."""

    points: NDArray[np.float64]
    normals: NDArray[np.float64]  # of unit length
    cap: bool

    def heights(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """How far beyond each plane ``(..., 3)`` points lie, as ``(K, ...)``.

        Equal points get equal bits, which a matrix product does not promise.
        """
        x, y, z = np.moveaxis(points, -1, 0).astype(np.float64, copy=False)
        planes = zip(self.points, self.normals, strict=True)
        return np.array(
            [(x - p[0]) * n[0] + (y - p[1]) * n[1] + (z - p[2]) * n[2] for p, n in planes]
        )

    def moved(self, matrix: NDArray[np.float64]) -> Self:
        """The cut under a (4, 4) affine matrix."""
        points, normals = _moved_planes(self.points, self.normals, matrix)
        return self._replace(points=points, normals=normals)


class CutPlanes(NamedTuple):
    """The planes of all cuts through an array of primitives, one cut after another."""

    uncut_kind: PrimitiveKind
    points: NDArray[np.float64] = np.zeros((0, 3))
    normals: NDArray[np.float64] = np.zeros((0, 3))
    is_last: NDArray[np.bool_] = np.zeros(0, bool)  # whether a plane is the last of its cut
    capped: NDArray[np.bool_] = np.zeros(0, bool)
    setback: float = SETBACK

    def adding(self, cut: Cut) -> Self:
        count = len(cut.points)
        _check_count(len(self.points) + count)
        return self._replace(
            points=np.vstack([self.points, cut.points]),
            normals=np.vstack([self.normals, cut.normals]),
            is_last=np.append(self.is_last, np.arange(count) == count - 1),
            capped=np.append(self.capped, [cut.cap] * count),
        )

    def moved(self, matrix: NDArray[np.float64]) -> Self:
        points, normals = _moved_planes(self.points, self.normals, matrix)
        return self._replace(points=points, normals=normals)


def checked_cut(point: ArrayLike, normal: ArrayLike, cap: bool) -> Cut:
    points, normals = arrays.points("point", point), arrays.points("normal", normal)
    count = max(len(points), len(normals))
    if count == 0 or not {len(points), len(normals)} <= {1, count}:
        raise ValueError(
            "point and normal must each have shape (3,) or (K, 3), for one or more planes, not "
            f"{points.shape} and {normals.shape}"
        )
    _check_count(count)
    largest = np.abs(normals).max(axis=1, keepdims=True).astype(np.float64)
    if not largest.all():
        raise ValueError(f"normal must not be zero, but row {arrays.first_row(largest == 0)} is")
    pair = np.broadcast_arrays(points, _unit(normals / largest))
    points, normals = (np.array(rows, np.float64, order="C") for rows in pair)
    cut: Cut = freeze(Cut(points, normals, flag("cap", cap)))
    return cut


def _check_count(count: int) -> None:
    if count > MAX_CUT_PLANES:
        raise ValueError(f"clipped has {count:,} planes; the limit is {MAX_CUT_PLANES}")


def _unit(rows: arrays.Reals) -> NDArray[np.float64]:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def _moved_planes(
    points: NDArray[np.float64], normals: NDArray[np.float64], matrix: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    turn, shift = matrix[:3, :3], matrix[:3, 3]
    return points @ turn.T + shift, _unit(normals @ np.linalg.inv(turn))
