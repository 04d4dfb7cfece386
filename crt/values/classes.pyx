# cython: binding=False, c_api_binop_methods=True
# cython: embedsignature.format=clinic
"""The values of a ray-tracing course, in float64. They share their arithmetic with the kernel.

A student's tracer calls these millions of times, so the directives above choose the cheapest calls
that the stable ABI has: plain C methods, and one function for both sides of an operator.
`python -m benchmarks values` times each of them.
"""
include "operands.pxi"
include "vec3.pxi"
include "ray.pxi"
include "intersect.pxi"
include "sphere.pxi"
include "primitive_list.pxi"
