"""How much of a ray a surface lets through."""
from libc.stdint cimport uint32_t

from crt.kernel.geometry.leaf cimport HitPrimitives, array_at, id_at
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.records cimport BY_PRIMITIVE, GLASS, INSTANCE, PRINCIPLED, MaterialRecord
from crt.kernel.shading.bsdf cimport SMOOTH
from crt.kernel.shading.interaction cimport SurfaceInteraction, find_hit_primitives, find_surface
from crt.kernel.shading.material cimport MaterialSample, is_type, sample_material
from crt.kernel.shading.microfacet cimport fresnel, head_on_reflectance, schlick_share
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.math cimport grey
from crt.simd.lanes cimport Floats, Mask, absolute, bits, maximum, select, splat
from crt.simd.vector cimport Vectors, along, dot


cdef inline bint has_glass(const MaterialRecord* material) noexcept nogil:
    return material.type == <float>GLASS or material.transmission > 0


cdef inline bint is_clear_glass(const MaterialRecord* material) noexcept nogil:
    """Whether any of it may be smooth glass. Textures can only lower these numbers."""
    return has_glass(material) and material.alpha < SMOOTH


cdef inline const MaterialRecord* material_at(
    const Bvh* bvh, uint32_t slot, uint32_t inner_slot
) noexcept nogil:
    cdef const PrimitiveArray* array = array_at(bvh, slot)
    if array.kind == INSTANCE:
        bvh = array.prototype
        slot = inner_slot
        array = array_at(bvh, slot)
    return array.materials + <size_t>(id_at(bvh.leaves, slot) - array.first) * array.material_step


cdef inline float plain_opacity(const Bvh* bvh, uint32_t slot, uint32_t inner_slot) noexcept nogil:
    """A primitive's opacity, or -1 if that varies across it."""
    cdef const PrimitiveArray* array = array_at(bvh, slot)
    if array.colors == NULL:  # It is an instance that keeps the colours of its prototype.
        bvh = array.prototype
        slot = inner_slot
        array = array_at(bvh, slot)
    if not array.see_through:
        return 1
    if array.color_source != BY_PRIMITIVE:
        return -1
    return array.colors[<size_t>(id_at(bvh.leaves, slot) - array.first) * array.color_step + 3]


cdef inline void sample_surfaces(
    MaterialSample* material, const Bvh* bvh, const uint32_t* slots, const uint32_t* inner_slots,
    Vectors point, Vectors direction,
) noexcept nogil:
    """The material at a point on each lane's primitive. Every lane must hold a valid slot."""
    cdef HitPrimitives hits
    cdef SurfaceInteraction surface
    find_hit_primitives(&hits, bvh, slots, inner_slots)
    find_surface(&surface, &hits, point, direction)
    sample_material(material, &hits, &surface, <const Compass*>&bvh.compass[0])


cdef inline Vectors glass_transmittance(
    const MaterialSample* material, Vectors direction
) noexcept nogil:
    """The share of light that passes clear glass, for a ray that is not bent by it.

    Such a ray meets both faces of a pane at the angle that it has outside. So both get the Fresnel
    term of the way in, which equals that of the way out.
    """
    cdef Floats eta = maximum(material.ior, 1 / material.ior)
    cdef Floats cosine = absolute(dot(material.normal, direction))
    cdef Floats passed = 1 - fresnel(cosine, eta)
    cdef Mask principled = is_type(material, PRINCIPLED)
    if bits(principled):
        passed = select(
            principled & (material.thin > 0),
            (1 - head_on_reflectance(material.ior)) * (1 - schlick_share(cosine)), passed,
        ) * select(principled, (1 - material.metallic) * material.transmission, splat(1))
    return along(grey(1 - material.opacity), material.color, passed * material.opacity)
