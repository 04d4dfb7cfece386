"""Light from infinitely far away: a gradient or an environment map, and suns."""
from libc.stdint cimport uint32_t

from crt.kernel.geometry.texture_set cimport Texture
from crt.kernel.lights.sample cimport LightSample
from crt.kernel.records cimport SunRecord
from crt.kernel.sampling.discrete cimport power_heuristic, sample_cdf
from crt.kernel.sampling.sobol cimport Pair
from crt.kernel.sampling.warps cimport on_circle, sample_cone
from crt.kernel.shading.texture cimport Compass, panorama_place, sample_texture
from crt.kernel.util.math cimport INF, PI, combine, splat_vector, xyz
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Uints, bits, gather, gather_columns, load_columns, maximum, minimum,
    splat, splat_uint, store, store_float4, store_uints, to_floats, to_uints, zero_unless,
)
from crt.simd.vector cimport Vectors, along, dot, normalized, scale, subtract, vector

cdef enum:
    SUN_SIZE = 8  # floats in a SunRecord


cdef struct Environment:
    float bottom[3]  # a gradient along the compass's up, unless there is a map
    float top[3]
    Compass compass
    Texture texture  # the environment map
    float strength
    float behind_glass  # the radiance of the white backdrop in clear glass, or 0 to show the sky
    bint even, black  # whether it looks the same in every direction, and whether that is black
    const float* row_cdf  # for choosing a row of the map
    const float* texel_cdfs  # for choosing a texel, within each row
    const SunRecord* suns  # those that rays can see come first
    int sun_count, visible_count
    const float* choice_cdf  # for choosing among each sun, the map, and the local lights


cdef inline int map_choice(const Environment* environment) noexcept nogil:
    return environment.sun_count


cdef inline int local_choice(const Environment* environment) noexcept nogil:
    return environment.sun_count + 1


cdef inline float choice_pmf(const Environment* environment, int choice) noexcept nogil:
    """The probability of sampling a sun, the map or the local lights."""
    return environment.choice_cdf[choice + 1] - environment.choice_cdf[choice]


cdef inline Vectors map_radiance(const Environment* environment, Vectors place) noexcept nogil:
    cdef float[LANES] across, down
    cdef float[4 * LANES] colors
    cdef int lane
    store(across, place.x)
    store(down, place.y)
    for lane in range(LANES):
        store_float4(
            colors + 4 * lane, sample_texture(&environment.texture, across[lane], down[lane], False)
        )
    return scale(xyz(load_columns(colors, 4)), splat(environment.strength))


cdef inline Floats map_pdf(const Environment* environment, Floats pmf, Floats sine) noexcept nogil:
    """The pdf of a direction whose texel has this pmf, at this sine from the pole."""
    cdef float texels = <float>environment.texture.width * environment.texture.height
    return pmf * (texels / (2 * PI * PI)) / maximum(sine, splat(1e-7))


cdef inline Uints texel_along(Floats place, int count) noexcept nogil:
    return to_uints(zero_unless(place > 0, minimum(place * count, splat(count - 1))))


cdef inline Floats texel_pmf_at(const Environment* environment, Vectors place) noexcept nogil:
    """The probability that `sample_map` chooses the texel at a `panorama_place`."""
    cdef const float* rows = environment.row_cdf
    cdef const float* texels = environment.texel_cdfs
    cdef int width = environment.texture.width
    cdef Uints row = texel_along(place.y, environment.texture.height)
    cdef Uints texel = row * <uint32_t>(width + 1) + texel_along(place.x, width)
    cdef Floats row_pmf = gather(rows + 1, row) - gather(rows, row)
    return row_pmf * (gather(texels + 1, texel) - gather(texels, texel))


cdef inline Vectors environment_radiance(
    const Environment* environment, Vectors direction, Floats pdf
) noexcept nogil:
    """The radiance that a ray sees, times its MIS weight if it was scattered with this pdf."""
    cdef Vectors radiance, place, gap
    cdef Floats pmf, weight
    cdef const SunRecord* sun
    cdef float solid_angle
    cdef int i
    if environment.even:
        return splat_vector(environment.top)
    if environment.texture.texels == NULL:
        radiance = along(
            splat_vector(environment.bottom),
            subtract(splat_vector(environment.top), splat_vector(environment.bottom)),
            dot(direction, splat_vector(environment.compass.up)) * 0.5 + 0.5,
        )
    else:
        place = panorama_place(&environment.compass, direction)
        radiance = map_radiance(environment, place)
        if bits(pdf > 0):
            pmf = texel_pmf_at(environment, place) * choice_pmf(
                environment, map_choice(environment)
            )
            radiance = scale(radiance, power_heuristic(pdf, map_pdf(environment, pmf, place.z)))
    for i in range(environment.visible_count):
        sun = environment.suns + i
        solid_angle = 2 * PI * sun.versine
        gap = subtract(direction, splat_vector(sun.toward))
        weight = power_heuristic(pdf, splat(choice_pmf(environment, i) / solid_angle))
        weight = zero_unless(dot(gap, gap) <= 2 * sun.versine, weight * (1 / solid_angle))
        radiance = along(radiance, splat_vector(sun.irradiance), weight)
    return radiance


cdef inline LightSample sample_map(const Environment* environment, Pair random) noexcept nogil:
    """Sample a direction by the environment map's brightness."""
    cdef int width = environment.texture.width, height = environment.texture.height
    cdef Floats row_pmf, texel_pmf
    cdef Uints row = sample_cdf(environment.row_cdf, splat_uint(0), height, &random.u, &row_pmf)
    cdef Uints start = row * <uint32_t>(width + 1)
    cdef Uints texel = sample_cdf(environment.texel_cdfs, start, width, &random.v, &texel_pmf)
    cdef Floats across = (to_floats(texel - start) + random.v) * (1.0 / width)
    cdef Floats down = minimum((to_floats(row) + random.u) * (1.0 / height), splat(1))
    cdef Pair around = on_circle(across), tilt = on_circle(down * 0.5)
    cdef LightSample light
    light.direction = normalized(combine(
        splat_vector(environment.compass.right), splat_vector(environment.compass.up),
        splat_vector(environment.compass.ahead), vector(
            -around.v * tilt.v, tilt.u, -around.u * tilt.v
        ),
    ))
    light.distance = splat(INF)
    light.pdf = map_pdf(environment, row_pmf * texel_pmf, tilt.v)
    light.value = scale(map_radiance(environment, vector(across, down, tilt.v)), 1 / light.pdf)
    return light


cdef inline LightSample sample_suns(
    const Environment* environment, Uints which, Pair random
) noexcept nogil:
    """Sample a direction within each lane's sun."""
    cdef uint32_t[LANES] at
    store_uints(at, which * <uint32_t>SUN_SIZE)
    cdef Columns cone = gather_columns(environment.suns.toward, at)  # w is `versine`
    cdef Columns shine = gather_columns(environment.suns.irradiance, at)  # w is `visible`
    return LightSample(
        sample_cone(xyz(cone), cone.w, random),
        splat(INF),
        xyz(shine),
        zero_unless(shine.w > 0, 1 / (cone.w * (2 * PI))),
    )
