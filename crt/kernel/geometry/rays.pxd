"""Rays in lanes, as the intersection tests take them.

Each test returns the distance to the first hit past `t_min`, or infinity for a miss. It is written
once, and serves both one ray against a leaf's primitives and many rays against one primitive.

A guarded ray ignores any surface that lies within `origin_epsilon` of its origin. Unlike a minimum
distance, this also works for a ray that leaves a surface at a grazing angle.
"""
from crt.kernel.util.math cimport INF
from crt.simd.lanes cimport Floats, Mask, select, splat
from crt.simd.vector cimport Vectors


cdef struct Rays:
    Vectors origin, direction  # the direction is unit length
    Floats t_min, origin_epsilon
    bint guarded


cdef inline Floats first_crossing(const Rays* rays, Floats enter, Floats leave) noexcept nogil:
    """The first of a convex primitive's two crossings that lies past `t_min`."""
    return select(
        enter > rays.t_min, enter, select(leave > rays.t_min, leave, splat(INF))
    )


cdef inline Floats guard_crossing(
    const Rays* rays, Floats enter, Floats leave, Mask on_surface
) noexcept nogil:
    """As `first_crossing`, for guarded rays.

    A ray that starts on the surface of a convex primitive can only hit its far side, by heading in.
    """
    cdef Floats far_side = select(enter + leave > rays.t_min * 2, leave, splat(INF))
    return select(on_surface, far_side, first_crossing(rays, enter, leave))


cdef inline void drop_own_crossing(
    const Rays* rays, Floats* enter, Floats* leave, Mask on_surface
) noexcept nogil:
    """The rule of `guard_crossing`, applied by moving the crossings to minus infinity."""
    leave[0] = select(on_surface & (enter[0] + leave[0] <= rays.t_min * 2), splat(-INF), leave[0])
    enter[0] = select(on_surface, splat(-INF), enter[0])
