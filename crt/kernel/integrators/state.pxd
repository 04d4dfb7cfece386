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
from crt.kernel.media.marching cimport Marcher
from crt.kernel.sampling.sobol cimport Sampler
from crt.kernel.util.math cimport (
    INF, columns, component_sum, compress_vectors, mask_vectors, splat_bits,
)
from crt.simd.lanes cimport (
    LANES, Floats, Mask, add_columns, as_floats, as_uints, bits, compress, load, load_uints,
    popcount, same, splat, splat_uint, store, zero_unless,
)
from crt.simd.vector cimport Vectors

cdef enum:
    # A path's flags.
    THROUGH_GLASS = 1  # it has met only smooth glass since the camera looked into some
    SEEKS_EMITTERS = 2  # it is Whitted shading's ray toward emitters that are not among the lights
    DIFFUSED = 4  # it has scattered off more than glass and metal, so it sees no ghost or glow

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
    Floats medium  # the factor by which refractions have scaled its throughput


cdef enum:
    PATH_ROWS = 10


cdef struct PathPayload:
    VectorRows throughput
    float film_offset[BATCH_CAPACITY]
    uint32_t seed[BATCH_CAPACITY]
    uint32_t index[BATCH_CAPACITY]
    float pdf[BATCH_CAPACITY]
    float flags[BATCH_CAPACITY]
    float depth[BATCH_CAPACITY]
    float medium[BATCH_CAPACITY]


cdef struct ShadowPayload:
    VectorRows light  # what it adds to the film if nothing is in its way
    float film_offset[BATCH_CAPACITY]
    float passes_glass[BATCH_CAPACITY]  # 1 or 0; set only if any surface lets light through


cdef struct PathStack:
    # Paths that wait for room in the batch. Each is RAY_ROWS + PATH_ROWS floats.
    float* rows
    Py_ssize_t count, capacity


cdef struct ThreadState:
    RayBatch rays
    PathPayload paths
    RayBatch shadow_rays
    ShadowPayload shadows
    float film[16 * BATCH_CAPACITY]
    Marcher marcher
    Pixels pixels
    const RenderSetup* setup
    Tracer* tracer
    int kept  # the paths that this step has written back to the front of the batch
    PathStack branches  # the further branches of split paths, which are yet to be traced
    PathStack layer_hits  # copies of paths that hit a see-through surface, yet to be shaded
    int step  # the rounds of tracing and shading so far
    float roulette_rate
    bint failed  # whether memory ran out


cdef inline bint is_busy(const ThreadState* thread) noexcept nogil:
    return thread.rays.count or thread.shadow_rays.count or thread.layer_hits.count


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
        load(rows.pdf + at), load(rows.flags + at), load(rows.depth + at), load(rows.medium + at),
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
    store(rows.medium + at, compress(paths.medium, lanes))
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


cdef inline void push_path(ThreadState* thread, PathStack* stack, int at) noexcept nogil:
    """Copy one path of the batch onto a stack."""
    cdef Py_ssize_t capacity = 2 * stack.capacity + BATCH_SIZE
    cdef int row, size = RAY_ROWS + PATH_ROWS
    cdef float* grown
    if stack.count == stack.capacity:
        grown = <float*>realloc(stack.rows, capacity * size * sizeof(float))
        if grown == NULL:
            thread.failed = True
            return
        stack.rows = grown
        stack.capacity = capacity
    for row in range(size):
        stack.rows[stack.count * size + row] = path_field(thread, row, at)[0]
    stack.count += 1


cdef inline void pop_paths(ThreadState* thread, PathStack* stack) noexcept nogil:
    """Fill the batch up from a stack."""
    cdef int row, size = RAY_ROWS + PATH_ROWS
    cdef const float* saved
    while stack.count and thread.rays.count < BATCH_SIZE:
        stack.count -= 1
        saved = stack.rows + stack.count * size
        for row in range(size):
            path_field(thread, row, thread.rays.count)[0] = saved[row]
        thread.rays.count += 1


cdef inline void branch_paths(ThreadState* thread, const Paths* paths, Mask lanes) noexcept nogil:
    """Set further branches aside until the batch has room for them."""
    cdef int i
    if bits(lanes):
        # The spare vector at the end of the batch compresses the lanes on their way.
        for i in range(BATCH_SIZE, write_paths(thread, BATCH_SIZE, paths, bits(lanes))):
            push_path(thread, &thread.branches, i)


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
