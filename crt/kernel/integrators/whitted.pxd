"""Whitted shading: it visits every light, and follows every branch of reflection and refraction."""
from crt.kernel.integrators.direct cimport light_visits, visit_light
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.shadow_rays cimport queue_shadow_rays
from crt.kernel.integrators.state cimport (
    DIFFUSED, SEEKS_EMITTERS, Paths, ThreadState, branch_paths, continue_paths, film_add,
)
from crt.kernel.integrators.vertex cimport PathVertex, add_emission, leave_surface, leaving_point
from crt.kernel.lights.sample cimport LightSample
from crt.kernel.records cimport PHONG
from crt.kernel.sampling.sobol cimport Pair, next_pair
from crt.kernel.sampling.warps cimport diffuse_pdf, sample_diffuse
from crt.kernel.shading.bsdf cimport Bsdf, Specular, evaluate_bsdf, make_bsdf, mirror_light
from crt.kernel.shading.material cimport MaterialSample, PhongTerms, is_type, phong_terms
from crt.kernel.util.math cimport (
    INVERSE_PI, clamp, grey, mask_vectors, max_component, select_vectors, splat_bits, splat_vector,
)
from crt.simd.lanes cimport Floats, Mask, bits, power, splat, zero_unless
from crt.simd.vector cimport (
    Vectors, add, along, dot, multiply, negate, normalized, reflect, refract, scale,
)

cdef extern from *:
    const float FAINTEST_BRANCH "0.0005f"  # no branch of less throughput is followed


cdef inline Mask worth_following(const Paths* paths) noexcept nogil:
    return max_component(paths.throughput) > paths.medium * FAINTEST_BRANCH


cdef inline Vectors evaluate_phong(
    const PhongTerms* terms, const Bsdf* bsdf, Vectors mirrored, Vectors direction
) noexcept nogil:
    """Phong's diffuse and specular terms, in the units of a BSDF times its cosine."""
    cdef Floats cosine = dot(direction, bsdf.normal), alignment = dot(direction, mirrored)
    cdef Floats highlight = power(clamp(alignment, 1e-30, 1), terms.shininess)
    highlight = zero_unless(alignment > 0, highlight) * terms.specular
    cdef Vectors value = along(grey(highlight), bsdf.color, terms.diffuse * cosine)
    return mask_vectors(cosine > 0, scale(value, splat(INVERSE_PI)))


cdef inline void add_whitted_light(
    ThreadState* thread, Paths* paths, const PathVertex* vertex, const Bsdf* bsdf,
    const PhongTerms* terms, Mask lanes,
) noexcept nogil:
    """Add the ambient light, and queue a shadow ray toward every light."""
    cdef const RenderSetup* setup = thread.setup
    cdef Mask phong = is_type(&vertex.material, PHONG)
    cdef Vectors mirrored = reflect(paths.direction, bsdf.normal)
    cdef Vectors value = select_vectors(
        phong, scale(bsdf.color, terms.ambient), multiply(bsdf.diffuse, splat_vector(setup.ambient))
    )
    cdef Pair random = next_pair(&paths.sampler)
    cdef LightSample light
    cdef int visit
    film_add(thread, paths.film_offset, lanes, multiply(paths.throughput, value), splat(0))
    for visit in range(light_visits(setup)):
        light = visit_light(setup, visit, vertex.above, random)
        value = evaluate_bsdf(bsdf, light.direction).value
        if bits(phong):
            value = select_vectors(
                phong, evaluate_phong(terms, bsdf, mirrored, light.direction), value
            )
        value = multiply(multiply(paths.throughput, value), light.value)
        queue_shadow_rays(
            thread, lanes, leaving_point(vertex, bsdf, light.direction), &light, value,
            paths.film_offset,
        )


cdef inline void seek_unsampled_emitters(
    ThreadState* thread, Paths* paths, const PathVertex* vertex, const Bsdf* bsdf,
    const PhongTerms* terms, Mask lanes,
) noexcept nogil:
    """Send one last diffuse ray to look for emissive planes and cones, which are not lights."""
    cdef Pair random = next_pair(&paths.sampler)
    cdef Vectors albedo = select_vectors(
        is_type(&vertex.material, PHONG), scale(bsdf.color, terms.diffuse), bsdf.diffuse
    )
    cdef Paths onward = Paths(
        vertex.above, sample_diffuse(bsdf.normal, random), multiply(paths.throughput, albedo),
        splat(0), paths.film_offset, paths.sampler, diffuse_pdf(random),
        splat_bits(SEEKS_EMITTERS | DIFFUSED), splat(thread.setup.bounces), paths.medium,
    )
    branch_paths(thread, &onward, lanes & worth_following(&onward))


cdef inline void step_whitted(ThreadState* thread, Paths* paths, PathVertex* vertex) noexcept nogil:
    cdef const MaterialSample* material = &vertex.material
    cdef Mask lanes = vertex.valid & (paths.depth < <float>thread.setup.bounces)
    cdef Bsdf bsdf
    add_emission(thread, paths, vertex, vertex.valid)
    if not bits(lanes):
        return
    cdef PhongTerms terms = phong_terms(material)
    make_bsdf(&bsdf, material, &vertex.surface, negate(paths.direction))
    add_whitted_light(thread, paths, vertex, &bsdf, &terms, lanes)
    if thread.setup.emitters:
        seek_unsampled_emitters(thread, paths, vertex, &bsdf, &terms, lanes)

    cdef Specular light = mirror_light(&bsdf)
    cdef Vectors tint = add(light.reflected, grey(terms.reflectivity))
    cdef Paths onward = paths[0]
    onward.t_min = onward.pdf = splat(0)
    if bits(bsdf.glass):
        onward.origin = vertex.below
        onward.direction = normalized(refract(paths.direction, bsdf.normal, 1 / bsdf.eta))
        onward.throughput = multiply(paths.throughput, light.transmitted)
        leave_surface(&onward, thread.setup, paths, &bsdf)
        branch_paths(thread, &onward, lanes & bsdf.glass & worth_following(&onward))
    onward.origin = vertex.above
    onward.direction = normalized(reflect(paths.direction, bsdf.normal))
    onward.throughput = multiply(paths.throughput, tint)
    leave_surface(&onward, thread.setup, paths, &bsdf)
    continue_paths(thread, &onward, lanes & worth_following(&onward))
