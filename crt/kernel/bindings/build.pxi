# Builds a BVH's nodes and leaves in parallel. The result does not depend on the thread count.
from libc.stdint cimport uint32_t
from libc.string cimport memset

from crt.kernel.bvh.build.aabb cimport ID_MARK, Aabb, copy_box
from crt.kernel.bvh.build.binary cimport (
    BinaryNode, SahBuilder, Subtree, build_subtree, free_subtree, kind_of,
)
from crt.kernel.bvh.build.collapse cimport WideNode, collapse, write_node
from crt.kernel.bvh.build.leaves cimport clear_leaf, drop_repeats, write_leaf
from crt.kernel.bvh.build.top_split cimport OVERSIZED, SKIPPED
from crt.kernel.bvh.layout cimport (
    EMPTY_LEAF, NODE, NODE_SIZE, leaf_slot, next_leaf_slot, reference_kind,
)
from crt.kernel.geometry.cuts cimport cuts_size, place_cuts
from crt.kernel.geometry.dispatch cimport leaf_rows, write_primitive
from crt.kernel.geometry.leaf cimport KIND_BITS, MAX_LEAF_ROWS, NOTHING, id_at, write_id_and_tag
from crt.kernel.geometry.primitives cimport Bvh, Cuts, PrimitiveArray, array_of
from crt.kernel.geometry.quadric cimport quadric_slot
from crt.kernel.records cimport INSTANCE, QUADRIC, SPHERE, PrimitiveKind
from crt.kernel.util.interrupts cimport InterruptState
from crt.kernel.util.math cimport ceil_div, has_bit
from crt.simd.rows cimport WIDTH

cdef enum:
    SPLIT_LEAVES_BELOW = 2048  # so few primitives are worth splitting into part-filled leaves
    NODES_PER_TASK = 64


cdef struct Run:
    uint32_t first, count


cdef union Child:
    const BinaryNode* binary  # NULL after a node's last
    Run ids  # once the node is written


cdef struct NodePlan:
    # A wide node before it is written.
    const BinaryNode* source
    Child children[WIDTH]
    uint32_t references[WIDTH]


cdef struct Build:
    Bvh* bvh
    Buckets buckets
    uint32_t* ids  # the boxes' marked ids, which are all that the leaves need of them
    Subtree* subtrees  # one for each bucket, then the top
    NodePlan* plans
    Py_ssize_t first_plan, plan_count
    uint32_t* slots  # gets a slot of each primitive, unless it is NULL; any copy will do
    InterruptState* interrupts


cdef void subtree_task(void* context, Py_ssize_t bucket, int _thread) noexcept nogil:
    """Build the binary BVH of one bucket."""
    cdef Build* build = <Build*>context
    cdef SahBuilder builder
    cdef uint32_t first = build.buckets.starts[bucket], i
    cdef uint32_t count = build.buckets.starts[bucket + 1] - first
    builder.boxes = build.buckets.boxes
    builder.subtree = build.subtrees + bucket
    builder.subtrees = NULL
    builder.interrupts = build.interrupts
    builder.sampled = build.buckets.box_count > ONE_BUCKET and bucket != OVERSIZED
    builder.split_leaves = build.buckets.box_count <= SPLIT_LEAVES_BELOW
    builder.per_leaf = 1 if builder.split_leaves or has_bit(build.bvh.kinds, INSTANCE) else WIDTH
    if count and bucket != SKIPPED:
        build_subtree(&builder, first, count)
    for i in range(first, first + count):
        build.ids[i] = build.buckets.boxes[i].marked_id


cdef const BinaryNode* join_subtrees(Build* build, list memory) except? NULL:
    """Build the top of the binary BVH over the buckets. Returns its root, or NULL if it is empty.
    """
    cdef SahBuilder builder
    cdef int bucket, count = 0
    builder.boxes = <Aabb*>allocate(memory, build.buckets.count * sizeof(Aabb))
    builder.subtree = build.subtrees + build.buckets.count
    builder.subtrees = build.subtrees
    builder.interrupts = NULL
    builder.per_leaf = 1
    builder.sampled = builder.split_leaves = False
    for bucket in range(build.buckets.count):
        if build.subtrees[bucket].root.count:
            copy_box(builder.boxes + count, <Aabb*>&build.subtrees[bucket].root)
            builder.boxes[count].marked_id = bucket | ID_MARK
            builder.boxes[count].kind = 0
            count += 1
    if count:
        build_subtree(&builder, 0, count)
    for bucket in range(build.buckets.count + 1):
        if build.subtrees[bucket].failed:
            raise MemoryError("no memory left to build the scene")
    return &builder.subtree.root if count else NULL


cdef void plan_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    """Find some wide nodes' children. Their references get a kind, but as yet no position."""
    cdef Build* build = <Build*>context
    cdef Py_ssize_t first = build.first_plan + index * NODES_PER_TASK, node
    cdef WideNode children
    cdef NodePlan* plan
    cdef int lane
    for node in range(first, min(first + NODES_PER_TASK, build.plan_count)):
        plan = build.plans + node
        collapse(&children, plan.source)
        for lane in range(WIDTH):
            plan.children[lane].binary = NULL
            plan.references[lane] = EMPTY_LEAF
        for lane in range(children.count):
            plan.children[lane].binary = children.binaries[lane]
            plan.references[lane] = kind_of(children.binaries[lane])


cdef size_t plan_nodes(Build* build, const BinaryNode* root, list memory, int threads) except 0:
    """Number the nodes and leaves, one level at a time. Returns the leaves' size in floats."""
    cdef size_t most = 1, size
    cdef Py_ssize_t node, level_end, tasks
    cdef NodePlan* plan
    cdef int lane, kind
    for lane in range(build.buckets.count + 1):
        most += build.subtrees[lane].node_count // 2
    build.plans = <NodePlan*>allocate(memory, most * sizeof(NodePlan))
    build.plans[0].source = root
    build.first_plan = 0
    build.plan_count = 1
    size = next_leaf_slot(quadric_slot(ceil_div(build.bvh.quadric_count, WIDTH) * WIDTH))
    cdef int depth = 0
    while build.first_plan < build.plan_count:
        level_end = build.plan_count
        tasks = ceil_div(level_end - build.first_plan, NODES_PER_TASK)
        run_parallel(plan_task, build, tasks, threads)
        for node in range(build.first_plan, level_end):
            plan = build.plans + node
            for lane in range(WIDTH):
                if plan.children[lane].binary == NULL:
                    break
                kind = plan.references[lane]
                if kind == NODE:
                    build.plans[build.plan_count].source = plan.children[lane].binary
                    plan.references[lane] = build.plan_count << KIND_BITS
                    build.plan_count += 1
                else:
                    plan.references[lane] |= size
                    size = next_leaf_slot(size + leaf_rows(<PrimitiveKind>kind) * WIDTH)
        build.first_plan = level_end
        depth += 1
    build.bvh.depth = max(build.bvh.depth, depth)
    if size + MAX_LEAF_ROWS * WIDTH >= NOTHING:
        raise ValueError("the scene's shapes are too many or too tangled for one BVH")
    return size


cdef void node_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    """Write some nodes, and keep in their plans all that their leaves need of the binary BVH."""
    cdef Build* build = <Build*>context
    cdef float* nodes = <float*>build.bvh.nodes
    cdef Py_ssize_t first = index * NODES_PER_TASK, node
    cdef WideNode children
    cdef NodePlan* plan
    cdef int lane
    for node in range(first, min(first + NODES_PER_TASK, build.plan_count)):
        plan = build.plans + node
        collapse(&children, plan.source)
        write_node(nodes + node * NODE_SIZE, &children, plan.references)
        for lane in range(children.count):
            plan.children[lane].ids = Run(
                children.binaries[lane].first, children.binaries[lane].count
            )


cdef void leaf_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    """Write the leaves of some nodes."""
    cdef Build* build = <Build*>context
    cdef float* leaves = <float*>build.bvh.leaves
    cdef Py_ssize_t first = index * NODES_PER_TASK, node
    cdef uint32_t reference, slot, i
    cdef Run ids
    cdef int lane
    for node in range(first, min(first + NODES_PER_TASK, build.plan_count)):
        for lane in range(WIDTH):
            reference = build.plans[node].references[lane]
            if reference_kind(reference) == NODE or reference == EMPTY_LEAF:
                continue
            slot = leaf_slot(reference)
            ids = build.plans[node].children[lane].ids
            if build.bvh.has_duplicates:
                ids.count = drop_repeats(build.ids + ids.first, ids.count)
            write_leaf(
                build.bvh, leaves + slot, <PrimitiveKind>reference_kind(reference),
                build.ids + ids.first, ids.count
            )
            if build.slots != NULL:
                for i in range(ids.count):
                    build.slots[id_at(leaves, slot + i)] = slot + i


cdef void write_quadrics(Build* build) noexcept nogil:
    """Write the empty leaf and the quadrics, which are the primitives that no bucket took."""
    cdef Bvh* bvh = build.bvh
    cdef float* leaves = <float*>bvh.leaves
    cdef const PrimitiveArray* array
    cdef uint32_t primitive
    cdef int i
    clear_leaf(leaves, SPHERE)
    write_id_and_tag(bvh, bvh.arrays + bvh.array_count, NOTHING, SPHERE, leaves)
    for i in range(bvh.quadric_count):
        if i % WIDTH == 0:
            clear_leaf(leaves + quadric_slot(i), QUADRIC)
        primitive = build.ids[i] ^ ID_MARK
        array = array_of(bvh, primitive)
        write_primitive(QUADRIC, bvh, array, primitive - array.first, leaves + quadric_slot(i))
        if build.slots != NULL:
            build.slots[primitive] = quadric_slot(i)


cdef void build_bvh(Bvh* bvh, uint32_t* slots, list owner, int threads) except *:
    """Build the nodes and leaves of a BVH that has its arrays and its space. `owner` holds them."""
    cdef list memory = [], splitting = [], sorting = []
    cdef Build build
    cdef InterruptState interrupts
    cdef const BinaryNode* root
    cdef size_t size
    cdef int i
    cdef PrimitiveArray* array
    for i in range(bvh.array_count):
        array = <PrimitiveArray*>bvh.arrays + i
        if array.cut_planes.count:
            place_cuts(bvh, array, <Cuts*>allocate(owner, cuts_size(array)))
    memset(&build, 0, sizeof(Build))
    build.bvh = bvh
    build.buckets.bvh = bvh
    build.slots = slots
    build.interrupts = &interrupts
    build.buckets.box_count = bvh.count
    split_primitives(&build.buckets, splitting, threads)
    bvh.has_duplicates = build.buckets.box_count > bvh.count
    if build.buckets.box_count <= ONE_BUCKET:
        threads = 1
    fill_buckets(&build.buckets, sorting, threads)
    splitting.clear()
    build.ids = <uint32_t*>allocate(memory, (build.buckets.box_count + WIDTH) * sizeof(uint32_t))
    bvh.quadric_count = build.buckets.starts[SKIPPED + 1]
    build.subtrees = <Subtree*>allocate(memory, (build.buckets.count + 1) * sizeof(Subtree))
    memset(build.subtrees, 0, (build.buckets.count + 1) * sizeof(Subtree))
    try:
        run_parallel(subtree_task, &build, build.buckets.count, threads, &interrupts)
        sorting.clear()  # before the leaves take as much again
        root = join_subtrees(&build, memory)
        size = plan_nodes(&build, root, memory, threads)
        bvh.nodes = <float*>allocate(owner, build.plan_count * NODE_SIZE * 4)
        run_parallel(node_task, &build, ceil_div(build.plan_count, NODES_PER_TASK), threads)
        if root != NULL:
            for i in range(3):
                bvh.low[i] = root.low[i]
                bvh.high[i] = -root.negated_high[i]
    finally:
        for i in range(build.buckets.count + 1):
            free_subtree(build.subtrees + i)
    bvh.leaves = <float*>allocate(owner, (size + MAX_LEAF_ROWS * WIDTH) * 4)
    memset(<float*>bvh.leaves + size, 0, MAX_LEAF_ROWS * WIDTH * 4)
    bvh.large = size * sizeof(float) > (1 << 20)
    write_quadrics(&build)
    run_parallel(leaf_task, &build, ceil_div(build.plan_count, NODES_PER_TASK), threads)
