"""The shadow catcher, crt.Floor: an unseen plane that darkens the backdrop where it is shadowed."""
from crt.kernel.integrators.direct cimport has_lights, light_visits, sample_light, visit_light
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.shadow_rays cimport queue_shadow_rays
from crt.kernel.integrators.state cimport (
    CATCHER_BACKDROP, CATCHER_LIT, CATCHER_UNSHADOWED, Paths, ThreadState, carries_light, film_add,
    in_layer,
)
from crt.kernel.lights.environment cimport environment_radiance
from crt.kernel.lights.sample cimport LightSample
from crt.kernel.records cimport PATH, WHITTED
from crt.kernel.sampling.discrete cimport power_heuristic
from crt.kernel.sampling.sobol cimport Pair, next_pair
from crt.kernel.sampling.warps cimport diffuse_pdf, sample_diffuse
from crt.kernel.util.math cimport (
    INF, INVERSE_PI, ROUNDING, grey, mask_vectors, max_abs, splat_vector,
)
from crt.simd.lanes cimport Floats, Mask, bits, maximum, select, splat, zero_unless
from crt.simd.vector cimport Vectors, along, dot, scale


cdef inline void light_catcher(
    ThreadState* thread, Mask lanes, Floats film_offset, Vectors origin, const LightSample* light
) noexcept nogil:
    """Add a light sample to the unshadowed layer, and to the lit one if nothing blocks it."""
    lanes = lanes & carries_light(light.value)
    film_add(thread, in_layer(film_offset, CATCHER_UNSHADOWED), lanes, light.value, splat(0))
    queue_shadow_rays(
        thread, lanes, origin, light, light.value, in_layer(film_offset, CATCHER_LIT)
    )


cdef inline void shade_catcher(
    ThreadState* thread, Paths* paths, Mask lanes, Floats t
) noexcept nogil:
    """Gather the direct light on a white plane at distance `t`, with and without shadows."""
    cdef const RenderSetup* setup = thread.setup
    cdef Vectors normal = splat_vector(setup.catcher_normal)
    cdef Vectors point = along(paths.origin, paths.direction, t)
    # The point goes just under the plane, so that a flat underside on it casts its shadow.
    point = along(
        point, normal, setup.catcher_level - dot(point, normal) - max_abs(point) * ROUNDING
    )
    point = mask_vectors(lanes, point)
    cdef Pair random = next_pair(&paths.sampler)
    cdef LightSample light
    cdef Floats lambert, offset
    cdef int visit
    if setup.shading == WHITTED:
        light.value = splat_vector(setup.ambient)
        offset = in_layer(paths.film_offset, CATCHER_UNSHADOWED)
        film_add(thread, offset, lanes, light.value, splat(0))
        film_add(thread, in_layer(paths.film_offset, CATCHER_LIT), lanes, light.value, splat(0))
        for visit in range(light_visits(setup)):
            light = visit_light(setup, visit, point, random)
            light.value = scale(light.value, dot(light.direction, normal) * INVERSE_PI)
            light_catcher(thread, lanes, paths.film_offset, point, &light)
        return
    if setup.shading == PATH and has_lights(setup):
        light = sample_light(setup, point, random)
        lambert = dot(light.direction, normal) * INVERSE_PI
        light.value = scale(light.value, lambert * power_heuristic(light.pdf, lambert))
        light_catcher(thread, lanes, paths.film_offset, point, &light)
    random = next_pair(&paths.sampler)
    light.direction = sample_diffuse(normal, random)
    light.distance = splat(INF)
    light.value = grey(splat(1))
    light.pdf = splat(1)
    if setup.shading == PATH:
        light.value = environment_radiance(&setup.environment, light.direction, diffuse_pdf(random))
    light_catcher(thread, lanes, paths.film_offset, point, &light)


cdef inline Floats shadow_strength(const RenderSetup* setup, Vectors point) noexcept nogil:
    """1 within the footprint, falling smoothly to 0 around it."""
    cdef Floats beyond = splat(0)
    cdef const float* side
    cdef int i
    for i in range(setup.footprint_sides):
        side = setup.footprint + 4 * i
        beyond = maximum(beyond, dot(point, splat_vector(side)) - side[3])
    cdef Floats x = zero_unless(beyond < 1, 1 - beyond)
    return x * x * (3 - x * 2)


cdef inline void catch_shadows(ThreadState* thread, Paths* paths, Mask lanes) noexcept nogil:
    """Shade the camera rays that cross the catcher, and send their backdrop to its layer."""
    cdef Vectors normal = splat_vector(thread.setup.catcher_normal)
    cdef Floats slope = dot(paths.direction, normal)
    cdef Floats t = (thread.setup.catcher_level - dot(paths.origin, normal)) / slope
    cdef Floats strength = shadow_strength(thread.setup, along(paths.origin, paths.direction, t))
    lanes = lanes & (slope < 0) & (t > paths.t_min) & (t < 1e9) & (strength > 0)
    if not bits(lanes):
        return
    shade_catcher(thread, paths, lanes, t)
    # Only a scene with a backdrop has a footprint, so the share without a shadow carries no light.
    film_add(thread, paths.film_offset, lanes, grey(splat(0)), paths.throughput.x * (1 - strength))
    paths.throughput = scale(paths.throughput, select(lanes, strength, splat(1)))
    paths.film_offset = select(
        lanes, in_layer(paths.film_offset, CATCHER_BACKDROP), paths.film_offset
    )
