"""The SIMD types and vector arithmetic that the kernel and the value classes share."""
