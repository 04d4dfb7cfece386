"""The colour, material and shading normal of a surface."""
from libc.math cimport fabsf, floorf
from libc.stdint cimport int32_t, uint32_t

from crt.kernel.maths cimport INVERSE_PI, ROUNDING, choose, clamp, grey, positive, xyz
from crt.kernel.model cimport (
    BY_ELEMENT, BY_HALF, BY_VERTEX, CAPSULE, CHECKER, CONE, GROUND, IMAGE, INSTANCE, TRIANGLE, Part,
)
from crt.kernel.pictures cimport Compass, panorama_place, sample_picture
from crt.kernel.sampling cimport Frame, frame_about
from crt.kernel.surface cimport (
    Contacts, Surface, barycentric, lanes_of, normal_to_scene, row_of, vector_of,
)
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, Quad, absolute, arctan2, bits, copy_sign, follow_quads, load,
    load_quad, maximum, only, select, splat, splat_quad, store, store_quad,
)
from crt.simd.vector cimport Vectors, along, dot, negate, normalized, scale, subtract

cdef enum Finish:
    # The first number of a finish: kind, GGX alpha, index of refraction (for Phong, the
    # reflectivity), emission; then Phong's ambient, diffuse, specular and shininess.
    DIFFUSE
    PLASTIC
    METAL
    GLASS
    EMISSIVE
    PHONG


cdef struct Paint:
    Vectors color
    Floats opacity
    Floats kind, alpha, ior, emission
    const float* finishes[LANES]
    Vectors normal  # for shading, on the ray's side
    Floats lift  # how far above a flat facet the smooth surface lies


cdef struct Places:
    # Per lane. `weights` are barycentric on a triangle; on a rod, the second runs along it.
    float weights[3][LANES]
    float uv[2][LANES]
    float point[3][LANES]
    float outward[3][LANES]


cdef inline void put_lanes(float* rows, Vectors v) noexcept nogil:
    store(rows, v.x)
    store(rows + LANES, v.y)
    store(rows + 2 * LANES, v.z)


cdef inline const Part* painter_of(const Contacts* contacts, int lane) noexcept nogil:
    """Instances with colours of their own override their prototype's."""
    return contacts.part[lane] if contacts.owner[lane].colors == NULL else contacts.owner[lane]


cdef inline Quad checker_color(const Part* part, const Places* places, int lane) noexcept nogil:
    """Cubes that fill space. A plane ignores the axis that it faces, so it shows squares."""
    cdef int axis, facing = 0
    cdef float cells = 0, place, outward
    for axis in range(1, 3):
        if fabsf(places.outward[axis][lane]) > fabsf(places.outward[facing][lane]):
            facing = axis
    for axis in range(3):
        outward = places.outward[axis][lane]
        place = places.point[axis][lane] * part.checker_rate + part.checker_phase[axis]
        # A face that lies on the border of two cells takes the one inside it.
        if part.kind != GROUND or axis != facing:
            cells += floorf(place - outward * (fabsf(place) + 2) * 4 * ROUNDING)
    return load_quad(part.colors + 4 * (cells != 2 * floorf(cells / 2)))


cdef inline Quad detailed_color(
    const Part* part, uint32_t element, const Places* places, int lane
) noexcept nogil:
    cdef Quad color = splat_quad(0)
    cdef float u = places.uv[0][lane], v = places.uv[1][lane]
    cdef const int32_t* face = part.faces + 3 * <size_t>element
    cdef int i
    if part.coloring == CHECKER:
        return checker_color(part, places, lane)
    if part.coloring == BY_HALF:
        return load_quad(part.colors + 8 * <size_t>element + 4 * (places.weights[1][lane] > 0.5))
    if part.coloring == BY_VERTEX:
        color = load_quad(part.colors + 4 * <size_t>face[0])
        return (
            color
            + (load_quad(part.colors + 4 * <size_t>face[1]) - color) * places.weights[1][lane]
            + (load_quad(part.colors + 4 * <size_t>face[2]) - color) * places.weights[2][lane]
        )
    if part.kind == TRIANGLE:
        u = v = 0
        for i in range(3):
            u += part.uv[2 * <size_t>face[i]] * places.weights[i][lane]
            v += part.uv[2 * <size_t>face[i] + 1] * places.weights[i][lane]
    elif part.kind == GROUND:
        u = plane_place(part, places, lane, part.uv)
        v = plane_place(part, places, lane, part.uv + 3)
    return sample_picture(&part.picture, u, 1 - v, part.kind == TRIANGLE or part.kind == GROUND)


cdef inline float plane_place(
    const Part* part, const Places* places, int lane, const float* axis
) noexcept nogil:
    """A plane's `uv` holds its two axes, and `checker_phase` the scene's centre from its point."""
    cdef float place = 0
    cdef int i
    for i in range(3):
        place += axis[i] * (places.point[i][lane] * part.checker_rate + part.checker_phase[i])
    return place


cdef inline void wrap_pictures(
    Places* places, Contacts* contacts, const Surface* surface, const Compass* compass, Mask rods
) noexcept nogil:
    """A picture wraps a sphere as a world map does a globe, and a rod as a label does a can."""
    cdef Vectors globe = panorama_place(compass, surface.own_outward)
    cdef Frame frame = frame_about(vector_of(contacts, 3))
    cdef Floats around = arctan2(
        dot(surface.own_outward, frame.y), dot(surface.own_outward, frame.x)
    ) * (INVERSE_PI / 2)
    store(places.uv[0], select(rods, around, 1 - globe.x))
    store(places.uv[1], select(rods, clamp(load(places.weights[1]), 0, 1), 1 - globe.y))


cdef inline void smooth_normals(
    Paint* paint, Contacts* contacts, const Surface* surface, Vectors weights
) noexcept nogil:
    """Blend vertex normals, and lift the point to where they say that the surface is.

    Rays from the lifted point leave no jagged shadow edge (Hanika, Ray Tracing Gems II, ch. 4).
    """
    cdef const float* sources[3][LANES]
    cdef float[4] none = [0, 0, 0, 0]
    cdef const Part* part
    cdef size_t vertex
    cdef int lane, corner
    for lane in range(LANES):
        part = contacts.part[lane]
        for corner in range(3):
            sources[corner][lane] = none
            if part.normals != NULL:
                vertex = part.faces[3 * <size_t>contacts.element[lane] + corner]
                sources[corner][lane] = part.normals + 4 * vertex
    cdef Vectors facing = choose(surface.front, surface.own_outward, negate(surface.own_outward))
    cdef Vectors blended = grey(splat(0)), normal
    cdef Floats lift = splat(0), weight, agreement
    for corner in range(3):
        weight = weights.x if corner == 0 else weights.y if corner == 1 else weights.z
        normal = xyz(follow_quads(sources[corner], 0))
        agreement = dot(normal, facing)
        normal = scale(normal, copy_sign(splat(1), agreement))
        blended = along(blended, normal, weight)
        lift = lift + weight * absolute(agreement) * positive(
            dot(subtract(vector_of(contacts, 3 * corner), surface.own_point), normal)
        )
    cdef Mask smooth = dot(blended, blended) > 1e-6
    paint.normal = choose(smooth, normalized(normal_to_scene(contacts, blended)), surface.normal)
    paint.lift = only(smooth, lift * surface.shrink)


cdef inline void paint_details(
    Paint* paint, Contacts* contacts, const Surface* surface, const Compass* compass,
    const float** colors, float* room,
) noexcept nogil:
    """Point `colors` at `room` for the lanes whose colour varies over their element."""
    cdef Places places
    cdef Vectors weights = grey(splat(0))
    cdef Mask rods = lanes_of(contacts, CAPSULE) | lanes_of(contacts, CONE)
    cdef const Part* part
    cdef bint smooth = False, wrapped = False
    cdef int lane
    for lane in range(LANES):
        part = contacts.part[lane]
        smooth |= part.normals != NULL
        wrapped |= (part.coloring == IMAGE) & (part.uv == NULL)
    if contacts.kinds >> TRIANGLE & 1:
        weights = barycentric(contacts, surface)
    if smooth:
        smooth_normals(paint, contacts, surface, weights)
    if bits(rods):
        weights.y = select(
            rods,
            dot(subtract(surface.own_point, vector_of(contacts, 0)), vector_of(contacts, 3))
            / maximum(row_of(contacts, 6), splat(1e-30)),
            weights.y,
        )
    put_lanes(places.weights[0], weights)
    put_lanes(places.point[0], surface.point)
    put_lanes(places.outward[0], choose(surface.front, surface.normal, negate(surface.normal)))
    if wrapped:
        wrap_pictures(&places, contacts, surface, compass, rods)
    for lane in range(LANES):
        part = painter_of(contacts, lane)
        if part.coloring != BY_ELEMENT:
            store_quad(room + 4 * lane, detailed_color(part, contacts.element[lane], &places, lane))
            colors[lane] = room + 4 * lane


cdef inline void find_paint(
    Paint* paint, Contacts* contacts, const Surface* surface, const Compass* compass
) noexcept nogil:
    cdef const float* colors[LANES]
    cdef float[4 * LANES] room
    cdef const Part* part
    cdef size_t element
    cdef bint detailed = False
    cdef int lane
    for lane in range(LANES):
        part = contacts.part[lane]
        element = contacts.element[lane]
        paint.finishes[lane] = part.finishes + element * part.finish_step
        colors[lane] = part.colors + element * part.color_step
        detailed |= part.detailed
    if contacts.kinds >> INSTANCE & 1:
        for lane in range(LANES):
            part = painter_of(contacts, lane)
            if part.kind == INSTANCE:
                colors[lane] = part.colors + <size_t>contacts.instance[lane] * part.color_step
    paint.normal = surface.normal
    paint.lift = splat(0)
    if detailed:
        paint_details(paint, contacts, surface, compass, colors, room)
    cdef Columns color = follow_quads(colors, 0), finish = follow_quads(paint.finishes, 0)
    paint.color = xyz(color)
    paint.opacity = color.w
    paint.kind = finish.x
    paint.alpha = finish.y
    paint.ior = finish.z
    paint.emission = finish.w
