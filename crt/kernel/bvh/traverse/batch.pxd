"""A batch of a few thousand rays, stored as one row for each field.

Users of a batch keep whatever else they know of its rays, their payload, in further rows.
"""
from libc.stdint cimport uint32_t

from crt.kernel.geometry.leaf cimport NOTHING
from crt.kernel.util.math cimport splat_bits
from crt.simd.lanes cimport (
    LANES, Floats, Mask, compress, load, load_uints, popcount, same, splat_uint, store,
)
from crt.simd.vector cimport Vectors, along, vector

cdef enum:
    BATCH_SIZE = 4096
    BATCH_CAPACITY = BATCH_SIZE + 16  # so that a whole vector may be written at any count
    RAY_ROWS = 10  # the rows from `origin` to `inner_slot`, which move when a ray moves


cdef struct VectorRows:
    float x[BATCH_CAPACITY]
    float y[BATCH_CAPACITY]
    float z[BATCH_CAPACITY]


cdef struct RayBatch:
    VectorRows origin, direction  # in the BVH's space; directions are of unit length
    float t_min[BATCH_CAPACITY]
    float t[BATCH_CAPACITY]  # the greatest distance wanted; after tracing, the hit's distance
    uint32_t slot[BATCH_CAPACITY]  # the primitive that was hit, or NOTHING
    uint32_t inner_slot[BATCH_CAPACITY]  # where that is an instance, the slot in its prototype
    float origin_epsilon[BATCH_CAPACITY]  # only for guarded rays
    int count
    int padding[15]  # keeps the rows of a payload on cache lines


cdef inline Vectors load_vectors(const VectorRows* rows, int at) noexcept nogil:
    return vector(load(rows.x + at), load(rows.y + at), load(rows.z + at))


cdef inline void put_vectors(VectorRows* rows, int at, Vectors v) noexcept nogil:
    store(rows.x + at, v.x)
    store(rows.y + at, v.y)
    store(rows.z + at, v.z)


cdef inline Floats load_bits(const uint32_t* words) noexcept nogil:
    """Integers as the bits of floats, in which form they can be selected and compressed."""
    return load(<const float*>words)


cdef inline void store_bits(uint32_t* words, Floats value) noexcept nogil:
    store(<float*>words, value)


cdef inline Mask has_hit(const RayBatch* rays, int at) noexcept nogil:
    """Which of the traced rays from `at` on hit something."""
    return ~same(load_uints(rays.slot + at), splat_uint(NOTHING))


cdef inline Vectors hit_points(const RayBatch* rays, int at) noexcept nogil:
    cdef Vectors origin = load_vectors(&rays.origin, at)
    return along(origin, load_vectors(&rays.direction, at), load(rays.t + at))


cdef inline void compress_rows(
    void* rows, int row_count, int at, int to, uint32_t lanes
) noexcept nogil:
    """In each of some consecutive rows, move the chosen lanes of the vector `at` back to `to`."""
    cdef float* row = <float*>rows
    cdef int _i
    for _i in range(row_count):
        store(row + to, compress(load(row + at), lanes))
        row += BATCH_CAPACITY


cdef inline int keep_lanes(
    RayBatch* rays, void* payload, int payload_rows, int at, int kept, uint32_t lanes
) noexcept nogil:
    """Move the chosen rays of the vector `at` to follow `kept` others. Returns the new count."""
    cdef bint in_place = kept == at and (lanes & (lanes + 1)) == 0
    if lanes and not in_place:
        compress_rows(rays, RAY_ROWS, at, kept, lanes)
        compress_rows(payload, payload_rows, at, kept, lanes)
    return kept + popcount(lanes)


cdef inline void repeat_last(void* rows, int row_count, int count) noexcept nogil:
    cdef float* row = <float*>rows
    cdef int _i
    for _i in range(row_count):
        store(row + count, splat_bits((<uint32_t*>row)[count - 1]))
        row += BATCH_CAPACITY


cdef inline void pad_hits(RayBatch* rays, void* payload, int payload_rows) noexcept nogil:
    """Repeat the last ray, so that every lane of the last vector holds a real hit."""
    if rays.count % LANES:
        repeat_last(rays, RAY_ROWS, rays.count)
        repeat_last(payload, payload_rows, rays.count)
