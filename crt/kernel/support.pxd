"""How far shapes reach in a direction: the most of `toward . p` over their points."""
from libc.stdint cimport uint32_t, uint64_t

from crt.kernel.elements cimport box_support, number, part_of, point_at
from crt.kernel.maths cimport INF
from crt.kernel.model cimport CONE, GROUND, INSTANCE, SPHERE, TRIANGLE, Part, Tree
from crt.simd.vector cimport Vector, along, cross, dot, length, scale, subtract, vector

cdef enum:
    MOST_EXACT_SUPPORT = 5000000  # instanced elements; past this, instances count as their bounds


cdef inline double rod_support(const Part* part, Py_ssize_t row, Vector toward) noexcept nogil:
    cdef Vector start = point_at(&part.points, row, 0), end = point_at(&part.ends, row, 0)
    cdef double span = length(subtract(end, start)), size = length(toward)
    if part.kind == CONE and span > 0:
        size = length(cross(toward, scale(subtract(end, start), 1 / span)))
    return max(
        dot(toward, start) + size * number(&part.radii, row, 0),
        dot(toward, end) + size * number(&part.end_radii, row, 0),
    )


cdef inline double instance_support(const Part* part, Py_ssize_t row, Vector toward) noexcept nogil:
    cdef Vector inner = scale(point_at(&part.points, row, 0), toward.x)
    inner = along(inner, point_at(&part.points, row, 4), toward.y)
    inner = along(inner, point_at(&part.points, row, 8), toward.z)
    cdef double shift = dot(toward, vector(
        number(&part.points, row, 3), number(&part.points, row, 7), number(&part.points, row, 11)
    ))
    if <uint64_t>part.count * part.prototype.count > MOST_EXACT_SUPPORT:
        return shift + box_support(part.prototype, inner)
    return shift + support(part.prototype, 0, part.prototype.count, inner)


cdef inline double support(
    const Tree* tree, uint32_t first, uint32_t end, Vector toward
) noexcept nogil:
    """Over a range of ids. Planes do not count."""
    cdef const Part* part = part_of(tree, first)
    cdef double most = -INF, size = length(toward), middle
    cdef Py_ssize_t row, start, stop
    while part.first < end:
        start = max(first, part.first) - part.first
        stop = min(end - part.first, part.count)
        if part.kind == SPHERE:
            for row in range(start, stop):
                middle = dot(toward, point_at(&part.points, row, 0))
                most = max(most, middle + size * number(&part.radii, row, 0))
        elif part.kind == TRIANGLE:
            for row in range(3 * start, 3 * stop):
                most = max(most, dot(toward, point_at(&part.points, part.faces[row], 0)))
        elif part.kind == INSTANCE:
            for row in range(start, stop):
                most = max(most, instance_support(part, row, toward))
        elif part.kind != GROUND:
            for row in range(start, stop):
                most = max(most, rod_support(part, row, toward))
        part += 1
    return most
