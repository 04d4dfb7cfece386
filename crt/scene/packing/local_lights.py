"""Gathers a scene's point lights and emitters into the kernel's LightTree."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crt.kernel import engine
from crt.kernel.records import LightType
from crt.scene.lights.sources import PointLight
from crt.scene.packing import emitters
from crt.scene.packing.emission import is_sampled
from crt.scene.packing.emitters import Lights
from crt.scene.packing.light_tree import BuiltLightTree, build_light_tree
from crt.scene.packing.primitives import PrimitiveArray

# Each instance gets its own copies of its prototype's lights, which are a little quicker to sample
# than shared ones. If the scene would have more copies than this, a prototype's instances share one
# subtree instead, wherever that takes under half of the records.
_FEW_COPIES = 4096
_MAX_COUNT = 2**30


class PackedLights(NamedTuple):
    """The fields of the kernel's LightTree."""

    records: NDArray[np.void]
    nodes: NDArray[np.void]
    count: int  # type: ignore[assignment]
    levels: int
    of_primitive: NDArray[np.int32]
    slots: NDArray[np.uint32] | None


class _Prototype(NamedTuple):
    """A prototype as some instances show it."""

    geometry: engine.Geometry
    recolored: bool
    see_through: bool


class _Emitters(NamedTuple):
    """An array of emitting primitives or instances."""

    primitives: PrimitiveArray
    slots: NDArray[np.uint32]
    prototype: _Prototype | None

    @property
    def sampled(self) -> bool:
        arrays = self.primitives.prototype or [self.primitives]
        return any(is_sampled(array.appearance) for array in arrays)


class _Shared(NamedTuple):
    """The lights of a prototype whose instances share them."""

    tree: BuiltLightTree
    whole: Lights  # one light that stands for them all
    partly_tinted: bool  # whether an instance's colour would change only some of them


def pack_lights(geometry: engine.Geometry, sources: Sequence[PointLight]) -> PackedLights | None:
    """The point lights and the emitting primitives, or None if nothing gives light."""
    if geometry.slots is None and not sources:
        return None
    arrays = list(_emitters_of(geometry))
    sampled = {row: array for row, array in enumerate(arrays) if array.sampled}
    if not sampled and not sources:
        return None
    instances: Counter[_Prototype] = Counter()
    for array in sampled.values():
        if array.prototype:
            instances[array.prototype] += array.primitives.count
    inner = {prototype: _prototype_lights(prototype) for prototype in instances}
    copies = {prototype: len(inner[prototype][0]) * instances[prototype] for prototype in inner}
    shared: dict[_Prototype, _Shared] = {}
    if sum(copies.values()) > _FEW_COPIES:
        first = 0
        for prototype, (lights, slots) in inner.items():
            if copies[prototype] > 2 * (len(lights) + instances[prototype]):
                shared[prototype] = _share(lights, slots, first)
                inner[prototype] = shared[prototype].whole, slots[:1]
                first += len(shared[prototype].tree.records)

    parts = {row: _lights_of(array, inner) for row, array in sampled.items()}
    counts = [len(parts[row][0]) if row in parts else 0 for row in range(len(arrays))]
    points = emitters.point_lights(sources), np.zeros((len(sources), 2), np.uint32)
    lights, slots = map(np.concatenate, zip(*parts.values(), points, strict=True))
    del parts
    emitters.to_bvh_space(lights, np.array(geometry.center), geometry.scale)
    top = build_light_tree(lights, slots)
    if not top.count:
        return None
    top.records["subtree"].view(np.uint32)[:] += len(top.records)
    trees = [top, *(prototype.tree for prototype in shared.values())]
    looks_up = any(map(emitters.needs_lookup, _with_prototypes(sampled.values())))
    looks_up |= any(prototype.partly_tinted for prototype in shared.values())
    return PackedLights(
        np.concatenate([tree.records for tree in trees]),
        np.concatenate([tree.nodes for tree in trees]),
        min(top.count + sum(copies[prototype] for prototype in shared), _MAX_COUNT),
        len(top.records).bit_length() - 1,
        _map_to_lights(arrays, counts, top, shared),
        np.concatenate([tree.slots for tree in trees]) if looks_up else None,
    )


def _emitters_of(geometry: engine.Geometry) -> Iterator[_Emitters]:
    """The arrays that emit, in the order that the kernel numbers them."""
    first = 0
    # Prototypes of the same arrays count as one.
    alike: dict[tuple[int, ...], engine.Geometry] = {}
    for primitives, inner, first_light in zip(
        geometry.primitive_arrays, geometry.prototypes, geometry.first_lights, strict=True
    ):
        if first_light >= 0:
            looks, prototype = primitives.appearance, None
            if inner is not None:
                inner = alike.setdefault(tuple(map(id, primitives.prototype)), inner)
                prototype = _Prototype(inner, looks.colors is not None, looks.see_through)
            yield _Emitters(primitives, geometry.slots[first : first + primitives.count], prototype)
        first += primitives.count


def _with_prototypes(arrays: Iterable[_Emitters]) -> Iterator[PrimitiveArray]:
    """An instance's own appearance counts too, since its colours replace the prototype's."""
    for array in arrays:
        yield array.primitives
        yield from (inner for inner in array.primitives.prototype if inner.appearance.emits)


def _lights_of(
    array: _Emitters, inner: dict[_Prototype, tuple[Lights, NDArray[np.uint32]]]
) -> tuple[Lights, NDArray[np.uint32]]:
    """An array's lights, and the slot and inner slot of each."""
    if array.prototype is None:
        return emitters.primitive_lights(array.primitives), np.column_stack([array.slots] * 2)
    lights, slots = inner[array.prototype]
    pairs = np.repeat(array.slots, len(lights)), np.tile(slots[:, 1], len(array.slots))
    return emitters.instanced_lights(lights, array.primitives), np.column_stack(pairs)


def _prototype_lights(prototype: _Prototype) -> tuple[Lights, NDArray[np.uint32]]:
    """As `_lights_of`, for all of a prototype. They are white if instances give them colours."""
    parts = (_lights_of(array, {}) for array in _emitters_of(prototype.geometry))
    lights, slots = map(np.concatenate, zip(*parts, strict=True))
    if prototype.recolored:
        tinted = lights["strength"] > 0  # The others glow in a colour of their own.
        lights["radiance"][tinted] = lights["strength"][tinted, None]
    lights["opaque"] &= not prototype.see_through
    return lights, slots


def _share(lights: Lights, slots: NDArray[np.uint32], first: int) -> _Shared:
    """Build a prototype's subtree, in a space where its light lies around 0 with a radius of 1.

    `first` is the number of records in the subtrees before it.
    """
    whole = emitters.blank_lights(1, LightType.INSTANCE_LIGHT)
    power, center, radius = emitters.measure_lights(lights)
    if power.any():
        middle = np.average(center, 0, power)
        size = np.sqrt(np.average(((center - middle) ** 2).sum(axis=1) + radius**2, 0, power))
        emitters.to_bvh_space(lights, middle, 1 / float(size))
        for name, axis in zip(emitters.AXES, np.eye(3), strict=True):
            whole[name] = axis * size
        whole["position"], whole["local_area"] = middle, power.sum() / (3 * size**2)
    tree = build_light_tree(lights, slots)
    tinted = lights["strength"][power > 0] > 0
    whole["radiance"], whole["strength"] = bool(tree.count), tree.count and tinted.any()
    whole["subtree"], whole["length"] = first, len(tree.records)
    whole["opaque"] = lights["opaque"].all()
    return _Shared(tree, whole, bool(tinted.any() and not tinted.all()))


def _map_to_lights(
    arrays: list[_Emitters],
    counts: list[int],
    top: BuiltLightTree,
    shared: dict[_Prototype, _Shared],
) -> NDArray[np.int32]:
    """The kernel's `of_primitive`. `counts` is each array's number of lights in `top`.

    The arrays' own entries come first. Those of instances lead to the trees' indices, which follow.
    """
    top_start = sum(array.primitives.count * (2 if array.prototype else 1) for array in arrays)
    indices, starts = [top.index], {}
    start, first_record = top_start + len(top.index), len(top.records)
    for prototype, (tree, *_) in shared.items():
        indices.append(np.where(tree.index < 0, -1, tree.index + first_record))
        starts[prototype] = start
        start, first_record = start + len(tree.index), first_record + len(tree.records)
    entries, row, most_unsampled = [], 0, 0
    for array, count in zip(arrays, counts, strict=True):
        own, size = top.index[row : row + count], array.primitives.count
        if not count:  # Its instances lead to a run of -1 at the very end.
            own = np.tile(np.array([-1, start] if array.prototype else [-1], np.int32), size)
            inner = array.primitives.prototype
            most_unsampled = max(most_unsampled, sum(part.count for part in inner))
        elif array.prototype in starts:
            own = np.column_stack([own, np.full(size, starts[array.prototype])])
        elif array.prototype:
            blocks = top_start + row + np.arange(size) * (count // size)
            own = np.column_stack([np.full(size, -1), blocks])
        entries.append(own.ravel())
        row += count
    return np.concatenate([*entries, *indices, np.full(most_unsampled, -1)], dtype=np.int32)
