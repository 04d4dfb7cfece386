"""Camera rays, and the order in which pixels are taken."""
from libc.math cimport fabsf
from libc.stdint cimport uint32_t, uint8_t

from crt.kernel.maths cimport INF, ROUNDING, blocks, pack, splat_vector
from crt.kernel.sampling cimport Pair
from crt.kernel.stream cimport Beam
from crt.kernel.wave cimport DIRECTION, ORIGIN, T, T_MIN, Wave, put, put_vectors
from crt.values.lanes cimport (
    LANES, Floats, Uints, as_floats, bits, lane_numbers, popcount, splat, store, to_floats,
    to_uints,
)
from crt.values.vector cimport Vectors, along, length, scale

cdef enum:
    TILE = 32  # pixels on a side. Tiles are anchored to the whole image, whatever the region.
    TILE_PIXELS = TILE * TILE
    NOISE_BLOCK = 8  # pixels on a side that stop sampling together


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
    # The pixels wanted. `left` and `top` are multiples of TILE.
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


cdef inline Floats row_major(Floats x, Floats y, uint32_t width) noexcept nogil:
    """The bits of the pixels' indices."""
    return as_floats(to_uints(y) * width + to_uints(x))


cdef inline void list_pixels(
    Pixels* pixels, const Lens* lens, const Window* window, const uint8_t* active,
    Py_ssize_t tile, int first, int count,
) noexcept nogil:
    """List a run of a tile's pixels. `active`, if given, flags the blocks to keep."""
    cdef int across = blocks(window.width, TILE), block, at, kept = 0
    cdef int left = tile % across * TILE, top = tile // across * TILE, corner_x, corner_y
    cdef Uints codes = to_uints(lane_numbers())
    cdef Floats step_x = to_floats((codes & 1u) + ((codes >> 1) & 2u))
    cdef Floats step_y = to_floats((codes >> 1) & 1u), x, y
    cdef uint32_t inside
    for block in range(count // LANES):  # a block lies within one noise block
        at = first + block * LANES
        corner_x = left + even_bits(at)
        corner_y = top + even_bits(at >> 1)
        x = step_x + corner_x
        y = step_y + corner_y
        inside = bits((x < <float>window.width) & (y < <float>window.height))
        if not inside or active != NULL and not active[
            corner_y // NOISE_BLOCK * blocks(window.width, NOISE_BLOCK) + corner_x // NOISE_BLOCK
        ]:
            continue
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


cdef inline void affine_range(
    const float* rows, const float* middle, const float* half, float* bounds
) noexcept nogil:
    """The least and most of one axis of a lens's rows, over a rectangle and the whole lens."""
    cdef float center = rows[0] + rows[3] * middle[0] + rows[6] * middle[1]
    cdef float spread = fabsf(rows[3]) * half[0] + fabsf(rows[6]) * half[1]
    spread += fabsf(rows[9]) + fabsf(rows[12]) + (fabsf(rows[0]) + fabsf(center)) * ROUNDING
    bounds[0] = center - spread
    bounds[1] = center + spread


cdef inline uint32_t bound_pixels(
    Beam* beam, const Lens* lens, const Pixels* pixels
) noexcept nogil:
    """Bound all rays through some pixels. Returns a bit for each octant that they may be in."""
    cdef float left = INF, right = -INF, top = INF, bottom = -INF
    cdef float[2] heading
    cdef uint32_t octants = 0xff, backward
    cdef int i
    for i in range(pixels.count):
        left, right = min(left, pixels.x[i]), max(right, pixels.x[i] + 1)
        top, bottom = min(top, pixels.y[i]), max(bottom, pixels.y[i] + 1)
    cdef float[2] middle = [(left + right) / 2, (top + bottom) / 2]
    cdef float[2] half = [(right - left) * 0.51, (bottom - top) * 0.51]
    beam.t[0] = beam.t[1] = INF
    for i in range(3):
        affine_range(&lens.origin[0][i], middle, half, beam.origin[i])
        affine_range(&lens.direction[0][i], middle, half, heading)
        backward = 0xf0ccaa >> 8 * i
        octants &= (backward if heading[0] <= 0 else 0) | (~backward if heading[1] >= 0 else 0)
        beam.inverse[i][0] = 1 / max(-heading[0], heading[1], <float>1e-12)
        beam.inverse[i][1] = 1 / max(heading[0], -heading[1], <float>1e-12)
    return octants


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
