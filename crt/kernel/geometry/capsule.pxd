"""Capsules: cylinders with a hemisphere on each end. They use a cone's rows, less its growth."""
from crt.kernel.geometry.cone cimport (
    CONE_GROWTH, Cones, cone_crossings, cone_error, cylinders_hit, cylinders_in_leaf, ends_support,
    starts_on,
)
from crt.kernel.geometry.leaf cimport HitPrimitives, LeafView, SurfaceDistance
from crt.kernel.geometry.primitives cimport PrimitiveArray
from crt.kernel.geometry.rays cimport Rays, first_crossing, guard_crossing
from crt.kernel.util.math cimport positive
from crt.simd.lanes cimport Floats, minimum, select
from crt.simd.vector cimport (
    Vector, Vectors, along, dot, intersect_sphere, length, negate, normalized, scale,
)

cdef enum:
    CAPSULE_ROWS = CONE_GROWTH


cdef inline double capsule_support(
    const PrimitiveArray* array, Py_ssize_t row, Vector toward
) noexcept nogil:
    return ends_support(array, row, toward, length(toward))


cdef inline Floats capsule_height(const Cones* capsules, Vectors* normal) noexcept nogil:
    """How far outside each capsule a point is, and the outward normal there."""
    cdef Floats level = minimum(positive(dot(capsules.offset, capsules.axis)), capsules.span)
    cdef Vectors radial = along(capsules.offset, capsules.axis, -level)
    cdef Floats distance = length(radial)
    normal[0] = scale(radial, 1 / distance)
    return distance - capsules.radius


cdef inline Floats intersect_capsules(const Rays* rays, LeafView view) noexcept nogil:
    """A capsule is convex, so the crossings of its cylinder and two spheres join into one span."""
    cdef Cones capsules = cylinders_in_leaf(view, rays.origin)
    cdef Floats enter, leave, cap_enter, cap_leave
    cdef Vectors to_center, normal
    cdef int cap
    cone_crossings(&capsules, rays.direction, &enter, &leave)
    for cap in range(2):
        to_center = along(negate(capsules.offset), capsules.axis, capsules.span * cap)
        intersect_sphere(to_center, rays.direction, capsules.radius, &cap_enter, &cap_leave)
        enter = select(cap_enter < enter, cap_enter, enter)
        leave = select(cap_leave > leave, cap_leave, leave)
    if not rays.guarded:
        return first_crossing(rays, enter, leave)
    cdef Floats height = capsule_height(&capsules, &normal)
    return guard_crossing(rays, enter, leave, starts_on(rays, &capsules, height))


cdef inline SurfaceDistance capsule_surface(HitPrimitives* hits, Vectors point) noexcept nogil:
    cdef Cones capsules = cylinders_hit(hits, point)
    cdef Vectors normal
    cdef Floats height = capsule_height(&capsules, &normal)
    return SurfaceDistance(height, normalized(normal), cone_error(hits, &capsules))
