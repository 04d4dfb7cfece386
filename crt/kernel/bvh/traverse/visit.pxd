"""The plain traversal, for searches that are not a batch of rays looking for hits.

The caller supplies a test for nodes and a visitor for leaves.
"""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport NODE, child_references, node_at, reference_kind
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.util.math cimport pop_lowest

# Returns a bit for each child of the node that is worth a visit.
ctypedef uint32_t (*NodeTest)(void* context, const float* node) noexcept nogil

# Returns True to end the traversal.
ctypedef bint (*LeafVisitor)(void* context, uint32_t reference) noexcept nogil


cdef inline bint visit_bvh(
    const Bvh* bvh, uint32_t reference, int levels, NodeTest test_node, LeafVisitor visit_leaf,
    void* context,
) noexcept nogil:
    """Visit a subtree's leaves, depth first. Returns True if the visitor ended the traversal.

    A node that lies more than `levels` down is not opened, but passed to the visitor like a leaf.
    """
    if reference_kind(reference) != NODE or levels == 0:
        return visit_leaf(context, reference)
    cdef const float* node = node_at(bvh.nodes, reference)
    cdef uint32_t children = test_node(context, node)
    while children:
        reference = child_references(node)[pop_lowest(&children)]
        if visit_bvh(bvh, reference, levels - 1, test_node, visit_leaf, context):
            return True
    return False
