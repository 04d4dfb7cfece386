# Runs the passes of flying edges over a grid.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t

from crt.kernel.isosurface.field cimport Value
from crt.kernel.isosurface.flying_edges cimport (
    TRIANGLES, Extraction, classify_row, count_row, write_triangles, write_vertices,
)
from crt.kernel.util.math cimport ceil_div
from crt.simd.vector cimport Vector, vector

cdef enum:
    TASKS_FOR_A_THREAD = 16  # few, as a task reads the slices on both sides of its own
    MAX_NODES_IN_A_TASK = 1 << 20


cdef enum ExtractionPass:
    CLASSIFY_NODES
    COUNT_CROSSINGS
    WRITE_MESH


cdef struct ExtractionTasks:
    Extraction job
    ExtractionPass current
    Py_ssize_t rows
    Py_ssize_t rows_in_a_task


cdef void extract_rows(
    const Value* values, ExtractionTasks* tasks, Py_ssize_t index
) noexcept nogil:
    cdef Py_ssize_t row, first = index * tasks.rows_in_a_task
    for row in range(first, min(first + tasks.rows_in_a_task, tasks.rows)):
        if tasks.current == CLASSIFY_NODES:
            classify_row(values, &tasks.job, row)
        elif tasks.current == COUNT_CROSSINGS:
            count_row(&tasks.job, row)
        elif tasks.current == WRITE_MESH:
            write_vertices(values, &tasks.job, row)
            write_triangles(&tasks.job, row)


cdef void extraction_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef ExtractionTasks* tasks = <ExtractionTasks*>context
    cdef const void* values = tasks.job.field.values
    if tasks.job.field.item_size == 1:
        extract_rows(<const uint8_t*>values, tasks, index)
    elif tasks.job.field.item_size == 2:
        extract_rows(<const uint16_t*>values, tasks, index)
    elif tasks.job.field.item_size == 4:
        extract_rows(<const float*>values, tasks, index)
    else:
        extract_rows(<const double*>values, tasks, index)


cdef int run_extraction_pass(ExtractionTasks* tasks, ExtractionPass which, int threads) except -1:
    tasks.current = which
    return run_parallel(extraction_task, tasks, ceil_div(tasks.rows, tasks.rows_in_a_task), threads)


cdef Vector grid_vector(object row):
    return vector(<double>row[0], <double>row[1], <double>row[2])


cdef double least_inside_value(object dtype, double level) except? -1:
    """The least value of a type that is not below `level`; for integers, within an int's range."""
    if dtype.kind == "u":
        return np.clip(np.ceil(level), 0, 65536)
    with np.errstate(over="ignore"):
        nearest = dtype.type(level)
        return nearest if <double>nearest >= level else np.nextafter(nearest, dtype.type(np.inf))


cdef (int64_t, int64_t) sum_row_counts(int64_t* counts, Py_ssize_t rows) noexcept:
    """Replace each count by the sum of those before it. Returns all vertices and all triangles."""
    cdef int64_t[2] totals = [0, 0]
    cdef Py_ssize_t n
    cdef int kind
    for n in range(4 * rows):
        kind = (n & 3) == TRIANGLES
        counts[n], totals[kind] = totals[kind], totals[kind] + counts[n]
    return totals[0], totals[1]


def extract_isosurface(
    values, double level, steps, origin, cases, *, bint closed, bint with_coordinates,
    int64_t limit, int threads,
):
    """The surface of a C-ordered grid at `level`, given the marching cubes table `cases`.

    Returns (V, 3) vertices, (F, 3) faces, (V, 4) padded normals, and the vertices as fractional
    indices if `with_coordinates`. More than `limit` triangles are a ValueError.
    """
    cdef ExtractionTasks tasks
    cdef Extraction* job = &tasks.job
    cdef int axis
    job.field.values, job.field.item_size = address(values), values.itemsize
    job.field.level, job.field.threshold = level, least_inside_value(values.dtype, level)
    job.border, job.cases, job.origin = closed, <const uint8_t*>address(cases), grid_vector(origin)
    downhill = -np.linalg.inv(steps).T
    for axis in range(3):
        job.field.shape[axis] = values.shape[axis]
        job.field.strides[axis] = values.strides[axis] // values.itemsize
        job.shape[axis] = values.shape[axis] + 2 * job.border
        job.steps[axis], job.downhill[axis] = grid_vector(steps[axis]), grid_vector(downhill[axis])
    job.words, tasks.rows = ceil_div(job.shape[2], 64) + 1, job.shape[0] * job.shape[1]
    tasks.rows_in_a_task = min(
        ceil_div(tasks.rows, TASKS_FOR_A_THREAD * threads), MAX_NODES_IN_A_TASK // job.shape[2]
    )
    inside, counts = np.zeros((tasks.rows, job.words), np.uint64), np.zeros((tasks.rows, 4), "i8")
    job.inside, job.counts = <uint64_t*>address(inside), <int64_t*>address(counts)
    run_extraction_pass(&tasks, CLASSIFY_NODES, threads)
    run_extraction_pass(&tasks, COUNT_CROSSINGS, threads)

    vertex_count, face_count = sum_row_counts(job.counts, tasks.rows)
    if face_count > limit:
        raise ValueError(
            f"the isosurface of values at level {level:g} has {face_count:,} triangles; the limit "
            f"is {limit:,}. Smooth the values, or take every second node"
        )
    vertices, faces = np.empty((vertex_count, 3)), np.empty((face_count, 3), np.int32)
    normals = np.empty((vertex_count, 4), np.float32)
    coordinates = np.empty_like(vertices) if with_coordinates else None
    job.vertices, job.faces = <double*>address(vertices), <int32_t*>address(faces)
    job.normals, job.coordinates = <float*>address(normals), <double*>address(coordinates)
    run_extraction_pass(&tasks, WRITE_MESH, threads)
    return vertices, faces, normals, coordinates
