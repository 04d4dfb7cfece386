"""Where on its primitive a hit lies: its place on a face, and its texture coordinates."""
from libc.string cimport memset

from crt.kernel.geometry.leaf cimport HitPrimitives
from crt.kernel.geometry.primitives cimport PrimitiveArray
from crt.kernel.geometry.triangle cimport corner_of
from crt.kernel.records cimport TRIANGLE
from crt.kernel.shading.interaction cimport SurfaceInteraction
from crt.kernel.shading.patterns cimport SurfacePoints, locate_points
from crt.kernel.shading.texcoords cimport Texcoords, find_texcoords
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.math cimport store_vectors
from crt.simd.lanes cimport LANES, Mask, load, splat, zero_unless
from crt.simd.vector cimport Vector, Vectors, vector


cdef inline bint same_corner(
    const PrimitiveArray* array, Py_ssize_t first_row, int corner, int other_corner
) noexcept nogil:
    """Whether a corner of one triangle is in the same place as a corner of the next."""
    if array.faces[3 * first_row + corner] == array.faces[3 * first_row + 3 + other_corner]:
        return True
    cdef Vector a = corner_of(array, first_row, corner)
    cdef Vector b = corner_of(array, first_row + 1, other_corner)
    return a.x == b.x and a.y == b.y and a.z == b.z


cdef inline void face_corners(
    const PrimitiveArray* array, Py_ssize_t row, int* corners
) noexcept nogil:
    """Which corners of the unit square a triangle's three corners stand for.

    The square's corners are numbered counter-clockwise from (0, 0). A quad is the triangles
    (0, 1, 2) and (0, 2, 3) or, where it is concave across that diagonal, (1, 2, 3) and (3, 0, 1).
    A mirror swaps the last two corners of each. The corners that the two share tell these apart.
    """
    corners[0], corners[1], corners[2] = 0, 1, 3
    if array.repeat != 2:
        return
    cdef Py_ssize_t first_row = row & ~1
    cdef int second = row & 1
    cdef bint mirrored
    if same_corner(array, first_row, 0, 0):
        corners[0], corners[1], corners[2] = 0, 1 + second, 2 + second
        mirrored = not same_corner(array, first_row, 2, 1)
    else:
        corners[0], corners[1], corners[2] = 1 + 2 * second, 2 - 2 * second, 3 - 2 * second
        mirrored = not same_corner(array, first_row, 2, 0)
    if mirrored:
        corners[1], corners[2] = corners[2], corners[1]


cdef inline float corner_u(int corner) noexcept nogil:
    return corner == 1 or corner == 2


cdef inline float corner_v(int corner) noexcept nogil:
    return corner >= 2


cdef inline Vectors face_uv(const HitPrimitives* hits, Vectors weights) noexcept nogil:
    """Each lane's place on its triangle or its whole quad, from its barycentric weights."""
    cdef float[3][LANES] rows
    cdef float[2][LANES] uv
    cdef int[3] corners
    cdef int lane, i, repeats = 0
    for lane in range(LANES):
        repeats |= hits.array[lane].repeat
    if repeats == 1:
        return vector(weights.y, weights.z, splat(0))
    store_vectors(rows[0], weights)
    for lane in range(LANES):
        uv[0][lane] = uv[1][lane] = 0
        if hits.kind[lane] == <float>TRIANGLE:
            face_corners(hits.array[lane], hits.primitive[lane], corners)
            for i in range(3):
                uv[0][lane] += rows[i][lane] * corner_u(corners[i])
                uv[1][lane] += rows[i][lane] * corner_v(corners[i])
    return vector(load(uv[0]), load(uv[1]), splat(0))


cdef inline Vectors texture_coordinates(
    HitPrimitives* hits, const SurfaceInteraction* surface, const Compass* compass, Vectors weights
) noexcept nogil:
    """Where each lane would read a picture. It is 0 on a mesh with no `uv`, and on a bare plane."""
    cdef SurfacePoints places
    cdef Texcoords coords
    cdef int[LANES] uv_sets
    memset(uv_sets, 0, sizeof(uv_sets))
    locate_points(&places, hits, surface, weights)
    find_texcoords(&coords, hits, surface, compass, &places, uv_sets)
    # A primitive that is smaller than a rounding error has no place on it, and gives NaN.
    cdef Mask known = (coords.u == coords.u) & (coords.v == coords.v)
    return vector(zero_unless(known, coords.u), zero_unless(known, coords.v), splat(0))
