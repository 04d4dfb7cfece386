"""Maps from uniform random numbers to directions."""
from crt.kernel.sampling.sobol cimport Pair
from crt.kernel.util.math cimport INVERSE_PI, PI, combine, renormalized
from crt.simd.lanes cimport Floats, copy_sign, mul_add, splat, sqrt
from crt.simd.vector cimport Vectors, vector


cdef struct Frame:
    Vectors x, y, z


cdef inline Floats linear(float constant, float slope, Floats x) noexcept nogil:
    return mul_add(x, splat(slope), splat(constant))


cdef inline Pair on_circle(Floats turns) noexcept nogil:
    """The cosine and sine of 0 to 1 turns, from Taylor series of the half angle."""
    cdef Floats x = (turns - 0.5) * PI, xx = x * x, fourth = xx * xx
    # Terms go in pairs (Estrin's scheme), which shortens the chain that shading waits on.
    cdef Floats sine = linear(1 / 362880.0, -1 / 39916800.0, xx)
    cdef Floats cosine = linear(1 / 40320.0, -1 / 3628800.0, xx) + fourth * (1 / 479001600.0)
    sine = mul_add(sine, fourth, linear(1 / 120.0, -1 / 5040.0, xx))
    sine = mul_add(sine, fourth * x, linear(1, -1 / 6.0, xx) * x)
    cosine = mul_add(cosine, fourth, linear(1 / 24.0, -1 / 720.0, xx))
    cosine = mul_add(cosine, fourth, linear(1, -0.5, xx))
    return Pair((sine - cosine) * (sine + cosine), sine * cosine * -2)


cdef inline Frame frame_about(Vectors z) noexcept nogil:
    """Two axes at right angles to a unit vector, without a branch (Duff et al. 2017)."""
    cdef Floats sign = copy_sign(splat(1), z.z), a = -1 / (sign + z.z), b = z.x * z.y * a
    return Frame(
        vector(1 + sign * z.x * z.x * a, sign * b, -sign * z.x),
        vector(b, sign + z.y * z.y * a, -z.y),
        z,
    )


cdef inline Vectors tilted(
    const Frame* frame, Pair circle, Floats sine, Floats cosine
) noexcept nogil:
    """The direction at a given angle from the frame's z axis, and at `circle` around it."""
    return combine(frame.x, frame.y, frame.z, vector(circle.u * sine, circle.v * sine, cosine))


cdef inline Vectors sample_cosine_hemisphere(
    const Frame* frame, Pair circle, Floats u
) noexcept nogil:
    """A direction about the frame's z axis, whose pdf is its cosine over pi."""
    return tilted(frame, circle, sqrt(u), sqrt(1 - u))


cdef inline Vectors sample_diffuse(Vectors normal, Pair random) noexcept nogil:
    """A unit direction about a normal, whose pdf is `diffuse_pdf(random)`."""
    cdef Frame frame = frame_about(normal)
    return renormalized(sample_cosine_hemisphere(&frame, on_circle(random.v), random.u))


cdef inline Floats diffuse_pdf(Pair random) noexcept nogil:
    return sqrt(1 - random.u) * INVERSE_PI


cdef inline Vectors sample_cone(Vectors axis, Floats versine, Pair random) noexcept nogil:
    """A uniform direction within the cone whose half angle has 1 - cosine = `versine`."""
    cdef Frame frame = frame_about(axis)
    cdef Floats drop = random.u * versine
    return renormalized(tilted(&frame, on_circle(random.v), sqrt(drop * (2 - drop)), 1 - drop))
