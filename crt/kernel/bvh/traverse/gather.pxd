"""Visits leaves whose primitives may let a ray through.

All of a ray's crossings with such a leaf become candidates. Once its opacity is known, a candidate
is dropped, accepted as a hit, or added to the ray's layers.
"""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport leaf_slot, reference_kind
from crt.kernel.bvh.traverse.accept cimport is_closer, record_hit
from crt.kernel.bvh.traverse.batch cimport load_bits, store_bits
from crt.kernel.bvh.traverse.crossings cimport (
    BLENDED, EVERY_CROSSING, PASSES_GLASS, SEES_GHOSTS, Crossing, CrossingList, Layers,
    append_crossing, insert_layer, just_behind, list_of, on_one_shape, remove_layer,
)
from crt.kernel.bvh.traverse.tracer cimport (
    DEAD_RAY, STATE_SIZE, STATE_T, DeferredRay, RayState, Tracer, box_slack, gather_rays,
    rays_by_row, state_of,
)
from crt.kernel.geometry.dispatch cimport intersect_primitives, most_crossings
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, KIND_MASK, NOTHING, LeafView
from crt.kernel.geometry.primitives cimport CUT_OUT, Bvh
from crt.kernel.geometry.quadric cimport intersect_quadrics, quadric_slot
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.records cimport GHOST, QUADRIC, MaterialRecord, PrimitiveKind
from crt.kernel.shading.material cimport MaterialSample
from crt.kernel.shading.opacity cimport is_clear_glass, material_at, plain_opacity, sample_surfaces
from crt.kernel.util.math cimport INF, ROUNDING, ceil_div, first_lanes, splat_bits
from crt.simd.lanes cimport (
    LANES, Floats, Mask, Uints, absolute, as_floats, as_uints, bits, compress, gather_columns,
    lane_numbers, load, mul_add, popcount, select, splat, splat_uint, store, store_uints, to_uints,
)
from crt.simd.rows cimport ROWS_AT_ONCE, WIDTH, splat_rows
from crt.simd.vector cimport along

cdef enum:
    ENOUGH_CANDIDATES = 4 * LANES
    MAX_CANDIDATES = ENOUGH_CANDIDATES + 2 * LANES


cdef struct Candidates:
    uint32_t ray[MAX_CANDIDATES]  # its id in the tracer that found it
    float t[MAX_CANDIDATES]
    uint32_t slot[MAX_CANDIDATES]
    int count


cdef inline void find_varying_opacities(
    const Tracer* tracer, Crossing* crossings, const uint32_t* rays, const int* chosen, int count
) noexcept nogil:
    """Evaluate the textures of the chosen crossings."""
    cdef uint32_t[LANES] ray_ids, slots, inner_slots
    cdef float[LANES] values
    cdef MaterialSample material
    cdef Rays lanes
    cdef int block, lane, i
    for block in range(ceil_div(count, LANES)):
        for lane in range(LANES):
            i = chosen[min(block * LANES + lane, count - 1)]
            ray_ids[lane] = rays[i]
            slots[lane] = crossings[i].slot
            inner_slots[lane] = crossings[i].inner_slot
            values[lane] = crossings[i].t
        lanes = gather_rays(tracer, ray_ids)
        sample_surfaces(
            &material, tracer.bvh, slots, inner_slots,
            along(lanes.origin, lanes.direction, load(values)), lanes.direction,
        )
        store(values, material.opacity)
        for lane in range(LANES):
            crossings[chosen[min(block * LANES + lane, count - 1)]].opacity = values[lane]


cdef inline bint takes_nearest_place(
    Layers* layers, const Bvh* bvh, CrossingList* crossings, const Crossing* ghost
) noexcept nogil:
    """Whether this is the ghost's nearest layer so far. If so, any farther one is removed."""
    cdef const Crossing* other
    cdef int i
    for i in range(crossings.count):
        other = layers.pool + crossings.start + i
        if on_one_shape(bvh, other, ghost):
            if material_at(bvh, other.slot, other.inner_slot).type == <float>GHOST:
                if other.t <= ghost.t:
                    return False
                remove_layer(layers, crossings, i)
                break
    return True


cdef inline void add_layer(Tracer* tracer, uint32_t ray, Crossing crossing) noexcept nogil:
    """List a see-through surface, and shorten the ray if too little light passes it."""
    cdef Layers* layers = tracer.layers
    cdef CrossingList* crossings = list_of(layers, ray // STATE_SIZE)
    cdef float cutoff = layers.cutoff[ray // STATE_SIZE]
    cdef RayState* state = state_of(tracer, ray)
    insert_layer(layers, tracer.bvh, crossings, crossing)
    if crossings.transmittance >= cutoff or not crossings.count:
        return
    if tracer.any_hit:
        record_hit(tracer, state, crossing.t, crossing.slot)
        return
    cdef const Crossing* last = layers.pool + crossings.start + crossings.count - 1
    while crossings.count > 1 and crossings.transmittance < cutoff * (1 - last.opacity):
        remove_layer(layers, crossings, crossings.count - 1)
        last -= 1
    if just_behind(last.t) < state.t:
        state.t = just_behind(last.t)
        state.slot = NOTHING


cdef inline void offer_crossing(Tracer* tracer, uint32_t ray, Crossing crossing) noexcept nogil:
    """Do with a crossing what the mode and the ray's options ask."""
    cdef Layers* layers = tracer.layers
    cdef const Bvh* bvh = tracer.bvh
    cdef RayState* state = state_of(tracer, ray)
    cdef int index = ray // STATE_SIZE
    cdef int options = layers.options[index] if layers.mode == BLENDED else 0
    cdef const MaterialRecord* material
    # A see-through surface in the same place as an opaque one counts as in front of it.
    if not (crossing.t < state.t or (state.slot != NOTHING and crossing.t <= just_behind(state.t))):
        return
    if not crossing.opacity > 0:
        return
    if bvh.clear_kinds[<int>CUT_OUT] or options & PASSES_GLASS:
        material = material_at(bvh, crossing.slot, crossing.inner_slot)
        if material.type == <float>GHOST:
            crossing.opacity *= material.alpha
            if not (options & SEES_GHOSTS and crossing.opacity > 0):
                return
            if not takes_nearest_place(layers, bvh, list_of(layers, index), &crossing):
                return
        elif options & PASSES_GLASS and is_clear_glass(material):
            crossing.opacity = 0
    if layers.mode == EVERY_CROSSING:
        append_crossing(layers, list_of(layers, index), crossing)
    elif layers.mode == BLENDED and crossing.opacity < 1:
        add_layer(tracer, ray, crossing)
    elif is_closer(state, bvh.leaves, crossing.t, crossing.slot):
        record_hit(tracer, state, crossing.t, crossing.slot)
        tracer.inner_slots[index] = crossing.inner_slot


cdef inline void settle_candidates(Tracer* tracer, Candidates* found) noexcept nogil:
    """Offer every candidate to its ray, which for a lower tracer is a ray of the one above."""
    cdef Tracer* top = tracer if tracer.above == NULL else tracer.above
    cdef Crossing[MAX_CANDIDATES] crossings
    cdef uint32_t[MAX_CANDIDATES] rays
    cdef int[MAX_CANDIDATES] varying
    cdef int i, index, varying_count = 0
    cdef RayState* state
    for i in range(found.count):
        rays[i] = found.ray[i]
        crossings[i] = Crossing(found.t[i], found.slot[i], found.slot[i], 0)
        if tracer != top:
            index = found.ray[i] // STATE_SIZE
            rays[i] = tracer.entered[index].ray
            crossings[i].t /= tracer.stretch[index]
            crossings[i].slot = leaf_slot(tracer.entered[index].reference)
        crossings[i].opacity = plain_opacity(top.bvh, crossings[i].slot, found.slot[i])
        varying[varying_count] = i
        varying_count += crossings[i].opacity < 0
    find_varying_opacities(top, crossings, rays, varying, varying_count)
    for i in range(found.count):
        offer_crossing(top, rays[i], crossings[i])
        if tracer != top:
            state = state_of(tracer, found.ray[i])
            state.t = min(state.t, (
                state_of(top, rays[i]).t * tracer.stretch[found.ray[i] // STATE_SIZE] * box_slack()
            ))
    found.count = 0


cdef inline void find_candidates(
    Tracer* tracer, Candidates* found, int kind, Rays rays, LeafView view, Floats ids, Floats slots,
    Floats reach,
) noexcept nogil:
    """Test each lane's ray against its primitive, as far as `reach`."""
    cdef Floats t
    cdef uint32_t met
    cdef int _side
    reach = mul_add(absolute(reach), splat(2 * ROUNDING), reach)
    for _side in range(most_crossings(kind)):
        if kind == QUADRIC:
            t = intersect_quadrics(&rays, view)
        else:
            t = intersect_primitives(<PrimitiveKind>kind, &rays, view)
        met = bits((t <= reach) & (t < INF))
        if not met:
            break
        store_bits(found.ray + found.count, compress(ids, met))
        store(found.t + found.count, compress(t, met))
        store_bits(found.slot + found.count, compress(slots, met))
        found.count += popcount(met)
        rays.t_min = t
        if found.count >= ENOUGH_CANDIDATES:
            settle_candidates(tracer, found)


cdef inline void gather_leaves(
    Tracer* tracer, const DeferredRay* deferred, int count
) noexcept nogil:
    """Test each ray against the leaf that its reference names. The leaves are of one kind."""
    cdef const float* states[ROWS_AT_ONCE]
    cdef const float* leaves[ROWS_AT_ONCE]
    cdef const float* entries[ROWS_AT_ONCE]
    cdef const DeferredRay* entry
    cdef const Bvh* bvh = tracer.bvh
    cdef Uints column = to_uints(lane_numbers()) & <uint32_t>(WIDTH - 1), slots
    cdef Mask real
    cdef Candidates found
    cdef int block, row
    found.count = 0
    for block in range(ceil_div(count, ROWS_AT_ONCE)):
        for row in range(ROWS_AT_ONCE):
            entry = deferred + min(block * ROWS_AT_ONCE + row, count - 1)
            if tracer.bvh == NULL:
                bvh = tracer.bvhs[entry.ray // STATE_SIZE]
            entries[row] = <const float*>entry
            states[row] = <const float*>state_of(tracer, entry.ray)
            leaves[row] = bvh.leaves + leaf_slot(entry.reference) + GEOMETRY_ROW * WIDTH
        real = first_lanes((count - block * ROWS_AT_ONCE) * WIDTH)
        slots = (as_uints(splat_rows(entries, 1)) & ~<uint32_t>KIND_MASK) + column
        find_candidates(
            tracer, &found, reference_kind(deferred.reference), rays_by_row(states, tracer.guarded),
            LeafView(NULL, &leaves[0]), splat_rows(entries, 0), as_floats(slots),
            select(real, splat_rows(states, STATE_T), splat(-INF)),
        )
    settle_candidates(tracer, &found)
    tracer.hit_count += count


cdef inline LeafView quadric_view(const Bvh* bvh, int index) noexcept nogil:
    return LeafView(bvh.leaves + quadric_slot(index) + GEOMETRY_ROW * WIDTH, NULL)


cdef inline void gather_quadrics(Tracer* tracer, uint32_t* ray_ids, int count) noexcept nogil:
    """Test a list of rays against every quadric. The list must have room for one more vector."""
    cdef Candidates found
    cdef const uint32_t* ids
    cdef int block, i
    found.count = 0
    store_uints(ray_ids + count, splat_uint(DEAD_RAY))
    for block in range(ceil_div(count, LANES)):
        ids = ray_ids + block * LANES
        for i in range(tracer.bvh.quadric_count):
            find_candidates(
                tracer, &found, QUADRIC, gather_rays(tracer, ids), quadric_view(tracer.bvh, i),
                load_bits(ids), splat_bits(quadric_slot(i)),
                gather_columns(<const float*>tracer.states, ids).z,
            )
    settle_candidates(tracer, &found)
