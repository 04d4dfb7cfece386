"""Vector arithmetic, over one float64 for `Vec3` and over lanes for the pixel loop."""
from crt.simd.lanes cimport Floats, Triple, mul_add, sqrt

ctypedef fused Real:
    double
    Floats

ctypedef Triple[double] Vector
ctypedef Triple[Floats] Vectors


cdef inline Triple[Real] vector(Real x, Real y, Real z) noexcept nogil:
    cdef Triple[Real] v
    v.x = x
    v.y = y
    v.z = z
    return v


cdef inline Triple[Real] add(Triple[Real] a, Triple[Real] b) noexcept nogil:
    return vector(a.x + b.x, a.y + b.y, a.z + b.z)


cdef inline Triple[Real] subtract(Triple[Real] a, Triple[Real] b) noexcept nogil:
    return vector(a.x - b.x, a.y - b.y, a.z - b.z)


cdef inline Triple[Real] multiply(Triple[Real] a, Triple[Real] b) noexcept nogil:
    return vector(a.x * b.x, a.y * b.y, a.z * b.z)


cdef inline Triple[Real] scale(Triple[Real] v, Real factor) noexcept nogil:
    return vector(v.x * factor, v.y * factor, v.z * factor)


cdef inline Triple[Real] negate(Triple[Real] v) noexcept nogil:
    return vector(-v.x, -v.y, -v.z)


cdef inline Triple[Real] along(Triple[Real] start, Triple[Real] step, Real t) noexcept nogil:
    """start + t * step."""
    return vector(
        mul_add(step.x, t, start.x), mul_add(step.y, t, start.y), mul_add(step.z, t, start.z)
    )


cdef inline Real dot(Triple[Real] a, Triple[Real] b) noexcept nogil:
    return mul_add(a.z, b.z, mul_add(a.y, b.y, a.x * b.x))


cdef inline Triple[Real] cross(Triple[Real] a, Triple[Real] b) noexcept nogil:
    return vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


cdef inline Real length(Triple[Real] v) noexcept nogil:
    return sqrt(dot(v, v))


cdef inline Triple[Real] normalized(Triple[Real] v) noexcept nogil:
    return scale(v, 1 / length(v))


cdef inline Triple[Real] reflect(Triple[Real] v, Triple[Real] normal) noexcept nogil:
    return along(v, normal, dot(v, normal) * -2)


cdef inline Triple[Real] refract(Triple[Real] v, Triple[Real] normal, Real ratio) noexcept nogil:
    """Snell's law for a unit `v` against a unit `normal`; NaN past the critical angle."""
    cdef Real cosine = -dot(v, normal)
    cdef Real far_cosine = sqrt(1 - ratio * ratio * (1 - cosine * cosine))
    return along(scale(v, ratio), normal, ratio * cosine - far_cosine)


cdef inline void intersect_sphere(
    Triple[Real] to_center, Triple[Real] direction, Real radius, Real* enter, Real* leave
) noexcept nogil:
    """Where a line of unit direction enters and leaves a sphere; NaN if it passes by.

    The perpendicular distance keeps its precision far from the sphere, where the textbook
    discriminant cancels (Haines et al., Ray Tracing Gems, chapter 7).
    """
    cdef Real middle = dot(to_center, direction)
    cdef Triple[Real] gap = along(to_center, direction, -middle)
    cdef Real half = sqrt(radius * radius - dot(gap, gap))
    enter[0] = middle - half
    leave[0] = middle + half
