"""The geometry of a surface where rays have hit it."""
from libc.stdint cimport uint32_t

from crt.kernel.geometry.dispatch cimport primitive_surface
from crt.kernel.geometry.instance cimport Matrices, hit_matrices, normal_to_scene, transform_point
from crt.kernel.geometry.leaf cimport (
    GEOMETRY_ROW, KIND_MASK, HitPrimitives, SurfaceDistance, array_at, id_at, lanes_of, tag_at,
)
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.records cimport INSTANCE, PrimitiveKind
from crt.kernel.util.math cimport ROUNDING, grey, has_bit, magnitudes, pop_lowest, select_vectors
from crt.simd.lanes cimport LANES, Floats, Mask, absolute, select, splat, zero_unless
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vectors, along, dot, length, negate, scale


cdef struct SurfaceInteraction:
    Vectors point
    Vectors normal  # the geometric normal, of unit length and facing the ray
    Mask front  # whether the ray came from outside
    Floats error  # how far from `point`, along the normal, the true surface may be
    Vectors local_point, local_outward  # in the primitive's own space, which an instance changes
    Floats length_scale  # turns a height in that space into one in the scene's


cdef inline void find_hit_primitives(
    HitPrimitives* hits, const Bvh* scene, const uint32_t* slots, const uint32_t* inner_slots
) noexcept nogil:
    """Look up the primitive in each lane's slot. Every lane must hold a valid one."""
    cdef const Bvh* bvh
    cdef const PrimitiveArray* array
    cdef uint32_t slot, kind, kinds = 0
    cdef int lane
    for lane in range(LANES):
        bvh = scene
        slot = slots[lane]
        hits.owner[lane] = array = array_at(bvh, slot)
        hits.instance[lane] = 0
        hits.matrix[lane] = &scene.identity[0]
        kind = tag_at(bvh.leaves, slot) & KIND_MASK
        if kind == INSTANCE:
            kinds |= 1 << INSTANCE
            hits.instance[lane] = id_at(bvh.leaves, slot) - array.first
            hits.matrix[lane] = bvh.leaves + slot + GEOMETRY_ROW * WIDTH
            bvh = array.prototype
            slot = inner_slots[lane]
            array = array_at(bvh, slot)
            kind = array.kind
        kinds |= 1 << kind
        hits.array[lane] = array
        hits.primitive[lane] = id_at(bvh.leaves, slot) - array.first
        hits.geometry[lane] = bvh.leaves + slot + GEOMETRY_ROW * WIDTH
        hits.kind[lane] = kind
    hits.kinds = kinds


cdef inline SurfaceDistance surface_distance(HitPrimitives* hits, Vectors point) noexcept nogil:
    """How a point lies relative to each lane's primitive, whatever its kind."""
    cdef uint32_t kinds = hits.kinds & ~(1 << INSTANCE)
    cdef SurfaceDistance result, other
    cdef Mask lanes
    cdef int kind
    result = other = SurfaceDistance(splat(0), grey(splat(0)), splat(0))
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
