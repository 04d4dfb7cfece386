"""Makes arrays of primitives from parts of others, with their ids, colours and materials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.kernel.records import ColorSource
from crt.scene.packing.appearance import Appearance
from crt.scene.packing.primitives import PrimitiveArray, padded_normals

type Rows = NDArray[np.integer[Any]]


def appearance_at(appearance: Appearance, rows: Rows) -> Appearance:
    """The appearance of primitives that look like those in `rows`."""
    if appearance.records is not None and len(appearance.records) > 1:
        materials = [appearance.materials[row] for row in rows.tolist()]
        appearance = appearance._replace(materials=materials, records=appearance.records[rows])
    by_row = appearance.color_source in (ColorSource.BY_PRIMITIVE, ColorSource.BY_HALF)
    if by_row and appearance.colors is not None and len(appearance.colors) > 1:
        appearance = appearance._replace(colors=appearance.colors[rows])
    return appearance


def take_rows(primitives: PrimitiveArray, rows: Rows) -> PrimitiveArray:
    """The primitives in `rows`, which may repeat. They keep their public ids and all vertices."""
    names = ["points", "radii", "ends", "end_radii"]
    if primitives.faces is not None:
        names = ["faces", "neighbors"]
    columns: dict[str, Any] = {
        name: column[rows] for name in names if np.ndim(column := getattr(primitives, name))
    }
    ids = rows // primitives.repeat if primitives.ids is None else primitives.ids[rows]
    return primitives._replace(
        count=len(rows),
        appearance=appearance_at(primitives.appearance, rows),
        ids=ids.astype(np.int32),
        repeat=1,
        **columns,
    )


def add_vertices(
    primitives: PrimitiveArray, sources: Rows, weights: NDArray[np.float64], kept: Rows
) -> PrimitiveArray:
    """The array with only the vertices in `kept`, followed by new ones. Its faces are stale.

    Each new vertex blends the old ones in a row of `sources`, by that row of `weights`.
    """

    def blended(values: NDArray[Any]) -> NDArray[Any]:
        new = np.einsum("ij,ij...->i...", weights, values[sources])
        return np.concatenate([values[kept], new.astype(values.dtype)])

    appearance = primitives.appearance.with_vertices(blended)
    changes: dict[str, Any] = {"points": blended(primitives.points.astype(np.float64))}
    if primitives.normals is not None:
        changes["normals"] = padded_normals(blended(primitives.normals)[:, :3])
    if primitives.uv is not None:
        changes["uv"] = blended(primitives.uv)
    if primitives.radii is not None and primitives.radii.ndim:
        changes["radii"] = blended(primitives.radii)
    return primitives._replace(appearance=appearance, **changes)
