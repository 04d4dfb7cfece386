"""Lists every surface that the user's rays cross, each crossing once."""
from libc.float cimport FLT_MAX
from libc.math cimport fabs, fabsf
from libc.stdint cimport int32_t, uint32_t

from crt.kernel.bvh.traverse.batch cimport VectorRows
from crt.kernel.bvh.traverse.crossings cimport EVERY_CROSSING, Crossing
from crt.kernel.bvh.traverse.layers cimport trace_layers
from crt.kernel.bvh.traverse.tracer cimport Tracer
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, array_at, id_at
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.geometry.triangle cimport TRIANGLE_NORMAL
from crt.kernel.queries.all_triangles cimport has_only_triangles, trace_triangles
from crt.kernel.queries.cast cimport HitRecord
from crt.kernel.queries.segments cimport GUARDED_PART, ends_at_hits, guarded_end
from crt.kernel.queries.staging cimport QueryBatch
from crt.kernel.queries.stretched cimport Placement, into_instance, leaf_point, placement_at
from crt.kernel.records cimport INSTANCE, TRIANGLE
from crt.kernel.util.growable cimport Growable, reserve
from crt.kernel.util.math cimport INF, ROUNDING, ceil_div, first_lanes
from crt.kernel.util.points cimport store_vector
from crt.simd.lanes cimport LANES, bits, load, splat, splat_uint, sqrt, store, store_uints
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vector, along, cross, dot, subtract, vector

cdef enum:
    COMPARED_WITH = 16  # the earlier crossings in one place that a crossing is compared with


cdef struct ListedHit:
    HitRecord record
    float t


cdef struct HitList:
    # The hits of one batch, in order of ray and then of distance.
    Growable hits
    Py_ssize_t count
    bint failed  # whether memory ran out


cdef struct AllHits:
    const Bvh* bvh
    const QueryBatch* batch
    HitList* found
    int32_t* counts  # for each of the batch's rays
    bint guarded


cdef inline Vector vector_of_ray(const VectorRows* rows, int ray) noexcept nogil:
    return vector(<double>rows.x[ray], <double>rows.y[ray], <double>rows.z[ray])


cdef inline bint has_parting_edge(
    const float* triangle, const float* other, Vector direction
) noexcept nogil:
    """Whether, seen along a direction, all of `other` lies outside one edge of `triangle`."""
    cdef Vector start, inward, offset
    cdef double facing = dot(leaf_point(triangle, TRIANGLE_NORMAL), direction), height
    cdef int edge, corner, outside
    for edge in range(3):
        start = leaf_point(triangle, 3 * edge)
        inward = cross(direction, subtract(leaf_point(triangle, 3 * ((edge + 1) % 3)), start))
        outside = 0
        for corner in range(3):
            offset = subtract(leaf_point(other, 3 * corner), start)
            height = dot(inward, offset) if facing > 0 else -dot(inward, offset)
            outside += height <= ROUNDING * sqrt(dot(inward, inward) * dot(offset, offset))
        if outside == 3:
            return True
    return False


cdef inline bint is_same_crossing(
    const Bvh* bvh, const Crossing* a, const Crossing* b, Vector direction
) noexcept nogil:
    """Whether two crossings in one place are those of neighbours, at the border between them.

    Faces that lie on each other overlap as the ray sees them, and neighbours do not.
    """
    cdef const PrimitiveArray* array = array_at(bvh, a.slot)
    cdef uint32_t first = a.slot, second = b.slot
    cdef Placement placement
    if array.kind == INSTANCE and a.slot == b.slot:
        placement = placement_at(bvh, a.slot)
        direction = subtract(into_instance(&placement, direction), placement.shift)
        bvh, first, second = array.prototype, a.inner_slot, b.inner_slot
        array = array_at(bvh, first)
    cdef const PrimitiveArray* other = array_at(bvh, second)
    if array.neighbors != NULL and array == other:
        first = id_at(bvh.leaves, first) - array.first
        second = id_at(bvh.leaves, second) - array.first
        return (
            array.faces[3 * <size_t>first] == array.faces[3 * <size_t>second + 1]
            or array.faces[3 * <size_t>first + 1] == array.faces[3 * <size_t>second]
        )
    if array.kind != TRIANGLE or other.kind != TRIANGLE or array.object_id != other.object_id:
        return False
    cdef const float* geometry = bvh.leaves + GEOMETRY_ROW * WIDTH
    return (
        has_parting_edge(geometry + first, geometry + second, direction)
        or has_parting_edge(geometry + second, geometry + first, direction)
    )


cdef inline int merge_neighbours(
    const Bvh* bvh, Crossing* crossings, int count, Vector origin, Vector direction
) noexcept nogil:
    """Keep one crossing where a ray passes through a shared edge. Returns the new count."""
    cdef float size = max(fabs(origin.x), fabs(origin.y), fabs(origin.z)), nearest
    cdef int i, earlier, kept = 1
    cdef bint repeated
    for i in range(1, count):
        nearest = crossings[i].t - (size + fabsf(crossings[i].t)) * (16 * ROUNDING)
        earlier, repeated = kept - 1, False
        while earlier >= max(kept - COMPARED_WITH, 0) and crossings[earlier].t >= nearest:
            repeated |= is_same_crossing(bvh, crossings + earlier, crossings + i, direction)
            earlier -= 1
        crossings[kept] = crossings[i]
        kept += not repeated
    return kept


cdef inline bint is_at_end(const AllHits* job, int ray, const Crossing* crossing) noexcept nogil:
    cdef const QueryBatch* batch = job.batch
    cdef float end = batch.end[ray], whole = fabsf(end + batch.advance[ray] / batch.unit[ray])
    cdef uint32_t[LANES] slots, inner_slots
    if not (end < INF and (end - crossing.t) * GUARDED_PART < whole):
        return False
    store_uints(slots, splat_uint(crossing.slot))
    store_uints(inner_slots, splat_uint(crossing.inner_slot))
    return bits(ends_at_hits(
        job.bvh, batch, ray, first_lanes(1), slots, inner_slots, splat(crossing.t)
    ))


cdef inline void list_crossings(
    void* context, int ray, Crossing* crossings, int count, float _transmittance
) noexcept nogil:
    cdef const AllHits* job = <AllHits*>context
    cdef const QueryBatch* batch = job.batch
    cdef HitList* found = job.found
    cdef Vector origin = vector_of_ray(&batch.rays.origin, ray)
    cdef Vector direction = vector_of_ray(&batch.rays.direction, ray)
    count = merge_neighbours(job.bvh, crossings, count, origin, direction)
    if found.failed or not reserve(&found.hits, (found.count + count) * sizeof(ListedHit)):
        found.failed = True
        return
    cdef ListedHit* hit
    cdef int i
    for i in range(count):
        if job.guarded and is_at_end(job, ray, crossings + i):
            continue
        hit = <ListedHit*>found.hits.data + found.count
        store_vector(hit.record.point, 1, along(origin, direction, <double>crossings[i].t))
        store_vector(hit.record.direction, 1, direction)
        hit.record.slot, hit.record.inner_slot = crossings[i].slot, crossings[i].inner_slot
        hit.t = max(-FLT_MAX, min(
            <double>crossings[i].t * batch.unit[ray] + batch.advance[ray], FLT_MAX
        ))
        found.count += 1
        job.counts[ray] += 1


cdef inline void list_all_hits(
    Tracer* tracer, QueryBatch* batch, bint guarded, HitList* found, int32_t* counts
) noexcept nogil:
    """Trace a loaded batch of up to LISTS_AT_ONCE rays. `counts` starts as zeros."""
    cdef AllHits job = AllHits(tracer.bvh, batch, found, counts, guarded)
    cdef int block, at
    if guarded:
        for block in range(ceil_div(batch.rays.count, LANES)):
            at = block * LANES
            store(batch.end + at, load(batch.rays.t + at))
            store(batch.rays.t + at, guarded_end(batch, at))
    if has_only_triangles(tracer.bvh):
        trace_triangles(tracer, &batch.rays, guarded, list_crossings, &job)
    else:
        trace_layers(
            tracer, &batch.rays, EVERY_CROSSING, <uint32_t>-1, False, guarded, list_crossings, &job
        )
    found.failed |= tracer.layers.failed
