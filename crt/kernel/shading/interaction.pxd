"""The geometry of a surface where rays have hit it."""
from libc.stdint cimport uint32_t

from crt.kernel.geometry.dispatch cimport primitive_surface
from crt.kernel.geometry.instance cimport Matrices, hit_matrices, normal_to_scene, transform_point
from crt.kernel.geometry.leaf cimport (
    GEOMETRY_ROW, KIND_BITS, KIND_MASK, HitPrimitives, SurfaceDistance, id_at, lanes_of, tag_at,
)
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.records cimport INSTANCE, SPHERE, TRIANGLE, PrimitiveKind
from crt.kernel.util.math cimport ROUNDING, grey, has_bit, magnitudes, pop_lowest, select_vectors
from crt.simd.lanes cimport (
    LANES, Floats, Mask, absolute, load_uints, select, splat, store, to_floats, zero_unless,
)
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vectors, along, dot, length, negate, scale


cdef struct SurfaceInteraction:
    Vectors point
    Vectors normal  # the geometric normal, of unit length and facing the ray
    Mask front  # whether the ray came from outside
    Floats error  # how far from `point`, along the normal, the true surface may be
    Vectors local_point, local_outward  # in the primitive's own space, which an instance changes
    Floats length_scale  # turns a height in that space into one in the scene's


cdef inline uint32_t look_up_slot(
    HitPrimitives* hits, int lane, const float* leaves, const PrimitiveArray* arrays, uint32_t slot
) noexcept nogil:
    """Fill in a lane's `array`, `primitive` and `geometry`, and return its kind."""
    cdef uint32_t tag = tag_at(leaves, slot)
    cdef const PrimitiveArray* array = arrays + (tag >> KIND_BITS)
    hits.primitive[lane] = id_at(leaves, slot) - array.first
    hits.array[lane] = array
    hits.geometry[lane] = leaves + slot + GEOMETRY_ROW * WIDTH
    return tag & KIND_MASK


cdef inline void find_hit_primitives(
    HitPrimitives* hits, const Bvh* scene, const uint32_t* slots, const uint32_t* inner_slots
) noexcept nogil:
    """Look up the primitive in each lane's slot. Every lane must hold a valid one."""
    cdef const float* leaves = scene.leaves
    cdef const PrimitiveArray* arrays = scene.arrays
    cdef const Bvh* prototype
    cdef uint32_t[LANES] kind
    cdef uint32_t kinds = 0, found
    cdef int lane
    for lane in range(LANES):
        kind[lane] = found = look_up_slot(hits, lane, leaves, arrays, slots[lane])
        kinds |= 1 << found
    for lane in range(LANES):
        hits.owner[lane] = hits.array[lane]
        hits.instance[lane] = 0
        hits.matrix[lane] = &scene.identity[0]
    for lane in range(LANES if has_bit(kinds, INSTANCE) else 0):
        if kind[lane] == INSTANCE:
            hits.instance[lane] = hits.primitive[lane]
            hits.matrix[lane] = hits.geometry[lane]
            prototype = hits.owner[lane].prototype
            look_up_slot(hits, lane, prototype.leaves, prototype.arrays, inner_slots[lane])
            kind[lane] = hits.array[lane].kind
            kinds |= 1 << kind[lane]
    store(hits.kind, to_floats(load_uints(kind)))
    hits.kinds = kinds


cdef inline SurfaceDistance surface_distance(HitPrimitives* hits, Vectors point) noexcept nogil:
    """How a point lies relative to each lane's primitive, whatever its kind."""
    cdef uint32_t kinds = hits.kinds & ~(1 << INSTANCE)
    cdef SurfaceDistance result, other
    cdef Mask lanes
    cdef int kind
    result = other = SurfaceDistance(splat(0), grey(splat(0)), splat(0))
    if kinds == 1 << TRIANGLE:  # The commonest kinds, when alone, need no choice among lanes.
        primitive_surface(TRIANGLE, hits, point, &result)
        kinds = 0
    elif kinds == 1 << SPHERE:
        primitive_surface(SPHERE, hits, point, &result)
        kinds = 0
    while kinds:
        kind = pop_lowest(&kinds)
        lanes = lanes_of(hits, kind)
        primitive_surface(<PrimitiveKind>kind, hits, point, &other)
        result.height = select(lanes, other.height, result.height)
        result.outward = select_vectors(lanes, other.outward, result.outward)
        result.error = select(lanes, other.error, result.error)
    return result


cdef inline void find_surface(
    SurfaceInteraction* surface, HitPrimitives* hits, Vectors point, Vectors direction
) noexcept nogil:
    """Describe the surface near `point`, and move the point onto it.

    The error of a point that was found along a ray grows with the ray's length. Once it has been
    moved, the point is as exact as the surface itself.
    """
    cdef bint instanced = has_bit(hits.kinds, INSTANCE)
    cdef Matrices matrices
    surface.local_point = point
    surface.length_scale = splat(1)
    if instanced:
        matrices = hit_matrices(hits)
        surface.local_point = transform_point(&matrices, point)
    cdef SurfaceDistance local = surface_distance(hits, surface.local_point)
    cdef Vectors outward = local.outward
    cdef Floats height = local.height, error = local.error
    surface.local_outward = outward
    if instanced:
        outward = normal_to_scene(hits, outward)
        surface.length_scale = 1 / length(outward)
        outward = scale(outward, surface.length_scale)
        height = height * surface.length_scale
        error = error * surface.length_scale
        error = error + dot(magnitudes(outward), magnitudes(point)) * ROUNDING
    # A primitive smaller than a rounding error has no usable normal, so it faces the ray.
    cdef Mask sound = absolute(dot(outward, outward) - 1) < 16 * ROUNDING
    outward = select_vectors(sound, outward, negate(direction))
    surface.point = along(point, outward, -zero_unless(sound, height))
    surface.front = dot(outward, direction) <= 0
    surface.normal = select_vectors(surface.front, outward, negate(outward))
    surface.error = error
