"""Points measured about the axis of a cone, and the search for the crease of a bent tube."""
from crt.kernel.geometry.cone cimport CONE_START, Cones
from crt.kernel.geometry.leaf cimport LeafView, leaf_row, leaf_vector
from crt.kernel.geometry.tube cimport (
    JOINT_AXIS, JOINT_LEVEL, JOINT_REACH, JOINT_ROWS, TUBE_JOINTS, tube_cosine,
)
from crt.kernel.sampling.warps cimport frame_about
from crt.kernel.util.math cimport INF, select_vectors, square
from crt.simd.lanes cimport (
    Floats, Mask, maximum, minimum, mul_add, select, splat, sqrt, zero_unless,
)
from crt.simd.vector cimport (
    Vectors, add, along, cross, dot, length, negate, normalized, scale, subtract,
)

cdef enum:
    FIRST_ANGLES = 16
    HALVINGS = 14  # of the step between those angles


cdef struct AboutAxis:
    Floats level, out  # along the axis from its start, and away from it
    Vectors outward  # a unit vector at right angles to the axis, toward the point


cdef inline AboutAxis about_axis(const Cones* cones) noexcept nogil:
    """Near the axis, what rounding leaves of the radial part may run along it, and is removed."""
    cdef Floats level = dot(cones.offset, cones.axis)
    cdef Vectors radial = along(cones.offset, cones.axis, -level)
    cdef Floats out = length(radial)
    radial = along(radial, cones.axis, -dot(radial, cones.axis))
    cdef Floats size = length(radial)
    cdef Mask apart = size > mul_add(out, splat(0.5), splat(1e-18))
    return AboutAxis(
        level, out, select_vectors(apart, scale(radial, 1 / size), frame_about(cones.axis).x)
    )


cdef inline Vectors point_about_axis(
    LeafView view, const Cones* cones, Floats level, Vectors outward, Floats out
) noexcept nogil:
    return along(along(leaf_vector(view, CONE_START), cones.axis, level), outward, out)


cdef inline Floats hidden_length(
    LeafView view, int end, Vectors start, Vectors heading
) noexcept nogil:
    """How far a joint hides a straight line on a tube's side, as `depth_in_neighbors` has it.

    The line touches the joint's sphere at `start`, which is measured from that sphere's centre.
    """
    cdef int joint = TUBE_JOINTS + end * JOINT_ROWS
    cdef Vectors axis = leaf_vector(view, joint + JOINT_AXIS)
    cdef Floats excess = dot(start, axis) + leaf_row(view, joint + JOINT_LEVEL)
    cdef Floats rate = maximum(1 - dot(heading, axis), splat(1e-6))
    cdef Floats reach = leaf_row(view, joint + JOINT_REACH), beyond = excess - rate * reach
    beyond = beyond * 2 / (rate + sqrt(square(rate) + beyond * 2 / reach))
    return zero_unless(excess > 0, select(excess > rate * reach, reach + beyond, excess / rate))


cdef inline Floats closest_on_side_line(
    LeafView view, const Cones* tubes, Vectors outward, Vectors* point
) noexcept nogil:
    """On what the joints leave of the side's straight line in the direction `outward`.

    Returns the squared distance, or infinity if nothing is left. `point` is from the tube's start.
    """
    cdef Floats cosine = tube_cosine(tubes)
    cdef Vectors normal = along(scale(outward, cosine), tubes.axis, -tubes.growth)
    cdef Vectors heading = along(scale(tubes.axis, cosine), outward, tubes.growth)
    cdef Vectors start = scale(normal, tubes.radius)
    cdef Vectors end = scale(normal, mul_add(tubes.growth, tubes.span, tubes.radius))
    cdef Floats first = hidden_length(view, 0, start, heading)
    cdef Floats last = tubes.span * cosine - hidden_length(view, 1, end, negate(heading))
    point[0] = along(start, heading, minimum(maximum(dot(tubes.offset, heading), first), last))
    cdef Vectors gap = subtract(point[0], tubes.offset)
    return select(first <= last, dot(gap, gap), splat(INF))


cdef inline Floats closest_on_bare_side(
    LeafView view, const Cones* tubes, Vectors* point
) noexcept nogil:
    """The squared distance to the part of each side that no joint hides, and the point there.

    It tries evenly spaced lines around the axis, and then closes in on the best of them.
    """
    cdef Vectors best_way = about_axis(tubes).outward, way = best_way, middle = way, found
    cdef Floats best = splat(INF), squared
    cdef float step = 0.41421356  # the tangent of a sixteenth of a turn
    cdef int i
    point[0] = tubes.offset
    for i in range(FIRST_ANGLES + 2 * HALVINGS):
        if i < FIRST_ANGLES:
            middle = way
        elif i % 2 == 0:
            middle, step = best_way, step / 2
        else:
            step = -step
        way = normalized(along(middle, cross(tubes.axis, middle), splat(step)))
        squared = closest_on_side_line(view, tubes, way, &found)
        best_way = select_vectors(squared < best, way, best_way)
        point[0] = select_vectors(squared < best, found, point[0])
        best = select(squared < best, squared, best)
    point[0] = add(point[0], leaf_vector(view, CONE_START))
    return best
