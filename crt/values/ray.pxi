# Ray, and the Hit where one meets a surface.
cimport cython

from crt.simd.vector cimport Vector, along


@cython.final
cdef class Ray:
    """The points ``origin + t * direction``. `t` is in units of the direction, kept as given."""

    cdef Vector start, step

    def __cinit__(self, origin, direction):
        self.start = unwrap_finite(origin, "origin")
        self.step = unwrap_finite(direction, "direction")
        if largest(self.step) == 0:
            raise ValueError("direction must not be zero")

    @property
    def origin(self):
        return wrap(self.start)

    @property
    def direction(self):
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


@cython.final
cdef class Hit:
    """Where a ray met a surface.

    `normal` is unit length and faces the ray; `front_face` says whether that is the outside.
    `t` is in units of the ray's direction. The ids are those of `Scene.cast`.
    """

    cdef readonly double t
    cdef readonly Vec3 point, normal
    cdef readonly bint front_face
    cdef readonly object material
    cdef readonly int object_id, instance_id, primitive_id

    def __init__(
        self, double t, Vec3 point, Vec3 normal, bint front_face, material=None,
        int object_id=0, int instance_id=0, int primitive_id=0,
    ):
        if self.point is not None:
            raise AttributeError("Hit is immutable")
        self.t = t
        self.point = point
        self.normal = normal
        self.front_face = front_face
        self.material = material
        self.object_id = object_id
        self.instance_id = instance_id
        self.primitive_id = primitive_id

    def __reduce__(self):
        return Hit, (
            self.t, self.point, self.normal, self.front_face, self.material,
            self.object_id, self.instance_id, self.primitive_id,
        )

    def __repr__(self):
        return (
            f"Hit(t={self.t}, point={self.point}, normal={self.normal}, "
            f"front_face={self.front_face}, object_id={self.object_id})"
        )
