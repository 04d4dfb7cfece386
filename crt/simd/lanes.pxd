"""The SIMD vocabulary of lanes.h. The kernel is written once over these types."""
from libc.stdint cimport int32_t, uint32_t


cdef extern from "lanes.h" nogil:
    enum:
        LANES  # 16 on AVX-512; 8 on AVX2; 4 on SSE and NEON

    # Declaring a binary `&` stops Cython from taking the address of a Mask or a Uints.
    cppclass Mask:
        Mask operator&(Mask)
        Mask operator|(Mask)
        Mask operator^(Mask)
        Mask operator~()

    cppclass Floats:
        Floats operator+(Floats)
        Floats operator+(float)
        Floats operator+(float, Floats)
        Floats operator-(Floats)
        Floats operator-(float)
        Floats operator-(float, Floats)
        Floats operator-()
        Floats operator*(Floats)
        Floats operator*(float)
        Floats operator*(float, Floats)
        Floats operator/(Floats)
        Floats operator/(float, Floats)
        Mask operator<(Floats)
        Mask operator<(float)
        Mask operator<=(Floats)
        Mask operator<=(float)
        Mask operator>(Floats)
        Mask operator>(float)
        Mask operator>=(Floats)
        Mask operator>=(float)
        Mask operator==(Floats)
        Mask operator==(float)

    cppclass Uints:
        Uints operator+(Uints)
        Uints operator+(uint32_t)
        Uints operator-(Uints)
        Uints operator*(Uints)
        Uints operator*(uint32_t)
        Uints operator^(Uints)
        Uints operator&(uint32_t)
        Uints operator|(uint32_t)
        Uints operator>>(int)
        Uints operator<<(int)

    # Four floats on any instruction set: a colour, or the corner of a box.
    cppclass Float4:
        Float4 operator+(Float4)
        Float4 operator-(Float4)
        Float4 operator*(Float4)
        Float4 operator*(float)

    cppclass Triple[T]:
        T x
        T y
        T z

    # Four consecutive floats for each lane, transposed into four vectors.
    ctypedef struct Columns:
        Floats x, y, z, w

    Floats splat(float)
    Uints splat_uint(uint32_t)
    Float4 splat_float4(float)
    Floats lane_numbers()
    Floats load(const float*)
    Uints load_uints "load"(const uint32_t*)
    Float4 load_float4(const float*)
    void store "store_lanes"(float*, Floats)
    void store_uints "store_lanes"(uint32_t*, Uints)
    void store_float4 "store_lanes"(float*, Float4)
    void store_truncated(int32_t*, Float4)

    Floats as_floats(Uints)  # the same bits
    Uints as_uints(Floats)
    Floats to_floats(Uints)  # the same number, which is below 2**31
    Uints to_uints(Floats)

    Mask same(Uints, Uints)
    Floats zero_unless(Mask, Floats)  # zero where the mask is off, even for NaN
    uint32_t bits(Mask)
    int popcount(uint32_t)
    int lowest(uint32_t)  # the lowest set bit of a word that has one
    Uints reverse_bits(Uints)
    void prefetch(const void*)

    Floats compress(Floats, uint32_t mask)  # the mask's lanes first, and then copies of any lanes
    Uints shuffle_of(Uints sources)
    Floats permute(Floats, Uints shuffle)

    # Lane i is at p + i * step, at p + at[i], or at p[i] + offset.
    Floats gather(const float* p, Uints at)
    Floats follow(const float** p, int offset)
    Columns load_columns(const float* p, size_t step)
    Columns gather_columns(const float* p, const uint32_t* at)
    Columns follow_columns(const float** p, int offset)
    # For lane i, the 8 bytes at p + at[i] * size as x and y, and those `gap` further on as z and w.
    Columns gather_pairs(const char* p, const uint32_t* at, size_t size, size_t gap)
    void store_columns(float* p, size_t step, Columns)
    void scatter_columns(float* p, const uint32_t* at, Columns)
    void add_columns(float* p, const uint32_t* at, Columns)  # lanes may share a place

    Floats mul_add(Floats, Floats, Floats)
    double mul_add(double, double, double)
    Floats mul_sub "xsimd::fms"(Floats, Floats, Floats)
    Floats sqrt "xsimd::sqrt"(Floats)
    double sqrt "xsimd::sqrt"(double)

    # What minimum and maximum make of NaN depends on the instruction set.
    Floats minimum "xsimd::min"(Floats, Floats)
    Floats maximum "xsimd::max"(Floats, Floats)
    Float4 float4_minimum "xsimd::min"(Float4, Float4)
    Float4 float4_maximum "xsimd::max"(Float4, Float4)
    Floats absolute "xsimd::abs"(Floats)
    Floats copy_sign "xsimd::copysign"(Floats, Floats)
    Floats round_down "xsimd::floor"(Floats)
    Floats exponential "xsimd::exp"(Floats)
    Floats logarithm "xsimd::log"(Floats)
    Floats power "xsimd::pow"(Floats, Floats)
    Floats arctan2 "xsimd::atan2"(Floats, Floats)
    Floats select "select_lanes"(Mask, Floats, Floats)
    float reduce_min "xsimd::reduce_min"(Floats)
    float reduce_max "xsimd::reduce_max"(Floats)
