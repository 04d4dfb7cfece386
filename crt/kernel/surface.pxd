"""The geometry of a surface where rays hit it."""
from libc.stdint cimport uint32_t

from crt.kernel.intersect cimport ground_error, ground_height, rod_height
from crt.kernel.maths cimport ROUNDING, choose, combine, grey, magnitudes, project, reach, xyz
from crt.kernel.model cimport (
    CAPSULE, CONE, GEOMETRY_ROW, GROUND, INSTANCE, KIND_MASK, SPHERE, TRIANGLE, Part, Tree, id_at,
    part_at, tag_at,
)
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, absolute, follow, follow_quads, load, minimum, only, select,
    splat,
)
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport (
    Vectors, add, along, cross, dot, length, negate, normalized, scale, subtract, vector,
)


cdef struct Contacts:
    # What each lane hit. `owner` is the instance's part, or else `part` itself.
    const Part* part[LANES]
    const Part* owner[LANES]
    uint32_t element[LANES]
    uint32_t instance[LANES]
    const float* geometry[LANES]
    const float* matrix[LANES]  # into the space of `geometry`
    float kind[LANES]
    uint32_t kinds  # a bit for each kind among the lanes; INSTANCE's too


cdef struct Surface:
    Vectors point
    Vectors normal  # unit, and facing the ray
    Mask front  # whether that is the outside
    Floats error  # how far from `point`, along the normal, the true surface may be
    # In the element's own space. `shrink` turns a height there into one in the scene.
    Vectors own_point, own_outward
    Floats shrink


cdef inline void find_contacts(
    Contacts* contacts, const Tree* scene, const uint32_t* slots, const uint32_t* inners
) noexcept nogil:
    """Every lane must name an element."""
    cdef const Tree* tree
    cdef const Part* part
    cdef uint32_t slot, kind, kinds = 0
    cdef int lane
    for lane in range(LANES):
        tree = scene
        slot = slots[lane]
        contacts.owner[lane] = part = part_at(tree, slot)
        contacts.instance[lane] = 0
        contacts.matrix[lane] = &scene.identity[0]
        kind = tag_at(tree.leaves, slot) & KIND_MASK
        if kind == INSTANCE:
            kinds |= 1 << INSTANCE
            contacts.instance[lane] = id_at(tree.leaves, slot) - part.first
            contacts.matrix[lane] = tree.leaves + slot + GEOMETRY_ROW * WIDTH
            tree = part.prototype
            slot = inners[lane]
            part = part_at(tree, slot)
            kind = part.kind
        kinds |= 1 << kind
        contacts.part[lane] = part
        contacts.element[lane] = id_at(tree.leaves, slot) - part.first
        contacts.geometry[lane] = tree.leaves + slot + GEOMETRY_ROW * WIDTH
        contacts.kind[lane] = kind
    contacts.kinds = kinds


cdef inline Floats row_of(Contacts* contacts, int row) noexcept nogil:
    """Lanes of another kind read a neighbouring leaf; the leaves end in padding for that."""
    return follow(contacts.geometry, row * WIDTH)


cdef inline Vectors vector_of(Contacts* contacts, int row) noexcept nogil:
    return vector(row_of(contacts, row), row_of(contacts, row + 1), row_of(contacts, row + 2))


cdef inline Mask lanes_of(const Contacts* contacts, int kind) noexcept nogil:
    return load(contacts.kind) == <float>kind


cdef inline Vectors normal_to_scene(Contacts* contacts, Vectors normal) noexcept nogil:
    """Out of the elements' own spaces; not of unit length."""
    if not contacts.kinds >> INSTANCE & 1:
        return normal
    return combine(
        xyz(follow_quads(contacts.matrix, 0)),
        xyz(follow_quads(contacts.matrix, 4)),
        xyz(follow_quads(contacts.matrix, 8)),
        normal,
    )


cdef inline Floats measure_elements(
    Contacts* contacts, Vectors point, Vectors* outward, Floats* error
) noexcept nogil:
    """The height of `point` above each element, the outward normal and the height's error."""
    cdef Vectors first = vector_of(contacts, 0), offset = subtract(point, first), normal, axis
    cdef Floats height = splat(0), size, radius, level, bend
    cdef Mask lanes, round_caps
    outward[0] = grey(height)
    error[0] = height
    if contacts.kinds >> TRIANGLE & 1:
        outward[0] = vector_of(contacts, 9)
        height = dot(outward[0], offset)
        error[0] = dot(magnitudes(outward[0]), add(magnitudes(point), magnitudes(first))) * ROUNDING
    if contacts.kinds >> SPHERE & 1:
        lanes = lanes_of(contacts, SPHERE)
        size = length(offset)
        radius = row_of(contacts, 3)
        outward[0] = choose(lanes, scale(offset, 1 / size), outward[0])
        height = select(lanes, size - radius, height)
        error[0] = select(lanes, (reach(first) + radius) * ROUNDING, error[0])
    if contacts.kinds & (1 << CAPSULE | 1 << CONE):
        round_caps = lanes_of(contacts, CAPSULE)
        lanes = round_caps | lanes_of(contacts, CONE)
        axis = vector_of(contacts, 3)
        size = row_of(contacts, 6)
        radius = row_of(contacts, 7)
        level = rod_height(
            offset, axis, size, radius, only(~round_caps, row_of(contacts, 8)), round_caps, &normal
        )
        outward[0] = choose(lanes, normalized(normal), outward[0])
        height = select(lanes, level, height)
        error[0] = select(lanes, (reach(first) + size + radius) * ROUNDING, error[0])
    if contacts.kinds >> GROUND & 1:
        lanes = lanes_of(contacts, GROUND)
        level = row_of(contacts, 3)
        bend = row_of(contacts, 4)
        outward[0] = choose(lanes, normalized(along(first, point, bend * 2)), outward[0])
        height = select(lanes, ground_height(point, first, level, bend), height)
        error[0] = select(lanes, ground_error(point, first, level, bend), error[0])
    return height


cdef inline void find_surface(
    Surface* surface, Contacts* contacts, Vectors point, Vectors direction
) noexcept nogil:
    """Describe the surface near `point`, and move the point onto it.

    A point found along a ray is only as exact as the ray is short; on the surface it is as exact
    as the surface itself.
    """
    cdef Columns x, y, z
    cdef Vectors outward
    cdef Floats error
    surface.own_point = point
    surface.shrink = splat(1)
    if contacts.kinds >> INSTANCE & 1:
        x = follow_quads(contacts.matrix, 0)
        y = follow_quads(contacts.matrix, 4)
        z = follow_quads(contacts.matrix, 8)
        surface.own_point = add(project(xyz(x), xyz(y), xyz(z), point), vector(x.w, y.w, z.w))
    cdef Floats height = measure_elements(contacts, surface.own_point, &outward, &error)
    surface.own_outward = outward
    if contacts.kinds >> INSTANCE & 1:
        outward = normal_to_scene(contacts, outward)
        surface.shrink = 1 / length(outward)
        outward = scale(outward, surface.shrink)
        height = height * surface.shrink
        error = error * surface.shrink + dot(magnitudes(outward), magnitudes(point)) * ROUNDING
    # A shape smaller than a rounding error, or whose square underflows, has no normal to speak of.
    cdef Mask sound = absolute(dot(outward, outward) - 1) < 16 * ROUNDING
    outward = choose(sound, outward, negate(direction))
    surface.point = along(point, outward, -only(sound, height))
    surface.front = dot(outward, direction) <= 0
    surface.normal = choose(surface.front, outward, negate(outward))
    surface.error = error


cdef inline Vectors barycentric(Contacts* contacts, const Surface* surface) noexcept nogil:
    """The weights of a triangle's three corners."""
    cdef Vectors corner = vector_of(contacts, 0), normal = surface.own_outward
    cdef Vectors b = subtract(vector_of(contacts, 3), corner)
    cdef Vectors c = subtract(vector_of(contacts, 6), corner)
    cdef Vectors offset = subtract(surface.own_point, corner), across_c = cross(c, normal)
    cdef Floats rate = 1 / dot(b, across_c)
    cdef Floats u = dot(offset, across_c) * rate, v = dot(offset, cross(normal, b)) * rate
    u = only(u > 0, minimum(u, splat(1)))
    v = only(v > 0, minimum(v, 1 - u))
    return vector(1 - u - v, u, v)
