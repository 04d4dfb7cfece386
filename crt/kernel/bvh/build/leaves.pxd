"""Turns primitives into boxes for the builder, and into the leaves that it has planned."""
from libc.math cimport NAN
from libc.stdint cimport uint32_t
from libc.string cimport memset

from crt.kernel.bvh.build.aabb cimport ID_MARK, Aabb
from crt.kernel.geometry.dispatch cimport leaf_rows, primitive_bounds, write_primitive
from crt.kernel.geometry.primitives cimport FARTHEST, Bvh, PrimitiveArray, array_of, to_bvh_space
from crt.kernel.records cimport QUADRIC, PrimitiveKind
from crt.kernel.util.math cimport INF
from crt.kernel.util.points cimport store_vector
from crt.simd.lanes cimport popcount
from crt.simd.rows cimport (
    WIDTH, Row, first_of_row, load_row, row_bits, row_select, splat_row, store_row,
)
from crt.simd.vector cimport Vector, dot, negate


cdef inline bint set_corners(Aabb* box, const Bvh* bvh, Vector low, Vector high) noexcept nogil:
    """Carry corners into the BVH's space. A box too far out for it is left empty, giving False."""
    low = to_bvh_space(bvh, low)
    high = negate(to_bvh_space(bvh, high))
    store_vector(box.low, 1, low)
    store_vector(box.negated_high, 1, high)
    if dot(low, low) + dot(high, high) < FARTHEST * FARTHEST:
        return True
    box.low[0] = INF
    return False


cdef inline bint bound_primitives(
    const Bvh* bvh, uint32_t first, int count, Aabb* boxes
) noexcept nogil:
    """Find the boxes of consecutive ids, in the BVH's space. Quadrics get empty ones.

    Returns False if a primitive lies too far out for that space.
    """
    cdef const PrimitiveArray* array = array_of(bvh, first)
    cdef Vector low, high
    cdef uint32_t primitive
    cdef Aabb* box = boxes
    cdef bint in_range = True
    cdef int i
    for primitive in range(first, first + count):
        while primitive >= array.first + array.count:
            array += 1
        primitive_bounds(array, primitive - array.first, &low, &high)
        box.marked_id = primitive | ID_MARK
        box.kind = <int>array.kind
        in_range &= set_corners(box, bvh, low, high) or array.kind == QUADRIC
        if array.kind == QUADRIC:
            box.low[0] = INF
        box += 1
    for i in range(bvh.huge_count):
        if bvh.huge_ids[i] - first < <uint32_t>count:
            boxes[bvh.huge_ids[i] - first].low[0] = INF
    return in_range


cdef inline void clear_leaf(float* leaf, PrimitiveKind kind) noexcept nogil:
    """Fill a leaf with primitives that no ray hits."""
    cdef int row
    memset(leaf, 0xff, WIDTH * sizeof(uint32_t))  # NOTHING
    for row in range(1, leaf_rows(kind)):
        store_row(leaf + row * WIDTH, splat_row(NAN))


cdef inline int drop_repeats(uint32_t* ids, int count) noexcept nogil:
    """Move the distinct ids to the front, and return their number."""
    cdef int i, j, kept = 0
    cdef bint seen
    for i in range(count):
        seen = False
        for j in range(kept):
            seen |= ids[j] == ids[i]
        ids[kept] = ids[i]
        kept += not seen
    return kept


cdef inline void write_leaf(
    const Bvh* bvh, float* leaf, PrimitiveKind kind, const uint32_t* marked_ids, int count
) noexcept nogil:
    """Write a leaf with its primitives in order of id, so that the first of equal hits wins.

    A whole row must be readable at `marked_ids`.
    """
    cdef const float* keys = <const float*>marked_ids
    cdef Row ranked = row_select(first_of_row(count), load_row(keys), splat_row(INF))
    cdef const PrimitiveArray* array = bvh.arrays
    cdef uint32_t primitive
    cdef int i, column
    clear_leaf(leaf, kind)
    for i in range(count):
        column = popcount(row_bits(ranked < splat_row(keys[i])))
        primitive = marked_ids[i] ^ ID_MARK
        if primitive - array.first >= array.count:
            array = array_of(bvh, primitive)
        write_primitive(kind, bvh, array, primitive - array.first, leaf + column)
