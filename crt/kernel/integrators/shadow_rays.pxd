"""Shadow rays. Each adds its light to the film, times the transmittance along it."""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.traverse.batch cimport (
    BATCH_SIZE, RayBatch, VectorRows, has_hit, load_vectors, put_vectors,
)
from crt.kernel.bvh.traverse.crossings cimport BLENDED, PASSES_GLASS, Crossing, Layers
from crt.kernel.bvh.traverse.layers cimport trace_layers
from crt.kernel.bvh.traverse.trace cimport trace
from crt.kernel.bvh.traverse.tracer cimport must_stop
from crt.kernel.integrators.blending cimport EXACT_FLOOR, is_noisy, random_cutoff, scale_row_vector
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.state cimport ShadowPayload, ThreadState, carries_light, film_add
from crt.kernel.lights.sample cimport LightSample
from crt.kernel.media.grid cimport Segments
from crt.kernel.media.tracking cimport RATIO_FLOOR, Tracker, new_tracker, track
from crt.kernel.records cimport LIT
from crt.kernel.sampling.sobol cimport SEED_STEP, Pair, mix_bits, to_unit
from crt.kernel.shading.material cimport MaterialSample
from crt.kernel.shading.opacity cimport glass_transmittance, sample_surfaces
from crt.kernel.util.math cimport (
    ceil_div, component_sum, compress_vectors, first_lanes, store_vectors,
)
from crt.simd.lanes cimport (
    LANES, Floats, Mask, Uints, as_uints, bits, compress, gather, load, load_uints, maximum,
    popcount, splat, store, zero_unless,
)
from crt.simd.vector cimport Vectors, along, scale, vector

cdef extern from *:
    # Russian roulette starts below this transmittance. Tuned on the clear_cloud benchmark.
    const float SHADOW_FLOOR "0.3f"


cdef struct Shadowing:
    ThreadState* thread
    float floor
    # The crossings of glass whose tint is still to be applied.
    int rays[LANES]
    float t[LANES]
    uint32_t slots[LANES]
    uint32_t inner_slots[LANES]
    int count


cdef inline Vectors gather_vectors(const VectorRows* rows, Uints at) noexcept nogil:
    return vector(gather(rows.x, at), gather(rows.y, at), gather(rows.z, at))


cdef inline void tint_by_glass(Shadowing* job) noexcept nogil:
    """Apply the waiting crossings of glass to the light of their rays."""
    cdef const RayBatch* rays = &job.thread.shadow_rays
    cdef VectorRows* light = &job.thread.shadows.light
    cdef MaterialSample material
    cdef float[3][LANES] tints
    cdef int lane
    for lane in range(job.count, LANES):
        job.rays[lane] = job.rays[0]
        job.t[lane] = job.t[0]
        job.slots[lane] = job.slots[0]
        job.inner_slots[lane] = job.inner_slots[0]
    cdef Uints at = load_uints(<uint32_t*>job.rays)
    cdef Vectors direction = gather_vectors(&rays.direction, at)
    sample_surfaces(
        &material, job.thread.setup.bvh, job.slots, job.inner_slots,
        along(gather_vectors(&rays.origin, at), direction, load(job.t)), direction,
    )
    store_vectors(tints[0], glass_transmittance(&material, direction))
    for lane in range(job.count):
        light.x[job.rays[lane]] *= tints[0][lane]
        light.y[job.rays[lane]] *= tints[1][lane]
        light.z[job.rays[lane]] *= tints[2][lane]
    job.count = 0


cdef inline void dim_by_layers(
    void* context, int ray, Crossing* layers, int count, float transmittance
) noexcept nogil:
    cdef Shadowing* job = <Shadowing*>context
    cdef int i
    scale_row_vector(&job.thread.shadows.light, ray, max(transmittance, job.floor))
    for i in range(count if job.thread.shadows.passes_glass[ray] else 0):
        if layers[i].opacity == 0:
            job.rays[job.count] = ray
            job.t[job.count] = layers[i].t
            job.slots[job.count] = layers[i].slot
            job.inner_slots[job.count] = layers[i].inner_slot
            job.count += 1
            if job.count == LANES:
                tint_by_glass(job)


cdef inline Uints ray_seed(const ThreadState* thread, int at) noexcept nogil:
    """A seed for each queued ray, from its sample, its origin and its direction."""
    cdef Vectors origin = load_vectors(&thread.shadow_rays.origin, at)
    cdef Uints seed = mix_bits(as_uints(load(thread.shadows.film_offset + at)))
    seed = mix_bits(seed ^ as_uints(component_sum(load_vectors(&thread.shadow_rays.direction, at))))
    seed = mix_bits(seed ^ as_uints(origin.x))
    return mix_bits(mix_bits(seed ^ as_uints(origin.y)) ^ as_uints(origin.z))


cdef inline void trace_through_layers(ThreadState* thread) noexcept nogil:
    """Trace the queue, and dim each ray's light by the surfaces that it passes."""
    cdef RayBatch* rays = &thread.shadow_rays
    cdef Layers* layers = thread.tracer.layers
    cdef Shadowing job
    cdef int block, at, ray
    job.thread = thread
    job.floor = SHADOW_FLOOR if is_noisy(thread.setup) else EXACT_FLOOR
    job.count = 0
    for block in range(ceil_div(rays.count, LANES)):
        at = block * LANES
        store(layers.cutoff + at, random_cutoff(to_unit(ray_seed(thread, at)), splat(job.floor)))
    for ray in range(rays.count):
        layers.options[ray] = <int>PASSES_GLASS if thread.shadows.passes_glass[ray] else 0
    trace_layers(
        thread.tracer, rays, BLENDED, thread.setup.lets_light_through, True, False, dim_by_layers,
        &job,
    )
    if job.count:
        tint_by_glass(&job)


cdef inline Floats volume_transmittance(ThreadState* thread, int at, Mask lanes) noexcept nogil:
    """An estimate of the share of light that passes the lit volumes."""
    cdef const RenderSetup* setup = thread.setup
    cdef const RayBatch* rays = &thread.shadow_rays
    cdef Segments segments = Segments(
        load_vectors(&rays.origin, at), load_vectors(&rays.direction, at), splat(0),
        zero_unless(lanes, load(rays.t + at)),
    )
    cdef Uints seed = mix_bits(ray_seed(thread, at) + SEED_STEP)
    cdef Tracker tracker = new_tracker(
        Pair(to_unit(seed), to_unit(mix_bits(seed))), seed + 1u, RATIO_FLOOR
    )
    cdef int i
    for i in range(0 if must_stop(thread.tracer) else setup.volume_count):
        if setup.volumes[i].mode == LIT:
            track(&tracker, setup.volumes + i, &segments)
    return zero_unless(
        tracker.transmittance > 0, maximum(tracker.transmittance, splat(RATIO_FLOOR))
    )


cdef inline void trace_shadow_rays(ThreadState* thread) noexcept nogil:
    """Trace the queue, and empty it."""
    cdef RayBatch* rays = &thread.shadow_rays
    cdef ShadowPayload* shadows = &thread.shadows
    cdef Mask open_lanes
    cdef Vectors light
    cdef int block, at
    if thread.setup.lets_light_through:
        trace_through_layers(thread)
    else:
        trace(thread.tracer, rays, True, False)
    for block in range(ceil_div(rays.count, LANES)):
        at = block * LANES
        open_lanes = first_lanes(rays.count - at) & ~has_hit(rays, at)
        light = load_vectors(&shadows.light, at)
        if thread.setup.has_lit_volumes:
            light = scale(light, volume_transmittance(thread, at, open_lanes))
        film_add(thread, load(shadows.film_offset + at), open_lanes, light, splat(0))
    rays.count = 0


cdef inline void queue_shadow_rays(
    ThreadState* thread, Mask lanes, Vectors origin, const LightSample* light, Vectors value,
    Floats film_offset,
) noexcept nogil:
    """Queue rays toward a light that will add `value` to the film, unless something blocks them.

    A light that scattered rays cannot hit shines straight through clear glass. Other lights reach
    through glass by those rays alone, so that nothing is counted twice.
    """
    cdef RayBatch* rays = &thread.shadow_rays
    cdef ShadowPayload* shadows = &thread.shadows
    cdef uint32_t wanted = bits(lanes & carries_light(value))
    if rays.count + popcount(wanted) > BATCH_SIZE:
        trace_shadow_rays(thread)
    cdef int at = rays.count
    put_vectors(&rays.origin, at, compress_vectors(origin, wanted))
    put_vectors(&rays.direction, at, compress_vectors(light.direction, wanted))
    store(rays.t_min + at, splat(0))
    store(rays.t + at, compress(light.distance, wanted))
    put_vectors(&shadows.light, at, compress_vectors(value, wanted))
    store(shadows.film_offset + at, compress(film_offset, wanted))
    if thread.setup.lets_light_through:
        store(shadows.passes_glass + at, compress(zero_unless(light.pdf == 0, splat(1)), wanted))
    rays.count += popcount(wanted)
