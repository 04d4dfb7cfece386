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
        const int avx2 = 1 << 5, xmm_ymm = 6, xmm_ymm_masks_zmm = 0xe6;
        const unsigned avx512_f_dq_cd_bw_vl = 1 << 16 | 1 << 17 | 1 << 28 | 1 << 30 | 1u << 31;
        int basic[4], extended[4];
        ask_cpu(1, basic);
        if ((basic[2] & sse42_popcnt) != sse42_popcnt) return 0;
        if ((basic[2] & fma_osxsave_avx) != fma_osxsave_avx) return 1;
        ask_cpu(7, extended);
        if ((saved_registers() & xmm_ymm) != xmm_ymm || !(extended[1] & avx2)) return 1;
        if ((saved_registers() & xmm_ymm_masks_zmm) != xmm_ymm_masks_zmm) return 2;
        return 2 + ((extended[1] & avx512_f_dq_cd_bw_vl) == avx512_f_dq_cd_bw_vl);
    }
    static int is_zen5_or_later(void) {
        const int auth = 0x68747541;  // the start of "AuthenticAMD"
        int maker[4], basic[4];
        ask_cpu(0, maker);
        ask_cpu(1, basic);
        return maker[1] == auth && (basic[0] >> 8 & 15) + (basic[0] >> 20 & 255) >= 26;
    }
    #else
    static int usable_kernel_count(void) { return 1; }
    static int is_zen5_or_later(void) { return 0; }
    #endif
    """
    int usable_kernel_count()
    bint is_zen5_or_later()


def usable_kernels():
    """The kernels that both the processor and the operating system support, narrowest first."""
    return ("baseline", "avx2", "avx512")[:usable_kernel_count()]


def default_kernel():
    """The widest usable kernel, but AVX-512 only where it has been measured to pay.

    Other processors may lower their clock for it, or run each instruction in two halves.
    """
    return usable_kernels()[:3 if is_zen5_or_later() else 2][-1]
