"""Samples the lights at a finite distance: point and spot lights, and emitting primitives."""
from libc.stdint cimport int32_t, uint32_t

from crt.kernel.geometry.leaf cimport NOTHING, HitPrimitives
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.lights.sample cimport LightSample
from crt.kernel.lights.tree cimport LightTree, light_pmf
from crt.kernel.records cimport (
    CYLINDER_LIGHT, POINT_LIGHT, SPHERE_LIGHT, TRIANGLE_LIGHT, LightRecord, LightType,
)
from crt.kernel.sampling.sobol cimport Pair
from crt.kernel.sampling.warps cimport on_circle, sample_cone
from crt.kernel.shading.interaction cimport SurfaceInteraction, find_hit_primitives, find_surface
from crt.kernel.shading.material cimport MaterialSample, emitted_radiance, sample_material
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.math cimport (
    INF, PI, ROUNDING, clamp, combine, grey, mask_vectors, max_abs, positive, project,
    select_vectors, square, xyz,
)
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, Uints, absolute, as_floats, as_uints, bits, gather,
    gather_columns, load_uints, maximum, minimum, same, select, splat, splat_uint, sqrt, store,
    store_uints, zero_unless,
)
from crt.simd.vector cimport (
    Vectors, add, along, cross, dot, intersect_sphere, length, normalized, scale, subtract, vector,
)

cdef enum:
    LIGHT_SIZE = 24  # floats in a LightRecord


cdef struct Lights:
    # A LightRecord in each lane.
    Vectors position, x_axis, y_axis, z_axis, radiance
    Floats type, length, round_caps, local_area, radius


cdef inline Mask is_light_type(const Lights* lights, LightType type) noexcept nogil:
    return lights.type == <float>type


cdef inline Lights read_lights(const LightRecord* records, const uint32_t* at) noexcept nogil:
    """`at` holds each lane's offset into the records, in floats."""
    cdef Columns place = gather_columns(records.position, at)
    cdef Columns x = gather_columns(records.x_axis, at), y = gather_columns(records.y_axis, at)
    cdef Columns z = gather_columns(records.z_axis, at)
    cdef Columns shine = gather_columns(records.radiance, at)
    return Lights(xyz(place), xyz(x), xyz(y), xyz(z), xyz(shine), place.w, x.w, y.w, z.w, shine.w)


cdef inline Floats sphere_versine(const Lights* lights, Vectors origin) noexcept nogil:
    """The versine of the cone that a sphere fills. From inside, that is every direction."""
    cdef Vectors to_center = subtract(lights.position, origin)
    cdef Floats sine_squared = square(lights.radius) / dot(to_center, to_center)
    return select(sine_squared < 1, sine_squared / (1 + sqrt(1 - sine_squared)), splat(2))


cdef inline Floats light_pdf(
    const Lights* lights, Vectors origin, Floats distance, Vectors normal, Floats cosine
) noexcept nogil:
    """The pdf of sampling the point with this normal, once its light has been chosen."""
    cdef Vectors x = lights.x_axis, y = lights.y_axis, z = lights.z_axis, span = cross(x, y)
    cdef Floats area = length(span) * 0.5, stretch
    cdef Mask cylinders = is_light_type(lights, CYLINDER_LIGHT)
    cdef Mask spheres = is_light_type(lights, SPHERE_LIGHT)
    if bits(cylinders):
        stretch = absolute(dot(span, z)) / length(project(x, y, z, normal))
        area = select(cylinders, lights.local_area * stretch, area)
    cdef Floats pdf = distance * distance / (area * cosine)
    if bits(spheres):
        pdf = select(spheres, 1 / (sphere_versine(lights, origin) * (2 * PI)), pdf)
    return pdf


cdef inline Vectors sample_cylinder(
    const Lights* lights, Pair random, Vectors* normal
) noexcept nogil:
    """A point relative to the cylinder's start, uniform in area before its axes stretch it.

    With its caps unrolled, a cylinder of radius 1 has the same area at every height.
    """
    cdef Vectors x = lights.x_axis, y = lights.y_axis, z = lights.z_axis
    cdef Mask round_caps = lights.round_caps > 0
    cdef Floats cap = select(round_caps, splat(1), splat(0.5))
    cdef Floats height = random.u * (lights.length + cap * 2) - cap
    cdef Floats level = minimum(positive(height), lights.length), past = height - level
    cdef Floats radius = sqrt(positive(1 - select(round_caps, past * past, absolute(past) * 2)))
    cdef Pair circle = on_circle(random.v)
    cdef Vectors local = vector(circle.u * radius, circle.v * radius, past)
    cdef Mask on_disc = ~round_caps & (absolute(past) > 0)
    normal[0] = combine(
        cross(y, z), cross(z, x), cross(x, y),
        select_vectors(on_disc, vector(splat(0), splat(0), splat(1)), local),
    )
    local.z = select(round_caps, height, level)
    return combine(x, y, z, local)


cdef struct LightPoint:
    # A sampled point on a light, as seen from the point that it lights.
    Vectors direction, normal
    Floats distance, cosine


cdef inline void sample_by_area(
    LightPoint* point, const Lights* lights, Vectors origin, Pair random
) noexcept nogil:
    """Sample triangles and cylinders."""
    cdef Mask cylinders = is_light_type(lights, CYLINDER_LIGHT)
    cdef Floats root = sqrt(random.u)
    cdef Vectors offset = along(
        scale(lights.x_axis, root * (1 - random.v)), lights.y_axis, root * random.v
    )
    cdef Vectors normal = cross(lights.x_axis, lights.y_axis), cylinder_normal
    if bits(cylinders):
        offset = select_vectors(
            cylinders, sample_cylinder(lights, random, &cylinder_normal), offset
        )
        normal = select_vectors(cylinders, cylinder_normal, normal)
    offset = add(offset, subtract(lights.position, origin))
    point.normal = normalized(normal)
    point.distance = length(offset)
    point.direction = scale(offset, 1 / point.distance)
    point.cosine = absolute(dot(point.normal, point.direction))


cdef inline Floats sample_by_angle(
    LightPoint* point, const Lights* lights, Mask lanes, Vectors origin, Pair random
) noexcept nogil:
    """Sample spheres and point lights by the cones that they fill. Returns the cones' versines."""
    cdef Mask is_point = is_light_type(lights, POINT_LIGHT)
    cdef Vectors to_center = subtract(lights.position, origin)
    cdef Floats versine = sphere_versine(lights, origin), enter, leave
    versine = select(is_point, minimum(versine, splat(1)), versine)
    cdef Vectors direction = sample_cone(normalized(to_center), versine, random)
    intersect_sphere(to_center, direction, lights.radius, &enter, &leave)
    # At the rim, and for a point light with no radius, rounding can make the ray miss.
    enter = select(enter < INF, enter, dot(to_center, direction))
    leave = select(leave < INF, leave, dot(to_center, direction))
    point.direction = select_vectors(lanes, direction, point.direction)
    point.distance = select(lanes, select(is_point | (enter > 0), enter, leave), point.distance)
    point.cosine = select(lanes, (leave - enter) / (lights.radius * 2), point.cosine)
    point.cosine = select(is_point, splat(1), point.cosine)
    return versine


cdef inline Mask shows_dark_side(const Lights* lights, const LightPoint* point) noexcept nogil:
    """Whether a triangle that emits from one side is seen from the other."""
    return is_light_type(lights, TRIANGLE_LIGHT) & (
        dot(point.normal, lights.z_axis) * dot(point.normal, point.direction) > 0
    )


cdef inline Floats point_light_falloff(
    const LightRecord* records, const uint32_t* at, const Lights* lights, Vectors origin
) noexcept nogil:
    """The inverse square law, times a spot light's fade toward the rim of its cone."""
    cdef Columns spot = gather_columns(&records.cos_cutoff, at)
    cdef Floats cos_cutoff = spot.x, fade_rate = spot.y, unit_distance = spot.z
    cdef Vectors to_light = subtract(lights.position, origin)
    cdef Floats fade = clamp(
        (-dot(normalized(to_light), lights.z_axis) - cos_cutoff) * fade_rate, 0, 1
    )
    cdef Floats nearness = minimum(unit_distance / length(to_light), splat(1e12))
    return fade * fade * (3 - fade * 2) * square(nearness)


cdef inline Vectors textured_radiance(
    const LightTree* tree, const Bvh* bvh, const Compass* compass,
    Uints which, Vectors point, Vectors direction,
) noexcept nogil:
    """The radiance at a point on an emitter whose colour may vary."""
    cdef uint32_t[LANES] slots, inner_slots
    cdef HitPrimitives hits
    cdef SurfaceInteraction surface
    cdef MaterialSample material
    store(<float*>slots, gather(<const float*>tree.slots, which << 1))
    store(<float*>inner_slots, gather(<const float*>tree.slots + 1, which << 1))
    find_hit_primitives(&hits, bvh, slots, inner_slots)
    find_surface(&surface, &hits, point, direction)
    sample_material(&material, &hits, &surface, compass)
    return scale(emitted_radiance(&material, &surface), material.opacity)


cdef inline LightSample sample_local_lights(
    const LightTree* tree, const Bvh* bvh, const Compass* compass, Uints which, Vectors origin,
    Pair random,
) noexcept nogil:
    """Sample the light from each lane's chosen light."""
    cdef uint32_t[LANES] at
    store_uints(at, which * <uint32_t>LIGHT_SIZE)
    cdef Lights lights = read_lights(tree.lights, at)
    cdef Mask is_point = is_light_type(&lights, POINT_LIGHT)
    cdef Mask by_angle = is_point | is_light_type(&lights, SPHERE_LIGHT)
    cdef LightPoint point = LightPoint(grey(splat(1)), grey(splat(1)), splat(1), splat(1))
    cdef Vectors radiance = lights.radiance, value = radiance
    cdef Floats pdf = splat(1), versine, falloff
    if bits(~by_angle):
        sample_by_area(&point, &lights, origin, random)
    if bits(by_angle):
        versine = sample_by_angle(&point, &lights, by_angle, origin, random)
        if bits(is_point):
            falloff = point_light_falloff(tree.lights, at, &lights, origin)
            value = scale(radiance, falloff * (2 * PI) / (2 - versine))
    if bits(~is_point):
        if tree.slots != NULL:
            radiance = textured_radiance(
                tree, bvh, compass, which, along(origin, point.direction, point.distance),
                point.direction,
            )
        radiance = mask_vectors(~shows_dark_side(&lights, &point), radiance)
        pdf = light_pdf(&lights, origin, point.distance, point.normal, point.cosine)
        value = select_vectors(is_point, value, scale(radiance, 1 / pdf))
    # The shadow ray stops short of the light's own surface.
    cdef Floats extent = max_abs(origin) + point.distance + lights.radius
    cdef Floats margin = extent * (4 * ROUNDING) / maximum(point.cosine, splat(1e-3))
    return LightSample(point.direction, point.distance - margin, value, zero_unless(~is_point, pdf))


cdef inline Floats emitter_pdf(
    const LightTree* tree, const HitPrimitives* hits, const SurfaceInteraction* surface,
    Vectors origin, Vectors direction, Floats distance,
) noexcept nogil:
    """The pdf with which light sampling from `origin` would find the points that rays have hit.

    It is 0 for an emitter that is not among the lights.
    """
    cdef int32_t[LANES] indices
    cdef uint32_t[LANES] at
    cdef const PrimitiveArray* array
    cdef const PrimitiveArray* owner
    cdef Py_ssize_t entry
    cdef int lane
    for lane in range(LANES):
        array = hits.array[lane]
        owner = hits.owner[lane]
        indices[lane] = -1
        if array.first_light >= 0 and owner.first_light >= 0:
            entry = array.first_light + hits.primitive[lane]
            if owner != array:
                entry += owner.first_light + hits.instance[lane] * owner.prototype.light_count
            indices[lane] = tree.of_primitive[entry]
    cdef Uints which = load_uints(<uint32_t*>indices)
    cdef Mask sampled = ~same(which, splat_uint(NOTHING))
    which = as_uints(zero_unless(sampled, as_floats(which)))
    store_uints(at, which * <uint32_t>LIGHT_SIZE)
    cdef Lights lights = read_lights(tree.lights, at)
    cdef Floats pdf = light_pmf(tree, which, origin) * light_pdf(
        &lights, origin, distance, surface.normal, absolute(dot(surface.normal, direction))
    )
    return zero_unless(sampled & (pdf > 0), pdf)
