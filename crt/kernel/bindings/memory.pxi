# Finds the memory of Python's arrays, and allocates more.
# Callers keep their arrays alive, and vouch for their types and shapes.
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytearray cimport PyByteArray_FromStringAndSize

from crt.kernel.util.arena cimport REDZONE, poison, unpoison
from crt.kernel.util.points cimport StridedArray

import numpy as np


cdef StridedArray strided_array(object array) except *:
    """Rows of float32 or float64. A single row, or a stride of 0, serves for every row."""
    cdef Py_buffer view
    cdef StridedArray strided = StridedArray(NULL, False, 0)
    if array is None:
        return strided
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    strided.data = view.buf
    strided.wide = view.itemsize == 8
    if view.ndim and view.shape[0] > 1:
        strided.step = view.strides[0] // view.itemsize
    PyBuffer_Release(&view)
    return strided


cdef void* address(object array) except? NULL:
    """Where an array's data starts, or NULL for None."""
    return <void*>strided_array(array).data


cdef void* allocate(list owner, size_t size) except NULL:
    """Uninitialised memory that starts on a cache line, and lives as long as `owner`.

    NumPy asks for huge pages where the system has them, which halves the time of a large build. For
    a small block, a bytearray is much quicker to make.
    """
    cdef size_t padded = size + 64 + REDZONE
    if padded < 1 << 20:
        block = PyByteArray_FromStringAndSize(NULL, padded)
    else:
        block = np.empty(padded, np.uint8)
    owner.append(block)
    return aligned_part(block, size)


cdef char* aligned_part(object block, size_t size) except NULL:
    """The first `size` bytes of `block` that start on a cache line."""
    cdef char* first = <char*>address(block)
    cdef char* start = <char*>((<size_t>first + 63) // 64 * 64)
    poison(first, len(block))
    unpoison(start, size)
    return start
