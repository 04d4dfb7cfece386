# Vec3, and reading users' numbers and vectors.
cimport cython
from libc.math cimport fabs, isfinite, isnan

from crt.simd.vector cimport (
    Vector, add, cross, dot, length, multiply, negate, reflect, refract, scale, subtract, vector,
)

import numpy as np

LARGEST = 1e30  # of any coordinate or size, so that distances fit in float32
cdef object ZERO = 0


cdef Vec3 wrap(Vector value):
    cdef Vec3 result = Vec3.__new__(Vec3)
    result.value = value
    return result


cdef double real(object given) except? -1:
    """NumPy would drop an imaginary part or a mask, with only a warning."""
    if type(given) is float or type(given) is int:
        return given
    if isinstance(given, (np.complexfloating, np.ndarray)):
        if np.iscomplexobj(given) or isinstance(given, np.ma.MaskedArray):
            raise TypeError
    return given


cdef double named_real(object given, str name) except? -1:
    if type(given) is float:  # before the `try`, which is slow to enter
        return given
    try:
        return real(given)
    except (TypeError, OverflowError):
        raise TypeError(f"{name} must be one number, not {given!r:.80}") from None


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

    def __cinit__(self, x=0, y=0, z=0):
        if x is not ZERO or y is not ZERO or z is not ZERO:  # spares `wrap` the checks
            self.value = vector(named_real(x, "x"), named_real(y, "y"), named_real(z, "z"))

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

    def refract(self, normal, eta_ratio):
        """This direction after refraction, or None past the critical angle.

        `normal` is a unit vector that faces the ray. `eta_ratio` is the index of the side that
        the ray leaves over that of the side it enters. The length is kept.
        """
        cdef double size = safe_length(self.value)
        if size == 0:
            raise ValueError("the zero vector has no direction to refract")
        cdef Vector bent = refract(
            divided(self.value, size), unwrap(normal, "normal"), named_real(eta_ratio, "eta_ratio")
        )
        return None if isnan(bent.x) else wrap(scale(bent, size))

    cdef tuple parts(self):
        return self.value.x, self.value.y, self.value.z
