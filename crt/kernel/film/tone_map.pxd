"""Converts between linear light and displayed values."""
from crt.kernel.records cimport FILMIC, LINEAR
from crt.simd.lanes cimport Floats, bits, minimum, mul_add, power, select, splat, sqrt, zero_unless


cdef inline Floats decode_srgb(Floats shown) noexcept nogil:
    cdef Floats curved = minimum(power((shown + 0.055) * (1 / 1.055), splat(2.4)), splat(1))
    return select(shown <= 0.04045, shown * (1 / 12.92), select(shown == 1, shown, curved))


cdef inline Floats encode_srgb(Floats light) noexcept nogil:
    """Encode light from 0 to 1. This fit in its fourth root is within 0.01 of an 8-bit level."""
    cdef Floats x = sqrt(sqrt(light))
    cdef Floats curved = mul_add(splat(-0.062758992), x, splat(0.27275224))
    curved = mul_add(mul_add(curved, x, splat(-0.55755565)), x, splat(1.244214))
    curved = mul_add(mul_add(curved, x, splat(0.164974)), x, splat(-0.061629706))
    return select(light <= 0.0031308, light * 12.92, curved)


cdef inline Floats filmic(Floats light) noexcept nogil:
    """Narkowicz's fit of the ACES curve, at its original exposure."""
    cdef Floats x = minimum(light, splat(1e4)) * 0.6
    return x * (x * 2.51 + 0.03) / (x * (x * 2.43 + 0.59) + 0.14)


cdef inline Floats display(
    Floats light, Floats cover, float background, int tone_map, bint transparent
) noexcept nogil:
    """One channel's level, from 0 to 255. `light` is premultiplied by the coverage, `cover`.

    A background keeps its own colour, whatever the tone map does to the light.
    """
    cdef Floats own = light
    if transparent or (tone_map == FILMIC and background >= 0):
        own = zero_unless(cover > 0, light / cover)
    if tone_map == FILMIC:
        own = filmic(own)
    if not transparent and background >= 0:
        if tone_map == FILMIC:
            own = own * cover
        own = own + (1 - cover) * background
    own = zero_unless(own > 0, minimum(own, splat(1)))
    if tone_map != LINEAR and bits((own > 0) & (own < 1)):  # Black and white stay so.
        own = encode_srgb(own)
    return own * 255
