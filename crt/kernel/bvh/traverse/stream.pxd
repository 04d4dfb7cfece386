"""Stream traversal, for coherent rays: a list of them descends together, one ray in each lane.

The rays of a list share an octant, so they agree on the order of a node's children. Each node
distributes its list among its children. A list that has become too short to fill the lanes is
deferred to the single-ray traversal.
"""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport (
    NODE, box_planes, child_order, child_references, leaf_size, leaf_slot, node_at, reference_kind,
)
from crt.kernel.bvh.traverse.accept cimport accept_hits
from crt.kernel.bvh.traverse.frustum cimport Frustum, cull_children
from crt.kernel.bvh.traverse.single cimport defer
from crt.kernel.bvh.traverse.tracer cimport (
    DEAD_RAY, STATE_SHIFT, DeferredRay, Tracer, gather_rays, meets_boxes, must_stop, own_search,
)
from crt.kernel.geometry.cone cimport Cones, cones_in_leaf, meets_outline
from crt.kernel.geometry.dispatch cimport intersect_primitives
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, LeafView
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.geometry.triangle cimport RayFrame, crosses_triangles, ray_frame, triangle_distances
from crt.kernel.records cimport INSTANCE, SPHERE, TRIANGLE, TUBE, PrimitiveKind
from crt.kernel.util.math cimport INF, ceil_div, has_bit, pop_lowest, positive, splat_bits
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, bits, compress, gather_columns, load, maximum, minimum, mul_sub,
    popcount, select, splat, splat_uint, store, store_uints,
)
from crt.simd.rows cimport WIDTH, WIDTH_BITS

cdef enum:
    # The shortest lists worth streaming. Tuned on the render and cast benchmarks.
    SHORTEST_AT_NODE = 3 * WIDTH
    SHORTEST_AT_LEAF = WIDTH // 2 + 2
    SHORTEST_AT_INSTANCE = 48


cdef inline void set_planes(
    Floats* planes, const float* node, int child, int octant
) noexcept nogil:
    """Broadcast the three near planes of a child's box, and then its three far ones."""
    cdef int axis, backward
    for axis in range(3):
        backward = has_bit(octant, axis)
        planes[axis] = splat(box_planes(node, axis, backward)[child])
        planes[3 + axis] = splat(box_planes(node, axis, 1 - backward)[child])


cdef inline void distribute_rays(
    const Tracer* tracer, const uint32_t* rays, int count, uint32_t** ends, int box_count
) noexcept nogil:
    """Append each ray to the list of each box in `tracer.planes` that it meets.

    `ends` holds the end of each box's list. One of the lists may be `rays` itself.
    """
    cdef const float* states = <const float*>tracer.states
    cdef const Floats* box
    cdef Columns first, second
    cdef Floats ids, near, far
    cdef uint32_t met
    cdef int block, i
    for block in range(ceil_div(count, LANES)):
        ids = load(<const float*>rays + block * LANES)
        first = gather_columns(states, rays + block * LANES)
        second = gather_columns(states + STATE_SHIFT, rays + block * LANES)
        for i in range(box_count):
            box = &tracer.planes[6 * i]
            near = maximum(
                maximum(
                    mul_sub(box[0], first.x, second.x),
                    mul_sub(box[1], first.y, second.y),
                ),
                positive(mul_sub(box[2], second.w, second.z)),
            )
            far = minimum(
                minimum(
                    mul_sub(box[3], first.x, second.x),
                    mul_sub(box[4], first.y, second.y),
                ),
                minimum(mul_sub(box[5], second.w, second.z), first.z),
            )
            met = bits(meets_boxes(near, far))
            store(<float*>ends[i], compress(ids, met))
            ends[i] += popcount(met)


cdef inline Floats nearest_triangle(
    const Rays* rays, const float* geometry, int size, uint32_t first_slot, Floats* slots
) noexcept nogil:
    """As `nearest_in_leaf`. Few triangles are crossed by any ray, and only those get a distance."""
    cdef Mask crossed[WIDTH]
    cdef Floats nearest = splat(INF), t
    cdef RayFrame frame = ray_frame(rays)
    cdef uint32_t candidates = 0
    cdef int i
    for i in range(size):
        crossed[i] = crosses_triangles(&frame, LeafView(geometry + i, NULL))
        candidates |= (bits(crossed[i]) != 0) << i
    while candidates:
        i = pop_lowest(&candidates)
        t = triangle_distances(rays, LeafView(geometry + i, NULL), crossed[i])
        slots[0] = select(t < nearest, splat_bits(first_slot + i), slots[0])
        nearest = minimum(t, nearest)
    return nearest


cdef inline uint32_t tubes_in_reach(
    const Rays* rays, const float* geometry, int size
) noexcept nogil:
    """A bit for each of a leaf's tubes that any ray may hit. Finding them first saves branches."""
    cdef uint32_t candidates = 0
    cdef Cones tubes
    cdef int i
    for i in range(size):
        tubes = cones_in_leaf(LeafView(geometry + i, NULL), rays.origin)
        candidates |= (bits(meets_outline(&tubes, rays.direction)) != 0) << i
    return candidates


cdef inline Floats nearest_in_leaf(
    PrimitiveKind kind, const Rays* rays, const float* leaf, int size, uint32_t first_slot,
    Floats* slots,
) noexcept nogil:
    """Each ray's distance to the nearest of a leaf's primitives. `slots` gets that primitive."""
    cdef const float* geometry = leaf + GEOMETRY_ROW * WIDTH
    cdef Floats nearest = splat(INF), t
    cdef int i, column
    slots[0] = nearest
    if kind == TRIANGLE:
        return nearest_triangle(rays, geometry, size, first_slot, slots)
    cdef uint32_t candidates = tubes_in_reach(rays, geometry, size) if kind == TUBE else 0
    for i in range(popcount(candidates) if kind == TUBE else size):
        column = pop_lowest(&candidates) if kind == TUBE else i
        t = intersect_primitives(kind, rays, LeafView(geometry + column, NULL))
        slots[0] = select(t < nearest, splat_bits(first_slot + column), slots[0])
        nearest = minimum(t, nearest)
    return nearest


cdef inline void stream_leaf(
    PrimitiveKind kind, Tracer* tracer, const uint32_t* ray_ids, int count, uint32_t reference
) noexcept nogil:
    cdef uint32_t first_slot = leaf_slot(reference)
    cdef const float* leaf = tracer.bvh.leaves + first_slot
    cdef int size = leaf_size(leaf), _block
    cdef Floats nearest, slots
    cdef Rays rays
    for _block in range(ceil_div(count, LANES)):
        rays = gather_rays(tracer, ray_ids)
        nearest = nearest_in_leaf(kind, &rays, leaf, size, first_slot, &slots)
        accept_hits(tracer, ray_ids, nearest, slots)
        ray_ids += LANES


cdef inline void hand_over_stream(
    Tracer* tracer, const uint32_t* rays, int count, uint32_t reference, DeferredRay* scratch
) noexcept nogil:
    cdef int i
    for i in range(count):
        scratch[i] = DeferredRay(rays[i], reference)
    own_search(tracer, reference_kind(reference))(tracer, scratch, count)
    tracer.hit_count += count


cdef inline void stream_node(
    Tracer* tracer, const Frustum* frustum, int octant, uint32_t* rays, int count,
    uint32_t reference, uint32_t* scratch,
) noexcept nogil:
    """Make a list for each child that the frustum leaves in doubt, then search near to far."""
    cdef const float* node = node_at(tracer.bvh.nodes, reference)
    cdef uint32_t certain
    cdef uint32_t possible = cull_children(node, frustum, octant, &certain)
    cdef uint32_t doubtful = possible & ~certain, remaining = doubtful
    cdef uint32_t* ends[WIDTH]
    cdef int box_count = 0, list_size = count + LANES, child, i
    while remaining:
        set_planes(&tracer.planes[6 * box_count], node, pop_lowest(&remaining), octant)
        ends[box_count] = scratch + box_count * list_size
        box_count += 1
    if box_count:
        distribute_rays(tracer, rays, count, ends, box_count)

    cdef uint32_t order = child_order(node, octant), hits_before = tracer.hit_count
    cdef uint32_t* spare = scratch + box_count * list_size
    cdef uint32_t* child_rays
    cdef int child_count, box
    for i in range(WIDTH):
        child = (order >> ((WIDTH - 1 - i) * WIDTH_BITS)) & (WIDTH - 1)
        if not has_bit(possible, child):
            continue
        child_rays = rays
        child_count = count
        if has_bit(doubtful, child):
            box = popcount(doubtful & ((1u << child) - 1))
            child_rays = scratch + box * list_size
            child_count = ends[box] - child_rays
            if child_count and 4 * (tracer.hit_count - hits_before) > <uint32_t>count:
                # Many rays have hit something since the list was made, perhaps short of this box.
                store_uints(ends[box], splat_uint(DEAD_RAY))
                ends[box] = child_rays
                set_planes(tracer.planes, node, child, octant)
                distribute_rays(tracer, child_rays, child_count, ends + box, 1)
                child_count = ends[box] - child_rays
        if child_count:
            reference = child_references(node)[child]
            stream(tracer, frustum, octant, child_rays, child_count, reference, spare)


cdef inline int shortest_stream(int kind) noexcept nogil:
    if kind == NODE:
        return SHORTEST_AT_NODE
    return SHORTEST_AT_INSTANCE if kind == INSTANCE else SHORTEST_AT_LEAF


cdef inline void stream(
    Tracer* tracer, const Frustum* frustum, int octant, uint32_t* rays, int count,
    uint32_t reference, uint32_t* scratch,
) noexcept nogil:
    """Search a subtree with a list of ray ids. `scratch` is free for the lists beneath."""
    cdef int kind = reference_kind(reference)
    if count < shortest_stream(kind):
        defer(tracer, rays, count, reference)
        return
    store_uints(rays + count, splat_uint(DEAD_RAY))
    if kind == NODE:
        if not must_stop(tracer):
            stream_node(tracer, frustum, octant, rays, count, reference, scratch)
    elif own_search(tracer, kind) != NULL:
        hand_over_stream(tracer, rays, count, reference, <DeferredRay*>scratch)
    elif kind == SPHERE:  # A constant kind gives each of the commonest a loop of its own.
        stream_leaf(SPHERE, tracer, rays, count, reference)
    elif kind == TRIANGLE:
        stream_leaf(TRIANGLE, tracer, rays, count, reference)
    elif kind == TUBE:
        stream_leaf(TUBE, tracer, rays, count, reference)
    else:
        stream_leaf(<PrimitiveKind>kind, tracer, rays, count, reference)
