# Builds a tree's nodes and leaves in parallel. The result does not depend on the thread count.
from libc.string cimport memset
from libc.stdint cimport uint32_t

from crt.kernel.boxes cimport ID_MARK, Box, copy_box
from crt.kernel.branches cimport Branch, Grower, Subtree, free_subtree, grow_subtree, kind_of
from crt.kernel.buckets cimport OVERSIZED, SKIPPED
from crt.kernel.elements cimport part_of
from crt.kernel.leaves cimport clear_leaf, put_names, write_ground, write_leaf
from crt.kernel.maths cimport blocks
from crt.kernel.model cimport (
    EMPTY_LEAF, GROUND, INSTANCE, KIND_BITS, KIND_MASK, MOST_LEAF_ROWS, NODE, NODE_SIZE, NOTHING,
    SPHERE, Part, Tree, ground_slot, id_at, leaf_rows, leaf_slot, next_leaf_slot,
)
from crt.kernel.nodes cimport Children, open_node, write_node
from crt.kernel.watch cimport Watch
from crt.simd.rows cimport WIDTH

cdef enum:
    THOROUGH = 2048  # so few elements are worth splitting into part-filled leaves
    NODES_PER_TASK = 64


cdef struct Run:
    uint32_t first, count


cdef union Child:
    const Branch* branch  # NULL after a node's last
    Run ids  # once the node is written


cdef struct Plan:
    # A wide node before it is written.
    const Branch* source
    Child children[WIDTH]
    uint32_t references[WIDTH]


cdef struct Build:
    Tree* tree
    Buckets buckets
    uint32_t* ids  # the boxes' marked ids, which are all that the leaves need of them
    Subtree* subtrees  # one for each bucket, then the top
    Plan* plans
    Py_ssize_t first_plan, plan_count
    uint32_t* slots  # if given, gets each element's slot
    Watch* watch


cdef void grow_task(void* context, Py_ssize_t bucket, int _thread) noexcept nogil:
    cdef Build* build = <Build*>context
    cdef Grower grower
    cdef uint32_t first = build.buckets.starts[bucket], i
    cdef uint32_t count = build.buckets.starts[bucket + 1] - first
    grower.boxes = build.buckets.boxes
    grower.subtree = build.subtrees + bucket
    grower.grafts = NULL
    grower.watch = build.watch
    grower.hasty = build.tree.count > ONE_BUCKET and bucket != OVERSIZED
    grower.thorough = build.tree.count <= THOROUGH
    grower.per_leaf = 1 if grower.thorough or build.tree.kinds >> INSTANCE & 1 else <int>WIDTH
    if count and bucket != SKIPPED:
        grow_subtree(&grower, first, count)
    for i in range(first, first + count):
        build.ids[i] = build.buckets.boxes[i].marked_id


cdef const Branch* join_subtrees(Build* build, list memory) except? NULL:
    """The root, or NULL for an empty tree."""
    cdef Grower grower
    cdef int bucket, count = 0
    grower.boxes = <Box*>allocate(memory, build.buckets.count * sizeof(Box))
    grower.subtree = build.subtrees + build.buckets.count
    grower.grafts = build.subtrees
    grower.watch = NULL
    grower.per_leaf = 1
    grower.hasty = grower.thorough = False
    for bucket in range(build.buckets.count):
        if build.subtrees[bucket].root.count:
            copy_box(grower.boxes + count, <Box*>&build.subtrees[bucket].root)
            grower.boxes[count].marked_id = bucket | ID_MARK
            grower.boxes[count].kind = 0
            count += 1
    if count:
        grow_subtree(&grower, 0, count)
    for bucket in range(build.buckets.count + 1):
        if build.subtrees[bucket].failed:
            raise MemoryError("no memory left to build the scene")
    return &grower.subtree.root if count else NULL


cdef void plan_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    """Find some nodes' children. Their references get a kind, and as yet no place."""
    cdef Build* build = <Build*>context
    cdef Py_ssize_t first = build.first_plan + index * NODES_PER_TASK, node
    cdef Children children
    cdef Plan* plan
    cdef int lane
    for node in range(first, min(first + NODES_PER_TASK, build.plan_count)):
        plan = build.plans + node
        open_node(&children, plan.source)
        for lane in range(WIDTH):
            plan.children[lane].branch = NULL
            plan.references[lane] = EMPTY_LEAF
        for lane in range(children.count):
            plan.children[lane].branch = children.branches[lane]
            plan.references[lane] = kind_of(children.branches[lane])


cdef size_t plan_nodes(Build* build, const Branch* root, list memory, int threads) except 0:
    """Number the nodes and leaves, a level at a time. Returns the leaves' floats."""
    cdef size_t most = 1, size
    cdef Py_ssize_t node, level_end, tasks
    cdef Plan* plan
    cdef int lane, kind
    for lane in range(build.buckets.count + 1):
        most += build.subtrees[lane].branch_count // 2
    build.plans = <Plan*>allocate(memory, most * sizeof(Plan))
    build.plans[0].source = root
    build.first_plan = 0
    build.plan_count = 1
    size = next_leaf_slot(ground_slot(blocks(build.tree.ground_count, WIDTH) * WIDTH))
    cdef int depth = 0
    while build.first_plan < build.plan_count:
        level_end = build.plan_count
        tasks = blocks(level_end - build.first_plan, NODES_PER_TASK)
        run_parallel(plan_task, build, tasks, threads)
        for node in range(build.first_plan, level_end):
            plan = build.plans + node
            for lane in range(WIDTH):
                if plan.children[lane].branch == NULL:
                    break
                kind = plan.references[lane]
                if kind == NODE:
                    build.plans[build.plan_count].source = plan.children[lane].branch
                    plan.references[lane] = build.plan_count << KIND_BITS
                    build.plan_count += 1
                else:
                    plan.references[lane] |= size
                    size = next_leaf_slot(size + leaf_rows(kind) * WIDTH)
        build.first_plan = level_end
        depth += 1
    build.tree.depth = max(build.tree.depth, depth)
    if size + MOST_LEAF_ROWS * WIDTH >= NOTHING:
        raise ValueError("the scene's shapes are too many or too tangled for one tree")
    return size


cdef void node_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    """Write some nodes, and leave in their plans all that their leaves need of the branches."""
    cdef Build* build = <Build*>context
    cdef float* nodes = <float*>build.tree.nodes
    cdef Py_ssize_t first = index * NODES_PER_TASK, node
    cdef Children children
    cdef Plan* plan
    cdef int lane
    for node in range(first, min(first + NODES_PER_TASK, build.plan_count)):
        plan = build.plans + node
        open_node(&children, plan.source)
        write_node(nodes + node * NODE_SIZE, &children, plan.references)
        for lane in range(children.count):
            plan.children[lane].ids = Run(
                children.branches[lane].first, children.branches[lane].count
            )


cdef void leaf_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef Build* build = <Build*>context
    cdef float* leaves = <float*>build.tree.leaves
    cdef Py_ssize_t first = index * NODES_PER_TASK, node
    cdef uint32_t reference, slot
    cdef Run ids
    cdef int lane, i
    for node in range(first, min(first + NODES_PER_TASK, build.plan_count)):
        for lane in range(WIDTH):
            reference = build.plans[node].references[lane]
            if reference & KIND_MASK == NODE or reference == EMPTY_LEAF:
                continue
            slot = leaf_slot(reference)
            ids = build.plans[node].children[lane].ids
            write_leaf(
                build.tree, leaves + slot, reference & KIND_MASK, build.ids + ids.first, ids.count
            )
            for i in range(ids.count if build.slots != NULL else 0):
                build.slots[id_at(leaves, slot + i)] = slot + i


cdef void write_grounds(Build* build) noexcept nogil:
    """Write the empty leaf and the grounds, which are the elements that no bucket took."""
    cdef Tree* tree = build.tree
    cdef float* leaves = <float*>tree.leaves
    cdef const Part* part
    cdef uint32_t element
    cdef int i
    clear_leaf(leaves, SPHERE)
    put_names(tree, tree.parts + tree.part_count, NOTHING, SPHERE, leaves)
    for i in range(tree.ground_count):
        if i % WIDTH == 0:
            clear_leaf(leaves + ground_slot(i), GROUND)
        element = build.ids[i] ^ ID_MARK
        part = part_of(tree, element)
        write_ground(tree, part, element - part.first, leaves + ground_slot(i))
        if build.slots != NULL:
            build.slots[element] = ground_slot(i)


cdef void build_tree(Tree* tree, uint32_t* slots, list owner, int threads) except *:
    """Give a tree that has its parts and its space its nodes and leaves, held by `owner`."""
    cdef list memory = [], sorting = []
    cdef Build build
    cdef Watch watch
    cdef const Branch* root
    cdef size_t size
    cdef int i
    memset(&build, 0, sizeof(Build))
    build.tree = tree
    build.buckets.tree = tree
    build.slots = slots
    build.watch = &watch
    if tree.count <= ONE_BUCKET:
        threads = 1
    fill_buckets(&build.buckets, sorting, threads)
    build.ids = <uint32_t*>allocate(memory, (tree.count + WIDTH) * sizeof(uint32_t))
    tree.ground_count = build.buckets.starts[SKIPPED + 1]
    build.subtrees = <Subtree*>allocate(memory, (build.buckets.count + 1) * sizeof(Subtree))
    memset(build.subtrees, 0, (build.buckets.count + 1) * sizeof(Subtree))
    try:
        run_parallel(grow_task, &build, build.buckets.count, threads, &watch)
        sorting.clear()  # before the leaves take as much again
        root = join_subtrees(&build, memory)
        size = plan_nodes(&build, root, memory, threads)
        tree.nodes = <float*>allocate(owner, build.plan_count * NODE_SIZE * 4)
        run_parallel(node_task, &build, blocks(build.plan_count, NODES_PER_TASK), threads)
        for i in range(3 if root != NULL else 0):
            tree.low[i] = root.low[i]
            tree.high[i] = -root.negated_high[i]
    finally:
        for i in range(build.buckets.count + 1):
            free_subtree(build.subtrees + i)
    tree.leaves = <float*>allocate(owner, (size + MOST_LEAF_ROWS * WIDTH) * 4)
    memset(<float*>tree.leaves + size, 0, MOST_LEAF_ROWS * WIDTH * 4)
    tree.large = size * 4 > 1 << 20
    write_grounds(&build)
    run_parallel(leaf_task, &build, blocks(build.plan_count, NODES_PER_TASK), threads)
