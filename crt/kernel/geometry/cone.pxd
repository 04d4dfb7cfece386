"""Cylinders and truncated cones with flat caps."""
from crt.kernel.geometry.leaf cimport (
    HitPrimitives, LeafView, SurfaceDistance, hit_row, hit_vector, lanes_of, leaf_row, leaf_vector,
    write_rows,
)
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray, Spine, to_bvh_space
from crt.kernel.geometry.rays cimport Rays, drop_own_crossing, first_crossing
from crt.kernel.geometry.sphere cimport leaf_radius
from crt.kernel.records cimport CAPSULE, CLIPPED, CONE, TUBE
from crt.kernel.util.math cimport (
    INF, ROUNDING, clamp, has_bit, max_abs, positive, select_vectors, square,
)
from crt.kernel.util.points cimport StridedArray, higher, lower, number_at, point_at, widen
from crt.simd.lanes cimport (
    Floats, Mask, absolute, bits, copy_sign, maximum, minimum, mul_add, mul_sub, select, splat,
    sqrt,
)
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vector, Vectors, along, cross, dot, length, normalized, scale, subtract

cdef enum:
    CONE_START = 0
    CONE_AXIS = 3  # of unit length
    CONE_LENGTH = 6
    CONE_RADIUS = 7  # at the start
    CONE_GROWTH = 8  # of the radius, for each unit of length
    CONE_ROWS = 9


cdef struct Segment:
    # The axis and radii of a cone, a capsule or a tube's segment, in world space.
    Vector start, end
    double radius, end_radius


cdef inline Segment segment_of(const PrimitiveArray* array, Py_ssize_t row) noexcept nogil:
    """A tube's segment finds its two vertices in `faces`. A sphere is a segment of length 0."""
    cdef const StridedArray* ends = &array.points if array.ends.data == NULL else &array.ends
    cdef Py_ssize_t first = row, last = row
    if array.faces != NULL:
        first = array.faces[3 * row]
        last = array.faces[3 * row + 1]
    return Segment(
        point_at(&array.points, first, 0), point_at(ends, last, 0),
        number_at(&array.radii, first, 0), number_at(&array.end_radii, last, 0),
    )


cdef inline void segment_bounds(Segment segment, Vector* low, Vector* high) noexcept nogil:
    """The box around a sphere at each end."""
    low[0] = lower(widen(segment.start, -segment.radius), widen(segment.end, -segment.end_radius))
    high[0] = higher(widen(segment.start, segment.radius), widen(segment.end, segment.end_radius))


cdef inline Spine segment_spine(Segment segment) noexcept nogil:
    return Spine(segment.start, segment.end, segment.radius + segment.end_radius)


cdef inline Segment segment_fragment(Segment segment, double first, double last) noexcept nogil:
    """The part between two shares of the way along."""
    cdef Vector step = subtract(segment.end, segment.start)
    cdef double widening = segment.end_radius - segment.radius
    return Segment(
        along(segment.start, step, first), along(segment.start, step, last),
        segment.radius + widening * first, segment.radius + widening * last,
    )


cdef inline double ends_support(Segment segment, Vector toward, double per_radius) noexcept nogil:
    """The support of two caps that each reach `per_radius` times their radius past their centre."""
    return max(
        dot(toward, segment.start) + per_radius * segment.radius,
        dot(toward, segment.end) + per_radius * segment.end_radius,
    )


cdef inline double cone_support(Segment segment, Vector toward) noexcept nogil:
    cdef Vector axis = subtract(segment.end, segment.start)
    cdef double span = length(axis)
    cdef Vector across = cross(toward, scale(axis, 1 / span)) if span > 0 else toward
    return ends_support(segment, toward, length(across))


cdef inline double write_cylinder(const Bvh* bvh, Segment segment, float* geometry) noexcept nogil:
    """Write all rows but the growth. Returns the length in world units."""
    cdef Vector axis = subtract(segment.end, segment.start)
    cdef double span = length(axis)
    if span > 0:
        axis = scale(axis, 1 / span)
    else:
        axis.z = 1
    write_rows(geometry, CONE_START, to_bvh_space(bvh, segment.start))
    write_rows(geometry, CONE_AXIS, axis)
    geometry[CONE_LENGTH * WIDTH] = span * bvh.scale
    geometry[CONE_RADIUS * WIDTH] = leaf_radius(bvh, segment.radius)
    if segment.radius == 0 < segment.end_radius:  # It starts at a tip.
        geometry[CONE_RADIUS * WIDTH] = 0
    return span


cdef inline void write_cone(const Bvh* bvh, Segment segment, float* geometry) noexcept nogil:
    """A cone of length 0 gets a growth that is NaN or infinite, so no ray hits it."""
    cdef double span = write_cylinder(bvh, segment, geometry)
    geometry[CONE_GROWTH * WIDTH] = (segment.end_radius - segment.radius) / span


cdef struct Cones:
    Vectors offset  # from the start to the point of interest, such as a ray's origin
    Vectors axis
    Floats span, radius, growth


cdef inline Cones cylinders_in_leaf(LeafView view, Vectors point) noexcept nogil:
    return Cones(
        subtract(point, leaf_vector(view, CONE_START)), leaf_vector(view, CONE_AXIS),
        leaf_row(view, CONE_LENGTH), leaf_row(view, CONE_RADIUS), splat(0),
    )


cdef inline Cones cylinders_hit(HitPrimitives* hits, Vectors point) noexcept nogil:
    return Cones(
        subtract(point, hit_vector(hits, CONE_START)), hit_vector(hits, CONE_AXIS),
        hit_row(hits, CONE_LENGTH), hit_row(hits, CONE_RADIUS), splat(0),
    )


cdef inline Cones cones_in_leaf(LeafView view, Vectors point) noexcept nogil:
    cdef Cones cones = cylinders_in_leaf(view, point)
    cones.growth = leaf_row(view, CONE_GROWTH)
    return cones


cdef inline Cones cones_hit(HitPrimitives* hits, Vectors point) noexcept nogil:
    cdef Cones cones = cylinders_hit(hits, point)
    cones.growth = hit_row(hits, CONE_GROWTH)
    return cones


cdef inline Mask meets_outline(const Cones* cones, Vectors direction) noexcept nogil:
    """Whether a line meets the rectangle that holds each cone, as seen along the line.

    The rectangle has room for round caps. This is cheap, and most lines that pass it are hits.
    """
    cdef Vectors step = along(cones.axis, direction, -dot(cones.axis, direction))
    cdef Vectors aside = along(cones.offset, direction, -dot(cones.offset, direction))
    cdef Vectors twist = cross(aside, step)
    cdef Floats a = dot(step, step), b = dot(aside, step)
    cdef Floats past_end = positive(maximum(-b, b - cones.span * a))
    cdef Floats widest = mul_add(positive(cones.growth), cones.span, cones.radius)
    return maximum(dot(twist, twist), square(past_end)) <= square(widest) * a


cdef inline void cone_crossings(
    const Cones* cones, Vectors direction, Floats* enter, Floats* leave
) noexcept nogil:
    """Where a line from `cones.offset` enters and leaves each cone.

    A miss gives an `enter` of infinity and a `leave` of minus infinity.
    """
    cdef Vectors offset = cones.offset, axis = cones.axis
    cdef Floats span = cones.span, radius = cones.radius, growth = cones.growth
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


cdef inline Floats cone_height(const Cones* cones, Vectors* normal) noexcept nogil:
    """How far outside each cone a point near it is, and the outward normal there."""
    cdef Floats level = dot(cones.offset, cones.axis), growth = cones.growth
    cdef Vectors radial = along(cones.offset, cones.axis, -level)
    cdef Floats distance = length(radial), tilt = 1 / sqrt(1 + growth * growth)
    cdef Floats side = (distance - mul_add(growth, level, cones.radius)) * tilt
    cdef Floats cap = maximum(-level, level - cones.span)
    normal[0] = select_vectors(
        cap > side,
        scale(cones.axis, copy_sign(splat(1), level * 2 - cones.span)),
        along(scale(radial, tilt / distance), cones.axis, -growth * tilt),
    )
    return select(cap > side, cap, side)


cdef inline Mask starts_on(const Rays* rays, const Cones* cones, Floats height) noexcept nogil:
    """Whether a guarded ray whose origin has this height counts as starting on the surface."""
    return absolute(height) < rays.origin_epsilon + (cones.span + cones.radius) * ROUNDING


cdef inline Floats intersect_cones(const Rays* rays, LeafView view) noexcept nogil:
    cdef Cones cones = cones_in_leaf(view, rays.origin)
    cdef Mask near = meets_outline(&cones, rays.direction)
    cdef Floats enter, leave, height
    cdef Vectors normal
    if not bits(near):
        return splat(INF)
    cone_crossings(&cones, rays.direction, &enter, &leave)
    if rays.guarded:
        height = cone_height(&cones, &normal)
        drop_own_crossing(rays, &enter, &leave, starts_on(rays, &cones, height))
    return select(near, first_crossing(rays, enter, leave), splat(INF))


cdef inline Floats cone_error(HitPrimitives* hits, const Cones* cones) noexcept nogil:
    return (max_abs(hit_vector(hits, CONE_START)) + cones.span + cones.radius) * ROUNDING


cdef inline SurfaceDistance cone_surface(HitPrimitives* hits, Vectors point) noexcept nogil:
    cdef Cones cones = cones_hit(hits, point)
    cdef Vectors normal
    cdef Floats height = cone_height(&cones, &normal)
    return SurfaceDistance(height, normalized(normal), cone_error(hits, &cones))


cdef inline Floats share_along_axis(HitPrimitives* hits, Vectors point) noexcept nogil:
    """How far along each cone or capsule a point is: 0 at its start and 1 at its end."""
    cdef Cones cones = cylinders_hit(hits, point)
    return clamp(dot(cones.offset, cones.axis) / maximum(cones.span, splat(1e-30)), 0, 1)


cdef inline Mask lanes_with_axis(HitPrimitives* hits) noexcept nogil:
    """The lanes that hit a cone, a capsule or a tube, whether clipped or whole."""
    cdef Mask lanes = lanes_of(hits, CAPSULE) | lanes_of(hits, CONE) | lanes_of(hits, TUBE)
    if has_bit(hits.kinds, CLIPPED):
        lanes = lanes | (lanes_of(hits, CLIPPED) & (hit_row(hits, CONE_LENGTH) > 0))
    return lanes
