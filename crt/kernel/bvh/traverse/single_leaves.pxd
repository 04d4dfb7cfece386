"""The pass of the single-ray traversal that visits leaves."""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport leaf_slot, reference_kind
from crt.kernel.bvh.traverse.accept cimport accept_hit
from crt.kernel.bvh.traverse.tracer cimport (
    RAYS_IN_FLIGHT, STATE_T, DeferredRay, LeafSearch, SingleRay, Tracer, meets_children, own_search,
    rays_by_row,
)
from crt.kernel.geometry.dispatch cimport (
    busy_rows, has_outline, intersect_primitives, meets_primitive_outlines,
)
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, LeafView
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.records cimport CAPSULE, SPHERE, TRIANGLE, TUBE, PrimitiveKind
from crt.kernel.util.inlining cimport Flattened
from crt.kernel.util.math cimport INF, ceil_div, pop_lowest
from crt.simd.lanes cimport Floats, bits, lowest, popcount, prefetch, store
from crt.simd.rows cimport (
    ROWS_AT_ONCE, WIDTH, Row, compress_row, first_of_row, least_of_row, load_row, row_bits,
    splat_row, splat_rows, store_row,
)

cdef enum:
    # Leaves are prefetched this far ahead in their queue. They are requested twice, which is 4%
    # faster on the cast benchmark, because a busy processor may drop a request.
    LEAF_LEAD = 6
    SECOND_LEAD = 2
    HANDED_OVER_ROWS = 6  # those prefetched for another search: ids, tags and a sphere's geometry


cdef inline const float* geometry_of(const SingleRay* ray) noexcept nogil:
    return ray.leaves + leaf_slot(ray.reference) + GEOMETRY_ROW * WIDTH


cdef inline void prefetch_floats(const float* start, int count) noexcept nogil:
    cdef int line
    for line in range(ceil_div(count, 16)):
        prefetch(start + 16 * line)


cdef inline void drop_hidden(SingleRay* ray, int stack_size) noexcept nogil:
    """Remove the boxes that lie behind the ray's hit from its stack."""
    cdef float* source = <float*>ray.bottom
    cdef float* kept = source
    cdef float* top = <float*>ray.top
    cdef Row t = splat_row(ray.state.t), near
    cdef uint32_t live
    while True:
        near = load_row(source + stack_size)
        live = row_bits(meets_children(near, t) & first_of_row(top - source))
        store_row(kept, compress_row(load_row(source), live))
        store_row(kept + stack_size, compress_row(near, live))
        kept += popcount(live)
        source += WIDTH
        if source >= top:
            break
    ray.top = <uint32_t*>kept


cdef inline void prefetch_leaves(PrimitiveKind kind, SingleRay** queue) noexcept nogil:
    prefetch_floats(geometry_of(queue[LEAF_LEAD]), busy_rows(kind) * WIDTH)
    prefetch_floats(geometry_of(queue[SECOND_LEAD]), busy_rows(kind) * WIDTH)


cdef inline bint has_lanes_in_row(uint32_t lanes, int row) noexcept nogil:
    return ((lanes >> (row * WIDTH)) & ((1 << WIDTH) - 1)) != 0


cdef inline uint32_t test_leaves(
    PrimitiveKind kind, SingleRay** singles, bint guarded, float* distances
) noexcept nogil:
    """Test ROWS_AT_ONCE rays against their leaves. Returns the lanes that may hold a best hit."""
    cdef const float* states[ROWS_AT_ONCE]
    cdef const float* leaves[ROWS_AT_ONCE]
    cdef int row
    for row in range(ROWS_AT_ONCE):
        states[row] = <const float*>singles[row].state
        leaves[row] = geometry_of(singles[row])
    cdef Rays rays = rays_by_row(states, guarded)
    cdef Floats t = intersect_primitives(kind, &rays, LeafView(NULL, &leaves[0]))
    store(distances, t)
    return bits((t <= splat_rows(states, STATE_T)) & (t < INF))


cdef inline int keep_outlines_met(
    PrimitiveKind kind, const Tracer* tracer, SingleRay** singles, int count, SingleRay** queue,
    SingleRay** kept,
) noexcept nogil:
    """List the rays that meet the outline of a primitive in their leaf. Returns how many do."""
    cdef const float* states[ROWS_AT_ONCE]
    cdef const float* leaves[ROWS_AT_ONCE]
    cdef int block, first, row, i, kept_count = 0
    cdef uint32_t met
    cdef Rays rays
    for block in range(ceil_div(count, ROWS_AT_ONCE)):
        first = block * ROWS_AT_ONCE
        for row in range(ROWS_AT_ONCE):
            i = first + row * (first + row < count)
            states[row] = <const float*>singles[i].state
            leaves[row] = geometry_of(singles[i])
            if tracer.prefetching:
                prefetch_leaves(kind, queue + i)
        rays = rays_by_row(states, False)
        met = bits(meets_primitive_outlines(kind, &rays, LeafView(NULL, &leaves[0])))
        for row in range(min(<int>ROWS_AT_ONCE, count - first)):
            kept[kept_count] = singles[first + row]
            kept_count += has_lanes_in_row(met, row)
    return kept_count


cdef inline void visit_leaves(
    PrimitiveKind kind, Tracer* tracer, SingleRay** singles, int count, SingleRay** queue
) noexcept nogil:
    """Test rays against their leaves, which are all of one kind.

    `queue` is the position reached in the queue of leaves of all kinds, for prefetching.
    """
    cdef int[RAYS_IN_FLIGHT + ROWS_AT_ONCE] candidates
    cdef float[(RAYS_IN_FLIGHT + ROWS_AT_ONCE) * WIDTH] distances
    cdef SingleRay* together[ROWS_AT_ONCE]
    cdef int block, first, row, i, candidate_count = 0
    cdef SingleRay* outlined[RAYS_IN_FLIGHT + 1]
    cdef uint32_t hits
    cdef bint guarded = tracer.guarded, prefetching = tracer.prefetching
    if has_outline(kind):
        count = keep_outlines_met(kind, tracer, singles, count, queue, outlined)
        singles = outlined
        prefetching = False
    for block in range(ceil_div(count, ROWS_AT_ONCE)):
        first = block * ROWS_AT_ONCE
        for row in range(ROWS_AT_ONCE):
            i = first + row * (first + row < count)  # Rows past the end repeat the first.
            together[row] = singles[i]
            if prefetching:
                prefetch_leaves(kind, queue + i)
        hits = test_leaves(kind, together, guarded, distances + first * WIDTH)
        for row in range(ROWS_AT_ONCE):
            candidates[candidate_count] = first + row
            candidate_count += has_lanes_in_row(hits, row) & (first + row < count)

    tracer.hit_count += candidate_count
    cdef SingleRay* ray
    cdef Row t
    cdef float nearest
    cdef uint32_t slot
    for i in range(candidate_count):
        ray = singles[candidates[i]]
        t = load_row(distances + candidates[i] * WIDTH)
        nearest = least_of_row(t)
        slot = leaf_slot(ray.reference) + lowest(row_bits(t == nearest))
        accept_hit(tracer, ray.state, ray.leaves, nearest, slot)
        drop_hidden(ray, tracer.stack_size)


cdef inline Flattened visit_spheres(
    Tracer* tracer, SingleRay** singles, int count, SingleRay** queue
) noexcept nogil:
    visit_leaves(SPHERE, tracer, singles, count, queue)


cdef inline Flattened visit_triangles(
    Tracer* tracer, SingleRay** singles, int count, SingleRay** queue
) noexcept nogil:
    visit_leaves(TRIANGLE, tracer, singles, count, queue)


cdef inline Flattened visit_capsules(
    Tracer* tracer, SingleRay** singles, int count, SingleRay** queue
) noexcept nogil:
    visit_leaves(CAPSULE, tracer, singles, count, queue)


cdef inline Flattened visit_tubes(
    Tracer* tracer, SingleRay** singles, int count, SingleRay** queue
) noexcept nogil:
    visit_leaves(TUBE, tracer, singles, count, queue)


cdef inline void hand_over_leaves(
    Tracer* tracer, LeafSearch search_leaves, SingleRay** singles, int count
) noexcept nogil:
    cdef DeferredRay[RAYS_IN_FLIGHT] deferred
    cdef float[RAYS_IN_FLIGHT] reaches
    cdef int i
    for i in range(count):
        reaches[i] = singles[i].state.t
        if tracer.prefetching:
            prefetch_floats(
                singles[i].leaves + leaf_slot(singles[i].reference), HANDED_OVER_ROWS * WIDTH
            )
        deferred[i] = DeferredRay(
            <float*>singles[i].state - <float*>tracer.states, singles[i].reference
        )
    search_leaves(tracer, deferred, count)
    for i in range(count):
        if singles[i].state.t < reaches[i]:
            drop_hidden(singles[i], tracer.stack_size)


cdef inline void visit_any_leaves(Tracer* tracer, SingleRay** singles, int count) noexcept nogil:
    """Sort rays by the kind of their leaves, and visit each kind in turn."""
    cdef SingleRay* alike[RAYS_IN_FLIGHT + 1]
    cdef SingleRay** chosen = singles
    cdef SingleRay** queue = singles
    cdef uint32_t kinds = tracer.kinds
    cdef int i, kind, chosen_count = count
    while kinds:
        kind = pop_lowest(&kinds)
        if tracer.kinds != (1u << kind):
            chosen = alike
            chosen_count = 0
            for i in range(count):
                alike[chosen_count] = singles[i]
                chosen_count += reference_kind(singles[i].reference) == kind
        if own_search(tracer, kind) != NULL:
            if chosen_count:
                hand_over_leaves(tracer, own_search(tracer, kind), chosen, chosen_count)
        elif kind == SPHERE:  # A constant kind gives each of the commonest a loop of its own.
            visit_spheres(tracer, chosen, chosen_count, queue)
        elif kind == TRIANGLE:
            visit_triangles(tracer, chosen, chosen_count, queue)
        elif kind == TUBE:
            visit_tubes(tracer, chosen, chosen_count, queue)
        elif kind == CAPSULE:
            visit_capsules(tracer, chosen, chosen_count, queue)
        else:
            visit_leaves(<PrimitiveKind>kind, tracer, chosen, chosen_count, queue)
        queue += chosen_count
