"""Axis-aligned bounding boxes (AABBs), which are all that the builder knows of a primitive."""
from libc.math cimport fabsf
from libc.stdint cimport uint32_t

from crt.kernel.util.math cimport INF, xyz
from crt.simd.lanes cimport Float4, Floats, load_columns, load_float4, mul_add
from crt.simd.rows cimport WIDTH, load_row, row_minimum, splat_row, store_row
from crt.simd.vector cimport Vectors, add

cdef enum:
    # Setting this bit makes an id read as a normal float. Denormal ones would slow the arithmetic.
    ID_MARK = 0x40000000


cdef struct Aabb:
    # The high corner is negated, so one minimum over all eight floats joins two boxes.
    float low[3]
    uint32_t marked_id
    float negated_high[3]
    float kind


cdef inline uint32_t box_id(const Aabb* box) noexcept nogil:
    return box.marked_id ^ ID_MARK


cdef inline void clear_box(Aabb* box) noexcept nogil:
    cdef int i
    for i in range(8 // WIDTH):
        store_row(<float*>box + i * WIDTH, splat_row(INF))


cdef inline void join_boxes(Aabb* out, const Aabb* a, const Aabb* b) noexcept nogil:
    cdef int i
    for i in range(8 // WIDTH):
        store_row(<float*>out + i * WIDTH, row_minimum(
            load_row(<const float*>a + i * WIDTH), load_row(<const float*>b + i * WIDTH)
        ))


cdef inline void copy_box(Aabb* out, const Aabb* box) noexcept nogil:
    join_boxes(out, box, box)


cdef inline void enclose(Aabb* out, const Aabb* boxes, Py_ssize_t count) noexcept nogil:
    """Set `out` to the box around some boxes."""
    cdef Py_ssize_t i
    clear_box(out)
    for i in range(count):
        join_boxes(out, out, boxes + i)


cdef inline float half_area(const Aabb* box) noexcept nogil:
    """Half the surface area, which is proportional to the share of rays that meet the box."""
    cdef float x = box.low[0] + box.negated_high[0]
    cdef float y = box.low[1] + box.negated_high[1]
    cdef float z = box.low[2] + box.negated_high[2]
    return x * y + y * z + z * x


cdef inline Floats half_areas(const Aabb* boxes) noexcept nogil:
    """The `half_area` of LANES consecutive boxes."""
    cdef Vectors size = add(
        xyz(load_columns(boxes.low, 8)), xyz(load_columns(boxes.negated_high, 8))
    )
    return mul_add(size.x, size.y + size.z, size.y * size.z)


cdef inline float box_magnitude(const float* low, const float* negated_high) noexcept nogil:
    """The largest magnitude of a box's coordinates, which sets their rounding error."""
    cdef float most = 0
    cdef int axis
    for axis in range(3):
        most = max(most, fabsf(low[axis]), fabsf(negated_high[axis]))
    return most


cdef inline float doubled_center(const Aabb* box, int axis) noexcept nogil:
    return box.low[axis] - box.negated_high[axis]


cdef inline Float4 doubled_centers(const Aabb* box) noexcept nogil:
    return load_float4(box.low) - load_float4(box.negated_high)
