"""Works out the attributes of recorded hits, such as their ids and normals."""
from libc.math cimport NAN
from libc.stdint cimport int32_t, uint32_t, uint8_t
from libc.string cimport memset

from crt.kernel.geometry.instance cimport Matrices, hit_matrices, transform_point
from crt.kernel.geometry.leaf cimport HitPrimitives, hit_vector, lanes_of
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.geometry.triangle cimport TRIANGLE_NORMAL, barycentric
from crt.kernel.queries.cast cimport HitOutputs, HitRecord
from crt.kernel.queries.coordinates cimport face_uv, texture_coordinates
from crt.kernel.records cimport (
    HIT_ALBEDO, HIT_FRONT_FACE, HIT_INSTANCE_ID, HIT_NORMAL, HIT_OBJECT_ID, HIT_POINT,
    HIT_PRIMITIVE_ID, HIT_SHADING_NORMAL, HIT_SOURCE, HIT_TEXCOORD, HIT_UV, INSTANCE,
    MAX_ATTRIBUTES, TRIANGLE,
)
from crt.kernel.shading.interaction cimport SurfaceInteraction, find_hit_primitives, find_surface
from crt.kernel.shading.material cimport MaterialSample, sample_material
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.math cimport (
    EVERY_LANE, grey, has_bit, mask_vectors, pop_lowest, select_vectors, store_vectors, xyz,
)
from crt.simd.lanes cimport LANES, Mask, bits, follow_columns, load_uints, same, splat, splat_uint
from crt.simd.vector cimport Vectors, negate


cdef struct Attributes:
    void* arrays[MAX_ATTRIBUTES]  # the output for each Attribute, or NULL where it is not wanted
    int row_bytes[MAX_ATTRIBUTES]
    uint32_t wanted  # a bit for each that is not NULL
    float* weights  # the output for the barycentric weights of hits on triangles, or NULL
    bint outward  # whether normals point outward, rather than against the ray


cdef inline int32_t id_or_miss(uint32_t slot, int32_t id) noexcept nogil:
    """A miss is recorded with slot 0, and its ids are -1."""
    return -<int32_t>(slot == 0) | id


cdef inline int32_t primitive_id_of(const HitPrimitives* hits, int lane) noexcept nogil:
    cdef const PrimitiveArray* array = hits.array[lane]
    cdef const PrimitiveArray* owner = hits.owner[lane]
    cdef int32_t row = hits.primitive[lane] >> (array.repeat - 1)  # Only quads repeat, and twice.
    if array.ids != NULL:
        row = array.ids[hits.primitive[lane]]
    cdef int32_t first = array.first_primitive + owner.first_primitive * (owner != array)
    return first + row * (1 - array.object_step)


cdef inline int32_t instance_id_of(const HitPrimitives* hits, int lane) noexcept nogil:
    cdef const PrimitiveArray* owner = hits.owner[lane]
    if owner.kind == INSTANCE and owner.ids != NULL:
        return owner.ids[hits.instance[lane]]
    return hits.instance[lane] // owner.repeat


cdef inline void write_ids(
    const Bvh* bvh, const Attributes* attributes, Py_ssize_t first, int count,
    const HitPrimitives* hits, const uint32_t* slots,
) noexcept nogil:
    cdef int32_t* object_ids = <int32_t*>attributes.arrays[<int>HIT_OBJECT_ID]
    cdef int32_t* instance_ids = <int32_t*>attributes.arrays[<int>HIT_INSTANCE_ID]
    cdef int32_t* primitive_ids = <int32_t*>attributes.arrays[<int>HIT_PRIMITIVE_ID]
    cdef int32_t* sources = <int32_t*>attributes.arrays[<int>HIT_SOURCE]
    cdef const PrimitiveArray* owner
    cdef int32_t* source
    cdef int lane
    if object_ids != NULL:
        for lane in range(count):
            owner = hits.owner[lane]
            object_ids[first + lane] = id_or_miss(
                slots[lane], owner.object_id + owner.object_step * hits.primitive[lane]
            )
    if instance_ids != NULL:
        for lane in range(count):
            instance_ids[first + lane] = id_or_miss(slots[lane], instance_id_of(hits, lane))
    if primitive_ids != NULL:
        for lane in range(count):
            primitive_ids[first + lane] = id_or_miss(slots[lane], primitive_id_of(hits, lane))
    if sources != NULL:
        for lane in range(count):
            owner = hits.owner[lane]
            source = sources + 3 * (first + lane)
            source[0] = id_or_miss(slots[lane], owner - bvh.arrays)
            source[1] = hits.array[lane] - owner.prototype.arrays if owner.prototype else 0
            source[2] = hits.primitive[lane]


cdef inline void write_vectors(
    void* output, int width, Py_ssize_t first, int count, Mask hit, Vectors v
) noexcept nogil:
    """Write the first `width` components of each lane as a row of float32; zeros for a miss."""
    cdef float* to = <float*>output + width * first
    cdef float[3 * LANES] rows
    cdef int lane, i
    store_vectors(rows, mask_vectors(hit, v))
    for lane in range(count):
        for i in range(width):
            to[lane * width + i] = rows[i * LANES + lane]


cdef inline void write_points(
    const Bvh* bvh, void* output, Py_ssize_t first, int count, Mask hit, Vectors points
) noexcept nogil:
    """Write points in world space, as float64; NaN for a miss."""
    cdef double* to = <double*>output + 3 * first
    cdef float[3 * LANES] rows
    cdef int lane, axis
    store_vectors(rows, select_vectors(hit, points, grey(splat(NAN))))
    for lane in range(count):
        for axis in range(3):
            to[3 * lane + axis] = rows[axis * LANES + lane] / bvh.scale + bvh.center[axis]


cdef inline const HitRecord* record_of_ray(
    const HitOutputs* outputs, Py_ssize_t ray
) noexcept nogil:
    return outputs.records + outputs.record_of[ray]


cdef inline bint needs_only_ids(const Attributes* attributes) noexcept nogil:
    return not attributes.wanted >> HIT_POINT and attributes.weights == NULL


cdef inline void write_misses(const Attributes* attributes, Py_ssize_t first) noexcept nogil:
    """For LANES rays. With all its bits set, an id is -1 and a point is NaN."""
    cdef uint32_t wanted = attributes.wanted
    cdef int attribute, size
    while wanted:
        attribute = pop_lowest(&wanted)
        size = attributes.row_bytes[attribute]
        memset(
            <char*>attributes.arrays[attribute] + first * size, -(attribute <= <int>HIT_POINT),
            LANES * size,
        )


cdef inline Vectors weights_at(HitPrimitives* hits, Vectors point) noexcept nogil:
    """The barycentric weights of recorded points. Lanes that hold no triangle get garbage."""
    cdef Matrices matrices
    if has_bit(hits.kinds, INSTANCE):
        matrices = hit_matrices(hits)
        point = transform_point(&matrices, point)
    return barycentric(hits, point, hit_vector(hits, TRIANGLE_NORMAL))


cdef inline void write_attributes(
    const Bvh* bvh, const Compass* compass, const HitOutputs* outputs, const Attributes* attributes,
    Py_ssize_t first, int count,
) noexcept nogil:
    """Write the wanted attributes of up to LANES rays."""
    cdef const float* points[LANES]
    cdef const float* directions[LANES]
    cdef uint32_t[LANES] slots, inner_slots
    cdef const HitRecord* record
    cdef HitPrimitives hits
    cdef int lane
    if count == LANES and attributes.weights == NULL:
        if bits(same(load_uints(outputs.record_of + first), splat_uint(0))) == EVERY_LANE:
            write_misses(attributes, first)
            return
    for lane in range(LANES):
        record = record_of_ray(outputs, first + min(lane, count - 1))
        points[lane] = &record.point[0]
        directions[lane] = &record.direction[0]
        slots[lane] = record.slot
        inner_slots[lane] = record.inner_slot
    find_hit_primitives(&hits, bvh, slots, inner_slots)
    write_ids(bvh, attributes, first, count, &hits, slots)
    if needs_only_ids(attributes):
        return

    cdef void** arrays = <void**>attributes.arrays
    cdef Mask hit = ~same(load_uints(slots), splat_uint(0))
    cdef SurfaceInteraction surface
    cdef MaterialSample material
    cdef Vectors point = xyz(follow_columns(points, 0)), weights = point, normal
    cdef Mask triangles = hit & lanes_of(&hits, TRIANGLE)
    if attributes.wanted & (1 << HIT_UV | 1 << HIT_TEXCOORD) or attributes.weights != NULL:
        weights = weights_at(&hits, point)
    if attributes.weights != NULL:
        write_vectors(attributes.weights, 3, first, count, triangles, weights)
    if has_bit(attributes.wanted, HIT_UV):
        write_vectors(arrays[<int>HIT_UV], 2, first, count, triangles, face_uv(&hits, weights))
    if not (attributes.wanted & ~(1 << HIT_UV)) >> HIT_POINT:
        return
    find_surface(&surface, &hits, point, xyz(follow_columns(directions, 0)))
    if has_bit(attributes.wanted, HIT_POINT):
        write_points(bvh, arrays[<int>HIT_POINT], first, count, hit, surface.point)
    if has_bit(attributes.wanted, HIT_NORMAL):
        normal = surface.normal
        if attributes.outward:
            normal = select_vectors(surface.front, normal, negate(normal))
        write_vectors(arrays[<int>HIT_NORMAL], 3, first, count, hit, normal)
    if has_bit(attributes.wanted, HIT_FRONT_FACE):
        for lane in range(count):
            (<uint8_t*>arrays[<int>HIT_FRONT_FACE])[first + lane] = has_bit(
                bits(hit & surface.front), lane
            )
    if has_bit(attributes.wanted, HIT_TEXCOORD):
        write_vectors(
            arrays[<int>HIT_TEXCOORD], 2, first, count, hit,
            texture_coordinates(&hits, &surface, compass, weights),
        )
    if attributes.wanted & (1 << HIT_ALBEDO | 1 << HIT_SHADING_NORMAL):
        sample_material(&material, &hits, &surface, compass)
        if has_bit(attributes.wanted, HIT_ALBEDO):
            write_vectors(arrays[<int>HIT_ALBEDO], 3, first, count, hit, material.color)
        if has_bit(attributes.wanted, HIT_SHADING_NORMAL):
            write_vectors(arrays[<int>HIT_SHADING_NORMAL], 3, first, count, hit, material.normal)
