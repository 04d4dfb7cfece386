"""Direct light: samples one of the suns, the environment map or the local lights."""
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.lights.environment cimport (
    Environment, choice_pmf, local_choice, map_choice, sample_map, sample_suns,
)
from crt.kernel.lights.local cimport sample_local_lights
from crt.kernel.lights.sample cimport LightSample, select_light
from crt.kernel.lights.tree cimport choose_light
from crt.kernel.sampling.discrete cimport below_one, sample_cdf
from crt.kernel.sampling.sobol cimport Pair
from crt.simd.lanes cimport (
    Floats, Mask, Uints, as_floats, as_uints, bits, same, select, splat, splat_uint, to_floats,
    zero_unless,
)
from crt.simd.vector cimport Vectors, scale


cdef inline bint has_lights(const RenderSetup* setup) noexcept nogil:
    return setup.environment.choice_cdf[local_choice(&setup.environment) + 1] > 0


cdef inline LightSample chosen_with(LightSample light, Floats pmf) noexcept nogil:
    """A light's sample, allowing for the probability with which that light was chosen."""
    light.value = scale(light.value, 1 / pmf)
    light.pdf = light.pdf * pmf
    return light


cdef inline LightSample sample_light(
    const RenderSetup* setup, Vectors origin, Pair random
) noexcept nogil:
    """Sample one light. The scene must have some.

    The random number that chooses a light also chooses the place on it, so that neighbouring
    lights, such as the halves of a quad, are stratified as one.
    """
    cdef const Environment* environment = &setup.environment
    cdef int local = local_choice(environment)
    cdef Floats pmf, pmf_within
    cdef LightSample light
    cdef Uints choice, which
    if choice_pmf(environment, local) == 1:  # Lights of a single sort need no choice among sorts.
        which = choose_light(&setup.lights, origin, &random, &pmf)
        return chosen_with(
            sample_local_lights(&setup.lights, setup.bvh, &setup.compass, which, origin, random),
            pmf,
        )
    if environment.sun_count and choice_pmf(environment, 0) == 1:
        return sample_suns(environment, splat_uint(0), random)
    choice = sample_cdf(environment.choice_cdf, splat_uint(0), local + 1, &random.u, &pmf)
    cdef Mask is_sun = to_floats(choice) < <float>environment.sun_count
    cdef Mask is_map = same(choice, splat_uint(map_choice(environment)))
    cdef Mask is_local = ~(is_sun | is_map)
    cdef Pair on_light = random
    light = LightSample(origin, pmf, origin, pmf)
    if bits(is_local):
        which = choose_light(&setup.lights, origin, &on_light, &pmf_within)
        light = sample_local_lights(
            &setup.lights, setup.bvh, &setup.compass, which, origin, on_light
        )
        pmf = select(is_local, pmf * pmf_within, pmf)
    if bits(is_sun):
        which = as_uints(zero_unless(is_sun, as_floats(choice)))
        light = select_light(is_sun, sample_suns(environment, which, random), light)
    if bits(is_map):
        light = select_light(is_map, sample_map(environment, random), light)
    return chosen_with(light, pmf)


cdef inline int light_visits(const RenderSetup* setup) noexcept nogil:
    """How many times Whitted shading calls `visit_light` at a hit."""
    if setup.light_draws:
        return setup.light_draws
    return setup.environment.sun_count + setup.lights.count


cdef inline LightSample visit_light(
    const RenderSetup* setup, int visit, Vectors origin, Pair random
) noexcept nogil:
    """One of the samples that together add up to all the light at a point.

    There is one for each light or, among many lights, a fixed number of stratified samples.
    """
    cdef LightSample light
    cdef int suns = setup.environment.sun_count
    if setup.light_draws:
        random.u = below_one((random.u + visit) * (1.0 / setup.light_draws))
        light = sample_light(setup, origin, random)
        light.value = scale(light.value, splat(1.0 / setup.light_draws))
        return light
    if visit < suns:
        return sample_suns(&setup.environment, splat_uint(visit), random)
    return sample_local_lights(
        &setup.lights, setup.bvh, &setup.compass, splat_uint(visit - suns), origin, random
    )
