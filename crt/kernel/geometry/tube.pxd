"""Segments of tubes. Each is a round cone: the convex hull of a sphere at each end.

Neighbouring segments share a sphere. Each leaves out the part of its surface that lies inside the
other, so that a line is one surface, with no bead at a see-through joint.

The rule for that uses tangent lengths. A point on a segment's side has the tangent length
(q . axis + radius * growth) / cosine to the sphere at its start, where q runs from the sphere's
centre, and the cosine is that of the cone's half angle. Of two neighbours, a point belongs to the
one for which this expression is greater.
"""
from libc.math cimport NAN

from crt.kernel.geometry.capsule cimport add_round_caps
from crt.kernel.geometry.cone cimport (
    CONE_GROWTH, CONE_ROWS, Cones, Segment, cone_crossings, cone_error, cones_hit, cones_in_leaf,
    passes_near, segment_of, starts_on, write_cylinder,
)
from crt.kernel.geometry.leaf cimport (
    HitPrimitives, LeafView, SurfaceDistance, leaf_row, leaf_vector, write_rows,
)
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.geometry.rays cimport Rays, drop_own_crossing, first_crossing
from crt.kernel.util.math cimport INF, ROUNDING, max_abs, positive, square
from crt.kernel.util.points cimport number_at, point_at
from crt.simd.lanes cimport (
    Floats, Mask, absolute, bits, maximum, minimum, mul_add, select, splat, sqrt,
)
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vector, Vectors, along, dot, length, normalized, scale, subtract

cdef enum:
    # A cone's rows come first. Those of the joints at the start and at the end follow.
    TUBE_JOINTS = CONE_ROWS
    JOINT_AXIS = 0  # the neighbour's axis, pointing away from the joint, over its cosine
    JOINT_LEVEL = 3  # the neighbour's tangent length at the joint's centre; NaN at a line's end
    JOINT_REACH = 4  # the length of the neighbour's side
    JOINT_ROWS = 5
    TUBE_ROWS = TUBE_JOINTS + 2 * JOINT_ROWS

cdef extern from *:
    const float LEAST_SQUARED_COSINE "1e-6f"  # stands in where one sphere swallows the other


cdef inline void write_joint(
    const Bvh* bvh, const PrimitiveArray* array, int shared, int other, float* joint
) noexcept nogil:
    """Describe the neighbour that runs from the vertex `shared` to `other`, which is -1 if none."""
    if other < 0:
        joint[JOINT_LEVEL * WIDTH] = NAN
        return
    cdef Vector step = subtract(
        point_at(&array.points, other, 0), point_at(&array.points, shared, 0)
    )
    cdef double span = length(step), radius = number_at(&array.radii, shared, 0)
    cdef double growth = (number_at(&array.radii, other, 0) - radius) / span
    cdef double cosine = sqrt(max(1 - growth * growth, <double>LEAST_SQUARED_COSINE))
    write_rows(joint, JOINT_AXIS, scale(step, 1 / (span * cosine)))
    joint[JOINT_LEVEL * WIDTH] = radius * growth / cosine * bvh.scale
    joint[JOINT_REACH * WIDTH] = span * cosine * bvh.scale


cdef inline void write_tube(
    const Bvh* bvh, const PrimitiveArray* array, Py_ssize_t row, float* geometry
) noexcept nogil:
    """This also writes a capsule or a sphere as a tube with no joints."""
    cdef Segment segment = segment_of(array, row)
    cdef double span = write_cylinder(bvh, segment, geometry)
    cdef float* joint
    cdef int end
    geometry[CONE_GROWTH * WIDTH] = (segment.end_radius - segment.radius) / span if span else 0
    for end in range(2):
        joint = geometry + (TUBE_JOINTS + end * JOINT_ROWS) * WIDTH
        if array.neighbors == NULL:
            write_joint(bvh, array, -1, -1, joint)
        else:
            write_joint(
                bvh, array, array.faces[3 * row + end], array.neighbors[2 * row + end], joint
            )


cdef inline Floats tube_cosine(const Cones* tubes) noexcept nogil:
    return sqrt(maximum(1 - square(tubes.growth), splat(LEAST_SQUARED_COSINE)))


cdef inline void tube_crossings(
    const Cones* tubes, Vectors direction, Floats* enter, Floats* leave
) noexcept nogil:
    """Where a line enters and leaves each whole round cone, as `cone_crossings` gives it."""
    # The side is the cone that touches both spheres. Its cosine is NaN if there is none.
    cdef Floats squared_cosine = 1 - square(tubes.growth), cosine = sqrt(squared_cosine)
    cdef Cones side = Cones(
        along(tubes.offset, tubes.axis, tubes.radius * tubes.growth), tubes.axis,
        tubes.span * squared_cosine, tubes.radius * cosine, tubes.growth / cosine,
    )
    cone_crossings(&side, direction, enter, leave)
    add_round_caps(tubes, direction, enter, leave)


cdef inline Floats tube_height(const Cones* tubes, Vectors* normal) noexcept nogil:
    """The signed distance from each whole round cone to a point, and its gradient."""
    cdef Floats level = dot(tubes.offset, tubes.axis)
    cdef Floats from_axis = length(along(tubes.offset, tubes.axis, -level))
    level = mul_add(from_axis, tubes.growth / tube_cosine(tubes), level)
    level = select(absolute(tubes.growth) < 1, level, tubes.growth * tubes.span)
    level = minimum(positive(level), tubes.span)  # the centre of the nearest sphere along it
    cdef Vectors radial = along(tubes.offset, tubes.axis, -level)
    cdef Floats distance = length(radial)
    normal[0] = scale(radial, 1 / distance)
    return distance - mul_add(tubes.growth, level, tubes.radius)


cdef inline Mask inside_joints(
    const Cones* tubes, LeafView view, const Rays* rays, Floats t
) noexcept nogil:
    """Whether the point at `t` on each ray belongs to a neighbour of its segment.

    Within rounding of the border both keep the point, because a crack would show more.
    """
    cdef Vectors point = along(tubes.offset, rays.direction, t)
    cdef Floats cosine = tube_cosine(tubes), rate = 1 / cosine, theirs, reach, own, excess
    cdef Floats side = tubes.span * cosine
    cdef Floats squared_side = square(tubes.span) * (1 - square(tubes.growth))
    cdef Floats most = splat(-INF), radius = tubes.radius
    cdef int end, joint
    for end in range(2):
        if end:
            point = along(point, tubes.axis, -tubes.span)
            radius = mul_add(tubes.growth, tubes.span, radius)
            rate = -rate
        joint = TUBE_JOINTS + end * JOINT_ROWS
        own = mul_add(radius, tubes.growth, dot(point, tubes.axis)) * rate
        own = select(own > side, sqrt(side * own * 2 - squared_side), own)  # on the far sphere
        theirs = dot(point, leaf_vector(view, joint + JOINT_AXIS))
        theirs = theirs + leaf_row(view, joint + JOINT_LEVEL)
        reach = leaf_row(view, joint + JOINT_REACH)
        # Past the end of a short neighbour's side, only its far sphere can cover the point.
        excess = theirs - own - square(positive(own - reach)) / (reach * 2)
        most = select(excess > most, excess, most)
    return most > (max_abs(rays.origin) + absolute(t)) * (ROUNDING / 4)


cdef inline Floats intersect_tubes(const Rays* rays, LeafView view) noexcept nogil:
    cdef Cones tubes = cones_in_leaf(view, rays.origin)
    cdef Mask near = passes_near(&tubes, rays.direction)
    cdef Floats enter, leave, height
    cdef Vectors normal
    if not bits(near):
        return splat(INF)
    tube_crossings(&tubes, rays.direction, &enter, &leave)
    near = near & (leave > rays.t_min)
    if not bits(near):
        return splat(INF)
    if rays.guarded:
        height = tube_height(&tubes, &normal)
        drop_own_crossing(rays, &enter, &leave, starts_on(rays, &tubes, height))
    enter = select(inside_joints(&tubes, view, rays, enter), splat(-INF), enter)
    leave = select(inside_joints(&tubes, view, rays, leave), splat(-INF), leave)
    return select(near, first_crossing(rays, enter, leave), splat(INF))


cdef inline SurfaceDistance tube_surface(HitPrimitives* hits, Vectors point) noexcept nogil:
    cdef Cones tubes = cones_hit(hits, point)
    cdef Vectors normal
    cdef Floats height = tube_height(&tubes, &normal)
    return SurfaceDistance(height, normalized(normal), cone_error(hits, &tubes))
