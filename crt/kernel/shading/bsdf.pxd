"""The BSDF: how a material scatters light.

Every material is a mix of metal, glass and a coated diffuse base, as in glTF. That comes to a
diffuse lobe beside one specular GGX lobe, which may transmit. Values include the
cosine, and pdfs are by solid angle. Radiance is not rescaled on refraction.
"""
from crt.kernel.records cimport DIFFUSE, GLASS, METAL, PLASTIC, PRINCIPLED
from crt.kernel.sampling.discrete cimport sample_bernoulli
from crt.kernel.sampling.sobol cimport Pair, hashed
from crt.kernel.sampling.warps cimport (
    Frame, diffuse_pdf, frame_about, on_circle, sample_cosine_hemisphere,
)
from crt.kernel.shading.interaction cimport SurfaceInteraction
from crt.kernel.shading.material cimport MaterialSample, is_type
from crt.kernel.shading.microfacet cimport (
    fresnel, ggx_albedo, ggx_d, head_on_reflectance, sample_ggx_normal, schlick_share,
    smith_g1_over_cosine,
)
from crt.kernel.util.math cimport (
    INF, INVERSE_PI, grey, mask_vectors, max_component, positive, renormalized, select_vectors,
)
from crt.simd.lanes cimport (
    Floats, Mask, absolute, bits, copy_sign, minimum, mul_add, select, splat, sqrt, zero_unless,
)
from crt.simd.vector cimport (
    Vectors, add, along, dot, negate, normalized, reflect, refract, scale, subtract,
)

cdef extern from *:
    const float SMOOTH "1e-3f"  # a GGX alpha below this is a perfect mirror
    const float COAT "0.04f"  # the reflectance of plastic's coat, head on


cdef struct Bsdf:
    Vectors normal, wo  # `wo` points from the surface back along the arriving ray
    Vectors diffuse  # the diffuse lobe's albedo
    Vectors color
    Vectors head_on  # the reflectance of the metal and the coat, each times its share
    Floats metallic, clear  # the shares of metal and of glass
    Floats coat  # the head-on reflectance of the coat, and of thin glass
    Floats specular_probability  # of sampling the specular lobe
    Floats alpha, eta  # `eta` is the far side's index of refraction over the near side's
    Mask glass  # the lanes with any glass
    Mask polished  # the lanes that are mostly metal or glass
    Mask thin  # the lanes whose glass is a sheet with no thickness, so that `eta` is 1
    Mask rough  # the lanes with a specular lobe that is not a perfect mirror
    bint any_mixed  # whether any lane is PRINCIPLED
    bint any_specular  # whether any lane has a specular lobe


cdef struct BsdfSample:
    Vectors direction, value
    Floats pdf


cdef struct Specular:
    # What a microfacet does with light.
    Vectors reflected
    Vectors transmitted  # only for the lanes with glass
    Floats reflect_probability


cdef inline Specular split_light(const Bsdf* bsdf, Floats cosine) noexcept nogil:
    """The Fresnel terms for a microfacet that has this cosine with `wo`."""
    cdef Floats rise = schlick_share(cosine)
    cdef Vectors opaque = along(bsdf.head_on, subtract(grey(1 - bsdf.clear), bsdf.head_on), rise)
    if not bits(bsdf.glass):
        return Specular(opaque, grey(splat(0)), splat(1))
    cdef Floats mirrored = fresnel(cosine, bsdf.eta)
    if not bsdf.any_mixed:
        return Specular(
            select_vectors(bsdf.glass, grey(mirrored), opaque), scale(bsdf.color, 1 - mirrored),
            select(bsdf.glass, mirrored, splat(1)),
        )
    mirrored = bsdf.clear * select(bsdf.thin, mul_add(1 - bsdf.coat, rise, bsdf.coat), mirrored)
    cdef Vectors reflected = add(opaque, grey(mirrored))
    cdef Floats most = max_component(reflected), passed = bsdf.clear - mirrored
    cdef Floats probability = select(bsdf.glass, most / (most + passed), splat(1))
    return Specular(reflected, scale(bsdf.color, passed), probability)


cdef inline Vectors transmitted_direction(const Bsdf* bsdf, Vectors half) noexcept nogil:
    """Where light goes on through a microfacet. Thin glass mirrors its reflection in the surface.
    """
    cdef Vectors arriving = negate(bsdf.wo), refracted = refract(arriving, half, 1 / bsdf.eta)
    if not bsdf.any_mixed:
        return refracted
    return select_vectors(bsdf.thin, reflect(reflect(arriving, half), bsdf.normal), refracted)


cdef inline Vectors visible_normal(
    Vectors shading, Vectors geometric, Vectors wo
) noexcept nogil:
    """Bend a shading normal until `wo` reflects above the surface. Otherwise rims are black."""
    cdef Vectors mirrored = reflect(negate(wo), shading)
    cdef Floats lack = minimum(dot(wo, geometric), splat(0.02)) - dot(mirrored, geometric)
    cdef Vectors bent = add(wo, normalized(along(mirrored, geometric, lack)))
    return select_vectors(
        lack > 1e-5, select_vectors(dot(bent, bent) > 1e-8, normalized(bent), geometric), shading
    )


cdef inline void mix_principled(Bsdf* bsdf, const MaterialSample* material) noexcept nogil:
    """Set the shares of the lanes that are PRINCIPLED."""
    cdef Mask lanes = is_type(material, PRINCIPLED)
    bsdf.metallic = select(lanes, material.metallic, bsdf.metallic)
    bsdf.clear = select(lanes, (1 - material.metallic) * material.transmission, bsdf.clear)
    bsdf.coat = select(lanes, head_on_reflectance(material.ior), bsdf.coat)
    bsdf.polished = bsdf.metallic + bsdf.clear > 0.5
    bsdf.glass = bsdf.clear > 0
    bsdf.thin = lanes & (material.thin > 0)


cdef inline void make_bsdf(
    Bsdf* bsdf, const MaterialSample* material, const SurfaceInteraction* surface, Vectors wo
) noexcept nogil:
    """A lane of a material that scatters nothing, or of Phong, gets a BSDF of zero."""
    cdef Mask principled = is_type(material, PRINCIPLED)
    cdef Mask coated = is_type(material, PLASTIC) | principled
    bsdf.normal = material.normal
    if bits(~(material.normal.x == surface.normal.x) | ~(material.normal.y == surface.normal.y)):
        bsdf.normal = visible_normal(material.normal, surface.normal, wo)
    bsdf.wo = wo
    bsdf.color = material.color
    bsdf.diffuse = mask_vectors(coated | is_type(material, DIFFUSE), material.color)
    bsdf.glass = is_type(material, GLASS)
    bsdf.polished = is_type(material, METAL) | bsdf.glass
    bsdf.thin = principled
    bsdf.any_mixed = bits(principled) != 0
    cdef Mask specular = coated | bsdf.polished
    bsdf.rough = specular & (material.alpha >= SMOOTH)
    bsdf.any_specular = bits(specular) != 0
    bsdf.specular_probability = bsdf.alpha = splat(0)
    bsdf.eta = splat(1)
    if not bsdf.any_specular:
        return
    bsdf.alpha = zero_unless(bsdf.rough, material.alpha)
    bsdf.metallic = zero_unless(is_type(material, METAL), splat(1))
    bsdf.clear = zero_unless(bsdf.glass, splat(1))
    bsdf.coat = splat(COAT)
    if bsdf.any_mixed:
        mix_principled(bsdf, material)
    if bits(bsdf.glass):
        bsdf.eta = select(
            bsdf.glass & ~bsdf.thin, select(surface.front, material.ior, 1 / material.ior), splat(1)
        )
    cdef Floats base = zero_unless(coated, positive(1 - bsdf.metallic - bsdf.clear))
    bsdf.head_on = along(grey(base * bsdf.coat), material.color, bsdf.metallic)
    if not bits(coated):
        bsdf.specular_probability = zero_unless(specular, splat(1))
        return
    # The base gets what its coat does not reflect.
    cdef Floats reflected = ggx_albedo(bsdf.coat, dot(wo, bsdf.normal), bsdf.alpha)
    bsdf.diffuse = scale(bsdf.diffuse, select(coated, base * positive(1 - reflected), splat(1)))
    cdef Floats weight = mul_add(base, reflected, bsdf.metallic + bsdf.clear) + 1e-6
    bsdf.specular_probability = zero_unless(
        specular, weight / (weight + max_component(bsdf.diffuse))
    )


cdef inline BsdfSample evaluate_bsdf(const Bsdf* bsdf, Vectors direction) noexcept nogil:
    """The BSDF and its pdf for a direction.

    Perfect mirrors and refractions are left out, because no given direction meets them exactly.
    """
    cdef Floats cosine = dot(direction, bsdf.normal), lambert = positive(cosine) * INVERSE_PI
    cdef BsdfSample result = BsdfSample(
        direction, scale(bsdf.diffuse, lambert), lambert * (1 - bsdf.specular_probability)
    )
    if not bits(bsdf.rough):
        return result

    # The pdf is that of the visible normals. The value follows from it and the second G1 term.
    cdef Mask through = cosine < 0, refracts = through & ~bsdf.thin
    cdef Floats eta = select(refracts, bsdf.eta, splat(1)), jacobian = splat(0.25)
    if bsdf.any_mixed:
        direction = select_vectors(through & bsdf.thin, reflect(direction, bsdf.normal), direction)
    cdef Vectors half = along(bsdf.wo, direction, eta)
    cdef Floats span_squared = dot(half, half)
    half = scale(half, copy_sign(1 / sqrt(span_squared), dot(half, bsdf.normal)))
    cdef Floats cos_wo = dot(half, bsdf.wo), choice = bsdf.specular_probability
    cdef Specular light = split_light(bsdf, cos_wo)
    cdef Vectors tint = light.reflected
    if bits(bsdf.glass):
        jacobian = select(
            refracts, cos_wo * eta * eta * -dot(half, direction) / span_squared, jacobian
        )
        choice = choice * select(through, 1 - light.reflect_probability, light.reflect_probability)
        tint = select_vectors(through, light.transmitted, tint)
    cdef Floats pdf = (
        ggx_d(half, bsdf.normal, bsdf.alpha)
        * smith_g1_over_cosine(positive(dot(bsdf.wo, bsdf.normal)), bsdf.alpha) * jacobian
    )
    cdef Mask sound = (
        bsdf.rough & (bsdf.glass | ~through) & (cos_wo > 0) & (pdf > 0) & (pdf < INF)
    )
    cosine = absolute(cosine)
    result.value = add(
        result.value,
        mask_vectors(sound, scale(tint, pdf * cosine * smith_g1_over_cosine(cosine, bsdf.alpha))),
    )
    result.pdf = result.pdf + zero_unless(sound, pdf * choice)
    return result


cdef inline BsdfSample sample_bsdf(const Bsdf* bsdf, Pair random) noexcept nogil:
    """Sample a direction. The value is already divided by the pdf.

    The pdf is 0 for a perfect mirror or refraction.
    """
    cdef Frame frame = frame_about(bsdf.normal)
    cdef BsdfSample result
    if not bsdf.any_specular:
        result.direction = renormalized(
            sample_cosine_hemisphere(&frame, on_circle(random.v), random.u)
        )
        result.value = bsdf.diffuse
        result.pdf = diffuse_pdf(random)
        return result

    cdef Mask specular = sample_bernoulli(&random.u, bsdf.specular_probability)
    cdef Mask mirror = specular & ~bsdf.rough, through = bsdf.glass
    cdef Pair circle = on_circle(random.v)
    cdef Vectors half = bsdf.normal
    if bits(specular & bsdf.rough):
        half = sample_ggx_normal(&frame, bsdf.wo, bsdf.alpha, circle, random.u)
        half = select_vectors(bsdf.rough, half, bsdf.normal)
    cdef Vectors direction = select_vectors(
        specular, reflect(negate(bsdf.wo), half), sample_cosine_hemisphere(&frame, circle, random.u)
    )
    cdef Specular light = split_light(bsdf, positive(dot(half, bsdf.wo)))
    cdef Vectors tint = light.reflected
    cdef Floats choice = bsdf.specular_probability, u
    if bits(bsdf.glass):
        # Rough glass has spent both numbers on its microfacet, so it hashes them for a third.
        u = select(bsdf.rough, hashed(random.u, random.v), random.u)
        through = specular & bsdf.glass & (u >= light.reflect_probability)
        direction = select_vectors(through, transmitted_direction(bsdf, half), direction)
        choice = choice * select(through, 1 - light.reflect_probability, light.reflect_probability)
        tint = select_vectors(through, light.transmitted, tint)

    result = evaluate_bsdf(bsdf, renormalized(direction))
    cdef Floats cosine = dot(result.direction, bsdf.normal)
    cdef Mask sound = select(through, -cosine, cosine) > 0
    result.value = mask_vectors(
        sound & (mirror | (result.pdf > 0)),
        scale(select_vectors(mirror, tint, result.value), 1 / select(mirror, choice, result.pdf)),
    )
    result.pdf = zero_unless(~mirror, result.pdf)
    return result


cdef inline Specular mirror_light(const Bsdf* bsdf) noexcept nogil:
    """The split for Whitted shading, which takes metal and glass as smooth.

    A rough coat shows only highlights, so its share is left out.
    """
    if not bsdf.any_specular:
        return Specular(grey(splat(0)), grey(splat(0)), splat(1))
    cdef Floats cosine = positive(dot(bsdf.wo, bsdf.normal))
    cdef Specular light = split_light(bsdf, cosine)
    cdef Floats coat = mul_add(1 - bsdf.coat, schlick_share(cosine), bsdf.coat)
    coat = zero_unless(bsdf.rough, coat * positive(1 - bsdf.metallic - bsdf.clear))
    light.reflected = mask_vectors(
        (bsdf.specular_probability > 0) & (~bsdf.rough | (bsdf.metallic + bsdf.clear > 0)),
        subtract(light.reflected, grey(coat)),
    )
    return light
