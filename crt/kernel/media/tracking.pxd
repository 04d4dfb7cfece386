"""Delta and ratio tracking, for LIT volumes (Novak et al. 2018).

Rays cross the bricks in turn, and collide at the rate of each brick's majorant. A collision is real
with the chance that the opacity there bears to that majorant.
"""
from crt.kernel.media.grid cimport (
    GridRays, Segments, Volume, brick_majorant, next_span, row_at, span_length, to_grid_space,
    transfer,
)
from crt.kernel.sampling.sobol cimport SEED_STEP, Pair, mix_bits, to_unit
from crt.kernel.util.math cimport INF, grey, select_vectors, splat_bits, xyz
from crt.simd.lanes cimport (
    Columns, Floats, Mask, Uints, as_uints, bits, logarithm, maximum, minimum, select, splat,
    zero_unless,
)
from crt.simd.vector cimport Vectors, along

cdef extern from *:
    # No cell is denser than this optical depth, which is opaque. It bounds the work for a ray.
    const float DENSEST_CELL "256.0f"
    const float RATIO_FLOOR "0.2f"  # ratio tracking plays Russian roulette below this


cdef struct Tracker:
    Floats depth  # the majorant's optical depth that is left before the next collision
    Floats u  # a random number, for that collision
    Uints seed  # of later ones
    Floats transmittance  # 0 once a ray has ended
    Floats t  # where it ended
    Vectors albedo  # there


cdef inline Floats free_flight(Floats u) noexcept nogil:
    return -logarithm(1 - u)


cdef inline Tracker new_tracker(Pair random, Uints seed) noexcept nogil:
    return Tracker(free_flight(random.u), random.v, seed, splat(1), splat(INF), grey(splat(0)))


cdef inline void collide(
    Tracker* tracker, Mask lanes, Columns color, Floats real, float floor
) noexcept nogil:
    """Apply collisions that are real with some chance, and draw the numbers for the next ones."""
    cdef Floats passed = tracker.transmittance * (1 - real)
    cdef Mask ends = lanes & (passed <= tracker.u * floor)
    cdef Uints word = mix_bits(tracker.seed)
    tracker.transmittance = zero_unless(
        ~ends, select(lanes, maximum(passed, splat(floor)), tracker.transmittance)
    )
    tracker.albedo = select_vectors(ends, xyz(color), tracker.albedo)
    tracker.depth = select(lanes, free_flight(to_unit(word)), tracker.depth)
    tracker.u = select(lanes, to_unit(mix_bits(word + SEED_STEP)), tracker.u)
    tracker.seed = tracker.seed + as_uints(zero_unless(lanes, splat_bits(SEED_STEP)))


cdef inline Floats track_span(
    Tracker* result, const Volume* volume, const GridRays* rays, Floats length, float floor
) noexcept nogil:
    """Follow rays through a span. Returns how far in it each one got."""
    cdef Tracker tracker = result[0]
    cdef Floats t = splat(0), densest = DENSEST_CELL / rays.cell, leave, majorant, needed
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
            color = transfer(volume, row_at(volume, along(rays.origin, rays.direction, t), colliding))
            collide(&tracker, colliding, color, color.w * volume.density / majorant, floor)
        lanes = lanes & (t < length) & (tracker.transmittance > 0)
    result[0] = tracker
    return t


cdef inline void track(
    Tracker* tracker, const Volume* volume, const Segments* rays, float floor
) noexcept nogil:
    """Follow rays through a volume.

    With a `floor` of 1 this is delta tracking: a ray either ends at a real collision or passes
    whole. With a lower one it is ratio tracking, and estimates the transmittance.
    """
    cdef Floats t = rays.start, stop, reached
    cdef GridRays grid
    cdef Mask inside
    while bits(t < rays.end):
        stop = rays.end
        inside = next_span(volume, rays, t, &stop) & (tracker.transmittance > 0)
        if bits(inside):
            grid = to_grid_space(volume, rays, t)
            reached = track_span(
                tracker, volume, &grid, span_length(volume, &grid, inside, t, stop), floor
            )
            tracker.t = select(inside & (tracker.transmittance == 0), t + reached, tracker.t)
        t = select(tracker.transmittance > 0, stop, rays.end)
