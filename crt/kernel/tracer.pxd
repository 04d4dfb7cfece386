"""One thread's traversal state, and the record that it keeps for each ray."""
from libc.stdint cimport uint32_t

from crt.kernel.maths cimport INF, ROUNDING
from crt.kernel.model cimport NOTHING, Tree, id_at
from crt.kernel.watch cimport Watch, is_interrupted
from crt.kernel.wave cimport WAVE_ROOM, Wave
from crt.simd.lanes cimport Floats, Mask
from crt.simd.rows cimport WIDTH, Row, RowMask

cdef enum:
    WALKERS = 24  # rays in flight; more would push each other out of the first-level cache
    ENOUGH_JOBS = 512  # to keep the walkers busy; run soon, their hits shorten later streams
    STEPS_BETWEEN_LOOKS = 256  # for Ctrl-C; a step takes at most a millisecond
    RECORD_SIZE = 16  # floats. Lists name a ray by the offset of its record.
    DEAD_RAY = WAVE_ROOM * RECORD_SIZE  # hits nothing, so it pads lists to whole vectors


cdef struct Record:
    # One cache line, in four quads. A plane's distance is plane * inverse - shift.
    float inverse_x, inverse_y, t
    uint32_t slot
    float shift[3]
    float inverse_z
    float origin[3]
    float skin
    float direction[3]
    float t_min


cdef enum:
    # Places among a Record's floats.
    RECORD_T = 2
    RECORD_ORIGIN = 8
    RECORD_SKIN = 11
    RECORD_DIRECTION = 12
    RECORD_T_MIN = 15


cdef struct Job:
    # A subtree that one ray has yet to search.
    uint32_t ray, reference


cdef struct Walker:
    Record* record
    const float* nodes
    const float* leaves
    uint32_t* top  # past the stack of references; their distances lie `stack_size` further on
    uint32_t* bottom
    uint32_t reference
    int octant
    int near[3]  # the offset in a node of the planes that the ray meets first


cdef struct Tracer


ctypedef void (*InstanceVisitor)(Tracer*, const Job*, int count) noexcept nogil


cdef struct Tracer:
    Record records[WAVE_ROOM + 1]
    # Three near planes and three far ones for each box that a stream is being dealt to. They are
    # kept off the stack, which is small on some threads, because streams recurse.
    Floats planes[6 * WIDTH]
    uint32_t inners[WAVE_ROOM]
    const Tree* tree
    const Tree** trees  # one for each ray, where `tree` is NULL
    uint32_t kinds
    bint any_hit, guarded, prefetching
    Job jobs[ENOUGH_JOBS + WAVE_ROOM]
    int job_count
    uint32_t hit_count  # tells streams when a list is worth thinning
    Walker walkers[WALKERS]
    int stack_size
    uint32_t* lists  # room for a list of rays for each lane of a node, on every level
    Watch* watch
    int steps_left  # before the next look at it
    # Instances are searched by a second tracer, through a pointer because the two recurse.
    InstanceVisitor visit_instances
    Tracer* below
    Wave* below_wave


cdef inline Record* record_at(Tracer* tracer, uint32_t ray) noexcept nogil:
    return <Record*>(<float*>tracer.records + ray)


cdef inline bint must_stop(Tracer* tracer) noexcept nogil:
    """Count a step of a search. Among millions of overlapping shapes, one can take minutes."""
    if tracer.steps_left:
        tracer.steps_left -= 1
    elif is_interrupted(tracer.watch):
        return True
    else:
        tracer.steps_left = STEPS_BETWEEN_LOOKS
    return False


cdef inline float box_slack() noexcept nogil:
    """Stretches the distance at which a ray leaves a box, so that rounding loses no hit."""
    return 1 + 2 * ROUNDING


cdef inline Mask meets_boxes(Floats near, Floats far) noexcept nogil:
    return near <= far * box_slack()


cdef inline RowMask meets_children(Row near, Row far) noexcept nogil:
    return near <= far * box_slack()


cdef inline bint wins(
    const Record* record, const float* leaves, float t, uint32_t slot
) noexcept nogil:
    """Whether a hit beats the ray's best. Ties go to the lowest id, whatever the search order."""
    if t != record.t:
        return t < record.t
    return record.slot != NOTHING and id_at(leaves, slot) < id_at(leaves, record.slot)


cdef inline void record_hit(
    const Tracer* tracer, Record* record, float t, uint32_t slot
) noexcept nogil:
    """Where any hit will do, a distance of minus infinity ends the ray's search."""
    record.t = -INF if tracer.any_hit else t
    record.slot = slot
