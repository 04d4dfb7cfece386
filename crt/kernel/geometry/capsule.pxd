"""Capsules: cylinders with a hemisphere on each end. They use a cone's rows, less its growth."""
from crt.kernel.geometry.cone cimport (
    CONE_GROWTH, Cones, Segment, cone_crossings, cone_error, cylinders_hit, cylinders_in_leaf,
    ends_support, passes_near, starts_on,
)
from crt.kernel.geometry.leaf cimport HitPrimitives, LeafView, SurfaceDistance
from crt.kernel.geometry.rays cimport Rays, drop_own_crossing, first_crossing
from crt.kernel.util.math cimport INF, positive
from crt.simd.lanes cimport Floats, Mask, bits, minimum, mul_add, select, splat
from crt.simd.vector cimport (
    Vector, Vectors, along, dot, intersect_sphere, length, negate, normalized, scale,
)

cdef enum:
    CAPSULE_ROWS = CONE_GROWTH


cdef inline double capsule_support(Segment segment, Vector toward) noexcept nogil:
    return ends_support(segment, toward, length(toward))


cdef inline Floats capsule_height(const Cones* capsules, Vectors* normal) noexcept nogil:
    """How far outside each capsule a point is, and the outward normal there."""
    cdef Floats level = minimum(positive(dot(capsules.offset, capsules.axis)), capsules.span)
    cdef Vectors radial = along(capsules.offset, capsules.axis, -level)
    cdef Floats distance = length(radial)
    normal[0] = scale(radial, 1 / distance)
    return distance - capsules.radius


cdef inline void add_round_caps(
    const Cones* cones, Vectors direction, Floats* enter, Floats* leave
) noexcept nogil:
    """Join the crossings of a sphere at each end to those of the side. The whole is convex."""
    cdef Floats cap_enter, cap_leave, radius = cones.radius
    cdef Vectors to_center = negate(cones.offset)
    cdef int end
    for end in range(2):
        if end:
            to_center = along(to_center, cones.axis, cones.span)
            radius = mul_add(cones.growth, cones.span, radius)
        intersect_sphere(to_center, direction, radius, &cap_enter, &cap_leave)
        enter[0] = select(cap_enter < enter[0], cap_enter, enter[0])
        leave[0] = select(cap_leave > leave[0], cap_leave, leave[0])


cdef inline Floats intersect_capsules(const Rays* rays, LeafView view) noexcept nogil:
    cdef Cones capsules = cylinders_in_leaf(view, rays.origin)
    cdef Mask near = passes_near(&capsules, rays.direction)
    cdef Floats enter, leave, height
    cdef Vectors normal
    if not bits(near):
        return splat(INF)
    cone_crossings(&capsules, rays.direction, &enter, &leave)
    add_round_caps(&capsules, rays.direction, &enter, &leave)
    if rays.guarded:
        height = capsule_height(&capsules, &normal)
        drop_own_crossing(rays, &enter, &leave, starts_on(rays, &capsules, height))
    return select(near, first_crossing(rays, enter, leave), splat(INF))


cdef inline SurfaceDistance capsule_surface(HitPrimitives* hits, Vectors point) noexcept nogil:
    cdef Cones capsules = cylinders_hit(hits, point)
    cdef Vectors normal
    cdef Floats height = capsule_height(&capsules, &normal)
    return SurfaceDistance(height, normalized(normal), cone_error(hits, &capsules))
