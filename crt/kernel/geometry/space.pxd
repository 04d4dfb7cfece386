"""Chooses the float32 space that a BVH works in, and finds the spheres too huge for it."""
from libc.math cimport frexp, ldexp
from libc.stdint cimport uint32_t, uint64_t

from crt.kernel.geometry.dispatch cimport primitive_bounds
from crt.kernel.geometry.primitives cimport (
    MAX_HUGE_SPHERES, Bvh, PrimitiveArray, array_of, box_middle, center_of,
)
from crt.kernel.records cimport QUADRIC, SPHERE
from crt.kernel.util.math cimport ROUNDING
from crt.kernel.util.points cimport higher, number_at, point_at, store_vector
from crt.simd.vector cimport Vector, along, length, subtract, vector

cdef extern from "<algorithm>" nogil:
    void sort "std::sort"(double*, double*)

cdef enum:
    SURVEYED = 255  # the size of the sample of primitives that stands for the scene
    HUGE_RATIO = 64  # a primitive is huge at this many times the typical size


cdef inline double median(double* values, int count) noexcept nogil:
    """The median. It sorts `values`."""
    sort(values, values + count)
    return values[(count - 1) // 2]


cdef inline double typical_size(double* sizes, int count, bint complete) noexcept nogil:
    """The median size, leaving out a few huge ones such as the walls around one ball.

    Huge ones are left out only if the sample is `complete`, that is, holds every primitive.
    """
    cdef int huge
    sort(sizes, sizes + count)
    if complete:
        for huge in range(1, min(count, MAX_HUGE_SPHERES + 1)):
            if sizes[count - huge] > HUGE_RATIO * sizes[count - huge - 1] > 0:
                return sizes[(count - huge - 1) // 2]
    return sizes[(count - 1) // 2]


cdef inline double choose_space(Bvh* bvh) noexcept nogil:
    """Set the BVH's centre and scale from its median primitive, and return the typical size.

    The bounds would not do, because a ground or one stray point moves their centre far from
    everything that needs the precision. The scale is a power of two, so that it rounds nothing.
    """
    cdef int surveyed = min(bvh.count, <uint32_t>SURVEYED), count = 0, kept = 0, exponent, i, axis
    cdef double[SURVEYED] sizes, ranked
    cdef double[3][SURVEYED] centers
    cdef const PrimitiveArray* array
    cdef Vector low, high
    cdef uint32_t primitive
    cdef double extent = 0
    bvh.scale = 1
    for i in range(surveyed):
        primitive = <uint64_t>bvh.count * i // surveyed
        array = array_of(bvh, primitive)
        primitive_bounds(array, primitive - array.first, &low, &high)
        sizes[count] = ranked[count] = max(high.x - low.x, high.y - low.y, high.z - low.z)
        bvh.center[0] = centers[0][count] = (low.x + high.x) / 2
        bvh.center[1] = centers[1][count] = (low.y + high.y) / 2
        bvh.center[2] = centers[2][count] = (low.z + high.z) / 2
        count += array.kind != QUADRIC
    if count == 0:
        return 0
    cdef double typical = typical_size(ranked, count, bvh.count <= SURVEYED)
    for axis in range(3):
        kept = 0
        for i in range(count):
            ranked[kept] = centers[axis][i]
            kept += sizes[i] <= HUGE_RATIO * typical or typical == 0
        bvh.center[axis] = median(ranked, kept)
    for i in range(count):
        ranked[i] = sizes[i] + length(
            subtract(vector(centers[0][i], centers[1][i], centers[2][i]), center_of(bvh))
        )
        extent = max(extent, ranked[i])
    frexp(max(median(ranked, count), extent * 1e-6), &exponent)
    bvh.scale = ldexp(1, -max(exponent, -120))
    return typical


cdef inline double huge_radius(const Bvh* bvh, int index) noexcept nogil:
    cdef const PrimitiveArray* array = array_of(bvh, bvh.huge_ids[index])
    return number_at(&array.radii, bvh.huge_ids[index] - array.first, 0)


cdef inline void find_huge_spheres(
    Bvh* bvh, const PrimitiveArray* array, double typical
) noexcept nogil:
    """Add an array's huge spheres, such as a ground or a dome, to `huge_ids`, keeping the largest.

    As a sphere, float32 would misplace such a surface by a share of its radius. As a quadric about
    the scene's centre, the error is only a share of the scene's size.
    """
    cdef double radius, least = HUGE_RATIO * typical / 2
    cdef Py_ssize_t row
    cdef int i, place
    for row in range(array.count):
        radius = number_at(&array.radii, row, 0)
        if radius <= least:
            continue
        if length(subtract(point_at(&array.points, row, 0), center_of(bvh))) > 2 * radius:
            continue
        place = bvh.huge_count
        if place < MAX_HUGE_SPHERES:
            bvh.huge_count += 1
        else:
            place = 0
            for i in range(MAX_HUGE_SPHERES):
                if huge_radius(bvh, i) < huge_radius(bvh, place):
                    place = i
            least = huge_radius(bvh, place)
        if radius > least:
            bvh.huge_ids[place] = array.first + row


cdef inline void measure_radius(Bvh* bvh) noexcept nogil:
    """Set the `radius` of a prototype whose bounding box is known."""
    cdef Vector middle = along(center_of(bvh), box_middle(bvh), 1 / bvh.scale), low, high
    cdef const PrimitiveArray* array
    cdef double most = 0, distance
    cdef Py_ssize_t row
    cdef int index
    for index in range(bvh.array_count):
        array = bvh.arrays + index
        for row in range(array.count):
            if array.kind == SPHERE:
                distance = length(subtract(point_at(&array.points, row, 0), middle))
                most = max(most, distance + number_at(&array.radii, row, 0))
            else:
                primitive_bounds(array, row, &low, &high)
                most = max(most, length(higher(subtract(high, middle), subtract(middle, low))))
    bvh.radius = most * bvh.scale
    store_vector(bvh.bounding_sphere, 1, box_middle(bvh))
    bvh.bounding_sphere[3] = bvh.radius + (bvh.radius + length(box_middle(bvh))) * 8 * ROUNDING
