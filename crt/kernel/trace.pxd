"""Finds what each ray of a wave hits: grounds first, then streams, then walkers."""
from libc.string cimport memset
from libc.stdint cimport uint32_t

from crt.kernel.intersect cimport Elements, Rays, hit_ground
from crt.kernel.maths cimport (
    INF, ROUNDING, blocks, columns, first_lanes, largest, magnitudes, pack, project, reach,
    splat_bits, total, xyz,
)
from crt.kernel.model cimport (
    FARTHEST, GEOMETRY_ROW, INSTANCE, NODE, NOTHING, Tree, ground_slot, leaf_slot, part_at,
)
from crt.kernel.stream cimport Beam, gather_rays, stream
from crt.kernel.tracer cimport (
    DEAD_RAY, RECORD_SIZE, WALKERS, Job, Record, Tracer, record_at, record_hit, wins,
)
from crt.kernel.walk cimport FINISHED, defer, run_jobs
from crt.kernel.wave cimport (
    DENSITY, DIRECTION, INNER, ORIGIN, SKIN, SLOT, T, T_MIN, WAVE_ROOM, Wave, get, get_vectors, put,
    put_vectors,
)
from crt.values.lanes cimport (
    LANES, Columns, Floats, Mask, absolute, as_floats, as_uints, bits, copy_sign, gather_quads,
    lane_numbers, load, load_quads, maximum, minimum, popcount, reduce_max, reduce_min, same,
    select, splat, splat_uint, store, store_quads, to_uints,
)
from crt.values.vector cimport Vectors, add, length, multiply, scale, vector


cdef inline Floats safe_inverse(Floats x) noexcept nogil:
    """Finite for zero too, so that a box test never makes a NaN."""
    return 1 / copy_sign(maximum(absolute(x), splat(1e-12)), x)


cdef inline void hit_grounds(
    const Tree* tree, const Rays* rays, Floats* t, Floats* slots
) noexcept nogil:
    cdef Floats distance
    cdef uint32_t slot
    cdef int i
    for i in range(tree.ground_count):
        slot = ground_slot(i)
        distance = hit_ground(rays, Elements(tree.leaves + slot + GEOMETRY_ROW * LANES, False))
        slots[0] = select(distance < t[0], splat_bits(slot), slots[0])
        t[0] = select(distance < t[0], distance, t[0])


cdef inline void widen_range(Floats* bounds, Mask live, Floats x) noexcept nogil:
    bounds[0] = minimum(bounds[0], select(live, x, splat(INF)))
    bounds[1] = maximum(bounds[1], select(live, x, splat(-INF)))


cdef inline void open_records(
    Tracer* tracer, const Wave* wave, Beam* beam, uint32_t** ends
) noexcept nogil:
    """Make each ray's record, bound them all by `beam` and list the live ones by octant."""
    cdef Floats bounds[14]
    cdef Rays rays
    cdef Vectors inverse
    cdef Floats t, slots, names
    cdef Mask live
    cdef uint32_t alive, x, y, z, members
    cdef float* records
    cdef int block, at, i
    for i in range(7):
        bounds[2 * i] = splat(INF)
        bounds[2 * i + 1] = splat(-INF)
    rays.guarded = tracer.guarded
    rays.skin = splat(0)
    for block in range(blocks(wave.count, LANES)):
        at = block * LANES
        rays.origin = get_vectors(wave, ORIGIN, at)
        rays.direction = get_vectors(wave, DIRECTION, at)
        rays.t_min = get(wave, T_MIN, at)
        if tracer.guarded:
            rays.skin = get(wave, SKIN, at)
        t = get(wave, T, at)
        slots = splat_bits(NOTHING)
        if tracer.tree != NULL:
            hit_grounds(tracer.tree, &rays, &t, &slots)
        # Rays that are not finite, or start absurdly far away, miss the tree.
        live = first_lanes(wave.count - at) & (t >= 0) & (
            total(add(magnitudes(rays.origin), magnitudes(rays.direction))) < FARTHEST
        )
        if tracer.any_hit:
            live = live & same(as_uints(slots), splat_uint(NOTHING))
        inverse = vector(
            safe_inverse(rays.direction.x),
            safe_inverse(rays.direction.y),
            safe_inverse(rays.direction.z),
        )
        records = <float*>(tracer.records + at)
        store_quads(records, RECORD_SIZE, columns(vector(inverse.x, inverse.y, t), slots))
        alive = bits(live)
        if not alive:
            continue
        store_quads(records + 4, RECORD_SIZE, columns(multiply(rays.origin, inverse), inverse.z))
        store_quads(records + 8, RECORD_SIZE, columns(rays.origin, rays.skin))
        store_quads(records + 12, RECORD_SIZE, columns(rays.direction, rays.t_min))

        widen_range(bounds, live, rays.origin.x)
        widen_range(bounds + 2, live, rays.origin.y)
        widen_range(bounds + 4, live, rays.origin.z)
        widen_range(bounds + 6, live, absolute(inverse.x))
        widen_range(bounds + 8, live, absolute(inverse.y))
        widen_range(bounds + 10, live, absolute(inverse.z))
        widen_range(bounds + 12, live, t)

        names = as_floats(to_uints((lane_numbers() + at) * RECORD_SIZE))
        x = bits(inverse.x < 0)
        y = bits(inverse.y < 0)
        z = bits(inverse.z < 0)
        for i in range(8):
            members = alive & (x if i & 1 else ~x) & (y if i & 2 else ~y) & (z if i & 4 else ~z)
            store(<float*>ends[i], pack(names, members))
            ends[i] += popcount(members)
    for i in range(7):
        (<float*>beam)[2 * i] = reduce_min(bounds[2 * i])
        (<float*>beam)[2 * i + 1] = reduce_max(bounds[2 * i + 1])


cdef inline void search(Tracer* tracer, const Wave* wave) noexcept nogil:
    """Leave each ray's hit in its record."""
    cdef Beam beam
    cdef uint32_t* ends[8]
    cdef uint32_t* rays
    cdef int octant, count, list_size = wave.count + LANES
    for octant in range(8):
        ends[octant] = tracer.lists + octant * list_size
    open_records(tracer, wave, &beam, ends)
    for octant in range(8):
        rays = tracer.lists + octant * list_size
        count = ends[octant] - rays
        if tracer.tree == NULL:
            defer(tracer, rays, count, NODE)
        elif count and tracer.kinds:
            stream(tracer, &beam, octant, rays, count, NODE, tracer.lists + 8 * list_size)
    run_jobs(tracer)


cdef inline void trace(Tracer* tracer, Wave* wave, bint any_hit, bint guarded) noexcept nogil:
    """Fill in T, SLOT and INNER. With `any_hit`, only whether SLOT is NOTHING has meaning."""
    cdef Columns best
    cdef int block, at
    tracer.any_hit = any_hit
    tracer.guarded = guarded
    search(tracer, wave)
    for block in range(blocks(wave.count, LANES)):
        at = block * LANES
        best = load_quads(<float*>(tracer.records + at), RECORD_SIZE)
        put(wave, T, at, best.z)
        put(wave, SLOT, at, best.w)
        if tracer.below != NULL:
            put(wave, INNER, at, load(<float*>tracer.inners + at))


cdef inline void enter_instances(
    Tracer* tracer, const Job* jobs, int count, float* stretches
) noexcept nogil:
    """Carry rays into their prototypes' spaces, where distances are `stretches` times as long."""
    cdef const Tree* tree = tracer.tree
    cdef Wave* wave = tracer.below_wave
    cdef uint32_t[LANES] names, slots
    cdef Columns x, y, z
    cdef Vectors origin, direction
    cdef Floats stretch, t
    cdef Rays rays
    cdef int block, at, lane
    for block in range(blocks(count, LANES)):
        at = block * LANES
        for lane in range(LANES):
            names[lane] = jobs[min(at + lane, count - 1)].ray
            slots[lane] = leaf_slot(jobs[min(at + lane, count - 1)].reference)
            tracer.below.trees[at + lane] = part_at(tree, slots[lane]).prototype
        rays = gather_rays(tracer, names)
        x = gather_quads(tree.leaves + GEOMETRY_ROW * LANES, slots)
        y = gather_quads(tree.leaves + GEOMETRY_ROW * LANES + 4, slots)
        z = gather_quads(tree.leaves + GEOMETRY_ROW * LANES + 8, slots)
        origin = add(project(xyz(x), xyz(y), xyz(z), rays.origin), vector(x.w, y.w, z.w))
        direction = project(xyz(x), xyz(y), xyz(z), rays.direction)
        stretch = length(direction)
        t = gather_quads(<const float*>tracer.records, names).z
        store(stretches + at, stretch)
        put_vectors(wave, ORIGIN, at, origin)
        put_vectors(wave, DIRECTION, at, scale(direction, 1 / stretch))
        put(wave, T_MIN, at, rays.t_min * stretch)
        put(wave, T, at, t * stretch * (1 + ROUNDING))  # a tie must come back to be settled
        if tracer.guarded:
            put(wave, SKIN, at, reach(origin) * ROUNDING + rays.skin * largest(
                vector(length(xyz(x)), length(xyz(y)), length(xyz(z)))
            ))
    wave.count = count


cdef inline void search_instances(Tracer* tracer, const Job* jobs, int count) noexcept nogil:
    cdef Tracer* below = tracer.below
    cdef float* stretches = tracer.below_wave.fields[DENSITY]
    cdef Record* record
    cdef uint32_t slot
    cdef float t
    cdef int i
    enter_instances(tracer, jobs, count, stretches)
    below.any_hit = tracer.any_hit
    below.guarded = tracer.guarded
    below.tree = below.trees[0]
    below.kinds = 0
    below.prefetching = below.tree.large
    for i in range(count):
        below.kinds |= below.trees[i].kinds
        if below.trees[i] != below.tree:
            below.tree = NULL
    search(below, tracer.below_wave)
    for i in range(count):
        if below.records[i].slot == NOTHING:
            continue
        record = record_at(tracer, jobs[i].ray)
        slot = leaf_slot(jobs[i].reference)
        t = below.records[i].t / stretches[i]
        if wins(record, tracer.tree.leaves, t, slot):
            record_hit(tracer, record, t, slot)
            tracer.inners[jobs[i].ray // RECORD_SIZE] = below.records[i].slot


cdef inline char* carve(char** room, size_t size) noexcept nogil:
    """Take whole cache lines from the front of `room`."""
    cdef char* start = room[0]
    room[0] += blocks(size, 64) * 64
    return start


cdef inline int stack_size_for(const Tree* tree) noexcept nogil:
    """Each level leaves under LANES entries behind, and a push writes a whole vector."""
    return (tree.depth + 2) * LANES


cdef inline size_t list_bytes(const Tree* tree) noexcept nogil:
    return (8 + (tree.depth + 1) * 2 * LANES) * WAVE_ROOM * sizeof(uint32_t)


cdef inline size_t tracer_bytes(const Tree* tree) noexcept nogil:
    """Room enough for `new_tracer`."""
    cdef size_t one = sizeof(Tracer) + list_bytes(tree) + WALKERS * stack_size_for(tree) * 8 + 192
    if tree.kinds >> INSTANCE & 1:
        return 2 * one + sizeof(Wave) + WAVE_ROOM * sizeof(void*) + 128
    return one


cdef inline Tracer* carve_tracer(const Tree* tree, char** room) noexcept nogil:
    cdef Tracer* tracer = <Tracer*>carve(room, sizeof(Tracer))
    cdef int i, stack_size = stack_size_for(tree)
    cdef uint32_t* stacks = <uint32_t*>carve(room, WALKERS * stack_size * 8)
    tracer.lists = <uint32_t*>carve(room, list_bytes(tree))
    tracer.tree = tree
    tracer.kinds = tree.kinds
    tracer.prefetching = tree.large
    tracer.job_count = tracer.hit_count = 0
    tracer.stack_size = stack_size
    tracer.below = NULL
    tracer.visit_instances = search_instances
    for i in range(WALKERS):
        stacks[2 * i * stack_size] = FINISHED
        tracer.walkers[i].bottom = stacks + 2 * i * stack_size + 1
    memset(record_at(tracer, DEAD_RAY), 0, sizeof(Record))
    record_at(tracer, DEAD_RAY).t = -INF
    return tracer


cdef inline Tracer* new_tracer(const Tree* tree, char** room) noexcept nogil:
    cdef Tracer* tracer = carve_tracer(tree, room)
    if tree.kinds >> INSTANCE & 1:
        tracer.below = carve_tracer(tree, room)
        tracer.below.trees = <const Tree**>carve(room, WAVE_ROOM * sizeof(void*))
        tracer.below_wave = <Wave*>carve(room, sizeof(Wave))
    return tracer
