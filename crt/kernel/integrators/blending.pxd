"""Takes paths through see-through surfaces.

A layer's share of a ray is its opacity times the transmittance in front of it, and what lies behind
all layers gets the rest. Each share becomes a path of its own, so that few layers add no noise.
Among many layers, a few stratified draws stand for them all.
"""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.traverse.batch cimport BATCH_CAPACITY, RayBatch, VectorRows
from crt.kernel.bvh.traverse.crossings cimport BLENDED, SEES_GHOSTS, Crossing, Layers
from crt.kernel.bvh.traverse.layers cimport trace_layers
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.state cimport DIFFUSED, PathPayload, ThreadState, push_path
from crt.kernel.records cimport AO, PATH
from crt.kernel.sampling.sobol cimport Pair, Sampler, next_pair
from crt.kernel.util.math cimport ceil_div
from crt.simd.lanes cimport (
    LANES, Floats, load, load_uints, maximum, select, splat, store, store_uints,
)

cdef extern from *:
    # Once a ray's transmittance is below its floor, one random surface stands for all the rest.
    # Tuned for noise times seconds on the skin and clear_cloud benchmarks.
    const float CAMERA_FLOOR "0.2f"
    const float SCATTERED_FLOOR "0.3f"
    const float EXACT_FLOOR "0.0005f"  # for the shadings that should have no noise


cdef struct Blending:
    ThreadState* thread
    float draw[BATCH_CAPACITY]  # a random number for each ray


cdef inline Floats random_cutoff(Floats u, Floats floor) noexcept nogil:
    return maximum(u, splat(1e-8)) * floor


cdef inline bint is_noisy(const RenderSetup* setup) noexcept nogil:
    return setup.shading == PATH or setup.shading == AO


cdef inline float transmittance_floor(const RenderSetup* setup, float depth) noexcept nogil:
    if not is_noisy(setup):
        return EXACT_FLOOR
    return CAMERA_FLOOR if depth == 0 else SCATTERED_FLOOR


cdef inline void scale_row_vector(VectorRows* rows, int at, float factor) noexcept nogil:
    rows.x[at] *= factor
    rows.y[at] *= factor
    rows.z[at] *= factor


cdef inline void aim_path(
    ThreadState* thread, int ray, const Crossing* hit, const float* throughput, float share
) noexcept nogil:
    """Make a path of the batch carry a share of its first throughput to this hit."""
    thread.rays.t[ray] = hit.t
    thread.rays.slot[ray] = hit.slot
    thread.rays.inner_slot[ray] = hit.inner_slot
    thread.paths.throughput.x[ray] = throughput[0] * share
    thread.paths.throughput.y[ray] = throughput[1] * share
    thread.paths.throughput.z[ray] = throughput[2] * share


cdef inline int share_out(
    Crossing* layers, int count, float floor, float behind, int draws, float u
) noexcept nogil:
    """Keep at most `draws` layers, each with its share in place of its opacity. Returns how many.

    The shares add up to all that is not `behind`. The last layer takes what lies below the floor.
    """
    cdef float passed = 1, front = 1, back, step = (1 - behind) / draws, level = 1 - u * step, share
    cdef int i, kept = 0, left = draws
    for i in range(count):
        passed *= 1 - layers[i].opacity
        back = behind if i == count - 1 else max(passed, floor)
        share = front - back
        front = back
        if count > draws:
            share = 0
            while left and (level > back or i == count - 1):
                share += step
                level -= step
                left -= 1
        if share > 0:
            layers[kept] = layers[i]
            layers[kept].opacity = share
            kept += 1
    return kept


cdef inline void blend_layers(
    void* context, int ray, Crossing* layers, int count, float transmittance
) noexcept nogil:
    """Split a path among its layers and what lies behind them."""
    cdef ThreadState* thread = (<Blending*>context).thread
    cdef const RayBatch* rays = &thread.rays
    cdef const VectorRows* rows = &thread.paths.throughput
    cdef float[3] throughput = [rows.x[ray], rows.y[ray], rows.z[ray]]
    cdef float floor = transmittance_floor(thread.setup, thread.paths.depth[ray])
    cdef Crossing last = Crossing(rays.t[ray], rays.slot[ray], rays.inner_slot[ray], 0)
    cdef int i
    if transmittance >= thread.tracer.layers.cutoff[ray]:
        last.opacity = max(transmittance, floor)
    count = share_out(
        layers, count, floor, last.opacity, thread.setup.layer_draws,
        (<Blending*>context).draw[ray],
    )
    if last.opacity == 0:  # Nothing behind shows, so a layer takes the path's own place.
        count -= 1
        last = layers[count]
    for i in range(count):
        aim_path(thread, ray, layers + i, throughput, layers[i].opacity)
        push_path(thread, &thread.layer_hits, ray)
    aim_path(thread, ray, &last, throughput, last.opacity)


cdef inline void trace_blended(ThreadState* thread) noexcept nogil:
    """Trace the paths. Each keeps one share of its ray, and `layer_hits` gets the others."""
    cdef const RenderSetup* setup = thread.setup
    cdef Layers* layers = thread.tracer.layers
    cdef PathPayload* paths = &thread.paths
    cdef Blending blending
    cdef Sampler sampler
    cdef Pair random
    cdef Floats floor
    cdef int block, at, ray
    blending.thread = thread
    for block in range(ceil_div(thread.rays.count, LANES)):
        at = block * LANES
        sampler = Sampler(load_uints(paths.seed + at), load_uints(paths.index + at))
        random = next_pair(&sampler)
        floor = select(
            load(paths.depth + at) == 0, splat(transmittance_floor(setup, 0)),
            splat(transmittance_floor(setup, 1)),
        )
        store_uints(paths.seed + at, sampler.seed)
        store(layers.cutoff + at, random_cutoff(random.u, floor))
        store(blending.draw + at, random.v)
    for ray in range(thread.rays.count):
        layers.options[ray] = 0 if (<uint32_t*>paths.flags)[ray] & DIFFUSED else <int>SEES_GHOSTS
    trace_layers(
        thread.tracer, &thread.rays, BLENDED, setup.see_through, False, False, blend_layers,
        &blending,
    )
