"""Axis-aligned boxes, and the best plane to split an array of them by surface area."""
from libc.stdint cimport int32_t, uint32_t

from crt.kernel.maths cimport INF, blocks, first_lanes, xyz
from crt.simd.lanes cimport (
    LANES, Floats, Quad, bits, load, load_quad, load_quads, lowest, mul_add, quad_maximum,
    quad_minimum, reduce_min, round_down, select, splat, splat_quad, store_quad, store_truncated,
)
from crt.simd.rows cimport WIDTH, load_row, row_minimum, splat_row, store_row
from crt.simd.vector cimport Vectors, add

cdef enum:
    MOST_BINS = 32
    ID_MARK = 0x40000000  # makes an id's bits a normal float, which arithmetic passes at speed


cdef struct Box:
    # The high corner is negated, so one minimum over all eight floats joins two boxes.
    float low[3]
    uint32_t marked_id
    float negated_high[3]
    float kind


cdef struct Cut:
    # Boxes whose doubled centre falls in a bin below `bin` go left. `axis` is -1 for no cut.
    int axis, bin
    float start, rate
    Box left, right


cdef struct Bins:
    Box boxes[3][MOST_BINS]
    int counts[3][MOST_BINS]
    Box before[MOST_BINS]
    Box after[MOST_BINS + 1]
    float counts_before[MOST_BINS]


cdef inline uint32_t box_id(const Box* box) noexcept nogil:
    return box.marked_id ^ ID_MARK


cdef inline void clear_box(Box* box) noexcept nogil:
    cdef int i
    for i in range(8 // WIDTH):
        store_row(<float*>box + i * WIDTH, splat_row(INF))


cdef inline void join_boxes(Box* out, const Box* a, const Box* b) noexcept nogil:
    cdef int i
    for i in range(8 // WIDTH):
        store_row(<float*>out + i * WIDTH, row_minimum(
            load_row(<const float*>a + i * WIDTH), load_row(<const float*>b + i * WIDTH)
        ))


cdef inline void copy_box(Box* out, const Box* box) noexcept nogil:
    join_boxes(out, box, box)


cdef inline void enclose(Box* out, const Box* boxes, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    clear_box(out)
    for i in range(count):
        join_boxes(out, out, boxes + i)


cdef inline float half_area(const Box* box) noexcept nogil:
    cdef float x = box.low[0] + box.negated_high[0]
    cdef float y = box.low[1] + box.negated_high[1]
    cdef float z = box.low[2] + box.negated_high[2]
    return x * y + y * z + z * x


cdef inline Floats half_areas(const Box* boxes) noexcept nogil:
    cdef Vectors size = add(xyz(load_quads(boxes.low, 8)), xyz(load_quads(boxes.negated_high, 8)))
    return mul_add(size.x, size.y + size.z, size.y * size.z)


cdef inline float doubled_center(const Box* box, int axis) noexcept nogil:
    return box.low[axis] - box.negated_high[axis]


cdef inline Quad doubled_centers(const Box* box) noexcept nogil:
    return load_quad(box.low) - load_quad(box.negated_high)


cdef inline void fill_bins(
    Bins* bins, int bin_count, const Box* boxes, int count, int stride,
    float* starts, float* rates,
) noexcept nogil:
    cdef Quad least = splat_quad(INF), most = splat_quad(-INF)
    cdef int32_t[4] at
    cdef int i, axis
    for i in range(count):
        least = quad_minimum(least, doubled_centers(boxes + i * stride))
        most = quad_maximum(most, doubled_centers(boxes + i * stride))
    store_quad(starts, least)
    store_quad(rates, most - least)
    for axis in range(3):
        rates[axis] = (bin_count - <float>0.01) / rates[axis] if rates[axis] > 1e-30 else 0
        for i in range(bin_count):
            clear_box(&bins.boxes[axis][i])
            bins.counts[axis][i] = 0
    rates[3] = 0
    cdef Quad rate = load_quad(rates)
    cdef Box box
    for i in range(count):
        store_truncated(at, (doubled_centers(boxes + i * stride) - least) * rate)
        copy_box(&box, boxes + i * stride)
        for axis in range(3):
            join_boxes(&bins.boxes[axis][at[axis]], &bins.boxes[axis][at[axis]], &box)
            bins.counts[axis][at[axis]] += 1


cdef inline Floats leaf_work(Floats count, float per_leaf) noexcept nogil:
    """A leaf costs the same full or not, so elements count in whole leaves."""
    return -round_down(count * (-1 / per_leaf))


cdef inline void find_cut(
    Cut* cut, Bins* bins, const Box* boxes, int count, int stride, int per_leaf
) noexcept nogil:
    """Binned surface-area heuristic (Wald 2007) over `count` boxes, `stride` apart."""
    cdef int bin_count = MOST_BINS if count >= 256 else 16 if count >= 48 else 8
    cdef float[4] starts, rates
    cdef float best = INF, least
    cdef int axis, i, block, seen
    cdef Floats before, costs
    cdef Box rising, falling
    fill_bins(bins, bin_count, boxes, count, stride, starts, rates)
    cut.axis = -1
    for axis in range(3):
        if rates[axis] == 0:
            continue
        clear_box(&rising)
        clear_box(&falling)
        seen = 0
        for i in range(bin_count):
            copy_box(&bins.before[i], &rising)
            bins.counts_before[i] = seen
            seen += bins.counts[axis][i]
            join_boxes(&rising, &rising, &bins.boxes[axis][i])
            join_boxes(&falling, &falling, &bins.boxes[axis][bin_count - 1 - i])
            copy_box(&bins.after[bin_count - 1 - i], &falling)
        for block in range(blocks(bin_count, LANES)):
            i = block * LANES
            before = load(bins.counts_before + i)
            costs = (
                half_areas(bins.before + i) * leaf_work(before, per_leaf)
                + half_areas(bins.after + i) * leaf_work(<float>count - before, per_leaf)
            )
            costs = select(
                first_lanes(bin_count) & (before > 0) & (costs < INF), costs, splat(INF)
            )
            least = reduce_min(costs)
            if least < best:
                best = least
                cut.axis = axis
                cut.bin = i + lowest(bits(costs == least))
                cut.start = starts[axis]
                cut.rate = rates[axis]
                copy_box(&cut.left, &bins.before[cut.bin])
                copy_box(&cut.right, &bins.after[cut.bin])


cdef inline int move_left_if(Box* boxes, int index, int left_count, bint left) noexcept nogil:
    """One branch-free step of a partition; returns the new count on the left."""
    cdef Box moved
    copy_box(&moved, boxes + index)
    copy_box(boxes + index, boxes + left_count)
    copy_box(boxes + left_count, &moved)
    return left_count + left


cdef inline int apply_cut(const Cut* cut, Box* boxes, int count) noexcept nogil:
    """Move the cut's left side to the front, and return its size."""
    cdef int i, left_count = 0, axis = cut.axis
    cdef float start = cut.start, rate = cut.rate, limit = cut.bin
    for i in range(count):
        left_count = move_left_if(
            boxes, i, left_count, (doubled_center(boxes + i, axis) - start) * rate < limit
        )
    return left_count
