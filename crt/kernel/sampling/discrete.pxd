"""Random choices among alternatives, and the weights of multiple importance sampling (MIS)."""
from crt.kernel.util.math cimport splat_bits, square
from crt.simd.lanes cimport (
    Floats, Mask, Uints, as_uints, gather, minimum, select, splat, zero_unless,
)


cdef inline Floats below_one(Floats u) noexcept nogil:
    return minimum(u, splat(0.99999994))


cdef inline Mask sample_bernoulli(Floats* u, Floats probability) noexcept nogil:
    """True with this probability. `u` is rescaled, so that it is uniform again afterwards."""
    cdef Mask taken = u[0] < probability
    u[0] = below_one(
        select(taken, u[0], u[0] - probability) / select(taken, probability, 1 - probability)
    )
    return taken


cdef inline Uints sample_cdf(
    const float* cdf, Uints start, int count, Floats* u, Floats* pmf
) noexcept nogil:
    """Choose one of `count` alternatives by the CDF that begins at `start` and runs from 0 to 1.

    Returns the chosen entry's index in `cdf`, and sets its probability. `u` is rescaled, so that it
    is uniform again afterwards.
    """
    cdef Uints at = start
    cdef int half
    while count > 1:
        half = count // 2
        at = at + as_uints(zero_unless(gather(cdf + half, at) <= u[0], splat_bits(half)))
        count -= half
    cdef Floats low = gather(cdf, at)
    pmf[0] = gather(cdf + 1, at) - low
    u[0] = below_one((u[0] - low) / pmf[0])
    return at


cdef inline Floats power_heuristic(Floats pdf, Floats other_pdf) noexcept nogil:
    """The MIS weight of a sample. A `pdf` of 0 marks a delta distribution, whose weight is 1."""
    return select(pdf > 0, 1 / (1 + square(minimum(other_pdf / pdf, splat(1e15)))), splat(1))
