"""Vectors as wide as the BVH: a lane for each child of a node, or each primitive of a leaf.

A Row is all of a Floats, except on AVX-512, where it is half, because nodes that are 16 wide
would slow single rays.
"""
from libc.stdint cimport uint32_t

from crt.simd.lanes cimport Floats


cdef extern from "lanes.h" nogil:
    enum:
        WIDTH  # 8 on AVX2 and AVX-512; 4 on SSE and NEON
        WIDTH_BITS
        ROWS_AT_ONCE  # in a Floats

    cppclass RowMask:
        RowMask operator&(RowMask)

    cppclass RowShuffle:
        pass

    cppclass Row:
        Row operator+(float)
        Row operator-(float)
        Row operator*(float)
        Row operator+(Row)
        Row operator-(Row)
        Row operator*(Row)
        RowMask operator<(Row)
        RowMask operator<=(Row)
        RowMask operator==(float)

    # As their namesakes in lanes.pxd.
    Row splat_row(float)
    Row load_row(const float*)
    void store_row "store_lanes"(float*, Row)
    uint32_t row_bits "bits"(RowMask)
    Row compress_row "compress"(Row, uint32_t mask)
    Row permute_row "permute"(Row, RowShuffle)
    Row row_mul_sub "xsimd::fms"(Row, Row, Row)
    Row row_minimum "xsimd::min"(Row, Row)
    Row row_maximum "xsimd::max"(Row, Row)
    Row row_select "xsimd::select"(RowMask, Row, Row)
    float least_of_row "xsimd::reduce_min"(Row)

    RowMask first_of_row(int count)
    RowMask same_bits(Row, uint32_t)
    RowShuffle ordering(uint32_t code)  # reads the source of each lane from a field of WIDTH_BITS

    # Row i of the result is the row at p[i] + offset, or the one float there in every lane.
    Floats load_rows(const float** p, int offset)
    Floats splat_rows(const float** p, int offset)
