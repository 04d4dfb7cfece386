"""Segments of tubes. Each is a round cone: the convex hull of a sphere at each end.

Neighbouring segments share a sphere. Each leaves out the part of its surface that lies inside the
other, so that a line is one surface, with no bead at a see-through joint.

The rule for that uses tangent lengths. A point on a segment's side has the tangent length
(q . axis + radius * growth) / cosine to the sphere at its start, where q runs from the sphere's
centre, and the cosine is that of the cone's half angle. Of two neighbours, a point belongs to the
one for which this expression is greater. Where a line bends gently, the sign of a segment's own
expression settles that outside a narrow margin, and the rows of its joints are seldom read.
"""
from libc.math cimport NAN, fabs

from crt.kernel.geometry.capsule cimport round_cone_crossings
from crt.kernel.geometry.cone cimport (
    CONE_GROWTH, CONE_ROWS, Cones, Segment, cone_error, cones_hit, cones_in_leaf, meets_outline,
    segment_of, starts_on, write_cylinder,
)
from crt.kernel.geometry.leaf cimport (
    HitPrimitives, LeafView, SurfaceDistance, leaf_row, leaf_vector, write_rows,
)
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.geometry.rays cimport Rays, drop_own_crossing
from crt.kernel.util.math cimport INF, ROUNDING, max_abs, positive, square
from crt.kernel.util.points cimport number_at, point_at
from crt.simd.lanes cimport (
    Floats, Mask, absolute, bits, maximum, minimum, mul_add, mul_sub, select, splat, sqrt,
)
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vector, Vectors, along, cross, dot, length, normalized, scale, subtract

cdef enum:
    # A cone's rows come first. What follows is given for the start and then for the end.
    TUBE_MARGINS = CONE_ROWS  # in tangent length times the cosine; NaN at a line's end
    TUBE_JOINTS = TUBE_MARGINS + 2
    JOINT_AXIS = 0  # the neighbour's axis, pointing away from the joint, over its cosine
    JOINT_LEVEL = 3  # the neighbour's tangent length at the joint's centre; NaN at a line's end
    JOINT_REACH = 4  # the length of the neighbour's side
    JOINT_ROWS = 5
    TUBE_ROWS = TUBE_JOINTS + 2 * JOINT_ROWS

cdef extern from *:
    const float LEAST_SQUARED_COSINE "1e-6f"  # stands in where one sphere swallows the other


cdef inline double cosine_of(double growth) noexcept nogil:
    return sqrt(max(1 - growth * growth, <double>LEAST_SQUARED_COSINE))


cdef inline double write_joint(
    const Bvh* bvh, Segment own, Segment other, float* joint
) noexcept nogil:
    """Describe the neighbour of a segment, and return the margin. Both start at the joint."""
    cdef Vector step = subtract(other.end, other.start), axis = subtract(own.end, own.start)
    cdef double span = length(step), own_span = length(axis)
    cdef double growth = (other.end_radius - other.radius) / span, cosine = cosine_of(growth)
    cdef double own_growth = (own.end_radius - own.radius) / own_span
    step = scale(step, 1 / (span * cosine))
    axis = scale(axis, 1 / own_span)
    write_rows(joint, JOINT_AXIS, step)
    joint[JOINT_LEVEL * WIDTH] = other.radius * growth / cosine * bvh.scale
    joint[JOINT_REACH * WIDTH] = span * cosine * bvh.scale
    # The neighbour's expression is -slope times the segment's own, give or take `spread`.
    cdef double straightness = -dot(step, axis), own_cosine = cosine_of(own_growth)
    cdef double spread = (
        fabs(growth / cosine + straightness * own_growth) * own.radius
        + length(cross(step, axis)) * max(own.radius, own.end_radius)
    )
    cdef double slope = straightness * own_cosine, margin = spread / (1 + slope)
    if slope < 0 or margin >= own_span * own_cosine or fabs(own_growth) > 0.9:
        return INF
    return margin * own_cosine * bvh.scale


cdef inline void write_tube(
    const Bvh* bvh, const PrimitiveArray* array, Py_ssize_t row, float* geometry
) noexcept nogil:
    """This also writes a capsule or a sphere as a tube with no joints."""
    cdef Segment own = segment_of(array, row), other
    cdef double span = write_cylinder(bvh, own, geometry)
    cdef float* joint
    cdef int end, vertex
    geometry[CONE_GROWTH * WIDTH] = (own.end_radius - own.radius) / span if span else 0
    for end in range(2):
        joint = geometry + (TUBE_JOINTS + end * JOINT_ROWS) * WIDTH
        geometry[(TUBE_MARGINS + end) * WIDTH] = joint[JOINT_LEVEL * WIDTH] = NAN
        vertex = -1 if array.neighbors == NULL else array.neighbors[2 * row + end]
        if vertex >= 0:
            other = own
            other.end = point_at(&array.points, vertex, 0)
            other.end_radius = number_at(&array.radii, vertex, 0)
            geometry[(TUBE_MARGINS + end) * WIDTH] = write_joint(bvh, own, other, joint)
        own = Segment(own.end, own.start, own.end_radius, own.radius)


cdef inline Floats tube_cosine(const Cones* tubes) noexcept nogil:
    return sqrt(maximum(1 - square(tubes.growth), splat(LEAST_SQUARED_COSINE)))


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


cdef inline Floats depth_in_neighbors(
    const Cones* tubes, LeafView view, Vectors point
) noexcept nogil:
    """A measure that is positive where a point, given from the start, belongs to a neighbour."""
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
    return most


cdef inline Mask own_crossings(
    const Cones* tubes, LeafView view, const Rays* rays, Floats t, Mask lanes
) noexcept nogil:
    """Those of some lanes whose point at `t` belongs to their segment, and not to a neighbour.

    Within rounding of the border both keep the point, because a crack would show more.
    """
    cdef Floats tolerance = (max_abs(rays.origin) + absolute(t)) * (ROUNDING / 4)
    cdef Vectors point = along(tubes.offset, rays.direction, t)
    cdef Floats from_start = mul_add(tubes.radius, tubes.growth, dot(point, tubes.axis))
    cdef Floats from_end = mul_sub(tubes.span, 1 - square(tubes.growth), from_start)
    cdef Floats start_margin = leaf_row(view, TUBE_MARGINS) + tolerance
    cdef Floats end_margin = leaf_row(view, TUBE_MARGINS + 1) + tolerance
    lanes = lanes & ~((from_start < -start_margin) | (from_end < -end_margin))
    cdef Mask doubtful = lanes & ((from_start <= start_margin) | (from_end <= end_margin))
    if not bits(doubtful):
        return lanes
    return lanes & ~(doubtful & (depth_in_neighbors(tubes, view, point) > tolerance))


cdef inline Floats intersect_tubes(const Rays* rays, LeafView view) noexcept nogil:
    cdef Cones tubes = cones_in_leaf(view, rays.origin)
    cdef Mask crosses = meets_outline(&tubes, rays.direction)
    cdef Floats enter, leave, height
    cdef Vectors normal
    if not bits(crosses):
        return splat(INF)
    crosses = crosses & round_cone_crossings(&tubes, rays.direction, True, &enter, &leave)
    if rays.guarded:
        height = tube_height(&tubes, &normal)
        drop_own_crossing(rays, &enter, &leave, starts_on(rays, &tubes, height))
    crosses = crosses & (leave > rays.t_min)
    cdef Mask enters = own_crossings(&tubes, view, rays, enter, crosses & (enter > rays.t_min))
    cdef Mask leaves = own_crossings(&tubes, view, rays, leave, crosses & ~enters)
    return select(enters, enter, select(leaves, leave, splat(INF)))


cdef inline SurfaceDistance tube_surface(HitPrimitives* hits, Vectors point) noexcept nogil:
    cdef Cones tubes = cones_hit(hits, point)
    cdef Vectors normal
    cdef Floats height = tube_height(&tubes, &normal)
    return SurfaceDistance(height, normalized(normal), cone_error(hits, &tubes))
