"""What sampling any light gives."""
from crt.kernel.util.math cimport select_vectors
from crt.simd.lanes cimport Floats, Mask, select
from crt.simd.vector cimport Vectors


cdef struct LightSample:
    Vectors direction  # toward the light
    Floats distance  # how far a shadow ray must go
    Vectors value  # radiance over pdf
    Floats pdf  # by solid angle; 0 for a light that scattered rays cannot hit


cdef inline LightSample select_light(Mask mask, LightSample a, LightSample b) noexcept nogil:
    return LightSample(
        select_vectors(mask, a.direction, b.direction), select(mask, a.distance, b.distance),
        select_vectors(mask, a.value, b.value), select(mask, a.pdf, b.pdf),
    )
