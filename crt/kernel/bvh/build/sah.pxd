"""Finds the best plane to split an array of boxes, by the surface area heuristic (SAH)."""
from libc.stdint cimport int32_t

from crt.kernel.bvh.build.aabb cimport (
    Aabb, clear_box, copy_box, doubled_center, doubled_centers, half_areas, join_boxes,
)
from crt.kernel.util.math cimport INF, ceil_div, first_lanes
from crt.simd.lanes cimport (
    LANES, Float4, Floats, bits, float4_maximum, float4_minimum, load, load_float4, lowest,
    reduce_min, round_down, select, splat, splat_float4, store_float4, store_truncated,
)

cdef enum:
    MAX_BINS = 32


cdef struct Split:
    # Boxes whose doubled centre falls in a bin below `bin` go left. An `axis` of -1 means none.
    int axis, bin
    float start, rate
    Aabb left, right


cdef struct Bins:
    Aabb boxes[3][MAX_BINS]
    int counts[3][MAX_BINS]
    Aabb before[MAX_BINS]
    Aabb after[MAX_BINS + 1]
    float counts_before[MAX_BINS]


cdef inline void fill_bins(
    Bins* bins, int bin_count, const Aabb* boxes, int count, int stride,
    float* starts, float* rates,
) noexcept nogil:
    """Sort boxes into bins along each axis, and give each axis's first edge and bins per unit."""
    cdef Float4 least = splat_float4(INF), most = splat_float4(-INF)
    cdef int32_t[4] at
    cdef int i, axis
    for i in range(count):
        least = float4_minimum(least, doubled_centers(boxes + i * stride))
        most = float4_maximum(most, doubled_centers(boxes + i * stride))
    store_float4(starts, least)
    store_float4(rates, most - least)
    for axis in range(3):
        rates[axis] = (bin_count - <float>0.01) / rates[axis] if rates[axis] > 1e-30 else 0
        for i in range(bin_count):
            clear_box(&bins.boxes[axis][i])
            bins.counts[axis][i] = 0
    rates[3] = 0
    cdef Float4 rate = load_float4(rates)
    cdef Aabb box
    for i in range(count):
        store_truncated(at, (doubled_centers(boxes + i * stride) - least) * rate)
        copy_box(&box, boxes + i * stride)
        for axis in range(3):
            join_boxes(&bins.boxes[axis][at[axis]], &bins.boxes[axis][at[axis]], &box)
            bins.counts[axis][at[axis]] += 1


cdef inline Floats leaf_work(Floats count, float per_leaf) noexcept nogil:
    """The number of leaves that `count` primitives fill. A leaf costs the same, full or not."""
    return -round_down(count * (-1 / per_leaf))


cdef inline void find_split(
    Split* split, Bins* bins, const Aabb* boxes, int count, int stride, int per_leaf
) noexcept nogil:
    """Find the split of least SAH cost, by binning (Wald 2007).

    It looks at `count` boxes that lie `stride` apart.
    """
    cdef int bin_count = MAX_BINS if count >= 256 else 16 if count >= 48 else 8
    cdef float[4] starts, rates
    cdef float best = INF, least
    cdef int axis, i, block, seen
    cdef Floats before, costs
    cdef Aabb rising, falling
    fill_bins(bins, bin_count, boxes, count, stride, starts, rates)
    split.axis = -1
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
        for block in range(ceil_div(bin_count, LANES)):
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
                split.axis = axis
                split.bin = i + lowest(bits(costs == least))
                split.start = starts[axis]
                split.rate = rates[axis]
                copy_box(&split.left, &bins.before[split.bin])
                copy_box(&split.right, &bins.after[split.bin])


cdef inline int move_left_if(Aabb* boxes, int index, int left_count, bint left) noexcept nogil:
    """One branch-free step of a partition. Returns the new count on the left."""
    cdef Aabb moved
    copy_box(&moved, boxes + index)
    copy_box(boxes + index, boxes + left_count)
    copy_box(boxes + left_count, &moved)
    return left_count + left


cdef inline int partition(const Split* split, Aabb* boxes, int count) noexcept nogil:
    """Move the boxes on the split's left side to the front, and return their number."""
    cdef int i, left_count = 0, axis = split.axis
    cdef float start = split.start, rate = split.rate, limit = split.bin
    for i in range(count):
        left_count = move_left_if(
            boxes, i, left_count, (doubled_center(boxes + i, axis) - start) * rate < limit
        )
    return left_count
