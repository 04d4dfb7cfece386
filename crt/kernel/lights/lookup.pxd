"""Asks the primitive itself for its light at a sampled point, where a light's record cannot say."""
from libc.stdint cimport uint32_t

from crt.kernel.geometry.dispatch cimport intersect_primitives
from crt.kernel.geometry.instance cimport (
    Matrices, hit_matrices, transform_direction, transform_point,
)
from crt.kernel.geometry.leaf cimport HitPrimitives, LeafView, lanes_of
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.lights.record cimport LightPoint
from crt.kernel.lights.tree cimport LightTree
from crt.kernel.records cimport CLIPPED, TUBE, PrimitiveKind
from crt.kernel.shading.interaction cimport SurfaceInteraction, find_hit_primitives, find_surface
from crt.kernel.shading.material cimport MaterialSample, emitted_radiance, sample_material
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.math cimport INF, ROUNDING, has_bit, mask_vectors, max_abs, pop_lowest
from crt.simd.lanes cimport (
    LANES, Floats, Mask, Uints, bits, gather, lane_numbers, select, splat, store,
)
from crt.simd.vector cimport Vectors, along, dot, length, negate, scale


cdef inline Floats intersect_own(
    PrimitiveKind kind, const HitPrimitives* hits, Vectors origin, Vectors direction
) noexcept nogil:
    """The distance along each lane's ray to its own primitive, in that primitive's space."""
    cdef Rays rays = Rays(origin, direction, splat(0), splat(0), False)
    cdef Floats t = splat(INF), found
    cdef uint32_t pending = bits(lanes_of(hits, kind))
    cdef int lane
    while pending:
        lane = pop_lowest(&pending)
        found = intersect_primitives(kind, &rays, LeafView(hits.geometry[lane], NULL))
        t = select(lane_numbers() == <float>lane, found, t)
    return t


cdef inline Mask trace_to_clipped(
    HitPrimitives* hits, Vectors origin, LightPoint* point
) noexcept nogil:
    """Move points from the spheres around clipped primitives onto those. Returns the misses."""
    cdef Matrices matrices = hit_matrices(hits)
    cdef Vectors direction = transform_direction(&matrices, point.direction)
    cdef Floats rate = 1 / length(direction)
    cdef Floats t = intersect_own(
        CLIPPED, hits, transform_point(&matrices, origin), scale(direction, rate)
    )
    point.distance = select(t < INF, t * rate, point.distance)
    return lanes_of(hits, CLIPPED) & ~(t < INF)


cdef inline Mask is_inside_joint(
    const HitPrimitives* hits, const SurfaceInteraction* surface, Floats error
) noexcept nogil:
    """Whether a tube leaves each point to its next segment, so that a short ray through it misses.

    `error` bounds the rounding error of the points, in the scene's space.
    """
    cdef Floats reach = (error + surface.error) * 4 / surface.length_scale
    cdef Vectors outward = surface.local_outward
    cdef Floats t = intersect_own(
        TUBE, hits, along(surface.local_point, outward, reach), negate(outward)
    )
    return lanes_of(hits, TUBE) & (t > reach * 2)


cdef inline Vectors look_up_radiance(
    const LightTree* tree, const Bvh* bvh, const Compass* compass, Uints outer, Uints inner,
    Vectors origin, LightPoint* point,
) noexcept nogil:
    """The radiance of a point on the light `inner`. A clipped primitive also corrects the point.

    `outer` is the light of the instance that holds it, or else the same as `inner`.
    """
    cdef uint32_t[LANES] slots, inner_slots
    cdef HitPrimitives hits
    cdef SurfaceInteraction surface
    cdef MaterialSample material
    store(<float*>slots, gather(<const float*>tree.slots, outer << 1))
    store(<float*>inner_slots, gather(<const float*>tree.slots + 1, inner << 1))
    find_hit_primitives(&hits, bvh, slots, inner_slots)
    cdef Mask clipped = lanes_of(&hits, CLIPPED), absent = clipped
    if bits(clipped):
        absent = trace_to_clipped(&hits, origin, point)
    find_surface(&surface, &hits, along(origin, point.direction, point.distance), point.direction)
    point.cosine = select(clipped, -dot(surface.normal, point.direction), point.cosine)
    if has_bit(hits.kinds, TUBE):
        absent = absent | is_inside_joint(
            &hits, &surface, (max_abs(origin) + point.distance) * ROUNDING
        )
    sample_material(&material, &hits, &surface, compass)
    return mask_vectors(~absent, scale(emitted_radiance(&material, &surface), material.opacity))
