"""Finds the nearest surface to each of a run of points.

As in the single-ray traversal, several searches advance in rounds without branches, so that their
cache misses overlap. Each works through its own stretch of the ordered points, and begins a point
at the leaf that was nearest to the one before, which rules out most of the BVH.
"""
from libc.float cimport FLT_MAX
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport NODE, NODE_SIZE, leaf_slot, node_at, reference_kind
from crt.kernel.bvh.traverse.memory cimport stack_size_for
from crt.kernel.bvh.traverse.single cimport FINISHED, prefetch_floats
from crt.kernel.bvh.traverse.tracer cimport splat_row_vectors
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, KIND_MASK, NOTHING, LeafView
from crt.kernel.geometry.primitives cimport Bvh, box_middle, to_bvh_space
from crt.kernel.geometry.quadric cimport quadric_slot
from crt.kernel.geometry.triangle cimport TRIANGLE_ROWS
from crt.kernel.queries.cast cimport HitRecord
from crt.kernel.queries.closest cimport closest_on_triangles
from crt.kernel.queries.cut_solids cimport step_to_quadric
from crt.kernel.queries.point_search cimport (
    LEAVE_INSTANCE, PointSearch, best_point, closest_in_leaf, leaf_geometry, move_to_instance,
    move_to_scene, offer_leaf, push, push_near_children, set_best,
)
from crt.kernel.queries.solids cimport is_absent
from crt.kernel.records cimport INSTANCE
from crt.kernel.util.interrupts cimport InterruptState, is_interrupted
from crt.kernel.util.math cimport INF, ceil_div, field_offset
from crt.kernel.util.points cimport StridedArray, number_at, point_at, store_vector, widened_floats
from crt.simd.lanes cimport LANES, Floats, bits, select, splat, sqrt, store
from crt.simd.rows cimport ROWS_AT_ONCE, WIDTH, load_row, splat_rows
from crt.simd.vector cimport Vector, add, along, dot, length, scale, subtract, vector

cdef enum:
    POINTS_IN_FLIGHT = 16
    # A point more than this many of the BVH's radii away is moved up to there. That keeps squares
    # within float32, and changes its distance by less than float32 could show.
    FARTHEST_POINT = 2048
    ROUNDS_BETWEEN_CHECKS = 4096  # for Ctrl-C


cdef struct NearestQuery:
    const Bvh* bvh
    StridedArray points, max_distances
    float* distances
    HitRecord* records  # after LANES that stand for a miss; NULL if only distances are wanted
    uint32_t* record_of


cdef struct SearchSlot:
    PointSearch search
    const uint32_t* next  # its stretch of the ordered points; it is at work on the one before this
    const uint32_t* end
    double skipped  # how far its point was moved toward the BVH, in world units
    double limit  # the distance to beat, in world units: the user's, or that of `quadric`
    int quadric  # the index of the nearest quadric within the user's limit, or -1


cdef struct SearchQueues:
    SearchSlot** at_nodes
    SearchSlot** at_triangles
    SearchSlot** elsewhere
    int node_count, triangle_count, other_count


cdef inline int search_stack_size(const Bvh* bvh) noexcept nogil:
    """Room for a path down the scene's BVH, and for one down a prototype."""
    return 2 * stack_size_for(bvh)


cdef inline size_t search_stack_bytes(const Bvh* bvh) noexcept nogil:
    return POINTS_IN_FLIGHT * 2 * search_stack_size(bvh) * sizeof(uint32_t)


cdef inline void start_point(
    const NearestQuery* query, SearchSlot* slot, int stack_size
) noexcept nogil:
    cdef const Bvh* bvh = query.bvh
    cdef PointSearch* search = &slot.search
    cdef Vector point = point_at(&query.points, slot.next[0], 0)
    cdef double distance
    cdef int i
    slot.limit = number_at(&query.max_distances, slot.next[0], 0)
    slot.next += 1
    slot.quadric = -1
    for i in range(bvh.quadric_count):
        if is_absent(bvh, quadric_slot(i), 0):
            continue
        distance = length(step_to_quadric(bvh, i, point))
        if distance < slot.limit or (distance == slot.limit and slot.quadric < 0):
            slot.limit, slot.quadric = distance, i
    point = to_bvh_space(bvh, point)
    cdef Vector offset = subtract(point, box_middle(bvh))
    cdef Vector half = subtract(widened_floats(bvh.high), box_middle(bvh))
    cdef double squared_far = dot(half, half) * (FARTHEST_POINT * FARTHEST_POINT)
    slot.skipped = 0
    if dot(offset, offset) > squared_far:
        slot.skipped = (length(offset) - sqrt(squared_far)) / bvh.scale
        point = along(box_middle(bvh), offset, sqrt(squared_far) / length(offset))
    store_vector(search.scene_point, 1, point)
    move_to_scene(search, bvh)
    distance = max((slot.limit - slot.skipped) * bvh.scale, 0.0)
    set_best(search, min(distance * distance, 1e38))
    search.top = search.bottom
    push(search, NODE, stack_size)
    if search.best_leaf != NOTHING:
        if search.best_instance != NOTHING:
            push(search, LEAVE_INSTANCE, stack_size)
            move_to_instance(search, bvh, search.best_instance)
        push(search, search.best_leaf, stack_size)
    search.best_leaf = NOTHING


cdef inline void finish_point(const NearestQuery* query, SearchSlot* slot) noexcept nogil:
    cdef const Bvh* bvh = query.bvh
    cdef PointSearch* search = &slot.search
    cdef uint32_t index = slot.next[-1]
    cdef bint in_bvh = search.best_leaf != NOTHING, found = in_bvh or slot.quadric >= 0
    cdef double distance = slot.limit
    if in_bvh:
        distance = min(sqrt(<double>search.best) / bvh.scale + slot.skipped, distance)
    query.distances[index] = min(distance, FLT_MAX) if found else INF
    if query.records == NULL:
        return
    query.record_of[index] = (LANES + index) * found
    if not found:
        return
    cdef HitRecord* record = query.records + LANES + index
    cdef Vector point = point_at(&query.points, index, 0), closest, toward
    record.slot = record.inner_slot = leaf_slot(search.best_leaf) + search.best_column
    if not in_bvh:
        record.slot = quadric_slot(slot.quadric)
        closest = to_bvh_space(bvh, add(point, step_to_quadric(bvh, slot.quadric, point)))
    else:
        closest = best_point(search, bvh)
        if search.best_instance != NOTHING:
            record.slot = search.best_instance
    store_vector(record.point, 1, closest)
    # Where a surface has no normal, as at a cone's tip, the one reported is against this direction.
    toward = subtract(closest, to_bvh_space(bvh, point))
    distance = length(toward)
    toward = scale(toward, 1 / distance) if distance else vector(0.0, 0.0, -1.0)
    store_vector(record.direction, 1, toward)


cdef inline void pop_search(SearchQueues* queues, SearchSlot* slot, bint fetch) noexcept nogil:
    """Take a search's next stop off its stack, and add the search to the queue for that stop."""
    cdef PointSearch* search = &slot.search
    search.top -= 1
    cdef uint32_t reference = search.top[0], kind = reference & KIND_MASK
    cdef bint at_node = kind == NODE, at_triangles = kind == search.plain_kind
    search.reference = reference
    queues.at_nodes[queues.node_count] = slot
    queues.at_triangles[queues.triangle_count] = slot
    queues.elsewhere[queues.other_count] = slot
    queues.node_count += at_node
    queues.triangle_count += at_triangles
    queues.other_count += 1 - at_node - at_triangles
    if fetch:
        prefetch_floats(node_at(search.nodes, reference & -<uint32_t>at_node), NODE_SIZE)
        prefetch_floats(
            search.leaves + (leaf_slot(reference) & -<uint32_t>at_triangles),
            (GEOMETRY_ROW + TRIANGLE_ROWS) * WIDTH,
        )


cdef inline void visit_triangles(
    const Bvh* scene, SearchSlot** slots, int count, int stack_size
) noexcept nogil:
    """Measure ROWS_AT_ONCE leaves at a time, and then look at those that may hold a best."""
    cdef int[POINTS_IN_FLIGHT + ROWS_AT_ONCE] candidates
    cdef float[(POINTS_IN_FLIGHT + ROWS_AT_ONCE) * WIDTH] distances
    cdef const float* searches[ROWS_AT_ONCE]
    cdef const float* leaves[ROWS_AT_ONCE]
    cdef const PointSearch* search
    cdef int block, first, row, i, candidate_count = 0
    cdef uint32_t near
    cdef Floats squared
    for block in range(ceil_div(count, ROWS_AT_ONCE)):
        first = block * ROWS_AT_ONCE
        for row in range(ROWS_AT_ONCE):
            search = &slots[min(first + row, count - 1)].search
            searches[row] = <const float*>search
            leaves[row] = leaf_geometry(search)
        squared = closest_on_triangles(
            LeafView(NULL, &leaves[0]), splat_row_vectors(searches, 0)
        ).squared_distance * splat_rows(searches, field_offset(search, &search.squared_scale))
        store(distances + first * WIDTH, select(squared < INF, squared, splat(INF)))
        near = bits(squared <= splat_rows(searches, field_offset(search, &search.best)))
        for row in range(ROWS_AT_ONCE):
            candidates[candidate_count] = first + row
            candidate_count += (
                ((near >> (row * WIDTH)) & ((1 << WIDTH) - 1) != 0) & (first + row < count)
            )
    for i in range(candidate_count):
        first = candidates[i]
        offer_leaf(&slots[first].search, scene, load_row(distances + first * WIDTH), stack_size)


cdef inline bint take_over_points(SearchSlot* slot, SearchSlot* slots) noexcept nogil:
    """Give an idle search the second half of the longest stretch. Returns False if none is left."""
    cdef SearchSlot* longest = slots
    cdef int i
    for i in range(POINTS_IN_FLIGHT):
        if slots[i].end - slots[i].next > longest.end - longest.next:
            longest = slots + i
    if longest.next == longest.end:
        return False
    slot.end = longest.end
    longest.end = longest.next + (longest.end - longest.next) // 2
    slot.next = longest.end
    slot.search.best_leaf = NOTHING
    return True


cdef inline bint visit_other(
    const NearestQuery* query, SearchSlot* slot, SearchSlot* slots, int stack_size
) noexcept nogil:
    """Take any step but those at nodes and plain triangles. Returns False once there is no work."""
    cdef PointSearch* search = &slot.search
    cdef float[LANES] distances
    cdef Floats squared
    if search.reference == FINISHED:
        finish_point(query, slot)
        if slot.next == slot.end and not take_over_points(slot, slots):
            return False
        start_point(query, slot, stack_size)
    elif search.reference == LEAVE_INSTANCE:
        move_to_scene(search, query.bvh)
    elif reference_kind(search.reference) == INSTANCE:
        move_to_instance(search, query.bvh, leaf_slot(search.reference))
        push(search, LEAVE_INSTANCE, stack_size)
        push(search, NODE, stack_size)
    else:
        squared = closest_in_leaf(search, query.bvh).squared_distance
        if bits(squared <= search.best):
            store(distances, select(squared < INF, squared, splat(INF)))
            offer_leaf(search, query.bvh, load_row(distances), stack_size)
    return True


cdef inline void find_nearest(
    const NearestQuery* query, const uint32_t* order, int count, uint32_t* stacks,
    InterruptState* interrupts,
) noexcept nogil:
    """Answer the `count` points that `order` lists. `stacks` has `search_stack_bytes`."""
    cdef SearchSlot[POINTS_IN_FLIGHT] slots
    cdef SearchSlot* at_nodes[POINTS_IN_FLIGHT + 1]
    cdef SearchSlot* at_triangles[POINTS_IN_FLIGHT + 1]
    cdef SearchSlot* elsewhere[POINTS_IN_FLIGHT + 1]
    cdef SearchQueues queues = SearchQueues(&at_nodes[0], &at_triangles[0], &elsewhere[0], 0, 0, 0)
    cdef SearchSlot* slot
    cdef int i, waiting, stack_size = search_stack_size(query.bvh)
    cdef uint32_t rounds = 0
    cdef bint fetch = query.bvh.large
    for i in range(POINTS_IN_FLIGHT):
        slot = &slots[i]
        slot.next = order + count * i // POINTS_IN_FLIGHT
        slot.end = order + count * (i + 1) // POINTS_IN_FLIGHT
        stacks[2 * i * stack_size] = FINISHED
        slot.search.bottom = stacks + 2 * i * stack_size + 1
        slot.search.best_leaf = NOTHING
        if slot.next < slot.end:
            start_point(query, slot, stack_size)
            pop_search(&queues, slot, fetch)
    # Each queue is refilled in place, behind the pass that reads it.
    while queues.node_count + queues.triangle_count + queues.other_count:
        rounds += 1
        if rounds % ROUNDS_BETWEEN_CHECKS == 0 and is_interrupted(interrupts):
            return
        waiting, queues.node_count = queues.node_count, 0
        for i in range(waiting):
            push_near_children(&at_nodes[i].search, stack_size)
        for i in range(waiting):
            pop_search(&queues, at_nodes[i], fetch)
        waiting, queues.triangle_count = queues.triangle_count, 0
        visit_triangles(query.bvh, at_triangles, waiting, stack_size)
        for i in range(waiting):
            pop_search(&queues, at_triangles[i], fetch)
        waiting, queues.other_count = queues.other_count, 0
        for i in range(waiting):
            slot = elsewhere[i]
            if visit_other(query, slot, slots, stack_size):
                pop_search(&queues, slot, fetch)
