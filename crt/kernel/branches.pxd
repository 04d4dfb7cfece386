"""Builds a binary tree over boxes, and plans its cheapest collapse into wide nodes.

The plan is the dynamic program of Ylitie, Karras and Laine (2017), section 3.1.
"""
from libc.stdlib cimport free, malloc
from libc.stdint cimport uint32_t, uint8_t

from crt.kernel.boxes cimport (
    Bins, Box, Cut, apply_cut, box_id, copy_box, enclose, find_cut, half_area, move_left_if,
)
from crt.kernel.maths cimport INF
from crt.kernel.model cimport KIND_BITS, KIND_MASK, NODE, leaf_capacity
from crt.kernel.watch cimport Watch, is_interrupted
from crt.simd.rows cimport WIDTH, Row, load_row, row_minimum, row_select, splat_row, store_row

cdef enum:
    SLAB_BRANCHES = 256
    CUT_SAMPLES = 64
    WATCHED_RANGE = 16384  # longer ones look for Ctrl-C: overlapping boxes may all share a bucket
    DEEPEST_CUT = 48  # below this, ranges are halved, which bounds the depth for any input


cdef struct Branch:
    float low[3]
    uint32_t first  # the range of boxes beneath
    float negated_high[3]
    uint32_t count
    Branch* children  # two, or NULL
    uint8_t code  # the axis of its cut << KIND_BITS | its kind
    uint8_t left_lanes[WIDTH - 1]  # given i + 2 lanes, the left child's share; 0 to keep whole


cdef struct Slab:
    Slab* previous
    Branch branches[SLAB_BRANCHES]


cdef struct Subtree:
    Branch root
    float costs[WIDTH]  # the least cost of the subtree when it may take i + 1 lanes of a node
    Slab* slab
    int branch_count
    bint failed  # out of memory


cdef struct Grower:
    Box* boxes
    Subtree* subtree
    const Subtree* grafts  # if given, each box stands for the subtree that its id names
    int per_leaf
    bint thorough  # also weigh splitting what would fit in one leaf
    bint hasty  # the boxes are of like size, so a sample of a long range can choose its cut
    Watch* watch  # NULL for grafts
    Bins bins


cdef inline int kind_of(const Branch* branch) noexcept nogil:
    """Of the leaf that it becomes when given one lane, or else NODE."""
    return branch.code & KIND_MASK


cdef inline Branch* new_pair(Subtree* subtree) noexcept nogil:
    cdef Slab* slab
    if subtree.branch_count % SLAB_BRANCHES == 0:
        slab = <Slab*>malloc(sizeof(Slab))
        if slab == NULL:
            subtree.failed = True
            return NULL
        slab.previous = subtree.slab
        subtree.slab = slab
    subtree.branch_count += 2
    return subtree.slab.branches + (subtree.branch_count - 2) % SLAB_BRANCHES


cdef inline void free_subtree(Subtree* subtree) noexcept nogil:
    cdef Slab* slab
    while subtree.slab != NULL:
        slab = subtree.slab
        subtree.slab = slab.previous
        free(slab)


cdef inline float leaf_cost(int count) noexcept nogil:
    """In visits to a node. Tuned on the cornell and weekend benchmarks."""
    return <float>0.6 + <float>1.2 / WIDTH * count


cdef inline bint one_kind(const Box* boxes, int count) noexcept nogil:
    cdef int i, alike = 0
    for i in range(count):
        alike += boxes[i].kind == boxes[0].kind
    return alike == count


cdef inline int divide(Grower* grower, Cut* cut, Box* boxes, int count, int depth) noexcept nogil:
    """Put a range's left part first, describe both parts in `cut` and return the left's size."""
    cdef int i, left_count = 0
    cdef int stride = count // CUT_SAMPLES | 1 if grower.hasty else 1  # odd, against lattices
    cdef float kind = boxes[0].kind
    if count <= 2 * WIDTH and grower.grafts == NULL and not one_kind(boxes, count):
        for i in range(count):
            left_count = move_left_if(boxes, i, left_count, boxes[i].kind == kind)
        cut.axis = 0
    else:
        cut.axis = -1
        if depth < DEEPEST_CUT:
            find_cut(
                cut, &grower.bins, boxes, count // stride, stride,
                grower.per_leaf if stride == 1 else 1,
            )
        if cut.axis < 0:
            cut.axis = 0
            left_count = count // 2
        else:
            left_count = apply_cut(cut, boxes, count)
            if stride == 1:
                return left_count
    enclose(&cut.left, boxes, left_count)
    enclose(&cut.right, boxes + left_count, count - left_count)
    return left_count


cdef inline void plan_collapse(
    Branch* branch, const float* left, const float* right, float as_leaf, float* costs
) noexcept nogil:
    """Find the branch's cost for each number of lanes. `right` follows WIDTH infinities."""
    cdef Row best = splat_row(INF), share = splat_row(1), trial
    cdef float[WIDTH] shares
    cdef int i
    for i in range(1, WIDTH):
        trial = load_row(right - i) + left[i - 1]
        share = row_select(trial < best, splat_row(i), share)
        best = row_minimum(trial, best)
    store_row(costs, best)
    store_row(shares, share)
    cdef float whole = costs[WIDTH - 1] + half_area(<Box*>branch)
    if whole < as_leaf:
        branch.code &= ~KIND_MASK
    costs[0] = whole = min(whole, as_leaf)
    for i in range(1, WIDTH - 1):
        branch.left_lanes[i - 1] = <int>shares[i] * (costs[i] < whole)
        costs[i] = min(costs[i], whole)
    branch.left_lanes[WIDTH - 2] = <int>shares[WIDTH - 1]


cdef inline void grow(
    Grower* grower, Branch* branch, const Box* box, int first, int count, int depth, float* costs
) noexcept nogil:
    cdef Box* boxes = grower.boxes + first
    cdef float as_leaf = INF
    if grower.grafts != NULL and count == 1:
        branch[0] = grower.grafts[box_id(boxes)].root
        store_row(costs, load_row(grower.grafts[box_id(boxes)].costs))
        return
    copy_box(<Box*>branch, box)
    branch.first = first
    branch.count = count
    branch.children = NULL
    branch.code = NODE
    if (
        grower.grafts == NULL
        and count <= leaf_capacity(<int>boxes[0].kind)
        and one_kind(boxes, count)
    ):
        branch.code = <int>boxes[0].kind
        as_leaf = half_area(box) * leaf_cost(count)
    store_row(costs, splat_row(as_leaf))
    if branch.code != NODE and (count == 1 or not grower.thorough):
        return
    if count > WATCHED_RANGE and grower.watch != NULL and is_interrupted(grower.watch):
        return
    branch.children = new_pair(grower.subtree)
    if branch.children == NULL:
        return

    cdef Cut cut
    cdef float[WIDTH] left
    cdef float[2 * WIDTH] right
    cdef int left_count = divide(grower, &cut, boxes, count, depth)
    branch.code |= cut.axis << KIND_BITS
    store_row(right, splat_row(INF))
    grow(grower, branch.children, &cut.left, first, left_count, depth + 1, left)
    grow(
        grower, branch.children + 1, &cut.right,
        first + left_count, count - left_count, depth + 1, right + WIDTH,
    )
    plan_collapse(branch, left, right + WIDTH, as_leaf, costs)


cdef inline void grow_subtree(Grower* grower, int first, int count) noexcept nogil:
    cdef Box box
    enclose(&box, grower.boxes + first, count)
    grow(grower, &grower.subtree.root, &box, first, count, 0, grower.subtree.costs)
