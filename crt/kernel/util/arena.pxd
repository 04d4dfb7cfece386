"""Hands out parts of one block of memory.

In a checked build a poisoned red zone follows each part, so that AddressSanitizer sees overruns.
"""
from crt.kernel.util.math cimport ceil_div

cdef extern from * nogil:
    """
    #ifdef __SANITIZE_ADDRESS__
    #include <sanitizer/asan_interface.h>
    #define REDZONE 1024  // NumPy would reuse a smaller block while it is still poisoned
    #else
    #define REDZONE 0
    #define ASAN_POISON_MEMORY_REGION(start, size) (void)(start), (void)(size)
    #define ASAN_UNPOISON_MEMORY_REGION(start, size) (void)(start), (void)(size)
    #endif
    """
    const size_t REDZONE  # the bytes to leave after each part
    void poison "ASAN_POISON_MEMORY_REGION"(const void* start, size_t size)
    void unpoison "ASAN_UNPOISON_MEMORY_REGION"(const void* start, size_t size)


cdef inline size_t arena_bytes(size_t size) noexcept nogil:
    """How much of an arena `arena_alloc` uses up for `size` bytes."""
    return ceil_div(size, 64) * 64 + REDZONE


cdef inline char* arena_alloc(char** arena, size_t size) noexcept nogil:
    """Take whole cache lines from the front of an arena."""
    cdef char* start = arena[0]
    arena[0] += arena_bytes(size)
    poison(start + size, arena[0] - start - size)
    return start
