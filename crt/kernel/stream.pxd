"""Traversal for rays that keep company: a list of them descends together, a ray in each lane.

The rays of a list share an octant, so they agree on the order of a node's children. Each node
deals its list out to the children, and lists that grow too short go to the walkers.
"""
from libc.stdint cimport uint32_t

from crt.kernel.intersect cimport (
    Elements, Rays, Sight, hit_elements, hit_planes_of, sight_along, through_triangles,
)
from crt.kernel.maths cimport INF, blocks, positive, splat_bits, xyz
from crt.kernel.model cimport (
    CHILD_ROW, GEOMETRY_ROW, INSTANCE, KIND_BITS, KIND_MASK, NODE, NODE_SIZE, NOTHING, ORDER_ROW,
    SPHERE, TRIANGLE, leaf_slot,
)
from crt.kernel.tracer cimport (
    DEAD_RAY, RECORD_DIRECTION, RECORD_ORIGIN, Job, Record, Tracer, meets_boxes, meets_children,
    must_stop, record_at, wins,
)
from crt.kernel.walk cimport defer
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, bits, gather_quads, load, lowest, maximum, minimum, mul_sub, pack,
    popcount, scatter_quads, select, splat, splat_uint, store, store_uints,
)
from crt.simd.rows cimport (
    WIDTH, WIDTH_BITS, Row, load_row, row_bits, row_maximum, row_minimum, same_bits, splat_row,
)

cdef enum:
    # The shortest lists worth streaming. Tuned on the render and cast benchmarks.
    SHORTEST_AT_NODE = 3 * WIDTH
    SHORTEST_AT_LEAF = WIDTH // 2 + 2
    SHORTEST_AT_INSTANCE = 48


cdef struct Beam:
    # Bounds on a whole wave's origins, on the magnitudes of its inverse directions and on its
    # reach. Index 0 is the least and 1 the most.
    float origin[3][2]
    float inverse[3][2]
    float t[2]


cdef inline uint32_t cull_children(
    const float* node, const Beam* beam, int octant, uint32_t* certain
) noexcept nogil:
    """The children that any of the beam can meet; `certain` gets those that all of it meets."""
    cdef Row soonest = splat_row(0), latest = splat_row(beam.t[1])
    cdef Row all_in = splat_row(0), first_out = splat_row(beam.t[0])
    cdef Row near, far
    cdef float sign, front, back
    cdef int axis, backward
    for axis in range(3):
        backward = octant >> axis & 1
        sign = 1 - 2 * backward
        near = load_row(node + (2 * axis + backward) * WIDTH)
        far = load_row(node + (2 * axis + 1 - backward) * WIDTH)
        front = beam.origin[axis][1 - backward]
        back = beam.origin[axis][backward]
        soonest = row_maximum(soonest, (near - front) * (sign * beam.inverse[axis][0]))
        latest = row_minimum(latest, (far - back) * (sign * beam.inverse[axis][1]))
        all_in = row_maximum(all_in, (near - back) * (sign * beam.inverse[axis][1]))
        first_out = row_minimum(first_out, (far - front) * (sign * beam.inverse[axis][0]))
    certain[0] = row_bits(all_in <= first_out)
    return row_bits(meets_children(soonest, latest))


cdef inline void set_planes(Floats* planes, const float* child, int octant) noexcept nogil:
    """`child` points at a lane of a node's first row."""
    cdef int axis, backward
    for axis in range(3):
        backward = octant >> axis & 1
        planes[axis] = splat(child[(2 * axis + backward) * WIDTH])
        planes[3 + axis] = splat(child[(2 * axis + 1 - backward) * WIDTH])


cdef inline void deal_rays(
    const Tracer* tracer, const uint32_t* rays, int count, uint32_t** ends, int box_count
) noexcept nogil:
    """Append each ray to the list of each of the tracer's boxes that it meets.

    One list may be `rays`.
    """
    cdef const float* records = <const float*>tracer.records
    cdef const Floats* box
    cdef Columns first, second
    cdef Floats names, near, far
    cdef uint32_t met
    cdef int block, i
    for block in range(blocks(count, LANES)):
        names = load(<const float*>rays + block * LANES)
        first = gather_quads(records, rays + block * LANES)
        second = gather_quads(records + 4, rays + block * LANES)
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
            store(<float*>ends[i], pack(names, met))
            ends[i] += popcount(met)


cdef inline Rays gather_rays(const Tracer* tracer, const uint32_t* names) noexcept nogil:
    cdef Columns start = gather_quads(<const float*>tracer.records + RECORD_ORIGIN, names)
    cdef Columns heading = gather_quads(<const float*>tracer.records + RECORD_DIRECTION, names)
    return Rays(xyz(start), xyz(heading), heading.w, start.w, tracer.guarded)


cdef inline void settle_ties(
    Tracer* tracer, const uint32_t* names, uint32_t tied, Floats t, Floats slots
) noexcept nogil:
    cdef float[LANES] distances
    cdef uint32_t[LANES] challengers
    cdef Record* record
    cdef int lane
    store(distances, t)
    store(<float*>challengers, slots)
    while tied:
        lane = lowest(tied)
        tied &= tied - 1
        record = record_at(tracer, names[lane])
        if wins(record, tracer.tree.leaves, distances[lane], challengers[lane]):
            record.slot = challengers[lane]


cdef inline Floats nearest_in_leaf(
    const Rays* rays, const float* leaf, int size, uint32_t first_slot, int kind, Floats* slots
) noexcept nogil:
    """Each ray's distance to the nearest of a leaf's elements, and its slot."""
    cdef const float* geometry = leaf + GEOMETRY_ROW * WIDTH
    cdef Mask insides[WIDTH]
    cdef Floats nearest = splat(INF), t
    cdef Sight sight
    cdef uint32_t candidates = (1 << size) - 1
    cdef int lane
    if kind == TRIANGLE:  # few are crossed by any ray, and only those need a distance
        sight = sight_along(rays)
        candidates = 0
        for lane in range(size):
            insides[lane] = through_triangles(&sight, Elements(geometry + lane, NULL))
            candidates |= (bits(insides[lane]) != 0) << lane
    slots[0] = nearest
    while candidates:
        lane = lowest(candidates)
        candidates &= candidates - 1
        if kind == TRIANGLE:
            t = hit_planes_of(rays, Elements(geometry + lane, NULL), insides[lane])
        else:
            t = hit_elements(rays, &sight, Elements(geometry + lane, NULL), kind)
        slots[0] = select(t < nearest, splat_bits(first_slot + lane), slots[0])
        nearest = minimum(t, nearest)
    return nearest


cdef inline void stream_leaf(
    Tracer* tracer, const uint32_t* names, int count, uint32_t reference, int kind
) noexcept nogil:
    cdef uint32_t first_slot = leaf_slot(reference), tied
    cdef const float* leaf = tracer.tree.leaves + first_slot
    cdef int size = WIDTH - popcount(row_bits(same_bits(load_row(leaf), NOTHING)))
    cdef float* records = <float*>tracer.records
    cdef Floats nearest, slots
    cdef Columns best
    cdef Mask nearer
    cdef Rays rays
    cdef int _block
    for _block in range(blocks(count, LANES)):
        rays = gather_rays(tracer, names)
        nearest = nearest_in_leaf(&rays, leaf, size, first_slot, kind, &slots)
        best = gather_quads(records, names)
        tied = bits((nearest == best.z) & (nearest < INF))
        nearer = nearest < best.z
        best.z = select(nearer, splat(-INF) if tracer.any_hit else nearest, best.z)
        best.w = select(nearer, slots, best.w)
        scatter_quads(records, names, best)
        tracer.hit_count += popcount(bits(nearer))
        if tied:
            settle_ties(tracer, names, tied, nearest, slots)
        names += LANES


cdef inline void stream_instance(
    Tracer* tracer, const uint32_t* rays, int count, uint32_t reference, Job* room
) noexcept nogil:
    cdef int i
    for i in range(count):
        room[i] = Job(rays[i], reference)
    tracer.visit_instances(tracer, room, count)
    tracer.hit_count += count


cdef inline void stream_node(
    Tracer* tracer, const Beam* beam, int octant,
    uint32_t* rays, int count, uint32_t reference, uint32_t* room,
) noexcept nogil:
    cdef const float* node = tracer.tree.nodes + <size_t>(reference >> KIND_BITS) * NODE_SIZE
    cdef const uint32_t* children = <const uint32_t*>node + CHILD_ROW * WIDTH
    cdef uint32_t certain
    cdef uint32_t possible = cull_children(node, beam, octant, &certain)
    cdef uint32_t doubtful = possible & ~certain, remaining = doubtful
    cdef uint32_t* ends[WIDTH]
    cdef int box_count = 0, list_size = count + LANES, lane, i
    while remaining:
        lane = lowest(remaining)
        remaining &= remaining - 1
        set_planes(&tracer.planes[6 * box_count], node + lane, octant)
        ends[box_count] = room + box_count * list_size
        box_count += 1
    if box_count:
        deal_rays(tracer, rays, count, ends, box_count)

    cdef uint32_t order = (<const uint32_t*>node)[ORDER_ROW * WIDTH + octant]
    cdef uint32_t* free_room = room + box_count * list_size
    cdef uint32_t* dealt
    cdef uint32_t hits_before = tracer.hit_count
    cdef int dealt_count, box
    for i in range(WIDTH):
        lane = order >> (WIDTH - 1 - i) * WIDTH_BITS & WIDTH - 1
        if not possible >> lane & 1:
            continue
        dealt = rays
        dealt_count = count
        if doubtful >> lane & 1:
            box = popcount(doubtful & (1u << lane) - 1)
            dealt = room + box * list_size
            dealt_count = ends[box] - dealt
            if dealt_count and 4 * (tracer.hit_count - hits_before) > <uint32_t>count:
                # Many rays have hit something since they were dealt, perhaps short of this box.
                store_uints(ends[box], splat_uint(DEAD_RAY))
                ends[box] = dealt
                set_planes(tracer.planes, node + lane, octant)
                deal_rays(tracer, dealt, dealt_count, ends + box, 1)
                dealt_count = ends[box] - dealt
        if dealt_count:
            stream(tracer, beam, octant, dealt, dealt_count, children[lane], free_room)


cdef inline void stream(
    Tracer* tracer, const Beam* beam, int octant,
    uint32_t* rays, int count, uint32_t reference, uint32_t* room,
) noexcept nogil:
    """Search a subtree with a list of rays. `room` is free for the lists beneath."""
    cdef int kind = reference & KIND_MASK
    if count < (
        SHORTEST_AT_NODE if kind == NODE
        else SHORTEST_AT_INSTANCE if kind == INSTANCE
        else SHORTEST_AT_LEAF
    ):
        defer(tracer, rays, count, reference)
        return
    store_uints(rays + count, splat_uint(DEAD_RAY))
    if kind == NODE:
        if not must_stop(tracer):
            stream_node(tracer, beam, octant, rays, count, reference, room)
    elif kind == SPHERE:  # literal kinds let the compiler make a loop for each
        stream_leaf(tracer, rays, count, reference, SPHERE)
    elif kind == TRIANGLE:
        stream_leaf(tracer, rays, count, reference, TRIANGLE)
    elif kind == INSTANCE:
        stream_instance(tracer, rays, count, reference, <Job*>room)
    else:
        stream_leaf(tracer, rays, count, reference, kind)
