"""Path tracing: light sampling and scattering, weighed against each other, and roulette."""
from crt.kernel.direct cimport draw_light, has_lights
from crt.kernel.maths cimport choose, grey, largest
from crt.kernel.paint cimport METAL, PHONG, PLASTIC, Paint
from crt.kernel.paths cimport THROUGH_GLASS, Paths, Stage, Worker, continue_paths, just_past
from crt.kernel.sampling cimport SEED_STEP, Pair, balance, decide, next_pair
from crt.kernel.scatter cimport Lobes, Scattered, evaluate, open_lobes, sample_lobes
from crt.kernel.shadows cimport carries_light, cast_shadows
from crt.kernel.sky cimport Incoming
from crt.kernel.vertex cimport Hit, add_emission, leaving_point, sees_backdrop
from crt.simd.lanes cimport (
    Columns, Floats, Mask, bits, follow_quads, maximum, minimum, only, select, splat,
)
from crt.simd.vector cimport multiply, negate, scale

cdef extern from *:
    # Paths whose weight falls below this may end early, and the survivors gain to match.
    # Tuned for noise times seconds on the cornell and weekend benchmarks.
    const float ROULETTE_WEIGHT "0.25f"
    const int ROULETTE_TURN "2"  # and not before this turn


cdef inline void resolve_phong(Paint* paint, Floats* u) noexcept nogil:
    """Stand in for Phong with a mirror or plastic, chosen by its reflectivity."""
    cdef Mask phong = paint.kind == <float>PHONG
    if not bits(phong):
        return
    cdef Columns terms = follow_quads(paint.finishes, 4)
    cdef Mask mirror = decide(u, only(phong, paint.ior))
    cdef Floats albedo = minimum(terms.y / maximum(1 - paint.ior, splat(1e-6)), splat(1))
    paint.color = choose(phong, scale(paint.color, albedo), paint.color)
    paint.color = choose(mirror, grey(splat(1)), paint.color)
    paint.kind = select(phong, only(terms.z > 0, splat(<float>PLASTIC)), paint.kind)
    paint.kind = select(mirror, splat(<float>METAL), paint.kind)
    paint.alpha = only(~mirror, paint.alpha)


cdef inline void add_direct_light(
    Worker* worker, Paths* paths, const Hit* hit, const Lobes* lobes, Mask lanes
) noexcept nogil:
    cdef Pair random = next_pair(&paths.sampler)
    if not bits(lanes & (lobes.rough | (lobes.gloss_chance < 1))):
        return
    cdef Incoming light = draw_light(worker.stage, hit.above, random)
    cdef Scattered lobe = evaluate(lobes, light.direction)
    cast_shadows(
        worker, lanes, leaving_point(hit, lobes, light.direction), light.direction, light.distance,
        scale(
            multiply(multiply(paths.weight, lobe.value), light.value),
            balance(light.density, lobe.density),
        ),
        paths.sample,
    )


cdef inline void step_path(Worker* worker, Paths* paths, Hit* hit) noexcept nogil:
    cdef const Stage* stage = worker.stage
    cdef bint roulette = worker.turn >= ROULETTE_TURN
    cdef Pair choice = Pair(splat(0), splat(0))
    cdef Lobes lobes
    if roulette or stage.see_through or bits(hit.paint.kind == <float>PHONG):
        choice = next_pair(&paths.sampler)
    else:
        paths.sampler.seed = paths.sampler.seed + SEED_STEP
    cdef Mask stopped = hit.valid
    if stage.see_through:
        stopped = hit.valid & decide(&choice.u, hit.paint.opacity)
    add_emission(worker, paths, hit, stopped)
    cdef Mask passing = hit.valid & ~stopped
    cdef Mask scattering = stopped & (paths.depth < <float>stage.bounces)
    if not bits(scattering | passing):
        return
    resolve_phong(&hit.paint, &choice.u)
    open_lobes(&lobes, &hit.paint, &hit.surface, negate(paths.direction))
    if has_lights(stage):
        add_direct_light(worker, paths, hit, &lobes, scattering)

    cdef Scattered bounce = sample_lobes(&lobes, next_pair(&paths.sampler))
    cdef Paths onward = Paths(
        leaving_point(hit, &lobes, bounce.direction), bounce.direction,
        multiply(paths.weight, bounce.value), splat(0), paths.sample, paths.sampler,
        bounce.density, paths.depth + 1,
    )
    if bits(lobes.glass):
        onward.density = select(
            sees_backdrop(paths, &lobes, bounce.direction), splat(THROUGH_GLASS), onward.density
        )
    cdef Floats survival = largest(onward.weight) * (1 / ROULETTE_WEIGHT)
    if roulette:
        scattering = scattering & (survival > choice.v)
        onward.weight = scale(onward.weight, 1 / minimum(survival, splat(1)))
    if bits(passing):
        onward.origin = choose(passing, paths.origin, onward.origin)
        onward.direction = choose(passing, paths.direction, onward.direction)
        onward.weight = choose(passing, paths.weight, onward.weight)
        onward.t_min = only(passing, just_past(hit.t))
        onward.density = select(passing, paths.density, onward.density)
        onward.depth = select(passing, paths.depth, onward.depth)
    continue_paths(worker, &onward, passing | (scattering & carries_light(onward.weight)))
