"""The BSDF: how a material scatters light.

Every material is a diffuse lobe beside a specular GGX lobe, which may transmit. Values include the
cosine, and pdfs are by solid angle. Radiance is not rescaled on refraction.
"""
from crt.kernel.records cimport DIFFUSE, GLASS, METAL, PLASTIC
from crt.kernel.sampling.discrete cimport sample_bernoulli
from crt.kernel.sampling.sobol cimport Pair, hashed
from crt.kernel.sampling.warps cimport (
    Frame, diffuse_pdf, frame_about, on_circle, sample_cosine_hemisphere,
)
from crt.kernel.shading.interaction cimport SurfaceInteraction
from crt.kernel.shading.material cimport MaterialSample, is_type
from crt.kernel.shading.microfacet cimport (
    fresnel, ggx_albedo, ggx_d, sample_ggx_normal, schlick_share, smith_g1_over_cosine,
)
from crt.kernel.util.math cimport (
    INF, INVERSE_PI, grey, mask_vectors, max_component, positive, renormalized, select_vectors,
)
from crt.simd.lanes cimport (
    Floats, Mask, absolute, bits, copy_sign, minimum, select, splat, sqrt, zero_unless,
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
    Floats specular_probability  # of sampling the specular lobe
    Floats alpha, eta  # `eta` is the far side's index of refraction over the near side's
    Mask metal, glass
    Mask rough  # the lanes with a specular lobe that is not a perfect mirror
    bint any_specular  # whether any lane has a specular lobe


cdef struct BsdfSample:
    Vectors direction, value
    Floats pdf


cdef inline Vectors reflectance(const Bsdf* bsdf, Floats cosine) noexcept nogil:
    """The reflectance of metal, or of plastic's coat."""
    cdef Vectors head_on = select_vectors(bsdf.metal, bsdf.color, grey(splat(COAT)))
    return along(head_on, subtract(grey(splat(1)), head_on), schlick_share(cosine))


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


cdef inline void make_bsdf(
    Bsdf* bsdf, const MaterialSample* material, const SurfaceInteraction* surface, Vectors wo
) noexcept nogil:
    """A lane that is neither diffuse, plastic, metal nor glass gets a BSDF of zero."""
    cdef Mask plastic = is_type(material, PLASTIC)
    cdef Floats coat, below
    bsdf.normal = material.normal
    if bits(~(material.normal.x == surface.normal.x) | ~(material.normal.y == surface.normal.y)):
        bsdf.normal = visible_normal(material.normal, surface.normal, wo)
    bsdf.wo = wo
    bsdf.color = material.color
    bsdf.diffuse = mask_vectors(plastic | is_type(material, DIFFUSE), material.color)
    bsdf.metal = is_type(material, METAL)
    bsdf.glass = is_type(material, GLASS)
    bsdf.rough = (plastic | bsdf.metal | bsdf.glass) & (material.alpha >= SMOOTH)
    bsdf.any_specular = bits(plastic | bsdf.metal | bsdf.glass) != 0
    bsdf.specular_probability = bsdf.alpha = splat(0)
    bsdf.eta = splat(1)
    if not bsdf.any_specular:
        return
    bsdf.alpha = zero_unless(bsdf.rough, material.alpha)
    bsdf.eta = select(bsdf.glass, select(surface.front, material.ior, 1 / material.ior), splat(1))
    coat = ggx_albedo(splat(COAT), dot(wo, bsdf.normal), bsdf.alpha)
    below = select(plastic, positive(1 - coat), splat(1))
    bsdf.diffuse = scale(bsdf.diffuse, below)
    bsdf.specular_probability = select(
        plastic, coat / (coat + max_component(bsdf.diffuse)), zero_unless(
            bsdf.metal | bsdf.glass, splat(1)
        )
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
    cdef Mask through = cosine < 0
    cdef Floats eta = select(through, bsdf.eta, splat(1))
    cdef Vectors half = along(bsdf.wo, direction, eta)
    cdef Floats span_squared = dot(half, half)
    half = scale(half, copy_sign(1 / sqrt(span_squared), dot(half, bsdf.normal)))
    cdef Floats cos_wo = dot(half, bsdf.wo), cos_wi = dot(half, direction)
    cdef Floats pdf = (
        ggx_d(half, bsdf.normal, bsdf.alpha)
        * smith_g1_over_cosine(positive(dot(bsdf.wo, bsdf.normal)), bsdf.alpha)
        * select(through, cos_wo * eta * eta * -cos_wi / span_squared, splat(0.25))
    )
    cdef Vectors tint = reflectance(bsdf, cos_wo)
    cdef Floats reflected
    if bits(bsdf.glass):
        reflected = fresnel(cos_wo, bsdf.eta)
        pdf = pdf * select(through, 1 - reflected, select(bsdf.glass, reflected, splat(1)))
        tint = select_vectors(bsdf.glass, select_vectors(through, bsdf.color, grey(splat(1))), tint)
    cdef Mask sound = (
        bsdf.rough & (bsdf.glass | ~through) & (cos_wo > 0) & (pdf > 0) & (pdf < INF)
    )
    cosine = absolute(cosine)
    result.value = add(
        result.value,
        mask_vectors(sound, scale(tint, pdf * cosine * smith_g1_over_cosine(cosine, bsdf.alpha))),
    )
    result.pdf = result.pdf + zero_unless(sound, pdf * bsdf.specular_probability)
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
    cdef Mask mirror = specular & ~bsdf.rough
    cdef Pair circle = on_circle(random.v)
    cdef Vectors half = bsdf.normal, arriving = negate(bsdf.wo)
    if bits(specular & bsdf.rough):
        half = sample_ggx_normal(&frame, bsdf.wo, bsdf.alpha, circle, random.u)
        half = select_vectors(bsdf.rough, half, bsdf.normal)
    cdef Floats cos_wo = positive(dot(half, bsdf.wo)), choice = random.u
    cdef Vectors direction = select_vectors(
        specular, reflect(arriving, half), sample_cosine_hemisphere(&frame, circle, random.u)
    )
    cdef Vectors tint = scale(reflectance(bsdf, cos_wo), 1 / bsdf.specular_probability)
    cdef Mask through = bsdf.glass
    if bits(bsdf.glass):
        # Rough glass has spent both numbers on its microfacet, so it hashes them for a third.
        choice = select(bsdf.rough, hashed(random.u, random.v), choice)
        through = bsdf.glass & (choice >= fresnel(cos_wo, bsdf.eta))
        direction = select_vectors(through, refract(arriving, half, 1 / bsdf.eta), direction)
        tint = select_vectors(bsdf.glass, select_vectors(through, bsdf.color, grey(splat(1))), tint)
    result = evaluate_bsdf(bsdf, renormalized(direction))
    cdef Floats cosine = dot(result.direction, bsdf.normal)
    cdef Mask sound = select(through, -cosine, cosine) > 0
    result.value = mask_vectors(
        sound & (mirror | (result.pdf > 0)),
        select_vectors(mirror, tint, scale(result.value, 1 / result.pdf)),
    )
    result.pdf = zero_unless(~mirror, result.pdf)
    return result
