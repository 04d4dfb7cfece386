# Ray, and the Hit where one meets a surface.
cimport cython
from libc.math cimport isfinite

from crt.simd.vector cimport Vector, along

import operator

import numpy as np


@cython.final
@cython.freelist(16)
cdef class Ray:
    """Ray(origin, direction)\n--\n
    The points ``origin + t * direction``. The direction keeps its length, and is the unit of `t`.
    """

    cdef Vector start, step

    def __cinit__(self, origin, direction):
        self.start = unwrap_finite(origin, "origin")
        self.step = unwrap_finite(direction, "direction")
        if largest(self.step) == 0:
            raise ValueError("direction must not be zero")

    @property
    def origin(self):
        """Where the ray starts."""
        return wrap(self.start)

    @property
    def direction(self):
        """The direction as it was given, which need not be unit length."""
        return wrap(self.step)

    def at(self, t):
        """The point ``origin + t * direction``."""
        return wrap(along(self.start, self.step, named_real(t, "t")))

    def __eq__(self, other):
        return self.__reduce__() == other.__reduce__() if type(other) is Ray else NotImplemented

    def __hash__(self):
        return hash(self.__reduce__())

    def __reduce__(self):
        return Ray, (self.origin, self.direction)

    def __repr__(self):
        return f"Ray({self.origin}, {self.direction})"


cdef inline Vector unwrap_any_size(object given, str name) except *:
    """Three finite numbers. A ray that grazes a plane may meet it beyond the usual 1e30."""
    cdef Vector v = unwrap(given, name)
    if not (isfinite(v.x) and isfinite(v.y) and isfinite(v.z)):
        raise ValueError(f"{name} must be finite, not {wrap(v)}")
    return v


cdef int named_id(object given, str name) except? -1:
    try:
        return operator.index(given)
    except (TypeError, OverflowError):
        raise TypeError(f"{name} must be a 32-bit whole number, not {given!r:.80}") from None


cdef object NO_ID = 0
cdef object NO_UV = (0.0, 0.0)


@cython.final
@cython.freelist(16)
cdef class Hit:
    """Hit(t, point, normal, front_face=True, material=None, object_id=0, instance_id=0, \
primitive_id=0, uv=(0, 0))\n--\n
    Where a ray met a surface. A shape of your own can make one, which keeps what it is given.

    Attributes
    ----------
    t : float
        The distance along the ray, in units of its direction.
    point : Vec3
        The point on the surface, which is ``ray.at(t)`` but for rounding.
    normal : Vec3
        The geometric normal. It is unit length and faces the ray.
    front_face : bool
        Whether the ray met the outside of the surface.
    material : Material
        The material that the shape carries, which may be of your own class.
    object_id, instance_id, primitive_id : int
        The place in the scene's list, the row in `Instances`, and the row in the shape, such as
        the face of a `Box`. Each is 0 where it does not apply.
    uv : (float, float)
        The same as `Hits.uv`.
    """

    cdef readonly double t
    cdef Vector position, facing
    cdef double u, v
    cdef readonly object material
    cdef readonly int object_id, instance_id, primitive_id
    cdef readonly bint front_face
    cdef bint filled

    def __init__(
        self, t, point, normal, front_face=True, material=None,
        object_id=NO_ID, instance_id=NO_ID, primitive_id=NO_ID, uv=NO_UV,
    ):
        if self.filled:
            raise AttributeError("Hit is immutable")
        self.t = not_nan(t, "t")
        self.position = unwrap_any_size(point, "point")
        self.facing = unwrap_any_size(normal, "normal")
        if type(front_face) is not bool and not isinstance(front_face, (int, np.bool_, np.integer)):
            raise TypeError(f"front_face must be True or False, not {front_face!r:.80}")
        self.front_face = front_face
        self.material = material
        if object_id is not NO_ID:
            self.object_id = named_id(object_id, "object_id")
        if instance_id is not NO_ID:
            self.instance_id = named_id(instance_id, "instance_id")
        if primitive_id is not NO_ID:
            self.primitive_id = named_id(primitive_id, "primitive_id")
        if uv is not NO_UV:
            try:
                u, v = uv
            except (TypeError, ValueError):
                raise TypeError(f"uv must be two numbers, not {uv!r:.80}") from None
            self.u, self.v = not_nan(u, "each of uv"), not_nan(v, "each of uv")
        self.filled = True

    @property
    def point(self):
        return wrap(self.position)

    @property
    def normal(self):
        return wrap(self.facing)

    @property
    def uv(self):
        return self.u, self.v

    def __reduce__(self):
        return Hit, (
            self.t, self.point, self.normal, self.front_face, self.material,
            self.object_id, self.instance_id, self.primitive_id, self.uv,
        )

    def __repr__(self):
        return (
            f"Hit(t={self.t}, point={self.point}, normal={self.normal}, "
            f"front_face={self.front_face}, object_id={self.object_id})"
        )
