"""Flying edges (Schroeder, Maynard and Geveci 2015), on rows of bits.

The first pass marks the inside nodes, a bit each. The second counts each row's vertices and
triangles, 64 edges at a time. Running sums of the counts then say where each row's output goes, so
the third pass writes a welded mesh with no locks, and the same one on any number of threads.

A row runs along the last axis. It owns the edges that start at its nodes, and the cells between it
and the next rows. The numbering of corners and edges is that of scene/shapes/marching_cubes.py.
"""
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from crt.kernel.isosurface.field cimport EdgeCrossing, Field, Value, find_crossing, inside_bits
from crt.kernel.util.points cimport store_vector
from crt.simd.lanes cimport lowest, popcount
from crt.simd.vector cimport Vector, along, dot, normalized, vector

cdef enum:
    TRIANGLES = 3  # a row's counts are its vertices along each axis, and then this


cdef struct Extraction:
    Field field
    int border  # 1 to close the surface with a layer of outside nodes around the grid, or 0
    Py_ssize_t shape[3]  # with the border
    Py_ssize_t words  # in a row of `inside`, of which the last is always zero
    uint64_t* inside
    int64_t* counts  # four for each row; in the last pass, the sums over all earlier ones
    const uint8_t* cases
    Vector origin
    Vector steps[3]
    Vector downhill[3]  # the world direction of lower values, for a unit gradient along each axis
    double* vertices
    float* normals  # four for each vertex
    double* coordinates  # the vertices as fractional indices; may be NULL
    int32_t* faces


cdef inline int pop_lowest_of_64(uint64_t* word) noexcept nogil:
    """Clear the lowest set bit, and return its place."""
    cdef uint32_t low = <uint32_t>word[0], high = <uint32_t>(word[0] >> 32)
    word[0] &= word[0] - 1
    return lowest(low) if low else 32 + lowest(high)


cdef inline uint64_t shifted(const uint64_t* word) noexcept nogil:
    """The bits of the next nodes along the row."""
    return (word[0] >> 1) | (word[1] << 63)


cdef inline uint64_t has_next(const Extraction* job, Py_ssize_t word) noexcept nogil:
    """The bits of a word whose nodes come before the last of their row."""
    cdef Py_ssize_t count = job.shape[2] - 1 - 64 * word
    return ~0ULL if count >= 64 else (1ULL << count) - 1


cdef inline Py_ssize_t next_row(const Extraction* job, Py_ssize_t row, int axis) noexcept nogil:
    """The next row along axis 0 or 1; at the end of the grid, the same row."""
    if axis == 0:
        return row + job.shape[1] if row < (job.shape[0] - 1) * job.shape[1] else row
    return row + 1 if (row + 1) % job.shape[1] else row


cdef inline uint64_t crossed_edges(
    const Extraction* job, Py_ssize_t row, Py_ssize_t neighbor, Py_ssize_t word, int axis
) noexcept nogil:
    """A bit for each node of a word whose edge along `axis` has one end inside."""
    cdef const uint64_t* here = job.inside + row * job.words + word
    if axis == 2:
        return (here[0] ^ shifted(here)) & has_next(job, word)
    return here[0] ^ job.inside[neighbor * job.words + word]


cdef inline bint find_cell_rows(
    const Extraction* job, Py_ssize_t row, const uint64_t** rows
) noexcept nogil:
    """Find the four rows around a row's cells. Returns whether it has cells."""
    cdef int n
    if next_row(job, row, 0) == row or next_row(job, row, 1) == row:
        return False
    for n in range(4):
        rows[n] = job.inside + (row + (n >> 1) * job.shape[1] + (n & 1)) * job.words
    return True


cdef inline uint64_t crossed_cells(
    const Extraction* job, const uint64_t** rows, Py_ssize_t word
) noexcept nogil:
    """A bit for each cell of a word that has corners both inside and outside."""
    cdef uint64_t differing = 0
    cdef int n
    for n in range(4):
        differing |= (rows[0][word] ^ rows[n][word]) | (rows[0][word] ^ shifted(rows[n] + word))
    return differing & has_next(job, word)


cdef inline int case_of(const uint64_t** rows, Py_ssize_t cell) noexcept nogil:
    """A bit for each of a cell's corners that is inside."""
    cdef uint16_t bits_
    cdef int n, case = 0
    for n in range(4):
        memcpy(&bits_, <const uint8_t*>rows[n] + (cell >> 3), 2)
        case |= ((bits_ >> (cell & 7)) & 3) << (2 * n)
    return case


cdef inline void classify_row(const Value* values, Extraction* job, Py_ssize_t row) noexcept nogil:
    """The first pass. `inside` starts as zeros."""
    cdef const Field* field = &job.field
    cdef Py_ssize_t i = row // job.shape[1] - job.border, j = row % job.shape[1] - job.border, word
    cdef uint64_t* out = job.inside + row * job.words
    cdef uint64_t found
    if not (0 <= i < field.shape[0] and 0 <= j < field.shape[1]):
        return
    values += i * field.strides[0] + j * field.strides[1]
    for word in range(field.shape[2] // 64):  # with a constant count, the loop is unrolled
        out[word] = inside_bits(values + 64 * word, 64, field.threshold)
    word = field.shape[2] // 64
    if field.shape[2] % 64:
        out[word] = inside_bits(values + 64 * word, field.shape[2] % 64, field.threshold)
    if job.border:
        found = 0
        for word in range(job.words):
            out[word], found = (out[word] << 1) | (found >> 63), out[word]


cdef inline void count_row(Extraction* job, Py_ssize_t row) noexcept nogil:
    """The second pass. `counts` starts as zeros."""
    cdef int64_t* counts = job.counts + 4 * row
    cdef const uint64_t* rows[4]
    cdef Py_ssize_t word, neighbor
    cdef uint64_t found
    cdef int axis
    for axis in range(3):
        neighbor = next_row(job, row, axis) if axis < 2 else row
        for word in range(job.words - 1):
            found = crossed_edges(job, row, neighbor, word, axis)
            counts[axis] += popcount(<uint32_t>found) + popcount(<uint32_t>(found >> 32))
    if find_cell_rows(job, row, rows):
        for word in range(job.words - 1):
            found = crossed_cells(job, rows, word)
            while found:
                counts[TRIANGLES] += job.cases[
                    16 * case_of(rows, 64 * word + pop_lowest_of_64(&found))
                ]


cdef inline Vector in_world(const Vector* axes, const double* v, Vector start) noexcept nogil:
    return along(along(along(start, axes[0], v[0]), axes[1], v[1]), axes[2], v[2])


cdef inline Vector unit_normal(const Extraction* job, const double* gradient) noexcept nogil:
    """The unit vector against a gradient, or zero if that is zero."""
    cdef Vector zero = vector(0.0, 0.0, 0.0)
    cdef Vector normal = in_world(job.downhill, gradient, zero)
    cdef double square = dot(normal, normal)
    if 1e-290 < square < 1e290:
        return along(zero, normal, 1 / sqrt(square))
    cdef double largest = max(fabs(gradient[0]), fabs(gradient[1]), fabs(gradient[2]))
    cdef double[3] scaled
    cdef int axis
    if not 0 < largest < 1e308:
        return zero
    for axis in range(3):
        scaled[axis] = gradient[axis] / largest
    return normalized(in_world(job.downhill, scaled, zero))


cdef inline bint is_on_face(const Field* field, const Py_ssize_t* node, int axis) noexcept nogil:
    """Whether the edge from `node` along `axis` lies in a face of the grid."""
    cdef int other
    for other in range(3):
        if other != axis and (node[other] == 0 or node[other] == field.shape[other] - 1):
            return True
    return False


cdef inline void write_vertex(
    const Value* values, Extraction* job, const Py_ssize_t* node, int axis, int64_t vertex
) noexcept nogil:
    """Write the vertex on the edge from `node` along `axis`. The border's nodes start at -1.

    A vertex stays a millionth of the edge away from its ends. So no two vertices coincide where
    values equal the level, and the mesh is still watertight after welding by position.
    """
    cdef EdgeCrossing crossing
    cdef double[3] place
    cdef int other
    if node[axis] < 0 or node[axis] == job.field.shape[axis] - 1:  # a cap's vertex
        crossing.t = node[axis] < 0
        for other in range(3):
            crossing.gradient[other] = (2 * crossing.t - 1) * (other == axis)
    else:
        crossing = find_crossing(values, &job.field, node, axis)
        if job.border and is_on_face(&job.field, node, axis):
            # The cap and the surface share this vertex. With no normal here, each is shaded by
            # its own vertices' normals, and the rim stays crisp.
            crossing.gradient[0] = crossing.gradient[1] = crossing.gradient[2] = 0
    cdef double t = min(max(crossing.t, 1e-6), 1 - 1e-6)
    for other in range(3):  # Indexing by `axis` would keep `place` out of the registers.
        place[other] = node[other] + t * (other == axis)
    cdef Vector point = in_world(job.steps, place, job.origin)
    cdef double* out = job.vertices + 3 * vertex
    out[0], out[1], out[2] = point.x, point.y, point.z
    store_vector(job.normals + 4 * vertex, 1, unit_normal(job, crossing.gradient))
    job.normals[4 * vertex + 3] = 0
    if job.coordinates != NULL:
        memcpy(job.coordinates + 3 * vertex, place, sizeof(place))


cdef inline void write_vertices(
    const Value* values, Extraction* job, Py_ssize_t row
) noexcept nogil:
    """The third pass, for a row's edges."""
    cdef Py_ssize_t[3] node
    cdef Py_ssize_t word, neighbor
    cdef int64_t vertex = job.counts[4 * row]
    cdef uint64_t found
    cdef int axis
    node[0], node[1] = row // job.shape[1] - job.border, row % job.shape[1] - job.border
    for axis in range(3):
        neighbor = next_row(job, row, axis) if axis < 2 else row
        for word in range(job.words - 1):
            found = crossed_edges(job, row, neighbor, word, axis)
            while found:
                node[2] = 64 * word + pop_lowest_of_64(&found) - job.border
                write_vertex(values, job, node, axis, vertex)
                vertex += 1


cdef inline void write_triangles(Extraction* job, Py_ssize_t row) noexcept nogil:
    """The third pass, for a row's cells. It keeps the next vertex on each of their twelve edges."""
    cdef const uint64_t* rows[4]
    cdef const int64_t* first = job.counts + 4 * row
    cdef int32_t* out = job.faces + 3 * first[TRIANGLES]
    cdef Py_ssize_t word, slice_ = 4 * job.shape[1]
    cdef int32_t[12] vertex
    cdef const uint8_t* triangles
    cdef uint64_t found
    cdef int n, case, across_0, across_1, lengthwise
    if not find_cell_rows(job, row, rows):
        return
    for n in range(2):
        vertex[2 * n] = first[4 * n]
        vertex[4 + 2 * n] = first[slice_ * n + 1]
    for n in range(4):
        vertex[8 + n] = first[slice_ * (n >> 1) + 4 * (n & 1) + 2]
    for word in range(job.words - 1):
        found = crossed_cells(job, rows, word)
        while found:
            case = case_of(rows, 64 * word + pop_lowest_of_64(&found))
            # A bit for each corner, set if its edge along that axis is crossed.
            across_0, across_1 = case ^ (case >> 4), case ^ (case >> 2)
            lengthwise = case ^ (case >> 1)
            for n in range(2):
                vertex[2 * n + 1] = vertex[2 * n] + ((across_0 >> (2 * n)) & 1)
                vertex[2 * n + 5] = vertex[2 * n + 4] + ((across_1 >> (4 * n)) & 1)
            triangles = job.cases + 16 * case
            for n in range(3 * triangles[0]):
                out[n] = vertex[triangles[1 + n]]
            out += 3 * triangles[0]
            for n in range(4):
                vertex[2 * n] = vertex[2 * n + 1]
                vertex[8 + n] += (lengthwise >> (2 * n)) & 1
