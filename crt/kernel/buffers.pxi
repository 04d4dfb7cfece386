# Reads Python's arrays and values. Callers keep the arrays alive and vouch for type and shape.
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytearray cimport PyByteArray_FromStringAndSize

from crt.kernel.fences cimport FENCE, forbid, permit
from crt.kernel.leaves cimport put_vector
from crt.kernel.model cimport Numbers
from crt.kernel.pictures cimport Compass
from crt.values.classes cimport Vec3
from crt.simd.vector cimport Vector

import numpy as np


cdef Numbers numbers_of(object array) except *:
    """Rows of float32 or float64. One row, or a stride of 0, serves for every row."""
    cdef Py_buffer view
    cdef Numbers numbers = Numbers(NULL, False, 0)
    if array is None:
        return numbers
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    numbers.data = view.buf
    numbers.wide = view.itemsize == 8
    if view.ndim and view.shape[0] > 1:
        numbers.step = view.strides[0] // view.itemsize
    PyBuffer_Release(&view)
    return numbers


cdef void* address(object array) except? NULL:
    """NULL for None."""
    return <void*>numbers_of(array).data


cdef void* allocate(list owner, size_t size) except NULL:
    """Uninitialised memory on a cache line, which lives as long as `owner`.

    NumPy asks for huge pages where the system has them, which halves the time of a large build.
    A bytearray is much quicker to make.
    """
    cdef size_t room = size + 64 + FENCE
    if room < 1 << 20:
        block = PyByteArray_FromStringAndSize(NULL, room)
    else:
        block = np.empty(room, np.uint8)
    owner.append(block)
    return aligned_part(block, size)


cdef char* aligned_part(object block, size_t size) except NULL:
    """The first `size` bytes of `block` that start on a cache line."""
    cdef char* first = <char*>address(block)
    cdef char* start = <char*>((<size_t>first + 63) // 64 * 64)
    forbid(first, len(block))
    permit(start, size)
    return start


cdef Vector vector_of_python(object v) except *:
    return (<Vec3?>v).value


cdef void read_compass(Compass* compass, object given) except *:
    """From a `crt.scene.compass.Compass`."""
    put_vector(compass.right, 1, vector_of_python(given.right))
    put_vector(compass.up, 1, vector_of_python(given.up))
    put_vector(compass.ahead, 1, vector_of_python(given.ahead))


cdef const float* floats_of(list owner, list values) except NULL:
    """A copy that lives as long as `owner`."""
    cdef float* copy = <float*>allocate(owner, len(values) * sizeof(float))
    copy_floats(copy, values)
    return copy


cdef void copy_floats(float* to, object values) except *:
    cdef int i = 0
    for value in values:
        to[i] = value
        i += 1
