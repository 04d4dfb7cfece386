"""Deals boxes into buckets that threads can build on their own, each within its cache.

A small tree of planes, made from a sample, does the work of the top levels in one pass.
"""
from libc.stdint cimport uint32_t

from crt.kernel.boxes cimport (
    Bins, Box, Cut, apply_cut, doubled_center, enclose, find_cut, half_area,
)
from crt.kernel.maths cimport INF

cdef enum:
    BUCKET_SAMPLES = 48  # the most samples that stand for one bucket
    DEEPEST_SIEVE = 24
    SIFTED_AT_ONCE = 256
    # Buckets before the sieve's own.
    SKIPPED = 0  # empty boxes
    OVERSIZED = 1  # boxes that would bloat the bucket that their centre falls in
    SPECIAL_BUCKETS = 2


cdef struct Sieve:
    # A box goes on to `next`, or the entry after it if its doubled centre is past `threshold`.
    # An entry that leads to itself ends the search.
    float threshold
    int axis, next
    int bucket
    float largest_area


cdef struct SieveMaker:
    Sieve* sieves
    int sieve_count, bucket_count
    Bins bins


cdef inline void make_sieve(
    SieveMaker* maker, int index, Box* samples, int count, int depth
) noexcept nogil:
    cdef Sieve* sieve = maker.sieves + index
    cdef Cut cut
    cdef Box box
    cut.axis = -1
    if count > BUCKET_SAMPLES and depth < DEEPEST_SIEVE:
        find_cut(&cut, &maker.bins, samples, count, 1, 1)
    if cut.axis < 0:
        enclose(&box, samples, count)
        sieve[0] = Sieve(INF, 0, index, maker.bucket_count, half_area(&box) / 2)
        maker.bucket_count += 1
        return
    cdef int left_count = apply_cut(&cut, samples, count)
    sieve[0] = Sieve(cut.start + cut.bin / cut.rate, cut.axis, maker.sieve_count, 0, 0)
    maker.sieve_count += 2
    make_sieve(maker, sieve.next, samples, left_count, depth + 1)
    make_sieve(maker, sieve.next + 1, samples + left_count, count - left_count, depth + 1)


cdef inline void sift(
    const Sieve* sieves, const Box* boxes, int count, uint32_t* buckets
) noexcept nogil:
    """Find the bucket of up to SIFTED_AT_ONCE boxes, a level at a time so that loads overlap."""
    cdef int[SIFTED_AT_ONCE] at
    cdef const Sieve* sieve
    cdef int i, moved = True
    for i in range(count):
        at[i] = 0
    while moved:
        moved = False
        for i in range(count):
            sieve = sieves + at[i]
            moved |= at[i] ^ sieve.next
            at[i] = sieve.next + (doubled_center(boxes + i, sieve.axis) > sieve.threshold)
    for i in range(count):
        sieve = sieves + at[i]
        if boxes[i].low[0] == INF:
            buckets[i] = SKIPPED
        else:
            buckets[i] = OVERSIZED if half_area(boxes + i) > sieve.largest_area else sieve.bucket
