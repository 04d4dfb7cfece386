"""The values of a ray-tracing course, in float64. Their arithmetic is the pixel loop's own."""
include "vec3.pxi"
include "ray.pxi"
include "sphere.pxi"
