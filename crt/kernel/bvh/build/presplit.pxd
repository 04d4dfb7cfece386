"""Splits long, thin, slanted primitives into fragments before the build (early split clipping).

Such a primitive's box is nearly all empty. Each fragment gets a small box of its own, and refers to
the whole primitive, which may thus lie in several leaves. All its copies give a ray the same `t`,
bit for bit, so a search that counts crossings can tell repeats by `t` and id.
"""
from libc.math cimport fabs
from libc.stdint cimport uint32_t, uint64_t

from crt.kernel.bvh.build.aabb cimport Aabb, box_magnitude
from crt.kernel.bvh.build.leaves cimport set_corners
from crt.kernel.geometry.dispatch cimport fragment_bounds, primitive_spine
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray, Spine, array_of
from crt.kernel.sampling.sobol cimport SEED_STEP
from crt.kernel.util.math cimport INF, ROUNDING
from crt.kernel.util.points cimport higher, lower, widen
from crt.simd.lanes cimport sqrt
from crt.simd.vector cimport Vector, negate, subtract, vector

cdef enum:
    SURVEY_SIZE = 512  # samples of a scene, besides those that each array gets in any case
    LEAST_SAMPLES = 8
    MAX_FRAGMENTS = 1024  # of one primitive
    # These were tuned on the network, foliage and interior benchmarks.
    FRAGMENT_WIDTHS = 4  # a fragment is at least about this many times as long as wide
    FINEST_FRAGMENTS = 128  # across the box around all thin primitives
    SPARE_FRAGMENTS = 1000000
    WASTED_BOXES = 2  # that a line must meet in vain, on average, for splitting to pay


cdef inline double spine_size(const Spine* spine) noexcept nogil:
    """The root of the `half_area` of the spine's box. It is 0 for one that runs along an axis."""
    cdef Vector step = subtract(spine.end, spine.start)
    return sqrt(fabs(step.x * step.y) + fabs(step.y * step.z) + fabs(step.z * step.x))


cdef inline int fragment_count(const Spine* spine, double fragment_size) noexcept nogil:
    cdef double least = <double>FRAGMENT_WIDTHS * spine.width
    cdef double fragments = spine_size(spine) / max(fragment_size, least)
    return <int>min(fragments, <double>MAX_FRAGMENTS) if fragments >= 2 else 1


cdef inline double fragment_budget(const Bvh* bvh) noexcept nogil:
    """About how many boxes splitting may add, which bounds its time and memory."""
    return <double>SPARE_FRAGMENTS + bvh.count


cdef inline uint32_t jittered(uint32_t sample, uint32_t count, uint32_t samples) noexcept nogil:
    """One of `samples` rows spread over `count`. Even steps could line up with a lattice's rows."""
    return <uint64_t>sample * count // samples + ((sample * SEED_STEP) >> 8) % (count // samples)


cdef inline double choose_fragment_size(const Bvh* bvh) noexcept nogil:
    """The `spine_size` for fragments, or 0 if a sample shows that splitting will not pay."""
    cdef Vector low = vector(<double>INF, <double>INF, <double>INF), high = negate(low)
    cdef const PrimitiveArray* array
    cdef double size, weight, total_size = 0, wasted_area = 0
    cdef uint32_t samples, i
    cdef int index, fragments
    cdef Spine spine
    for index in range(bvh.array_count):
        array = bvh.arrays + index
        samples = min(array.count, LEAST_SAMPLES + <uint64_t>array.count * SURVEY_SIZE // bvh.count)
        for i in range(samples):
            if not primitive_spine(array, jittered(i, array.count, samples), &spine):
                break
            fragments = fragment_count(&spine, 1e-300)
            if fragments > 1:
                size, weight = spine_size(&spine), <double>array.count / samples
                total_size += weight * size
                wasted_area += weight * size * size * (fragments - 1) / fragments
                low = lower(low, lower(spine.start, spine.end))
                high = higher(high, higher(spine.start, spine.end))
    spine = Spine(low, high, 0)
    size = spine_size(&spine)
    if not wasted_area > <double>WASTED_BOXES * size * size:
        return 0
    return max(size / <double>FINEST_FRAGMENTS, total_size / fragment_budget(bvh))


cdef inline int split_primitive(
    const Bvh* bvh, uint32_t primitive, double fragment_size, Aabb* boxes
) noexcept nogil:
    """Count a primitive's fragments. Unless `boxes` is NULL, replace its box there by theirs."""
    cdef const PrimitiveArray* array = array_of(bvh, primitive)
    cdef Py_ssize_t row = primitive - array.first
    cdef Spine spine
    if not primitive_spine(array, row, &spine):
        return 1
    cdef int i, count = fragment_count(&spine, fragment_size)
    if count == 1 or boxes == NULL:
        return count
    cdef Aabb whole = boxes[0]
    cdef Vector low, high
    # The primitive's rounding error follows from its own coordinates, not from the fragment's.
    cdef double margin = box_magnitude(whole.low, whole.negated_high) * ROUNDING / bvh.scale
    for i in range(count):
        fragment_bounds(array, row, <double>i / count, <double>(i + 1) / count, &low, &high)
        boxes[i] = whole
        set_corners(boxes + i, bvh, widen(low, -margin), widen(high, margin))
    return count
