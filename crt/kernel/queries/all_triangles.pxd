"""Finds every crossing in a BVH of plain triangles, which needs no order among the nodes."""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport NODE, box_planes, leaf_slot, node_at
from crt.kernel.bvh.traverse.batch cimport RayBatch
from crt.kernel.bvh.traverse.crossings cimport (
    Crossing, Layers, append_crossing, list_of, reset_pool,
)
from crt.kernel.bvh.traverse.frustum cimport Frustum
from crt.kernel.bvh.traverse.layers cimport LayerVisitor, order_crossings
from crt.kernel.bvh.traverse.single cimport prefetch_floats
from crt.kernel.bvh.traverse.trace cimport set_search, start_batch
from crt.kernel.bvh.traverse.tracer cimport (
    STATE_SIZE, STATE_T, RayState, Tracer, meets_children, must_stop, rays_by_row, state_of,
)
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, LeafView
from crt.kernel.geometry.primitives cimport CUT_OUT, Bvh
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.geometry.triangle cimport (
    TRIANGLE_ROWS, RayFrame, crosses_triangles, ray_frame, triangle_distances,
)
from crt.kernel.queries.pairs cimport (
    ENOUGH_LEAVES, LEAF_LIST_SIZE, LEAVES_AHEAD, NODES_AT_ONCE, Pairs, append_pairs,
    children_of_kind, pair_capacity, take_pairs,
)
from crt.kernel.records cimport TRIANGLE
from crt.kernel.util.math cimport ceil_div, first_lanes, pop_lowest
from crt.simd.lanes cimport LANES, Floats, bits, store
from crt.simd.rows cimport (
    ROWS_AT_ONCE, WIDTH, Row, load_row, row_bits, row_maximum, row_minimum, row_mul_sub, splat_row,
)


cdef inline bint has_only_triangles(const Bvh* bvh) noexcept nogil:
    return bvh.kinds == 1 << TRIANGLE and not (bvh.quadric_count or bvh.clear_kinds[<int>CUT_OUT])


cdef inline uint32_t children_on_ray(const float* node, const RayState* state) noexcept nogil:
    cdef Row near = splat_row(0), far = splat_row(state.t), shift, inverse
    cdef const float* rates[3]
    cdef int axis, backward
    rates[0], rates[1], rates[2] = &state.inverse_x, &state.inverse_y, &state.inverse_z
    for axis in range(3):
        backward = (<const uint32_t*>rates[axis])[0] >> 31
        inverse, shift = splat_row(rates[axis][0]), splat_row(state.shift[axis])
        near = row_maximum(
            near, row_mul_sub(load_row(box_planes(node, axis, backward)), inverse, shift)
        )
        far = row_minimum(
            far, row_mul_sub(load_row(box_planes(node, axis, 1 - backward)), inverse, shift)
        )
    return row_bits(meets_children(near, far))


cdef inline void cross_triangles(Tracer* tracer, Pairs pairs) noexcept nogil:
    """Add the crossings of rays with leaves to the rays' lists."""
    cdef const float* states[ROWS_AT_ONCE]
    cdef const float* leaves[ROWS_AT_ONCE]
    cdef uint32_t[LEAF_LIST_SIZE] candidates  # a pair's index above the bits of its columns
    cdef float[LANES] distances
    cdef const float* geometry = tracer.bvh.leaves + GEOMETRY_ROW * WIDTH
    cdef int group, row, column, i, count = pairs.count, candidate_count = 0
    cdef uint32_t crossed, own, slot
    cdef RayFrame frame
    cdef Rays rays
    cdef Floats t
    for group in range(ceil_div(count, ROWS_AT_ONCE)):
        for row in range(ROWS_AT_ONCE):
            i = min(group * ROWS_AT_ONCE + row, count - 1)
            states[row] = <const float*>state_of(tracer, pairs.owners[i])
            leaves[row] = geometry + leaf_slot(pairs.references[i])
            slot = leaf_slot(pairs.references[min(i + LEAVES_AHEAD, count - 1)])
            prefetch_floats(geometry + slot, TRIANGLE_ROWS * WIDTH)
        rays = rays_by_row(states, False)
        frame = ray_frame(&rays)
        crossed = bits(crosses_triangles(&frame, LeafView(NULL, &leaves[0])))
        for row in range(ROWS_AT_ONCE):
            i = group * ROWS_AT_ONCE + row
            own = (crossed >> (row * WIDTH)) & ((1 << WIDTH) - 1)
            candidates[candidate_count] = i << WIDTH | own
            candidate_count += (own != 0) & (i < count)
    for group in range(candidate_count):
        i = candidates[group] >> WIDTH
        slot = leaf_slot(pairs.references[i])
        for row in range(ROWS_AT_ONCE):
            states[row] = <const float*>state_of(tracer, pairs.owners[i])
            leaves[row] = geometry + slot
        rays = rays_by_row(states, tracer.guarded)
        t = triangle_distances(&rays, LeafView(NULL, &leaves[0]), first_lanes(WIDTH))
        store(distances, t)
        own = candidates[group] & bits(t < states[0][<int>STATE_T]) & ((1 << WIDTH) - 1)
        while own:
            column = pop_lowest(&own)
            append_crossing(
                tracer.layers, list_of(tracer.layers, pairs.owners[i] // STATE_SIZE),
                Crossing(distances[column], slot + column, slot + column, 1),
            )


cdef inline void search_triangles(Tracer* tracer, const RayBatch* batch, int count) noexcept nogil:
    """Fill the rays' lists of crossings. The stack borrows the memory of the tracer's streams."""
    cdef uint32_t[NODES_AT_ONCE] references, rays
    cdef uint32_t[2][LEAF_LIST_SIZE] leaf_lists
    cdef const Bvh* bvh = tracer.bvh
    cdef uint32_t* ends[8]
    cdef uint32_t* listed
    cdef int i, list_size = count + LANES
    cdef uint32_t* stack = tracer.lists + 8 * list_size
    cdef Pairs nodes = Pairs(stack, stack + pair_capacity(bvh, count), 0)
    cdef Pairs leaves = Pairs(&leaf_lists[0][0], &leaf_lists[1][0], 0)
    cdef const float* node
    cdef uint32_t met
    cdef Frustum frustum
    for i in range(8):
        ends[i] = tracer.lists + i * list_size
    start_batch(tracer, batch, 0, count, &frustum, ends)
    for i in range(8):
        listed = tracer.lists + i * list_size
        while listed < ends[i]:
            nodes.references[nodes.count], nodes.owners[nodes.count] = NODE, listed[0]
            nodes.count += 1
            listed += 1
    while nodes.count and not must_stop(tracer):
        for i in range(take_pairs(&nodes, bvh, references, rays)):
            node = node_at(bvh.nodes, references[i])
            met = children_on_ray(node, state_of(tracer, rays[i]))
            append_pairs(&nodes, node, rays[i], met & children_of_kind(node, NODE))
            append_pairs(&leaves, node, rays[i], met & children_of_kind(node, TRIANGLE))
        if leaves.count >= ENOUGH_LEAVES or nodes.count == 0:
            cross_triangles(tracer, leaves)
            leaves.count = 0


cdef inline void trace_triangles(
    Tracer* tracer, const RayBatch* batch, bint guarded, LayerVisitor visit, void* context
) noexcept nogil:
    """As `trace_layers` in the mode EVERY_CROSSING, for up to LISTS_AT_ONCE rays."""
    cdef Layers* layers = tracer.layers
    cdef Crossing* listed
    cdef int ray, count
    set_search(tracer, False, guarded, 0)
    layers.used = 0
    for ray in range(batch.count):
        layers.lists[ray].start = layers.lists[ray].count = layers.lists[ray].capacity = 0
    search_triangles(tracer, batch, batch.count)
    for ray in range(batch.count):
        listed, count = layers.pool + layers.lists[ray].start, layers.lists[ray].count
        if count:
            visit(context, ray, listed, order_crossings(tracer.bvh, listed, count), 1)
    reset_pool(layers)
