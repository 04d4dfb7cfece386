"""Builds a binary BVH over boxes, and plans its cheapest collapse into wide nodes.

The plan is the dynamic program of Ylitie, Karras and Laine (2017), section 3.1.
"""
from libc.stdint cimport uint32_t, uint8_t
from libc.stdlib cimport free, malloc

from crt.kernel.bvh.build.aabb cimport Aabb, box_id, copy_box, enclose, half_area
from crt.kernel.bvh.build.sah cimport Bins, Split, find_split, move_left_if, partition
from crt.kernel.bvh.layout cimport NODE
from crt.kernel.geometry.dispatch cimport leaf_capacity
from crt.kernel.geometry.leaf cimport KIND_BITS, KIND_MASK
from crt.kernel.util.interrupts cimport InterruptState, is_interrupted
from crt.kernel.util.math cimport INF
from crt.simd.rows cimport WIDTH, Row, load_row, row_minimum, row_select, splat_row, store_row

cdef enum:
    NODES_PER_BLOCK = 256
    SPLIT_SAMPLES = 64
    # Longer ranges check for Ctrl-C, because overlapping boxes may all land in one bucket.
    INTERRUPTIBLE_COUNT = 16384
    MAX_SAH_DEPTH = 48  # deeper ranges are simply halved, which bounds the depth for any input


cdef struct BinaryNode:
    float low[3]
    uint32_t first  # the range of boxes beneath
    float negated_high[3]
    uint32_t count
    BinaryNode* children  # two, or NULL
    uint8_t code  # the axis of its split above KIND_BITS, and its kind below
    uint8_t left_lanes[WIDTH - 1]  # of i + 2 lanes, the left child's share; 0 to stay whole


cdef struct NodeBlock:
    NodeBlock* previous
    BinaryNode binaries[NODES_PER_BLOCK]


cdef struct Subtree:
    BinaryNode root
    float costs[WIDTH]  # the least cost of the subtree when it may take i + 1 lanes of a node
    NodeBlock* block
    int node_count
    bint failed  # out of memory


cdef struct SahBuilder:
    Aabb* boxes
    Subtree* subtree
    const Subtree* subtrees  # if given, each box stands for the subtree that its id names
    int per_leaf
    bint split_leaves  # whether to consider splitting a range that would fit in one leaf
    bint sampled  # whether a sample of a long range may choose its split; boxes must be alike
    InterruptState* interrupts  # NULL when joining subtrees
    Bins bins


cdef inline int kind_of(const BinaryNode* binary) noexcept nogil:
    """The kind of leaf that a binary node becomes when it gets one lane, or else NODE."""
    return binary.code & KIND_MASK


cdef inline BinaryNode* new_pair(Subtree* subtree) noexcept nogil:
    """Memory for two children, or NULL if there is none left."""
    cdef NodeBlock* block
    if subtree.node_count % NODES_PER_BLOCK == 0:
        block = <NodeBlock*>malloc(sizeof(NodeBlock))
        if block == NULL:
            subtree.failed = True
            return NULL
        block.previous = subtree.block
        subtree.block = block
    subtree.node_count += 2
    return subtree.block.binaries + (subtree.node_count - 2) % NODES_PER_BLOCK


cdef inline void free_subtree(Subtree* subtree) noexcept nogil:
    cdef NodeBlock* block
    while subtree.block != NULL:
        block = subtree.block
        subtree.block = block.previous
        free(block)


cdef inline float leaf_cost(int count) noexcept nogil:
    """The cost of a leaf, in visits to a node. Tuned on the cornell and weekend benchmarks."""
    return <float>0.6 + <float>1.2 / WIDTH * count


cdef inline bint one_kind(const Aabb* boxes, int count) noexcept nogil:
    cdef int i, alike = 0
    for i in range(count):
        alike += boxes[i].kind == boxes[0].kind
    return alike == count


cdef inline int split_range(
    SahBuilder* builder, Split* split, Aabb* boxes, int count, int depth
) noexcept nogil:
    """Split a range in two, and return the size of the left part, which comes first.

    `split` gets the boxes of both parts. A short range of mixed kinds is split by kind.
    """
    cdef int i, left_count = 0
    # An odd stride is less likely to fall into step with the rows of a lattice.
    cdef int stride = ((count // SPLIT_SAMPLES) | 1) if builder.sampled else 1
    cdef float kind = boxes[0].kind
    if count <= 2 * WIDTH and builder.subtrees == NULL and not one_kind(boxes, count):
        for i in range(count):
            left_count = move_left_if(boxes, i, left_count, boxes[i].kind == kind)
        split.axis = 0
    else:
        split.axis = -1
        if depth < MAX_SAH_DEPTH:
            find_split(
                split, &builder.bins, boxes, count // stride, stride,
                builder.per_leaf if stride == 1 else 1,
            )
        if split.axis < 0:
            split.axis = 0
            left_count = count // 2
        else:
            left_count = partition(split, boxes, count)
            if stride == 1:
                return left_count
    enclose(&split.left, boxes, left_count)
    enclose(&split.right, boxes + left_count, count - left_count)
    return left_count


cdef inline void plan_collapse(
    BinaryNode* binary, const float* left, const float* right, float as_leaf, float* costs
) noexcept nogil:
    """Find a binary node's least cost for each number of lanes that it may take in a wide node.

    `left` and `right` are its children's costs. WIDTH infinities must come before `right`.
    """
    cdef Row best = splat_row(INF), share = splat_row(1), trial
    cdef float[WIDTH] shares
    cdef int i
    for i in range(1, WIDTH):
        trial = load_row(right - i) + left[i - 1]
        share = row_select(trial < best, splat_row(i), share)
        best = row_minimum(trial, best)
    store_row(costs, best)
    store_row(shares, share)
    cdef float whole = costs[WIDTH - 1] + half_area(<Aabb*>binary)
    if whole < as_leaf:
        binary.code &= ~KIND_MASK
    costs[0] = whole = min(whole, as_leaf)
    for i in range(1, WIDTH - 1):
        binary.left_lanes[i - 1] = <int>shares[i] * (costs[i] < whole)
        costs[i] = min(costs[i], whole)
    binary.left_lanes[WIDTH - 2] = <int>shares[WIDTH - 1]


cdef inline void build_binary_node(
    SahBuilder* builder, BinaryNode* binary, const Aabb* box, int first, int count, int depth,
    float* costs,
) noexcept nogil:
    """Build the subtree over `count` boxes from `first`, and set its cost for each lane count."""
    cdef Aabb* boxes = builder.boxes + first
    cdef float as_leaf = INF
    if builder.subtrees != NULL and count == 1:
        binary[0] = builder.subtrees[box_id(boxes)].root
        store_row(costs, load_row(builder.subtrees[box_id(boxes)].costs))
        return
    copy_box(<Aabb*>binary, box)
    binary.first = first
    binary.count = count
    binary.children = NULL
    binary.code = NODE
    if (
        builder.subtrees == NULL
        and count <= leaf_capacity(<int>boxes[0].kind)
        and one_kind(boxes, count)
    ):
        binary.code = <int>boxes[0].kind
        as_leaf = half_area(box) * leaf_cost(count)
    store_row(costs, splat_row(as_leaf))
    if binary.code != NODE and (count == 1 or not builder.split_leaves):
        return
    if count > INTERRUPTIBLE_COUNT and builder.interrupts and is_interrupted(builder.interrupts):
        return
    binary.children = new_pair(builder.subtree)
    if binary.children == NULL:
        return

    cdef Split split
    cdef float[WIDTH] left
    cdef float[2 * WIDTH] right
    cdef int left_count = split_range(builder, &split, boxes, count, depth)
    binary.code |= split.axis << KIND_BITS
    store_row(right, splat_row(INF))
    build_binary_node(builder, binary.children, &split.left, first, left_count, depth + 1, left)
    build_binary_node(
        builder, binary.children + 1, &split.right,
        first + left_count, count - left_count, depth + 1, right + WIDTH,
    )
    plan_collapse(binary, left, right + WIDTH, as_leaf, costs)


cdef inline void build_subtree(SahBuilder* builder, int first, int count) noexcept nogil:
    cdef Aabb box
    enclose(&box, builder.boxes + first, count)
    build_binary_node(builder, &builder.subtree.root, &box, first, count, 0, builder.subtree.costs)
