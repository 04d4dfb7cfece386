"""Takes traced paths through the volumes that lie between their origins and their hits."""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.traverse.batch cimport RayBatch, keep_lanes, put_vectors
from crt.kernel.bvh.traverse.tracer cimport must_stop
from crt.kernel.integrators.direct cimport has_lights, sample_light
from crt.kernel.integrators.path cimport survives_roulette
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.shadow_rays cimport queue_shadow_rays
from crt.kernel.integrators.state cimport (
    DIFFUSED, PATH_ROWS, Paths, ThreadState, branch_paths, carries_light, film_add, has_flag,
    read_paths,
)
from crt.kernel.lights.sample cimport LightSample
from crt.kernel.media.grid cimport Segments
from crt.kernel.media.marching cimport Glow, march
from crt.kernel.media.tracking cimport Tracker, new_tracker, track
from crt.kernel.records cimport LIT, MASK, PATH
from crt.kernel.sampling.discrete cimport power_heuristic
from crt.kernel.sampling.sobol cimport Pair, mix_bits, next_number, next_pair
from crt.kernel.sampling.warps cimport sample_cone
from crt.kernel.util.math cimport ceil_div, first_lanes, grey, select_vectors, splat_bits
from crt.simd.lanes cimport (
    LANES, Floats, Mask, bits, load, minimum, select, splat, store_uints, zero_unless,
)
from crt.simd.vector cimport Vectors, along, multiply, scale

cdef extern from *:
    const float ISOTROPIC "0.0795774715f"  # the phase function and its pdf: 1 / (4 pi)


cdef inline Mask find_collisions(
    const RenderSetup* setup, Paths* paths, Segments* rays, Vectors* albedo
) noexcept nogil:
    """End each ray at its first real collision in a lit volume, if it has one."""
    cdef Floats unhindered = rays.end
    cdef Tracker tracker
    cdef Pair random
    cdef int i
    albedo[0] = grey(splat(0))
    for i in range(setup.volume_count):
        if setup.volumes[i].mode == LIT:
            random = next_pair(&paths.sampler)
            tracker = new_tracker(random, mix_bits(paths.sampler.seed) ^ paths.sampler.index, 1)
            track(&tracker, setup.volumes + i, rays)
            albedo[0] = select_vectors(tracker.t < rays.end, tracker.albedo, albedo[0])
            rays.end = minimum(rays.end, tracker.t)
    return rays.end < unhindered


cdef inline void add_glow(
    ThreadState* thread, Paths* paths, Segments rays, Mask lanes
) noexcept nogil:
    """Add the colour of glowing volumes, which hides what is behind them.

    They light and shade nothing, so paths that a diffuse surface has scattered pass them unchanged.
    """
    cdef const RenderSetup* setup = thread.setup
    cdef Floats shift = next_number(&paths.sampler)
    lanes = lanes & ~has_flag(paths, DIFFUSED)
    if not bits(lanes):
        return
    rays.end = select(lanes, rays.end, rays.start)
    cdef Glow glow = march(
        &thread.marcher, setup.volumes, setup.volume_count, setup.shading != PATH, &rays,
        shift if thread.marcher.jittered else splat(0.5),
    )
    if setup.shading == MASK:
        glow.light = grey(1 - glow.transmittance)
    film_add(
        thread, paths.film_offset, lanes & (glow.transmittance < 1),
        scale(multiply(paths.throughput, glow.light), 1 / paths.medium), splat(0),
    )
    paths.throughput = scale(paths.throughput, glow.transmittance)


cdef inline void scatter_in_volume(ThreadState* thread, Paths* paths, Mask lanes) noexcept nogil:
    """Sample a light and a new direction, for paths whose origins are their collisions."""
    cdef const RenderSetup* setup = thread.setup
    cdef LightSample light
    if has_lights(setup):
        light = sample_light(setup, paths.origin, next_pair(&paths.sampler))
        queue_shadow_rays(
            thread, lanes, paths.origin, &light,
            scale(
                multiply(paths.throughput, light.value),
                power_heuristic(light.pdf, splat(ISOTROPIC)) * ISOTROPIC,
            ),
            paths.film_offset,
        )
    paths.direction = sample_cone(paths.direction, splat(2), next_pair(&paths.sampler))
    paths.t_min = splat(0)
    paths.pdf = splat(ISOTROPIC)
    paths.flags = splat_bits(DIFFUSED)
    paths.depth = paths.depth + setup.volume_depth
    lanes = lanes & survives_roulette(thread, paths, next_number(&paths.sampler))
    branch_paths(thread, paths, lanes)


cdef inline Mask cross_vector(ThreadState* thread, int at) noexcept nogil:
    """Returns the lanes whose paths go on to their hits, or to the sky."""
    cdef const RenderSetup* setup = thread.setup
    cdef Paths paths = read_paths(thread, at)
    cdef Mask valid = first_lanes(thread.rays.count - at), collided = first_lanes(0)
    cdef Segments rays = Segments(
        paths.origin, paths.direction, zero_unless(valid, paths.t_min),
        zero_unless(valid, load(thread.rays.t + at)),
    )
    cdef Vectors albedo = grey(splat(0))
    if setup.has_lit_volumes:
        collided = find_collisions(setup, &paths, &rays, &albedo)
    if setup.has_glowing_volumes:
        add_glow(thread, &paths, rays, valid)
    put_vectors(&thread.paths.throughput, at, paths.throughput)
    store_uints(thread.paths.seed + at, paths.sampler.seed)
    cdef Mask scattering = collided & (paths.depth < <float>setup.bounces)
    valid = valid & ~collided & carries_light(paths.throughput)
    if bits(scattering):
        paths.origin = along(paths.origin, paths.direction, zero_unless(collided, rays.end))
        paths.throughput = multiply(paths.throughput, albedo)
        scatter_in_volume(thread, &paths, scattering)
    return valid


cdef inline void cross_volumes(ThreadState* thread, int first) noexcept nogil:
    """Take the paths from `first` on through the volumes. Those that scatter become branches."""
    cdef RayBatch* rays = &thread.rays
    cdef uint32_t passed
    cdef int block, at, kept = first
    for block in range(ceil_div(rays.count - first, LANES)):
        at = first + block * LANES
        passed = 0 if must_stop(thread.tracer) else bits(cross_vector(thread, at))
        kept = keep_lanes(rays, &thread.paths, PATH_ROWS, at, kept, passed)
    rays.count = kept
