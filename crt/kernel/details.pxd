"""Describes the hits that a cast has noted."""
from libc.math cimport NAN
from libc.stdint cimport int32_t, uint32_t, uint8_t

from crt.kernel.hits cimport NOTED_INNER, NOTED_SLOT, NOTE_SIZE, Findings
from crt.kernel.maths cimport choose, grey, masked, xyz
from crt.kernel.model cimport TRIANGLE, Part, Tree
from crt.kernel.paint cimport Paint, find_paint, put_lanes
from crt.kernel.pictures cimport Compass
from crt.kernel.surface cimport (
    Contacts, Surface, barycentric, find_contacts, find_surface, lanes_of,
)
from crt.simd.lanes cimport (
    LANES, Mask, bits, follow_quads, load_uints, prefetch, same, splat, splat_uint,
)
from crt.simd.vector cimport Vectors, vector


cdef struct Details:
    # Any of these may be NULL.
    int32_t* object_id
    int32_t* instance_id
    int32_t* primitive_id
    int32_t* source  # the piece, the piece within its prototype, and the row in that
    double* point
    float* normal
    uint8_t* front_face
    float* uv
    float* albedo


cdef inline void put_ids(
    const Tree* tree, const Details* details, Py_ssize_t first, int count,
    const Contacts* contacts, const uint32_t* slots,
) noexcept nogil:
    """A miss has slot 0, and all its ids are -1."""
    cdef const Part* part
    cdef const Part* owner
    cdef int32_t element
    cdef int32_t* source
    cdef int lane
    for lane in range(count if details.object_id != NULL else 0):
        owner = contacts.owner[lane]
        details.object_id[first + lane] = -<int>(slots[lane] == 0) | (
            owner.object_id + owner.object_step * contacts.element[lane]
        )
    for lane in range(count if details.instance_id != NULL else 0):
        details.instance_id[first + lane] = -<int>(slots[lane] == 0) | (
            contacts.instance[lane] // contacts.owner[lane].repeat
        )
    for lane in range(count if details.primitive_id != NULL else 0):
        part, owner = contacts.part[lane], contacts.owner[lane]
        element = contacts.element[lane] >> part.repeat - 1  # only quads repeat, and twice
        details.primitive_id[first + lane] = -<int>(slots[lane] == 0) | (
            part.first_primitive + owner.first_primitive * (owner != part)
            + element * (1 - part.object_step)
        )
    for lane in range(count if details.source != NULL else 0):
        part, owner = contacts.part[lane], contacts.owner[lane]
        source = details.source + 3 * (first + lane)
        source[0] = -<int>(slots[lane] == 0) | owner - tree.parts
        source[1] = 0 if owner == part else part - owner.prototype.parts
        source[2] = contacts.element[lane]


cdef inline void put_rows(float* to, int width, int count, Mask hit, Vectors v) noexcept nogil:
    cdef float[3 * LANES] rows
    cdef int lane, i
    put_lanes(rows, masked(hit, v))
    for lane in range(count):
        for i in range(width):
            to[lane * width + i] = rows[i * LANES + lane]


cdef inline const uint32_t* note_at(const Findings* findings, Py_ssize_t ray) noexcept nogil:
    return <const uint32_t*>findings.notes + <size_t>findings.note_of[ray] * NOTE_SIZE


cdef inline void prefetch_hit(
    const Tree* tree, const Findings* findings, Py_ssize_t ray
) noexcept nogil:
    prefetch(tree.leaves + note_at(findings, ray)[NOTED_SLOT])


cdef inline void describe(
    const Tree* tree, const Compass* compass, const Findings* findings, const Details* details,
    Py_ssize_t first, int count,
) noexcept nogil:
    """Fill in the details of up to LANES rays."""
    cdef const float* notes[LANES]
    cdef uint32_t[LANES] slots, inners
    cdef const uint32_t* note
    cdef float[3 * LANES] points
    cdef int lane, axis
    for lane in range(LANES):
        note = note_at(findings, first + min(lane, count - 1))
        notes[lane] = <const float*>note
        slots[lane] = note[NOTED_SLOT]
        inners[lane] = note[NOTED_INNER]
    cdef Contacts contacts
    find_contacts(&contacts, tree, slots, inners)
    put_ids(tree, details, first, count, &contacts, slots)
    if not (details.point or details.normal or details.front_face or details.uv or details.albedo):
        return

    cdef Mask hit = ~same(load_uints(slots), splat_uint(0))
    cdef Surface surface
    cdef Paint paint
    cdef Vectors weights
    find_surface(&surface, &contacts, xyz(follow_quads(notes, 0)), xyz(follow_quads(notes, 4)))
    if details.point != NULL:
        put_lanes(points, choose(hit, surface.point, grey(splat(NAN))))
        for lane in range(count):
            for axis in range(3):
                details.point[3 * (first + lane) + axis] = (
                    points[axis * LANES + lane] / tree.scale + tree.center[axis]
                )
    if details.normal != NULL:
        put_rows(details.normal + 3 * first, 3, count, hit, surface.normal)
    if details.front_face != NULL:
        for lane in range(count):
            details.front_face[first + lane] = bits(hit & surface.front) >> lane & 1
    if details.uv != NULL:
        weights = barycentric(&contacts, &surface)
        put_rows(
            details.uv + 2 * first, 2, count, hit & lanes_of(&contacts, TRIANGLE),
            vector(weights.y, weights.z, weights.x),
        )
    if details.albedo != NULL:
        find_paint(&paint, &contacts, &surface, compass)
        put_rows(details.albedo + 3 * first, 3, count, hit, paint.color)
