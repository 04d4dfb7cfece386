"""Brings the user's rays into batches."""
from libc.math cimport fabs
from libc.stdint cimport uint32_t

from crt.kernel.bvh.traverse.batch cimport BATCH_CAPACITY, RayBatch
from crt.kernel.geometry.primitives cimport Bvh, box_middle, box_radius, center_of
from crt.kernel.util.math cimport INF, ROUNDING
from crt.kernel.util.points cimport StridedArray, number_at
from crt.simd.lanes cimport prefetch
from crt.simd.vector cimport Vector, along, dot, length, scale, subtract, vector

cdef enum:
    FAR = 8  # an origin this many of the BVH's radii away is moved up to it, for precision
    STAGED = 64  # rays converted at once


cdef struct Queries:
    # The user's rays, in world space.
    StridedArray origins, directions, t_min, t_max
    bint guarded


cdef struct QueryBatch:
    RayBatch rays
    # A distance along one of the rays, times `unit` and plus `advance`, is the user's t.
    float unit[BATCH_CAPACITY]
    float advance[BATCH_CAPACITY]
    uint32_t places[BATCH_CAPACITY]  # room to list the user's rays that it is to hold
    # For segments.pxd: where each ray ends, 1 while it needs tracing, and its hit so far.
    float end[BATCH_CAPACITY]
    float pending[BATCH_CAPACITY]
    float kept[3][BATCH_CAPACITY]


cdef inline void stage_numbers(
    double* rows, const StridedArray* strided, int width, const uint32_t* rays, int count,
    int ahead,
) noexcept nogil:
    """Copy `width` numbers of each listed ray into rows of STAGED, and fetch those `ahead`."""
    cdef StridedArray source = strided[0]
    cdef Py_ssize_t i, row_bytes = source.step * (8 if source.wide else 4)
    cdef int column
    if source.step == 0:
        for column in range(width):
            for i in range(count):
                rows[column * STAGED + i] = number_at(&source, 0, column)
        return
    for i in range(count):
        prefetch(<const char*>source.data + rays[i + ahead] * row_bytes)
        for column in range(width):
            rows[column * STAGED + i] = number_at(&source, rays[i], column)


cdef inline bint stage_queries(
    QueryBatch* batch, Py_ssize_t at, const Bvh* bvh, const Queries* queries, const uint32_t* rays,
    int count, int ahead,
) noexcept nogil:
    """Bring rays into the BVH's space, in float64. Returns False if one is not a usable ray.

    The loop has no branches, so that compilers vectorise it.
    """
    cdef double[8][STAGED] given
    stage_numbers(given[0], &queries.origins, 3, rays, count, ahead)
    stage_numbers(given[3], &queries.directions, 3, rays, count, ahead)
    stage_numbers(given[6], &queries.t_min, 1, rays, count, ahead)
    stage_numbers(given[7], &queries.t_max, 1, rays, count, ahead)
    cdef Vector middle = box_middle(bvh), center = center_of(bvh), origin, direction
    cdef double radius = box_radius(bvh), factor = bvh.scale, shrink = 1 / bvh.scale
    cdef double far = FAR * radius if bvh.kinds else INF
    # In units of a shorter direction, float32 could not measure the scene itself.
    cdef double shortest = (radius + 1) * shrink * 1e-37
    cdef double size, rate, front, advance, t_min
    cdef double[STAGED] squares
    cdef Py_ssize_t i
    cdef int usable = 0
    for i in range(count):
        origin = vector(given[0][i], given[1][i], given[2][i])
        direction = vector(given[3][i], given[4][i], given[5][i])
        size = length(direction)
        squares[i] = dot(origin, origin) + size * size if size > shortest else INF
        origin = scale(subtract(origin, center), factor)
        rate = 1 / size
        direction = scale(direction, rate)
        t_min = given[6][i] * size * factor
        front = dot(subtract(middle, origin), direction) - 2 * radius
        advance = max(front, t_min)
        advance = front if front > far else min(advance, 0.0)
        origin = along(origin, direction, advance)
        batch.rays.origin.x[at + i] = origin.x
        batch.rays.origin.y[at + i] = origin.y
        batch.rays.origin.z[at + i] = origin.z
        batch.rays.direction.x[at + i] = direction.x
        batch.rays.direction.y[at + i] = direction.y
        batch.rays.direction.z[at + i] = direction.z
        # A hit's own float32 distance, passed back as t_min, must not find that hit again.
        batch.rays.t_min[at + i] = t_min + min(fabs(t_min), 1e30) * (ROUNDING / 4) - advance
        batch.rays.t[at + i] = given[7][i] * size * factor - advance
        batch.advance[at + i] = advance * rate * shrink
        batch.unit[at + i] = rate * shrink
    for i in range(count):
        usable += squares[i] < 7e60  # Any other ray has a number past 1e30.
    return usable == count
