"""The path tracer: light sampling and BSDF sampling combined by MIS, with Russian roulette."""
from crt.kernel.integrators.direct cimport has_lights, sample_light
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.shadow_rays cimport queue_shadow_rays
from crt.kernel.integrators.state cimport Paths, ThreadState, carries_light, continue_paths
from crt.kernel.integrators.vertex cimport (
    PathVertex, add_emission, leave_surface, leaving_point, refraction_scale,
)
from crt.kernel.lights.sample cimport LightSample
from crt.kernel.records cimport DIFFUSE, METAL, PHONG, PLASTIC
from crt.kernel.sampling.discrete cimport power_heuristic, sample_bernoulli
from crt.kernel.sampling.sobol cimport Pair, next_pair, skip_pair
from crt.kernel.shading.bsdf cimport Bsdf, BsdfSample, evaluate_bsdf, make_bsdf, sample_bsdf
from crt.kernel.shading.material cimport MaterialSample, PhongTerms, is_type, phong_terms
from crt.kernel.util.math cimport grey, max_component, select_vectors
from crt.simd.lanes cimport Floats, Mask, bits, maximum, minimum, select, splat, zero_unless
from crt.simd.vector cimport Vectors, multiply, negate, scale

cdef extern from *:
    # A path whose throughput falls below this may end early, and the survivors gain to match.
    # Tuned for noise times seconds on the cornell and weekend benchmarks.
    const float ROULETTE_THROUGHPUT "0.25f"
    const int FIRST_ROULETTE_STEP "2"


cdef inline void replace_phong(MaterialSample* material, Floats* u) noexcept nogil:
    """Replace Phong by a mirror or by plastic, chosen at random by its reflectivity."""
    cdef Mask phong = is_type(material, PHONG)
    if not bits(phong):
        return
    cdef PhongTerms terms = phong_terms(material)
    cdef Mask mirror = sample_bernoulli(u, zero_unless(phong, terms.reflectivity))
    cdef Floats albedo = minimum(
        terms.diffuse / maximum(1 - terms.reflectivity, splat(1e-6)), splat(1)
    )
    cdef Floats base = select(terms.specular > 0, splat(<float>PLASTIC), splat(<float>DIFFUSE))
    material.color = select_vectors(phong, scale(material.color, albedo), material.color)
    material.color = select_vectors(mirror, grey(splat(1)), material.color)
    material.type = select(mirror, splat(<float>METAL), select(phong, base, material.type))
    material.alpha = zero_unless(~mirror, material.alpha)


cdef inline Pair draw_choices(
    const ThreadState* thread, Paths* paths, const PathVertex* vertex
) noexcept nogil:
    """Random numbers for choosing a material's part and for roulette, if either is needed."""
    if thread.step >= FIRST_ROULETTE_STEP or bits(is_type(&vertex.material, PHONG)):
        return next_pair(&paths.sampler)
    skip_pair(&paths.sampler)
    return Pair(splat(0), splat(0))


cdef inline void add_direct_light(
    ThreadState* thread, Paths* paths, const PathVertex* vertex, const Bsdf* bsdf, Mask lanes
) noexcept nogil:
    """Sample a light, and queue a shadow ray toward it."""
    if not has_lights(thread.setup):
        return
    cdef Pair random = next_pair(&paths.sampler)
    if not bits(lanes & (bsdf.rough | (bsdf.specular_probability < 1))):
        return
    cdef LightSample light = sample_light(thread.setup, vertex.above, random)
    cdef BsdfSample scattered = evaluate_bsdf(bsdf, light.direction)
    cdef Vectors value = multiply(multiply(paths.throughput, scattered.value), light.value)
    cdef Floats weight = power_heuristic(light.pdf, scattered.pdf)
    if bits(bsdf.glass):
        weight = weight * refraction_scale(bsdf, light.direction)
    queue_shadow_rays(
        thread, lanes, leaving_point(vertex, bsdf, light.direction), &light, scale(value, weight),
        paths.film_offset,
    )


cdef inline Paths scatter(
    const RenderSetup* setup, Paths* paths, const PathVertex* vertex, const Bsdf* bsdf
) noexcept nogil:
    """The paths as they go on in a direction sampled from the BSDF."""
    cdef BsdfSample sample = sample_bsdf(bsdf, next_pair(&paths.sampler))
    cdef Paths onward = paths[0]
    onward.origin = leaving_point(vertex, bsdf, sample.direction)
    onward.direction = sample.direction
    onward.throughput = multiply(paths.throughput, sample.value)
    onward.t_min = splat(0)
    onward.pdf = sample.pdf
    leave_surface(&onward, setup, paths, bsdf)
    return onward


cdef inline Mask survives_roulette(
    const ThreadState* thread, Paths* paths, Floats u
) noexcept nogil:
    """Which paths go on. Faint ones end at random, and the survivors' throughput rises to match.

    What a path loses on entering glass does not count, as it regains that on leaving.
    """
    if thread.step < FIRST_ROULETTE_STEP:
        return carries_light(paths.throughput)
    cdef Floats survival = max_component(paths.throughput) * (1 / ROULETTE_THROUGHPUT)
    if thread.setup.bvh.refracts:
        survival = survival / paths.medium
    paths.throughput = scale(paths.throughput, 1 / minimum(survival, splat(1)))
    return (survival > u) & carries_light(paths.throughput)


cdef inline void step_path(ThreadState* thread, Paths* paths, PathVertex* vertex) noexcept nogil:
    cdef Pair choice = draw_choices(thread, paths, vertex)
    add_emission(thread, paths, vertex, vertex.valid)
    cdef Mask scattering = vertex.valid & (paths.depth < <float>thread.setup.bounces)
    if not bits(scattering):
        return
    cdef Bsdf bsdf
    replace_phong(&vertex.material, &choice.u)
    make_bsdf(&bsdf, &vertex.material, &vertex.surface, negate(paths.direction))
    add_direct_light(thread, paths, vertex, &bsdf, scattering)
    cdef Paths onward = scatter(thread.setup, paths, vertex, &bsdf)
    scattering = scattering & survives_roulette(thread, &onward, choice.v)
    continue_paths(thread, &onward, scattering)
