"""Camera rays, and the order in which pixels are taken."""
from libc.stdint cimport uint32_t

from crt.kernel.maths cimport INF, blocks, splat_vector
from crt.kernel.sampling cimport Pair
from crt.kernel.wave cimport DIRECTION, ORIGIN, T, T_MIN, Wave, put, put_vectors
from crt.simd.lanes cimport (
    LANES, Floats, Uints, as_floats, bits, lane_numbers, pack, popcount, splat, store, to_floats,
    to_uints,
)
from crt.simd.vector cimport Vectors, along, length, scale

cdef enum:
    TILE = 32  # pixels on a side. Tiles are anchored to the whole image, whatever the region.
    TILE_PIXELS = TILE * TILE
    NOISE_BLOCK = 8  # pixels on a side that stop sampling together
    BLOCK_PIXELS = NOISE_BLOCK * NOISE_BLOCK


cdef struct Lens:
    # Origins and directions are affine in the place on the film (x and y, in pixels from its
    # middle) and on the lens (u and v, in the unit disc): the rows are 1, x, y, u and v.
    # Directions have unit depth, and origins lie `advance` in front of the camera.
    float origin[5][3]
    float direction[5][3]
    float advance
    bint thin
    int width, height


cdef struct Window:
    # A rectangle of pixels. For those of a whole job, `left` and `top` are multiples of TILE.
    int left, top, width, height


cdef struct Pixels:
    # Up to a tile's pixels, in Morton order so that neighbours stay together.
    float x[TILE_PIXELS + LANES]
    float y[TILE_PIXELS + LANES]
    uint32_t name[TILE_PIXELS + LANES]  # the index in the whole image
    uint32_t place[TILE_PIXELS + LANES]  # the index in the window
    int count


cdef inline Py_ssize_t tile_count(const Window* window) noexcept nogil:
    return blocks(window.width, TILE) * blocks(window.height, TILE)


cdef inline int even_bits(int code) noexcept nogil:
    code = (code & 0x111) | (code >> 1 & 0x22)
    return (code & 3) | (code >> 2 & 12) | (code >> 4 & 16)


cdef inline Floats lane_steps(int axis) noexcept nogil:
    """Each lane's place along x or y, among a vector's pixels in Morton order."""
    cdef Uints codes = to_uints(lane_numbers()) >> axis
    return to_floats((codes & 1u) + ((codes >> 1) & 2u))


cdef inline Floats row_major(Floats x, Floats y, uint32_t width) noexcept nogil:
    """The bits of the pixels' indices."""
    return as_floats(to_uints(y) * width + to_uints(x))


cdef inline Window tile_part(
    const Window* window, Py_ssize_t tile, int first, int count
) noexcept nogil:
    """Where an aligned run of a power of two of a tile's pixels lies in the whole image."""
    cdef int across = blocks(window.width, TILE)
    return Window(
        window.left + <int>tile % across * TILE + even_bits(first),
        window.top + <int>tile // across * TILE + even_bits(first >> 1),
        even_bits(count - 1) + 1,
        even_bits(count - 1 >> 1) + 1,
    )


cdef inline void list_pixels(
    Pixels* pixels, const Lens* lens, const Window* window, const Window* part
) noexcept nogil:
    """Append the pixels of a `tile_part` that lie in the window."""
    cdef Floats step_x = lane_steps(0) + (part.left - window.left)
    cdef Floats step_y = lane_steps(1) + (part.top - window.top), x, y
    cdef uint32_t inside
    cdef int block, kept = pixels.count
    for block in range(part.width * part.height // LANES):
        x = step_x + even_bits(block * LANES)
        y = step_y + even_bits(block * LANES >> 1)
        inside = bits((x < <float>window.width) & (y < <float>window.height))
        store(<float*>pixels.place + kept, pack(row_major(x, y, window.width), inside))
        x = x + window.left
        y = y + window.top
        store(<float*>pixels.name + kept, pack(row_major(x, y, lens.width), inside))
        store(pixels.x + kept, pack(x - lens.width * <float>0.5, inside))
        store(pixels.y + kept, pack(y - lens.height * <float>0.5, inside))
        kept += popcount(inside)
    store(pixels.x + kept, splat(0))
    store(pixels.y + kept, splat(0))
    pixels.count = kept


cdef inline Vectors affine(const float* rows, Floats x, Floats y) noexcept nogil:
    return along(along(splat_vector(rows), splat_vector(rows + 3), x), splat_vector(rows + 6), y)


cdef inline Floats shoot(
    Wave* wave, int at, const Lens* lens, Floats x, Floats y, const Pair* disc
) noexcept nogil:
    """Write the rays through these places on the film; return their distance per unit depth."""
    cdef Vectors origin = affine(lens.origin[0], x, y), direction = affine(lens.direction[0], x, y)
    if disc != NULL:
        origin = along(origin, splat_vector(lens.origin[3]), disc.u)
        origin = along(origin, splat_vector(lens.origin[4]), disc.v)
        direction = along(direction, splat_vector(lens.direction[3]), disc.u)
        direction = along(direction, splat_vector(lens.direction[4]), disc.v)
    cdef Floats stretch = length(direction)
    put_vectors(wave, ORIGIN, at, origin)
    put_vectors(wave, DIRECTION, at, scale(direction, 1 / stretch))
    put(wave, T_MIN, at, stretch * -lens.advance)
    put(wave, T, at, splat(INF))
    return stretch
