"""The closest point on the surface of each kind of primitive."""
from libc.stdint cimport uint32_t

from crt.kernel.geometry.cone cimport CONE_START, Cones, cones_in_leaf, cylinders_in_leaf
from crt.kernel.geometry.leaf cimport LeafView, array_at, id_at, leaf_row, leaf_vector
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.geometry.quadric cimport quadric_slot
from crt.kernel.geometry.sphere cimport SPHERE_CENTER, SPHERE_RADIUS
from crt.kernel.geometry.triangle cimport TRIANGLE_A, TRIANGLE_NORMAL
from crt.kernel.geometry.tube cimport depth_in_neighbors, tube_cosine
from crt.kernel.queries.about_axis cimport (
    AboutAxis, about_axis, closest_on_bare_side, point_about_axis,
)
from crt.kernel.records cimport (
    CAPSULE, CLIPPED, CONE, INSTANCE, QUADRIC, SPHERE, TRIANGLE, TUBE, PrimitiveKind,
)
from crt.kernel.util.math cimport (
    INF, ROUNDING, clamp, first_lanes, max_abs, positive, select_vectors, square,
)
from crt.kernel.util.points cimport number_at, point_at
from crt.simd.lanes cimport (
    LANES, Floats, Mask, absolute, bits, maximum, minimum, mul_add, mul_sub, select, splat, sqrt,
)
from crt.simd.vector cimport Vector, Vectors, along, dot, length, scale, subtract, vector

cdef extern from *:
    const float TINY "1e-37f"  # added to a square that may be zero


cdef struct Closest:
    # Callers use only some of these, and the compiler drops the work for the others.
    Floats squared_distance  # NaN or infinity where there is no surface
    Vectors point
    Mask inside  # whether the point that was asked about is within a solid primitive


cdef inline Closest closest_on_spheres(LeafView view, Vectors point) noexcept nogil:
    cdef Vectors center = leaf_vector(view, SPHERE_CENTER), offset = subtract(point, center)
    cdef Floats distance = length(offset), radius = leaf_row(view, SPHERE_RADIUS)
    offset = select_vectors(
        distance > 1e-18, scale(offset, 1 / distance), vector(splat(1), splat(0), splat(0))
    )
    return Closest(square(distance - radius), along(center, offset, radius), distance < radius)


cdef inline Closest closest_on_cones(LeafView view, Vectors point) noexcept nogil:
    """In the plane through the axis and the point, a cone's outline is its side and two caps."""
    cdef Cones cones = cones_in_leaf(view, point)
    cdef AboutAxis place = about_axis(&cones)
    cdef Floats growth = cones.growth, level = place.level, out = place.out
    cdef Floats best_level = mul_add(out - cones.radius, growth, level) / (1 + square(growth))
    best_level = minimum(positive(best_level), cones.span)
    cdef Floats best_out = mul_add(growth, best_level, cones.radius)
    cdef Floats best = square(level - best_level) + square(out - best_out)
    cdef Floats cap_level, cap_out, squared
    cdef int cap
    for cap in range(2):
        cap_level = cones.span * cap
        cap_out = minimum(out, mul_add(growth, cap_level, cones.radius))
        squared = square(level - cap_level) + square(out - cap_out)
        best_level = select(squared < best, cap_level, best_level)
        best_out = select(squared < best, cap_out, best_out)
        best = select(squared < best, squared, best)
    return Closest(
        best, point_about_axis(view, &cones, best_level, place.outward, best_out),
        (level > 0) & (level < cones.span) & (out < mul_add(growth, level, cones.radius)),
    )


cdef inline Closest closest_on_round_cones(LeafView view, const Cones* cones) noexcept nogil:
    """Capsules, and whole segments of tubes. The closest point is on one sphere along the axis."""
    cdef AboutAxis place = about_axis(cones)
    cdef Floats cosine = tube_cosine(cones), growth = cones.growth
    cdef Floats center = mul_add(place.out, growth / cosine, place.level)
    center = select(absolute(growth) < 1, center, growth * cones.span)
    center = minimum(positive(center), cones.span)
    cdef Floats rise = place.level - center, radius = mul_add(growth, center, cones.radius)
    cdef Floats distance = sqrt(square(rise) + square(place.out))
    cdef Floats tilt = mul_add(growth, distance, rise)  # from where the side touches the sphere
    cdef Mask on_cap = ((center >= cones.span) & (tilt > 0)) | ((center <= 0) & (tilt < 0))
    on_cap = on_cap & (distance > 1e-18)
    return Closest(
        square(distance - radius),
        point_about_axis(
            view, cones, mul_add(select(on_cap, rise / distance, -growth), radius, center),
            place.outward, select(on_cap, place.out / distance, cosine) * radius,
        ),
        distance < radius,
    )


cdef inline Closest closest_on_capsules(LeafView view, Vectors point) noexcept nogil:
    cdef Cones capsules = cylinders_in_leaf(view, point)
    return closest_on_round_cones(view, &capsules)


cdef inline Closest closest_on_tubes(LeafView view, Vectors point) noexcept nogil:
    """What a joint hides is no surface.

    Where it hides the point that is closest from outside, a neighbour has a closer one.
    """
    cdef Cones tubes = cones_in_leaf(view, point)
    cdef Closest closest = closest_on_round_cones(view, &tubes)
    cdef Vectors from_start = subtract(closest.point, leaf_vector(view, CONE_START))
    cdef Floats tolerance = (max_abs(closest.point) + tubes.span + tubes.radius) * ROUNDING
    cdef Mask hidden = depth_in_neighbors(&tubes, view, from_start) > tolerance
    cdef Floats distance
    cdef Vectors on_side
    closest.squared_distance = select(hidden, splat(INF), closest.squared_distance)
    hidden = hidden & closest.inside
    if bits(hidden):
        distance = closest_on_bare_side(view, &tubes, &on_side)
        closest.squared_distance = select(hidden, distance, closest.squared_distance)
        closest.point = select_vectors(hidden, on_side, closest.point)
    return closest


cdef inline Closest closest_on_triangles(LeafView view, Vectors point) noexcept nogil:
    """The point's foot on the plane if that is within the triangle, else the closest on an edge."""
    cdef Vectors normal = leaf_vector(view, TRIANGLE_NORMAL), start, edge, offset, gap
    cdef Floats along_edge, share, squared, squared_edge, longest = splat(-1)
    cdef Mask above = normal.x == normal.x, beside_longest = above
    cdef Closest closest = Closest(splat(INF), point, ~first_lanes(LANES))
    cdef int corner
    for corner in range(3):
        start = leaf_vector(view, TRIANGLE_A + 3 * corner)
        edge = subtract(leaf_vector(view, TRIANGLE_A + 3 * ((corner + 1) % 3)), start)
        offset = subtract(point, start)
        squared_edge = dot(edge, edge)
        along_edge = dot(offset, edge) / (squared_edge + TINY)
        share = clamp(along_edge, 0, 1)
        gap = along(offset, edge, -share)
        squared = dot(gap, gap)
        closest.point = select_vectors(
            squared < closest.squared_distance, along(start, edge, share), closest.point
        )
        closest.squared_distance = minimum(squared, closest.squared_distance)
        above = above & (dot(fused_cross(edge, offset), normal) > 0)
        # Rounding could put a point in line with a needle, but far past its tip, inside all three.
        beside_longest = (
            ((squared_edge > longest) & (share == along_edge))
            | ((squared_edge <= longest) & beside_longest)
        )
        longest = maximum(longest, squared_edge)
    cdef Floats height = dot(offset, normal)
    above = above & beside_longest
    closest.point = select_vectors(above, along(point, normal, -height), closest.point)
    closest.squared_distance = select(
        above | ~(height == height), square(height), closest.squared_distance
    )
    return closest


cdef inline Vectors fused_cross(Vectors a, Vectors b) noexcept nogil:
    return vector(
        mul_sub(a.y, b.z, a.z * b.y), mul_sub(a.z, b.x, a.x * b.z), mul_sub(a.x, b.y, a.y * b.x)
    )


cdef inline Closest closest_on_primitives(
    PrimitiveKind kind, LeafView view, Vectors point
) noexcept nogil:
    """An exhaustive switch, like those of geometry/dispatch.pxd."""
    cdef Closest closest = Closest(splat(INF), point, ~first_lanes(LANES))
    if kind == SPHERE:
        closest = closest_on_spheres(view, point)
    elif kind == TRIANGLE:
        closest = closest_on_triangles(view, point)
    elif kind == CAPSULE:
        closest = closest_on_capsules(view, point)
    elif kind == CONE:
        closest = closest_on_cones(view, point)
    elif kind in (INSTANCE, QUADRIC):
        pass  # A search enters instances itself, and measures quadrics in float64.
    elif kind == TUBE:
        closest = closest_on_tubes(view, point)
    elif kind == CLIPPED:
        pass  # cut_solids.pxd measures these in float64.
    return closest


cdef inline double quadric_offset(
    const Bvh* bvh, int index, Vector point, Vector* outward
) noexcept nogil:
    """A world point's signed distance from a plane or a huge sphere, and the normal there."""
    cdef const PrimitiveArray* array = array_at(bvh, quadric_slot(index))
    cdef Py_ssize_t row = id_at(bvh.leaves, quadric_slot(index)) - array.first
    cdef Vector offset = subtract(point, point_at(&array.points, row, 0))
    if array.kind == QUADRIC:
        outward[0] = point_at(&array.ends, row, 0)
        return dot(offset, outward[0])
    cdef double distance = length(offset)
    outward[0] = scale(offset, 1 / distance) if distance else vector(1.0, 0.0, 0.0)
    return distance - number_at(&array.radii, row, 0)
