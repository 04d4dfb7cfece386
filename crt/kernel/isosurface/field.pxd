"""Reads a grid's values: which nodes are inside, and where the level crosses an edge."""
from libc.math cimport fabs, isfinite
from libc.stdint cimport uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from crt.simd.lanes cimport prefetch

cdef enum:
    PREFETCH_ROWS = 3

ctypedef fused Value:
    uint8_t
    uint16_t
    float
    double


cdef struct Field:
    const void* values  # in C order
    int item_size  # 1 and 2 are unsigned integers, and 4 and 8 are floats
    Py_ssize_t shape[3]
    Py_ssize_t strides[3]  # in nodes
    double level
    double threshold  # the least value of the grid's type that is not below the level


cdef struct EdgeCrossing:
    double t  # how far along the edge, from 0 to 1
    double gradient[3]  # by index, and of any length


cdef inline uint64_t inside_bits(const Value* values, int count, double threshold) noexcept nogil:
    """A bit for each of up to 64 values, set where it is inside. NaN is outside."""
    cdef uint8_t[64] flags
    cdef uint64_t eight, word = 0
    cdef int n
    memset(flags, 0, 64)
    for n in range(count):
        if Value is float or Value is double:
            flags[n] = values[n] >= <Value>threshold
        else:
            flags[n] = values[n] >= <int>threshold
    for n in range(8):
        memcpy(&eight, flags + 8 * n, 8)
        # The product gathers the lowest bit of each byte in the highest byte.
        word |= ((eight * 0x0102040810204080ULL) >> 56) << (8 * n)
    return word


cdef inline double slope(
    const Value* node, Py_ssize_t stride, bint has_before, bint has_after
) noexcept nogil:
    """Half the derivative at a node: a central difference, or one-sided where it must be."""
    cdef double here = node[0]
    cdef double before = node[-stride] if has_before else here
    cdef double after = node[stride] if has_after else here
    if not isfinite(after - before):
        if not isfinite(before):
            before, has_before = here, False
        if not isfinite(after):
            after, has_after = here, False
    return (0.5 * after - 0.5 * before) * (0.5 if has_before and has_after else 1.0)


cdef inline bint is_deep_inside(const Field* field, const Py_ssize_t* node) noexcept nogil:
    """Whether both ends of each edge from `node` have neighbours on all sides."""
    return (
        0 < node[0] < field.shape[0] - 2
        and 0 < node[1] < field.shape[1] - 2
        and 0 < node[2] < field.shape[2] - 2
    )


cdef inline EdgeCrossing find_crossing(
    const Value* values, const Field* field, const Py_ssize_t* node, int axis
) noexcept nogil:
    """Where the level crosses the edge from `node` along `axis`.

    If an end is NaN or infinite, the crossing is halfway, and its gradient is zero.
    """
    cdef const Value* start = (
        values + node[0] * field.strides[0] + node[1] * field.strides[1] + node[2]
    )
    cdef const Value* end = start + field.strides[axis]
    cdef EdgeCrossing crossing
    cdef Py_ssize_t at, last
    cdef int other
    # The terms are halved so that no difference overflows.
    cdef double rise = 0.5 * end[0] - 0.5 * start[0]
    if not (isfinite(rise) and fabs(rise) > 0):
        memset(&crossing, 0, sizeof(EdgeCrossing))
        crossing.t = 0.5
        return crossing
    crossing.t = (0.5 * field.level - 0.5 * start[0]) / rise
    if is_deep_inside(field, node):
        # The surface will pass close by a few rows on, and these slices are not in the cache yet.
        prefetch(start + field.strides[0] + PREFETCH_ROWS * field.strides[1])
        prefetch(start + 2 * field.strides[0] + PREFETCH_ROWS * field.strides[1])
        # Most crossings need only central differences, and one check that they are finite.
        for other in range(3):
            at = field.strides[other]
            crossing.gradient[other] = (
                (1 - crossing.t) * (0.25 * start[at] - 0.25 * start[-at])
                + crossing.t * (0.25 * end[at] - 0.25 * end[-at])
            )
        if isfinite(crossing.gradient[0] + crossing.gradient[1] + crossing.gradient[2]):
            return crossing
    for other in range(3):
        at, last = node[other], field.shape[other] - 1
        crossing.gradient[other] = (1 - crossing.t) * slope(
            start, field.strides[other], at > 0, at < last
        )
        at += other == axis
        crossing.gradient[other] += crossing.t * slope(end, field.strides[other], at > 0, at < last)
    return crossing
