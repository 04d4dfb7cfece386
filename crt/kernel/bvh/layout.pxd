"""How the nodes of a BVH lie in memory. geometry/leaf.pxd describes its leaves.

A node has up to WIDTH children, and is made of rows of WIDTH floats with a column for each child:
a low and a high row for each of x, y and z, and then a row of references. Eight words follow, which
order the children from far to near for each octant of ray directions.

A reference's low KIND_BITS hold NODE, or the kind of a leaf's primitives. The other bits hold a
node's index, or a leaf's first slot, which is a multiple of 2**KIND_BITS for that reason.
"""
from libc.stdint cimport uint32_t

from crt.kernel.geometry.leaf cimport KIND_BITS, KIND_MASK, NOTHING
from crt.kernel.records cimport SPHERE
from crt.simd.lanes cimport popcount
from crt.simd.rows cimport WIDTH, load_row, row_bits, same_bits

cdef enum:
    NODE = 0  # as a whole reference, this is the root
    CHILD_ROW = 6
    ORDER_ROW = 7
    NODE_SIZE = ORDER_ROW * WIDTH + 8
    EMPTY_LEAF = <int>SPHERE  # the reference of the leaf at slot 0, which fills unused columns


cdef inline int reference_kind(uint32_t reference) noexcept nogil:
    return reference & KIND_MASK


cdef inline uint32_t leaf_slot(uint32_t reference) noexcept nogil:
    return reference & ~<uint32_t>KIND_MASK


cdef inline size_t next_leaf_slot(size_t end) noexcept nogil:
    """The first slot from `end` on at which a leaf may start."""
    return (end + KIND_MASK) & ~<size_t>KIND_MASK


cdef inline const float* node_at(const float* nodes, uint32_t reference) noexcept nogil:
    return nodes + <size_t>(reference >> KIND_BITS) * NODE_SIZE


cdef inline const uint32_t* child_references(const float* node) noexcept nogil:
    return <const uint32_t*>node + CHILD_ROW * WIDTH


cdef inline uint32_t child_order(const float* node, int octant) noexcept nogil:
    """The children's columns from far to near, in fields of WIDTH_BITS from the lowest."""
    return (<const uint32_t*>node)[ORDER_ROW * WIDTH + octant]


cdef inline const float* box_planes(const float* node, int axis, int high) noexcept nogil:
    """The row of the children's low planes along an axis or, if `high` is 1, their high ones."""
    return node + (2 * axis + high) * WIDTH


cdef inline int leaf_size(const float* leaf) noexcept nogil:
    """How many primitives a leaf holds. They fill its first columns."""
    return WIDTH - popcount(row_bits(same_bits(load_row(leaf), NOTHING)))
