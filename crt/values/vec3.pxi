# Vec3.
cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport fabs, isfinite, isnan, pow, sqrt

from crt.simd.vector cimport (
    Vector, add, along, cross, dot, multiply, negate, reflect, refract, scale, subtract, vector,
)

import numpy as np

cdef object OMITTED = object(), new_array = np.empty, THREE = 3


cdef inline double power(double base, double exponent) except? -1:
    """Raises where `math.pow` does, so that no NaN slips into a picture."""
    cdef double result = sqrt(base) if exponent == 0.5 else pow(base, exponent)
    if isfinite(result) or not (isfinite(base) and isfinite(exponent)):
        return result
    if isnan(result):
        raise ValueError(f"the negative component {base} has no real power {exponent}")
    if base == 0:
        raise ZeroDivisionError("a zero component has no negative power")
    raise OverflowError(f"{base} ** {exponent} is too large")


cdef object as_array(Vector v):
    array = new_array(THREE)
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    (<Vector*>view.buf)[0] = v
    PyBuffer_Release(&view)
    return array


cdef inline bint with_array(object left, object right, Vector* a, Vector* b) except -1:
    """Read a Vec3 and three floats in an array, which NumPy is slow to handle."""
    cdef Vector numbers
    if not (type(left) is Vec3 and type(right) is ARRAY and read_float_array(right, &numbers)):
        return False
    a[0], b[0] = (<Vec3>left).value, numbers
    return True


@cython.final
@cython.freelist(16)
cdef class Vec3:
    """Vec3(x=0, y=0, z=0)\n--\n
    Three float64 numbers: a point, a direction or a colour.

    ``Vec3(2)`` fills all three components, and ``Vec3(x=2)`` sets only one. A lone argument may
    also be any three numbers, or a plain colour such as ``material.color``, which gives its linear
    RGB.

    ``+``, ``-``, ``*``, ``/``, ``**`` and ``abs`` work by component. The other side may be a
    vector, a number, a tuple, a list or a plain colour; with a NumPy array, the result is an array.
    A vector compares, hashes, unpacks and indexes like a tuple, and ``np.asarray`` reads it.
    """

    __array_priority__ = -1  # so that a NumPy number times a Vec3 is a Vec3

    def __cinit__(self, first=OMITTED, /, y=OMITTED, z=OMITTED, *, x=OMITTED):
        if first is not OMITTED:
            if x is not OMITTED:
                raise TypeError("Vec3 got two values for x")
            if y is OMITTED and z is OMITTED:
                self.value = broadcast(first, "x")
                return
            self.value.x = named_real(first, "x")
        elif x is not OMITTED:
            self.value.x = named_real(x, "x")
        if y is not OMITTED:
            self.value.y = named_real(y, "y")
        if z is not OMITTED:
            self.value.z = named_real(z, "z")

    @property
    def x(self):
        """The first component, or a colour's red."""
        return self.value.x

    @property
    def y(self):
        """The second component, or a colour's green."""
        return self.value.y

    @property
    def z(self):
        """The third component, or a colour's blue."""
        return self.value.z

    # In these five, the Vec3 may be on either side.

    def __add__(left, right):
        cdef Vector a, b
        if operand(left, &a) and operand(right, &b):
            return wrap(add(a, b))
        return as_array(add(a, b)) if with_array(left, right, &a, &b) else NotImplemented

    def __sub__(left, right):
        cdef Vector a, b
        if operand(left, &a) and operand(right, &b):
            return wrap(subtract(a, b))
        return as_array(subtract(a, b)) if with_array(left, right, &a, &b) else NotImplemented

    def __mul__(left, right):
        cdef Vector a, b
        if operand(left, &a) and operand(right, &b):
            return wrap(multiply(a, b))
        return as_array(multiply(a, b)) if with_array(left, right, &a, &b) else NotImplemented

    def __truediv__(left, right):
        cdef Vector a, b
        if not (operand(left, &a) and operand(right, &b)):
            return NotImplemented
        if b.x == 0 or b.y == 0 or b.z == 0:
            raise ZeroDivisionError("Vec3 division by zero")
        return wrap(vector(a.x / b.x, a.y / b.y, a.z / b.z))

    def __pow__(left, right, modulus):
        cdef Vector a, b
        if not (modulus is None and operand(left, &a) and operand(right, &b)):
            return NotImplemented
        return wrap(vector(power(a.x, b.x), power(a.y, b.y), power(a.z, b.z)))

    def __neg__(self):
        return wrap(negate(self.value))

    def __abs__(self):
        return wrap(vector(fabs(self.value.x), fabs(self.value.y), fabs(self.value.z)))

    def __eq__(self, other):
        cdef Vector a = self.value, b
        if type(other) is Vec3:
            b = (<Vec3>other).value
            return a.x == b.x and a.y == b.y and a.z == b.z
        return components(a) == other if isinstance(other, tuple) else NotImplemented

    def __hash__(self):
        return hash(components(self.value))

    def __len__(self):
        return 3

    def __getitem__(self, index):
        cdef int overflow
        cdef long long i = -1
        if type(index) is int:
            i = PyLong_AsLongLongAndOverflow(index, &overflow)
        if 0 <= i < 3:
            return self.value.x if i == 0 else self.value.y if i == 1 else self.value.z
        return components(self.value)[index]

    def __iter__(self):
        return iter(components(self.value))

    def __array__(self, dtype=None, copy=None):
        return as_array(self.value) if dtype is None else as_array(self.value).astype(dtype)

    def __reduce__(self):
        return Vec3, components(self.value)

    def __repr__(self):
        return f"Vec3{components(self.value)}"

    def dot(self, other):
        """The dot product."""
        return dot(self.value, unwrap(other, "other"))

    def cross(self, other):
        """The right-handed cross product."""
        return wrap(cross(self.value, unwrap(other, "other")))

    def reflect(self, normal):
        """This direction after a mirror with the given unit normal."""
        return wrap(reflect(self.value, unwrap(normal, "normal")))

    def length(self):
        """The Euclidean length."""
        return safe_length(self.value)

    def length_squared(self):
        """The dot product with itself."""
        return dot(self.value, self.value)

    def near_zero(self):
        """Whether every component is smaller than 1e-8 in size."""
        return fabs(self.value.x) < 1e-8 and fabs(self.value.y) < 1e-8 and fabs(self.value.z) < 1e-8

    def normalized(self):
        """The unit vector in this direction. The zero vector has none, and raises ValueError."""
        cdef double size = safe_length(self.value)
        if size == 0:
            raise ValueError("the zero vector has no direction to normalize")
        return wrap(divided(self.value, size))

    def lerp(self, other, t):
        """The blend ``(1 - t) * self + t * other``. `t` may lie outside 0 to 1."""
        cdef Vector end = (<Vec3>other).value if type(other) is Vec3 else broadcast(other, "other")
        cdef double share = named_real(t, "t")
        return wrap(along(scale(self.value, 1 - share), end, share))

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
