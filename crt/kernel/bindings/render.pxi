# Renderer: adds passes of samples to a film.
from libc.stdint cimport uint32_t, uint8_t
from libc.stdlib cimport free

from crt.kernel.bvh.traverse.memory cimport new_tracer, tracer_bytes
from crt.kernel.camera.pixels cimport NOISE_BLOCK, TILE, TILE_PIXELS, tile_count
from crt.kernel.film.accumulate cimport Pass
from crt.kernel.film.batches cimport finish_batch, pixels_per_batch, render_batch
from crt.kernel.geometry.primitives cimport CLEAR_GLASS, SEE_THROUGH, center_of
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.state cimport PathStack, ThreadState, is_busy
from crt.kernel.media.grid cimport Volume
from crt.kernel.records cimport LIT, MASK, PATH
from crt.kernel.util.arena cimport arena_alloc, arena_bytes
from crt.kernel.util.interrupts cimport InterruptState
from crt.kernel.util.points cimport store_vector
from crt.simd.lanes cimport lowest
from crt.simd.vector cimport Vector, dot

TILE_SIZE = TILE
NOISE_BLOCK_SIZE = NOISE_BLOCK
MAX_SAMPLES_PER_PASS = 256  # a batch then holds 16 pixels, which must fill the widest vector


cdef struct Sampling:
    Pass job
    ThreadState** states  # one for each thread


cdef void batch_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Sampling* sampling = <Sampling*>context
    render_batch(sampling.states[thread], &sampling.job, index)


cdef void finish_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Sampling* sampling = <Sampling*>context
    finish_batch(sampling.states[index], &sampling.job)


cdef bint any_busy(const Sampling* sampling, int threads) noexcept:
    cdef int thread
    for thread in range(threads):
        if is_busy(sampling.states[thread]):
            return True
    return False


cdef class Renderer:
    """A scene, a view and an integrator, ready to add samples to a film."""

    cdef RenderSetup setup
    cdef list sources

    def __cinit__(
        self, Geometry geometry, view, environment, lights, volumes, compass, integrator,
        shadow_catcher,
    ):
        """`integrator` is a `crt.rendering.film.Integrator`.

        `shadow_catcher` is None, or its normal, its height and the sides of its footprint.
        """
        cdef RenderSetup* setup = &self.setup
        cdef Vector normal
        self.sources = [geometry, environment, lights, volumes, shadow_catcher]
        setup.bvh = &geometry.bvh
        setup.camera = camera_of(view, setup.bvh)
        read_environment(&setup.environment, environment)
        copy_floats(setup.ambient, environment.ambient)
        read_compass(&setup.compass, compass)
        if lights is not None:
            read_light_tree(&setup.lights, lights)
        setup.shading = integrator.shading
        setup.bounces = integrator.bounces
        setup.glass_depth = integrator.glass_depth if setup.bvh.refracts else 1
        setup.volume_depth = integrator.volume_depth
        setup.light_draws = integrator.light_draws
        setup.layer_draws = integrator.layer_draws
        setup.backdrop = integrator.backdrop
        setup.emitters = geometry.emits
        if setup.shading != MASK:
            setup.see_through = setup.lets_light_through = setup.bvh.clear_kinds[<int>SEE_THROUGH]
        if integrator.has_hard_lights:
            setup.lets_light_through |= setup.bvh.clear_kinds[<int>CLEAR_GLASS]
        if volumes:
            self.read_volumes(volumes)
        setup.has_shadow_catcher = shadow_catcher is not None
        if setup.has_shadow_catcher:
            normal = vector_of_python(shadow_catcher[0])
            store_vector(setup.catcher_normal, 1, normal)
            height = shadow_catcher[1] - dot(normal, center_of(setup.bvh))
            setup.catcher_level = height * setup.bvh.scale
            setup.footprint = <const float*>address(shadow_catcher[2])
            setup.footprint_sides = len(shadow_catcher[2])

    cdef read_volumes(self, volumes):
        cdef Volume* volume = <Volume*>allocate(self.sources, len(volumes) * sizeof(Volume))
        self.setup.volumes = volume
        self.setup.volume_count = len(volumes)
        for given in volumes:
            read_volume(volume, given)
            if volume.mode == LIT and self.setup.shading == PATH:
                self.setup.has_lit_volumes = True
            else:
                self.setup.has_glowing_volumes = True
            volume += 1

    def add_samples(
        self, means, errors, active, tuple region, int taken, int count, uint32_t seed,
        float spread, int threads, progress,
    ):
        """Add `count` samples, a power of two that divides `taken`, to the region's `means`."""
        cdef Sampling sampling
        cdef ThreadState* state
        cdef char* arena
        cdef int thread
        cdef InterruptState interrupts
        sampling.job = Pass(
            window_of(region), <float*>address(means), <float*>address(errors),
            <uint8_t*>address(active), taken, lowest(count), seed, spread,
        )
        cdef Py_ssize_t batches = (
            tile_count(&sampling.job.window) * (TILE_PIXELS // pixels_per_batch(&sampling.job))
        )
        threads = min(threads, batches)
        scratch = Scratch(threads, arena_bytes(sizeof(ThreadState)) + tracer_bytes(self.setup.bvh))
        sampling.states = <ThreadState**>scratch.starts
        for thread in range(threads):
            arena = scratch.starts[thread]
            state = <ThreadState*>arena_alloc(&arena, sizeof(ThreadState))
            state.tracer = new_tracer(self.setup.bvh, &interrupts, &arena)
            state.setup = &self.setup
            state.branches = state.layer_hits = PathStack(NULL, 0, 0)
            state.failed = False
            state.rays.count = state.shadow_rays.count = 0
        cdef bint failed = False
        cdef Py_ssize_t done = 0
        try:
            while done < batches or any_busy(&sampling, threads):
                if any_busy(&sampling, threads):
                    run_parallel(finish_task, &sampling, threads, threads, &interrupts)
                else:
                    done = run_some(batch_task, &sampling, done, batches, threads, &interrupts)
                if progress is not None:
                    progress(<double>done / batches)
        finally:
            for thread in range(threads):
                state = sampling.states[thread]
                failed |= state.failed or state.tracer.layers.failed
                free(state.branches.rows)
                free(state.layer_hits.rows)
            scratch.release()
        if failed:
            raise MemoryError("no memory left for the layers, reflections and refractions of rays")
