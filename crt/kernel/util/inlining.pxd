"""Return types that stand for `void` and force inlining, for which Cython has no syntax.

A loop over leaves is fast only if its kind of primitive is a constant throughout. Left to itself,
a compiler stops inlining when a function grows, and then tests the kind inside the loop.
"""

cdef extern from *:
    """
    #ifdef _MSC_VER
    #define CRT_FLATTENED void
    #define CRT_INLINED void
    #else
    #define CRT_FLATTENED __attribute__((flatten)) void
    #define CRT_INLINED __attribute__((always_inline)) void
    #endif
    """
    ctypedef void Flattened "CRT_FLATTENED"  # All that it calls is inlined into it.
    ctypedef void Inlined "CRT_INLINED"  # It is inlined into all that call it.
