"""Single-ray traversal, for incoherent rays.

The lanes hold a node's children or a leaf's primitives.
Two dozen rays advance in rounds. One pass visits a node for each ray that is at one, and another
visits leaves. The passes have no branches, and each ray's next stop is prefetched, so that neither
a misprediction nor a cache miss stalls the other rays.
"""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport (
    CHILD_ROW, NODE, NODE_SIZE, box_planes, child_order, leaf_slot, node_at, reference_kind,
)
from crt.kernel.bvh.traverse.accept cimport accept_hit
from crt.kernel.bvh.traverse.tracer cimport (
    ENOUGH_DEFERRED, RAYS_IN_FLIGHT, STATE_SIZE, STATE_T, DeferredRay, LeafSearch, RayState,
    SingleRay, Tracer, meets_children, must_stop, own_search, rays_by_row, state_of,
)
from crt.kernel.geometry.dispatch cimport (
    busy_rows, has_outline, intersect_primitives, meets_primitive_outlines,
)
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, KIND_MASK, LeafView
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.records cimport CAPSULE, SPHERE, TRIANGLE, TUBE, PrimitiveKind
from crt.kernel.util.inlining cimport Flattened
from crt.kernel.util.math cimport INF, ceil_div, pop_lowest
from crt.simd.integer_order cimport row_signed_max, row_signed_min
from crt.simd.lanes cimport LANES, Floats, bits, lowest, popcount, prefetch, store
from crt.simd.rows cimport (
    ROWS_AT_ONCE, WIDTH, Row, RowShuffle, compress_row, first_of_row, least_of_row, load_row,
    ordering, permute_row, row_bits, row_mul_sub, splat_row, splat_rows, store_row,
)

cdef enum:
    FINISHED = KIND_MASK  # the reference at the bottom of every stack
    # Leaves are prefetched this far ahead in their queue. They are requested twice, which is 4%
    # faster on the cast benchmark, because a busy processor may drop a request.
    LEAF_LEAD = 6
    SECOND_LEAD = 2
    HANDED_OVER_ROWS = 6  # those prefetched for another search: ids, tags and a sphere's geometry


cdef struct RayQueues:
    SingleRay** at_nodes
    SingleRay** at_leaves
    SingleRay** idle
    int node_count, leaf_count, idle_count


cdef inline uint32_t sign_bit(const float* number) noexcept nogil:
    return (<const uint32_t*>number)[0] >> 31


cdef inline void start_single_ray(
    Tracer* tracer, SingleRay* ray, DeferredRay deferred
) noexcept nogil:
    cdef const Bvh* bvh = tracer.bvh
    if bvh == NULL:
        bvh = tracer.bvhs[deferred.ray // STATE_SIZE]
    cdef RayState* state = state_of(tracer, deferred.ray)
    cdef uint32_t x = sign_bit(&state.inverse_x), y = sign_bit(&state.inverse_y)
    cdef uint32_t z = sign_bit(&state.inverse_z)
    ray.state = state
    ray.nodes = bvh.nodes
    ray.leaves = bvh.leaves
    ray.top = ray.bottom
    ray.reference = deferred.reference
    ray.octant = x + 2 * y + 4 * z
    ray.near[0] = x * WIDTH
    ray.near[1] = y * WIDTH
    ray.near[2] = z * WIDTH


cdef inline const float* geometry_of(const SingleRay* ray) noexcept nogil:
    return ray.leaves + leaf_slot(ray.reference) + GEOMETRY_ROW * WIDTH


cdef inline void prefetch_floats(const float* start, int count) noexcept nogil:
    cdef int line
    for line in range(ceil_div(count, 16)):
        prefetch(start + 16 * line)


cdef inline void visit_node(SingleRay* ray, int stack_size) noexcept nogil:
    """Push the children that the ray meets onto its stack, the nearest last."""
    cdef const float* node = node_at(ray.nodes, ray.reference)
    cdef const RayState* state = ray.state
    cdef Row[3] inverse
    cdef Row near = splat_row(0), far = splat_row(state.t), shift
    cdef int axis
    inverse[0] = splat_row(state.inverse_x)
    inverse[1] = splat_row(state.inverse_y)
    inverse[2] = splat_row(state.inverse_z)
    for axis in range(3):
        shift = splat_row(state.shift[axis])
        near = row_signed_max(near, row_mul_sub(
            load_row(box_planes(node, axis, 0) + ray.near[axis]), inverse[axis], shift
        ))
        far = row_signed_min(far, row_mul_sub(
            load_row(box_planes(node, axis, 0) + (ray.near[axis] ^ WIDTH)), inverse[axis], shift
        ))
    cdef RowShuffle order = ordering(child_order(node, ray.octant))
    near = permute_row(near, order)
    cdef uint32_t met = row_bits(meets_children(near, permute_row(far, order)))
    cdef uint32_t* top = ray.top
    store_row(
        <float*>top, compress_row(permute_row(load_row(node + CHILD_ROW * WIDTH), order), met)
    )
    store_row(<float*>top + stack_size, compress_row(near, met))
    ray.top = top + popcount(met)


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


cdef inline void enqueue(RayQueues* queues, SingleRay* ray, bint prefetching) noexcept nogil:
    """Add a ray to the queue for its next stop.

    It is written to all three, and only the right one grows, so there is no branch.
    """
    cdef uint32_t reference = ray.reference, kind = reference & KIND_MASK
    queues.at_nodes[queues.node_count] = ray
    queues.at_leaves[queues.leaf_count] = ray
    queues.idle[queues.idle_count] = ray
    queues.node_count += kind == NODE
    queues.leaf_count += (kind != NODE) & (kind != FINISHED)
    queues.idle_count += kind == FINISHED
    if prefetching:
        # A ray that is not at a node prefetches the root, which is in the cache anyway.
        reference &= -<uint32_t>(kind == NODE)
        prefetch_floats(node_at(ray.nodes, reference), NODE_SIZE)


cdef inline void pop_next(RayQueues* queues, SingleRay* ray, bint prefetching) noexcept nogil:
    ray.top -= 1
    ray.reference = ray.top[0]
    enqueue(queues, ray, prefetching)


cdef inline void trace_deferred(Tracer* tracer) noexcept nogil:
    """Search every deferred ray's subtree."""
    cdef RayQueues queues
    cdef SingleRay* ray
    cdef SingleRay* at_nodes[RAYS_IN_FLIGHT + 1]
    cdef SingleRay* at_leaves[2 * RAYS_IN_FLIGHT + LEAF_LEAD]
    cdef SingleRay* idle[RAYS_IN_FLIGHT + 1]
    cdef int i, node_count, leaf_count, idle_count, upcoming, started = 0
    cdef int stack_size = tracer.stack_size, deferred_count = tracer.deferred_count
    cdef bint prefetching = tracer.prefetching
    # The queues of idle rays and of nodes are refilled in place, behind the pass that reads them.
    queues = RayQueues(&at_nodes[0], &at_leaves[0], &idle[0], 0, 0, 0)
    queues.idle_count = min(deferred_count, <int>RAYS_IN_FLIGHT)
    for i in range(queues.idle_count):
        idle[i] = &tracer.singles[i]
    for i in range(2 * RAYS_IN_FLIGHT + LEAF_LEAD):
        at_leaves[i] = &tracer.singles[0]
    while not must_stop(tracer):
        idle_count = min(queues.idle_count, deferred_count - started)
        queues.idle_count = 0
        for i in range(idle_count):
            ray = idle[i]
            start_single_ray(tracer, ray, tracer.deferred[started + i])
            upcoming = min(started + i + 8, deferred_count - 1)
            prefetch(state_of(tracer, tracer.deferred[upcoming].ray))
            enqueue(&queues, ray, prefetching)
        started += idle_count
        node_count = queues.node_count
        if node_count + queues.leaf_count == 0:
            break
        queues.node_count = 0
        for i in range(node_count):
            visit_node(at_nodes[i], stack_size)
        for i in range(node_count):
            pop_next(&queues, at_nodes[i], prefetching)
        leaf_count = queues.leaf_count
        if prefetching and node_count:
            leaf_count = max(leaf_count - LEAF_LEAD, 0)
        visit_any_leaves(tracer, at_leaves, leaf_count)
        for i in range(leaf_count):
            pop_next(&queues, at_leaves[i], prefetching)
        queues.leaf_count -= leaf_count
        for i in range(queues.leaf_count):
            at_leaves[i] = at_leaves[leaf_count + i]
    tracer.deferred_count = 0


cdef inline void defer(
    Tracer* tracer, const uint32_t* rays, int count, uint32_t reference
) noexcept nogil:
    """Leave these rays' search of a subtree to the single-ray traversal."""
    if tracer.deferred_count > ENOUGH_DEFERRED:
        trace_deferred(tracer)
    cdef DeferredRay* deferred = tracer.deferred + tracer.deferred_count
    cdef int block, i
    for block in range(ceil_div(count, LANES)):
        for i in range(block * LANES, block * LANES + LANES):
            deferred[i] = DeferredRay(rays[i], reference)
    tracer.deferred_count += count
