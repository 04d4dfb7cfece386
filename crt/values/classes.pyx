"""The values of a ray-tracing course, in float64. Their arithmetic is the pixel loop's own."""
cimport cython
from libc.math cimport INFINITY, fabs, isfinite, isnan

from crt.values.vector cimport (
    Vector, add, along, cross, cross_sphere, dot, length, multiply, negate, reflect, refract,
    scale, subtract, vector,
)

import numpy as np

LARGEST = 1e30  # of any coordinate or size, so that distances fit in float32

cdef object style_sphere = None
cdef object move_sphere = None


def connect_spheres(style, move):
    """Let the layer that knows materials and shapes serve `Sphere`, which does not.

    `style(material, color)` checks both and gives the material to use. `move(sphere, matrix)`
    is `Sphere.transformed`.
    """
    global style_sphere, move_sphere
    style_sphere = style
    move_sphere = move


cdef Vec3 wrap(Vector value):
    cdef Vec3 result = Vec3.__new__(Vec3)
    result.value = value
    return result


cdef double real(object given) except? -1:
    """NumPy would drop an imaginary part or a mask, with only a warning."""
    if type(given) is not float and isinstance(given, (np.complexfloating, np.ndarray)):
        if np.iscomplexobj(given) or isinstance(given, np.ma.MaskedArray):
            raise TypeError
    return given


cdef Vector unwrap(object given, str name) except *:
    if type(given) is Vec3:
        return (<Vec3>given).value
    cdef double x, y, z
    try:
        if isinstance(given, (bytes, set, dict)):
            raise TypeError
        a, b, c = given
        x, y, z = real(a), real(b), real(c)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} must be three numbers, such as (0, 1, 0), not {given!r:.80}") from None
    return vector(x, y, z)


cdef double largest(Vector v) noexcept:
    return max(fabs(v.x), fabs(v.y), fabs(v.z))


cdef Vector unwrap_finite(object given, str name) except *:
    cdef Vector v = unwrap(given, name)
    if not (isfinite(v.x + v.y + v.z) and largest(v) <= 1e30):
        raise ValueError(f"{name} must be finite and within ±1e30, not {wrap(v)}")
    return v


cdef Vector divided(Vector v, double by) noexcept:
    return vector(v.x / by, v.y / by, v.z / by)


cdef double safe_length(Vector v) noexcept:
    """Also where the squares would overflow or vanish."""
    cdef double size = length(v), unit = largest(v)
    if 1e-150 < size < 1e150 or unit == 0 or not isfinite(unit):
        return size
    return unit * length(divided(v, unit))


cdef bint operand(object given, Vector* value) except -1:
    """Read the other side of an operator: a number stands for all three components."""
    cdef double number
    if type(given) is Vec3:
        value[0] = (<Vec3>given).value
    elif isinstance(given, (float, int)) or isinstance(given, (np.integer, np.floating)):
        number = given
        value[0] = vector(number, number, number)
    elif isinstance(given, (tuple, list)):
        value[0] = unwrap(given, "the other side")
    else:
        return False
    return True


cdef Vec3 quotient(Vector a, Vector b):
    if b.x == 0 or b.y == 0 or b.z == 0:
        raise ZeroDivisionError("Vec3 division by zero")
    return wrap(vector(a.x / b.x, a.y / b.y, a.z / b.z))


def as_vec3(name, given):
    """Any three finite numbers as a `Vec3`; errors call them `name`."""
    return wrap(unwrap_finite(given, name))


@cython.final
cdef class Vec3:
    """Three float64 numbers: a point, a direction or a colour.

    ``+``, ``-``, ``*`` and ``/`` work componentwise, with another vector or with a number.
    It compares, hashes, unpacks and indexes like a tuple, and ``np.asarray`` reads it.
    """

    __array_priority__ = -1  # so that a NumPy number times a Vec3 is a Vec3

    def __cinit__(self, double x=0, double y=0, double z=0):
        self.value = vector(x, y, z)

    @property
    def x(self):
        return self.value.x

    @property
    def y(self):
        return self.value.y

    @property
    def z(self):
        return self.value.z

    def __add__(self, other):
        cdef Vector v
        return wrap(add(self.value, v)) if operand(other, &v) else NotImplemented

    def __radd__(self, other):
        cdef Vector v
        return wrap(add(v, self.value)) if operand(other, &v) else NotImplemented

    def __sub__(self, other):
        cdef Vector v
        return wrap(subtract(self.value, v)) if operand(other, &v) else NotImplemented

    def __rsub__(self, other):
        cdef Vector v
        return wrap(subtract(v, self.value)) if operand(other, &v) else NotImplemented

    def __mul__(self, other):
        cdef Vector v
        return wrap(multiply(self.value, v)) if operand(other, &v) else NotImplemented

    def __rmul__(self, other):
        cdef Vector v
        return wrap(multiply(v, self.value)) if operand(other, &v) else NotImplemented

    def __truediv__(self, other):
        cdef Vector v
        return quotient(self.value, v) if operand(other, &v) else NotImplemented

    def __rtruediv__(self, other):
        cdef Vector v
        return quotient(v, self.value) if operand(other, &v) else NotImplemented

    def __neg__(self):
        return wrap(negate(self.value))

    def __eq__(self, other):
        if type(other) is Vec3 or isinstance(other, tuple):
            return self.parts() == tuple(other)
        return NotImplemented

    def __hash__(self):
        return hash(self.parts())

    def __len__(self):
        return 3

    def __getitem__(self, index):
        return self.parts()[index]

    def __iter__(self):
        return iter(self.parts())

    def __array__(self, dtype=None, copy=None):
        return np.array(self.parts(), dtype)

    def __reduce__(self):
        return Vec3, self.parts()

    def __repr__(self):
        return f"Vec3{self.parts()}"

    def dot(self, other):
        """The dot product."""
        return dot(self.value, unwrap(other, "other"))

    def cross(self, other):
        """The right-handed cross product."""
        return wrap(cross(self.value, unwrap(other, "other")))

    def length(self):
        """The Euclidean length."""
        return safe_length(self.value)

    def normalized(self):
        """The unit vector in this direction. The zero vector has none: a ValueError."""
        cdef double size = safe_length(self.value)
        if size == 0:
            raise ValueError("the zero vector has no direction to normalize")
        return wrap(divided(self.value, size))

    def reflect(self, normal):
        """This direction after a mirror with the given unit normal."""
        return wrap(reflect(self.value, unwrap(normal, "normal")))

    def refract(self, normal, double eta_ratio):
        """This direction after refraction, or None past the critical angle.

        `normal` is a unit vector that faces the ray. `eta_ratio` is the index of the side that
        the ray leaves over that of the side it enters. The length is kept.
        """
        cdef double size = safe_length(self.value)
        if size == 0:
            raise ValueError("the zero vector has no direction to refract")
        cdef Vector bent = refract(divided(self.value, size), unwrap(normal, "normal"), eta_ratio)
        return None if isnan(bent.x) else wrap(scale(bent, size))

    cdef tuple parts(self):
        return self.value.x, self.value.y, self.value.z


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

    def at(self, double t):
        """The point ``origin + t * direction``."""
        return wrap(along(self.start, self.step, t))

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


NEGATIVE_RADIUS = "for hollow glass, put Glass(ior=1/1.5) on a smaller sphere inside Glass(ior=1.5)"


@cython.final
cdef class Sphere:
    """One sphere: a shape for scenes, and an exact float64 `hit` of its own.

    `color` replaces the material's colour. Use `Spheres` for arrays of them.
    """

    cdef Vector middle
    cdef readonly double radius
    cdef readonly object material

    def __cinit__(self, center, radius, material=None, *, color=None):
        self.middle = unwrap_finite(center, "center")
        try:
            self.radius = real(radius)
        except (TypeError, OverflowError):
            raise TypeError(f"radius must be one number, not {radius!r:.80}") from None
        if not 0 <= self.radius <= 1e30:
            advice = f"; {NEGATIVE_RADIUS}" if self.radius < 0 else ""
            raise ValueError(f"radius must be from 0 to 1e30, not {self.radius}{advice}")
        self.material = style_sphere(material, color)

    @property
    def center(self):
        return wrap(self.middle)

    @property
    def bounds(self):
        """The lowest and the highest corner of the box around it, as a (2, 3) array."""
        return np.add.outer((-self.radius, self.radius), self.center)

    def hit(self, Ray ray not None, double t_min=0.001, double t_max=INFINITY):
        """The near crossing if ``t_min < t < t_max``, else the far one, else None."""
        cdef double size = safe_length(ray.step), enter, leave
        cdef Vector direction = divided(ray.step, size)
        cdef Vector to_center = subtract(self.middle, ray.start)
        if isnan(t_min) or isnan(t_max):
            raise ValueError("t_min and t_max must not be NaN")
        cross_sphere(to_center, direction, self.radius, &enter, &leave)
        cdef bint front = t_min < enter / size
        cdef double distance = enter if front else leave, t = distance / size
        if not (t_min < t < t_max and self.radius > 0):
            return None
        cdef Vector inward = along(to_center, direction, -distance)
        cdef double depth = safe_length(inward)
        inward = divided(inward, depth) if depth > 0 else direction
        cdef Hit hit = Hit.__new__(Hit)
        hit.t = t
        hit.point = wrap(along(ray.start, ray.step, t))
        hit.normal = wrap(negate(inward) if front else inward)
        hit.front_face = front
        hit.material = self.material
        return hit

    def transformed(self, matrix):
        """A copy moved by a (4, 4) affine matrix; an ellipsoid, if the matrix stretches."""
        return move_sphere(self, matrix)

    def __reduce__(self):
        return Sphere, (self.center, self.radius, self.material)

    def __repr__(self):
        return f"Sphere({self.center}, {self.radius}, {self.material!r})"


def sphere_rows(list spheres):
    """The centres and radii of many spheres, as contiguous (N, 3) and (N,) arrays."""
    cdef Py_ssize_t i, count = len(spheres)
    cdef Sphere sphere
    block = bytearray(count * 4 * sizeof(double))
    cdef double* numbers = <double*><char*>block
    for i in range(count):
        sphere = spheres[i]
        (<Vector*>numbers)[i] = sphere.middle
        numbers[3 * count + i] = sphere.radius
    rows = np.frombuffer(block)
    return rows[:3 * count].reshape(count, 3), rows[3 * count:]
