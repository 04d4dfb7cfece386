"""Instances: copies of another BVH, their prototype, under affine matrices.

A leaf holds one instance. Its geometry is the 3 by 4 matrix into the prototype's space, as twelve
consecutive floats.
"""
from libc.math cimport fabs

from crt.kernel.geometry.leaf cimport HitPrimitives
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray, box_middle, center_of, to_bvh_space
from crt.kernel.records cimport INSTANCE
from crt.kernel.util.math cimport combine, has_bit, project, xyz
from crt.kernel.util.points cimport (
    StridedArray, number_at, point_at, rounded, store_vector, widened_floats,
)
from crt.simd.lanes cimport Columns, follow_columns
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport (
    Vector, Vectors, add, along, cross, dot, length, negate, scale, subtract, vector,
)

cdef enum:
    INSTANCE_ROWS = (12 + WIDTH - 1) // WIDTH


cdef struct Matrices:
    Columns x, y, z  # the three rows of an affine matrix in each lane


cdef inline double box_support(const Bvh* bvh, Vector toward) noexcept nogil:
    """An upper bound on `toward . p` over a prototype, in the space of its own arrays."""
    cdef Vector half = subtract(widened_floats(bvh.high), box_middle(bvh))
    return dot(toward, center_of(bvh)) + (dot(toward, box_middle(bvh)) + min(
        fabs(toward.x) * half.x + fabs(toward.y) * half.y + fabs(toward.z) * half.z,
        length(toward) * bvh.radius,
    )) / bvh.scale


cdef inline void instance_bounds(
    const PrimitiveArray* array, Py_ssize_t row, Vector* low, Vector* high
) noexcept nogil:
    cdef double[3] least, most
    cdef Vector matrix_row
    cdef int axis
    for axis in range(3):
        matrix_row = point_at(&array.points, row, 4 * axis)
        least[axis] = most[axis] = number_at(&array.points, row, 4 * axis + 3)
        least[axis] -= box_support(array.prototype, negate(matrix_row))
        most[axis] += box_support(array.prototype, matrix_row)
    low[0] = vector(least[0], least[1], least[2])
    high[0] = vector(most[0], most[1], most[2])


cdef inline double carry_direction(
    const PrimitiveArray* array, Py_ssize_t row, Vector* toward
) noexcept nogil:
    """Replace a support direction by the one to ask the prototype for.

    Returns what the instance's translation adds to the prototype's answer.
    """
    cdef const StridedArray* matrices = &array.points
    cdef Vector outer = toward[0]
    toward[0] = scale(point_at(matrices, row, 0), outer.x)
    toward[0] = along(toward[0], point_at(matrices, row, 4), outer.y)
    toward[0] = along(toward[0], point_at(matrices, row, 8), outer.z)
    return dot(outer, vector(
        number_at(matrices, row, 3), number_at(matrices, row, 7), number_at(matrices, row, 11)
    ))


cdef inline double instance_support(
    const PrimitiveArray* array, Py_ssize_t row, Vector toward
) noexcept nogil:
    """An upper bound, from the prototype's bounding box and sphere."""
    cdef double shift = carry_direction(array, row, &toward)
    return shift + box_support(array.prototype, toward)


cdef inline void write_instance(
    const Bvh* bvh, const PrimitiveArray* array, Py_ssize_t row, float* geometry
) noexcept nogil:
    """Invert the instance's matrix, and make it map from one BVH's space into the other's."""
    cdef const Bvh* prototype = array.prototype
    cdef Vector[3] rows
    cdef Vector[3] cofactors
    cdef double[3] anchor
    cdef Vector inverse
    cdef int i
    for i in range(3):
        rows[i] = point_at(&array.points, row, 4 * i)
        anchor[i] = dot(rows[i], center_of(prototype)) + number_at(&array.points, row, 4 * i + 3)
    for i in range(3):
        cofactors[i] = cross(rows[(i + 1) % 3], rows[(i + 2) % 3])
    cdef double factor = prototype.scale / bvh.scale / dot(rows[0], cofactors[0])
    cdef Vector origin = to_bvh_space(bvh, vector(anchor[0], anchor[1], anchor[2]))
    for i in range(3):
        inverse = rounded(scale(
            vector(
                (<double*>&cofactors[0])[i],
                (<double*>&cofactors[1])[i],
                (<double*>&cofactors[2])[i],
            ),
            factor,
        ))
        store_vector(geometry + 4 * i, 1, inverse)
        geometry[4 * i + 3] = -dot(inverse, origin)


cdef inline Vectors transform_direction(const Matrices* matrices, Vectors v) noexcept nogil:
    return project(xyz(matrices.x), xyz(matrices.y), xyz(matrices.z), v)


cdef inline Vectors transform_point(const Matrices* matrices, Vectors point) noexcept nogil:
    return add(
        transform_direction(matrices, point), vector(matrices.x.w, matrices.y.w, matrices.z.w)
    )


cdef inline Matrices hit_matrices(HitPrimitives* hits) noexcept nogil:
    return Matrices(
        follow_columns(hits.matrix, 0), follow_columns(hits.matrix, 4),
        follow_columns(hits.matrix, 8),
    )


cdef inline Vectors normal_to_scene(HitPrimitives* hits, Vectors normal) noexcept nogil:
    """Carry normals out of their primitives' spaces. The result is not of unit length."""
    if not has_bit(hits.kinds, INSTANCE):
        return normal
    cdef Matrices matrices = hit_matrices(hits)
    return combine(xyz(matrices.x), xyz(matrices.y), xyz(matrices.z), normal)
