"""Samples the lights at a finite distance: point and spot lights, and emitting primitives."""
from libc.stdint cimport int32_t, uint32_t

from crt.kernel.geometry.leaf cimport NOTHING, HitPrimitives
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.lights.cylinder cimport CylinderPoint, sample_cylinder
from crt.kernel.lights.instanced cimport place_lights, subtrees_of, to_prototype
from crt.kernel.lights.lookup cimport look_up_radiance
from crt.kernel.lights.record cimport LIGHT_SIZE, LightPoint, Lights, is_light_type, read_lights
from crt.kernel.lights.sample cimport LightSample
from crt.kernel.lights.tree cimport LightTree, Subtrees, choose_in, light_pmf, scene_tree
from crt.kernel.records cimport (
    CYLINDER_LIGHT, INSTANCE_LIGHT, POINT_LIGHT, SPHERE_LIGHT, TRIANGLE_LIGHT, LightRecord,
)
from crt.kernel.sampling.sobol cimport Pair
from crt.kernel.sampling.warps cimport sample_cone
from crt.kernel.shading.interaction cimport SurfaceInteraction
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.math cimport (
    INF, PI, ROUNDING, clamp, grey, mask_vectors, max_abs, project, select_vectors, square,
)
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, Uints, absolute, as_floats, as_uints, bits, gather_columns, load,
    load_uints, maximum, minimum, same, select, splat, splat_uint, sqrt, store_uints, zero_unless,
)
from crt.simd.vector cimport (
    Vectors, add, along, cross, dot, intersect_sphere, length, normalized, scale, subtract,
)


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


cdef inline void sample_by_area(
    LightPoint* point, const LightRecord* records, const uint32_t* at, const Lights* lights,
    Vectors origin, Pair random,
) noexcept nogil:
    """Sample triangles and cylinders."""
    cdef Mask cylinders = is_light_type(lights, CYLINDER_LIGHT)
    cdef Floats root = sqrt(random.u), share
    cdef Vectors offset = along(
        scale(lights.x_axis, root * (1 - random.v)), lights.y_axis, root * random.v
    )
    cdef Vectors normal = cross(lights.x_axis, lights.y_axis)
    cdef Columns ends
    cdef CylinderPoint cylinder
    if bits(cylinders):
        ends = gather_columns(&records.taper, at)
        cylinder = sample_cylinder(lights, ends.x, random)
        offset = select_vectors(cylinders, cylinder.offset, offset)
        normal = select_vectors(cylinders, cylinder.normal, normal)
        share = select(cylinder.on_start, ends.y, select(cylinder.on_end, ends.z, splat(1)))
        point.share = select(cylinders, share, point.share)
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


cdef inline LightSample sample_local_lights(
    const LightTree* tree, const Bvh* bvh, const Compass* compass, Uints which, Vectors origin,
    Pair random,
) noexcept nogil:
    """Sample the light from each lane's chosen light."""
    cdef uint32_t[LANES] at
    store_uints(at, which * <uint32_t>LIGHT_SIZE)
    cdef Lights lights = read_lights(tree.lights, at)
    cdef Uints inner = which
    cdef Floats pmf = splat(1)
    if bits(is_light_type(&lights, INSTANCE_LIGHT)):
        inner = choose_in(
            tree, subtrees_of(tree, &lights, which), tree.levels, to_prototype(&lights, origin),
            &random, &pmf,
        )
        store_uints(at, inner * <uint32_t>LIGHT_SIZE)
        lights = place_lights(&lights, read_lights(tree.lights, at))
    cdef Mask is_point = is_light_type(&lights, POINT_LIGHT)
    cdef Mask by_angle = is_point | is_light_type(&lights, SPHERE_LIGHT)
    cdef LightPoint point = LightPoint(grey(splat(1)), grey(splat(1)), splat(1), splat(1), splat(1))
    cdef LightPoint found
    cdef Vectors radiance = lights.radiance, value = radiance
    cdef Floats pdf = splat(1), versine, falloff
    if bits(~by_angle):
        sample_by_area(&point, tree.lights, at, &lights, origin, random)
    if bits(by_angle):
        versine = sample_by_angle(&point, &lights, by_angle, origin, random)
        if bits(is_point):
            falloff = point_light_falloff(tree.lights, at, &lights, origin)
            value = scale(radiance, falloff * (2 * PI) / (2 - versine))
    if bits(~is_point):
        if tree.slots != NULL:
            found = point
            radiance = look_up_radiance(tree, bvh, compass, which, inner, origin, &found)
            # A point light has no primitive, so what its lane has looked up means nothing.
            point.distance = select(is_point, point.distance, found.distance)
            point.cosine = select(is_point, point.cosine, found.cosine)
        radiance = mask_vectors(~shows_dark_side(&lights, &point), radiance)
        pdf = pmf * light_pdf(&lights, origin, point.distance, point.normal, point.cosine)
        value = select_vectors(is_point, value, scale(radiance, point.share / pdf))
    # The shadow ray stops short of the light's own surface.
    cdef Floats extent = max_abs(origin) + point.distance + lights.radius
    cdef Floats margin = extent * (4 * ROUNDING) / maximum(point.cosine, splat(1e-3))
    return LightSample(point.direction, point.distance - margin, value, zero_unless(~is_point, pdf))


cdef inline void find_lights(
    const LightTree* tree, const HitPrimitives* hits, int32_t* outer, int32_t* inner
) noexcept nogil:
    """Each lane's light in the scene's tree, or -1; and its light in a subtree, or the same."""
    cdef const PrimitiveArray* array
    cdef const PrimitiveArray* owner
    cdef const int32_t* entries
    cdef int lane
    for lane in range(LANES):
        array = hits.array[lane]
        owner = hits.owner[lane]
        outer[lane] = inner[lane] = -1
        if array.first_light < 0 or not array.count:  # Unused lanes hold the blank array.
            continue
        entries = tree.of_primitive
        if owner != array:
            entries += owner.first_light + 2 * <Py_ssize_t>hits.instance[lane]
            outer[lane] = entries[0]
            entries = tree.of_primitive + entries[1]
        inner[lane] = entries[array.first_light + hits.primitive[lane]]
        if inner[lane] < 1 << tree.levels:
            outer[lane] = inner[lane]


cdef inline Floats emitter_pdf(
    const LightTree* tree, const HitPrimitives* hits, const SurfaceInteraction* surface,
    Vectors origin, Vectors direction, Floats distance,
) noexcept nogil:
    """The pdf with which light sampling from `origin` would find the points that rays have hit.

    It is 0 for an emitter that is not among the lights.
    """
    cdef uint32_t[LANES] at, outers, inners
    find_lights(tree, hits, <int32_t*>outers, <int32_t*>inners)
    cdef Mask sampled = ~same(load_uints(outers), splat_uint(NOTHING))
    cdef Uints which = as_uints(zero_unless(sampled, load(<float*>outers))), inner
    store_uints(at, which * <uint32_t>LIGHT_SIZE)
    cdef Lights lights = read_lights(tree.lights, at)
    cdef Floats pdf = light_pmf(tree, scene_tree(tree), which, origin)
    cdef Subtrees subtrees
    if bits(is_light_type(&lights, INSTANCE_LIGHT)):
        subtrees = subtrees_of(tree, &lights, which)
        inner = as_uints(select(sampled, load(<float*>inners), as_floats(subtrees.first)))
        pdf = pdf * light_pmf(tree, subtrees, inner, to_prototype(&lights, origin))
        store_uints(at, inner * <uint32_t>LIGHT_SIZE)
        lights = place_lights(&lights, read_lights(tree.lights, at))
    pdf = pdf * light_pdf(
        &lights, origin, distance, surface.normal, absolute(dot(surface.normal, direction))
    )
    return zero_unless(sampled & (pdf > 0), pdf)
