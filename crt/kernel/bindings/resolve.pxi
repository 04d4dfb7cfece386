# Resolves a film into 8-bit pixels, linear light and coverage.
from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memcpy, memset

from crt.kernel.film.tone_map cimport display
from crt.kernel.util.math cimport ceil_div, clamp, columns, splat_vector, xyz
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Uints, load_columns, load_float4, store, store_columns, store_float4,
    store_uints, to_uints,
)
from crt.simd.vector cimport Vectors, along

cdef enum:
    RESOLVED_AT_ONCE = 16384


cdef struct Resolve:
    const float* means
    Py_ssize_t count
    float* linear
    float* alpha
    uint8_t* pixels
    float background[3]  # negative where the film holds the sky
    int tone_map
    bint transparent


cdef inline Uints level_of(
    const Resolve* job, Floats light, Floats cover, int channel
) noexcept nogil:
    """A channel's 8-bit level, in its byte of a pixel."""
    light = display(light, cover, job.background[channel], job.tone_map, job.transparent)
    return to_uints(light + 0.5) << (8 * channel)


cdef void resolve_block(
    const Resolve* job, const float* means, float* linear, float* alpha, uint8_t* pixels
) noexcept nogil:
    """Resolve LANES pixels. Each is written four wide, so `linear` and `pixels` need one spare."""
    cdef Columns film = load_columns(means, 4)
    cdef Floats cover = clamp(1 - film.w, 0, 1)
    cdef Vectors light = xyz(film)
    cdef uint32_t[LANES] words
    cdef int lane, channels = 3 + job.transparent
    store_uints(words, (
        level_of(job, light.x, cover, 0) + level_of(job, light.y, cover, 1)
        + level_of(job, light.z, cover, 2) + (to_uints(cover * 255 + 0.5) << 24)
    ))
    if job.background[0] >= 0:
        light = along(light, splat_vector(job.background), 1 - cover)
    cdef float[4 * LANES] values
    store_columns(values, 4, columns(light, cover))
    store(alpha, cover)
    for lane in range(LANES):
        store_float4(linear + 3 * lane, load_float4(values + 4 * lane))
        memcpy(pixels + channels * lane, words + lane, 4)


cdef void resolve_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Resolve* job = <Resolve*>context
    cdef Py_ssize_t first = index * RESOLVED_AT_ONCE
    cdef Py_ssize_t end = min(first + RESOLVED_AT_ONCE, job.count)
    cdef int channels = 3 + job.transparent
    while first + LANES < end:
        resolve_block(
            job, job.means + 4 * first, job.linear + 3 * first, job.alpha + first,
            job.pixels + channels * first,
        )
        first += LANES
    # The last block goes through copies, so that nothing is touched past this task's end.
    cdef float[4 * LANES] means, linear, alpha
    cdef uint8_t[4 * LANES] pixels
    memset(means, 0, sizeof(means))
    memcpy(means, job.means + 4 * first, (end - first) * 16)
    resolve_block(job, means, linear, alpha, pixels)
    memcpy(job.linear + 3 * first, linear, (end - first) * 12)
    memcpy(job.alpha + first, alpha, (end - first) * 4)
    memcpy(job.pixels + channels * first, pixels, (end - first) * channels)


def resolve(means, background, bint transparent, int tone_map, int threads):
    """A contiguous film's 8-bit pixels, linear light and coverage.

    `background` is a linear colour, or None where the film holds the sky or is transparent.
    """
    height, width, _ = means.shape
    pixels = np.empty((height, width, 3 + transparent), np.uint8)
    linear = np.empty((height, width, 3), np.float32)
    alpha = np.empty((height, width), np.float32)
    cdef Resolve job
    job.means = <float*>address(means)
    job.count = height * width
    job.linear = <float*>address(linear)
    job.alpha = <float*>address(alpha)
    job.pixels = <uint8_t*>address(pixels)
    copy_floats(job.background, (-1, -1, -1) if background is None else background)
    job.tone_map = tone_map
    job.transparent = transparent
    run_parallel(resolve_task, &job, ceil_div(job.count, RESOLVED_AT_ONCE), threads)
    return pixels, linear, alpha
