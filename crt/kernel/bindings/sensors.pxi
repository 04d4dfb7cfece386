# The sky view and the irradiance at given points.
from libc.stdint cimport uint32_t
from libc.stdlib cimport free
from libc.string cimport memset

from crt.kernel.bvh.traverse.batch cimport BATCH_SIZE
from crt.kernel.bvh.traverse.memory cimport new_tracer, tracer_bytes
from crt.kernel.geometry.primitives cimport CLEAR_GLASS, SEE_THROUGH
from crt.kernel.integrators.sensors cimport Sensors, add_light, add_open_sky
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.state cimport PathStack, ThreadState
from crt.kernel.records cimport PATH
from crt.kernel.util.arena cimport arena_alloc, arena_bytes
from crt.kernel.util.interrupts cimport InterruptState, is_interrupted
from crt.kernel.util.math cimport ceil_div


cdef struct Measuring:
    Sensors sensors
    RenderSetup setup  # Without a `shading` of PATH, only the sky view is measured.
    Py_ssize_t count
    int per_task  # sensors
    char** scratch
    InterruptState* interrupts
    bint failed


cdef void sensor_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Measuring* job = <Measuring*>context
    cdef char* arena = job.scratch[thread]
    cdef ThreadState* state = <ThreadState*>arena_alloc(&arena, sizeof(ThreadState))
    cdef Py_ssize_t first = index * job.per_task
    cdef int part, done, samples, count = min(job.count - first, <Py_ssize_t>job.per_task)
    state.tracer = new_tracer(job.setup.bvh, job.interrupts, &arena)
    state.setup = &job.setup
    state.branches = state.layer_hits = PathStack(NULL, 0, 0)
    state.failed = state.rays.count = state.shadow_rays.count = 0
    for part in range(ceil_div(job.sensors.samples, BATCH_SIZE)):
        done = part * BATCH_SIZE
        samples = min(job.sensors.samples - done, <int>BATCH_SIZE)
        if is_interrupted(job.interrupts):
            break
        if job.setup.shading == PATH:
            add_light(state, &job.sensors, first, count, done, samples)
        else:
            add_open_sky(state.tracer, &state.rays, &job.sensors, first, count, done, samples)
    if state.failed or state.tracer.layers.failed:
        job.failed = True
    free(state.branches.rows)
    free(state.layer_hits.rows)


def measure_at_points(
    Geometry geometry, tuple shape, points, normals, int samples, uint32_t seed, lighting,
    int threads,
):
    """The sky view or, given a `crt.scene.sensing.Lighting`, the light. Normals are not zero."""
    cdef Measuring job
    cdef RenderSetup* setup = &job.setup
    cdef InterruptState interrupts
    memset(<void*>&job, 0, sizeof(Measuring))
    setup.bvh = &geometry.bvh
    results = np.zeros(shape if lighting is None else (*shape, 3), np.float32)
    job.count = results.size if lighting is None else results.size // 3
    if lighting is not None:
        read_environment(&setup.environment, lighting.environment)
        read_compass(&setup.compass, lighting.compass)
        if lighting.lights is not None:
            read_light_tree(&setup.lights, lighting.lights)
        setup.shading, setup.bounces, setup.emitters = PATH, lighting.bounces, geometry.emits
        setup.glass_depth = setup.layer_draws = 1
        setup.see_through = setup.bvh.clear_kinds[<int>SEE_THROUGH]
        setup.lets_light_through = setup.see_through | setup.bvh.clear_kinds[<int>CLEAR_GLASS]
    job.sensors = Sensors(
        strided_array(points), strided_array(normals), samples, seed, <float*>address(results)
    )
    job.per_task = max(BATCH_SIZE // samples, 1)
    job.interrupts = &interrupts
    cdef Py_ssize_t tasks = ceil_div(job.count, job.per_task)
    threads = min(threads, tasks)
    scratch = Scratch(threads, arena_bytes(sizeof(ThreadState)) + tracer_bytes(setup.bvh))
    job.scratch = scratch.starts
    try:
        run_parallel(sensor_task, &job, tasks, threads, &interrupts)
    finally:
        scratch.release()
    if job.failed:
        raise MemoryError("no memory left for the layers that the rays pass through")
    results /= samples
    return results
