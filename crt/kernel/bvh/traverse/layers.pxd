"""Traces a batch through see-through surfaces, and finds each ray's layers in one traversal."""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.traverse.batch cimport RayBatch
from crt.kernel.bvh.traverse.crossings cimport (
    EVERY_CROSSING, LISTS_AT_ONCE, Crossing, CrossingList, LayerMode, Layers, just_behind, list_of,
    order_layers, reset_pool, sort_crossings,
)
from crt.kernel.bvh.traverse.trace cimport copy_hits, search, set_search
from crt.kernel.bvh.traverse.tracer cimport RayState, Tracer
from crt.kernel.geometry.leaf cimport NOTHING, array_at, id_at
from crt.kernel.geometry.primitives cimport CLEAR_GLASS, Bvh
from crt.kernel.records cimport INSTANCE, SPHERE
from crt.kernel.util.math cimport INF, ceil_div

# Takes the crossings of the ray with this index in the batch, from near to far, and the share of
# light that passes them all. It may change them, and is not called for a ray that has none.
# With `any_hit` they come in no order, and may be left out unless the scene has clear glass.
ctypedef void (*LayerVisitor)(
    void* context, int ray, Crossing* crossings, int count, float transmittance
) noexcept nogil


cdef inline int compare_ids(const Bvh* bvh, const Crossing* a, const Crossing* b) noexcept nogil:
    """Negative if `a` has the lower id, and 0 if both cross one primitive of one instance."""
    cdef uint32_t first = id_at(bvh.leaves, a.slot), second = id_at(bvh.leaves, b.slot)
    if first == second and array_at(bvh, a.slot).kind == INSTANCE:
        bvh = array_at(bvh, a.slot).prototype
        first, second = id_at(bvh.leaves, a.inner_slot), id_at(bvh.leaves, b.inner_slot)
    return (first > second) - (first < second)


cdef inline void sort_by_id(const Bvh* bvh, Crossing* crossings, int count) noexcept nogil:
    """Shellsort, because Cython cannot give `std::sort` a comparison that knows the BVH."""
    cdef int gap = count // 2, i, place
    cdef Crossing crossing
    while gap:
        for i in range(gap, count):
            crossing = crossings[i]
            place = i
            while place >= gap and compare_ids(bvh, &crossing, crossings + place - gap) < 0:
                crossings[place] = crossings[place - gap]
                place -= gap
            crossings[place] = crossing
        gap = 1 if gap == 2 else <int>(gap / 2.2)


cdef inline int order_crossings(const Bvh* bvh, Crossing* crossings, int count) noexcept nogil:
    """Sort by distance and then by id, and list a primitive that lies in several leaves once.

    Returns the new count.
    """
    cdef int i, first = 0, end, kept = 0
    sort_crossings(crossings, count)
    while first < count:
        end = first + 1
        while end < count and crossings[end].t == crossings[first].t:
            end += 1
        sort_by_id(bvh, crossings + first, end - first)
        for i in range(first, end):
            if i == first or compare_ids(bvh, crossings + i, crossings + kept - 1):
                crossings[kept] = crossings[i]
                kept += 1
        first = end
    return kept


cdef inline void finish_list(Tracer* tracer, int ray) noexcept nogil:
    """Put a list in order, without the layers that have turned out to be hidden."""
    cdef Layers* layers = tracer.layers
    cdef CrossingList* crossings = list_of(layers, ray)
    cdef const RayState* state = &tracer.states[ray]
    cdef float reach = INF if state.slot == NOTHING else just_behind(state.t)
    if layers.mode == EVERY_CROSSING:
        crossings.count = order_crossings(
            tracer.bvh, layers.pool + crossings.start, crossings.count
        )
    elif tracer.any_hit and state.slot != NOTHING:
        crossings.count = 0
        crossings.transmittance = 1
    elif layers.may_repeat or not tracer.any_hit:
        order_layers(layers, tracer.bvh, crossings, layers.cutoff[ray], reach)


cdef inline bint has_layers(const CrossingList* crossings) noexcept nogil:
    return crossings.count or crossings.transmittance < 1


cdef inline void trace_layers(
    Tracer* tracer, RayBatch* batch, LayerMode mode, uint32_t kinds, bint any_hit, bint guarded,
    LayerVisitor visit, void* context,
) noexcept nogil:
    """As `trace`, but rays pass through the primitives of some `kinds` as the mode says.

    `kinds` has a bit for each; other primitives are opaque. The batch gets the opaque hits, before
    their rays are visited. With `any_hit`, a ray that falls below its cutoff has a hit too. If
    memory runs out, `tracer.layers.failed` is set for good.
    """
    cdef Layers* layers = tracer.layers
    cdef CrossingList* crossings
    cdef int group, first, count, ray
    layers.mode = mode
    layers.may_repeat = (kinds & ~(1u << SPHERE)) != 0
    layers.keeps_lists = (
        layers.may_repeat or not any_hit or tracer.bvh.clear_kinds[<int>CLEAR_GLASS] != 0
    )
    set_search(tracer, any_hit, guarded, kinds)
    for group in range(ceil_div(batch.count, LISTS_AT_ONCE)):
        first = group * LISTS_AT_ONCE
        count = min(<int>LISTS_AT_ONCE, batch.count - first)
        layers.used = 0
        for ray in range(count):
            layers.lists[ray] = CrossingList(0, 0, 0, 1, layers.cutoff[first + ray])
        search(tracer, batch, first, count)
        copy_hits(tracer, batch, first, count)
        for ray in range(first, first + count):
            crossings = list_of(layers, ray)
            if has_layers(crossings):
                finish_list(tracer, ray)
            if has_layers(crossings):
                visit(
                    context, ray, layers.pool + crossings.start, crossings.count,
                    crossings.transmittance,
                )
    reset_pool(layers)
