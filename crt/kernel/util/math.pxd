"""Constants and small functions over lanes that the whole kernel shares."""
from libc.stdint cimport uint32_t

from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, absolute, as_floats, compress, copy_sign, lane_numbers, lowest,
    maximum, minimum, select, splat, splat_uint, store, zero_unless,
)
from crt.simd.vector cimport Vectors, along, dot, scale, vector

cdef extern from *:
    const float PI "3.14159265f"
    const float INVERSE_PI "0.318309886f"
    const float INF "INFINITY"
    # A safe bound on the relative error of a short float32 calculation: 2**-20. Every offset and
    # margin is this share of some magnitude, so none depends on the scene's units.
    const float ROUNDING "9.53674316e-7f"

cdef enum:
    EVERY_LANE = (1 << LANES) - 1  # as the bits of a mask


cdef inline Py_ssize_t ceil_div(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    """The number of blocks of `size` that `count` things need."""
    return (count + size - 1) // size


cdef inline bint has_bit(uint32_t word, int bit) noexcept nogil:
    return (word >> bit) & 1


cdef inline int pop_lowest(uint32_t* word) noexcept nogil:
    """Clear the lowest set bit of a word that has one, and return its position."""
    cdef int bit = lowest(word[0])
    word[0] &= word[0] - 1
    return bit


cdef inline int field_offset(const void* record, const float* field) noexcept nogil:
    """How many floats into a record a field lies. The compiler makes this a constant."""
    return field - <const float*>record


cdef inline Mask first_lanes(int count) noexcept nogil:
    return lane_numbers() < <float>count


cdef inline Floats clamp(Floats x, float low, float high) noexcept nogil:
    return minimum(maximum(x, splat(low)), splat(high))


cdef inline Floats positive(Floats x) noexcept nogil:
    """`x`, or 0 where it is negative."""
    return maximum(x, splat(0))


cdef inline Floats square(Floats x) noexcept nogil:
    return x * x


cdef inline Floats splat_bits(uint32_t word) noexcept nogil:
    return as_floats(splat_uint(word))


cdef inline Vectors splat_vector(const float* v) noexcept nogil:
    return vector(splat(v[0]), splat(v[1]), splat(v[2]))


cdef inline Vectors grey(Floats x) noexcept nogil:
    """A vector with `x` in all three components."""
    return vector(x, x, x)


cdef inline Vectors xyz(Columns values) noexcept nogil:
    return vector(values.x, values.y, values.z)


cdef inline Columns columns(Vectors v, Floats w) noexcept nogil:
    cdef Columns values
    values.x = v.x
    values.y = v.y
    values.z = v.z
    values.w = w
    return values


cdef inline Vectors select_vectors(Mask mask, Vectors a, Vectors b) noexcept nogil:
    return vector(select(mask, a.x, b.x), select(mask, a.y, b.y), select(mask, a.z, b.z))


cdef inline Vectors mask_vectors(Mask mask, Vectors v) noexcept nogil:
    """`v`, or zero where the mask is off."""
    return vector(zero_unless(mask, v.x), zero_unless(mask, v.y), zero_unless(mask, v.z))


cdef inline Vectors compress_vectors(Vectors v, uint32_t mask) noexcept nogil:
    return vector(compress(v.x, mask), compress(v.y, mask), compress(v.z, mask))


cdef inline void store_vectors(float* rows, Vectors v) noexcept nogil:
    """Write three rows of LANES floats."""
    store(rows, v.x)
    store(rows + LANES, v.y)
    store(rows + 2 * LANES, v.z)


cdef inline Floats safe_inverse(Floats x) noexcept nogil:
    """An inverse that is finite for zero too, so that a box test never makes a NaN."""
    return 1 / copy_sign(maximum(absolute(x), splat(1e-12)), x)


cdef inline Vectors safe_inverses(Vectors v) noexcept nogil:
    return vector(safe_inverse(v.x), safe_inverse(v.y), safe_inverse(v.z))


cdef inline Vectors magnitudes(Vectors v) noexcept nogil:
    return vector(absolute(v.x), absolute(v.y), absolute(v.z))


cdef inline Floats max_component(Vectors v) noexcept nogil:
    return maximum(maximum(v.x, v.y), v.z)


cdef inline Floats component_sum(Vectors v) noexcept nogil:
    return v.x + v.y + v.z


cdef inline Floats max_abs(Vectors v) noexcept nogil:
    """The largest magnitude of the three components, which sets a point's rounding error."""
    return max_component(magnitudes(v))


cdef inline Vectors renormalized(Vectors v) noexcept nogil:
    """Restore unit length to a vector that has only drifted by rounding. It needs no root."""
    return scale(v, 1.5 - dot(v, v) * 0.5)


cdef inline Vectors combine(Vectors a, Vectors b, Vectors c, Vectors weights) noexcept nogil:
    """The sum of `a`, `b` and `c`, each times its weight."""
    return along(along(scale(a, weights.x), b, weights.y), c, weights.z)


cdef inline Vectors project(Vectors a, Vectors b, Vectors c, Vectors v) noexcept nogil:
    """The product of `v` and the matrix whose rows are `a`, `b` and `c`."""
    return vector(dot(a, v), dot(b, v), dot(c, v))
