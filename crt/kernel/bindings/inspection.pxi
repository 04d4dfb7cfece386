# Exposes the nodes of a BVH, so that tests can hold the builder to its SAH cost.
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport (
    CHILD_ROW, NODE, child_references, leaf_size, leaf_slot, node_at, reference_kind,
)
from crt.kernel.geometry.primitives cimport Bvh
from crt.simd.rows cimport WIDTH

import numpy as np


def bvh_children(Geometry geometry):
    """The children of all nodes, the root's first: their boxes, and how many primitives they hold.

    The shapes are (nodes, WIDTH, 3, 2) and (nodes, WIDTH). A child that is a node holds -1.
    """
    cdef const Bvh* bvh = &geometry.bvh
    cdef const float* node
    cdef uint32_t reference
    cdef int lane, row
    planes, sizes, references = [], [], [NODE]
    for reference in references:
        node = node_at(bvh.nodes, reference)
        for lane in range(WIDTH):
            for row in range(CHILD_ROW):
                planes.append(node[row * WIDTH + lane])
            reference = child_references(node)[lane]
            if reference_kind(reference) == NODE:
                references.append(reference)
                sizes.append(-1)
            else:
                sizes.append(leaf_size(bvh.leaves + leaf_slot(reference)))
    return np.float32(planes).reshape(-1, WIDTH, 3, 2), np.int32(sizes).reshape(-1, WIDTH)
