"""The support function of a scene: how far its primitives reach in a direction."""
from libc.stdint cimport uint32_t, uint64_t

from crt.kernel.geometry.clipped cimport uncut_support
from crt.kernel.geometry.cone cimport segment_of
from crt.kernel.geometry.dispatch cimport primitive_support
from crt.kernel.geometry.instance cimport carry_direction
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray, array_of
from crt.kernel.records cimport CLIPPED, SPHERE, PrimitiveKind
from crt.kernel.util.math cimport INF
from crt.simd.vector cimport Vector

cdef enum:
    # Past this many instanced primitives, an instance counts as its prototype's bounds.
    MAX_EXACT_SUPPORT = 5000000


cdef inline double array_support(
    PrimitiveKind kind, const PrimitiveArray* array, Py_ssize_t start, Py_ssize_t stop,
    Vector toward,
) noexcept nogil:
    cdef double most = -INF
    cdef Py_ssize_t row
    for row in range(start, stop):
        # A clipped primitive's support takes a search, which most of them can be spared.
        if kind == CLIPPED and uncut_support(array, segment_of(array, row), toward) <= most:
            continue
        most = max(most, primitive_support(kind, array, row, toward))
    return most


cdef inline double support(
    const Bvh* bvh, uint32_t first, uint32_t end, Vector toward
) noexcept nogil:
    """The greatest `toward . p` over a range of ids, in world space. Planes do not count."""
    cdef const PrimitiveArray* array = array_of(bvh, first)
    cdef double most = -INF, shift
    cdef Py_ssize_t row, start, stop
    cdef Vector inner
    while array.first < end:
        start = max(first, array.first) - array.first
        stop = min(end - array.first, array.count)
        if array.prototype and <uint64_t>array.count * array.prototype.count <= MAX_EXACT_SUPPORT:
            for row in range(start, stop):
                inner = toward
                shift = carry_direction(array, row, &inner)
                most = max(most, shift + support(array.prototype, 0, array.prototype.count, inner))
        elif array.kind == SPHERE:  # A constant kind gives the commonest case a loop of its own.
            most = max(most, array_support(SPHERE, array, start, stop, toward))
        else:
            most = max(most, array_support(array.kind, array, start, stop, toward))
        array += 1
    return most
