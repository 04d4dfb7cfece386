"""One thread's state while it renders: its paths, its shadow rays and the film they add to."""
from libc.stdint cimport uint32_t
from libc.stdlib cimport realloc

from crt.kernel.bvh.traverse.batch cimport (
    BATCH_CAPACITY, BATCH_SIZE, RAY_ROWS, RayBatch, VectorRows, load_vectors, put_vectors,
    store_bits,
)
from crt.kernel.bvh.traverse.tracer cimport Tracer
from crt.kernel.camera.pixels cimport Pixels
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.sampling.sobol cimport Sampler
from crt.kernel.util.math cimport (
    INF, ROUNDING, columns, component_sum, compress_vectors, mask_vectors, splat_bits,
)
from crt.simd.lanes cimport (
    LANES, Floats, Mask, absolute, add_columns, as_floats, as_uints, bits, compress, load,
    load_uints, mul_add, popcount, same, splat, splat_uint, store, zero_unless,
)
from crt.simd.vector cimport Vectors

cdef enum:
    # A path's flags.
    THROUGH_GLASS = 1  # it has met only smooth glass since the camera looked into some
    SEEKS_EMITTERS = 2  # it is Whitted shading's ray toward emitters that are not among the lights

cdef enum:
    # The film has four layers, each with four floats for every sample of the batch. The first
    # holds the light, and the share of the backdrop that shows. These are the others' offsets.
    CATCHER_BACKDROP = 4 * BATCH_CAPACITY  # the same, where the catcher's shadow is still to apply
    CATCHER_LIT = 8 * BATCH_CAPACITY  # the light that reaches the shadow catcher
    CATCHER_UNSHADOWED = 12 * BATCH_CAPACITY  # the light that would, with nothing in the way


cdef struct Paths:
    # A path in each lane.
    Vectors origin, direction, throughput
    Floats t_min
    Floats film_offset  # the bits of an integer: where in the film its light goes
    Sampler sampler
    Floats pdf  # of its last scattering; 0 for a camera ray, a perfect mirror or a refraction
    Floats flags  # the bits of an integer
    Floats depth  # its scatterings so far


cdef enum:
    PATH_ROWS = 9


cdef struct PathPayload:
    VectorRows throughput
    float film_offset[BATCH_CAPACITY]
    uint32_t seed[BATCH_CAPACITY]
    uint32_t index[BATCH_CAPACITY]
    float pdf[BATCH_CAPACITY]
    float flags[BATCH_CAPACITY]
    float depth[BATCH_CAPACITY]


cdef enum:
    SHADOW_ROWS = 6


cdef struct ShadowPayload:
    VectorRows light  # what it adds to the film if nothing is in its way
    float film_offset[BATCH_CAPACITY]
    # These two are used only while the ray passes see-through surfaces.
    float t_max[BATCH_CAPACITY]
    float transmittance[BATCH_CAPACITY]


cdef struct ThreadState:
    RayBatch rays
    PathPayload paths
    RayBatch shadow_rays
    ShadowPayload shadows
    float film[16 * BATCH_CAPACITY]
    Pixels pixels
    const RenderSetup* setup
    Tracer* tracer
    int kept  # the paths that this step has written back to the front of the batch
    float* waiting  # a stack of the further branches of split paths
    Py_ssize_t waiting_count, waiting_capacity
    int step  # the rounds of tracing and shading so far
    bint failed  # whether memory ran out


cdef inline bint is_busy(const ThreadState* thread) noexcept nogil:
    return thread.rays.count or thread.shadow_rays.count


cdef inline Mask has_flag(const Paths* paths, uint32_t flag) noexcept nogil:
    return ~same(as_uints(paths.flags) & flag, splat_uint(0))


cdef inline Floats flag_where(Mask lanes, uint32_t flag) noexcept nogil:
    return zero_unless(lanes, splat_bits(flag))


cdef inline Paths read_paths(const ThreadState* thread, int at) noexcept nogil:
    cdef const PathPayload* rows = &thread.paths
    return Paths(
        load_vectors(&thread.rays.origin, at), load_vectors(&thread.rays.direction, at),
        load_vectors(&rows.throughput, at), load(thread.rays.t_min + at),
        load(rows.film_offset + at),
        Sampler(load_uints(rows.seed + at), load_uints(rows.index + at)),
        load(rows.pdf + at), load(rows.flags + at), load(rows.depth + at),
    )


cdef inline int write_paths(
    ThreadState* thread, int at, const Paths* paths, uint32_t lanes
) noexcept nogil:
    """Write the chosen lanes into the batch from `at` on, and return the position after them."""
    cdef PathPayload* rows = &thread.paths
    put_vectors(&thread.rays.origin, at, compress_vectors(paths.origin, lanes))
    put_vectors(&thread.rays.direction, at, compress_vectors(paths.direction, lanes))
    store(thread.rays.t_min + at, compress(paths.t_min, lanes))
    store(thread.rays.t + at, splat(INF))
    put_vectors(&rows.throughput, at, compress_vectors(paths.throughput, lanes))
    store(rows.film_offset + at, compress(paths.film_offset, lanes))
    store_bits(rows.seed + at, compress(as_floats(paths.sampler.seed), lanes))
    store_bits(rows.index + at, compress(as_floats(paths.sampler.index), lanes))
    store(rows.pdf + at, compress(paths.pdf, lanes))
    store(rows.flags + at, compress(paths.flags, lanes))
    store(rows.depth + at, compress(paths.depth, lanes))
    return at + popcount(lanes)


cdef inline void continue_paths(ThreadState* thread, const Paths* paths, Mask lanes) noexcept nogil:
    """Keep paths for the next step.

    Call it at most once for each vector that is shaded, because it overwrites the batch up to the
    end of that vector.
    """
    thread.kept = write_paths(thread, thread.kept, paths, bits(lanes))


cdef inline float* path_field(ThreadState* thread, int row, int at) noexcept nogil:
    """One of the RAY_ROWS + PATH_ROWS numbers of the path `at`."""
    if row < RAY_ROWS:
        return <float*>&thread.rays + row * BATCH_CAPACITY + at
    return <float*>&thread.paths + (row - RAY_ROWS) * BATCH_CAPACITY + at


cdef inline void branch_paths(ThreadState* thread, const Paths* paths, Mask lanes) noexcept nogil:
    """Set further branches aside until the batch has room for them."""
    cdef Py_ssize_t capacity = 2 * thread.waiting_capacity + BATCH_SIZE
    cdef int i, row, size = RAY_ROWS + PATH_ROWS
    cdef float* grown
    if not bits(lanes):
        return
    if thread.waiting_count + LANES > thread.waiting_capacity:
        grown = <float*>realloc(thread.waiting, capacity * size * sizeof(float))
        if grown == NULL:
            thread.failed = True
            return
        thread.waiting = grown
        thread.waiting_capacity = capacity
    # The spare vector at the end of the batch compresses the lanes on their way.
    for i in range(BATCH_SIZE, write_paths(thread, BATCH_SIZE, paths, bits(lanes))):
        for row in range(size):
            thread.waiting[thread.waiting_count * size + row] = path_field(thread, row, i)[0]
        thread.waiting_count += 1


cdef inline void resume_branches(ThreadState* thread) noexcept nogil:
    """Fill the batch up with branches that were set aside."""
    cdef int row, size = RAY_ROWS + PATH_ROWS
    cdef const float* saved
    while thread.waiting_count and thread.rays.count < BATCH_SIZE:
        thread.waiting_count -= 1
        saved = thread.waiting + thread.waiting_count * size
        for row in range(size):
            path_field(thread, row, thread.rays.count)[0] = saved[row]
        thread.rays.count += 1


cdef inline Floats in_layer(Floats film_offset, uint32_t layer) noexcept nogil:
    return as_floats(as_uints(film_offset) + layer)


cdef inline void film_add(
    ThreadState* thread, Floats film_offset, Mask lanes, Vectors light, Floats backdrop
) noexcept nogil:
    """Add light to the film, and the share of the backdrop that shows."""
    cdef uint32_t[LANES] at
    if not bits(lanes):
        return
    store(<float*>at, zero_unless(lanes, film_offset))
    add_columns(thread.film, at, columns(mask_vectors(lanes, light), zero_unless(lanes, backdrop)))


cdef inline Mask carries_light(Vectors light) noexcept nogil:
    return (component_sum(light) > 0) & (component_sum(light) < INF)


cdef inline Floats just_past(Floats t) noexcept nogil:
    """A `t_min` that skips the surface at `t`, and its neighbour across a shared edge."""
    return mul_add(absolute(t), splat(2 * ROUNDING), t)
