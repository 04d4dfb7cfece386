"""What each kind of shading does at a hit, and the turn that takes a wave one step on."""
from crt.kernel.direct cimport draw_light, has_lights, light_visits, visit_light
from crt.kernel.lamps cimport emitter_density
from crt.kernel.maths cimport (
    INF, INVERSE_PI, ROUNDING, blocks, choose, clamp, first_lanes, grey, largest, masked, positive,
    reach, splat_vector,
)
from crt.kernel.misses cimport retire_misses
from crt.kernel.paint cimport METAL, PHONG, PLASTIC, Paint
from crt.kernel.paths cimport (
    AO, FLAT, MASK, PATH, WHITTED, Paths, Stage, Worker, branch_paths, continue_paths, expose,
    inspect_hits, just_past, read_paths, resume_branches,
)
from crt.kernel.sampling cimport (
    SEED_STEP, Frame, Pair, balance, decide, frame_about, in_hemisphere, next_pair, on_circle,
)
from crt.kernel.scatter cimport (
    Lobes, Scattered, evaluate, fresnel, open_lobes, reflectance, sample_lobes, visible_normal,
)
from crt.kernel.shadows cimport carries_light, cast_shadows, trace_shadows
from crt.kernel.sky cimport Incoming, choice_chance
from crt.kernel.surface cimport Contacts, Surface
from crt.kernel.trace cimport trace
from crt.kernel.wave cimport T, Wave, get
from crt.values.lanes cimport (
    LANES, Columns, Floats, Mask, absolute, bits, follow, follow_quads, maximum, minimum, only,
    power, select, splat,
)
from crt.values.vector cimport (
    Vectors, add, along, dot, multiply, negate, normalized, reflect, refract, scale,
)

cdef extern from *:
    # Paths whose weight falls below this may end early, and the survivors gain to match.
    # Tuned for noise times seconds on the cornell and weekend benchmarks.
    const float ROULETTE_WEIGHT "0.25f"
    const int ROULETTE_TURN "2"  # and not before this turn
    const float FAINTEST_BRANCH "0.0005f"  # Whitted shading follows no branch of less weight


cdef struct Hit:
    Contacts contacts
    Surface surface
    Paint paint
    Floats t
    Mask valid
    Vectors above, below  # origins for rays that leave on the viewer's side, and on the other


cdef inline void open_hit(Hit* hit, const Worker* worker, const Paths* paths, int at) noexcept nogil:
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
    expose(
        worker, paths.sample, lanes, scale(multiply(paths.weight, hit.paint.color), strength), splat(0)
    )


cdef inline void resolve_phong(Paint* paint, Floats* u) noexcept nogil:
    """Stand in for Phong with a mirror or plastic, chosen by its reflectivity."""
    cdef Mask phong = paint.kind == <float>PHONG
    if not bits(phong):
        return
    cdef Columns terms = follow_quads(paint.finishes, 4)
    cdef Mask mirror = decide(u, only(phong, paint.ior))
    cdef Floats albedo = minimum(terms.y / maximum(1 - paint.ior, splat(1e-6)), splat(1))
    paint.color = choose(mirror, grey(splat(1)), choose(phong, scale(paint.color, albedo), paint.color))
    paint.kind = select(mirror, splat(<float>METAL), select(phong, only(terms.z > 0, splat(<float>PLASTIC)), paint.kind))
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


cdef inline void step_path(Worker* worker, Paths* paths, Hit* hit, bint roulette) noexcept nogil:
    cdef const Stage* stage = worker.stage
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
        hit.above, normalized(in_hemisphere(&frame, on_circle(random.v), random.u)),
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
        branch_paths(worker, &onward, lanes & lobes.glass & worth_following(&onward))
    onward.origin = hit.above
    onward.direction = normalized(reflect(paths.direction, lobes.normal))
    onward.weight = multiply(paths.weight, tint)
    continue_paths(worker, &onward, lanes & worth_following(&onward))


cdef inline void step_ao(Worker* worker, Paths* paths, const Hit* hit) noexcept nogil:
    cdef Frame frame = frame_about(
        visible_normal(hit.paint.normal, hit.surface.normal, negate(paths.direction))
    )
    cdef Pair random = next_pair(&paths.sampler)
    cast_shadows(
        worker, hit.valid, hit.above,
        normalized(in_hemisphere(&frame, on_circle(random.v), random.u)), splat(INF),
        multiply(paths.weight, hit.paint.color), paths.sample,
    )


cdef inline void split_by_opacity(Worker* worker, Paths* paths, const Hit* hit) noexcept nogil:
    """Send the clear share straight on, and leave the rest in `paths`. No noise, unlike a draw."""
    cdef Paths onward = paths[0]
    onward.weight = scale(paths.weight, 1 - hit.paint.opacity)
    onward.t_min = just_past(hit.t)
    branch_paths(worker, &onward, hit.valid & worth_following(&onward))
    paths.weight = scale(paths.weight, hit.paint.opacity)


cdef inline void shade_hits(Worker* worker, int at) noexcept nogil:
    cdef int shading = worker.stage.shading
    cdef Paths paths = read_paths(&worker.wave, at)
    cdef Vectors shown = grey(splat(1))
    cdef Hit hit
    if shading == MASK:
        expose(worker, paths.sample, first_lanes(worker.wave.count - at), shown, splat(0))
        return
    open_hit(&hit, worker, &paths, at)
    if shading == PATH:
        step_path(worker, &paths, &hit, worker.turn >= ROULETTE_TURN)
        return
    if worker.stage.see_through:
        split_by_opacity(worker, &paths, &hit)
    if shading == WHITTED:
        step_whitted(worker, &paths, &hit)
    elif shading == AO:
        step_ao(worker, &paths, &hit)
    else:
        shown = hit.paint.color if shading == FLAT else scale(add(hit.paint.normal, shown), splat(0.5))
        expose(worker, paths.sample, hit.valid, multiply(paths.weight, shown), splat(0))


cdef inline void take_turn(Worker* worker) noexcept nogil:
    """Trace any waiting shadow rays; or else the wave, and shade it into the paths that go on."""
    cdef const Stage* stage = worker.stage
    cdef Wave* wave = &worker.wave
    cdef int block
    cdef bint only_sky_left = (
        stage.shading == PATH and worker.turn == stage.bounces
        and not (stage.emitters or stage.see_through)
    )
    if worker.shadows.count:
        trace_shadows(worker)
        return
    trace(worker.tracer, wave, only_sky_left or stage.shading == MASK, False)
    retire_misses(worker, not only_sky_left)
    worker.kept = 0
    for block in range(blocks(wave.count, LANES)):
        shade_hits(worker, block * LANES)
    wave.count = worker.kept
    resume_branches(worker)
    worker.turn += 1
