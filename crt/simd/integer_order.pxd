"""Compares floats by their bits, as integers, in the box and triangle tests.

Processors have more units for integer minima than for float ones, or finish them sooner. Read as
signed integers, floats that are not negative keep their order, and lie above all negative ones.
The order among negative floats is reversed, so these serve only where that does not matter.
"""
from crt.simd.lanes cimport Floats, Mask, Uints
from crt.simd.rows cimport Row, RowMask

cdef extern from "lanes.h" nogil:
    """
    template <class T, class V> LANES_INLINE V bitwise_max(V a, V b) {
        using xsimd::bitwise_cast;
        return bitwise_cast<float>(xsimd::max(bitwise_cast<T>(a), bitwise_cast<T>(b)));
    }
    template <class T, class V> LANES_INLINE V bitwise_min(V a, V b) {
        using xsimd::bitwise_cast;
        return bitwise_cast<float>(xsimd::min(bitwise_cast<T>(a), bitwise_cast<T>(b)));
    }
    template <class V> LANES_INLINE auto bitwise_below(V a, V b, int32_t ulps) {
        using xsimd::bitwise_cast;
        auto below = bitwise_cast<int32_t>(a) < bitwise_cast<int32_t>(b) + ulps;
        return xsimd::batch_bool_cast<float>(below);
    }
    LANES_INLINE Uints add_one_where(Mask m, Uints v) {
        return xsimd::incr_if(v, xsimd::batch_bool_cast<uint32_t>(m));
    }
    """
    Uints add_one_where(Mask, Uints)
    # The true maximum or minimum, except that of two negative numbers either may be returned.
    Floats signed_max "bitwise_max<int32_t>"(Floats, Floats)
    Floats signed_min "bitwise_min<int32_t>"(Floats, Floats)
    Row row_signed_max "bitwise_max<int32_t>"(Row, Row)
    Row row_signed_min "bitwise_min<int32_t>"(Row, Row)
    # The true minimum if either number is negative, and otherwise one of the two.
    Floats most_negative "bitwise_max<uint32_t>"(Floats, Floats)
    # Whether `a`, which must not be negative, is below `b` raised by some units in the last place.
    Mask below_by_ulps "bitwise_below"(Floats a, Floats b, int ulps)
    RowMask row_below_by_ulps "bitwise_below"(Row a, Row b, int ulps)
