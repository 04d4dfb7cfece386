"""Casts the user's rays, or a camera's, and notes what they hit."""
from libc.float cimport FLT_MAX
from libc.stdint cimport uint32_t, uint8_t

from crt.kernel.lens cimport TILE_PIXELS, Lens, Pixels, Window, list_pixels, shoot, tile_part
from crt.kernel.maths cimport INF, ROUNDING, blocks, columns, reach
from crt.kernel.queries cimport ADVANCE, STAGED, UNIT, Queries, stage_queries
from crt.kernel.trace cimport trace
from crt.kernel.tracer cimport Tracer
from crt.kernel.wave cimport (
    DIRECTION, INNER, ORIGIN, SKIN, SLOT, T, T_MIN, Wave, found, get, get_vectors, put,
)
from crt.simd.lanes cimport (
    LANES, Floats, absolute, bits, copy_sign, load, mul_add, select, splat, store, store_quads,
)
from crt.simd.vector cimport Vectors, along

cdef enum:
    # A note is what describing a hit needs: the point and slot, the direction and inner slot.
    NOTE_SIZE = 8
    NOTED_SLOT = 3
    NOTED_INNER = 7


cdef struct Findings:
    # Any of these may be NULL.
    float* t
    uint8_t* blocked
    float* notes  # in the order of tracing, after LANES of them that stand for a miss
    uint32_t* note_of  # for each ray


cdef inline Floats within_range(Floats t) noexcept nogil:
    """A ray that grazes a plane can hit it beyond float32's range, but infinity means a miss."""
    return select(absolute(t) < FLT_MAX, t, copy_sign(splat(FLT_MAX), t))


cdef inline void report(
    const Wave* wave, const Findings* findings, const uint32_t* places, Py_ssize_t first
) noexcept nogil:
    """Write out a wave that was traced after `first` other rays. Its ray i is ray `places[i]`."""
    cdef float[LANES] distances
    cdef float* notes
    cdef Vectors direction
    cdef Floats t
    cdef uint32_t hit, note
    cdef int block, at, lane, count
    for block in range(blocks(wave.count, LANES)):
        at = block * LANES
        count = min(<int>LANES, wave.count - at)
        hit = bits(found(wave, at))
        t = get(wave, T, at)
        store(distances, select(
            found(wave, at),
            within_range(mul_add(t, get(wave, UNIT, at), get(wave, ADVANCE, at))),
            splat(INF),
        ))
        for lane in range(count if findings.t != NULL else 0):
            findings.t[places[at + lane]] = distances[lane]
        for lane in range(count if findings.blocked != NULL else 0):
            findings.blocked[places[at + lane]] = hit >> lane & 1
        if findings.notes == NULL:
            continue
        note = LANES + first + at
        for lane in range(count):
            findings.note_of[places[at + lane]] = note + lane & -(hit >> lane & 1)
        if hit:
            notes = findings.notes + <size_t>note * NOTE_SIZE
            direction = get_vectors(wave, DIRECTION, at)
            store_quads(notes, NOTE_SIZE, columns(
                along(get_vectors(wave, ORIGIN, at), direction, t), get(wave, SLOT, at)
            ))
            store_quads(notes + 4, NOTE_SIZE, columns(direction, get(wave, INNER, at)))


cdef inline bint cast_queries(
    Tracer* tracer, Wave* wave, const Queries* queries, const Findings* findings,
    const uint32_t* order, Py_ssize_t first, int count,
) noexcept nogil:
    """Cast `count` rays from `first` on in `order`. False if one is not usable."""
    cdef const uint32_t* rays = order + first
    cdef int block, at, size
    for block in range(blocks(count, STAGED)):
        at = block * STAGED
        size = min(<int>STAGED, count - at)
        if not stage_queries(wave, at, tracer.tree, queries, rays + at, size):
            return False
    for block in range(blocks(count, LANES) if queries.guarded else 0):
        put(wave, SKIN, block * LANES, reach(get_vectors(wave, ORIGIN, block * LANES)) * ROUNDING)
    wave.count = count
    trace(tracer, wave, findings.blocked != NULL, queries.guarded)
    report(wave, findings, rays, first)
    return True


cdef inline void cast_tile(
    Tracer* tracer, Wave* wave, const Lens* lens, const Window* window, const Findings* findings,
    float* depths, Py_ssize_t tile,
) noexcept nogil:
    """Cast the rays through a tile's pixel centres."""
    cdef Pixels pixels
    cdef Window part = tile_part(window, tile, 0, TILE_PIXELS)
    cdef Floats unit = splat(1 / tracer.tree.scale), stretch
    cdef Findings depth_only = Findings(depths, NULL, NULL, NULL)
    cdef int block, at
    pixels.count = 0
    list_pixels(&pixels, lens, window, &part)
    wave.count = pixels.count
    for block in range(blocks(wave.count, LANES)):
        at = block * LANES
        stretch = shoot(wave, at, lens, load(pixels.x + at) + 0.5, load(pixels.y + at) + 0.5, NULL)
        put(wave, UNIT, at, unit / stretch)
        put(wave, ADVANCE, at, unit * lens.advance)
    trace(tracer, wave, False, False)
    if depths != NULL:
        report(wave, &depth_only, pixels.place, 0)
    if findings.t != NULL or findings.notes != NULL:
        for block in range(blocks(wave.count, LANES)):
            put(wave, UNIT, block * LANES, unit)
            put(wave, ADVANCE, block * LANES, -get(wave, T_MIN, block * LANES) * unit)
        report(wave, findings, pixels.place, tile * TILE_PIXELS)
