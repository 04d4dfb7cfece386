"""Distances from rays to elements: infinity for a miss.

Each test is written once for both uses: a ray against a leaf's elements in each row of lanes, and
one element against many rays.

A guarded ray ignores a surface that it starts on, that is, within its `skin` of. Unlike a least
distance, that also holds for rays that leave at a grazing angle.
"""
from crt.kernel.maths cimport INF, ROUNDING, choose, magnitudes, positive
from crt.kernel.model cimport CAPSULE, SPHERE, TRIANGLE
from crt.simd.lanes cimport (
    Floats, Mask, absolute, copy_sign, maximum, minimum, mul_add, mul_sub, select, splat, sqrt,
)
from crt.simd.rows cimport WIDTH, load_rows
from crt.simd.vector cimport (
    Vectors, along, intersect_sphere, dot, length, negate, scale, subtract, vector,
)


cdef struct Rays:
    Vectors origin, direction  # the direction is unit length
    Floats t_min, skin
    bint guarded


cdef struct Elements:
    const float* geometry  # of one element, which fills every lane
    const float** leaves  # unless this is given: the geometry of a leaf for each row of lanes


cdef struct Sight:
    # Two axes at right angles to a ray, and the ray's own place on them. `x.z` is 0.
    Vectors x, y
    Floats x_offset, y_offset


cdef inline Floats field(Elements elements, int row) noexcept nogil:
    if elements.leaves != NULL:
        return load_rows(elements.leaves, row * WIDTH)
    return splat(elements.geometry[row * WIDTH])


cdef inline Vectors vector_field(Elements elements, int row) noexcept nogil:
    return vector(field(elements, row), field(elements, row + 1), field(elements, row + 2))


cdef inline Floats first_crossing(const Rays* rays, Floats enter, Floats leave) noexcept nogil:
    return select(
        enter > rays.t_min, enter, select(leave > rays.t_min, leave, splat(INF))
    )


cdef inline Floats guard_crossing(
    const Rays* rays, Floats enter, Floats leave, Mask on_surface
) noexcept nogil:
    """From the surface of a convex shape, a ray can only meet the far side, by heading in."""
    cdef Floats far_side = select(enter + leave > rays.t_min * 2, leave, splat(INF))
    return select(on_surface, far_side, first_crossing(rays, enter, leave))


cdef inline Floats hit_spheres(const Rays* rays, Elements spheres) noexcept nogil:
    cdef Floats radius = field(spheres, 3), enter, leave
    intersect_sphere(
        subtract(vector_field(spheres, 0), rays.origin), rays.direction, radius, &enter, &leave
    )
    if not rays.guarded:
        return first_crossing(rays, enter, leave)
    return guard_crossing(
        rays, enter, leave, absolute(enter * leave) < radius * 2 * (rays.skin + radius * ROUNDING)
    )


cdef inline Sight sight_along(const Rays* rays) noexcept nogil:
    cdef Sight sight
    cdef Vectors d = rays.direction
    # Lengthened so that products of two coordinates cannot underflow for a ray almost along z.
    cdef Floats a = d.y * -1073741824.0, b = d.x * 1073741824.0
    b = select(absolute(a) + absolute(b) < 1, splat(1), b)
    sight.x = vector(a, b, splat(0))
    sight.y = vector(-d.z * b, d.z * a, mul_sub(d.x, b, d.y * a))
    sight.x_offset = mul_add(a, rays.origin.x, b * rays.origin.y)
    sight.y_offset = dot(sight.y, rays.origin)
    return sight


cdef inline void sight_corner(
    const Sight* sight, Vectors corner, Floats* x, Floats* y
) noexcept nogil:
    x[0] = mul_add(sight.x.x, corner.x, mul_sub(sight.x.y, corner.y, sight.x_offset))
    y[0] = mul_add(
        sight.y.x, corner.x,
        mul_add(sight.y.y, corner.y, mul_sub(sight.y.z, corner.z, sight.y_offset)),
    )


cdef inline Mask through_triangles(const Sight* sight, Elements triangles) noexcept nogil:
    """Whether the line passes through. Watertight, after Woop, Benthin and Wald (2013).

    A shared corner lands on the same point whichever triangle asks, and an edge's function only
    changes sign with its direction, provided that its two products are rounded, never fused.
    """
    cdef Floats ax, ay, bx, by, cx, cy
    sight_corner(sight, vector_field(triangles, 0), &ax, &ay)
    sight_corner(sight, vector_field(triangles, 3), &bx, &by)
    sight_corner(sight, vector_field(triangles, 6), &cx, &cy)
    cdef Floats u = cx * by - cy * bx, v = ax * cy - ay * cx, w = bx * ay - by * ax
    return (minimum(minimum(u, v), w) >= 0) ^ (maximum(maximum(u, v), w) <= 0)


cdef inline Floats hit_planes_of(const Rays* rays, Elements triangles, Mask inside) noexcept nogil:
    cdef Vectors normal = vector_field(triangles, 9), corner = vector_field(triangles, 0)
    cdef Floats gap = dot(normal, subtract(corner, rays.origin))
    cdef Floats slope = dot(normal, rays.direction)
    cdef Floats t = gap / slope
    # A ray within the triangle's plane has no one distance to it.
    inside = inside & (t > rays.t_min) & (absolute(slope) > ROUNDING / 8)
    if rays.guarded:
        inside = inside & (
            absolute(gap) > rays.skin + dot(magnitudes(normal), magnitudes(corner)) * ROUNDING
        )
    return select(inside, t, splat(INF))


cdef inline void cross_tube(
    Vectors offset, Vectors direction, Vectors axis, Floats span, Floats radius, Floats growth,
    Floats* enter, Floats* leave,
) noexcept nogil:
    """Where a line enters and leaves a flat-capped cone; `offset` runs from its start to the ray.

    A miss gives an `enter` of infinity and a `leave` of minus infinity.
    """
    # Solve about the point nearest the middle, where the quadratic's terms are smallest.
    cdef Floats rise = dot(direction, axis), height = dot(offset, axis)
    cdef Vectors sideways = along(direction, axis, -rise)
    cdef Floats lean = dot(sideways, sideways), middle = span * 0.5
    cdef Floats shift = mul_sub(middle, rise, dot(offset, direction))
    cdef Vectors radial = along(along(offset, axis, -height), sideways, shift)
    cdef Floats nearer = -dot(radial, sideways) / maximum(lean, splat(1e-30))
    nearer = minimum(maximum(nearer, -middle), middle)
    radial = along(radial, sideways, nearer)
    shift = shift + nearer
    height = mul_add(rise, shift, height)

    cdef Floats girth = mul_add(growth, height, radius), flare = growth * rise
    cdef Floats a = lean - flare * flare
    a = select(absolute(a) < 1e-20, splat(1e-20), a)
    cdef Floats b = dot(radial, sideways) - girth * flare, c = dot(radial, radial) - girth * girth
    cdef Floats discriminant = b * b - a * c
    cdef Floats q = -b - copy_sign(sqrt(discriminant), b)
    cdef Floats first = minimum(q / a, c / q), second = maximum(q / a, c / q)
    # A line steeper than the cone's side stays inside from one root on.
    cdef Mask steep = a < 0, widening = flare > 0
    cdef Floats side_in = select(steep, select(widening, second, splat(-INF)), first)
    cdef Floats side_out = select(steep, select(widening, splat(INF), first), second)

    cdef Floats rate = 1 / select(absolute(rise) < 1e-20, splat(1e-20), rise)
    cdef Floats at_start = -height * rate, at_end = (span - height) * rate
    first = maximum(side_in, minimum(at_start, at_end))
    second = minimum(side_out, maximum(at_start, at_end))
    cdef Mask crosses = (discriminant > 0) & (first <= second)
    enter[0] = select(crosses, first + shift, splat(INF))
    leave[0] = select(crosses, second + shift, splat(-INF))


cdef inline Floats hit_rods(const Rays* rays, Elements rods, bint round_caps) noexcept nogil:
    """Capsules or cones. Both are convex, so a ray crosses one along a single interval."""
    cdef Vectors offset = subtract(rays.origin, vector_field(rods, 0)), axis = vector_field(rods, 3)
    cdef Floats span = field(rods, 6), radius = field(rods, 7), growth = splat(0)
    cdef Floats enter, leave, cap_enter, cap_leave
    cdef int cap
    if not round_caps:
        growth = field(rods, 8)
    cross_tube(offset, rays.direction, axis, span, radius, growth, &enter, &leave)
    if round_caps:
        for cap in range(2):
            intersect_sphere(
                along(negate(offset), axis, span * cap), rays.direction, radius,
                &cap_enter, &cap_leave,
            )
            enter = select(cap_enter < enter, cap_enter, enter)
            leave = select(cap_leave > leave, cap_leave, leave)
    if not rays.guarded:
        return first_crossing(rays, enter, leave)
    cdef Vectors normal
    cdef Floats height = rod_height(
        offset, axis, span, radius, growth, splat(round_caps) > 0, &normal
    )
    return guard_crossing(
        rays, enter, leave, absolute(height) < rays.skin + (span + radius) * ROUNDING
    )


cdef inline Floats rod_height(
    Vectors offset, Vectors axis, Floats span, Floats radius, Floats growth, Mask round_caps,
    Vectors* normal,
) noexcept nogil:
    """How far outside a rod a point near it is, and the outward normal there."""
    cdef Floats level = dot(offset, axis)
    cdef Vectors radial = along(
        offset, axis, -select(round_caps, minimum(positive(level), span), level)
    )
    cdef Floats distance = length(radial), tilt = 1 / sqrt(1 + growth * growth)
    cdef Floats side = (distance - mul_add(growth, level, radius)) * tilt
    cdef Floats cap = maximum(-level, level - span)
    cdef Mask on_cap = ~round_caps & (cap > side)
    normal[0] = choose(
        on_cap,
        scale(axis, copy_sign(splat(1), level * 2 - span)),
        along(scale(radial, tilt / distance), axis, -growth * tilt),
    )
    return select(on_cap, cap, side)


cdef inline Floats ground_height(
    Vectors point, Vectors slope, Floats level, Floats bend
) noexcept nogil:
    return dot(along(slope, point, bend), point) + level


cdef inline Floats ground_error(
    Vectors point, Vectors slope, Floats level, Floats bend
) noexcept nogil:
    return ground_height(magnitudes(point), magnitudes(slope), absolute(level), bend) * ROUNDING


cdef inline Floats hit_ground(const Rays* rays, Elements ground) noexcept nogil:
    cdef Vectors slope = vector_field(ground, 0)
    cdef Floats level = field(ground, 3), bend = field(ground, 4)
    cdef Floats c = ground_height(rays.origin, slope, level, bend)
    cdef Floats b = dot(along(slope, rays.origin, bend * 2), rays.direction)
    cdef Floats q = (b + copy_sign(sqrt(b * b - bend * c * 4), b)) * -0.5
    cdef Floats near = c / q, far = q / bend
    cdef Floats enter = minimum(near, far), leave = maximum(near, far)
    if not rays.guarded:
        return first_crossing(rays, enter, leave)
    # A far origin has been advanced, so the ray really starts at t_min.
    cdef Vectors spread = along(magnitudes(rays.origin), magnitudes(rays.direction), -rays.t_min)
    cdef Floats height = mul_add(mul_add(bend, rays.t_min, b), rays.t_min, c)
    return guard_crossing(
        rays, enter, leave, absolute(height) <= ground_error(spread, slope, level, bend)
    )


cdef inline Floats hit_elements(
    const Rays* rays, const Sight* sight, Elements elements, int kind
) noexcept nogil:
    """`sight` matters for triangles alone."""
    if kind == SPHERE:
        return hit_spheres(rays, elements)
    if kind == TRIANGLE:
        return hit_planes_of(rays, elements, through_triangles(sight, elements))
    return hit_rods(rays, elements, kind == CAPSULE)
