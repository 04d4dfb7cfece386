# The memory of NumPy arrays. Callers keep the arrays alive and vouch for type and shape.
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer

from crt.kernel.fences cimport FENCE, forbid, permit
from crt.kernel.model cimport Numbers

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
    """
    block = np.empty(size + 64 + FENCE, np.uint8)
    owner.append(block)
    return aligned_part(block, size)


cdef char* aligned_part(object block, size_t size) except NULL:
    """The first `size` bytes of `block` that start on a cache line."""
    cdef char* first = <char*>address(block)
    cdef char* start = <char*>((<size_t>first + 63) // 64 * 64)
    forbid(first, len(block))
    permit(start, size)
    return start


cdef void copy_floats(float* to, object values) except *:
    cdef int i = 0
    for value in values:
        to[i] = value
        i += 1
