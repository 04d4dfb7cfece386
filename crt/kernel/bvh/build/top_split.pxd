"""Sorts boxes into buckets, each of which a thread can build on its own and within its cache.

A small tree of planes, built from a sample of the boxes, does the work of the BVH's top levels in
one pass.
"""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.build.aabb cimport Aabb, box_id, doubled_center, enclose, half_area
from crt.kernel.bvh.build.sah cimport Bins, Split, find_split, partition
from crt.kernel.util.math cimport INF, ceil_div

cdef enum:
    BUCKET_SAMPLES = 48  # the most samples that stand for one bucket
    MAX_TOP_DEPTH = 24
    CLASSIFIED_AT_ONCE = 256
    # These buckets come before those that the planes make.
    SKIPPED = 0  # the empty boxes of quadrics
    OVERSIZED = 1  # boxes that would bloat the bucket that their centre falls in
    SPECIAL_BUCKETS = 2


cdef struct TopSplit:
    # A box goes on to `next`, or the entry after it if its doubled centre is past `threshold`.
    # An entry that leads to itself ends the search.
    float threshold
    int axis, next
    int bucket, bucket_count
    float largest_area


cdef struct TopSplitBuilder:
    TopSplit* top_splits
    int split_count, bucket_count
    Bins bins


cdef inline float largest_area(const Aabb* samples, int count) noexcept nogil:
    """The area past which a box is oversized for the bucket of these samples.

    Where shapes overlap heavily, each is about as large as its bucket, and belongs there.
    """
    cdef Aabb box
    cdef float total = 0
    cdef int i
    enclose(&box, samples, count)
    for i in range(count):
        total += half_area(samples + i)
    return max(half_area(&box) / 2, 4 * total / max(count, 1))


cdef inline void build_top_splits(
    TopSplitBuilder* builder, int index, Aabb* samples, int count, int depth
) noexcept nogil:
    """Fill entry `index` of the tree of planes, and all beneath it, from a range of samples."""
    cdef TopSplit* top = builder.top_splits + index
    cdef Split split
    split.axis = -1
    if count > BUCKET_SAMPLES and depth < MAX_TOP_DEPTH:
        find_split(&split, &builder.bins, samples, count, 1, 1)
    if split.axis < 0:
        top[0] = TopSplit(INF, 0, index, builder.bucket_count, 1, largest_area(samples, count))
        if depth < MAX_TOP_DEPTH:  # If there are many samples, they all have the same centre.
            top.bucket_count = max(<int>ceil_div(count, BUCKET_SAMPLES), 1)
        builder.bucket_count += top.bucket_count
        return
    cdef int left_count = partition(&split, samples, count)
    cdef float threshold = split.start + split.bin / split.rate
    top[0] = TopSplit(threshold, split.axis, builder.split_count, 0, 0, 0)
    builder.split_count += 2
    build_top_splits(builder, top.next, samples, left_count, depth + 1)
    build_top_splits(builder, top.next + 1, samples + left_count, count - left_count, depth + 1)


cdef inline void classify(
    const TopSplit* top_splits, const Aabb* boxes, int count, uint32_t* buckets
) noexcept nogil:
    """Find the bucket of up to CLASSIFIED_AT_ONCE boxes.

    All boxes descend one level at a time, so that their loads overlap.
    """
    cdef int[CLASSIFIED_AT_ONCE] at
    cdef const TopSplit* top
    cdef int i, moved = True
    for i in range(count):
        at[i] = 0
    while moved:
        moved = False
        for i in range(count):
            top = top_splits + at[i]
            moved |= at[i] ^ top.next
            at[i] = top.next + (doubled_center(boxes + i, top.axis) > top.threshold)
    for i in range(count):
        top = top_splits + at[i]
        if boxes[i].low[0] == INF:
            buckets[i] = SKIPPED
        elif half_area(boxes + i) > top.largest_area:
            buckets[i] = OVERSIZED
        elif top.bucket_count == 1:
            buckets[i] = top.bucket
        else:
            buckets[i] = top.bucket + box_id(boxes + i) % top.bucket_count
