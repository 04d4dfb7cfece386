"""Adds a batch's finished samples to the running means of their pixels."""
from libc.math cimport sqrtf
from libc.stdint cimport uint32_t, uint8_t

from crt.kernel.camera.pixels cimport Window
from crt.kernel.integrators.state cimport (
    CATCHER_BACKDROP, CATCHER_LIT, CATCHER_UNSHADOWED, ThreadState,
)
from crt.kernel.shading.texture cimport blend
from crt.simd.lanes cimport Float4, float4_minimum, load_float4, splat_float4, store_float4


cdef struct Pass:
    # Adds 2**doublings samples to every active pixel, after `taken` earlier ones.
    Window window
    float* means  # four floats for each pixel: the premultiplied light, and the backdrop's share
    float* errors  # each pixel's estimated squared error as displayed, or NULL
    const uint8_t* active  # whether each noise block still wants samples, or NULL for all
    int taken, doublings
    uint32_t seed
    float jitter  # the share of a pixel's width that its samples spread over


cdef inline Float4 fold(float* samples, int count) noexcept nogil:
    """Sum a power of two of samples in place, by halves, so that equal ones round nothing."""
    cdef int i
    while count > 1:
        count //= 2
        for i in range(count):
            store_float4(
                samples + 4 * i,
                load_float4(samples + 4 * i) + load_float4(samples + 4 * (i + count)),
            )
    return load_float4(samples)


cdef inline float fold_brightness(float* samples, int count) noexcept nogil:
    fold(samples, count)
    return samples[0] + samples[1] + samples[2]


cdef inline float shown_difference(const float* a, const float* b) noexcept nogil:
    """The mean squared difference of two pixels over white, roughly as they are displayed."""
    cdef float difference, squares = 0
    cdef int i
    for i in range(3):
        difference = sqrtf(min(a[i] + a[3], <float>1)) - sqrtf(min(b[i] + b[3], <float>1))
        squares += difference * difference
    return squares / 3


cdef inline void update_error(
    float* error, const float* newest, const float* mean, float share
) noexcept nogil:
    """Blend a pixel's last error estimate with what the newest samples show, and shrink it.

    `share` is their share of all samples so far. A short pass weighs less, or chance alone would
    stop some blocks.
    """
    cdef float shown = shown_difference(newest, mean) * share, weight = min(2 * share, <float>1)
    error[0] = (error[0] + (shown - error[0]) * weight) * (1 - share)


cdef inline void average_samples(ThreadState* thread, const Pass* job) noexcept nogil:
    cdef int pixel, count = 1 << job.doublings
    cdef float share = <float>count / (job.taken + count)
    cdef float unshadowed, lit
    cdef float[4] newest
    cdef float* film
    cdef float* mean
    cdef Float4 light
    cdef bint has_shadow_catcher = thread.setup.has_shadow_catcher, first = job.taken == 0
    cdef float each = <float>1 / count
    for pixel in range(thread.pixels.count):
        film = thread.film + 4 * count * pixel
        mean = job.means + 4 * <size_t>thread.pixels.window_index[pixel]
        light = fold(film, count)
        if has_shadow_catcher:
            lit = fold_brightness(film + CATCHER_LIT, count)
            unshadowed = fold_brightness(film + CATCHER_UNSHADOWED, count)
            light = light + fold(film + CATCHER_BACKDROP, count) * (
                lit / unshadowed if lit < unshadowed else <float>1
            )
        light = float4_minimum(light * each, splat_float4(1e37))
        if not first:
            if job.errors != NULL:
                store_float4(newest, light)
                update_error(job.errors + thread.pixels.window_index[pixel], newest, mean, share)
            light = blend(load_float4(mean), light, share)
        store_float4(mean, light)
