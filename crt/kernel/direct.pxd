"""Direct light: chooses among suns, the sky's picture and lamps, and samples what it chose."""
from crt.kernel.lamps cimport choose_lamp, sample_lamps
from crt.kernel.maths cimport choose
from crt.kernel.paths cimport Stage
from crt.kernel.sampling cimport Pair, below_one, pick
from crt.kernel.sky cimport Incoming, Sky, choice_chance, sample_picture_light, sample_suns
from crt.simd.lanes cimport (
    Floats, Mask, Uints, as_floats, as_uints, bits, only, same, select, splat, splat_uint,
    to_floats,
)
from crt.simd.vector cimport Vectors, scale


cdef inline bint has_lights(const Stage* stage) noexcept nogil:
    return stage.sky.choices[stage.sky.sun_count + 2] > 0


cdef inline Incoming choose_incoming(Mask mask, Incoming a, Incoming b) noexcept nogil:
    return Incoming(
        choose(mask, a.direction, b.direction), select(mask, a.distance, b.distance),
        choose(mask, a.value, b.value), select(mask, a.density, b.density),
    )


cdef inline Incoming draw_light(
    const Stage* stage, Vectors origin, Pair random
) noexcept nogil:
    """Sample one light. The stage must have some.

    The number that chooses also places the sample, so that neighbouring lights, such as the
    halves of a quad, are stratified as one.
    """
    cdef const Sky* sky = &stage.sky
    cdef Floats chance = splat(1), within
    cdef Uints choice = splat_uint(sky.sun_count + 1), lamp
    if choice_chance(sky, sky.sun_count + 1) < 1:
        choice = pick(sky.choices, splat_uint(0), sky.sun_count + 2, &random.u, &chance)
    cdef Mask suns = to_floats(choice) < <float>sky.sun_count
    cdef Mask picture = same(choice, splat_uint(sky.sun_count)), lamps = ~(suns | picture)
    cdef Incoming light = Incoming(origin, chance, origin, chance)
    cdef Pair on_lamp = random
    if bits(lamps):
        lamp = choose_lamp(&stage.lamps, origin, &on_lamp, &within)
        light = sample_lamps(&stage.lamps, stage.tree, &stage.compass, lamp, origin, on_lamp)
        chance = select(lamps, chance * within, chance)
    if bits(suns):
        light = choose_incoming(
            suns, sample_suns(sky, as_uints(only(suns, as_floats(choice))), random), light
        )
    if bits(picture):
        light = choose_incoming(picture, sample_picture_light(sky, random), light)
    light.value = scale(light.value, 1 / chance)
    light.density = light.density * chance
    return light


cdef inline int light_visits(const Stage* stage) noexcept nogil:
    """How many times Whitted shading calls `visit_light` at a hit."""
    if stage.light_draws:
        return stage.light_draws
    return stage.sky.sun_count + stage.lamps.count


cdef inline Incoming visit_light(
    const Stage* stage, int visit, Vectors origin, Pair random
) noexcept nogil:
    """The visits add up to all the light: one for each, or where many, stratified draws."""
    cdef Incoming light
    cdef int suns = stage.sky.sun_count
    if stage.light_draws:
        random.u = below_one((random.u + visit) * (1.0 / stage.light_draws))
        light = draw_light(stage, origin, random)
        light.value = scale(light.value, splat(1.0 / stage.light_draws))
        return light
    if visit < suns:
        return sample_suns(&stage.sky, splat_uint(visit), random)
    return sample_lamps(
        &stage.lamps, stage.tree, &stage.compass, splat_uint(visit - suns), origin, random
    )
