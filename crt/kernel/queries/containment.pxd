"""Finds which of a block of points lie inside any object.

A point is tested against the solid primitives whose boxes hold it, and sends one ray through the
triangles.
"""
from libc.stdint cimport int32_t, int8_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memset

from crt.kernel.bvh.layout cimport (
    NODE, box_planes, child_references, leaf_slot, node_at, reference_kind,
)
from crt.kernel.bvh.traverse.single cimport prefetch_floats
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, KIND_BITS, array_at, id_at, tag_at
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.geometry.triangle cimport TRIANGLE_NORMAL
from crt.kernel.queries.pairs cimport (
    ENOUGH_LEAVES, LEAF_LIST_SIZE, LEAVES_AHEAD, NODES_AT_ONCE, Pairs, append_pairs,
    children_of_kind, take_pairs,
)
from crt.kernel.queries.solids cimport inside_leaf, is_row_absent
from crt.kernel.queries.stretched cimport Placement, into_instance, placement_at
from crt.kernel.queries.winding cimport (
    NUDGE_X, NUDGE_Y, AxisRay, EdgeCluster, RayPacket, aim_ray, inside_open_mesh, maybe_crossed,
    signed_crossing,
)
from crt.kernel.records cimport INSTANCE, TRIANGLE
from crt.kernel.util.growable cimport Growable, reserve
from crt.kernel.util.interrupts cimport InterruptState, is_interrupted
from crt.kernel.util.math cimport INF, ceil_div, has_bit, pop_lowest
from crt.kernel.util.points cimport higher, lower, store_vector, widened_floats
from crt.simd.lanes cimport LANES, bits, load
from crt.simd.rows cimport ROWS_AT_ONCE, WIDTH, load_row, row_bits, splat_row
from crt.simd.vector cimport Vector, subtract, vector

cdef extern from "<algorithm>" nogil:
    void sort_keys "std::sort"(uint64_t*, uint64_t*)

cdef enum:
    POINT_BLOCK = 256


cdef struct OpenMesh:
    # Nothing outside its bounding box counts as inside it.
    float low[3]
    float high[3]
    uint32_t mesh, root  # its number, and the root of its clusters


cdef struct Meshes:
    # What inside tests need to know of a BVH's triangles. Those of one object are one mesh.
    const int32_t* mesh_of  # for each array, twice its mesh's number, plus 1 if that is open
    const int8_t* facing  # by id: 1, -1 to turn the triangle over, or 0; NULL where all are 1
    const OpenMesh* open_meshes
    Py_ssize_t open_count
    const EdgeCluster* clusters
    const float* vertices  # along the boundaries' loops
    const Meshes** prototypes  # for each array of instances


cdef struct PointBlock:
    # Points that lie within the box of one BVH, in its space.
    float points[POINT_BLOCK][3]
    uint8_t* answers[POINT_BLOCK]  # each is set to 1 if its point is inside, and else left alone
    int count
    AxisRay rays[POINT_BLOCK]
    uint32_t* node_references  # a stack of pairs, with room for `pair_capacity`
    uint32_t* node_points
    uint32_t leaf_references[LEAF_LIST_SIZE]
    uint32_t leaf_points[LEAF_LIST_SIZE]
    # A crossing is the array's index, the id, and a bit that is set for -1. They are gathered
    # with their points in `found`, and then listed by point.
    Growable found, crossings
    Py_ssize_t found_count
    Py_ssize_t starts[POINT_BLOCK + 2]
    Growable instances  # for each point in an instance's box: the instance's slot, and the point
    Py_ssize_t instance_count
    bint failed  # whether memory ran out


cdef inline void add_point(
    PointBlock* block, const Bvh* bvh, Vector point, uint8_t* answer
) noexcept nogil:
    """Add a point to a block that has room for it, unless it lies outside the BVH."""
    store_vector(block.points[block.count], 1, point)
    block.answers[block.count] = answer
    block.count += in_box(block.points[block.count], &bvh.low[0], &bvh.high[0])


cdef inline bint in_box(const float* point, const float* low, const float* high) noexcept nogil:
    cdef bint inside = True
    cdef int axis
    for axis in range(3):
        inside &= (low[axis] <= point[axis]) & (point[axis] <= high[axis])
    return inside


cdef inline void aim_rays(PointBlock* block, const Bvh* bvh) noexcept nogil:
    """Each vector of rays takes the shortest way out of the BVH from its first point."""
    cdef float shortest, way
    cdef int packet, i, best
    for packet in range(ceil_div(block.count, LANES)):
        shortest, best = INF, 0
        for i in range(6):
            way = block.points[packet * LANES][i // 2]
            way = way - bvh.low[i // 2] if i & 1 else bvh.high[i // 2] - way
            best = i if way < shortest else best
            shortest = min(way, shortest)
        for i in range(packet * LANES, min((packet + 1) * LANES, block.count)):
            aim_ray(&block.rays[i], block.points[i], best // 2, best & 1)


cdef inline uint32_t children_meeting(
    const float* node, const float* low, const float* high
) noexcept nogil:
    cdef uint32_t met = (1 << WIDTH) - 1
    cdef int axis
    for axis in range(3):
        met &= row_bits(
            (load_row(box_planes(node, axis, 0)) <= splat_row(high[axis]))
            & (splat_row(low[axis]) <= load_row(box_planes(node, axis, 1)))
        )
    return met


cdef inline void cross_leaves(PointBlock* block, const Bvh* bvh, int count) noexcept nogil:
    """Record the crossings of the listed pairs, whose leaves all hold triangles."""
    cdef const AxisRay* rays[ROWS_AT_ONCE]
    cdef const float* leaves[ROWS_AT_ONCE]
    cdef uint32_t[LEAF_LIST_SIZE] candidates  # a pair's index above the bits of its columns
    cdef const float* geometry = bvh.leaves + GEOMETRY_ROW * WIDTH
    cdef int group, row, i, sign, candidate_count = 0
    cdef uint32_t crossed, own, slot
    for group in range(ceil_div(count, ROWS_AT_ONCE)):
        for row in range(ROWS_AT_ONCE):
            i = min(group * ROWS_AT_ONCE + row, count - 1)
            rays[row] = &block.rays[block.leaf_points[i]]
            leaves[row] = geometry + leaf_slot(block.leaf_references[i])
            slot = leaf_slot(block.leaf_references[min(i + LEAVES_AHEAD, count - 1)])
            prefetch_floats(bvh.leaves + slot, (GEOMETRY_ROW + TRIANGLE_NORMAL) * WIDTH)
        crossed = maybe_crossed(rays, leaves)
        for row in range(ROWS_AT_ONCE):
            i = group * ROWS_AT_ONCE + row
            own = (crossed >> (row * WIDTH)) & ((1 << WIDTH) - 1)
            candidates[candidate_count] = i << WIDTH | own
            candidate_count += (own != 0) & (i < count)
    if not reserve(&block.found, (block.found_count + (candidate_count + 1) * WIDTH) * 16):
        block.failed = True
        return
    cdef uint64_t* found = <uint64_t*>block.found.data
    for group in range(candidate_count):
        i, own = candidates[group] >> WIDTH, candidates[group] & ((1 << WIDTH) - 1)
        while own:
            slot = leaf_slot(block.leaf_references[i]) + pop_lowest(&own)
            sign = signed_crossing(&block.rays[block.leaf_points[i]], geometry + slot)
            found[2 * block.found_count] = block.leaf_points[i]
            found[2 * block.found_count + 1] = (
                <uint64_t>(tag_at(bvh.leaves, slot) >> KIND_BITS) << 32
                | id_at(bvh.leaves, slot) << 1 | (sign < 0)
            )
            block.found_count += sign != 0


cdef inline void visit_solid(
    PointBlock* block, const Bvh* bvh, uint32_t reference, uint32_t point
) noexcept nogil:
    """Test a point against a leaf of solid primitives, or set it aside for an instance."""
    cdef uint32_t slot = leaf_slot(reference)
    if reference_kind(reference) != INSTANCE:
        if not block.answers[point][0] and inside_leaf(bvh, reference, block.points[point]):
            block.answers[point][0] = True
    elif reserve(&block.instances, (block.instance_count + 1) * 8):
        (<uint64_t*>block.instances.data)[block.instance_count] = <uint64_t>slot << 32 | point
        block.instance_count += 1
    else:
        block.failed = True


cdef inline void walk_pairs(
    PointBlock* block, const Bvh* bvh, InterruptState* interrupts
) noexcept nogil:
    cdef uint32_t[NODES_AT_ONCE] references, points
    cdef bint crossing = has_bit(bvh.kinds, TRIANGLE), mixed = bvh.kinds != 1 << TRIANGLE
    cdef Pairs stack = Pairs(block.node_references, block.node_points, block.count)
    cdef Pairs leaves = Pairs(&block.leaf_references[0], &block.leaf_points[0], 0)
    cdef uint32_t nodes, triangles, met, point, rounds = 0
    cdef const float* node
    cdef int i
    for i in range(block.count):
        stack.references[i], stack.owners[i] = NODE, block.count - 1 - i
    while stack.count and not block.failed:
        rounds += 1
        if rounds % 1024 == 0 and is_interrupted(interrupts):
            return
        for i in range(take_pairs(&stack, bvh, references, points)):
            node, point = node_at(bvh.nodes, references[i]), points[i]
            nodes, triangles = children_of_kind(node, NODE), children_of_kind(node, TRIANGLE)
            met = 0
            if mixed:
                met = children_meeting(node, block.points[point], block.points[point])
                visit_solids(block, bvh, node, point, met & ~nodes & ~triangles)
            if crossing:
                met = children_meeting(node, block.rays[point].low, block.rays[point].high)
            append_pairs(&stack, node, point, met & nodes)
            append_pairs(&leaves, node, point, met & triangles)
        if leaves.count >= ENOUGH_LEAVES or stack.count == 0:
            cross_leaves(block, bvh, leaves.count)
            leaves.count = 0


cdef inline void visit_solids(
    PointBlock* block, const Bvh* bvh, const float* node, uint32_t point, uint32_t children
) noexcept nogil:
    while children:
        visit_solid(block, bvh, child_references(node)[pop_lowest(&children)], point)


cdef inline void list_by_point(PointBlock* block) noexcept nogil:
    """Put each point's crossings together, from `starts[point]` on, in order of id."""
    cdef const uint64_t* found = <uint64_t*>block.found.data
    cdef uint64_t* crossings = <uint64_t*>block.crossings.data
    cdef Py_ssize_t* starts = &block.starts[0]
    cdef Py_ssize_t i
    memset(starts, 0, (block.count + 2) * sizeof(Py_ssize_t))
    for i in range(block.found_count):
        starts[found[2 * i] + 2] += 1
    for i in range(block.count):
        starts[i + 2] += starts[i + 1]
    for i in range(block.found_count):
        crossings[starts[found[2 * i] + 1]] = found[2 * i + 1]
        starts[found[2 * i] + 1] += 1
    for i in range(block.count):
        if starts[i + 1] - starts[i] > 1:
            sort_keys(crossings + starts[i], crossings + starts[i + 1])


cdef inline int crossing_sum(
    const Meshes* meshes, const uint64_t** crossing, const uint64_t* end, int32_t mesh
) noexcept nogil:
    """Add up a mesh's crossings, which start at `crossing[0]`, and move that past them.

    A triangle that lies in several leaves counts once.
    """
    cdef uint64_t key, previous = ~<uint64_t>0
    cdef int total = 0, sign
    while crossing[0] < end and meshes.mesh_of[crossing[0][0] >> 32] == mesh:
        key = crossing[0][0]
        sign = (1 - 2 * <int>(key & 1)) * (key != previous)
        total += sign if meshes.facing == NULL else sign * meshes.facing[<uint32_t>key >> 1]
        previous = key
        crossing[0] += 1
    return total


cdef inline void test_closed_meshes(PointBlock* block, const Meshes* meshes) noexcept nogil:
    cdef const uint64_t* crossing = <uint64_t*>block.crossings.data
    cdef const uint64_t* end
    cdef int32_t mesh
    cdef int i
    for i in range(block.count):
        end = <uint64_t*>block.crossings.data + block.starts[i + 1]
        while crossing < end:
            mesh = meshes.mesh_of[crossing[0] >> 32]
            block.answers[i][0] |= (crossing_sum(meshes, &crossing, end, mesh) != 0) & ~mesh & 1


cdef inline void test_open_mesh(
    PointBlock* block, const Meshes* meshes, const OpenMesh* mesh, int first
) noexcept nogil:
    """For the vector of points from `first` on."""
    cdef float[6][LANES] rows  # the ray's start and size, the crossings, and whether to test
    cdef const uint64_t* crossing
    cdef const uint64_t* end
    cdef int32_t wanted = 2 * mesh.mesh + 1
    cdef int lane, i, axis
    memset(rows, 0, sizeof(rows))
    for lane in range(min(<int>LANES, block.count - first)):
        i = first + lane
        if block.answers[i][0] or not in_box(block.points[i], &mesh.low[0], &mesh.high[0]):
            continue
        crossing = <uint64_t*>block.crossings.data + block.starts[i]
        end = <uint64_t*>block.crossings.data + block.starts[i + 1]
        while crossing < end and meshes.mesh_of[crossing[0] >> 32] != wanted:
            crossing += 1
        for axis in range(3):
            rows[axis][lane] = block.rays[i].start[axis]
        rows[3][lane] = block.rays[i].size
        rows[4][lane] = crossing_sum(meshes, &crossing, end, wanted)
        rows[5][lane] = 1
    if not bits(load(rows[5]) > 0):
        return
    cdef RayPacket packet = RayPacket(
        &block.rays[first], vector(load(rows[0]), load(rows[1]), load(rows[2])),
        load(rows[3]) * NUDGE_X, load(rows[3]) * NUDGE_Y,
    )
    cdef uint32_t inside = inside_open_mesh(
        &packet, meshes.clusters, mesh.root, meshes.vertices, load(rows[4]), load(rows[5]) > 0
    )
    while inside:
        block.answers[first + pop_lowest(&inside)][0] = True


cdef inline void test_open_meshes(
    PointBlock* block, const Meshes* meshes, InterruptState* interrupts
) noexcept nogil:
    cdef Vector low = widened_floats(block.points[0]), high = low, gap
    cdef const OpenMesh* mesh
    cdef Py_ssize_t i
    cdef int packet
    for i in range(block.count):
        low = lower(low, widened_floats(block.points[i]))
        high = higher(high, widened_floats(block.points[i]))
    for i in range(meshes.open_count):
        mesh = meshes.open_meshes + i
        gap = higher(
            subtract(widened_floats(mesh.low), high), subtract(low, widened_floats(mesh.high))
        )
        if max(gap.x, gap.y, gap.z) <= 0 and not is_interrupted(interrupts):
            for packet in range(ceil_div(block.count, LANES)):
                test_open_mesh(block, meshes, mesh, packet * LANES)


cdef inline void test_instances(
    PointBlock* block, const Bvh* bvh, const Meshes* meshes, InterruptState* interrupts
) noexcept nogil:
    """Carry points into the instances that they were set aside for, in the next block."""
    cdef uint64_t* pairs = <uint64_t*>block.instances.data
    cdef PointBlock* inner = block + 1
    cdef const PrimitiveArray* array
    cdef Placement placement
    cdef uint32_t point, row
    cdef Py_ssize_t i
    sort_keys(pairs, pairs + block.instance_count)
    for i in range(block.instance_count):
        array, point = array_at(bvh, pairs[i] >> 32), <uint32_t>pairs[i]
        row = id_at(bvh.leaves, pairs[i] >> 32) - array.first
        if not block.answers[point][0] and not is_row_absent(array, row):
            placement = placement_at(bvh, pairs[i] >> 32)
            add_point(
                inner, array.prototype,
                into_instance(&placement, widened_floats(block.points[point])),
                block.answers[point],
            )
        if (
            inner.count == POINT_BLOCK or i + 1 == block.instance_count
            or array_at(bvh, pairs[i + 1] >> 32).prototype != array.prototype
        ):
            test_block(inner, array.prototype, meshes.prototypes[array - bvh.arrays], interrupts)
    block.failed |= inner.failed


cdef inline void test_block(
    PointBlock* block, const Bvh* bvh, const Meshes* meshes, InterruptState* interrupts
) noexcept nogil:
    """Answer a block's points and empty it. For a scene, a second block must follow it."""
    if block.count == 0:
        return
    block.found_count = block.instance_count = 0
    aim_rays(block, bvh)
    walk_pairs(block, bvh, interrupts)
    block.failed |= not reserve(&block.crossings, block.found_count * 8 + 8)
    if not block.failed:
        list_by_point(block)
        test_closed_meshes(block, meshes)
        if meshes.open_count:
            test_open_meshes(block, meshes, interrupts)
        if block.instance_count:
            test_instances(block, bvh, meshes, interrupts)
    block.count = 0
