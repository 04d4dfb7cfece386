# Measures how far apart a cloud's points are, for choosing a radius.
from crt.kernel.util.math cimport INF, ceil_div, splat_vector
from crt.kernel.util.points cimport StridedArray, point_at, store_vector
from crt.simd.lanes cimport LANES, Floats, bits, load, maximum, minimum, select, splat, store
from crt.simd.vector cimport Vector, Vectors, dot, scale, subtract, vector

cdef enum:
    PROBES = 64
    MEASURED_AT_ONCE = 32768


cdef struct Spacing:
    StridedArray points
    Py_ssize_t count
    Vector center
    double scale
    float probes[3][PROBES]
    float* nearest  # for each task, three rows of squared distances


cdef void spacing_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Spacing* job = <Spacing*>context
    cdef float* nearest = job.nearest + index * 3 * PROBES
    cdef float[3] point
    cdef Vectors gap
    cdef Floats distance, kept
    cdef Py_ssize_t row
    cdef int block, at, rank
    for row in range(index * MEASURED_AT_ONCE, min((index + 1) * MEASURED_AT_ONCE, job.count)):
        store_vector(
            point, 1, scale(subtract(point_at(&job.points, row, 0), job.center), job.scale)
        )
        for block in range(PROBES // LANES):
            at = block * LANES
            gap = subtract(splat_vector(point), vector(
                load(job.probes[0] + at), load(job.probes[1] + at), load(job.probes[2] + at)
            ))
            distance = dot(gap, gap)
            if not bits((distance > 0) & (distance < load(nearest + 2 * PROBES + at))):
                continue
            distance = select(distance > 0, distance, splat(INF))
            for rank in range(3):
                kept = load(nearest + rank * PROBES + at)
                store(nearest + rank * PROBES + at, minimum(kept, distance))
                distance = maximum(kept, distance)


def neighbor_distances(points, rows, center, double size, int threads):
    """The distances from each of 64 `rows` of `points` to its three nearest neighbours.

    The result has shape (3, 64), nearest first. Coincident points do not count. `center` and `size`
    say roughly where most points lie.
    """
    cdef Spacing job
    cdef int i
    job.points = strided_array(points)
    job.count = len(points)
    job.center = vector(<double>center[0], <double>center[1], <double>center[2])
    job.scale = 1 / size
    for i in range(PROBES):
        store_vector(
            &job.probes[0][i], PROBES,
            scale(subtract(point_at(&job.points, rows[i], 0), job.center), job.scale),
        )
    nearest = np.full((3 * ceil_div(job.count, MEASURED_AT_ONCE), PROBES), np.inf, np.float32)
    job.nearest = <float*>address(nearest)
    run_parallel(spacing_task, &job, len(nearest) // 3, threads)
    return np.sqrt(np.sort(nearest, axis=0)[:3].astype(np.float64)) * size
