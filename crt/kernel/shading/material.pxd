"""The colour, material parameters and shading normal at a hit."""
from crt.kernel.geometry.instance cimport normal_to_scene
from crt.kernel.geometry.leaf cimport HitPrimitives, hit_vector
from crt.kernel.geometry.primitives cimport PrimitiveArray
from crt.kernel.geometry.triangle cimport barycentric
from crt.kernel.records cimport INSTANCE, TRIANGLE, MaterialRecord, MaterialType
from crt.kernel.shading.interaction cimport SurfaceInteraction
from crt.kernel.shading.patterns cimport color_owner, find_varying_colors
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.math cimport field_offset, grey, has_bit, positive, select_vectors, xyz
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, absolute, copy_sign, follow, follow_columns, splat, zero_unless,
)
from crt.simd.vector cimport Vectors, along, dot, negate, normalized, scale, subtract


cdef struct MaterialSample:
    Vectors color
    Floats opacity
    Floats type, alpha, ior, emission  # as in MaterialRecord
    const MaterialRecord* records[LANES]
    Vectors normal  # the shading normal, on the ray's side
    Floats lift  # how far above a flat triangle the smooth surface lies


cdef struct PhongTerms:
    Floats ambient, diffuse, specular, shininess, reflectivity


cdef inline Mask is_type(const MaterialSample* material, MaterialType type) noexcept nogil:
    return material.type == <float>type


cdef inline PhongTerms phong_terms(const MaterialSample* material) noexcept nogil:
    cdef const float** records = <const float**>material.records
    cdef const MaterialRecord* first = material.records[0]
    cdef Columns terms = follow_columns(records, field_offset(first, &first.ambient))
    cdef Floats reflectivity = follow(records, field_offset(first, &first.reflectivity))
    return PhongTerms(terms.x, terms.y, terms.z, terms.w, reflectivity)


cdef inline Vectors emitted_radiance(
    const MaterialSample* material, const SurfaceInteraction* surface
) noexcept nogil:
    """The light that the surface sends back along the ray."""
    cdef const MaterialRecord* first = material.records[0]
    cdef Floats one_sided = follow(
        <const float**>material.records, field_offset(first, &first.one_sided)
    )
    return scale(material.color, zero_unless(surface.front | (one_sided == 0), material.emission))


cdef inline void smooth_normals(
    MaterialSample* material, HitPrimitives* hits, const SurfaceInteraction* surface,
    Vectors weights,
) noexcept nogil:
    """Blend vertex normals, and lift the point to where they say that the surface is.

    Rays from the lifted point leave no jagged shadow edge (Hanika, Ray Tracing Gems II, ch. 4).
    """
    cdef const float* sources[3][LANES]
    cdef float[4] none = [0, 0, 0, 0]
    cdef const PrimitiveArray* array
    cdef size_t vertex
    cdef int lane, corner
    for lane in range(LANES):
        array = hits.array[lane]
        for corner in range(3):
            sources[corner][lane] = none
            if array.normals != NULL:
                vertex = array.faces[3 * <size_t>hits.primitive[lane] + corner]
                sources[corner][lane] = array.normals + 4 * vertex
    cdef Vectors facing = select_vectors(
        surface.front, surface.local_outward, negate(surface.local_outward)
    )
    cdef Vectors blended = grey(splat(0)), normal
    cdef Floats lift = splat(0), weight, agreement
    for corner in range(3):
        weight = weights.x if corner == 0 else weights.y if corner == 1 else weights.z
        normal = xyz(follow_columns(sources[corner], 0))
        agreement = dot(normal, facing)
        normal = scale(normal, copy_sign(splat(1), agreement))
        blended = along(blended, normal, weight)
        lift = lift + weight * absolute(agreement) * positive(
            dot(subtract(hit_vector(hits, 3 * corner), surface.local_point), normal)
        )
    cdef Mask smooth = dot(blended, blended) > 1e-6
    material.normal = select_vectors(
        smooth, normalized(normal_to_scene(hits, blended)), surface.normal
    )
    material.lift = zero_unless(smooth, lift * surface.length_scale)


cdef inline void add_details(
    MaterialSample* material, HitPrimitives* hits, const SurfaceInteraction* surface,
    const Compass* compass, const float** colors, float* scratch,
) noexcept nogil:
    """Find the shading normals and the colours that vary across a primitive."""
    cdef Vectors weights = grey(splat(0))
    cdef bint smooth = False
    cdef int lane
    for lane in range(LANES):
        smooth |= hits.array[lane].normals != NULL
    if has_bit(hits.kinds, TRIANGLE):
        weights = barycentric(hits, surface.local_point, surface.local_outward)
    if smooth:
        smooth_normals(material, hits, surface, weights)
    find_varying_colors(hits, surface, compass, weights, colors, scratch)


cdef inline void sample_material(
    MaterialSample* material, HitPrimitives* hits, const SurfaceInteraction* surface,
    const Compass* compass,
) noexcept nogil:
    """Look up each lane's material, and evaluate its textures."""
    cdef const float* colors[LANES]
    cdef float[4 * LANES] scratch
    cdef const PrimitiveArray* array
    cdef size_t primitive
    cdef bint detailed = False
    cdef int lane
    for lane in range(LANES):
        array = hits.array[lane]
        primitive = hits.primitive[lane]
        material.records[lane] = array.materials + primitive * array.material_step
        colors[lane] = array.colors + primitive * array.color_step
        detailed |= array.detailed
    if has_bit(hits.kinds, INSTANCE):
        for lane in range(LANES):
            array = color_owner(hits, lane)
            if array.kind == INSTANCE:
                colors[lane] = array.colors + <size_t>hits.instance[lane] * array.color_step
    material.normal = surface.normal
    material.lift = splat(0)
    if detailed:
        add_details(material, hits, surface, compass, colors, scratch)
    cdef Columns color = follow_columns(colors, 0)
    cdef Columns record = follow_columns(<const float**>material.records, 0)
    material.color = xyz(color)
    material.opacity = color.w
    material.type = record.x
    material.alpha = record.y
    material.ior = record.z
    material.emission = record.w
