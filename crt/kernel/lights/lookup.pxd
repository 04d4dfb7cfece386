"""Asks the primitive itself for its light at a sampled point, where a light's record cannot say."""
from libc.stdint cimport uint32_t

from crt.kernel.geometry.dispatch cimport intersect_primitives
from crt.kernel.geometry.leaf cimport HitPrimitives, LeafView
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.lights.tree cimport LightTree
from crt.kernel.records cimport CLIPPED, TUBE, PrimitiveKind
from crt.kernel.shading.interaction cimport SurfaceInteraction, find_hit_primitives, find_surface
from crt.kernel.shading.material cimport MaterialSample, emitted_radiance, sample_material
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.math cimport ROUNDING, has_bit, mask_vectors, max_abs
from crt.simd.lanes cimport LANES, Floats, Mask, Uints, gather, lane_numbers, select, splat, store
from crt.simd.vector cimport Vectors, along, negate, scale

cdef enum:
    # These primitives have only a part of the surface that their lights describe.
    TRIMMED_KINDS = (1 << <int>TUBE) | (1 << <int>CLIPPED)


cdef inline Mask is_trimmed_away(
    const HitPrimitives* hits, const SurfaceInteraction* surface, Floats error
) noexcept nogil:
    """Whether each point is missing from its primitive, so that a short ray through it misses.

    `error` bounds the rounding error of the points, in the scene's space.
    """
    cdef Floats reach = (error + surface.error) * 4 / surface.length_scale
    cdef Rays rays = Rays(
        along(surface.local_point, surface.local_outward, reach), negate(surface.local_outward),
        splat(0), splat(0), False,
    )
    cdef Floats t = splat(0), found
    cdef int lane, kind
    for lane in range(LANES):
        kind = <int>hits.kind[lane]
        if has_bit(TRIMMED_KINDS, kind):
            found = intersect_primitives(
                <PrimitiveKind>kind, &rays, LeafView(hits.geometry[lane], NULL)
            )
            t = select(lane_numbers() == <float>lane, found, t)
    return t > reach * 2


cdef inline Vectors look_up_radiance(
    const LightTree* tree, const Bvh* bvh, const Compass* compass, Uints outer, Uints inner,
    Vectors origin, Vectors direction, Floats distance,
) noexcept nogil:
    """The radiance of the point at `distance` on the light `inner`.

    `outer` is the light of the instance that holds it, or else the same as `inner`.
    """
    cdef uint32_t[LANES] slots, inner_slots
    cdef HitPrimitives hits
    cdef SurfaceInteraction surface
    cdef MaterialSample material
    store(<float*>slots, gather(<const float*>tree.slots, outer << 1))
    store(<float*>inner_slots, gather(<const float*>tree.slots + 1, inner << 1))
    find_hit_primitives(&hits, bvh, slots, inner_slots)
    find_surface(&surface, &hits, along(origin, direction, distance), direction)
    sample_material(&material, &hits, &surface, compass)
    cdef Vectors radiance = scale(emitted_radiance(&material, &surface), material.opacity)
    if hits.kinds & TRIMMED_KINDS:
        radiance = mask_vectors(
            ~is_trimmed_away(&hits, &surface, (max_abs(origin) + distance) * ROUNDING), radiance
        )
    return radiance
