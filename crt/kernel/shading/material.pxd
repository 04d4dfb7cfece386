"""The colour, material parameters and shading normal at a hit."""
from crt.kernel.geometry.instance cimport normal_to_scene
from crt.kernel.geometry.leaf cimport HitPrimitives, hit_vector
from crt.kernel.geometry.primitives cimport PrimitiveArray
from crt.kernel.geometry.triangle cimport barycentric
from crt.kernel.records cimport (
    COLOR_MAP, EMISSION_MAP, INSTANCE, METALLIC_MAP, NORMAL_MAP, PRINCIPLED, ROUGHNESS_MAP,
    TRANSMISSION_MAP, TRIANGLE, UNLIT, MaterialRecord, MaterialType,
)
from crt.kernel.shading.interaction cimport SurfaceInteraction
from crt.kernel.shading.maps cimport (
    MapLookup, choose_maps, map_value, mapped_normal, pick_channel, sample_maps, start_lookups,
)
from crt.kernel.shading.patterns cimport color_owner, find_varying_colors, locate_points
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.math cimport field_offset, grey, has_bit, positive, select_vectors, square, xyz
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, absolute, bits, copy_sign, follow, follow_columns, select, splat,
    zero_unless,
)
from crt.simd.vector cimport Vectors, along, dot, multiply, negate, normalized, scale, subtract


cdef struct MaterialSample:
    Vectors color
    Floats opacity
    Floats type, alpha, ior, emission  # as in MaterialRecord
    # These hold only for the lanes that are PRINCIPLED.
    Floats metallic, transmission, thin
    Vectors glow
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
    cdef Vectors color = material.color
    if bits(is_type(material, PRINCIPLED)):
        color = select_vectors(is_type(material, PRINCIPLED), material.glow, color)
    return scale(color, zero_unless(surface.front | (one_sided == 0), material.emission))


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
    MapLookup* lookup, const float** colors, float* scratch,
) noexcept nogil:
    """Find the shading normals, the colours that vary across a primitive, and `lookup.roles`."""
    cdef Vectors weights = grey(splat(0))
    cdef bint smooth = False
    cdef int lane
    for lane in range(LANES):
        smooth |= hits.array[lane].normals != NULL
        lookup.roles |= hits.array[lane].textures.roles
    if has_bit(hits.kinds, TRIANGLE):
        weights = barycentric(hits, surface.local_point, surface.local_outward)
    if smooth:
        smooth_normals(material, hits, surface, weights)
    locate_points(&lookup.places, hits, surface, weights)
    find_varying_colors(hits, &lookup.places, colors, scratch)


cdef inline Floats read_principled(MaterialSample* material) noexcept nogil:
    """Read the further inputs of Principled. Returns the alpha cutoff, which Unlit has too."""
    cdef const float** records = <const float**>material.records
    cdef const MaterialRecord* first = material.records[0]
    cdef Columns terms = follow_columns(records, field_offset(first, &first.metallic))
    material.glow = xyz(follow_columns(records, field_offset(first, &first.glow_red)))
    material.metallic = terms.x
    material.transmission = terms.y
    material.thin = terms.z
    return terms.w


cdef inline void apply_maps(MaterialSample* material, MapLookup* lookup) noexcept nogil:
    """Multiply each input by its texture. Only Principled has any but the first."""
    cdef Columns texel
    if has_bit(lookup.roles, COLOR_MAP):
        texel = map_value(lookup, COLOR_MAP)
        material.color = multiply(material.color, xyz(texel))
        material.opacity = material.opacity * texel.w
    if has_bit(lookup.roles, ROUGHNESS_MAP):
        texel = sample_maps(lookup, ROUGHNESS_MAP)
        material.alpha = material.alpha * square(pick_channel(lookup, texel).x)
    if has_bit(lookup.roles, METALLIC_MAP):
        if lookup.is_packed:
            choose_maps(lookup, METALLIC_MAP)
        else:
            texel = sample_maps(lookup, METALLIC_MAP)
        material.metallic = material.metallic * pick_channel(lookup, texel).x
    if has_bit(lookup.roles, TRANSMISSION_MAP):
        material.transmission = material.transmission * map_value(lookup, TRANSMISSION_MAP).x
    if has_bit(lookup.roles, EMISSION_MAP):
        material.glow = multiply(material.glow, xyz(map_value(lookup, EMISSION_MAP)))
    if has_bit(lookup.roles, NORMAL_MAP):
        material.normal = mapped_normal(lookup, material.normal)


cdef inline void finish_material(
    MaterialSample* material, MapLookup* lookup, HitPrimitives* hits,
    const SurfaceInteraction* surface, const Compass* compass, Mask cuts,
) noexcept nogil:
    """The steps that plain materials skip. `cuts` marks the lanes that may have an alpha cutoff."""
    cdef Floats cutoff = splat(-1)
    if bits(cuts):
        cutoff = select(cuts, read_principled(material), cutoff)
    if lookup.roles:
        start_lookups(lookup, hits, surface, compass)
        apply_maps(material, lookup)
    material.opacity = select(
        cutoff < 0, material.opacity, zero_unless(material.opacity >= cutoff, splat(1))
    )


cdef inline void sample_material(
    MaterialSample* material, HitPrimitives* hits, const SurfaceInteraction* surface,
    const Compass* compass,
) noexcept nogil:
    """Look up each lane's material, and evaluate its textures."""
    cdef const float* colors[LANES]
    cdef float[4 * LANES] scratch
    cdef const PrimitiveArray* array
    cdef MapLookup lookup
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
    lookup.roles = 0
    if detailed:
        add_details(material, hits, surface, &lookup, colors, scratch)
    cdef Columns color = follow_columns(colors, 0)
    cdef Columns record = follow_columns(<const float**>material.records, 0)
    material.color = xyz(color)
    material.opacity = color.w
    material.type = record.x
    material.alpha = record.y
    material.ior = record.z
    material.emission = record.w
    cdef Mask cuts = is_type(material, PRINCIPLED) | is_type(material, UNLIT)
    if bits(cuts) or lookup.roles:
        finish_material(material, &lookup, hits, surface, compass, cuts)
