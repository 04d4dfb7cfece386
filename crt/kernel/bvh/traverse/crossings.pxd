"""For each ray, the list of the surfaces that it crosses on its way to an opaque one."""
from libc.math cimport fabsf
from libc.stdint cimport uint32_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memmove

from crt.kernel.bvh.traverse.batch cimport BATCH_CAPACITY
from crt.kernel.geometry.leaf cimport array_at, id_at
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.records cimport INSTANCE
from crt.kernel.util.math cimport ROUNDING

cdef enum:
    LISTS_AT_ONCE = 512  # rays that gather together; their lists then stay in the cache
    FIRST_LIST_SIZE = 16
    FIRST_POOL_SIZE = LISTS_AT_ONCE * 256
    MAX_POOL_SIZE = 1 << 27  # two gigabytes

cdef enum LayerMode:
    NEAREST_SURFACE  # Keep no list: every surface stops a ray, unless it is cut out.
    BLENDED  # List the see-through surfaces in front of the nearest opaque one.
    EVERY_CROSSING  # List all surfaces that are not cut out.

cdef enum:
    # A ray's options, for BLENDED.
    SEES_GHOSTS = 1
    PASSES_GLASS = 2  # Clear glass is listed, with an opacity of 0.


cdef struct Crossing:
    float t
    uint32_t slot, inner_slot  # as in a RayBatch
    float opacity


cdef struct CrossingList:
    uint32_t start, count, capacity  # its place in the pool
    float transmittance  # through all of its crossings


cdef struct Layers:
    # For BLENDED, the caller sets these two for each ray of the batch. A list ends with the layer
    # that takes its transmittance below the cutoff, which must be above 1e-20.
    float cutoff[BATCH_CAPACITY]
    uint8_t options[BATCH_CAPACITY]
    LayerMode mode
    CrossingList lists[LISTS_AT_ONCE]
    Crossing* pool  # `first_pool`, until that is outgrown
    size_t used, capacity
    bint failed  # whether memory ran out
    Crossing first_pool[FIRST_POOL_SIZE]


cdef inline CrossingList* list_of(Layers* layers, int ray) noexcept nogil:
    return &layers.lists[<uint32_t>ray % LISTS_AT_ONCE]


cdef inline void reset_pool(Layers* layers) noexcept nogil:
    if layers.pool != &layers.first_pool[0]:
        free(layers.pool)
    layers.pool = &layers.first_pool[0]
    layers.capacity = FIRST_POOL_SIZE


cdef inline bint grow_list(Layers* layers, CrossingList* crossings) noexcept nogil:
    """Move a list to twice as much room. Returns False if there is no memory for that."""
    cdef size_t size = max(2 * crossings.capacity, <uint32_t>FIRST_LIST_SIZE)
    cdef size_t capacity = 2 * (layers.used + size)
    cdef Crossing* grown = NULL
    if layers.used + size > layers.capacity:
        if capacity <= MAX_POOL_SIZE and not layers.failed:
            grown = <Crossing*>malloc(capacity * sizeof(Crossing))
        if grown == NULL:
            layers.failed = True
            return False
        memcpy(grown, layers.pool, layers.used * sizeof(Crossing))
        reset_pool(layers)
        layers.pool = grown
        layers.capacity = capacity
    if crossings.count:
        memcpy(
            layers.pool + layers.used, layers.pool + crossings.start,
            crossings.count * sizeof(Crossing),
        )
    crossings.start = layers.used
    crossings.capacity = size
    layers.used += size
    return True


cdef inline void append_crossing(
    Layers* layers, CrossingList* crossings, Crossing crossing
) noexcept nogil:
    if crossings.count < crossings.capacity or grow_list(layers, crossings):
        layers.pool[crossings.start + crossings.count] = crossing
        crossings.count += 1


cdef inline float just_behind(float t) noexcept nogil:
    """The greatest distance that rounding could give for a surface in the same place as `t`."""
    return t + fabsf(t) * (2 * ROUNDING)


cdef inline bint on_one_shape(const Bvh* bvh, const Crossing* a, const Crossing* b) noexcept nogil:
    """Whether two crossings belong to one object's array of primitives, in one instance."""
    cdef const PrimitiveArray* array = array_at(bvh, a.slot)
    if array != array_at(bvh, b.slot):
        return False
    if array.kind == INSTANCE:
        bvh = array.prototype
        return a.slot == b.slot and array_at(bvh, a.inner_slot) == array_at(bvh, b.inner_slot)
    return not array.object_step or id_at(bvh.leaves, a.slot) == id_at(bvh.leaves, b.slot)


cdef inline bint is_repeated(
    const Bvh* bvh, const Crossing* listed, int count, int place, const Crossing* crossing
) noexcept nogil:
    """Whether the same shape is already listed at this distance, near `place` in the list.

    That happens at an edge between two triangles, and where a primitive lies in several leaves.
    """
    cdef int i = place - 1
    while i >= 0 and just_behind(listed[i].t) >= crossing.t:
        if on_one_shape(bvh, listed + i, crossing):
            return True
        i -= 1
    i = place
    while i < count and listed[i].t <= just_behind(crossing.t):
        if on_one_shape(bvh, listed + i, crossing):
            return True
        i += 1
    return False


cdef inline void insert_layer(
    Layers* layers, const Bvh* bvh, CrossingList* crossings, Crossing crossing
) noexcept nogil:
    """Add a see-through surface to a list that is kept from near to far."""
    if crossings.count == crossings.capacity and not grow_list(layers, crossings):
        return
    cdef Crossing* listed = layers.pool + crossings.start
    cdef int place = crossings.count, i
    while place and listed[place - 1].t > crossing.t:
        place -= 1
    if is_repeated(bvh, listed, crossings.count, place, &crossing):
        return
    crossings.transmittance *= 1 - crossing.opacity
    for i in range(place, crossings.count):
        listed[i], crossing = crossing, listed[i]
    listed[crossings.count] = crossing
    crossings.count += 1


cdef inline void remove_layer(Layers* layers, CrossingList* crossings, int place) noexcept nogil:
    cdef Crossing* removed = layers.pool + crossings.start + place
    crossings.transmittance /= 1 - removed.opacity
    crossings.count -= 1
    if place < <int>crossings.count:
        memmove(removed, removed + 1, (crossings.count - place) * sizeof(Crossing))
