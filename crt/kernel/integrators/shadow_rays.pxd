"""Shadow rays. Each adds its light to the film, times the transmittance along it."""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.traverse.batch cimport (
    BATCH_SIZE, RayBatch, has_hit, keep_lanes, load_vectors, pad_hits, put_vectors,
)
from crt.kernel.bvh.traverse.trace cimport trace
from crt.kernel.integrators.state cimport (
    SHADOW_ROWS, ShadowPayload, ThreadState, carries_light, film_add, just_past,
)
from crt.kernel.integrators.vertex cimport PathVertex, inspect_hits
from crt.kernel.records cimport WHITTED
from crt.kernel.sampling.sobol cimport hashed
from crt.kernel.util.math cimport ceil_div, compress_vectors, first_lanes
from crt.simd.lanes cimport (
    LANES, Floats, Mask, bits, compress, load, maximum, popcount, splat, store,
)
from crt.simd.vector cimport Vectors, scale


cdef inline void apply_transmittance(ThreadState* thread) noexcept nogil:
    """Dim each ray by the surface that it hit, and keep it in the queue if any light is left."""
    cdef RayBatch* rays = &thread.shadow_rays
    cdef ShadowPayload* shadows = &thread.shadows
    cdef PathVertex vertex
    cdef Floats before, after, raised
    cdef Mask survives
    # Russian roulette starts below this transmittance. Whitted shading should have no noise.
    cdef float faint = 0.002 if thread.setup.shading == WHITTED else 0.1
    cdef int block, at, kept = 0
    pad_hits(rays, shadows, SHADOW_ROWS)
    for block in range(ceil_div(rays.count, LANES)):
        at = block * LANES
        inspect_hits(&vertex, thread.setup, rays, at)
        before = load(shadows.transmittance + at)
        after = before * (1 - vertex.material.opacity)
        survives = after > hashed(vertex.t, load(rays.direction.x + at)) * faint
        raised = maximum(after, splat(faint))
        store(shadows.transmittance + at, raised)
        put_vectors(&shadows.light, at, scale(load_vectors(&shadows.light, at), raised / before))
        store(rays.t_min + at, just_past(vertex.t))
        store(rays.t + at, load(shadows.t_max + at))
        kept = keep_lanes(rays, shadows, SHADOW_ROWS, at, kept, bits(vertex.valid & survives))
    rays.count = kept


cdef inline void trace_shadow_rays(ThreadState* thread) noexcept nogil:
    """Trace the queue. Afterwards it holds only rays that go on through a see-through surface."""
    cdef RayBatch* rays = &thread.shadow_rays
    cdef ShadowPayload* shadows = &thread.shadows
    cdef bint see_through = thread.setup.see_through
    cdef Mask valid, blocked
    cdef int block, at, kept = 0
    trace(thread.tracer, rays, not see_through, False)
    for block in range(ceil_div(rays.count, LANES)):
        at = block * LANES
        valid = first_lanes(rays.count - at)
        blocked = has_hit(rays, at)
        film_add(
            thread, load(shadows.film_offset + at), valid & ~blocked,
            load_vectors(&shadows.light, at), splat(0),
        )
        if see_through:
            kept = keep_lanes(rays, shadows, SHADOW_ROWS, at, kept, bits(valid & blocked))
    rays.count = kept
    apply_transmittance(thread)


cdef inline void queue_shadow_rays(
    ThreadState* thread, Mask lanes, Vectors origin, Vectors direction, Floats distance,
    Vectors light, Floats film_offset,
) noexcept nogil:
    """Queue rays that will add `light` to the film unless something is in their way."""
    cdef RayBatch* rays = &thread.shadow_rays
    cdef ShadowPayload* shadows = &thread.shadows
    cdef uint32_t wanted = bits(lanes & carries_light(light))
    while rays.count + popcount(wanted) > BATCH_SIZE:
        trace_shadow_rays(thread)
    cdef int at = rays.count
    put_vectors(&rays.origin, at, compress_vectors(origin, wanted))
    put_vectors(&rays.direction, at, compress_vectors(direction, wanted))
    store(rays.t_min + at, splat(0))
    store(rays.t + at, compress(distance, wanted))
    put_vectors(&shadows.light, at, compress_vectors(light, wanted))
    store(shadows.film_offset + at, compress(film_offset, wanted))
    if thread.setup.see_through:
        store(shadows.t_max + at, compress(distance, wanted))
        store(shadows.transmittance + at, splat(1))
    rays.count += popcount(wanted)
