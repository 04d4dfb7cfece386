"""How primitives lie in the leaves of a BVH, and how the kernel reads them into lanes.

A leaf holds up to WIDTH primitives of one kind, one in each column. It is made of rows of WIDTH
floats: a row of ids, a row of tags, and then the geometry rows that the kind's own file names.
A tag holds the index of the primitive's array above KIND_BITS, and its kind below.

A slot identifies one primitive by the position of its id among all the leaves' floats.
"""
from libc.stdint cimport uint32_t

from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.util.points cimport store_vector
from crt.simd.lanes cimport (
    LANES, Floats, Mask, Uints, follow, load, permute, shuffle_of, splat, store,
)
from crt.simd.rows cimport ROWS_AT_ONCE, WIDTH, load_row, load_rows, store_row
from crt.simd.vector cimport Vector, Vectors, vector

cdef extern from *:
    const uint32_t NOTHING "0xffffffffu"  # no slot, or the id of an unused column

cdef enum:
    KIND_BITS = 4
    KIND_MASK = (1 << KIND_BITS) - 1
    TAG_ROW = 1
    GEOMETRY_ROW = 2
    MAX_LEAF_ROWS = 25


cdef struct LeafView:
    # Geometry rows for an intersection test, in one of two forms.
    const float* geometry  # of one primitive, which then fills every lane
    const float** leaves  # or, if not NULL, of one whole leaf for each row of lanes


cdef struct HitPrimitives:
    # The primitive that each lane's ray hit.
    const PrimitiveArray* array[LANES]
    const PrimitiveArray* owner[LANES]  # the array of the instance that holds it, or else `array`
    uint32_t primitive[LANES]  # its row in `array`
    uint32_t instance[LANES]  # the instance's row in `owner`, or 0
    const float* geometry[LANES]
    const float* matrix[LANES]  # from the scene's BVH space into the space of `geometry`
    float kind[LANES]
    uint32_t kinds  # a bit for each kind among the lanes, and for INSTANCE if any is in one


cdef struct SurfaceDistance:
    # How a point near a primitive lies relative to its surface.
    Floats height  # above the surface; negative inside
    Vectors outward  # the unit normal
    Floats error  # a bound on the rounding error of `height`


cdef inline uint32_t id_at(const float* leaves, uint32_t slot) noexcept nogil:
    return (<const uint32_t*>leaves)[slot]


cdef inline uint32_t tag_at(const float* leaves, uint32_t slot) noexcept nogil:
    return (<const uint32_t*>leaves)[<size_t>slot + TAG_ROW * WIDTH]


cdef inline const PrimitiveArray* array_at(const Bvh* bvh, uint32_t slot) noexcept nogil:
    return bvh.arrays + (tag_at(bvh.leaves, slot) >> KIND_BITS)


cdef inline void write_id_and_tag(
    const Bvh* bvh, const PrimitiveArray* array, uint32_t primitive, int kind, float* to
) noexcept nogil:
    (<uint32_t*>to)[0] = primitive
    (<uint32_t*>to)[TAG_ROW * WIDTH] = <uint32_t>(array - bvh.arrays) << KIND_BITS | kind


cdef inline void write_rows(float* geometry, int row, Vector v) noexcept nogil:
    """Write a primitive's vector into three geometry rows."""
    store_vector(geometry + row * WIDTH, WIDTH, v)


cdef inline Floats leaf_row(LeafView view, int row) noexcept nogil:
    if view.leaves != NULL:
        return load_rows(view.leaves, row * WIDTH)
    return splat(view.geometry[row * WIDTH])


cdef inline Vectors leaf_vector(LeafView view, int row) noexcept nogil:
    return vector(leaf_row(view, row), leaf_row(view, row + 1), leaf_row(view, row + 2))


cdef inline Floats hit_row(HitPrimitives* hits, int row) noexcept nogil:
    """A geometry row of each lane's primitive.

    A lane of a kind with fewer rows reads from the next leaf. The leaves end in padding for that.
    """
    return follow(hits.geometry, row * WIDTH)


cdef inline Vectors hit_vector(HitPrimitives* hits, int row) noexcept nogil:
    return vector(hit_row(hits, row), hit_row(hits, row + 1), hit_row(hits, row + 2))


cdef inline Mask lanes_of(const HitPrimitives* hits, int kind) noexcept nogil:
    return load(hits.kind) == <float>kind


cdef inline void choose_columns(
    const float* geometry, int rows, Uints column, float** leaves
) noexcept nogil:
    """Fill a leaf for each row of lanes, in which each lane has its chosen column of `geometry`."""
    cdef Uints shuffle = shuffle_of(column)
    cdef float[LANES] chosen
    cdef int row, i
    for row in range(rows):
        store(chosen, permute(load(geometry + row * WIDTH), shuffle))
        for i in range(ROWS_AT_ONCE):
            store_row(leaves[i] + row * WIDTH, load_row(chosen + i * WIDTH))
