"""Tests a whole bundle of rays against the children of a node, by interval arithmetic."""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport box_planes
from crt.kernel.bvh.traverse.tracer cimport meets_children
from crt.kernel.util.math cimport has_bit
from crt.simd.integer_order cimport row_signed_max
from crt.simd.rows cimport Row, load_row, row_bits, row_maximum, row_minimum, splat_row


cdef struct Frustum:
    # Bounds on the rays' origins, on the magnitudes of their inverse directions and on how far
    # they reach. Index 0 is the least and 1 the greatest.
    float origin[3][2]
    float inverse[3][2]
    float t[2]


cdef inline uint32_t cull_children(
    const float* node, const Frustum* frustum, int octant, uint32_t* certain
) noexcept nogil:
    """The children that any ray of a frustum may meet. All its rays head into `octant`.

    `certain` gets the children that every one of the rays meets.
    """
    cdef Row soonest = splat_row(0), latest = splat_row(frustum.t[1])
    cdef Row all_in = splat_row(0), first_out = splat_row(frustum.t[0])
    cdef Row near, far
    cdef float sign, front, back
    cdef int axis, backward
    for axis in range(3):
        backward = has_bit(octant, axis)
        sign = 1 - 2 * backward
        near = load_row(box_planes(node, axis, backward))
        far = load_row(box_planes(node, axis, 1 - backward))
        front = frustum.origin[axis][1 - backward]
        back = frustum.origin[axis][backward]
        soonest = row_signed_max(soonest, (near - front) * (sign * frustum.inverse[axis][0]))
        latest = row_minimum(latest, (far - back) * (sign * frustum.inverse[axis][1]))
        all_in = row_maximum(all_in, (near - back) * (sign * frustum.inverse[axis][1]))
        first_out = row_minimum(first_out, (far - front) * (sign * frustum.inverse[axis][0]))
    certain[0] = row_bits(all_in <= first_out)
    return row_bits(meets_children(soonest, latest))
