"""The order in which pixels are taken: in tiles, and in Morton order within each tile."""
from libc.stdint cimport uint32_t

from crt.kernel.camera.rays cimport Camera
from crt.kernel.util.math cimport ceil_div
from crt.simd.lanes cimport (
    LANES, Floats, Uints, as_floats, bits, compress, lane_numbers, popcount, splat, store,
    to_floats, to_uints,
)

cdef enum:
    TILE = 32  # pixels on a side. Tiles are anchored to the whole image, whatever the region.
    TILE_PIXELS = TILE * TILE
    NOISE_BLOCK = 8  # pixels on a side that stop sampling together
    BLOCK_PIXELS = NOISE_BLOCK * NOISE_BLOCK


cdef struct Window:
    # A rectangle of pixels. For those of a whole job, `left` and `top` are multiples of TILE.
    int left, top, width, height


cdef struct Pixels:
    # Up to a tile's pixels. x and y are their top left corners, from the image's middle.
    float x[TILE_PIXELS + LANES]
    float y[TILE_PIXELS + LANES]
    uint32_t image_index[TILE_PIXELS + LANES]
    uint32_t window_index[TILE_PIXELS + LANES]
    int count


cdef inline Py_ssize_t tile_count(const Window* window) noexcept nogil:
    return ceil_div(window.width, TILE) * ceil_div(window.height, TILE)


cdef inline int even_bits(int code) noexcept nogil:
    """The x of a pixel in a tile, from its Morton code. For its y, pass `code >> 1`."""
    code &= 0b101010101
    code = (code | (code >> 1)) & 0b100110011
    code = (code | (code >> 2)) & 0b100001111
    return (code | (code >> 4)) & 0b11111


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
    """The rectangle of the image that `count` of a tile's pixels cover, from `first` on.

    `count` is a power of two, and `first` is a multiple of it.
    """
    cdef int across = ceil_div(window.width, TILE)
    return Window(
        window.left + <int>tile % across * TILE + even_bits(first),
        window.top + <int>tile // across * TILE + even_bits(first >> 1),
        even_bits(count - 1) + 1,
        even_bits((count - 1) >> 1) + 1,
    )


cdef inline void list_pixels(
    Pixels* pixels, const Camera* camera, const Window* window, const Window* part
) noexcept nogil:
    """Append the pixels of a `tile_part` that lie in the window."""
    cdef Floats step_x = lane_steps(0) + (part.left - window.left)
    cdef Floats step_y = lane_steps(1) + (part.top - window.top), x, y
    cdef uint32_t inside
    cdef int block, kept = pixels.count
    for block in range(part.width * part.height // LANES):
        x = step_x + even_bits(block * LANES)
        y = step_y + even_bits((block * LANES) >> 1)
        inside = bits((x < <float>window.width) & (y < <float>window.height))
        store(<float*>pixels.window_index + kept, compress(row_major(x, y, window.width), inside))
        x = x + window.left
        y = y + window.top
        store(<float*>pixels.image_index + kept, compress(row_major(x, y, camera.width), inside))
        store(pixels.x + kept, compress(x - camera.width * <float>0.5, inside))
        store(pixels.y + kept, compress(y - camera.height * <float>0.5, inside))
        kept += popcount(inside)
    store(pixels.x + kept, splat(0))
    store(pixels.y + kept, splat(0))
    pixels.count = kept
