"""One thread's state while it renders: paths, shadow rays and the film they add to."""
from libc.stdlib cimport realloc
from libc.stdint cimport uint32_t

from crt.kernel.lamps cimport Lamps
from crt.kernel.lens cimport Lens, Pixels
from crt.kernel.maths cimport INF, ROUNDING, columns, masked, splat_bits
from crt.kernel.model cimport Tree
from crt.kernel.paint cimport Paint, find_paint
from crt.kernel.pictures cimport Compass
from crt.kernel.sampling cimport Sampler
from crt.kernel.sky cimport Sky
from crt.kernel.surface cimport Contacts, Surface, find_contacts, find_surface
from crt.kernel.tracer cimport Tracer
from crt.kernel.wave cimport (
    DENSITY, DEPTH, DIRECTION, FIELDS, INDEX, INNER, ORIGIN, SAMPLE, SEED, SLOT, T, T_MIN, WAVE,
    WAVE_ROOM, WEIGHT, Wave, get, get_vectors, pack_vectors, put, put_vectors, words,
)
from crt.simd.lanes cimport (
    LANES, Floats, Mask, absolute, add_to_quads, as_floats, as_uints, bits, mul_add, only, pack,
    popcount, splat, store,
)
from crt.simd.vector cimport Vectors, along

cdef extern from *:
    const float THROUGH_GLASS "-1.0f"  # as a density: the camera looks through clear glass alone

cdef enum Shading:
    MASK
    FLAT
    NORMAL
    WHITTED
    AO
    PATH

cdef enum:
    # The film has four layers, each a quad for every sample of the wave. The first holds light,
    # and the share of the backdrop that shows.
    FLOOR_BACKDROP = 4 * WAVE_ROOM  # the same, where the floor's shadow is still to apply
    FLOOR_LIT = 8 * WAVE_ROOM  # the light that reaches the floor,
    FLOOR_UNSHADOWED = 12 * WAVE_ROOM  # and what would with nothing in the way


cdef struct Stage:
    # All that a render reads.
    const Tree* tree
    Lens lens
    Compass compass  # for pictures on spheres
    Sky sky
    Lamps lamps
    int shading, bounces
    int light_draws  # whitted: lights sampled at each hit, or 0 to visit them all
    bint backdrop  # the camera sees the background rather than the sky
    bint emitters, see_through
    bint has_floor
    float floor_normal[3]
    float floor_level
    float ambient[3]


cdef struct Paths:
    Vectors origin, direction, weight
    Floats t_min
    Floats sample  # bits: an offset in the film
    Sampler sampler
    Floats density  # of the last scattering; <= 0 if light sampling could not have matched it
    Floats depth  # scatterings so far


cdef struct Worker:
    Wave wave, shadows
    float film[16 * WAVE_ROOM]
    Pixels pixels
    const Stage* stage
    Tracer* tracer
    int kept  # paths written back to the front of the wave in this round
    float* waiting  # the further branches of split paths: a stack of FIELDS floats each
    Py_ssize_t waiting_count, waiting_room
    int turn  # rounds of tracing and shading so far
    bint failed  # out of memory


cdef inline bint is_busy(const Worker* worker) noexcept nogil:
    return worker.wave.count or worker.shadows.count


cdef inline Paths read_paths(const Wave* wave, int at) noexcept nogil:
    return Paths(
        get_vectors(wave, ORIGIN, at), get_vectors(wave, DIRECTION, at),
        get_vectors(wave, WEIGHT, at), get(wave, T_MIN, at), get(wave, SAMPLE, at),
        Sampler(as_uints(get(wave, SEED, at)), as_uints(get(wave, INDEX, at))),
        get(wave, DENSITY, at), get(wave, DEPTH, at),
    )


cdef inline int append_rays(
    Wave* wave, int at, uint32_t lanes,
    Vectors origin, Vectors direction, Vectors weight, Floats sample,
) noexcept nogil:
    """Write the fields that paths and shadow rays share, and return the new count."""
    put_vectors(wave, ORIGIN, at, pack_vectors(origin, lanes))
    put_vectors(wave, DIRECTION, at, pack_vectors(direction, lanes))
    put_vectors(wave, WEIGHT, at, pack_vectors(weight, lanes))
    put(wave, SAMPLE, at, pack(sample, lanes))
    return at + popcount(lanes)


cdef inline int append_paths(Wave* wave, int at, const Paths* paths, uint32_t lanes) noexcept nogil:
    put(wave, T_MIN, at, pack(paths.t_min, lanes))
    put(wave, T, at, splat(INF))
    put(wave, SEED, at, pack(as_floats(paths.sampler.seed), lanes))
    put(wave, INDEX, at, pack(as_floats(paths.sampler.index), lanes))
    put(wave, DENSITY, at, pack(paths.density, lanes))
    put(wave, DEPTH, at, pack(paths.depth, lanes))
    return append_rays(wave, at, lanes, paths.origin, paths.direction, paths.weight, paths.sample)


cdef inline void continue_paths(Worker* worker, const Paths* paths, Mask lanes) noexcept nogil:
    """At most once for each vector shaded, as it overwrites the wave up to that vector."""
    worker.kept = append_paths(&worker.wave, worker.kept, paths, bits(lanes))


cdef inline void branch_paths(Worker* worker, const Paths* paths, Mask lanes) noexcept nogil:
    """Set paths aside until the wave has room."""
    cdef float* grown
    cdef int i, name
    if not bits(lanes):
        return
    if worker.waiting_count + LANES > worker.waiting_room:
        grown = <float*>realloc(worker.waiting, (2 * worker.waiting_room + WAVE) * FIELDS * 4)
        if grown == NULL:
            worker.failed = True
            return
        worker.waiting = grown
        worker.waiting_room = 2 * worker.waiting_room + WAVE
    for i in range(WAVE, append_paths(&worker.wave, WAVE, paths, bits(lanes))):
        for name in range(FIELDS):
            worker.waiting[worker.waiting_count * FIELDS + name] = worker.wave.fields[name][i]
        worker.waiting_count += 1


cdef inline void resume_branches(Worker* worker) noexcept nogil:
    cdef Wave* wave = &worker.wave
    cdef int name
    while worker.waiting_count and wave.count < WAVE:
        worker.waiting_count -= 1
        for name in range(FIELDS):
            wave.fields[name][wave.count] = worker.waiting[worker.waiting_count * FIELDS + name]
        wave.count += 1


cdef inline Floats in_layer(Floats sample, uint32_t layer) noexcept nogil:
    return as_floats(as_uints(sample) + layer)


cdef inline void expose(
    Worker* worker, Floats sample, Mask lanes, Vectors light, Floats backdrop
) noexcept nogil:
    """Add to the film."""
    cdef uint32_t[LANES] at
    if not bits(lanes):
        return
    store(<float*>at, only(lanes, sample))
    add_to_quads(worker.film, at, columns(masked(lanes, light), only(lanes, backdrop)))


cdef inline Floats just_past(Floats t) noexcept nogil:
    """A least distance that skips the surface at `t`, and its neighbour across a shared edge."""
    return mul_add(absolute(t), splat(2 * ROUNDING), t)


cdef inline int keep_lanes(Wave* wave, int at, int kept, uint32_t lanes) noexcept nogil:
    """Move the chosen lanes from `at` back to `kept`, and return the new count."""
    cdef int name
    if lanes and (kept != at or lanes & lanes + 1):
        for name in range(FIELDS):
            put(wave, name, kept, pack(get(wave, name, at), lanes))
    return kept + popcount(lanes)


cdef inline void pad_hits(Wave* wave) noexcept nogil:
    """Repeat the last hit, so that every lane of the last vector names an element."""
    cdef int name
    if wave.count % LANES:
        for name in range(FIELDS):
            put(wave, name, wave.count, splat_bits(words(wave, name, wave.count - 1)[0]))


cdef inline void inspect_hits(
    const Stage* stage, const Wave* wave, int at, Contacts* contacts, Surface* surface, Paint* paint
) noexcept nogil:
    cdef Vectors direction = get_vectors(wave, DIRECTION, at)
    cdef Vectors point = along(get_vectors(wave, ORIGIN, at), direction, get(wave, T, at))
    find_contacts(contacts, stage.tree, words(wave, SLOT, at), words(wave, INNER, at))
    find_surface(surface, contacts, point, direction)
    find_paint(paint, contacts, surface, &stage.compass)
