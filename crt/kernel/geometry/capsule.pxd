"""Capsules: cylinders with a hemisphere on each end. They use a cone's rows, less its growth."""
from crt.kernel.geometry.cone cimport (
    CONE_GROWTH, Cones, Segment, cone_error, cylinders_hit, cylinders_in_leaf, ends_support,
    meets_outline, starts_on,
)
from crt.kernel.geometry.leaf cimport HitPrimitives, LeafView, SurfaceDistance
from crt.kernel.geometry.rays cimport Rays, drop_own_crossing, first_crossing
from crt.kernel.util.math cimport INF, positive, square
from crt.simd.lanes cimport (
    Floats, Mask, absolute, bits, minimum, mul_add, select, splat, sqrt, zero_unless,
)
from crt.simd.vector cimport Vector, Vectors, along, cross, dot, length, normalized, scale

cdef enum:
    CAPSULE_ROWS = CONE_GROWTH

cdef extern from *:
    const float PARALLEL "1e-13f"  # a squared sine that is lost in rounding


cdef inline double capsule_support(Segment segment, Vector toward) noexcept nogil:
    return ends_support(segment, toward, length(toward))


cdef inline Floats capsule_height(const Cones* capsules, Vectors* normal) noexcept nogil:
    """How far outside each capsule a point is, and the outward normal there."""
    cdef Floats level = minimum(positive(dot(capsules.offset, capsules.axis)), capsules.span)
    cdef Vectors radial = along(capsules.offset, capsules.axis, -level)
    cdef Floats distance = length(radial)
    normal[0] = scale(radial, 1 / distance)
    return distance - capsules.radius


cdef inline Floats half_chord(
    const Cones* cones, Vectors aside, Vectors step, Floats level
) noexcept nogil:
    """Half of a line's chord through the sphere at a level of the axis; NaN if it passes by."""
    cdef Vectors gap = along(aside, step, -level)
    return sqrt(square(mul_add(cones.growth, level, cones.radius)) - dot(gap, gap))


cdef inline Mask round_cone_crossings(
    const Cones* cones, Vectors direction, bint tapered, Floats* enter, Floats* leave
) noexcept nogil:
    """Where a line enters and leaves the volume that a sphere sweeps along each axis.

    Unless `tapered`, the growth is taken as 0. Returns the lanes that the line crosses; in the
    others, `enter` or `leave` is NaN.

    Seen along the line, the sphere at level s has a half chord whose square is a quadratic in s.
    That gives the levels of the first sphere entered and the last one left, which are then
    intersected. An error in a level hardly matters, as the distance is stationary there.
    """
    cdef Floats rise = dot(cones.axis, direction), ahead = -dot(cones.offset, direction)
    cdef Vectors step = along(cones.axis, direction, -rise)
    cdef Vectors aside = along(cones.offset, direction, ahead)
    cdef Floats a = dot(step, step), b = dot(aside, step), growth = cones.growth
    cdef Vectors twist = cross(aside, step), flare
    cdef Floats discriminant = square(cones.radius) * a
    if tapered:
        flare = along(scale(step, cones.radius), aside, growth)
        discriminant = dot(flare, flare)
        a = a - square(growth)
        b = mul_add(cones.radius, growth, b)
    discriminant = discriminant - dot(twist, twist)
    if tapered:
        discriminant = discriminant / (1 - square(growth))
    cdef Floats spread = rise * sqrt(positive(discriminant)), rate = 1 / a
    cdef Floats first = (b - spread) * rate, last = (b + spread) * rate
    cdef Floats near_end = zero_unless(rise < 0, cones.span), wide_end
    first = select(absolute(a) < PARALLEL, near_end, first)
    last = select(absolute(a) < PARALLEL, cones.span - near_end, last)
    if tapered:
        # A line that is steeper than the side crosses it only once. It has no side to cross if
        # one sphere swallows the other.
        wide_end = zero_unless(growth > 0, cones.span)
        first = select((absolute(growth) >= 1) | ((a < 0) & (rise * growth < 0)), wide_end, first)
        last = select((absolute(growth) >= 1) | ((a < 0) & (rise * growth > 0)), wide_end, last)
    first = minimum(positive(first), cones.span)
    last = minimum(positive(last), cones.span)
    enter[0] = mul_add(rise, first, ahead) - half_chord(cones, aside, step, first)
    leave[0] = mul_add(rise, last, ahead) + half_chord(cones, aside, step, last)
    return (enter[0] < INF) & (leave[0] < INF)


cdef inline Floats intersect_capsules(const Rays* rays, LeafView view) noexcept nogil:
    cdef Cones capsules = cylinders_in_leaf(view, rays.origin)
    cdef Mask crosses = meets_outline(&capsules, rays.direction)
    cdef Floats enter, leave, height
    cdef Vectors normal
    if not bits(crosses):
        return splat(INF)
    crosses = crosses & round_cone_crossings(&capsules, rays.direction, False, &enter, &leave)
    if rays.guarded:
        height = capsule_height(&capsules, &normal)
        drop_own_crossing(rays, &enter, &leave, starts_on(rays, &capsules, height))
    return select(crosses, first_crossing(rays, enter, leave), splat(INF))


cdef inline SurfaceDistance capsule_surface(HitPrimitives* hits, Vectors point) noexcept nogil:
    cdef Cones capsules = cylinders_hit(hits, point)
    cdef Vectors normal
    cdef Floats height = capsule_height(&capsules, &normal)
    return SurfaceDistance(height, normalized(normal), cone_error(hits, &capsules))
