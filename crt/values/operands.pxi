# Reads users' numbers and vectors. Each reader tries the common types first, as they are hot.
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.long cimport PyLong_AsDouble, PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.math cimport fabs, isfinite, isnan
from libc.string cimport memcpy

from crt.simd.vector cimport Vector, length, vector

import numpy as np

cdef extern from "Python.h":
    object allocate "_PyObject_New"(PyTypeObject* kind)
    Py_ssize_t reference_count "Py_REFCNT"(PyObject* given)
    double PyFloat_AsDouble(PyObject* number) except? -1
    Py_ssize_t PyTuple_Size(object items)
    PyObject* PyTuple_GetItem(object items, Py_ssize_t index)

LARGEST = 1e30  # of any coordinate or size, so that distances fit in float32
cdef object ARRAY = np.ndarray, FLOAT64 = np.float64, FLOAT32 = np.float32
cdef object FLOAT64_DTYPE = np.dtype(np.float64)
cdef object FLOAT32_DTYPE = np.dtype(np.float32)
cdef tuple NUMBERS = (float, int, np.floating, np.integer)
cdef tuple MAYBE_UNREAL = (np.complexfloating, np.ndarray)
cdef tuple NOT_TRIPLES = (bytes, set, dict)


cdef extern from *:
    """
    #ifdef Py_GIL_DISABLED
    #define CRT_HAS_GIL 0
    #else
    #define CRT_HAS_GIL 1
    /* From 3.14 these are function calls in the stable ABI, but both fields are part of it. */
    #undef Py_TYPE
    #undef Py_REFCNT
    #define Py_TYPE(given) (((PyObject*)(given))->ob_type)
    #define Py_REFCNT(given) (((PyObject*)(given))->ob_refcnt)
    #endif
    """
    const bint HAS_GIL "CRT_HAS_GIL"

# Most results die at once. So the latest are kept here, and one that nothing else refers to is used
# again, as `zip` does with its tuple. That is quicker than the free list, which serves `Vec3(...)`.
cdef enum:
    POOL_SIZE = 32
cdef PyObject* pool[POOL_SIZE]
cdef unsigned int pool_turn = 0


cdef inline Vec3 wrap(Vector value):
    """A `Vec3` that nothing else holds. This skips the constructor's argument parsing."""
    global pool_turn
    cdef Vec3 result
    cdef PyObject** slot = NULL
    if HAS_GIL:
        pool_turn += 1
        slot = &pool[pool_turn % POOL_SIZE]
    if HAS_GIL and slot[0] != NULL and reference_count(slot[0]) == 1:
        result = <Vec3>slot[0]
    else:
        result = <Vec3>allocate(<PyTypeObject*>Vec3)
        if HAS_GIL:
            Py_INCREF(result)
            Py_XDECREF(slot[0])
            slot[0] = <PyObject*>result
    result.value.x, result.value.y, result.value.z = value.x, value.y, value.z
    return result


cdef inline tuple components(Vector v):
    return v.x, v.y, v.z


cdef inline bint is_float(object given) noexcept:
    return type(given) is float or type(given) is FLOAT64 or type(given) is FLOAT32


cdef double real(object given) except? -1:
    """One real number. NumPy itself would drop an imaginary part or a mask with only a warning."""
    if not (is_float(given) or type(given) is int) and isinstance(given, MAYBE_UNREAL):
        if np.iscomplexobj(given) or isinstance(given, np.ma.MaskedArray):
            raise TypeError
    return given


cdef inline double named_real(object given, str name) except? -1:
    """One real number; errors call it `name`."""
    if is_float(given):
        return PyFloat_AsDouble(<PyObject*>given)
    return unusual_real(given, name)


cdef double unusual_real(object given, str name) except? -1:
    cdef double number
    cdef int overflow = 0
    if type(given) is int:  # read before the `try`, which is slow to enter
        number = PyLong_AsLongLongAndOverflow(given, &overflow)
        if not overflow:
            return number
    try:
        return real(given)
    except (TypeError, ValueError, OverflowError):
        raise TypeError(f"{name} must be one number, not {given!r:.80}") from None


cdef inline double not_nan(object given, str name) except? -1:
    cdef double number = named_real(given, name)
    if isnan(number):
        raise ValueError(f"{name} must not be NaN")
    return number


cdef inline Vector unwrap(object given, str name) except *:
    """Any three numbers; errors call them `name`."""
    if type(given) is Vec3:
        return (<Vec3>given).value
    return unwrap_sequence(given, name)


cdef bint read_plain_tuple(object given, Vector* value) except -1:
    """Read a tuple of three floats or small ints. False for anything else."""
    cdef double[3] numbers
    cdef PyObject* item
    cdef int i, overflow = 0
    if type(given) is not tuple or PyTuple_Size(given) != 3:
        return False
    for i in range(3):
        item = PyTuple_GetItem(given, i)
        if type(<object>item) is float:
            numbers[i] = PyFloat_AsDouble(item)
        elif type(<object>item) is int:
            numbers[i] = PyLong_AsLongLongAndOverflow(<object>item, &overflow)
            if overflow:
                return False
        else:
            return False
    value[0] = vector(numbers[0], numbers[1], numbers[2])
    return True


cdef Vector unwrap_sequence(object given, str name) except *:
    cdef Vector v
    if read_plain_tuple(given, &v):
        return v
    if type(given) is list and read_plain_tuple(tuple(given), &v):
        return v
    if type(given) is ARRAY and read_float_array(given, &v):
        return v
    try:
        if isinstance(given, NOT_TRIPLES):
            raise TypeError
        a, b, c = given
        v = vector(real(a), real(b), real(c))
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} must be three numbers, such as (0, 1, 0), not {given!r:.80}") from None
    return v


cdef bint read_float_array(object array, Vector* value) except -1:
    """Read a NumPy array of three native float64 or float32 numbers. False for any other array."""
    cdef Py_buffer view
    cdef double[3] numbers
    cdef float narrow
    cdef int i
    dtype = array.dtype
    if dtype is not FLOAT64_DTYPE and dtype is not FLOAT32_DTYPE:
        return False
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef bint fits = view.ndim == 1 and view.shape[0] == 3
    if fits:
        for i in range(3):
            if dtype is FLOAT64_DTYPE:
                memcpy(&numbers[i], <char*>view.buf + i * view.strides[0], sizeof(double))
            else:
                memcpy(&narrow, <char*>view.buf + i * view.strides[0], sizeof(float))
                numbers[i] = narrow
        value[0] = vector(numbers[0], numbers[1], numbers[2])
    PyBuffer_Release(&view)
    return fits


cdef inline double largest(Vector v) noexcept:
    return max(fabs(v.x), fabs(v.y), fabs(v.z))


cdef inline Vector unwrap_finite(object given, str name) except *:
    cdef Vector v = unwrap(given, name)
    if not (fabs(v.x) <= 1e30 and fabs(v.y) <= 1e30 and fabs(v.z) <= 1e30):
        raise ValueError(f"{name} must be finite and within ±1e30, not {wrap(v)}")
    return v


def as_vec3(name, given):
    """Any three finite numbers as a `Vec3`; errors call them `name`."""
    return wrap(unwrap_finite(given, name))


cdef inline Vector divided(Vector v, double by) noexcept:
    return vector(v.x / by, v.y / by, v.z / by)


cdef inline double safe_length(Vector v) noexcept:
    """The length, even where the squares of the components would overflow or vanish."""
    cdef double size = length(v)
    if 1e-150 < size < 1e150:
        return size
    cdef double unit = largest(v)
    return unit * length(divided(v, unit)) if unit > 0 and isfinite(unit) else size


cdef inline bint operand(object given, Vector* value) except -1:
    """Read one side of an operator, where a number stands for all three components.

    False means that the type is not one that `Vec3` does arithmetic with.
    """
    cdef double number
    cdef Vector unusual  # apart from `value`, so that the usual operands can stay in registers
    if type(given) is Vec3:
        value[0] = (<Vec3>given).value
        return True
    if is_float(given):
        number = PyFloat_AsDouble(<PyObject*>given)
    elif type(given) is int:
        number = PyLong_AsDouble(given)
    elif unusual_operand(given, &unusual):
        value[0] = unusual
        return True
    else:
        return False
    value[0] = vector(number, number, number)
    return True


cdef bint unusual_operand(object given, Vector* value) except -1:
    cdef double number
    if read_plain_tuple(given, value):
        return True
    if isinstance(given, (tuple, list)):
        value[0] = unwrap_sequence(given, "the other side")
        return True
    if type(given) is ARRAY:  # NumPy does the arithmetic, and broadcasts
        return False
    # A colour belongs to a higher layer, and offers its linear RGB under this name.
    color = getattr(given, "_vec3", None)
    if type(color) is Vec3:
        value[0] = (<Vec3>color).value
        return True
    if not isinstance(given, NUMBERS):
        return False
    number = given
    value[0] = vector(number, number, number)
    return True


cdef Vector broadcast(object given, str name) except *:
    """One number for all three components, three numbers, or a plain colour."""
    cdef Vector v
    cdef double number
    if type(given) is float:
        number = PyFloat_AsDouble(<PyObject*>given)
        return vector(number, number, number)
    if read_plain_tuple(given, &v) or (type(given) is ARRAY and read_float_array(given, &v)):
        return v
    if isinstance(given, (tuple, list)):
        return unwrap_sequence(given, name)
    if type(given) is not int:
        if operand(given, &v):
            return v
        if np.iterable(given):
            return unwrap_sequence(given, name)
    number = named_real(given, name)
    return vector(number, number, number)
