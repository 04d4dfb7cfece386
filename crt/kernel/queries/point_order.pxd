"""Orders the user's points along a Morton curve, so that neighbours share their searches."""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from crt.kernel.geometry.primitives cimport Bvh, box_middle, box_radius, center_of
from crt.kernel.util.points cimport StridedArray, higher, lower, point_at, widen
from crt.simd.vector cimport Vector, along, dot, scale, subtract, vector

cdef enum:
    ORDERED_AT_ONCE = 1 << 17
    MORTON_BITS = 10  # for each axis; the sort takes as many bits in each of three passes
    MORTON_CELLS = 1 << MORTON_BITS
    WORTH_ORDERING = 256  # fewer points lie too far apart to gain from it


cdef inline uint32_t spread_bits(uint32_t x) noexcept nogil:
    """Put two zeros after each of ten bits."""
    x = (x | x << 16) & 0x030000ffu
    x = (x | x << 8) & 0x0300f00fu
    x = (x | x << 4) & 0x030c30c3u
    return (x | x << 2) & 0x09249249u


cdef inline uint32_t morton_code(Vector point, Vector low, double cells_per_unit) noexcept nogil:
    """A point outside the grid counts as in the nearest cell."""
    cdef Vector place = scale(subtract(point, low), cells_per_unit)
    cdef double last = MORTON_CELLS - 1
    place = lower(higher(place, vector(0.0, 0.0, 0.0)), vector(last, last, last))
    return (
        spread_bits(<int>place.x) << 2 | spread_bits(<int>place.y) << 1 | spread_bits(<int>place.z)
    )


cdef inline double cells_per_unit(Vector low, Vector high) noexcept nogil:
    return MORTON_CELLS / max(high.x - low.x, high.y - low.y, high.z - low.z, 1e-200)


cdef inline void sort_by_code(
    uint64_t* entries, uint64_t* spare, int count, uint32_t* order
) noexcept nogil:
    """Radix sort. An entry has a Morton code above 32 bits, which go to `order`."""
    cdef uint32_t[3][MORTON_CELLS] starts
    cdef uint32_t total, size
    cdef int i, digit
    memset(starts, 0, sizeof(starts))
    for i in range(count):
        for digit in range(3):
            starts[digit][code_digit(entries[i], digit)] += 1
    for digit in range(3):
        total = 0
        for i in range(MORTON_CELLS):
            size = starts[digit][i]
            starts[digit][i] = total
            total += size
    for i in range(count):
        spare[next_place(starts[0], entries[i], 0)] = entries[i]
    for i in range(count):
        entries[next_place(starts[1], spare[i], 1)] = spare[i]
    for i in range(count):
        order[next_place(starts[2], entries[i], 2)] = <uint32_t>entries[i]


cdef inline uint32_t code_digit(uint64_t entry, int digit) noexcept nogil:
    return (entry >> (32 + digit * MORTON_BITS)) & (MORTON_CELLS - 1)


cdef inline uint32_t next_place(uint32_t* starts, uint64_t entry, int digit) noexcept nogil:
    starts += code_digit(entry, digit)
    starts[0] += 1
    return starts[0] - 1


cdef inline bint order_points(
    const Bvh* bvh, const StridedArray* strided, Py_ssize_t first, int count, uint64_t* scratch,
    uint32_t* order,
) noexcept nogil:
    """List `count` points from `first` on. Returns False if one is not finite or is past 1e30.

    `scratch` has room for two entries for each point.
    """
    cdef StridedArray points = strided[0]
    cdef Vector point, low = point_at(&points, first, 0), high = low
    cdef Py_ssize_t i
    cdef int usable = 0
    for i in range(first, first + count):
        point = point_at(&points, i, 0)
        low = lower(low, point)
        high = higher(high, point)
        usable += dot(point, point) < 4e60
    if usable < count:
        return False
    if count < WORTH_ORDERING:
        for i in range(count):
            order[i] = first + i
        return True
    # A few distant points must not squeeze all the others into one cell.
    cdef Vector middle = along(center_of(bvh), box_middle(bvh), 1 / bvh.scale)
    cdef double reach = 4 * box_radius(bvh) / bvh.scale
    low = higher(low, widen(middle, -reach))
    cdef double rate = cells_per_unit(low, lower(high, widen(middle, reach)))
    for i in range(count):
        scratch[i] = (
            <uint64_t>morton_code(point_at(&points, first + i, 0), low, rate) << 32 | (first + i)
        )
    sort_by_code(scratch, scratch + count, count, order)
    return True
