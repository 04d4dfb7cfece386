# Builds a tree's nodes and leaves in parallel. The result does not depend on the thread count.
from libc.string cimport memset
from libc.stdint cimport uint16_t, uint32_t

from crt.kernel.boxes cimport ID_MARK, Box, copy_box
from crt.kernel.branches cimport Branch, Grower, Subtree, free_subtree, grow_subtree
from crt.kernel.buckets cimport (
    SIFTED_AT_ONCE, SKIPPED, SPECIAL_BUCKETS, Sieve, SieveMaker, make_sieve, sift,
)
from crt.kernel.elements cimport part_of
from crt.kernel.leaves cimport bound_elements, clear_leaf, put_names, write_ground, write_leaf
from crt.kernel.maths cimport INF, blocks
from crt.kernel.model cimport (
    EMPTY_LEAF, GROUND, INSTANCE, KIND_BITS, MOST_LEAF_ROWS, NODE, NODE_SIZE, NOTHING, SPHERE, Part,
    Tree, ground_slot, id_at, leaf_rows, leaf_slot,
)
from crt.kernel.nodes cimport Children, open_node, write_node
from crt.values.lanes cimport LANES

cdef enum:
    ONE_BUCKET = 8192  # so few elements are built by one thread
    THOROUGH = 2048  # so few are worth splitting into part-filled leaves
    MOST_CHUNKS = 256
    MOST_SAMPLES = 65536
    ELEMENTS_PER_SAMPLE = 128
    NODES_PER_TASK = 64


cdef struct Plan:
    # A wide node before it is written.
    const Branch* source
    const Branch* branches[LANES]  # its children, then NULL
    uint32_t references[LANES]


cdef struct Build:
    Tree* tree
    Box* boxes
    uint32_t* ids  # the boxes' marked ids, which are all that the leaves need of them
    bint out_of_range
    # Dealing into buckets.
    const Sieve* sieves
    uint16_t* bucket_of
    uint32_t* places  # for each chunk and bucket: a count, then where its boxes go
    uint32_t* bucket_starts
    Py_ssize_t chunk_size
    int bucket_count
    Subtree* subtrees  # one for each bucket, then the top
    # Collapsing.
    Plan* plans
    Py_ssize_t first_plan, plan_count
    uint32_t* slots  # if given, gets each element's slot


cdef void deal_chunk(Build* build, Py_ssize_t chunk, bint counting) noexcept nogil:
    cdef Box[SIFTED_AT_ONCE] boxes
    cdef uint32_t[SIFTED_AT_ONCE] buckets
    cdef uint32_t* places = build.places + chunk * build.bucket_count
    cdef Py_ssize_t first = chunk * build.chunk_size
    cdef Py_ssize_t end = min(first + build.chunk_size, <Py_ssize_t>build.tree.count)
    cdef int i, count, bucket
    while first < end:
        count = min(end - first, <Py_ssize_t>SIFTED_AT_ONCE)
        if not bound_elements(build.tree, first, count, boxes):
            build.out_of_range = True
        if counting:
            sift(build.sieves, boxes, count, buckets)
            for i in range(count):
                build.bucket_of[first + i] = buckets[i]
                places[buckets[i]] += 1
        else:
            for i in range(count):
                bucket = build.bucket_of[first + i]
                copy_box(build.boxes + places[bucket], boxes + i)
                places[bucket] += 1
        first += count


cdef void count_task(void* build, Py_ssize_t chunk, int _thread) noexcept nogil:
    deal_chunk(<Build*>build, chunk, True)


cdef void deal_task(void* build, Py_ssize_t chunk, int _thread) noexcept nogil:
    deal_chunk(<Build*>build, chunk, False)


cdef void choose_sieves(Build* build, list memory) except *:
    cdef uint32_t count = build.tree.count
    cdef int wanted = 0, kept = 0, i
    if count > ONE_BUCKET:
        wanted = min(count // ELEMENTS_PER_SAMPLE, <uint32_t>MOST_SAMPLES - 8)
    cdef SieveMaker maker
    cdef Box* samples = build.boxes
    cdef uint32_t stride = count // max(wanted, 1)
    maker.sieves = <Sieve*>allocate(memory, (2 * wanted + 1) * sizeof(Sieve))
    maker.sieve_count = 1
    maker.bucket_count = SPECIAL_BUCKETS
    with nogil:
        for i in range(wanted):
            # Jittered, or a lattice's rows would alias with the stride.
            bound_elements(build.tree, i * stride + (i * 0x9e3779b9u >> 8) % stride, 1, samples + kept)
            kept += samples[kept].low[0] < INF
        make_sieve(&maker, 0, samples, kept, 0)
    if kept == 0:
        maker.sieves[0].largest_area = INF
    build.sieves = maker.sieves
    build.bucket_count = maker.bucket_count


cdef void fill_buckets(Build* build, list memory, int threads) except *:
    cdef uint32_t count = build.tree.count, start = 0, size
    cdef Py_ssize_t chunk, chunks
    cdef int bucket
    build.boxes = <Box*>allocate(memory, count * sizeof(Box))
    choose_sieves(build, memory)
    build.chunk_size = max(blocks(count, MOST_CHUNKS), <Py_ssize_t>ONE_BUCKET)
    chunks = blocks(count, build.chunk_size)
    build.bucket_of = <uint16_t*>allocate(memory, count * sizeof(uint16_t))
    build.places = <uint32_t*>allocate(memory, ((chunks + 1) * build.bucket_count + 1) * 4)
    build.bucket_starts = build.places + chunks * build.bucket_count
    memset(build.places, 0, chunks * build.bucket_count * 4)
    run_parallel(count_task, build, chunks, threads)
    if build.out_of_range:
        raise ValueError(
            "some shapes lie over a trillion times as far out as most of the scene, which "
            "float32 cannot span; remove stray points, such as placeholders for missing values"
        )
    for bucket in range(build.bucket_count):
        build.bucket_starts[bucket] = start
        for chunk in range(chunks):
            size = build.places[chunk * build.bucket_count + bucket]
            build.places[chunk * build.bucket_count + bucket] = start
            start += size
    build.bucket_starts[build.bucket_count] = start
    run_parallel(deal_task, build, chunks, threads)


cdef void grow_task(void* context, Py_ssize_t bucket, int _thread) noexcept nogil:
    cdef Build* build = <Build*>context
    cdef Grower grower
    cdef uint32_t first = build.bucket_starts[bucket], i
    cdef uint32_t count = build.bucket_starts[bucket + 1] - first
    grower.boxes = build.boxes
    grower.subtree = build.subtrees + bucket
    grower.grafts = NULL
    grower.thorough = build.tree.count <= THOROUGH
    grower.per_leaf = 1 if grower.thorough or build.tree.kinds >> INSTANCE & 1 else <int>LANES
    if count and bucket != SKIPPED:
        grow_subtree(&grower, first, count)
    for i in range(first, first + count):
        build.ids[i] = build.boxes[i].marked_id


cdef const Branch* join_subtrees(Build* build, list memory) except? NULL:
    """The root, or NULL for an empty tree."""
    cdef Grower grower
    cdef int bucket, count = 0
    grower.boxes = <Box*>allocate(memory, build.bucket_count * sizeof(Box))
    grower.subtree = build.subtrees + build.bucket_count
    grower.grafts = build.subtrees
    grower.per_leaf = 1
    for bucket in range(build.bucket_count):
        if build.subtrees[bucket].root.count:
            copy_box(grower.boxes + count, <Box*>&build.subtrees[bucket].root)
            grower.boxes[count].marked_id = bucket | ID_MARK
            grower.boxes[count].kind = 0
            count += 1
    if count:
        grow_subtree(&grower, 0, count)
    for bucket in range(build.bucket_count + 1):
        if build.subtrees[bucket].failed:
            raise MemoryError("no memory left to build the scene")
    return &grower.subtree.root if count else NULL


cdef void plan_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    """Find some nodes' children. Their references get a kind, and as yet no place."""
    cdef Build* build = <Build*>context
    cdef Py_ssize_t first = build.first_plan + index * NODES_PER_TASK, node
    cdef Children children
    cdef int lane
    for node in range(first, min(first + NODES_PER_TASK, build.plan_count)):
        open_node(&children, build.plans[node].source)
        for lane in range(LANES):
            build.plans[node].branches[lane] = children.branches[lane] if lane < children.count else NULL
            build.plans[node].references[lane] = (
                children.branches[lane].kind if lane < children.count else EMPTY_LEAF
            )


cdef size_t plan_nodes(Build* build, const Branch* root, list memory, int threads) except 0:
    """Number the nodes and leaves, a level at a time. Returns the leaves' rows."""
    cdef size_t most = 1, rows = ground_slot(build.tree.ground_count + LANES - 1) // LANES
    cdef Py_ssize_t node, level_end
    cdef Plan* plan
    cdef int lane, kind
    for lane in range(build.bucket_count + 1):
        most += build.subtrees[lane].branch_count // 2
    build.plans = <Plan*>allocate(memory, most * sizeof(Plan))
    build.plans[0].source = root
    build.first_plan = 0
    build.plan_count = 1
    cdef int depth = 0
    while build.first_plan < build.plan_count:
        level_end = build.plan_count
        run_parallel(plan_task, build, blocks(level_end - build.first_plan, NODES_PER_TASK), threads)
        for node in range(build.first_plan, level_end):
            plan = build.plans + node
            for lane in range(LANES):
                if plan.branches[lane] == NULL:
                    break
                kind = plan.references[lane]
                if kind == NODE:
                    build.plans[build.plan_count].source = plan.branches[lane]
                    plan.references[lane] = build.plan_count << KIND_BITS
                    build.plan_count += 1
                else:
                    plan.references[lane] |= rows << KIND_BITS
                    rows += leaf_rows(kind)
        build.first_plan = level_end
        depth += 1
    build.tree.depth = max(build.tree.depth, depth)
    if rows + MOST_LEAF_ROWS >= 1 << 32 - KIND_BITS:
        raise ValueError("the scene's shapes are too many or too tangled for one tree")
    return rows


cdef void write_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef Build* build = <Build*>context
    cdef float* leaves = <float*>build.tree.leaves
    cdef Py_ssize_t first = index * NODES_PER_TASK, node
    cdef const Branch* branch
    cdef Children children
    cdef uint32_t slot
    cdef int lane, i
    for node in range(first, min(first + NODES_PER_TASK, build.plan_count)):
        open_node(&children, build.plans[node].source)
        write_node(<float*>build.tree.nodes + node * NODE_SIZE, &children, build.plans[node].references)
        for lane in range(children.count):
            branch = children.branches[lane]
            if branch.kind == NODE:
                continue
            slot = leaf_slot(build.plans[node].references[lane])
            write_leaf(build.tree, leaves + slot, branch.kind, build.ids + branch.first, branch.count)
            for i in range(branch.count if build.slots != NULL else 0):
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
        if i % LANES == 0:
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
    cdef const Branch* root
    cdef size_t rows
    cdef int i
    memset(&build, 0, sizeof(Build))
    build.tree = tree
    build.slots = slots
    if tree.count <= ONE_BUCKET:
        threads = 1
    fill_buckets(&build, sorting, threads)
    build.ids = <uint32_t*>allocate(memory, (tree.count + LANES) * sizeof(uint32_t))
    tree.ground_count = build.bucket_starts[SKIPPED + 1]
    build.subtrees = <Subtree*>allocate(memory, (build.bucket_count + 1) * sizeof(Subtree))
    memset(build.subtrees, 0, (build.bucket_count + 1) * sizeof(Subtree))
    try:
        run_parallel(grow_task, &build, build.bucket_count, threads)
        sorting.clear()  # before the leaves take as much again
        root = join_subtrees(&build, memory)
        rows = plan_nodes(&build, root, memory, threads)
        tree.nodes = <float*>allocate(owner, build.plan_count * NODE_SIZE * 4)
        tree.leaves = <float*>allocate(owner, (rows + MOST_LEAF_ROWS) * LANES * 4)
        memset(<float*>tree.leaves + rows * LANES, 0, MOST_LEAF_ROWS * LANES * 4)
        tree.large = rows * LANES * 4 > 1 << 20
        write_grounds(&build)
        run_parallel(write_task, &build, blocks(build.plan_count, NODES_PER_TASK), threads)
        for i in range(3 if root != NULL else 0):
            tree.low[i] = root.low[i]
            tree.high[i] = -root.negated_high[i]
    finally:
        for i in range(build.bucket_count + 1):
            free_subtree(build.subtrees + i)
