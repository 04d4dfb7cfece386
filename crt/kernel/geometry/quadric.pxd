"""Planes and huge spheres, which stay outside the BVH and are tested against every ray.

Each is stored as its height function, bend * |p|^2 + slope . p + level, about the scene's centre.
In that form, float32 finds the surface to a share of the scene's size rather than of the radius.
"""
from libc.stdint cimport uint32_t

from crt.kernel.geometry.cuts cimport CUTS_ROWS, cuts_at, drop_removed, write_cuts
from crt.kernel.geometry.leaf cimport (
    GEOMETRY_ROW, HitPrimitives, LeafView, SurfaceDistance, hit_row, hit_vector, leaf_row,
    leaf_vector, write_rows,
)
from crt.kernel.geometry.primitives cimport Bvh, Cuts, PrimitiveArray, to_bvh_space
from crt.kernel.geometry.rays cimport Rays, first_crossing, guard_crossing
from crt.kernel.geometry.sphere cimport SPHERE_ROWS
from crt.kernel.records cimport QUADRIC
from crt.kernel.util.math cimport INF, ROUNDING, magnitudes
from crt.kernel.util.points cimport number_at, point_at
from crt.simd.lanes cimport (
    Floats, absolute, copy_sign, maximum, minimum, mul_add, select, splat, sqrt,
)
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vector, Vectors, along, dot, length, normalized, scale

cdef enum:
    QUADRIC_SLOPE = 0
    QUADRIC_LEVEL = 3
    QUADRIC_BEND = 4
    QUADRIC_CUTS = 5
    QUADRIC_ROWS = QUADRIC_CUTS + CUTS_ROWS


cdef inline uint32_t quadric_slot(int index) noexcept nogil:
    """The leaves of quadrics follow the empty leaf, which is a leaf of spheres."""
    cdef int first_row = GEOMETRY_ROW + SPHERE_ROWS, rows = GEOMETRY_ROW + QUADRIC_ROWS
    return (first_row + index // WIDTH * rows) * WIDTH + index % WIDTH


cdef inline void write_quadric(
    const Bvh* bvh, const PrimitiveArray* array, Py_ssize_t row, float* geometry
) noexcept nogil:
    """`array` holds either planes or spheres."""
    cdef Vector anchor = to_bvh_space(bvh, point_at(&array.points, row, 0))
    cdef double radius, distance
    write_cuts(array, geometry + QUADRIC_CUTS * WIDTH)
    if array.kind == QUADRIC:
        write_rows(geometry, QUADRIC_SLOPE, point_at(&array.ends, row, 0))
        geometry[QUADRIC_LEVEL * WIDTH] = -dot(anchor, point_at(&array.ends, row, 0))
        geometry[QUADRIC_BEND * WIDTH] = 0
    else:
        radius = number_at(&array.radii, row, 0) * bvh.scale
        distance = length(anchor)
        write_rows(geometry, QUADRIC_SLOPE, scale(anchor, -1 / radius))
        geometry[QUADRIC_LEVEL * WIDTH] = (distance - radius) * (distance + radius) / (2 * radius)
        geometry[QUADRIC_BEND * WIDTH] = 0.5 / radius


cdef inline Floats quadric_height(
    Vectors point, Vectors slope, Floats level, Floats bend
) noexcept nogil:
    return dot(along(slope, point, bend), point) + level


cdef inline Floats quadric_error(
    Vectors point, Vectors slope, Floats level, Floats bend
) noexcept nogil:
    """A bound on the rounding error of `quadric_height`."""
    return quadric_height(magnitudes(point), magnitudes(slope), absolute(level), bend) * ROUNDING


cdef inline Floats intersect_whole_quadrics(const Rays* rays, LeafView view) noexcept nogil:
    cdef Vectors slope = leaf_vector(view, QUADRIC_SLOPE)
    cdef Floats level = leaf_row(view, QUADRIC_LEVEL), bend = leaf_row(view, QUADRIC_BEND)
    cdef Floats c = quadric_height(rays.origin, slope, level, bend)
    cdef Floats b = dot(along(slope, rays.origin, bend * 2), rays.direction)
    cdef Floats q = (b + copy_sign(sqrt(b * b - bend * c * 4), b)) * -0.5
    cdef Floats near = c / q, far = q / bend
    cdef Floats enter = minimum(near, far), leave = maximum(near, far)
    if not rays.guarded:
        return first_crossing(rays, enter, leave)
    # A distant origin has been moved toward the scene, so the user's ray starts at t_min.
    cdef Vectors spread = along(magnitudes(rays.origin), magnitudes(rays.direction), -rays.t_min)
    cdef Floats height = mul_add(mul_add(bend, rays.t_min, b), rays.t_min, c)
    return guard_crossing(
        rays, enter, leave, absolute(height) <= quadric_error(spread, slope, level, bend)
    )


cdef inline const Cuts* quadric_cuts(const float* geometry) noexcept nogil:
    """The cuts of a clipped plane, or NULL."""
    return cuts_at(geometry + QUADRIC_CUTS * WIDTH, geometry + (QUADRIC_CUTS + 1) * WIDTH)


cdef inline Floats intersect_quadrics(const Rays* rays, LeafView view) noexcept nogil:
    """`view` must be of one quadric."""
    cdef Floats t = intersect_whole_quadrics(rays, view), none = splat(INF)
    cdef const Cuts* cuts = quadric_cuts(view.geometry)
    if cuts == NULL:
        return t
    drop_removed(cuts, rays, splat(0), &t, &none)
    return select(t > rays.t_min, t, splat(INF))


cdef inline SurfaceDistance quadric_surface(HitPrimitives* hits, Vectors point) noexcept nogil:
    cdef Vectors slope = hit_vector(hits, QUADRIC_SLOPE)
    cdef Floats level = hit_row(hits, QUADRIC_LEVEL), bend = hit_row(hits, QUADRIC_BEND)
    return SurfaceDistance(
        quadric_height(point, slope, level, bend),
        normalized(along(slope, point, bend * 2)),
        quadric_error(point, slope, level, bend),
    )
