"""One point's search for the nearest surface: its state, and its steps at nodes and leaves.

Distances are squared, and in the scene's BVH space even within an instance. Of primitives at
exactly the same distance the lowest id wins, so the result does not depend on the search's order.
"""
from libc.math cimport fabs
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport (
    CHILD_ROW, box_planes, child_references, leaf_slot, node_at, reference_kind,
)
from crt.kernel.geometry.leaf cimport (
    GEOMETRY_ROW, KIND_BITS, KIND_MASK, NOTHING, LeafView, array_at, id_at,
)
from crt.kernel.geometry.primitives cimport CUT_OUT, Bvh
from crt.kernel.geometry.triangle cimport TRIANGLE_ROWS
from crt.kernel.queries.closest cimport TINY, Closest, closest_on_primitives
from crt.kernel.queries.cut_solids cimport closest_on_clipped
from crt.kernel.queries.solids cimport is_absent
from crt.kernel.queries.stretched cimport (
    Placement, closest_on_ellipsoids, into_instance, out_of_instance, place_triangles, placement_at,
)
from crt.kernel.records cimport CLIPPED, SPHERE, TRIANGLE, PrimitiveKind
from crt.kernel.util.math cimport INF, ROUNDING, pop_lowest, splat_vector, store_vectors
from crt.kernel.util.points cimport store_vector, widened_floats
from crt.simd.lanes cimport LANES, lowest, popcount, sqrt
from crt.simd.rows cimport (
    ROWS_AT_ONCE, WIDTH, Row, compress_row, first_of_row, least_of_row, load_row, row_bits,
    row_maximum, splat_row, store_row,
)
from crt.simd.vector cimport Vector, dot, length, vector

cdef enum:
    LEAVE_INSTANCE = 1 << KIND_BITS | KIND_MASK  # on a stack, beneath a prototype's root


cdef struct PointSearch:
    float point[3]  # in the space of `nodes` and `leaves`
    float reach  # nothing at or past this distance can beat or tie the best
    float weights[3]  # turn the gaps to a box into a lower bound on its distance
    float squared_scale  # turns a distance in the space of `leaves` into one in the scene's
    const float* nodes
    const float* leaves
    uint32_t* top  # past the stack of references, whose distances lie `stack_size` further on
    uint32_t* bottom
    uint32_t reference  # what it visits next
    uint32_t plain_kind  # TRIANGLE, unless its leaves of triangles need more than the usual test
    const Bvh* bvh  # the scene's, or a prototype
    uint32_t instance  # the slot of the instance that it is in, or NOTHING
    bint stretched  # whether that instance changes shapes as well as sizes
    float scene_point[3]
    # The nearest primitive so far: its distance, its leaf and column, and its instance's slot.
    float best
    uint32_t best_leaf, best_column, best_instance
    uint32_t best_id


cdef inline void set_best(PointSearch* search, float best) noexcept nogil:
    search.best = best
    search.reach = best * (1 + 4 * ROUNDING) + TINY


cdef inline void push(PointSearch* search, uint32_t reference, int stack_size) noexcept nogil:
    """Push something that must be visited whatever is found meanwhile."""
    search.top[0] = reference
    (<float*>search.top)[stack_size] = 0
    search.top += 1


cdef inline void move_to_scene(PointSearch* search, const Bvh* scene) noexcept nogil:
    cdef int axis
    for axis in range(3):
        search.point[axis] = search.scene_point[axis]
        search.weights[axis] = 1
    search.squared_scale = 1
    search.bvh, search.nodes, search.leaves = scene, scene.nodes, scene.leaves
    search.instance = NOTHING
    search.stretched = False
    search.plain_kind = TRIANGLE


cdef inline void move_to_instance(
    PointSearch* search, const Bvh* scene, uint32_t slot
) noexcept nogil:
    """A gap along a prototype's axis, over the length of the matrix's row, is a distance in the
    scene. Where the rows are not at right angles, the sum of such squares may be too large, by at
    most the factor `overlap` (Gershgorin's bound).
    """
    cdef Placement placement = placement_at(scene, slot)
    cdef const Bvh* prototype = array_at(scene, slot).prototype
    cdef double[3] rates
    cdef double overlap = 1, spread = 0
    cdef int i, other
    store_vector(search.point, 1, into_instance(&placement, widened_floats(search.scene_point)))
    for i in range(3):
        rates[i] = 1 / length(placement.rows[i])
    for i in range(3):
        other = (i + 1) % 3
        overlap += fabs(dot(placement.rows[i], placement.rows[other])) * rates[i] * rates[other]
        spread = max(spread, rates[i] - rates[other])
    for i in range(3):
        search.weights[i] = rates[i] / sqrt(overlap)
    search.squared_scale = (rates[0] * rates[0] + rates[1] * rates[1] + rates[2] * rates[2]) / 3
    search.stretched = overlap - 1 + spread / rates[0] > ROUNDING
    search.plain_kind = NOTHING if search.stretched else <uint32_t>TRIANGLE
    search.bvh, search.nodes, search.leaves = prototype, prototype.nodes, prototype.leaves
    search.instance = slot


cdef inline void push_near_children(PointSearch* search, int stack_size) noexcept nogil:
    """Push the children of a node that are within reach, with the nearest on top."""
    cdef const float* node = node_at(search.nodes, search.reference)
    cdef Row distances = splat_row(0), gap, place
    cdef int axis
    for axis in range(3):
        place = splat_row(search.point[axis])
        gap = row_maximum(
            load_row(box_planes(node, axis, 0)) - place, place - load_row(box_planes(node, axis, 1))
        )
        gap = row_maximum(gap, splat_row(0)) * search.weights[axis]
        distances = distances + gap * gap
    cdef uint32_t within = row_bits(distances < splat_row(search.reach))
    cdef float least = least_of_row(distances)
    cdef int nearest = lowest(row_bits(distances == least) | 1 << (WIDTH - 1))  # even for NaN
    cdef uint32_t others = within & ~(1u << nearest)
    cdef float* top = <float*>search.top
    store_row(top, compress_row(load_row(node + CHILD_ROW * WIDTH), others))
    store_row(top + stack_size, compress_row(distances, others))
    search.top[popcount(others)] = child_references(node)[nearest]
    top[stack_size + popcount(others)] = least
    search.top += popcount(within)


cdef inline void drop_far(PointSearch* search, int stack_size) noexcept nogil:
    """Remove the boxes that are now out of reach from the stack."""
    cdef float* source = <float*>search.bottom
    cdef float* kept = source
    cdef float* top = <float*>search.top
    cdef Row reach = splat_row(search.reach), distances
    cdef uint32_t live
    while True:
        distances = load_row(source + stack_size)
        live = row_bits((distances < reach) & first_of_row(top - source))
        store_row(kept, compress_row(load_row(source), live))
        store_row(kept + stack_size, compress_row(distances, live))
        kept += popcount(live)
        source += WIDTH
        if source >= top:
            break
    search.top = <uint32_t*>kept


cdef inline const float* leaf_geometry(const PointSearch* search) noexcept nogil:
    return search.leaves + leaf_slot(search.reference) + GEOMETRY_ROW * WIDTH


cdef inline Closest closest_in_leaf(const PointSearch* search, const Bvh* scene) noexcept nogil:
    """For the leaf at `reference`, in the first WIDTH lanes.

    The points are in the scene's space if `is_placed` says so, and otherwise in the leaf's.
    """
    cdef const float* leaves[ROWS_AT_ONCE]
    cdef float[TRIANGLE_ROWS * WIDTH] placed
    cdef const float* geometry = leaf_geometry(search)
    cdef const float* point = &search.point[0]
    cdef int row, kind = reference_kind(search.reference)
    cdef float squared_scale = search.squared_scale
    cdef Placement placement
    cdef Closest closest
    if is_placed(search):
        placement = placement_at(scene, search.instance)
        point = &search.scene_point[0]
        if kind == SPHERE:
            return closest_on_ellipsoids(&placement, geometry, widened_floats(point))
        place_triangles(&placement, geometry, placed)
        geometry, squared_scale = &placed[0], 1
    for row in range(ROWS_AT_ONCE):
        leaves[row] = geometry
    if kind == CLIPPED:
        closest = closest_on_clipped(geometry, point, sqrt(<double>search.reach / squared_scale))
    else:
        closest = closest_on_primitives(
            <PrimitiveKind>kind, LeafView(NULL, &leaves[0]), splat_vector(point)
        )
    closest.squared_distance = closest.squared_distance * squared_scale
    return closest


cdef inline bint is_placed(const PointSearch* search) noexcept nogil:
    """Whether the leaf must be measured in the scene's space.

    Python refuses a scene in which any other kind is stretched by more than rounding.
    """
    cdef int kind = reference_kind(search.reference)
    return search.stretched and (kind == SPHERE or kind == TRIANGLE)


cdef inline Row without_absent(
    const PointSearch* search, const Bvh* scene, Row distances
) noexcept nogil:
    cdef float[WIDTH] kept
    cdef uint32_t near = row_bits(distances <= splat_row(search.best)), slot
    cdef int column
    store_row(kept, distances)
    while near:
        column = pop_lowest(&near)
        slot = leaf_slot(search.reference) + column
        if is_absent(scene, slot if search.instance == NOTHING else search.instance, slot):
            kept[column] = INF
    return load_row(kept)


cdef inline void offer_leaf(
    PointSearch* search, const Bvh* scene, Row distances, int stack_size
) noexcept nogil:
    """Take the nearest of a leaf's primitives if it is the best so far. No distance is NaN."""
    if scene.clear_kinds[<int>CUT_OUT]:
        distances = without_absent(search, scene, distances)
    cdef float least = least_of_row(distances)
    if least > search.best:
        return
    cdef int column = lowest(row_bits(distances == least))
    cdef uint32_t primitive = id_at(search.leaves, leaf_slot(search.reference) + column)
    cdef uint32_t outer = primitive, best_outer = search.best_id
    if least == search.best and search.best_leaf != NOTHING:
        if search.instance != search.best_instance:
            if search.instance != NOTHING:
                outer = id_at(scene.leaves, search.instance)
            if search.best_instance != NOTHING:
                best_outer = id_at(scene.leaves, search.best_instance)
        if outer >= best_outer:
            return
    set_best(search, least)
    search.best_leaf, search.best_column = search.reference, column
    search.best_instance, search.best_id = search.instance, primitive
    drop_far(search, stack_size)


cdef inline Vector best_point(PointSearch* search, const Bvh* scene) noexcept nogil:
    """The closest point on the best primitive of a finished search, in the scene's space."""
    cdef float[3 * LANES] rows
    cdef Placement placement
    if search.best_instance != NOTHING:
        move_to_instance(search, scene, search.best_instance)
    search.reference = search.best_leaf
    search.reach = 1e38  # With a tight limit, rounding could leave out the best primitive itself.
    store_vectors(rows, closest_in_leaf(search, scene).point)
    cdef const float* own = rows + search.best_column
    cdef Vector point = vector(<double>own[0], <double>own[LANES], <double>own[2 * LANES])
    if search.instance == NOTHING or is_placed(search):
        return point
    placement = placement_at(scene, search.instance)
    return out_of_instance(&placement, point)
