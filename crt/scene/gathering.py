"""Collects the primitives of a scene's objects."""

from typing import NamedTuple

from crt.kernel.records import PrimitiveKind
from crt.scene.bulk import Bulk, Support, find_bulk
from crt.scene.checks import arrays
from crt.scene.packing.primitives import PrimitiveArray
from crt.scene.packing.volumes import PlacedVolume, check_volume_count
from crt.scene.shapes.group import runs_of
from crt.scene.shapes.shape import ShapeLike

MAX_PLANES = 1024  # every ray tests every plane


class Gathered(NamedTuple):
    primitive_arrays: list[PrimitiveArray]  # none is empty
    object_ids: list[int]  # of each array, or of its first row where each row is an object
    floors: tuple[float | None, ...]  # their heights
    volumes: tuple[PlacedVolume, ...] = ()

    @property
    def hulls(self) -> list[PrimitiveArray]:
        """The surfaces of the spaces that the volumes fill."""
        return [surface for volume in self.volumes for surface in volume.hull]

    def bulk(self, whole: Support | None = None) -> Bulk:
        """What a camera should frame. `whole` is the support of it all, if the caller has that."""
        return find_bulk(self.primitive_arrays + self.hulls, whole)._replace(floors=self.floors)


def gather_primitives(objects: tuple[ShapeLike, ...]) -> Gathered:
    primitive_arrays, object_ids = [], []
    floors: tuple[float | None, ...] = ()
    volumes: tuple[PlacedVolume, ...] = ()
    for index, run in runs_of(objects):
        if isinstance(run, PrimitiveArray):
            own = [run._replace(object_step=1)]
        else:
            own = [primitives for primitives in run._primitive_arrays if primitives.count]
            floors += run._floors
            volumes += run._volumes
        primitive_arrays += own
        object_ids += [index] * len(own)
    arrays.check_count("objects", sum([primitives.count for primitives in primitive_arrays]))
    if (
        len(primitive_arrays) > MAX_PLANES
        and sum(p.kind == PrimitiveKind.QUADRIC for p in primitive_arrays) > MAX_PLANES
    ):
        raise ValueError(f"objects has more than {MAX_PLANES:,} planes; use Quad for finite ones")
    if volumes:
        check_volume_count("objects", len(volumes))
    return Gathered(primitive_arrays, object_ids, floors, volumes)
