"""Lays tracers out in a thread's block of memory."""
from libc.string cimport memset
from libc.stdint cimport uint32_t

from crt.kernel.fences cimport FENCE, forbid
from crt.kernel.instances cimport search_instances
from crt.kernel.maths cimport INF, blocks
from crt.kernel.model cimport INSTANCE, Tree
from crt.kernel.tracer cimport DEAD_RAY, STEPS_BETWEEN_LOOKS, WALKERS, Record, Tracer, record_at
from crt.kernel.walk cimport FINISHED
from crt.kernel.watch cimport Watch
from crt.kernel.wave cimport WAVE_ROOM, Wave
from crt.simd.rows cimport WIDTH


cdef inline char* carve(char** room, size_t size) noexcept nogil:
    """Take whole cache lines from the front of `room`."""
    cdef char* start = room[0]
    room[0] += blocks(size, 64) * 64 + FENCE
    forbid(start + size, room[0] - start - size)
    return start


cdef inline int stack_size_for(const Tree* tree) noexcept nogil:
    """Each level leaves under WIDTH entries behind, and a push writes a whole row."""
    return (tree.depth + 2) * WIDTH


cdef inline size_t list_bytes(const Tree* tree) noexcept nogil:
    return (8 + (tree.depth + 1) * WIDTH) * WAVE_ROOM * sizeof(uint32_t)


cdef inline size_t tracer_bytes(const Tree* tree) noexcept nogil:
    """Room enough for `new_tracer`."""
    cdef size_t one = sizeof(Tracer) + list_bytes(tree) + WALKERS * stack_size_for(tree) * 8 + 192
    one += 5 * FENCE  # for its three parts, and for those that are carved beside it
    if tree.kinds >> INSTANCE & 1:
        return 2 * one + sizeof(Wave) + WAVE_ROOM * sizeof(void*) + 128
    return one


cdef inline Tracer* carve_tracer(const Tree* tree, Watch* watch, char** room) noexcept nogil:
    cdef Tracer* tracer = <Tracer*>carve(room, sizeof(Tracer))
    cdef int i, stack_size = stack_size_for(tree)
    cdef uint32_t* stacks = <uint32_t*>carve(room, WALKERS * stack_size * 8)
    tracer.lists = <uint32_t*>carve(room, list_bytes(tree))
    tracer.tree = tree
    tracer.kinds = tree.kinds
    tracer.prefetching = tree.large
    tracer.job_count = tracer.hit_count = 0
    tracer.stack_size = stack_size
    tracer.watch = watch
    tracer.steps_left = STEPS_BETWEEN_LOOKS
    tracer.below = NULL
    tracer.visit_instances = search_instances
    for i in range(WALKERS):
        stacks[2 * i * stack_size] = FINISHED
        tracer.walkers[i].bottom = stacks + 2 * i * stack_size + 1
    memset(record_at(tracer, DEAD_RAY), 0, sizeof(Record))
    record_at(tracer, DEAD_RAY).t = -INF
    return tracer


cdef inline Tracer* new_tracer(const Tree* tree, Watch* watch, char** room) noexcept nogil:
    cdef Tracer* tracer = carve_tracer(tree, watch, room)
    if tree.kinds >> INSTANCE & 1:
        tracer.below = carve_tracer(tree, watch, room)
        tracer.below.trees = <const Tree**>carve(room, WAVE_ROOM * sizeof(void*))
        tracer.below_wave = <Wave*>carve(room, sizeof(Wave))
    return tracer
