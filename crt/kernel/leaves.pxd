"""Turns elements into boxes for the builder, and into the leaves that it plans."""
from libc.math cimport NAN
from libc.string cimport memset
from libc.stdint cimport uint32_t

from crt.kernel.boxes cimport ID_MARK, Box
from crt.kernel.elements cimport (
    center_of, corner_of, element_box, number, part_of, point_at, to_tree,
)
from crt.kernel.maths cimport INF
from crt.kernel.model cimport (
    CONE, FARTHEST, GEOMETRY_ROW, GROUND, INSTANCE, KIND_BITS, SPHERE, TAG_ROW, TRIANGLE, Part,
    Tree, leaf_rows,
)
from crt.simd.lanes cimport popcount
from crt.simd.rows cimport (
    WIDTH, Row, first_of_row, load_row, row_bits, row_select, splat_row, store_row,
)
from crt.simd.vector cimport (
    Vector, cross, dot, length, negate, normalized, scale, subtract, vector,
)


cdef inline bint bound_elements(
    const Tree* tree, uint32_t first, int count, Box* boxes
) noexcept nogil:
    """The boxes of consecutive ids. Grounds get empty ones.

    False if an element lies beyond the range of the tree's space.
    """
    cdef const Part* part = part_of(tree, first)
    cdef Vector low, high
    cdef uint32_t element
    cdef Box* box = boxes
    cdef bint in_range = True
    cdef int i
    for element in range(first, first + count):
        while element >= part.first + part.count:
            part += 1
        element_box(part, element - part.first, &low, &high)
        low = to_tree(tree, low)
        high = negate(to_tree(tree, high))
        put_vector(box.low, 1, low)
        put_vector(box.negated_high, 1, high)
        box.marked_id = element | ID_MARK
        box.kind = part.kind
        if part.kind == GROUND:
            box.low[0] = INF
        elif not dot(low, low) + dot(high, high) < FARTHEST * FARTHEST:
            box.low[0] = INF
            in_range = False
        box += 1
    for i in range(tree.huge_count):
        if tree.huge_ids[i] - first < <uint32_t>count:
            boxes[tree.huge_ids[i] - first].low[0] = INF
    return in_range


cdef inline void put_vector(float* to, int step, Vector v) noexcept nogil:
    to[0] = v.x
    to[step] = v.y
    to[2 * step] = v.z


cdef inline Vector rounded(Vector v) noexcept nogil:
    return vector(<double><float>v.x, <double><float>v.y, <double><float>v.z)


cdef inline void put_triangle(
    const Tree* tree, const Part* part, Py_ssize_t row, float* to
) noexcept nogil:
    """The normal comes from float64, which slivers need. With no area it is NaN: never hit."""
    cdef Vector a = rounded(to_tree(tree, corner_of(part, row, 0)))
    cdef Vector b = rounded(to_tree(tree, corner_of(part, row, 1)))
    cdef Vector c = rounded(to_tree(tree, corner_of(part, row, 2)))
    put_vector(to, WIDTH, a)
    put_vector(to + 3 * WIDTH, WIDTH, b)
    put_vector(to + 6 * WIDTH, WIDTH, c)
    put_vector(to + 9 * WIDTH, WIDTH, normalized(cross(subtract(b, a), subtract(c, a))))


cdef inline void put_rod(
    const Tree* tree, const Part* part, Py_ssize_t row, float* to
) noexcept nogil:
    cdef Vector start = point_at(&part.points, row, 0)
    cdef Vector axis = subtract(point_at(&part.ends, row, 0), start)
    cdef double span = length(axis), radius = number(&part.radii, row, 0)
    if span > 0:
        axis = scale(axis, 1 / span)
    else:
        axis.z = 1
    put_vector(to, WIDTH, to_tree(tree, start))
    put_vector(to + 3 * WIDTH, WIDTH, axis)
    to[6 * WIDTH] = span * tree.scale
    to[7 * WIDTH] = radius * tree.scale or NAN  # 0 is never hit
    if part.kind == CONE:  # with equal ends this is NaN or infinite: never hit
        to[8 * WIDTH] = (number(&part.end_radii, row, 0) - radius) / span


cdef inline void put_instance(
    const Tree* tree, const Part* part, Py_ssize_t row, float* to
) noexcept nogil:
    cdef const Tree* prototype = part.prototype
    cdef Vector[3] rows
    cdef Vector[3] cofactors
    cdef double[3] anchor
    cdef Vector inverse
    cdef int i
    for i in range(3):
        rows[i] = point_at(&part.points, row, 4 * i)
        anchor[i] = dot(rows[i], center_of(prototype)) + number(&part.points, row, 4 * i + 3)
    for i in range(3):
        cofactors[i] = cross(rows[(i + 1) % 3], rows[(i + 2) % 3])
    cdef double factor = prototype.scale / tree.scale / dot(rows[0], cofactors[0])
    cdef Vector origin = to_tree(tree, vector(anchor[0], anchor[1], anchor[2]))
    for i in range(3):
        inverse = rounded(scale(
            vector(
                (<double*>&cofactors[0])[i],
                (<double*>&cofactors[1])[i],
                (<double*>&cofactors[2])[i],
            ),
            factor,
        ))
        put_vector(to + 4 * i, 1, inverse)
        to[4 * i + 3] = -dot(inverse, origin)


cdef inline void clear_leaf(float* leaf, int kind) noexcept nogil:
    cdef int row
    memset(leaf, 0xff, WIDTH * sizeof(uint32_t))  # NOTHING
    for row in range(1, leaf_rows(kind)):
        store_row(leaf + row * WIDTH, splat_row(NAN))


cdef inline void put_names(
    const Tree* tree, const Part* part, uint32_t element, int kind, float* to
) noexcept nogil:
    (<uint32_t*>to)[0] = element
    (<uint32_t*>to)[TAG_ROW * WIDTH] = <uint32_t>(part - tree.parts) << KIND_BITS | kind


cdef inline void write_leaf(
    const Tree* tree, float* leaf, int kind, const uint32_t* marked_ids, int count
) noexcept nogil:
    """Lanes rise by id, so that the first of equal distances is the one that wins ties.

    `marked_ids` must have a whole row's room.
    """
    cdef const float* keys = <const float*>marked_ids
    cdef Row ranked = row_select(first_of_row(count), load_row(keys), splat_row(INF))
    cdef const Part* part = tree.parts
    cdef uint32_t element
    cdef Py_ssize_t row
    cdef float* to
    cdef int i
    clear_leaf(leaf, kind)
    for i in range(count):
        to = leaf + popcount(row_bits(ranked < splat_row(keys[i])))
        element = marked_ids[i] ^ ID_MARK
        if element - part.first >= part.count:
            part = part_of(tree, element)
        row = element - part.first
        put_names(tree, part, element, kind, to)
        to += GEOMETRY_ROW * WIDTH
        if kind == SPHERE:
            put_vector(to, WIDTH, to_tree(tree, point_at(&part.points, row, 0)))
            to[3 * WIDTH] = number(&part.radii, row, 0) * tree.scale or NAN  # 0 is never hit
        elif kind == TRIANGLE:
            put_triangle(tree, part, row, to)
        elif kind == INSTANCE:
            put_instance(tree, part, row, to)
        else:
            put_rod(tree, part, row, to)


cdef inline void write_ground(
    const Tree* tree, const Part* part, Py_ssize_t row, float* to
) noexcept nogil:
    """Write a plane or a huge sphere as a function that is its height above the surface."""
    cdef Vector anchor = to_tree(tree, point_at(&part.points, row, 0))
    cdef double radius, distance
    put_names(tree, part, part.first + row, GROUND, to)
    to += GEOMETRY_ROW * WIDTH
    if part.kind == GROUND:
        put_vector(to, WIDTH, point_at(&part.ends, row, 0))
        to[3 * WIDTH] = -dot(anchor, point_at(&part.ends, row, 0))
        to[4 * WIDTH] = 0
    else:
        radius = number(&part.radii, row, 0) * tree.scale
        distance = length(anchor)
        put_vector(to, WIDTH, scale(anchor, -1 / radius))
        to[3 * WIDTH] = (distance - radius) * (distance + radius) / (2 * radius)
        to[4 * WIDTH] = 0.5 / radius
