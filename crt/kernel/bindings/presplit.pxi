# The step before a build that only scenes of long, thin, slanted primitives take.
from libc.stdint cimport uint32_t

from crt.kernel.bvh.build.aabb cimport Aabb
from crt.kernel.bvh.build.leaves cimport bound_primitives
from crt.kernel.bvh.build.presplit cimport choose_fragment_size, fragment_budget, split_primitive
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.util.math cimport ceil_div

cdef enum:
    SPLIT_AT_ONCE = 256  # primitives in a task


cdef struct Splitting:
    const Bvh* bvh
    double fragment_size
    size_t* places  # for each task: its count of fragments, then where their boxes go
    Aabb* boxes  # NULL while counting
    bint out_of_range


cdef void split_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef Splitting* job = <Splitting*>context
    cdef uint32_t first = index * SPLIT_AT_ONCE, primitive
    cdef size_t count = 0
    cdef Aabb* boxes = NULL
    for primitive in range(first, min(first + SPLIT_AT_ONCE, job.bvh.count)):
        if job.boxes != NULL:
            boxes = job.boxes + job.places[index] + count
            if not bound_primitives(job.bvh, primitive, 1, boxes):
                job.out_of_range = True
        count += split_primitive(job.bvh, primitive, job.fragment_size, boxes)
    if job.boxes == NULL:
        job.places[index] = count


cdef void split_primitives(Buckets* buckets, list memory, int threads) except *:
    """Give the buckets the boxes of all fragments, if splitting pays."""
    cdef const Bvh* bvh = buckets.bvh
    cdef Splitting job = Splitting(bvh, choose_fragment_size(bvh), NULL, NULL, False)
    if job.fragment_size == 0:
        return
    cdef Py_ssize_t tasks = ceil_div(bvh.count, SPLIT_AT_ONCE), task
    cdef size_t total
    job.places = <size_t*>allocate(memory, tasks * sizeof(size_t))
    while True:
        run_parallel(split_task, &job, tasks, threads)
        total = 0
        for task in range(tasks):
            job.places[task], total = total, total + job.places[task]
        if total - bvh.count <= 2 * fragment_budget(bvh):
            break
        job.fragment_size *= 2  # The sample missed the longest primitives.
    job.boxes = <Aabb*>allocate(memory, total * sizeof(Aabb))
    run_parallel(split_task, &job, tasks, threads)
    buckets.fragments = job.boxes
    buckets.box_count = total
    buckets.out_of_range = job.out_of_range
