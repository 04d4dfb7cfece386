"""A volume's field: where rays are inside it, its values there, and its bricks.

Grid space has the node [i, j, k] at the point (i, j, k). A ray keeps its distances in the BVH's
units there, so its direction is not of unit length.
"""
from libc.stdint cimport uint32_t

from crt.kernel.util.math cimport (
    INF, ROUNDING, columns, positive, project, safe_inverse, safe_inverses, splat_vector, xyz,
)
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, Uints, as_floats, as_uints, gather, gather_columns, gather_pairs,
    logarithm, maximum, minimum, mul_add, round_down, select, splat, store, store_uints, to_floats,
    to_uints, zero_unless,
)
from crt.simd.vector cimport (
    Vectors, add, along, dot, length, multiply, negate, scale, subtract, vector,
)

cdef enum:
    BRICK_SIDE = 8  # in cells
    TRANSFER_SIZE = 8  # floats in a row of the transfer function


cdef struct Volume:
    int mode  # a VolumeMode
    const char* values  # with 8 spare bytes at the end
    int item_size  # 1 or 2 for unsigned integers, and 4 for floats
    uint32_t strides[2]  # of the first two axes, in items; the last axis has a stride of 1
    float last_node[3]
    float to_grid[12]  # the rows of an affine matrix, from the BVH's space
    # The transfer function is linear between its rows. Each holds a colour and an opacity, and then
    # their changes to the next row. A value's row is (value - least) * rate, or that of its log.
    const float* transfer
    float least, rate, last_row
    bint logarithmic
    float density  # the extinction at an opacity of 1, for each unit of the BVH's space
    float step  # for marching, in cells
    # Each brick's majorant, which is the greatest opacity in it or, for MAX, the greatest row.
    # Where nothing shows, it is instead 0 or less: minus the rings of such bricks around it.
    const float* bricks
    uint32_t brick_strides[2]
    # Five floats for each plane of the cuts, in the BVH's space: its normal, its offset along that,
    # and whether it is the last of its cut. A cut removes what is beyond all of its planes.
    const float* planes
    int plane_count


cdef struct Segments:
    # The part of a ray in each lane that lies from `start` to `end`.
    Vectors origin, direction
    Floats start, end


cdef struct GridRays:
    Vectors origin, direction, inverse  # in grid space
    Floats cell  # the distance in which a ray moves by one cell


cdef inline GridRays to_grid_space(
    const Volume* volume, const Segments* rays, Floats t
) noexcept nogil:
    """The rays in grid space, with their origins moved on by `t`."""
    cdef const float* rows = &volume.to_grid[0]
    cdef Vectors x = splat_vector(rows), y = splat_vector(rows + 4), z = splat_vector(rows + 8)
    cdef GridRays result
    result.origin = add(
        project(x, y, z, along(rays.origin, rays.direction, t)),
        vector(splat(rows[3]), splat(rows[7]), splat(rows[11])),
    )
    result.direction = project(x, y, z, rays.direction)
    result.cell = 1 / length(result.direction)
    result.inverse = scale(safe_inverses(scale(result.direction, result.cell)), result.cell)
    return result


cdef inline Mask within(Floats enter, Floats leave, Floats t, Floats* stop) noexcept nogil:
    """Whether the ray just after `t` is in an interval. `stop` is cut short where that changes."""
    cdef Floats change = select(enter > t, enter, leave)
    stop[0] = select((enter < leave) & (change > t), minimum(stop[0], change), stop[0])
    return (enter <= t) & (t < leave)


cdef inline Mask next_span(
    const Volume* volume, const Segments* rays, Floats t, Floats* stop
) noexcept nogil:
    """Which rays are inside the volume just after `t`. `stop` is cut short where that may change.
    """
    cdef GridRays grid = to_grid_space(volume, rays, splat(0))
    cdef Vectors low = multiply(negate(grid.origin), grid.inverse)
    cdef Vectors high = multiply(
        subtract(splat_vector(volume.last_node), grid.origin), grid.inverse
    )
    cdef Floats enter = maximum(
        maximum(minimum(low.x, high.x), minimum(low.y, high.y)), minimum(low.z, high.z)
    )
    cdef Floats leave = minimum(
        minimum(maximum(low.x, high.x), maximum(low.y, high.y)), maximum(low.z, high.z)
    )
    cdef Mask inside = within(enter, leave, t, stop)
    cdef const float* plane
    cdef Floats slope, crossing
    cdef int i
    enter, leave = splat(-INF), splat(INF)
    for i in range(volume.plane_count):
        plane = volume.planes + 5 * i
        slope = safe_inverse(dot(splat_vector(plane), rays.direction))
        crossing = (plane[3] - dot(splat_vector(plane), rays.origin)) * slope
        enter = select(slope > 0, maximum(enter, crossing), enter)
        leave = select(slope < 0, minimum(leave, crossing), leave)
        if plane[4]:
            inside = inside & ~within(enter, leave, t, stop)
            enter, leave = splat(-INF), splat(INF)
    return inside & (t < rays.end)


cdef inline Floats span_length(
    const Volume* volume, const GridRays* rays, Mask inside, Floats start, Floats stop
) noexcept nogil:
    """The length of a span, which rounding on a ray from afar cannot make longer than the grid."""
    cdef float cells = volume.last_node[0] + volume.last_node[1] + volume.last_node[2]
    return zero_unless(inside, minimum(stop - start, rays.cell * cells))


cdef inline Floats confine(Floats x, float last) noexcept nogil:
    """Clamp to the range from 0 to `last`. NaN becomes 0."""
    return zero_unless(x > 0, minimum(x, splat(last)))


cdef inline Floats cell_of(Floats x, float last_node) noexcept nogil:
    return round_down(confine(x, last_node - 1))


cdef inline Uints grid_index(Vectors cell, const uint32_t* strides) noexcept nogil:
    return to_uints(cell.x) * strides[0] + to_uints(cell.y) * strides[1] + to_uints(cell.z)


cdef inline Floats mix(Floats a, Floats b, Floats share) noexcept nogil:
    return mul_add(b - a, share, a)


cdef inline Floats mix_items(Floats word, int size, Floats share) noexcept nogil:
    """Interpolate between the first two unsigned integers of `size` bytes in a word."""
    cdef uint32_t mask = (1 << 8 * size) - 1
    return mix(
        to_floats(as_uints(word) & mask), to_floats((as_uints(word) >> 8 * size) & mask), share
    )


cdef inline Floats face_value(
    const Volume* volume, const char* values, const uint32_t* at, int size, Vectors share
) noexcept nogil:
    """The bilinear value on a face of each lane's cell, along the last two axes."""
    cdef Columns pairs = gather_pairs(values, at, size, <size_t>volume.strides[1] * size)
    if size == 4:
        return mix(mix(pairs.x, pairs.y, share.z), mix(pairs.z, pairs.w, share.z), share.y)
    return mix(mix_items(pairs.x, size, share.z), mix_items(pairs.z, size, share.z), share.y)


cdef inline Floats cell_value(
    const Volume* volume, const uint32_t* at, int size, Vectors share
) noexcept nogil:
    cdef const char* far_face = volume.values + <size_t>volume.strides[0] * size
    return mix(
        face_value(volume, volume.values, at, size, share),
        face_value(volume, far_face, at, size, share), share.x,
    )


cdef inline Floats row_at(const Volume* volume, Vectors point, Mask lanes) noexcept nogil:
    """The field's place in the transfer function at points in grid space, not yet clamped.

    It is NaN where the field is empty, and means nothing outside `lanes`.
    """
    cdef Vectors cell = vector(
        cell_of(point.x, volume.last_node[0]), cell_of(point.y, volume.last_node[1]),
        cell_of(point.z, volume.last_node[2]),
    )
    cdef Vectors share = subtract(point, cell)
    cdef uint32_t[LANES] at
    cdef Floats value
    store(<float*>at, zero_unless(lanes, as_floats(grid_index(cell, volume.strides))))
    if volume.item_size == 4:  # A constant size gives each type of value its own code.
        value = cell_value(volume, at, 4, share)
    elif volume.item_size == 2:
        value = cell_value(volume, at, 2, share)
    else:
        value = cell_value(volume, at, 1, share)
    if volume.logarithmic:
        value = select(value < 1e-37, splat(-100), logarithm(value))
    return (value - volume.least) * volume.rate


cdef inline Columns transfer(const Volume* volume, Floats row) noexcept nogil:
    """The colour and, as `w`, the opacity at a place in the transfer function."""
    cdef Floats place = confine(row, volume.last_row), whole = round_down(place)
    cdef uint32_t[LANES] at
    store_uints(at, to_uints(whole) * <uint32_t>TRANSFER_SIZE)
    cdef Columns base = gather_columns(volume.transfer, at)
    cdef Columns change = gather_columns(volume.transfer + 4, at)
    return columns(
        along(xyz(base), xyz(change), place - whole),
        zero_unless(row == row, mul_add(change.w, place - whole, base.w)),
    )


cdef inline Floats slab_exit(
    Floats brick, Floats rings, Floats origin, Floats inverse
) noexcept nogil:
    return (select(inverse > 0, brick + 1 + rings, brick - rings) * BRICK_SIDE - origin) * inverse


cdef inline Floats brick_majorant(
    const Volume* volume, const GridRays* rays, Floats t, Floats* leave
) noexcept nogil:
    """The majorant of the brick that rays are in just after `t`, or 0 if nothing shows there.

    `leave` gets the distance up to which that holds, which is always past `t`.
    """
    # A ray that stands on a brick's face must find the next brick, in spite of rounding.
    cdef float longest = max(volume.last_node[0], volume.last_node[1], volume.last_node[2])
    cdef Floats ahead = mul_add(rays.cell, splat(1e-3 + 4 * ROUNDING * longest), t)
    cdef Vectors point = along(rays.origin, rays.direction, ahead)
    cdef Vectors brick = vector(
        round_down(confine(point.x, volume.last_node[0] - 1) * (1.0 / BRICK_SIDE)),
        round_down(confine(point.y, volume.last_node[1] - 1) * (1.0 / BRICK_SIDE)),
        round_down(confine(point.z, volume.last_node[2] - 1) * (1.0 / BRICK_SIDE)),
    )
    cdef Floats entry = gather(volume.bricks, grid_index(brick, volume.brick_strides))
    cdef Floats rings = positive(-entry)
    cdef Floats nearest = minimum(
        minimum(
            slab_exit(brick.x, rings, rays.origin.x, rays.inverse.x),
            slab_exit(brick.y, rings, rays.origin.y, rays.inverse.y),
        ),
        slab_exit(brick.z, rings, rays.origin.z, rays.inverse.z),
    )
    # A ray that has left the grid's box, as rounding allows, moves on by a whole cell.
    leave[0] = select(nearest > t, maximum(nearest, ahead), t + rays.cell)
    return positive(entry)
