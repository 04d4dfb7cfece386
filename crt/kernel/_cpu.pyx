"""What this processor can run. Built with no architecture flags, so that it runs on any."""
cdef extern from *:
    """
    #if defined(_M_X64)
    #include <intrin.h>
    static int crt_level(void) {
        int basic[4], extended[4];
        __cpuid(basic, 1);
        __cpuidex(extended, 7, 0);
        const int sse42_popcnt = 1 << 20 | 1 << 23, fma_osxsave_avx = 1 << 12 | 1 << 27 | 1 << 28;
        if ((basic[2] & sse42_popcnt) != sse42_popcnt) return 0;
        if ((basic[2] & fma_osxsave_avx) != fma_osxsave_avx) return 1;
        return 1 + ((_xgetbv(0) & 6) == 6 && extended[1] >> 5 & 1);
    }
    #elif defined(__x86_64__)
    static int crt_level(void) {
        if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return 0;
        return 1 + (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"));
    }
    #else
    static int crt_level(void) { return 1; }
    #endif
    """
    int crt_level()


def usable_kernels():
    """The kernels that both the processor and the operating system support, slowest first."""
    return ("baseline", "avx2")[:crt_level()]
