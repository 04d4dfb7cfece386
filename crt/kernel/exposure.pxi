# Rendering for Python: passes of samples over a film, and the film's development.
from libc.stdlib cimport free
from libc.string cimport memcpy, memset
from libc.stdint cimport int32_t, uint32_t, uint8_t

from crt.kernel.elements cimport center_of
from crt.kernel.film cimport Pass, finish_wave, pixels_per_wave, render_wave
from crt.kernel.lamps cimport Lamps
from crt.kernel.leaves cimport put_vector
from crt.kernel.lens cimport NOISE_BLOCK, TILE, TILE_PIXELS, tile_count
from crt.kernel.maths cimport blocks, clamp, columns, splat_vector, xyz
from crt.kernel.paths cimport Stage, Worker, is_busy
from crt.kernel.sky cimport Sky
from crt.kernel.tones cimport display
from crt.kernel.trace cimport carve, new_tracer, tracer_bytes
from crt.values.lanes cimport (
    LANES, Columns, Floats, load_quad, load_quads, lowest, store, store_quad, store_quads,
    store_uints, to_uints,
)
from crt.values.vector cimport Vector, Vectors, along, dot

cdef enum:
    DEVELOPED_AT_ONCE = 16384

TILE_SIZE = TILE
NOISE_BLOCK_SIZE = NOISE_BLOCK
MOST_SAMPLES_A_PASS = 256


cdef struct Sampling:
    Pass job
    Worker** workers  # one for each thread


cdef void wave_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Sampling* sampling = <Sampling*>context
    render_wave(sampling.workers[thread], &sampling.job, index)


cdef void finish_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Sampling* sampling = <Sampling*>context
    finish_wave(sampling.workers[index], &sampling.job)


cdef void finish_waves(Sampling* sampling, int threads) except *:
    cdef int thread
    for thread in range(threads):
        while is_busy(sampling.workers[thread]):
            run_parallel(finish_task, sampling, threads, threads)


cdef void read_sky(Sky* sky, object given) except *:
    """From a `crt.scene.lighting.PackedSky`."""
    copy_floats(sky.bottom, given.bottom)
    copy_floats(sky.top, given.top)
    copy_floats(sky.axis, given.axis)
    copy_floats(<float*>&sky.compass, given.compass)
    sky.picture = picture_of(given.texels)
    sky.strength = given.strength
    sky.rows = <float*>address(given.row_sums)
    sky.texels = <float*>address(given.texel_sums)
    sky.suns = <float*>address(given.suns)
    sky.sun_count = len(given.suns)
    sky.visible_count = given.visible_count
    sky.choices = <float*>address(given.choices)
    sky.even = given.bottom == given.top and not (sky.visible_count or sky.picture.texels)
    sky.black = sky.even and not any(given.top)


cdef class Exposure:
    """A scene, a view and a kind of shading, ready to add samples to a film."""

    cdef Stage stage
    cdef tuple sources

    def __cinit__(
        self, Geometry geometry, view, sky, lamps, compass, int shading, int bounces,
        int light_draws, bint backdrop, bint emitters, bint see_through, floor,
    ):
        """`floor` is None, or its normal and height."""
        cdef Stage* stage = &self.stage
        cdef Vector normal
        self.sources = geometry, sky, lamps
        stage.tree = &geometry.tree
        stage.lens = lens_of(view, stage.tree)
        read_sky(&stage.sky, sky)
        copy_floats(stage.ambient, sky.ambient)
        copy_floats(<float*>&stage.compass, compass)
        if lamps is not None:
            stage.lamps = Lamps(
                <float*>address(lamps.rows), <float*>address(lamps.forks), lamps.count,
                lamps.levels, <int32_t*>address(lamps.of_element), <uint32_t*>address(lamps.slots),
            )
        stage.shading = shading
        stage.bounces = bounces
        stage.light_draws = light_draws
        stage.backdrop = backdrop
        stage.emitters = emitters
        stage.see_through = see_through
        stage.has_floor = floor is not None
        if stage.has_floor:
            normal = vector_of_python(floor[0])
            put_vector(stage.floor_normal, 1, normal)
            stage.floor_level = (floor[1] - dot(normal, center_of(stage.tree))) * stage.tree.scale

    def add_samples(
        self, means, errors, active, tuple region, int taken, int count, uint32_t seed,
        float spread, int threads, progress,
    ):
        """Add `count` samples, a power of two that divides `taken`, to the region's `means`."""
        cdef Sampling sampling
        cdef Worker* worker
        cdef char* room
        cdef int thread
        sampling.job = Pass(
            window_of(region), <float*>address(means), <float*>address(errors),
            <uint8_t*>address(active), taken, lowest(count), seed, spread,
        )
        cdef Py_ssize_t waves = (
            tile_count(&sampling.job.window) * (TILE_PIXELS // pixels_per_wave(&sampling.job))
        )
        threads = min(threads, waves)
        scratch = Scratch(threads, sizeof(Worker) + 64 + tracer_bytes(self.stage.tree))
        sampling.workers = <Worker**>scratch.starts
        for thread in range(threads):
            room = scratch.starts[thread]
            worker = <Worker*>carve(&room, sizeof(Worker))
            worker.tracer = new_tracer(self.stage.tree, &room)
            worker.stage = &self.stage
            worker.waiting = NULL
            worker.waiting_count = worker.waiting_room = worker.failed = 0
            worker.wave.count = worker.shadows.count = 0
        cdef bint failed = False
        cdef Py_ssize_t done = 0
        try:
            while done < waves:
                done = run_some(wave_task, &sampling, done, waves, threads)
                finish_waves(&sampling, threads)
                if progress is not None:
                    progress(<double>done / waves)
        finally:
            for thread in range(threads):
                failed |= sampling.workers[thread].failed
                free(sampling.workers[thread].waiting)
            scratch.release()
        if failed:
            raise MemoryError("no memory left for the branches of reflected and refracted rays")


cdef struct Development:
    const float* means
    Py_ssize_t count
    float* linear
    float* alpha
    uint8_t* pixels
    float background[3]  # negative where the film holds the sky
    int tone_map
    bint transparent


cdef void develop_block(const Development* job, const float* means, float* linear, float* alpha, uint8_t* pixels) noexcept nogil:
    """Develop LANES pixels. Each is written four wide, so `linear` and `pixels` need one spare."""
    cdef Columns film = load_quads(means, 4)
    cdef Floats cover = clamp(1 - film.w, 0, 1)
    cdef Vectors light = xyz(film)
    cdef uint32_t[LANES] words
    cdef int lane, channels = 3 + job.transparent
    store_uints(words, (
        to_uints(display(light.x, cover, job.background[0], job.tone_map, job.transparent) + 0.5)
        + (to_uints(display(light.y, cover, job.background[1], job.tone_map, job.transparent) + 0.5) << 8)
        + (to_uints(display(light.z, cover, job.background[2], job.tone_map, job.transparent) + 0.5) << 16)
        + (to_uints(cover * 255 + 0.5) << 24)
    ))
    if job.background[0] >= 0:
        light = along(light, splat_vector(job.background), 1 - cover)
    cdef float[4 * LANES] quads
    store_quads(quads, 4, columns(light, cover))
    store(alpha, cover)
    for lane in range(LANES):
        store_quad(linear + 3 * lane, load_quad(quads + 4 * lane))
        memcpy(pixels + channels * lane, words + lane, 4)


cdef void develop_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Development* job = <Development*>context
    cdef Py_ssize_t first = index * DEVELOPED_AT_ONCE
    cdef Py_ssize_t end = min(first + DEVELOPED_AT_ONCE, job.count)
    cdef int channels = 3 + job.transparent
    while first + LANES < end:
        develop_block(
            job, job.means + 4 * first, job.linear + 3 * first, job.alpha + first,
            job.pixels + channels * first,
        )
        first += LANES
    # The last block goes through copies, so that nothing is touched past this task's end.
    cdef float[4 * LANES] means, linear, alpha
    cdef uint8_t[4 * LANES] pixels
    memset(means, 0, sizeof(means))
    memcpy(means, job.means + 4 * first, (end - first) * 16)
    develop_block(job, means, linear, alpha, pixels)
    memcpy(job.linear + 3 * first, linear, (end - first) * 12)
    memcpy(job.alpha + first, alpha, (end - first) * 4)
    memcpy(job.pixels + channels * first, pixels, (end - first) * channels)


def develop(means, background, bint transparent, int tone_map, int threads):
    """A contiguous film's 8-bit pixels, linear light and coverage.

    `background` is a linear colour, or None where the film holds the sky or is transparent.
    """
    height, width, _ = means.shape
    pixels = np.empty((height, width, 3 + transparent), np.uint8)
    linear = np.empty((height, width, 3), np.float32)
    alpha = np.empty((height, width), np.float32)
    cdef Development job
    job.means = <float*>address(means)
    job.count = height * width
    job.linear = <float*>address(linear)
    job.alpha = <float*>address(alpha)
    job.pixels = <uint8_t*>address(pixels)
    copy_floats(job.background, (-1, -1, -1) if background is None else background)
    job.tone_map = tone_map
    job.transparent = transparent
    run_parallel(develop_task, &job, blocks(job.count, DEVELOPED_AT_ONCE), threads)
    return pixels, linear, alpha
