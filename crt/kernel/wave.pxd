"""A wavefront: a few thousand rays or paths, as one array for each field."""
from libc.stdint cimport uint32_t

from crt.kernel.model cimport NOTHING
from crt.simd.lanes cimport Floats, Mask, load, load_uints, pack, same, splat_uint, store
from crt.simd.vector cimport Vectors, vector

cdef enum:
    WAVE = 4096
    WAVE_ROOM = WAVE + 16  # a vector may be written at any count

cdef enum:
    # Fields of a ray. SLOT, INNER and the path's SAMPLE, SEED and INDEX hold integers' bits.
    ORIGIN = 0
    DIRECTION = 3
    T_MIN = 6
    T = 7  # the farthest distance wanted; after tracing, the hit's
    SLOT = 8  # the element hit, or NOTHING
    INNER = 9  # where that is an instance, the slot in its prototype
    SKIN = 10  # for guarded rays only
    # Fields of a path or a shadow ray.
    WEIGHT = 10
    SAMPLE = 13  # where in the film its light goes
    SEED = 14
    INDEX = 15
    DENSITY = 16
    DEPTH = 17
    FIELDS = 18


cdef struct Wave:
    float fields[FIELDS][WAVE_ROOM]
    int count


cdef inline Floats get(const Wave* wave, int name, int at) noexcept nogil:
    return load(wave.fields[name] + at)


cdef inline Vectors get_vectors(const Wave* wave, int name, int at) noexcept nogil:
    return vector(get(wave, name, at), get(wave, name + 1, at), get(wave, name + 2, at))


cdef inline const uint32_t* words(const Wave* wave, int name, int at) noexcept nogil:
    return <const uint32_t*>wave.fields[name] + at


cdef inline void put(Wave* wave, int name, int at, Floats value) noexcept nogil:
    store(wave.fields[name] + at, value)


cdef inline void put_vectors(Wave* wave, int name, int at, Vectors value) noexcept nogil:
    put(wave, name, at, value.x)
    put(wave, name + 1, at, value.y)
    put(wave, name + 2, at, value.z)


cdef inline Vectors pack_vectors(Vectors v, uint32_t mask) noexcept nogil:
    return vector(pack(v.x, mask), pack(v.y, mask), pack(v.z, mask))


cdef inline Mask found(const Wave* wave, int at) noexcept nogil:
    """Which of the traced rays from `at` on hit something."""
    return ~same(load_uints(words(wave, SLOT, at)), splat_uint(NOTHING))
