"""The closest point on a clipped round shape or plane, in float64.

Such a surface is made of pieces of planes, spheres and a cone. The closest point is a stationary
point of the distance on one of them, on a curve where two meet, or at a corner where three do. All
those candidates are listed, and the nearest that lies on the surface wins. So a needless candidate
does no harm.
"""
from libc.math cimport NAN, fabs

from crt.kernel.bvh.layout cimport leaf_size
from crt.kernel.geometry.clipped cimport CLIPPED_CUTS
from crt.kernel.geometry.cone cimport (
    CONE_AXIS, CONE_GROWTH, CONE_LENGTH, CONE_RADIUS, CONE_START, Cones, cones_in_leaf,
)
from crt.kernel.geometry.cuts cimport MAX_CUT_PLANES, cuts_at
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, LeafView, array_at
from crt.kernel.geometry.primitives cimport Bvh, CutPlane, Cuts, GivenPlanes
from crt.kernel.geometry.quadric cimport quadric_slot
from crt.kernel.geometry.tube cimport cosine_of, depth_in_neighbors
from crt.kernel.queries.closest cimport Closest, closest_on_tubes, quadric_offset
from crt.kernel.queries.stretched cimport leaf_point
from crt.kernel.records cimport CONE, QUADRIC, TUBE
from crt.kernel.util.math cimport INF, ROUNDING, first_lanes, splat_vector
from crt.kernel.util.points cimport store_vector, widened_floats
from crt.kernel.util.polynomials cimport QUARTIC_PLACES, quadratic_root, quartic_places
from crt.simd.lanes cimport LANES, bits, load, reduce_min, splat, sqrt, store
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport (
    Vector, Vectors, add, along, cross, dot, length, normalized, scale, subtract, vector,
)


cdef struct Facet:
    # A plane, in which `normal` . p is `level`. The flags are those of a CutPlane.
    Vector normal
    double level
    bint is_last, capped


cdef struct Revolved:
    # A whole sphere or cone. With z along the axis, |p|² = a z² + 2 b z + c on it.
    double a, b, c


cdef struct CutSolid:
    # Points are measured from the start of its axis.
    int kind  # before the cuts; QUADRIC for a plane
    Vector axis
    double span, radius, growth
    double reach  # no part of it is farther from the start
    const float* geometry  # in its leaf
    Facet planes[MAX_CUT_PLANES + 2]  # those of the cuts, and then its own flat faces
    int cut_count, plane_count
    Revolved curved[3]
    int curved_count
    Vector point, best_point
    double best, tolerance  # distances


cdef inline double height_above(const Facet* plane, Vector point) noexcept nogil:
    return dot(plane.normal, point) - plane.level


cdef inline void add_plane(
    CutSolid* solid, Vector normal, double level, bint is_last, bint capped
) noexcept nogil:
    cdef double rate = 1 / length(normal)
    solid.planes[solid.plane_count] = Facet(scale(normal, rate), level * rate, is_last, capped)
    solid.plane_count += 1


cdef inline double whole_height(const CutSolid* solid, Vector point) noexcept nogil:
    """Negative within the uncut solid. Outside, it is at most the distance to it."""
    cdef double level = dot(point, solid.axis), growth = solid.growth
    cdef double out = length(along(point, solid.axis, -level))
    if solid.kind == QUADRIC:
        return fabs(height_above(&solid.planes[solid.cut_count], point))
    if solid.kind == CONE:
        out = (out - solid.radius - growth * level) / sqrt(1 + growth * growth)
        return max(out, -level, level - solid.span)
    level = level + out * growth / cosine_of(growth) if fabs(growth) < 1 else growth * solid.span
    level = min(max(level, 0.0), solid.span)
    return length(along(point, solid.axis, -level)) - solid.radius - growth * level


cdef inline double depth_in_cuts(const CutSolid* solid, Vector point, bint capped) noexcept nogil:
    """Positive within what any cut removes or, with `capped`, any cut that has a cap."""
    cdef double most = -INF, least = INF
    cdef int i
    for i in range(solid.cut_count):
        least = min(least, height_above(&solid.planes[i], point))
        if solid.planes[i].is_last:
            if solid.planes[i].capped or not capped:
                most = max(most, least)
            least = INF
    return most


cdef inline void offer_uncut(CutSolid* solid, Vector place) noexcept nogil:
    """Take a point of the surface if it is the nearest so far, and no cut removes it."""
    cdef double distance = length(subtract(place, solid.point))
    if distance < solid.best and depth_in_cuts(solid, place, False) <= solid.tolerance:
        solid.best, solid.best_point = distance, place


cdef inline void offer(CutSolid* solid, Vector place) noexcept nogil:
    """As `offer_uncut`, for any point, even one that is not finite."""
    if not length(subtract(place, solid.point)) < solid.best:
        return
    cdef double height = whole_height(solid, place)
    if height > solid.tolerance:
        return
    if depth_in_cuts(solid, place, True) < -solid.tolerance:
        if height < -solid.tolerance or (solid.kind == TUBE and is_in_joint(solid, place)):
            return
    offer_uncut(solid, place)


cdef inline Vectors in_every_lane(Vector v) noexcept nogil:
    return vector(splat(v.x), splat(v.y), splat(v.z))


cdef inline bint is_in_joint(const CutSolid* solid, Vector place) noexcept nogil:
    cdef LeafView view = LeafView(solid.geometry, NULL)
    cdef Cones tubes = cones_in_leaf(view, in_every_lane(place))
    cdef float tolerance = solid.reach * ROUNDING
    return bits(depth_in_neighbors(&tubes, view, in_every_lane(place)) > tolerance) != 0


cdef inline Vector square_to(Vector normal, Vector toward) noexcept nogil:
    """The unit vector at right angles to a unit `normal` that is nearest to `toward`, or any."""
    cdef Vector across = cross(normal, toward)
    if not dot(across, across) > 1e-20 * dot(toward, toward):
        across = cross(normal, vector(1.0, 0.0, 0.0))
        if fabs(normal.x) > 0.5:
            across = cross(normal, vector(0.0, 1.0, 0.0))
    return normalized(cross(across, normal))


cdef inline void offer_section(
    CutSolid* solid, const Revolved* curved, Vector normal, double level
) noexcept nogil:
    """The candidates on the conic in which a plane meets a curved surface.

    In the plane, x runs along the axis's shadow, and the conic is y² = a x² + 2 b x + c.
    """
    cdef Vector x_axis = square_to(normal, solid.axis), y_axis = cross(normal, x_axis)
    cdef double z = level * dot(normal, solid.axis), slant = dot(x_axis, solid.axis)
    cdef double a = curved.a * slant * slant - 1, b = (curved.a * z + curved.b) * slant
    cdef double c = (curved.a * z + 2 * curved.b) * z + curved.c - level * level
    # Measuring from the conic's centre keeps the precision on a long, thin cylinder.
    cdef double shift = -b / a if fabs(b) < fabs(a) * solid.reach else 0
    cdef Vector center = along(scale(normal, level), x_axis, shift), offset
    c += (a * shift + 2 * b) * shift
    b += a * shift
    offset = subtract(solid.point, center)
    if curved.a == 0:  # It is a circle.
        offer(solid, along(center, square_to(normal, offset), sqrt(c)))
        return
    # The distance is stationary where (e x + f)² (a x² + 2 b x + c) = g (a x + b)².
    cdef double e = 1 + a, f = b - dot(offset, x_axis), g = dot(offset, y_axis) ** 2, y
    cdef double[5] terms
    cdef double[QUARTIC_PLACES + 3] places
    terms[0] = e * e * a
    terms[1] = 2 * e * (e * b + f * a)
    terms[2] = e * e * c + 4 * e * f * b + f * f * a - g * a * a
    terms[3] = 2 * (e * f * c + f * f * b - g * a * b)
    terms[4] = f * f * c - g * b * b
    places[0] = 0
    places[1] = quadratic_root(a, 2 * b, c, False)
    places[2] = quadratic_root(a, 2 * b, c, True)
    cdef int i
    for i in range(3 + quartic_places(terms, 2 * solid.reach, &places[3])):
        y = sqrt(max((a * places[i] + 2 * b) * places[i] + c, 0.0))
        offer(solid, along(along(center, x_axis, places[i]), y_axis, y))
        offer(solid, along(along(center, x_axis, places[i]), y_axis, -y))


cdef inline void offer_edge(CutSolid* solid, int first, int second) noexcept nogil:
    """The candidates on the line where two planes meet."""
    cdef const Facet* one = &solid.planes[first]
    cdef const Facet* other = &solid.planes[second]
    cdef Vector way = cross(one.normal, other.normal)
    cdef double sine = length(way), z, slant, a, b, c, t
    if not sine > 1e-9:
        return
    way = scale(way, 1 / sine)
    cdef Vector base = scale(cross(
        along(scale(other.normal, one.level), one.normal, -other.level), way
    ), 1 / sine)
    cdef Vector foot = along(base, way, dot(solid.point, way))
    if not length(subtract(foot, solid.point)) < solid.best:
        return
    offer(solid, foot)
    cdef int i
    for i in range(second + 1, solid.plane_count):
        t = -height_above(&solid.planes[i], base) / dot(solid.planes[i].normal, way)
        offer(solid, along(base, way, t))
    z, slant = dot(base, solid.axis), dot(way, solid.axis)
    for i in range(solid.curved_count):
        a = solid.curved[i].a * slant * slant - 1
        b = 2 * (solid.curved[i].a * z + solid.curved[i].b) * slant
        c = (solid.curved[i].a * z + 2 * solid.curved[i].b) * z + solid.curved[i].c
        c -= dot(base, base)
        offer(solid, along(base, way, quadratic_root(a, b, c, False)))
        offer(solid, along(base, way, quadratic_root(a, b, c, True)))


cdef inline void offer_candidates(CutSolid* solid) noexcept nogil:
    cdef Vector meridian = cross(solid.axis, square_to(solid.axis, solid.point))
    cdef const Facet* plane
    cdef double height
    cdef int i, other
    # On a curved surface itself, the candidates lie in the plane through the axis and the point.
    for i in range(solid.curved_count):
        offer_section(solid, &solid.curved[i], meridian, 0)
    for i in range(solid.plane_count):
        plane = &solid.planes[i]
        height = height_above(plane, solid.point)
        offer(solid, along(solid.point, plane.normal, -height))
        if fabs(height) >= solid.best or fabs(plane.level) > solid.reach:
            continue
        for other in range(solid.curved_count):
            offer_section(solid, &solid.curved[other], plane.normal, plane.level)
        for other in range(i + 1, solid.plane_count):
            offer_edge(solid, i, other)


cdef inline void add_curved(CutSolid* solid, double a, double b, double c) noexcept nogil:
    solid.curved[solid.curved_count] = Revolved(a, b, c)
    solid.curved_count += 1


cdef inline void read_cut_solid(CutSolid* solid, const float* geometry) noexcept nogil:
    """From one column of a leaf of clipped primitives."""
    cdef const Cuts* cuts = cuts_at(
        geometry + CLIPPED_CUTS * WIDTH, geometry + (CLIPPED_CUTS + 1) * WIDTH
    )
    cdef const CutPlane* plane = cuts.planes
    cdef Vector start = leaf_point(geometry, CONE_START), normal
    cdef double span = geometry[CONE_LENGTH * WIDTH], radius = geometry[CONE_RADIUS * WIDTH]
    cdef double growth = geometry[CONE_GROWTH * WIDTH], end_radius = radius + growth * span, level
    solid.kind, solid.geometry = cuts.uncut_kind, geometry
    solid.axis = normalized(leaf_point(geometry, CONE_AXIS))
    solid.span, solid.radius, solid.growth = span, radius, growth
    solid.reach = span + 2 * max(radius, end_radius)
    solid.plane_count = solid.curved_count = 0
    while plane < cuts.end:
        normal = widened_floats(plane.normal)
        level = plane.level - radius * cuts.setback - dot(normal, start)
        add_plane(solid, normal, level, plane.is_last, plane.capped)
        plane += 1
    solid.cut_count = solid.plane_count
    if solid.kind == CONE:
        add_plane(solid, solid.axis, 0, False, False)
        add_plane(solid, solid.axis, span, False, False)
    else:
        add_curved(solid, 0, 0, radius * radius)
        if span == 0:
            return
        add_curved(solid, 0, span, (end_radius - span) * (end_radius + span))
        radius, growth = radius / cosine_of(growth), growth / cosine_of(growth)
    add_curved(solid, 1 + growth * growth, radius * growth, radius * radius)


cdef inline Closest closest_on_clipped(
    const float* geometry, const float* point, double limit
) noexcept nogil:
    """For a leaf of clipped primitives. Those that are farther than `limit` may be left out."""
    cdef CutSolid solid
    cdef float[4][LANES] rows
    cdef Closest whole
    cdef Vector start, found
    cdef int column
    for column in range(4):
        store(rows[column], splat(NAN))
    for column in range(leaf_size(geometry - GEOMETRY_ROW * WIDTH)):
        read_cut_solid(&solid, geometry + column)
        start = leaf_point(geometry + column, CONE_START)
        solid.point = subtract(widened_floats(point), start)
        solid.tolerance = 1e-10 * (length(solid.point) + solid.reach)
        solid.best = limit
        if not (
            solid.reach > solid.span and whole_height(&solid, solid.point) < limit
            and depth_in_cuts(&solid, solid.point, False) < limit
        ):
            continue
        if solid.kind == TUBE:  # From inside, the crease at a joint may be closest.
            whole = closest_on_tubes(LeafView(geometry + column, NULL), splat_vector(point))
            if bits(whole.inside & (whole.squared_distance < INF)):
                found = vector(
                    <double>reduce_min(whole.point.x), <double>reduce_min(whole.point.y),
                    <double>reduce_min(whole.point.z),
                )
                offer_uncut(&solid, subtract(found, start))
        offer_candidates(&solid)
        if solid.best < limit:
            store_vector(&rows[0][column], LANES, add(solid.best_point, start))
            rows[3][column] = solid.best * solid.best
    return Closest(
        load(rows[3]), vector(load(rows[0]), load(rows[1]), load(rows[2])), ~first_lanes(LANES)
    )


cdef inline Vector step_to_quadric(const Bvh* bvh, int index, Vector point) noexcept nogil:
    """From a world point to the closest on a plane or a huge sphere; NaN if cuts leave none."""
    cdef const GivenPlanes* cuts = &array_at(bvh, quadric_slot(index)).cut_planes
    cdef Vector outward
    cdef double level, height = quadric_offset(bvh, index, point, &outward)
    if cuts.count == 0:
        return scale(outward, -height)
    cdef CutSolid sheet
    cdef int i
    sheet.kind, sheet.axis, sheet.growth = QUADRIC, outward, 0
    sheet.point, sheet.best_point = vector(0.0, 0.0, 0.0), scale(outward, <double>NAN)
    sheet.reach = sheet.best = INF
    sheet.plane_count = sheet.curved_count = 0
    sheet.cut_count, sheet.tolerance = cuts.count, 1e-12 * fabs(height)
    for i in range(cuts.count):
        level = dot(subtract(cuts.points[i], point), cuts.normals[i])
        add_plane(&sheet, cuts.normals[i], level, cuts.is_last[i], False)
        sheet.tolerance += 1e-12 * fabs(level)
    add_plane(&sheet, outward, -height, False, False)
    offer_candidates(&sheet)
    return sheet.best_point
