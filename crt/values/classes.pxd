cimport cython

from crt.simd.vector cimport Vector


@cython.final
cdef class Vec3:
    cdef Vector value
