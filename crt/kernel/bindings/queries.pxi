# Queries about points: the nearest surface, and whether they are inside.
from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memset

from crt.kernel.geometry.primitives cimport Bvh, to_bvh_space
from crt.kernel.queries.cast cimport HitOutputs
from crt.kernel.queries.containment cimport POINT_BLOCK, Meshes, PointBlock, add_point, test_block
from crt.kernel.queries.nearest cimport NearestQuery, find_nearest, search_stack_bytes
from crt.kernel.queries.pairs cimport pair_capacity
from crt.kernel.queries.point_order cimport ORDERED_AT_ONCE, order_points
from crt.kernel.queries.solids cimport inside_quadric
from crt.kernel.util.arena cimport arena_alloc, arena_bytes
from crt.kernel.util.growable cimport Growable
from crt.kernel.util.interrupts cimport InterruptState
from crt.kernel.util.math cimport ceil_div
from crt.kernel.util.points cimport point_at
from crt.simd.vector cimport Vector

include "cast_all.pxi"
include "sensors.pxi"
include "welding.pxi"
include "boundaries.pxi"

cdef enum:
    POINTS_PER_TASK = 1024


cdef struct PointJob:
    NearestQuery query  # its `distances` are NULL if only `inside` is wanted
    const Meshes* meshes  # NULL unless inside tests are wanted
    uint8_t* inside  # NULL where they give the distances their sign instead
    Py_ssize_t count
    int per_task
    uint32_t* order
    char** scratch
    InterruptState* interrupts
    bint unusable, failed


cdef void order_points_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef PointJob* job = <PointJob*>context
    cdef Py_ssize_t first = index * ORDERED_AT_ONCE
    cdef int count = min(job.count - first, <Py_ssize_t>ORDERED_AT_ONCE)
    if not order_points(
        job.query.bvh, &job.query.points, first, count, <uint64_t*>job.scratch[thread],
        job.order + first,
    ):
        job.unusable = True


cdef size_t point_block_bytes(const Bvh* bvh) noexcept nogil:
    cdef size_t pair_bytes = 4 * pair_capacity(bvh, POINT_BLOCK)
    return arena_bytes(2 * sizeof(PointBlock)) + 4 * arena_bytes(pair_bytes)


cdef bint test_points(
    const PointJob* job, const uint32_t* order, int count, uint8_t* inside, char* arena
) noexcept nogil:
    """Whether each listed point is inside anything. Returns False if memory ran out."""
    cdef const Bvh* bvh = job.query.bvh
    cdef PointBlock* blocks = <PointBlock*>arena_alloc(&arena, 2 * sizeof(PointBlock))
    cdef Vector point
    cdef size_t pair_bytes = 4 * pair_capacity(bvh, POINT_BLOCK)
    cdef int i, quadric
    for i in range(2):
        blocks[i].node_references = <uint32_t*>arena_alloc(&arena, pair_bytes)
        blocks[i].node_points = <uint32_t*>arena_alloc(&arena, pair_bytes)
        blocks[i].found = blocks[i].crossings = blocks[i].instances = Growable(NULL, 0)
        blocks[i].count = blocks[i].failed = 0
    for i in range(count):
        point = point_at(&job.query.points, order[i], 0)
        inside[i] = False
        for quadric in range(bvh.quadric_count):
            inside[i] |= inside_quadric(bvh, quadric, point)
        if not inside[i]:
            add_point(blocks, bvh, to_bvh_space(bvh, point), inside + i)
        if blocks.count == POINT_BLOCK or i == count - 1:
            test_block(blocks, bvh, job.meshes, job.interrupts)
    for i in range(2):
        free(blocks[i].found.data)
        free(blocks[i].crossings.data)
        free(blocks[i].instances.data)
    return not blocks.failed


cdef void point_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef PointJob* job = <PointJob*>context
    cdef const uint32_t* order = job.order + index * job.per_task
    cdef int count = min(job.count - index * job.per_task, <Py_ssize_t>job.per_task), i
    cdef uint8_t[POINTS_PER_TASK] inside
    cdef char* arena = job.scratch[thread]
    cdef uint32_t* stacks = <uint32_t*>arena_alloc(&arena, search_stack_bytes(job.query.bvh))
    if job.query.distances != NULL:
        find_nearest(&job.query, order, count, stacks, job.interrupts)
    if job.meshes == NULL:
        return
    if not test_points(job, order, count, inside, arena):
        job.failed = True
    for i in range(count):
        if job.inside != NULL:
            job.inside[order[i]] = inside[i]
        else:
            job.query.distances[order[i]] *= 1 - 2 * inside[i]


def query_points(
    Geometry geometry, tuple shape, points, max_distances, bint records, bint inside, int threads
):
    """The distances and their hit records or, with no `max_distances`, whether points are inside.

    With both, the distance of a point that is inside is negative. Each array has one row, or a row
    for each point in `shape`. Returns None if a point is unusable.
    """
    cdef PointJob job
    cdef HitOutputs outputs = HitOutputs(NULL, NULL, NULL, NULL, NULL)
    cdef InterruptState interrupts
    cdef const Bvh* bvh = &geometry.bvh
    memset(&job, 0, sizeof(PointJob))
    result = np.empty(shape, bool if max_distances is None else np.float32)
    job.count = result.size
    recorded = make_hit_records(&outputs, shape, job.count) if records else None
    job.query = NearestQuery(
        bvh, strided_array(points), strided_array(max_distances), NULL, outputs.records,
        outputs.record_of,
    )
    if max_distances is None:
        job.inside = <uint8_t*>address(result)
    else:
        job.query.distances = <float*>address(result)
    if inside:
        job.meshes = &topology_of(geometry).meshes
    cdef list memory = []
    job.per_task = task_size(job.count, POINTS_PER_TASK)
    cdef Py_ssize_t tasks = ceil_div(job.count, job.per_task)
    job.order = <uint32_t*>allocate(memory, job.count * sizeof(uint32_t))
    job.interrupts = &interrupts
    threads = min(threads, tasks)
    scratch = Scratch(threads, max(
        arena_bytes(search_stack_bytes(bvh)) + point_block_bytes(bvh),
        2 * sizeof(uint64_t) * min(job.count, <Py_ssize_t>ORDERED_AT_ONCE),
    ))
    job.scratch = scratch.starts
    try:
        run_parallel(order_points_task, &job, ceil_div(job.count, ORDERED_AT_ONCE), threads)
        if job.unusable:
            return None
        run_parallel(point_task, &job, tasks, threads, &interrupts)
    finally:
        scratch.release()
    if job.failed:
        raise MemoryError("no memory left to list the surfaces around the points")
    return result, recorded
