"""Casts the user's rays, or a camera's, and notes what they hit."""
from libc.math cimport fabs
from libc.string cimport memcpy
from libc.stdint cimport uint32_t, uint8_t

from crt.kernel.elements cimport box_middle, box_radius, center_of, number
from crt.kernel.lens cimport TILE_PIXELS, Lens, Pixels, Window, list_pixels, shoot
from crt.kernel.maths cimport INF, ROUNDING, blocks, columns, reach
from crt.kernel.model cimport Numbers, Tree
from crt.kernel.trace cimport trace
from crt.kernel.tracer cimport Tracer
from crt.kernel.wave cimport (
    DIRECTION, INDEX, INNER, ORIGIN, SEED, SKIN, SLOT, T, T_MIN, Wave, found, get, get_vectors, put,
)
from crt.values.lanes cimport LANES, Floats, bits, load, mul_add, select, splat, store, store_quads
from crt.values.vector cimport Vector, Vectors, along, dot, length, scale, subtract, vector

cdef enum:
    # A note is what describing a hit needs: the point and slot, the direction and inner slot.
    NOTE_SIZE = 8
    FAR = 8  # an origin this many radii of the tree away is advanced to it
    STAGED = 64  # rays converted at once
    ADVANCE = SEED  # spare fields of a wave, which turn a distance back into the user's units
    UNIT = INDEX


cdef struct Queries:
    Numbers origins, directions, t_min, t_max
    bint guarded


cdef struct Findings:
    # Any of these may be NULL.
    float* t
    float* notes
    uint8_t* blocked


cdef inline void stage_numbers(
    double* rows, const Numbers* numbers, int width, Py_ssize_t first, int count
) noexcept nogil:
    cdef Numbers source = numbers[0]
    cdef Py_ssize_t i
    cdef int column
    for column in range(width):
        if source.step == 0:
            for i in range(count):
                rows[column * STAGED + i] = number(&source, 0, column)
        else:
            source.step = width  # which it is; saying so lets compilers use whole vectors
            for i in range(count):
                rows[column * STAGED + i] = number(&source, first + i, column)


cdef inline bint stage_queries(
    Wave* wave, Py_ssize_t at, const Tree* tree, const Queries* queries, Py_ssize_t first, int count
) noexcept nogil:
    """Bring rays into the tree's space in float64. False if one is not a usable ray.

    The loop has no branches, so that compilers vectorise it.
    """
    cdef double[8][STAGED] given
    stage_numbers(given[0], &queries.origins, 3, first, count)
    stage_numbers(given[3], &queries.directions, 3, first, count)
    stage_numbers(given[6], &queries.t_min, 1, first, count)
    stage_numbers(given[7], &queries.t_max, 1, first, count)
    cdef Vector middle = box_middle(tree), center = center_of(tree), origin, direction
    cdef double radius = box_radius(tree), factor = tree.scale, shrink = 1 / tree.scale
    cdef double far = FAR * radius if tree.kinds else INF
    cdef double size, rate, front, advance, t_min
    cdef float[STAGED] checks
    cdef Py_ssize_t i
    cdef int usable = 0
    for i in range(count):
        origin = scale(subtract(vector(given[0][i], given[1][i], given[2][i]), center), factor)
        direction = vector(given[3][i], given[4][i], given[5][i])
        size = length(direction)
        rate = 1 / size
        direction = scale(direction, rate)
        t_min = given[6][i] * size * factor
        front = dot(subtract(middle, origin), direction) - 2 * radius
        advance = max(front, t_min)
        advance = front if front > far else min(advance, 0.0)
        checks[i] = 0 * (dot(origin, origin) + size + rate)
        origin = along(origin, direction, advance)
        wave.fields[ORIGIN][at + i] = origin.x
        wave.fields[ORIGIN + 1][at + i] = origin.y
        wave.fields[ORIGIN + 2][at + i] = origin.z
        wave.fields[DIRECTION][at + i] = direction.x
        wave.fields[DIRECTION + 1][at + i] = direction.y
        wave.fields[DIRECTION + 2][at + i] = direction.z
        # A hit's own float32 distance, given back as the least, must not find it again.
        wave.fields[T_MIN][at + i] = t_min + min(fabs(t_min), 1e30) * (ROUNDING / 4) - advance
        wave.fields[T][at + i] = given[7][i] * size * factor - advance
        wave.fields[ADVANCE][at + i] = advance * rate * shrink
        wave.fields[UNIT][at + i] = rate * shrink
    for i in range(count):
        usable += checks[i] == 0
    return usable == count


cdef inline void report(
    const Wave* wave, const Findings* findings, const uint32_t* places, Py_ssize_t first
) noexcept nogil:
    """Write out a traced wave: ray i goes to `places[i]` if given, and else to `first + i`."""
    cdef float[LANES] distances
    cdef float[NOTE_SIZE * LANES] spare
    cdef float* notes
    cdef Vectors direction
    cdef Floats t
    cdef uint32_t hit
    cdef bint in_place
    cdef Py_ssize_t place
    cdef int block, at, lane, count
    for block in range(blocks(wave.count, LANES)):
        at = block * LANES
        count = min(<int>LANES, wave.count - at)
        hit = bits(found(wave, at))
        if findings.blocked != NULL:
            for lane in range(count):
                findings.blocked[first + at + lane] = hit >> lane & 1
            continue
        in_place = places == NULL and count == LANES
        t = get(wave, T, at)
        store(findings.t + first + at if in_place else &distances[0], select(
            found(wave, at), mul_add(t, get(wave, UNIT, at), get(wave, ADVANCE, at)), splat(INF)
        ))
        if findings.notes != NULL and hit:
            notes = findings.notes + (first + at) * NOTE_SIZE if in_place else &spare[0]
            direction = get_vectors(wave, DIRECTION, at)
            store_quads(notes, NOTE_SIZE, columns(
                along(get_vectors(wave, ORIGIN, at), direction, t), get(wave, SLOT, at)
            ))
            store_quads(notes + 4, NOTE_SIZE, columns(direction, get(wave, INNER, at)))
        for lane in range(0 if in_place else count):
            place = first + at + lane if places == NULL else places[at + lane]
            findings.t[place] = distances[lane]
            if findings.notes != NULL and hit:
                memcpy(findings.notes + place * NOTE_SIZE, spare + lane * NOTE_SIZE, NOTE_SIZE * 4)


cdef inline bint cast_queries(
    Tracer* tracer, Wave* wave, const Queries* queries, const Findings* findings,
    Py_ssize_t first, int count,
) noexcept nogil:
    cdef int block, at, size
    for block in range(blocks(count, STAGED)):
        at = block * STAGED
        size = min(<int>STAGED, count - at)
        if not stage_queries(wave, at, tracer.tree, queries, first + at, size):
            return False
    for block in range(blocks(count, LANES) if queries.guarded else 0):
        put(wave, SKIN, block * LANES, reach(get_vectors(wave, ORIGIN, block * LANES)) * ROUNDING)
    wave.count = count
    trace(tracer, wave, findings.blocked != NULL, queries.guarded)
    report(wave, findings, NULL, first)
    return True


cdef inline void cast_tile(
    Tracer* tracer, Wave* wave, const Lens* lens, const Window* window, const Findings* findings,
    float* depths, Py_ssize_t tile,
) noexcept nogil:
    """Cast the rays through a tile's pixel centres."""
    cdef Pixels pixels
    cdef Floats unit = splat(1 / tracer.tree.scale), stretch
    cdef Findings depth_only = Findings(depths, NULL, NULL)
    cdef int block, at
    list_pixels(&pixels, lens, window, NULL, tile, 0, TILE_PIXELS)
    wave.count = pixels.count
    for block in range(blocks(wave.count, LANES)):
        at = block * LANES
        stretch = shoot(wave, at, lens, load(pixels.x + at) + 0.5, load(pixels.y + at) + 0.5, NULL)
        put(wave, UNIT, at, unit / stretch)
        put(wave, ADVANCE, at, unit * lens.advance)
    trace(tracer, wave, False, False)
    if depths != NULL:
        report(wave, &depth_only, pixels.place, 0)
    if findings.t != NULL:
        for block in range(blocks(wave.count, LANES)):
            put(wave, UNIT, block * LANES, unit)
            put(wave, ADVANCE, block * LANES, -get(wave, T_MIN, block * LANES) * unit)
        report(wave, findings, pixels.place, 0)
