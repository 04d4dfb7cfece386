# One ray against one sphere, plane or triangle, in float64.
#
# Each test takes an `epsilon`. A ray that starts within that distance of the surface ignores the
# crossing at its origin, even if it leaves at a grazing angle. A negative epsilon turns this off.
from libc.math cimport fabs

from crt.simd.vector cimport Vector, along, cross, dot, intersect_sphere, negate, subtract, vector


cdef struct Query:
    Vector origin, direction  # the direction is unit length
    double speed  # the length of the direction that the user gave
    double t_min, t_max  # in units of that direction


cdef struct Crossing:
    double t
    bint front_face
    double weight_b, weight_c  # of a triangle's second and third corners


cdef inline int read_query(Query* query, object ray, double t_min, double t_max) except -1:
    if type(ray) is not Ray:
        raise TypeError(f"ray must be a crt.Ray, not {ray!r:.80}; arrays go to scene.cast")
    query.origin = (<Ray>ray).start
    query.speed = safe_length((<Ray>ray).step)
    query.direction = divided((<Ray>ray).step, query.speed)
    query.t_min, query.t_max = t_min, t_max
    return 0


cdef inline bint hit_sphere(
    const Query* query, Vector center, double radius, double epsilon, Crossing* crossing
) noexcept:
    cdef double enter, leave
    intersect_sphere(subtract(center, query.origin), query.direction, radius, &enter, &leave)
    if not enter <= leave:
        return False
    cdef bint on_surface = fabs(enter * leave) < 2 * radius * epsilon
    if on_surface and enter + leave <= 0:  # the ray heads out, and so never meets the far side
        return False
    cdef bint front_face = not on_surface and query.t_min < enter / query.speed
    cdef double t = (enter if front_face else leave) / query.speed
    if not query.t_min < t < query.t_max:
        return False
    crossing.t, crossing.front_face = t, front_face
    return True


cdef inline bint hit_plane(
    const Query* query, Vector point, Vector normal, double epsilon, Crossing* crossing
) noexcept:
    """`normal` is unit length. A parallel ray gets an infinite or NaN `t`, and so misses."""
    cdef double gap = dot(normal, subtract(point, query.origin))
    cdef double slope = dot(normal, query.direction), t = gap / (slope * query.speed)
    if not (query.t_min < t < query.t_max and fabs(gap) > epsilon):
        return False
    crossing.t, crossing.front_face = t, slope < 0
    return True


cdef inline bint hit_triangle(
    const Query* query, const Vector* corners, Vector normal, double epsilon, Crossing* crossing
) noexcept:
    """Watertight, after Woop, Benthin and Wald (2013).

    The corners are projected along the ray. A shared corner lands on the same point for every
    triangle, so the two triangles at an edge get the same edge function with opposite signs.
    """
    cdef Crossing found
    if not hit_plane(query, corners[0], normal, epsilon, &found):
        return False
    cdef Vector d = query.direction, offset
    cdef Vector across = vector(-d.y, d.x, 0.0) if fabs(d.z) < 0.5 else vector(0.0, -d.z, d.y)
    cdef Vector above = cross(d, across)
    cdef double[3] x, y
    cdef int i
    for i in range(3):
        offset = subtract(corners[i], query.origin)
        x[i], y[i] = dot(offset, across), dot(offset, above)
    cdef double a = x[1] * y[2] - y[1] * x[2]
    cdef double b = x[2] * y[0] - y[2] * x[0]
    cdef double c = x[0] * y[1] - y[0] * x[1]
    if (min(a, b, c) >= 0) == (max(a, b, c) <= 0):  # outside, or seen edge on
        return False
    found.weight_b, found.weight_c = b / (a + b + c), c / (a + b + c)
    crossing[0] = found
    return True


cdef inline Hit new_hit(const Crossing* crossing, Vector point, Vector outward, object material):
    cdef Hit hit = Hit.__new__(Hit)
    hit.t = crossing.t
    hit.position = point
    hit.facing = outward if crossing.front_face else negate(outward)
    hit.front_face = crossing.front_face
    hit.material = material
    hit.filled = True
    return hit


# These two put the point back on the surface, which rounding leaves when the ray came from afar.

cdef inline Hit sphere_hit(
    const Query* query, Vector center, double radius, const Crossing* crossing, object material
):
    cdef Vector outward = along(
        subtract(query.origin, center), query.direction, crossing.t * query.speed
    )
    cdef double size = safe_length(outward)
    if size > 0:
        outward = divided(outward, size)
    else:  # the sphere is too small to resolve from so far away
        outward = negate(query.direction) if crossing.front_face else query.direction
    return new_hit(crossing, along(center, outward, radius), outward, material)


cdef inline Hit plane_hit(
    const Query* query, Vector anchor, Vector normal, const Crossing* crossing, object material
):
    cdef Vector point = along(query.origin, query.direction, crossing.t * query.speed)
    point = along(point, normal, dot(normal, subtract(anchor, point)))
    return new_hit(crossing, point, normal, material)
