"""Light from infinitely far away: the sky, and suns."""
from libc.stdint cimport uint32_t

from crt.kernel.maths cimport INF, PI, combine, splat_vector, xyz
from crt.kernel.model cimport Picture
from crt.kernel.pictures cimport Compass, panorama_place, sample_picture
from crt.kernel.sampling cimport Pair, balance, in_cone, on_circle, pick
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Uints, bits, gather, gather_quads, load_quads, maximum, minimum, only,
    splat, splat_uint, store, store_quad, store_uints, to_floats, to_uints,
)
from crt.simd.vector cimport Vectors, along, dot, normalized, scale, subtract, vector

cdef enum:
    # A sun is the way to it and the versine of its half angle, then its irradiance and
    # whether rays can see it.
    SUN_SIZE = 8


cdef struct Incoming:
    # A sample of the light that reaches a point.
    Vectors direction
    Floats distance
    Vectors value  # radiance over density
    Floats density  # 0 where no scattered ray could find this light


cdef struct Sky:
    float bottom[3]  # a gradient along the compass's up, unless there is a picture
    float top[3]
    Compass compass
    Picture picture
    float strength
    bint white_behind_glass  # as it is behind everything else
    bint even, black  # it looks the same every way; and that is nothing
    const float* rows  # running sums for choosing a row of the picture,
    const float* texels  # and a texel in each row
    const float* suns  # the visible ones first
    int sun_count, visible_count
    const float* choices  # running sums for choosing each sun, the picture, and the lamps


cdef inline Vectors picture_radiance(const Sky* sky, Vectors place) noexcept nogil:
    cdef float[LANES] across, down
    cdef float[4 * LANES] colors
    cdef int lane
    store(across, place.x)
    store(down, place.y)
    for lane in range(LANES):
        store_quad(colors + 4 * lane, sample_picture(&sky.picture, across[lane], down[lane], False))
    return scale(xyz(load_quads(colors, 4)), splat(sky.strength))


cdef inline Floats picture_density(const Sky* sky, Floats chance, Floats sine) noexcept nogil:
    cdef float texels = <float>sky.picture.width * sky.picture.height
    return chance * (texels / (2 * PI * PI)) / maximum(sine, splat(1e-7))


cdef inline Uints texel_along(Floats place, int count) noexcept nogil:
    return to_uints(only(place > 0, minimum(place * count, splat(count - 1))))


cdef inline float choice_chance(const Sky* sky, int choice) noexcept nogil:
    return sky.choices[choice + 1] - sky.choices[choice]


cdef inline Vectors sky_radiance(const Sky* sky, Vectors direction, Floats density) noexcept nogil:
    """What rays scattered with this density see, less the share left to light sampling."""
    cdef Vectors radiance, place, gap
    cdef Floats chance
    cdef Uints row, texel
    cdef const float* sun
    cdef float solid_angle
    cdef int i
    if sky.even:
        return splat_vector(sky.top)
    if sky.picture.texels == NULL:
        radiance = along(
            splat_vector(sky.bottom),
            subtract(splat_vector(sky.top), splat_vector(sky.bottom)),
            dot(direction, splat_vector(sky.compass.up)) * 0.5 + 0.5,
        )
    else:
        place = panorama_place(&sky.compass, direction)
        radiance = picture_radiance(sky, place)
        if bits(density > 0):
            row = texel_along(place.y, sky.picture.height)
            texel = row * <uint32_t>(sky.picture.width + 1)
            texel = texel + texel_along(place.x, sky.picture.width)
            chance = (
                (gather(sky.rows + 1, row) - gather(sky.rows, row))
                * (gather(sky.texels + 1, texel) - gather(sky.texels, texel))
                * choice_chance(sky, sky.sun_count)
            )
            radiance = scale(radiance, balance(density, picture_density(sky, chance, place.z)))
    for i in range(sky.visible_count):
        sun = sky.suns + i * SUN_SIZE
        solid_angle = 2 * PI * sun[3]
        gap = subtract(direction, splat_vector(sun))
        radiance = along(radiance, splat_vector(sun + 4), only(
            dot(gap, gap) <= 2 * sun[3],
            balance(density, splat(choice_chance(sky, i) / solid_angle)) * (1 / solid_angle),
        ))
    return radiance


cdef inline Incoming sample_picture_light(const Sky* sky, Pair random) noexcept nogil:
    cdef int width = sky.picture.width, height = sky.picture.height
    cdef Floats row_chance, texel_chance
    cdef Uints row = pick(sky.rows, splat_uint(0), height, &random.u, &row_chance)
    cdef Uints start = row * <uint32_t>(width + 1)
    cdef Uints texel = pick(sky.texels, start, width, &random.v, &texel_chance)
    cdef Floats across = (to_floats(texel + start * 0xffffffffu) + random.v) * (1.0 / width)
    cdef Floats down = minimum((to_floats(row) + random.u) * (1.0 / height), splat(1))
    cdef Pair around = on_circle(across), tilt = on_circle(down * 0.5)
    cdef Incoming light
    light.direction = normalized(combine(
        splat_vector(sky.compass.right), splat_vector(sky.compass.up),
        splat_vector(sky.compass.ahead), vector(-around.v * tilt.v, tilt.u, -around.u * tilt.v),
    ))
    light.distance = splat(INF)
    light.density = picture_density(sky, row_chance * texel_chance, tilt.v)
    light.value = scale(picture_radiance(sky, vector(across, down, tilt.v)), 1 / light.density)
    return light


cdef inline Incoming sample_suns(const Sky* sky, Uints which, Pair random) noexcept nogil:
    cdef uint32_t[LANES] at
    store_uints(at, which * <uint32_t>SUN_SIZE)
    cdef Columns cone = gather_quads(sky.suns, at), shine = gather_quads(sky.suns + 4, at)
    return Incoming(
        in_cone(xyz(cone), cone.w, random),
        splat(INF),
        xyz(shine),
        only(shine.w > 0, 1 / (cone.w * (2 * PI))),
    )
