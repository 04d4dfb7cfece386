"""Guards the far end of a segment as the intersection tests guard its start.

A guarded ray ignores a surface that it ends on, so two surface points see each other from either
side. Stopping a little short is not enough for a segment that arrives at a grazing angle. So each
hit is checked afterward, and the few rays that hit the surface they end on are traced again.
"""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.traverse.batch cimport RayBatch, has_hit, load_bits, load_vectors, store_bits
from crt.kernel.bvh.traverse.trace cimport trace
from crt.kernel.bvh.traverse.tracer cimport Tracer
from crt.kernel.geometry.leaf cimport HitPrimitives
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.queries.staging cimport QueryBatch
from crt.kernel.shading.interaction cimport SurfaceInteraction, find_hit_primitives, find_surface
from crt.kernel.util.math cimport INF, ROUNDING, ceil_div, first_lanes, max_abs
from crt.simd.lanes cimport (
    LANES, Floats, Mask, absolute, bits, load, select, splat, store, zero_unless,
)
from crt.simd.vector cimport Vectors, along, length, subtract

cdef enum:
    # A hit before the last 1/16 of a segment counts. Were it on the surface where the segment ends,
    # then the start would be within a few rounding errors of that surface too.
    GUARDED_PART = 16


cdef inline Vectors end_points(const QueryBatch* batch, int at) noexcept nogil:
    cdef Vectors origin = load_vectors(&batch.rays.origin, at)
    return along(origin, load_vectors(&batch.rays.direction, at), load(batch.end + at))


cdef inline Floats segment_lengths(const QueryBatch* batch, int at) noexcept nogil:
    """From the user's own origin, which staging may have moved."""
    return absolute(load(batch.end + at) + load(batch.advance + at) / load(batch.unit + at))


cdef inline Floats end_epsilon(const QueryBatch* batch, int at) noexcept nogil:
    return (max_abs(end_points(batch, at)) + segment_lengths(batch, at) * 0.25) * ROUNDING


cdef inline Mask hits_at_end(
    const Bvh* bvh, const QueryBatch* batch, int at, Mask lanes, bint any_hit
) noexcept nogil:
    """Which of some lanes' hits are where the segment ends.

    With `any_hit` their distances are unknown, so this gives all that may be.
    """
    cdef const RayBatch* rays = &batch.rays
    cdef uint32_t[LANES] slots
    lanes = lanes & has_hit(rays, at) & (load(batch.end + at) < INF)
    if not any_hit:
        lanes = lanes & (
            (load(batch.end + at) - load(rays.t + at)) * GUARDED_PART < segment_lengths(batch, at)
        )
    if not bits(lanes):
        return lanes
    store_bits(slots, zero_unless(lanes, load_bits(rays.slot + at)))
    cdef Floats t = splat(-INF) if any_hit else load(rays.t + at)
    return ends_at_hits(bvh, batch, at, lanes, slots, rays.inner_slot + at, t)


cdef inline Mask ends_at_hits(
    const Bvh* bvh, const QueryBatch* batch, int at, Mask lanes, const uint32_t* slots,
    const uint32_t* inner_slots, Floats t,
) noexcept nogil:
    """As `hits_at_end`, for given hits. A `t` of minus infinity is unknown."""
    cdef HitPrimitives hits
    cdef SurfaceInteraction at_end, at_hit
    cdef Vectors end = end_points(batch, at), direction = load_vectors(&batch.rays.direction, at)
    find_hit_primitives(&hits, bvh, slots, inner_slots)
    find_surface(&at_end, &hits, end, direction)
    lanes = lanes & (length(subtract(at_end.point, end)) <= at_end.error + end_epsilon(batch, at))
    if not bits(lanes & (t > -INF)):
        return lanes
    # A segment that ends on the far side of a round shape is still blocked by its near side.
    find_surface(
        &at_hit, &hits, along(load_vectors(&batch.rays.origin, at), direction, t), direction
    )
    return lanes & ~((at_end.front ^ at_hit.front) & (t > -INF))


cdef inline void trace_segments(Tracer* tracer, QueryBatch* batch, bint any_hit) noexcept nogil:
    """As `trace` for guarded rays, and guarded at the far end too."""
    cdef RayBatch* rays = &batch.rays
    cdef Floats end
    cdef Mask active, again
    cdef uint32_t pending = 0
    cdef int block, at
    for block in range(ceil_div(rays.count, LANES)):
        at = block * LANES
        store(batch.end + at, load(rays.t + at))
        pending |= bits(first_lanes(rays.count - at) & (load(rays.t + at) < INF))
    if not pending:
        trace(tracer, rays, any_hit, True)
        return
    for block in range(ceil_div(rays.count, LANES)):
        at = block * LANES
        store(rays.t + at, guarded_end(batch, at))
        store(batch.pending + at, zero_unless(first_lanes(rays.count - at), splat(1)))
    while pending:
        trace(tracer, rays, any_hit, True)
        pending = 0
        for block in range(ceil_div(rays.count, LANES)):
            at = block * LANES
            active = load(batch.pending + at) > 0
            again = hits_at_end(tracer.bvh, batch, at, active, any_hit)
            keep_where(active, batch.kept[0] + at, rays.t + at)
            keep_where(active, batch.kept[1] + at, <float*>rays.slot + at)
            keep_where(active, batch.kept[2] + at, <float*>rays.inner_slot + at)
            if not any_hit:
                end = load(rays.t + at)
                end = end + absolute(end) * (ROUNDING / 4)
                store(rays.t_min + at, select(again, end, load(rays.t_min + at)))
            store(rays.t + at, select(again, guarded_end(batch, at), splat(-INF)))
            store(batch.pending + at, zero_unless(again, splat(1)))
            pending |= bits(again)
        any_hit = False
    for block in range(ceil_div(rays.count, LANES)):
        at = block * LANES
        store(rays.t + at, load(batch.kept[0] + at))
        store_bits(rays.slot + at, load(batch.kept[1] + at))
        store_bits(rays.inner_slot + at, load(batch.kept[2] + at))


cdef inline Floats guarded_end(const QueryBatch* batch, int at) noexcept nogil:
    """Where the search stops: short enough of the end to miss most surfaces that lie there."""
    cdef Floats end = load(batch.end + at), epsilon = end_epsilon(batch, at)
    return select(epsilon < INF, end - epsilon, end)


cdef inline void keep_where(Mask lanes, float* kept, const float* found) noexcept nogil:
    store(kept, select(lanes, load(found), load(kept)))
