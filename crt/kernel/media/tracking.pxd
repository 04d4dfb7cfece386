"""Delta and ratio tracking, for LIT volumes (Novak et al. 2018).

Rays cross the bricks in turn, and collide at the rate of each brick's majorant. Each collision
takes a share of the ray's transmittance: the opacity there over that majorant. A ray ends once that
falls below a random cutoff. One stratified cutoff has less noise than a choice at each collision.
"""
from crt.kernel.media.grid cimport (
    GridRays, Segments, Volume, brick_majorant, next_span, row_at, span_length, to_grid_space,
    transfer,
)
from crt.kernel.sampling.sobol cimport SEED_STEP, Pair, mix_bits, to_unit
from crt.kernel.util.math cimport INF, grey, select_vectors, splat_bits, xyz
from crt.simd.lanes cimport (
    Columns, Floats, Mask, Uints, as_uints, bits, logarithm, minimum, select, splat, zero_unless,
)
from crt.simd.vector cimport Vectors, along

cdef extern from *:
    # No cell is denser than this optical depth, which is opaque. It bounds the work for a ray.
    const float DENSEST_CELL "256.0f"
    const float RATIO_FLOOR "0.2f"  # ratio tracking plays Russian roulette below this


cdef struct Tracker:
    Floats depth  # the majorant's optical depth that is left before the next collision
    Uints seed  # of the later ones
    Floats cutoff
    Floats transmittance  # 0 once a ray has ended
    Floats t  # where it ended
    Vectors albedo  # there


cdef inline Floats free_flight(Floats u) noexcept nogil:
    return -logarithm(1 - u)


cdef inline Tracker new_tracker(Pair random, Uints seed, float floor) noexcept nogil:
    """With a `floor` of 1 this is delta tracking, and a ray's end is a real collision.

    With a lower one it is ratio tracking, and a ray that goes on has at least that transmittance.
    """
    return Tracker(
        free_flight(random.u), seed, random.v * floor, splat(1), splat(INF), grey(splat(0))
    )


cdef inline void collide(Tracker* tracker, Mask lanes, Columns color, Floats share) noexcept nogil:
    """Take a share of the transmittance, and draw the depth to the next collision."""
    cdef Floats passed = select(lanes, tracker.transmittance * (1 - share), tracker.transmittance)
    cdef Mask ends = lanes & (passed <= tracker.cutoff)
    tracker.transmittance = zero_unless(~ends, passed)
    tracker.albedo = select_vectors(ends, xyz(color), tracker.albedo)
    tracker.depth = select(lanes, free_flight(to_unit(mix_bits(tracker.seed))), tracker.depth)
    tracker.seed = tracker.seed + as_uints(zero_unless(lanes, splat_bits(SEED_STEP)))


cdef inline Floats track_span(
    Tracker* result, const Volume* volume, const GridRays* rays, Floats length
) noexcept nogil:
    """Follow rays through a span. Returns how far in it each one got."""
    cdef Tracker tracker = result[0]
    cdef Floats t = splat(0), densest = DENSEST_CELL / rays.cell, leave, majorant, needed, row
    cdef Mask lanes = (length > 0) & (tracker.transmittance > 0), colliding
    cdef Columns color
    while bits(lanes):
        majorant = minimum(brick_majorant(volume, rays, t, &leave) * volume.density, densest)
        leave = minimum(leave, length)
        needed = majorant * (leave - t)
        colliding = lanes & (tracker.depth < needed)
        t = select(colliding, t + tracker.depth / majorant, select(lanes, leave, t))
        tracker.depth = tracker.depth - zero_unless(lanes, needed)
        if bits(colliding):
            row = row_at(volume, along(rays.origin, rays.direction, t), colliding)
            color = transfer(volume, row)
            collide(&tracker, colliding, color, color.w * volume.density / majorant)
        lanes = lanes & (t < length) & (tracker.transmittance > 0)
    result[0] = tracker
    return t


cdef inline void track(Tracker* tracker, const Volume* volume, const Segments* rays) noexcept nogil:
    """Follow rays through a volume."""
    cdef Floats t = rays.start, stop, reached
    cdef GridRays grid
    cdef Mask inside
    while bits(t < rays.end):
        stop = rays.end
        inside = next_span(volume, rays, t, &stop) & (tracker.transmittance > 0)
        if bits(inside):
            grid = to_grid_space(volume, rays, t)
            reached = span_length(volume, &grid, inside, t, stop)
            reached = track_span(tracker, volume, &grid, reached)
            tracker.t = select(inside & (tracker.transmittance == 0), t + reached, tracker.t)
        t = select(tracker.transmittance > 0, stop, rays.end)
