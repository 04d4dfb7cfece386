"""Finds what each ray of a batch hits: first quadrics, then streams, then single rays."""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport NODE
from crt.kernel.bvh.traverse.batch cimport RayBatch, load_vectors, store_bits
from crt.kernel.bvh.traverse.crossings cimport NEAREST_SURFACE
from crt.kernel.bvh.traverse.frustum cimport Frustum
from crt.kernel.bvh.traverse.gather cimport gather_quadrics, quadric_view
from crt.kernel.bvh.traverse.single cimport defer, trace_deferred
from crt.kernel.bvh.traverse.stream cimport stream
from crt.kernel.bvh.traverse.tracer cimport (
    RAYS_IN_FLIGHT, STATE_DIRECTION, STATE_ORIGIN, STATE_SHIFT, STATE_SIZE, Tracer, ray_ids_from,
)
from crt.kernel.geometry.leaf cimport NOTHING
from crt.kernel.geometry.primitives cimport CUT_OUT, FARTHEST, Bvh
from crt.kernel.geometry.quadric cimport intersect_quadrics, quadric_slot
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.records cimport QUADRIC
from crt.kernel.util.inlining cimport Flattened
from crt.kernel.util.math cimport (
    EVERY_LANE, INF, ceil_div, columns, component_sum, first_lanes, has_bit, magnitudes,
    safe_inverses, splat_bits,
)
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, absolute, as_uints, bits, compress, load, load_columns,
    load_uints, maximum, minimum, popcount, reduce_max, reduce_min, same, select, splat, splat_uint,
    store, store_columns, store_uints,
)
from crt.simd.vector cimport Vectors, add, multiply, vector


cdef struct FrustumLanes:
    # A Frustum for each lane, with its bounds in the same order.
    Floats origin[3][2]
    Floats inverse[3][2]
    Floats t[2]


cdef enum:
    FRUSTUM_RANGES = 7


cdef inline uint32_t in_octant(int octant, uint32_t x, uint32_t y, uint32_t z) noexcept nogil:
    """The lanes that head into an octant, given those that go backward along each axis."""
    return (x if octant & 1 else ~x) & (y if octant & 2 else ~y) & (z if octant & 4 else ~z)


cdef inline bint gathers_quadrics(const Tracer* tracer) noexcept nogil:
    """Whether rays may pass through quadrics, which are then tested once the rays have started."""
    return tracer.above == NULL and has_bit(tracer.layered_kinds, QUADRIC)


cdef inline void hit_quadrics(
    const Bvh* bvh, const Rays* rays, Floats* t, Floats* slots
) noexcept nogil:
    """Shorten each ray to the nearest quadric that it hits."""
    cdef Floats distance
    cdef int i
    for i in range(bvh.quadric_count):
        distance = intersect_quadrics(rays, quadric_view(bvh, i))
        slots[0] = select(distance < t[0], splat_bits(quadric_slot(i)), slots[0])
        t[0] = select(distance < t[0], distance, t[0])


cdef inline void widen_range(Floats* bounds, Mask live, Floats x) noexcept nogil:
    if bits(live) == EVERY_LANE:
        bounds[0] = minimum(bounds[0], x)
        bounds[1] = maximum(bounds[1], x)
    else:
        bounds[0] = minimum(bounds[0], select(live, x, splat(INF)))
        bounds[1] = maximum(bounds[1], select(live, x, splat(-INF)))


cdef inline void widen_frustum(
    FrustumLanes* bounds, Mask live, Vectors origin, Vectors inverse, Floats t
) noexcept nogil:
    widen_range(bounds.origin[0], live, origin.x)
    widen_range(bounds.origin[1], live, origin.y)
    widen_range(bounds.origin[2], live, origin.z)
    widen_range(bounds.inverse[0], live, absolute(inverse.x))
    widen_range(bounds.inverse[1], live, absolute(inverse.y))
    widen_range(bounds.inverse[2], live, absolute(inverse.z))
    widen_range(bounds.t, live, t)


cdef inline void list_by_octant(
    uint32_t** ends, int at, uint32_t live, Vectors inverse
) noexcept nogil:
    """Append the ids of a vector's live rays to the lists of their octants."""
    cdef Floats ids = ray_ids_from(at)
    cdef uint32_t x = bits(inverse.x < 0), y = bits(inverse.y < 0), z = bits(inverse.z < 0)
    cdef uint32_t members
    cdef int octant
    # Adding 1 turns a mask of all lanes into 0, and a mask of none into 1.
    cdef bint one_octant = (((x + 1) | (y + 1) | (z + 1)) & EVERY_LANE) <= 1
    if live == EVERY_LANE and one_octant:
        octant = (x & 1) + (y & 2) + (z & 4)
        store_bits(ends[octant], ids)
        ends[octant] += LANES
        return
    for octant in range(8):
        members = live & in_octant(octant, x, y, z)
        store_bits(ends[octant], compress(ids, members))
        ends[octant] += popcount(members)


cdef inline void start_rays(
    Tracer* tracer, const RayBatch* batch, int at, FrustumLanes* bounds, uint32_t** ends
) noexcept nogil:
    """Write the states of a vector of rays, and list those that must search the BVH.

    With `bounds`, which they widen, they are listed by octant. Without, all go in the first list.
    """
    cdef Rays rays = Rays(
        load_vectors(&batch.origin, at), load_vectors(&batch.direction, at), load(batch.t_min + at),
        splat(0), tracer.guarded,
    )
    if tracer.guarded:
        rays.origin_epsilon = load(batch.origin_epsilon + at)
    cdef Floats t = load(batch.t + at), slots = splat_bits(NOTHING)
    if tracer.bvh != NULL and not has_bit(tracer.layered_kinds, QUADRIC):
        hit_quadrics(tracer.bvh, &rays, &t, &slots)
    # Rays that are not finite, or start absurdly far away, miss the BVH.
    cdef Floats size = component_sum(add(magnitudes(rays.origin), magnitudes(rays.direction)))
    cdef Mask live = first_lanes(batch.count - at) & (t >= 0) & (size < FARTHEST)
    if tracer.any_hit:
        live = live & same(as_uints(slots), splat_uint(NOTHING))
    cdef Vectors inverse = safe_inverses(rays.direction)
    cdef float* states = <float*>(tracer.states + at)
    store_columns(states, STATE_SIZE, columns(vector(inverse.x, inverse.y, t), slots))
    if not (bits(live) or gathers_quadrics(tracer)):
        return
    store_columns(
        states + STATE_SHIFT, STATE_SIZE, columns(multiply(rays.origin, inverse), inverse.z)
    )
    store_columns(states + STATE_ORIGIN, STATE_SIZE, columns(rays.origin, rays.origin_epsilon))
    store_columns(states + STATE_DIRECTION, STATE_SIZE, columns(rays.direction, rays.t_min))
    if bounds == NULL:
        store_bits(ends[0], compress(ray_ids_from(at), bits(live)))
        ends[0] += popcount(bits(live))
    else:
        widen_frustum(bounds, live, rays.origin, inverse, t)
        list_by_octant(ends, at, bits(live), inverse)


cdef inline Flattened start_batch(
    Tracer* tracer, const RayBatch* batch, int first, int count, Frustum* frustum, uint32_t** ends
) noexcept nogil:
    """Start every ray, and bound the live ones by a frustum."""
    cdef FrustumLanes bounds
    cdef Floats* ranges = <Floats*>&bounds
    cdef int block, i
    for i in range(FRUSTUM_RANGES):
        ranges[2 * i] = splat(INF)
        ranges[2 * i + 1] = splat(-INF)
    for block in range(ceil_div(count, LANES)):
        start_rays(tracer, batch, first + block * LANES, &bounds, ends)
    for i in range(FRUSTUM_RANGES):
        (<float*>frustum)[2 * i] = reduce_min(ranges[2 * i])
        (<float*>frustum)[2 * i + 1] = reduce_max(ranges[2 * i + 1])


cdef inline void search_by_streams(
    Tracer* tracer, const RayBatch* batch, int first, int count
) noexcept nogil:
    cdef Frustum frustum
    cdef uint32_t* ends[8]
    cdef uint32_t* rays
    cdef int octant, list_size = count + LANES
    for octant in range(8):
        ends[octant] = tracer.lists + octant * list_size
    start_batch(tracer, batch, first, count, &frustum, ends)
    if gathers_quadrics(tracer):
        gather_quadrics(tracer, first, count)
    for octant in range(8):
        rays = tracer.lists + octant * list_size
        count = ends[octant] - rays
        if count and tracer.kinds:
            stream(tracer, &frustum, octant, rays, count, NODE, tracer.lists + 8 * list_size)


cdef inline void defer_batch(
    Tracer* tracer, const RayBatch* batch, int first, int count
) noexcept nogil:
    cdef uint32_t* end = tracer.lists
    cdef int block
    for block in range(ceil_div(count, LANES)):
        start_rays(tracer, batch, first + block * LANES, NULL, &end)
    if gathers_quadrics(tracer):
        gather_quadrics(tracer, first, count)
    if tracer.kinds:
        defer(tracer, tracer.lists, end - tracer.lists, NODE)


cdef inline void search(Tracer* tracer, const RayBatch* batch, int first, int count) noexcept nogil:
    """Search the tracer's BVH with some whole vectors of rays, and leave each hit in its state."""
    if tracer.bvh == NULL or count <= RAYS_IN_FLIGHT:
        defer_batch(tracer, batch, first, count)
    else:
        search_by_streams(tracer, batch, first, count)
    trace_deferred(tracer)


cdef inline void set_search(
    Tracer* tracer, bint any_hit, bint guarded, uint32_t layered_kinds
) noexcept nogil:
    tracer.any_hit = any_hit
    tracer.guarded = guarded
    tracer.layered_kinds = layered_kinds


cdef inline void copy_hits(
    const Tracer* tracer, RayBatch* batch, int first, int count
) noexcept nogil:
    cdef Columns best
    cdef int block, at
    for block in range(ceil_div(count, LANES)):
        at = first + block * LANES
        best = load_columns(<const float*>(tracer.states + at), STATE_SIZE)
        store(batch.t + at, best.z)
        store_bits(batch.slot + at, best.w)
        if tracer.below != NULL:
            store_uints(batch.inner_slot + at, load_uints(tracer.inner_slots + at))


cdef inline void trace(Tracer* tracer, RayBatch* batch, bint any_hit, bint guarded) noexcept nogil:
    """Fill in each ray's `t`, `slot` and `inner_slot`. Cut-outs and ghosts are not there.

    With `any_hit`, the only result that has meaning is whether `slot` is NOTHING.
    """
    tracer.layers.mode = NEAREST_SURFACE
    set_search(tracer, any_hit, guarded, tracer.bvh.clear_kinds[<int>CUT_OUT])
    search(tracer, batch, 0, batch.count)
    copy_hits(tracer, batch, 0, batch.count)
