"""Random numbers, and the maps from them to directions."""
from libc.stdint cimport uint32_t

from crt.kernel.maths cimport PI, combine, renormalized, splat_bits, square
from crt.simd.lanes cimport (
    Floats, Mask, Uints, as_uints, copy_sign, gather, minimum, mul_add, only, reverse_bits, select,
    splat, sqrt, to_floats,
)
from crt.simd.vector cimport Vectors, vector

cdef extern from *:
    const uint32_t SEED_STEP "0x9e3779b9u"  # from one pair of dimensions to the next


cdef struct Pair:
    Floats u, v  # each in [0, 1)


cdef struct Sampler:
    Uints seed  # of the pixel and the dimensions used so far
    Uints index  # the sample's number in its pixel, with its bits reversed


cdef struct Frame:
    Vectors x, y, z


cdef inline Uints mix_bits(Uints x) noexcept nogil:
    x = (x ^ (x >> 16)) * 0x21f0aaadu
    x = (x ^ (x >> 15)) * 0x735a2d97u
    return x ^ (x >> 15)


cdef inline Uints scramble(Uints x, Uints seed) noexcept nogil:
    """A permutation in which each bit depends only on lower ones (Laine and Karras 2011).

    The form and constants are Vegdahl's (2021).
    """
    x = x ^ (x * 0x3d20adeau)
    x = (x + seed) * ((seed >> 16) | 1u)
    x = x ^ (x * 0x05526c56u)
    return x ^ (x * 0x53a22864u)


cdef inline Floats to_unit(Uints x) noexcept nogil:
    return to_floats(x >> 8) * 5.9604644775390625e-8


cdef inline Floats hashed(Floats a, Floats b) noexcept nogil:
    """A number in [0, 1) that is as good as independent of the two."""
    return to_unit(mix_bits(mix_bits(as_uints(a)) ^ as_uints(b)))


cdef inline Pair next_pair(Sampler* sampler) noexcept nogil:
    """The first two Sobol dimensions, Owen-scrambled and shuffled anew (Burley 2020)."""
    sampler.seed = sampler.seed + SEED_STEP
    cdef Uints order_seed = mix_bits(sampler.seed)
    cdef Uints u_seed = mix_bits(order_seed), v_seed = mix_bits(order_seed ^ sampler.seed)
    cdef Uints first = reverse_bits(scramble(sampler.index, order_seed))
    # The second dimension's matrix is Pascal's triangle modulo 2, applied by halves.
    cdef Uints second = first ^ ((first >> 1) & 0x55555555u)
    second = second ^ ((second >> 2) & 0x33333333u)
    second = second ^ ((second >> 4) & 0x0f0f0f0fu)
    second = second ^ ((second >> 8) & 0x00ff00ffu)
    second = second ^ (second >> 16)
    return Pair(
        to_unit(reverse_bits(scramble(first, u_seed))),
        to_unit(reverse_bits(scramble(second, v_seed))),
    )


cdef inline Floats below_one(Floats u) noexcept nogil:
    return minimum(u, splat(0.99999994))


cdef inline Mask decide(Floats* u, Floats chance) noexcept nogil:
    """True with this chance. Stretches `u` so that it is uniform again for the next choice."""
    cdef Mask taken = u[0] < chance
    u[0] = below_one(select(taken, u[0], u[0] - chance) / select(taken, chance, 1 - chance))
    return taken


cdef inline Uints pick(
    const float* cumulative, Uints start, int count, Floats* u, Floats* chance
) noexcept nogil:
    """Choose one of `count` by the sums from 0 to 1 at `start`, stretching `u` as `decide` does."""
    cdef Uints at = start
    cdef int half
    while count > 1:
        half = count // 2
        at = at + as_uints(only(gather(cumulative + half, at) <= u[0], splat_bits(half)))
        count -= half
    cdef Floats low = gather(cumulative, at)
    chance[0] = gather(cumulative + 1, at) - low
    u[0] = below_one((u[0] - low) / chance[0])
    return at


cdef inline Floats linear(float constant, float slope, Floats x) noexcept nogil:
    return mul_add(x, splat(slope), splat(constant))


cdef inline Pair on_circle(Floats turns) noexcept nogil:
    """The cosine and sine of 0 to 1 turns, from Taylor series of the half angle."""
    cdef Floats x = (turns - 0.5) * PI, xx = x * x, fourth = xx * xx
    # Terms go in pairs (Estrin's scheme), as shading waits on this chain.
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
    return combine(frame.x, frame.y, frame.z, vector(circle.u * sine, circle.v * sine, cosine))


cdef inline Vectors in_hemisphere(const Frame* frame, Pair circle, Floats u) noexcept nogil:
    """With density cosine / pi."""
    return tilted(frame, circle, sqrt(u), sqrt(1 - u))


cdef inline Vectors in_cone(Vectors axis, Floats versine, Pair random) noexcept nogil:
    """Uniform within the cone whose half angle has 1 - cosine = `versine`."""
    cdef Frame frame = frame_about(axis)
    cdef Floats drop = random.u * versine
    return renormalized(tilted(&frame, on_circle(random.v), sqrt(drop * (2 - drop)), 1 - drop))


cdef inline Floats balance(Floats own, Floats other) noexcept nogil:
    """The power heuristic's weight for a sample of density `own`; 1 where that is 0, for none."""
    return select(own > 0, 1 / (1 + square(minimum(other / own, splat(1e15)))), splat(1))
