"""Casts the user's rays, and records what they hit."""
from libc.float cimport FLT_MAX
from libc.stdint cimport uint32_t, uint8_t
from libcpp.atomic cimport atomic

from crt.kernel.bvh.traverse.batch cimport (
    RayBatch, has_hit, hit_points, load_bits, load_vectors, store_bits,
)
from crt.kernel.bvh.traverse.trace cimport trace
from crt.kernel.bvh.traverse.tracer cimport Tracer
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.queries.segments cimport trace_segments
from crt.kernel.queries.staging cimport STAGED, Queries, QueryBatch, stage_queries
from crt.kernel.util.math cimport INF, ROUNDING, ceil_div, columns, has_bit, max_abs
from crt.simd.lanes cimport (
    LANES, Columns, Floats, absolute, as_floats, bits, copy_sign, lane_numbers, load, mul_add,
    prefetch, select, splat, store, store_columns, to_uints, zero_unless,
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
    HitRecord* records  # after LANES records that stand for a miss
    uint32_t* record_of  # each ray's index in `records`
    atomic[uint32_t]* used  # how many records the batches have taken so far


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


cdef inline uint32_t take_records(const RayBatch* rays, atomic[uint32_t]* used) noexcept nogil:
    """Only the vectors that hold a hit get records, so that memory for the rest is not touched."""
    cdef uint32_t needed = 0
    cdef int block
    for block in range(ceil_div(rays.count, LANES)):
        needed += LANES * (bits(has_hit(rays, block * LANES)) != 0)
    return LANES + used.fetch_add(needed)


cdef inline void report(
    const QueryBatch* batch, const HitOutputs* given, const uint32_t* places
) noexcept nogil:
    """Write out a batch that has been traced. Its ray i is the user's ray `places[i]`."""
    cdef const RayBatch* rays = &batch.rays
    cdef HitOutputs outputs = given[0]
    cdef float[LANES] distances
    cdef uint32_t[LANES] indices
    cdef Floats t
    cdef uint32_t hit, later, record = 0
    cdef int block, at, lane, count
    if outputs.records != NULL:
        record = take_records(rays, outputs.used)
    for block in range(ceil_div(rays.count, LANES)):
        at = block * LANES
        count = min(<int>LANES, rays.count - at)
        hit = bits(has_hit(rays, at))
        later = places[min(at + 2 * STAGED, rays.count - 1)]  # A tile's rows lie far apart.
        if outputs.t != NULL:
            prefetch(outputs.t + later)
            t = mul_add(load(rays.t + at), load(batch.unit + at), load(batch.advance + at))
            store(distances, select(has_hit(rays, at), within_range(t), splat(INF)))
            write_places(<uint32_t*>outputs.t, places + at, <uint32_t*>distances, count)
        if outputs.blocked != NULL:
            for lane in range(count):
                outputs.blocked[places[at + lane]] = has_bit(hit, lane)
        if outputs.records != NULL:
            prefetch(outputs.record_of + later)
            t = as_floats(to_uints(lane_numbers()) + record)
            store_bits(indices, zero_unless(has_hit(rays, at), t))
            write_places(outputs.record_of, places + at, indices, count)
            if hit:
                write_hit_records(rays, at, outputs.records + record)
                record += LANES


cdef inline void write_places(
    uint32_t* output, const uint32_t* places, const uint32_t* values, int count
) noexcept nogil:
    cdef int lane
    if count == LANES:  # With a constant count, the loop is unrolled.
        for lane in range(LANES):
            output[places[lane]] = values[lane]
    else:
        for lane in range(count):
            output[places[lane]] = values[lane]


cdef inline bint load_queries(
    QueryBatch* batch, const Bvh* bvh, const Queries* queries, const uint32_t* places, int count
) noexcept nogil:
    """Fill a batch with the listed rays of the user's. Returns False if one is not usable."""
    cdef int block, at, size, ahead
    for block in range(ceil_div(count, STAGED)):
        at = block * STAGED
        size = min(<int>STAGED, count - at)
        ahead = min(2 * STAGED, count - at - size)
        if not stage_queries(batch, at, bvh, queries, places + at, size, ahead):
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
    const uint32_t* places, int count,
) noexcept nogil:
    """Cast the listed rays. Returns False if one is not usable."""
    if not load_queries(batch, tracer.bvh, queries, places, count):
        return False
    if queries.guarded:
        trace_segments(tracer, batch, outputs.blocked != NULL)
    else:
        trace(tracer, &batch.rays, outputs.blocked != NULL, False)
    report(batch, outputs, places)
    return True
