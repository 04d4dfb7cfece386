// The SIMD vocabulary: names for xsimd's types and the few operations that it lacks.
// This is the only file that knows an instruction set. lanes.pxd and rows.pxd state the contracts.
#pragma once
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>
#include <xsimd/xsimd.hpp>
#ifdef _MSC_VER
#include <intrin.h>
#pragma fp_contract(off)  // before 2022, /fp:precise fuses products under /arch:AVX2
#define LANES_INLINE static __forceinline
#else
#define LANES_INLINE static inline __attribute__((always_inline))
#endif

#if XSIMD_WITH_AVX512BW
constexpr int LANES = 16, WIDTH_BITS = 3;
#elif XSIMD_WITH_AVX2
constexpr int LANES = 8, WIDTH_BITS = 3;
#else
constexpr int LANES = 4, WIDTH_BITS = 2;
#endif
constexpr int WIDTH = 1 << WIDTH_BITS, ROWS_AT_ONCE = LANES / WIDTH;

using Floats = xsimd::make_sized_batch_t<float, LANES>;
using Uints = xsimd::make_sized_batch_t<uint32_t, LANES>;
using Mask = Floats::batch_bool_type;
using Row = xsimd::make_sized_batch_t<float, WIDTH>;
using RowMask = Row::batch_bool_type;
using RowShuffle = xsimd::make_sized_batch_t<uint32_t, WIDTH>;
using Float4 = xsimd::make_sized_batch_t<float, 4>;
template <class T> struct Triple { T x, y, z; };
struct Columns { Floats x, y, z, w; };

LANES_INLINE Floats splat(float x) { return Floats(x); }
LANES_INLINE Uints splat_uint(uint32_t x) { return Uints(x); }
LANES_INLINE Row splat_row(float x) { return Row(x); }
LANES_INLINE Float4 splat_float4(float x) { return Float4(x); }
LANES_INLINE Floats load(const float* p) { return Floats::load_unaligned(p); }
LANES_INLINE Uints load(const uint32_t* p) { return Uints::load_unaligned(p); }
LANES_INLINE Row load_row(const float* p) { return Row::load_unaligned(p); }
LANES_INLINE Float4 load_float4(const float* p) { return Float4::load_unaligned(p); }
template <class T, class V> LANES_INLINE void store_lanes(T* p, const V& v) { v.store_unaligned(p); }
LANES_INLINE void store_truncated(int32_t* p, Float4 v) { xsimd::to_int(v).store_unaligned(p); }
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
template <class M> LANES_INLINE uint32_t bits(M m) { return uint32_t(m.mask()); }
#endif
LANES_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return xsimd::fma(a, b, c); }
LANES_INLINE double mul_add(double a, double b, double c) { return a * b + c; }

#if XSIMD_WITH_AVX2 && !XSIMD_WITH_AVX512BW && defined(__GNUC__) && !defined(__clang__)
// Given the intrinsic, GCC 12 compares the mask with zero again before it blends.
LANES_INLINE Floats select_lanes(Mask m, Floats a, Floats b) {
    __m256 chosen;
    asm("vblendvps %3, %2, %1, %0" : "=x"(chosen) : "x"(__m256(b)), "xm"(__m256(a)), "x"(__m256(m)));
    return chosen;
}
#else
LANES_INLINE Floats select_lanes(Mask m, Floats a, Floats b) { return xsimd::select(m, a, b); }
#endif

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

// A shuffle names whole lanes, except that among four it names each lane's four bytes.
template <class T> LANES_INLINE constexpr T shuffle_of(T lane) {
    return LANES == 4 ? lane * 0x04040404u + 0x03020100u : lane;
}
using ShuffleTable = std::array<std::array<uint32_t, WIDTH>, 256>;
alignas(64) static constexpr ShuffleTable COMPRESSIONS = [] {
    ShuffleTable table{};
    for (uint32_t mask = 0; mask < 1u << WIDTH; ++mask)
        for (uint32_t lane = 0, kept = 0; lane < WIDTH; ++lane)
            if (mask >> lane & 1) table[mask][kept++] = shuffle_of(lane);
    return table;
}();

#if XSIMD_WITH_AVX2
LANES_INLINE Row permute(Row v, RowShuffle how) { return _mm256_permutevar8x32_ps(v, how); }
LANES_INLINE RowShuffle ordering(uint32_t code) {
    return RowShuffle(code) >> RowShuffle(0, 3, 6, 9, 12, 15, 18, 21);
}
#else
LANES_INLINE Uints shuffle_bytes(Uints v, Uints at) {
    return xsimd::bitwise_cast<uint32_t>(
        xsimd::swizzle(xsimd::bitwise_cast<uint8_t>(v), xsimd::bitwise_cast<uint8_t>(at)));
}
LANES_INLINE Row permute(Row v, RowShuffle how) { return as_floats(shuffle_bytes(as_uints(v), how)); }
alignas(64) static constexpr ShuffleTable ORDERINGS = [] {
    ShuffleTable table{};
    for (uint32_t code = 0; code < 256; ++code)
        for (uint32_t lane = 0; lane < WIDTH; ++lane) table[code][lane] = shuffle_of(code >> 2 * lane & 3);
    return table;
}();
LANES_INLINE RowShuffle ordering(uint32_t code) { return load(ORDERINGS[code].data()); }
#endif
LANES_INLINE Row compress(Row v, uint32_t mask) {
    return permute(v, RowShuffle::load_unaligned(COMPRESSIONS[mask].data()));
}

#if XSIMD_WITH_AVX512BW
LANES_INLINE Floats zero_unless(Mask m, Floats v) { return _mm512_maskz_mov_ps(m, v); }
LANES_INLINE Floats permute(Floats v, Uints how) { return _mm512_permutexvar_ps(how, v); }
LANES_INLINE Floats compress(Floats v, uint32_t mask) { return _mm512_mask_compress_ps(v, __mmask16(mask), v); }
LANES_INLINE Floats join_rows(Row a, Row b) { return _mm512_insertf32x8(_mm512_castps256_ps512(a), b, 1); }
LANES_INLINE Floats load_rows(const float* const* p, int offset) {
    return join_rows(load_row(p[0] + offset), load_row(p[1] + offset));
}
LANES_INLINE Floats splat_rows(const float* const* p, int offset) {
    return _mm512_mask_broadcastss_ps(splat(p[0][offset]), 0xff00, _mm_load_ss(p[1] + offset));
}
#else
LANES_INLINE Floats zero_unless(Mask m, Floats v) { return v & xsimd::bitwise_cast(m); }
LANES_INLINE Floats load_rows(const float* const* p, int offset) { return load(p[0] + offset); }
LANES_INLINE Floats splat_rows(const float* const* p, int offset) { return splat(p[0][offset]); }
#endif

// These work within each four lanes. A vector takes the Float4s i, i + 4 and so on.
#if XSIMD_WITH_AVX512BW
LANES_INLINE Uints shuffle_bytes(Uints v, Uints at) { return _mm512_shuffle_epi8(v, at); }
LANES_INLINE Floats weave_low(Floats a, Floats b) { return _mm512_unpacklo_ps(a, b); }
LANES_INLINE Floats weave_high(Floats a, Floats b) { return _mm512_unpackhi_ps(a, b); }
LANES_INLINE Uints each_four(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return _mm512_set4_epi32(d, c, b, a);
}
template <class At> LANES_INLINE Floats take_float4s(At at, int i) {
    __m512 v = _mm512_insertf32x4(_mm512_castps128_ps512(at(i)), at(i + 4), 1);
    return _mm512_insertf32x4(_mm512_insertf32x4(v, at(i + 8), 2), at(i + 12), 3);
}
template <class Put> LANES_INLINE void give_float4s(Put put, int i, Floats v) {
    put(i, Float4(_mm512_castps512_ps128(v)));
    put(i + 4, Float4(_mm512_extractf32x4_ps(v, 1)));
    put(i + 8, Float4(_mm512_extractf32x4_ps(v, 2)));
    put(i + 12, Float4(_mm512_extractf32x4_ps(v, 3)));
}
#elif XSIMD_WITH_AVX2
LANES_INLINE Uints shuffle_bytes(Uints v, Uints at) { return _mm256_shuffle_epi8(v, at); }
LANES_INLINE Floats weave_low(Floats a, Floats b) { return _mm256_unpacklo_ps(a, b); }
LANES_INLINE Floats weave_high(Floats a, Floats b) { return _mm256_unpackhi_ps(a, b); }
LANES_INLINE Uints each_four(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return Uints(a, b, c, d, a, b, c, d);
}
template <class At> LANES_INLINE Floats take_float4s(At at, int i) {
    return _mm256_insertf128_ps(_mm256_castps128_ps256(at(i)), at(i + 4), 1);
}
template <class Put> LANES_INLINE void give_float4s(Put put, int i, Floats v) {
    put(i, Float4(_mm256_castps256_ps128(v)));
    put(i + 4, Float4(_mm256_extractf128_ps(v, 1)));
}
#else
LANES_INLINE Floats weave_low(Floats a, Floats b) { return xsimd::zip_lo(a, b); }
LANES_INLINE Floats weave_high(Floats a, Floats b) { return xsimd::zip_hi(a, b); }
LANES_INLINE Uints each_four(uint32_t a, uint32_t b, uint32_t c, uint32_t d) { return Uints(a, b, c, d); }
template <class At> LANES_INLINE Floats take_float4s(At at, int i) { return at(i); }
template <class Put> LANES_INLINE void give_float4s(Put put, int i, Floats v) { put(i, v); }
#endif

LANES_INLINE Uints reverse_bits(Uints v) {
    Uints nibbles = each_four(0x0c040800u, 0x0e060a02u, 0x0d050901u, 0x0f070b03u);
    v = shuffle_bytes(v, each_four(0x00010203u, 0x04050607u, 0x08090a0bu, 0x0c0d0e0fu));
    return shuffle_bytes(nibbles << 4, v & 0x0f0f0f0fu) | shuffle_bytes(nibbles, (v >> 4) & 0x0f0f0f0fu);
}

LANES_INLINE Columns transpose(const Columns& m) {
    Floats a = weave_low(m.x, m.z), b = weave_low(m.y, m.w);
    Floats c = weave_high(m.x, m.z), d = weave_high(m.y, m.w);
    return {weave_low(a, b), weave_high(a, b), weave_low(c, d), weave_high(c, d)};
}
template <class At> LANES_INLINE Columns read_columns(At at) {
    return transpose({take_float4s(at, 0), take_float4s(at, 1), take_float4s(at, 2), take_float4s(at, 3)});
}
template <class Put> LANES_INLINE void write_columns(Put put, const Columns& columns) {
    Columns rows = transpose(columns);
    give_float4s(put, 0, rows.x), give_float4s(put, 1, rows.y);
    give_float4s(put, 2, rows.z), give_float4s(put, 3, rows.w);
}
LANES_INLINE Columns load_columns(const float* p, size_t step) {
    return read_columns([=](int i) { return load_float4(p + i * step); });
}
LANES_INLINE Columns gather_columns(const float* p, const uint32_t* at) {
    return read_columns([=](int i) { return load_float4(p + at[i]); });
}
LANES_INLINE Columns follow_columns(const float* const* p, int offset) {
    return read_columns([=](int i) { return load_float4(p[i] + offset); });
}
LANES_INLINE Columns gather_pairs(const char* p, const uint32_t* at, size_t size, size_t gap) {
    return read_columns([=](int i) {
        double first, second;
        std::memcpy(&first, p + at[i] * size, 8);
        std::memcpy(&second, p + at[i] * size + gap, 8);
        return xsimd::bitwise_cast<float>(xsimd::make_sized_batch_t<double, 2>(first, second));
    });
}
LANES_INLINE void store_columns(float* p, size_t step, const Columns& v) {
    write_columns([=](int i, Float4 q) { store_lanes(p + i * step, q); }, v);
}
LANES_INLINE void scatter_columns(float* p, const uint32_t* at, const Columns& v) {
    write_columns([=](int i, Float4 q) { store_lanes(p + at[i], q); }, v);
}
LANES_INLINE void add_columns(float* p, const uint32_t* at, const Columns& v) {
    write_columns([=](int i, Float4 q) { float* to = p + at[i]; store_lanes(to, load_float4(to) + q); }, v);
}
template <size_t... I> LANES_INLINE Floats follow_lanes(const float* const* p, int offset, std::index_sequence<I...>) {
    return Floats(p[I][offset]...);
}
LANES_INLINE Floats follow(const float* const* p, int offset) {
    return follow_lanes(p, offset, std::make_index_sequence<LANES>());
}
alignas(64) static constexpr float LANE_NUMBERS[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
LANES_INLINE Floats lane_numbers() { return load(LANE_NUMBERS); }
LANES_INLINE RowMask first_of_row(int count) { return load_row(LANE_NUMBERS) < float(count); }
LANES_INLINE RowMask same_bits(Row v, uint32_t word) {
    return xsimd::batch_bool_cast<float>(xsimd::bitwise_cast<uint32_t>(v) == word);
}
