"""Small conveniences over lanes that the whole kernel shares."""
from libc.stdint cimport uint32_t

from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, absolute, as_floats, lane_numbers, maximum, minimum, only, select,
    splat, splat_uint,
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


cdef inline Py_ssize_t blocks(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    """How many blocks of `size` hold `count` things."""
    return (count + size - 1) // size


cdef inline Mask first_lanes(int count) noexcept nogil:
    return lane_numbers() < <float>count


cdef inline Floats clamp(Floats x, float low, float high) noexcept nogil:
    return minimum(maximum(x, splat(low)), splat(high))


cdef inline Floats positive(Floats x) noexcept nogil:
    return maximum(x, splat(0))


cdef inline Floats square(Floats x) noexcept nogil:
    return x * x


cdef inline Floats splat_bits(uint32_t word) noexcept nogil:
    return as_floats(splat_uint(word))


cdef inline Vectors splat_vector(const float* v) noexcept nogil:
    return vector(splat(v[0]), splat(v[1]), splat(v[2]))


cdef inline Vectors grey(Floats x) noexcept nogil:
    return vector(x, x, x)


cdef inline Vectors xyz(Columns quads) noexcept nogil:
    return vector(quads.x, quads.y, quads.z)


cdef inline Columns columns(Vectors v, Floats w) noexcept nogil:
    cdef Columns quads
    quads.x = v.x
    quads.y = v.y
    quads.z = v.z
    quads.w = w
    return quads


cdef inline Vectors choose(Mask mask, Vectors a, Vectors b) noexcept nogil:
    return vector(select(mask, a.x, b.x), select(mask, a.y, b.y), select(mask, a.z, b.z))


cdef inline Vectors masked(Mask mask, Vectors v) noexcept nogil:
    return vector(only(mask, v.x), only(mask, v.y), only(mask, v.z))


cdef inline Vectors magnitudes(Vectors v) noexcept nogil:
    return vector(absolute(v.x), absolute(v.y), absolute(v.z))


cdef inline Floats largest(Vectors v) noexcept nogil:
    return maximum(maximum(v.x, v.y), v.z)


cdef inline Floats total(Vectors v) noexcept nogil:
    return v.x + v.y + v.z


cdef inline Floats reach(Vectors v) noexcept nogil:
    """The largest magnitude of the three, which sets a point's rounding error."""
    return largest(magnitudes(v))


cdef inline Vectors renormalized(Vectors v) noexcept nogil:
    """For a vector that only rounding has moved from unit length: no root, and no division."""
    return scale(v, 1.5 - dot(v, v) * 0.5)


cdef inline Vectors combine(Vectors a, Vectors b, Vectors c, Vectors weights) noexcept nogil:
    return along(along(scale(a, weights.x), b, weights.y), c, weights.z)


cdef inline Vectors project(Vectors a, Vectors b, Vectors c, Vectors v) noexcept nogil:
    return vector(dot(a, v), dot(b, v), dot(c, v))
