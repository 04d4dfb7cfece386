"""Triangles, with a watertight intersection test."""
from crt.kernel.geometry.leaf cimport (
    HitPrimitives, LeafView, SurfaceDistance, hit_vector, leaf_vector, write_rows,
)
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray, Spine, to_bvh_space
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.util.math cimport INF, ROUNDING, magnitudes
from crt.kernel.util.points cimport higher, lower, point_at, rounded
from crt.simd.integer_order cimport most_negative, signed_max
from crt.simd.lanes cimport (
    Floats, Mask, absolute, minimum, mul_add, mul_sub, select, splat, zero_unless,
)
from crt.simd.vector cimport (
    Vector, Vectors, add, along, cross, dot, length, normalized, subtract, vector,
)

cdef enum:
    TRIANGLE_A = 0
    TRIANGLE_B = 3
    TRIANGLE_C = 6
    TRIANGLE_NORMAL = 9
    TRIANGLE_ROWS = 12


cdef struct RayFrame:
    # Two axes at right angles to a ray, and the coordinates of its origin on them. `x.z` is 0.
    Vectors x, y
    Floats x_offset, y_offset


cdef inline Vector corner_of(
    const PrimitiveArray* array, Py_ssize_t row, int corner
) noexcept nogil:
    return point_at(&array.points, array.faces[3 * row + corner], 0)


cdef inline void triangle_bounds(
    const PrimitiveArray* array, Py_ssize_t row, Vector* low, Vector* high
) noexcept nogil:
    cdef Vector a = corner_of(array, row, 0), b = corner_of(array, row, 1)
    cdef Vector c = corner_of(array, row, 2)
    low[0] = lower(lower(a, b), c)
    high[0] = higher(higher(a, b), c)


cdef inline Vector longest_edge(
    const PrimitiveArray* array, Py_ssize_t row, Vector* start, Vector* end
) noexcept nogil:
    """Find the ends of the longest edge, and return the third corner."""
    cdef Vector[3] corners
    cdef double[3] lengths
    cdef Vector edge
    cdef int i, first = 0
    for i in range(3):
        corners[i] = corner_of(array, row, i)
    for i in range(3):
        edge = subtract(corners[(i + 1) % 3], corners[i])
        lengths[i] = dot(edge, edge)
        first = i if lengths[i] > lengths[first] else first
    start[0] = corners[first]
    end[0] = corners[(first + 1) % 3]
    return corners[(first + 2) % 3]


cdef inline Spine triangle_spine(const PrimitiveArray* array, Py_ssize_t row) noexcept nogil:
    """The longest edge. The width is the mean one, which is half the height above that edge."""
    cdef Spine spine
    cdef Vector apex = longest_edge(array, row, &spine.start, &spine.end)
    cdef Vector edge = subtract(spine.end, spine.start)
    spine.width = length(cross(edge, subtract(apex, spine.start))) / (2 * length(edge))
    return spine


cdef inline void triangle_fragment_bounds(
    const PrimitiveArray* array, Py_ssize_t row, double first, double last, Vector* low,
    Vector* high,
) noexcept nogil:
    """The box around the part between two shares of the way along the longest edge."""
    cdef Vector start, end, base, top
    cdef Vector apex = longest_edge(array, row, &start, &end), edge = subtract(end, start)
    cdef double peak = dot(subtract(apex, start), edge) / dot(edge, edge), share
    cdef int side
    low[0] = high[0] = apex if first <= peak <= last else along(start, edge, first)
    for side in range(2):
        share = last if side else first
        base = top = along(start, edge, share)
        if share < peak:
            top = along(start, subtract(apex, start), share / peak)
        elif share > peak:
            top = along(end, subtract(apex, end), (1 - share) / (1 - peak))
        low[0] = lower(low[0], lower(base, top))
        high[0] = higher(high[0], higher(base, top))


cdef inline double triangle_support(
    const PrimitiveArray* array, Py_ssize_t row, Vector toward
) noexcept nogil:
    return max(
        dot(toward, corner_of(array, row, 0)),
        dot(toward, corner_of(array, row, 1)),
        dot(toward, corner_of(array, row, 2)),
    )


cdef inline void write_triangle(
    const Bvh* bvh, const PrimitiveArray* array, Py_ssize_t row, float* geometry
) noexcept nogil:
    """The normal is worked out in float64, which slivers need.

    A triangle with no area gets a NaN normal, so no ray hits it.
    """
    cdef Vector a = rounded(to_bvh_space(bvh, corner_of(array, row, 0)))
    cdef Vector b = rounded(to_bvh_space(bvh, corner_of(array, row, 1)))
    cdef Vector c = rounded(to_bvh_space(bvh, corner_of(array, row, 2)))
    write_rows(geometry, TRIANGLE_A, a)
    write_rows(geometry, TRIANGLE_B, b)
    write_rows(geometry, TRIANGLE_C, c)
    write_rows(geometry, TRIANGLE_NORMAL, normalized(cross(subtract(b, a), subtract(c, a))))


cdef inline RayFrame ray_frame(const Rays* rays) noexcept nogil:
    cdef RayFrame frame
    cdef Vectors d = rays.direction
    # The axes are lengthened by 2**30, so that products of two coordinates cannot underflow
    # for a ray that runs almost along z.
    cdef Floats a = d.y * -1073741824.0, b = d.x * 1073741824.0
    b = select(absolute(a) + absolute(b) < 1, splat(1), b)
    frame.x = vector(a, b, splat(0))
    frame.y = vector(-d.z * b, d.z * a, mul_sub(d.x, b, d.y * a))
    frame.x_offset = mul_add(a, rays.origin.x, b * rays.origin.y)
    frame.y_offset = dot(frame.y, rays.origin)
    return frame


cdef inline void project_corner(
    const RayFrame* frame, Vectors corner, Floats* x, Floats* y
) noexcept nogil:
    x[0] = mul_add(frame.x.x, corner.x, mul_sub(frame.x.y, corner.y, frame.x_offset))
    y[0] = mul_add(
        frame.y.x, corner.x,
        mul_add(frame.y.y, corner.y, mul_sub(frame.y.z, corner.z, frame.y_offset)),
    )


cdef inline Mask crosses_triangles(const RayFrame* frame, LeafView triangles) noexcept nogil:
    """Whether each ray's line passes through its triangle (Woop, Benthin and Wald 2013).

    The test is watertight. A shared corner projects to the same point in every triangle, and an
    edge function only changes sign when the edge is reversed, provided that its two products are
    rounded and never fused.
    """
    cdef Floats ax, ay, bx, by, cx, cy
    project_corner(frame, leaf_vector(triangles, TRIANGLE_A), &ax, &ay)
    project_corner(frame, leaf_vector(triangles, TRIANGLE_B), &bx, &by)
    project_corner(frame, leaf_vector(triangles, TRIANGLE_C), &cx, &cy)
    cdef Floats u = cx * by - cy * bx, v = ax * cy - ay * cx, w = bx * ay - by * ax
    return (most_negative(most_negative(u, v), w) < 0) ^ (signed_max(signed_max(u, v), w) > 0)


cdef inline Floats triangle_distances(
    const Rays* rays, LeafView triangles, Mask inside
) noexcept nogil:
    """The distance to each triangle's plane, for the lanes that `crosses_triangles` gave."""
    cdef Vectors normal = leaf_vector(triangles, TRIANGLE_NORMAL)
    cdef Vectors corner = leaf_vector(triangles, TRIANGLE_A)
    cdef Floats gap = dot(normal, subtract(corner, rays.origin))
    cdef Floats slope = dot(normal, rays.direction)
    cdef Floats t = gap / slope
    # A ray within the triangle's plane has no single distance to it.
    inside = inside & (t > rays.t_min) & (absolute(slope) > ROUNDING / 8)
    if rays.guarded:
        inside = inside & (
            absolute(gap)
            > rays.origin_epsilon + dot(magnitudes(normal), magnitudes(corner)) * ROUNDING
        )
    return select(inside, t, splat(INF))


cdef inline Floats intersect_triangles(const Rays* rays, LeafView triangles) noexcept nogil:
    cdef RayFrame frame = ray_frame(rays)
    return triangle_distances(rays, triangles, crosses_triangles(&frame, triangles))


cdef inline SurfaceDistance triangle_surface(HitPrimitives* hits, Vectors point) noexcept nogil:
    cdef Vectors corner = hit_vector(hits, TRIANGLE_A), normal = hit_vector(hits, TRIANGLE_NORMAL)
    return SurfaceDistance(
        dot(normal, subtract(point, corner)),
        normal,
        dot(magnitudes(normal), add(magnitudes(point), magnitudes(corner))) * ROUNDING,
    )


cdef inline Vectors barycentric(HitPrimitives* hits, Vectors point, Vectors normal) noexcept nogil:
    """The weights of each triangle's three corners at a point on it."""
    cdef Vectors corner = hit_vector(hits, TRIANGLE_A)
    cdef Vectors b = subtract(hit_vector(hits, TRIANGLE_B), corner)
    cdef Vectors c = subtract(hit_vector(hits, TRIANGLE_C), corner)
    cdef Vectors offset = subtract(point, corner), across_c = cross(c, normal)
    cdef Floats rate = 1 / dot(b, across_c)
    cdef Floats u = dot(offset, across_c) * rate, v = dot(offset, cross(normal, b)) * rate
    u = zero_unless(u > 0, minimum(u, splat(1)))
    v = zero_unless(v > 0, minimum(v, 1 - u))
    return vector(1 - u - v, u, v)
