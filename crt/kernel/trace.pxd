"""Finds what each ray of a wave hits: grounds first, then streams, then walkers."""
from libc.stdint cimport uint32_t

from crt.kernel.intersect cimport Elements, Rays, hit_ground
from crt.kernel.maths cimport (
    EVERY_LANE, INF, blocks, columns, first_lanes, magnitudes, splat_bits, total,
)
from crt.kernel.model cimport FARTHEST, GEOMETRY_ROW, NODE, NOTHING, Tree, ground_slot
from crt.kernel.stream cimport Beam, stream
from crt.kernel.tracer cimport RECORD_DIRECTION, RECORD_ORIGIN, RECORD_SIZE, Tracer
from crt.kernel.walk cimport defer, run_jobs
from crt.kernel.wave cimport (
    DIRECTION, INNER, ORIGIN, SKIN, SLOT, T, T_MIN, Wave, get, get_vectors, put,
)
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, absolute, as_floats, as_uints, bits, copy_sign, lane_numbers,
    load, load_quads, maximum, minimum, pack, popcount, reduce_max, reduce_min, same, select, splat,
    splat_uint, store, store_quads, to_uints,
)
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vectors, add, multiply, vector


cdef inline Floats safe_inverse(Floats x) noexcept nogil:
    """Finite for zero too, so that a box test never makes a NaN."""
    return 1 / copy_sign(maximum(absolute(x), splat(1e-12)), x)


cdef inline uint32_t in_octant(int octant, uint32_t x, uint32_t y, uint32_t z) noexcept nogil:
    """The lanes that head into an octant, given those that go backward along each axis."""
    return (x if octant & 1 else ~x) & (y if octant & 2 else ~y) & (z if octant & 4 else ~z)


cdef inline void hit_grounds(
    const Tree* tree, const Rays* rays, Floats* t, Floats* slots
) noexcept nogil:
    cdef Floats distance
    cdef uint32_t slot
    cdef int i
    for i in range(tree.ground_count):
        slot = ground_slot(i)
        distance = hit_ground(rays, Elements(tree.leaves + slot + GEOMETRY_ROW * WIDTH, NULL))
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
        store_quads(records + RECORD_ORIGIN, RECORD_SIZE, columns(rays.origin, rays.skin))
        store_quads(records + RECORD_DIRECTION, RECORD_SIZE, columns(rays.direction, rays.t_min))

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
        if alive == EVERY_LANE and ((x + 1 | y + 1 | z + 1) & EVERY_LANE) <= 1:  # one octant
            i = (x & 1) + (y & 2) + (z & 4)
            store(<float*>ends[i], names)
            ends[i] += LANES
            continue
        for i in range(8):
            members = alive & in_octant(i, x, y, z)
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
