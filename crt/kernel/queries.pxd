"""Brings the user's rays into waves, in an order that traces well."""
from libc.math cimport fabs
from libc.stdint cimport uint32_t, uint16_t

from crt.kernel.elements cimport box_middle, box_radius, center_of, number
from crt.kernel.maths cimport EVERY_LANE, INF, ROUNDING, blocks
from crt.kernel.model cimport Numbers, Tree
from crt.kernel.trace cimport in_octant
from crt.kernel.wave cimport DIRECTION, INDEX, ORIGIN, SEED, T, T_MIN, WAVE, Wave
from crt.simd.lanes cimport (
    LANES, Uints, as_floats, lane_numbers, pack, popcount, prefetch, store, to_uints,
)
from crt.simd.vector cimport Vector, along, dot, length, scale, subtract, vector

cdef enum:
    FAR = 8  # an origin this many radii of the tree away is advanced to it
    SORTED_AT_ONCE = 8 * WAVE
    SORTED_BLOCKS = SORTED_AT_ONCE // LANES
    RAYS_AHEAD = 512  # in the user's arrays, which are fetched early as sorted rays skip about
    STAGED = 64  # rays converted at once
    ADVANCE = SEED  # spare fields of a wave, which turn a distance back into the user's units
    UNIT = INDEX


cdef struct Queries:
    Numbers origins, directions, t_min, t_max
    bint guarded


cdef inline void sort_by_octant(
    const Numbers* directions, Py_ssize_t first, int count, uint32_t* order
) noexcept nogil:
    """List up to SORTED_AT_ONCE rays by the octant of their direction, and else as they came.

    A wave then holds few octants, so its streams are long and go deep before they part.
    The last vector stays last, and `order` must have room for the whole of it.
    """
    cdef uint16_t[3][SORTED_BLOCKS] backward
    cdef uint32_t* end = order
    cdef Numbers source = directions[0]
    cdef uint32_t members
    cdef Uints names
    cdef int block, lane, axis, octant, last = blocks(count, LANES) - 1
    for block in range(last):
        for axis in range(3):
            members = 0
            for lane in range(LANES):
                members |= (number(&source, first + block * LANES + lane, axis) < 0) << lane
            backward[axis][block] = members
    for octant in range(8):
        names = to_uints(lane_numbers()) + <uint32_t>first
        for block in range(last):
            members = EVERY_LANE & in_octant(
                octant, backward[0][block], backward[1][block], backward[2][block]
            )
            store(<float*>end, pack(as_floats(names), members))
            end += popcount(members)
            names = names + <uint32_t>LANES
    for lane in range(last * LANES, count):
        order[lane] = first + lane


cdef inline void stage_numbers(
    double* rows, const Numbers* numbers, int width, const uint32_t* rays, int count
) noexcept nogil:
    cdef Numbers source = numbers[0]
    cdef Py_ssize_t i, row_bytes = source.step * (8 if source.wide else 4)
    cdef int column
    if source.step == 0:
        for column in range(width):
            for i in range(count):
                rows[column * STAGED + i] = number(&source, 0, column)
        return
    for i in range(count):
        prefetch(<const char*>source.data + (rays[i] + <size_t>RAYS_AHEAD) * row_bytes)
        for column in range(width):
            rows[column * STAGED + i] = number(&source, rays[i], column)


cdef inline bint stage_queries(
    Wave* wave, Py_ssize_t at, const Tree* tree, const Queries* queries, const uint32_t* rays,
    int count,
) noexcept nogil:
    """Bring rays into the tree's space in float64. False if one is not a usable ray.

    The loop has no branches, so that compilers vectorise it.
    """
    cdef double[8][STAGED] given
    stage_numbers(given[0], &queries.origins, 3, rays, count)
    stage_numbers(given[3], &queries.directions, 3, rays, count)
    stage_numbers(given[6], &queries.t_min, 1, rays, count)
    stage_numbers(given[7], &queries.t_max, 1, rays, count)
    cdef Vector middle = box_middle(tree), center = center_of(tree), origin, direction
    cdef double radius = box_radius(tree), factor = tree.scale, shrink = 1 / tree.scale
    cdef double far = FAR * radius if tree.kinds else INF
    # In units of a shorter direction, float32 could not measure the scene itself.
    cdef double shortest = (radius + 1) * shrink * 1e-37
    cdef double size, rate, front, advance, t_min
    cdef double[STAGED] squares
    cdef Py_ssize_t i
    cdef int usable = 0
    for i in range(count):
        origin = vector(given[0][i], given[1][i], given[2][i])
        direction = vector(given[3][i], given[4][i], given[5][i])
        size = length(direction)
        squares[i] = dot(origin, origin) + size * size if size > shortest else INF
        origin = scale(subtract(origin, center), factor)
        rate = 1 / size
        direction = scale(direction, rate)
        t_min = given[6][i] * size * factor
        front = dot(subtract(middle, origin), direction) - 2 * radius
        advance = max(front, t_min)
        advance = front if front > far else min(advance, 0.0)
        origin = along(origin, direction, advance)
        wave.fields[ORIGIN][at + i] = origin.x
        wave.fields[ORIGIN + 1][at + i] = origin.y
        wave.fields[ORIGIN + 2][at + i] = origin.z
        wave.fields[DIRECTION][at + i] = direction.x
        wave.fields[DIRECTION + 1][at + i] = direction.y
        wave.fields[DIRECTION + 2][at + i] = direction.z
        # A hit's own float32 distance, given back as the least, must not find it again.
        wave.fields[T_MIN][at + i] = t_min + min(fabs(t_min), 1e30) * (ROUNDING / 4) - advance
        wave.fields[T][at + i] = given[7][i] * size * factor - advance
        wave.fields[ADVANCE][at + i] = advance * rate * shrink
        wave.fields[UNIT][at + i] = rate * shrink
    for i in range(count):
        usable += squares[i] < 7e60  # so one of the six numbers of any other ray is past 1e30
    return usable == count
