"""Whitted shading: every light, and every branch of reflection and refraction."""
from crt.kernel.direct cimport light_visits, visit_light
from crt.kernel.maths cimport (
    INVERSE_PI, choose, clamp, grey, largest, masked, positive, renormalized, splat_vector,
)
from crt.kernel.paint cimport PHONG, PLASTIC
from crt.kernel.paths cimport (
    THROUGH_GLASS, Paths, Stage, Worker, branch_paths, continue_paths, expose,
)
from crt.kernel.sampling cimport Frame, Pair, frame_about, in_hemisphere, next_pair, on_circle
from crt.kernel.scatter cimport Lobes, evaluate, fresnel, open_lobes, reflectance
from crt.kernel.shadows cimport cast_shadows
from crt.kernel.sky cimport Incoming
from crt.kernel.vertex cimport Hit, add_emission, leaving_point, sees_backdrop
from crt.simd.lanes cimport Columns, Floats, Mask, bits, follow, follow_quads, only, power, splat
from crt.simd.vector cimport (
    Vectors, along, dot, multiply, negate, normalized, reflect, refract, scale,
)

cdef extern from *:
    const float FAINTEST_BRANCH "0.0005f"  # no branch of less weight is followed


cdef inline void add_whitted_light(
    Worker* worker, Paths* paths, Hit* hit, const Lobes* lobes, Mask lanes
) noexcept nogil:
    cdef const Stage* stage = worker.stage
    cdef Mask phong = hit.paint.kind == <float>PHONG
    cdef Columns terms = follow_quads(hit.paint.finishes, 4)
    cdef Vectors mirrored = reflect(paths.direction, lobes.normal), value
    cdef Pair random = next_pair(&paths.sampler)
    cdef Floats cosine, gleam
    cdef Incoming light
    cdef int visit
    expose(worker, paths.sample, lanes, multiply(paths.weight, choose(
        phong, scale(lobes.color, terms.x), multiply(lobes.diffuse, splat_vector(stage.ambient))
    )), splat(0))
    for visit in range(light_visits(stage)):
        light = visit_light(stage, visit, hit.above, random)
        value = evaluate(lobes, light.direction).value
        if bits(phong):
            cosine = dot(light.direction, lobes.normal)
            gleam = dot(light.direction, mirrored)
            gleam = only(gleam > 0, power(clamp(gleam, 1e-30, 1), terms.w)) * terms.z
            value = choose(phong, masked(cosine > 0, scale(
                along(grey(gleam), lobes.color, terms.y * cosine), splat(INVERSE_PI)
            )), value)
        cast_shadows(
            worker, lanes, leaving_point(hit, lobes, light.direction), light.direction,
            light.distance, multiply(multiply(paths.weight, value), light.value), paths.sample,
        )


cdef inline Mask worth_following(const Paths* paths) noexcept nogil:
    return largest(paths.weight) > FAINTEST_BRANCH


cdef inline void seek_unsampled_emitters(
    Worker* worker, Paths* paths, const Hit* hit, const Lobes* lobes, Mask lanes
) noexcept nogil:
    """Emissive planes and cones are no lamps, so one last diffuse ray looks for them.

    Its tiny density leaves every emitter that is a lamp to the light sampling.
    """
    cdef Frame frame = frame_about(lobes.normal)
    cdef Pair random = next_pair(&paths.sampler)
    cdef Vectors albedo = choose(
        hit.paint.kind == <float>PHONG,
        scale(lobes.color, follow(<const float**>hit.paint.finishes, 5)),
        lobes.diffuse,
    )
    cdef Paths onward = Paths(
        hit.above, renormalized(in_hemisphere(&frame, on_circle(random.v), random.u)),
        multiply(paths.weight, albedo), splat(0), paths.sample, paths.sampler,
        splat(1e-20), splat(worker.stage.bounces),
    )
    branch_paths(worker, &onward, lanes & worth_following(&onward))


cdef inline void step_whitted(Worker* worker, Paths* paths, Hit* hit) noexcept nogil:
    cdef Mask lanes = hit.valid & (paths.depth < <float>worker.stage.bounces)
    cdef Mask phong = hit.paint.kind == <float>PHONG
    cdef Lobes lobes
    add_emission(worker, paths, hit, hit.valid)
    if not bits(lanes):
        return
    open_lobes(&lobes, &hit.paint, &hit.surface, negate(paths.direction))
    add_whitted_light(worker, paths, hit, &lobes, lanes)
    if worker.stage.emitters:
        seek_unsampled_emitters(worker, paths, hit, &lobes, lanes)

    cdef Floats cosine = positive(dot(lobes.view, lobes.normal)), reflected
    cdef Mask shiny = lobes.metal | ((hit.paint.kind == <float>PLASTIC) & ~lobes.rough)
    cdef Vectors tint = choose(shiny, reflectance(&lobes, cosine), grey(only(phong, hit.paint.ior)))
    cdef Paths onward = paths[0]
    onward.t_min = splat(0)
    onward.depth = paths.depth + 1
    if bits(lobes.glass):
        reflected = fresnel(cosine, lobes.eta)
        tint = choose(lobes.glass, grey(reflected), tint)
        onward.origin = hit.below
        onward.direction = normalized(refract(paths.direction, lobes.normal, 1 / lobes.eta))
        onward.weight = scale(multiply(paths.weight, lobes.color), 1 - reflected)
        onward.density = only(sees_backdrop(paths, &lobes, onward.direction), splat(THROUGH_GLASS))
        branch_paths(worker, &onward, lanes & lobes.glass & worth_following(&onward))
    onward.origin = hit.above
    onward.direction = normalized(reflect(paths.direction, lobes.normal))
    onward.density = only(sees_backdrop(paths, &lobes, onward.direction), splat(THROUGH_GLASS))
    onward.weight = multiply(paths.weight, tint)
    continue_paths(worker, &onward, lanes & worth_following(&onward))
