"""Reads a part's elements from the user's arrays, in float64 and in world space."""
from libc.math cimport fabs
from libc.stdint cimport uint32_t

from crt.kernel.model cimport GROUND, INSTANCE, SPHERE, TRIANGLE, Numbers, Part, Tree
from crt.simd.vector cimport Vector, add, dot, length, negate, scale, subtract, vector


cdef inline double number(const Numbers* numbers, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    if numbers.wide:
        return (<const double*>numbers.data)[row * numbers.step + column]
    return (<const float*>numbers.data)[row * numbers.step + column]


cdef inline Vector point_at(const Numbers* numbers, Py_ssize_t row, int column) noexcept nogil:
    return vector(
        number(numbers, row, column),
        number(numbers, row, column + 1),
        number(numbers, row, column + 2),
    )


cdef inline Vector corner_of(const Part* part, Py_ssize_t row, int corner) noexcept nogil:
    return point_at(&part.points, part.faces[3 * row + corner], 0)


cdef inline Vector to_tree(const Tree* tree, Vector point) noexcept nogil:
    return scale(subtract(point, center_of(tree)), tree.scale)


cdef inline Vector center_of(const Tree* tree) noexcept nogil:
    return vector(tree.center[0], tree.center[1], tree.center[2])


cdef inline Vector lower(Vector a, Vector b) noexcept nogil:
    return vector(min(a.x, b.x), min(a.y, b.y), min(a.z, b.z))


cdef inline Vector higher(Vector a, Vector b) noexcept nogil:
    return vector(max(a.x, b.x), max(a.y, b.y), max(a.z, b.z))


cdef inline Vector widen(Vector v, double by) noexcept nogil:
    return vector(v.x + by, v.y + by, v.z + by)


cdef inline Vector widened_floats(const float* v) noexcept nogil:
    return vector(<double>v[0], <double>v[1], <double>v[2])


cdef inline Vector box_middle(const Tree* tree) noexcept nogil:
    return scale(add(widened_floats(tree.low), widened_floats(tree.high)), 0.5)


cdef inline double box_radius(const Tree* tree) noexcept nogil:
    return length(subtract(widened_floats(tree.high), box_middle(tree)))


cdef inline double box_support(const Tree* tree, Vector toward) noexcept nogil:
    """A bound on `toward . p` over a prototype, in the space of its own arrays."""
    cdef Vector half = subtract(widened_floats(tree.high), box_middle(tree))
    return dot(toward, center_of(tree)) + (dot(toward, box_middle(tree)) + min(
        fabs(toward.x) * half.x + fabs(toward.y) * half.y + fabs(toward.z) * half.z,
        length(toward) * tree.radius,
    )) / tree.scale


cdef inline void element_box(
    const Part* part, Py_ssize_t row, Vector* low, Vector* high
) noexcept nogil:
    cdef Vector a, b, c
    cdef double radius, end_radius
    cdef double[3] least, most
    cdef int axis
    if part.kind == TRIANGLE:
        a = corner_of(part, row, 0)
        b = corner_of(part, row, 1)
        c = corner_of(part, row, 2)
        low[0] = lower(lower(a, b), c)
        high[0] = higher(higher(a, b), c)
    elif part.kind == SPHERE:
        a = point_at(&part.points, row, 0)
        radius = number(&part.radii, row, 0)
        low[0] = widen(a, -radius)
        high[0] = widen(a, radius)
    elif part.kind == GROUND:
        low[0] = high[0] = point_at(&part.points, row, 0)
    elif part.kind == INSTANCE:
        for axis in range(3):
            a = point_at(&part.points, row, 4 * axis)
            least[axis] = most[axis] = number(&part.points, row, 4 * axis + 3)
            least[axis] -= box_support(part.prototype, negate(a))
            most[axis] += box_support(part.prototype, a)
        low[0] = vector(least[0], least[1], least[2])
        high[0] = vector(most[0], most[1], most[2])
    else:
        a = point_at(&part.points, row, 0)
        b = point_at(&part.ends, row, 0)
        radius = number(&part.radii, row, 0)
        end_radius = number(&part.end_radii, row, 0)
        low[0] = lower(widen(a, -radius), widen(b, -end_radius))
        high[0] = higher(widen(a, radius), widen(b, end_radius))


cdef inline const Part* part_of(const Tree* tree, uint32_t element) noexcept nogil:
    """The part that owns an id."""
    cdef int low = 0, count = tree.part_count, half
    while count > 1:
        half = count // 2
        low += half * (tree.parts[low + half].first <= element)
        count -= half
    return tree.parts + low
