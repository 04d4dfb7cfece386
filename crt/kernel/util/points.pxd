"""Single points in float64, as the build reads them from the user's arrays."""
from crt.simd.vector cimport Vector, vector


cdef struct StridedArray:
    const void* data
    bint wide  # whether it holds float64 rather than float32
    Py_ssize_t step  # the numbers from one row to the next; 0 where one row serves all


cdef inline double number_at(
    const StridedArray* strided, Py_ssize_t row, Py_ssize_t column
) noexcept nogil:
    if strided.wide:
        return (<const double*>strided.data)[row * strided.step + column]
    return (<const float*>strided.data)[row * strided.step + column]


cdef inline Vector point_at(const StridedArray* strided, Py_ssize_t row, int column) noexcept nogil:
    """The three numbers of a row that start at `column`."""
    return vector(
        number_at(strided, row, column),
        number_at(strided, row, column + 1),
        number_at(strided, row, column + 2),
    )


cdef inline Vector lower(Vector a, Vector b) noexcept nogil:
    return vector(min(a.x, b.x), min(a.y, b.y), min(a.z, b.z))


cdef inline Vector higher(Vector a, Vector b) noexcept nogil:
    return vector(max(a.x, b.x), max(a.y, b.y), max(a.z, b.z))


cdef inline Vector widen(Vector v, double by) noexcept nogil:
    return vector(v.x + by, v.y + by, v.z + by)


cdef inline Vector widened_floats(const float* v) noexcept nogil:
    return vector(<double>v[0], <double>v[1], <double>v[2])


cdef inline void store_vector(float* to, int step, Vector v) noexcept nogil:
    """Round a vector to three floats that lie `step` apart."""
    to[0] = v.x
    to[step] = v.y
    to[2 * step] = v.z


cdef inline Vector rounded(Vector v) noexcept nogil:
    """The nearest vector that float32 can hold."""
    return vector(<double><float>v.x, <double><float>v.y, <double><float>v.z)
