# Copies and checks large arrays in one parallel pass. Python words the errors.
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from crt.kernel.film.tone_map cimport decode_srgb
from crt.kernel.util.math cimport ceil_div
from crt.kernel.util.points cimport StridedArray, number_at
from crt.simd.lanes cimport (
    LANES, Columns, lane_numbers, load, load_columns, splat, store, store_columns,
)

cdef enum:
    CHECKED_AT_ONCE = 65536


cdef struct Check:
    StridedArray source
    Py_ssize_t count
    void* copy
    double low, high
    uint8_t* flags  # for each task
    int channels
    bint encoded  # sRGB
    const float* table  # decodes bytes, where the source is uint8


cdef enum:
    # The flags that a task may raise.
    BAD = 1
    BELOW_ONE = 2
    ABOVE_ONE = 4


cdef bint all_within(const Check* job, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef const double* wide = <const double*>job.source.data + first
    cdef const float* narrow = <const float*>job.source.data + first
    cdef float low = job.low, high = job.high
    cdef Py_ssize_t i
    cdef int inside = 0
    if job.source.wide:
        for i in range(count):
            inside += (wide[i] >= job.low) & (wide[i] <= job.high)
    else:
        for i in range(count):
            inside += (narrow[i] >= low) & (narrow[i] <= high)
    return inside == count


cdef void copy_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Check* job = <Check*>context
    cdef Py_ssize_t first = index * CHECKED_AT_ONCE, size = 8 if job.source.wide else 4
    cdef Py_ssize_t count = min(job.count - first, <Py_ssize_t>CHECKED_AT_ONCE)
    cdef Check copied = job[0]
    copied.source.data = job.copy  # the copy is checked, as the source may still be changing
    memcpy(<char*>job.copy + first * size, <char*>job.source.data + first * size, count * size)
    job.flags[index] = not all_within(&copied, first, count)


cdef int run_check(Task task, Check* job, int threads) except -1:
    """Run the tasks, and return the flags that any of them raised."""
    flags = bytearray(ceil_div(job.count, CHECKED_AT_ONCE))
    job.flags = <uint8_t*>address(flags)
    run_parallel(task, job, len(flags), threads)
    cdef int raised = 0, flag
    for flag in flags:
        raised |= flag
    return raised


def copy_within(array, double low, double high, int threads):
    """A copy of a contiguous float32 or float64 array, or None if a number is out of range."""
    copy = np.empty_like(array)
    cdef Check job = Check(
        strided_array(array), array.size, address(copy), low, high, NULL, 0, False, NULL
    )
    return None if run_check(copy_task, &job, threads) else copy


cdef void color_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Check* job = <Check*>context
    cdef Py_ssize_t first = index * CHECKED_AT_ONCE, row
    cdef Py_ssize_t count = min(job.count - first, <Py_ssize_t>CHECKED_AT_ONCE)
    cdef const uint8_t* bytes_ = <const uint8_t*>job.source.data
    cdef float* out = <float*>job.copy
    cdef int channel, channels = job.channels, flags = 0
    cdef Columns colors
    if job.table == NULL and not all_within(job, first * channels, count * channels):
        flags = BAD
    for row in range(first, first + count):
        if job.table != NULL:
            for channel in range(3):
                out[4 * row + channel] = job.table[bytes_[row * channels + channel]]
            out[4 * row + 3] = bytes_[4 * row + 3] / 255.0 if channels == 4 else 1
        else:
            for channel in range(3):
                out[4 * row + channel] = number_at(&job.source, 0, row * channels + channel)
            out[4 * row + 3] = number_at(&job.source, 0, 4 * row + 3) if channels == 4 else 1
        flags |= BELOW_ONE * (out[4 * row + 3] < 1) | BAD * (out[4 * row + 3] > 1)
        flags |= ABOVE_ONE * (max(out[4 * row], out[4 * row + 1], out[4 * row + 2]) > 1)
    if job.encoded and job.table == NULL:
        for row in range(ceil_div(count, LANES)):
            colors = load_columns(out + 4 * (first + row * LANES), 4)
            store_columns(out + 4 * (first + row * LANES), 4, Columns(
                decode_srgb(colors.x), decode_srgb(colors.y), decode_srgb(colors.z), colors.w
            ))
    job.flags[index] = flags


def linear_colors(array, bint encoded, double high, int threads):
    """Make linear float32 RGBA rows from contiguous RGB or RGBA rows of uint8, float32 or float64.

    Also says whether any colour is see-through, and whether any exceeds 1. Returns None if one is
    out of range.
    """
    cdef Py_ssize_t count = array.shape[0]
    cdef float[256] table
    cdef int i
    colors = np.zeros((count + LANES, 4), np.float32)
    cdef Check job = Check(
        strided_array(array), count, address(colors), 0, high, NULL, array.shape[1], encoded, NULL
    )
    if array.itemsize == 1:
        for i in range(256 // LANES):
            store(table + i * LANES, (lane_numbers() + i * LANES) / splat(255))
            if encoded:
                store(table + i * LANES, decode_srgb(load(table + i * LANES)))
        job.table = table
    cdef int flags = run_check(color_task, &job, threads)
    if flags & BAD:
        return None
    return colors[:count], flags & BELOW_ONE != 0, flags & ABOVE_ONE != 0
