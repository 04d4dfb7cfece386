"""The integrators that follow no light: mask, flat, normal and ambient occlusion."""
from crt.kernel.integrators.shadow_rays cimport queue_shadow_rays
from crt.kernel.integrators.state cimport Paths, ThreadState, film_add
from crt.kernel.integrators.vertex cimport PathVertex
from crt.kernel.sampling.sobol cimport next_pair
from crt.kernel.sampling.warps cimport sample_diffuse
from crt.kernel.shading.bsdf cimport visible_normal
from crt.kernel.util.math cimport INF, grey
from crt.simd.lanes cimport Mask, splat
from crt.simd.vector cimport Vectors, add, multiply, negate, scale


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
    queue_shadow_rays(
        thread, vertex.valid, vertex.above, sample_diffuse(normal, next_pair(&paths.sampler)),
        splat(INF), multiply(paths.throughput, vertex.material.color), paths.film_offset,
    )
