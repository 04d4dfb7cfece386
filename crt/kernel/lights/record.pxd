"""Local lights, and points on them, in lanes."""
from libc.stdint cimport uint32_t

from crt.kernel.records cimport LightRecord, LightType
from crt.kernel.util.math cimport xyz
from crt.simd.lanes cimport Columns, Floats, Mask, gather_columns
from crt.simd.vector cimport Vectors

cdef enum:
    LIGHT_SIZE = 28  # floats in a LightRecord


cdef struct Lights:
    # A LightRecord in each lane.
    Vectors position, x_axis, y_axis, z_axis, radiance
    Floats type, length, round_caps, local_area, radius


cdef inline Mask is_light_type(const Lights* lights, LightType type) noexcept nogil:
    return lights.type == <float>type


cdef inline Lights read_lights(const LightRecord* records, const uint32_t* at) noexcept nogil:
    """`at` holds each lane's offset into the records, in floats."""
    cdef Columns place = gather_columns(records.position, at)
    cdef Columns x = gather_columns(records.x_axis, at), y = gather_columns(records.y_axis, at)
    cdef Columns z = gather_columns(records.z_axis, at)
    cdef Columns shine = gather_columns(records.radiance, at)
    return Lights(xyz(place), xyz(x), xyz(y), xyz(z), xyz(shine), place.w, x.w, y.w, z.w, shine.w)


cdef struct LightPoint:
    # A sampled point on a light, as seen from the point that it lights.
    Vectors direction, normal
    Floats distance, cosine
    Floats share  # of the point's light that belongs to this light, and not to another one there
