"""Collapses binary branches into wide nodes."""
from libc.math cimport fabsf
from libc.stdint cimport uint32_t

from crt.kernel.branches cimport Branch
from crt.kernel.maths cimport INF, ROUNDING
from crt.kernel.model cimport CHILD_ROW, KIND_BITS, ORDER_ROW
from crt.simd.rows cimport WIDTH, WIDTH_BITS, load_row, splat_row, store_row


cdef struct Children:
    const Branch* branches[WIDTH]
    int count
    uint32_t orders[8]  # for each octant, the lanes from far to near, WIDTH_BITS each


cdef inline void gather_children(
    Children* children, const Branch* branch, int lanes, uint32_t* orders
) noexcept nogil:
    """Append what `branch` becomes in at most `lanes` lanes; `orders` orders just those."""
    cdef int octant, start = children.count
    if lanes == 1 or branch.children == NULL or branch.left_lanes[lanes - 2] == 0:
        children.branches[start] = branch
        children.count += 1
        for octant in range(8):
            orders[octant] = start
        return
    cdef int share = branch.left_lanes[lanes - 2]
    cdef uint32_t[8] left, right
    gather_children(children, branch.children, share, left)
    cdef int left_bits = (children.count - start) * WIDTH_BITS
    gather_children(children, branch.children + 1, lanes - share, right)
    cdef int right_bits = (children.count - start) * WIDTH_BITS - left_bits
    for octant in range(8):
        if octant >> (branch.code >> KIND_BITS) & 1:
            orders[octant] = left[octant] | right[octant] << left_bits
        else:
            orders[octant] = right[octant] | left[octant] << right_bits


cdef inline void open_node(Children* children, const Branch* branch) noexcept nogil:
    """Find the children of the node that `branch` becomes. NULL gives an empty node."""
    cdef int octant
    cdef uint32_t every_lane = (1 << WIDTH * WIDTH_BITS) - 1, unused
    children.count = 0
    for octant in range(8):
        children.orders[octant] = 0
    if branch != NULL:
        gather_children(children, branch, WIDTH, children.orders)
    unused = every_lane & every_lane << children.count * WIDTH_BITS
    for octant in range(8):
        children.orders[octant] |= unused  # these name the last lane, which is then empty


cdef inline void write_node(
    float* node, const Children* children, const uint32_t* references
) noexcept nogil:
    """Boxes grow by their rounding error, so that no ray that hits an element misses its box."""
    cdef int lane, axis
    cdef const Branch* child
    cdef float margin
    for axis in range(3):
        store_row(node + 2 * axis * WIDTH, splat_row(INF))
        store_row(node + (2 * axis + 1) * WIDTH, splat_row(-INF))
    for lane in range(children.count):
        child = children.branches[lane]
        margin = 0
        for axis in range(3):
            margin = max(margin, fabsf(child.low[axis]), fabsf(child.negated_high[axis]))
        margin *= ROUNDING
        for axis in range(3):
            node[2 * axis * WIDTH + lane] = child.low[axis] - margin
            node[(2 * axis + 1) * WIDTH + lane] = margin - child.negated_high[axis]
    store_row(node + CHILD_ROW * WIDTH, load_row(<const float*>references))
    for lane in range(8):
        (<uint32_t*>node)[ORDER_ROW * WIDTH + lane] = children.orders[lane]
