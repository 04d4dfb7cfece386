"""The planes that cut a primitive.

A cut removes the points that lie beyond all of its planes, so it takes one interval out of a ray.
An array of primitives may have several cuts, whose planes follow each other in one list.
"""
from libc.stdint cimport uint32_t, uint64_t

from crt.kernel.geometry.primitives cimport (
    Bvh, CutPlane, Cuts, GivenPlanes, PrimitiveArray, to_bvh_space,
)
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.util.math cimport INF, ROUNDING, max_abs, select_vectors, splat_vector
from crt.kernel.util.points cimport store_vector, widened_floats
from crt.simd.lanes cimport (
    LANES, Floats, Mask, absolute, as_uints, lowest, maximum, minimum, same, select, splat,
    splat_uint, store, zero_unless,
)
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vectors, dot

cdef enum:
    CUTS_ROWS = 2  # the two halves of a pointer to the primitive's Cuts
    MAX_CUT_PLANES = 64  # as crt.scene.packing.cuts enforces


cdef inline size_t cuts_size(const PrimitiveArray* array) noexcept nogil:
    return sizeof(Cuts) + array.cut_planes.count * sizeof(CutPlane)


cdef inline void place_cuts(const Bvh* bvh, PrimitiveArray* array, Cuts* cuts) noexcept nogil:
    """Carry an array's planes into the BVH's space. `cuts` has `cuts_size` bytes."""
    cdef const GivenPlanes* given = &array.cut_planes
    cdef CutPlane* plane = <CutPlane*>(cuts + 1)
    cdef int i
    cuts[0] = Cuts(given.uncut_kind, given.setback, plane, plane + given.count)
    for i in range(given.count):
        store_vector(plane[i].normal, 1, given.normals[i])
        plane[i].level = dot(widened_floats(plane[i].normal), to_bvh_space(bvh, given.points[i]))
        plane[i].is_last = given.is_last[i]
        plane[i].capped = given.capped[i]
    array.cuts = cuts


cdef inline void write_cuts(const PrimitiveArray* array, float* rows) noexcept nogil:
    (<uint32_t*>rows)[0] = <uint32_t><uint64_t>array.cuts
    (<uint32_t*>rows)[WIDTH] = <uint64_t>array.cuts >> 32


cdef inline const Cuts* cuts_at(const float* low, const float* high) noexcept nogil:
    return <const Cuts*>(<uint64_t>(<const uint32_t*>high)[0] << 32 | (<const uint32_t*>low)[0])


cdef inline const Cuts* first_cuts(Floats low, Floats high, uint32_t lanes) noexcept nogil:
    """The cuts of the first of some lanes, given the two rows that point to them."""
    cdef float[2][LANES] halves
    store(halves[0], low)
    store(halves[1], high)
    return cuts_at(halves[0] + lowest(lanes), halves[1] + lowest(lanes))


cdef inline Mask lanes_with(const Cuts* cuts, Floats low, Floats high) noexcept nogil:
    return (
        same(as_uints(low), splat_uint(<uint32_t><uint64_t>cuts))
        & same(as_uints(high), splat_uint(<uint64_t>cuts >> 32))
    )


cdef inline Floats plane_height(
    const CutPlane* plane, Vectors point, Floats setback
) noexcept nogil:
    return dot(splat_vector(plane.normal), point) - plane.level + setback


cdef inline const CutPlane* removed_interval(
    const CutPlane* plane, const Rays* rays, Floats setback, Floats* start, Floats* stop
) noexcept nogil:
    """The open interval that one cut takes out of each ray. Returns the next cut's first plane."""
    cdef Floats height, rate, t, tolerance
    start[0] = splat(-INF)
    stop[0] = splat(INF)
    while True:
        height = plane_height(plane, rays.origin, setback)
        if rays.guarded:  # A ray that starts on the plane crosses it at 0, which is not a hit.
            tolerance = rays.origin_epsilon + max_abs(rays.origin) * ROUNDING + setback
            height = zero_unless(absolute(height) > tolerance, height)
        rate = dot(splat_vector(plane.normal), rays.direction)
        rate = select(absolute(rate) < 1e-20, splat(-1e-20), rate)
        t = -height / rate
        start[0] = select(rate > 0, maximum(start[0], t), start[0])
        stop[0] = select(rate > 0, stop[0], minimum(stop[0], t))
        plane += 1
        if plane[-1].is_last:
            return plane


cdef inline void drop_removed(
    const Cuts* cuts, const Rays* rays, Floats setback, Floats* first, Floats* second
) noexcept nogil:
    """Move each of two crossings to minus infinity where any cut removes it."""
    cdef const CutPlane* plane = cuts.planes
    cdef Floats start, stop
    while plane < cuts.end:
        plane = removed_interval(plane, rays, setback, &start, &stop)
        first[0] = select((start < first[0]) & (first[0] < stop), splat(-INF), first[0])
        second[0] = select((start < second[0]) & (second[0] < stop), splat(-INF), second[0])


cdef inline void cut_height(
    const Cuts* cuts, Vectors point, Floats setback, Floats* height, Vectors* normal
) noexcept nogil:
    """Turn a point's height above a whole solid, and the normal, into those for the cut solid.

    The height has the right sign everywhere, but is a distance only near the surface.
    """
    cdef const CutPlane* plane = cuts.planes
    cdef Floats least = splat(INF), beyond
    cdef Vectors facing = normal[0]
    while plane < cuts.end:
        beyond = plane_height(plane, point, setback)
        facing = select_vectors(beyond < least, splat_vector(plane.normal), facing)
        least = minimum(least, beyond)
        if plane.is_last:
            normal[0] = select_vectors(least > height[0], facing, normal[0])
            height[0] = maximum(height[0], least)
            least = splat(INF)
        plane += 1
