"""Spheres, capsules, cones and segments of tubes that cuts pass through.

Each is stored as a tube's segment, followed by a pointer to its cuts. Meshes need no such kind,
because their triangles are cut before they reach the kernel.
"""
from libc.math cimport M_PI_2, tan
from libc.stdint cimport uint32_t

from crt.kernel.geometry.capsule cimport capsule_support, round_cone_crossings
from crt.kernel.geometry.cone cimport (
    Cones, Segment, cone_crossings, cone_error, cone_height, cone_support, cones_hit,
    cones_in_leaf, meets_outline, segment_of, starts_on, write_cone,
)
from crt.kernel.geometry.cuts cimport (
    CUTS_ROWS, cut_height, drop_removed, first_cuts, lanes_with, removed_interval, write_cuts,
)
from crt.kernel.geometry.leaf cimport (
    HitPrimitives, LeafView, SurfaceDistance, hit_row, lanes_of, leaf_row,
)
from crt.kernel.geometry.primitives cimport Bvh, CutPlane, Cuts, PrimitiveArray
from crt.kernel.geometry.rays cimport Rays, drop_own_crossing, first_crossing
from crt.kernel.geometry.tube cimport TUBE_ROWS, own_crossings, tube_height, write_tube
from crt.kernel.records cimport CLIPPED, CONE, SPHERE, TUBE
from crt.kernel.util.math cimport INF, select_vectors
from crt.simd.lanes cimport Floats, Mask, bits, minimum, select, splat
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport (
    Vector, Vectors, along, dot, intersect_sphere, length, negate, normalized, scale, subtract,
)

cdef enum:
    CLIPPED_CUTS = TUBE_ROWS
    CLIPPED_ROWS = CLIPPED_CUTS + CUTS_ROWS
    SUPPORT_STEPS = 40  # of a golden-section search, which then has an angle right to 1e-8


cdef inline double uncut_support(
    const PrimitiveArray* array, Segment segment, Vector toward
) noexcept nogil:
    if array.cut_planes.uncut_kind == CONE:
        return cone_support(segment, toward)
    return capsule_support(segment, toward)


cdef inline double support_behind(
    const PrimitiveArray* array, Segment segment, Vector toward, int plane
) noexcept nogil:
    """The support of the part of a primitive that lies behind one plane.

    For any multiplier m >= 0, the whole primitive's support along toward - m * normal bounds it,
    measured from the plane. The least such bound is exact (Lagrangian duality).
    """
    cdef Vector point = array.cut_planes.points[plane], normal = array.cut_planes.normals[plane]
    cdef double kept = 0, dropped = M_PI_2, probe, golden = 0.381966011250105
    cdef double best = golden * M_PI_2, bound, least
    cdef int _step
    segment.start = subtract(segment.start, point)
    segment.end = subtract(segment.end, point)
    if uncut_support(array, segment, negate(normal)) < 0:
        return -INF
    normal = scale(normal, -length(toward))
    least = uncut_support(array, segment, along(toward, normal, tan(best)))
    # The least bound lies between `kept` and `dropped`, and `best` is nearer to `kept`.
    for _step in range(SUPPORT_STEPS):
        probe = best + golden * (dropped - best)
        bound = uncut_support(array, segment, along(toward, normal, tan(probe)))
        if bound < least:
            kept, best, least = best, probe, bound
        else:
            kept, dropped = probe, kept
    return dot(toward, point) + min(least, uncut_support(array, segment, toward))


cdef inline double clipped_support(
    const PrimitiveArray* array, Py_ssize_t row, Vector toward
) noexcept nogil:
    """Exact for one cut. For several it is the least of their supports, which is an upper bound."""
    cdef Segment segment = segment_of(array, row)
    cdef double support = INF, of_cut = -INF
    cdef int plane
    for plane in range(array.cut_planes.count):
        of_cut = max(of_cut, support_behind(array, segment, toward, plane))
        if array.cut_planes.is_last[plane]:
            support = min(support, of_cut)
            of_cut = -INF
    return support


cdef inline void write_clipped(
    const Bvh* bvh, const PrimitiveArray* array, Py_ssize_t row, float* geometry
) noexcept nogil:
    write_tube(bvh, array, row, geometry)
    if array.cut_planes.uncut_kind == CONE:
        write_cone(bvh, segment_of(array, row), geometry)
    write_cuts(array, geometry + CLIPPED_CUTS * WIDTH)


cdef inline Floats uncut_height(
    const Cuts* cuts, const Cones* cones, Vectors* normal
) noexcept nogil:
    if cuts.uncut_kind == CONE:
        return cone_height(cones, normal)
    return tube_height(cones, normal)


cdef inline Floats first_remaining(
    const Cuts* cuts, const Cones* cones, const Rays* rays, LeafView view, Floats first,
    Floats second,
) noexcept nogil:
    """The first of two crossings that is past `t_min`, and that no cut or joint removes."""
    cdef Floats none = splat(-INF)
    drop_removed(cuts, rays, cones.radius * cuts.setback, &first, &second)
    if cuts.uncut_kind == TUBE:
        first = select(own_crossings(cones, view, rays, first, first > -INF), first, none)
        second = select(own_crossings(cones, view, rays, second, second > -INF), second, none)
    return first_crossing(rays, first, second)


cdef inline Floats intersect_with_cuts(
    const Cuts* cuts, const Cones* cones, const Rays* rays, LeafView view
) noexcept nogil:
    cdef Floats enter, leave, start, stop, t = splat(INF), setback = cones.radius * cuts.setback
    cdef const CutPlane* plane = cuts.planes
    cdef Vectors normal
    cdef Mask crosses, removes
    if cuts.uncut_kind == SPHERE:
        intersect_sphere(negate(cones.offset), rays.direction, cones.radius, &enter, &leave)
    elif cuts.uncut_kind == CONE:
        cone_crossings(cones, rays.direction, &enter, &leave)
    else:
        crosses = round_cone_crossings(cones, rays.direction, True, &enter, &leave)
        enter = select(crosses, enter, t)
        leave = select(crosses, leave, -t)
    if not bits(leave > rays.t_min):
        return t
    while plane < cuts.end:
        plane = removed_interval(plane, rays, setback, &start, &stop)
        if plane[-1].capped:  # A cap is where an end of the interval lies within the solid.
            removes = start < stop
            start = select(removes & (enter < start) & (start < leave), start, splat(-INF))
            stop = select(removes & (enter < stop) & (stop < leave), stop, splat(-INF))
            t = minimum(t, first_remaining(cuts, cones, rays, view, start, stop))
    if rays.guarded:
        start = uncut_height(cuts, cones, &normal)
        drop_own_crossing(rays, &enter, &leave, starts_on(rays, cones, start))
    return minimum(t, first_remaining(cuts, cones, rays, view, enter, leave))


cdef inline Floats intersect_clipped(const Rays* rays, LeafView view) noexcept nogil:
    """The lanes that share their cuts are tested together. Usually that is all of them."""
    cdef Cones cones = cones_in_leaf(view, rays.origin)
    cdef Floats low = leaf_row(view, CLIPPED_CUTS), high = leaf_row(view, CLIPPED_CUTS + 1)
    cdef Floats t = splat(INF)
    cdef Mask near = meets_outline(&cones, rays.direction), lanes
    cdef uint32_t pending = bits(near)
    cdef const Cuts* cuts
    while pending:
        cuts = first_cuts(low, high, pending)
        lanes = near & lanes_with(cuts, low, high)
        t = select(lanes, intersect_with_cuts(cuts, &cones, rays, view), t)
        pending &= ~bits(lanes)
    return t


cdef inline SurfaceDistance clipped_surface(HitPrimitives* hits, Vectors point) noexcept nogil:
    cdef Cones cones = cones_hit(hits, point)
    cdef Floats low = hit_row(hits, CLIPPED_CUTS), high = hit_row(hits, CLIPPED_CUTS + 1), height
    cdef SurfaceDistance surface = SurfaceDistance(splat(0), cones.axis, cone_error(hits, &cones))
    cdef uint32_t pending = bits(lanes_of(hits, CLIPPED))
    cdef const Cuts* cuts
    cdef Vectors normal
    cdef Mask lanes
    while pending:
        cuts = first_cuts(low, high, pending)
        lanes = lanes_with(cuts, low, high)
        height = uncut_height(cuts, &cones, &normal)
        cut_height(cuts, point, cones.radius * cuts.setback, &height, &normal)
        surface.height = select(lanes, height, surface.height)
        surface.outward = select_vectors(lanes, normalized(normal), surface.outward)
        pending &= ~bits(lanes)
    return surface
