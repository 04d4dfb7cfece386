"""Low-discrepancy random numbers, which depend only on the pixel, the sample and the seed."""
from libc.stdint cimport uint32_t

from crt.simd.lanes cimport Floats, Uints, as_uints, reverse_bits, to_floats

cdef extern from *:
    const uint32_t SEED_STEP "0x9e3779b9u"  # from one pair of dimensions to the next


cdef struct Pair:
    Floats u, v  # two random numbers in [0, 1), or a cosine and a sine


cdef struct Sampler:
    Uints seed  # of the pixel and the dimensions used so far
    Uints index  # the sample's number in its pixel, with its bits reversed


cdef inline Uints mix_bits(Uints x) noexcept nogil:
    """Hash each lane."""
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
    """The top 24 bits as a number in [0, 1)."""
    return to_floats(x >> 8) * 5.9604644775390625e-8


cdef inline Floats hashed(Floats a, Floats b) noexcept nogil:
    """A further random number in [0, 1), made by hashing two others."""
    return to_unit(mix_bits(mix_bits(as_uints(a)) ^ as_uints(b)))


cdef inline Floats next_number(Sampler* sampler) noexcept nogil:
    """The next random number of each lane's sample: the first of a pair, at half the cost."""
    sampler.seed = sampler.seed + SEED_STEP
    cdef Uints order_seed = mix_bits(sampler.seed)
    cdef Uints first = reverse_bits(scramble(sampler.index, order_seed))
    return to_unit(reverse_bits(scramble(first, mix_bits(order_seed))))


cdef inline Pair next_pair(Sampler* sampler) noexcept nogil:
    """The next two random numbers of each lane's sample.

    They are the first two Sobol dimensions, Owen-scrambled and shuffled afresh for each pair
    (Burley 2020).
    """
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


cdef inline void skip_pair(Sampler* sampler) noexcept nogil:
    """Advance as `next_pair` does, so that later numbers do not depend on the other lanes."""
    sampler.seed = sampler.seed + SEED_STEP
