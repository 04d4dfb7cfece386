"""Traversal for rays that have parted company: each walks alone, a whole node at a time.

Many walkers advance in turns. One pass visits a node for each that needs it and another visits
leaves, without branches and with each walker's next stop prefetched, so that neither a
misprediction nor a cache miss stalls the others.
"""
from libc.stdint cimport uint32_t

from crt.kernel.intersect cimport Elements, Rays, Sight, hit_elements, sight_along
from crt.kernel.maths cimport INF, blocks
from crt.kernel.model cimport (
    CHILD_ROW, GEOMETRY_ROW, INSTANCE, KIND_BITS, KIND_MASK, NODE, NODE_SIZE, ORDER_ROW, SPHERE,
    TRIANGLE, Tree, leaf_rows, leaf_slot,
)
from crt.kernel.tracer cimport (
    ENOUGH_JOBS, RECORD_DIRECTION, RECORD_ORIGIN, RECORD_SIZE, RECORD_SKIN, RECORD_T, RECORD_T_MIN,
    WALKERS, Job, Record, Tracer, Walker, meets_children, must_stop, record_at, record_hit, wins,
)
from crt.simd.lanes cimport LANES, Floats, bits, lowest, popcount, prefetch, store
from crt.simd.rows cimport (
    ROWS_AT_ONCE, WIDTH, Row, RowShuffle, first_of_row, least_of_row, load_row, ordering, pack_row,
    permute_row, row_bits, row_maximum, row_minimum, row_mul_sub, splat_row, splat_rows, store_row,
)
from crt.simd.vector cimport Vectors, vector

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
    walker.near[0] = x * WIDTH
    walker.near[1] = y * WIDTH
    walker.near[2] = z * WIDTH


cdef inline const float* node_of(const Walker* walker) noexcept nogil:
    return walker.nodes + <size_t>(walker.reference >> KIND_BITS) * NODE_SIZE


cdef inline const float* geometry_of(const Walker* walker) noexcept nogil:
    return walker.leaves + leaf_slot(walker.reference) + GEOMETRY_ROW * WIDTH


cdef inline void prefetch_floats(const float* start, int count) noexcept nogil:
    cdef int line
    for line in range(blocks(count, 16)):
        prefetch(start + 16 * line)


cdef inline void visit_node(Walker* walker, int stack_size) noexcept nogil:
    """Push the children that the ray meets, the nearest last."""
    cdef const float* node = node_of(walker)
    cdef const Record* record = walker.record
    cdef Row[3] inverse
    cdef Row near = splat_row(0), far = splat_row(record.t), shift
    cdef int axis
    inverse[0] = splat_row(record.inverse_x)
    inverse[1] = splat_row(record.inverse_y)
    inverse[2] = splat_row(record.inverse_z)
    for axis in range(3):
        shift = splat_row(record.shift[axis])
        near = row_maximum(near, row_mul_sub(
            load_row(node + 2 * axis * WIDTH + walker.near[axis]), inverse[axis], shift
        ))
        far = row_minimum(far, row_mul_sub(
            load_row(node + (2 * axis + 1) * WIDTH - walker.near[axis]), inverse[axis], shift
        ))
    cdef RowShuffle order = ordering((<const uint32_t*>node)[ORDER_ROW * WIDTH + walker.octant])
    near = permute_row(near, order)
    cdef uint32_t met = row_bits(meets_children(near, permute_row(far, order)))
    cdef uint32_t* top = walker.top
    store_row(<float*>top, pack_row(permute_row(load_row(node + CHILD_ROW * WIDTH), order), met))
    store_row(<float*>top + stack_size, pack_row(near, met))
    walker.top = top + popcount(met)


cdef inline void drop_hidden(Walker* walker, int stack_size) noexcept nogil:
    """Take what lies behind the ray's hit off the stack."""
    cdef float* source = <float*>walker.bottom
    cdef float* kept = source
    cdef float* top = <float*>walker.top
    cdef Row t = splat_row(walker.record.t), near
    cdef uint32_t live
    while True:
        near = load_row(source + stack_size)
        live = row_bits(meets_children(near, t) & first_of_row(top - source))
        store_row(kept, pack_row(load_row(source), live))
        store_row(kept + stack_size, pack_row(near, live))
        kept += popcount(live)
        source += WIDTH
        if source >= top:
            break
    walker.top = <uint32_t*>kept


cdef inline Vectors splat_row_vectors(const float** sources, int offset) noexcept nogil:
    return vector(
        splat_rows(sources, offset),
        splat_rows(sources, offset + 1),
        splat_rows(sources, offset + 2),
    )


cdef inline uint32_t test_leaves(
    Walker** walkers, int kind, bint guarded, float* distances
) noexcept nogil:
    """Test ROWS_AT_ONCE walkers' leaves. Returns the lanes whose distance may be a best hit."""
    cdef const float* records[ROWS_AT_ONCE]
    cdef const float* leaves[ROWS_AT_ONCE]
    cdef int row
    for row in range(ROWS_AT_ONCE):
        records[row] = <const float*>walkers[row].record
        leaves[row] = geometry_of(walkers[row])
    cdef Rays rays = Rays(
        splat_row_vectors(records, RECORD_ORIGIN), splat_row_vectors(records, RECORD_DIRECTION),
        splat_rows(records, RECORD_T_MIN), splat_rows(records, RECORD_SKIN), guarded,
    )
    cdef Sight sight
    if kind == TRIANGLE:
        sight = sight_along(&rays)
    cdef Floats t = hit_elements(&rays, &sight, Elements(NULL, &leaves[0]), kind)
    store(distances, t)
    return bits((t <= splat_rows(records, RECORD_T)) & (t < INF))


cdef inline void visit_leaves(
    Tracer* tracer, Walker** walkers, int count, int kind, Walker** queue
) noexcept nogil:
    """`queue` is the place in the queue of leaves of all kinds that has been reached."""
    cdef int[WALKERS + ROWS_AT_ONCE] lucky
    cdef float[(WALKERS + ROWS_AT_ONCE) * WIDTH] distances
    cdef Walker* together[ROWS_AT_ONCE]
    cdef int block, first, row, i, lucky_count = 0, size = (leaf_rows(kind) - GEOMETRY_ROW) * WIDTH
    cdef uint32_t hits
    cdef bint guarded = tracer.guarded
    for block in range(blocks(count, ROWS_AT_ONCE)):
        first = block * ROWS_AT_ONCE
        for row in range(ROWS_AT_ONCE):
            i = first + row * (first + row < count)  # rows past the end repeat the first
            together[row] = walkers[i]
            if tracer.prefetching:
                prefetch_floats(geometry_of(queue[i + LEAF_LEAD]), size)
                prefetch_floats(geometry_of(queue[i + SECOND_LEAD]), size)
        hits = test_leaves(together, kind, guarded, distances + first * WIDTH)
        for row in range(ROWS_AT_ONCE):
            lucky[lucky_count] = first + row
            lucky_count += (hits >> row * WIDTH & (1 << WIDTH) - 1 != 0) & (first + row < count)

    tracer.hit_count += lucky_count
    cdef Walker* walker
    cdef Row t
    cdef float nearest
    cdef uint32_t slot
    for i in range(lucky_count):
        walker = walkers[lucky[i]]
        t = load_row(distances + lucky[i] * WIDTH)
        nearest = least_of_row(t)
        slot = leaf_slot(walker.reference) + lowest(row_bits(t == nearest))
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
