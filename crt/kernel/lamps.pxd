"""Lights at a finite distance: point and spot lights, and emitting elements.

A balanced binary tree chooses among them by power over squared distance, so the cost grows with
the logarithm of their number (Conty Estevez and Kulla 2018, without orientation).
"""
from libc.stdint cimport int32_t, uint32_t

from crt.kernel.maths cimport (
    INF, PI, ROUNDING, choose, clamp, combine, grey, positive, project, reach, splat_bits, square,
    xyz,
)
from crt.kernel.model cimport NOTHING, Part, Tree
from crt.kernel.paint cimport Paint, find_paint
from crt.kernel.pictures cimport Compass
from crt.kernel.sampling cimport Pair, decide, hashed, in_cone, on_circle
from crt.kernel.sky cimport Incoming
from crt.kernel.surface cimport Contacts, Surface, find_contacts, find_surface
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, Uints, absolute, as_floats, as_uints, bits, gather, gather_quads,
    load_uints, maximum, minimum, only, same, select, splat, splat_uint, sqrt, store, store_uints,
)
from crt.simd.vector cimport (
    Vectors, add, along, cross, intersect_sphere, dot, length, normalized, scale, subtract, vector,
)

cdef enum LampKind:
    # A lamp is five quads: (position, kind), three that vary by kind, and (radiance, 0).
    BULB  # (spot axis, radius), (cosine at the rim, slope of the fade, range at strength 1)
    BALL  # (0, 0, 0, radius)
    FACET  # two edges from the position
    ROD  # three axes of a unit-radius rod along z, with its length, roundness and own area

cdef enum:
    LAMP_SIZE = 20
    FORK_SIZE = 12  # for each of two children (centre, radius squared), then the left's power share
    LEVELS_PER_NUMBER = 10  # a random number runs short of bits after about so many choices


cdef struct Lamps:
    const float* lamps  # 2**levels of them
    const float* forks  # in heap order, from index 1
    int count, levels
    const int32_t* of_element  # each emitting element's lamp, or -1
    const uint32_t* slots  # each lamp's slot and inner slot, where colour varies over some lamp


cdef struct Lamp:
    Columns place, a, b, c


cdef inline Floats left_chance(const Lamps* lamps, Uints fork, Vectors point) noexcept nogil:
    cdef uint32_t[LANES] at
    store_uints(at, fork * <uint32_t>FORK_SIZE)
    cdef Columns left = gather_quads(lamps.forks, at), right = gather_quads(lamps.forks + 4, at)
    cdef Floats share = gather_quads(lamps.forks + 8, at).x
    cdef Vectors to_left = subtract(xyz(left), point), to_right = subtract(xyz(right), point)
    cdef Floats for_left = share * clamp(dot(to_right, to_right) + right.w, 1e-30, 1e30)
    cdef Floats for_right = (1 - share) * clamp(dot(to_left, to_left) + left.w, 1e-30, 1e30)
    cdef Floats chance = for_left / (for_left + for_right)
    return select(chance >= 0, chance, share)


cdef inline Uints choose_lamp(
    const Lamps* lamps, Vectors point, Pair* random, Floats* chance
) noexcept nogil:
    """Leaves `random` uniform again, for the place on the lamp."""
    cdef Uints fork = splat_uint(1)
    cdef Floats left
    cdef Mask went_left
    cdef int level
    chance[0] = splat(1)
    for level in range(lamps.levels):
        if level % LEVELS_PER_NUMBER == LEVELS_PER_NUMBER - 1:
            random.u = hashed(as_floats(as_uints(random.v) ^ fork), random.u)
        left = left_chance(lamps, fork, point)
        went_left = decide(&random.u, left)
        chance[0] = chance[0] * select(went_left, left, 1 - left)
        fork = (fork << 1) + as_uints(only(~went_left, splat_bits(1)))
    return fork & <uint32_t>((1 << lamps.levels) - 1)


cdef inline Floats lamp_chance(const Lamps* lamps, Uints lamp, Vectors point) noexcept nogil:
    """How likely `choose_lamp` is to give `lamp`."""
    cdef Uints leaf = lamp | <uint32_t>(1 << lamps.levels)
    cdef Floats chance = splat(1), left
    cdef int level
    for level in range(lamps.levels):
        left = left_chance(lamps, leaf >> level + 1, point)
        chance = chance * select(same((leaf >> level) & 1u, splat_uint(0)), left, 1 - left)
    return chance


cdef inline Lamp read_lamps(const Lamps* lamps, const uint32_t* at) noexcept nogil:
    return Lamp(
        gather_quads(lamps.lamps, at), gather_quads(lamps.lamps + 4, at),
        gather_quads(lamps.lamps + 8, at), gather_quads(lamps.lamps + 12, at),
    )


cdef inline Floats ball_versine(const Lamp* lamp, Vectors origin) noexcept nogil:
    """Of the cone that a ball fills; from inside, that is every direction."""
    cdef Vectors to_center = subtract(xyz(lamp.place), origin)
    cdef Floats sine_squared = square(lamp.a.w) / dot(to_center, to_center)
    return select(sine_squared < 1, sine_squared / (1 + sqrt(1 - sine_squared)), splat(2))


cdef inline Floats lamp_density(
    const Lamp* lamp, Vectors origin, Floats distance, Vectors normal, Floats cosine
) noexcept nogil:
    """By solid angle, of sampling the point with this normal once the lamp is chosen."""
    cdef Vectors a = xyz(lamp.a), b = xyz(lamp.b), c = xyz(lamp.c), span = cross(a, b)
    cdef Floats area = length(span) * 0.5, stretch
    cdef Mask rods = lamp.place.w == <float>ROD, balls = lamp.place.w == <float>BALL
    if bits(rods):
        stretch = absolute(dot(span, c)) / length(project(a, b, c, normal))
        area = select(rods, lamp.c.w * stretch, area)
    cdef Floats density = distance * distance / (area * cosine)
    if bits(balls):
        density = select(balls, 1 / (ball_versine(lamp, origin) * (2 * PI)), density)
    return density


cdef inline Vectors on_rod(const Lamp* lamp, Pair random, Vectors* normal) noexcept nogil:
    """Uniform over the unit rod, whose area is uniform in height if its caps are unrolled."""
    cdef Vectors a = xyz(lamp.a), b = xyz(lamp.b), c = xyz(lamp.c)
    cdef Mask round_caps = lamp.b.w > 0
    cdef Floats cap = select(round_caps, splat(1), splat(0.5))
    cdef Floats z = random.u * (lamp.a.w + cap * 2) - cap
    cdef Floats level = minimum(positive(z), lamp.a.w), past = z - level
    cdef Floats radius = sqrt(positive(1 - select(round_caps, past * past, absolute(past) * 2)))
    cdef Pair circle = on_circle(random.v)
    cdef Vectors own = vector(circle.u * radius, circle.v * radius, past)
    cdef Mask on_disc = ~round_caps & (absolute(past) > 0)
    normal[0] = combine(
        cross(b, c), cross(c, a), cross(a, b),
        choose(on_disc, vector(splat(0), splat(0), splat(1)), own),
    )
    own.z = select(round_caps, z, level)
    return combine(a, b, c, own)


cdef inline Vectors varying_radiance(
    const Lamps* lamps, const Tree* tree, const Compass* compass,
    Uints which, Vectors point, Vectors direction,
) noexcept nogil:
    cdef uint32_t[LANES] slots, inners
    cdef Contacts contacts
    cdef Surface surface
    cdef Paint paint
    store(<float*>slots, gather(<const float*>lamps.slots, which << 1))
    store(<float*>inners, gather(<const float*>lamps.slots + 1, which << 1))
    find_contacts(&contacts, tree, slots, inners)
    find_surface(&surface, &contacts, point, direction)
    find_paint(&paint, &contacts, &surface, compass)
    return scale(paint.color, paint.emission * paint.opacity)


cdef inline Incoming sample_lamps(
    const Lamps* lamps, const Tree* tree, const Compass* compass,
    Uints which, Vectors origin, Pair random,
) noexcept nogil:
    cdef uint32_t[LANES] at
    store_uints(at, which * <uint32_t>LAMP_SIZE)
    cdef Lamp lamp = read_lamps(lamps, at)
    cdef Vectors radiance = xyz(gather_quads(lamps.lamps + 16, at))
    cdef Vectors to_lamp = subtract(xyz(lamp.place), origin), normal, offset, axis, direction
    cdef Mask bulbs = lamp.place.w == <float>BULB, round_ones = lamp.place.w <= <float>BALL
    cdef Mask rods = lamp.place.w == <float>ROD
    cdef Floats cosine = splat(1), root, versine, distance, enter, leave, fade, size = splat(0)
    cdef Incoming light = Incoming(grey(cosine), cosine, radiance, cosine)

    if bits(~round_ones):
        root = sqrt(random.u)
        offset = along(scale(xyz(lamp.a), root * (1 - random.v)), xyz(lamp.b), root * random.v)
        normal = cross(xyz(lamp.a), xyz(lamp.b))
        if bits(rods):
            offset = choose(rods, on_rod(&lamp, random, &axis), offset)
            normal = choose(rods, axis, normal)
        normal = normalized(normal)
        offset = add(offset, to_lamp)
        light.distance = length(offset)
        light.direction = scale(offset, 1 / light.distance)
        cosine = absolute(dot(normal, light.direction))
    else:
        normal = light.direction
    if bits(round_ones):
        distance = length(to_lamp)
        axis = scale(to_lamp, 1 / distance)
        versine = ball_versine(&lamp, origin)
        versine = select(bulbs, minimum(versine, splat(1)), versine)
        direction = in_cone(axis, versine, random)
        intersect_sphere(to_lamp, direction, lamp.a.w, &enter, &leave)
        # At the rim, and for a bulb with no radius, rounding can make the ray miss.
        root = dot(to_lamp, direction)
        enter = select(enter < INF, enter, root)
        leave = select(leave < INF, leave, root)
        light.direction = choose(round_ones, direction, light.direction)
        light.distance = select(
            round_ones, select(bulbs | (enter > 0), enter, leave), light.distance
        )
        size = only(round_ones, lamp.a.w)
        cosine = select(bulbs, splat(1), select(round_ones, (leave - enter) / (size * 2), cosine))
        fade = clamp((-dot(axis, xyz(lamp.a)) - lamp.b.x) * lamp.b.y, 0, 1)
        fade = fade * fade * (3 - fade * 2) * square(minimum(lamp.b.z / distance, splat(1e12)))
        light.value = scale(radiance, fade * (2 * PI) / (2 - versine))
    if bits(~bulbs):
        if lamps.slots != NULL:
            radiance = varying_radiance(
                lamps, tree, compass, which,
                along(origin, light.direction, light.distance), light.direction,
            )
        light.density = lamp_density(&lamp, origin, light.distance, normal, cosine)
        light.value = choose(bulbs, light.value, scale(radiance, 1 / light.density))
    light.density = only(~bulbs, light.density)
    # Stop short of the lamp's own surface.
    light.distance = light.distance - (reach(origin) + light.distance + size) * (
        4 * ROUNDING
    ) / maximum(cosine, splat(1e-3))
    return light


cdef inline Floats emitter_density(
    const Lamps* lamps, const Contacts* contacts, const Surface* surface,
    Vectors origin, Vectors direction, Floats distance,
) noexcept nogil:
    """By solid angle, of choosing and sampling from `origin` the points that rays have hit."""
    cdef int32_t[LANES] numbers
    cdef uint32_t[LANES] at
    cdef const Part* part
    cdef const Part* owner
    cdef Py_ssize_t entry
    cdef int lane
    for lane in range(LANES):
        part = contacts.part[lane]
        owner = contacts.owner[lane]
        numbers[lane] = -1
        if part.first_light >= 0 and owner.first_light >= 0:
            entry = part.first_light + contacts.element[lane]
            if owner != part:
                entry += owner.first_light + contacts.instance[lane] * owner.prototype.light_count
            numbers[lane] = lamps.of_element[entry]
    cdef Uints which = load_uints(<uint32_t*>numbers)
    cdef Mask sampled = ~same(which, splat_uint(NOTHING))
    which = as_uints(only(sampled, as_floats(which)))
    store_uints(at, which * <uint32_t>LAMP_SIZE)
    cdef Lamp lamp = read_lamps(lamps, at)
    cdef Floats density = lamp_chance(lamps, which, origin) * lamp_density(
        &lamp, origin, distance, surface.normal, absolute(dot(surface.normal, direction))
    )
    return only(sampled & (density > 0), density)
