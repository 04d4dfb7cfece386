"""Shadow rays: each carries light to the film unless something is in its way."""
from libc.stdint cimport uint32_t

from crt.kernel.maths cimport INF, blocks, first_lanes, total
from crt.kernel.paint cimport Paint
from crt.kernel.paths cimport (
    WHITTED, Worker, append_rays, expose, inspect_hits, just_past, keep_lanes, pad_hits,
)
from crt.kernel.sampling cimport hashed
from crt.kernel.surface cimport Contacts, Surface
from crt.kernel.trace cimport trace
from crt.kernel.wave cimport (
    DENSITY, DEPTH, DIRECTION, SAMPLE, T, T_MIN, WAVE, WEIGHT, Wave, found, get, get_vectors, put,
    put_vectors,
)
from crt.simd.lanes cimport LANES, Floats, Mask, bits, maximum, pack, popcount, splat
from crt.simd.vector cimport Vectors, scale

cdef enum:
    # While a ray passes see-through surfaces, these keep its T and the share of its light left.
    SHADOW_REACH = DEPTH
    TRANSMITTANCE = DENSITY


cdef inline void pass_see_through(Worker* worker) noexcept nogil:
    """Dim each ray by the surface that it hit, and send it on if any light is left."""
    cdef Wave* shadows = &worker.shadows
    cdef Contacts contacts
    cdef Surface surface
    cdef Paint paint
    cdef Floats before, after, random
    # A ray with less light left may end, and the survivors gain. Whitted shading wants no noise.
    cdef float faint = 0.002 if worker.stage.shading == WHITTED else 0.1
    cdef int block, at, kept = 0
    pad_hits(shadows)
    for block in range(blocks(shadows.count, LANES)):
        at = block * LANES
        inspect_hits(worker.stage, shadows, at, &contacts, &surface, &paint)
        before = get(shadows, TRANSMITTANCE, at)
        after = before * (1 - paint.opacity)
        random = hashed(get(shadows, T, at), get(shadows, DIRECTION, at))
        put(shadows, TRANSMITTANCE, at, maximum(after, splat(faint)))
        put_vectors(shadows, WEIGHT, at, scale(
            get_vectors(shadows, WEIGHT, at), maximum(after, splat(faint)) / before
        ))
        put(shadows, T_MIN, at, just_past(get(shadows, T, at)))
        put(shadows, T, at, get(shadows, SHADOW_REACH, at))
        kept = keep_lanes(
            shadows, at, kept, bits(first_lanes(shadows.count - at) & (after > random * faint))
        )
    shadows.count = kept


cdef inline void trace_shadows(Worker* worker) noexcept nogil:
    """Afterwards the queue holds only rays that go on through a see-through surface."""
    cdef Wave* shadows = &worker.shadows
    cdef bint see_through = worker.stage.see_through
    cdef Mask valid, blocked
    cdef int block, at, kept = 0
    trace(worker.tracer, shadows, not see_through, False)
    for block in range(blocks(shadows.count, LANES)):
        at = block * LANES
        valid = first_lanes(shadows.count - at)
        blocked = found(shadows, at)
        expose(
            worker, get(shadows, SAMPLE, at), valid & ~blocked,
            get_vectors(shadows, WEIGHT, at), splat(0),
        )
        if see_through:
            kept = keep_lanes(shadows, at, kept, bits(valid & blocked))
    shadows.count = kept
    pass_see_through(worker)


cdef inline Mask carries_light(Vectors light) noexcept nogil:
    return (total(light) > 0) & (total(light) < INF)


cdef inline void cast_shadows(
    Worker* worker, Mask lanes, Vectors origin, Vectors direction, Floats distance,
    Vectors light, Floats sample,
) noexcept nogil:
    cdef Wave* shadows = &worker.shadows
    cdef uint32_t wanted = bits(lanes & carries_light(light))
    while shadows.count + popcount(wanted) > WAVE:
        trace_shadows(worker)
    put(shadows, T_MIN, shadows.count, splat(0))
    put(shadows, T, shadows.count, pack(distance, wanted))
    if worker.stage.see_through:
        put(shadows, SHADOW_REACH, shadows.count, pack(distance, wanted))
        put(shadows, TRANSMITTANCE, shadows.count, splat(1))
    shadows.count = append_rays(shadows, shadows.count, wanted, origin, direction, light, sample)
