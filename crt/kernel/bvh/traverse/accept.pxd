"""The one place where a traversal accepts a hit.

The closest hit wins. Of hits at exactly the same distance the lowest id wins, so the result does
not depend on the order of the search.
"""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.traverse.tracer cimport STATE_SIZE, RayState, Tracer, state_of
from crt.kernel.geometry.leaf cimport NOTHING, id_at
from crt.kernel.util.math cimport INF, pop_lowest
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, bits, gather_columns, popcount, scatter_columns, select, splat,
    store,
)


cdef inline bint is_closer(
    const RayState* state, const float* leaves, float t, uint32_t slot
) noexcept nogil:
    """Whether a hit beats the best that the ray has found so far."""
    if t != state.t:
        return t < state.t
    return state.slot != NOTHING and id_at(leaves, slot) < id_at(leaves, state.slot)


cdef inline void record_hit(
    const Tracer* tracer, RayState* state, float t, uint32_t slot
) noexcept nogil:
    """Where any hit will do, a distance of minus infinity ends the ray's search."""
    state.t = -INF if tracer.any_hit else t
    state.slot = slot


cdef inline void accept_hit(
    const Tracer* tracer, RayState* state, const float* leaves, float t, uint32_t slot
) noexcept nogil:
    """Offer a hit to one ray."""
    if is_closer(state, leaves, t, slot):
        record_hit(tracer, state, t, slot)


cdef inline void accept_instance_hit(
    Tracer* tracer, uint32_t ray, float t, uint32_t slot, uint32_t inner_slot
) noexcept nogil:
    """Offer a hit from inside an instance.

    The search there kept to the ray's limit, but converting `t` back may have rounded past it.
    """
    cdef RayState* state = state_of(tracer, ray)
    if state.slot == NOTHING or is_closer(state, tracer.bvh.leaves, t, slot):
        record_hit(tracer, state, min(t, state.t), slot)
        tracer.inner_slots[ray // STATE_SIZE] = inner_slot


cdef inline void settle_ties(
    Tracer* tracer, const uint32_t* ray_ids, uint32_t tied, Floats t, Floats slots
) noexcept nogil:
    cdef float[LANES] distances
    cdef uint32_t[LANES] challengers
    cdef RayState* state
    cdef int lane
    store(distances, t)
    store(<float*>challengers, slots)
    while tied:
        lane = pop_lowest(&tied)
        state = state_of(tracer, ray_ids[lane])
        accept_hit(tracer, state, tracer.bvh.leaves, distances[lane], challengers[lane])


cdef inline void accept_hits(
    Tracer* tracer, const uint32_t* ray_ids, Floats t, Floats slots
) noexcept nogil:
    """Offer a hit to the ray in each lane. A `t` of infinity is a miss."""
    cdef Columns best = gather_columns(<float*>tracer.states, ray_ids)  # z is `t`, and w `slot`
    cdef uint32_t tied = bits((t == best.z) & (t < INF))
    cdef Mask closer = t < best.z
    best.z = select(closer, splat(-INF) if tracer.any_hit else t, best.z)
    best.w = select(closer, slots, best.w)
    scatter_columns(<float*>tracer.states, ray_ids, best)
    tracer.hit_count += popcount(bits(closer))
    if tied:
        settle_ties(tracer, ray_ids, tied, t, slots)
