"""The path tracer: light sampling and BSDF sampling combined by MIS, with Russian roulette."""
from crt.kernel.integrators.direct cimport has_lights, sample_light
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.shadow_rays cimport queue_shadow_rays
from crt.kernel.integrators.state cimport Paths, ThreadState, carries_light, continue_paths
from crt.kernel.integrators.vertex cimport (
    GROUP_SIZE, PathVertex, add_emission, leave_surface, leaving_point, refraction_scale,
)
from crt.kernel.lights.sample cimport LightSample
from crt.kernel.records cimport DIFFUSE, METAL, PHONG, PLASTIC
from crt.kernel.sampling.discrete cimport power_heuristic, sample_bernoulli
from crt.kernel.sampling.sobol cimport Pair, next_number, next_pair, skip_pair
from crt.kernel.shading.bsdf cimport Bsdf, BsdfSample, evaluate_bsdf, make_bsdf, sample_bsdf
from crt.kernel.shading.material cimport MaterialSample, PhongTerms, is_type, phong_terms
from crt.kernel.util.math cimport grey, select_vectors
from crt.simd.lanes cimport Floats, Mask, bits, maximum, minimum, select, splat, zero_unless
from crt.simd.vector cimport Vectors, length, multiply, negate, scale

cdef extern from *:
    # Where no path escapes, one may end early once its throughput, as a vector, is shorter than
    # this. Tuned for noise times seconds on the cornell, weekend and opaque_cloud benchmarks.
    const float ROULETTE_THROUGHPUT "0.7f"
    const int FIRST_ROULETTE_STEP "2"


cdef struct Scattering:
    # What one stage of a step leaves for the next.
    Bsdf bsdf
    LightSample light
    Pair for_light, for_bsdf
    Floats for_roulette
    Mask lanes  # the paths that scatter
    bint takes_light  # whether a light sample could add anything to any of them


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


cdef inline Floats draw_choice(const ThreadState* thread, PathVertex* vertex) noexcept nogil:
    """A random number for choosing a material's part and then for roulette, if either needs it."""
    if thread.step >= FIRST_ROULETTE_STEP or bits(is_type(&vertex.material, PHONG)):
        return next_number(&vertex.paths.sampler)
    skip_pair(&vertex.paths.sampler)
    return splat(0)


cdef inline void prepare_scattering(
    ThreadState* thread, PathVertex* vertex, Scattering* scattering
) noexcept nogil:
    """Make the BSDF, and draw the random numbers."""
    cdef Paths* paths = &vertex.paths
    cdef Bsdf* bsdf = &scattering.bsdf
    scattering.for_roulette = draw_choice(thread, vertex)
    scattering.lanes = vertex.valid & (paths.depth < <float>thread.setup.bounces)
    scattering.takes_light = False
    if not bits(scattering.lanes):
        return
    replace_phong(&vertex.material, &scattering.for_roulette)
    make_bsdf(bsdf, &vertex.material, &vertex.surface, negate(paths.direction))
    if has_lights(thread.setup):
        scattering.for_light = next_pair(&paths.sampler)
        scattering.takes_light = bits(
            scattering.lanes & (bsdf.rough | (bsdf.specular_probability < 1))
        ) != 0
    scattering.for_bsdf = next_pair(&paths.sampler)


cdef inline void add_direct_light(
    ThreadState* thread, const PathVertex* vertex, const Scattering* scattering
) noexcept nogil:
    """Queue a shadow ray toward the light that was sampled."""
    cdef const Paths* paths = &vertex.paths
    cdef const Bsdf* bsdf = &scattering.bsdf
    cdef const LightSample* light = &scattering.light
    cdef BsdfSample scattered = evaluate_bsdf(bsdf, light.direction)
    cdef Vectors value = multiply(multiply(paths.throughput, scattered.value), light.value)
    cdef Floats weight = power_heuristic(light.pdf, scattered.pdf)
    if bits(bsdf.glass):
        weight = weight * refraction_scale(bsdf, light.direction)
    queue_shadow_rays(
        thread, scattering.lanes, leaving_point(vertex, bsdf, light.direction), light,
        scale(value, weight), paths.film_offset,
    )


cdef inline Paths scatter(
    const RenderSetup* setup, const PathVertex* vertex, const Scattering* scattering
) noexcept nogil:
    """The paths as they go on in a direction sampled from the BSDF."""
    cdef const Paths* paths = &vertex.paths
    cdef const Bsdf* bsdf = &scattering.bsdf
    cdef BsdfSample sample = sample_bsdf(bsdf, scattering.for_bsdf)
    cdef Paths onward = paths[0]
    onward.origin = leaving_point(vertex, bsdf, sample.direction)
    onward.direction = sample.direction
    onward.throughput = multiply(paths.throughput, sample.value)
    onward.t_min = splat(0)
    onward.pdf = sample.pdf
    leave_surface(&onward, setup, paths, bsdf)
    return onward


cdef inline float roulette_rate(int traced, int escaped) noexcept nogil:
    """A path's chance to survive for each unit of throughput, from how its batch has just fared.

    Where many paths escape, the rest are close to the sky's light and have few steps left to pay
    for, so ending them would add more noise than it saves time.
    """
    cdef float stayed = 1 - <float>escaped / (traced + 1)
    return 1 / (ROULETTE_THROUGHPUT * stayed * stayed)


cdef inline Mask survives_roulette(
    const ThreadState* thread, Paths* paths, Floats u
) noexcept nogil:
    """Which paths go on. Faint ones end at random, and the survivors' throughput rises to match.

    What a path loses on entering glass does not count, as it regains that on leaving.
    """
    if thread.step < FIRST_ROULETTE_STEP:
        return carries_light(paths.throughput)
    cdef Floats survival = length(paths.throughput) * thread.roulette_rate
    if thread.setup.bvh.refracts:
        survival = survival / paths.medium
    paths.throughput = scale(paths.throughput, 1 / minimum(survival, splat(1)))
    return (survival > u) & carries_light(paths.throughput)


cdef inline void step_paths(ThreadState* thread, PathVertex* vertices, int count) noexcept nogil:
    """Add emission and direct light at a group of vertices, then scatter and perhaps stop."""
    cdef Scattering[GROUP_SIZE] steps
    cdef Paths onward
    cdef Mask alive
    cdef int i
    for i in range(count):
        add_emission(thread, &vertices[i].paths, vertices + i, vertices[i].valid)
        prepare_scattering(thread, vertices + i, steps + i)
    for i in range(count):
        if steps[i].takes_light:
            steps[i].light = sample_light(thread.setup, vertices[i].above, steps[i].for_light)
    for i in range(count):
        if steps[i].takes_light:
            add_direct_light(thread, vertices + i, steps + i)
    for i in range(count):
        if bits(steps[i].lanes):
            onward = scatter(thread.setup, vertices + i, steps + i)
            alive = survives_roulette(thread, &onward, steps[i].for_roulette)
            continue_paths(thread, &onward, steps[i].lanes & alive)
