"""Cuts a mesh's triangles, and closes the cut with more of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.scene.packing.cuts import SETBACK, Cut
from crt.scene.packing.primitives import PrimitiveArray
from crt.scene.packing.subsets import add_vertices, take_rows
from crt.scene.shapes.sections import fill_section

type Heights = NDArray[np.float64]


class Fragments(NamedTuple):
    """New triangles. Each lies within one of the mesh's or, in a cap, spans between two of them."""

    sources: NDArray[np.intp]  # (N, 2): the rows of those triangles
    corners: NDArray[np.float64]  # (N, 3, 9): a position, then weights for their six vertices

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Fragments:
        return Fragments(self.sources[rows], self.corners[rows])


def clip_mesh(mesh: PrimitiveArray, cut: Cut) -> PrimitiveArray:
    """What the cut leaves of a mesh; the very same array if it removes nothing."""
    assert mesh.faces is not None
    if not (cut.heights(mesh.points) > 0)[:, mesh.faces].any(axis=2).all(axis=0).any() and (
        len(cut.points) == 1 or not cut.cap  # A cut of several planes may lie within the solid.
    ):
        return mesh
    caps = []
    if cut.cap:
        radius = np.ptp(mesh.points, axis=0).max() / 2
        deeper = cut._replace(points=cut.points - cut.normals * (SETBACK * radius))
        caps = [_cap(mesh, deeper, plane) for plane in range(len(cut.points))]
        cut = deeper if any(len(cap.sources) for cap in caps) else cut
    beyond = (cut.heights(mesh.points) > 0)[:, mesh.faces]
    whole = ~beyond.any(axis=2).all(axis=0)
    rest = _as_fragments(mesh, np.flatnonzero(~whole & ~beyond.all(axis=(0, 2))))
    kept = []
    for plane in range(len(cut.points)):
        behind, rest = _split(rest, _heights(rest, cut, plane))
        kept.append(behind)
    return _assemble(mesh, np.flatnonzero(whole), _joined(kept), caps)


def _as_fragments(mesh: PrimitiveArray, rows: NDArray[np.intp]) -> Fragments:
    assert mesh.faces is not None
    corners = np.zeros((len(rows), 3, 9))
    corners[..., :3], corners[..., 3:6] = mesh.points[mesh.faces[rows]], np.eye(3)
    return Fragments(np.stack([rows, rows], axis=1), corners)


def _joined(parts: list[Fragments]) -> Fragments:
    return Fragments(*map(np.concatenate, zip(*parts, strict=True)))


def _one_plane(cut: Cut, plane: int) -> Cut:
    return cut._replace(points=cut.points[[plane]], normals=cut.normals[[plane]])


def _heights(fragments: Fragments, cut: Cut, plane: int) -> Heights:
    return np.asarray(_one_plane(cut, plane).heights(fragments.corners[..., :3])[0])


def _cross(fragments: Fragments, heights: Heights) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Where a plane crosses triangles that have corners on both sides.

    Returns each one's ring of five points, and whether the first lies beyond the plane. The first
    is the corner that is alone on its side, and the second and the last lie on the plane.
    """
    beyond = heights > 0
    lone_is_beyond = beyond.sum(axis=1) == 1
    order = ((beyond == lone_is_beyond[:, None]).argmax(axis=1)[:, None] + np.arange(3)) % 3
    rows = np.arange(len(order))[:, None]
    # An edge is always measured from its kept end, so that its two triangles agree on the point.
    inner = np.where(lone_is_beyond[:, None], order[:, 1:], order[:, :1])
    outer = np.where(lone_is_beyond[:, None], order[:, :1], order[:, 1:])
    shares = (heights[rows, inner] / (heights[rows, inner] - heights[rows, outer]))[..., None]
    starts = fragments.corners[rows, inner]
    on_plane = starts + shares * (fragments.corners[rows, outer] - starts)
    ring = np.concatenate([fragments.corners[rows, order], on_plane], axis=1)[:, [0, 3, 1, 2, 4]]
    return ring, lone_is_beyond


def _split(fragments: Fragments, heights: Heights) -> tuple[Fragments, Fragments]:
    """The parts of triangles that lie behind a plane, and the parts beyond it."""
    counts = (heights > 0).sum(axis=1)
    mixed = counts % 3 > 0
    ring, lone_is_beyond = _cross(fragments.take(mixed), heights[mixed])
    sources = np.repeat(fragments.sources[mixed], 3, axis=0)
    parts = Fragments(sources, ring[:, [0, 1, 4, 1, 2, 3, 1, 3, 4]].reshape(-1, 3, 9))
    beyond = (lone_is_beyond[:, None] == (True, False, False)).ravel()
    return (
        _joined([fragments.take(counts == 0), parts.take(~beyond)]),
        _joined([fragments.take(counts == 3), parts.take(beyond)]),
    )


def _cap(mesh: PrimitiveArray, cut: Cut, plane: int) -> Fragments:
    """The face that one of the cut's planes makes in the solid."""
    assert mesh.faces is not None
    beyond = _one_plane(cut, plane).heights(mesh.points)[0] > 0
    crossed = _as_fragments(mesh, np.flatnonzero(beyond[mesh.faces].sum(axis=1) % 3))
    ring, lone_is_beyond = _cross(crossed, _heights(crossed, cut, plane))
    # The cap runs along each edge the other way from the kept part of that edge's triangle.
    edges = np.where(lone_is_beyond[:, None, None], ring[:, [1, 4]], ring[:, [4, 1]])
    sides, corners, on_right = fill_section(edges, cut.normals[plane])
    # A corner on a triangle's right side has its weights for the second source.
    corners[on_right, 3:] = np.roll(corners[on_right, 3:], 3, axis=1)
    cap = Fragments(crossed.sources[sides, 0], corners)
    for other in range(len(cut.points)):
        if other != plane:
            _, cap = _split(cap, _heights(cap, cut, other))
    return cap


def _assemble(
    mesh: PrimitiveArray, whole: NDArray[np.intp], kept: Fragments, caps: list[Fragments]
) -> PrimitiveArray:
    """A mesh of some whole triangles and new fragments. It holds no vertex that it does not use."""
    assert mesh.faces is not None
    fragments = _joined([kept, *caps])
    if len(whole) == mesh.count and not len(fragments.sources):
        return mesh
    used = np.zeros(len(mesh.points), bool)
    used[mesh.faces[whole]] = True
    old_count, corners = int(used.sum()), fragments.corners.reshape(-1, 9)
    sources = np.repeat(mesh.faces[fragments.sources].reshape(-1, 6), 3, axis=0)
    result = add_vertices(mesh, sources, corners[:, 3:], np.flatnonzero(used))
    result.points[old_count:] = corners[:, :3]  # Blending would round shared points differently.
    first_of_caps = old_count + 3 * len(kept.sources)
    if result.normals is not None:
        result.normals[first_of_caps:] = 0  # so that the cap is flat
    if result.uv is not None and mesh.appearance.uv_sets:
        # A texture describes only the outside, so the cap takes the colour of one point on its rim.
        result.uv[first_of_caps:] = result.uv[first_of_caps : first_of_caps + 1]
    new_faces = old_count + np.arange(len(corners)).reshape(-1, 3)
    faces = np.vstack([(np.cumsum(used) - 1)[mesh.faces[whole]], new_faces]).astype(np.int32)
    return take_rows(result, np.append(whole, fragments.sources[:, 0]))._replace(faces=faces)
