"""One thread's state while it traces a batch of rays."""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.traverse.batch cimport BATCH_CAPACITY, RayBatch
from crt.kernel.bvh.traverse.crossings cimport Layers
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.records cimport INSTANCE
from crt.kernel.util.interrupts cimport InterruptState, is_interrupted
from crt.kernel.util.math cimport ROUNDING, has_bit, xyz
from crt.simd.integer_order cimport below_by_ulps, row_below_by_ulps
from crt.simd.lanes cimport Columns, Floats, Mask, as_floats, gather_columns, lane_numbers, to_uints
from crt.simd.rows cimport WIDTH, Row, RowMask, splat_rows
from crt.simd.vector cimport Vectors, vector

cdef enum:
    RAYS_IN_FLIGHT = 24  # single rays at a time; more would overflow the first-level cache
    # Deferred rays are traced once there are this many, so that their hits shorten later streams.
    ENOUGH_DEFERRED = 512
    STEPS_BETWEEN_CHECKS = 256  # for Ctrl-C; a step takes at most a millisecond
    BOX_SLACK_ULPS = 33  # more than `box_slack` adds to any distance
    STATE_SIZE = 16  # floats in a RayState. A ray's id is the offset of its state, in floats.
    DEAD_RAY = BATCH_CAPACITY * STATE_SIZE  # the id of a ray that hits nothing, to pad lists with


cdef struct RayState:
    # It fills one cache line, and is read four floats at a time. The distance to an axis-aligned
    # plane is plane * inverse - shift.
    float inverse_x, inverse_y, t
    uint32_t slot
    float shift[3]
    float inverse_z
    float origin[3]
    float origin_epsilon
    float direction[3]
    float t_min


cdef enum:
    # The offsets of a RayState's fields, in floats.
    STATE_T = 2
    STATE_SHIFT = 4
    STATE_ORIGIN = 8
    STATE_ORIGIN_EPSILON = 11
    STATE_DIRECTION = 12
    STATE_T_MIN = 15


cdef struct DeferredRay:
    # A subtree that one ray has yet to search.
    uint32_t ray, reference


cdef struct SingleRay:
    # A ray that traverses on its own, with its own stack.
    RayState* state
    const float* nodes
    const float* leaves
    uint32_t* top  # past the stack of references, whose distances lie `stack_size` further on
    uint32_t* bottom
    uint32_t reference  # what it visits next
    uint32_t octant
    uint32_t near[3]  # for each axis, the offset from a node's low planes to those it meets first


cdef struct Tracer


ctypedef void (*LeafSearch)(Tracer*, const DeferredRay*, int count) noexcept nogil


cdef struct Tracer:
    RayState states[BATCH_CAPACITY + 1]
    # Three near planes and three far ones for each box that a stream is tested against. They are
    # kept here because streams recurse, and some threads have small stacks.
    Floats planes[6 * WIDTH]
    uint32_t inner_slots[BATCH_CAPACITY]
    const Bvh* bvh
    const Bvh** bvhs  # one for each ray, where `bvh` is NULL
    uint32_t kinds
    bint any_hit, guarded, prefetching
    DeferredRay deferred[ENOUGH_DEFERRED + BATCH_CAPACITY]
    int deferred_count
    uint32_t hit_count  # tells a stream when its list is worth testing against a box again
    SingleRay singles[RAYS_IN_FLIGHT]
    int stack_size
    uint32_t* lists  # room for a list of rays for each child of a node, on every level
    InterruptState* interrupts
    int steps_left  # before the next check for Ctrl-C
    # Instances, and the kinds of primitive that rays may pass through, have searches of their own.
    # The calls go through pointers, as Cython's headers cannot import each other.
    uint32_t layered_kinds
    LeafSearch visit_instances, visit_layers
    Layers* layers
    # A second tracer searches instances.
    Tracer* below
    RayBatch* below_rays
    # In that second tracer: the first one and, for each ray, the instance that it entered and its
    # distances in the prototype's space over those in the scene's.
    Tracer* above
    const DeferredRay* entered
    const float* stretch


cdef inline RayState* state_of(Tracer* tracer, uint32_t ray) noexcept nogil:
    return <RayState*>(<float*>tracer.states + ray)


cdef inline Floats ray_ids_from(int at) noexcept nogil:
    return as_floats(to_uints((lane_numbers() + at) * STATE_SIZE))


cdef inline Rays gather_rays(const Tracer* tracer, const uint32_t* ray_ids) noexcept nogil:
    """Load the rays with these ids into lanes."""
    cdef Columns start = gather_columns(<const float*>tracer.states + STATE_ORIGIN, ray_ids)
    cdef Columns heading = gather_columns(<const float*>tracer.states + STATE_DIRECTION, ray_ids)
    return Rays(xyz(start), xyz(heading), heading.w, start.w, tracer.guarded)


cdef inline Vectors splat_row_vectors(const float** sources, int offset) noexcept nogil:
    return vector(
        splat_rows(sources, offset),
        splat_rows(sources, offset + 1),
        splat_rows(sources, offset + 2),
    )


cdef inline Rays rays_by_row(const float** states, bint guarded) noexcept nogil:
    """Load one ray into each row of lanes."""
    return Rays(
        splat_row_vectors(states, STATE_ORIGIN), splat_row_vectors(states, STATE_DIRECTION),
        splat_rows(states, STATE_T_MIN), splat_rows(states, STATE_ORIGIN_EPSILON), guarded,
    )


cdef inline LeafSearch own_search(const Tracer* tracer, int kind) noexcept nogil:
    """The search for leaves of this kind, or NULL if the usual one serves."""
    if kind == INSTANCE:
        return tracer.visit_instances
    return tracer.visit_layers if has_bit(tracer.layered_kinds, kind) else NULL


cdef inline bint must_stop(Tracer* tracer) noexcept nogil:
    """Count one step of a search, and say whether Ctrl-C has ended it.

    Among millions of overlapping shapes, a single batch can take minutes.
    """
    if tracer.steps_left:
        tracer.steps_left -= 1
    elif is_interrupted(tracer.interrupts):
        return True
    else:
        tracer.steps_left = STEPS_BETWEEN_CHECKS
    return False


cdef inline float box_slack() noexcept nogil:
    """The factor that stretches the distance to a box's exit, so that rounding loses no hit."""
    return 1 + 2 * ROUNDING


cdef inline Mask meets_boxes(Floats near, Floats far) noexcept nogil:
    """Whether rays enter boxes before they leave them. `near` must not be negative."""
    return below_by_ulps(near, far, BOX_SLACK_ULPS)


cdef inline RowMask meets_children(Row near, Row far) noexcept nogil:
    return row_below_by_ulps(near, far, BOX_SLACK_ULPS)
