"""Chooses the float32 space that a tree works in, and the spheres too huge to be in it."""
from libc.math cimport frexp, ldexp
from libc.stdint cimport uint32_t, uint64_t

from crt.kernel.elements cimport (
    box_middle, center_of, element_box, higher, number, part_of, point_at,
)
from crt.kernel.model cimport GROUND, MOST_HUGE_SPHERES, SPHERE, Part, Tree
from crt.simd.vector cimport Vector, along, length, subtract, vector

cdef extern from "<algorithm>" nogil:
    void sort "std::sort"(double*, double*)

cdef enum:
    SURVEYED = 255  # elements that stand for the whole
    HUGE_RATIO = 64  # how many times the typical size makes an element huge


cdef inline double median(double* values, int count) noexcept nogil:
    sort(values, values + count)
    return values[(count - 1) // 2]


cdef inline double typical_size(double* sizes, int count, bint complete) noexcept nogil:
    """The median, but of the rest where a few are huge, such as walls around one ball."""
    cdef int huge
    sort(sizes, sizes + count)
    for huge in range(1, min(count, MOST_HUGE_SPHERES + 1) if complete else 0):
        if sizes[count - huge] > HUGE_RATIO * sizes[count - huge - 1] > 0:
            return sizes[(count - huge - 1) // 2]
    return sizes[(count - 1) // 2]


cdef inline double place_tree(Tree* tree) noexcept nogil:
    """Set the tree's centre and scale by its median element, and return that element's size.

    The bounds would not do: a ground or one stray point moves their centre far from everything
    that needs the precision. The scale is a power of two, so that it rounds nothing.
    """
    cdef int surveyed = min(tree.count, <uint32_t>SURVEYED), count = 0, kept = 0, exponent, i, axis
    cdef double[SURVEYED] sizes, ranked
    cdef double[3][SURVEYED] centers
    cdef const Part* part
    cdef Vector low, high
    cdef uint32_t element
    cdef double extent = 0
    tree.scale = 1
    for i in range(surveyed):
        element = <uint64_t>tree.count * i // surveyed
        part = part_of(tree, element)
        element_box(part, element - part.first, &low, &high)
        sizes[count] = ranked[count] = max(high.x - low.x, high.y - low.y, high.z - low.z)
        tree.center[0] = centers[0][count] = (low.x + high.x) / 2
        tree.center[1] = centers[1][count] = (low.y + high.y) / 2
        tree.center[2] = centers[2][count] = (low.z + high.z) / 2
        count += part.kind != GROUND
    if count == 0:
        return 0
    cdef double typical = typical_size(ranked, count, tree.count <= SURVEYED)
    for axis in range(3):
        kept = 0
        for i in range(count):
            ranked[kept] = centers[axis][i]
            kept += sizes[i] <= HUGE_RATIO * typical or typical == 0
        tree.center[axis] = median(ranked, kept)
    for i in range(count):
        ranked[i] = sizes[i] + length(
            subtract(vector(centers[0][i], centers[1][i], centers[2][i]), center_of(tree))
        )
        extent = max(extent, ranked[i])
    frexp(max(median(ranked, count), extent * 1e-6), &exponent)
    tree.scale = ldexp(1, -max(exponent, -120))
    return typical


cdef inline void find_huge_spheres(Tree* tree, const Part* part, double typical) noexcept nogil:
    """Add a part's grounds and domes to `huge_ids`, keeping the largest.

    About its own centre, float32 misplaces the surface of such a sphere by a share of its
    radius. About the scene's centre, as a GROUND, the error is a share of the scene.
    """
    cdef double radius, least = HUGE_RATIO * typical / 2
    cdef Py_ssize_t row
    cdef int i, place
    for row in range(part.count):
        radius = number(&part.radii, row, 0)
        if radius <= least:
            continue
        if length(subtract(point_at(&part.points, row, 0), center_of(tree))) > 2 * radius:
            continue
        place = tree.huge_count
        if place < MOST_HUGE_SPHERES:
            tree.huge_count += 1
        else:
            place = 0
            for i in range(MOST_HUGE_SPHERES):
                if huge_radius(tree, i) < huge_radius(tree, place):
                    place = i
            least = huge_radius(tree, place)
        if radius > least:
            tree.huge_ids[place] = part.first + row


cdef inline void measure_radius(Tree* tree) noexcept nogil:
    """Set the `radius` of a prototype that has its box."""
    cdef Vector middle = along(center_of(tree), box_middle(tree), 1 / tree.scale), low, high
    cdef const Part* part
    cdef double most = 0, distance
    cdef Py_ssize_t row
    cdef int index
    for index in range(tree.part_count):
        part = tree.parts + index
        for row in range(part.count):
            if part.kind == SPHERE:
                distance = length(subtract(point_at(&part.points, row, 0), middle))
                most = max(most, distance + number(&part.radii, row, 0))
            else:
                element_box(part, row, &low, &high)
                most = max(most, length(higher(subtract(high, middle), subtract(middle, low))))
    tree.radius = most * tree.scale


cdef inline double huge_radius(const Tree* tree, int index) noexcept nogil:
    cdef const Part* part = part_of(tree, tree.huge_ids[index])
    return number(&part.radii, tree.huge_ids[index] - part.first, 0)
