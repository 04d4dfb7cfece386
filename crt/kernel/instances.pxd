"""Searches instances: rays go into their prototypes' spaces, and through a second tracer."""
from libc.stdint cimport uint32_t

from crt.kernel.intersect cimport Rays
from crt.kernel.maths cimport ROUNDING, blocks, largest, project, reach, xyz
from crt.kernel.model cimport GEOMETRY_ROW, NOTHING, Tree, leaf_slot, part_at
from crt.kernel.stream cimport gather_rays
from crt.kernel.trace cimport search
from crt.kernel.tracer cimport RECORD_SIZE, Job, Record, Tracer, record_at, record_hit, wins
from crt.kernel.wave cimport DENSITY, DIRECTION, ORIGIN, SKIN, T, T_MIN, Wave, put, put_vectors
from crt.simd.lanes cimport (
    LANES, Columns, Floats, as_uints, gather_quads, same, select, splat, splat_uint, store,
)
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vectors, add, length, scale, vector


cdef inline void enter_instances(
    Tracer* tracer, const Job* jobs, int count, float* stretches
) noexcept nogil:
    """Carry rays into their prototypes' spaces, where distances are `stretches` times as long."""
    cdef const Tree* tree = tracer.tree
    cdef Wave* wave = tracer.below_wave
    cdef uint32_t[LANES] names, slots
    cdef Columns x, y, z, best
    cdef Vectors origin, direction
    cdef Floats stretch
    cdef Rays rays
    cdef int block, at, lane
    for block in range(blocks(count, LANES)):
        at = block * LANES
        for lane in range(LANES):
            names[lane] = jobs[min(at + lane, count - 1)].ray
            slots[lane] = leaf_slot(jobs[min(at + lane, count - 1)].reference)
            tracer.below.trees[at + lane] = part_at(tree, slots[lane]).prototype
        rays = gather_rays(tracer, names)
        x = gather_quads(tree.leaves + GEOMETRY_ROW * WIDTH, slots)
        y = gather_quads(tree.leaves + GEOMETRY_ROW * WIDTH + 4, slots)
        z = gather_quads(tree.leaves + GEOMETRY_ROW * WIDTH + 8, slots)
        origin = add(project(xyz(x), xyz(y), xyz(z), rays.origin), vector(x.w, y.w, z.w))
        direction = project(xyz(x), xyz(y), xyz(z), rays.direction)
        stretch = length(direction)
        best = gather_quads(<const float*>tracer.records, names)
        store(stretches + at, stretch)
        put_vectors(wave, ORIGIN, at, origin)
        put_vectors(wave, DIRECTION, at, scale(direction, 1 / stretch))
        put(wave, T_MIN, at, rays.t_min * stretch)
        # A tie with an earlier hit must come back to be settled. Where there is none, whatever
        # comes back counts, so that closest and any-hit rays end at the very same place.
        put(wave, T, at, best.z * stretch * select(
            same(as_uints(best.w), splat_uint(NOTHING)), splat(1), splat(1 + ROUNDING)
        ))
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
        if record.slot == NOTHING or wins(record, tracer.tree.leaves, t, slot):
            record_hit(tracer, record, min(t, record.t), slot)
            tracer.inners[jobs[i].ray // RECORD_SIZE] = below.records[i].slot
