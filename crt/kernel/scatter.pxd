"""How materials scatter light.

Every material is a diffuse lobe beside a GGX one, which may transmit. Values include the
cosine, and densities are by solid angle. Radiance is not rescaled on refraction, so a single
sheet of glass passes what a pane does.
"""
from crt.kernel.maths cimport (
    INF, INVERSE_PI, choose, combine, grey, largest, masked, positive, project, renormalized,
    square,
)
from crt.kernel.paint cimport GLASS, METAL, PLASTIC, Paint
from crt.kernel.sampling cimport Frame, Pair, decide, frame_about, hashed, in_hemisphere, on_circle
from crt.kernel.surface cimport Surface
from crt.simd.lanes cimport (
    Floats, Mask, absolute, bits, copy_sign, maximum, minimum, mul_add, only, select, splat, sqrt,
)
from crt.simd.vector cimport (
    Vectors, add, along, cross, dot, negate, normalized, reflect, refract, scale, subtract, vector,
)

cdef extern from *:
    const float SMOOTH "1e-3f"  # a GGX alpha below this is a perfect mirror
    const float COAT "0.04f"  # the reflectance of plastic's coat, head on


cdef struct Lobes:
    Vectors normal, view  # the view points away from the surface
    Vectors diffuse  # the diffuse lobe's albedo
    Vectors color
    Floats gloss_chance  # of sampling the GGX lobe
    Floats alpha, eta  # eta is the far side's index over the near side's
    Mask metal, glass, rough  # `rough`: has a GGX lobe that is no perfect mirror
    bint glossy  # some lane has a GGX lobe


cdef struct Scattered:
    Vectors direction, value
    Floats density


cdef inline Floats schlick_share(Floats cosine) noexcept nogil:
    cdef Floats x = positive(1 - cosine)
    return square(square(x)) * x


cdef inline Floats fresnel(Floats cosine, Floats eta) noexcept nogil:
    """The exact reflectance of a dielectric for unpolarised light."""
    cdef Floats far_squared = 1 - (1 - cosine * cosine) / (eta * eta), far = sqrt(far_squared)
    cdef Floats across = (cosine - eta * far) / (cosine + eta * far)
    cdef Floats within = (eta * cosine - far) / (eta * cosine + far)
    return select(far_squared > 0, (across * across + within * within) * 0.5, splat(1))


cdef inline Vectors reflectance(const Lobes* lobes, Floats cosine) noexcept nogil:
    """Of metal or of plastic's coat."""
    cdef Vectors head_on = choose(lobes.metal, lobes.color, grey(splat(COAT)))
    return along(head_on, subtract(grey(splat(1)), head_on), schlick_share(cosine))


cdef inline Vectors visible_normal(
    Vectors shading, Vectors geometric, Vectors view
) noexcept nogil:
    """Bend a shading normal until the view reflects above the surface, or rims come out black."""
    cdef Vectors mirrored = reflect(negate(view), shading)
    cdef Floats lack = minimum(dot(view, geometric), splat(0.02)) - dot(mirrored, geometric)
    cdef Vectors bent = add(view, normalized(along(mirrored, geometric, lack)))
    return choose(
        lack > 1e-5, choose(dot(bent, bent) > 1e-8, normalized(bent), geometric), shading
    )


cdef inline void open_lobes(
    Lobes* lobes, const Paint* paint, const Surface* surface, Vectors view
) noexcept nogil:
    """Lanes that are neither diffuse, plastic, metal nor glass scatter nothing."""
    cdef Mask plastic = paint.kind == <float>PLASTIC
    cdef Floats coat, below
    lobes.normal = paint.normal
    if bits(~(paint.normal.x == surface.normal.x) | ~(paint.normal.y == surface.normal.y)):
        lobes.normal = visible_normal(paint.normal, surface.normal, view)
    lobes.view = view
    lobes.color = paint.color
    lobes.diffuse = masked(paint.kind <= <float>PLASTIC, paint.color)
    lobes.metal = paint.kind == <float>METAL
    lobes.glass = paint.kind == <float>GLASS
    lobes.rough = (plastic | lobes.metal | lobes.glass) & (paint.alpha >= SMOOTH)
    lobes.glossy = bits(plastic | lobes.metal | lobes.glass) != 0
    lobes.gloss_chance = splat(0)
    if not lobes.glossy:
        return
    lobes.alpha = only(lobes.rough, paint.alpha)
    lobes.eta = select(lobes.glass, select(surface.front, paint.ior, 1 / paint.ior), splat(1))
    # The base gets what the coat does not reflect. Tilted facets reflect a little more than a
    # smooth coat at middling angles, hence the alpha term (tests/shading/test_materials.py).
    coat = schlick_share(dot(view, lobes.normal)) * (1 - COAT) + COAT
    below = select(plastic, positive(1 - coat - lobes.alpha * 0.01), splat(1))
    lobes.diffuse = scale(lobes.diffuse, below)
    lobes.gloss_chance = select(
        plastic, coat / (coat + largest(lobes.diffuse)), only(lobes.metal | lobes.glass, splat(1))
    )


cdef inline Floats unmasked_rate(Floats cosine, Floats alpha) noexcept nogil:
    """Smith's G1 over the cosine, which stays finite at the horizon."""
    return 2 / (cosine + sqrt(mul_add(1 - alpha * alpha, cosine * cosine, alpha * alpha)))


cdef inline Scattered evaluate(const Lobes* lobes, Vectors direction) noexcept nogil:
    """Leaves out perfect mirrors and refractions, which no given direction meets."""
    cdef Floats cosine = dot(direction, lobes.normal), lambert = positive(cosine) * INVERSE_PI
    cdef Scattered result = Scattered(
        direction, scale(lobes.diffuse, lambert), lambert * (1 - lobes.gloss_chance)
    )
    if not bits(lobes.rough):
        return result

    # Walter et al. (2007), with the density of visible normals.
    cdef Mask through = cosine < 0
    cdef Floats eta = select(through, lobes.eta, splat(1)), alpha_squared = square(lobes.alpha)
    cdef Vectors facet = along(lobes.view, direction, eta)
    cdef Floats span_squared = dot(facet, facet)
    facet = scale(facet, copy_sign(1 / sqrt(span_squared), dot(facet, lobes.normal)))
    cdef Floats toward_view = dot(facet, lobes.view), toward_light = dot(facet, direction)
    cdef Vectors lean = cross(facet, lobes.normal)
    cdef Floats facets = alpha_squared * INVERSE_PI / square(
        mul_add(alpha_squared, square(dot(facet, lobes.normal)), dot(lean, lean))
    )
    cdef Floats density = (
        facets * unmasked_rate(positive(dot(lobes.view, lobes.normal)), lobes.alpha)
        * select(through, toward_view * eta * eta * -toward_light / span_squared, splat(0.25))
    )
    cdef Vectors tint = reflectance(lobes, toward_view)
    cdef Floats reflected
    if bits(lobes.glass):
        reflected = fresnel(toward_view, lobes.eta)
        density = density * select(through, 1 - reflected, select(lobes.glass, reflected, splat(1)))
        tint = choose(lobes.glass, choose(through, lobes.color, grey(splat(1))), tint)
    cdef Mask sound = (
        lobes.rough & (lobes.glass | ~through) & (toward_view > 0) & (density > 0) & (density < INF)
    )
    cosine = absolute(cosine)
    result.value = add(
        result.value,
        masked(sound, scale(tint, density * cosine * unmasked_rate(cosine, lobes.alpha))),
    )
    result.density = result.density + only(sound, density * lobes.gloss_chance)
    return result


cdef inline Vectors sample_facet(
    const Lobes* lobes, const Frame* frame, Pair circle, Floats u
) noexcept nogil:
    """A GGX normal that the view can see, by spherical caps (Dupuy and Benyoub 2023)."""
    cdef Floats alpha = lobes.alpha
    cdef Vectors view = project(frame.x, frame.y, frame.z, lobes.view)
    view = normalized(vector(view.x * alpha, view.y * alpha, maximum(view.z, splat(1e-7))))
    cdef Floats height = (1 - u) * (1 + view.z), z = height - view.z
    cdef Floats sine = sqrt(positive(1 - z * z))
    return normalized(combine(frame.x, frame.y, frame.z, vector(
        mul_add(circle.u, sine, view.x) * alpha, mul_add(circle.v, sine, view.y) * alpha, height
    )))


cdef inline Scattered sample_lobes(const Lobes* lobes, Pair random) noexcept nogil:
    """`value` is already divided by the density, which is 0 for a perfect mirror or refraction."""
    cdef Frame frame = frame_about(lobes.normal)
    cdef Scattered result
    if not lobes.glossy:
        result.direction = renormalized(in_hemisphere(&frame, on_circle(random.v), random.u))
        result.value = lobes.diffuse
        result.density = sqrt(1 - random.u) * INVERSE_PI
        return result

    cdef Mask gloss = decide(&random.u, lobes.gloss_chance), mirror = gloss & ~lobes.rough
    cdef Pair circle = on_circle(random.v)
    cdef Vectors facet = lobes.normal, arriving = negate(lobes.view)
    if bits(gloss & lobes.rough):
        facet = choose(lobes.rough, sample_facet(lobes, &frame, circle, random.u), facet)
    cdef Floats toward_view = positive(dot(facet, lobes.view)), choice = random.u
    cdef Vectors direction = choose(
        gloss, reflect(arriving, facet), in_hemisphere(&frame, circle, random.u)
    )
    cdef Vectors tint = scale(reflectance(lobes, toward_view), 1 / lobes.gloss_chance)
    cdef Mask through = lobes.glass
    if bits(lobes.glass):
        # Rough glass has spent both numbers on its facet, so it hashes them for a third.
        choice = select(lobes.rough, hashed(random.u, random.v), choice)
        through = lobes.glass & (choice >= fresnel(toward_view, lobes.eta))
        direction = choose(through, refract(arriving, facet, 1 / lobes.eta), direction)
        tint = choose(lobes.glass, choose(through, lobes.color, grey(splat(1))), tint)
    result = evaluate(lobes, renormalized(direction))
    cdef Floats cosine = dot(result.direction, lobes.normal)
    cdef Mask sound = select(through, -cosine, cosine) > 0
    result.value = masked(
        sound & (mirror | (result.density > 0)),
        choose(mirror, tint, scale(result.value, 1 / result.density)),
    )
    result.density = only(~mirror, result.density)
    return result
