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
    append_crossing, just_behind, list_of, on_one_shape, order_layers, remove_layer,
)
from crt.kernel.bvh.traverse.tracer cimport (
    STATE_SIZE, STATE_T, DeferredRay, RayState, Tracer, box_slack, gather_rays, ray_ids_from,
    rays_by_row, state_of,
)
from crt.kernel.geometry.dispatch cimport intersect_primitives, most_crossings
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, KIND_MASK, NOTHING, LeafView
from crt.kernel.geometry.primitives cimport CLEAR_GLASS, CUT_OUT, Bvh
from crt.kernel.geometry.quadric cimport intersect_quadrics, quadric_slot
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.geometry.sphere cimport sphere_crossings
from crt.kernel.records cimport GHOST, QUADRIC, SPHERE, TRIANGLE, MaterialRecord, PrimitiveKind
from crt.kernel.shading.material cimport MaterialSample
from crt.kernel.shading.opacity cimport is_clear_glass, material_at, plain_opacity, sample_surfaces
from crt.kernel.util.inlining cimport Inlined
from crt.kernel.util.math cimport INF, ROUNDING, ceil_div, first_lanes, splat_bits
from crt.simd.lanes cimport (
    LANES, Floats, Mask, Uints, absolute, as_floats, as_uints, bits, compress, gather_columns,
    lane_numbers, load, mul_add, popcount, select, splat, store, to_uints,
)
from crt.simd.rows cimport ROWS_AT_ONCE, WIDTH, splat_rows
from crt.simd.vector cimport along

cdef enum:
    ENOUGH_CANDIDATES = 128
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
    cdef uint32_t i
    for i in range(crossings.count):
        other = layers.pool + crossings.start + i
        if on_one_shape(bvh, other, ghost):
            if material_at(bvh, other.slot, other.inner_slot).type == <float>GHOST:
                if other.t <= ghost.t:
                    return False
                remove_layer(layers, crossings, i)
                break
    return True


cdef inline void shorten_ray(Tracer* tracer, uint32_t ray, uint32_t slot) noexcept nogil:
    """End a ray behind its farthest layer, if too little light passes. `slot` is the newest one."""
    cdef Layers* layers = tracer.layers
    cdef CrossingList* crossings = list_of(layers, ray // STATE_SIZE)
    cdef float cutoff = layers.cutoff[ray // STATE_SIZE], farthest = -INF
    cdef RayState* state = state_of(tracer, ray)
    cdef uint32_t i
    if layers.may_repeat or crossings.threshold < cutoff:
        order_layers(layers, tracer.bvh, crossings, cutoff, INF)
        if crossings.transmittance >= cutoff:
            return
    if tracer.any_hit:
        record_hit(tracer, state, state.t, slot)
        return
    # Nearer layers that are found later hide the farthest ones. Sorting for that pays only once
    # they have made a difference.
    crossings.threshold = crossings.transmittance * <float>0.25
    for i in range(crossings.count):
        farthest = max(farthest, layers.pool[crossings.start + i].t)
    if crossings.count and just_behind(farthest) < state.t:
        state.t = just_behind(farthest)
        state.slot = NOTHING


cdef inline void add_layer(
    Tracer* tracer, Layers* layers, uint32_t ray, const Crossing* crossing
) noexcept nogil:
    """Dim a ray by a see-through surface, and add that to its list."""
    cdef CrossingList* crossings = list_of(layers, ray // STATE_SIZE)
    cdef float transmittance = crossings.transmittance * (<float>1 - crossing.opacity)
    crossings.transmittance = transmittance
    if layers.keeps_lists:
        append_crossing(layers, crossings, crossing[0])
    if transmittance < crossings.threshold:
        shorten_ray(tracer, ray, crossing.slot)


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
    if bvh.clear_kinds[<int>CUT_OUT] or (
        options & PASSES_GLASS and bvh.clear_kinds[<int>CLEAR_GLASS]
    ):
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
        add_layer(tracer, layers, ray, &crossing)
    elif is_closer(state, bvh.leaves, crossing.t, crossing.slot):
        record_hit(tracer, state, crossing.t, crossing.slot)
        tracer.inner_slots[index] = crossing.inner_slot


cdef inline void offer_crossings(
    Tracer* tracer, const uint32_t* rays, const Crossing* crossings, int count
) noexcept nogil:
    """As `offer_crossing`, with a shorter way for layers whose material makes no difference."""
    cdef Layers* layers = tracer.layers
    cdef const uint32_t* clear_kinds = &tracer.bvh.clear_kinds[0]
    cdef bint plain = layers.mode == BLENDED and not (
        clear_kinds[<int>CUT_OUT] or clear_kinds[<int>CLEAR_GLASS]
    )
    cdef int i
    for i in range(count):
        if plain and crossings[i].opacity < 1 and crossings[i].t < state_of(tracer, rays[i]).t:
            add_layer(tracer, layers, rays[i], crossings + i)
        else:
            offer_crossing(tracer, rays[i], crossings[i])


cdef inline void settle_candidates(Tracer* tracer, Candidates* found) noexcept nogil:
    """Offer every candidate to its ray, which for a lower tracer is a ray of the one above."""
    cdef Tracer* top = tracer if tracer.above == NULL else tracer.above
    cdef Crossing[MAX_CANDIDATES] crossings
    cdef uint32_t[MAX_CANDIDATES] rays
    cdef int[MAX_CANDIDATES] varying
    cdef int i, index, varying_count = 0, count = found.count
    cdef const Bvh* bvh = top.bvh
    cdef Crossing crossing
    cdef RayState* state
    for i in range(count):
        rays[i] = found.ray[i]
        crossing = Crossing(found.t[i], found.slot[i], found.slot[i], 0)
        if tracer != top:
            index = found.ray[i] // STATE_SIZE
            rays[i] = tracer.entered[index].ray
            crossing.t /= tracer.stretch[index]
            crossing.slot = leaf_slot(tracer.entered[index].reference)
        crossing.opacity = plain_opacity(bvh, crossing.slot, crossing.inner_slot)
        crossings[i] = crossing
        if crossing.opacity < 0:
            varying[varying_count] = i
            varying_count += 1
    find_varying_opacities(top, crossings, rays, varying, varying_count)
    offer_crossings(top, rays, crossings, count)
    if tracer != top:
        for i in range(count):
            state = state_of(tracer, found.ray[i])
            state.t = min(state.t, (
                state_of(top, rays[i]).t * tracer.stretch[found.ray[i] // STATE_SIZE] * box_slack()
            ))
    found.count = 0


cdef inline Inlined add_candidates(
    Candidates* found, uint32_t lanes, Floats ids, Floats t, Floats slots
) noexcept nogil:
    cdef int count = found.count
    store_bits(found.ray + count, compress(ids, lanes))
    store(found.t + count, compress(t, lanes))
    store_bits(found.slot + count, compress(slots, lanes))
    found.count = count + popcount(lanes)


cdef inline Inlined find_candidates(
    Tracer* tracer, Candidates* found, int kind, Rays rays, LeafView view, Floats ids, Floats slots,
    Floats reach,
) noexcept nogil:
    """Test each lane's ray against its primitive, as far as `reach`."""
    cdef Floats t
    cdef uint32_t met
    cdef int _side
    for _side in range(most_crossings(kind)):
        if kind == QUADRIC:
            t = intersect_quadrics(&rays, view)
        else:
            t = intersect_primitives(<PrimitiveKind>kind, &rays, view)
        met = bits((t <= reach) & (t < INF))
        add_candidates(found, met, ids, t, slots)
        if found.count >= ENOUGH_CANDIDATES:
            settle_candidates(tracer, found)
        if not met:
            break
        rays.t_min = t


cdef inline Inlined find_on_spheres(
    Candidates* found, const Rays* rays, LeafView view, Floats ids, Floats slots, Floats reach
) noexcept nogil:
    """As `find_candidates`, with one test for both sides."""
    cdef Floats enter, leave
    sphere_crossings(rays, view, &enter, &leave)
    cdef Mask leaves = (leave > rays.t_min) & (leave > enter) & (leave <= reach)
    add_candidates(found, bits((enter > rays.t_min) & (enter <= reach)), ids, enter, slots)
    add_candidates(found, bits(leaves), ids, leave, slots)


cdef inline Floats with_ties(Floats reach) noexcept nogil:
    """As `just_behind`, in lanes."""
    return mul_add(absolute(reach), splat(2 * ROUNDING), reach)


cdef inline Inlined gather_kind(
    int kind, Tracer* tracer, const DeferredRay* deferred, int count
) noexcept nogil:
    cdef const float* states[ROWS_AT_ONCE]
    cdef const float* leaves[ROWS_AT_ONCE]
    cdef const float* entries[ROWS_AT_ONCE]
    cdef const DeferredRay* entry
    cdef const Bvh* bvh = tracer.bvh
    cdef Uints column = to_uints(lane_numbers()) & <uint32_t>(WIDTH - 1)
    cdef Floats ids, slots, reach
    cdef Candidates found
    cdef Rays rays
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
        rays = rays_by_row(states, tracer.guarded)
        ids = splat_rows(entries, 0)
        slots = as_floats((as_uints(splat_rows(entries, 1)) & ~<uint32_t>KIND_MASK) + column)
        reach = with_ties(splat_rows(states, STATE_T))
        if ROWS_AT_ONCE > 1:
            reach = select(first_lanes((count - block * ROWS_AT_ONCE) * WIDTH), reach, splat(-INF))
        if kind == SPHERE:
            find_on_spheres(&found, &rays, LeafView(NULL, &leaves[0]), ids, slots, reach)
            if found.count >= ENOUGH_CANDIDATES:
                settle_candidates(tracer, &found)
        else:
            find_candidates(
                tracer, &found, kind, rays, LeafView(NULL, &leaves[0]), ids, slots, reach
            )
    settle_candidates(tracer, &found)


cdef inline void gather_leaves(
    Tracer* tracer, const DeferredRay* deferred, int count
) noexcept nogil:
    """Test each ray against the leaf that its reference names. The leaves are of one kind."""
    cdef int kind = reference_kind(deferred.reference)
    if kind == SPHERE:  # A constant kind gives each of the commonest a loop of its own.
        gather_kind(SPHERE, tracer, deferred, count)
    elif kind == TRIANGLE:
        gather_kind(TRIANGLE, tracer, deferred, count)
    else:
        gather_kind(kind, tracer, deferred, count)


cdef inline LeafView quadric_view(const Bvh* bvh, int index) noexcept nogil:
    return LeafView(bvh.leaves + quadric_slot(index) + GEOMETRY_ROW * WIDTH, NULL)


cdef inline void gather_quadrics(Tracer* tracer, int first, int count) noexcept nogil:
    """Test some consecutive rays against every quadric, even those that miss the BVH."""
    cdef Candidates found
    cdef uint32_t[LANES] ids
    cdef Floats reach
    cdef int block, at, i
    found.count = 0
    for block in range(ceil_div(count, LANES)):
        at = block * LANES
        store_bits(ids, ray_ids_from(first + at))
        for i in range(tracer.bvh.quadric_count):
            reach = with_ties(gather_columns(<const float*>tracer.states, ids).z)
            find_candidates(
                tracer, &found, QUADRIC, gather_rays(tracer, ids), quadric_view(tracer.bvh, i),
                load_bits(ids), splat_bits(quadric_slot(i)),
                select(first_lanes(count - at), reach, splat(-INF)),
            )
    settle_candidates(tracer, &found)
