"""Ray marching, for the volumes that show their own colour: GLOW and MAX.

Rays are cut into spans, in each of which the same volumes are present. A span is sampled at equal
steps, all shifted by one random share of a step. Skipping bricks leaves out only samples that would
add nothing, so a ray's result does not depend on the other lanes.
"""
from crt.kernel.media.grid cimport (
    GridRays, Segments, Volume, brick_majorant, next_span, row_at, span_length, to_grid_space,
    transfer,
)
from crt.kernel.records cimport GLOW, LIT, MAX
from crt.kernel.util.math cimport INF, grey, xyz
from crt.simd.lanes cimport (
    Columns, Floats, Mask, bits, exponential, maximum, minimum, round_down, select, splat,
    zero_unless,
)
from crt.simd.vector cimport Vectors, along, scale

cdef extern from *:
    const float FAINTEST_GLOW "0.001f"  # below this transmittance, a ray's next sample ends it
    # With random shifts, steps in a thin volume grow up to twice as long, or to this optical depth.
    const float THIN_STEP "0.1f"
    const float MAX_STEP_SHARE "0.25f"  # MAX takes shorter steps, so that it finds narrow peaks

cdef enum:
    MAX_VOLUMES = 256
    STEPS_BETWEEN_SKIPS = 4


cdef struct Glow:
    Vectors light
    Floats transmittance


cdef struct Presence:
    # A volume in the span that is being marched.
    GridRays rays
    Mask inside
    const Volume* volume


cdef struct Peak:
    # The greatest value of a MAX volume, which shows like a see-through surface in its place.
    Columns color
    Floats t


cdef struct Marcher:
    bint jittered  # whether a pixel has several samples, which may then differ at random
    Presence present[MAX_VOLUMES]
    Peak peaks[MAX_VOLUMES]


cdef inline Floats step_count(Floats length, Floats step) noexcept nogil:
    return zero_unless(length > 0, -round_down(-length / step))


cdef inline void composite(Glow* glow, Vectors color, Floats opacity) noexcept nogil:
    glow.light = along(glow.light, color, glow.transmittance * opacity)
    glow.transmittance = glow.transmittance * (1 - opacity)


cdef inline Floats first_step_from(Floats t, Floats step, Floats shift) noexcept nogil:
    """The number of the first sample that is not before `t`."""
    return -round_down(shift - t / step)


cdef inline Floats next_visible(const Presence* present, int count, Floats t) noexcept nogil:
    """How far rays can go from `t` before they may meet anything that shows."""
    cdef Floats nearest = splat(INF), leave, majorant
    cdef int i
    for i in range(count):
        majorant = brick_majorant(present[i].volume, &present[i].rays, t, &leave)
        nearest = select(
            present[i].inside, minimum(nearest, select(majorant > 0, t, leave)), nearest
        )
    return nearest


cdef inline void add_step(
    Glow* glow, const Presence* present, int count, Mask lanes, Floats t, Floats step
) noexcept nogil:
    """Take one sample of all volumes that are present, which stands for a step's length."""
    cdef Vectors emission = grey(splat(0)), point
    cdef Floats depth = splat(0), own
    cdef Columns color
    cdef const Volume* volume
    cdef Mask inside
    cdef int i
    for i in range(count):
        volume = present[i].volume
        inside = lanes & present[i].inside
        point = along(present[i].rays.origin, present[i].rays.direction, t)
        color = transfer(volume, row_at(volume, point, inside))
        own = zero_unless(inside, minimum(color.w * volume.density * step, splat(1e30)))
        emission = along(emission, xyz(color), own)
        depth = depth + own
    cdef Floats opacity = 1 - exponential(-minimum(depth, splat(20)))
    opacity = select((glow.transmittance < FAINTEST_GLOW) & (depth > 0), splat(1), opacity)
    composite(glow, scale(emission, 1 / maximum(depth, splat(1e-30))), opacity)


cdef inline void march_span(
    Glow* result, const Presence* present, int count, Floats length, Floats step, Floats shift
) noexcept nogil:
    cdef Floats steps = step_count(length, step), taken = splat(0), t, visible, skipped
    cdef Glow glow = result[0]
    cdef Mask lanes
    cdef int _i
    step = length / steps
    while True:
        lanes = (taken < steps) & (glow.transmittance > 0)
        if not bits(lanes):
            break
        t = (taken + shift) * step
        visible = next_visible(present, count, t)
        skipped = maximum(first_step_from(visible, step, shift), taken + 1)
        taken = select(visible > t, skipped, taken)
        if not bits(lanes & ~(visible > t)):
            continue
        for _i in range(STEPS_BETWEEN_SKIPS):
            add_step(&glow, present, count, taken < steps, (taken + shift) * step, step)
            taken = taken + 1
    result[0] = glow


cdef inline void climb_span(
    const Volume* volume, const GridRays* rays, Floats length, Floats shift, Floats* best,
    Floats* best_t,
) noexcept nogil:
    """Raise `best` to the greatest row in a span, and set `best_t` to its distance in the span."""
    cdef Floats steps = step_count(length, rays.cell * (volume.step * MAX_STEP_SHARE))
    cdef Floats step = length / steps, taken = splat(0), t, leave, row
    cdef Mask lanes, hopeful
    while bits(taken < steps):
        lanes = taken < steps
        row = brick_majorant(volume, rays, (taken + shift) * step, &leave)
        hopeful = lanes & (row > 0) & (row > best[0])
        leave = minimum(maximum(first_step_from(leave, step, shift), taken + 1), steps)
        while bits(hopeful):
            t = (taken + shift) * step
            row = row_at(volume, along(rays.origin, rays.direction, t), hopeful)
            best_t[0] = select(hopeful & (row > best[0]), t, best_t[0])
            best[0] = select(hopeful & (row > best[0]), row, best[0])
            taken = taken + 1
            hopeful = hopeful & (taken < leave)
        taken = select(lanes, leave, steps)


cdef inline Peak find_peak(const Volume* volume, const Segments* rays, Floats shift) noexcept nogil:
    cdef Floats t = rays.start, best = splat(-INF), stop, found
    cdef GridRays grid
    cdef Mask inside
    cdef Peak peak
    peak.t = splat(INF)
    while bits(t < rays.end):
        stop = rays.end
        inside = next_span(volume, rays, t, &stop)
        if bits(inside):
            grid = to_grid_space(volume, rays, t)
            found = splat(-1)
            climb_span(
                volume, &grid, span_length(volume, &grid, inside, t, stop), shift, &best, &found
            )
            peak.t = select(found >= 0, minimum(t + found, stop), peak.t)
        t = stop
    peak.color = transfer(volume, best)
    return peak


cdef inline Floats march_next_span(
    Marcher* marcher, Glow* glow, const Volume* volumes, int count, bint lit_too,
    const Segments* rays, Floats t, Floats stop, Floats shift,
) noexcept nogil:
    """March from `t` until a volume starts or ends, or until `stop`. Returns how far it got."""
    cdef Presence* present
    cdef Floats step = splat(INF), length = splat(0), own
    cdef Mask finest
    cdef int i, present_count = 0
    for i in range(count):
        if volumes[i].mode == GLOW or (lit_too and volumes[i].mode == LIT):
            present = &marcher.present[present_count]
            present.volume = volumes + i
            present.inside = next_span(volumes + i, rays, t, &stop)
            present_count += bits(present.inside) != 0
    for i in range(present_count):
        present = &marcher.present[i]
        present.rays = to_grid_space(present.volume, rays, t)
        own = present.rays.cell * present.volume.step
        if marcher.jittered:
            own = minimum(maximum(splat(THIN_STEP / present.volume.density), own), own * 2)
        finest = present.inside & (own < step)
        step = select(finest, own, step)
        length = select(finest, span_length(present.volume, &present.rays, finest, t, stop), length)
    if present_count == 1:  # A constant count gives the usual case a loop of its own.
        march_span(glow, marcher.present, 1, length, step, shift)
    elif present_count:
        march_span(glow, marcher.present, present_count, length, step, shift)
    return stop


cdef inline Glow march(
    Marcher* marcher, const Volume* volumes, int count, bint lit_too, const Segments* rays,
    Floats shift,
) noexcept nogil:
    """The light that volumes add along rays, and the transmittance through them.

    With `lit_too`, LIT volumes glow like the rest. `shift` is a random number.
    """
    cdef Glow glow = Glow(grey(splat(0)), splat(1))
    cdef Floats t = rays.start, stop
    cdef Peak* peak
    cdef Mask reached
    cdef int i, peak_count = 0
    for i in range(count):
        if volumes[i].mode == MAX:
            marcher.peaks[peak_count] = find_peak(volumes + i, rays, shift)
            peak_count += bits(marcher.peaks[peak_count].t < INF) != 0
    while bits(t < rays.end):
        stop = rays.end
        for i in range(peak_count):
            stop = minimum(stop, marcher.peaks[i].t)
        t = march_next_span(marcher, &glow, volumes, count, lit_too, rays, t, stop, shift)
        for i in range(peak_count):
            peak = &marcher.peaks[i]
            reached = (peak.t <= t) & (peak.t < INF)
            composite(&glow, xyz(peak.color), zero_unless(reached, peak.color.w))
            peak.t = select(reached, splat(INF), peak.t)
    return glow
