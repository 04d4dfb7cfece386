"""Single-ray traversal, for incoherent rays.

The lanes hold a node's children or a leaf's primitives.
Two dozen rays advance in rounds. One pass visits a node for each ray that is at one, and another
visits leaves. The passes have no branches, and each ray's next stop is prefetched, so that neither
a misprediction nor a cache miss stalls the other rays.
"""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport CHILD_ROW, NODE, NODE_SIZE, box_planes, child_order, node_at
from crt.kernel.bvh.traverse.single_leaves cimport LEAF_LEAD, prefetch_floats, visit_any_leaves
from crt.kernel.bvh.traverse.tracer cimport (
    ENOUGH_DEFERRED, RAYS_IN_FLIGHT, STATE_SIZE, DeferredRay, RayState, SingleRay, Tracer,
    meets_children, must_stop, state_of,
)
from crt.kernel.geometry.leaf cimport KIND_MASK
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.util.math cimport ceil_div
from crt.simd.integer_order cimport row_signed_max, row_signed_min
from crt.simd.lanes cimport LANES, popcount, prefetch
from crt.simd.rows cimport (
    WIDTH, Row, RowShuffle, compress_row, load_row, ordering, permute_row, row_bits, row_mul_sub,
    splat_row, store_row,
)

cdef enum:
    FINISHED = KIND_MASK  # the reference at the bottom of every stack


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
