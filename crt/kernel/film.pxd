"""Renders one wave of a pass: from a run of pixels to their running means."""
from libc.math cimport sqrtf
from libc.string cimport memset
from openmp cimport omp_get_wtime
from libc.stdint cimport uint32_t, uint8_t

from crt.kernel.blanks cimport is_blank
from crt.kernel.integrators cimport take_turn
from crt.kernel.lens cimport (
    BLOCK_PIXELS, NOISE_BLOCK, TILE_PIXELS, Lens, Window, list_pixels, shoot, tile_part,
)
from crt.kernel.maths cimport blocks, grey
from crt.kernel.paths cimport FLOOR_BACKDROP, FLOOR_LIT, FLOOR_UNSHADOWED, Stage, Worker, is_busy
from crt.kernel.pictures cimport blend
from crt.kernel.sampling cimport SEED_STEP, Pair, Sampler, mix_bits, next_pair, on_circle
from crt.kernel.wave cimport (
    DENSITY, DEPTH, INDEX, SAMPLE, SEED, WAVE, WAVE_ROOM, WEIGHT, Wave, put, put_vectors,
)
from crt.simd.lanes cimport (
    LANES, Quad, Uints, as_floats, as_uints, lane_numbers, load, load_quad, permute, quad_minimum,
    reverse_bits, shuffle_of, splat, splat_quad, splat_uint, sqrt, store_quad, to_uints,
)

cdef extern from *:
    # Seconds. It outlasts a slice of the parallel loop, so a thread that leaves a wave unfinished
    # is given no other before Python has had its turn.
    const double LONGEST_RUN "0.1"


cdef struct Pass:
    # Adds 2**doublings samples to every active pixel, after `taken` earlier ones.
    Window window
    float* means  # a quad for each pixel: premultiplied light, and the backdrop's share
    float* errors  # if given: each pixel's estimated squared error, as displayed
    const uint8_t* active
    int taken, doublings
    uint32_t seed
    float jitter  # the share of a pixel's width that its samples spread over


cdef inline int pixels_per_wave(const Pass* job) noexcept nogil:
    return min(<int>TILE_PIXELS, WAVE >> job.doublings)


cdef inline void start_paths(Worker* worker, const Pass* job) noexcept nogil:
    """Fill the wave with camera rays, each pixel's samples together."""
    cdef const Lens* lens = &worker.stage.lens
    cdef Wave* wave = &worker.wave
    cdef int block, at, pixel, doublings = job.doublings
    cdef Uints spread = shuffle_of(to_uints(lane_numbers()) >> doublings)
    cdef Uints key = mix_bits(splat_uint(job.seed) + SEED_STEP), ray
    cdef Sampler sampler
    cdef Pair jitter = Pair(splat(0.5), splat(0.5)), random, disc
    wave.count = worker.pixels.count << doublings
    for block in range(blocks(wave.count, LANES)):
        at = block * LANES
        pixel = at >> doublings
        ray = to_uints(lane_numbers() + at)
        sampler.seed = mix_bits(
            as_uints(permute(load(<float*>worker.pixels.name + pixel), spread)) ^ key
        ) + key
        sampler.index = reverse_bits((ray & <uint32_t>((1 << doublings) - 1)) + <uint32_t>job.taken)
        if job.jitter:
            jitter = next_pair(&sampler)
            jitter = Pair((jitter.u - 0.5) * job.jitter + 0.5, (jitter.v - 0.5) * job.jitter + 0.5)
        if lens.thin:
            random = next_pair(&sampler)
            disc = on_circle(random.v)
            disc = Pair(disc.u * sqrt(random.u), disc.v * sqrt(random.u))
        shoot(
            wave, at, lens,
            permute(load(worker.pixels.x + pixel), spread) + jitter.u,
            permute(load(worker.pixels.y + pixel), spread) + jitter.v,
            &disc if lens.thin else NULL,
        )
        put_vectors(wave, WEIGHT, at, grey(splat(1)))
        put(wave, SAMPLE, at, as_floats(ray << 2))
        put(wave, SEED, at, as_floats(sampler.seed))
        put(wave, INDEX, at, as_floats(sampler.index))
        put(wave, DENSITY, at, splat(0))
        put(wave, DEPTH, at, splat(0))


cdef inline Quad fold(float* quads, int count) noexcept nogil:
    """Sum a power of two of quads in place, by halves, so that equal samples round nothing."""
    cdef int i
    while count > 1:
        count //= 2
        for i in range(count):
            store_quad(quads + 4 * i, load_quad(quads + 4 * i) + load_quad(quads + 4 * (i + count)))
    return load_quad(quads)


cdef inline float fold_brightness(float* quads, int count) noexcept nogil:
    fold(quads, count)
    return quads[0] + quads[1] + quads[2]


cdef inline float shown_difference(const float* a, const float* b) noexcept nogil:
    """The mean squared difference of two pixels over white, in about their displayed values."""
    cdef float difference, squares = 0
    cdef int i
    for i in range(3):
        difference = sqrtf(min(a[i] + a[3], <float>1)) - sqrtf(min(b[i] + b[3], <float>1))
        squares += difference * difference
    return squares / 3


cdef inline void update_error(
    float* error, const float* newest, const float* mean, float share
) noexcept nogil:
    """Blend the last estimate, shrunk for the new samples, with what they show themselves.

    `share` is theirs of all samples so far. Short passes weigh less, or chance would stop blocks.
    """
    cdef float shown = shown_difference(newest, mean) * share, weight = min(2 * share, <float>1)
    error[0] = (error[0] + (shown - error[0]) * weight) * (1 - share)


cdef inline void average_samples(Worker* worker, const Pass* job) noexcept nogil:
    cdef int pixel, count = 1 << job.doublings
    cdef float share = <float>count / (job.taken + count)
    cdef float unshadowed, lit
    cdef float[4] newest
    cdef float* film
    cdef float* mean
    cdef Quad light
    cdef bint has_floor = worker.stage.has_floor, first = job.taken == 0
    cdef float each = <float>1 / count
    for pixel in range(worker.pixels.count):
        film = worker.film + 4 * count * pixel
        mean = job.means + 4 * <size_t>worker.pixels.place[pixel]
        light = fold(film, count)
        if has_floor:
            lit = fold_brightness(film + FLOOR_LIT, count)
            unshadowed = fold_brightness(film + FLOOR_UNSHADOWED, count)
            light = light + fold(film + FLOOR_BACKDROP, count) * (
                lit / unshadowed if lit < unshadowed else <float>1
            )
        light = quad_minimum(light * each, splat_quad(1e37))
        if not first:
            if job.errors != NULL:
                store_quad(newest, light)
                update_error(job.errors + worker.pixels.place[pixel], newest, mean, share)
            light = blend(load_quad(mean), light, share)
        store_quad(mean, light)


cdef inline void fill_blank(const Stage* stage, const Pass* job, Window part) noexcept nogil:
    """Give pixels what every sample of theirs would: the sky's one colour, or the backdrop."""
    cdef float[4] seen = [stage.sky.top[0], stage.sky.top[1], stage.sky.top[2], 1]
    cdef int left = part.left - job.window.left, top = part.top - job.window.top, x, y
    if stage.backdrop:
        seen[0] = seen[1] = seen[2] = 0
    for y in range(top, min(top + part.height, job.window.height)):
        for x in range(left, min(left + part.width, job.window.width)):
            store_quad(job.means + 4 * (<size_t>y * job.window.width + x), load_quad(seen))


cdef inline bint is_active(const Pass* job, Window part) noexcept nogil:
    """Whether a part of one noise block is in the window, and still wants samples."""
    cdef int x = part.left - job.window.left, y = part.top - job.window.top
    return x < job.window.width and y < job.window.height and (job.active == NULL or job.active[
        y // NOISE_BLOCK * blocks(job.window.width, NOISE_BLOCK) + x // NOISE_BLOCK
    ])


cdef inline void choose_pixels(Worker* worker, const Pass* job, Py_ssize_t wave) noexcept nogil:
    """List those of a wave's pixels that need rays."""
    cdef const Stage* stage = worker.stage
    cdef int size = pixels_per_wave(job), step = min(size, <int>BLOCK_PIXELS), i
    cdef Py_ssize_t tile = wave * size // TILE_PIXELS
    cdef bint plain = (
        (stage.backdrop or stage.sky.even) and not (stage.has_floor or stage.tree.ground_count)
    )
    cdef int levels = 2 + 2 * job.doublings  # more samples to spare are worth a deeper look
    cdef Window part
    worker.pixels.count = 0
    for i in range(size // step):
        part = tile_part(&job.window, tile, wave * size % TILE_PIXELS + i * step, step)
        if not is_active(job, part):
            continue
        if not (plain and is_blank(stage.tree, &stage.lens, &part, levels)):
            list_pixels(&worker.pixels, &stage.lens, &job.window, &part)
        elif job.taken == 0:
            fill_blank(stage, job, part)


cdef inline void finish_wave(Worker* worker, const Pass* job) noexcept nogil:
    """Take the wave's paths to their ends, or leave them for another call if they take long."""
    cdef double deadline = omp_get_wtime() + LONGEST_RUN
    if not is_busy(worker):
        return
    while is_busy(worker):
        take_turn(worker)
        if is_busy(worker) and omp_get_wtime() > deadline:
            return
    average_samples(worker, job)


cdef inline void render_wave(Worker* worker, const Pass* job, Py_ssize_t index) noexcept nogil:
    cdef int layer
    choose_pixels(worker, job, index)
    worker.turn = 0
    start_paths(worker, job)
    for layer in range(4 if worker.stage.has_floor else 1):
        memset(worker.film + 4 * WAVE_ROOM * layer, 0, 4 * worker.wave.count * sizeof(float))
    finish_wave(worker, job)
