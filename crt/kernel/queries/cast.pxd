"""Casts the user's rays, and records what they hit."""
from libc.float cimport FLT_MAX
from libc.stdint cimport uint32_t, uint8_t

from crt.kernel.bvh.traverse.batch cimport RayBatch, has_hit, hit_points, load_bits, load_vectors
from crt.kernel.bvh.traverse.trace cimport trace
from crt.kernel.bvh.traverse.tracer cimport Tracer
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.queries.segments cimport trace_segments
from crt.kernel.queries.staging cimport STAGED, Queries, QueryBatch, stage_queries
from crt.kernel.util.math cimport INF, ROUNDING, ceil_div, columns, has_bit, max_abs
from crt.simd.lanes cimport (
    LANES, Columns, Floats, absolute, bits, copy_sign, load, mul_add, select, splat, store,
    store_columns,
)

cdef enum:
    HIT_RECORD_SIZE = 8  # floats


cdef struct HitRecord:
    # All that is needed to work out a hit's attributes later.
    float point[3]
    uint32_t slot
    float direction[3]
    uint32_t inner_slot


cdef struct HitOutputs:
    # Where a cast writes its results. Any of these may be NULL.
    float* t
    uint8_t* blocked
    HitRecord* records  # in the order of tracing, after LANES records that stand for a miss
    uint32_t* record_of  # each ray's index in `records`


cdef inline Floats within_range(Floats t) noexcept nogil:
    """A ray that grazes a plane can hit it beyond float32's range, but infinity means a miss."""
    return select(absolute(t) < FLT_MAX, t, copy_sign(splat(FLT_MAX), t))


cdef inline void write_hit_records(const RayBatch* rays, int at, HitRecord* records) noexcept nogil:
    cdef Columns place = columns(hit_points(rays, at), load_bits(rays.slot + at))
    cdef Columns heading = columns(
        load_vectors(&rays.direction, at), load_bits(rays.inner_slot + at)
    )
    store_columns(records.point, HIT_RECORD_SIZE, place)
    store_columns(records.direction, HIT_RECORD_SIZE, heading)


cdef inline void report(
    const QueryBatch* batch, const HitOutputs* outputs, const uint32_t* places, Py_ssize_t first
) noexcept nogil:
    """Write out a batch that was traced after `first` other rays. Its ray i is ray `places[i]`."""
    cdef const RayBatch* rays = &batch.rays
    cdef float[LANES] distances
    cdef Floats t
    cdef uint32_t hit, record
    cdef int block, at, lane, count
    for block in range(ceil_div(rays.count, LANES)):
        at = block * LANES
        count = min(<int>LANES, rays.count - at)
        hit = bits(has_hit(rays, at))
        if outputs.t != NULL:
            t = mul_add(load(rays.t + at), load(batch.unit + at), load(batch.advance + at))
            store(distances, select(has_hit(rays, at), within_range(t), splat(INF)))
            for lane in range(count):
                outputs.t[places[at + lane]] = distances[lane]
        if outputs.blocked != NULL:
            for lane in range(count):
                outputs.blocked[places[at + lane]] = has_bit(hit, lane)
        if outputs.records != NULL:
            record = LANES + first + at
            for lane in range(count):
                outputs.record_of[places[at + lane]] = (record + lane) * has_bit(hit, lane)
            if hit:
                write_hit_records(rays, at, outputs.records + record)


cdef inline bint load_queries(
    QueryBatch* batch, const Bvh* bvh, const Queries* queries, const uint32_t* places, int count
) noexcept nogil:
    """Fill a batch with the listed rays of the user's. Returns False if one is not usable."""
    cdef int block, at
    for block in range(ceil_div(count, STAGED)):
        at = block * STAGED
        if not stage_queries(batch, at, bvh, queries, places + at, min(<int>STAGED, count - at)):
            return False
    if queries.guarded:
        for block in range(ceil_div(count, LANES)):
            at = block * LANES
            store(
                batch.rays.origin_epsilon + at,
                max_abs(load_vectors(&batch.rays.origin, at)) * ROUNDING,
            )
    batch.rays.count = count
    return True


cdef inline bint cast_queries(
    Tracer* tracer, QueryBatch* batch, const Queries* queries, const HitOutputs* outputs,
    const uint32_t* order, Py_ssize_t first, int count,
) noexcept nogil:
    """Cast `count` rays from `first` on in `order`. Returns False if one is not usable."""
    if not load_queries(batch, tracer.bvh, queries, order + first, count):
        return False
    if queries.guarded:
        trace_segments(tracer, batch, outputs.blocked != NULL)
    else:
        trace(tracer, &batch.rays, outputs.blocked != NULL, False)
    report(batch, outputs, order + first, first)
    return True
