"""Spheres."""
from libc.math cimport NAN

from crt.kernel.geometry.leaf cimport (
    HitPrimitives, LeafView, SurfaceDistance, hit_row, hit_vector, leaf_row, leaf_vector,
    write_rows,
)
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray, to_bvh_space
from crt.kernel.geometry.rays cimport Rays, drop_own_crossing, first_crossing
from crt.kernel.util.math cimport ROUNDING, max_abs
from crt.kernel.util.points cimport number_at, point_at, widen
from crt.simd.lanes cimport Floats, absolute
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vector, Vectors, dot, intersect_sphere, length, scale, subtract

cdef enum:
    SPHERE_CENTER = 0
    SPHERE_RADIUS = 3
    SPHERE_ROWS = 4


cdef inline void sphere_bounds(
    const PrimitiveArray* array, Py_ssize_t row, Vector* low, Vector* high
) noexcept nogil:
    cdef Vector center = point_at(&array.points, row, 0)
    cdef double radius = number_at(&array.radii, row, 0)
    low[0] = widen(center, -radius)
    high[0] = widen(center, radius)


cdef inline double sphere_support(
    const PrimitiveArray* array, Py_ssize_t row, Vector toward
) noexcept nogil:
    cdef double radius = number_at(&array.radii, row, 0)
    return dot(toward, point_at(&array.points, row, 0)) + length(toward) * radius


cdef inline float leaf_radius(const Bvh* bvh, double radius) noexcept nogil:
    """A radius in the BVH's space. A radius of 0 becomes NaN, which no ray hits."""
    return radius * bvh.scale or NAN


cdef inline void write_sphere(
    const Bvh* bvh, const PrimitiveArray* array, Py_ssize_t row, float* geometry
) noexcept nogil:
    write_rows(geometry, SPHERE_CENTER, to_bvh_space(bvh, point_at(&array.points, row, 0)))
    geometry[SPHERE_RADIUS * WIDTH] = leaf_radius(bvh, number_at(&array.radii, row, 0))


cdef inline void sphere_crossings(
    const Rays* rays, LeafView spheres, Floats* enter, Floats* leave
) noexcept nogil:
    """Where each ray's line enters and leaves its sphere; NaN if it passes by."""
    cdef Vectors to_center = subtract(leaf_vector(spheres, SPHERE_CENTER), rays.origin)
    cdef Floats radius = leaf_row(spheres, SPHERE_RADIUS), tolerance
    intersect_sphere(to_center, rays.direction, radius, enter, leave)
    if rays.guarded:
        # The product of the roots is about twice the radius times the origin's height.
        tolerance = radius * 2 * (rays.origin_epsilon + radius * ROUNDING)
        drop_own_crossing(rays, enter, leave, absolute(enter[0] * leave[0]) < tolerance)


cdef inline Floats intersect_spheres(const Rays* rays, LeafView spheres) noexcept nogil:
    cdef Floats enter, leave
    sphere_crossings(rays, spheres, &enter, &leave)
    return first_crossing(rays, enter, leave)


cdef inline SurfaceDistance sphere_surface(HitPrimitives* hits, Vectors point) noexcept nogil:
    cdef Vectors center = hit_vector(hits, SPHERE_CENTER), offset = subtract(point, center)
    cdef Floats distance = length(offset), radius = hit_row(hits, SPHERE_RADIUS)
    return SurfaceDistance(
        distance - radius, scale(offset, 1 / distance), (max_abs(center) + radius) * ROUNDING
    )
