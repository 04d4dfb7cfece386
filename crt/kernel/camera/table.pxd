"""Reads the rays of a camera that lists one for each pixel."""
from crt.kernel.geometry.primitives cimport Bvh, box_middle, box_radius, to_bvh_space
from crt.kernel.sampling.sobol cimport Pair
from crt.kernel.util.math cimport clamp
from crt.kernel.util.points cimport StridedArray, number_at, store_vector
from crt.simd.lanes cimport LANES, Floats, Mask, load, store
from crt.simd.vector cimport Vector, Vectors, along, dot, normalized, subtract, vector


cdef struct RayTable:
    StridedArray origins, directions  # in world space, row by row; a NaN direction is no ray
    int width, height
    const Bvh* bvh
    double far  # a ray that starts farther than this from the BVH is moved up to it


cdef struct CameraRays:
    Vectors origin, direction  # in the BVH's space; directions are of unit length
    Floats advance  # how far each origin was moved along its ray


cdef inline Mask look_up_rays(const RayTable* table, Pair place, CameraRays* rays) noexcept nogil:
    """The rays of the pixels that hold these places. Returns the lanes that have one."""
    cdef float[2][LANES] pixel
    cdef double[6][LANES] given
    cdef float[7][LANES] rows
    cdef Py_ssize_t index
    cdef int lane, axis
    store(pixel[0], clamp(place.u, 0, table.width - 1))
    store(pixel[1], clamp(place.v, 0, table.height - 1))
    for lane in range(LANES):
        index = <Py_ssize_t>pixel[1][lane] * table.width + <int>pixel[0][lane]
        for axis in range(3):
            given[axis][lane] = number_at(&table.origins, index, axis)
            given[3 + axis][lane] = number_at(&table.directions, index, axis)
    cdef Vector middle = box_middle(table.bvh), origin, direction
    cdef double margin = 2 * box_radius(table.bvh), advance
    for lane in range(LANES):
        origin = to_bvh_space(table.bvh, vector(given[0][lane], given[1][lane], given[2][lane]))
        direction = normalized(vector(given[3][lane], given[4][lane], given[5][lane]))
        advance = dot(subtract(middle, origin), direction) - margin
        advance = advance if advance > table.far else 0
        store_vector(&rows[0][lane], LANES, along(origin, direction, advance))
        store_vector(&rows[3][lane], LANES, direction)
        rows[6][lane] = advance
    rays.origin = vector(load(rows[0]), load(rows[1]), load(rows[2]))
    rays.direction = vector(load(rows[3]), load(rows[4]), load(rows[5]))
    rays.advance = load(rows[6])
    return rays.direction.x == rays.direction.x
