"""Return types that stand for `void` and steer inlining, for which Cython has no syntax.

A loop over leaves is fast only if its kind of primitive is a constant throughout. Left to itself,
a compiler stops inlining when a function grows, and then tests the kind inside the loop.
"""

cdef extern from *:
    """
    #ifdef _MSC_VER
    #define CRT_FLATTENED void
    #define CRT_NOT_INLINED __declspec(noinline) void
    #elif defined(__clang__)
    #define CRT_FLATTENED __attribute__((flatten, noinline)) void
    #define CRT_NOT_INLINED __attribute__((noinline)) void
    #else  // GCC warns of noinline on an inline function, but not of noipa, which implies it.
    #define CRT_FLATTENED __attribute__((flatten, noipa)) void
    #define CRT_NOT_INLINED __attribute__((noipa)) void
    #endif
    """
    ctypedef void Flattened "CRT_FLATTENED"  # All that it calls is inlined into it.
    ctypedef void NotInlined "CRT_NOT_INLINED"  # It stays a call, even from a flattened function.
