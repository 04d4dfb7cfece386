"""For each ray, the list of the surfaces that it crosses on its way to an opaque one."""
from libc.math cimport fabsf
from libc.stdint cimport uint32_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memmove, memset

from crt.kernel.bvh.traverse.batch cimport BATCH_CAPACITY
from crt.kernel.geometry.leaf cimport array_at, id_at
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.records cimport INSTANCE, SPHERE
from crt.kernel.util.math cimport ROUNDING, ceil_div
from crt.simd.integer_order cimport add_one_where
from crt.simd.lanes cimport LANES, Floats, Uints, load_columns, splat_uint, store_uints

cdef enum:
    LISTS_AT_ONCE = 512  # rays that gather together; their lists then stay in the cache
    FIRST_LIST_SIZE = 16
    FIRST_POOL_SIZE = LISTS_AT_ONCE * 256
    MAX_POOL_SIZE = 1 << 27  # two gigabytes
    # Lists of these lengths are sorted by counting, which takes no unpredictable branch.
    SHORTEST_RANKED = 5
    LONGEST_RANKED = 256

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
    float threshold  # the transmittance below which its ray may be shortened


cdef struct Layers:
    # For BLENDED, the caller sets these two for each ray of the batch. A list ends with the layer
    # that takes its transmittance below the cutoff, which must be above 1e-20.
    float cutoff[BATCH_CAPACITY]
    uint8_t options[BATCH_CAPACITY]
    LayerMode mode
    bint may_repeat  # whether the search may find one crossing more than once
    bint keeps_lists  # False where only the transmittance matters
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


ctypedef bint (*CrossingOrder)(Crossing, Crossing) noexcept nogil

cdef extern from "<algorithm>" nogil:
    void sort_by_order "std::sort"(Crossing*, Crossing*, CrossingOrder)


cdef inline bint is_nearer(Crossing a, Crossing b) noexcept nogil:
    return a.t < b.t


cdef inline void sort_crossings(Crossing* listed, int count) noexcept nogil:
    """Sort a list from near to far. Its capacity must be a whole number of vectors."""
    if not SHORTEST_RANKED <= count <= LONGEST_RANKED:
        sort_by_order(listed, listed + count, is_nearer)
        return
    cdef Crossing[LONGEST_RANKED] unsorted
    cdef uint32_t[LONGEST_RANKED] ranks
    cdef uint8_t[LONGEST_RANKED] ties
    cdef Floats t
    cdef Uints nearer
    cdef int block, i
    for block in range(ceil_div(count, LANES)):
        t = load_columns(&listed[block * LANES].t, 4).x
        nearer = splat_uint(0)
        for i in range(count):
            nearer = add_one_where(t > listed[i].t, nearer)
        store_uints(ranks + block * LANES, nearer)
        memcpy(unsorted + block * LANES, listed + block * LANES, LANES * sizeof(Crossing))
        memset(ties + block * LANES, 0, LANES)
    for i in range(count):
        listed[ranks[i] + ties[ranks[i]]] = unsorted[i]
        ties[ranks[i]] += 1


cdef inline bint is_on_sphere(const Bvh* bvh, const Crossing* crossing) noexcept nogil:
    cdef const PrimitiveArray* array = array_at(bvh, crossing.slot)
    if array.kind == INSTANCE:
        array = array_at(array.prototype, crossing.inner_slot)
    return array.kind == SPHERE


cdef inline bint is_repeated(
    const Bvh* bvh, const Crossing* listed, int count, const Crossing* crossing
) noexcept nogil:
    """Whether the same shape is already at this distance, at the end of a sorted list.

    That happens at an edge between two triangles, and where a primitive lies in several leaves.
    Spheres share no edge and are never split, so each of them counts.
    """
    while count and just_behind(listed[count - 1].t) >= crossing.t:
        count -= 1
        if on_one_shape(bvh, listed + count, crossing):
            return not is_on_sphere(bvh, crossing)
    return False


cdef inline void order_layers(
    Layers* layers, const Bvh* bvh, CrossingList* crossings, float cutoff, float reach
) noexcept nogil:
    """Sort a list and drop its repeats. End it at `reach`, or where it falls below the cutoff."""
    cdef Crossing* listed = layers.pool + crossings.start
    cdef float transmittance = 1
    cdef int i, kept = 0, count = crossings.count
    cdef bint may_repeat = layers.may_repeat
    sort_crossings(listed, count)
    for i in range(count):
        if listed[i].t > reach or transmittance < cutoff:
            break
        if may_repeat:
            if is_repeated(bvh, listed, kept, listed + i):
                continue
            listed[kept] = listed[i]
        transmittance *= <float>1 - listed[i].opacity
        kept += 1
    crossings.count = kept
    crossings.transmittance = transmittance


cdef inline void remove_layer(Layers* layers, CrossingList* crossings, int place) noexcept nogil:
    cdef Crossing* removed = layers.pool + crossings.start + place
    crossings.transmittance /= 1 - removed.opacity
    crossings.count -= 1
    if place < <int>crossings.count:
        memmove(removed, removed + 1, (crossings.count - place) * sizeof(Crossing))
