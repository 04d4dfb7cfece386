"""Traversal for rays that have parted company: each walks alone, a whole node at a time.

Many walkers advance in turns. One pass visits a node for each that needs it and another visits
leaves, without branches and with each walker's next stop prefetched, so that neither a
misprediction nor a cache miss stalls the others.
"""
from libc.stdint cimport uint32_t

from crt.kernel.intersect cimport Elements, Rays, Sight, hit_elements, sight_along
from crt.kernel.maths cimport INF, blocks, first_lanes, pack, splat_vector
from crt.kernel.model cimport (
    CHILD_ROW, GEOMETRY_ROW, INSTANCE, KIND_BITS, KIND_MASK, NODE, NODE_SIZE, ORDER_ROW, SPHERE,
    TRIANGLE, Tree, leaf_rows, leaf_slot,
)
from crt.kernel.tracer cimport (
    ENOUGH_JOBS, RECORD_SIZE, WALKERS, Job, Record, Tracer, Walker, meets_boxes, must_stop,
    record_at, record_hit, wins,
)
from crt.values.lanes cimport (
    LANES, Floats, Uints, bits, load, lowest, maximum, minimum, mul_sub, ordering, permute,
    popcount, prefetch, reduce_min, splat, store,
)

cdef enum:
    FINISHED = KIND_MASK  # the reference under every stack
    # Leaves are fetched this far ahead in their queue, while others are tested. They are asked
    # for twice, which is 4% faster on the cast benchmark; busy processors may drop a request.
    LEAF_LEAD = 6
    SECOND_LEAD = 2


cdef struct Turn:
    Walker** at_nodes
    Walker** at_leaves
    Walker** idle
    int node_count, leaf_count, idle_count


cdef inline void start_walker(Tracer* tracer, Walker* walker, Job job) noexcept nogil:
    cdef const Tree* tree = tracer.tree
    if tree == NULL:
        tree = tracer.trees[job.ray // RECORD_SIZE]
    cdef Record* record = record_at(tracer, job.ray)
    cdef int x = record.inverse_x < 0, y = record.inverse_y < 0, z = record.inverse_z < 0
    walker.record = record
    walker.nodes = tree.nodes
    walker.leaves = tree.leaves
    walker.top = walker.bottom
    walker.reference = job.reference
    walker.octant = x + 2 * y + 4 * z
    walker.near[0] = x * LANES
    walker.near[1] = y * LANES
    walker.near[2] = z * LANES


cdef inline const float* node_of(const Walker* walker) noexcept nogil:
    return walker.nodes + <size_t>(walker.reference >> KIND_BITS) * NODE_SIZE


cdef inline const float* geometry_of(const Walker* walker) noexcept nogil:
    return walker.leaves + leaf_slot(walker.reference) + GEOMETRY_ROW * LANES


cdef inline void prefetch_floats(const float* start, int count) noexcept nogil:
    cdef int line
    for line in range(blocks(count, 16)):
        prefetch(start + 16 * line)


cdef inline void visit_node(Walker* walker, int stack_size) noexcept nogil:
    """Push the children that the ray meets, the nearest last."""
    cdef const float* node = node_of(walker)
    cdef const Record* record = walker.record
    cdef Floats[3] inverse
    cdef Floats near = splat(0), far = splat(record.t), shift
    cdef int axis
    inverse[0] = splat(record.inverse_x)
    inverse[1] = splat(record.inverse_y)
    inverse[2] = splat(record.inverse_z)
    for axis in range(3):
        shift = splat(record.shift[axis])
        near = maximum(near, mul_sub(
            load(node + 2 * axis * LANES + walker.near[axis]), inverse[axis], shift
        ))
        far = minimum(far, mul_sub(
            load(node + (2 * axis + 1) * LANES - walker.near[axis]), inverse[axis], shift
        ))
    cdef Uints order = ordering((<const uint32_t*>node)[ORDER_ROW * LANES + walker.octant])
    near = permute(near, order)
    cdef uint32_t met = bits(meets_boxes(near, permute(far, order)))
    cdef uint32_t* top = walker.top
    store(<float*>top, pack(permute(load(node + CHILD_ROW * LANES), order), met))
    store(<float*>top + stack_size, pack(near, met))
    walker.top = top + popcount(met)


cdef inline void drop_hidden(Walker* walker, int stack_size) noexcept nogil:
    """Take what lies behind the ray's hit off the stack."""
    cdef float* source = <float*>walker.bottom
    cdef float* kept = source
    cdef float* top = <float*>walker.top
    cdef Floats t = splat(walker.record.t), near
    cdef uint32_t live
    while True:
        near = load(source + stack_size)
        live = bits(meets_boxes(near, t) & first_lanes(top - source))
        store(kept, pack(load(source), live))
        store(kept + stack_size, pack(near, live))
        kept += popcount(live)
        source += LANES
        if source >= top:
            break
    walker.top = <uint32_t*>kept


cdef inline void visit_leaves(
    Tracer* tracer, Walker** walkers, int count, int kind, Walker** queue
) noexcept nogil:
    """`queue` is the place in the queue of leaves of all kinds that has been reached."""
    cdef Walker* lucky[WALKERS + 1]
    cdef Floats distances[WALKERS + 1]
    cdef int i, lucky_count = 0, size = (leaf_rows(kind) - GEOMETRY_ROW) * LANES
    cdef Walker* walker
    cdef const Record* record
    cdef Rays rays
    cdef Sight sight
    cdef Floats t
    rays.guarded = tracer.guarded
    for i in range(count):
        if tracer.prefetching:
            prefetch_floats(geometry_of(queue[i + LEAF_LEAD]), size)
            prefetch_floats(geometry_of(queue[i + SECOND_LEAD]), size)
        walker = walkers[i]
        record = walker.record
        rays.origin = splat_vector(record.origin)
        rays.direction = splat_vector(record.direction)
        rays.t_min = splat(record.t_min)
        rays.skin = splat(record.skin)
        if kind == TRIANGLE:
            sight = sight_along(&rays)
        t = hit_elements(&rays, &sight, Elements(geometry_of(walker), True), kind)
        lucky[lucky_count] = walker
        distances[lucky_count] = t
        lucky_count += bits((t <= record.t) & (t < INF)) != 0

    tracer.hit_count += lucky_count
    cdef float nearest
    cdef uint32_t slot
    for i in range(lucky_count):
        walker = lucky[i]
        nearest = reduce_min(distances[i])
        slot = leaf_slot(walker.reference) + lowest(bits(distances[i] == nearest))
        if wins(walker.record, walker.leaves, nearest, slot):
            record_hit(tracer, walker.record, nearest, slot)
        drop_hidden(walker, tracer.stack_size)


cdef inline void visit_parked(Tracer* tracer, Walker** walkers, int count) noexcept nogil:
    cdef Job[WALKERS] jobs
    cdef int i
    for i in range(count):
        jobs[i] = Job(<float*>walkers[i].record - <float*>tracer.records, walkers[i].reference)
    tracer.visit_instances(tracer, jobs, count)
    for i in range(count):
        drop_hidden(walkers[i], tracer.stack_size)


cdef inline void visit_any_leaves(Tracer* tracer, Walker** walkers, int count) noexcept nogil:
    cdef Walker* alike[WALKERS + 1]
    cdef Walker** chosen = walkers
    cdef Walker** queue = walkers
    cdef uint32_t kinds = tracer.kinds
    cdef int i, kind, chosen_count = count
    while kinds:
        kind = lowest(kinds)
        kinds &= kinds - 1
        if tracer.kinds != 1u << kind:
            chosen = alike
            chosen_count = 0
            for i in range(count):
                alike[chosen_count] = walkers[i]
                chosen_count += <int>(walkers[i].reference & KIND_MASK) == kind
        # Literal kinds let the compiler make a loop for each.
        if kind == SPHERE:
            visit_leaves(tracer, chosen, chosen_count, SPHERE, queue)
        elif kind == TRIANGLE:
            visit_leaves(tracer, chosen, chosen_count, TRIANGLE, queue)
        elif kind != INSTANCE:
            visit_leaves(tracer, chosen, chosen_count, kind, queue)
        elif chosen_count:
            visit_parked(tracer, chosen, chosen_count)
        queue += chosen_count


cdef inline void enlist(Turn* turn, Walker* walker, bint prefetching) noexcept nogil:
    cdef uint32_t reference = walker.reference, kind = reference & KIND_MASK
    turn.at_nodes[turn.node_count] = walker
    turn.at_leaves[turn.leaf_count] = walker
    turn.idle[turn.idle_count] = walker
    turn.node_count += kind == NODE
    turn.leaf_count += kind - 1 < FINISHED - 1
    turn.idle_count += kind == FINISHED
    if prefetching:
        reference &= -<uint32_t>(kind == NODE)  # else the root, which is at hand: no branch
        prefetch_floats(walker.nodes + <size_t>(reference >> KIND_BITS) * NODE_SIZE, NODE_SIZE)


cdef inline void move_on(Turn* turn, Walker* walker, bint prefetching) noexcept nogil:
    walker.top -= 1
    walker.reference = walker.top[0]
    enlist(turn, walker, prefetching)


cdef inline void run_jobs(Tracer* tracer) noexcept nogil:
    cdef Turn turn
    cdef Walker* walker
    cdef Walker* at_nodes[WALKERS + 1]
    cdef Walker* at_leaves[2 * WALKERS + LEAF_LEAD]
    cdef Walker* idle[WALKERS + 1]
    cdef int i, node_count, leaf_count, idle_count, started = 0
    cdef int stack_size = tracer.stack_size, job_count = tracer.job_count
    cdef bint prefetching = tracer.prefetching
    # The lists of idle walkers and of nodes are refilled in place, behind the pass that reads them.
    turn = Turn(&at_nodes[0], &at_leaves[0], &idle[0], 0, 0, min(job_count, <int>WALKERS))
    for i in range(turn.idle_count):
        idle[i] = &tracer.walkers[i]
    for i in range(2 * WALKERS + LEAF_LEAD):
        at_leaves[i] = &tracer.walkers[0]
    while not must_stop(tracer):
        idle_count = min(turn.idle_count, job_count - started)
        turn.idle_count = 0
        for i in range(idle_count):
            walker = idle[i]
            start_walker(tracer, walker, tracer.jobs[started + i])
            prefetch(record_at(tracer, tracer.jobs[min(started + i + 8, job_count - 1)].ray))
            enlist(&turn, walker, prefetching)
        started += idle_count
        node_count = turn.node_count
        if node_count + turn.leaf_count == 0:
            break
        turn.node_count = 0
        for i in range(node_count):
            visit_node(at_nodes[i], stack_size)
        for i in range(node_count):
            move_on(&turn, at_nodes[i], prefetching)
        leaf_count = turn.leaf_count
        if prefetching and node_count:
            leaf_count = max(leaf_count - LEAF_LEAD, 0)
        visit_any_leaves(tracer, at_leaves, leaf_count)
        for i in range(leaf_count):
            move_on(&turn, at_leaves[i], prefetching)
        turn.leaf_count -= leaf_count
        for i in range(turn.leaf_count):
            at_leaves[i] = at_leaves[leaf_count + i]
    tracer.job_count = 0


cdef inline void defer(
    Tracer* tracer, const uint32_t* rays, int count, uint32_t reference
) noexcept nogil:
    """Leave the search of a subtree by these rays to the walkers."""
    if tracer.job_count > ENOUGH_JOBS:
        run_jobs(tracer)
    cdef Job* jobs = tracer.jobs + tracer.job_count
    cdef int block, i
    for block in range(blocks(count, LANES)):
        for i in range(block * LANES, block * LANES + LANES):
            jobs[i] = Job(rays[i], reference)
    tracer.job_count += count
