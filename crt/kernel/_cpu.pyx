"""What this processor can run. Built with no architecture flags, so that it runs on any."""
cdef extern from *:
    """
    #if defined(_M_X64) || defined(__x86_64__)
    #ifdef _MSC_VER
    #include <intrin.h>
    static void ask_cpu(int leaf, int* r) { __cpuidex(r, leaf, 0); }
    static int saved_registers(void) { return int(_xgetbv(0)); }
    #else
    #include <cpuid.h>
    static void ask_cpu(int leaf, int* r) { __cpuid_count(leaf, 0, r[0], r[1], r[2], r[3]); }
    static int saved_registers(void) {
        int low;
        __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
        return low;
    }
    #endif
    static int usable_kernel_count(void) {
        const int sse42_popcnt = 1 << 20 | 1 << 23, fma_osxsave_avx = 1 << 12 | 1 << 27 | 1 << 28;
        const int avx2 = 1 << 5, xmm_ymm = 6;
        int basic[4], extended[4];
        ask_cpu(1, basic);
        if ((basic[2] & sse42_popcnt) != sse42_popcnt) return 0;
        if ((basic[2] & fma_osxsave_avx) != fma_osxsave_avx) return 1;
        ask_cpu(7, extended);
        return 1 + ((saved_registers() & xmm_ymm) == xmm_ymm && extended[1] & avx2);
    }
    #else
    static int usable_kernel_count(void) { return 1; }
    #endif
    """
    int usable_kernel_count()


def usable_kernels():
    """The kernels that both the processor and the operating system support, slowest first."""
    return ("baseline", "avx2")[:usable_kernel_count()]
