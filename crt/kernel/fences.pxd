"""Shows AddressSanitizer the borders inside blocks of memory. Other builds compile it away."""

cdef extern from * nogil:
    """
    #ifdef __SANITIZE_ADDRESS__
    #include <sanitizer/asan_interface.h>
    #define FENCE 1024  // NumPy reuses smaller blocks unseen, with their fences still up
    #else
    #define FENCE 0
    #define ASAN_POISON_MEMORY_REGION(start, size) (void)0
    #define ASAN_UNPOISON_MEMORY_REGION(start, size) (void)0
    #endif
    """
    const size_t FENCE  # the bytes to leave after each part
    void forbid "ASAN_POISON_MEMORY_REGION"(const void* start, size_t size)
    void permit "ASAN_UNPOISON_MEMORY_REGION"(const void* start, size_t size)
