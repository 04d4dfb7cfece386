"""The integrators that follow no light: mask, flat, normal, ambient occlusion and ghosts."""
from crt.kernel.integrators.shadow_rays cimport queue_shadow_rays
from crt.kernel.integrators.state cimport Paths, ThreadState, film_add
from crt.kernel.integrators.vertex cimport PathVertex
from crt.kernel.lights.sample cimport LightSample
from crt.kernel.records cimport GHOST
from crt.kernel.sampling.sobol cimport Pair, next_pair
from crt.kernel.sampling.warps cimport sample_diffuse
from crt.kernel.shading.bsdf cimport visible_normal
from crt.kernel.shading.material cimport is_type
from crt.kernel.util.math cimport INF, clamp, grey, positive, splat_vector
from crt.simd.lanes cimport Floats, Mask, absolute, bits, power, splat
from crt.simd.vector cimport Vectors, add, along, dot, multiply, negate, reflect, scale


cdef inline void show_color(
    ThreadState* thread, const Paths* paths, Mask lanes, Vectors color
) noexcept nogil:
    film_add(thread, paths.film_offset, lanes, multiply(paths.throughput, color), splat(0))


cdef inline Vectors normal_as_color(Vectors normal) noexcept nogil:
    return scale(add(normal, grey(splat(1))), splat(0.5))


cdef inline void step_ao(
    ThreadState* thread, Paths* paths, const PathVertex* vertex
) noexcept nogil:
    """Show the colour if one diffuse ray from the surface escapes."""
    cdef Vectors normal = visible_normal(
        vertex.material.normal, vertex.surface.normal, negate(paths.direction)
    )
    cdef Pair random = next_pair(&paths.sampler)
    cdef LightSample sky = LightSample(
        sample_diffuse(normal, random), splat(INF), grey(splat(1)), splat(1)
    )
    queue_shadow_rays(
        thread, vertex.valid, vertex.above, &sky, multiply(paths.throughput, vertex.material.color),
        paths.film_offset,
    )


cdef inline void show_ghosts(
    ThreadState* thread, const Paths* paths, PathVertex* vertex
) noexcept nogil:
    """End the paths that hit ghosts.

    A ghost takes no shadow. So that its form shows, it darkens toward its rim, and the first sun
    gives it a bright side and a highlight.
    """
    cdef Mask ghosts = vertex.valid & is_type(&vertex.material, GHOST)
    if not bits(ghosts):
        return
    cdef Vectors normal = vertex.material.normal, wo = negate(paths.direction), key = wo
    if thread.setup.environment.sun_count:
        key = splat_vector(thread.setup.environment.suns.toward)
    cdef Floats shade = absolute(dot(normal, wo)) * 0.55 + positive(dot(normal, key)) * 0.5 + 0.08
    cdef Floats gloss = power(clamp(dot(reflect(paths.direction, normal), key), 0.1, 1), splat(30))
    show_color(thread, paths, ghosts, along(grey(gloss * 0.8), vertex.material.color, shade))
    vertex.valid = vertex.valid & ~ghosts
