# Every crossing of the user's rays. Each batch lists its own, and the lists are then joined.
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memset

from crt.kernel.bvh.traverse.crossings cimport LISTS_AT_ONCE
from crt.kernel.bvh.traverse.tracer cimport Tracer
from crt.kernel.queries.all_hits cimport HitList, ListedHit, list_all_hits
from crt.kernel.queries.cast cimport HitOutputs, load_queries
from crt.kernel.queries.staging cimport QueryBatch
from crt.kernel.util.interrupts cimport InterruptState
from crt.kernel.util.math cimport ceil_div
from crt.simd.lanes cimport LANES

cdef enum:
    BYTES_PER_HIT = 100  # in its batch's list, and in the result


cdef struct CastAll:
    Cast cast
    HitList* lists
    Py_ssize_t* firsts  # each list's first index in the result
    int32_t* counts
    int64_t* rays


cdef void all_hits_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef CastAll* job = <CastAll*>context
    cdef QueryBatch* batch
    cdef Tracer* tracer = start_cast(&job.cast, thread, &batch)
    cdef Py_ssize_t first = index * job.cast.per_task
    cdef int i, count = min(job.cast.count - first, job.cast.per_task)
    cdef uint32_t* places = &batch.places[0]
    for i in range(count):
        places[i] = first + i
        job.counts[first + i] = 0
    if load_queries(batch, tracer.bvh, &job.cast.queries, places, count):
        list_all_hits(
            tracer, batch, job.cast.queries.guarded, job.lists + index, job.counts + first
        )
    else:
        job.cast.unusable = True


cdef void join_hits_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const CastAll* job = <CastAll*>context
    cdef const HitOutputs* outputs = &job.cast.outputs
    cdef const ListedHit* hit = <ListedHit*>job.lists[index].hits.data
    cdef Py_ssize_t ray, place = job.firsts[index], first = index * job.cast.per_task
    cdef int _i
    for ray in range(first, min(first + job.cast.per_task, job.cast.count)):
        for _i in range(job.counts[ray]):
            outputs.t[place] = hit.t
            outputs.records[LANES + place] = hit.record
            outputs.record_of[place] = LANES + place
            job.rays[place] = ray
            hit += 1
            place += 1


cdef Py_ssize_t list_hits(CastAll* job, Py_ssize_t tasks, int threads) except -1:
    """Fill the lists, and return how many hits they hold.

    The system may grant many small blocks that it cannot back, and then end the process. It does
    refuse one block that is too large, so one as large as all that is needed is asked for in turn.
    """
    cdef InterruptState interrupts
    cdef Py_ssize_t done = 0, counted = 0, total = 0
    job.cast.interrupts = &interrupts
    threads = min(threads, tasks)
    scratch = cast_scratch(&job.cast, threads)
    try:
        while done < tasks and not job.cast.unusable:
            done = run_some(all_hits_task, job, done, tasks, threads, &interrupts)
            while counted < done:
                job.firsts[counted] = total
                total += job.lists[counted].count
                if job.lists[counted].failed or total > 4000000000:
                    raise MemoryError
                counted += 1
            np.empty(total * BYTES_PER_HIT, np.uint8)
    except MemoryError:
        raise MemoryError(
            "the rays cross more surfaces than memory can list; cast them in parts"
        ) from None
    finally:
        scratch.release()
    return total


def cast_all(
    Geometry geometry, tuple shape, origins, directions, t_min, t_max, bint guarded, int threads
):
    """The distances, rays and hit records of all hits, and each ray's count. As `cast_rays`."""
    cdef CastAll job
    cdef list memory = []
    counts = np.empty(shape, np.int32)
    start_queries(&job.cast, geometry, counts.size, origins, directions, t_min, t_max, guarded)
    job.cast.per_task = task_size(job.cast.count, LISTS_AT_ONCE)
    cdef Py_ssize_t i, total, tasks = ceil_div(job.cast.count, job.cast.per_task)
    job.counts = <int32_t*>address(counts)
    job.firsts = <Py_ssize_t*>allocate(memory, tasks * sizeof(Py_ssize_t))
    job.lists = <HitList*>allocate(memory, tasks * sizeof(HitList))
    memset(job.lists, 0, tasks * sizeof(HitList))
    try:
        total = list_hits(&job, tasks, threads)
        if job.cast.unusable:
            return None
        distances, rays = np.empty(total, np.float32), np.empty(total, np.int64)
        job.cast.outputs.t, job.rays = <float*>address(distances), <int64_t*>address(rays)
        recorded = make_hit_records(&job.cast.outputs, total, total)
        run_parallel(join_hits_task, &job, tasks, threads)
    finally:
        for i in range(tasks):
            free(job.lists[i].hits.data)
    return distances, rays, recorded, counts
