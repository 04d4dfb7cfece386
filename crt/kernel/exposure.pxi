# Rendering for Python: passes of samples over a film.
from libc.stdlib cimport free
from libc.stdint cimport int32_t, uint32_t, uint8_t

from crt.kernel.elements cimport center_of
from crt.kernel.film cimport Pass, finish_wave, pixels_per_wave, render_wave
from crt.kernel.lamps cimport Lamps
from crt.kernel.leaves cimport put_vector
from crt.kernel.lens cimport NOISE_BLOCK, TILE, TILE_PIXELS, tile_count
from crt.kernel.paths cimport Stage, Worker, is_busy
from crt.kernel.scratch cimport carve, new_tracer, tracer_bytes
from crt.kernel.sky cimport Sky
from crt.kernel.watch cimport Watch
from crt.simd.lanes cimport lowest
from crt.simd.vector cimport Vector, dot

TILE_SIZE = TILE
NOISE_BLOCK_SIZE = NOISE_BLOCK
MOST_SAMPLES_A_PASS = 256  # a wave then holds 16 pixels, which must fill the widest vector


cdef struct Sampling:
    Pass job
    Worker** workers  # one for each thread


cdef void wave_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Sampling* sampling = <Sampling*>context
    render_wave(sampling.workers[thread], &sampling.job, index)


cdef void finish_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Sampling* sampling = <Sampling*>context
    finish_wave(sampling.workers[index], &sampling.job)


cdef bint any_busy(const Sampling* sampling, int threads) noexcept:
    cdef int thread
    for thread in range(threads):
        if is_busy(sampling.workers[thread]):
            return True
    return False


cdef void read_sky(Sky* sky, object given, list owner) except *:
    """From a `crt.scene.packing.environment.PackedSky`."""
    copy_floats(sky.bottom, given.bottom)
    copy_floats(sky.top, given.top)
    read_compass(&sky.compass, given.compass)
    sky.picture = picture_of(given.texels)
    sky.strength = given.strength
    sky.rows = <float*>address(given.row_sums)
    sky.texels = <float*>address(given.texel_sums)
    sky.suns = floats_of(owner, given.suns)
    sky.sun_count = given.sun_count
    sky.visible_count = given.visible_count
    sky.choices = floats_of(owner, given.choices)
    sky.white_behind_glass = given.white_behind_glass
    sky.even = given.bottom == given.top and not (sky.visible_count or sky.picture.texels)
    sky.black = sky.even and not any(given.top)


cdef class Exposure:
    """A scene, a view and a kind of shading, ready to add samples to a film."""

    cdef Stage stage
    cdef list sources

    def __cinit__(
        self, Geometry geometry, view, sky, lamps, compass, int shading, int bounces,
        int light_draws, bint backdrop, floor,
    ):
        """`floor` is None, or its normal and height."""
        cdef Stage* stage = &self.stage
        cdef Vector normal
        self.sources = [geometry, sky, lamps]
        stage.tree = &geometry.tree
        stage.lens = lens_of(view, stage.tree)
        read_sky(&stage.sky, sky, self.sources)
        copy_floats(stage.ambient, sky.ambient)
        read_compass(&stage.compass, compass)
        if lamps is not None:
            stage.lamps = Lamps(
                <float*>address(lamps.rows), <float*>address(lamps.forks), lamps.count,
                lamps.levels, <int32_t*>address(lamps.of_element), <uint32_t*>address(lamps.slots),
            )
        stage.shading = shading
        stage.bounces = bounces
        stage.light_draws = light_draws
        stage.backdrop = backdrop
        stage.emitters = geometry.emits
        stage.see_through = geometry.see_through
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
        cdef Watch watch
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
            worker.tracer = new_tracer(self.stage.tree, &watch, &room)
            worker.stage = &self.stage
            worker.waiting = NULL
            worker.waiting_count = worker.waiting_room = worker.failed = 0
            worker.wave.count = worker.shadows.count = 0
        cdef bint failed = False
        cdef Py_ssize_t done = 0
        try:
            while done < waves or any_busy(&sampling, threads):
                if any_busy(&sampling, threads):
                    run_parallel(finish_task, &sampling, threads, threads, &watch)
                else:
                    done = run_some(wave_task, &sampling, done, waves, threads, &watch)
                if progress is not None:
                    progress(<double>done / waves)
        finally:
            for thread in range(threads):
                failed |= sampling.workers[thread].failed
                free(sampling.workers[thread].waiting)
            scratch.release()
        if failed:
            raise MemoryError("no memory left for the branches of reflected and refracted rays")
