"""Chooses which of the user's rays to trace together. No result depends on the choice.

The rays of an image are taken in tiles. Others are sorted by the octant of their direction.
"""
from libc.stdint cimport uint16_t, uint32_t

from crt.kernel.bvh.traverse.batch cimport BATCH_SIZE
from crt.kernel.bvh.traverse.trace cimport in_octant
from crt.kernel.geometry.primitives cimport Bvh, box_radius
from crt.kernel.queries.staging cimport Queries
from crt.kernel.util.math cimport EVERY_LANE, ceil_div
from crt.kernel.util.points cimport StridedArray, number_at, point_at
from crt.simd.lanes cimport (
    LANES, Uints, as_floats, compress, lane_numbers, popcount, sqrt, store, to_uints,
)
from crt.simd.vector cimport Vector, dot, scale, subtract

cdef extern from *:
    const double NEIGHBOR_GAP "0.01"  # a `ray_gap` of about six degrees

cdef enum:
    WIDEST_ROW = 1 << 14  # that is looked for in a flat array
    PROBES = 16  # the rays that are compared with their neighbours
    SORTED_AT_ONCE = 8 * BATCH_SIZE
    SORTED_BLOCKS = SORTED_AT_ONCE // LANES


cdef struct RayGrid:
    # Rays in rows, which are cut into tiles.
    Py_ssize_t width, height
    int tile_width, tile_height


cdef inline double ray_gap(
    const Bvh* bvh, const Queries* queries, Py_ssize_t a, Py_ssize_t b
) noexcept nogil:
    """The square of how far two rays are apart, as a share of the scene's size."""
    cdef Vector shift = subtract(point_at(&queries.origins, a, 0), point_at(&queries.origins, b, 0))
    cdef Vector way = point_at(&queries.directions, a, 0)
    cdef Vector turn = subtract(way, point_at(&queries.directions, b, 0))
    shift = scale(shift, bvh.scale / box_radius(bvh))
    return dot(shift, shift) + dot(turn, turn) / dot(way, way)


cdef inline bint has_rows(
    const Bvh* bvh, const Queries* queries, Py_ssize_t count, Py_ssize_t width
) noexcept nogil:
    """Whether most rays are close to the next one, and to the one `width` further on."""
    if width < 2 or width >= count or count % width:
        return False
    cdef Py_ssize_t ray
    cdef double gap
    cdef int i, close = 0
    for i in range(PROBES):
        ray = <Py_ssize_t>((i + 0.37) / PROBES * (count - width))
        gap = ray_gap(bvh, queries, ray, ray + 1) + ray_gap(bvh, queries, ray, ray + width)
        close += gap < NEIGHBOR_GAP
    return 4 * close >= 3 * PROBES


cdef inline Py_ssize_t first_jump(
    const Bvh* bvh, const Queries* queries, Py_ssize_t count
) noexcept nogil:
    """Where the second row starts, if a flat array holds an image; otherwise 0."""
    cdef double step = ray_gap(bvh, queries, 0, 1)
    cdef Py_ssize_t ray
    if step < NEIGHBOR_GAP:
        for ray in range(2, min(count // 8, <Py_ssize_t>WIDEST_ROW) + 1):
            if ray_gap(bvh, queries, ray - 1, ray) > 100 * step:
                return ray
    return 0


cdef inline RayGrid find_grid(
    const Bvh* bvh, const Queries* queries, Py_ssize_t count, Py_ssize_t last_axis, int tile_size
) noexcept nogil:
    """Tiles of up to `tile_size` rays. The width is 0 if the rays are not those of an image."""
    cdef RayGrid grid = RayGrid(last_axis, 0, 0, 0)
    if not has_rows(bvh, queries, count, grid.width):
        grid.width = first_jump(bvh, queries, count)
        if not has_rows(bvh, queries, count, grid.width):
            return RayGrid(0, 0, 0, 0)
    grid.height = count // grid.width
    grid.tile_height = min(<Py_ssize_t>sqrt(<double>tile_size), grid.height)
    grid.tile_width = min(<Py_ssize_t>(tile_size // grid.tile_height), grid.width)
    grid.tile_height = tile_size // grid.tile_width
    return grid


cdef inline Py_ssize_t grid_tiles(const RayGrid* grid) noexcept nogil:
    return ceil_div(grid.width, grid.tile_width) * ceil_div(grid.height, grid.tile_height)


cdef inline int list_tile(const RayGrid* grid, Py_ssize_t tile, uint32_t* rays) noexcept nogil:
    """List the rays of a tile, and return how many they are."""
    cdef Py_ssize_t across = ceil_div(grid.width, grid.tile_width)
    cdef Py_ssize_t left = tile % across * grid.tile_width, top = tile // across * grid.tile_height
    cdef int width = min(<Py_ssize_t>grid.tile_width, grid.width - left), x, y
    cdef int height = min(<Py_ssize_t>grid.tile_height, grid.height - top)
    cdef uint32_t first
    for y in range(height):
        first = (top + y) * grid.width + left
        for x in range(width):
            rays[y * width + x] = first + x
    return width * height


cdef inline void sort_by_octant(
    const StridedArray* directions, Py_ssize_t first, int count, uint32_t* order
) noexcept nogil:
    """List up to SORTED_AT_ONCE rays by the octant of their direction, keeping their order in it.

    A batch then holds few octants, so its streams are long and go deep before they part. The last
    vector of rays stays last, and `order` must have room for the whole of it.
    """
    cdef uint16_t[3][SORTED_BLOCKS] backward
    cdef uint32_t* end = order
    cdef StridedArray source = directions[0]
    cdef uint32_t members
    cdef Uints ray_ids
    cdef int block, lane, axis, octant, last = ceil_div(count, LANES) - 1
    for block in range(last):
        for axis in range(3):
            members = 0
            for lane in range(LANES):
                members |= (number_at(&source, first + block * LANES + lane, axis) < 0) << lane
            backward[axis][block] = members
    for octant in range(8):
        ray_ids = to_uints(lane_numbers()) + <uint32_t>first
        for block in range(last):
            members = EVERY_LANE & in_octant(
                octant, backward[0][block], backward[1][block], backward[2][block]
            )
            store(<float*>end, compress(as_floats(ray_ids), members))
            end += popcount(members)
            ray_ids = ray_ids + <uint32_t>LANES
    for lane in range(last * LANES, count):
        order[lane] = first + lane
