"""A traversal for queries that want every leaf, in no order.

It keeps a plain stack of pairs of a node and a ray or a point, and takes many off at once. So it
needs no branches, and can fetch what lies ahead.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from crt.kernel.bvh.layout cimport CHILD_ROW, NODE_SIZE, child_references, node_at
from crt.kernel.bvh.traverse.single cimport prefetch_floats
from crt.kernel.geometry.leaf cimport KIND_MASK
from crt.kernel.geometry.primitives cimport Bvh
from crt.simd.lanes cimport bits, load_uints, popcount, same, splat_uint
from crt.simd.rows cimport WIDTH, compress_row, load_row, store_row

cdef enum:
    NODES_AT_ONCE = 32
    ENOUGH_LEAVES = 256
    LEAF_LIST_SIZE = ENOUGH_LEAVES + (NODES_AT_ONCE + 1) * WIDTH
    LEAVES_AHEAD = 8


cdef struct Pairs:
    uint32_t* references
    uint32_t* owners  # the rays or points
    int count


cdef inline size_t pair_capacity(const Bvh* bvh, int owners) noexcept nogil:
    """Room for the stack of nodes."""
    return owners + (bvh.depth + 2) * NODES_AT_ONCE * WIDTH


cdef inline int take_pairs(
    Pairs* nodes, const Bvh* bvh, uint32_t* references, uint32_t* owners
) noexcept nogil:
    """Move up to NODES_AT_ONCE pairs off the stack, and return how many."""
    cdef int i, taken = min(nodes.count, <int>NODES_AT_ONCE)
    nodes.count -= taken
    memcpy(references, nodes.references + nodes.count, NODES_AT_ONCE * sizeof(uint32_t))
    memcpy(owners, nodes.owners + nodes.count, NODES_AT_ONCE * sizeof(uint32_t))
    if bvh.large:
        for i in range(taken):
            prefetch_floats(node_at(bvh.nodes, references[i]), NODE_SIZE)
    return taken


cdef inline uint32_t children_of_kind(const float* node, int kind) noexcept nogil:
    """The bits above WIDTH mean nothing."""
    return bits(same(load_uints(child_references(node)) & <uint32_t>KIND_MASK, splat_uint(kind)))


cdef inline void append_pairs(
    Pairs* pairs, const float* node, uint32_t owner, uint32_t children
) noexcept nogil:
    cdef uint32_t* owners = pairs.owners + pairs.count
    cdef float* references = <float*>pairs.references + pairs.count
    cdef int i
    pairs.count += popcount(children)
    store_row(references, compress_row(load_row(node + CHILD_ROW * WIDTH), children))
    for i in range(WIDTH):
        owners[i] = owner
