// The SIMD vocabulary: names for xsimd's types and the few operations that it lacks.
// This is the only file that knows an instruction set. lanes.pxd states the contracts.
#pragma once
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>
#include <xsimd/xsimd.hpp>
#ifdef _MSC_VER
#include <intrin.h>
#pragma fp_contract(off)  // before 2022, /fp:precise fuses products under /arch:AVX2
#define LANES_INLINE static __forceinline
#else
#define LANES_INLINE static inline __attribute__((always_inline))
#endif

#if XSIMD_WITH_AVX2
constexpr int LANE_BITS = 3;
#else
constexpr int LANE_BITS = 2;
#endif
constexpr int LANES = 1 << LANE_BITS;

using Floats = xsimd::make_sized_batch_t<float, LANES>;
using Uints = xsimd::make_sized_batch_t<uint32_t, LANES>;
using Mask = Floats::batch_bool_type;
using Quad = xsimd::make_sized_batch_t<float, 4>;
template <class T> struct Triple { T x, y, z; };
struct Columns { Floats x, y, z, w; };

LANES_INLINE Floats splat(float x) { return Floats(x); }
LANES_INLINE Uints splat_uint(uint32_t x) { return Uints(x); }
LANES_INLINE Quad splat_quad(float x) { return Quad(x); }
LANES_INLINE Floats load(const float* p) { return Floats::load_unaligned(p); }
LANES_INLINE Uints load(const uint32_t* p) { return Uints::load_unaligned(p); }
LANES_INLINE Quad load_quad(const float* p) { return Quad::load_unaligned(p); }
template <class T, class V> LANES_INLINE void store_lanes(T* p, const V& v) { v.store_unaligned(p); }
LANES_INLINE void store_truncated(int32_t* p, Quad v) { xsimd::to_int(v).store_unaligned(p); }
LANES_INLINE Floats as_floats(Uints v) { return xsimd::bitwise_cast<float>(v); }
LANES_INLINE Uints as_uints(Floats v) { return xsimd::bitwise_cast<uint32_t>(v); }
LANES_INLINE Floats to_floats(Uints v) { return xsimd::to_float(xsimd::bitwise_cast<int32_t>(v)); }
LANES_INLINE Uints to_uints(Floats v) { return xsimd::bitwise_cast<uint32_t>(xsimd::to_int(v)); }
LANES_INLINE Floats gather(const float* p, Uints at) {
    return Floats::gather(p, xsimd::bitwise_cast<int32_t>(at));
}
LANES_INLINE Mask same(Uints a, Uints b) { return xsimd::batch_bool_cast<float>(a == b); }
#if XSIMD_WITH_NEON64
// xsimd goes through memory here, a lane at a time.
LANES_INLINE uint32_t bits(Mask m) { return vaddvq_u32(vandq_u32(m, Uints(1u, 2u, 4u, 8u))); }
#else
LANES_INLINE uint32_t bits(Mask m) { return uint32_t(m.mask()); }
#endif
LANES_INLINE Floats only(Mask m, Floats v) { return v & xsimd::bitwise_cast(m); }
LANES_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return xsimd::fma(a, b, c); }
LANES_INLINE double mul_add(double a, double b, double c) { return a * b + c; }

#ifdef _MSC_VER
LANES_INLINE int lowest(uint32_t m) { unsigned long i; _BitScanForward(&i, m); return int(i); }
LANES_INLINE int popcount(uint32_t m) { return int(__popcnt(m)); }
LANES_INLINE void prefetch(const void* p) { _mm_prefetch((const char*)p, _MM_HINT_T0); }
#else
LANES_INLINE int lowest(uint32_t m) { return __builtin_ctz(m); }
LANES_INLINE int popcount(uint32_t m) { return __builtin_popcount(m); }
// The empty asm stops GCC from deleting a function that does nothing but prefetch.
LANES_INLINE void prefetch(const void* p) { __builtin_prefetch(p); asm volatile(""); }
#endif

// A shuffle names whole lanes on AVX2, and each lane's four bytes elsewhere.
constexpr uint32_t shuffle_entry(uint32_t lane) {
    return LANES == 8 ? lane : lane * 0x04040404u + 0x03020100u;
}
using ShuffleTable = std::array<std::array<uint32_t, LANES>, 256>;
alignas(64) static constexpr ShuffleTable PACKINGS = [] {
    ShuffleTable table{};
    for (uint32_t mask = 0; mask < 1u << LANES; ++mask)
        for (uint32_t lane = 0, kept = 0; lane < LANES; ++lane)
            if (mask >> lane & 1) table[mask][kept++] = shuffle_entry(lane);
    return table;
}();
LANES_INLINE Uints packing(uint32_t mask) { return load(PACKINGS[mask].data()); }

#if XSIMD_WITH_AVX2
LANES_INLINE Uints shuffle_bytes(Uints v, Uints at) { return _mm256_shuffle_epi8(v, at); }
LANES_INLINE Floats permute(Floats v, Uints how) { return _mm256_permutevar8x32_ps(v, how); }
LANES_INLINE Uints ordering(uint32_t code) { return Uints(code) >> Uints(0, 3, 6, 9, 12, 15, 18, 21); }
LANES_INLINE Floats weave_low(Floats a, Floats b) { return _mm256_unpacklo_ps(a, b); }
LANES_INLINE Floats weave_high(Floats a, Floats b) { return _mm256_unpackhi_ps(a, b); }
LANES_INLINE Uints each_quad(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return Uints(a, b, c, d, a, b, c, d);
}
template <class At> LANES_INLINE Floats load_row(At at, int i) {
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(at(i))), _mm_loadu_ps(at(i + 4)), 1);
}
template <class Put> LANES_INLINE void put_row(Put put, int i, Floats v) {
    put(i, Quad(_mm256_castps256_ps128(v)));
    put(i + 4, Quad(_mm256_extractf128_ps(v, 1)));
}
#else
LANES_INLINE Uints shuffle_bytes(Uints v, Uints at) {
    return xsimd::bitwise_cast<uint32_t>(
        xsimd::swizzle(xsimd::bitwise_cast<uint8_t>(v), xsimd::bitwise_cast<uint8_t>(at)));
}
LANES_INLINE Floats permute(Floats v, Uints how) { return as_floats(shuffle_bytes(as_uints(v), how)); }
alignas(64) static constexpr ShuffleTable ORDERINGS = [] {
    ShuffleTable table{};
    for (uint32_t code = 0; code < 256; ++code)
        for (uint32_t lane = 0; lane < LANES; ++lane) table[code][lane] = shuffle_entry(code >> 2 * lane & 3);
    return table;
}();
LANES_INLINE Uints ordering(uint32_t code) { return load(ORDERINGS[code].data()); }
LANES_INLINE Floats weave_low(Floats a, Floats b) { return xsimd::zip_lo(a, b); }
LANES_INLINE Floats weave_high(Floats a, Floats b) { return xsimd::zip_hi(a, b); }
LANES_INLINE Uints each_quad(uint32_t a, uint32_t b, uint32_t c, uint32_t d) { return Uints(a, b, c, d); }
template <class At> LANES_INLINE Floats load_row(At at, int i) { return load(at(i)); }
template <class Put> LANES_INLINE void put_row(Put put, int i, Floats v) { put(i, v); }
#endif

LANES_INLINE Uints reverse_bits(Uints v) {
    Uints nibbles = each_quad(0x0c040800u, 0x0e060a02u, 0x0d050901u, 0x0f070b03u);
    v = shuffle_bytes(v, each_quad(0x00010203u, 0x04050607u, 0x08090a0bu, 0x0c0d0e0fu));
    return shuffle_bytes(nibbles << 4, v & 0x0f0f0f0fu) | shuffle_bytes(nibbles, (v >> 4) & 0x0f0f0f0fu);
}

LANES_INLINE Columns transpose(const Columns& m) {
    Floats a = weave_low(m.x, m.z), b = weave_low(m.y, m.w);
    Floats c = weave_high(m.x, m.z), d = weave_high(m.y, m.w);
    return {weave_low(a, b), weave_high(a, b), weave_low(c, d), weave_high(c, d)};
}
template <class At> LANES_INLINE Columns read_quads(At at) {
    return transpose({load_row(at, 0), load_row(at, 1), load_row(at, 2), load_row(at, 3)});
}
template <class Put> LANES_INLINE void write_quads(Put put, const Columns& columns) {
    Columns rows = transpose(columns);
    put_row(put, 0, rows.x), put_row(put, 1, rows.y), put_row(put, 2, rows.z), put_row(put, 3, rows.w);
}
LANES_INLINE Columns load_quads(const float* p, size_t step) {
    return read_quads([=](int i) { return p + i * step; });
}
LANES_INLINE Columns gather_quads(const float* p, const uint32_t* at) {
    return read_quads([=](int i) { return p + at[i]; });
}
LANES_INLINE Columns follow_quads(const float* const* p, int offset) {
    return read_quads([=](int i) { return p[i] + offset; });
}
LANES_INLINE void store_quads(float* p, size_t step, const Columns& v) {
    write_quads([=](int i, Quad q) { store_lanes(p + i * step, q); }, v);
}
LANES_INLINE void scatter_quads(float* p, const uint32_t* at, const Columns& v) {
    write_quads([=](int i, Quad q) { store_lanes(p + at[i], q); }, v);
}
LANES_INLINE void add_to_quads(float* p, const uint32_t* at, const Columns& v) {
    write_quads([=](int i, Quad q) { float* to = p + at[i]; store_lanes(to, load_quad(to) + q); }, v);
}
template <size_t... I> LANES_INLINE Floats follow_lanes(const float* const* p, int offset, std::index_sequence<I...>) {
    return Floats(p[I][offset]...);
}
LANES_INLINE Floats follow(const float* const* p, int offset) {
    return follow_lanes(p, offset, std::make_index_sequence<LANES>());
}
LANES_INLINE Floats lane_numbers() {
    static constexpr float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return load(numbers);
}
