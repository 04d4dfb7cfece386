"""What every shading needs where a path meets a surface."""
from crt.kernel.lamps cimport emitter_density
from crt.kernel.maths cimport ROUNDING, choose, first_lanes, reach
from crt.kernel.paint cimport Paint
from crt.kernel.paths cimport THROUGH_GLASS, Paths, Stage, Worker, expose, inspect_hits
from crt.kernel.sampling cimport balance
from crt.kernel.scatter cimport Lobes
from crt.kernel.sky cimport choice_chance
from crt.kernel.surface cimport Contacts, Surface
from crt.kernel.wave cimport T, get
from crt.simd.lanes cimport Floats, Mask, absolute, bits, splat
from crt.simd.vector cimport Vectors, along, dot, multiply, scale


cdef struct Hit:
    Contacts contacts
    Surface surface
    Paint paint
    Floats t
    Mask valid
    Vectors above, below  # origins for rays that leave on the viewer's side, and on the other


cdef inline void open_hit(
    Hit* hit, const Worker* worker, const Paths* paths, int at
) noexcept nogil:
    inspect_hits(worker.stage, &worker.wave, at, &hit.contacts, &hit.surface, &hit.paint)
    hit.t = get(&worker.wave, T, at)
    hit.valid = first_lanes(worker.wave.count - at)
    # In a corner the point may have strayed behind the next wall; back along the ray it has not.
    hit.above = along(
        along(hit.surface.point, hit.surface.normal, hit.surface.error + hit.paint.lift),
        paths.direction, (reach(paths.origin) + absolute(hit.t)) * -ROUNDING,
    )
    hit.below = along(hit.surface.point, hit.surface.normal, -hit.surface.error)


cdef inline Vectors leaving_point(
    const Hit* hit, const Lobes* lobes, Vectors direction
) noexcept nogil:
    if not bits(lobes.glass):
        return hit.above
    return choose(dot(direction, lobes.normal) < 0, hit.below, hit.above)


cdef inline Mask sees_backdrop(
    const Paths* paths, const Lobes* lobes, Vectors direction
) noexcept nogil:
    """Whether a path that leaves this way has met only glass since it entered some."""
    return lobes.glass & ~lobes.rough & (
        (paths.density == THROUGH_GLASS) | ((paths.depth == 0) & (dot(direction, lobes.normal) < 0))
    )


cdef inline void add_emission(
    Worker* worker, const Paths* paths, const Hit* hit, Mask lanes
) noexcept nogil:
    cdef const Stage* stage = worker.stage
    cdef Floats strength = hit.paint.emission
    lanes = lanes & (strength > 0)
    if not bits(lanes):
        return
    if stage.lamps.count and bits(lanes & (paths.density > 0)):
        strength = strength * balance(paths.density, emitter_density(
            &stage.lamps, &hit.contacts, &hit.surface, paths.origin, paths.direction, hit.t
        ) * choice_chance(&stage.sky, stage.sky.sun_count + 1))
    cdef Vectors light = scale(multiply(paths.weight, hit.paint.color), strength)
    expose(worker, paths.sample, lanes, light, splat(0))
