"""What becomes of rays that hit nothing: the sky, the backdrop and the floor's shadows."""
from crt.kernel.direct cimport draw_light, has_lights, light_visits, visit_light
from crt.kernel.maths cimport (
    INF, INVERSE_PI, ROUNDING, blocks, choose, first_lanes, grey, masked, reach, renormalized,
    splat_vector,
)
from crt.kernel.paths cimport (
    FLOOR_BACKDROP, FLOOR_LIT, FLOOR_UNSHADOWED, PATH, THROUGH_GLASS, WHITTED, Paths, Stage, Worker,
    expose, in_layer, keep_lanes, pad_hits, read_paths,
)
from crt.kernel.sampling cimport (
    Frame, Pair, balance, frame_about, in_hemisphere, next_pair, on_circle,
)
from crt.kernel.shadows cimport carries_light, cast_shadows
from crt.kernel.sky cimport Incoming, sky_radiance
from crt.kernel.wave cimport Wave, found
from crt.simd.lanes cimport LANES, Floats, Mask, bits, only, select, splat, sqrt
from crt.simd.vector cimport Vectors, along, dot, multiply, scale


cdef inline void light_floor(
    Worker* worker, Mask lanes, Floats sample, Vectors origin, const Incoming* light
) noexcept nogil:
    lanes = lanes & carries_light(light.value)
    expose(worker, in_layer(sample, FLOOR_UNSHADOWED), lanes, light.value, splat(0))
    cast_shadows(
        worker, lanes, origin, light.direction, light.distance, light.value,
        in_layer(sample, FLOOR_LIT),
    )


cdef inline void shade_floor(Worker* worker, Paths* paths, Mask lanes, Floats t) noexcept nogil:
    """Gather the direct light on a white floor, both with and without shadows."""
    cdef const Stage* stage = worker.stage
    cdef Vectors normal = splat_vector(stage.floor_normal)
    cdef Vectors point = along(paths.origin, paths.direction, t)
    # Just under the floor, so that a flat underside that rests on it casts its shadow.
    point = along(point, normal, stage.floor_level - dot(point, normal) - reach(point) * ROUNDING)
    point = masked(lanes, point)
    cdef Frame frame = frame_about(normal)
    cdef Pair random = next_pair(&paths.sampler)
    cdef Incoming light
    cdef Floats lambert
    cdef int visit
    if stage.shading == WHITTED:
        light.value = splat_vector(stage.ambient)
        expose(worker, in_layer(paths.sample, FLOOR_UNSHADOWED), lanes, light.value, splat(0))
        expose(worker, in_layer(paths.sample, FLOOR_LIT), lanes, light.value, splat(0))
        for visit in range(light_visits(stage)):
            light = visit_light(stage, visit, point, random)
            light.value = scale(light.value, dot(light.direction, normal) * INVERSE_PI)
            light_floor(worker, lanes, paths.sample, point, &light)
        return
    if stage.shading == PATH and has_lights(stage):
        light = draw_light(stage, point, random)
        lambert = dot(light.direction, normal) * INVERSE_PI
        light.value = scale(light.value, lambert * balance(light.density, lambert))
        light_floor(worker, lanes, paths.sample, point, &light)
    random = next_pair(&paths.sampler)
    light.direction = renormalized(in_hemisphere(&frame, on_circle(random.v), random.u))
    light.distance = splat(INF)
    light.value = grey(splat(1))
    if stage.shading == PATH:
        light.value = sky_radiance(&stage.sky, light.direction, sqrt(1 - random.u) * INVERSE_PI)
    light_floor(worker, lanes, paths.sample, point, &light)


cdef inline void shade_misses(Worker* worker, int at, Mask lanes) noexcept nogil:
    cdef const Stage* stage = worker.stage
    cdef Paths paths = read_paths(&worker.wave, at)
    cdef Mask from_camera = paths.depth == 0, on_floor
    cdef Vectors light = grey(splat(0)), normal
    cdef Floats slope, t
    if stage.shading == WHITTED:  # its ambient term stands for the sky's diffuse light
        lanes = lanes & (paths.density <= 0)
    if stage.sky.black:
        lanes = lanes & from_camera
    if not bits(lanes):
        return
    if not stage.backdrop or bits(lanes & ~from_camera):
        light = multiply(paths.weight, sky_radiance(&stage.sky, paths.direction, paths.density))
    if stage.sky.white_behind_glass:
        light = choose(paths.density == THROUGH_GLASS, paths.weight, light)
    if stage.backdrop:
        light = masked(~from_camera, light)
    if stage.has_floor and bits(lanes & from_camera):
        normal = splat_vector(stage.floor_normal)
        slope = dot(paths.direction, normal)
        t = (stage.floor_level - dot(paths.origin, normal)) / slope
        on_floor = lanes & from_camera & (slope < 0) & (t > paths.t_min) & (t < 1e9)
        if bits(on_floor):
            shade_floor(worker, &paths, on_floor, t)
            paths.sample = select(on_floor, in_layer(paths.sample, FLOOR_BACKDROP), paths.sample)
    expose(worker, paths.sample, lanes, light, only(from_camera, paths.weight.x))


cdef inline void retire_misses(Worker* worker, bint keep_hits) noexcept nogil:
    """Leave only hits in the traced wave."""
    cdef Wave* wave = &worker.wave
    cdef Mask valid, hit
    cdef int block, at, kept = 0
    for block in range(blocks(wave.count, LANES)):
        at = block * LANES
        valid = first_lanes(wave.count - at)
        hit = found(wave, at)
        if bits(valid & ~hit):
            shade_misses(worker, at, valid & ~hit)
        if keep_hits:
            kept = keep_lanes(wave, at, kept, bits(valid & hit))
    wave.count = kept
    pad_hits(wave)
