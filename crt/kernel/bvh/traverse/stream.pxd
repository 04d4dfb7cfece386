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
from crt.kernel.geometry.dispatch cimport (
    has_outline, intersect_primitives, leaf_rows, meets_primitive_outlines,
)
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, MAX_LEAF_ROWS, LeafView, choose_columns
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.geometry.triangle cimport RayFrame, crosses_triangles, ray_frame, triangle_distances
from crt.kernel.records cimport CAPSULE, INSTANCE, SPHERE, TRIANGLE, TUBE, PrimitiveKind
from crt.kernel.util.inlining cimport Flattened
from crt.kernel.util.math cimport INF, ceil_div, has_bit, pop_lowest, splat_bits
from crt.simd.integer_order cimport add_one_where, signed_max, signed_min
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, Uints, as_floats, as_uints, bits, compress, gather_columns, load,
    minimum, mul_sub, popcount, select, splat, splat_uint, store, store_uints, to_floats,
)
from crt.simd.rows cimport ROWS_AT_ONCE, WIDTH, WIDTH_BITS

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
            near = signed_max(
                signed_max(
                    mul_sub(box[0], first.x, second.x),
                    mul_sub(box[1], first.y, second.y),
                ),
                signed_max(mul_sub(box[2], second.w, second.z), splat(0)),
            )
            far = signed_min(
                signed_min(
                    mul_sub(box[3], first.x, second.x),
                    mul_sub(box[4], first.y, second.y),
                ),
                signed_min(mul_sub(box[5], second.w, second.z), first.z),
            )
            met = bits(meets_boxes(near, far))
            store(<float*>ends[i], compress(ids, met))
            ends[i] += popcount(met)


cdef inline Floats outlines_met(
    PrimitiveKind kind, const Rays* rays, const float* geometry, int size
) noexcept nogil:
    """For each ray, a whole number with a bit for each of a leaf's primitives whose outline it
    meets. The last primitive has the lowest bit.
    """
    cdef RayFrame frame = ray_frame(rays)
    cdef Uints met = splat_uint(0)
    cdef Mask meets
    cdef int i
    for i in range(size):
        if kind == TRIANGLE:
            meets = crosses_triangles(&frame, LeafView(geometry + i, NULL))
        else:
            meets = meets_primitive_outlines(kind, rays, LeafView(geometry + i, NULL))
        met = add_one_where(meets, met + met)
    return to_floats(met)


cdef inline Floats nearest_outlined(
    PrimitiveKind kind, const Rays* rays, const float* geometry, int size, uint32_t first_slot,
    Floats* slots,
) noexcept nogil:
    """As `nearest_in_leaf`, for primitives with a quick test of their outline.

    Most rays meet one outline at most. So each lane takes its own primitive, and one full test
    usually serves them all.
    """
    cdef float[ROWS_AT_ONCE * MAX_LEAF_ROWS * WIDTH] chosen
    cdef const float* leaves[ROWS_AT_ONCE]
    cdef Floats pending = outlines_met(kind, rays, geometry, size), nearest = splat(INF), t
    cdef Uints exponent, column
    cdef int row
    for row in range(ROWS_AT_ONCE):
        leaves[row] = chosen + row * MAX_LEAF_ROWS * WIDTH
    while bits(pending > 0):
        # A number's exponent, less its bias of 127, is the position of its highest bit.
        exponent = as_uints(pending) >> 23
        column = (splat_uint(127 + size - 1) - exponent) & <uint32_t>(WIDTH - 1)
        choose_columns(geometry, leaf_rows(kind) - GEOMETRY_ROW, column, <float**>&leaves[0])
        if kind == TRIANGLE:
            t = triangle_distances(rays, LeafView(NULL, &leaves[0]), pending > 0)
        else:
            t = intersect_primitives(kind, rays, LeafView(NULL, &leaves[0]))
            t = select(pending > 0, t, splat(INF))
        slots[0] = select(t < nearest, as_floats(column + first_slot), slots[0])
        nearest = minimum(t, nearest)
        pending = pending - as_floats(exponent << 23)
    return nearest


cdef inline Floats nearest_in_leaf(
    PrimitiveKind kind, const Rays* rays, const float* leaf, int size, uint32_t first_slot,
    Floats* slots,
) noexcept nogil:
    """Each ray's distance to the nearest of a leaf's primitives. `slots` gets that primitive."""
    cdef const float* geometry = leaf + GEOMETRY_ROW * WIDTH
    cdef Floats nearest = splat(INF), t
    cdef int i
    slots[0] = nearest
    if kind == TRIANGLE or has_outline(kind):
        return nearest_outlined(kind, rays, geometry, size, first_slot, slots)
    for i in range(size):
        t = intersect_primitives(kind, rays, LeafView(geometry + i, NULL))
        slots[0] = select(t < nearest, splat_bits(first_slot + i), slots[0])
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


cdef inline Flattened stream_spheres(
    Tracer* tracer, const uint32_t* ray_ids, int count, uint32_t reference
) noexcept nogil:
    stream_leaf(SPHERE, tracer, ray_ids, count, reference)


cdef inline Flattened stream_triangles(
    Tracer* tracer, const uint32_t* ray_ids, int count, uint32_t reference
) noexcept nogil:
    stream_leaf(TRIANGLE, tracer, ray_ids, count, reference)


cdef inline Flattened stream_capsules(
    Tracer* tracer, const uint32_t* ray_ids, int count, uint32_t reference
) noexcept nogil:
    stream_leaf(CAPSULE, tracer, ray_ids, count, reference)


cdef inline Flattened stream_tubes(
    Tracer* tracer, const uint32_t* ray_ids, int count, uint32_t reference
) noexcept nogil:
    stream_leaf(TUBE, tracer, ray_ids, count, reference)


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
        stream_spheres(tracer, rays, count, reference)
    elif kind == TRIANGLE:
        stream_triangles(tracer, rays, count, reference)
    elif kind == TUBE:
        stream_tubes(tracer, rays, count, reference)
    elif kind == CAPSULE:
        stream_capsules(tracer, rays, count, reference)
    else:
        stream_leaf(<PrimitiveKind>kind, tracer, rays, count, reference)
