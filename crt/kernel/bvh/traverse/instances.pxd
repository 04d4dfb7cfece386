"""Searches instances: rays are carried into their prototypes' spaces, and traced there."""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport leaf_slot
from crt.kernel.bvh.traverse.accept cimport accept_instance_hit
from crt.kernel.bvh.traverse.batch cimport BATCH_CAPACITY, RayBatch, put_vectors
from crt.kernel.bvh.traverse.trace cimport search, set_search
from crt.kernel.bvh.traverse.tracer cimport DeferredRay, Tracer, box_slack, gather_rays
from crt.kernel.geometry.instance cimport Matrices, transform_direction, transform_point
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, NOTHING, array_at
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.util.math cimport INF, ROUNDING, ceil_div, field_offset, max_abs, max_component, xyz
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, as_uints, follow_columns, gather_columns, mul_add, same, select,
    splat, splat_uint, store,
)
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vectors, intersect_sphere, length, scale, subtract, vector


cdef struct InstanceRays:
    RayBatch rays
    float stretch[BATCH_CAPACITY]  # a distance in the prototype's space over one in the scene's


cdef inline Mask meets_prototypes(
    const Bvh** prototypes, Vectors origin, Vectors direction
) noexcept nogil:
    """Whether each ray, in its prototype's space, meets the sphere around that prototype."""
    cdef Columns sphere = follow_columns(
        <const float**>prototypes, field_offset(prototypes[0], &prototypes[0].bounding_sphere[0])
    )
    cdef Floats radius = mul_add(max_abs(origin), splat(8 * ROUNDING), sphere.w), enter, leave
    intersect_sphere(subtract(xyz(sphere), origin), direction, radius, &enter, &leave)
    return leave >= 0


cdef inline void enter_instances(
    Tracer* tracer, const DeferredRay* deferred, int count
) noexcept nogil:
    """Fill the lower tracer's batch with rays in their prototypes' spaces."""
    cdef const Bvh* bvh = tracer.bvh
    cdef const float* geometry = bvh.leaves + GEOMETRY_ROW * WIDTH
    cdef RayBatch* batch = tracer.below_rays
    cdef uint32_t[LANES] ray_ids, slots
    cdef Matrices matrices
    cdef Columns best
    cdef Vectors origin, direction
    cdef Floats stretch, slack
    cdef Rays rays
    cdef int block, at, lane
    for block in range(ceil_div(count, LANES)):
        at = block * LANES
        for lane in range(LANES):
            ray_ids[lane] = deferred[min(at + lane, count - 1)].ray
            slots[lane] = leaf_slot(deferred[min(at + lane, count - 1)].reference)
            tracer.below.bvhs[at + lane] = array_at(bvh, slots[lane]).prototype
        rays = gather_rays(tracer, ray_ids)
        matrices.x = gather_columns(geometry, slots)
        matrices.y = gather_columns(geometry + 4, slots)
        matrices.z = gather_columns(geometry + 8, slots)
        origin = transform_point(&matrices, rays.origin)
        direction = transform_direction(&matrices, rays.direction)
        stretch = length(direction)
        store((<InstanceRays*>batch).stretch + at, stretch)
        put_vectors(&batch.origin, at, origin)
        direction = scale(direction, 1 / stretch)
        put_vectors(&batch.direction, at, direction)
        store(batch.t_min + at, rays.t_min * stretch)
        # A ray that already has a hit searches a little past it, so that a tie can be settled.
        # Other rays do not, so that closest-hit and any-hit rays end at exactly the same place.
        best = gather_columns(<const float*>tracer.states, ray_ids)
        slack = select(same(as_uints(best.w), splat_uint(NOTHING)), splat(1), splat(box_slack()))
        store(batch.t + at, select(
            meets_prototypes(tracer.below.bvhs + at, origin, direction), best.z * stretch * slack,
            splat(-INF),
        ))
        if tracer.guarded:
            stretch = max_component(
                vector(length(xyz(matrices.x)), length(xyz(matrices.y)), length(xyz(matrices.z)))
            )
            store(
                batch.origin_epsilon + at,
                max_abs(origin) * ROUNDING + rays.origin_epsilon * stretch,
            )
    batch.count = count


cdef inline void search_instances(
    Tracer* tracer, const DeferredRay* deferred, int count
) noexcept nogil:
    """Trace each ray through the instance in the leaf that its reference names."""
    cdef Tracer* below = tracer.below
    cdef int i
    enter_instances(tracer, deferred, count)
    set_search(below, tracer.any_hit, tracer.guarded, tracer.layered_kinds)
    below.entered = deferred
    below.bvh = below.bvhs[0]
    below.kinds = 0
    below.prefetching = below.bvh.large
    for i in range(count):
        below.kinds |= below.bvhs[i].kinds
        if below.bvhs[i] != below.bvh:
            below.bvh = NULL
    search(below, tracer.below_rays, 0, count)
    for i in range(count):
        if below.states[i].slot != NOTHING:
            accept_instance_hit(
                tracer, deferred[i].ray, below.states[i].t / below.stretch[i],
                leaf_slot(deferred[i].reference), below.states[i].slot,
            )
