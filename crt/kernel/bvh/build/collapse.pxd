"""Collapses the binary BVH into wide nodes."""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.build.aabb cimport box_magnitude
from crt.kernel.bvh.build.binary cimport BinaryNode
from crt.kernel.bvh.layout cimport CHILD_ROW, ORDER_ROW
from crt.kernel.geometry.leaf cimport KIND_BITS
from crt.kernel.util.math cimport INF, ROUNDING, has_bit
from crt.simd.rows cimport WIDTH, WIDTH_BITS, load_row, splat_row, store_row


cdef struct WideNode:
    const BinaryNode* binaries[WIDTH]
    int count
    uint32_t orders[8]  # for each octant, the lanes from far to near, WIDTH_BITS each


cdef inline void gather_children(
    WideNode* children, const BinaryNode* binary, int lanes, uint32_t* orders
) noexcept nogil:
    """Append the children that a binary node becomes when it may take `lanes` lanes.

    `orders` gets their order for each octant.
    """
    cdef int octant, start = children.count
    if lanes == 1 or binary.children == NULL or binary.left_lanes[lanes - 2] == 0:
        children.binaries[start] = binary
        children.count += 1
        for octant in range(8):
            orders[octant] = start
        return
    cdef int share = binary.left_lanes[lanes - 2]
    cdef uint32_t[8] left, right
    gather_children(children, binary.children, share, left)
    cdef int left_bits = (children.count - start) * WIDTH_BITS
    gather_children(children, binary.children + 1, lanes - share, right)
    cdef int right_bits = (children.count - start) * WIDTH_BITS - left_bits
    for octant in range(8):
        if has_bit(octant, binary.code >> KIND_BITS):
            orders[octant] = left[octant] | (right[octant] << left_bits)
        else:
            orders[octant] = right[octant] | (left[octant] << right_bits)


cdef inline void collapse(WideNode* children, const BinaryNode* binary) noexcept nogil:
    """Find the children of the wide node that a binary node becomes. NULL gives none."""
    cdef int octant
    cdef uint32_t every_lane = (1 << (WIDTH * WIDTH_BITS)) - 1, unused
    children.count = 0
    for octant in range(8):
        children.orders[octant] = 0
    if binary != NULL:
        gather_children(children, binary, WIDTH, children.orders)
    unused = every_lane & (every_lane << (children.count * WIDTH_BITS))
    for octant in range(8):
        children.orders[octant] |= unused  # these name the last lane, which is then empty


cdef inline void write_node(
    float* node, const WideNode* children, const uint32_t* references
) noexcept nogil:
    """Boxes grow by their rounding error, so that a ray that hits a primitive meets its box."""
    cdef int lane, axis
    cdef const BinaryNode* child
    cdef float margin
    for axis in range(3):
        store_row(node + 2 * axis * WIDTH, splat_row(INF))
        store_row(node + (2 * axis + 1) * WIDTH, splat_row(-INF))
    for lane in range(children.count):
        child = children.binaries[lane]
        margin = box_magnitude(child.low, child.negated_high) * ROUNDING
        for axis in range(3):
            node[2 * axis * WIDTH + lane] = child.low[axis] - margin
            node[(2 * axis + 1) * WIDTH + lane] = margin - child.negated_high[axis]
    store_row(node + CHILD_ROW * WIDTH, load_row(<const float*>references))
    for lane in range(8):
        (<uint32_t*>node)[ORDER_ROW * WIDTH + lane] = children.orders[lane]
