"""Fresnel terms, and the GGX microfacet distribution (Walter et al. 2007)."""
from crt.kernel.sampling.sobol cimport Pair
from crt.kernel.sampling.warps cimport Frame
from crt.kernel.util.math cimport INVERSE_PI, clamp, combine, positive, project, square
from crt.simd.lanes cimport Floats, maximum, mul_add, select, splat, sqrt
from crt.simd.vector cimport Vectors, cross, dot, normalized, vector


cdef inline Floats schlick_share(Floats cosine) noexcept nogil:
    """How far Schlick's approximation has risen from its head-on value toward 1."""
    cdef Floats x = positive(1 - cosine)
    return square(square(x)) * x


cdef inline Floats head_on_reflectance(Floats ior) noexcept nogil:
    return square((ior - 1) / (ior + 1))


cdef inline Floats fresnel(Floats cosine, Floats eta) noexcept nogil:
    """The exact reflectance of a dielectric for unpolarised light.

    `eta` is the index of refraction of the far side over that of the near side.
    """
    cdef Floats far_squared = 1 - (1 - cosine * cosine) / (eta * eta), far = sqrt(far_squared)
    cdef Floats across = (cosine - eta * far) / (cosine + eta * far)
    cdef Floats within = (eta * cosine - far) / (eta * cosine + far)
    return select(far_squared > 0, (across * across + within * within) * 0.5, splat(1))


cdef inline Floats ggx_d(Vectors half, Vectors normal, Floats alpha) noexcept nogil:
    """The density of microfacets whose normal is `half`."""
    cdef Floats alpha_squared = square(alpha)
    cdef Vectors lean = cross(half, normal)
    return alpha_squared * INVERSE_PI / square(
        mul_add(alpha_squared, square(dot(half, normal)), dot(lean, lean))
    )


cdef inline Floats smith_g1_over_cosine(Floats cosine, Floats alpha) noexcept nogil:
    """Smith's masking term G1 divided by the cosine, which stays finite at the horizon."""
    return 2 / (cosine + sqrt(mul_add(1 - alpha * alpha, cosine * cosine, alpha * alpha)))


cdef inline Floats ggx_albedo(Floats head_on, Floats cosine, Floats alpha) noexcept nogil:
    """The share of light that a GGX lobe with Schlick's Fresnel term reflects in all.

    The two terms are fitted from above to integrals of the lobe, so a layer that takes the rest
    gains no energy. They are exact for a mirror, and at most 0.09 too high at the horizon.
    """
    cosine = clamp(cosine, 1e-7, 1)
    cdef Floats white = 1 - square(alpha) * (1.092 + cosine * 0.384 - alpha * 0.781)
    cdef Floats black = (
        (schlick_share(cosine) + alpha * 0.974 * square(1 - cosine)) * (cosine + alpha * 1.217)
        / (cosine + alpha * (1.302 + alpha * (20.836 + alpha * 46.824)))
    )
    return mul_add(head_on, white - black, black)


cdef inline Vectors sample_ggx_normal(
    const Frame* frame, Vectors wo, Floats alpha, Pair circle, Floats u
) noexcept nogil:
    """A microfacet normal that is visible from `wo`, by spherical caps (Dupuy and Benyoub 2023)."""
    wo = project(frame.x, frame.y, frame.z, wo)
    wo = normalized(vector(wo.x * alpha, wo.y * alpha, maximum(wo.z, splat(1e-7))))
    cdef Floats height = (1 - u) * (1 + wo.z), z = height - wo.z
    cdef Floats sine = sqrt(positive(1 - z * z))
    return normalized(combine(frame.x, frame.y, frame.z, vector(
        mul_add(circle.u, sine, wo.x) * alpha, mul_add(circle.v, sine, wo.y) * alpha, height
    )))
