"""Renders one batch of a pass: chooses its pixels, starts their paths and runs them to the end."""
from libc.stdint cimport uint32_t
from libc.string cimport memset
from openmp cimport omp_get_wtime

from crt.kernel.bvh.traverse.batch cimport (
    BATCH_CAPACITY, BATCH_SIZE, RayBatch, keep_lanes, load_bits, put_vectors,
)
from crt.kernel.camera.culling cimport is_empty_tile
from crt.kernel.camera.pixels cimport (
    BLOCK_PIXELS, NOISE_BLOCK, TILE_PIXELS, Pixels, Window, list_pixels, tile_part,
)
from crt.kernel.camera.rays cimport RAY_TABLE, THIN_LENS, Camera, generate_rays, is_affine
from crt.kernel.film.accumulate cimport Pass, average_samples
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.state cimport PATH_ROWS, PathPayload, ThreadState, is_busy
from crt.kernel.integrators.wavefront cimport step_wavefront
from crt.kernel.sampling.sobol cimport SEED_STEP, Pair, Sampler, mix_bits, next_pair
from crt.kernel.sampling.warps cimport on_circle
from crt.kernel.util.math cimport ceil_div, first_lanes, grey, pop_lowest
from crt.simd.lanes cimport (
    LANES, Uints, as_floats, as_uints, bits, lane_numbers, load, load_float4, permute,
    reverse_bits, shuffle_of, splat, splat_uint, sqrt, store, store_float4, store_uints, to_uints,
)

cdef extern from *:
    # A batch is put aside after this many seconds. That outlasts a slice of the parallel loop, so
    # its thread is given no other batch before Python has had its turn.
    const double LONGEST_RUN "0.1"


cdef inline int pixels_per_batch(const Pass* job) noexcept nogil:
    return min(<int>TILE_PIXELS, BATCH_SIZE >> job.doublings)


cdef inline void start_paths(ThreadState* thread, const Pass* job) noexcept nogil:
    """Fill the batch with camera rays, with each pixel's samples next to each other."""
    cdef const Camera* camera = &thread.setup.camera
    cdef const Pixels* pixels = &thread.pixels
    cdef PathPayload* paths = &thread.paths
    cdef int block, at, pixel, doublings = job.doublings
    cdef uint32_t last_sample = (1 << doublings) - 1
    cdef Uints spread = shuffle_of(to_uints(lane_numbers()) >> doublings)
    cdef Uints key = mix_bits(splat_uint(job.seed) + SEED_STEP), ray
    cdef Sampler sampler
    cdef Pair jitter = Pair(splat(0.5), splat(0.5)), on_lens = jitter, random
    thread.rays.count = pixels.count << doublings
    for block in range(ceil_div(thread.rays.count, LANES)):
        at = block * LANES
        pixel = at >> doublings
        ray = to_uints(lane_numbers() + at)
        sampler.seed = as_uints(permute(load_bits(pixels.image_index + pixel), spread))
        sampler.seed = mix_bits(sampler.seed ^ key) + key
        sampler.index = reverse_bits((ray & last_sample) + <uint32_t>job.taken)
        if job.jitter and camera.type != RAY_TABLE:
            jitter = next_pair(&sampler)
            jitter = Pair((jitter.u - 0.5) * job.jitter + 0.5, (jitter.v - 0.5) * job.jitter + 0.5)
        if camera.type == THIN_LENS:
            random = next_pair(&sampler)
            on_lens = on_circle(random.v)
            on_lens = Pair(on_lens.u * sqrt(random.u), on_lens.v * sqrt(random.u))
        generate_rays(
            &thread.rays, at, camera,
            permute(load(pixels.x + pixel), spread) + jitter.u,
            permute(load(pixels.y + pixel), spread) + jitter.v,
            &on_lens if camera.type == THIN_LENS else NULL,
        )
        put_vectors(&paths.throughput, at, grey(splat(1)))
        store(paths.film_offset + at, as_floats(ray << 2))
        store_uints(paths.seed + at, sampler.seed)
        store_uints(paths.index + at, sampler.index)
        store(paths.pdf + at, splat(0))
        store(paths.flags + at, splat(0))
        store(paths.depth + at, splat(0))
        store(paths.medium + at, splat(1))


cdef inline void drop_absent_rays(ThreadState* thread) noexcept nogil:
    """End the paths for which the camera has no ray. Their samples are all backdrop."""
    cdef RayBatch* rays = &thread.rays
    cdef uint32_t valid, absent
    cdef int block, at, kept = 0
    for block in range(ceil_div(rays.count, LANES)):
        at = block * LANES
        valid = bits(first_lanes(rays.count - at))
        absent = valid & bits(load(rays.t + at) < 0)
        kept = keep_lanes(rays, &thread.paths, PATH_ROWS, at, kept, valid & ~absent)
        while absent:
            thread.film[4 * (at + pop_lowest(&absent)) + 3] = 1
    rays.count = kept


cdef inline void fill_empty_tile(
    const RenderSetup* setup, const Pass* job, Window part
) noexcept nogil:
    """Give pixels what every one of their samples would see: an even sky, or the backdrop."""
    cdef const float* sky = &setup.environment.top[0]
    cdef float[4] seen = [sky[0], sky[1], sky[2], 1]
    cdef int left = part.left - job.window.left, top = part.top - job.window.top, x, y
    if setup.backdrop:
        seen[0] = seen[1] = seen[2] = 0
    for y in range(top, min(top + part.height, job.window.height)):
        for x in range(left, min(left + part.width, job.window.width)):
            store_float4(job.means + 4 * (<size_t>y * job.window.width + x), load_float4(seen))


cdef inline bint is_active(const Pass* job, Window part) noexcept nogil:
    """Whether a part of one noise block lies in the window, and still wants samples."""
    cdef int x = part.left - job.window.left, y = part.top - job.window.top
    return x < job.window.width and y < job.window.height and (job.active == NULL or job.active[
        y // NOISE_BLOCK * ceil_div(job.window.width, NOISE_BLOCK) + x // NOISE_BLOCK
    ])


cdef inline void choose_pixels(
    ThreadState* thread, const Pass* job, Py_ssize_t batch
) noexcept nogil:
    """List those of a batch's pixels that need rays."""
    cdef const RenderSetup* setup = thread.setup
    cdef int size = pixels_per_batch(job), step = min(size, <int>BLOCK_PIXELS), i
    cdef Py_ssize_t tile = batch * size // TILE_PIXELS
    cdef bint plain = (
        (setup.backdrop or setup.environment.even)
        and not (setup.has_shadow_catcher or setup.bvh.quadric_count or setup.volume_count)
    )
    cdef int levels = 2 + 2 * job.doublings  # More samples to save are worth a deeper search.
    cdef Window part
    thread.pixels.count = 0
    for i in range(size // step):
        part = tile_part(&job.window, tile, batch * size % TILE_PIXELS + i * step, step)
        if not is_active(job, part):
            continue
        if not (plain and is_empty_tile(setup.bvh, &setup.camera, &part, levels)):
            list_pixels(&thread.pixels, &setup.camera, &job.window, &part)
        elif job.taken == 0:
            fill_empty_tile(setup, job, part)


cdef inline void finish_batch(ThreadState* thread, const Pass* job) noexcept nogil:
    """Take the batch's paths to their ends, or leave them for another call if they take long."""
    cdef double deadline = omp_get_wtime() + LONGEST_RUN
    if not is_busy(thread):
        return
    while is_busy(thread):
        step_wavefront(thread)
        if is_busy(thread) and omp_get_wtime() > deadline:
            return
    average_samples(thread, job)


cdef inline void render_batch(
    ThreadState* thread, const Pass* job, Py_ssize_t index
) noexcept nogil:
    cdef int layer
    choose_pixels(thread, job, index)
    thread.step = 0
    thread.marcher.jittered = job.jitter != 0
    start_paths(thread, job)
    for layer in range(4 if thread.setup.has_shadow_catcher else 1):
        memset(thread.film + 4 * BATCH_CAPACITY * layer, 0, 4 * thread.rays.count * sizeof(float))
    if not is_affine(&thread.setup.camera):
        drop_absent_rays(thread)
        if not is_busy(thread):
            average_samples(thread, job)
    finish_batch(thread, job)
